"""What fitted topics say about documents, against exact enumeration and simulation."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.special import gammaln

from surveytopics.models import lda
from surveytopics.models.simulate import draw_corpus, simulate_lda
from surveytopics.preprocess.errors import InputError


def known(phi, alpha):
    return lda.LdaTopics(
        np.asarray(phi, float), np.full(len(phi), alpha, float), np.full(len(phi), np.inf), 0.1, 0, True, 1.0
    )


SMALL = known([[0.6, 0.3, 0.05, 0.05], [0.05, 0.25, 0.6, 0.1], [0.1, 0.1, 0.1, 0.7]], [0.5, 0.2, 0.3])


def enumerated(words):
    """The log-probability of a sequence under SMALL, and its expected tokens in each topic."""
    assignments = np.array(list(product(range(3), repeat=len(words))))
    tokens = np.eye(3)[assignments].sum(axis=1)
    log_prior = (gammaln(SMALL.alpha + tokens) - gammaln(SMALL.alpha)).sum(axis=1) - gammaln(1 + len(words))
    joint = np.exp(log_prior) * SMALL.word_probabilities[assignments, words].prod(axis=1)
    return np.log(joint.sum()), joint @ tokens / joint.sum()


def counted(words):
    return csr_array([np.bincount(words, minlength=4)])


@given(st.lists(st.integers(0, 3), min_size=1, max_size=7))
def test_log_likelihood_is_exact_for_two_tokens_and_close_for_more(words):
    tolerance = 1e-12 if len(words) <= 2 else 0.06 * len(words)
    found = lda.document_log_likelihoods(SMALL, counted(words)).item()
    assert found == pytest.approx(enumerated(words)[0], abs=tolerance)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=7))
def test_token_fractions_are_exact_for_one_token_and_close_for_more(words):
    exact = enumerated(words)[1] / len(words)
    np.testing.assert_allclose(lda.token_fractions(SMALL, counted(words))[0], exact, atol=0.2 if words[1:] else 1e-12)


def test_a_document_without_words_gets_the_prior_and_no_share():
    empty = csr_array((1, 4))
    np.testing.assert_allclose(lda.document_proportions(SMALL, empty), [[0.5, 0.2, 0.3]])
    assert not lda.token_fractions(SMALL, empty).any()
    assert not lda.share_scores(SMALL, empty).any()
    assert lda.document_log_likelihoods(SMALL, empty) == 0


def test_a_document_is_read_alike_in_any_company(monkeypatch):
    corpus = simulate_lda(documents=50, words=40, mean_length=8, seed=0)
    topics = known(corpus.word_probabilities + 1e-6, 0.1)
    together = lda.document_proportions(topics, corpus.counts)
    monkeypatch.setattr(lda, "_DOCUMENTS_PER_CHUNK", 7)
    np.testing.assert_array_equal(lda.document_proportions(topics, corpus.counts[::-1])[::-1], together)


def test_share_scores_keep_the_gap_between_groups_that_token_fractions_shrink():
    rng = np.random.default_rng(0)
    theta = np.vstack([rng.dirichlet([0.8, 0.1, 0.1], 20_000), rng.dirichlet([0.2, 0.3, 0.5], 20_000)])
    counts = draw_corpus(theta, SMALL.word_probabilities, 1 + rng.poisson(1, len(theta)), rng).counts

    def errors(estimates):
        return (estimates - theta).reshape(2, -1, 3).mean(axis=1)

    scores = lda.share_scores(SMALL, counts)
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    assert np.abs(errors(scores)).max() < 0.012
    assert errors(lda.token_fractions(SMALL, counts))[0, 0] < -0.08


def test_identical_topics_share_their_score():
    twins = known([[0.9, 0.1], [0.9, 0.1], [0.1, 0.9]], 0.1)
    np.testing.assert_allclose(lda.share_scores(twins, csr_array([[5, 5]])), [[0.25, 0.25, 0.5]])


def test_perplexity_of_one_topic_is_the_weighted_geometric_mean_of_inverse_probabilities():
    counts = csr_array([[100_000, 0], [0, 100_000]])
    found = lda.perplexity(known([[0.8, 0.2]], 1), counts, np.array([3.0, 1.0]))
    assert found == pytest.approx(0.8**-0.75 * 0.2**-0.25, rel=0.005)


def test_perplexity_does_not_see_the_words_that_it_predicts():
    one_word_each = csr_array(np.tile(np.eye(2), (20, 1)))
    assert lda.perplexity(known([[0.99, 0.01], [0.01, 0.99]], 0.01), one_word_each, np.ones(40)) == pytest.approx(2)


def test_another_vocabulary_or_no_words_is_refused():
    with pytest.raises(InputError, match="vocabulary"):
        lda.document_proportions(SMALL, csr_array([[1, 2]]))
    with pytest.raises(InputError, match="too few words"):
        lda.perplexity(SMALL, csr_array((3, 4)), np.ones(3))
