"""The tables that answer users' questions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as strategy
from scipy import stats

import surveytopics as st
from surveytopics.analysis.estimation import variance
from surveytopics.analysis.estimation.estimate import Estimate, adjust_p_values, share_table

FRUIT = st.Codebook.from_keywords({"fruit": "apple", "tool": "hammer"}, complete=True)


def simple_fit(texts, model=None, **columns):
    survey = st.Survey(
        pd.DataFrame({"text": texts, **columns}),
        ["text", *({"more"} & set(columns))],
        weight="w" if "w" in columns else None,
    )
    return (model or st.MoU(codebook=FRUIT)).fit(survey)


@given(strategy.floats(0, 1), strategy.floats(0, 0.5), strategy.integers(1, 5000), strategy.integers(0, 200))
def test_intervals_hold_the_estimate_and_stay_inside_0_to_1(share, se, people, df):
    row = share_table(Estimate(np.array([share]), np.array([[se]]), people, people, 1.0, df)).iloc[0]
    assert 0 <= row["lower"] <= share <= row["upper"] <= 1


def test_a_simple_random_sample_gets_wilsons_interval():
    row = simple_fit(["apple"] * 700 + ["hammer"] * 300).shares().set_index("label").loc["tool"]
    wilson = stats.binomtest(300, 1000).proportion_ci(method="wilson")
    assert (row["lower"], row["upper"], row["deff"]) == pytest.approx((wilson.low, wilson.high, 1), abs=2e-3)


def test_holm_and_bonferroni():
    p_values = np.array([0.04, 0.01, 0.03])
    np.testing.assert_allclose(adjust_p_values(p_values, "holm"), [0.06, 0.03, 0.06])
    np.testing.assert_allclose(adjust_p_values(p_values, "bonferroni"), [0.12, 0.03, 0.09])


def test_adjusted_comparisons_are_wider(demo_fit):
    plain, adjusted = demo_fit.pairwise("party"), demo_fit.pairwise("party", adjust="holm")
    assert (
        len(plain) == 3 * 9
        and (adjusted["lower"] < plain["lower"]).all()
        and (adjusted["p_value"] >= plain["p_value"]).all()
    )


def test_a_sum_of_topics_is_as_precise_as_the_rest(demo_fit):
    rest = demo_fit.shares().query("topic != 1 and label != 'water'")["topic"].tolist()
    table = demo_fit.shares(sums={"first": [1, "water"], "rest": rest})
    assert table["share"].sum() == pytest.approx(1) and table["se"][0] == pytest.approx(table["se"][1], rel=1e-4)
    with pytest.raises(st.InputError, match="no topic 'wine'"):
        demo_fit.shares(sums={"drink": ["wine"]})


def test_crossings_keep_the_missing_and_flag_the_small(demo_fit):
    table = demo_fit.shares(by=["Gender", "race"]).query("topic == 1")
    assert table["n"].sum() == demo_fit.shares()["n"][0] and "(missing)" in set(table["gender"])
    assert (table["flag"][table["n"] < 30] == "few people").all() and (table["flag"][table["n"] > 500] == "").all()
    described = demo_fit.group_shares({"gender": "woman", "race": "Black"}).iloc[1]
    assert described["share"] == pytest.approx(table.set_index("level").loc["Woman, Black", "share"])
    with pytest.raises(st.InputError, match=r"'Womn'.*'Woman'"):
        demo_fit.group_shares({"gender": "Womn"})


def test_the_test_of_a_variable_keeps_its_level_and_has_power(demo_fit):
    frame, rng = st.synthetic_survey().frame, np.random.default_rng(0)
    noise = {f"noise{n}": rng.integers(3, size=len(frame)) for n in range(60)}
    fit = st.MoU(8).fit(st.Survey(frame.assign(**noise), "text", weight="weight", strata="stratum", psu="psu"))
    p_values = [fit.test(name)["p_value"][0] for name in noise]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert fit.test("age_group")["p_value"][0] < 0.001


def test_the_effect_of_weights_is_paired():
    texts = ["apple", "hammer"] * 200
    same = simple_fit(texts, w=[2.0] * 400).weight_effects()
    assert same["difference"].abs().max() < 1e-9 and same["se"].max() < 1e-9
    tilted = simple_fit(texts, w=[3.0, 1.0] * 200).weight_effects().set_index("label").loc["fruit"]
    # The weighted share is 3p / (1 + 2p), whose slope at p = 1/2 is 3/4.
    assert (tilted["difference"], tilted["se"]) == pytest.approx((0.25, 0.25 * 0.025), rel=0.02)


def test_mentions_count_every_column_and_everyone_with_an_answer():
    fit = simple_fit(["apple, hammer", "apple", "", ""] * 50, more=["", "apple", "hammer", "dk"] * 50)
    table = fit.mentions()
    np.testing.assert_allclose(table["share"], [2 / 3, 2 / 3])
    assert table.attrs["answer_rate"] == 0.75
    np.testing.assert_allclose(fit.mentions(columns=["text"]).set_index("label")["share"][["fruit", "tool"]], [1, 0.5])


def test_waves_are_compared_under_the_first_waves_topics():
    first = simple_fit(["apple"] * 300 + ["hammer"] * 200)
    later = st.Survey(pd.DataFrame({"q": ["Apples"] * 100 + ["hammer"] * 200 + ["zebra"] * 100}), "q")
    row = first.compare_waves(later).set_index("label").loc["fruit"]
    assert (row["difference"], row["unseen_word_rate"]) == pytest.approx((-0.35, 0.25), abs=2e-3)
    assert row["se"] == pytest.approx(np.sqrt(0.6 * 0.4 / 499 + 0.25 * 0.75 / 399), rel=0.01)


def test_a_coded_sample_corrects_the_shares_with_honest_intervals():
    rng = np.random.default_rng(0)
    covered, kappas = [], []
    fit = simple_fit(["apple"] * 1400 + ["hammer"] * 600)
    for seed in range(40):
        sample = fit.validation_sample(200, seed)
        # A person finds that a fifth of the "fruit" answers are about tools.
        sample["code"] = np.where((sample["text"] == "apple") & (rng.random(200) > 0.2), "Fruit", "2")
        checked = fit.validate(sample)
        row = checked.table.set_index("label").loc["fruit"]
        covered.append(row["lower"] <= 0.56 <= row["upper"])
        kappas.append(checked.kappa)
    chance = 0.7 * 0.56 + 0.3 * 0.44
    assert np.mean(covered) >= 0.9 and np.mean(kappas) == pytest.approx((0.86 - chance) / (1 - chance), abs=0.02)
    with pytest.raises(st.InputError, match="has a code"):
        fit.validate(sample.assign(code=""))


def test_condensed_deviations_keep_the_variance():
    deviations = np.random.default_rng(0).gamma(1, size=(3 * variance.MOST_DEVIATIONS, 2))
    condensed = variance.condensing(len(deviations)) @ deviations
    assert len(condensed) == variance.MOST_DEVIATIONS
    np.testing.assert_allclose(condensed.T @ condensed, deviations.T @ deviations, rtol=0.03)


def test_a_described_group_is_averaged_over_its_own_members(demo_hierarchy):
    table = demo_hierarchy.group_shares({"gender": "Woman", "state": "GA"})
    members = (demo_hierarchy.coding.base.covariate("gender") == "Woman") & (
        demo_hierarchy.coding.base.covariate("state") == "GA"
    )
    expected = np.average(
        demo_hierarchy.coding.regression.shares(demo_hierarchy.coding.base.model_columns),
        axis=0,
        weights=demo_hierarchy.coding.answers.weights * members,
    )
    np.testing.assert_allclose(table["share"], expected)
    assert set(table["estimator"]) == set(table["interval"]) == {"model"}
    assert set(demo_hierarchy.shares(by="party")["estimator"]) == {"direct"}


def test_unseen_levels(demo_hierarchy):
    unseen, seen = (demo_hierarchy.group_shares({"state": state}) for state in ("PR", "CA"))
    assert set(unseen["flag"]) == {"no sample"} and unseen["se"].mean() > seen["se"].mean()
    with pytest.raises(st.InputError, match="fixed effect 'race' has no estimate for 'Martian'"):
        demo_hierarchy.group_shares({"race": "Martian"})


def test_small_areas_follow_the_population_table(demo_hierarchy):
    cell = {"gender": "Man", "age_group": "65+", "race": "White"}
    table = pd.DataFrame([cell | {"state": state, "count": 5} for state in ("GA", "PR")])
    areas = demo_hierarchy.small_areas("state", table)
    np.testing.assert_allclose(areas["share"][:9], demo_hierarchy.group_shares(cell | {"state": "GA"})["share"])
    assert set(areas["flag"][9:]) == {"no sample"}


def test_slopes_interactions_and_missing_covariates():
    rng, people = np.random.default_rng(0), 6000
    age, sex = rng.uniform(20, 80, people), rng.choice(["f", "m"], people)
    chance = 1 / (1 + np.exp(-(age - 50) / 20 * np.where(sex == "f", 1, -1)))
    model = st.HierarchicalMoU(codebook=FRUIT, fixed="age*sex")
    fit = simple_fit(
        np.where(rng.random(people) < chance, "apple", "hammer"),
        model,
        age=np.where(np.arange(people) < 50, np.nan, age),
        sex=sex,
    )
    assert fit.shares()["n"][0] == people and fit.shares(by="age")["level"].nunique() == 5
    gap = fit.compare({"age": 70, "sex": "f"}, {"age": 70, "sex": "m"}).set_index("label").loc["fruit"]
    assert gap["lower"] < np.tanh(0.5) < gap["upper"] and gap["se"] < 0.03


def test_a_coded_sample_survives_a_spreadsheets_way_with_numbers():
    frame = st.synthetic_survey(respondents=400).frame
    fit = st.MoU(3).fit(st.Survey(frame.assign(id=frame["id"].map("{:05}".format)), "text", "id"))
    coded = fit.validation_sample(40).assign(code=np.arange(40) % 4)
    resaved = coded.assign(id=coded["id"].astype(float).astype(str), code=coded["code"].astype(float).astype(str))
    pd.testing.assert_frame_equal(fit.validate(resaved).table, fit.validate(coded).table)


def test_a_single_name_is_not_read_letter_by_letter(demo):
    fit = st.MoU(12, embeddings=False).fit(demo)
    assert fit.shares(sums={"last": "12"})["share"][0] == pytest.approx(fit.shares()["share"][12])
    pd.testing.assert_frame_equal(fit.mentions(columns="text"), fit.mentions(columns=["text"]))


def test_corrected_topics_and_their_sums_agree_when_one_falls_below_zero():
    texts = ["apple"] * 150 + ["hammer"] * 140 + ["zebra"] * 10
    fit = simple_fit(texts, st.MoU(codebook=FRUIT, embeddings=False))
    rows = np.r_[:10, 150:160, 290:300]
    checked = fit.with_check(
        pd.DataFrame({"id": rows + 1, "code": np.where(rows < 150, "fruit", "tool"), "chance": 0.1})
    )
    shares = checked.shares().set_index("label")["share"]
    assert shares["other"] == 0 and shares.sum() == pytest.approx(1)
    assert checked.shares(sums={"alone": ["tool"]})["share"][0] == pytest.approx(shares["tool"])
    banner = checked.banner(of="main")["Total", "Total", "share"]
    np.testing.assert_allclose(banner[["fruit", "tool", "No code"]], shares[["fruit", "tool", "other"]], atol=1e-9)


def test_quarters_of_large_numbers_have_names_of_their_own():
    fit = simple_fit(["apple", "hammer"] * 200, started=1.7e9 + np.arange(400) / 2)
    assert fit.shares("started").drop_duplicates("level")["n"].tolist() == [100] * 4
