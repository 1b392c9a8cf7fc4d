"""One measure of several text columns, whose answers stand one below the other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.hierarchy import Group
from surveytopics.analysis.estimation.measures import Measure
from surveytopics.preprocess.errors import InputError


@dataclass(frozen=True, eq=False)
class ByColumn(Measure):
    """Each group lies within one column, and is estimated by that column's own measure.

    All have the design's deviations in the same rows, so a difference between questions is paired.
    """

    columns: Sequence[Measure]

    @property
    def name(self) -> str:
        return self.columns[0].name

    @property
    def are_corrected(self) -> np.ndarray:
        return np.all([column.are_corrected for column in self.columns], axis=0)

    def estimate(self, weights: np.ndarray) -> Estimate:
        """The first column's, which gives tables their degrees of freedom."""
        return self._aligned(0, self.columns[0].estimate(weights[: len(self.columns[0].base.rows)]))

    def group_estimates(
        self, group_of_answer: np.ndarray, wanted: Sequence[int], cells: np.ndarray
    ) -> Iterator[Estimate]:
        starts = np.cumsum([len(column.base.rows) for column in self.columns])[:-1]
        found: dict[int, Estimate] = {}
        parts = (np.split(values, starts) for values in (group_of_answer, cells, self.base.sample.weights))
        for place, (groups, own_cells, weights) in enumerate(zip(*parts, strict=True)):
            own = np.intersect1d(wanted, groups).tolist()
            if found.keys() & set(own):
                raise InputError("Name one question for each group. For any of several, use `mentions(columns=...)`.")
            for group, estimate in zip(own, self.columns[place].group_estimates(groups, own, own_cells), strict=True):
                found[group] = replace(self._aligned(place, estimate), weight=weights[groups == group].sum())
        return (found[group] for group in wanted)

    def model_estimates(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        raise InputError("The hierarchical model is of the first text column, so it gives no shares by question.")

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Measure:
        return self._of([column.summed(parts) for column in self.columns])

    def complement(self) -> Measure:
        return self._of([column.complement() for column in self.columns])

    def _of(self, columns: Sequence[Measure]) -> Measure:
        return replace(self, keys=columns[0].keys, columns=columns)

    def _aligned(self, place: int, estimate: Estimate) -> Estimate:
        """Deviations beyond the design's, such as a check's, get rows that no other column uses."""
        shared, ends = self._shared_rows, self._ends
        deviations = np.zeros((ends[-1], len(estimate.shares)))
        deviations[:shared], deviations[ends[place] : ends[place + 1]] = np.split(estimate.deviations, [shared])
        return replace(estimate, deviations=deviations)

    @cached_property
    def _shared_rows(self) -> int:
        sample = self.columns[0].base.sample
        zeros = np.zeros((len(sample.weights), 1))
        return len(sample.mean(zeros, sample.weights).deviations) if self.base.intervals == "design" else 0

    @cached_property
    def _ends(self) -> np.ndarray:
        sizes = (len(column.estimate(column.base.sample.weights).deviations) for column in self.columns)
        return np.cumsum([self._shared_rows, *(size - self._shared_rows for size in sizes)])
