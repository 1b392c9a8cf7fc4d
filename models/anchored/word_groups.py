"""Groups of words that keep each other's company as the words of a single topic would."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

# The allowance for sampling error, in pairs. More would join the items that people merely list together.
_MOST_ERROR = 3.0


def sum_columns(counts: csr_array, groups: Sequence[Sequence[int]]) -> csr_array:
    """A column for each group of words, and a last one for all other words."""
    group_of_word = np.full(counts.shape[1], len(groups))
    for position, words in enumerate(groups):
        group_of_word[list(words)] = position
    summed = csr_array(
        (counts.data.copy(), group_of_word[counts.indices], counts.indptr.copy()), (counts.shape[0], len(groups) + 1)
    )
    summed.sum_duplicates()
    return summed


def companions(counts: csr_array, repeats: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For words in columns 0 to n - 2 (the last holds all others): pairs, and two sizes of each word.

    `pairs[a, b]` gives each use of a one companion, divided among the other words of its answer. The first size
    counts the uses that have a companion. The second is at least what the word's frequency would lead one to expect,
    so that a word that mostly stands alone is not judged by its few companions.
    """
    lengths = counts.sum(axis=1)
    accompanied = repeats * (lengths > 1)
    pairs = (counts.T @ (counts * (accompanied / np.maximum(lengths - 1, 1))[:, None])).toarray()
    np.fill_diagonal(pairs, 0)
    sizes, uses = accompanied @ counts, repeats @ counts
    return pairs, sizes, np.maximum(sizes, uses * sizes.sum() / uses.sum()) + 1


def group_words(counts: csr_array, repeats: np.ndarray, cohesion: float) -> list[list[int]]:
    """Partition the columns but the last, by agglomeration.

    If groups A and B are the two halves of one topic, then P(companion in B | A) + P(companion in A | B) is near 1.
    A group is accepted if every merge inside it, scaled up to the group's size, reaches `cohesion` above chance.
    A topic with many equally common words is therefore found, although no two of them are often together.
    """
    pairs, sizes, expected = companions(counts, repeats)
    total = sizes.sum() + 1e-9
    excess, pairs = (pairs - np.outer(sizes, sizes) / total)[:-1, :-1], pairs[:-1, :-1]
    sizes, expected = sizes[:-1], expected[:-1] - 1

    def strengths(rows: np.ndarray | int) -> np.ndarray:
        # Half a standard error is taken off, so that one chance meeting of two rare words counts for little.
        return (excess[rows] - np.sqrt(pairs[rows]) / 2) * (1 / (expected[rows, None] + 1) + 1 / (expected + 1))

    words = np.arange(len(sizes))
    strength = strengths(words)
    np.fill_diagonal(strength, -np.inf)
    members, accepted = [[word] for word in words.tolist()], [[[word]] for word in words.tolist()]
    weakest, active = np.full(len(words), np.inf), np.ones(len(words), bool)
    while strength.size:
        a, b = divmod(int(strength.argmax()), len(words))
        if strength[a, b] <= 0:
            break
        # A merge counts against its group only as far as it is surely weak.
        at_most = excess[a, b] + min(np.sqrt(pairs[a, b]), _MOST_ERROR)
        weakest[a] = min(weakest[a], weakest[b], at_most / (expected[a] + 1) / (expected[b] + 1))
        for vector in (sizes, expected):
            vector[a] += vector[b]
        for matrix in (pairs, excess):
            matrix[:, a] = matrix[a] = matrix[a] + matrix[b]
        members[a], active[b] = members[a] + members[b], False
        coheres = weakest[a] * expected[a] >= cohesion * (1 - sizes[a] / total) and strength[a, b] > cohesion / 2
        accepted[a] = [members[a]] if coheres else accepted[a] + accepted[b]
        strength[a] = strength[:, a] = np.where(active & (words != a), strengths(a), -np.inf)
        strength[b] = strength[:, b] = -np.inf
    return [group for root in np.flatnonzero(active) for group in accepted[root]]
