"""The inner loops that read documents with the topics held fixed, in double precision."""

import numpy as np
from numba import njit

from surveytopics.models.mixture.lanes import LANES, add_up, load, spread, store

kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})


def pad_topics(array: np.ndarray) -> np.ndarray:
    """A contiguous copy with zeros added to the last axis, up to a multiple of LANES."""
    padded = np.zeros((*array.shape[:-1], -(-array.shape[-1] // LANES) * LANES))
    padded[..., : array.shape[-1]] = array
    return padded


@kernel
def infer(
    starts: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    phi: np.ndarray,
    alpha: np.ndarray,
    passes: int,
    tolerance: float,
) -> np.ndarray:
    """Each document's expected tokens in each topic, by CVB0 updates. `phi` (words, topics) and `alpha` are padded."""
    width = len(alpha)
    expected = np.zeros((len(starts) - 1, width))
    responsibilities = np.empty((np.diff(starts).max(), width))
    joint, before = np.empty(width), np.empty(width)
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
                        others += load(expected, at + k) - load(responsibilities, row + k)
                    store(joint, k, others * load(phi, words[i] * width + k))
                    summed += load(joint, k)
                inverse = 1 / add_up(summed)
                for k in range(0, width, LANES):
                    new = load(joint, k) * inverse
                    change = new - load(responsibilities, row + k)
                    store(responsibilities, row + k, new)
                    store(expected, at + k, load(expected, at + k) + counts[i] * change)
            moved = 0.0
            for k in range(width):
                moved += abs(expected[d, k] - before[k])
            if moved <= tolerance * length:
                break
    return expected


@kernel
def predict(
    starts: np.ndarray, words: np.ndarray, counts: np.ndarray, phi: np.ndarray, theta: np.ndarray
) -> np.ndarray:
    """Each document's log-probability given its proportions."""
    values = np.zeros(len(theta))
    for d in range(len(theta)):
        for i in range(starts[d], starts[d + 1]):
            probability = 0.0
            for k in range(theta.shape[1]):
                probability += theta[d, k] * phi[words[i], k]
            values[d] += counts[i] * np.log(probability)
    return values


@kernel
def predict_in_turn(
    starts: np.ndarray, words: np.ndarray, counts: np.ndarray, phi: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """Each document's log-probability by assumed-density filtering.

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
