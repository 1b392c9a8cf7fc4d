"""The Dirichlet prior of the topics' words, learned from the topics that the tokens have.

Word v has its own concentration eta_v ~ Gamma(shape, rate). A large shape means one eta for all words. A small one
lets common words belong to every topic, as in real text.
"""

from math import expm1, lgamma, log, log1p

import numpy as np
from scipy.special import digamma

from surveytopics.models.lda.kernels import kernel

_SHAPES = np.geomspace(0.01, 100, 25)


def word_prior_posterior(tables: np.ndarray, tokens: np.ndarray, total: float) -> tuple[np.ndarray, float, float]:
    """The shapes and scale of the words' Gamma posteriors, and the total eta of all the words that the sample lacks.

    `tables` is how many of each word's tokens came from the prior, `tokens` how many each topic has, and `total` the
    present total of eta.
    """
    exposure = (digamma(total + tokens) - digamma(total)).sum()  # A word's tables are Poisson(eta_v * exposure).
    shape, chance = _truncated_negative_binomial(np.bincount(tables))
    unseen_words = np.count_nonzero(tables) / expm1(-shape * log1p(-chance))
    return tables + shape, chance / exposure, unseen_words * shape * chance / exposure


@kernel
def _truncated_negative_binomial(frequencies: np.ndarray) -> tuple[float, float]:
    """The likeliest shape and chance of a negative binomial, from how often each value but 0 occurs."""
    size = summed = 0
    for value in range(1, len(frequencies)):
        size, summed = size + frequencies[value], summed + value * frequencies[value]
    mean, best = max(summed / size, 1.001), (-np.inf, 0.0, 0.0)
    for shape in _SHAPES:
        chance = mean / (mean + shape)
        for _ in range(30):  # EM, with the zeros as the missing data
            full_mean = -mean * expm1(shape * log1p(-chance))
            chance = full_mean / (full_mean + shape)
        log_zero = shape * log1p(-chance)
        likelihood = size * (mean * log(chance) + log_zero - log(-expm1(log_zero)) - lgamma(shape))
        for value in range(1, len(frequencies)):
            if frequencies[value]:
                likelihood += frequencies[value] * lgamma(value + shape)
        if likelihood > best[0]:
            best = likelihood, shape, chance
    return best[1], best[2]
