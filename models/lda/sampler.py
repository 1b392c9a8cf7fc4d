"""Collapsed Gibbs sweeps over the topics of LDA's tokens. Axes of topics are padded as in `kernels`."""

from dataclasses import replace

import numpy as np
from numba import njit
from scipy.special import gammaln

from surveytopics.models.lda import LdaTopics
from surveytopics.models.lda.documents import Documents, best_alpha, smooth_and_order
from surveytopics.models.lda.kernels import pad_topics
from surveytopics.models.mixture.lanes import LANES, add, add_up, load, multiply, spread, store

_SETTLING_SWEEPS = 4  # Tokens start with no regard to their documents, which would inflate alpha.
_MOST_ALPHA_UPDATES = 40


def sample_topics(
    documents: Documents,
    start: LdaTopics,
    sweeps: int,
    rng: np.random.Generator,
    *,
    fit_alpha: bool,
    trace_every: int | None = None,
) -> tuple[LdaTopics, np.ndarray]:
    """Fit alpha in the first half of the sweeps, and average the topics over the second, whose likelihood is traced.

    A document stands as the whole number of copies nearest to its weight, each with its own topics and an equal part
    of the weight. With whole weights that is the exact sampler, and otherwise an approximation to it.
    """
    copies = np.maximum(np.round(documents.weights), 1).astype(np.int64)
    rows = np.repeat(np.arange(len(copies)), copies)
    counts, lengths, weights = documents.counts[rows], documents.lengths[rows], (documents.weights / copies)[rows]
    words = np.repeat(counts.indices, counts.data.astype(np.int64))
    starts = np.concatenate([[0], lengths.cumsum()]).astype(np.int64)

    topics, eta, alpha = len(start.alpha), start.eta, pad_topics(start.alpha)
    word_counts = np.zeros((counts.shape[1], len(alpha)))
    assigned = _assign(words, np.cumsum(start.word_probabilities.T * start.alpha, axis=1), rng)
    np.add.at(word_counts, (words, assigned), np.repeat(weights, np.diff(starts)))
    totals = word_counts.sum(axis=0) + eta * len(word_counts)

    warm_up, expected, trace = sweeps // 2, np.zeros_like(word_counts), []
    for done in range(1, sweeps + 1):
        kept = expected if done > warm_up else expected[:0]
        tables = resample(starts, words, weights, assigned, word_counts, totals, alpha, eta, kept, rng)
        if fit_alpha and _SETTLING_SWEEPS < done <= warm_up and done % -(-warm_up // _MOST_ALPHA_UPDATES) == 0:
            alpha[:topics] = best_alpha(tables[:topics], alpha[:topics], documents)
        if trace_every and done > warm_up and done % trace_every == 0:
            trace.append((gammaln(word_counts[word_counts > 0] + eta) - gammaln(eta)).sum() - gammaln(totals).sum())
    phi, alphas, tokens = smooth_and_order(expected[:, :topics] / (sweeps - warm_up), alpha, eta)
    return replace(start, word_probabilities=phi, alpha=alphas, tokens=tokens), np.array(trace)


@njit(cache=True, nogil=True)
def _assign(words: np.ndarray, cumulative: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    assigned = np.zeros(len(words), np.int32)
    for i in range(len(words)):
        threshold = rng.random() * cumulative[words[i], -1]
        for k in range(cumulative.shape[1] - 1):
            assigned[i] += cumulative[words[i], k] < threshold
    return assigned


@njit(cache=True, nogil=True, error_model="numpy")
def resample(
    starts: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    assigned: np.ndarray,
    word_counts: np.ndarray,
    totals: np.ndarray,
    alpha: np.ndarray,
    eta: float,
    expected: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Redraw each token's topic in place; returns each topic's sum of alpha * (digamma(alpha + n) - digamma(alpha)).

    `totals` includes the prior. Unless it is empty, `expected` gains each token's weighted chances, which are less
    noisy than its draw.
    """
    width, prior = len(alpha), spread(eta)
    scale, tables, document, joint = 1 / totals, np.zeros(width), np.empty(width), np.empty(width)
    # Row k is 1 at topic k. Most tokens keep their topic, so a token is left out by arithmetic and not in memory.
    one_hot = np.eye(width)
    for d in range(len(weights)):
        weight = weights[d]
        for k in range(0, width, LANES):
            store(document, k, load(alpha, k))
        for i in range(starts[d], starts[d + 1]):
            topic = assigned[i]
            tables[topic] += weight * alpha[topic] / document[topic]
            document[topic] += 1
        for i in range(starts[d], starts[d + 1]):
            word, old, summed = words[i], int(assigned[i]), spread(0.0)
            without = spread(1 / (totals[old] - weight) - scale[old])
            for k in range(0, width, LANES):
                own = load(one_hot, old * width + k)
                of_word = add(add(load(word_counts, word * width + k), multiply(spread(-weight), own)), prior)
                of_document = add(load(document, k), multiply(spread(-1.0), own))
                both = multiply(multiply(of_word, of_document), add(load(scale, k), multiply(without, own)))
                store(joint, k, both)
                summed = add(summed, both)
            total = add_up(summed)
            if len(expected):
                for k in range(0, width, LANES):
                    gain = multiply(spread(weight / total), load(joint, k))
                    store(expected, word * width + k, add(load(expected, word * width + k), gain))
            beyond = rng.random() * total - joint[old]
            if beyond <= 0:
                continue
            new = old
            for k in range(width):
                if k != old and joint[k] > 0:
                    new, beyond = k, beyond - joint[k]
                    if beyond <= 0:
                        break
            assigned[i] = new
            for step in (-1.0, 1.0):
                topic = old if step < 0 else new
                document[topic] += step
                word_counts[word, topic] += step * weight
                totals[topic] += step * weight
                scale[topic] = 1 / totals[topic]
    return tables
