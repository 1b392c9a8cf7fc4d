import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key
from scipy import stats
from scipy.sparse import csr_array
from scipy.special import log_softmax, logsumexp

from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture import kernel
from surveytopics.models.mixture.patterns import merge_identical
from surveytopics.models.mou import mixture_of_unigrams
from surveytopics.models.nuts.coordinates import LevelCoordinates
from surveytopics.models.nuts.likelihood_op import PseudoLikelihood, pseudo_log_likelihood
from surveytopics.models.nuts.simplex import GammaCoordinates

PYTHON = pytensor.compile.Mode("py", None)
RNG = np.random.default_rng(0)
CELLS = RNG.integers(4, size=40)
PATTERNS = merge_identical(csr_array(RNG.poisson(0.7, (40, 5))), RNG.gamma(2, size=40), CELLS)
REGRESSORS = Regressors(
    CELLS,
    np.column_stack([np.ones(4), [0, 1, 0, 2.5]]),
    ("Intercept", "x"),
    np.array([[0, 2], [0, 3], [1, 4], [1, 2]]),
    ("a", "b"),
    ("a[1]", "a[2]", "b[1]", "b[2]", "b[3]"),
    np.array([0, 0, 1, 1, 1]),
)


def test_value_and_gradients_match_plain_pytensor():
    rng, inputs = np.random.default_rng(1), [pt.dmatrix() for _ in range(3)]
    phi, shares, offsets = inputs
    joint = pt.log(shares)[PATTERNS.cells] + offsets + PATTERNS.counts.toarray() @ pt.log(phi).T
    plain, ours = PATTERNS.weights @ pt.logsumexp(joint, axis=1), pseudo_log_likelihood(PATTERNS, *inputs)
    point = rng.random((3, 5)), rng.gamma(1, size=(4, 3)), rng.normal(size=(len(PATTERNS.weights), 3))
    expected = pytensor.function(inputs, [plain, *pt.grad(3 * plain, inputs)], mode=PYTHON)(*point)
    found = pytensor.function(inputs, [ours, *pt.grad(3 * ours, inputs)], mode="NUMBA")(*point)
    for left, right in zip(found, expected, strict=True):
        np.testing.assert_allclose(left, right, rtol=1e-10)


def test_editing_the_kernel_changes_the_cache_key(tmp_path, monkeypatch):
    copy = tmp_path / "kernel.py"
    monkeypatch.setattr(kernel, "__file__", str(copy))
    keys = []
    for source in ("one", "two", "one"):
        copy.write_text(source)
        keys.append(numba_funcify_and_cache_key(PseudoLikelihood())[1])
    assert keys[0] == keys[2] != keys[1]


def differences(function, point):
    steps = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
    return np.array([(function(point + step) - function(point - step)) / 2e-6 for step in steps])


@pytest.mark.parametrize("concentration", [0.3, 1.0])
def test_simplex_coordinates_have_the_right_jacobian_and_gradient(concentration):
    rng, x, size = np.random.default_rng(2), pt.dvector(), 70
    transform, direction = GammaCoordinates(np.full(size, concentration), 9.0), rng.normal(size=size)
    point, log_jacobian = transform.backward(x), transform.log_jac_det(x)
    target = log_jacobian + direction @ pt.log(point)
    evaluate = pytensor.function(
        [x], [point, log_jacobian, target, pt.grad(target, x), transform.forward(point)], mode=PYTHON
    )

    def gammas(x):
        return 0.03 * np.exp(3 * np.arcsinh(x)) if concentration >= 1 else np.exp(x)

    def simplex_and_sum(x):
        return np.append(evaluate(x)[0][:-1], gammas(x).sum())

    def error(x):
        radial = stats.gamma.logpdf(gammas(x).sum(), size * concentration + 9)
        return evaluate(x)[1] - np.linalg.slogdet(differences(simplex_and_sum, x))[1] - radial

    first, second = rng.normal(1, 0.5, (2, size))
    assert error(first) == pytest.approx(error(second), abs=1e-4)
    np.testing.assert_allclose(evaluate(first)[3], differences(lambda x: evaluate(x)[2], first), atol=1e-5)
    np.testing.assert_allclose(evaluate(evaluate(first)[4])[0], evaluate(first)[0])


def test_level_coordinates_are_a_shear():
    x, transform = pt.dmatrix(), LevelCoordinates(REGRESSORS.fixed, np.array([0.1, 0.2, 0.7, 0]))
    evaluate = pytensor.function([x], [transform.backward(x), transform.forward(transform.backward(x))], mode=PYTHON)
    point = np.random.default_rng(3).normal(size=(2, 3))
    np.testing.assert_allclose(evaluate(point)[1], point)
    assert np.linalg.det(differences(lambda x: evaluate(x)[0].ravel(), point)) == pytest.approx(1)


@pytest.mark.parametrize("prior", ["paper", "paper_per_topic", "weak"])
def test_hierarchical_density_is_the_stated_one(prior):
    model, rng = mixture_of_unigrams(PATTERNS, 3, REGRESSORS, eta=2, prior=prior), np.random.default_rng(4)
    names = ["word_probabilities", "fixed_effects", "random_effects", "random_sd", "topic_shares"]
    outputs = [model.logp(jacobian=False), *model.replace_rvs_by_values([model[name] for name in names])]
    evaluate = model.compile_fn(outputs, inputs=model.value_vars, mode=PYTHON)

    def error():
        point = {name: rng.normal(size=value.shape) for name, value in model.initial_point().items()}
        found, phi, beta, gamma, sigma, shares = evaluate(point)
        log_theta = log_softmax(REGRESSORS.fixed @ beta + gamma[REGRESSORS.random].sum(axis=1), axis=1)[PATTERNS.cells]
        np.testing.assert_allclose(shares, np.average(np.exp(log_theta), axis=0, weights=PATTERNS.weights))
        stated = PATTERNS.weights @ logsumexp(log_theta + PATTERNS.counts @ np.log(phi).T, axis=1) + np.log(phi).sum()
        if prior == "weak":
            np.testing.assert_allclose(np.vstack([beta, gamma]).sum(axis=1), 0, atol=1e-12)
            stated += stats.norm.logpdf(beta, scale=[[5], [1]]).sum() + stats.halfnorm.logpdf(sigma, scale=0.5).sum()
            standard = gamma / sigma[REGRESSORS.level_factors, None]
        else:
            assert not np.vstack([beta, gamma])[:, -1].any()
            sigma = sigma[:, :-1] if prior == "paper_per_topic" else sigma[:, None]
            stated += stats.norm.logpdf(beta, scale=1000**0.5).sum()
            stated += stats.invgamma.logpdf(sigma**2, 0.1, scale=0.1).sum()
            standard = gamma[:, :-1] / sigma[REGRESSORS.level_factors]
        return found - stated - stats.norm.logpdf(standard).sum()

    assert error() == pytest.approx(error(), abs=1e-5)
