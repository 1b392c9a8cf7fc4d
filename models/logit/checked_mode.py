"""The posterior of `checked.py` without MCMC: each stage's mode and curvature, with its priors learnt from the codes.

The machine's stage is fitted first, and the checks do not move it. A sigma is the root of its posterior mean square,
which is summed over a grid with each level's likelihood taken as normal.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp, softmax

from surveytopics.models.logit.prevalence import crossed_columns, design_matrix
from surveytopics.models.logit.priors import SPREAD_SCALE
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.logit.tallies import BASELINE_SD, EFFECT_SDS, SLOPE_MEAN, SLOPE_SD, Surveyed, Tallies

_STEPS = 15  # a fixed number, so that no share depends on which unions were fitted beside it
_SIGMAS = np.geomspace(0.01, 4, 48)
_LOG_PRIOR = np.log(_SIGMAS) - (_SIGMAS / _SIGMAS[:, None]) ** 2 / 2  # (usual sigma, sigma), half-normal on this grid
_LOG_PRIOR -= logsumexp(_LOG_PRIOR, axis=1, keepdims=True)
_USUAL_LOG_PRIOR = np.log(_SIGMAS) - (_SIGMAS / SPREAD_SCALE) ** 2 / 2


@dataclass(frozen=True, eq=False)
class _Stage:
    coefficients: np.ndarray  # (codes, terms + levels + 1), with the slope last
    root: np.ndarray  # (codes, coefficients, coefficients), the Cholesky factor of their covariance
    sigmas: np.ndarray  # (codes, factors)

    def logits(self, design: csr_array, gaps: np.ndarray | float) -> np.ndarray:
        return _logits(self.coefficients, design, gaps)

    def gaps(self, design: csr_array) -> np.ndarray:
        return self.logits(design, 0) - self.coefficients[:, 0]

    def deviations(self, gradient: np.ndarray, by_slope: np.ndarray, level_factors: np.ndarray) -> np.ndarray:
        """The last rows of `gradient` may be of levels that the survey lacks, which vary as their prior says."""
        known, unseen = np.split(gradient, [self.coefficients.shape[1] - 1])
        fitted = (np.vstack([known, by_slope]).T[:, None] @ self.root)[:, 0]
        return np.vstack([fitted.T, unseen * self.sigmas.T[level_factors[len(level_factors) - len(unseen) :]]])


@dataclass(frozen=True, eq=False)
class CheckedMode:
    machine: _Stage
    checks: tuple[_Stage, ...]  # "missed" and "confirmed"
    is_checked: np.ndarray  # (codes,), False where no check covers the code, which then is as the machine has it

    @classmethod
    def of(cls, tallies: Tallies, codes: int) -> Self:
        """The first `codes` columns set the priors. The others are unions of them."""
        regressors, design = tallies.regressors, design_matrix(tallies.regressors)
        yes, totals = tallies.yes, tallies.yes + tallies.no
        machine = _fit(yes[0], totals[0], design, np.zeros_like(yes[0]), regressors, EFFECT_SDS[0], codes)
        rows = np.flatnonzero(totals[1:].any(axis=(0, 2)))
        gaps = machine.gaps(design[rows])
        checks = (
            _fit(yes[stage, rows], totals[stage, rows], design[rows], gaps, regressors, EFFECT_SDS[stage], codes)
            for stage in (1, 2)
        )
        return cls(machine, tuple(checks), totals[1:].any(axis=(0, 1)))

    def in_cells(self, design: csr_array, surveyed: Surveyed) -> "Cells":
        gaps = self.machine.gaps(design)
        rates = [
            np.where(self.is_checked, expit(stage.logits(design, gaps)), as_machine)
            for as_machine, stage in enumerate(self.checks)
        ]
        return Cells(self, design, surveyed, gaps, expit(self.machine.logits(design, 0)), np.array(rates))


@dataclass(frozen=True, eq=False)
class Cells:
    """The model in some cells of the covariates. Arrays end in (cells, codes)."""

    mode: CheckedMode
    design: csr_array
    surveyed: Surveyed
    gaps: np.ndarray
    q: np.ndarray
    rates: np.ndarray  # r0 and r1

    @cached_property
    def shares(self) -> np.ndarray:
        return self.surveyed.known + (self._reach * self.rates).sum(axis=0)

    @cached_property
    def chance_variances(self) -> np.ndarray:
        """A finite population's share differs by chance from the model's."""
        own = (self.surveyed.squares * self.rates * (1 - self.rates)).sum(axis=0)
        return own + self.surveyed.rest_squares * self.shares * (1 - self.shares).clip(0)

    def deviations(self, used: np.ndarray, parts: np.ndarray, level_factors: np.ndarray) -> np.ndarray:
        """Of the mean of the `used` cells' shares with the weights `parts`, by the delta method."""
        columns, q, rates, parts = self.design[used].T, self.q[used], self.rates[:, used], parts[:, None]
        found, by_gap = [], np.zeros_like(q)
        for stage, by_logit in zip(self.mode.checks, parts * self._reach[:, used] * rates * (1 - rates), strict=True):
            found.append(stage.deviations(columns @ by_logit, (by_logit * self.gaps[used]).sum(axis=0), level_factors))
            by_gap += by_logit * stage.coefficients[:, -1]
        gradient = columns @ (parts * self.surveyed.rest[used] * q * (1 - q) * (rates[1] - rates[0]) + by_gap)
        gradient[0] -= by_gap.sum(axis=0)  # a gap leaves out the intercept
        return np.vstack([self.mode.machine.deviations(gradient, np.zeros(q.shape[1]), level_factors), *found])

    @cached_property
    def _reach(self) -> np.ndarray:
        """The parts of the population to which the two `rates` apply."""
        return self.surveyed.parts + self.surveyed.rest * np.array([1 - self.q, self.q])


def _logits(coefficients: np.ndarray, design: csr_array, gaps: np.ndarray | float) -> np.ndarray:
    """A level that the survey lacks has an effect of zero."""
    return design[:, : coefficients.shape[1] - 1] @ coefficients[:, :-1].T + gaps * coefficients[:, -1]


def _fit(
    yes: np.ndarray,
    totals: np.ndarray,
    design: csr_array,
    gaps: np.ndarray,
    regressors: Regressors,
    effect_sd: float,
    codes: int,
) -> _Stage:
    """Newton's method for all columns at once. After each step the priors are learnt again."""
    columns, size, terms = yes.shape[1], design.shape[1] + 1, len(regressors.terms)
    means, variances = np.zeros((columns, size)), np.full((columns, size), SPREAD_SCALE**2)
    variances[:, :terms], variances[:, 0] = effect_sd**2, BASELINE_SD**2
    means[:, -1], variances[:, -1] = SLOPE_MEAN, 2 * SLOPE_SD**2
    coefficients, crossed = means.copy(), crossed_columns(design)
    coefficients[:, 0] = np.log((yes.sum(axis=0) + 0.5) / ((totals - yes).sum(axis=0) + 0.5))
    sigmas, hessian = np.empty((columns, len(regressors.factors))), np.empty((columns, size, size))
    for _ in range(_STEPS):
        chances = expit(_logits(coefficients, design, gaps))
        residuals, information = yes - totals * chances, totals * chances * (1 - chances)
        gradient = np.vstack([design.T @ residuals, (gaps * residuals).sum(axis=0)]).T
        hessian[:, :-1, :-1] = (crossed @ information).T.reshape(columns, size - 1, size - 1)
        hessian[:, -1, :-1] = hessian[:, :-1, -1] = (design.T @ (gaps * information)).T
        hessian[:, -1, -1] = (gaps**2 * information).sum(axis=0)
        hessian[:, range(size), range(size)] += 1 / variances
        covariance = np.linalg.inv(hessian)
        step = (covariance @ (gradient - (coefficients - means) / variances)[..., None])[..., 0]
        coefficients += step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 1.5, 1)

        # The posterior less the prior is what the data say of each coefficient: exp(score x - precision x² / 2).
        own = covariance.diagonal(axis1=1, axis2=2)
        precisions, scores = np.maximum(1 / own - 1 / variances, 0), coefficients / own - means / variances
        for factor in range(len(regressors.factors)):
            levels = terms + np.flatnonzero(regressors.level_factors == factor)
            sigmas[:, factor] = _sigmas(precisions[:, levels], scores[:, levels], codes)
            variances[:, levels] = sigmas[:, [factor]] ** 2
        means[:, -1], variances[:, -1] = _slope_prior(precisions[:codes, -1], scores[:codes, -1])
    return _Stage(coefficients, np.linalg.cholesky(covariance), sigmas)


def _sigmas(precisions: np.ndarray, scores: np.ndarray, codes: int) -> np.ndarray:
    """For each column, from what the data say of its levels."""
    widened = 1 + precisions[..., None] * _SIGMAS**2
    log_likelihood = ((scores[..., None] * _SIGMAS) ** 2 / widened - np.log(widened)).sum(axis=1) / 2
    joint = log_likelihood[:, None] + _LOG_PRIOR  # (columns, usual sigma, sigma)
    largest = joint.max(axis=2)
    masses = np.exp(joint - largest[..., None])
    usual = softmax(_USUAL_LOG_PRIOR + (largest + np.log(masses.sum(axis=2)))[:codes].sum(axis=0))
    return np.sqrt((masses @ _SIGMAS**2 / masses.sum(axis=2)) @ usual)


def _slope_prior(precisions: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """The mean and variance of a code's slope, from what the data say of every code's."""
    widened = 1 + precisions * SLOPE_SD**2
    variance = 1 / (SLOPE_SD**-2 + (precisions / widened).sum())
    return variance * (SLOPE_MEAN / SLOPE_SD**2 + (scores / widened).sum()), variance + SLOPE_SD**2
