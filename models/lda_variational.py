"""Survey-weighted LDA by collapsed variational EM, finished by sampling."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.lda import LdaTopics, as_counts, document_log_likelihoods, kernels
from surveytopics.models.lda.documents import ALPHA_RANGE, Documents, best_alpha, smooth_and_order, usable_documents
from surveytopics.models.lda.sampler import sample_topics
from surveytopics.models.mixture.lanes import LANES
from surveytopics.models.mixture.patterns import merge_identical, scale_weights
from surveytopics.models.parallel import local_cores
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

ETA = 0.1  # Unless eta is given, only the variational start has this one.
MAX_SWEEPS = 500
_STARTING_ALPHA = 0.1
_SEARCH_ALPHA = 0.3  # Larger, so that short documents do not settle on their first topic.
_SEARCH_SWEEPS = 15
_MOST_SPARE_TOPICS = 40
_SWEEPS_PER_ROUND = 3  # Alpha is updated, and convergence checked, once a round.
_TOLERANCE = 0.01  # The fraction of tokens that a sweep still moves between topics.
_ALPHA_TOLERANCE = 0.1
_MOST_RESPONSIBILITIES = 120_000_000  # About 1 GB.
_MOST_BLOCKS = 8
_SHORT_DOCUMENT = 20  # The mean number of tokens under which topics are in doubt, and sampling mixes slowly.
_SWEEPS_IF_LONG, _SWEEPS_IF_SHORT, _MOST_FINISHING_SWEEPS = 30, 80, 1500
_TOKEN_VISITS = 6_000_000  # What a small sample of short documents gets, in further sweeps.
_STARTS = 4


@dataclass(frozen=True, eq=False)
class _State:
    """The arrays that sweeps update in place, with topics padded."""

    documents: Documents
    topics: int
    eta: float
    responsibilities: np.ndarray  # (non-zero counts, topics)
    word_counts: np.ndarray  # (words, topics)
    alpha: np.ndarray


def fit_lda(
    counts: csr_array,
    weights: np.ndarray,
    topics: int,
    *,
    alpha: float | None = None,
    eta: float | None = None,
    seed: int,
    max_sweeps: int = MAX_SWEEPS,
    frequency_weights: bool = False,
    thorough: bool = True,
) -> LdaTopics:
    """Fit LDA with each document's likelihood raised to its weight.

    Weights are scaled to a mean of 1, unless they are `frequency_weights`, which count copies of a document. Alpha is
    estimated for each topic and eta for each word, unless they are given.

    Variational updates treat the topics of a document's tokens, and of a rare word's, as independent, which inflates
    small topics. So they only find a start for sweeps that sample the tokens' topics (stochastic EM). Short
    documents leave the topics in most doubt, so if `thorough` they get the best of several starts, and more sweeps.
    """
    usable = usable_documents(counts, weights)
    patterns = merge_identical(usable.counts, usable.weights if frequency_weights else scale_weights(usable.weights))
    repeats = patterns.weights if frequency_weights else patterns.repeats
    documents = Documents(as_counts(patterns.counts), patterns.weights, repeats)
    _check_settings(topics, len(repeats), alpha, eta, max_sweeps)

    rng = np.random.default_rng(seed)
    fitted = documents.sample(_MOST_RESPONSIBILITIES / (documents.counts.nnz * (topics + LANES - 1)), rng)
    short = np.average(fitted.lengths, weights=fitted.weights) < _SHORT_DOCUMENT
    tokens, start_eta = np.sum(repeats * documents.lengths), ETA if eta is None else eta

    def sampled(part: Documents, found: LdaTopics, sweeps: int, rng: np.random.Generator) -> LdaTopics:
        if not (found.converged or thorough):
            return found
        finished, _ = sample_topics(part, found, sweeps, rng, fit_alpha=alpha is None, fit_eta=eta is None)
        return replace(finished, sweeps=found.sweeps + sweeps)

    def from_new_start(part: Documents, sweeps: int, rng: np.random.Generator) -> LdaTopics:
        return sampled(part, _variational_fit(part, topics, alpha, start_eta, max_sweeps, rng), sweeps, rng)

    if short and thorough:
        sweeps = int(np.clip(_TOKEN_VISITS / tokens, _SWEEPS_IF_SHORT, _MOST_FINISHING_SWEEPS))
        part = fitted.sample(_enough_for(topics, fitted), rng)
        trial = partial(from_new_start, part, max(sweeps // (2 * _STARTS), _SWEEPS_IF_SHORT))
        with ThreadPoolExecutor(local_cores()) as pool:
            trials = list(pool.map(trial, rng.spawn(_STARTS)))
        best = max(trials, key=lambda each: np.sum(part.weights * document_log_likelihoods(each, part.counts)))
        found = sampled(fitted, best, sweeps, rng)
    else:
        found = from_new_start(fitted, _SWEEPS_IF_SHORT if short else _SWEEPS_IF_LONG, rng)
    return replace(found, fitted_fraction=len(fitted.weights) / len(repeats))


def _enough_for(topics: int, documents: Documents) -> float:
    """The fraction of the documents in which the topics can be found."""
    return max(1 / 10, 40 * topics / len(documents.weights), 3000 * topics / documents.counts.nnz)


def _variational_fit(
    documents: Documents, topics: int, alpha: float | None, eta: float, max_sweeps: int, rng: np.random.Generator
) -> LdaTopics:
    distinct, enough = len(documents.weights), _enough_for(topics, documents)
    affordable = _MOST_RESPONSIBILITIES / (documents.counts.nnz * (topics + LANES - 1))
    word_counts = _search(documents.sample(min(enough, affordable / 8), rng), topics, eta, rng) + eta

    by_size = _STARTING_ALPHA * topics * word_counts.sum(axis=0) / word_counts.sum()
    state = _start(documents, word_counts, by_size if alpha is None else np.full(topics, alpha), eta)
    # A pass for alpha costs several sweeps, and a sample is enough for so few parameters.
    for_alpha = Documents(documents.counts, documents.sample_weights(max(1 / 10, 300 * topics / distinct), rng))
    sweeps, converged = _iterate(state, max_sweeps, for_alpha if alpha is None else None)
    estimates = smooth_and_order(np.maximum(state.word_counts[:, :topics], 0), state.alpha, eta)
    return LdaTopics(*estimates, eta, sweeps, converged, 1.0)


def _check_settings(topics: int, distinct: int, alpha: float | None, eta: float | None, max_sweeps: int) -> None:
    limits.refuse_beyond(limits.MAX_TOPICS, topics, "topics", "Ask for fewer.")
    if not 1 <= topics <= distinct:
        raise InputError(f"Cannot fit {topics} topics to {distinct:,} distinct answers. Ask for 1 to {distinct:,}.")
    low, high = ALPHA_RANGE
    for name, value in (("alpha", alpha), ("eta", eta)):
        if value is not None and not low <= value <= high:
            raise InputError(f"{name} must be between {low:g} and {high:g}, not {value}.")
    if max_sweeps < 1:
        raise InputError(f"The number of sweeps must be at least 1, not {max_sweeps}.")


def _start(documents: Documents, affinities: np.ndarray, alpha: np.ndarray, eta: float) -> _State:
    """Share each token out in proportion to its word's row of `affinities` (words, topics)."""
    by_word = kernels.pad_topics(affinities / affinities.sum(axis=1, keepdims=True))
    responsibilities = by_word.take(documents.counts.indices, axis=0)
    by_word *= (documents.weights @ documents.counts)[:, None]
    return _State(documents, len(alpha), eta, responsibilities, by_word, kernels.pad_topics(alpha))


def _iterate(state: _State, max_sweeps: int, for_alpha: Documents | None) -> tuple[int, bool]:
    """Sweep until little moves; returns the number of sweeps and whether that happened. Alpha is fitted to `for_alpha`.

    Blocks of documents sweep side by side, each on its own copy of the word counts. The data alone decide the blocks,
    so the number of cores cannot change the result.
    """
    counts, weights = state.documents.counts, state.documents.weights
    worthwhile = counts.nnz // max(15_000, 3 * counts.shape[1])
    cuts = np.linspace(0, counts.nnz, 2 ** int(np.log2(np.clip(worthwhile, 1, _MOST_BLOCKS))) + 1)
    blocks = [(counts.indptr[a : b + 1], slice(a, b)) for a, b in pairwise(np.searchsorted(counts.indptr, cuts))]
    copies = np.empty((len(blocks), *state.word_counts.shape))
    totals = state.word_counts.sum(axis=0) + state.eta * counts.shape[1]
    tokens = np.sum(weights * state.documents.lengths)
    alpha = state.alpha[: state.topics]

    def sweep(block: int) -> None:
        starts, rows = blocks[block]
        copies[block] = state.word_counts
        arrays = starts, counts.indices, counts.data, weights[rows], state.responsibilities, copies[block]
        kernels.sweep(*arrays, totals.copy(), state.alpha, state.eta)

    def tables(sample: Documents, block: int) -> np.ndarray:
        starts, rows = blocks[block]
        return kernels.count_tables(starts, counts.data, sample.weights[rows], state.responsibilities, state.alpha)

    threads = min(len(blocks), local_cores())
    with ThreadPoolExecutor(threads) as pool:
        each = pool.map if threads > 1 else map
        for done in range(1, max_sweeps + 1):
            list(each(sweep, range(len(blocks))))
            moved = kernels.pool_changes(copies, state.word_counts, totals)
            if done % _SWEEPS_PER_ROUND == 0:
                before = alpha.copy()
                if for_alpha:
                    expected = sum(each(partial(tables, for_alpha), range(len(blocks))), np.zeros_like(state.alpha))
                    alpha[:] = best_alpha(expected[: state.topics], alpha, for_alpha)
                drift = np.abs(alpha - before).sum() / before.sum()
                if moved < _TOLERANCE * tokens and drift < _ALPHA_TOLERANCE:
                    return done, True
    return max_sweeps, False


def _search(documents: Documents, topics: int, eta: float, rng: np.random.Generator) -> np.ndarray:
    """Word counts (words, topics) from which to start. Spare topics, later merged, let small true ones be found."""
    used = documents.counts.sum(axis=0) > 0
    counts = as_counts(documents.counts[:, used])
    generous = -(-(topics + min(2 * topics, _MOST_SPARE_TOPICS)) // LANES) * LANES
    affinities = rng.standard_exponential((counts.shape[1], generous))
    state = _start(Documents(counts, documents.weights), affinities, np.full(generous, _SEARCH_ALPHA), eta)
    _iterate(state, _SEARCH_SWEEPS, for_alpha=None)

    tokens = counts.data * np.repeat(documents.weights, np.diff(counts.indptr))
    by_document = csr_array((tokens, np.arange(counts.nnz), counts.indptr)) @ state.responsibilities
    some = slice(None, None, max(1, counts.nnz // (100 * generous)))
    groups = _merge_alike(state.word_counts, by_document, state.responsibilities[some] * tokens[some, None], topics)
    word_counts = np.zeros((len(used), topics))
    word_counts[used] = np.maximum(state.word_counts @ csr_array(groups[:, None] == np.unique(groups)), 0)
    return word_counts


def _merge_alike(by_word: np.ndarray, by_document: np.ndarray, by_token: np.ndarray, topics: int) -> np.ndarray:
    """Merge pairs of topics, cheapest first, until `topics` are left; returns the group of each.

    A merge costs the information that words hold about which of the two topics z a token is in, less what they hold
    within a document: H(z) - H(z | word) - H(z | document) + H(z | word, document). Bhattacharyya overlaps stand in for
    the entropies, since they take no logarithms. The cost grows only with the square root of the pair's size, or the
    chance differences between two halves of a large topic would outweigh a small topic.
    """
    roots = [np.sqrt(np.maximum(part, 1e-12, dtype=np.float32)).T.copy() for part in (by_word, by_document, by_token)]
    products = np.array([kernels.products(root, root) for root in roots])
    groups = np.arange(by_word.shape[1])
    for _ in range(len(groups) - topics):
        norms = np.sqrt(np.einsum("pkk->pk", products))
        words, documents, tokens = products / (norms[:, :, None] * norms[:, None, :])
        cost = (1 - words - documents + tokens) * np.sqrt(np.outer(norms[0], norms[0]))
        alive = groups == np.arange(len(groups))
        kept, merged = np.unravel_index(np.where(np.triu(np.outer(alive, alive), 1), cost, np.inf).argmin(), cost.shape)
        groups[groups == merged] = kept
        for root, product in zip(roots, products, strict=True):
            root[kept] = np.sqrt(root[kept] ** 2 + root[merged] ** 2)
            product[kept] = product[:, kept] = kernels.products(root[kept : kept + 1], root)[0]
    return groups
