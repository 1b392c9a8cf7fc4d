"""The linearisation against finite differences of whole refits, and the solvers against general ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as strategy
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import softmax

from surveytopics.analysis.estimation.evidence import FittedWords, MixtureEvidence, Sample
from surveytopics.models.anchored import em as anchored
from surveytopics.models.anchored.anchors import Keywords
from surveytopics.models.logit.prevalence import Logit, design_matrix, fit_prevalence
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture import sensitivity
from surveytopics.models.mixture.em import climb
from surveytopics.models.mixture.group_shares import solve_shares
from surveytopics.models.mixture.patterns import merge_identical
from surveytopics.models.mixture.sensitivity import word_sensitivity
from surveytopics.models.mixture.word_model import WordModel, likelihoods

WORDS = np.array([[6, 3, 1, 0, 0, 1, 2, 2], [0, 1, 2, 5, 3, 0, 2, 2], [1, 0, 0, 0, 2, 7, 2, 2]]) / 15


class NoDesign:
    """Stands in for the design, so that the deviations are the answers' own contributions."""

    def deviations(self, contributions, ratio_of=None):
        return contributions.spread @ contributions.values

    def degrees_of_freedom(self, members):
        return 1


def fit_paper(patterns):
    mode = climb(patterns, np.ones(3) / 3, (WORDS + 0.01) / 1.08, alpha=1, eta=1, cycles=5000, tolerance=1e-15)
    return WordModel.plain(mode.word_probabilities, 1, 1), mode.shares


def fit_keywords(patterns):
    anchors = np.eye(8, dtype=bool)[[0, 3, 5]]
    fit = anchored.fit_anchored(patterns, Keywords(anchors, (WORDS > 0) & ~anchors & (np.arange(8) < 6)))
    return fit.words, fit.shares


@pytest.mark.parametrize(("fit", "tolerance"), [(fit_paper, 0.01), (fit_keywords, 0.05)])
def test_contributions_predict_a_refit_under_other_weights(fit, tolerance, monkeypatch):
    monkeypatch.setattr(anchored, "_TOLERANCE", 1e-11)
    monkeypatch.setattr(anchored, "_MOST_CYCLES", 2000)
    rng, answers = np.random.default_rng(0), 900
    topics = rng.choice(4, answers, p=[0.4, 0.3, 0.2, 0.1])
    chances = np.vstack([WORDS, np.eye(8)[6:].mean(axis=0)])
    counts = csr_array([rng.multinomial(1 + rng.poisson(2), chances[topic]) for topic in topics])
    weights, domain = rng.gamma(3, 1 / 3, answers), rng.random(answers) < 0.5
    weights *= answers / weights.sum()

    def estimate(weights, fixed_words=False):
        patterns = merge_identical(counts, weights)
        words, shares = fit(patterns)
        find = None if fixed_words else lambda: word_sensitivity(words, patterns, shares)
        sample = Sample(weights, NoDesign())
        fitted = find and FittedWords(find, patterns.of_answer, sample)
        evidence = MixtureEvidence(likelihoods(words, patterns.counts), patterns.of_answer, shares, fitted)
        return evidence.shares(sample, weights * domain)

    nudges = rng.normal(size=(6, answers))
    nudges -= (nudges @ weights / answers)[:, None]
    refitted = (
        np.array(
            [estimate(weights * (1 + 0.02 * n)).shares - estimate(weights * (1 - 0.02 * n)).shares for n in nudges]
        )
        / 0.04
    )

    def error(fixed_words):
        return np.linalg.norm(nudges @ estimate(weights, fixed_words).deviations - refitted) / np.linalg.norm(refitted)

    assert error(fixed_words=False) < tolerance
    assert error(fixed_words=True) > 0.15


def test_a_sample_of_the_patterns_gives_nearly_the_same_influence(monkeypatch):
    rng, answers = np.random.default_rng(0), 20_000
    counts = csr_array(rng.multinomial(1 + rng.poisson(2, answers), WORDS[rng.integers(3, size=answers)]))
    weights, domain = rng.gamma(3, 1 / 3, answers), rng.random(answers) < 0.5
    patterns = merge_identical(counts, weights, np.arange(answers))
    words, shares = fit_paper(patterns)

    def contributions(find):
        sample, chances = Sample(weights, NoDesign()), likelihoods(words, patterns.counts)
        fitted = find and FittedWords(find, patterns.of_answer, sample)
        return MixtureEvidence(chances, patterns.of_answer, shares, fitted).shares(sample, weights * domain).deviations

    def through_words():
        return contributions(lambda: word_sensitivity(words, patterns, shares)) - contributions(None)

    exact = through_words()
    monkeypatch.setattr(sensitivity, "_CHUNK", 3000)
    np.testing.assert_allclose(through_words(), exact, atol=1e-12)
    monkeypatch.setattr(sensitivity, "_KEPT_PATTERNS", 10_000)
    assert 0 < np.linalg.norm(through_words() - exact) < 0.1 * np.linalg.norm(exact)


@given(strategy.integers(0, 10_000), strategy.integers(2, 8), strategy.integers(1, 60))
def test_solved_shares_meet_the_conditions_for_a_maximum(seed, topics, answers):
    rng = np.random.default_rng(seed)
    chances, weights = rng.dirichlet(np.full(topics, 0.3), answers), rng.gamma(1, size=answers) + 0.01
    shares = solve_shares(chances, weights, rng.dirichlet(np.ones(topics)))
    slopes = weights / (chances @ shares) @ chances / weights.sum()
    assert shares.min() > 0 and shares.sum() == pytest.approx(1)
    assert slopes.max() < 1 + 1e-5
    np.testing.assert_allclose(shares * slopes, shares, atol=1e-6)


def test_the_regression_mode_is_the_one_that_a_general_optimiser_finds():
    rng = np.random.default_rng(1)
    fixed = np.column_stack([np.ones(12), rng.normal(size=12)])
    levels = tuple("abcd")
    regressors = Regressors(
        rng.integers(12, size=300), fixed, ("1", "x"), (np.arange(12) % 4)[:, None], ("g",), levels, np.zeros(4, int)
    )
    logit = Logit(rng.dirichlet([0.3] * 3, 300), rng.gamma(2, 0.5, 300), regressors.cells, design_matrix(regressors))
    found = fit_prevalence(logit, regressors, np.ones(3) / 3, paper=None, random_sd=np.array([0.4]))

    def loss(flat):
        effects = flat.reshape(6, 3)
        shares = softmax(fixed @ effects[:2] + effects[2:][np.arange(12) % 4], axis=1)[regressors.cells]
        prior = ((effects / np.array([5, 1, 0.4, 0.4, 0.4, 0.4])[:, None]) ** 2).sum() / 2
        return prior - logit.weights @ np.log((shares * logit.likelihoods).sum(axis=1))

    np.testing.assert_allclose(found.coefficients.ravel(), minimize(loss, np.zeros(18), tol=1e-10).x, atol=2e-3)
