"""The hierarchical mixture of unigrams (Pais, Holan and Parker, section 4), in plain PyMC.

p(x_d | theta_d, phi) = [ sum_j theta_dj prod_v phi_jv^x_dv ]^w_d
theta_d = softmax(xi_d),  xi_dj = X_d beta_j + psi_d gamma_j,  xi_dJ = 0
beta_j  ~ Normal(0, sigma_beta^2)                                  the fixed effects
gamma_j ~ Normal(0, sigma_gamma^2)                                 the random effects
sigma_gamma^2 ~ InverseGamma(a, b)
phi_j ~ Dirichlet(eta)
"""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.sparse import csr_array

from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mou import log_likelihood
from surveytopics.models.priors import Priors


def hierarchical_mixture(
    counts: csr_array, weights: np.ndarray, words: Sequence[str], topics: int, priors: Priors, regressors: Regressors
) -> pm.Model:
    """As `mixture_of_unigrams`, with shares that depend on each respondent's covariates."""
    coords = {"answer": range(len(weights)), "topic": range(1, topics + 1), "word": words}
    with pm.Model(coords=coords | {"free_topic": range(1, topics), "term": regressors.terms}) as model:
        x = pm.Data("X", regressors.fixed[regressors.cells], dims=("answer", "term"))
        beta = pm.Normal("beta", 0, np.sqrt(priors.fixed_variance), dims=("term", "free_topic"))
        xi = x @ beta

        if regressors.factors:
            model.add_coords({"factor": regressors.factors, "level": regressors.levels})
            dims = ("factor", "free_topic") if priors.variance_per_topic else ("factor",)
            variance = pm.InverseGamma("variance", priors.random_shape, priors.random_scale, dims=dims)
            sigma = pt.shape_padright(pt.sqrt(variance)[regressors.level_factors], 2 - len(dims))
            gamma = pm.Normal("gamma", 0, sigma, dims=("level", "free_topic"))
            psi = pm.Data("psi", regressors.random[regressors.cells], dims=("answer", "factor"))  # each one's level
            xi += gamma[psi].sum(axis=1)

        theta = pt.special.softmax(pt.concatenate([xi, pt.zeros((len(weights), 1))], axis=1), axis=1)
        eta = pm.Data("eta", np.full((topics, len(words)), priors.eta, float), dims=("topic", "word"))
        phi = pm.Dirichlet("word_probabilities", eta, dims=("topic", "word"))

        w = pm.Data("weights", weights, dims="answer")
        pm.Potential("pseudo_likelihood", w * log_likelihood(counts, theta, phi), dims="answer")
        pm.Deterministic("topic_shares", w @ theta / w.sum(), dims="topic")
    return model
