import numpy as np
import pytest

from surveytopics.models.simulate import (
    dirichlet_draws,
    simulate_lda,
    simulate_mou,
    simulate_unigram,
    topic_correlations,
)


def test_unigram_documents_have_their_lengths_and_the_word_probabilities():
    counts = simulate_unigram([0.5, 0.25, 0.25], [2, 0, 40_000], seed=0).counts.toarray()
    assert counts.sum(axis=1).tolist() == [2, 0, 40_000]
    np.testing.assert_allclose(counts[2] / 40_000, [0.5, 0.25, 0.25], atol=0.01)


def test_a_mou_document_takes_all_its_words_from_one_topic():
    corpus = simulate_mou([0.7, 0.3], documents=20_000, words=10, eta=1, seed=0)
    np.testing.assert_allclose(corpus.proportions.mean(axis=0), [0.7, 0.3], atol=0.01)
    assert set(corpus.proportions.ravel()) == {0, 1}
    by_topic = corpus.proportions.T @ corpus.counts
    np.testing.assert_allclose(by_topic / by_topic.sum(axis=1, keepdims=True), corpus.word_probabilities, atol=0.012)


def test_lda_word_frequencies_follow_theta_times_phi_and_the_seed():
    settings = {"documents": 5, "words": 20, "topics": 3, "alpha": 1, "mean_length": 50_000}
    corpus = simulate_lda(**settings, seed=0)
    np.testing.assert_allclose(
        corpus.counts.toarray() / 50_000, corpus.proportions @ corpus.word_probabilities, atol=0.012
    )
    assert (simulate_lda(**settings, seed=0).counts != corpus.counts).nnz == 0
    assert (simulate_lda(**settings, seed=1).counts != corpus.counts).nnz > 0


def test_dirichlet_draws_have_the_variance_of_their_concentration():
    variances = dirichlet_draws([0.05, 5], topics=10, draws=3000, seed=0).groupby("concentration")["proportion"].var()
    np.testing.assert_allclose(variances, 0.09 / (10 * variances.index + 1), rtol=0.05)


def test_correlations_undo_a_shuffle_and_pass_over_a_constant_topic():
    true = np.random.default_rng(0).dirichlet(np.ones(3), 50)
    matched = topic_correlations(true, np.column_stack([np.zeros(50), true[:, [2, 0, 1]]])).query("matched")
    assert matched["estimated_topic"].tolist() == [3, 4, 2]
    assert matched["correlation"].tolist() == pytest.approx([1, 1, 1])
