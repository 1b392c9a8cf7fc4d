"""The Dirichlet prior of the topics' words, learned from the topics that the tokens have.

Word v has its own concentration eta_v ~ Gamma(shape, rate). A large shape means one eta for all words. A small one
lets common words belong to every topic, as in real text. Draws use the table counts of Teh et al. (2006).
"""

import numpy as np
from numba import njit
from scipy.special import digamma, gammaln

_SHAPES = np.geomspace(0.01, 100, 25)[:, None]
_SMALLEST = 1e-6


def draw_word_prior(
    words: np.ndarray, assigned: np.ndarray, topics: int, eta: np.ndarray, total: float, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """The next eta of each word, and their total, which includes the words that the sample happens not to have."""
    tables, tokens = _draw_tables(words, assigned, topics, eta, rng)
    exposure = (digamma(total + tokens) - digamma(total)).sum()  # A word's tables are Poisson(eta_v * exposure).
    seen = tables > 0
    shape, chance = _truncated_negative_binomial(tables[seen])
    unseen_words = seen.sum() / np.expm1(-shape * np.log1p(-chance))
    eta = np.maximum(rng.standard_gamma(tables + shape) * chance / exposure, _SMALLEST)
    return eta, eta[seen].sum() + unseen_words * shape * chance / exposure


def _truncated_negative_binomial(counts: np.ndarray) -> tuple[float, float]:
    """The likeliest shape and chance of a negative binomial whose zeros are not observed."""
    values, frequencies = np.unique(counts, return_counts=True)
    size, mean = len(counts), max(counts.mean(), 1.001)
    chance = mean / (mean + _SHAPES)
    for _ in range(30):  # EM, with the zeros as the missing data
        full_mean = -mean * np.expm1(_SHAPES * np.log1p(-chance))
        chance = full_mean / (full_mean + _SHAPES)
    log_zero = _SHAPES * np.log1p(-chance)
    likelihood = (gammaln(values + _SHAPES) - gammaln(_SHAPES)) @ frequencies[:, None]
    likelihood += size * (mean * np.log(chance) + log_zero - np.log(-np.expm1(log_zero)))
    best = likelihood.argmax()
    return _SHAPES[best, 0], chance[best, 0]


@njit(cache=True, nogil=True)
def _draw_tables(
    words: np.ndarray, assigned: np.ndarray, topics: int, eta: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """How many of each word's tokens came from the prior, not from earlier tokens; and each topic's tokens."""
    earlier, tables = np.zeros((len(eta), topics), np.int32), np.zeros(len(eta), np.int64)
    for word, topic in zip(words, assigned):  # noqa: B905
        tables[word] += rng.random() * (eta[word] + earlier[word, topic]) < eta[word]
        earlier[word, topic] += 1
    return tables, earlier.sum(axis=0)
