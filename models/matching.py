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
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # Adding 1 keeps every pair an edge. scipy.optimize would do too, but is slow to import.
    return min_weight_full_bipartite_matching(csr_array(1 + affinity), maximize=True)[1]
