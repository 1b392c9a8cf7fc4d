"""Where topics share no words, every answer's topic is known, and the estimates must be R's."""

import numpy as np
import pandas as pd
import pytest

import surveytopics as st

WORDS = {"a": ["apple", "pear", "plum"], "b": ["hammer", "wrench", "drill"], "c": ["violin", "flute", "cello"]}

R_PROGRAM = """
set.seed(1); d <- read.csv("survey.csv", stringsAsFactors = TRUE, na.strings = "")
nested <- function(data = d, ...) svydesign(~psu, strata = ~stratum, weights = ~weight, data = data, nest = TRUE, ...)
paired <- transform(d, stratum = stratum %% 12, psu = (psu + stratum %/% 12) %% 2)
few <- transform(d, psu = (stratum + psu) %% 40)
lonely <- transform(d, psu = ifelse(stratum %% 10 == 0, 1, psu))
h <- 2 * hadamard(31) - 1; row <- seq_len(nrow(d)) %% 31
designs <- list(
  weights = svydesign(~1, weights = ~weight, data = d), taylor = nested(), fpc = nested(fpc = ~size),
  adjust = nested(lonely), average = nested(lonely), certainty = nested(lonely),
  brr = as.svrepdesign(nested(paired), "BRR"), fay = as.svrepdesign(nested(paired), "Fay", fay.rho = 0.3),
  jk1 = as.svrepdesign(svydesign(~psu, weights = ~weight, data = few), "JK1"),
  jkn = as.svrepdesign(nested(transform(paired, psu = d$psu %% 3)), "JKn"),
  bootstrap = as.svrepdesign(nested(), "subbootstrap", replicates = 30),
  sdr = svrepdesign(data = d, weights = ~weight, type = "successive-difference", mse = TRUE,
    repweights = d$weight * (1 + 2^-1.5 * (h[row + 2, ] - h[(row + 1) %% 31 + 2, ]))))
for (name in names(designs)) {
  options(survey.lonely.psu = if (name %in% c("average", "certainty")) name else "adjust")
  x <- designs[[name]]; answered <- subset(x, !is.na(truth)); results <- NULL
  for (level in c("all", levels(d$group))) {
    domain <- if (level == "all") answered else subset(answered, group == level)
    m <- svymean(~truth, domain, na.rm = TRUE)
    found <- data.frame(level, truth = levels(d$truth), share = coef(m), se = SE(m), df = degf(domain))
    results <- rbind(results, found)
  }
  write.csv(results, paste0(name, "-r.csv"))
  data <- if (inherits(x, "svyrep.design")) cbind(x$variables, rep = unname(weights(x, "analysis"))) else x$variables
  write.csv(data, paste0(name, ".csv"), row.names = FALSE, na = "")
}
answered <- subset(designs$taylor, !is.na(truth) & !is.na(group))
gap <- svyglm(I(truth == "a") ~ group, answered)
write.csv(data.frame(gap = coef(gap)[2], se = SE(gap)[2], f = svychisq(~truth + group, answered)$statistic), "gap.csv")
"""
DESIGNS = {
    "weights": {},
    "taylor": {"strata": "stratum", "psu": "psu"},
    "fpc": {"strata": "stratum", "psu": "psu", "fpc": "size"},
    **{rule: {"strata": "stratum", "psu": "psu", "lonely_psu": rule} for rule in ("adjust", "average", "certainty")},
    **{
        method: {"replicates": "rep.", "replicate_method": method, "mse": method == "sdr"}
        for method in ("brr", "fay", "jk1", "jkn", "bootstrap", "sdr")
    },
}


@pytest.fixture(scope="module", params=["synthetic", "anes2024"])
def folder(request, tmp_path_factory, run_r):
    if request.param == "anes2024":
        frame = pd.read_csv(request.getfixturevalue("real_data") / "anes2024_problem.csv")
    else:
        frame = st.synthetic_survey().frame
    rng = np.random.default_rng(0)
    frame = frame[["weight", "stratum", "psu", "party"]].rename(columns={"party": "group"})
    first = (
        0.25 + 0.1 * (frame["group"] == "Democrat") + 0.1 * (frame["psu"] % 2) + 0.1 * frame["weight"].rank(pct=True)
    )
    truth = np.where(rng.random(len(frame)) < first, "a", rng.choice(["b", "c"], len(frame), p=[0.7, 0.3]))
    texts = [" ".join(rng.choice(WORDS[topic], rng.integers(1, 5))) for topic in truth]
    size = 3 * frame.groupby("stratum")["psu"].transform("nunique")
    frame = frame.assign(truth=truth, text=texts, size=size)
    frame.loc[rng.random(len(frame)) < 0.1, ["truth", "text"]] = None
    path = tmp_path_factory.mktemp("r")
    frame.to_csv(path / "survey.csv", index=False)
    run_r(R_PROGRAM, path)
    return path


def fit_and_name(folder, design, model):
    fit = model.fit(st.read_survey(folder / f"{design}.csv", "text", weight="weight", **DESIGNS[design]))
    leading = fit.top_words(1).query("topic > 0").set_index("topic")["word"]
    return fit, leading.map({word: topic for topic, words in WORDS.items() for word in words})


def beside_r(folder, design, model):
    fit, truth = fit_and_name(folder, design, model)
    ours = pd.concat([fit.shares().assign(level="all"), fit.shares(by="group")])
    theirs = pd.read_csv(folder / f"{design}-r.csv")
    both = theirs.merge(ours.assign(truth=ours["topic"].map(truth)), on=["level", "truth"], suffixes=("_r", ""))
    assert len(both) == len(theirs) == 12
    return both


@pytest.mark.parametrize("design", DESIGNS)
def test_shares_errors_and_degrees_of_freedom_are_rs(folder, design):
    both = beside_r(folder, design, st.MoU(3))
    if design == "average":  # R averages over the strata that reach a domain, and the whole design is used here
        both = both[both["level"] == "all"]
    np.testing.assert_allclose(both["share"], both["share_r"], atol=3e-4)
    np.testing.assert_allclose(both["se"], both["se_r"], rtol=2e-3)
    if "replicates" not in DESIGNS[design]:
        assert list(both["df"]) == list(both["df_r"])


@pytest.mark.parametrize("model", [st.MoU(3, method="paper", inference="mode"), st.LDA(3)], ids=["paper", "lda"])
def test_the_other_methods_match_too(folder, model):
    both = beside_r(folder, "taylor", model)
    np.testing.assert_allclose(both["share"], both["share_r"], atol=1e-3)
    np.testing.assert_allclose(both["se"], both["se_r"], rtol=5e-3)


def test_a_difference_and_the_test_of_a_variable_are_rs(folder):
    fit, truth = fit_and_name(folder, "taylor", st.MoU(3))
    theirs = pd.read_csv(folder / "gap.csv").iloc[0]
    ours = fit.compare({"group": "Independent"}, {"group": "Democrat"}).set_index("topic").loc[truth.eq("a").idxmax()]
    assert ours["difference"] == pytest.approx(theirs["gap"], abs=3e-4)
    assert ours["se"] == pytest.approx(theirs["se"], rel=2e-3)
    # R estimates the design effects under a slightly different parameterisation of the same hypothesis.
    assert fit.test("group")["f"].iloc[0] == pytest.approx(theirs["f"], rel=0.1)


def test_a_saturated_regression_gives_the_direct_estimates(folder):
    both = beside_r(folder, "taylor", st.HierarchicalMoU(3, fixed="group", method="paper", inference="mode"))
    assert set(both["estimator"]) == {"direct", "model"}
    np.testing.assert_allclose(both["share"], both["share_r"], atol=1e-3)
    np.testing.assert_allclose(both["se"], both["se_r"], rtol=5e-3)
