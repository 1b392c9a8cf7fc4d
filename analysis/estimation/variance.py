"""Design-based variances, by the formulas of R's survey package.

A variance is carried as deviations: a matrix Z whose cross-product Z'Z is the covariance of the estimates. Sums,
differences and tests then need only arithmetic on columns.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from surveytopics.preprocess.design import Design, Stage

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
        self._stratum_of_psu = design.stages[0].stratum_of_unit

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
        return self._scaled(shifts, used)

    def replicated(self, statistic: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The deviations of a statistic that is worked out again for each replicate's factors on the weights."""
        assert self._design.replicates is not None
        shifts = np.array([statistic(factors) for factors in self._multipliers.T]) - statistic(np.ones(len(self._rows)))
        return self._scaled(shifts, self._design.replicates.factors > 0)

    def _scaled(self, shifts: np.ndarray, used: np.ndarray) -> np.ndarray:
        replicates = self._design.replicates
        assert replicates is not None
        if not replicates.around_estimate and used.any():
            shifts -= shifts[used].mean(axis=0)
        return shifts * np.sqrt(replicates.factors * used)[:, None]

    def resampled(self, rng: np.random.Generator) -> np.ndarray:
        """Random factors on the answers' weights, under which a total varies as the design says that it does."""
        if (replicates := self._design.replicates) is None:
            return np.maximum(1 + sum(stage.resampled(rng) for stage in self._stages), 0)
        # A jackknife's replicate changes the weights too little to move a topic, so all are added in random amounts.
        amounts = rng.normal(size=len(replicates.factors)) * np.sqrt(replicates.factors)
        return _without_negatives(self._multipliers @ amounts - amounts.sum())

    def own_factors(self, answers: np.ndarray) -> np.ndarray:
        """For each of these answers, the variance of a total to which it alone contributes 1."""
        if self._design.replicates is not None:
            return (self._multipliers[answers] - 1) ** 2 @ self._design.replicates.factors
        factors = np.zeros(len(answers))
        for stage, variance in zip(self._design.stages, self._stages, strict=True):
            strata = stage.strata[self._rows[answers]]
            units = variance.unit_counts[strata]
            factors += variance.scales[strata] ** 2 * np.where(units > 1, 1 - 1 / units, 1)
        return factors

    def degrees_of_freedom(self, members: np.ndarray) -> int:
        """The PSUs with a member, less the strata with one."""
        if self._design.replicates is not None:
            return self._design.replicates.degrees_of_freedom
        occupied = np.bincount(self._psus[members], minlength=len(self._stratum_of_psu)) > 0
        return int(occupied.sum() - np.count_nonzero(np.bincount(self._stratum_of_psu[occupied])))

    @property
    def row_ranks(self) -> np.ndarray:
        """Each answer's place in an order that does not depend on the file's."""
        return np.argsort(np.argsort(self._design.ranks_of(self._rows)))

    def _linearised(self, contributions: Contributions) -> np.ndarray:
        parts = [stage.deviations(contributions) for stage in self._stages]
        totals = parts[0] if len(parts) == 1 else np.vstack(parts)
        if (places := self._design.panel_places) is not None:
            return condensing(max(places.max() + 1, MOST_DEVIATIONS))[:, places] @ totals
        return totals if len(totals) <= MOST_DEVIATIONS else condensing(len(totals)) @ totals

    @cached_property
    def _stages(self) -> list["_StageVariance"]:
        """A later stage's variance counts by the fraction of the population that the stages before it took."""
        stages, taken = [], np.ones(len(self._design.weights))
        for stage in self._design.stages:
            reach = np.zeros(len(stage.sampling_fractions))
            reach[stage.strata] = taken
            scales = np.sqrt(reach * _stratum_factors(stage, self._design.lonely_psu))
            strata = stage.stratum_of_unit
            sum_by_unit = _summing(stage.units[self._rows], len(strata)).tocsr()
            stages.append(_StageVariance(sum_by_unit, strata, stage.unit_counts, scales))
            taken = taken * stage.sampling_fractions[stage.strata]
        return stages

    @cached_property
    def _multipliers(self) -> np.ndarray:
        assert self._design.replicates is not None
        return self._design.replicates.weights_of(self._rows) / self._design.weights[self._rows, None]


@dataclass(frozen=True, eq=False)
class _StageVariance:
    sum_by_unit: csr_array  # (units, answers)
    strata: np.ndarray  # (units,)
    unit_counts: np.ndarray  # (strata,)
    scales: np.ndarray  # (strata,)

    def deviations(self, contributions: Contributions) -> np.ndarray:
        totals, counts = contributions.summed(self.sum_by_unit), self.unit_counts
        means = _summing(self.strata, len(counts)) @ totals / np.maximum(counts, 1)[:, None]
        means[counts == 1] = 0  # a lonely PSU is measured from the grand mean, which is zero
        totals -= means[self.strata]
        totals *= self.scales[self.strata, None]
        return totals

    def resampled(self, rng: np.random.Generator) -> np.ndarray:
        """Each answer's relative change of weight when n - 1 of a stratum's n units are drawn (Rao and Wu, 1988)."""
        counts, in_order = self.unit_counts, np.argsort(self.strata, kind="stable")
        of_draw = np.repeat(np.arange(len(counts)), np.maximum(counts - 1, 0))
        drawn = in_order[(np.cumsum(counts) - counts)[of_draw] + rng.integers(counts[of_draw])]
        part = ((counts - 1) / np.maximum(counts, 1))[self.strata]
        changes, is_lonely = np.bincount(drawn, minlength=len(part)) - part, part == 0
        changes[is_lonely] = rng.choice([-1.0, 1.0], is_lonely.sum())
        return (changes * self.scales[self.strata] / np.sqrt(np.where(is_lonely, 1, part))) @ self.sum_by_unit


def _without_negatives(changes: np.ndarray) -> np.ndarray:
    """1 + `changes`. Where that would be negative it is 0, and the others are stretched to keep the variance."""
    factors = np.maximum(1 + changes, 0)
    for _ in range(20 if (changes < -1).any() and np.ptp(factors) else 0):
        stretched = 1 + (factors - factors.mean()) * changes.std() / factors.std()
        factors = np.maximum(stretched + changes.mean(), 0)
    return factors


def _stratum_factors(stage: Stage, lonely_psu: str) -> np.ndarray:
    """(1 - f) n / (n - 1) for each stratum, with R's rule for those with one unit."""
    units, lonely = stage.unit_counts, stage.lonely
    factors = (1 - stage.sampling_fractions) * units / np.maximum(units - 1, 1)
    if lonely_psu != "adjust":
        factors[lonely] = 0
    if lonely_psu == "average":
        factors *= (units > 0).sum() / max(((units > 0) & ~lonely).sum(), 1)
    return factors


def condensing(rows: int) -> csr_array:
    """The matrix that sums deviations into at most MOST_DEVIATIONS, with the same cross-product in expectation.

    Its result depends on the order of the deviations, so give them in an order that does not depend on the file's.
    A row's sign does not depend on how many rows follow it.
    """
    signs = np.random.default_rng(0).choice([-1.0, 1.0], rows)
    return _summing(np.arange(rows) % MOST_DEVIATIONS, min(rows, MOST_DEVIATIONS), signs)


def kish_size(weights: np.ndarray) -> float:
    """The size of the equally weighted sample that would be as precise."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def _summing(groups: np.ndarray, size: int, values: np.ndarray | None = None) -> csr_array:
    values = np.ones(len(groups)) if values is None else values
    return csr_array((values, groups, np.arange(len(groups) + 1)), (len(groups), size)).T
