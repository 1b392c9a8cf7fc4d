"""Unweighted LDA by collapsed Gibbs sampling."""

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.special import gammaln

from surveytopics.models.lda import LdaTopics
from surveytopics.models.lda_variational import ETA, best_alpha, fit_lda, smooth_and_order, usable_documents
from surveytopics.preprocess.errors import InputError

_FEWEST_SWEEPS = 40
_THINNING = 5
_STARTING_SWEEPS = 30


def fit_lda_gibbs(
    counts: csr_array,
    weights: np.ndarray,
    topics: int,
    *,
    alpha: float | None = None,
    eta: float = ETA,
    seed: int,
    sweeps: int = 400,
) -> LdaTopics:
    """Sample each token's topic, starting from a short variational fit, and average the counts of the second half.

    Alpha, unless given, is estimated in the first half. `converged` says only that the likelihood has stopped drifting.
    Unequal weights are refused: a sampler with weighted counts does not target the weighted posterior.
    """
    documents = usable_documents(counts, weights)
    if np.ptp(documents.weights) > 1e-9 * documents.weights.max():
        raise InputError(
            f"Gibbs sampling cannot use survey weights, and these run from {documents.weights.min():g} to "
            f'{documents.weights.max():g}. Use inference="variational", or give no weights.'
        )
    if sweeps < _FEWEST_SWEEPS:
        raise InputError(f"Gibbs sampling needs at least {_FEWEST_SWEEPS} sweeps, not {sweeps}.")
    start = fit_lda(counts, weights, topics, alpha=alpha, eta=eta, seed=seed, max_sweeps=_STARTING_SWEEPS)

    rng = np.random.default_rng([seed, 1])
    words = np.repeat(documents.counts.indices, documents.counts.data.astype(np.int64))
    starts = np.concatenate([[0], documents.lengths.cumsum()]).astype(np.int64)
    assigned = _assign(words, np.cumsum(start.word_probabilities.T * start.alpha, axis=1), rng)
    word_counts = np.zeros((counts.shape[1], topics))
    np.add.at(word_counts, (words, assigned), 1)

    alphas, summed, trace = start.alpha, np.zeros_like(word_counts), []
    for done in range(1, sweeps + 1):
        tables = resample(starts, words, assigned, word_counts, alphas, eta, rng)
        if done % _THINNING:
            continue
        if done > sweeps // 2:
            summed += word_counts
            totals = word_counts.sum(axis=0) + eta * len(word_counts)
            trace.append((gammaln(word_counts[word_counts > 0] + eta) - gammaln(eta)).sum() - gammaln(totals).sum())
        elif alpha is None:
            alphas = best_alpha(tables * documents.weights[0], alphas, documents)
    early, late = np.array_split(trace, 2)
    steady = abs(early.mean() - late.mean()) <= early.std() + late.std() + 1e-9 * abs(late.mean())
    return LdaTopics(*smooth_and_order(summed / len(trace), alphas, eta), eta, sweeps, bool(steady), 1.0)


@njit(cache=True, nogil=True)
def _draw(cumulative: np.ndarray, uniform: float) -> int:
    threshold, topic = uniform * cumulative[-1], 0
    for k in range(len(cumulative) - 1):
        topic += cumulative[k] < threshold
    return topic


@njit(cache=True, nogil=True)
def _assign(words: np.ndarray, cumulative: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    assigned = np.empty(len(words), np.int32)
    for i in range(len(words)):
        assigned[i] = _draw(cumulative[words[i]], rng.random())
    return assigned


@njit(cache=True, nogil=True, error_model="numpy")
def resample(
    starts: np.ndarray,
    words: np.ndarray,
    assigned: np.ndarray,
    word_counts: np.ndarray,
    alpha: np.ndarray,
    eta: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Redraw each token's topic in place; returns each topic's sum of alpha * (digamma(alpha + n) - digamma(alpha))."""
    topics = len(alpha)
    totals = word_counts.sum(axis=0) + eta * len(word_counts)
    scale = 1 / totals
    tables, document, cumulative = np.zeros(topics), np.empty(topics, np.int64), np.empty(topics)
    for d in range(len(starts) - 1):
        document[:] = 0
        for i in range(starts[d], starts[d + 1]):
            document[assigned[i]] += 1
        for i in range(starts[d], starts[d + 1]):
            word = words[i]
            for step in (-1, 1):
                if step == 1:
                    running = 0.0
                    for k in range(topics):
                        running += (document[k] + alpha[k]) * (word_counts[word, k] + eta) * scale[k]
                        cumulative[k] = running
                    assigned[i] = _draw(cumulative, rng.random())
                topic = assigned[i]
                document[topic] += step
                word_counts[word, topic] += step
                totals[topic] += step
                scale[topic] = 1 / totals[topic]
        for k in range(topics):
            for earlier in range(document[k]):
                tables[k] += alpha[k] / (alpha[k] + earlier)
    return tables
