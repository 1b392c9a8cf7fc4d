"""The hierarchical model's multinomial logit without MCMC: the mode, for given word distributions.

The random effects' spread maximises the Laplace approximation of its marginal posterior.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csr_array
from scipy.special import softmax

from surveytopics.models.logit.priors import SPREAD_SCALE, fixed_effect_sds
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.group_shares import responsibilities
from surveytopics.models.priors import Priors

_PINNED = 1e8  # the precision that holds the paper's reference topic at zero
_MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Prevalence:
    """Rows are the terms and then the levels of the random factors."""

    coefficients: np.ndarray  # (rows, topics)
    precisions: np.ndarray  # (rows, topics), of their normal priors
    random_sd: np.ndarray  # (factors,)


@dataclass(frozen=True, eq=False)
class Logit:
    """The data of the regression: a row for each distinct answer within a cell of the covariates."""

    likelihoods: np.ndarray  # (rows, topics)
    weights: np.ndarray
    cells: np.ndarray
    design: csr_array  # (cells, terms + levels)

    def cell_totals(self, values: np.ndarray) -> np.ndarray:
        rows = np.arange(len(self.cells))
        return csr_array((self.weights, (self.cells, rows)), (self.design.shape[0], len(rows))) @ values


def design_matrix(regressors: Regressors) -> csr_array:
    cells, factors = regressors.random.shape
    starts = factors * np.arange(cells + 1)
    incidence = csr_array(
        (np.ones(cells * factors), regressors.random.ravel(), starts), (cells, len(regressors.levels))
    )
    return sparse.hstack([csr_array(regressors.fixed), incidence], format="csr")


def crossed_columns(design: csr_array) -> csr_array:
    """(columns², cells): times the cells' weights, it gives the weighted cross-product of the design."""
    columns = design.T.tocsr()
    return sparse.vstack([columns.multiply(columns[[row]]) for row in range(design.shape[1])], format="csr")


def cell_shares(design: csr_array, coefficients: np.ndarray) -> np.ndarray:
    return softmax(design @ coefficients, axis=1)


def prior_precisions(regressors: Regressors, random_sd: np.ndarray, topics: int, paper: Priors | None) -> np.ndarray:
    """The softmax ignores a term's mean over topics, so independent priors here are the PyMC form's zero-sum ones."""
    fixed = fixed_effect_sds(len(regressors.terms)) ** 2
    variances = np.concatenate(
        [np.full_like(fixed, paper.fixed_variance) if paper else fixed, random_sd[regressors.level_factors] ** 2]
    )
    precisions = np.repeat(1 / variances[:, None], topics, axis=1)
    if paper:
        precisions[:, 0] = _PINNED
    return precisions


def fit_prevalence(
    logit: Logit,
    regressors: Regressors,
    shares: np.ndarray,
    *,
    paper: Priors | None,
    random_sd: np.ndarray | None = None,
) -> Prevalence:
    """Newton's method from the pooled `shares`. The random effects' spread is estimated unless it is given.

    The priors are the `paper`'s, or else the weakly informative ones.
    """
    topics, terms = len(shares), len(regressors.terms)
    spreads = np.full(len(regressors.factors), 0.3) if random_sd is None else random_sd
    coefficients = np.zeros((logit.design.shape[1], topics))
    log_shares = np.log(np.maximum(shares, 1e-4))
    coefficients[0] = log_shares - (log_shares[0] if paper else log_shares.mean())
    for _ in range(_MOST_STEPS):
        precisions = prior_precisions(regressors, spreads, topics, paper)
        factor, gradient = curvature(logit, coefficients, precisions)
        step = linalg.cho_solve(factor, gradient.ravel(), check_finite=False).reshape(gradient.shape)
        coefficients = _line_search(logit, coefficients, step, precisions)
        gain, before = float((step * gradient).sum()), spreads
        if random_sd is None and len(spreads) and gain < 10:
            shrinkage = (np.diag(linalg.lapack.dpotri(*factor)[0]).reshape(step.shape) * precisions)[terms:]
            spreads = _spreads(coefficients[terms:], shrinkage, regressors.level_factors, spreads, paper)
        if gain < 1e-5 and np.allclose(spreads, before, rtol=0.005):
            break
    return Prevalence(coefficients, precisions, before)


def curvature(
    logit: Logit, coefficients: np.ndarray, precisions: np.ndarray
) -> tuple[tuple[np.ndarray, bool], np.ndarray]:
    """The Cholesky factor of minus the log posterior's Hessian, and its gradient."""
    shares, (rows, topics) = cell_shares(logit.design, coefficients), coefficients.shape
    posterior = responsibilities(logit.likelihoods, shares[logit.cells])
    counts = logit.cell_totals(posterior)
    expected = counts.sum(axis=1, keepdims=True) * shares
    gradient = logit.design.T @ (counts - expected) - precisions * coefficients

    identity = np.eye(topics)
    complete = expected[:, :, None] * (identity - shares[:, None, :])
    products = np.stack([logit.cell_totals(posterior * posterior[:, [j]]) for j in range(topics)], axis=1)
    missing = counts[:, :, None] * identity - products
    crossed = crossed_columns(logit.design)
    # Away from the mode a mixture's Hessian need not be definite. Leaving out the missing part gives EM's step.
    for part in (1.0, 0.9, 0.5, 0.0):
        blocks = crossed @ (complete - part * missing).reshape(len(shares), -1)
        hessian = blocks.reshape(rows, rows, topics, topics).transpose(0, 2, 1, 3).reshape(rows * topics, -1)
        try:
            return linalg.cho_factor(hessian + np.diag(precisions.ravel()), lower=False, check_finite=False), gradient
        except linalg.LinAlgError:
            continue
    raise ArithmeticError("The regression's information matrix is not positive definite.")


def _line_search(logit: Logit, coefficients: np.ndarray, step: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    def objective(trial: np.ndarray) -> float:
        chances = np.einsum("dj,dj->d", logit.likelihoods, cell_shares(logit.design, trial)[logit.cells])
        return logit.weights @ np.log(chances + 1e-300) - (precisions * trial**2).sum() / 2

    start, step = objective(coefficients), step / max(1.0, np.abs(step).max() / 3)
    trials = (coefficients + step / 2**halvings for halvings in range(20))
    return next((trial for trial in trials if objective(trial) >= start), coefficients)


def _spreads(
    effects: np.ndarray, shrinkage: np.ndarray, factors: np.ndarray, spreads: np.ndarray, paper: Priors | None
) -> np.ndarray:
    """MacKay's (1992) update on the log scale. `shrinkage` is each effect's posterior variance over its prior's."""
    squares = np.bincount(factors, (effects**2).sum(axis=1))
    determined = np.bincount(factors, (1 - shrinkage).sum(axis=1))
    if paper:
        return np.sqrt((squares + 2 * paper.random_scale) / (determined + 2 * paper.random_shape))
    return np.sqrt((squares + spreads**2) / (determined + (spreads / SPREAD_SCALE) ** 2))
