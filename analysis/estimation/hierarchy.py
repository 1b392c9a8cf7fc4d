"""Estimates from the hierarchical model: a group's shares are the mean of the model's shares over its members."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.sparse import csr_array
from scipy.special import softmax

from surveytopics.analysis.estimation.covariates import Covariates, encode
from surveytopics.analysis.estimation.estimate import Estimate, from_draws
from surveytopics.analysis.estimation.evidence import MixtureEvidence, Sample
from surveytopics.analysis.estimation.variance import Contributions, kish_size
from surveytopics.models.logit.prevalence import (
    Logit,
    Prevalence,
    cell_shares,
    curvature,
    design_matrix,
    fit_prevalence,
)
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.group_shares import responsibilities
from surveytopics.models.mixture.sensitivity import mean_effects
from surveytopics.models.parallel import one_blas_thread
from surveytopics.models.priors import Priors

if TYPE_CHECKING:
    import xarray as xr

_MOST_DRAWS = 2_000
_BLOCK = 2_000_000


@dataclass(frozen=True, eq=False)
class Regression:
    """`mode` is for the fitted word distributions. `coefficients` are the draws' mean, or else the mode's."""

    covariates: Covariates
    mode: Prevalence
    coefficients: np.ndarray
    weights: np.ndarray  # (answers,), see `regression_weights`

    def shares(self, columns: Mapping[str, pd.Series]) -> np.ndarray:
        """(rows, topics) for any people. A level that the fit never saw has a random effect of zero."""
        regressors = encode(self.covariates, columns, self.coefficients.shape[1])
        known = design_matrix(regressors)[:, : len(self.coefficients)]
        return cell_shares(known, self.coefficients)[regressors.cells]

    def reordered(self, order: np.ndarray) -> "Regression":
        mode = self.mode
        mode = replace(mode, coefficients=mode.coefficients[:, order], precisions=mode.precisions[:, order])
        return replace(self, mode=mode, coefficients=self.coefficients[:, order])


@dataclass(frozen=True, eq=False)
class Group:
    """People described by the model's covariates, and those of the sample who belong to them."""

    columns: Mapping[str, pd.Series]
    weights: np.ndarray  # of the rows of `columns`
    members: np.ndarray  # (answers,), boolean
    sampled: np.ndarray | None = None  # the answers that the rows come from, unless a population table gave them
    counterfactual: bool = False  # whether they were given values that are not their own

    def mix(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From each row's cell: the cells in use, their parts of the weight, and each row's place among them."""
        used, places = np.unique(cells, return_inverse=True)
        return used, np.bincount(places, self.weights) / self.weights.sum(), places


def regression_weights(weights: np.ndarray, regressors: Regressors, *, paper: bool) -> np.ndarray:
    """The paper's weights sum to the sample size. Otherwise they sum to the effective size within each area.

    An area's effect should shrink by how little its sample knows, not by how few people live there (Pfeffermann and
    others, 1998). The areas are the levels of the finest random effect.
    """
    if paper:
        return weights
    areas = finest_areas(regressors)
    return weights * np.bincount(areas, weights)[areas] / np.bincount(areas, weights**2)[areas]


def finest_areas(regressors: Regressors) -> np.ndarray:
    """Each answer's level of the random effect that has the most, numbered from 0."""
    if not regressors.factors:
        return np.zeros(len(regressors.cells), int)
    levels = regressors.random[:, np.bincount(regressors.level_factors).argmax()]
    return np.unique(levels, return_inverse=True)[1][regressors.cells]


def cells_of(covariates: Covariates, groups: Sequence[Group], topics: int) -> tuple[Regressors, list[np.ndarray]]:
    """The cells of all the groups, and for each group the cell of each of its rows."""
    joined = {
        name: pd.concat([group.columns[name].astype(object) for group in groups], ignore_index=True)
        for name in covariates.columns
    }
    regressors = encode(covariates, joined, topics)
    return regressors, np.split(regressors.cells, np.cumsum([len(group.weights) for group in groups])[:-1])


def fit_regression(
    covariates: Covariates,
    regressors: Regressors,
    evidence: MixtureEvidence,
    weights: np.ndarray,
    draws: "xr.DataTree | None",
    *,
    paper: Priors | None,
) -> Regression:
    weights = regression_weights(weights, regressors, paper=paper is not None)
    logit, _ = _logit(regressors, evidence, weights)
    spreads = None
    if draws is not None and regressors.factors:
        sampled = draws.children["posterior"].dataset["random_sd"]
        spreads = np.sqrt((sampled**2).median([dim for dim in sampled.dims if dim != "factor"]).values)
    mode = fit_prevalence(logit, regressors, evidence.pooled_shares, paper=paper, random_sd=spreads)
    return Regression(
        covariates, mode, mode.coefficients if draws is None else _coefficient_draws(draws).mean(axis=0), weights
    )


def _logit(regressors: Regressors, evidence: MixtureEvidence, weights: np.ndarray) -> tuple[Logit, np.ndarray]:
    """Also gives each answer's row."""
    cells = len(regressors.fixed)
    pairs, row_of_answer = np.unique(evidence.of_answer * cells + regressors.cells, return_inverse=True)
    weights = np.bincount(row_of_answer, weights)
    return Logit(evidence.likelihoods[pairs // cells], weights, pairs % cells, design_matrix(regressors)), row_of_answer


def _coefficient_draws(draws: "xr.DataTree") -> np.ndarray:
    posterior = draws["posterior"]
    effects = np.concatenate(
        [posterior[name].values for name in ("fixed_effects", "random_effects") if name in posterior], axis=2
    )
    effects = effects.reshape(-1, *effects.shape[2:])
    return effects[:: -(-len(effects) // _MOST_DRAWS)]


class ModelEstimator:
    def __init__(
        self,
        regression: Regression,
        evidence: MixtureEvidence,
        sample: Sample,
        columns: Mapping[str, pd.Series],
        draws: "xr.DataTree | None",
    ) -> None:
        self._regression, self._evidence, self._sample, self.columns = regression, evidence, sample, columns
        self._draws = None if draws is None else _coefficient_draws(draws)
        self._known, self._topics = regression.coefficients.shape
        self.regressors = encode(regression.covariates, columns, self._topics)

    @one_blas_thread
    def estimate(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        """Small areas have the model's own uncertainty. Other groups have the design's, unless the fit ignores it."""
        regressors, cells = cells_of(self._regression.covariates, groups, self._topics)
        sample, design = self._sample, design_matrix(regressors)
        unseen_sd = self._regression.mode.random_sd[regressors.level_factors[self._known - len(regressors.terms) :]]
        from_model = small_area or sample.intervals == "posterior"
        draws = self._draws_with(unseen_sd)

        estimates = []
        for group, group_cells in zip(groups, cells, strict=True):
            used, parts, cell_of_row = group.mix(group_cells)
            rows, weights = design[used], sample.weights * group.members
            drawn = None if draws is None else _mean_shares(rows, parts, draws)
            if drawn is not None and from_model and self._evidence.refitted is None:
                estimates.append(replace(from_draws(drawn, weights), weight=group.weights.sum()))
                continue
            shares = cell_shares(rows[:, : self._known], self._regression.mode.coefficients)
            mean = parts @ shares
            slopes = (parts[:, None] * shares)[:, :, None] * (np.eye(self._topics) - shares[:, None, :])
            gradient = (rows.T @ slopes.reshape(len(used), -1)).reshape(-1, self._topics)
            known, unseen = np.split(gradient, [self._known * self._topics])
            if from_model:
                fitted = linalg.solve_triangular(self._factor[0], known, trans="T", check_finite=False)
                deviations, df = np.vstack([fitted, unseen * np.repeat(unseen_sd, self._topics)[:, None]]), np.inf
                own = deviations if drawn is None else from_draws(drawn, weights).deviations
                deviations = np.vstack([own, self._refitted_effects @ known])
            else:
                composition = self._composition(group, shares - mean, cell_of_row)
                deviations, df = self._design_deviations(known, composition), self._degrees_of_freedom
                if group.counterfactual:
                    deviations = np.vstack([deviations, self._shrinkage(known)])
            interval = "design" if not from_model else "model" if small_area else "posterior"
            centre = mean if drawn is None else drawn.mean(axis=0)
            people, size = int(group.members.sum()), kish_size(weights)
            estimate = Estimate(centre, deviations, people, size, group.weights.sum(), df, "model", interval)
            estimates.append(replace(estimate, support=self._support(parts @ regressors.fixed[used])))
        return estimates

    @one_blas_thread
    def coefficients(self, reference: int) -> Iterator[Estimate]:
        """For each fixed term, its effects on the log odds of each topic against the `reference` one."""
        contrasts = np.eye(self._topics) - np.eye(self._topics)[:, [reference]]
        weights, ignores_design = self._sample.weights, self._sample.intervals == "posterior"
        for term in range(len(self.regressors.terms)):
            if self._draws is not None and ignores_design:
                yield from_draws(self._draws[:, term] @ contrasts, weights)
                continue
            gradient = np.kron(np.eye(self._known)[:, [term]], contrasts)
            if ignores_design:
                deviations, df = linalg.solve_triangular(self._factor[0], gradient, trans="T"), np.inf
            else:
                deviations = np.vstack([self._design_deviations(gradient, None), self._shrinkage(gradient)])
                df = self._degrees_of_freedom
            effects, size = self._regression.coefficients[term] @ contrasts, kish_size(weights)
            yield Estimate(effects, deviations, len(weights), size, weights.sum(), df, "model", self._sample.intervals)

    def _draws_with(self, unseen_sd: np.ndarray) -> np.ndarray | None:
        """The coefficients' draws, and for each unseen level draws from the random effect's distribution."""
        if self._draws is None or not len(unseen_sd):
            return self._draws
        shape = len(self._draws), len(unseen_sd), self._topics
        new = np.random.default_rng(0).normal(size=shape) * unseen_sd[:, None]
        return np.concatenate([self._draws, new * self._draws[:, -1:].any(axis=0)], axis=1)  # a reference topic stays 0

    def _composition(self, group: Group, gaps: np.ndarray, cell_of_row: np.ndarray) -> Contributions | None:
        """Who is sampled decides the mix of a group's cells, whose shares are `gaps` from the group's."""
        if group.sampled is None:
            return None
        weights, cells = np.zeros(len(group.members)), np.zeros(len(group.members), int)
        weights[group.sampled], cells[group.sampled] = group.weights / group.weights.sum(), cell_of_row
        return Contributions.of(weights, gaps, cells)

    def _design_deviations(self, gradient: np.ndarray, composition: Contributions | None) -> np.ndarray:
        """The sandwich: each answer moves the coefficients by the inverse Hessian times its score."""
        (logit, row_of_answer), evidence = self._logit, self._evidence
        solved = linalg.cho_solve(self._factor, gradient, check_finite=False)
        effects = (logit.design @ solved.reshape(self._known, -1)).reshape(-1, self._topics, self._topics)
        shares = cell_shares(logit.design, self._regression.mode.coefficients)
        posterior = responsibilities(logit.likelihoods, shares[logit.cells])
        scores = mean_effects(posterior, logit.cells, effects) - np.einsum("cj,cjk->ck", shares, effects)[logit.cells]
        scores -= logit.weights @ scores / logit.weights.sum()
        own = Contributions.of(self._regression.weights, scores, row_of_answer)
        deviations = [self._sample.variance.deviations(part) for part in (own, composition) if part is not None]
        through_words = evidence.through_words(self._patterns, logit.weights, posterior, logit.cells, effects)
        total = np.sum(deviations if through_words is None else [*deviations, through_words], axis=0)
        return np.vstack([total, self._refitted_effects @ gradient])

    @cached_property
    def _refitted_effects(self) -> np.ndarray:
        """The coefficients' deviations by way of any bootstrap of the topics: one Newton step for each replicate."""
        if self._evidence.refitted is None:
            return np.zeros((0, self._known * self._topics))
        logit = self._logit[0]
        shares = cell_shares(logit.design, self._regression.mode.coefficients)
        moves = self._evidence.refitted.moves(self._patterns, logit.weights, shares, logit.cells)
        scores = np.column_stack([(logit.design.T @ moved).ravel() for moved in moves])
        return linalg.cho_solve(self._factor, scores, check_finite=False).T

    def _support(self, mean_terms: np.ndarray) -> float:
        """The effective sample size of a linear model's estimate at these terms: for a factor's level, Kish's.

        The paper's flat prior gives a level with nobody in a topic a share of 0, and no variance. This bounds that.
        """
        if self._evidence.refitted is None:
            return np.inf
        return 1 / float(mean_terms @ self._linear_covariance @ mean_terms)

    @cached_property
    def _linear_covariance(self) -> np.ndarray:
        terms, cells, weights = self.regressors.fixed, self.regressors.cells, self._sample.weights
        bread = linalg.pinvh((terms.T * np.bincount(cells, weights)) @ terms)
        return bread @ (terms.T * np.bincount(cells, weights**2)) @ terms @ bread

    @cached_property
    def _patterns(self) -> np.ndarray:
        """The pattern of each of the logit's rows."""
        logit, row_of_answer = self._logit
        patterns = np.zeros(len(logit.weights), int)
        patterns[row_of_answer] = self._evidence.of_answer
        return patterns

    def _shrinkage(self, gradient: np.ndarray) -> np.ndarray:
        """The deviations of the prior's pull. Without them, a level with few people would seem the best known."""
        solved = linalg.cho_solve(self._factor, gradient, check_finite=False)
        return np.sqrt(self._regression.mode.precisions).reshape(-1, 1) * solved

    @cached_property
    def _logit(self) -> tuple[Logit, np.ndarray]:
        return _logit(self.regressors, self._evidence, self._regression.weights)

    @cached_property
    def _factor(self) -> tuple[np.ndarray, bool]:
        mode = self._regression.mode
        return curvature(self._logit[0], mode.coefficients, mode.precisions)[0]

    @cached_property
    def _degrees_of_freedom(self) -> int:
        """R's for a regression: the design's, less one for each term beyond the intercept."""
        everyone = np.ones(len(self._evidence.of_answer), bool)
        return self._sample.variance.degrees_of_freedom(everyone) + 1 - len(self.regressors.terms)


def _mean_shares(design: csr_array, parts: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """(draws, topics): the shares of cells, averaged with the weights `parts`."""
    blocks = np.array_split(draws, -(-len(draws) * len(parts) * draws.shape[2] // _BLOCK) or 1)
    dense = design.toarray()
    return np.concatenate([parts @ softmax(dense @ block, axis=2) for block in blocks])
