"""Match topic labels, which a mixture's likelihood leaves arbitrary."""

import numpy as np
from scipy.sparse import csr_array


def overlaps(first: np.ndarray, second: np.ndarray, weights: np.ndarray, topics: int) -> np.ndarray:
    """(topics of `first`, topics of `second`): the weighted Jaccard index of their answers."""
    both = csr_array((weights, (first, second)), (topics, second.max() + 1)).toarray()
    return both / np.maximum(both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both, 1e-300)


def match_topics(reference: np.ndarray, word_probabilities: np.ndarray) -> np.ndarray:
    """The order in which the rows of `word_probabilities` lie closest to those of `reference`, both (topics, words).

    Closest means the smallest sum of squared Hellinger distances.
    """
    affinity = np.sqrt(reference) @ np.sqrt(word_probabilities).T
    nearest = affinity.argmax(axis=1)
    if len(set(nearest)) == len(nearest):
        return nearest
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(affinity, maximize=True)[1]


class RunningMatch:
    """Match each of a series of (topics, words) tables to the sum of those before it.

    A fixed reference would scatter any topic that it lacks over several labels, and make a chain look well mixed.
    """

    def __init__(self) -> None:
        self.total: np.ndarray | None = None

    def order(self, table: np.ndarray) -> np.ndarray:
        return self.orders(table[None])[0]

    def orders(self, tables: np.ndarray) -> np.ndarray:
        """The orders of several tables, each against the sum before the first of them."""
        reference = tables[0] if self.total is None else self.total
        affinities = np.sqrt(tables) @ np.sqrt(reference).T.astype(tables.dtype)
        orders = np.tile(np.arange(len(reference)), (len(tables), 1))
        moved = np.flatnonzero((affinities.argmax(axis=1) != orders).any(axis=1))
        total = tables.sum(axis=0, dtype=np.float64)
        for place in moved:
            orders[place] = match_topics(reference, tables[place])
            total += tables[place, orders[place]] - tables[place]
        self.total = np.maximum(total, 0) + (0 if self.total is None else self.total)
        return orders
