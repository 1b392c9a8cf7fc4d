"""Latent Dirichlet allocation: the fitted topics, and what they say about any documents.

The kernels are imported where they are used, so that other methods start without numba.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.mixture.patterns import merge_identical
from surveytopics.preprocess.errors import InputError

_DOCUMENTS_PER_CHUNK = 50_000
_MOST_PASSES = 200
_KEPT_SMOOTHING = 1e-3  # Enough to give a score to a word that no fitted document has.
_TOLERANCE = 1e-4  # The fraction of a document's tokens that a last pass moves.


@dataclass(frozen=True, eq=False)
class LdaTopics:
    """Topics in order of falling weighted share of the tokens."""

    word_probabilities: np.ndarray  # (topics, words), phi
    alpha: np.ndarray  # (topics,), the Dirichlet parameter of a document's topic proportions
    tokens: np.ndarray  # (topics,), the weighted counts that phi was estimated from; infinite if phi is known
    eta: float  # the mean of `eta_by_word`, if there is one
    sweeps: int
    converged: bool
    fitted_fraction: float  # of the distinct documents; under 1 where memory allowed only a sample of them
    eta_by_word: np.ndarray | None = None  # (words,), where the prior of the topics' words was learned
    confusions: np.ndarray | None = None  # (draws, topics, topics), see `share_errors`

    @property
    def word_prior(self) -> np.ndarray:
        """(words,): each word's eta."""
        words = self.word_probabilities.shape[1]
        return np.full(words, float(self.eta)) if self.eta_by_word is None else self.eta_by_word


def as_counts(counts: csr_array) -> csr_array:
    """One layout and one set of types, so that each kernel compiles once."""
    counts = csr_array(counts)
    arrays = counts.data.astype(np.float64), counts.indices.astype(np.int32), counts.indptr.astype(np.int32)
    counts = csr_array(arrays, shape=counts.shape)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def _chunks(topics: LdaTopics, counts: csr_array) -> Iterator[tuple[slice, csr_array]]:
    if counts.shape[1] != topics.word_probabilities.shape[1]:
        raise InputError(
            f"The topics have {topics.word_probabilities.shape[1]:,} words but the documents {counts.shape[1]:,}. "
            "Count the documents with the vocabulary of the fit."
        )
    for start in range(0, counts.shape[0], _DOCUMENTS_PER_CHUNK):
        rows = slice(start, start + _DOCUMENTS_PER_CHUNK)
        yield rows, as_counts(counts[rows])


def expected_tokens(topics: LdaTopics, counts: csr_array) -> np.ndarray:
    """(documents, topics): how many of each document's tokens each topic accounts for. Rows are independent."""
    from surveytopics.models.lda import kernels

    phi, alpha = kernels.pad_topics(topics.word_probabilities.T), kernels.pad_topics(topics.alpha)
    expected = np.empty((counts.shape[0], len(topics.alpha)))
    for rows, chunk in _chunks(topics, counts):
        padded = kernels.infer(chunk.indptr, chunk.indices, chunk.data, phi, alpha, _MOST_PASSES, _TOLERANCE)
        expected[rows] = padded[:, : len(topics.alpha)]
    return np.maximum(expected, 0, out=expected)


def _normalised(rows: np.ndarray) -> np.ndarray:
    totals = rows.sum(axis=1, keepdims=True)
    return np.divide(rows, totals, out=rows, where=totals > 0)


def document_proportions(topics: LdaTopics, counts: csr_array) -> np.ndarray:
    """(documents, topics): the posterior mean of theta, which is the prior mean for a document without words."""
    return _normalised(expected_tokens(topics, counts) + topics.alpha)


def token_fractions(topics: LdaTopics, counts: csr_array) -> np.ndarray:
    """(documents, topics): the expected fraction of tokens in each topic; zeros for a document without words.

    They still lean towards the prior, so their means understate gaps between groups. Average `share_scores` instead.
    """
    return _normalised(expected_tokens(topics, counts))


def share_scores(topics: LdaTopics, counts: csr_array) -> np.ndarray:
    """(documents, topics): scores whose weighted mean in any group is unbiased for its mean theta, given the topics.

    A document's word frequencies have expectation theta @ phi whatever its length or prior. The scores are their
    generalised least-squares coefficients on phi, so they sum to 1 but can fall outside 0 to 1. A document without
    words has zeros.

    Here phi is without the prior's smoothing, which no document has. Left in, it would widen the gaps between groups,
    and a nearly empty topic would get a large negative share to cancel it.
    """
    by_word = word_scores(topics)
    scores = np.empty((counts.shape[0], len(topics.alpha)))
    for rows, chunk in _chunks(topics, counts):
        scores[rows] = chunk @ by_word
    return _normalised(scores)


def word_scores(topics: LdaTopics) -> np.ndarray:
    """(words, topics): the `share_scores` of documents of one word."""
    smoothing = topics.word_prior / (topics.tokens[:, None] + topics.eta * topics.word_probabilities.shape[1])
    phi = _normalised(topics.word_probabilities - (1 - _KEPT_SMOOTHING) * smoothing)
    # einsum adds in one order on any number of cores.
    precision_weighted = phi / np.einsum("k,kw->w", topics.alpha, phi)
    information = np.einsum("jw,kw->jk", precision_weighted, phi)
    return np.einsum("jk,kw->wj", np.linalg.pinv(information, rtol=1e-10), precision_weighted, order="C")


def share_errors(topics: LdaTopics, shares: np.ndarray) -> np.ndarray:
    """(draws, topics): deviations whose cross-product is the covariance that doubt about phi adds to a group's shares.

    If a draw of phi were the truth, text on topic j would score `confusions[draw, j]` more than it should.
    """
    if topics.confusions is None:
        return np.empty((0, len(shares)))
    return np.einsum("j,djk->dk", shares, topics.confusions) / np.sqrt(len(topics.confusions) - 1)


def content_order(counts: csr_array, weights: np.ndarray) -> np.ndarray:
    """The rows in an order that does not depend on the one they came in, for anything drawn at random."""
    return np.lexsort((weights, merge_identical(counts, weights).of_answer))


def document_log_likelihoods(topics: LdaTopics, counts: csr_array) -> np.ndarray:
    """(documents,): the log-probability of each document's sequence of words, with theta integrated out.

    Each token is predicted from the ones before it, which is exact for up to two tokens and approximate beyond.
    """
    from surveytopics.models.lda import kernels

    phi = np.ascontiguousarray(topics.word_probabilities.T)
    values = np.empty(counts.shape[0])
    for rows, chunk in _chunks(topics, counts):
        values[rows] = kernels.predict_in_turn(chunk.indptr, chunk.indices, chunk.data, phi, topics.alpha)
    return values


def perplexity(topics: LdaTopics, counts: csr_array, weights: np.ndarray, *, seed: int = 0) -> float:
    """Weighted perplexity by document completion: a random half of the tokens gives theta, which predicts the rest.

    The halves depend only on the documents and `seed`, so different fits are scored on the same tokens.
    """
    from surveytopics.models.lda import kernels

    rng, order = np.random.default_rng(seed), content_order(counts, weights)
    counts, weights = counts[order], weights[order]
    phi = np.ascontiguousarray(topics.word_probabilities.T)
    log_probability = tokens = 0.0
    for rows, chunk in _chunks(topics, counts):
        hidden = chunk.copy()
        hidden.data = rng.binomial(chunk.data.astype(np.int64), 0.5).astype(np.float64)
        theta = document_proportions(topics, chunk - hidden)
        log_probability += np.sum(
            weights[rows] * kernels.predict(hidden.indptr, hidden.indices, hidden.data, phi, theta)
        )
        tokens += np.sum(weights[rows] * hidden.sum(axis=1))
    if tokens == 0:
        raise InputError("The held-out answers have too few words that the fit knows to measure perplexity.")
    return float(np.exp(-log_probability / tokens))
