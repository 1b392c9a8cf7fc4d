"""Survey-weighted LDA by collapsed variational EM."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma

from surveytopics.models import lda_kernels
from surveytopics.models.lanes import LANES
from surveytopics.models.lda import LdaTopics, as_counts
from surveytopics.models.patterns import merge_identical, scale_weights
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

ETA = 0.1
_ALPHA_RANGE = (1e-4, 1e3)
_STARTING_ALPHA = 0.1
_SEARCH_SWEEPS = 15
_MOST_SPARE_TOPICS = 40
_SWEEPS_PER_ROUND = 3  # Alpha is updated, and convergence checked, once a round.
_TOLERANCE = 1e-3  # The fraction of tokens that a sweep still moves between topics.
_ALPHA_TOLERANCE = 0.01
_MOST_RESPONSIBILITIES = 120_000_000  # About 1 GB.
_MOST_BLOCKS = 8


@dataclass(frozen=True, eq=False)
class Documents:
    """Documents that have words, and their positive weights."""

    counts: csr_array
    weights: np.ndarray

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    def sample(self, fraction: float, rng: np.random.Generator) -> "Documents":
        """A priority sample (Duffield and others, 2007), which keeps weighted totals in proportion."""
        size = int(np.ceil(fraction * len(self.weights)))
        if size >= len(self.weights):
            return self
        priority = self.weights / (1 - rng.random(len(self.weights)))
        threshold = np.partition(priority, -size - 1)[-size - 1]
        kept = np.flatnonzero(priority > threshold)
        return Documents(as_counts(self.counts[kept]), np.maximum(self.weights[kept], threshold) / max(threshold, 1))


@dataclass(frozen=True, eq=False)
class _State:
    """The arrays that sweeps update in place, with topics padded."""

    documents: Documents
    topics: int
    eta: float
    responsibilities: np.ndarray  # (non-zero counts, topics)
    word_counts: np.ndarray  # (words, topics)
    alpha: np.ndarray


def usable_documents(counts: csr_array, weights: np.ndarray) -> Documents:
    """The documents that say something about the topics."""
    counts, weights = as_counts(counts), np.asarray(weights, dtype=np.float64)
    if weights.shape != counts.shape[:1] or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("LDA needs one finite weight of 0 or more for each document.")
    if not (np.isfinite(counts.data) & (counts.data > 0) & (counts.data == np.floor(counts.data))).all():
        raise InputError("LDA needs counts of words, which are whole numbers of 0 or more.")
    usable = (weights > 0) & (np.diff(counts.indptr) > 0)
    if not usable.any():
        raise InputError("No answer with a positive weight has any words left, so there are no topics to find.")
    return Documents(counts[usable], weights[usable])


def fit_lda(
    counts: csr_array,
    weights: np.ndarray,
    topics: int,
    *,
    alpha: float | None = None,
    eta: float = ETA,
    seed: int,
    max_sweeps: int = 500,
    frequency_weights: bool = False,
) -> LdaTopics:
    """Fit LDA with each document's likelihood raised to its weight.

    Weights are scaled to a mean of 1, unless they are `frequency_weights`, which count copies of a document. Alpha is
    estimated for each topic unless it is given. The search starts with spare topics on a sample and merges the
    most alike, because a start with just enough topics often ends with two true ones in one.
    """
    documents = usable_documents(counts, weights)
    patterns = merge_identical(
        documents.counts, documents.weights if frequency_weights else scale_weights(documents.weights)
    )
    documents = Documents(as_counts(patterns.counts), patterns.weights)
    distinct, entries = len(documents.weights), documents.counts.nnz
    _check_settings(topics, distinct, alpha, eta, max_sweeps)

    rng = np.random.default_rng(seed)
    affordable = _MOST_RESPONSIBILITIES / (entries * (topics + LANES - 1))
    enough = max(1 / 10, 50 * topics / distinct, 3000 * topics / entries)
    word_counts = _search(documents.sample(min(enough, affordable / 8), rng), topics, eta, rng)

    state = _start(documents.sample(affordable, rng), word_counts + eta, alpha or _STARTING_ALPHA, eta)
    sweeps, converged = _iterate(state, max_sweeps, estimate_alpha=alpha is None)
    phi, alphas = smooth_and_order(np.maximum(state.word_counts[:, :topics], 0), state.alpha, eta)
    return LdaTopics(phi, alphas, eta, sweeps, converged, len(state.documents.weights) / distinct)


def smooth_and_order(word_counts: np.ndarray, alpha: np.ndarray, eta: float) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean of phi given `word_counts` (words, topics), and alpha, with the largest topic first."""
    order = np.argsort(-word_counts.sum(axis=0), kind="stable")
    smoothed = word_counts.T[order] + eta
    return smoothed / smoothed.sum(axis=1, keepdims=True), alpha[order]


def _check_settings(topics: int, distinct: int, alpha: float | None, eta: float, max_sweeps: int) -> None:
    limits.refuse_beyond(limits.MAX_TOPICS, topics, "topics", "Ask for fewer.")
    if not 1 <= topics <= distinct:
        raise InputError(f"Cannot fit {topics} topics to {distinct:,} distinct answers. Ask for 1 to {distinct:,}.")
    low, high = _ALPHA_RANGE
    for name, value in (("alpha", alpha), ("eta", eta)):
        if value is not None and not low <= value <= high:
            raise InputError(f"{name} must be between {low:g} and {high:g}, not {value}.")
    if max_sweeps < 1:
        raise InputError(f"The number of sweeps must be at least 1, not {max_sweeps}.")


def _start(documents: Documents, affinities: np.ndarray, alpha: float, eta: float) -> _State:
    """Share each token out in proportion to its word's row of `affinities` (words, topics)."""
    counts, topics = documents.counts, affinities.shape[1]
    responsibilities = lda_kernels.pad_topics(affinities / affinities.sum(axis=1, keepdims=True))
    frequencies = documents.weights @ counts
    alphas = lda_kernels.pad_topics(np.full(topics, alpha))
    return _State(
        documents,
        topics,
        eta,
        responsibilities.take(counts.indices, axis=0),
        responsibilities * frequencies[:, None],
        alphas,
    )


def _iterate(state: _State, max_sweeps: int, *, estimate_alpha: bool) -> tuple[int, bool]:
    """Sweep until little moves; returns the number of sweeps and whether that happened.

    Blocks of documents sweep side by side, each on its own copy of the word counts. The data alone decide the blocks,
    so the number of cores cannot change the result.
    """
    counts, weights = state.documents.counts, state.documents.weights
    worthwhile = counts.nnz // max(20_000, 4 * counts.shape[1])
    cuts = np.linspace(0, counts.nnz, 2 ** int(np.log2(np.clip(worthwhile, 1, _MOST_BLOCKS))) + 1)
    blocks = list(pairwise(np.searchsorted(counts.indptr, cuts)))
    tokens = np.sum(weights * state.documents.lengths)

    def sweep(block: tuple[int, int]) -> np.ndarray:
        starts, local = counts.indptr[block[0] : block[1] + 1], state.word_counts.copy()
        totals = np.einsum("wk->k", local) + state.eta * len(local)
        lda_kernels.sweep(
            starts,
            counts.indices,
            counts.data,
            weights[slice(*block)],
            state.responsibilities,
            local,
            totals,
            state.alpha,
            state.eta,
        )
        return np.subtract(local, state.word_counts, out=local)

    def tables(block: tuple[int, int]) -> np.ndarray:
        starts = counts.indptr[block[0] : block[1] + 1]
        return lda_kernels.count_tables(
            starts, counts.data, weights[slice(*block)], state.responsibilities, state.alpha
        )

    with ThreadPoolExecutor(len(blocks)) as pool:
        each = pool.map if len(blocks) > 1 else map
        for done in range(1, max_sweeps + 1):
            change, *others = each(sweep, blocks)
            for other in others:
                change += other
            state.word_counts[:] += change
            if done % _SWEEPS_PER_ROUND == 0:
                alpha = state.alpha[: state.topics]
                before = alpha.copy()
                if estimate_alpha:
                    alpha[:] = best_alpha(
                        np.sum(list(each(tables, blocks)), axis=0)[: state.topics], alpha, state.documents
                    )
                settled = np.abs(alpha - before).sum() < _ALPHA_TOLERANCE * before.sum()
                if settled and np.abs(change).sum() / 2 < _TOLERANCE * tokens:
                    return done, True
    return max_sweeps, False


def best_alpha(tables: np.ndarray, alpha: np.ndarray, documents: Documents) -> np.ndarray:
    """The M-step for alpha: Minka's fixed point, iterated with the expected `tables` held."""
    weight_by_length = np.bincount(documents.lengths.astype(np.int64), documents.weights)
    lengths = np.flatnonzero(weight_by_length)
    for _ in range(5):
        exposure = np.sum(weight_by_length[lengths] * (digamma(alpha.sum() + lengths) - digamma(alpha.sum())))
        alpha = np.clip(tables / exposure, *_ALPHA_RANGE)
    return alpha


def _search(documents: Documents, topics: int, eta: float, rng: np.random.Generator) -> np.ndarray:
    """Word counts (words, topics) from which to start. Spare topics let small true ones be found."""
    counts = documents.counts
    generous = -(-(topics + min(2 * topics, _MOST_SPARE_TOPICS)) // LANES) * LANES
    state = _start(documents, rng.exponential(size=(counts.shape[1], generous)), _STARTING_ALPHA, eta)
    _iterate(state, _SEARCH_SWEEPS, estimate_alpha=False)
    by_token = state.responsibilities
    by_token *= (counts.data * np.repeat(documents.weights, np.diff(counts.indptr)))[:, None]
    by_document = csr_array((np.ones(counts.nnz), np.arange(counts.nnz), counts.indptr)) @ by_token
    return _merge_alike(state.word_counts, by_document, by_token, topics)


def _merge_alike(by_word: np.ndarray, by_document: np.ndarray, by_token: np.ndarray, topics: int) -> np.ndarray:
    """Merge pairs of topics, cheapest first, until `topics` are left; returns their word counts.

    A merge costs the information that words hold about which of the two topics z a token is in, less what they hold
    within a document: H(z) - H(z | word) - H(z | document) + H(z | word, document). Bhattacharyya overlaps stand in for
    the entropies, so that one matrix product gives all pairs. The cost is relative to the square root of the pair's
    size, or the chance differences between two halves of a large topic would outweigh a small topic.
    """
    parts = by_word, by_document, by_token
    roots = np.concatenate(parts)
    np.sqrt(np.maximum(roots, 0, out=roots), out=roots)
    signs = np.repeat([-1.0, -1.0, 1.0], [len(part) for part in parts])
    overlap = (roots.T * signs) @ roots
    roots = np.ascontiguousarray(roots.T)
    sizes = np.maximum(by_word.sum(axis=0), 1e-12)
    alive = np.ones(len(roots), dtype=bool)
    while alive.sum() > topics:
        pair_size = np.sqrt(np.outer(sizes, sizes))
        cost = np.where(np.triu(np.outer(alive, alive), 1), (pair_size + overlap) / np.sqrt(pair_size), np.inf)
        kept, merged = np.unravel_index(cost.argmin(), cost.shape)
        roots[kept] = np.sqrt(roots[kept] ** 2 + roots[merged] ** 2)
        sizes[kept] += sizes[merged]
        overlap[kept] = overlap[:, kept] = roots @ (signs * roots[kept])
        alive[merged] = False
    return np.square(roots[alive, : len(by_word)].T)
