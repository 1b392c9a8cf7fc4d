"""The vocabulary of the paper's model: the commonest words one by one, and all the rarer ones as a single term."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

MOST_WORDS = 500
RARE = "(rarer words)"


def choose_terms(counts: csr_array, most: int) -> np.ndarray:
    """Each word's term. Words that equally many answers use stay together, so fewer than `most` may have their own."""
    users = np.bincount(counts.indices, minlength=counts.shape[1])
    if len(users) <= most:
        return np.arange(len(users))
    is_own = users > np.sort(users)[-most - 1]
    return np.where(is_own, np.cumsum(is_own) - 1, is_own.sum())


def term_counts(counts: csr_array, term_of_word: np.ndarray) -> csr_array:
    words = np.arange(counts.shape[1])
    merging = csr_array((np.ones(len(words)), (words, term_of_word[words])), (len(words), term_of_word.max() + 1))
    return csr_array(counts @ merging)


def term_names(words: Sequence[str], term_of_word: np.ndarray) -> list[str]:
    _, first, sizes = np.unique(term_of_word, return_index=True, return_counts=True)
    return np.where(sizes > 1, RARE, np.array(words, dtype=object)[first]).tolist()
