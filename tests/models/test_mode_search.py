from itertools import pairwise

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.special import logsumexp

from surveytopics import MoU, read_survey
from surveytopics.models.mixture import mode_search as em
from surveytopics.models.mixture.annealing import anneal, tokens_of
from surveytopics.models.mixture.em import climb
from surveytopics.models.mixture.matching import RunningMatch, match_topics
from surveytopics.models.mixture.mode_search import search_modes
from surveytopics.models.mixture.patterns import Patterns, merge_identical
from surveytopics.models.mixture.refits import returns
from surveytopics.models.nuts.convergence import STEADY

seeds = st.integers(0, 10_000)
SHARES = np.array([0.4, 0.28, 0.2, 0.1, 0.02])


def short_answers(seed, answers=2000):
    rng = np.random.default_rng(seed)
    words = 0.8 * np.kron(np.eye(5), np.full(8, 1 / 8)) + 0.2 / 40
    counts = rng.multinomial(2 + rng.poisson(2, answers), words[rng.choice(5, answers, p=SHARES)])
    return merge_identical(csr_array(counts), rng.gamma(4, 1 / 4, answers)), words


def unmerged(counts, weights):
    return Patterns.distinct(csr_array(counts), weights)


@given(seeds, st.sampled_from([0.05, 1, 3]))
def test_em_never_falls_and_reports_its_objective(seed, eta):
    rng = np.random.default_rng(seed)
    counts, weights = rng.poisson(0.4, (40, 9)), rng.gamma(2, size=40)
    start = rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(9), 3)
    path = [climb(unmerged(counts, weights), *start, alpha=2, eta=eta, cycles=cycles) for cycles in range(10)]
    assert all(after.log_posterior >= before.log_posterior - 1e-9 for before, after in pairwise(path))
    assert path[-1].log_posterior > path[0].log_posterior
    theta, phi = np.log(path[-1].shares), np.log(path[-1].word_probabilities)
    objective = weights @ logsumexp(theta + counts @ phi.T, axis=1) + 2 * theta.sum() + eta * phi.sum()
    assert path[-1].log_posterior == pytest.approx(objective)


@given(seeds)
def test_integer_weights_equal_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    counts, weights = rng.poisson(0.5, (30, 6)), rng.integers(0, 4, 30)
    start = rng.dirichlet(np.ones(2)), rng.dirichlet(np.ones(6), 2)
    weighted = climb(unmerged(counts, weights), *start, alpha=1, eta=1, cycles=3)
    repeated = climb(unmerged(counts.repeat(weights, 0), np.ones(weights.sum())), *start, alpha=1, eta=1, cycles=3)
    np.testing.assert_allclose(weighted.word_probabilities, repeated.word_probabilities, rtol=1e-6)


@pytest.mark.parametrize("searched", [20_000, 900])
@pytest.mark.parametrize("seed", range(4))
def test_search_finds_a_two_percent_topic(seed, searched, monkeypatch):
    monkeypatch.setattr(em, "SEARCHED_PATTERNS", searched)
    patterns, words = short_answers(seed)
    best = search_modes(patterns, 5, seed=seed, searches=2).best
    assert best.log_posterior > climb(patterns, SHARES, words, alpha=1, eta=1).log_posterior - 0.01
    np.testing.assert_allclose(best.shares, SHARES, atol=0.035)
    assert best.word_probabilities[4, 32:].sum() > 0.5


def test_workers_do_not_change_the_mode():
    patterns, _ = short_answers(0, 4000)
    found = []
    for workers in (1, 3):
        with joblib.parallel_config(n_jobs=workers):
            found.append(search_modes(patterns, 6, seed=3, searches=3).best.word_probabilities)
    np.testing.assert_array_equal(*found)


def test_three_equal_groups_in_two_topics_have_rival_modes():
    modes = search_modes(merge_identical(csr_array(5 * np.eye(3)), np.array([30, 30.1, 30.2])), 2, seed=0)
    assert modes.rivals
    assert 0 <= modes.rivals[0].gap < 2
    assert modes.rivals[0].recoded == pytest.approx(1 / 3, abs=0.01)


def test_a_topic_returns_unless_the_data_leave_it_open():
    """Three equal groups must share two topics, beside one that is too large to share its own."""
    patterns = merge_identical(csr_array(5 * np.eye(4)), np.array([300, 30, 30, 30]))
    landscape, modes = em.Landscape(patterns, 1, 1), search_modes(patterns, 3, seed=0, searches=24)
    large, _, alone = returns(landscape, modes.best, modes.searches)
    assert large == 1 and alone < STEADY
    assert (returns(landscape, modes.best, [modes.best.reorder(np.array([2, 0, 1]))]) == 1).all()


def test_annealing_keeps_its_counts_and_separates_very_long_answers():
    rng = np.random.default_rng(0)
    truth, weights = np.arange(30) % 10, rng.gamma(4, size=30)
    counts = rng.multinomial(3000, rng.dirichlet(np.ones(50), 10)[truth])
    assigned = np.where(np.arange(30) < 25, truth, 0)
    tokens = tokens_of(unmerged(counts, weights))
    answers, words = anneal(tokens, weights, assigned, np.ones(10), np.full(50, 0.5), (2, 2), rng)
    members = np.eye(10)[assigned].T * weights
    np.testing.assert_allclose(answers, members.sum(axis=1) + 1)
    np.testing.assert_allclose(words, members @ counts + 0.5)
    np.testing.assert_array_equal(assigned[25:], truth[25:])


def test_one_topic_is_the_smoothed_word_frequencies():
    best = search_modes(merge_identical(csr_array([[2, 0], [1, 1]]), np.array([1.5, 0.5])), 1, seed=0).best
    np.testing.assert_allclose(best.word_probabilities, [[4.5 / 6, 1.5 / 6]])


@given(seeds, st.integers(1, 8))
def test_matching_undoes_relabelling(seed, topics):
    rng = np.random.default_rng(seed)
    # Sizes differ, so that a large topic is the nearest to several.
    truth, match = rng.dirichlet(np.ones(60), topics) * rng.uniform(200, 5000, (topics, 1)), RunningMatch()
    first = rng.permutation(topics)
    match.order(truth[first])
    for _ in range(5):
        labels = rng.permutation(topics)
        draw = rng.poisson(truth)[labels]
        np.testing.assert_array_equal(labels[match_topics(truth, draw)], np.arange(topics))
        np.testing.assert_array_equal(labels[match.order(draw)], first)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_search_is_no_worse_than_two_topics_padded_with_empty_ones(real_data, seed):
    survey = read_survey(real_data / "anes2024_problem.csv", "text", weight="weight")
    two = MoU(2, method="paper", inference="mode", eta=1, max_words="all").fit(survey, seed)
    words = np.vstack(
        [
            two.coder.words.own,
            np.full((4, len(two.coding.answers.corpus.vocabulary)), 1 / len(two.coding.answers.corpus.vocabulary)),
        ]
    )
    padded = climb(two.coding.answers.patterns, np.append(two.coder.shares, [1e-3] * 4), words, alpha=1, eta=1)
    best = search_modes(two.coding.answers.patterns, 6, eta=1, seed=seed).best
    assert best.log_posterior >= padded.log_posterior and best.shares[1] > two.coder.shares[1] / 2
