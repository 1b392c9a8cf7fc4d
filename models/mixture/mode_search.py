"""Search the many modes of the mixture of unigrams' posterior. No search can show that its mode is the highest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.mixture.annealing import Tokens, anneal, tokens_of
from surveytopics.models.mixture.em import Mode, climb, pooled_expectation
from surveytopics.models.mixture.matching import match_topics
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.parallel import run_tasks

SEARCHES = 8
SEARCHED_PATTERNS = 20_000
STARTS, ROUNDS = 6, 4  # of each search
SWEEPS = (22, 8)  # warm and cool
MOST_OFFERS = 150  # of a topic to a mode; each costs as the square of the number of topics
SHORT_RUN = 3  # cycles of three EM steps
FINALISTS = 4  # of a search in a sample, which go on to all the answers
# Two modes are distinct if they code this share of the weighted answers differently.
DISTINCT = 0.02
# Starting threads takes longer than a search of fewer counts times topics.
WORTH_THREADS = 30_000


@dataclass(frozen=True, eq=False)
class Rival:
    """Another mode, with its topics matched to those of the highest."""

    mode: Mode
    gap: float  # how far its log posterior is below the highest
    recoded: float  # the share of the weighted answers that it gives to other topics


@dataclass(frozen=True, eq=False)
class Modes:
    best: Mode  # the highest that was found, with topics by falling share
    rivals: tuple[Rival, ...]  # closest in log posterior first
    searches: tuple[Mode, ...]  # where each of the independent searches ended


@dataclass(frozen=True, eq=False)
class Landscape:
    """The posterior of some answers, and the moves from one of its modes to another."""

    patterns: Patterns
    alpha: float | np.ndarray
    eta: float

    def climb(self, shares: np.ndarray, words: np.ndarray, cycles: int = 100, tolerance: float = 1e-6) -> Mode:
        """EM from unnormalised shares and word probabilities."""
        start = shares / shares.sum(), words / words.sum(axis=1, keepdims=True)
        return climb(self.patterns, *start, alpha=self.alpha, eta=self.eta, cycles=cycles, tolerance=tolerance)

    def coding(self, mode: Mode) -> np.ndarray:
        """(patterns, topics): each topic's probability."""
        return pooled_expectation(self.patterns, mode.shares, mode.word_probabilities).responsibilities

    def annealed(
        self, assigned: np.ndarray, topics: int, rng: np.random.Generator, sweeps: tuple[int, int] = SWEEPS
    ) -> Mode:
        """From each pattern's `assigned` topic. EM has only begun."""
        priors = np.zeros(topics) + self.alpha, np.zeros(self.patterns.counts.shape[1]) + self.eta
        counts = anneal(self._tokens, self.patterns.weights, assigned.astype(np.int64), *priors, sweeps, rng)
        return self.climb(*counts, SHORT_RUN)

    def with_topic(self, coding: np.ndarray, members: np.ndarray, rng: np.random.Generator) -> Mode:
        """A new topic takes its `members` from the others, and two are merged, drawn by their posterior odds."""
        parts = np.column_stack([coding * (1 - members[:, None]), members]) * self.patterns.weights[:, None]
        answers, words = parts.sum(axis=0), (self._by_word @ parts).T
        alone, losses = self._score(answers, words), np.full((len(answers), len(answers)), np.inf)
        for j in range(1, len(answers)):
            losses[j, :j] = alone[j] + alone[:j] - self._score(answers[j] + answers[:j], words[j] + words[:j])
        gone, kept = np.unravel_index((losses - rng.gumbel(size=losses.shape)).argmin(), losses.shape)
        answers[kept] += answers[gone]
        words[kept] += words[gone]
        return self.climb(np.delete(answers, gone) + self.alpha, np.delete(words, gone, axis=0) + self.eta, SHORT_RUN)

    def _score(self, answers: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Each topic's part of the log posterior if its answers were certain, up to a constant."""
        answers, words = answers + np.mean(self.alpha), words + self.eta
        sizes = words.sum(axis=1)
        return (words * np.log(words)).sum(axis=1) - sizes * np.log(sizes) + answers * np.log(answers)

    @cached_property
    def _tokens(self) -> Tokens:
        return tokens_of(self.patterns)

    @cached_property
    def _by_word(self) -> csr_array:
        return self.patterns.counts.T.tocsr()


def search_modes(
    patterns: Patterns, topics: int, *, alpha: float = 1.0, eta: float = 1.0, seed: int, searches: int = SEARCHES
) -> Modes:
    """Run independent searches, and improve the highest mode with the others' topics. Cells are ignored."""
    own, *seeds = np.random.SeedSequence(seed).spawn(1 + searches)
    whole, rng = Landscape(patterns, alpha, eta), np.random.default_rng(own)
    searched, words = _thin(whole, rng)
    run = run_tasks if patterns.counts.nnz * topics > WORTH_THREADS else map
    found = sorted(run(partial(_search, searched, topics), seeds), key=_rank)
    found = [_for_all_words(mode, words, patterns) for mode in (_combined(searched, found, rng), *found)]
    finish = partial(_finish, whole, 1e-9 if searched is whole else 1e-7)
    best, *others = sorted(run(finish, found if searched is whole else found[:FINALISTS]), key=_rank)
    best = best.reorder(np.argsort(-best.shares, kind="stable"))
    return Modes(best, _rivals(whole, best, others), tuple(found[1:]))


def _rank(mode: Mode) -> float:
    return -mode.log_posterior


def _search(landscape: Landscape, topics: int, seed: np.random.SeedSequence) -> Mode:
    rng, size = np.random.default_rng(seed), len(landscape.patterns.weights)
    starts = [landscape.annealed(rng.integers(topics, size=size), topics, rng) for _ in range(STARTS)]
    return _combined(landscape, starts, rng)


def _combined(landscape: Landscape, modes: Sequence[Mode], rng: np.random.Generator) -> Mode:
    """The highest of the modes is offered the others' topics, and annealed again.

    A change is kept by Metropolis's rule, so that searches disagree about modes that the data cannot tell apart.
    """
    best, *others = sorted(modes, key=_rank)
    coding, topics = landscape.coding(best), len(best.shares)
    offers = rng.permutation([members for mode in others for members in landscape.coding(mode).T])
    for offered in np.array_split(offers[:MOST_OFFERS], ROUNDS) if topics > 1 else ():
        for members in (*offered, None):
            if members is None:
                trial = landscape.annealed(coding.argmax(axis=1), topics, rng)
            else:
                trial = landscape.with_topic(coding, members, rng)
            if trial.log_posterior > best.log_posterior - rng.exponential():
                best, coding = trial, landscape.coding(trial)
    return landscape.climb(best.shares, best.word_probabilities)


def _thin(landscape: Landscape, rng: np.random.Generator) -> tuple[Landscape, np.ndarray]:
    """A systematic sample in proportion to weight if there are many patterns, and the words that it uses."""
    counts, weights = landscape.patterns.counts, landscape.patterns.weights
    if len(weights) <= SEARCHED_PATTERNS:
        return landscape, np.arange(counts.shape[1])
    sampled = landscape.patterns.sample_weights(SEARCHED_PATTERNS, rng.random())
    rows, fraction = np.flatnonzero(sampled), SEARCHED_PATTERNS / weights.sum()
    words = np.unique(counts[rows].indices)
    # The prior keeps its weight relative to the data, and the words seen once in the sample keep some smoothing.
    eta = max(landscape.eta * fraction * counts.shape[1] / len(words), min(landscape.eta, 0.1))
    return Landscape(Patterns.distinct(counts[rows][:, words], fraction * sampled[rows]), landscape.alpha, eta), words


def _for_all_words(mode: Mode, words: np.ndarray, patterns: Patterns) -> Mode:
    """Words that the search did not see are equally likely under every topic."""
    probabilities = np.full((len(mode.shares), patterns.counts.shape[1]), 1e-12)
    probabilities[:, words] = mode.word_probabilities
    return Mode(mode.shares, probabilities, mode.log_posterior)


def _finish(landscape: Landscape, tolerance: float, mode: Mode) -> Mode:
    return landscape.climb(mode.shares, mode.word_probabilities, 500, tolerance)


def _rivals(landscape: Landscape, best: Mode, others: list[Mode]) -> tuple[Rival, ...]:
    weights = landscape.patterns.weights
    codings, rivals = [landscape.coding(best)], []
    for other in others:
        matched = other.reorder(match_topics(best.word_probabilities, other.word_probabilities))
        coding = landscape.coding(matched)
        recoded = [np.average(np.abs(coding - known).sum(axis=1), weights=weights) / 2 for known in codings]
        if min(recoded) >= DISTINCT:
            codings.append(coding)
            rivals.append(Rival(matched, best.log_posterior - other.log_posterior, float(recoded[0])))
    return tuple(rivals)
