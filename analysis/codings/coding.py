"""A coding: each respondent's codes, with the evidence for shares. It is all that tables, figures and exports see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Codebook
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.codings.placed import PlacedCodes
from surveytopics.analysis.codings.predictions import Predictions
from surveytopics.analysis.estimation.check import Check
from surveytopics.analysis.estimation.corrected_measures import CorrectedMainTopics, CorrectedMentions
from surveytopics.analysis.estimation.evidence import Evidence, Scores, main_topics
from surveytopics.analysis.estimation.hierarchy import Regression
from surveytopics.analysis.estimation.measures import Base, MainTopics, Measure, Mentions, Sums, unions
from surveytopics.analysis.estimation.reconciling import Family
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError, require_choice
from surveytopics.preprocess.files.columns import as_list, find_column, fold
from surveytopics.preprocess.respondents import Respondents, read_answers

if TYPE_CHECKING:
    import xarray as xr

MANY_WITH_SEVERAL_CODES = 0.2


@dataclass(frozen=True, eq=False)
class Coding:
    """Arrays by topic follow `numbers`, which begin with 0 for "other" if there is one."""

    respondents: Respondents
    answers: Answers  # those of the respondents who are modelled
    frame: Codebook
    score: Callable[[Answers], Evidence]
    has_other: bool = True
    weighted: bool = True
    intervals: str = "design"
    by: tuple[str, ...] = ()  # the columns whose groups the saved tables and the report show
    regression: Regression | None = None
    draws: "xr.DataTree | None" = None
    caution: str = ""  # if the fit failed its checks
    coded_by: str = "machine"  # or "elsewhere", where people's codes do not stand
    human_codes: HumanCodes = field(default_factory=HumanCodes)
    predictions: Predictions | None = None  # if the coder learnt from them

    @property
    def numbers(self) -> np.ndarray:
        return np.arange(0 if self.has_other else 1, len(self.frame.entries) + 1)

    @property
    def labels(self) -> list[str]:
        return [OTHER, *self.frame.labels] if self.has_other else self.frame.labels

    @property
    def topics(self) -> pd.DataFrame:
        return pd.DataFrame({"topic": self.numbers, "label": self.labels})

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
    def evidence(self) -> Evidence:
        return self.score(self.answers)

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
        return self.evidence.probabilities(self.regression.shares(self.base.model_columns))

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

    @cached_property
    def _machine_mentions(self) -> np.ndarray:
        main = main_topics(self._machine_probabilities)
        is_main = main[:, None] == np.arange(len(self.frame.entries)) + self.has_other
        if not len(self.answers) or self.evidence.mentions is None:
            return is_main
        return is_main | self.evidence.mentions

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
        parts = [np.eye(len(codes), dtype=bool), *(np.isin(codes, positions) for positions in nets.values())]
        return pd.DataFrame(keys), np.column_stack(parts)

    @cached_property
    def headline(self) -> str:
        """The measure to lead with. Where many answers hold several codes, main topics understate every one.

        Corrected mentions also come before main topics that the check cannot correct.
        """
        mentions_are_corrected = isinstance(self.measure("mentions"), CorrectedMentions)
        if mentions_are_corrected and not isinstance(self.measure(), CorrectedMainTopics):
            return "mentions"
        several = np.average(self.mentions.sum(axis=1) > 1, weights=self.answers.weights)
        return "mentions" if several >= MANY_WITH_SEVERAL_CODES else "main"

    @cached_property
    def is_coded_by_people(self) -> bool:
        return bool(self.human_codes and np.isin(self.answers.rows, self.human_codes.settled(self.frame)).all())

    @cached_property
    def base(self) -> Base:
        base = self._base(self.answers.rows)
        if not self.human_codes:
            return base
        checked = self.placed_codes.checked
        return replace(base, coded_by="people" if self.is_coded_by_people else self.coded_by, checked=checked)

    def measure(self, of: str = "main", sums: Sums | None = None, columns: Sequence[str] | None = None) -> Measure:
        """What a table estimates: the main topics or the mentions in these text `columns`, or `sums` of them."""
        require_choice("measure", of, ("main", "mentions"))
        if of == "main":
            measure = self._main_topics
        else:
            measure = self._corrected_mentions if columns is None else self._corrected(self._mentions_in(columns))
        if sums is None:
            return measure
        limits.refuse_beyond(limits.MAX_SUMS, len(sums), "sums", "Ask for fewer at a time.")
        parts = {
            label: sorted({self.numbers[self.position(t)] for t in as_list(topics)}) for label, topics in sums.items()
        }
        if not parts or not all(parts.values()):
            raise InputError("Each sum needs at least one topic.")
        return measure.summed(parts)

    @cached_property
    def counted_mentions(self) -> Mentions:
        """Of the codes and nets, uncorrected, among the people with an answer in any text column."""
        return self._mentions_in(list(self.respondents.texts))

    @property
    def checked_columns(self) -> list[str]:
        """The text columns that people's codes are of."""
        return list(self.respondents.texts)[:1]

    def applied_to(self, people: Respondents, regression: Regression | None = None) -> "Coding":
        """Other respondents under the same coder, which stays as it is."""
        people, corpus = read_answers(people, self.answers.corpus.lexicon, need_words=not self.has_other)
        answers = Answers.of(people, corpus, self.weighted)
        return replace(self.held_fixed(), respondents=people, answers=answers, by=(), regression=regression)

    def held_fixed(self) -> "Coding":
        """The coder alone, without people's codes, and with variances that take it as given."""
        alone = replace(self, draws=None, human_codes=HumanCodes(), predictions=None)
        return replace(alone, score=lambda answers: self.score(answers).held_fixed())

    @cached_property
    def machine_topics(self) -> MainTopics:
        """The main topics without people's codes."""
        return MainTopics(self.base, self.topics, self.evidence, self.regression, self.draws)

    @cached_property
    def _main_topics(self) -> Measure:
        measure = self.machine_topics
        if not self.human_codes:
            return measure
        # A mixture's shares are no count of codes, so a few people's codes leave them as they are.
        if isinstance(self.evidence, Scores) or self.is_coded_by_people:
            measure = replace(measure, evidence=Scores(self.probabilities), draws=None)
        if self.check is None or not self.check.family.exclusive:
            return measure
        settled, topics = self.check.settled, np.eye(len(self.frame.entries) + 1, dtype=bool)
        main = np.where(self.mentions[settled].any(axis=1), self.numbers[self.main[settled]], 0)
        return CorrectedMainTopics(self.base, self.topics, measure, self.check, topics[main], topics[:, self.numbers])

    @cached_property
    def check(self) -> Check | None:
        """None unless a random sample corrects the shares."""
        if not self.human_codes or self.is_coded_by_people or not (placed := self.placed_codes).draws:
            return None
        codes = len(self.frame.entries)
        if self.predictions is not None:
            predictions = self.predictions.probabilities
        elif placed.has_single_codes:
            predictions = self.numbers[self.machine_main, None] == np.arange(1, codes + 1)
        else:
            predictions = self._machine_mentions
        family, coded = Family(self.codes_and_nets[1][:, codes:], placed.has_single_codes), placed.coded
        return Check(self.base.sample, predictions, placed.draws, self.mentions, coded.rows, coded.known, family)

    def no_code(self, of: str) -> float:
        """The share of the answers that have no code, as a table of this measure has it."""
        return float(1 - self.measure(of, {"any code": range(1, len(self.frame.entries) + 1)}).overall.shares[0])

    @cached_property
    def _corrected_mentions(self) -> Measure:
        return self._corrected(self.counted_mentions)

    def _mentions_in(self, columns: Sequence[str]) -> Mentions:
        people = self.respondents
        mentioned = np.zeros((len(people.ids), len(self.frame.entries)), bool)
        answered = np.zeros(len(people.ids), bool)
        texts = {name: people.texts[find_column(people.texts, name, "text column")] for name in as_list(columns)}
        for name, text in texts.items():
            coding = self if text is people.main_text else self.applied_to(replace(people, texts={name: text}))
            mentioned[coding.answers.rows] |= coding.mentions
            answered[coding.answers.rows] = True
        keys, parts = self.codes_and_nets
        is_main_text = all(text is people.main_text for text in texts.values())
        base = self.base if is_main_text else self._base(np.flatnonzero(answered))
        return Mentions(base, keys, unions(mentioned[answered], parts))

    def _corrected(self, counted: Mentions) -> Measure:
        """People's codes are of the first text column, so they correct no union of several."""
        if self.check is None or counted.base is not self.base:
            return counted
        return CorrectedMentions.of(counted, self.check, self.codes_and_nets[1])

    def _base(self, rows: np.ndarray) -> Base:
        covariates = self.regression.covariates if self.regression else None
        return Base(
            self.respondents, rows, self.weighted, self.intervals, self.by, covariates, self.caution, self.coded_by
        )
