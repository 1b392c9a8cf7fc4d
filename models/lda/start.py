"""Topics and priors from which to start sampling, by zero-order collapsed variational updates (CVB0)."""

import numpy as np
from numba import njit

from surveytopics.models.lda import LdaTopics, rows
from surveytopics.models.lda.batches import MOST_IN_BATCH, Batches, Counts, in_batches
from surveytopics.models.lda.documents import Documents, best_alpha, smooth_and_order
from surveytopics.models.lda.kernels import kernel
from surveytopics.models.lda.rows import Width, load, maximum, store, total
from surveytopics.models.lda.word_prior import word_prior_posterior

_STARTING_ALPHA = _STARTING_ETA = 0.1
_SEARCH_ALPHA = 0.3  # Larger, so that short documents do not settle on their first topic.
_SEARCH_SWEEPS = 15
_MOST_SPARE_TOPICS = 40
_SWEEPS_PER_ROUND = 3  # The priors are updated, and convergence is checked, once a round.
_TOLERANCE = 0.01  # The fraction of tokens that a sweep still moves between topics.
_ALPHA_TOLERANCE = 0.1


class Cvb0:
    """Each non-zero count's responsibilities, which are the chances of its topics, and the counts that follow."""

    def __init__(self, documents: Documents, affinities: np.ndarray, alpha: np.ndarray, eta: float | None) -> None:
        """Share each token out in proportion to its word's row of `affinities` (words, topics)."""
        counts, topics = documents.counts, len(alpha)
        self.documents, self.width = documents, rows.width_for(topics)
        self.alpha, self.eta = alpha, np.full(counts.shape[1], float(eta or _STARTING_ETA))
        self.entries, self.counts = in_batches(counts, documents.weights), Counts.zeros(counts.shape, topics)
        self.responsibilities, self.joint = rows.zeros(counts.nnz, topics), rows.zeros(MOST_IN_BATCH, topics)
        _share_out(self.entries, self.responsibilities, self.counts, rows.padded(affinities), self.width)

    def sweep(self) -> None:
        priors = rows.padded(self.alpha), self.eta.astype(np.float32), self.eta.sum()
        _sweep(self.entries, self.responsibilities, self.counts, *priors, self.joint, self.width)

    def update_priors(self, *, fit_alpha: bool, fit_eta: bool) -> None:
        if fit_alpha:
            tables, _ = self._tables(self.entries.documents, len(self.documents.weights), self.alpha)
            self.alpha = best_alpha(np.einsum("d,dk->k", self.documents.weights, tables), self.alpha, self.documents)
        if fit_eta:
            tables, tokens = self._tables(self.entries.words, len(self.eta), self.eta[:, None])
            whole = np.rint(np.einsum("wk->w", tables)).astype(np.int64)
            shapes, scale, _ = word_prior_posterior(whole, np.einsum("wk->k", tokens, dtype=float), self.eta.sum())
            self.eta = shapes * scale

    def _tables(self, owners: np.ndarray, size: int, prior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each document's or word's unweighted tables and tokens, by topic. Tables are the tokens that the prior gave.

        Of n > 0 tokens they are 1 + prior * (digamma(prior + n) - digamma(prior + 1)), with digamma(x) near
        log(x - 0.45). Of no tokens they are 0, so the chance of that is treated apart.
        """
        topics, prior = len(self.alpha), prior.astype(np.float32)
        priors = rows.padded(np.broadcast_to(prior, (size, topics)))
        tokens, absent = _chances_of_absence(owners, self.entries.counts, self.responsibilities, priors, self.width)
        tokens, present = tokens[:, :topics], np.maximum(1 - absent[:, :topics], 1e-9)
        further = np.log1p(np.maximum(tokens / present - 1, 0) / (prior + 0.55))
        return present * (1 + prior * further), tokens


def refine(documents: Documents, found: np.ndarray, alpha: float | None, eta: float | None, sweeps: int) -> LdaTopics:
    """Sweep from the counts that a `search` has `found` until little moves. A prior that is None is estimated."""
    topics, affinities = found.shape[1], found + (eta or _STARTING_ETA)
    by_size = _STARTING_ALPHA * topics * affinities.sum(axis=0) / affinities.sum()
    if alpha is not None:  # of several, the largest goes to the largest topic
        by_size[np.argsort(by_size)] = np.sort(np.full(topics, alpha, float))
    state = Cvb0(documents, affinities, by_size, eta)
    by_word, done, converged = state.counts.by_word, 0, False
    fit_eta = eta is None and not documents.short  # Short documents say too little, and leave it to their many sweeps.
    while done < sweeps and not converged:
        for _ in range(_SWEEPS_PER_ROUND - 1):
            state.sweep()
        words_before, alpha_before = by_word.copy(), state.alpha
        state.sweep()
        state.update_priors(fit_alpha=alpha is None, fit_eta=fit_eta)
        moved = np.abs(by_word - words_before).sum() / (2 * state.counts.totals.sum())
        drift = np.abs(state.alpha - alpha_before).sum() / alpha_before.sum()
        done, converged = done + _SWEEPS_PER_ROUND, bool(moved < _TOLERANCE and drift < _ALPHA_TOLERANCE)
    estimates = smooth_and_order(np.maximum(by_word[:, :topics], 0, dtype=float), state.alpha, state.eta)
    return LdaTopics(*estimates, eta or state.eta.mean(), done, converged, 1.0, state.eta if eta is None else None)


def search(documents: Documents, topics: int, eta: float | None, rng: np.random.Generator) -> np.ndarray:
    """Word counts (words, topics) from a random start. Spare topics, later merged, let small true ones be found."""
    used = np.bincount(documents.counts.indices, minlength=documents.counts.shape[1]) > 0
    documents = Documents(documents.counts[:, used], documents.weights, documents.repeats)
    generous = -(-(topics + min(2 * topics, _MOST_SPARE_TOPICS)) // 8) * 8
    affinities = rng.standard_exponential((used.sum(), generous), np.float32)
    state = Cvb0(documents, affinities, np.full(generous, _SEARCH_ALPHA), eta)
    for _ in range(_SEARCH_SWEEPS):
        state.sweep()

    some = slice(None, None, max(1, documents.counts.nnz // (100 * generous)))
    by_token = state.responsibilities[some] * (state.entries.counts * state.entries.weights)[some, None]
    parts = state.counts.by_word, state.counts.by_document * documents.weights[:, None], by_token
    by_word, by_document, by_token = (np.maximum(part.T[:generous], 1e-12, dtype="f4", order="C") for part in parts)
    groups = _merge_alike(by_word, by_document, by_token, topics)
    word_counts = np.zeros((topics, len(used)))
    word_counts[:, used] = [by_word[groups == group].sum(axis=0) for group in np.unique(groups)]
    return word_counts.T


def _merge_alike(by_word: np.ndarray, by_document: np.ndarray, by_token: np.ndarray, topics: int) -> np.ndarray:
    """Merge pairs of topics, cheapest first, until `topics` are left; returns the group of each. Rows are topics.

    A merge costs the information that words hold about which of the two topics z a token is in, less what they hold
    within a document: H(z) - H(z | word) - H(z | document) + H(z | word, document). Bhattacharyya overlaps stand in for
    the entropies, since they take no logarithms. The cost grows only with the square root of the pair's size, or the
    chance differences between two halves of a large topic would outweigh a small topic.
    """
    roots = [np.sqrt(part) for part in (by_word, by_document, by_token)]
    products = np.array([_products(root, root) for root in roots])
    groups, barred = np.arange(len(by_word)), np.where(np.tri(len(by_word)), np.inf, 0)
    for _ in range(len(groups) - topics):
        norms = np.sqrt(np.einsum("pkk->pk", products))
        words, documents, tokens = products / (norms[:, :, None] * norms[:, None, :])
        cost = (1 - words - documents + tokens) * np.sqrt(np.outer(norms[0], norms[0]))
        kept, merged = divmod((cost + barred).argmin(), len(groups))
        groups[groups == merged], barred[merged], barred[:, merged] = kept, np.inf, np.inf
        for root, product in zip(roots, products, strict=True):
            root[kept] = np.sqrt(root[kept] ** 2 + root[merged] ** 2)
            product[kept] = product[:, kept] = _products(root[kept : kept + 1], root)[0]
    return groups


@njit(cache=True, nogil=True, fastmath=True)
def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right.T` without BLAS, whose rounding can depend on the number of threads."""
    result = np.empty((len(left), len(right)))
    for a in range(len(left)):
        for b in range(len(right)):
            summed = np.float32(0)
            for n in range(left.shape[1]):
                summed += left[a, n] * right[b, n]
            result[a, b] = summed
    return result


@kernel
def _chances_of_absence(
    owners: np.ndarray, counts: np.ndarray, responsibilities: np.ndarray, priors: np.ndarray, width: Width
) -> tuple[np.ndarray, np.ndarray]:
    """Each owner's expected tokens in each topic, and the chance that it has none there.

    That comes from the chain rule, since a token is less likely to be in a topic that the tokens before it are not in.
    Treating them as independent would overstate a small prior.
    """
    expected, absent = np.zeros_like(priors), np.ones_like(priors)
    for i in range(len(owners)):
        store(expected, owners[i], load(expected, owners[i], width) + counts[i] * load(responsibilities, i, width))
    remaining = expected.copy()
    for i in range(len(owners)):
        owner, r = owners[i], load(responsibilities, i, width)
        prior, later, chance = load(priors, owner, width), load(remaining, owner, width), load(absent, owner, width)
        against = maximum(1 - r, 1e-9) * (prior + maximum(load(expected, owner, width) - r, 1e-9))
        for _ in range(int(counts[i])):
            later = maximum(later - r, 0)
            chance = maximum(chance * (against / (against + r * (prior + later))), 1e-9)
        store(remaining, owner, later)
        store(absent, owner, chance)
    return expected, absent


@kernel
def _share_out(
    entries: Batches, responsibilities: np.ndarray, expected: Counts, affinities: np.ndarray, width: Width
) -> None:
    (_, documents, words, counts, weights), (by_document, by_word, totals) = entries, expected
    for i in range(len(words)):
        d, word = documents[i], words[i]
        new = load(affinities, word, width) / total(load(affinities, word, width))
        store(responsibilities, i, new)
        store(by_document, d, load(by_document, d, width) + counts[i] * new)
        store(by_word, word, load(by_word, word, width) + weights[i] * counts[i] * new)
    for word in range(len(by_word)):
        store(totals, 0, load(totals, 0, width) + load(by_word, word, width))


@kernel
def _sweep(
    entries: Batches,
    responsibilities: np.ndarray,
    expected: Counts,
    alpha: np.ndarray,
    eta: np.ndarray,
    eta_total: float,
    joint: np.ndarray,
    width: Width,
) -> None:
    """Update each entry's responsibilities, and the counts with them, in place.

    They are proportional to (alpha + by_document) * (eta + by_word) / (eta_total + totals), with the token itself
    left out of the first two. A weight above 1 stands for copies of the document, of which only one is left out.
    """
    (starts, documents, words, counts, weights), (by_document, by_word, totals) = entries, expected
    prior, of_topic = load(alpha, 0, width), load(totals, 0, width)
    inverse = np.empty(MOST_IN_BATCH, np.float32)
    for batch in range(len(starts) - 1):
        first, last = np.uint64(starts[batch]), np.uint64(starts[batch + 1])
        scale, moved = 1 / (maximum(of_topic, 0) + eta_total), prior * 0
        for i in range(first, last):
            old, own = load(responsibilities, i, width), min(weights[i], np.float32(1))
            # Rounding can leave a count just under 0.
            phi = (maximum(load(by_word, words[i], width) - own * old, 0) + eta[words[i]]) * scale
            both = (maximum(load(by_document, documents[i], width) - old, 0) + prior) * phi
            store(joint, i - first, both)
            inverse[i - first] = np.float32(1) / total(both)
        for i in range(first, last):
            d, word, weight = documents[i], words[i], weights[i]
            new = load(joint, i - first, width) * inverse[i - first]
            change = counts[i] * (new - load(responsibilities, i, width))
            store(responsibilities, i, new)
            store(by_document, d, load(by_document, d, width) + change)
            store(by_word, word, load(by_word, word, width) + weight * change)
            moved += weight * change
        of_topic += moved
    store(totals, 0, of_topic)
