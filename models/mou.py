"""The mixture of unigrams under informative sampling (Pais, Holan and Parker, section 2.2), in plain PyMC.

    p(x_d | theta, phi) = [ sum_j theta_j prod_v phi_jv^x_dv ]^w_d     answer d, with word counts x_d and weight w_d
    theta ~ Dirichlet(alpha)                                           the topics' shares
    phi_j ~ Dirichlet(eta)                                             topic j's word probabilities

`hierarchical.py` adds covariates. `hmc/` samples the same density much faster, and is what a fit runs.
"""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.sparse import csr_array

from surveytopics.models.priors import Priors


def mixture_of_unigrams(
    counts: csr_array, weights: np.ndarray, words: Sequence[str], topics: int, priors: Priors
) -> pm.Model:
    """`counts` has a row for each answer and a column for each of the `words`. The weights sum to the rows' number."""
    coords = {"answer": range(len(weights)), "topic": range(1, topics + 1), "word": words}
    with pm.Model(coords=coords) as model:
        alpha = pm.Data("alpha", np.full(topics, priors.alpha, float), dims="topic")
        theta = pm.Dirichlet("topic_shares", alpha, dims="topic")
        eta = pm.Data("eta", np.full((topics, len(words)), priors.eta, float), dims=("topic", "word"))
        phi = pm.Dirichlet("word_probabilities", eta, dims=("topic", "word"))

        w = pm.Data("weights", weights, dims="answer")
        pm.Potential("pseudo_likelihood", w * log_likelihood(counts, theta, phi), dims="answer")
    return model


def log_likelihood(counts: csr_array, theta: pt.TensorVariable, phi: pt.TensorVariable) -> pt.TensorVariable:
    """log sum_j theta_j prod_v phi_jv^x_dv for each answer. `theta` may have a row for each answer."""
    entries = counts.tocoo()  # one for each word of each answer
    answer = pm.Data("answer_of_entry", entries.row, dims="entry")
    word = pm.Data("word_of_entry", entries.col, dims="entry")
    x = pm.Data("counts", entries.data.astype(float), dims="entry")
    given_topic = pt.zeros((counts.shape[0], phi.shape[0]))[answer].inc(x[:, None] * pt.log(phi).T[word])
    return pt.logsumexp(pt.log(theta) + given_topic, axis=1)
