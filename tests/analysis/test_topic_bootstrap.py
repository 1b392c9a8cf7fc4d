"""The default intervals of the paper's model, which allow for its topics being estimated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import surveytopics as st
from surveytopics.analysis.estimation.returning import unsteady_note
from surveytopics.analysis.estimation.variance import Contributions, Variance
from surveytopics.api.fit import Fit
from surveytopics.models.mixture.group_shares import solve_shares
from surveytopics.models.mixture.word_model import likelihoods

WORDS = np.array([f"z{a}{b}x" for a in "bcdfgh" for b in "klmnp"])
PLAIN = st.Cleaning(language="en", spelling=False)


def frame_of(blur, answers=400):
    """Synthetic answers on three topics, which take the part `blur` of their words from a common stock."""
    rng = np.random.default_rng(0)
    topics = rng.choice(3, answers, p=[0.5, 0.3, 0.2])
    topics[:12] = topics[:12] % 2  # nobody in the small group has the third topic
    chances = (1 - blur) * np.kron(np.eye(3), np.full(10, 0.1)) + blur / 30
    texts = [" ".join(rng.choice(WORDS, 2 + rng.poisson(1), p=chances[topic])) for topic in topics]
    groups = np.where(np.arange(answers) < 12, "small", rng.choice(["a", "b"], answers))
    psus = rng.permutation(answers) % 40
    columns = {"weight": rng.gamma(4, size=answers), "stratum": psus % 15, "psu": psus, "area": psus % 5}
    return pd.DataFrame({"text": texts, "group": groups, **columns})


def fitted(frame, **settings):
    survey = st.Survey(frame, "text", weight="weight", strata="stratum", psu="psu", synthetic=True)
    return st.MoU(3, method="paper", inference="mode", cleaning=PLAIN, **settings).fit(survey, 1, by="group")


def linearised(fit):
    return Fit(replace(fit._result, coder=replace(fit.coder, replicates=None)))


@pytest.fixture(scope="module")
def vague():
    return fitted(frame_of(0.5))


@pytest.fixture(scope="module")
def certain():
    return fitted(frame_of(0), fixed="group", random="area")


@pytest.mark.parametrize("design", ["clusters", "two stages", "lonely", "jackknife"])
def test_resampled_totals_have_the_designs_variance(design):
    frame, rng = frame_of(0, 120), np.random.default_rng(1)
    options = {"strata": "stratum", "psu": "psu"}
    if design == "two stages":
        frame, options = frame.assign(psus=4, people=5), options | {"fpc": ["psus", "people"]}
    if design == "lonely":
        frame["stratum"] = frame["psu"] % 25
    if design == "jackknife":
        frame = frame.assign(**{f"rep{psu}": frame["weight"] * (frame["psu"] != psu) * 40 / 39 for psu in range(40)})
        options = {"replicates": "rep", "replicate_method": "jk1"}
    variance = Variance(st.Survey(frame, "text", weight="weight", **options).design, np.arange(120))
    values = rng.normal(size=(40, 1))[frame["psu"]] + rng.normal(size=(120, 1))
    values -= values.mean()
    factors = np.array([variance.resampled(rng) for _ in range(1500)])
    exact = np.linalg.norm(variance.deviations(Contributions.of(np.ones(120), values)))
    assert factors.min() >= 0 and factors.mean() == pytest.approx(1, abs=0.03)
    assert (factors @ values).std() == pytest.approx(exact, rel=0.06)


def test_certain_topics_keep_their_linearised_errors(certain):
    assert certain.shares()["returns"].eq(1).all() and certain.diagnostics["verdict"].startswith("Every topic")
    for table in (lambda fit: fit.shares(), lambda fit: fit.compare({"group": "a"}, {"group": "b"})):
        np.testing.assert_allclose(table(certain)["se"], table(linearised(certain))["se"], rtol=0.05)


def test_a_difference_varies_as_it_does_when_each_replicate_is_solved_afresh(vague):
    answers, coder, group = vague.coding.answers, vague.coder, vague.coding.base.covariate("group")

    def gap(own):
        chances = likelihoods(replace(coder.words, own=own), answers.corpus.counts)
        first, second = (solve_shares(chances, answers.weights * (group == name).values, coder.shares) for name in "ab")
        return first - second

    added = np.mean([(gap(own) - gap(coder.words.own)) ** 2 for own in coder.replicates], axis=0)
    ours, fixed = (
        fit.compare({"group": "a"}, {"group": "b"})["se"] for fit in (vague, Fit(vague._result.held_fixed()))
    )
    np.testing.assert_allclose(np.sqrt(ours**2 - fixed**2), np.sqrt(added), rtol=0.2)


def test_the_models_groups_and_areas_allow_for_the_topics_too(vague):
    model = fitted(frame_of(0.5), fixed="group", random="area")
    own, direct = (fit.shares(by="group").query("level != 'small'")["se"] for fit in (model, vague))
    np.testing.assert_allclose(own, direct, rtol=0.15)
    assert (model.small_areas("area")["se"] > 1.2 * linearised(model).small_areas("area")["se"]).all()


def test_a_level_with_nobody_in_a_topic_is_not_said_to_have_none(certain):
    modelled = certain.shares(by="group").query("level == 'small' and topic == 3").iloc[0]
    weights, squared = frame_of(0)["weight"][:12], stats.t.ppf(0.975, modelled["df"]) ** 2
    wilson = squared / (squared + weights.sum() ** 2 / (weights**2).sum())
    assert modelled["share"] < 0.01 and modelled["upper"] == pytest.approx(wilson, rel=0.01)
    drawn = certain.with_intervals("posterior").plot_shares(by="group").table
    is_empty = (drawn["level"] == "small") & (drawn["topic"] == 3)
    assert drawn["upper"].isna().equals(is_empty) and drawn["default_upper"][is_empty].item() == modelled["upper"]


def test_the_bootstrap_is_stored_and_follows_the_topics_numbers(vague, tmp_path):
    pd.testing.assert_frame_equal(st.load(vague.save(tmp_path, report=False)).shares(by="group"), vague.shares("group"))
    marked = replace(vague.coder, facts={**vague.coder.facts, "returns": [1, 1, 0.5]})
    moved = marked.reordered(np.array([2, 0, 1]))
    assert "publish the shares of topics 2 and 3," in moved.diagnostics["verdict"]
    assert np.abs(moved.replicates.mean(axis=0) - moved.words.own).max() < 0.02


def test_a_topic_that_does_not_return_is_marked_wherever_its_share_goes(vague, tmp_path):
    fit = Fit(replace(vague._result, coder=replace(vague.coder, facts={**vague.coder.facts, "returns": [1, 1, 0.5]})))
    texts, label = [text.get_text() for text in fit.plot_shares().texts], fit.shares()["label"][2]
    assert [text[0] for text in texts if text[1:2] == "‡"] == ["3"]
    assert unsteady_note(fit.shares(by="group")).endswith(f"find: “{label}”.") and not unsteady_note(fit.shares()[:2])
    assert "Do not publish the shares" in " ".join(st.to_latex(fit.shares()).split())
    assert fit.banner("group").attrs["caution"] == unsteady_note(fit.shares())
    for public in (False, True):
        lead = fit.report(tmp_path / "report.html", public).read_text("utf-8").split("How to read this")[0]
        assert lead.count('<span class="tag">unstable</span>') == 1 and "Some topics are unstable" in lead


def test_a_second_question_has_the_same_allowance():
    frame = frame_of(0.5, 150)
    survey = st.Survey(frame.assign(again=frame["text"]), ["text", "again"], weight="weight", synthetic=True)
    table = st.MoU(3, method="paper", inference="mode", cleaning=PLAIN).fit(survey, 1).shares(by="question")
    np.testing.assert_allclose(*np.split(table["se"].to_numpy(), 2))
