"""Two waves under one frame."""

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.estimation import variance
from surveytopics.analysis.estimation.estimate import Estimate, difference_table

FRAME = st.Codebook.from_keywords({"Rent": "rent", "Crime": "crime"}, complete=True)


@pytest.mark.parametrize("of", ["main", "mentions"])
def test_one_frame_gives_one_number_for_a_wave(demo_fit, of):
    survey = st.demo_survey(seed=2, respondents=600)
    own = st.MoU(codebook=demo_fit.codebook).fit(survey)
    for later in (own, survey):
        table = demo_fit.compare_waves(later, of=of).set_index("label")
        for column, fit in (("share_1", own), ("share_2", demo_fit)):
            np.testing.assert_allclose(
                table[column], fit.shares(of=of).set_index("label")["share"][table.index], atol=1e-6
            )
    assert table["later_answer_rate"].iloc[0] == own.shares(of=of).attrs["answer_rate"] != table["answer_rate"].iloc[0]


@pytest.mark.parametrize("psu", [None, "psu"])
def test_a_panel_has_the_error_of_the_change_within_people(psu):
    rng = np.random.default_rng(0)
    before = rng.random(600) < 0.4
    after = before ^ (rng.random(600) < 0.1)
    people = pd.DataFrame({"id": np.arange(600), "psu": np.arange(600) % 40})
    waves = [people.assign(text=np.where(rent, "rent", "crime")) for rent in (before, after)]
    waves[1] = waves[1].assign(psu=100 - waves[1]["psu"]).sample(frac=1, random_state=0)
    paired, apart = (
        st.MoU(codebook=FRAME)
        .fit(st.Survey(waves[0], "text", id, psu=psu))
        .compare_waves(st.Survey(waves[1], "text", id, psu=psu), of="mentions")
        for id in ("id", None)
    )
    change = pd.Series(after.astype(int) - before).groupby(people[psu or "id"]).mean()
    assert paired["se"][0] == pytest.approx(change.sem()) and paired["paired"][0] == 600
    assert apart["se"][0] > 1.5 * change.sem() and apart["paired"][0] == 0


def test_a_persons_codes_are_not_compared_with_the_machines():
    survey = st.Survey(pd.DataFrame({"text": ["rent", "crime"] * 50}), "text")
    fit = st.MoU(codebook=FRAME, embeddings=False).fit(survey)
    # The person finds rent in every answer, in both waves alike.
    whole, part = (fit.with_check(fit.check_sample(size).assign(code="Rent")) for size in (100, 60))
    for earlier, later, coded_by in (
        (whole, survey, "machine"),
        (fit, whole, "machine"),
        (whole, whole, "people"),
        (whole, part, "corrected"),
        (part, whole, "corrected"),
    ):
        table = earlier.compare_waves(later, of="mentions").set_index("label")
        assert table["difference"].abs().max() < 0.1 and set(table["coded_by"]) == {coded_by}
        assert table["share_1"]["Rent"] == pytest.approx(0.5 if coded_by == "machine" else 1, abs=0.1)


def test_a_code_that_one_check_did_not_offer_is_corrected_in_neither_wave():
    survey = st.Survey(pd.DataFrame({"text": ["rent", "crime", "dogs", "dogs"] * 50}), "text")
    wider = st.Codebook.from_keywords({"Rent": "rent", "Crime": "crime", "Dogs": "dogs"}, complete=True)
    narrow, fit = (st.MoU(codebook=frame, embeddings=False).fit(survey) for frame in (FRAME, wider))
    earlier, later = (fit.with_check(each.check_sample(100).assign(code="Rent")) for each in (narrow, fit))
    table = earlier.compare_waves(later, of="mentions").set_index("label")
    assert table["coded_by"].to_dict() == {"Dogs": "machine", "Rent": "corrected", "Crime": "corrected"}
    assert table["difference"]["Dogs"] == 0 and table["share_1"]["Rent"] > 0.9
    assert table["se"]["Dogs"] == pytest.approx(np.sqrt(2 * 0.25 / 199))


@pytest.mark.parametrize("earlier_size", [1500, 6000])
def test_a_panel_whose_deviations_are_pooled_stays_paired(earlier_size, monkeypatch):
    rng = np.random.default_rng(0)
    before = rng.random(7000) < 0.4
    texts = [np.where(rent, "rent", "crime") for rent in (before, before ^ (rng.random(7000) < 0.05))]
    first, later = (pd.DataFrame({"id": np.arange(7000), "text": text}) for text in texts)
    fit = st.MoU(codebook=FRAME, embeddings=False).fit(st.Survey(first[:earlier_size], "text", "id"))
    exact = fit.compare_waves(st.Survey(later[500:], "text", "id"), of="mentions")
    monkeypatch.setattr(variance, "MOST_DEVIATIONS", 2000)
    pooled = fit.compare_waves(st.Survey(later[500:], "text", "id"), of="mentions")
    assert pooled["paired"][0] == earlier_size - 500 and pooled["se"][0] != exact["se"][0]
    np.testing.assert_allclose(pooled["se"], exact["se"], rtol=0.04)


@pytest.mark.parametrize("of", ["main", "mentions"])
def test_teaching_one_wave_is_no_change(of):
    texts = [f"{word} {number}x" for number in "abcdefghij" for word in ("rent", "crime", "landlords")] * 5
    survey = st.Survey(pd.DataFrame({"text": texts}), "text")
    untaught = st.MoU(codebook=FRAME, embeddings=False).fit(survey)
    taught = untaught.taught(pd.DataFrame({"id": range(1, 16), "code": ["Rent", "Crime", "Rent"] * 5}))
    for earlier, later in ((taught, untaught), (untaught, taught)):
        assert earlier.compare_waves(later, of=of)["difference"].abs().max() < 0.02


def test_halves_of_one_survey_do_not_differ_because_the_topics_were_found_in_one(real_data):
    rows = pd.read_csv(real_data / "anes2024_problem.csv")
    changes = []
    for seed in range(3):
        early = np.random.default_rng(seed).random(len(rows)) < 0.5
        home, away = (st.Survey(rows[half], "text") for half in (early, ~early))
        found = st.MoU().fit(home)
        changes.append(found.compare_waves(away).set_index("label"))
    other = pd.DataFrame([table.loc["other"] for table in changes])
    assert (other["difference"] > 2 * other["se"]).any()  # so sampling error alone would mislead
    assert (other["lower"] < 0).all() and (other["p_value"] > 0.05).all()
    backwards = st.MoU(codebook=found.codebook).fit(away).compare_waves(found).set_index("label")
    np.testing.assert_allclose(backwards.loc[changes[-1].index, "upper"], -changes[-1]["lower"], atol=1e-6)


def test_a_frame_from_elsewhere_favours_neither_wave(demo_fit):
    earlier = st.MoU(codebook=demo_fit.codebook).fit(st.demo_survey(seed=3, respondents=600))
    assert not earlier.compare_waves(st.demo_survey(seed=2, respondents=600))["allowance"].any()


def test_an_allowance_moves_one_end_of_the_interval_and_the_test_agrees():
    first, second = (
        Estimate(np.array([share] * 3), np.full((1, 3), 0.01 / 2**0.5), 5000, 5000, 1, np.inf) for share in (0.53, 0.5)
    )
    table = difference_table(first, second, independent=True, bias=np.array([0.02, -0.02, 0.05]))
    np.testing.assert_allclose(table["lower"], np.array([0.01, 0.03, -0.02]) - 0.0196, atol=1e-6)
    np.testing.assert_allclose(table["upper"], np.array([0.03, 0.05, 0.03]) + 0.0196, atol=1e-6)
    np.testing.assert_allclose(table["p_value"], [0.3173, 0.0027, 1], atol=1e-4)
