"""Shares of everyone who was asked: the share of those who answered, times the share who did."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.hierarchy import Group
from surveytopics.analysis.estimation.measures import Measure
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents


@dataclass(frozen=True, eq=False)
class AmongAll(Measure):
    """The variance is the delta method's, which for counted codes is that of a mean with zeros for the silent."""

    answering: Measure

    @classmethod
    def of(cls, measure: Measure) -> Self:
        base = measure.base
        _refuse_missing_rows(base.respondents)
        return cls(
            replace(base, rows=base.respondents.asked, answered=base.rows, covariates=None), measure.keys, measure
        )

    @property
    def name(self) -> str:
        return self.answering.name

    @property
    def are_corrected(self) -> np.ndarray:
        return self.answering.are_corrected

    @cached_property
    def places(self) -> np.ndarray:
        """Of those who answered, among the base's rows."""
        return np.searchsorted(self.base.rows, self.answering.base.rows)

    @cached_property
    def _has_answered(self) -> np.ndarray:
        return np.isin(self.base.rows, self.answering.base.rows)

    def estimate(self, weights: np.ndarray) -> Estimate:
        own = weights[self.places]
        return self._times_rate(self.answering.estimate(own / own.mean()), weights)

    def group_estimates(
        self, group_of_answer: np.ndarray, wanted: Sequence[int], cells: np.ndarray
    ) -> Iterator[Estimate]:
        among_answers = group_of_answer[self.places]
        answered = set(np.unique(among_answers).tolist())
        found = self.answering.group_estimates(
            among_answers, [group for group in wanted if group in answered], cells[self.places]
        )
        for group in wanted:
            estimate = next(found) if group in answered else self.answering.overall
            yield self._times_rate(estimate, self.base.sample.weights * (group_of_answer == group))

    def model_estimates(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        raise InputError("The hierarchical model is of those who answered. Leave out --base all.")

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Measure:
        return self._around(self.answering.summed(parts))

    def complement(self) -> Measure:
        """Those who gave no answer are in neither."""
        return self._around(self.answering.complement())

    def across(self, names: Iterable[str]) -> Measure:
        """The stacked columns are each among all who were asked already."""
        stacked = self.answering.across(names)
        return self if stacked is self.answering else stacked

    def _around(self, measure: Measure) -> Measure:
        return replace(self, keys=measure.keys, answering=measure)

    def _times_rate(self, estimate: Estimate, weights: np.ndarray) -> Estimate:
        rate = self.base.sample.mean(self._has_answered[:, None], weights)
        factor, through_rate = float(rate.shares[0]), rate.deviations * estimate.shares
        deviations = factor * estimate.deviations
        if self.base.intervals == "design":
            deviations[: len(through_rate)] += through_rate  # a check's deviations come after those of the design
        else:
            deviations = np.vstack([deviations, through_rate])
        errors = estimate.errors and estimate.errors.times(factor)
        shares, allowance = factor * estimate.shares, factor * estimate.allowance
        return replace(rate, shares=shares, deviations=deviations, errors=errors, allowance=allowance)


def _refuse_missing_rows(people: Respondents) -> None:
    """A file with a row for each answer often leaves out those who gave none."""
    if people.questions is None or (people.status == "blank").any():
        return
    if len(np.unique(people.persons)) * people.questions.nunique() > len(people.questions):
        raise InputError(
            "The base 'all' needs a row, with a blank text, for each person who was asked a question and did not "
            "answer. This file has none, and some ids lack a question. Add those rows, or leave out --base all."
        )
