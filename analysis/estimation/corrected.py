"""The shares that a person would have got, from the machine's predictions and a person's codes of a random sample.

This is the two-phase difference estimator. With weights w, predictions p, people's codes y and chances π, a draw gives

    (Σ_all w p  +  Σ_left out w (y - p)  +  Σ_drawn w (y - p) / π)  /  Σ_all w,

which is unbiased however poor the predictions are, if none of them depends on whether its own answer was drawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.estimation.coding_errors import CodingErrors
from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.evidence import Sample
from surveytopics.analysis.estimation.variance import Contributions
from surveytopics.models.parallel import one_blas_thread


@dataclass(frozen=True, eq=False)
class Draw:
    """One random sample of the answers, less those that were left out of it because they were coded already."""

    drawn: np.ndarray  # positions among the answers
    chances: np.ndarray  # (drawn,)
    codes: np.ndarray  # (drawn, codes), the person's, or the machine's where the person had no such choice
    left_out: np.ndarray  # positions among the answers
    left_out_codes: np.ndarray  # (left out, codes)
    covers: np.ndarray  # (codes,), False for a code that the person could not choose

    def of_unions(self, parts: np.ndarray) -> "Draw":
        codes, left_out_codes = self.codes @ parts, self.left_out_codes @ parts
        return replace(self, codes=codes, left_out_codes=left_out_codes, covers=~(~self.covers @ parts))


def covered(draws: Sequence[Draw]) -> np.ndarray:
    """Which codes the draws correct."""
    return np.any([draw.covers for draw in draws], axis=0)


def draw_weights(draws: Sequence[Draw], answers: int) -> np.ndarray:
    """Each draw's part in each code's estimate: inverse to the variance of a simple random sample of its size.

    They depend on sizes alone, since weights that followed the errors found would bring a bias.
    """
    sizes = np.array([len(draw.drawn) for draw in draws])
    pools = answers - np.array([len(draw.left_out) for draw in draws])
    precisions = (sizes / np.maximum(pools * (pools - sizes), 1e-12))[:, None] * [draw.covers for draw in draws]
    return precisions / np.maximum(precisions.sum(axis=0), 1e-300)


def expansions(draws: Sequence[Draw], answers: int) -> tuple[np.ndarray, np.ndarray]:
    """The coded answers that the draws use, and for each code the number of answers that each of them stands for."""
    coded = np.unique(np.concatenate([rows for draw in draws for rows in (draw.drawn, draw.left_out)]))
    stands_for = np.zeros((len(coded), len(draws[0].covers)))
    for draw, part in zip(draws, draw_weights(draws, answers), strict=True):
        stands_for[np.searchsorted(coded, draw.drawn)] += part / draw.chances[:, None]
        stands_for[np.searchsorted(coded, draw.left_out)] += part
    return coded, stands_for


@dataclass(frozen=True, eq=False)
class Correction:
    """Corrected shares of any group. A code that no draw covers gets the mean of its predictions."""

    sample: Sample
    predictions: np.ndarray  # (answers, codes), from a coder that did not learn from the answer itself
    draws: Sequence[Draw]
    is_whole: np.ndarray  # (codes,), False where the person could not choose the code, or some part of the union

    @one_blas_thread
    def estimate(self, weights: np.ndarray) -> Estimate:
        """From the group's `weights`, which are 0 outside it."""
        parts = weights / weights.sum()
        shares = parts @ self.corrected_codes
        found = [check.terms(parts[check.draw.drawn, None], check.residuals, check.part) for check in self._checks]
        own = Contributions.of(parts, self.corrected_codes[weights != 0] - shares)
        estimate = replace(self.sample, intervals="design").estimate(shares, weights, own)
        counted = np.concatenate([check.counted for check in self._checks]).mean()
        errors = CodingErrors(
            checked=np.sum([np.count_nonzero(parts[draw.drawn]) * draw.covers for draw in self.draws], axis=0),
            corrected=self.is_whole,
            variance=np.sum([terms.variance for terms in found], axis=0),
            missed=np.sum([terms.missed for terms in found], axis=0),
            invented=np.sum([terms.invented for terms in found], axis=0),
            step=self.steps(weights),
            sampling_step=float(counted / estimate.kish_size),
        )
        return replace(estimate, deviations=self._deviations(estimate.deviations, found), errors=errors)

    def steps(self, weights: np.ndarray) -> np.ndarray:
        """For each code, how far one more error in the check would move the group's share."""
        return np.sum([check.part**2 * check.step(weights / weights.sum()) for check in self._checks], axis=0)

    def total_deviations(self, code: int, by_design: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Both phases' deviations of any statistics that are linear in one column of `corrected_codes`.

        `by_design` are those that `Variance.deviations` gives them. `slopes`, (answers, statistics), are their
        derivatives by each answer's value: for a logistic regression, weight times regressors times inverse Hessian.
        """
        found = [
            check.terms(slopes[check.draw.drawn], check.residuals[:, [code]], check.part[code])
            for check in self._checks
        ]
        return self._deviations(by_design, found)

    def of_first(self, count: int) -> "Correction":
        first = np.eye(len(self.is_whole), count, dtype=bool)
        draws = [draw.of_unions(first) for draw in self.draws]
        return Correction(self.sample, self.predictions[:, :count], draws, self.is_whole[:count])

    def within(self, sample: Sample, places: np.ndarray) -> "Correction":
        """With these answers at `places` in a larger sample, whose other members are known to have no code."""
        predictions = np.zeros((len(sample.weights), self.predictions.shape[1]))
        predictions[places], others = self.predictions, np.setdiff1d(np.arange(len(predictions)), places)
        draws = [
            replace(
                draw,
                drawn=places[draw.drawn],
                left_out=np.append(places[draw.left_out], others),
                left_out_codes=np.pad(draw.left_out_codes, ((0, len(others)), (0, 0))),
            )
            for draw in self.draws
        ]
        return Correction(sample, predictions, draws, self.is_whole)

    def _deviations(self, by_design: np.ndarray, found: Sequence["_Terms"]) -> np.ndarray:
        """The design's variance of the corrected codes holds a variance of checking, but not the right one.

        R's `twophase` exchanges the one for the other. Deviations cannot be subtracted, so they get the correlations
        that differences and tests need by centring each draw's terms, and are then scaled to R's variance.
        """
        variance, centred, rest = (by_design**2).sum(axis=0), by_design.copy(), []
        for check, terms in zip(self._checks, found, strict=True):
            variance += terms.variance - terms.counted
            centred -= np.outer(check.surprises, terms.mean)
            rest.append(check.uncounted[:, None] * terms.centred)
        deviations = np.vstack([centred, *rest])
        ratio = variance / np.maximum((deviations**2).sum(axis=0), 1e-300)
        return deviations * np.sqrt(np.maximum(ratio, 0.5))  # With very few PSUs, R's can even be negative.

    @cached_property
    def _checks(self) -> list["_DrawErrors"]:
        parts = draw_weights(self.draws, len(self.predictions))
        return [
            _DrawErrors(draw, part, draw.codes - self.predictions[draw.drawn].astype(float), self.sample)
            for draw, part in zip(self.draws, parts, strict=True)
        ]

    @cached_property
    def corrected_codes(self) -> np.ndarray:
        """Values whose weighted mean in any group is the estimate."""
        values = self.predictions.astype(float)
        for check in self._checks:
            draw = check.draw
            values[draw.drawn] += check.part * check.residuals / draw.chances[:, None]
            values[draw.left_out] += check.part * (draw.left_out_codes - self.predictions[draw.left_out].astype(float))
        return values


@dataclass(frozen=True, eq=False)
class _Terms:
    """One draw's terms w (y - p) / π in one group. All but `centred` have one entry for each code."""

    mean: np.ndarray
    centred: np.ndarray  # (drawn, codes), times the root of 1 - π
    variance: np.ndarray
    counted: np.ndarray  # what the design's variance holds in its place
    missed: np.ndarray
    invented: np.ndarray


@dataclass(frozen=True, eq=False)
class _DrawErrors:
    draw: Draw
    part: np.ndarray  # (codes,), see `draw_weights`
    residuals: np.ndarray  # (drawn, codes)
    sample: Sample

    def terms(self, slopes: np.ndarray, residuals: np.ndarray, part: np.ndarray) -> _Terms:
        """The variance is Hájek's, which is exact for a simple random sample."""
        chances = self.draw.chances
        terms = slopes / chances[:, None] * residuals * part
        mean = (1 - chances) @ terms / max((1 - chances).sum(), 1e-12)
        centred = np.sqrt(1 - chances)[:, None] * (terms - mean)
        # Small residuals, as of a prediction of 0.05, are no rare events, so each counts by its size.
        squares = (1 - chances)[:, None] * terms**2 * residuals
        return _Terms(
            mean,
            centred,
            self._small_sample_factor * (centred**2).sum(axis=0),
            (self.counted * (1 - chances)) @ terms**2,
            np.maximum(squares, 0).sum(axis=0),
            np.maximum(-squares, 0).sum(axis=0),
        )

    def step(self, parts: np.ndarray) -> float:
        """Σ w² (1 - π) / π over the group. The whole draw counts as one more of the group's checked answers."""
        drawn, chances, weights = self.draw.drawn, self.draw.chances, self.sample.weights
        members, stands_for = parts[drawn] > 0, weights[drawn] / chances
        shares = stands_for * (members + 1 / len(drawn))
        typical = shares @ (stands_for * (1 - chances)) / shares.sum()
        return float(typical / weights[parts > 0].sum() * (1 - parts[self.draw.left_out].sum()))

    @cached_property
    def surprises(self) -> np.ndarray:
        """The deviations of whether each answer was drawn, less its chance.

        A sheet has no chances for the answers not drawn. Unless all are equal, they are taken to follow the weights.
        """
        chances = self.draw.chances
        others = self.sample.weights.copy() if np.ptp(chances) > 0 else np.ones(len(self.sample.weights))
        others[self.draw.drawn] = others[self.draw.left_out] = 0
        surprises = -others * (1 - chances).sum() / max(others.sum(), 1e-12)
        surprises[self.draw.drawn] = 1 - chances
        return self.sample.variance.deviations(Contributions(csr_array(surprises[:, None]), np.ones((1, 1))))

    @cached_property
    def counted(self) -> np.ndarray:
        """How much of a drawn answer's square the design's variance counts: 1, less the sampling fraction."""
        counted = self.sample.variance.own_factors(self.draw.drawn)
        # Bootstrap replicates count each answer about once, and clipping their noise would add a bias.
        return counted if counted.max() < 1 + 1e-6 else np.full(len(counted), counted.mean())

    @cached_property
    def uncounted(self) -> np.ndarray:
        """The factors of the deviations that make up the rest, so that a census still has its error of coding."""
        return np.sqrt(np.maximum(self._small_sample_factor - self.counted, 0))

    @property
    def _small_sample_factor(self) -> float:
        size = int(np.count_nonzero(self.draw.chances < 1))
        return size / max(size - 1, 1)
