import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from surveytopics.models import lda, lda_variational, parallel
from surveytopics.models.lda_gibbs import fit_lda_gibbs
from surveytopics.models.lda_selection import sweep_topics
from surveytopics.models.lda_variational import fit_lda
from surveytopics.models.simulate import simulate_lda, topic_correlations
from surveytopics.preprocess.corpus import build_corpus
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.cleaning import Cleaning

SMALL = simulate_lda(documents=300, words=80, topics=3, alpha=0.2, mean_length=20, seed=0)


def ones(counts):
    return np.ones(counts.shape[0])


def matches(corpus, fit):
    return topic_correlations(corpus.proportions, lda.document_proportions(fit, corpus.counts)).query("matched")


def assert_same(first, second):
    np.testing.assert_array_equal(first.word_probabilities, second.word_probabilities)
    np.testing.assert_array_equal(first.alpha, second.alpha)


@pytest.mark.parametrize("seed", range(6))
def test_all_ten_topics_and_alpha_are_recovered(seed):
    corpus = simulate_lda(seed=seed)
    fit = fit_lda(corpus.counts, ones(corpus.counts), 10, seed=seed)
    assert fit.converged
    assert matches(corpus, fit)["correlation"].min() > 0.95
    assert fit.alpha.mean() == pytest.approx(0.05, abs=0.01)


def test_gibbs_recovers_all_ten_topics_and_alpha():
    corpus = simulate_lda(seed=0)
    fit = fit_lda_gibbs(corpus.counts, ones(corpus.counts), 10, seed=0, sweeps=100)
    assert matches(corpus, fit)["correlation"].min() > 0.95
    assert fit.alpha.mean() == pytest.approx(0.05, abs=0.01)


def test_small_topics_are_found_and_gibbs_also_gets_their_alphas():
    alpha = np.geomspace(0.02, 0.4, 10)
    corpus = simulate_lda(alpha=alpha, mean_length=50, seed=0)
    fit = fit_lda(corpus.counts, ones(corpus.counts), 10, seed=0)
    shares = lda.share_scores(fit, corpus.counts).mean(axis=0)[matches(corpus, fit)["estimated_topic"] - 1]
    assert matches(corpus, fit)["correlation"].min() > 0.9
    np.testing.assert_allclose(shares, corpus.proportions.mean(axis=0), atol=0.01)
    sampled = fit_lda_gibbs(corpus.counts, ones(corpus.counts), 10, seed=0)
    np.testing.assert_allclose(sampled.alpha[matches(corpus, sampled)["estimated_topic"] - 1], alpha, rtol=0.25)


SHARES = np.array([0.4, 0.25, 0.17, 0.12, 0.06])


def errors_and_variances(samples, weight_spread, **corpus_settings):
    """Of the shares in each sample, beside its own mean proportions: the errors, and the variance due to phi."""
    found = []
    for seed in range(samples):
        corpus = simulate_lda(topics=5, alpha=1.5 * SHARES, seed=seed, **corpus_settings)
        weights = np.random.default_rng(seed).lognormal(0, weight_spread, len(corpus.proportions))
        fit = fit_lda(corpus.counts, weights, 5, seed=seed)
        scores, order = lda.share_scores(fit, corpus.counts), matches(corpus, fit)["estimated_topic"] - 1
        errors = scores[:, order] - corpus.proportions
        given_phi = weights**2 @ (errors - errors.mean(axis=0)) ** 2 / weights.sum() ** 2
        of_phi = (lda.share_errors(fit, np.average(scores, 0, weights)) ** 2).sum(axis=0)[order]
        found.append([np.average(errors, 0, weights), given_phi, of_phi])
    return np.transpose(found, (1, 0, 2))


def test_a_large_topic_is_not_understated():
    """Variational updates alone take 2 points from it here."""
    errors, _, _ = errors_and_variances(8, 0.6, documents=500, mean_length=25)
    assert np.abs(errors.mean(axis=0)).max() < 0.005


def test_long_and_evenly_mixed_texts_are_sampled_until_their_shares_settle():
    """Thirty sweeps take over a point from the largest topic here."""
    errors = []
    for seed in range(10):
        corpus = simulate_lda(documents=150, topics=5, alpha=5 * SHARES, mean_length=300, seed=seed)
        fit = fit_lda(corpus.counts, np.ones(150), 5, seed=seed)
        scores = lda.share_scores(fit, corpus.counts)[:, matches(corpus, fit)["estimated_topic"] - 1]
        errors.append((scores - corpus.proportions).mean(axis=0))
    assert np.abs(np.mean(errors, axis=0)).max() < 0.007


def test_short_answers_get_errors_as_large_as_the_doubt_about_their_topics():
    errors, given_phi, of_phi = errors_and_variances(12, 0, documents=1000, mean_length=4)
    assert np.abs(errors.mean(axis=0)).max() < 0.008
    assert np.mean(np.abs(errors) < 1.96 * np.sqrt(given_phi + of_phi)) >= 0.9
    assert 0.6 < np.mean(errors**2) / np.mean(given_phi + of_phi) < 1.4


@pytest.mark.parametrize(("eta", "weight_spread"), [(0.02, 0.8), (0.3, 0)])
def test_eta_and_alpha_are_learned(eta, weight_spread):
    counts = simulate_lda(documents=1500, topics=4, alpha=0.1, eta=eta, mean_length=8, seed=0).counts
    weights = np.random.default_rng(0).lognormal(0, weight_spread, 1500)
    fit = fit_lda(counts[:, counts.sum(axis=0) > 0], weights, 4, seed=0)
    assert fit.eta == pytest.approx(eta, rel=0.3)
    assert fit.alpha.mean() == pytest.approx(0.1, rel=0.2)
    assert fit_lda(counts, weights, 4, eta=0.5, seed=0, thorough=False).eta == 0.5


@pytest.mark.long
@pytest.mark.parametrize(("documents", "mean_length", "topics"), [(100_000, 1.7, 5), (4000, 6, 100)])
def test_alpha_neither_vanishes_in_the_shortest_answers_nor_explodes_with_many_topics(documents, mean_length, topics):
    counts = simulate_lda(documents=documents, topics=5, alpha=0.1, mean_length=mean_length, seed=0).counts
    assert 0.35 < fit_lda(counts, ones(counts), topics, seed=0, thorough=False).alpha.sum() < 2.5


def test_row_order_changes_no_perplexity_and_no_gibbs_fit():
    fits = [fit_lda_gibbs(counts, np.ones(300), 3, seed=0, sweeps=40) for counts in (SMALL.counts, SMALL.counts[::-1])]
    assert_same(*fits)
    forwards, backwards = (lda.perplexity(fits[0], SMALL.counts[::step], np.ones(300)) for step in (1, -1))
    assert forwards == backwards


def test_spare_topics_take_no_negative_shares_and_smoothing_does_not_widen_gaps():
    corpus = simulate_lda(documents=3000, words=4000, topics=3, alpha=0.1, mean_length=8, seed=0)
    spare = fit_lda(corpus.counts, np.ones(3000), 12, seed=0)
    assert lda.share_scores(spare, corpus.counts).mean(axis=0).min() > -0.005
    fit = fit_lda(corpus.counts, np.ones(3000), 3, seed=0)
    scores = lda.share_scores(fit, corpus.counts)[:, matches(corpus, fit)["estimated_topic"] - 1]
    group = corpus.proportions[:, 0] > 0.5
    assert scores[group, 0].mean() == pytest.approx(corpus.proportions[group, 0].mean(), abs=0.05)


def test_held_out_perplexity_chooses_the_true_number_of_topics():
    counts = simulate_lda(seed=0).counts
    test = np.arange(2000) % 5 == 0
    table = sweep_topics(counts, ones(counts), ~test, test, [5, 8, 9, 10, 11, 12, 15], seed=0)
    assert table.query("chosen")["topics"].tolist() == [10]
    assert table.query("topics <= 10")["log_likelihood"].is_monotonic_increasing


def test_a_sweep_skips_candidates_that_the_documents_cannot_fill():
    train = np.arange(300) < 4
    assert sweep_topics(SMALL.counts, np.ones(300), train, ~train, seed=0)["topics"].tolist() == [2, 3, 4]
    with pytest.raises(InputError, match="too few"):
        sweep_topics(SMALL.counts, np.ones(300), train, ~train, [5], seed=0)


def test_integer_weights_equal_repeated_documents_and_zero_equals_removal():
    copies = np.random.default_rng(0).integers(0, 4, 300)
    repeated = SMALL.counts[np.repeat(np.arange(300), copies)]
    weighted = fit_lda(SMALL.counts, copies, 3, seed=0, frequency_weights=True)
    assert_same(weighted, fit_lda(repeated, ones(repeated), 3, seed=0))
    assert not np.allclose(weighted.alpha, fit_lda(SMALL.counts, np.ones(300), 3, seed=0).alpha)


def test_weights_remove_the_bias_of_an_informative_sample():
    population = simulate_lda(documents=20_000, words=300, topics=3, alpha=0.1, mean_length=20, seed=1)
    chance = 0.08 * (1 + 4 * population.proportions[:, 0])
    drawn = np.random.default_rng(1).random(20_000) < chance
    counts = population.counts[drawn]

    def bias(weights):
        fit = fit_lda(counts, weights, 3, seed=0)
        order = matches(population, fit)["estimated_topic"] - 1
        shares = np.average(lda.share_scores(fit, counts), axis=0, weights=weights)
        return np.array([shares, fit.alpha / fit.alpha.sum()])[:, order] - population.proportions.mean(axis=0)

    assert np.abs(bias(1 / chance[drawn])).max() < 0.025
    assert bias(ones(counts))[:, 0].min() > 0.2


def test_the_unit_of_the_weights_and_the_order_of_the_rows_change_nothing():
    weights = np.random.default_rng(0).lognormal(size=300)
    assert_same(
        fit_lda(SMALL.counts, weights, 3, seed=0), fit_lda(SMALL.counts[::-1], 731.7 * weights[::-1], 3, seed=0)
    )


def test_the_number_of_threads_changes_nothing(monkeypatch):
    counts = simulate_lda(mean_length=4, seed=0).counts
    monkeypatch.setattr(parallel, "local_cores", lambda: 2)
    side_by_side = fit_lda(counts, ones(counts), 10, seed=0)
    monkeypatch.setattr(parallel, "local_cores", lambda: 1)
    assert_same(side_by_side, fit_lda(counts, ones(counts), 10, seed=0))


def test_a_corpus_beyond_memory_is_fitted_on_a_sample_and_says_so(monkeypatch):
    corpus = simulate_lda(documents=4000, words=200, topics=3, mean_length=30, seed=0)
    monkeypatch.setattr(lda_variational, "_MOST_RESPONSIBILITIES", 0.3 * 16 * corpus.counts.nnz)
    fit = fit_lda(corpus.counts, np.ones(4000), 3, seed=0)
    assert fit.fitted_fraction == pytest.approx(0.3, abs=0.01)
    assert matches(corpus, fit)["correlation"].min() > 0.95


@pytest.mark.parametrize("fit", [fit_lda, fit_lda_gibbs])
def test_a_given_alpha_is_kept_and_a_seed_fixes_the_result(fit):
    first = fit(SMALL.counts, np.full(300, 2.5), 3, alpha=0.7, seed=0)
    assert first.alpha.tolist() == [0.7] * 3
    assert_same(first, fit(SMALL.counts, np.ones(300), 3, alpha=0.7, seed=0))


def test_a_fit_that_is_cut_short_says_so():
    assert not fit_lda(SMALL.counts, np.ones(300), 3, seed=0, max_sweeps=3).converged


@given(
    arrays(int, (6, 5), elements=st.integers(0, 3)), arrays(float, 6, elements=st.floats(1e-6, 1e6)), st.integers(1, 2)
)
def test_any_tiny_corpus_gives_distributions(counts, weights, topics):
    counts = csr_array(np.vstack([np.eye(5, dtype=int)[:2], counts[2:]]))
    fit = fit_lda(counts, weights, topics, seed=0, thorough=topics > 1)
    assert (fit.word_probabilities > 0).all()
    np.testing.assert_allclose(fit.word_probabilities.sum(axis=1), 1)
    np.testing.assert_allclose(lda.document_proportions(fit, counts).sum(axis=1), 1)
    assert np.isfinite(lda.share_scores(fit, counts)).all()


@pytest.mark.parametrize(
    ("fit", "changes", "message"),
    [
        (fit_lda_gibbs, {"weights": np.linspace(1, 2, 300)}, "cannot use survey weights"),
        (fit_lda_gibbs, {"sweeps": 3}, "at least 40"),
        (fit_lda, {"weights": np.zeros(300)}, "no topics to find"),
        (fit_lda, {"weights": np.full(300, np.nan)}, "finite weight"),
        (fit_lda, {"counts": SMALL.counts * 0.5}, "whole numbers"),
        (fit_lda, {"counts": SMALL.counts[[0, 1] * 150]}, "2 distinct"),
        (fit_lda, {"topics": 201}, "over the limit"),
        (fit_lda, {"alpha": 0}, "alpha must be"),
        (fit_lda, {"eta": np.nan}, "eta must be"),
    ],
)
def test_mistakes_are_named(fit, changes, message):
    with pytest.raises(InputError, match=message):
        fit(**{"counts": SMALL.counts, "weights": np.ones(300), "topics": 3, "seed": 0} | changes)


def test_topics_of_the_inaugural_addresses_follow_their_dates(real_data):
    addresses = pd.read_csv(real_data / "inaugural.csv")
    counts = build_corpus(addresses["text"].tolist(), Cleaning(spelling=False)).counts
    theta = lda.document_proportions(fit_lda(counts, ones(counts), 5, seed=0), counts)
    trends = np.corrcoef(addresses["year"], theta, rowvar=False)[0, 1:]
    assert trends.max() > 0.6
    assert trends.min() < -0.6


def test_topics_of_longer_survey_answers_tell_likes_from_dislikes(real_data):
    from sklearn.linear_model import LogisticRegression

    answers = pd.read_csv(real_data / "anes2016_candidates.csv", usecols=["V161069", "V161072", "V161075", "V161078"])
    answers = answers.stack().dropna()
    counts = build_corpus(answers.tolist(), Cleaning(spelling=False)).counts
    worded = counts.sum(axis=1) > 0
    theta = lda.document_proportions(fit_lda(counts, ones(counts), 10, seed=0), counts[worded])
    question = answers.index.get_level_values(1)[worded]
    assert (
        LogisticRegression().fit(theta, question).score(theta, question)
        > question.value_counts(normalize=True).max() + 0.2
    )
