"""The weighted mixture likelihood and its expected counts, which serve as gradient, E-step and prediction alike."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.lanes import LANES, add, add_up, load, multiply, spread, store

# A product of probabilities is much cheaper than a sum of logarithms, and as exact while it stays in range.
LONGEST_PRODUCT = 64
SMALLEST_PRODUCT, LARGEST_PRODUCT = 1e-190, 1e190


@dataclass(frozen=True, eq=False)
class Expectation:
    """The counts are weighted. They are also the gradients with respect to log phi and log theta."""

    log_likelihood: float
    word_counts: np.ndarray  # (topics, words)
    cell_counts: np.ndarray  # (cells, topics)
    responsibilities: np.ndarray  # (answers, topics)


def expect(
    counts: csr_array,
    weights: np.ndarray,
    word_probabilities: np.ndarray,
    log_shares: np.ndarray,
    cells: np.ndarray | None = None,
    log_offsets: np.ndarray | None = None,
) -> Expectation:
    """Evaluate sum_d w_d log sum_j exp(log_shares[cell_d, j] + log_offsets[d, j] + x_d . log phi_j).

    Neither phi nor the shares need be normalised. An answer that is impossible under every topic makes the
    log-likelihood minus infinity, and has responsibilities of zero.
    """
    answers, (topics, words) = counts.shape[0], word_probabilities.shape
    if counts.shape[1] != words:
        raise ValueError("The shapes of the counts and the word probabilities do not agree.")
    offsets = np.empty((0, topics)) if log_offsets is None else log_offsets
    responsibilities = np.empty((answers, topics))
    parameters = map(_floats, (word_probabilities, log_shares, offsets))
    arguments = (*kernel_data(counts, weights, cells), *parameters, responsibilities)
    log_likelihood, word_counts, cell_counts = accumulate(*arguments)
    return Expectation(log_likelihood, word_counts, cell_counts, responsibilities)


def kernel_data(counts: csr_array, weights: np.ndarray, cells: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """The first five arguments of `accumulate`, in the only types for which it is compiled."""
    cells = np.zeros(counts.shape[0], np.int64) if cells is None else np.ascontiguousarray(cells, dtype=np.int64)
    indptr, indices = (np.ascontiguousarray(array, dtype=np.int32) for array in (counts.indptr, counts.indices))
    return indptr, indices, _floats(counts.data), _floats(weights), cells


def _floats(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, dtype=np.float64)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def accumulate(
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    word_probabilities: np.ndarray,
    log_shares: np.ndarray,
    log_offsets: np.ndarray,
    responsibilities: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The kernel behind `expect`. It skips `log_offsets` and the output `responsibilities` if they have no rows."""
    answers, (topics, words) = len(indptr) - 1, word_probabilities.shape
    unknown_cells = 0
    for d in range(len(cells)):
        unknown_cells += (cells[d] < 0) | (cells[d] >= len(log_shares))
    if (
        unknown_cells
        or len(weights) != answers
        or len(cells) != answers
        or log_shares.shape[1] != topics
        or (len(log_offsets) and (len(log_offsets) != answers or log_offsets.shape[1] != topics))
    ):
        raise ValueError("The shapes of the counts, weights, cells, shares and offsets do not agree.")

    # A word's topics lie side by side, padded with zeros to whole vectors.
    width = -(-topics // LANES) * LANES
    table, shares = np.zeros((words, width)), np.zeros((len(log_shares), width))
    above_one = 0
    for j in range(topics):
        for cell in range(len(log_shares)):
            shares[cell, j] = np.exp(log_shares[cell, j])
        for v in range(words):
            above_one += word_probabilities[j, v] > 1
    for v in range(words):
        for j in range(topics):
            table[v, j] = word_probabilities[j, v]
    # Factors above 1 could bring a product back after it has underflowed.
    longest = 230 / np.log(table.max()) if above_one else np.inf

    log_table, has_logs = np.empty((words, width)), np.zeros(words, np.bool_)
    word_sums, cell_sums = np.zeros((words, width)), np.zeros((len(log_shares), width))
    joint = np.zeros(width)
    log_likelihood = 0.0
    for d in range(answers):
        first, last, cell = np.uint64(indptr[d]), np.uint64(indptr[d + 1]), cells[d]
        total, log_scale, tokens = 0.0, 0.0, 0.0
        if last - first <= LONGEST_PRODUCT:
            if len(log_offsets):
                for j in range(topics):
                    joint[j] = np.exp(log_shares[cell, j] + log_offsets[d, j])
            for block in range(0, width, LANES):
                product = load(joint, block) if len(log_offsets) else load(shares, cell * width + block)
                tokens = float(last - first)
                for k in range(first, last):
                    factor = load(table, indices[k] * width + block)
                    product = multiply(product, factor)
                    if counts[k] != 1:
                        is_whole = 1 < counts[k] <= LONGEST_PRODUCT and counts[k] == int(counts[k])
                        tokens += counts[k] - 1 if is_whole else np.inf
                        for _ in range(int(counts[k]) - 1 if is_whole else 0):
                            product = multiply(product, factor)
                store(joint, block, product)
                total += add_up(product)

        if not (SMALLEST_PRODUCT < total < LARGEST_PRODUCT and tokens < longest):
            for j in range(width):
                joint[j] = log_shares[cell, j] + (log_offsets[d, j] if len(log_offsets) else 0.0) if j < topics else 0.0
            for k in range(first, last):
                v = indices[k]
                if not has_logs[v]:
                    has_logs[v] = True
                    for j in range(width):
                        log_table[v, j] = np.log(table[v, j]) if j < topics else 0.0
                for block in range(0, width if counts[k] else 0, LANES):
                    term = multiply(spread(counts[k]), load(log_table, v * width + block))
                    store(joint, block, add(load(joint, block), term))
            total, log_scale = 0.0, -np.inf
            for j in range(topics):
                log_scale = max(log_scale, joint[j])
            for j in range(topics):
                joint[j] = 0.0 if joint[j] == -np.inf else np.exp(joint[j] - log_scale)
                total += joint[j]

        inverse = 1 / total if total else 0.0
        if len(responsibilities):
            for j in range(topics):
                responsibilities[d, j] = joint[j] * inverse
        for block in range(0, width, LANES):
            weighted = multiply(multiply(load(joint, block), spread(inverse)), spread(weights[d]))
            store(cell_sums, cell * width + block, add(load(cell_sums, cell * width + block), weighted))
            for k in range(first, last):
                position = indices[k] * width + block
                store(word_sums, position, add(load(word_sums, position), multiply(spread(counts[k]), weighted)))
        if weights[d]:
            log_likelihood += weights[d] * (np.log(total) + log_scale)

    word_counts, cell_counts = np.empty((topics, words)), np.empty((len(log_shares), topics))
    for v in range(words):
        for j in range(topics):
            word_counts[j, v] = word_sums[v, j]
    for cell in range(len(log_shares)):
        for j in range(topics):
            cell_counts[cell, j] = cell_sums[cell, j]
    return log_likelihood, word_counts, cell_counts
