"""The compiled sweeps, against plain NumPy and exact enumeration."""

from itertools import pairwise, product

import numpy as np
import pytest
from numba import njit
from scipy.sparse import csr_array
from scipy.special import gammaln
from scipy.stats import nbinom

from surveytopics.models.lda import LdaTopics, batches, rows
from surveytopics.models.lda.documents import Documents, usable_documents
from surveytopics.models.lda.sampler import GibbsChain
from surveytopics.models.lda.start import Cvb0
from surveytopics.models.lda.word_prior import word_prior_posterior
from surveytopics.models.simulate import simulate_lda


def new_chain(counts, weights, alpha, eta):
    phi = np.full((len(alpha), counts.shape[1]), 1 / counts.shape[1])
    start = LdaTopics(phi, np.array(alpha), np.ones(len(alpha)), eta, 0, True, 1.0)
    return GibbsChain(usable_documents(counts, weights), start, np.random.default_rng(0))


@njit
def totals_and_quantiles(array, fractions, width):
    found = np.empty((2, len(array)))
    for i in range(len(array)):
        row = rows.load(array, i, width)
        found[0, i], found[1, i] = rows.total(row), rows.quantile(row, fractions[i])
    return found


@pytest.mark.parametrize("topics", [1, 16, 17, 50, 200])
def test_rows_of_any_width_are_summed_and_searched(topics):
    rng = np.random.default_rng(0)
    values, fractions = rng.integers(1, 9, (500, topics)), rng.integers(0, 64, 500) / 64
    totals, quantiles = totals_and_quantiles(rows.padded(values), fractions, rows.width_for(topics))
    np.testing.assert_array_equal(totals, values.sum(axis=1))
    np.testing.assert_array_equal(quantiles, (values.cumsum(axis=1) <= (fractions * totals)[:, None]).sum(axis=1))


@pytest.mark.parametrize("documents", [3, 500, 3000])
def test_batches_keep_every_count_and_repeat_no_document_or_word(documents):
    counts, weights = simulate_lda(documents=documents, mean_length=20, seed=0).counts, 1.0 + np.arange(documents)
    found = batches.in_batches(counts, weights)
    assert (csr_array((found.counts, (found.documents, found.words)), counts.shape) != counts).nnz == 0
    np.testing.assert_array_equal(found.weights, weights[found.documents])
    assert found.starts[[0, -1]].tolist() == [0, counts.nnz]
    for first, last in pairwise(found.starts):
        assert len(set(found.documents[first:last])) == len(set(found.words[first:last])) == last - first
        assert last - first <= np.clip(counts.nnz / 1000, 1, batches.MOST_IN_BATCH)


@pytest.mark.parametrize("topics", [3, 20])
def test_a_weighted_fixed_point_solves_the_update_for_the_repeated_documents(topics):
    """Fitting merges repeats into weights, so here the repeats are written out and updated in plain NumPy."""
    rng, counts = np.random.default_rng(0), simulate_lda(documents=150, words=80, mean_length=40, seed=0).counts
    copies, alpha, eta = rng.integers(1, 4, 150), np.linspace(0.3, 0.1, topics), 0.1
    state = Cvb0(Documents(counts, copies * 1.0, copies), rng.random((80, topics)), alpha, eta)
    for _ in range(2000):
        state.sweep()

    _, documents, words, tokens, _ = state.entries
    repeated = np.repeat(np.arange(counts.nnz), copies[documents])
    r = state.responsibilities[:, :topics].astype(float)
    by_word = np.eye(80)[words[repeated]].T @ (r * tokens[:, None])[repeated]
    by_document = np.eye(150)[documents].T @ (r * tokens[:, None])
    updated = (alpha + by_document[documents] - r) * (eta + by_word[words] - r) / (80 * eta + by_word.sum(axis=0))
    np.testing.assert_allclose(updated / updated.sum(axis=1, keepdims=True), r, atol=2e-3)


def test_gibbs_visits_each_assignment_as_often_as_the_exact_posterior_says():
    alpha, eta, exact = np.array([0.6, 0.3]), 0.4, []
    for assigned in product(range(2), repeat=4):
        indicators = np.eye(2)[list(assigned)]
        by_word, by_document = np.eye(3)[[0, 1, 1, 2]].T @ indicators, indicators.reshape(2, 2, 2).sum(axis=1)
        exact.append(
            gammaln(by_document + alpha).sum() + gammaln(by_word + eta).sum() - gammaln(by_word.sum(0) + 3 * eta).sum()
        )
    exact = np.exp(exact) / np.exp(exact).sum()
    chain = new_chain(csr_array([[1, 1, 0], [0, 1, 1]]), np.ones(2), alpha, eta)
    visits, chances = np.zeros(16), rows.zeros(3, 2, np.float64)
    for _ in range(40_000):
        chain.sweep(chances)
        visits[chain.assigned @ [8, 4, 2, 1]] += 1
    np.testing.assert_allclose(visits / visits.sum(), exact, atol=0.012)
    assert chances[0, 1] / 40_000 == pytest.approx(exact[8:].sum(), abs=0.012)


def test_batches_leave_the_topics_sizes_distributed_as_under_the_exact_posterior():
    """Only the totals are out of date in a batch. Where no word recurs, their exact distribution is a formula."""
    size, alpha, eta = 8000, np.array([0.95, 0.05]), 0.5
    chain, small = (
        new_chain(csr_array((np.ones(size), np.arange(size), np.arange(size + 1))), np.ones(size), alpha, eta),
        [],
    )
    assert np.diff(chain.tokens.starts).min() == 8
    for _ in range(5000):
        chain.sweep(np.empty((0, 16)))
        small.append(chain.assigned.sum())
    n = np.column_stack([size - np.arange(size + 1), np.arange(size + 1)])
    log_exact = (n * np.log(alpha) - gammaln(n + 1) - gammaln(n + size * eta)).sum(axis=1)
    exact = np.exp(log_exact - log_exact.max())
    mean = np.average(n[:, 1], weights=exact)
    assert np.mean(small[50:]) == pytest.approx(mean, rel=0.002)
    assert np.var(small[50:]) == pytest.approx(np.average((n[:, 1] - mean) ** 2, weights=exact), rel=0.08)


def test_single_precision_keeps_weighted_counts_true_to_the_tokens():
    counts = simulate_lda(documents=5000, words=50, mean_length=20, seed=0).counts
    chain = new_chain(counts, np.random.default_rng(0).lognormal(0, 1.5, 5000), [0.1] * 20, 0.01)
    for _ in range(15):  # the most between two recounts
        chain.sweep(np.empty((0, 32)))
    exact = np.zeros((50, 32))
    np.add.at(exact, (chain.tokens.words, chain.assigned), chain.tokens.weights)
    np.testing.assert_allclose(chain.counts.by_word, exact, rtol=1e-4, atol=0.02)
    np.testing.assert_allclose(chain.counts.totals[0], exact.sum(axis=0), rtol=1e-4)


def test_the_word_prior_recovers_its_shape_and_the_words_that_were_not_seen():
    tables = nbinom(0.3162, 0.1).rvs(50_000, random_state=0)
    shapes, scale, unseen = word_prior_posterior(tables[tables > 0], np.array([1000.0]), 10)
    assert shapes.min() == pytest.approx(1.3162, abs=0.001)
    assert unseen / (0.3162 * scale) == pytest.approx(np.sum(tables == 0), rel=0.03)
