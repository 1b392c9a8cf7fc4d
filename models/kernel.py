"""The weighted mixture likelihood and its expected counts, which serve as gradient, E-step and prediction alike."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.sparse import csr_array

# Products of a few probabilities are much cheaper than sums of logarithms, and as exact while they stay in range.
SHORT_ANSWER = 24
SMALLEST, LARGEST = 1e-140, 1e140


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
    cells = np.zeros(answers, np.int64) if cells is None else np.ascontiguousarray(cells, dtype=np.int64)
    offsets = np.empty((0, topics)) if log_offsets is None else log_offsets
    # The kernel checks no bounds.
    if (
        (counts.shape[1], len(weights), len(cells), log_shares.shape[1]) != (words, answers, answers, topics)
        or (log_offsets is not None and log_offsets.shape != (answers, topics))
        or (answers and not 0 <= cells.min() <= cells.max() < len(log_shares))
    ):
        raise ValueError("The shapes of counts, weights, cells, word probabilities, shares and offsets do not agree.")
    word_counts, cell_counts = np.zeros((words, topics)), np.zeros(log_shares.shape)
    responsibilities = np.empty((answers, topics))
    log_likelihood = accumulate(
        np.asarray(counts.indptr, dtype=np.int32),
        np.asarray(counts.indices, dtype=np.int32),
        _floats(counts.data),
        _floats(weights),
        cells,
        _floats(word_probabilities.T),
        _floats(log_shares),
        _floats(offsets),
        word_counts,
        cell_counts,
        responsibilities,
    )
    return Expectation(log_likelihood, word_counts.T, cell_counts, responsibilities)


def _floats(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, dtype=np.float64)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def accumulate(
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    table: np.ndarray,
    log_shares: np.ndarray,
    log_offsets: np.ndarray,
    word_counts: np.ndarray,
    cell_counts: np.ndarray,
    responsibilities: np.ndarray,
) -> float:
    """Add the expected counts to the outputs and return the log-likelihood. `table` is (words, topics)."""
    topics = table.shape[1]
    shares = np.exp(log_shares)
    joint = np.empty(topics)
    log_likelihood = 0.0
    for d in range(len(weights)):
        first, last, cell = indptr[d], indptr[d + 1], cells[d]
        total, log_scale = 0.0, 0.0
        if last - first <= SHORT_ANSWER:
            for j in range(topics):
                joint[j] = np.exp(log_shares[cell, j] + log_offsets[d, j]) if len(log_offsets) else shares[cell, j]
            for k in range(first, last):
                for j in range(topics):
                    joint[j] *= table[indices[k], j] if counts[k] == 1 else table[indices[k], j] ** counts[k]
            for j in range(topics):
                total += joint[j]
        if not SMALLEST < total < LARGEST:
            log_scale = -np.inf
            for j in range(topics):
                joint[j] = log_shares[cell, j] + (log_offsets[d, j] if len(log_offsets) else 0.0)
                for k in range(first, last):
                    if counts[k]:
                        joint[j] += counts[k] * np.log(table[indices[k], j])
                log_scale = max(log_scale, joint[j])
            total = 0.0
            for j in range(topics):
                joint[j] = 0.0 if joint[j] == -np.inf else np.exp(joint[j] - log_scale)
                total += joint[j]
        if weights[d]:
            log_likelihood += weights[d] * (np.log(total) + log_scale)
        inverse = 1 / total if total else 0.0
        for j in range(topics):
            responsibilities[d, j] = joint[j] * inverse
            joint[j] *= inverse * weights[d]
            cell_counts[cell, j] += joint[j]
        for k in range(first, last):
            for j in range(topics):
                word_counts[indices[k], j] += counts[k] * joint[j]
    return log_likelihood
