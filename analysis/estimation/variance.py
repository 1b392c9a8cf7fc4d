"""Design-based variances, by the formulas of R's survey package.

A variance is carried as deviations: a matrix Z whose cross-product Z'Z is the covariance of the estimates. Sums,
differences and tests then need only arithmetic on columns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from surveytopics.preprocess.design import Design
from surveytopics.preprocess.errors import InputError

# Beyond this many PSUs their deviations are added up with random signs, which moves a standard error by about 0.3%.
MOST_DEVIATIONS = 50_000


@dataclass(frozen=True, eq=False)
class Contributions:
    """Each answer's weight times the estimates' derivative by it, as the product `spread @ values`.

    Answers share rows of `values`, and most lie outside a group, so the product itself would waste time and memory.
    """

    spread: csr_array  # (answers, rows)
    values: np.ndarray  # (rows, estimates)

    @classmethod
    def of(cls, weights: np.ndarray, values: np.ndarray, rows: np.ndarray | None = None) -> "Contributions":
        """Answer d contributes `weights[d] * values[rows[d]]`. By default the answers with a weight have a row each."""
        members, starts = np.flatnonzero(weights), np.append(0, np.cumsum(weights != 0))
        entries = weights[members], np.arange(len(members)) if rows is None else rows[members], starts
        return cls(csr_array(entries, (len(weights), len(values))), values)

    def summed(self, matrix: csr_array | np.ndarray) -> np.ndarray:
        return (matrix @ self.spread) @ self.values


class Variance:
    """The design as seen from the modelled answers. The other rows count as zeros, so their PSUs stay in."""

    def __init__(self, design: Design, rows: np.ndarray) -> None:
        self._design, self._rows = design, rows
        self._psus = design.psus[rows]
        self._stratum_of_psu = np.zeros(design.psus.max() + 1, int)
        self._stratum_of_psu[design.psus] = design.strata

    def deviations(self, contributions: Contributions, ratio_of: np.ndarray | None = None) -> np.ndarray:
        """If the estimates are means under the weights `ratio_of`, each replicate gets its own denominator."""
        if self._design.replicates is None:
            return self._linearised(contributions)
        replicates = self._design.replicates
        shifts = contributions.summed(self._multipliers.T) - contributions.summed(np.ones(len(self._rows)))
        used = replicates.factors > 0
        if ratio_of is not None:
            sizes = ratio_of @ self._multipliers / ratio_of.sum()
            used &= sizes > 0  # R drops a replicate that has nobody in the domain
            shifts /= np.where(used, sizes, 1)[:, None]
        if not replicates.around_estimate and used.any():
            shifts -= shifts[used].mean(axis=0)
        return shifts * np.sqrt(replicates.factors * used)[:, None]

    def degrees_of_freedom(self, members: np.ndarray) -> int:
        """The PSUs with a member, less the strata with one."""
        if self._design.replicates is not None:
            return self._design.replicates.degrees_of_freedom
        occupied = np.bincount(self._psus[members], minlength=len(self._stratum_of_psu)) > 0
        return int(occupied.sum() - np.count_nonzero(np.bincount(self._stratum_of_psu[occupied])))

    def _linearised(self, contributions: Contributions) -> np.ndarray:
        strata, (in_stratum, scales) = self._stratum_of_psu, self._scales
        totals = contributions.summed(self._sum_by_psu)
        means = _summing(strata, len(in_stratum)) @ totals / np.maximum(in_stratum, 1)[:, None]
        means[in_stratum == 1] = 0  # a lonely PSU is measured from the grand mean, which is zero
        totals -= means[strata]
        totals *= scales[strata, None]
        return totals if len(totals) <= MOST_DEVIATIONS else condensing(len(totals)) @ totals

    @cached_property
    def _sum_by_psu(self) -> csr_array:
        return _summing(self._psus, len(self._stratum_of_psu)).tocsr()

    @cached_property
    def _scales(self) -> tuple[np.ndarray, np.ndarray]:
        design = self._design
        psus = np.bincount(self._stratum_of_psu, minlength=len(design.sampling_fractions))
        factors = (1 - design.sampling_fractions) * psus / np.maximum(psus - 1, 1)
        lonely = (psus == 1) & (design.sampling_fractions < 1)
        if lonely.any() and design.lonely_psu == "fail":
            raise InputError(f"{lonely.sum()} strata have only one PSU. Choose another rule with --lonely-psu.")
        if design.lonely_psu != "adjust":
            factors[lonely] = 0
        if design.lonely_psu == "average":
            factors *= (psus > 0).sum() / max(((psus > 0) & ~lonely).sum(), 1)
        return psus, np.sqrt(factors)

    @cached_property
    def _multipliers(self) -> np.ndarray:
        assert self._design.replicates is not None
        return self._design.replicates.weights[self._rows] / self._design.weights[self._rows, None]


def condensing(rows: int) -> csr_array:
    """The matrix that sums deviations into at most MOST_DEVIATIONS, with the same cross-product in expectation."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], rows)
    return _summing(np.arange(rows) % MOST_DEVIATIONS, min(rows, MOST_DEVIATIONS), signs)


def kish_size(weights: np.ndarray) -> float:
    """The size of the equally weighted sample that would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def _summing(groups: np.ndarray, size: int, values: np.ndarray | None = None) -> csr_array:
    values = np.ones(len(groups)) if values is None else values
    return csr_array((values, groups, np.arange(len(groups) + 1)), (len(groups), size)).T
