"""Match topic labels, which a mixture's likelihood leaves arbitrary."""

import numpy as np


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
        order = np.arange(len(table)) if self.total is None else match_topics(self.total, table)
        self.total = table[order] if self.total is None else self.total + table[order]
        return order
