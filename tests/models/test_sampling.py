from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from arviz_stats.base import array_stats
from scipy.sparse import csr_array
from scipy.special import roots_jacobi, softmax

from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.mode_search import Rival, search_modes
from surveytopics.models.mixture.patterns import merge_identical, scale_weights
from surveytopics.models.mou import mixture_of_unigrams
from surveytopics.models.nuts import density, paper, sampling
from surveytopics.models.nuts.convergence import diagnose
from surveytopics.models.nuts.sampling import Sampling, sample
from surveytopics.preprocess.errors import InputError

WORDS = 0.85 * np.kron(np.eye(3), np.full(5, 1 / 5)) + 0.15 / 15
QUICK = Sampling(chains=2, draws=100, tune=100)
TINY = merge_identical(csr_array([[3, 0], [0, 2], [1, 1], [4, 1]]), np.array([2.6, 1.7, 0.3, 0.9]))


def answers(rng, shares):
    topics = rng.multinomial(1, shares).argmax(axis=1)
    return csr_array(rng.multinomial(2 + rng.poisson(2, len(topics)), WORDS[topics]))


def sample_paper(counts, weights, topics, regressors=None, *, seed, settings=None, prior="paper"):
    patterns = merge_identical(counts, scale_weights(weights), regressors and regressors.cells)
    modes = search_modes(patterns, topics, seed=seed)
    return paper.sample_paper(patterns, modes, regressors, seed=seed, settings=settings or Sampling(), prior=prior)


def invariants(share, first, second):
    """Functions of a two-topic, two-word model that do not depend on the labels."""
    return share * (1 - share), share * first + (1 - share) * second, (first - second) ** 2, first * second


def assert_matches_quadrature(shares, words, alpha, eta):
    (nodes, masses), (word_nodes, word_masses) = (roots_jacobi(60, each - 1, each - 1) for each in (alpha, eta))
    share, first, second = ((grid + 1) / 2 for grid in np.meshgrid(nodes, word_nodes, word_nodes, indexing="ij"))
    mass = np.einsum("i,j,k->ijk", masses, word_masses, word_masses)
    for (a, b), weight in zip(TINY.counts.toarray(), TINY.weights, strict=True):
        mass = mass * (share * first**a * (1 - first) ** b + (1 - share) * second**a * (1 - second) ** b) ** weight
    drawn = invariants(shares[..., 0], words[..., 0, 0], words[..., 1, 0])
    for exact, draws in zip(invariants(share, first, second), drawn, strict=True):
        error = array_stats.mcse(draws.astype(float), chain_axis=0, draw_axis=1)
        assert error < 0.005
        assert draws.mean() == pytest.approx(np.average(exact, weights=mass), abs=4 * error)


@pytest.mark.parametrize(("alpha", "eta"), [(1, 1), (2, 0.5)])
def test_posterior_matches_quadrature_with_fractional_weights(alpha, eta):
    start = {"topic_shares": np.array([0.5, 0.5]), "word_probabilities": np.array([[0.7, 0.3], [0.4, 0.6]])}
    model = mixture_of_unigrams(TINY, 2, alpha=alpha, eta=eta)
    found = sample(model, [start] * 2, Sampling(draws=10_000, tune=500, target_accept=0.9, cores=1), seed=1)
    assert_matches_quadrature(found.draws.posterior.topic_shares.values, found.word_probabilities, alpha, eta)


def test_pymc_samples_the_model_by_itself():
    model = mixture_of_unigrams(TINY, 2)
    found = pm.sample(4000, tune=500, chains=2, cores=1, model=model, random_seed=1, progressbar=False).posterior
    assert_matches_quadrature(found.topic_shares.values, found.word_probabilities.values, 1, 1)


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    return answers(rng, np.tile([0.2, 0.5, 0.3], (900, 1))), rng.gamma(5, size=900)


def test_fit_recovers_the_truth_in_order_of_share(survey):
    fit = sample_paper(*survey, 3, seed=1)
    assert fit.convergence.converged
    assert fit.draws.posterior.topic_shares.dims == ("chain", "draw", "topic")
    np.testing.assert_allclose(fit.draws.posterior.topic_shares.mean(("chain", "draw")), [0.5, 0.3, 0.2], atol=0.04)
    truth = WORDS[[1, 2, 0]]
    np.testing.assert_allclose(fit.word_probabilities, truth, atol=0.05)
    assert ((fit.word_lower < truth) & (truth < fit.word_upper)).mean() > 0.8
    assert (fit.word_upper - fit.word_lower).max() < 0.1


def test_only_the_seed_changes_the_draws(survey):
    counts, weights = survey
    order, told = np.random.default_rng(1).permutation(len(weights)), []

    def shares(counts, weights, seed=1, **changes):
        fit = sample_paper(counts, weights, 3, seed=seed, settings=replace(QUICK, **changes))
        return fit.draws.posterior.topic_shares.values

    usual = shares(counts, weights, cores=1, progress=lambda *state: told.append(state))
    assert told[-1] == (400, 400)
    np.testing.assert_array_equal(shares(counts, weights, cores=2), usual)
    np.testing.assert_array_equal(shares(counts, weights * 1234.567), usual)
    np.testing.assert_array_equal(shares(counts[order], weights[order]), usual)
    assert not np.array_equal(shares(counts, weights, seed=2), usual)


def test_chains_with_swapped_labels_are_matched_and_large_tables_thinned(survey, monkeypatch):
    monkeypatch.setattr(sampling, "KEPT_WORD_PROBABILITIES", 3000)
    model = mixture_of_unigrams(merge_identical(survey[0], np.ones(900)), 3)
    shares = np.array([0.2, 0.5, 0.3])
    starts = [{"topic_shares": shares[order], "word_probabilities": WORDS[order]} for order in ([0, 1, 2], [1, 2, 0])]
    found = sample(model, starts, QUICK, 1, fingerprint=lambda draw: draw["word_probabilities"])
    np.testing.assert_allclose(found.draws.posterior.topic_shares.mean("draw"), [shares] * 2, atol=0.04)
    assert found.word_probabilities.shape == (2, 34, 3, 15)
    np.testing.assert_allclose(found.word_probabilities.mean(axis=1), [WORDS] * 2, atol=0.05)


@pytest.mark.parametrize("prior", ["paper", "weak"])
def test_hierarchical_model_recovers_its_effects(prior):
    rng, areas = np.random.default_rng(2), 20
    fixed = np.column_stack([np.ones(2 * areas), np.arange(2 * areas) % 2])
    random, cells = np.arange(2 * areas)[:, None] // 2, rng.integers(2 * areas, size=4000)
    beta, gamma = np.array([[0, -1, -1.5], [0, 1, -0.5]]), rng.normal(0, 0.5, (areas, 3)) * [0, 1, 1]
    theta = softmax(fixed @ beta + gamma[random[:, 0]], axis=1)
    levels = tuple(f"area[{area}]" for area in range(areas))
    regressors = Regressors(cells, fixed, ("Intercept", "x"), random, ("area",), levels, np.zeros(areas, int))

    settings = Sampling(chains=2, draws=300)
    fit = sample_paper(answers(rng, theta[cells]), np.ones(4000), 3, regressors, seed=1, settings=settings, prior=prior)

    drawn = fit.draws.posterior
    found = softmax(fixed @ drawn.fixed_effects.values + drawn.random_effects.values[:, :, random[:, 0]], axis=-1)
    np.testing.assert_allclose(np.average(found, axis=2, weights=np.bincount(cells)), drawn.topic_shares)
    lower, upper = np.quantile(found, [0.025, 0.975], axis=(0, 1))
    assert ((lower < theta) & (theta < upper)).mean() > 0.85
    slopes = drawn.fixed_effects.sel(term="x").mean(("chain", "draw")).values
    np.testing.assert_allclose(slopes - slopes[0], beta[1], atol=0.25)
    assert 0.25 < drawn.random_sd.mean() < 0.75
    assert fit.convergence.divergences == 0
    assert fit.convergence.max_r_hat < 1.05


def test_compiled_code_serves_other_sizes(survey):
    counts, weights = survey
    compiled = []
    for rows, words, topics, terms in ((900, 15, 3, 2), (300, 14, 4, 3)):
        rng, levels = np.random.default_rng(rows), tuple(map(str, range(topics + 2)))
        fixed = np.column_stack([np.ones(len(levels)), rng.normal(size=(len(levels), terms - 1))])
        cells, random = rng.integers(len(levels), size=rows), np.arange(len(levels))[:, None]
        regressors = Regressors(cells, fixed, tuple("abc"[:terms]), random, ("area",), levels, 0 * random[:, 0])
        for given in (None, regressors):
            sample_paper(counts[:rows, :words], weights[:rows], topics, given, seed=1, settings=Sampling(1, 8, 10))
        compiled.append(len(density._COMPILED))
    assert compiled[0] == compiled[1]


def test_verdicts():
    rng = np.random.default_rng(0)
    good = rng.normal(size=(4, 500, 2))
    apart, slow = good + np.arange(4)[:, None, None], good[:, :50]
    assert diagnose({1: [good]}, 0, [Rival(None, 50.0, 0.3)]).converged
    assert diagnose({1: [good]}, 0, [Rival(None, 50.0, 0.3)]).rival_modes == 0
    assert "coding up to 30%" in diagnose({1: [good]}, 0, [Rival(None, 2.0, 0.3)]).verdict
    for result, words in [
        (diagnose({1: [good], 2: [good, apart]}, 0), "disagree about topic 2 "),
        (diagnose({1: [np.ones((4, 500, 1))]}, 0), "disagree about topic 1 "),
        (diagnose({1: [np.sort(good[:1], axis=1)]}, 0), "disagree about topic 1 "),
        (diagnose({1: [good]}, 0, spreads=[apart]), "spread of the random effects"),
        (diagnose({1: [slow]}, 0), "Take more draws"),
        (diagnose({1: [good]}, 3), "diverged in 3"),
    ]:
        assert words in result.verdict
        assert not result.converged


@pytest.mark.parametrize("mistake", [{"chains": 0}, {"draws": 1}, {"tune": 0}, {"target_accept": 1.0}])
def test_impossible_settings_are_refused(mistake):
    with pytest.raises(InputError):
        Sampling(**mistake)
