"""Distinct answers with their summed weights: the form in which every mixture model reads its data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Patterns:
    """Merging is exact, because a weight is an exponent on the likelihood that identical answers share."""

    counts: csr_array  # (patterns, words)
    weights: np.ndarray  # (patterns,)
    cells: np.ndarray  # (patterns,), zeros without covariates
    of_answer: np.ndarray  # (answers,), the pattern of each answer

    @classmethod
    def distinct(cls, counts: csr_array, weights: np.ndarray) -> "Patterns":
        """Of rows that need no merging."""
        return cls(counts, weights, np.zeros(len(weights), np.int64), np.arange(len(weights)))

    @cached_property
    def examples(self) -> np.ndarray:
        """The first answer of each pattern."""
        return np.unique(self.of_answer, return_index=True)[1]

    @cached_property
    def repeats(self) -> np.ndarray:
        """How many answers each pattern stands for."""
        return np.bincount(self.of_answer, minlength=len(self.weights))

    def sample_weights(self, most: int, start: float) -> np.ndarray:
        """The weights, or if there are more than `most`, those of a systematic sample in proportion to them.

        `start`, from 0 to 1, places the sample. Patterns outside it get 0, and the total stays the same.
        """
        if len(self.weights) <= most:
            return self.weights
        step = self.weights.sum() / most
        return step * np.diff(np.floor(np.cumsum(self.weights) / step + start), prepend=0)


def scale_weights(weights: np.ndarray) -> np.ndarray:
    """Scale weights to sum to their number, as the paper does.

    They are rounded to seven digits: a sampler would blow up the last bits, which depend on the weights' unit.
    """
    relative = np.asarray(weights, dtype=np.float64) / np.max(weights)
    rounded = relative.astype(np.float32).astype(np.float64)
    return rounded * (len(rounded) / np.sort(rounded).sum())


def merge_identical(counts: csr_array, weights: np.ndarray, cells: np.ndarray | None = None) -> Patterns:
    """Merge answers that have the same counts and cell. The result does not depend on the order of the answers."""
    counts = csr_array(counts, dtype=np.float64, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    weights = np.asarray(weights, dtype=np.float64)
    cells = np.zeros(len(weights), np.int64) if cells is None else np.asarray(cells, dtype=np.int64)

    # Rows of one length come together, which makes the kernel's loops predictable.
    order = np.lexsort((weights, cells, _row_hashes(counts), np.diff(counts.indptr)))
    counts, cells = counts[order], cells[order]
    # The hash only brings equal rows together; their contents decide.
    is_new = np.ones(len(order), dtype=bool)
    is_new[1:] = (np.diff((counts[1:] != counts[:-1]).indptr) > 0) | (cells[1:] != cells[:-1])
    pattern = np.cumsum(is_new) - 1
    of_answer = np.empty_like(pattern)
    of_answer[order] = pattern
    return Patterns(counts[np.flatnonzero(is_new)], np.bincount(pattern, weights[order]), cells[is_new], of_answer)


def _row_hashes(counts: csr_array) -> np.ndarray:
    entries = _scramble(_scramble(counts.indices.astype(np.uint64) + np.uint64(1)) ^ counts.data.view(np.uint64))
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(entries)])
    return np.diff(running[counts.indptr])


def _scramble(bits: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser."""
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(multiplier)
    return bits ^ (bits >> np.uint64(31))
