"""Several stages of sampling, published replicate scales, and jackknives with a correction."""

import numpy as np
import pandas as pd
import pytest

from surveytopics.analysis.estimation import variance
from surveytopics.analysis.estimation.variance import Contributions, Variance
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.survey import Survey

R_PROGRAM = """
set.seed(1); options(survey.lonely.psu = "adjust")
d <- expand.grid(pupil = 1:4, class = 1:4, school = 1:5, region = 1:3)
d <- d[runif(nrow(d)) < 0.75 & !(d$school == 1 & d$class > 1), ]
d <- transform(d, q = "tax", y = rnorm(nrow(d)) + school / 3 + class / 2, w = runif(nrow(d), 1, 9),
  N1 = 5 + region, N2 = 4 + school, N3 = 4 + class, pupils = 30 + school, f1 = 0.7, f2 = school / 6,
  person = seq_len(nrow(d)), grade = class %% 2, cluster = 10 * region + school, N = 40, inside = class != 2)
design <- function(ids, ...) svydesign(ids, weights = ~w, data = d, nest = TRUE, ...)
boot <- as.svrepdesign(design(~cluster), "subbootstrap", replicates = 60)
published <- function(...) svrepdesign(data = d, weights = ~w, repweights = weights(boot, "analysis"), ...)
designs <- list(
  two = design(~school + person, strata = ~region, fpc = ~N1 + pupils),
  classes = design(~school + class, strata = ~region, fpc = ~N1 + N2),
  three = design(~school + class + pupil, strata = ~region, fpc = ~N1 + N2 + N3),
  fractions = design(~school + class, strata = ~region, fpc = ~f1 + f2),
  stratified = design(~school + class, strata = ~region + grade, fpc = ~N1 + N2),
  replaced = design(~school + class, strata = ~region),
  jk1 = as.svrepdesign(design(~cluster, fpc = ~N), "JK1"),
  jkn = as.svrepdesign(design(~school, strata = ~region, fpc = ~N1), "JKn"),
  scale = published(type = "bootstrap", scale = 0.02),
  both = published(type = "other", scale = 0.01, rscales = rep(1:2, 30)))
for (name in names(designs)) {
  x <- designs[[name]]
  data <- cbind(d, se = c(SE(svymean(~y, x))), se_inside = c(SE(svymean(~y, subset(x, inside)))))
  if (inherits(x, "svyrep.design")) data <- cbind(data, rep = unname(weights(x, "analysis")))
  write.csv(data, paste0(name, ".csv"))
}
"""
TWO = {"strata": "region", "psu": ["school", "person"], "fpc": ["N1", "pupils"]}
DESIGNS = [
    ("two", TWO),
    ("two", TWO | {"psu": "school+person", "fpc": "N1, pupils"}),
    ("two", TWO | {"psu": "school"}),
    ("classes", {"strata": "region", "psu": "~school + class", "fpc": "~N1 + N2"}),
    ("three", {"strata": "region", "psu": "school,class,pupil", "fpc": "N1,N2,N3"}),
    ("fractions", {"strata": "region", "psu": "school+class", "fpc": "f1+f2"}),
    ("stratified", {"strata": "region+grade", "psu": "school+class", "fpc": "N1+N2"}),
    ("replaced", {"strata": "region", "psu": "school+class"}),
    ("jk1", {"replicates": "rep", "replicate_method": "jk1", "fpc": "N"}),
    ("jk1", {"replicates": "rep", "replicate_method": "jk1", "fpc": "N", "psu": "cluster"}),
    ("jkn", {"replicates": "rep", "replicate_method": "jkn", "fpc": "N1", "strata": "region"}),
    ("scale", {"replicates": "rep", "replicate_method": "bootstrap", "replicate_scale": 0.02}),
    ("scale", {"replicates": "rep", "replicate_scale": 0.02}),
    ("both", {"replicates": "rep", "replicate_scale": 0.01, "replicate_scales": [1, 2] * 30}),
]


@pytest.fixture(scope="module")
def from_r(tmp_path_factory, run_r):
    folder = tmp_path_factory.mktemp("r")
    run_r(R_PROGRAM, folder)
    return lambda name: pd.read_csv(folder / f"{name}.csv")


def standard_error(data, **settings):
    survey = Survey(data, "q", weight="w", **settings)
    rows = np.flatnonzero(survey.exclusions == "")
    weights, values = survey.design.weights[rows], data[["y"]].to_numpy()[rows]
    contributions = Contributions.of(weights / weights.sum(), values - np.average(values, 0, weights))
    return np.linalg.norm(Variance(survey.design, rows).deviations(contributions, weights))


@pytest.mark.parametrize(("name", "settings"), DESIGNS)
def test_standard_errors_are_rs(from_r, name, settings):
    data = from_r(name)
    assert standard_error(data, **settings) == pytest.approx(data["se"][0], rel=1e-8)
    data["w"] = data["w"].where(data["inside"])  # Rows outside a domain need no weight.
    assert standard_error(data, **settings, where={"inside": True}) == pytest.approx(data["se_inside"][0], rel=1e-8)


def test_a_column_with_a_plus_in_its_name_is_one_column(from_r):
    data = from_r("replaced")
    data["school+class"] = 10 * data["school"] + data["class"]
    assert Survey(data, "q", psu="school+class").design.psus.max() + 1 == data["school+class"].nunique()


def test_a_correction_without_the_second_stage_is_pointed_out(from_r):
    assert "another --fpc" in Survey(from_r("two"), "q", strata="region", psu="school", fpc="N1").notes[0]
    assert not Survey(from_r("two"), "q", **TWO).notes


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("scale", {"replicate_method": "bootstrap", "replicate_scales": 0.0167}, "--replicate-scale 0.0167"),
        ("scale", {"replicate_method": "bootstrap", "replicate_scales": [0.01, 0.02] * 30}, "--replicate-scale 1"),
        ("jk1", {"replicate_method": "jk1", "replicate_scales": 0.9333}, "--replicate-scale 0.9333"),
        ("scale", {"replicate_method": "bootstrap", "replicate_scale": 2}, "the whole factor"),
        ("scale", {"replicate_scale": 0}, "positive number"),
        ("jkn", {"replicate_method": "jkn", "fpc": "N"}, "--strata"),
    ],
)
def test_a_factor_that_is_plainly_wrong_is_refused(from_r, name, settings, message):
    with pytest.raises(InputError, match=message):
        Survey(from_r(name), "q", weight="w", replicates="rep", **settings)


@pytest.mark.parametrize("settings", [{}, {"psu": "school", "fpc": "N1+N2"}])
def test_condensed_errors_do_not_depend_on_row_order(monkeypatch, settings):
    monkeypatch.setattr(variance, "MOST_DEVIATIONS", 40)
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"q": rng.choice(["tax", "jobs"], 500), "sex": rng.choice(["f", "m"], 500), "w": 1})
    data = data.assign(y=(data["q"] == "tax") * (data["sex"] == "f"), school=rng.integers(0, 9, 500), N1=10, N2=900)
    assert standard_error(data.sample(frac=1, random_state=1), **settings) == pytest.approx(
        standard_error(data, **settings), rel=1e-12
    )
