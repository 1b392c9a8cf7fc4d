"""All that a fit leaves, and that a results folder stores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.derived import DerivedCoder
from surveytopics.analysis.coders.layered import LayeredCoder
from surveytopics.analysis.coders.tone.coder import ToneCoder
from surveytopics.analysis.coders.topic_model import TopicModel
from surveytopics.analysis.codings.coding import Coding, Further
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.codings.placed_tones import MachineTones
from surveytopics.analysis.codings.scoring import Scoring
from surveytopics.analysis.estimation.evidence import Sample, Scores
from surveytopics.analysis.estimation.hierarchy import Regression
from surveytopics.analysis.estimation.variance import Variance
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.origins import search_settings
from surveytopics.preprocess.respondents import Respondents, read_answers

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Run:
    """What was asked for, and what it took."""

    settings: Settings
    seed: int
    by: tuple[str, ...] = ()  # the columns whose groups the saved tables and the report show
    command: str = ""  # the command line that made the fit, if one did
    seconds: Mapping[str, float] = field(default_factory=dict)
    stability: pd.DataFrame | None = None
    topic_choice: pd.DataFrame | None = None
    renamed: Mapping[str, str] = field(default_factory=dict)  # each label that was changed afterwards, and its new one


@dataclass(frozen=True, eq=False)
class UnscoredColumns:
    """The further text columns of a result of format 1 or 2, which kept at most their union with the first."""

    texts: Mapping[str, pd.Series]
    mentions: tuple[np.ndarray, np.ndarray] | None  # as in `Further`


@dataclass(frozen=True, eq=False)
class Result:
    """The respondents, the answers and people's codes hold every text column, one below the other."""

    run: Run
    respondents: Respondents
    answers: Answers
    coder: Coder
    scorings: Sequence[Scoring]  # one for each text column
    regression: Regression | None = None  # of the first
    human_codes: HumanCodes = field(default_factory=HumanCodes)
    is_fitted: bool = True  # False if the coder is taken as given, in variances too
    unscored: UnscoredColumns | None = None
    tone_coder: ToneCoder | None = None
    tones: np.ndarray | None = None  # the machine's, for every pair of an answer and a code
    home_gains: np.ndarray | None = None  # for each answer, if the topics were found in these; see `halves.py`

    def with_run(self, **changes: Any) -> "Result":
        """With another record of the run. The estimates that were already made are kept."""
        result = replace(self, run=replace(self.run, **changes))
        vars(result)["codings"] = self.codings
        return result

    def reworded(self, question: str | None = None, population: str | None = None) -> "Result":
        source = self.respondents.source.reworded(question, population)
        return replace(self, respondents=replace(self.respondents, source=source))

    def applied_to(self, people: Respondents, regression: Regression | None = None) -> "Result":
        """Other respondents under the same coder, which stays as it is."""
        people, corpus = read_answers(people, self.answers.corpus.lexicon, need_words=not self.coder.has_other)
        answers = Answers.of(people, corpus, self.run.settings.weighted)
        ours, theirs = self.respondents.text_columns, people.text_columns
        if len(ours) == len(theirs) > 1:  # a renamed column asks the question that stood in its place
            names = (new if new in ours or old in theirs else old for old, new in zip(ours, theirs, strict=True))
            answers = replace(answers, question_names=tuple(names))
        coder = self.coder.for_new_answers
        scorings = score_columns(coder, answers, people)
        result = Result(replace(self.run, by=()), people, answers, coder, scorings, regression, is_fitted=False)
        tones = self.tone_coder.tones(answers) if self.tone_coder else None
        return replace(result, tone_coder=self.tone_coder, tones=tones)

    def held_fixed(self) -> "Result":
        """The coder alone, without people's codes, and with variances that take it as given."""
        scorings = [Scoring(scoring.evidence) for scoring in self.scorings]
        coder, people = self.coder.for_new_answers, self.respondents
        if isinstance(layered := self.coder.underlying, LayeredCoder):
            scorings = list(map(Scoring, layered.local_codes.scores(column_starts(self.answers, people))))
            for place, scoring in enumerate(scorings):
                if isinstance(coder, DerivedCoder) and len(answers := self.answers.column(place, people.input_rows)):
                    scorings[place] = Scoring(coder.over(scoring.evidence, answers))
                elif isinstance(coder, DerivedCoder):
                    scorings[place] = self.scorings[place]
        tones = self.tones
        if self.tone_coder and self.tone_coder.facts["by_language_model"]:
            tones = None  # the local coder's tones of these answers are not kept
        return replace(self, coder=coder, scorings=scorings, human_codes=HumanCodes(), is_fitted=False, tones=tones)

    @cached_property
    def search(self) -> Settings:
        """The settings that found the topics, perhaps in the earlier fit that wrote this one's codebook."""
        return search_settings(self.coder, self.run.settings, self.respondents)

    @property
    def in_every_column(self) -> Respondents:
        """The respondents with any `unscored` columns too. They must be cleaned before use."""
        people = self.respondents
        if not self.unscored:
            return people
        return people.with_texts({people.text_columns[0]: people.main_text, **self.unscored.texts})

    @property
    def topic_model(self) -> TopicModel | None:
        return self.coder if isinstance(self.coder, TopicModel) else None

    @property
    def draws(self) -> "xr.DataTree | None":
        return self.topic_model.draws if self.topic_model and self.is_fitted else None

    @cached_property
    def fitted_answers(self) -> Answers:
        """Those that the topics were found in."""
        return fitted_part(type(self.coder), self.answers, self.respondents)

    @property
    def coding(self) -> Coding:
        """The first text column's, which holds the others."""
        return self.codings[0]

    @cached_property
    def codings(self) -> list[Coding]:
        """One for each text column."""
        coder, settings, people = self.coder, self.run.settings, self.respondents
        evidence, diagnostics = [scoring.evidence for scoring in self.scorings], coder.diagnostics
        columns = [self.answers.column(place, people.input_rows) for place in range(len(self.scorings))]
        if self.topic_model and self.is_fitted:
            fitted = self.fitted_answers
            sample = Sample(fitted.weights, Variance(people.design, fitted.rows), settings.intervals)
            evidence = self.topic_model.allowing_for_fit(evidence, columns, fitted, sample)
        division = coder.division
        by_model = np.split(division.answers, column_starts(self.answers, people)) if division else []
        gains = None if self.home_gains is None or settings.intervals != "design" else self.home_gains
        gains_by_column = [] if gains is None else np.split(gains, column_starts(self.answers, people))
        first, *further = (
            Coding(
                people.column(place),
                columns[place],
                coder.frame,
                evidence[place],
                has_other=coder.has_other,
                weighted=settings.weighted,
                intervals=settings.intervals,
                of_all=settings.base == "all",
                by=self.run.by,
                coded_by=coder.wording.coded_by,
                coder_note=coder.wording.coder_note,
                division=division and replace(division, answers=by_model[place]),
                human_codes=self.human_codes.column(place, people.input_rows),
                predictions=scoring.predictions,
                machine_tones=self._machine_tones(place),
                home_gains=gains_by_column[place] if gains_by_column else None,
                caution="" if diagnostics.get("converged", True) else diagnostics["verdict"],
            )
            for place, scoring in enumerate(self.scorings)
        )
        others = None
        if further:
            by_name = dict(zip(people.text_columns[1:], further, strict=True))
            others = Further(tuple(by_name), by_name.__getitem__, people)
        elif self.unscored:
            others = Further(tuple(self.unscored.texts), self._unscored_coding, None, self.unscored.mentions)
        return [replace(first, regression=self.regression, draws=self.draws, further=others), *further]

    def _machine_tones(self, place: int) -> MachineTones | None:
        if self.tone_coder is None or self.tones is None:
            return None
        own = np.split(self.tones, column_starts(self.answers, self.respondents))[place]
        return MachineTones(own, self.tone_coder.facts.get("toned_by", "machine") if self.is_fitted else "machine")

    def _unscored_coding(self, name: str) -> Coding:
        """Only a table of that column alone needs it, and so needs the coder."""
        assert self.unscored is not None
        if name not in self._scored_late:
            people = self.respondents.with_texts({name: self.unscored.texts[name]})
            self._scored_late[name] = self.applied_to(people).coding
        return self._scored_late[name]

    @cached_property
    def _scored_late(self) -> dict[str, Coding]:
        return {}


def score_columns(coder: Coder, answers: Answers, people: Respondents) -> list[Scoring]:
    """The one place where a coder is asked for the codes that tables use."""
    columns = (answers.column(place, people.input_rows) for place in range(len(people.text_columns)))
    nobody = Scores(np.zeros((0, len(coder.frame.entries) + coder.has_other)))
    return [Scoring(coder.score(column) if len(column) else nobody) for column in columns]


def column_starts(answers: Answers, people: Respondents) -> np.ndarray:
    """Where the answers of each text column after the first begin."""
    return np.searchsorted(answers.rows, np.arange(1, len(people.text_columns)) * people.input_rows)


def pools_columns(method: type[Coder]) -> bool:
    return not issubclass(method, TopicModel) or method.pools_columns


def fitted_part(method: type[Coder], answers: Answers, people: Respondents) -> Answers:
    return answers if pools_columns(method) else answers.column(0, people.input_rows)
