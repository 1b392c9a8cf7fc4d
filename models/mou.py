"""The PyMC models of Pais, Holan and Parker: the mixture of unigrams (their section 2.2) and its hierarchical form (4).

A `transform` only chooses the coordinates in which the sampler moves. It never changes the posterior.
"""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from surveytopics.models.logit.priors import (
    INTERCEPT_SD,
    PAPER_SHAPE,
    PAPER_VARIANCE,
    SPREAD_SCALE,
    Prior,
    fixed_effect_sds,
)
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.nuts.coordinates import LevelCoordinates
from surveytopics.models.nuts.likelihood_op import pseudo_log_likelihood
from surveytopics.models.nuts.simplex import GammaCoordinates


def mixture_of_unigrams(
    patterns: Patterns,
    topics: int,
    regressors: Regressors | None = None,
    *,
    alpha: float = 1.0,
    eta: float = 1.0,
    prior: Prior = "paper",
    vocabulary: list[str] | None = None,
    tokens: np.ndarray | float = 0.0,
) -> pm.Model:
    """The mixture of unigrams under informative sampling, hierarchical if there are regressors.

    `tokens` guesses how many words each topic explains, and only tunes the sampler's coordinates.
    """
    words = patterns.counts.shape[1]
    coords = {"topic": range(1, topics + 1), "word": range(words) if vocabulary is None else vocabulary}
    with pm.Model(coords=coords) as model:
        theta = prevalence(patterns, regressors, alpha=alpha, prior=prior)
        phi = dirichlet("word_probabilities", np.full((topics, words), eta), ("topic", "word"), tokens)
        pm.Potential("pseudo_likelihood", pseudo_log_likelihood(patterns, phi, theta))
    return model


def prevalence(
    patterns: Patterns, regressors: Regressors | None, *, alpha: float = 1.0, prior: Prior = "weak"
) -> pt.TensorVariable:
    """Add the prior of the shares to the open model, which has a `topic` dimension. Gives theta, (cells, topics).

    The variable `topic_shares` is theta, or with regressors the weighted mean of the answers' theta_d.
    """
    model = pm.modelcontext(None)
    if regressors is None:
        concentration = np.full(len(model.coords["topic"]), alpha)
        return dirichlet("topic_shares", concentration, ("topic",), patterns.weights.sum())[None]

    cell_weights = np.bincount(patterns.cells, patterns.weights, len(regressors.fixed)) / patterns.weights.sum()
    model.add_coords({"term": regressors.terms})
    if regressors.factors:
        model.add_coords({"level": regressors.levels, "factor": regressors.factors})
    beta, gamma = _weak_effects(regressors) if prior == "weak" else _paper_effects(regressors, cell_weights, prior)

    xi = _data(regressors.fixed) @ pm.Deterministic("fixed_effects", beta, dims=("term", "topic"))
    if gamma is not None:
        gamma = pm.Deterministic("random_effects", gamma, dims=("level", "topic"))
        xi += sum(gamma[pytensor.shared(levels.astype(np.int64))] for levels in regressors.random.T)
    theta = pt.special.softmax(xi, axis=1)
    pm.Deterministic("topic_shares", _data(cell_weights) @ theta, dims="topic")
    return theta


def _paper_effects(
    regressors: Regressors, cell_weights: np.ndarray, prior: Prior
) -> tuple[pt.TensorVariable, pt.TensorVariable | None]:
    """beta_j ~ N(0, 1000) and gamma_j ~ N(0, sigma^2), with sigma^2 ~ IG(0.1, 0.1). The last topic's are zero."""
    model = pm.modelcontext(None)
    model.add_coord("free_topic", model.coords["topic"][:-1])
    transform = LevelCoordinates(regressors.fixed, cell_weights)
    beta = pm.Normal("beta", 0, np.sqrt(PAPER_VARIANCE), dims=("term", "free_topic"), default_transform=transform)
    if not regressors.factors:
        return _with_reference(beta), None

    if prior == "paper_per_topic":
        sigma = pt.sqrt(pm.InverseGamma("variance", PAPER_SHAPE, PAPER_SHAPE, dims=("factor", "free_topic")))
        pm.Deterministic("random_sd", _with_reference(sigma), dims=("factor", "topic"))
    else:
        sigma = pt.sqrt(pm.InverseGamma("variance", PAPER_SHAPE, PAPER_SHAPE, dims="factor"))
        sigma = pm.Deterministic("random_sd", sigma, dims="factor")[:, None]
    gamma = sigma[_factor_of_level(regressors)] * pm.Normal("standard_gamma", 0, 1, dims=("level", "free_topic"))
    return _with_reference(beta), _with_reference(gamma)


def _weak_effects(regressors: Regressors) -> tuple[pt.TensorVariable, pt.TensorVariable | None]:
    """Independent normal effects, conditioned to sum to zero over the topics, so that no topic is the reference."""
    scales = _data(fixed_effect_sds(len(regressors.terms)))
    beta = scales[:, None] * pm.ZeroSumNormal("standard_beta", dims=("term", "topic"))
    if not regressors.factors:
        return beta, None
    sigma = pm.HalfNormal("random_sd", SPREAD_SCALE, dims="factor")
    return beta, sigma[_factor_of_level(regressors), None] * pm.ZeroSumNormal("standard_gamma", dims=("level", "topic"))


def prevalence_start(
    shares: np.ndarray, regressors: Regressors | None, prior: Prior, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """A random start for the free variables of `prevalence`, at which every cell has roughly these shares."""
    if regressors is None:
        return {"topic_shares": shares}
    topics, factors = len(shares), len(regressors.factors)
    # Scaled by the size of each column, so that a covariate's unit does not matter.
    reach = np.maximum(np.abs(regressors.fixed).max(axis=0), 1)
    beta = rng.normal(0, 0.1, (len(regressors.terms), topics)) / reach[:, None]
    beta[0] += np.log(shares)
    gamma, sigma = rng.normal(size=(len(regressors.levels), topics)), rng.uniform(0.15, 0.4, (factors, topics - 1))
    if prior == "weak":
        beta[0] /= INTERCEPT_SD
        beta, gamma = (effects - effects.mean(axis=1, keepdims=True) for effects in (beta, gamma))
        return {"standard_beta": beta, "standard_gamma": gamma, "random_sd": sigma[:, 0]}
    variance = sigma**2 if prior == "paper_per_topic" else sigma[:, 0] ** 2
    return {"beta": (beta - beta[:, -1:])[:, :-1], "standard_gamma": gamma[:, :-1], "variance": variance}


def dirichlet(
    name: str, concentration: np.ndarray, dims: tuple[str, ...], counts: np.ndarray | float = 0.0
) -> pt.TensorVariable:
    """`pm.Dirichlet`, in coordinates that suit a large simplex. See `GammaCoordinates` for `counts`."""
    transform = GammaCoordinates(concentration, counts)
    return pm.Dirichlet(name, _data(concentration), dims=dims, default_transform=transform)


def _data(array: np.ndarray) -> pt.TensorVariable:
    """As a constant, the array would be compiled into the model, and the next survey could not reuse the code."""
    return pytensor.shared(np.ascontiguousarray(array, dtype=np.float64))


def _factor_of_level(regressors: Regressors) -> pt.TensorVariable:
    return pytensor.shared(regressors.level_factors.astype(np.int64))


def _with_reference(effects: pt.TensorVariable) -> pt.TensorVariable:
    return pt.concatenate([effects, pt.zeros((effects.shape[0], 1))], axis=1)
