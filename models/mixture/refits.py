"""How far a mixture's topics would move: in another search of the same answers, and in another sample."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from surveytopics.models.mixture.em import Mode
from surveytopics.models.mixture.matching import match_topics, overlaps
from surveytopics.models.mixture.mode_search import SWEEPS, WORTH_THREADS, Landscape
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.parallel import run_tasks

# The Jaccard index from which a topic has returned. At a half, one that is merged with its equal would still count.
SAME_ANSWERS = 2 / 3
REPLICATES = (20, 100)  # the fewest, for a very large survey or vocabulary, and the usual number
_BUDGET = 20_000_000  # replicates times topics times patterns or words


def returns(landscape: Landscape, topics: Mode, searches: Sequence[Mode]) -> np.ndarray:
    """For each of the `topics`, the share of the searches that have a topic with mostly the same answers."""
    ours, *theirs = (landscape.coding(mode).argmax(axis=1) for mode in (topics, *searches))
    closest = [overlaps(ours, main, landscape.patterns.weights, len(topics.shares)).max(axis=1) for main in theirs]
    return (np.array(closest) >= SAME_ANSWERS).mean(axis=0)


def bootstrap_words(
    landscape: Landscape, topics: Mode, resample: Callable[[np.random.Generator], np.ndarray], seed: int
) -> np.ndarray:
    """(replicates, topics, words): the word probabilities, fitted again under the patterns' weights from `resample`.

    Each replicate repeats the search's last steps, the cool sweeps and EM. With EM alone, long answers would stay in
    the topics that have learnt their words, and the replicates would vary too little.
    """
    counts, count = landscape.patterns.counts, len(topics.shares)
    replicates = int(np.clip(_BUDGET // (count * max(counts.shape)), *REPLICATES))
    refit = partial(_refit, landscape, topics, landscape.coding(topics).argmax(axis=1), resample)
    run = run_tasks if counts.nnz * count > WORTH_THREADS else map
    return np.array(list(run(refit, np.random.SeedSequence([seed, 1]).spawn(replicates))))


def _refit(
    landscape: Landscape,
    topics: Mode,
    assigned: np.ndarray,
    resample: Callable[[np.random.Generator], np.ndarray],
    seed: np.random.SeedSequence,
) -> np.ndarray:
    rng = np.random.default_rng(seed)
    weights = resample(rng)
    rows = np.flatnonzero(weights)
    resampled = replace(landscape, patterns=Patterns.distinct(landscape.patterns.counts[rows], weights[rows]))
    begun = resampled.annealed(assigned[rows], len(topics.shares), rng, (0, SWEEPS[1]))
    words = resampled.climb(begun.shares, begun.word_probabilities).word_probabilities
    return words[match_topics(topics.word_probabilities, words)].astype(np.float32)
