"""The measures of a coding that has a check sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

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

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Self:
        uncorrected, (keys, matrix) = self.uncorrected.summed(parts), self._sums(parts)
        if isinstance(uncorrected, Mentions):
            correction = self.correction.of_unions(matrix, uncorrected.values)
        else:
            correction = self.correction.of_sums(matrix)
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
        """A rare topic's estimate can fall below 0. The others then make room, so that the sum stays as it is."""
        estimate = self.correction.estimate(weights)
        shares = np.maximum(estimate.shares, 0)
        return replace(estimate, shares=shares * max(estimate.shares.sum(), 0) / max(shares.sum(), 1e-300))
