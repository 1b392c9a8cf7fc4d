"""The inner loops of variational LDA: zero-order collapsed updates (CVB0).

Every axis of topics is padded to a multiple of LANES. A padding topic has an alpha of 0 and so never gets a token.
"""

import numpy as np
from numba import njit

from surveytopics.models.mixture.lanes import LANES, add, add_up, load, multiply, spread, store

_TOKENS_BETWEEN_RESCALING = 64
_kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


def pad_topics(array: np.ndarray) -> np.ndarray:
    """A contiguous copy with zeros added to the last axis."""
    padded = np.zeros((*array.shape[:-1], -(-array.shape[-1] // LANES) * LANES))
    padded[..., : array.shape[-1]] = array
    return padded


@_kernel
def _add_scaled(target: np.ndarray, at: int, factor: float, source: np.ndarray, start: int, width: int) -> None:
    for k in range(0, width, LANES):
        store(target, at + k, add(load(target, at + k), multiply(spread(factor), load(source, start + k))))


@_kernel
def sweep(
    starts: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    responsibilities: np.ndarray,
    word_counts: np.ndarray,
    totals: np.ndarray,
    alpha: np.ndarray,
    eta: float,
) -> None:
    """Update each token's responsibilities, and the weighted counts with them, in place.

    With the token itself left out of both counts, r_k is proportional to
    (alpha_k + document_k) * (eta + word_counts_k) / totals_k, where `totals` includes the prior. A weight above 1
    stands for copies of the document, of which only one is left out.
    """
    width = len(alpha)
    document, scale, joint = np.empty(width), np.empty(width), np.empty(width)
    prior, minus, rescale_at = spread(eta), spread(-1.0), 0
    for d in range(len(weights)):
        first, last, weight = starts[d], starts[d + 1], weights[d]
        if first >= rescale_at:
            rescale_at = first + _TOKENS_BETWEEN_RESCALING
            for k in range(width):
                scale[k] = 1 / totals[k]
        for k in range(0, width, LANES):
            summed = load(alpha, k)
            for i in range(first, last):
                summed = add(summed, multiply(spread(counts[i]), load(responsibilities, i * width + k)))
            store(document, k, summed)
            store(totals, k, add(load(totals, k), multiply(spread(-weight), summed)))
        own = spread(-min(weight, 1.0))
        for i in range(first, last):
            row, word, summed = i * width, words[i] * width, spread(0.0)
            for k in range(0, width, LANES):
                old = load(responsibilities, row + k)
                of_word = multiply(add(add(load(word_counts, word + k), prior), multiply(own, old)), load(scale, k))
                both = multiply(of_word, add(load(document, k), multiply(minus, old)))
                store(joint, k, both)
                summed = add(summed, both)
            inverse, count, weighted = spread(1 / add_up(summed)), spread(counts[i]), spread(weight * counts[i])
            for k in range(0, width, LANES):
                new = multiply(load(joint, k), inverse)
                change = add(new, multiply(minus, load(responsibilities, row + k)))
                store(responsibilities, row + k, new)
                store(document, k, add(load(document, k), multiply(count, change)))
                store(word_counts, word + k, add(load(word_counts, word + k), multiply(weighted, change)))
        for k in range(0, width, LANES):
            store(totals, k, add(load(totals, k), multiply(spread(weight), load(document, k))))


@_kernel
def pool_changes(copies: np.ndarray, word_counts: np.ndarray, totals: np.ndarray) -> float:
    """Add what each of `copies` changed to `word_counts` and `totals`; returns how many tokens changed topic, net."""
    width, size, minus = len(totals), word_counts.size, spread(-1.0)
    moved, change = np.zeros(width), np.empty(width)
    for word in range(0, size, width):
        for k in range(0, width, LANES):
            old, summed = load(word_counts, word + k), spread(0.0)
            for block in range(len(copies)):
                summed = add(summed, add(load(copies, block * size + word + k), multiply(minus, old)))
            store(word_counts, word + k, add(old, summed))
            store(totals, k, add(load(totals, k), summed))
            store(change, k, summed)
        for k in range(width):
            moved[k] += abs(change[k])
    return moved.sum() / 2


@njit(cache=True, nogil=True, fastmath=True)
def products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T` without BLAS, whose rounding can depend on the number of threads."""
    result = np.empty((len(left), len(right)))
    for a in range(len(left)):
        for b in range(len(right)):
            total = np.float32(0)
            for n in range(left.shape[1]):
                total += left[a, n] * right[b, n]
            result[a, b] = total
    return result


@_kernel
def _exp_digamma(x: float) -> float:
    """Within 0.03% for x of 1 or more."""
    return x - 0.5 + 1 / (24 * x - 12 + 4.25 / x)


@_kernel
def count_tables(
    starts: np.ndarray, counts: np.ndarray, weights: np.ndarray, responsibilities: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """Each topic's weighted expectation of alpha * (digamma(alpha + n) - digamma(alpha)), n being a document's tokens.

    The function jumps from 0 to 1 at n = 1, so the chance of n = 0 is treated apart. That chance
    comes from the chain rule, since a token is less likely to be in a topic that the tokens before it are not in.
    Treating the tokens as independent overstates a small alpha by a fifth.
    """
    width = len(alpha)
    tables, expected, later, absent = np.zeros(width), np.empty(width), np.empty(width), np.empty(width)
    for d in range(len(weights)):
        if weights[d] == 0:
            continue
        expected[:] = 0.0
        for i in range(starts[d], starts[d + 1]):
            _add_scaled(expected, 0, counts[i], responsibilities, i * width, width)
        for k in range(width):
            later[k], absent[k] = expected[k], 1.0
        for i in range(starts[d], starts[d + 1]):
            for _ in range(int(counts[i])):
                for k in range(width):
                    r = responsibilities[i, k]
                    later[k] -= r
                    against = (1 - r) * (alpha[k] + expected[k] - r)
                    absent[k] = absent[k] * against / (against + r * (alpha[k] + later[k]) + 1e-100) + 1e-100
        for k in range(width):
            present = 1 - absent[k]
            if alpha[k] > 0 and present > 0:
                further = np.log(_exp_digamma(alpha[k] + max(expected[k] / present, 1.0)) / _exp_digamma(alpha[k] + 1))
                tables[k] += weights[d] * present * (1 + alpha[k] * further)
    return tables


@_kernel
def infer(
    starts: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    phi: np.ndarray,
    alpha: np.ndarray,
    passes: int,
    tolerance: float,
) -> np.ndarray:
    """Each document's expected tokens in each topic, by the same update with `phi` (words, topics) held fixed."""
    width = len(alpha)
    expected = np.zeros((len(starts) - 1, width))
    responsibilities = np.empty((np.diff(starts).max(), width))
    joint, before, minus = np.empty(width), np.empty(width), spread(-1.0)
    for d in range(len(expected)):
        first, last, at = starts[d], starts[d + 1], d * width
        length = counts[first:last].sum()
        for turn in range(passes):
            for k in range(0, width, LANES):
                store(before, k, load(expected, at + k))
            for i in range(first, last):
                row, summed = (i - first) * width, spread(0.0)
                for k in range(0, width, LANES):
                    # The first pass reads each word alone, so that early words do not lead the later ones.
                    others = load(alpha, k)
                    if turn == 0:
                        store(responsibilities, row + k, spread(0.0))
                    else:
                        others = add(
                            others, add(load(expected, at + k), multiply(minus, load(responsibilities, row + k)))
                        )
                    store(joint, k, multiply(others, load(phi, words[i] * width + k)))
                    summed = add(summed, load(joint, k))
                inverse = spread(1 / add_up(summed))
                for k in range(0, width, LANES):
                    new = multiply(load(joint, k), inverse)
                    change = add(new, multiply(minus, load(responsibilities, row + k)))
                    store(responsibilities, row + k, new)
                    store(expected, at + k, add(load(expected, at + k), multiply(spread(counts[i]), change)))
            moved = 0.0
            for k in range(width):
                moved += abs(expected[d, k] - before[k])
            if moved <= tolerance * length:
                break
    return expected


@_kernel
def predict(
    starts: np.ndarray, words: np.ndarray, counts: np.ndarray, phi: np.ndarray, theta: np.ndarray
) -> np.ndarray:
    """Each document's log-probability given its proportions. Topics need no padding."""
    values = np.zeros(len(theta))
    for d in range(len(theta)):
        for i in range(starts[d], starts[d + 1]):
            probability = 0.0
            for k in range(theta.shape[1]):
                probability += theta[d, k] * phi[words[i], k]
            values[d] += counts[i] * np.log(probability)
    return values


@_kernel
def predict_in_turn(
    starts: np.ndarray, words: np.ndarray, counts: np.ndarray, phi: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """Each document's log-probability by assumed-density filtering. Topics need no padding.

    After each token, theta's posterior is replaced by the Dirichlet with the same means and summed variance.
    """
    values, joint, belief = np.zeros(len(starts) - 1), np.empty(len(alpha)), np.empty(len(alpha))
    for d in range(len(values)):
        belief[:] = alpha
        for i in range(starts[d], starts[d + 1]):
            for _ in range(int(counts[i])):
                for k in range(len(alpha)):
                    joint[k] = belief[k] * phi[words[i], k]
                total, size = joint.sum(), belief.sum()
                values[d] += np.log(total / size)
                within = between = 0.0
                for k in range(len(alpha)):
                    r = joint[k] / total
                    belief[k] += r
                    within += belief[k] * (size + 1 - belief[k])
                    between += r * (1 - r)
                if between > 0:
                    belief *= (within - between) / (within + between * (size + 1))
    return values
