"""The paper's sampler against its plain PyMC models, quadrature, and importance sampling from the prior."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor
import pytest
from arviz_stats.base import array_stats
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import stats
from scipy.sparse import csr_array
from scipy.special import logsumexp, roots_jacobi, softmax

from surveytopics.models.hierarchical import hierarchical_mixture
from surveytopics.models.hmc import posterior, run
from surveytopics.models.hmc.chain import Chain, SamplingProblem, Start, disperse
from surveytopics.models.hmc.density import TAIL, word_coordinates
from surveytopics.models.hmc.transition import STATISTICS
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.em import Mode
from surveytopics.models.mixture.mode_search import search_modes
from surveytopics.models.mixture.patterns import merge_identical, scale_weights
from surveytopics.models.mou import mixture_of_unigrams
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.models.priors import Priors
from surveytopics.models.simulate import simulate_mou

WORDS = 0.85 * np.kron(np.eye(3), np.full(5, 1 / 5)) + 0.15 / 15
QUICK = Sampling(chains=2, draws=100, tune=100)
TINY_COUNTS, TINY_WEIGHTS = csr_array([[3, 0], [0, 2], [1, 1], [4, 1]]), np.array([2.6, 1.7, 0.3, 0.9])
TINY = merge_identical(TINY_COUNTS, TINY_WEIGHTS)


def regressors_for(cells):
    fixed, random = np.column_stack([np.ones(4), [0, 1, 0, 0], [0, 1, 0, 2.5]]), [[0, 2], [0, 3], [1, 4], [1, 2]]
    levels = ("a[1]", "a[2]", "b[1]", "b[2]", "b[3]")
    return Regressors(cells, fixed, ("Intercept", "g", "x"), np.array(random), ("a", "b"), levels, np.r_[0, 0, 1, 1, 1])


def chain_of(problem, topics, seed=0):
    rng, words = np.random.default_rng(seed), problem.patterns.counts.shape[1]
    mode = Mode(np.full(topics, 1 / topics), rng.dirichlet(np.full(words, 5), topics), 0.0)
    chain = Chain(problem, disperse(problem, mode, rng), rng)
    chain.warm_up(150, 0.8, 8)
    return chain


def gammas(x, eta):
    u = x + np.sqrt(1 + x * x)
    return (u / 4) ** 2 * np.exp(-TAIL / (eta * u))


@pytest.mark.parametrize("eta", [0.02, 0.35, 4])
def test_word_coordinates_invert_their_map(eta):
    values = np.geomspace(1e-60, 1e6, 50)
    np.testing.assert_allclose(gammas(word_coordinates(values, eta), eta), values, rtol=1e-6)


@pytest.mark.parametrize(
    ("topics", "hierarchical", "per_topic"), [(3, False, False), (9, False, False), (3, True, False), (10, True, True)]
)
def test_density_and_gradient_are_the_plain_models(topics, hierarchical, per_topic):
    rng, priors = (
        np.random.default_rng(topics),
        Priors(tuple(np.linspace(3, 0.7, topics)), 0.6, 9.0, 2.0, 0.5, per_topic),
    )
    counts, weights, cells = csr_array(rng.poisson(0.7, (40, 5))), rng.gamma(2, size=40), rng.integers(4, size=40)
    regressors, data = regressors_for(cells) if hierarchical else None, (counts, weights, list("abcde"), topics, priors)
    model = hierarchical_mixture(*data, regressors) if hierarchical else mixture_of_unigrams(*data)
    model = remove_value_transforms(model)
    plain = model.compile_fn(model.logp(), inputs=model.value_vars, mode=pytensor.compile.Mode("py", None))
    patterns = merge_identical(counts, weights, regressors and cells)
    chain = chain_of(SamplingProblem(patterns, regressors, priors), topics)

    def stated(x, effects):
        """PyMC's density, carried over to the sampler's coordinates."""
        g, coefficients = gammas(x, priors.eta), (effects - effects[:, -1:])[:, :-1]
        phi, slopes = g / g.sum(axis=0), np.imag(np.log(gammas(x + 1e-20j, priors.eta))) / 1e-20
        radial = stats.loggamma.logpdf(np.log(g.sum(axis=0)), chain._metric.shapes[:topics])
        jacobian, variances = np.log(phi * slopes).sum() + radial.sum(), chain.state.variances
        if hierarchical:
            values = {"beta": coefficients[:3], "gamma": coefficients[3:]}
            values["variance"] = variances.reshape(2, -1) if per_topic else variances
            # The sampler's density leaves out the terms that hold only the variances.
            jacobian -= stats.invgamma.logpdf(variances, 2.0, scale=0.5).sum()
            jacobian += (np.log(variances.reshape(2, -1)).mean(axis=1) @ [2, 3]) * (topics - 1) / 2
        else:
            values = {"topic_shares": softmax(effects[0])}
            jacobian += np.log(values["topic_shares"]).sum()
        values["word_probabilities"] = phi.T
        return jacobian + plain({model.rvs_to_values[model[name]].name: value for name, value in values.items()})

    errors, point = [], chain.state.point
    for _ in range(3):
        value = chain.draw(1, 5).statistics[0, STATISTICS.index("lp")]
        x, effects = point.words[:, :topics], point.effects[:, :topics]
        errors.append(value - stated(x, effects))
        dx, de = 1e-6 * rng.normal(size=x.shape), 1e-6 * rng.normal(size=effects.shape)
        change = (point.word_gradient[:, :topics] * dx).sum() + (point.effect_gradient[:, :topics] * de).sum()
        assert stated(x + dx, effects + de) - stated(x - dx, effects - de) == pytest.approx(2 * change, rel=1e-4)
    assert np.ptp(errors) < 1e-5


def assert_matches_quadrature(shares, words, priors, allowed=None):
    """On functions of a two-topic, two-word model that do not depend on the labels."""

    def invariants(share, first, second):
        return share * (1 - share), share * first + (1 - share) * second, (first - second) ** 2, first * second

    grids = (roots_jacobi(60, each - 1, each - 1) for each in (priors.alpha, priors.eta))
    (nodes, masses), (word_nodes, word_masses) = grids
    share, first, second = ((grid + 1) / 2 for grid in np.meshgrid(nodes, word_nodes, word_nodes, indexing="ij"))
    mass = np.einsum("i,j,k->ijk", masses, word_masses, word_masses)
    allowed = np.ones((4, 2)) if allowed is None else allowed
    for (a, b), weight, (one, two) in zip(TINY.counts.toarray(), TINY.weights, allowed, strict=True):
        chance = one * share * first**a * (1 - first) ** b + two * (1 - share) * second**a * (1 - second) ** b
        mass = mass * chance**weight
    drawn = invariants(shares[..., 0], words[..., 0, 0], words[..., 1, 0])
    for exact, draws in zip(invariants(share, first, second), drawn, strict=True):
        error = array_stats.mcse(draws.astype(float), chain_axis=0, draw_axis=1)
        assert error < 0.005
        assert draws.mean() == pytest.approx(np.average(exact, weights=mass), abs=4 * error)


@pytest.mark.parametrize(
    ("priors", "allowed"),
    [(Priors(), None), (Priors(0.4, 2), None), (Priors(), np.array([[1, 0], [0, 1], [1, 1], [0, 1]], bool))],
)
def test_posterior_matches_quadrature_with_fractional_weights(priors, allowed):
    draws = chain_of(SamplingProblem(TINY, None, priors, allowed), 2).draw(40_000)
    assert_matches_quadrature(draws.shares[None], draws.phi[None], priors, allowed)


@pytest.mark.long
def test_pymc_samples_the_plain_model():
    model = mixture_of_unigrams(TINY_COUNTS, TINY_WEIGHTS, ["a", "b"], 2, Priors(eta=1))
    found = pm.sample(3000, tune=300, chains=2, cores=1, model=model, random_seed=1, progressbar=False).posterior
    assert_matches_quadrature(found.topic_shares.values, found.word_probabilities.values, Priors(eta=1))


@pytest.mark.parametrize("priors", [Priors(eta=1), Priors(1, 0.5, 4, 2, 1, variance_per_topic=True)])
def test_hierarchical_posterior_matches_importance_sampling(priors):
    priors = replace(priors, random_shape=max(priors.random_shape, 1))  # a tail that the prior's own draws can cover
    rng, size, cells = np.random.default_rng(0), 200_000, np.array([0, 1, 2, 2])
    fixed, random = np.array([[1.0, 0], [1, 1], [1, 0]]), np.array([[0], [0], [1]])
    regressors = Regressors(cells, fixed, ("Intercept", "g"), random, ("a",), ("a[1]", "a[2]"), np.zeros(2, int))
    variances = priors.random_scale / rng.gamma(priors.random_shape, size=(size, 1, 1 + priors.variance_per_topic))
    effects = np.zeros((size, 4, 3))
    effects[:, :2, :2] = rng.normal(0, priors.fixed_variance**0.5, (size, 2, 2))
    effects[:, 2:, :2] = rng.normal(size=(size, 2, 2)) * np.sqrt(variances)
    phi = rng.dirichlet([priors.eta] * 2, (size, 3))
    logits = (np.column_stack([fixed, np.eye(2)[random[:, 0]]]) @ effects)[:, cells]
    joint = logits + TINY_COUNTS.toarray() @ np.log(phi).swapaxes(1, 2)
    mass = softmax((logsumexp(joint, axis=2) - logsumexp(logits, axis=2)) @ TINY_WEIGHTS)

    def summaries(effects, phi, variances):
        sizes = np.log1p(np.abs(effects[:, :, 0]))
        spread = np.ptp(phi[..., 0], axis=1)
        return np.column_stack([sizes, np.tanh(effects[:, :, 1]), spread, phi[:, 2, 0], np.log(variances[:, 0, 0])])

    expected = summaries(effects, phi, variances)
    draws = chain_of(SamplingProblem(merge_identical(TINY_COUNTS, TINY_WEIGHTS, cells), regressors, priors), 3).draw(
        30_000
    )
    found, mean = summaries(draws.effects, draws.phi, draws.variances), mass @ expected
    error = np.hypot(
        array_stats.mcse(found[None], chain_axis=0, draw_axis=1), np.sqrt(mass**2 @ (expected - mean) ** 2)
    )
    assert error.max() < 0.04
    assert np.abs((found.mean(axis=0) - mean) / error).max() < 4


def answers(rng, shares):
    topics = rng.multinomial(1, shares).argmax(axis=1)
    return csr_array(rng.multinomial(2 + rng.poisson(2, len(topics)), WORDS[topics]))


def sample(counts, weights, topics, regressors=None, *, seed=1, settings=None):
    patterns, priors = merge_identical(counts, scale_weights(weights), regressors and regressors.cells), Priors()
    modes = search_modes(patterns, topics, eta=priors.eta, seed=seed)
    return posterior.sample_paper(patterns, modes, regressors, priors, settings or Sampling(cores=1), seed)


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    return answers(rng, np.tile([0.2, 0.5, 0.3], (900, 1))), rng.gamma(5, size=900)


def test_fit_recovers_the_truth_in_order_of_share_without_a_restriction(survey):
    fit, truth = sample(*survey, 3), WORDS[[1, 2, 0]]
    assert fit.convergence.converged
    assert fit.convergence.cutoff == 0
    np.testing.assert_allclose(fit.draws.posterior.topic_shares.mean(("chain", "draw")), [0.5, 0.3, 0.2], atol=0.04)
    np.testing.assert_allclose(fit.word_probabilities, truth, atol=0.05)
    assert ((fit.word_bounds[0] < truth) & (truth < fit.word_bounds[1])).mean() > 0.8
    assert np.ptp(fit.word_bounds, axis=0).max() < 0.1


def test_one_topic_converges(survey):
    assert sample(*survey, 1).convergence.converged


def test_only_the_seed_changes_the_draws(survey):
    (counts, weights), told = survey, []
    order = np.random.default_rng(1).permutation(len(weights))

    def shares(counts, weights, seed=1, **changes):
        fit = sample(counts, weights, 3, seed=seed, settings=replace(QUICK, **changes))
        return fit.draws.posterior.topic_shares.values

    usual = shares(counts, weights, cores=1, progress=lambda *state: told.append(state))
    assert usual.shape == (2, 100, 3)
    assert told[-1] == (200, 200)
    np.testing.assert_array_equal(shares(counts, weights, cores=2), usual)
    np.testing.assert_array_equal(shares(counts, weights * 1234.567), usual)
    np.testing.assert_array_equal(shares(counts[order], weights[order]), usual)
    assert not np.array_equal(shares(counts, weights, seed=2), usual)


def test_swapped_labels_are_matched_and_thinned_words_stay_with_their_draws(survey, monkeypatch):
    problem, shares = (
        SamplingProblem(merge_identical(survey[0], np.ones(900)), None, Priors()),
        np.array([0.2, 0.5, 0.3]),
    )
    starts = [Start(shares[o], WORDS[o], np.log(shares[o] / shares[o[-1]])[None], 1.0) for o in ([0, 1, 2], [1, 2, 0])]

    def doubled():
        chains = run.ChainRun(problem, starts, QUICK, 1)
        chains.begin()
        first = chains.draws.shares.copy()
        chains.double()
        np.testing.assert_array_equal(chains.draws.shares[:, :50], first[:, ::2])
        assert chains.transitions == 200
        return chains.draws

    whole = doubled()
    np.testing.assert_allclose(whole.shares.mean(axis=1), [shares] * 2, atol=0.04)
    np.testing.assert_allclose(whole.phi.mean(axis=1), [WORDS] * 2, atol=0.05)
    monkeypatch.setattr(run, "KEPT_WORD_PROBABILITIES", 3000)
    np.testing.assert_array_equal(doubled().phi, whole.phi[:, ::3])


@pytest.fixture(scope="module")
def sticky():
    """Twelve themes, which can be dealt out to three topics in many ways."""
    corpus = simulate_mou(np.full(12, 1 / 12), documents=300, words=100, eta=0.05, seed=0)
    return corpus.counts, np.random.default_rng(0).gamma(2, size=300)


def test_a_multimodal_posterior_is_restricted(sticky):
    convergence = sample(*sticky, 3).convergence
    assert convergence.converged
    assert convergence.cutoff in posterior.CUTOFFS
    assert 0 < convergence.binding < 2 * convergence.cutoff


def test_unrestricted_chains_stop_at_the_cap_or_at_the_given_draws(sticky, monkeypatch):
    monkeypatch.setattr(posterior, "MOST_THINNING", 2)
    capped = sample(*sticky, 3, settings=Sampling(restrict=False)).convergence
    assert (capped.converged, capped.cutoff, capped.transitions, capped.remedy) == (False, 0, 1000, "restriction")
    short = sample(*sticky, 3, settings=Sampling(chains=2, draws=50)).convergence
    assert (short.converged, short.transitions, short.remedy) == (False, 50, "running on")


def test_hierarchical_model_recovers_its_effects():
    rng, areas = np.random.default_rng(2), 20
    fixed = np.column_stack([np.ones(2 * areas), np.arange(2 * areas) % 2])
    random, cells = np.arange(2 * areas)[:, None] // 2, rng.integers(2 * areas, size=4000)
    beta, gamma = np.array([[0, -1, -1.5], [0, 1, -0.5]]), rng.normal(0, 0.5, (areas, 3)) * [0, 1, 1]
    theta = softmax(fixed @ beta + gamma[random[:, 0]], axis=1)
    levels = tuple(f"area[{area}]" for area in range(areas))
    regressors = Regressors(cells, fixed, ("Intercept", "x"), random, ("area",), levels, np.zeros(areas, int))

    fit = sample(answers(rng, theta[cells]), np.ones(4000), 3, regressors)

    drawn = fit.draws.posterior
    found = softmax(fixed @ drawn.fixed_effects.values + drawn.random_effects.values[:, :, random[:, 0]], axis=-1)
    np.testing.assert_allclose(np.average(found, axis=2, weights=np.bincount(cells)), drawn.topic_shares)
    lower, upper = np.quantile(found, [0.025, 0.975], axis=(0, 1))
    assert ((lower < theta) & (theta < upper)).mean() > 0.85
    np.testing.assert_allclose(drawn.fixed_effects.sel(term="x").mean(("chain", "draw")), beta[1], atol=0.25)
    assert 0.25 < drawn.random_sd.mean() < 0.75
    assert fit.convergence.converged
