import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.link.numba.dispatch.basic import numba_funcify_and_cache_key
from scipy import stats
from scipy.sparse import csr_array
from scipy.special import softmax

from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture import kernel
from surveytopics.models.mixture.patterns import merge_identical
from surveytopics.models.nuts.likelihood_op import PseudoLikelihood, pseudo_log_likelihood
from surveytopics.models.nuts.prevalence import prevalence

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


def test_the_weak_priors_are_the_stated_ones():
    with pm.Model(coords={"topic": range(3)}) as model:
        theta = prevalence(PATTERNS, REGRESSORS)
    rng, names = np.random.default_rng(4), ["fixed_effects", "random_effects", "random_sd", "topic_shares"]
    outputs = [model.logp(jacobian=False), *model.replace_rvs_by_values([theta, *(model[name] for name in names)])]
    evaluate = model.compile_fn(outputs, inputs=model.value_vars, mode=PYTHON)

    def error():
        point = {name: rng.normal(size=value.shape) for name, value in model.initial_point().items()}
        found, theta, beta, gamma, sigma, shares = evaluate(point)
        np.testing.assert_allclose(theta, softmax(REGRESSORS.fixed @ beta + gamma[REGRESSORS.random].sum(axis=1), 1))
        np.testing.assert_allclose(shares, np.average(theta[PATTERNS.cells], axis=0, weights=PATTERNS.weights))
        np.testing.assert_allclose(np.vstack([beta, gamma]).sum(axis=1), 0, atol=1e-12)
        stated = stats.norm.logpdf(beta, scale=[[5], [1]]).sum() + stats.halfnorm.logpdf(sigma, scale=0.5).sum()
        return found - stated - stats.norm.logpdf(gamma / sigma[REGRESSORS.level_factors, None]).sum()

    assert error() == pytest.approx(error(), abs=1e-5)
