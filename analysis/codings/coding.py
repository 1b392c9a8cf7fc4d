"""A coding: each respondent's codes, with the evidence for shares. It is all that tables, figures and exports see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Codebook
from surveytopics.analysis.codings.any_column import AnyColumn
from surveytopics.analysis.codings.division import Division
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.codings.placed import PlacedCodes
from surveytopics.analysis.codings.placed_tones import MachineTones, PlacedTones, side_of
from surveytopics.analysis.codings.scoring import Predictions
from surveytopics.analysis.codings.tones import SIDES
from surveytopics.analysis.estimation.among_all import AmongAll
from surveytopics.analysis.estimation.by_column import ByColumn
from surveytopics.analysis.estimation.check import Check
from surveytopics.analysis.estimation.corrected_measures import CorrectedMainTopics, CorrectedMentions
from surveytopics.analysis.estimation.disputes import Disputes
from surveytopics.analysis.estimation.evidence import Evidence, Scores, main_topics
from surveytopics.analysis.estimation.hierarchy import Regression
from surveytopics.analysis.estimation.measures import Base, MainTopics, Measure, Mentions, Sums, unions
from surveytopics.analysis.estimation.reconciling import Family
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError, require_choice
from surveytopics.preprocess.files.columns import as_list, find_column, fold
from surveytopics.preprocess.questions import QUESTION
from surveytopics.preprocess.respondents import Respondents

if TYPE_CHECKING:
    import xarray as xr

MANY_WITH_SEVERAL_CODES = 0.2


@dataclass(frozen=True, eq=False)
class Further:
    """The text columns after the first."""

    names: tuple[str, ...]
    coding: Callable[[str], "Coding"]
    stacked: Respondents | None  # with every column; None for a result that kept only what follows
    mentions: tuple[np.ndarray, np.ndarray] | None = None  # rows with any answer, and the codes that these columns add


@dataclass(frozen=True, eq=False)
class Coding:
    """Of one text column. Arrays by topic follow `numbers`, which begin with 0 for "other" if there is one.

    The first column's coding holds those of the `further` ones, and measures them too.
    """

    respondents: Respondents
    answers: Answers  # those of the respondents who are modelled
    frame: Codebook
    evidence: Evidence
    has_other: bool = True
    weighted: bool = True
    intervals: str = "design"
    of_all: bool = False  # whether shares are of everyone who was asked
    by: tuple[str, ...] = ()  # the columns whose groups the saved tables and the report show
    regression: Regression | None = None
    draws: "xr.DataTree | None" = None
    caution: str = ""  # if the fit failed its checks
    coded_by: str = "machine"  # or "elsewhere", where people's codes do not stand
    coder_note: str = ""
    division: Division | None = None  # if a language model coded
    human_codes: HumanCodes = field(default_factory=HumanCodes)
    predictions: Predictions | None = None  # if the coder learnt from them
    machine_tones: MachineTones | None = None
    home_gains: np.ndarray | None = None  # for each answer, if the topics were found in these
    further: Further | None = None
    _measures: dict[object, Measure] = field(default_factory=dict, init=False, repr=False)

    @property
    def numbers(self) -> np.ndarray:
        return np.arange(0 if self.has_other else 1, len(self.frame.entries) + 1)

    @property
    def labels(self) -> list[str]:
        return [OTHER, *self.frame.labels] if self.has_other else self.frame.labels

    @property
    def topics(self) -> pd.DataFrame:
        """With `returns`, the share of independent searches that find each, if the method measures it."""
        topics = pd.DataFrame({"topic": self.numbers, "label": self.labels})
        return topics if self.evidence.returns is None else topics.assign(returns=self.evidence.returns)

    def position(self, topic: int | str) -> int:
        if self.has_other and fold(topic) in ("0", OTHER):
            return 0
        return self.frame.position(topic) + self.has_other

    def codes_of(self, topic: int | str | Sequence[int | str]) -> tuple[str, list[int]]:
        """The label and the codes' numbers of a code, a net or a list. A code goes before a net of its name."""
        keys, parts = self.codes_and_nets
        if not isinstance(topic, str) and isinstance(topic, Sequence):
            named = [self.codes_of(each) for each in topic]
            return " or ".join(label for label, _ in named), [number for _, numbers in named for number in numbers]
        by_name = np.flatnonzero(
            (keys["label"].map(fold) if isinstance(topic, str) else keys["topic"].map(str)) == fold(topic)
        )
        position = by_name[0] if len(by_name) else self.frame.position(topic)
        return keys["label"][position], (np.flatnonzero(parts[:, position]) + 1).tolist()

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(answers, topics). A person's code stands for that answer, here and in `main` and `mentions`."""
        if not self.human_codes:
            return self._machine_probabilities
        return self.placed_codes.over_probabilities(self._machine_probabilities, has_other=self.has_other)

    @cached_property
    def _machine_probabilities(self) -> np.ndarray:
        """In a hierarchical fit each answer's covariates give its prior shares."""
        if not len(self.answers):
            return np.empty((0, len(self.numbers)))
        if self.regression is None:
            return self.evidence.probabilities()
        columns = self._base(self.answers.rows, []).model_columns
        return self.evidence.probabilities(self.regression.shares(columns))

    @cached_property
    def main(self) -> np.ndarray:
        """The position of each answer's main topic."""
        return main_topics(self.probabilities)

    @cached_property
    def mentions(self) -> np.ndarray:
        """Boolean (answers, codes), without "other"."""
        return self.placed_codes.mentions if self.human_codes else self._machine_mentions

    @cached_property
    def machine_main(self) -> np.ndarray:
        """The main topic that the coder gives each answer without having seen a person's code for it."""
        if self.predictions is None:
            return main_topics(self._machine_probabilities)
        return np.where(self.predictions.mentions.any(axis=1), main_topics(self.predictions.probabilities) + 1, 0)

    @cached_property
    def placed_codes(self) -> PlacedCodes:
        machine = self._machine_mentions if self.predictions is None else self.predictions.mentions
        return PlacedCodes(self.human_codes, self.frame, self.answers.rows, machine)

    @property
    def has_tones(self) -> bool:
        return self.machine_tones is not None

    @cached_property
    def placed_tones(self) -> PlacedTones:
        if self.machine_tones is None:
            raise InputError("This fit has no tones. Fit again with --tone, or with MoU(tone=True).")
        people, rows = self.human_codes, self.answers.rows
        return PlacedTones(self.machine_tones, people, self.frame, rows, self.mentions, self._predicted_mentions)

    @property
    def tones(self) -> np.ndarray:
        """(answers, codes), numbered as in `tones.py`. Only a mention has one, and a person's stands."""
        return self.placed_tones.values

    @cached_property
    def _machine_mentions(self) -> np.ndarray:
        main = main_topics(self._machine_probabilities)
        is_main = main[:, None] == np.arange(len(self.frame.entries)) + self.has_other
        if not len(self.answers) or self.evidence.mentions is None:
            return is_main
        return is_main | self.evidence.mentions

    @cached_property
    def gains_of_coded(self) -> np.ndarray:
        """The halves' topics also gain answers that have no code here. Those gains are spread over the coded ones."""
        assert self.home_gains is not None
        coded, weights = self._machine_mentions.any(axis=1), self.answers.weights
        return coded * (self.home_gains + (weights * ~coded) @ self.home_gains / max(weights @ coded, 1e-300))

    @cached_property
    def codes_and_nets(self) -> tuple[pd.DataFrame, np.ndarray]:
        """Their keys, with the nets numbered after the codes, and a boolean (codes, keys) of their parts."""
        codes, nets = range(len(self.frame.entries)), self.frame.nets
        net_of_code = {position: net for net, positions in nets.items() for position in positions}
        keys = {
            "topic": np.arange(len(codes) + len(nets)) + 1,
            "label": [*self.frame.labels, *nets],
            "kind": ["code"] * len(codes) + ["net"] * len(nets),
            "net": [*(net_of_code.get(position, "") for position in codes), *nets],
        }
        if self.evidence.returns is not None:
            keys["returns"] = [*self.evidence.returns[self.has_other :], *[np.nan] * len(nets)]
        parts = [np.eye(len(codes), dtype=bool), *(np.isin(codes, positions) for positions in nets.values())]
        return pd.DataFrame(keys), np.column_stack(parts)

    @cached_property
    def headline(self) -> str:
        """The measure to lead with. Where many answers hold several codes, main topics understate every one.

        Corrected mentions also come before main topics that the check cannot correct, as do mentions on which people
        disagree, since they alone count each person's part. Only mentions cover several text columns, though a
        hierarchical fit leads with what its model is of.
        """
        if len(self.questions) > 1 and self.regression is None:
            return "mentions"
        is_disputed = self.is_coded_by_people and self.placed_codes.disputes is not None
        if (is_disputed or self._mentions.are_corrected.any()) and not self._main_topics.are_corrected.any():
            return "mentions"
        several = np.concatenate([column.mentions.sum(axis=1) > 1 for column in self.questions])
        weights = np.concatenate([column.respondents.design.weights[column.answers.rows] for column in self.questions])
        return (
            "mentions"
            if np.average(several, weights=weights if self.weighted else None) >= MANY_WITH_SEVERAL_CODES
            else "main"
        )

    @cached_property
    def is_coded_by_people(self) -> bool:
        return bool(self.human_codes and np.isin(self.answers.rows, self.human_codes.settled(self.frame)).all())

    @property
    def text_columns(self) -> tuple[str, ...]:
        return (*self.respondents.text_columns, *(self.further.names if self.further else ()))

    @property
    def table_columns(self) -> list[str]:
        """The columns whose groups the saved tables show, with the question if there are several."""
        return [*self.base.group_columns, *[QUESTION] * (len(self.questions) > 1)]

    def column(self, name: str) -> "Coding":
        name = find_column(self.text_columns, name, "text column")
        return self if self.further is None or name not in self.further.names else self.further.coding(name)

    @property
    def questions(self) -> list["Coding"]:
        """The codings of the text columns that were coded one by one."""
        return list(map(self.column, self.text_columns)) if self.further and self.further.stacked else [self]

    @property
    def in_every_column(self) -> Respondents:
        """With the `questions` one below the other, as sheets and people's codes count their rows."""
        return self.further.stacked if self.further and self.further.stacked else self.respondents

    @property
    def rows_in_every_column(self) -> np.ndarray:
        """The rows of `in_every_column` that hold an answer."""
        size = len(self.respondents.ids)
        return np.concatenate([coding.answers.rows + place * size for place, coding in enumerate(self.questions)])

    @cached_property
    def base(self) -> Base:
        base = self._base(self.answers.rows, [self])
        if len((source := self.respondents.source).columns["text"]) > 1:
            alone = f"They are of the question {source.label(self.text_columns[0])!r} alone."
            return replace(base, pooled=alone, wording=source.wording(self.text_columns[0]))
        if (questions := self.respondents.questions) is not None:
            return replace(
                base,
                pooled=f"Answers to the {questions.nunique()} questions are pooled, unless a table is by question.",
            )
        return base

    def measure(self, of: str = "main", sums: Sums | None = None, columns: Sequence[str] | None = None) -> Measure:
        """What a table estimates: main topics, or mentions or one side of them in these text `columns`, or `sums`."""
        require_choice("measure", of, ("main", "mentions", *SIDES))
        if of == "main":
            measure = self._among(self._main_topics)
        elif of in SIDES:
            measure = self._among(self._side(of, self.text_columns if columns is None else as_list(columns)))
        else:
            measure = self._among(self._mentions if columns is None else self._mentions_in(as_list(columns)))
        if sums is None:
            return measure
        limits.refuse_beyond(limits.MAX_SUMS, len(sums), "sums", "Ask for fewer at a time.")
        parts = {
            label: sorted({self.numbers[self.position(t)] for t in as_list(topics)}) for label, topics in sums.items()
        }
        if not parts or not all(parts.values()):
            raise InputError("Each sum needs at least one topic.")
        return measure.summed(parts)

    def no_code(self, of: str) -> Measure:
        """The answers that have no code, as a table of this measure has them."""
        return self.measure(of, {OTHER: range(1, len(self.frame.entries) + 1)}).complement()

    @property
    def checked_columns(self) -> tuple[str, ...] | None:
        """For `measure`: all the text columns if a check corrects their union, and otherwise the first."""
        return None if self._mentions.are_corrected.any() else self.text_columns[:1]

    @property
    def counted_mentions(self) -> Mentions:
        """Of the codes and nets, uncorrected, among the people with an answer in any text column."""
        counted = self._mentions.uncorrected if isinstance(self._mentions, CorrectedMentions) else self._mentions
        assert isinstance(counted, Mentions)
        return counted

    @cached_property
    def machine_topics(self) -> MainTopics:
        """The main topics without people's codes."""
        base, parts = replace(self.base, by_person=0), None
        if base.home_gains is not None:
            parts = base.parts_gained(self._machine_probabilities)
        return MainTopics(base, self.topics, self.evidence, self.regression, self.draws, parts)

    @cached_property
    def check(self) -> Check | None:
        """None unless a random sample corrects this column's shares."""
        if not self.human_codes or self.is_coded_by_people or not (placed := self.placed_codes).draws:
            return None
        predictions, codes = self._predicted_mentions, len(self.frame.entries)
        if self.predictions is None and placed.has_single_codes:
            predictions = self.numbers[self.machine_main, None] == np.arange(1, codes + 1)
        family, coded = Family(self._nets, placed.has_single_codes), placed.coded
        sample, draws = self.base.sample, placed.draws
        return Check(sample, predictions, draws, self.mentions, coded.rows, coded.known, family, placed.disputes)

    @property
    def _nets(self) -> np.ndarray:
        return self.codes_and_nets[1][:, len(self.frame.entries) :]

    @property
    def _predicted_mentions(self) -> np.ndarray:
        return self._machine_mentions if self.predictions is None else self.predictions.probabilities

    @cached_property
    def _main_topics(self) -> Measure:
        measure = self.machine_topics
        if not self.human_codes:
            return measure
        # A mixture's shares are no count of codes, so a few people's codes leave them as they are.
        if isinstance(self.evidence, Scores) or self.is_coded_by_people:
            measure = replace(measure, base=self.base, evidence=Scores(self.probabilities), draws=None)
        if self.check is None or not self.check.family.exclusive:
            return measure
        settled, topics = self.check.settled, np.eye(len(self.frame.entries) + 1, dtype=bool)
        main = np.where(self.mentions[settled].any(axis=1), self.numbers[self.main[settled]], 0)
        return CorrectedMainTopics(self.base, self.topics, measure, self.check, topics[main], topics[:, self.numbers])

    @cached_property
    def _own_mentions(self) -> Measure:
        disputes = self.placed_codes.disputes if self.human_codes else None
        return self._measure_of(self.base, self.mentions, self.check, disputes)

    @cached_property
    def _mentions(self) -> Measure:
        return self._mentions_in(self.text_columns)

    def _mentions_in(self, columns: Sequence[str]) -> Measure:
        names = list(dict.fromkeys(find_column(self.text_columns, name, "text column") for name in columns))
        if len(names) == 1:
            return self.column(names[0])._own_mentions
        if not names or self.further is None:
            raise InputError("Name at least one text column.")
        pooled = f"A person counts once for a code, in whichever of the {len(names)} questions they raised it."
        if self.further.mentions is not None and len(names) == len(self.text_columns):
            rows, mentions = self.further.mentions[0], self.further.mentions[1].copy()
            mentions[np.searchsorted(rows, self.answers.rows)] |= self.mentions
            return self._measure_of(replace(self._base(rows, []), pooled=pooled), mentions, None)
        codings = list(map(self.column, names))
        union = AnyColumn([coding.placed_codes for coding in codings])
        base, check = replace(self._base(union.rows, codings), pooled=pooled), None
        if base.checked and base.coded_by != "people":
            check = union.check(base.sample, [coding._predicted_mentions for coding in codings], self._nets)
        return self._measure_of(base, union.mentions, check, union.disputes)

    def _measure_of(
        self, base: Base, mentions: np.ndarray, check: Check | None, disputes: Disputes | None = None
    ) -> Measure:
        keys, parts = self.codes_and_nets
        counted = Mentions(base, keys, unions(mentions, parts), disputes and disputes.of_unions(parts))
        return counted if check is None else CorrectedMentions.of(counted, check, parts)

    def _side(self, side: str, columns: Sequence[str]) -> Measure:
        names = tuple(dict.fromkeys(find_column(self.text_columns, name, "text column") for name in columns))

        def make(_: object) -> Measure:
            tones = [self.column(name).placed_tones for name in names]
            mentions = self._mentions if names == self.text_columns else self._mentions_in(names)
            return side_of(mentions, tones, self.codes_and_nets[1], side)

        return self._known((side, names), make)

    def _own(self, of: str) -> Measure:
        """Of this text column alone."""
        if of in SIDES:
            return self._side(of, self.text_columns[:1])
        return self._main_topics if of == "main" else self._own_mentions

    def _among(self, measure: Measure) -> Measure:
        return self._known(measure, AmongAll.of) if self.of_all else measure

    def _by_question(self, of: str) -> Measure:
        return self._known(of, self._stacked)

    def _stacked(self, of: str) -> Measure:
        assert self.further is not None and self.further.stacked is not None
        own = (coding._own(of) for coding in self.questions)
        columns = {place: self._among(measure) for place, measure in enumerate(own) if len(measure.base.rows)}
        bases, size = {place: each.base for place, each in columns.items()}, len(self.respondents.ids)
        rows = np.concatenate([base.rows + place * size for place, base in bases.items()])
        base = replace(
            self._base(rows, self.questions),
            respondents=self.further.stacked,
            by=(QUESTION,),
            covariates=None,
            answered=self.rows_in_every_column if self.of_all else None,
            by_question=None,
            by_person=sum(each.by_person for each in bases.values()),
        )
        if of in SIDES:
            overall = self._side(of, self.text_columns).base
            base = replace(base, toned_by=overall.toned_by, tone_note=overall.tone_note)
        return ByColumn(base, next(iter(columns.values())).keys, list(columns.values()))

    def _known[Key](self, key: Key, make: Callable[[Key], Measure]) -> Measure:
        """Measures keep the estimates that they have made, so each is made once."""
        if key not in self._measures:
            self._measures[key] = make(key)
        return self._measures[key]

    def _base(self, rows: np.ndarray, codings: Sequence["Coding"]) -> Base:
        """`codings` are those whose answers it counts."""
        by_people = codings and all(coding.is_coded_by_people or not len(coding.answers) for coding in codings)
        return Base(
            self.respondents,
            rows,
            self.weighted,
            self.intervals,
            self.by,
            self.regression.covariates if self.regression else None,
            self.caution,
            "people" if by_people else self.coded_by,
            sum(coding.placed_codes.checked for coding in codings if coding.human_codes),
            coder_note="" if by_people else self.coder_note,
            coded_by_topic={} if by_people or not self.division else self.division.of_topics(self.codes_and_nets[1]),
            by_question=self._by_question if self.further and self.further.stacked else None,
            by_person=sum(len(coding.placed_codes.coded.rows) for coding in codings if coding.human_codes),
            home_gains=None if by_people else _gains_by_row(codings),
        )


def _gains_by_row(codings: Sequence[Coding]) -> np.ndarray | None:
    """For each input row, the mean over its answers."""
    if not (gains := [coding.gains_of_coded for coding in codings if coding.home_gains is not None]):
        return None
    rows = np.concatenate([coding.answers.rows for coding in codings])
    return np.bincount(rows, np.concatenate(gains)) / np.maximum(np.bincount(rows), 1)
