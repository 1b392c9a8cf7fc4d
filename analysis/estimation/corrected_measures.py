"""The measures of a coding that has a check sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.estimation.check import Check
from surveytopics.analysis.estimation.corrected import Correction
from surveytopics.analysis.estimation.corrected_areas import CorrectedAreas, matches
from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.hierarchy import Group
from surveytopics.analysis.estimation.measures import Measure


@dataclass(frozen=True, eq=False)
class CorrectedMentions(Measure):
    """`uncorrected` gives the hierarchical model's estimates, but for small areas, which have a model of their own."""

    uncorrected: Measure
    check: Check
    codes: np.ndarray  # boolean (settled answers, 1 + codes), with "other" first: what each counts towards
    parts: np.ndarray  # boolean (1 + codes, keys)
    area_models: dict[bytes, CorrectedAreas] = field(default_factory=dict, repr=False)  # shared with its sums

    @property
    def name(self) -> str:
        return "mentions"

    @classmethod
    def of(cls, counted: Measure, check: Check, unions: np.ndarray) -> Self:
        """`unions` is boolean (codes, keys)."""
        codes, parts = np.pad(check.mentions[check.settled], ((0, 0), (1, 0))), np.pad(unions, ((1, 0), (0, 0)))
        return cls(counted.base, counted.keys, counted, check, codes, parts)

    @cached_property
    def correction(self) -> Correction:
        if np.array_equal(self._unions, self.check.family.parts[:, :-1]):
            return self.check.of_family.of_first(len(self.keys))
        return self.check.correction(self._unions, flipped=self.parts[0])

    def estimate(self, weights: np.ndarray) -> Estimate:
        return replace(self.correction.estimate(weights), shares=self._shares(weights, np.zeros(len(weights), int))[0])

    def group_estimates(
        self, group_of_answer: np.ndarray, wanted: Sequence[int], cells: np.ndarray
    ) -> Iterator[Estimate]:
        weights = self.base.sample.weights
        cells = np.unique(cells, return_inverse=True)[1]
        shares = self._shares(weights, cells)
        for group in wanted:
            own = weights * (group_of_answer == group)
            yield replace(self.correction.estimate(own), shares=np.bincount(cells, own) @ shares / own.sum())

    def model_estimates(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        if not small_area:
            return self.uncorrected.model_estimates(groups, small_area=False)
        family, flipped, weights = self.check.family, self.parts[0], self.base.sample.weights
        # An answer that taught the coder may have several codes, even if no checked answer has.
        family = replace(family, exclusive=family.exclusive and self.codes.sum(axis=1).max(initial=0) <= 1)
        overall, of_family = (
            replace(self, parts=np.pad(unions, ((1, 0), (0, 0))))._shares(weights, np.zeros(len(weights), int))[0]
            for unions in (self._unions, family.parts)
        )
        return [
            replace(each, shares=np.abs(flipped - each.shares), deviations=each.deviations * (1 - 2 * flipped))
            for each in self._areas.estimates(groups, self._unions, overall, family, of_family)
        ]

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Measure:
        keys, matrix = self._sums(parts)
        return replace(self, keys=keys, uncorrected=self.uncorrected.summed(parts), parts=self.parts @ matrix)

    @property
    def _areas(self) -> CorrectedAreas:
        further = self._unions[:, ~matches(self._unions, self.check.family.parts).any(axis=1)]
        return self.area_models.setdefault(further.tobytes(), CorrectedAreas(self.base, self.check, further))

    @cached_property
    def _unions(self) -> np.ndarray:
        """A share that includes "other" is of having none of the remaining codes."""
        return self.parts[1:] ^ self.parts[0]

    def _shares(self, weights: np.ndarray, group_of_answer: np.ndarray) -> np.ndarray:
        groups = csr_array((weights, (group_of_answer, np.arange(len(weights)))))
        sizes, settled, flipped = groups.sum(axis=1)[:, None], groups[:, self.check.settled], self.parts[0]
        totals = groups @ self.correction.corrected_codes
        rates = self.check.among_unsettled(groups, self._unions, np.where(flipped, sizes - totals, totals))
        rest = np.maximum(sizes - settled.sum(axis=1)[:, None], 0) * np.where(flipped, 1 - rates, rates)
        return (settled @ (self.codes @ self.parts) + rest) / np.maximum(sizes, 1e-300)

    @property
    def are_corrected(self) -> np.ndarray:
        return self.correction.is_whole


@dataclass(frozen=True, eq=False)
class CorrectedMainTopics(CorrectedMentions):
    """Each checked answer has one code at most. So these differ from mentions only by answers that taught the coder."""

    name = "main"
