"""The measures of a coding that has a check sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.corrected import Correction, covered
from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.hierarchy import Group
from surveytopics.analysis.estimation.measures import Measure, Mentions


@dataclass(frozen=True, eq=False)
class CorrectedMentions(Measure):
    """`uncorrected` gives the hierarchical model's estimates, which are never corrected."""

    uncorrected: Measure
    correction: Correction

    name = "mentions"

    def estimate(self, weights: np.ndarray) -> Estimate:
        return self.correction.estimate(weights)

    def model_estimates(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        return self.uncorrected.model_estimates(groups, small_area=small_area)

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Measure:
        uncorrected, (keys, matrix) = self.uncorrected.summed(parts), self._sums(parts)
        assert isinstance(uncorrected, Mentions)
        correction = self.correction.of_unions(matrix, uncorrected.values)
        return replace(self, keys=keys, uncorrected=uncorrected, correction=correction)

    def _coded_by(self, table: pd.DataFrame) -> np.ndarray:
        if "estimator" in table:
            corrected = table["estimator"] == "corrected"
        else:  # a test, whose first row is of all the codes
            each = covered(self.correction.draws)
            corrected = np.append(each.all(), each)
        return np.where(corrected, "corrected", self.base.coded_by)


@dataclass(frozen=True, eq=False)
class CorrectedMainTopics(CorrectedMentions):
    name = "main"

    def estimate(self, weights: np.ndarray) -> Estimate:
        return replace(self.correction.estimate(weights), shares=self.shares(weights))

    def shares(self, weights: np.ndarray) -> np.ndarray:
        """A rare topic's estimate can fall below 0. The others then make room, so that the sum stays as it is."""
        unbounded = self.correction.shares(weights)
        shares = np.maximum(unbounded, 0)
        return shares * max(unbounded.sum(), 0) / max(shares.sum(), 1e-300)

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Measure:
        keys, matrix = self._sums(parts)
        correction = self.correction.of_sums(matrix)
        return _SumsOfCorrectedTopics(self.base, keys, self.uncorrected.summed(parts), correction, self, matrix)


@dataclass(frozen=True, eq=False)
class _SumsOfCorrectedTopics(CorrectedMainTopics):
    """They add up the shares that the topics are shown with, and have the errors of coding of each sum as a whole."""

    topics: CorrectedMainTopics
    matrix: np.ndarray

    def shares(self, weights: np.ndarray) -> np.ndarray:
        return self.topics.shares(weights) @ self.matrix

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Measure:
        return self.topics.summed(parts)
