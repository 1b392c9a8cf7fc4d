"""Drawing a check: each answer's chance, and a sample of fixed size with exactly those chances."""

import numpy as np

_LEAST_RISK = 0.25  # of the mean, so that no answer stands for very many others


def check_chances(weights: np.ndarray, risks: np.ndarray, size: int) -> np.ndarray:
    """In proportion to weight times the root of `risks`, the expected squared errors of coding, and at most 1.

    That makes the sum of the corrected shares' variances smallest.
    """
    priorities = weights * np.sqrt(np.maximum(risks / risks.mean(), _LEAST_RISK))
    chances, free = np.ones(len(weights)), np.ones(len(weights), bool)
    while free.any():
        chances[free] = priorities[free] * (size - np.count_nonzero(~free)) / priorities[free].sum()
        if not (certain := free & (chances > 1 - 1e-9)).any():
            break
        chances[certain], free[certain] = 1, False
    return chances


def risks_of(lengths: np.ndarray, probabilities: np.ndarray | None = None) -> np.ndarray:
    """Long answers hold more codes to get wrong. A coder that gives probabilities also knows where it is unsure."""
    by_length = np.maximum(lengths, 1) / np.maximum(lengths, 1).mean()
    unsure = np.zeros(1) if probabilities is None else (probabilities * (1 - probabilities)).sum(axis=1)
    return (by_length + unsure / unsure.mean()) / 2 if unsure.any() else by_length


def generator_of(seed: int, size: int, left_out: int) -> np.random.Generator:
    """Draws must be independent of each other, also when they are made with one seed."""
    return np.random.default_rng([seed, size, left_out])


def draw_with(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Positions in random order, by systematic sampling from a shuffled list. The chances sum to their number."""
    order = rng.permutation(len(chances))
    ends = np.cumsum(chances[order])
    points = rng.random() + np.arange(round(ends[-1]))
    return rng.permutation(order[np.minimum(np.searchsorted(ends, points), len(order) - 1)])
