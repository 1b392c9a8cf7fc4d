"""The shares that a person would have got in areas too small for a corrected estimate of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from surveytopics.analysis.estimation.area_tallies import AreaCodes
from surveytopics.analysis.estimation.check import Check
from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.hierarchy import Group, cells_of
from surveytopics.analysis.estimation.measures import Base
from surveytopics.analysis.estimation.reconciling import Family, averaging_to
from surveytopics.analysis.estimation.variance import kish_size
from surveytopics.models.logit.checked_mode import CheckedMode
from surveytopics.models.logit.prevalence import design_matrix
from surveytopics.models.parallel import one_blas_thread


@dataclass(frozen=True, eq=False)
class CorrectedAreas:
    """`models/logit/checked.py` has the model. Each code, net or other union of codes has regressions of its own."""

    base: Base
    check: Check
    further: np.ndarray  # boolean (codes, unions), of those that the check's family lacks

    @one_blas_thread
    def estimates(
        self, groups: Sequence[Group], unions: np.ndarray, overall: np.ndarray, family: Family, of_family: np.ndarray
    ) -> list[Estimate]:
        """Of the boolean (codes, unions). `overall` and `of_family` are everyone's corrected shares.

        Shares are reconciled in each cell of the covariates, so they agree in any groups that are made of cells.
        """
        base, weights = self.base, self.base.sample.weights
        assert base.covariates is not None
        everyone = Group(base.model_columns, weights, np.ones(len(weights), bool))
        regressors, (sampled, *of_groups) = cells_of(base.covariates, [everyone, *groups], 2)
        sizes = np.bincount(sampled, weights / weights.sum(), len(regressors.fixed))
        cells = self._mode.in_cells(design_matrix(regressors), self._codes.surveyed(sampled, len(sizes)))
        columns = matches(unions, self._unions).argmax(axis=1)

        own = _moved_to(of_family, cells.shares[:, : len(of_family)], sizes)
        shares = family.of_groups(own, np.zeros_like(own), np.ones_like(own), sizes, of_family[None])
        own = _moved_to(overall, cells.shares[:, columns], sizes)
        shares = averaging_to(overall[None], own, *family.bounds(shares, unions), sizes)

        estimates = []
        for place, (group, own_cells) in enumerate(zip(groups, of_groups, strict=True)):
            used, parts, _ = group.mix(own_cells)
            by_chance = np.outer(np.arange(len(groups)) == place, np.sqrt(parts**2 @ cells.chance_variances[used]))
            deviations = np.vstack([cells.deviations(used, parts, regressors.level_factors), by_chance])[:, columns]
            sample = int(group.members.sum()), kish_size(weights * group.members), group.weights.sum()
            estimates.append(
                Estimate(parts @ shares[used], deviations, *sample, np.inf, "model", "model", from_moments=True)
            )
        return estimates

    @cached_property
    def _unions(self) -> np.ndarray:
        return np.hstack([self.check.family.parts, self.further])

    @cached_property
    def _codes(self) -> AreaCodes:
        return AreaCodes.of(self.base, self.check.correction(self._unions))

    @cached_property
    def _mode(self) -> CheckedMode:
        return CheckedMode.of(self._codes.tallies(), codes=len(self._unions))


def matches(unions: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Boolean (unions, others): whether they have the same codes."""
    return (unions[:, :, None] == others[:, None]).all(axis=0)


def _moved_to(overall: np.ndarray, shares: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """On the log odds, so that a rare code's areas keep their proportions."""
    shares = shares.clip(1e-12, 1 - 1e-12)
    return expit(logit(shares) - logit(sizes @ shares) + logit(overall.clip(0, 1)))
