"""What a table estimates, and among whom. Every table gets its estimates from a `Measure`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.covariates import Covariates, encode
from surveytopics.analysis.estimation.disputes import Disputes
from surveytopics.analysis.estimation.estimate import Estimate, from_draws, share_table
from surveytopics.analysis.estimation.evidence import Evidence, MixtureEvidence, Sample
from surveytopics.analysis.estimation.hierarchy import Group, ModelEstimator, Regression, fit_regression
from surveytopics.analysis.estimation.variance import Variance
from surveytopics.models.mixture.patterns import scale_weights
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted, fold
from surveytopics.preprocess.questions import QUESTION
from surveytopics.preprocess.respondents import Respondents

if TYPE_CHECKING:
    import xarray as xr

type Sums = Mapping[str, Sequence[int | str]]  # a label for each sum, and its topics by number or label

_CODED_BY = {
    "machine": "Machine-coded.",
    "elsewhere": "Coded elsewhere, and counted as given.",
    "people": "Coded wholly by people.",
}


def share_note(population: str, answer_rate: str, synthetic: bool, *, of_all: bool = False, pooled: str = "") -> str:
    note = f"Shares of those who answered ({answer_rate}) among {population}."
    if of_all:
        note = f"Shares of everyone who was asked ({answer_rate} answered) among {population}."
    return " ".join(filter(None, ["Synthetic data." * synthetic, note, pooled]))


def beside(keys: pd.DataFrame, figures: pd.DataFrame) -> pd.DataFrame:
    """Topic and label come first, and any other keys last."""
    return pd.concat([keys.iloc[:, :2], figures, keys.iloc[:, 2:]], axis=1)


def unions(mentions: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Boolean (answers, unions), from boolean (answers, codes) and (codes, unions)."""
    return np.column_stack([mentions[:, part].any(axis=1) for part in parts.T])


@dataclass(frozen=True, eq=False)
class Base:
    """The people of whom a share is a share."""

    respondents: Respondents
    rows: np.ndarray  # of those who answered, or of all who were asked
    weighted: bool
    intervals: str
    by: tuple[str, ...]
    covariates: Covariates | None  # of the hierarchical model
    caution: str
    coded_by: str = "machine"  # or "elsewhere", or "people" if they coded every answer
    checked: int = 0  # the answers of any random sample that a person coded
    answered: np.ndarray | None = None  # their rows, if the base is of all who were asked
    pooled: str = ""  # with several questions, a sentence on which of them the shares are of
    by_question: "Callable[[str], Measure] | None" = None  # with several text columns, a measure of each in turn
    wording: str = ""  # of the question, if the shares are of one of several text columns
    by_person: int = 0  # the answers for which a person's codes stand in the shares
    coder_note: str = ""  # who coded, where `coded_by` does not say it all
    coded_by_topic: Mapping[str, str] = field(default_factory=dict)  # by a code's or net's number, where they differ
    toned_by: str = ""  # like `coded_by`, if the shares are of praise or of complaints
    tone_note: str = ""
    home_gains: np.ndarray | None = None  # by input row, if the topics were found in these answers

    @cached_property
    def survey_weights(self) -> np.ndarray:
        return scale_weights(self.respondents.design.weights[self.rows])

    @cached_property
    def sample(self) -> Sample:
        weights = self.survey_weights if self.weighted else np.ones(len(self.rows))
        return Sample(weights, Variance(self.respondents.design, self.rows), self.intervals)

    @property
    def group_columns(self) -> list[str]:
        """`by`, and then the model's covariates."""
        return list(dict.fromkeys([*self.by, *(self.covariates.columns if self.covariates else ())]))

    @property
    def population(self) -> str:
        return self.respondents.source.described_population(self.weighted)

    @property
    def whom(self) -> str:
        return "those who answered" if self.answered is None else "everyone who was asked"

    def covariate(self, name: str) -> pd.Series:
        return self.respondents.covariate(name).iloc[self.rows].reset_index(drop=True)

    @cached_property
    def model_columns(self) -> dict[str, pd.Series]:
        return {name: self.covariate(name) for name in self.covariates.columns} if self.covariates else {}

    def parts_gained(self, members: np.ndarray) -> np.ndarray | None:
        """For each column of memberships (rows, anything), the part that it owes to topics having been found here."""
        if self.home_gains is None:
            return None
        weights, gains = self.sample.weights, self.home_gains[self.rows]
        sizes, moved = np.einsum("i,ij->j", weights, members), np.flatnonzero(gains)
        return (weights * gains)[moved] @ members[moved] / np.maximum(sizes, 1e-300)

    def answer_rate(self, group: np.ndarray | bool = True) -> float:
        """The weighted share who answered, among the eligible people of a group of input rows."""
        people = self.respondents
        weights = (people.design.weights if self.weighted else 1.0) * people.eligible * group
        if self.answered is None:
            return float(weights[self.rows].sum() / weights.sum())
        return float(weights[self.answered].sum() / max(weights[self.rows].sum(), 1e-300))

    def note(self, population: str, answer_rate: str) -> str:
        """Whom the shares describe."""
        synthetic = self.respondents.source.synthetic
        return share_note(population, answer_rate, synthetic, of_all=self.answered is not None, pooled=self.pooled)

    def coder_of(self, topic: object) -> str:
        """Who coded a topic, or a sum such as "1+2", before any correction."""
        coders = {self.coded_by_topic.get(number, self.coded_by) for number in str(topic).split("+")}
        return coders.pop() if len(coders) == 1 else self.coded_by

    def coding_note(self, coded_by: Iterable[str]) -> str:
        """Who coded the answers behind some rows, from their `coded_by`."""
        if "corrected" not in (kinds := set(coded_by)):
            note = self.coder_note or _CODED_BY[self.coded_by]
            if not self.by_person or self.coded_by == "people":
                return note
            return f"{note[:-1]}, but for {counted(self.by_person, 'answer')} that a person coded."
        exception = ", but for codes added since" if len(kinds) > 1 else ""
        note = f"Corrected by a person's codes of a random sample of {self.checked:,} answers{exception}."
        return f"{self.coder_note} {note}".lstrip()

    def described(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table travels without its fit, so its `attrs` say whom it describes, and whether the fit failed."""
        rate, source = self.answer_rate(), self.respondents.source
        table, is_of_several = table.reset_index(drop=True), self.respondents.questions is not None
        table.attrs = {"population": self.population, "answer_rate": rate, "synthetic": source.synthetic}
        labelled = [*self.group_columns, *table.columns, *(table["variable"].unique() if "variable" in table else ())]
        table.attrs["question"] = self.wording or source.question
        table.attrs["labels"] = {name: source.labels[name] for name in labelled if name in source.labels}
        table.attrs["note"] = self.note(self.population, f"{rate:.0%}{' on average' * is_of_several}")
        if self.answered is not None:
            table.attrs["base"] = "all"
        if self.caution:
            table.attrs["caution"] = f"Caution: {self.caution}"
        return table


@dataclass(frozen=True, eq=False)
class Measure(ABC):
    base: Base
    keys: pd.DataFrame  # the topic and label of each share
    # The saved tables, the figures and the report all need the estimates for the fit's own group columns.
    known_levels: dict[tuple, list[Estimate]] = field(default_factory=dict, init=False, repr=False)

    prefers_model: ClassVar[bool] = False  # whether a hierarchical fit answers from its model unasked

    @property
    @abstractmethod
    def name(self) -> str:
        """What is measured, such as "main" or "mentions"."""

    @abstractmethod
    def estimate(self, weights: np.ndarray) -> Estimate:
        """The direct estimate under these `weights`, one for each of the base's rows."""

    def group_estimates(
        self, group_of_answer: np.ndarray, wanted: Sequence[int], cells: np.ndarray
    ) -> Iterator[Estimate]:
        """The direct estimates of some groups. Groups are numbered from 0, and -1 is none of them.

        `cells` are the answers' groups before any were pooled or left out, among which corrected shares are reconciled.
        """
        return (self.estimate(self.base.sample.weights * (group_of_answer == group)) for group in wanted)

    @abstractmethod
    def model_estimates(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        """The hierarchical model's."""

    @abstractmethod
    def summed(self, parts: Mapping[str, Sequence[int]]) -> "Measure":
        """For each label, the topics with these numbers taken together."""

    @cached_property
    def overall(self) -> Estimate:
        return self.estimate(self.base.sample.weights)

    def complement(self) -> "Measure":
        """The answers that do not count towards each share."""
        return _Complement(self.base, self.keys, self)

    @property
    def are_corrected(self) -> np.ndarray:
        """For each share, whether a check corrects it."""
        return np.zeros(len(self.keys), bool)

    def across(self, names: Iterable[str]) -> "Measure":
        """The measure to group by these columns. Several text columns are stacked if the question is among them."""
        if self.base.by_question is None or QUESTION not in map(fold, names):
            return self
        stacked = self.base.by_question(self.name)
        if stacked.keys.equals(self.keys):
            return stacked
        topics = ([int(number) for number in str(topic).split("+")] for topic in self.keys["topic"])
        return stacked.summed(dict(zip(self.keys["label"], topics, strict=True)))

    def table(self, *estimates: Estimate) -> pd.DataFrame:
        """The estimates' shares, one below the other."""
        keys = self.keys.iloc[np.tile(np.arange(len(self.keys)), len(estimates))].reset_index(drop=True)
        return beside(keys, share_table(*estimates))

    def described(self, table: pd.DataFrame) -> pd.DataFrame:
        table = self.base.described(table)
        table.attrs["measure"] = self.name
        table = table.drop(columns="coded_by", errors="ignore")
        place = table.columns.get_loc("estimator") + 1 if "estimator" in table else len(table.columns)
        table.insert(place, "coded_by", self._coded_by(table))
        table.attrs["note"] += " " + self.base.coding_note(table["coded_by"])
        if self.base.toned_by:
            table = table.drop(columns="toned_by", errors="ignore")
            table.insert(place + 1, "toned_by", self.base.toned_by)
            table.attrs["note"] += " " + self.base.tone_note
        return table

    def _coded_by(self, table: pd.DataFrame) -> np.ndarray:
        coders = list(map(self.base.coder_of, table["topic"])) if self.base.coded_by_topic else self.base.coded_by
        if "estimator" in table:
            is_area = (table.get("interval") == "model") & table["topic"].isin(self.keys["topic"][self.are_corrected])
            return np.where(is_area | (table["estimator"] == "corrected"), "corrected", coders)
        each = self.are_corrected  # a test, whose first row is of all the shares
        return np.where(np.append(each.all(), each), "corrected", coders)

    def _sums(self, parts: Mapping[str, Sequence[int]]) -> tuple[pd.DataFrame, np.ndarray]:
        """The keys of the sums, and a boolean (keys, sums) of their parts."""
        keys = pd.DataFrame({"topic": ["+".join(map(str, part)) for part in parts.values()], "label": list(parts)})
        return keys, np.column_stack([self.keys["topic"].isin(part) for part in parts.values()])


@dataclass(frozen=True, eq=False)
class _Complement(Measure):
    of: Measure

    @property
    def name(self) -> str:
        return self.of.name

    @property
    def are_corrected(self) -> np.ndarray:
        return self.of.are_corrected

    def estimate(self, weights: np.ndarray) -> Estimate:
        return self.of.estimate(weights).complement()

    def group_estimates(
        self, group_of_answer: np.ndarray, wanted: Sequence[int], cells: np.ndarray
    ) -> Iterator[Estimate]:
        return map(Estimate.complement, self.of.group_estimates(group_of_answer, wanted, cells))

    def model_estimates(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        return list(map(Estimate.complement, self.of.model_estimates(groups, small_area=small_area)))

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Measure:
        return self.of.summed(parts).complement()

    def across(self, names: Iterable[str]) -> Measure:
        stacked = self.of.across(names)
        return self if stacked is self.of else stacked.complement()


@dataclass(frozen=True, eq=False)
class MainTopics(Measure):
    """Each answer has one, so their shares sum to 1."""

    evidence: Evidence
    regression: Regression | None
    draws: "xr.DataTree | None"
    parts_gained: np.ndarray | None = None  # see `Base.parts_gained`

    name = "main"
    prefers_model = True

    def estimate(self, weights: np.ndarray) -> Estimate:
        return self._allowing(self.evidence.shares(self.base.sample, weights))

    def model_estimates(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        return list(map(self._allowing, self.model.estimate(groups, small_area=small_area)))

    def _allowing(self, estimate: Estimate) -> Estimate:
        """What the topics gain, "other" loses."""
        if self.parts_gained is None:
            return estimate
        gained = (self.parts_gained * estimate.shares)[1:]
        return replace(estimate, allowance=np.append(-gained.sum(), gained))

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Measure:
        keys, matrix = self._sums(parts)
        return _SumsOfMainTopics(self.base, keys, self, matrix.astype(float))

    @cached_property
    def overall(self) -> Estimate:
        if self.draws is None or self.base.intervals != "posterior":
            return self.estimate(self.base.sample.weights)
        shares = np.asarray(self.draws["posterior"]["topic_shares"])
        return from_draws(shares.reshape(-1, shares.shape[-1]), self.base.sample.weights)

    @cached_property
    def model(self) -> ModelEstimator:
        assert self.regression is not None
        columns = self.base.model_columns
        return ModelEstimator(self.regression, self.evidence.as_mixture(), self.base.sample, columns, self.draws)


@dataclass(frozen=True, eq=False)
class _SumsOfMainTopics(Measure):
    topics: Measure
    matrix: np.ndarray

    name = "main"
    prefers_model = True

    def estimate(self, weights: np.ndarray) -> Estimate:
        return self.topics.estimate(weights).combine(self.matrix)

    def model_estimates(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        return [each.combine(self.matrix) for each in self.topics.model_estimates(groups, small_area=small_area)]

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Measure:
        return self.topics.summed(parts)

    @cached_property
    def overall(self) -> Estimate:
        return self.topics.overall.combine(self.matrix)


@dataclass(frozen=True, eq=False)
class Mentions(Measure):
    """An answer can have several, so their shares overlap, and a sum is a union within each answer."""

    values: np.ndarray  # boolean (the base's rows, keys)
    disputes: Disputes | None = None

    @property
    def name(self) -> str:
        return "mentions"

    def estimate(self, weights: np.ndarray) -> Estimate:
        return self._allowing(self.base.sample.mean(self._counted, weights))

    def _allowing(self, estimate: Estimate) -> Estimate:
        parts = self._parts_gained
        return estimate if parts is None else replace(estimate, allowance=parts * estimate.shares)

    @cached_property
    def _parts_gained(self) -> np.ndarray | None:
        return self.base.parts_gained(self.values)

    @cached_property
    def _counted(self) -> np.ndarray:
        return self.disputes.averaged(self.values) if self.disputes else self.values

    def model_estimates(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        """Each code has a logit of its own, of mentioning it against not."""
        by_code = [model.estimate(groups, small_area=small_area) for model in self._models]
        joined = (
            replace(
                estimates[0],
                shares=np.array([estimate.shares[1] for estimate in estimates]),
                deviations=np.column_stack([estimate.deviations[:, 1] for estimate in estimates]),
            )
            for estimates in zip(*by_code, strict=True)
        )
        return list(map(self._allowing, joined))

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Self:
        if any(0 in part for part in parts.values()):
            raise InputError('"Other" is no mention, so it cannot be part of a sum of mentions.')
        keys, matrix = self._sums(parts)
        disputes = self.disputes and self.disputes.of_unions(matrix)
        return replace(self, keys=keys, values=unions(self.values, matrix), disputes=disputes)

    @cached_property
    def _models(self) -> list[ModelEstimator]:
        covariates, sample, columns = self.base.covariates, self.base.sample, self.base.model_columns
        assert covariates is not None
        regressors, models = encode(covariates, columns, 2), []
        for mentioned in self.values.T:
            evidence = MixtureEvidence.certain(mentioned.astype(int), 2)
            regression = fit_regression(covariates, regressors, evidence, sample.weights, None, paper=None)
            models.append(ModelEstimator(regression, evidence, sample, columns, None))
        return models
