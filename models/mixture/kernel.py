"""The weighted mixture likelihood and its expected counts, which serve as gradient, E-step and prediction alike."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.mixture.lanes import LANES, add_up, internal, load, spread, store, weighted_log_sum

# A product of probabilities is much cheaper than a sum of logarithms, and as exact while it stays in range.
LONGEST_PRODUCT = 64
SMALLEST_PRODUCT, LARGEST_PRODUCT = 1e-190, 1e190
_BATCH = 64  # answers or words; short loops over a batch that stays in the cache overlap better than one long loop

type Rows = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # indptr, indices, counts, weights, cells

_at = np.uint64  # numba checks a signed index for being negative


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
    shares: np.ndarray,
    cells: np.ndarray | None = None,
    log_offsets: np.ndarray | None = None,
    *,
    by_answer: bool = True,
) -> Expectation:
    """Evaluate sum_d w_d log sum_j shares[cell_d, j] exp(log_offsets[d, j] + x_d . log phi_j).

    Neither phi nor the shares need be normalised. An answer that is impossible under every topic makes the
    log-likelihood minus infinity, and has responsibilities of zero. Unless `by_answer`, they are left out.
    """
    answers, (topics, words) = counts.shape[0], word_probabilities.shape
    if counts.shape[1] != words:
        raise ValueError("The shapes of the counts and the word probabilities do not agree.")
    offsets = np.empty((0, topics)) if log_offsets is None else log_offsets
    responsibilities = np.empty((answers * by_answer, topics))
    parameters = _floats(word_probabilities), _floats(shares), _floats(offsets)
    sums = accumulate(kernel_data(counts, weights, cells), *parameters, responsibilities)
    return Expectation(*sums, responsibilities)


def kernel_data(counts: csr_array, weights: np.ndarray, cells: np.ndarray | None = None) -> Rows:
    """The answers as `accumulate` takes them, in the only types for which it is compiled."""
    cells = np.zeros(counts.shape[0], np.int64) if cells is None else np.ascontiguousarray(cells, dtype=np.int64)
    indptr, indices = (np.ascontiguousarray(array, dtype=np.int32) for array in (counts.indptr, counts.indices))
    return indptr, indices, _floats(counts.data), _floats(weights), cells


def _floats(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, dtype=np.float64)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def accumulate(
    rows: Rows,
    word_probabilities: np.ndarray,
    shares: np.ndarray,
    log_offsets: np.ndarray,
    responsibilities: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The kernel behind `expect`. It skips `log_offsets` and the output `responsibilities` if they have no rows."""
    indptr, _, _, weights, cells = rows
    answers, (topics, words) = len(indptr) - 1, word_probabilities.shape
    unknown_cells = 0
    for d in range(len(cells)):
        unknown_cells += (cells[d] < 0) | (cells[d] >= len(shares))
    if (
        unknown_cells
        or len(weights) != answers
        or len(cells) != answers
        or shares.shape[1] != topics
        or (len(log_offsets) and (len(log_offsets) != answers or log_offsets.shape[1] != topics))
    ):
        raise ValueError("The shapes of the counts, weights, cells, shares and offsets do not agree.")

    # A word's topics lie side by side, padded to whole vectors.
    width = -(-topics // LANES) * LANES
    table, priors = _by_word(word_probabilities, width), np.zeros((len(shares), width))
    for cell in range(len(shares)):
        for j in range(topics):
            priors[cell, j] = shares[cell, j]
    above_one = 0  # such a factor could bring a product back after it has underflowed
    for j in range(topics):
        for v in range(words):
            above_one += word_probabilities[j, v] > 1

    log_table, has_logs = np.empty((words, width)), np.zeros(words, np.bool_)
    word_sums, cell_sums = np.zeros((words, width)), np.zeros((len(shares), width))
    joint, totals, log_scales = np.zeros((_BATCH, width)), np.zeros(answers), 0.0
    for first in range(0, answers, _BATCH):
        last = min(first + _BATCH, answers)
        for d in range(first, last if len(log_offsets) else first):
            for j in range(topics):
                joint[d - first, j] = shares[cells[d], j] * np.exp(log_offsets[d, j])
        if not above_one:
            _multiply(rows, first, last, table, priors, len(log_offsets) > 0, joint, totals)
        for d in range(first, last):
            if not SMALLEST_PRODUCT < totals[_at(d)] < LARGEST_PRODUCT:
                for j in range(topics):
                    joint[d - first, j] = np.log(shares[cells[d], j]) + (log_offsets[d, j] if len(log_offsets) else 0)
                totals[d], log_scale = _add_logs(rows, d, topics, table, log_table, has_logs, joint[d - first])
                log_scales += weights[d] * log_scale if weights[d] else 0.0
        for d in range(first, last if len(responsibilities) else first):
            inverse = 1 / totals[d]
            for j in range(topics):
                responsibilities[d, j] = joint[d - first, j] * inverse
        _share_out(rows, first, last, joint, totals, word_sums, cell_sums)

    log_likelihood = log_scales + weighted_log_sum(weights, totals)
    return log_likelihood, _by_topic(word_sums, topics), cell_sums[:, :topics].copy()


@internal
def _multiply(
    rows: Rows,
    first: int,
    last: int,
    table: np.ndarray,
    priors: np.ndarray,
    has_start: bool,
    joint: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Each answer's chance jointly with each topic, and their total, which is 0 where a product will not do.

    The products start from the cell's `priors`, or with `has_start` from what `joint` holds.
    """
    (indptr, indices, counts, _, cells), width = rows, table.shape[1]
    for block in range(0, width, LANES):
        for d in range(first, last):
            at, begin, end = (d - first) * width + block, _at(indptr[_at(d)]), _at(indptr[_at(d + 1)])
            product = load(joint, at) if has_start else load(priors, cells[_at(d)] * width + block)
            if end - begin > LONGEST_PRODUCT:
                product, end = spread(0.0), begin
            for k in range(begin, end):
                factor = load(table, indices[k] * width + block)
                product *= factor
                if counts[k] != 1:
                    if 1 < counts[k] <= LONGEST_PRODUCT and counts[k] == int(counts[k]):
                        for _ in range(int(counts[k]) - 1):
                            product *= factor
                    else:
                        product = spread(0.0)
            store(joint, at, product)
            totals[_at(d)] += add_up(product)


@internal
def _add_logs(
    rows: Rows, d: int, topics: int, table: np.ndarray, log_table: np.ndarray, has_logs: np.ndarray, joint: np.ndarray
) -> tuple[float, float]:
    """Turn one answer's log priors in `joint` into its scaled joint chances. Gives their total and the log scale."""
    (indptr, indices, counts, _, _), width = rows, table.shape[1]
    for k in range(indptr[d], indptr[d + 1]):
        v = indices[k]
        if not has_logs[v]:
            has_logs[v] = True
            for j in range(width):
                log_table[v, j] = np.log(table[v, j]) if j < topics else 0.0
        for block in range(0, width if counts[k] else 0, LANES):
            store(joint, block, load(joint, block) + counts[k] * load(log_table, v * width + block))
    total, log_scale = 0.0, -np.inf
    for j in range(topics):
        log_scale = max(log_scale, joint[j])
    for j in range(width):
        joint[j] = np.exp(joint[j] - log_scale) if j < topics and joint[j] != -np.inf else 0.0
        total += joint[j]
    return (total, log_scale) if total > 0 else (1.0, log_scale + total)  # impossible, or not a number


@internal
def _share_out(
    rows: Rows,
    first: int,
    last: int,
    joint: np.ndarray,
    totals: np.ndarray,
    word_sums: np.ndarray,
    cell_sums: np.ndarray,
) -> None:
    """Add each answer's weight to its cell and to its words, divided among the topics."""
    (indptr, indices, counts, weights, cells), width = rows, joint.shape[1]
    for block in range(0, width, LANES):
        for d in range(first, last):
            weighted = load(joint, (d - first) * width + block) * (weights[_at(d)] / totals[_at(d)])
            cell = cells[_at(d)] * width + block
            store(cell_sums, cell, load(cell_sums, cell) + weighted)
            for k in range(_at(indptr[_at(d)]), _at(indptr[_at(d + 1)])):
                word = indices[k] * width + block
                store(word_sums, word, load(word_sums, word) + counts[k] * weighted)


@internal
def _by_word(word_probabilities: np.ndarray, width: int) -> np.ndarray:
    """(words, width). The padding repeats the last topic, and counts for nothing since its prior is 0."""
    topics, words = word_probabilities.shape
    table = np.empty((words, width))
    for block in range(0, width, LANES):
        for v in range(words):
            for lane in range(LANES):
                table[v, _at(block + lane)] = word_probabilities[_at(min(block + lane, topics - 1)), v]
    return table


@internal
def _by_topic(table: np.ndarray, topics: int) -> np.ndarray:
    """(topics, words), without the padding."""
    result = np.empty((topics, len(table)))
    for first in range(0, len(table), _BATCH):
        for j in range(topics):
            for v in range(_at(first), _at(min(first + _BATCH, len(table)))):
                result[j, v] = table[v, j]
    return result
