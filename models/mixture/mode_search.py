"""Search the many modes of the mixture of unigrams' posterior, by EM from many starts and split-merge moves."""

from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.mixture.em import Mode, climb, pooled_expectation
from surveytopics.models.mixture.kernel import Expectation
from surveytopics.models.mixture.matching import match_topics
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.parallel import run_tasks

SEARCHED_PATTERNS = 20_000
FINALISTS = 4
SHORT_RUN = 6  # cycles of three EM steps
SPLITS_PER_TOPIC = 4
MOVES_PER_ROUND = 4
# Two modes are distinct if they code this share of the weighted answers differently.
DISTINCT = 0.02
# Starting threads takes longer than a search of fewer counts times topics.
WORTH_THREADS = 30_000


@dataclass(frozen=True, eq=False)
class Rival:
    """Another mode, with its topics matched to those of the best."""

    mode: Mode
    gap: float  # how far its log posterior is below the best
    recoded: float  # the share of the weighted answers that it gives to other topics


@dataclass(frozen=True, eq=False)
class Modes:
    best: Mode  # topics by falling share
    rivals: tuple[Rival, ...]  # closest in log posterior first


@dataclass(frozen=True, eq=False)
class _SearchProblem:
    patterns: Patterns
    alpha: float
    eta: float

    def climb(self, shares: np.ndarray, words: np.ndarray, cycles: int = 100, tolerance: float = 1e-6) -> Mode:
        """EM from unnormalised shares and word probabilities."""
        start = shares / shares.sum(), words / words.sum(axis=1, keepdims=True)
        return climb(self.patterns, *start, alpha=self.alpha, eta=self.eta, cycles=cycles, tolerance=tolerance)

    def expect(self, mode: Mode) -> Expectation:
        return pooled_expectation(self.patterns, mode.shares, mode.word_probabilities)

    def part(self, rows: np.ndarray, weights: np.ndarray) -> "_SearchProblem":
        return _SearchProblem(_patterns(self.patterns.counts[rows], weights), self.alpha, self.eta)

    def score(self, answers: float, word_counts: np.ndarray) -> float:
        """One topic's part of EM's lower bound at its maximum, up to a constant."""
        words, share = word_counts + self.eta, answers + self.alpha
        return float((words * np.log(words / words.sum())).sum() + share * np.log(share))


def search_modes(
    patterns: Patterns, topics: int, *, alpha: float = 1.0, eta: float = 1.0, seed: int, starts: int = 20
) -> Modes:
    """Find the best mode and its rivals. Cells are ignored.

    Each start gets a short run. The best few, and one that grows from the best two topics, are improved by
    split-merge moves and then run to convergence.
    """
    thinning, *seeds = np.random.SeedSequence(seed).spawn(2 + starts + FINALISTS)
    problem = _SearchProblem(patterns, alpha, eta)
    searched, words = _thin(problem, np.random.default_rng(thinning))
    run = run_tasks if patterns.counts.nnz * topics > WORTH_THREADS else map

    begun = sorted(run(partial(_begin, searched, topics), seeds[:starts]), key=_rank)
    begun = begun[:FINALISTS]
    if topics > 2:
        # With many topics, small ones settle on long answers first, and the broadest division is then out of reach.
        halves = sorted(run(partial(_begin, searched, 2), seeds[:starts]), key=_rank)[:FINALISTS]
        divided = min((searched.climb(mode.shares, mode.word_probabilities) for mode in halves), key=_rank)
        begun.append(min(run(partial(_extend, searched, divided, topics), seeds[:FINALISTS]), key=_rank))
    finalists = zip(begun, seeds[starts:], strict=False)
    best, *others = sorted(chain(*run(partial(_finish, problem, searched, words), finalists)), key=_rank)
    best = best.reorder(np.argsort(-best.shares, kind="stable"))
    return Modes(best, _rivals(problem, best, others))


def _rank(mode: Mode) -> float:
    return -mode.log_posterior


def _patterns(counts: csr_array, weights: np.ndarray) -> Patterns:
    return Patterns(counts, weights, np.zeros(len(weights), np.int64), np.arange(len(weights)))


def _thin(problem: _SearchProblem, rng: np.random.Generator) -> tuple[_SearchProblem, np.ndarray]:
    """A systematic sample in proportion to weight if there are many patterns, and the words that it uses."""
    counts, weights = problem.patterns.counts, problem.patterns.weights
    if len(weights) <= SEARCHED_PATTERNS:
        return problem, np.arange(counts.shape[1])
    sampled = problem.patterns.sample_weights(SEARCHED_PATTERNS, rng.random())
    rows, fraction = np.flatnonzero(sampled), SEARCHED_PATTERNS / weights.sum()
    words = np.unique(counts[rows].indices)
    # The prior keeps its weight relative to the data, and the words seen once in the sample keep some smoothing.
    eta = max(problem.eta * fraction * counts.shape[1] / len(words), min(problem.eta, 0.1))
    return _SearchProblem(_patterns(counts[rows][:, words], fraction * sampled[rows]), problem.alpha, eta), words


def _begin(problem: _SearchProblem, topics: int, seed: np.random.SeedSequence) -> Mode:
    """Seed each topic with an answer that the earlier topics fit badly, as k-means++ does."""
    rng, counts, weights = np.random.default_rng(seed), problem.patterns.counts, problem.patterns.weights
    corpus = weights @ counts + problem.eta
    corpus /= corpus.sum()
    gain, seeded = np.zeros(len(weights)), []
    for _ in range(topics):
        seeded.append(_lean(corpus, counts, _pick(rng, weights * np.exp(-gain))))
        gain = np.maximum(gain, counts @ np.log(seeded[-1] / corpus))
    return problem.climb(np.ones(topics), np.array(seeded), SHORT_RUN)


def _extend(problem: _SearchProblem, mode: Mode, topics: int, seed: np.random.SeedSequence) -> Mode:
    """Add small topics to a mode, each seeded with one answer."""
    rng, counts, weights = np.random.default_rng(seed), problem.patterns.counts, problem.patterns.weights
    corpus, added = mode.shares @ mode.word_probabilities, topics - len(mode.shares)
    seeded = [_lean(corpus, counts, _pick(rng, weights * counts.sum(axis=1))) for _ in range(added)]
    shares = np.append(mode.shares, np.full(added, 0.01))
    return problem.climb(shares, np.vstack([mode.word_probabilities, *seeded]), SHORT_RUN)


def _pick(rng: np.random.Generator, odds: np.ndarray) -> int:
    running = np.cumsum(odds)
    return int(np.searchsorted(running, rng.random() * running[-1]))


def _lean(words: np.ndarray, counts: csr_array, row: int) -> np.ndarray:
    """Move a word distribution half way to one answer's own."""
    entries, leaning = slice(*counts.indptr[row : row + 2]), words.copy()
    leaning[counts.indices[entries]] += counts.data[entries] / counts.data[entries].sum()
    return leaning / leaning.sum()


def _finish(
    problem: _SearchProblem, searched: _SearchProblem, words: np.ndarray, task: tuple[Mode, np.random.SeedSequence]
) -> list[Mode]:
    """The mode that the moves lead to and, as a likely rival, the one before it, both converged on all the data."""
    path, rng = [searched.climb(task[0].shares, task[0].word_probabilities)], np.random.default_rng(task[1])
    topics = len(path[0].shares)
    while topics > 1 and len(path) <= 3 * topics and (better := _split_and_merge(searched, path[-1], rng)):
        path.append(better)
    finished = []
    for mode in path[-2:] if searched is problem else path[-1:]:
        # Words that the search did not see are equally likely under every topic.
        start = np.full((topics, problem.patterns.counts.shape[1]), 1e-12)
        start[:, words] = mode.word_probabilities
        finished.append(problem.climb(mode.shares, start, 500, 1e-9 if searched is problem else 1e-7))
    return finished


def _split_and_merge(problem: _SearchProblem, mode: Mode, rng: np.random.Generator) -> Mode | None:
    """Try the most promising ways to merge two topics and split one (after Ueda and others, 2000)."""
    expected = problem.expect(mode)
    weights, posterior = problem.patterns.weights, expected.responsibilities
    answers, word_counts = expected.cell_counts[0] + problem.alpha, expected.word_counts
    merges = _merges(problem, expected)
    splits = [_split(problem, weights * column, rng) for column in posterior.T]

    # A move is its promise, the topics to merge, the topics to share out afresh, and their two halves.
    moves: list[tuple[float, list[int], list[int], Mode]] = [
        (gain - loss, list(pair), [topic], halves)
        for loss, pair in merges
        for topic, (gain, halves) in enumerate(splits)
        if topic not in pair
    ]
    moves = sorted(moves, key=lambda move: -move[0])[: MOVES_PER_ROUND - 1]
    # Sharing out one pair afresh is the only move that two topics allow.
    closest = list(merges[0][1])
    moves.append((0.0, [], closest, _split(problem, weights * posterior[:, closest].sum(axis=1), rng)[1]))

    for _, merged, divided, halves in moves:
        groups = [[topic] for topic in range(len(answers)) if topic not in merged + divided] + [merged] * bool(merged)
        shares = [*(answers[group].sum() for group in groups), *halves.shares * answers[divided].sum()]
        words = [*(word_counts[group].sum(axis=0) + problem.eta for group in groups), *halves.word_probabilities]
        trial = problem.climb(np.array(shares), np.array(words), SHORT_RUN)
        if trial.log_posterior > mode.log_posterior + 0.1:
            return problem.climb(trial.shares, trial.word_probabilities)
    return None


def _merges(problem: _SearchProblem, expected: Expectation) -> list[tuple[float, tuple[int, ...]]]:
    """Each topic with the one that shares most of its answers, and the loss from merging them, smallest first."""
    weights, posterior = problem.patterns.weights, expected.responsibilities
    answers, word_counts = expected.cell_counts[0], expected.word_counts
    overlap = (posterior.T * weights) @ posterior
    np.fill_diagonal(overlap, -1)
    merges = []
    for pair in {tuple(sorted((topic, int(other)))) for topic, other in enumerate(overlap.argmax(axis=1))}:
        both = list(pair)
        apart = sum(problem.score(answers[j], word_counts[j]) + _entropy(weights, posterior[:, j]) for j in pair)
        together = problem.score(answers[both].sum(), word_counts[both].sum(axis=0))
        merges.append((apart - together - _entropy(weights, posterior[:, both].sum(axis=1)), pair))
    return sorted(merges)


def _entropy(weights: np.ndarray, probabilities: np.ndarray) -> float:
    return float(-(weights * probabilities * np.log(probabilities + 1e-300)).sum())


def _split(problem: _SearchProblem, weights: np.ndarray, rng: np.random.Generator) -> tuple[float, Mode]:
    """The best of a few two-topic fits to one topic's answers, and its gain on the scale of the merges' losses."""
    rows = np.flatnonzero(weights >= min(0.01 * problem.patterns.weights.min(), weights.max()))
    part = problem.part(rows, weights[rows])
    counts, weights = part.patterns.counts, part.patterns.weights
    word_counts = weights @ counts
    parent = (word_counts + problem.eta) / (word_counts + problem.eta).sum()
    seeds = [_lean(parent, counts, _pick(rng, weights)) for _ in range(SPLITS_PER_TOPIC)]
    best = min((part.climb(np.array([0.8, 0.2]), np.array([parent, seeded]), 3) for seeded in seeds), key=_rank)
    total = weights.sum() + 2 * problem.alpha
    return best.log_posterior + total * np.log(total) - problem.score(weights.sum(), word_counts), best


def _rivals(problem: _SearchProblem, best: Mode, others: list[Mode]) -> tuple[Rival, ...]:
    weights = problem.patterns.weights
    codings, rivals = [problem.expect(best).responsibilities], []
    for other in others:
        matched = other.reorder(match_topics(best.word_probabilities, other.word_probabilities))
        coding = problem.expect(matched).responsibilities
        recoded = [np.average(np.abs(coding - known).sum(axis=1), weights=weights) / 2 for known in codings]
        if min(recoded) >= DISTINCT:
            codings.append(coding)
            rivals.append(Rival(matched, best.log_posterior - other.log_posterior, float(recoded[0])))
    return tuple(rivals)
