import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.survey import Survey

# For each method: the data with R's replicates, and the variance of a mean and the degrees of freedom that R finds.
R_PROGRAM = """
set.seed(1)
make <- function(sizes) {
  d <- data.frame(s = rep(seq_along(sizes), sizes), p = sequence(sizes))
  d <- d[rep(seq_len(nrow(d)), 5), ]
  transform(d, q = "tax", y = rnorm(nrow(d)) + p, w = runif(nrow(d), 1, 9), n = 8 + s, cluster = 100 * s + p)
}
nested <- function(d, ...) svydesign(~p, strata = ~s, weights = ~w, data = d, nest = TRUE, ...)
pairs <- nested(make(rep(2, 10))); uneven <- make(c(2, 3, 5, 4))
designs <- list(
  brr = as.svrepdesign(pairs, "BRR"), fay = as.svrepdesign(pairs, "Fay", fay.rho = 0.3),
  jk1 = as.svrepdesign(svydesign(~cluster, weights = ~w, data = uneven), "JK1"),
  jkn = as.svrepdesign(nested(uneven), "JKn"), jkn_fpc = as.svrepdesign(nested(uneven, fpc = ~n), "JKn"),
  bootstrap = as.svrepdesign(nested(uneven), "subbootstrap", replicates = 40))
h <- 2 * hadamard(15) - 1; row <- seq_len(nrow(uneven)) %% 15
designs$sdr <- svrepdesign(data = uneven, weights = ~w, type = "successive-difference",
  repweights = uneven$w * (1 + 2^-1.5 * (h[row + 2, ] - h[(row + 1) %% 15 + 2, ])))
for (name in names(designs)) {
  x <- designs[[name]]
  write.csv(cbind(x$variables, rep = unname(weights(x, "analysis")), variance = c(vcov(svymean(~y, x))), df = degf(x)),
    paste0(name, ".csv"))
}
"""


@pytest.fixture(scope="module")
def from_r(tmp_path_factory, run_r):
    folder = tmp_path_factory.mktemp("r")
    run_r(R_PROGRAM, folder)
    return folder


def replicates(data, method, **settings):
    settings = {"weight": "w", "replicates": "rep", "replicate_method": method} | settings
    return Survey(data, "q", **settings).design.replicates


@pytest.mark.parametrize("multipliers", [False, True])
@pytest.mark.parametrize("name", ["brr", "fay", "jk1", "jkn", "jkn_fpc", "bootstrap", "sdr"])
def test_variances_and_degrees_of_freedom_match_r(from_r, name, multipliers):
    data = pd.read_csv(from_r / f"{name}.csv")
    if multipliers:
        data.update(data.filter(like="rep").div(data["w"], axis=0))
    design = {"strata": "s", "psu": "p", "fpc": "n"} if name == "jkn_fpc" else {}
    found = replicates(data, name.removesuffix("_fpc"), **design)
    means = data["y"].to_numpy() @ found.weights / found.weights.sum(axis=0)
    assert not found.around_estimate
    assert found.factors @ (means - means.mean()) ** 2 == pytest.approx(data["variance"][0], rel=1e-9)
    assert found.degrees_of_freedom == data["df"][0]


def with_multipliers(multipliers, blur=0.0, **columns):
    """Five people a PSU. `blur` stands for adjustments made to each replicate afterwards."""
    rng = np.random.default_rng(0)
    multipliers = np.repeat(multipliers, 5, axis=0)
    weights = rng.uniform(0.5, 1.5, len(multipliers))
    matrix = weights[:, None] * multipliers * rng.normal(1, blur, multipliers.shape)
    columns = {name: np.repeat(values, 5) for name, values in columns.items()}
    return pd.DataFrame(matrix).add_prefix("rep").assign(q="tax", w=weights, republican=1, **columns)


def half_samples(fay, blur=0.0):
    signs = hadamard(16)[1:]
    return with_multipliers(1 + (1 - fay) * np.vstack([signs, -signs]), blur)


def jackknife(sizes, blur=0.0):
    strata = np.repeat(range(len(sizes)), sizes)
    raised = np.repeat([size / (size - 1) for size in sizes], sizes)
    return with_multipliers(np.where(strata[:, None] == strata, raised, 1) * (1 - np.eye(len(strata))), blur, s=strata)


@pytest.mark.parametrize("pattern", ["rep", "REP*", r"rep\d+", "^rep[0-9]", [f"rep{number}" for number in range(16)]])
def test_patterns_find_the_replicates_alone(pattern):
    assert replicates(half_samples(0), "brr", replicates=pattern).factors.tolist() == [1 / 16] * 16


def test_a_pattern_that_misses_some_replicates_is_refused():
    with pytest.raises(InputError, match="leave out 'rep10', 'rep11'"):
        replicates(half_samples(0), "brr", replicates=r"^rep\d$")


def test_fays_coefficient_is_read_or_asked_for():
    np.testing.assert_allclose(replicates(half_samples(0.3), "fay").factors, 1 / 16 / 0.7**2)
    np.testing.assert_allclose(replicates(half_samples(0.3, 0.03), "fay", fay=0.3).factors, 1 / 16 / 0.7**2)
    with pytest.raises(InputError, match=r"near 0\.30.*--fay"):
        replicates(half_samples(0.3, 0.03), "fay")
    with pytest.raises(InputError, match=r"given as 0\.7, but the weights show 0\.30"):
        replicates(half_samples(0.3), "fay", fay=0.7)


def test_jackknife_factors_come_from_the_pattern_the_strata_or_the_user():
    expected = [1 / 2] * 2 + [2 / 3] * 3 + [3 / 4] * 4
    adjusted = jackknife([2, 3, 4], blur=0.02)
    np.testing.assert_allclose(replicates(jackknife([2, 3, 4]), "jkn").factors, expected)
    np.testing.assert_allclose(replicates(adjusted, "jkn", strata="s").factors, expected)
    np.testing.assert_allclose(replicates(adjusted, "jkn", replicate_scales=expected).factors, expected)
    with pytest.raises(InputError, match="JKn needs to know"):
        replicates(adjusted, "jkn")
    with pytest.raises(InputError, match="JKn needs to know"):
        replicates(jackknife([2, 3, 4]).drop(columns="rep8"), "jkn")


def test_a_paired_jackknife_has_factors_of_one():
    assert replicates(jackknife([2, 2, 2]), "jkn", replicates=["rep0", "rep2", "rep4"]).factors.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("data", "method"),
    [
        (half_samples(0.5), "brr"),
        (half_samples(0.5), "bootstrap"),
        (half_samples(0), "sdr"),
        (half_samples(0), "jk1"),
        (jackknife([12]), "bootstrap"),
        (jackknife([2] * 8), "jk1"),
    ],
)
def test_a_method_that_the_weights_contradict_is_refused(data, method):
    with pytest.raises(InputError, match="do not look like"):
        replicates(data, method)


def test_a_bootstrap_that_was_not_rescaled_is_pointed_out():
    draws = np.random.default_rng(0).binomial(2, 0.5, (15, 100))
    data = with_multipliers(np.vstack([draws, 2 - draws]))
    settings = {"weight": "w", "replicates": "rep", "replicate_method": "bootstrap"}
    assert "too small" in Survey(data, "q", **settings).notes[-1]
    np.testing.assert_allclose(replicates(data, "bootstrap", replicate_scales=2).factors, 2 / 99)


def test_the_weights_scale_does_not_matter():
    data = half_samples(0.5)
    plain, scaled = replicates(data, "fay"), replicates(data.assign(w=data["w"] * 1000), "fay")
    np.testing.assert_allclose(scaled.factors, plain.factors)
    np.testing.assert_allclose(scaled.weights, plain.weights * 1000)
