"""The shares' part of a PyMC mixture model, under weakly informative priors that treat all topics alike."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from surveytopics.models.logit.priors import INTERCEPT_SD, SPREAD_SCALE, fixed_effect_sds
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.patterns import Patterns


def prevalence(patterns: Patterns, regressors: Regressors | None) -> pt.TensorVariable:
    """Add the prior of the shares to the open model, which has a `topic` dimension. Gives theta, (cells, topics).

    The variable `topic_shares` is theta, or with regressors the weighted mean of the answers' theta_d.
    """
    model = pm.modelcontext(None)
    if regressors is None:
        return pm.Dirichlet("topic_shares", _data(np.ones(len(model.coords["topic"]))), dims="topic")[None]

    # The effects sum to zero over the topics, so that no topic is the reference.
    model.add_coords({"term": regressors.terms})
    scales = _data(fixed_effect_sds(len(regressors.terms)))[:, None]
    beta = scales * pm.ZeroSumNormal("standard_beta", dims=("term", "topic"))
    xi = _data(regressors.fixed) @ pm.Deterministic("fixed_effects", beta, dims=("term", "topic"))
    if regressors.factors:
        model.add_coords({"level": regressors.levels, "factor": regressors.factors})
        sigma = pm.HalfNormal("random_sd", SPREAD_SCALE, dims="factor")[_positions(regressors.level_factors), None]
        gamma = sigma * pm.ZeroSumNormal("standard_gamma", dims=("level", "topic"))
        gamma = pm.Deterministic("random_effects", gamma, dims=("level", "topic"))
        xi += sum(gamma[_positions(levels)] for levels in regressors.random.T)
    theta = pt.special.softmax(xi, axis=1)
    cell_weights = np.bincount(patterns.cells, patterns.weights, len(regressors.fixed)) / patterns.weights.sum()
    pm.Deterministic("topic_shares", _data(cell_weights) @ theta, dims="topic")
    return theta


def prevalence_start(
    shares: np.ndarray, regressors: Regressors | None, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """A random start for the free variables of `prevalence`, at which every cell has roughly these shares."""
    if regressors is None:
        return {"topic_shares": shares}
    # Scaled by the size of each column, so that a covariate's unit does not matter.
    reach = np.maximum(np.abs(regressors.fixed).max(axis=0), 1)
    beta = rng.normal(0, 0.1, (len(regressors.terms), len(shares))) / reach[:, None]
    beta[0] = (beta[0] + np.log(shares)) / INTERCEPT_SD
    start = {"standard_beta": beta - beta.mean(axis=1, keepdims=True)}
    if regressors.factors:
        gamma = rng.normal(size=(len(regressors.levels), len(shares)))
        start["standard_gamma"] = gamma - gamma.mean(axis=1, keepdims=True)
        start["random_sd"] = rng.uniform(0.15, 0.4, len(regressors.factors))
    return start


def _data(array: np.ndarray) -> pt.TensorVariable:
    """As a constant, the array would be compiled into the model, and the next survey could not reuse the code."""
    return pytensor.shared(np.ascontiguousarray(array, dtype=np.float64))


def _positions(array: np.ndarray) -> pt.TensorVariable:
    return pytensor.shared(array.astype(np.int64))
