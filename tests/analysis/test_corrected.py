"""The corrected estimator on arrays, against R's survey package, closed forms and known truths."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some
from scipy.optimize import brentq

import surveytopics as st
from surveytopics.analysis.estimation import coding_errors
from surveytopics.analysis.estimation.calibration import Calibration
from surveytopics.analysis.estimation.corrected import Correction, Draw, covered
from surveytopics.analysis.estimation.estimate import difference_table, homogeneity_table, share_table
from surveytopics.analysis.estimation.evidence import Sample
from surveytopics.analysis.estimation.variance import Variance
from surveytopics.analysis.human.chances import check_chances, draw_with
from surveytopics.preprocess.design import Design

NOBODY = np.zeros(0, int)

# The variance is `twophase`'s for the residuals' total, plus the design's for the predictions and for their covariance.
# `twophase` takes no replicates, so BRR and JK1 are held to the designs that they replicate.
R_PROGRAM = """
d <- read.csv("survey.csv"); d$many <- 1e7; d$one <- 1; d$N <- nrow(d); expansion <- d$drawn * nrow(d) / sum(d$drawn)
designs <- list(taylor = c("stratum", "many"), fpc = c("stratum", "size"), unstratified = c("one", "many"))
results <- NULL
for (level in c("all", "a")) {
  w <- d$weight * (level == "all" | d$group == level); w <- w / sum(w)
  share <- sum(w * (d$machine + expansion * (d$person - d$machine)))
  for (name in names(designs)) {
    d$h <- d[[designs[[name]][1]]]; d$f <- d[[designs[[name]][2]]]
    first <- svydesign(~psu, strata = ~h, fpc = ~f, data = d); k <- w / weights(first)
    d$residual <- k * (d$person - d$machine)
    both <- twophase(list(~psu, ~1), strata = list(~h, NULL), fpc = list(~f, NULL), subset = ~I(drawn == 1), data = d)
    v <- vcov(svytotal(cbind(k * (d$machine - share), d$residual * expansion), first))
    se <- sqrt(SE(svytotal(~residual, both))^2 + v[1, 1] + 2 * v[1, 2])[1]
    results <- rbind(results, data.frame(name, level, share, se))
  }
  d$residual <- w * (d$person - d$machine)
  census <- svytotal(~residual, svydesign(~1, fpc = ~N, data = d[d$drawn == 1, ]))
  share <- sum(w * d$machine) + coef(census)
  results <- rbind(results, data.frame(name = "census", level, share, se = SE(census)[1]))
}
write.csv(results, "r.csv")
replicated <- list(
  brr = as.svrepdesign(svydesign(~psu, strata = ~stratum, weights = ~weight, data = d), "BRR"),
  jk1 = as.svrepdesign(svydesign(~psu, weights = ~weight, data = d), "JK1"))
for (name in names(replicated))
  write.csv(cbind(d, rep = unname(weights(replicated[[name]], "analysis"))), paste0(name, ".csv"), row.names = FALSE)
"""


def plain_sample(weights):
    size = len(weights)
    design = Design(weights, np.zeros(size, int), np.arange(size), np.zeros(1))
    return Sample(weights, Variance(design, np.arange(size)))


def census(size):
    design = Design(np.ones(size), np.zeros(size, int), np.arange(size), np.ones(1))
    return Sample(np.ones(size), Variance(design, np.arange(size)))


def draw(person, drawn, chances, left_out=NOBODY, covers=None):
    covers = np.ones(person.shape[1], bool) if covers is None else np.array(covers)
    return Draw(drawn, np.broadcast_to(chances, len(drawn)), person[drawn], left_out, person[left_out], covers)


def calibrated(predictions, draws, weights):
    return Calibration.of(predictions, draws, weights).applied(predictions, 1)


def corrected(sample, predictions, draws):
    return Correction(sample, predictions, draws, covered(draws))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, run_r):
    rng, size = np.random.default_rng(0), 1200
    psu = np.arange(size) % 60
    person = rng.random(size) < 0.2 + 0.3 * rng.random(60)[psu]
    table = pd.DataFrame({"text": "x", "psu": psu, "stratum": psu // 2, "size": 3 + psu // 2 % 4, "whole": size})
    table["weight"], table["group"] = rng.lognormal(0, 0.5, size), rng.choice(["a", "b"], size)
    table["person"], table["machine"] = 1 * person, 1 * (person & (rng.random(size) > 0.3))
    table["drawn"] = 1 * (rng.permutation(size) < 300)
    path = tmp_path_factory.mktemp("two_phase")
    table.to_csv(path / "survey.csv", index=False)
    run_r(R_PROGRAM, path)
    return path


@pytest.mark.parametrize(
    ("file", "design", "name", "tolerance"),
    [
        ("survey", {"strata": "stratum", "psu": "psu"}, "taylor", 0.005),
        ("survey", {"strata": "stratum", "psu": "psu", "fpc": "size"}, "fpc", 0.005),
        ("survey", {"fpc": "whole"}, "census", 1e-6),
        ("brr", {"replicates": "rep.", "replicate_method": "brr"}, "taylor", 0.01),
        ("jk1", {"replicates": "rep.", "replicate_method": "jk1"}, "unstratified", 0.01),
    ],
)
def test_estimates_and_errors_are_rs(folder, file, design, name, tolerance):
    table = pd.read_csv(folder / f"{file}.csv")
    weights = table["weight"].to_numpy()
    variance = Variance(st.Survey(table, "text", weight="weight", **design).design, np.arange(len(table)))
    check = draw(table[["person"]].to_numpy(), np.flatnonzero(table["drawn"]), 0.25)
    correction = corrected(Sample(weights, variance), table[["machine"]].to_numpy(), [check])
    ours = share_table(*(correction.estimate(w) for w in (weights, weights * (table["group"] == "a").to_numpy())))
    theirs = pd.read_csv(folder / "r.csv").query("name == @name")
    np.testing.assert_allclose(ours["share"], theirs["share"], atol=1e-9)
    np.testing.assert_allclose(ours["se"], theirs["se"], rtol=tolerance)


def test_the_calibrated_estimate_is_rs_poststratified_one(folder, run_r):
    run_r(
        """d <- read.csv("survey.csv"); d$w <- d$weight * 4
        check <- svydesign(~1, weights = ~w, data = d[d$drawn == 1, ])
        check <- postStratify(check, ~machine, xtabs(weight ~ machine, d))
        write(coef(svymean(~person, check)), "poststratified.txt")""",
        folder,
    )
    table = pd.read_csv(folder / "survey.csv")
    weights, draws = (
        table["weight"].to_numpy(),
        [draw(table[["person"]].to_numpy(), np.flatnonzero(table["drawn"]), 0.25)],
    )
    correction = corrected(plain_sample(weights), calibrated(table[["machine"]].to_numpy(), draws, weights), draws)
    assert correction.estimate(weights).shares[0] == pytest.approx(np.loadtxt(folder / "poststratified.txt"), abs=1e-6)


def test_a_machine_that_guesses_does_no_worse_than_counting():
    rng, size, errors = np.random.default_rng(0), 3000, []
    person, machine = rng.random((size, 3)) < [0.03, 0.1, 0.5], rng.random((size, 3)) < [0.3, 0.1, 0.5]
    for _ in range(300):
        check = draw(person, rng.choice(size, 200, replace=False), 200 / size)
        correction = corrected(None, machine, [check])
        line = corrected(None, calibrated(machine, [check], np.ones(size)), [check])
        errors.append([codes.mean(axis=0) for codes in (check.codes, line.corrected_codes, correction.corrected_codes)])
    counted, with_line, without = np.square(errors - person.mean(axis=0)).mean(axis=0)
    assert (with_line < 1.03 * counted).all() and (without > 1.5 * counted).all()


def test_a_code_that_the_check_happens_to_miss_keeps_the_machines_share():
    person = (np.arange(1000) >= 850)[:, None]
    machine = np.where(person, 0.99, np.random.default_rng(0).uniform(0, 0.02, person.shape))
    check = draw(person, np.arange(25), 25 / 1000)
    line = corrected(None, calibrated(machine, [check], np.ones(1000)), [check])
    assert line.corrected_codes.mean() == pytest.approx(0.15, abs=0.01)


def test_any_linear_statistic_gets_both_phases_errors():
    rng, sample = np.random.default_rng(0), census(1000)
    person, slopes = rng.random((1000, 2)) < 0.3, rng.normal(size=(1000, 3))
    correction = corrected(sample, np.zeros((1000, 2)), [draw(person, np.arange(100), 0.1)])
    deviations = correction.total_deviations(1, np.zeros((1000, 3)), slopes)
    expected = 1000**2 * (1 - 0.1) / 100 * np.cov((slopes * person[:, [1]])[:100].T)
    np.testing.assert_allclose(deviations.T @ deviations, expected)


def test_a_top_up_with_unequal_chances_is_unbiased_and_knows_its_variance():
    rng, size = np.random.default_rng(1), 400
    weights = rng.lognormal(0, 0.6, size)
    person = rng.random((size, 1)) < 0.5
    machine = person & (rng.random((size, 1)) < 0.5 + 0.4 * (weights[:, None] < 1))
    sample, found = replace(census(size), weights=weights), []
    for _ in range(600):
        chances = check_chances(weights, np.ones(size), 100)
        first = draw_with(chances, rng)
        rest = np.setdiff1d(np.arange(size), first)
        later_chances = check_chances(weights[rest], np.ones(len(rest)), 40)
        second = draw_with(later_chances, rng)
        draws = [draw(person, first, chances[first]), draw(person, rest[second], later_chances[second], first)]
        estimate = corrected(sample, machine, draws).estimate(weights)
        found.append((estimate.shares[0], (estimate.deviations**2).sum()))
    shares, variances = np.array(found).T
    assert shares.mean() == pytest.approx(np.average(person[:, 0], weights=weights), abs=3 * shares.std() / 600**0.5)
    assert variances.mean() == pytest.approx(shares.var(), rel=0.15)


@pytest.mark.parametrize(("missed", "invented"), [(0, 0), (3, 0), (2, 7), (20, 15)])
def test_the_interval_of_a_large_census_is_tangos_at_a_whole_step(missed, invented, monkeypatch):
    monkeypatch.setattr(coding_errors, "PART_OF_STEP", 1)
    size, checked = 100_000, 200
    machine = (np.arange(size) % 2 == 0)[:, None]
    person = machine.copy()
    person[1 : 2 * missed : 2], person[: 2 * invented : 2] = True, False
    correction = corrected(census(size), machine, [draw(person, np.arange(checked), checked / size)])
    row = share_table(correction.estimate(np.ones(size))).iloc[0]

    def score(gap):
        b = -missed - invented + (2 * checked - missed + invented) * gap
        rate = (np.sqrt(b**2 + 8 * checked * invented * gap * (1 - gap)) - b) / (4 * checked)
        return (missed - invented - checked * gap) / np.sqrt(checked * (2 * rate + gap * (1 - gap)) + 1e-12)

    ends = [0.5 + brentq(lambda gap, z=z: score(gap) - z, -0.9, 0.9) for z in (1.96, -1.96)]
    assert [row["lower"], row["upper"]] == pytest.approx(ends, abs=0.002)


def test_perfect_agreement_widens_every_interval_a_little():
    rng, size = np.random.default_rng(2), 3000
    codes, sample = rng.random((size, 6)) < [0.02, 0.05, 0.05, 0.1, 0.3, 0.5], plain_sample(np.ones(size))
    before = share_table(sample.mean(codes, sample.weights))
    after = share_table(corrected(sample, codes, [draw(codes, np.arange(300), 0.1)]).estimate(sample.weights))
    np.testing.assert_allclose(after[["share", "se"]], before[["share", "se"]])
    for widening in (after["upper"] - before["upper"], before["lower"] - after["lower"]):
        assert widening.between(0.002, 0.008).all()


def test_a_group_without_checks_is_flagged_and_differs_from_no_other():
    size = 2000
    codes, sample = (np.arange(size) % np.where(np.arange(size) < 1980, 10, 2) == 0)[:, None], census(size)
    correction = corrected(sample, codes, [draw(codes, np.arange(100), 0.05)])
    small, large = (correction.estimate(1.0 * members) for members in (np.arange(size) >= 1980, np.arange(size) < 1980))
    row = share_table(small).iloc[0]
    assert row["flag"] != "" and row["upper"] - row["lower"] > 0.8
    assert difference_table(small, large)["p_value"].iloc[0] > 0.05


def test_a_gap_that_unseen_errors_could_explain_is_not_significant():
    size = 20_000
    first = np.arange(size) % 2 == 0
    sample = plain_sample(np.ones(size))
    for gap, significant in ((0.02, False), (0.1, True)):
        codes = (np.arange(size) / size < 0.2 + gap * first)[:, None]
        correction = corrected(sample, codes, [draw(codes, np.arange(0, size, 199)[:100], 100 / size)])
        groups = [correction.estimate(1.0 * members) for members in (first, ~first)]
        uncorrected = [sample.mean(codes, 1.0 * members) for members in (first, ~first)]
        assert homogeneity_table(uncorrected, size)["p_value"][1] < 0.01
        assert homogeneity_table(groups, size)["p_value"][1] == difference_table(*groups)["p_value"][0]
        thirds = [groups[0], *(correction.estimate(1.0 * (np.arange(size) % 4 == rest)) for rest in (1, 3))]
        assert significant or homogeneity_table(thirds, size)["p_value"][1] > 0.05
        assert (difference_table(*groups)["p_value"][0] < 0.05) == significant


def test_a_code_that_no_check_covers_stays_as_the_machine_has_it():
    machine, sample = np.ones((500, 2), bool) & (np.arange(500) % 2 == 0)[:, None], plain_sample(np.ones(500))
    check = draw(np.zeros((500, 2), bool), np.arange(100), 0.2, covers=[True, False])
    table = share_table(corrected(sample, machine, [check]).estimate(sample.weights))
    assert table["share"].tolist() == pytest.approx([0, 0.5]) and table["estimator"].tolist() == ["corrected", "direct"]
    pd.testing.assert_series_equal(table.iloc[1], share_table(sample.mean(machine, sample.weights)).iloc[1])


@given(some.lists(some.floats(0.01, 100), min_size=1, max_size=30), some.floats(0, 1), some.integers(0, 99))
def test_a_draw_has_its_size_no_repeats_and_every_certain_answer(weights, part, seed):
    size = max(round(part * len(weights)), 1)
    chances = check_chances(np.array(weights), np.ones(len(weights)), size)
    drawn = draw_with(chances, np.random.default_rng(seed))
    assert chances.sum() == pytest.approx(size) and chances.min() > 0 and chances.max() <= 1
    assert len(set(drawn)) == size and set(np.flatnonzero(chances == 1)) <= set(drawn)


def test_answers_are_drawn_as_often_as_their_chances_say():
    rng, chances = np.random.default_rng(0), np.array([0.05, 0.15, 0.3, 0.6, 0.9, 1])
    counts = np.bincount(np.concatenate([draw_with(chances, rng) for _ in range(4000)]))
    assert counts / 4000 == pytest.approx(chances, abs=0.025)
