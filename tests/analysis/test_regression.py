"""Logistic regression of a code, and the hierarchical model's effects."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import surveytopics as st

FRAME = st.Codebook.from_keywords({"Rent": "rent", "Crime": "crime"}, complete=True)


def population(seed, size=800):
    rng = np.random.default_rng(seed)
    age, town = rng.uniform(18, 80, size), rng.choice(["east", "north", "west"], size, p=[0.2, 0.5, 0.3])
    rent = rng.random(size) < expit(-1.5 + 0.02 * age + 0.8 * (town == "west"))
    columns = {"id": range(size), "rent": rent.astype(int), "age": age, "town": town, "w": rng.uniform(1, 4, size)}
    design = {"stratum": np.arange(size) % 5, "psu": rng.integers(0, 12, size)}
    return pd.DataFrame(columns | design | {"text": np.where(rent, "rent", "crime")})


@pytest.mark.parametrize("replicates", [False, True])
def test_it_matches_svyglm(replicates, run_r, tmp_path):
    people = population(0)
    people.loc[:19, "town"] = None
    options, design = (
        {"strata": "stratum", "psu": "psu"},
        "svydesign(~psu, strata=~stratum, weights=~w, nest=TRUE, data=d)",
    )
    if replicates:
        draws = np.random.default_rng(1).exponential(size=(30, len(people)))
        people = people.assign(**{f"rep{number}": people["w"] * draw for number, draw in enumerate(draws)})
        options = {"replicates": "rep", "replicate_method": "bootstrap"}
        design = 'svrepdesign(data=d, weights=~w, repweights="rep[0-9]+", type="bootstrap")'
    people.to_csv(tmp_path / "people.csv")
    run_r(
        f"""d <- read.csv("people.csv", na.strings="")
        model <- svyglm(rent ~ town * age, {design}, family=quasibinomial(), control=list(epsilon=1e-12))
        write.csv(cbind(coef(summary(model))[, -3], confint(model)), "r.csv", row.names=FALSE)""",
        tmp_path,
    )
    fit = st.MoU(codebook=FRAME).fit(st.Survey(people, "text", weight="w", **options))
    table = fit.regress("Rent", "town*age")
    np.testing.assert_allclose(
        table[["estimate", "se", "p_value", "lower", "upper"]], pd.read_csv(tmp_path / "r.csv"), rtol=1e-4
    )
    assert table.attrs["left_out"] == 20 and "20 answers" in table.attrs["note"]
    west = fit.regress("Rent", "town", reference={"town": "West"}).set_index("term")["estimate"]
    assert west["town[east]"] == pytest.approx(-fit.regress(["Rent"], "town")["estimate"][2])


@pytest.mark.long
def test_a_check_removes_the_bias_of_a_coder_that_errs_in_one_group():
    corrected, machine = [], []
    for seed in range(40):
        people = population(seed)
        missed = (people["town"] == "west") & (people.index % 2 == 0)
        survey = st.Survey(people.assign(text=people["text"].mask(missed, "crime")), "text", "id", weight="w")
        check = people.sample(300, random_state=seed).assign(code=lambda rows: rows["text"])[["id", "code"]]
        model = st.MoU(codebook=FRAME, language="en")
        corrected.append(model.fit(survey).with_check(check).regress("Rent", ["town", "age"]).iloc[2])
        machine += [model.fit(survey).regress("Rent", ["town", "age"])["estimate"][2]] if seed < 3 else []
    found = pd.DataFrame(corrected)
    assert (found["estimator"] == "corrected").all() and np.mean(machine) < 0
    assert found["estimate"].mean() == pytest.approx(0.8, abs=3 * found["se"].mean() / np.sqrt(40))
    assert found["estimate"].std() == pytest.approx(found["se"].mean(), rel=0.3)


@pytest.mark.parametrize("checked", [False, True])
@pytest.mark.parametrize("town", ["east", "west"])
def test_a_level_without_the_code_is_named_even_if_it_is_the_reference(town, checked):
    people = population(0)
    people["text"] = people["text"].mask(people["town"] == town, "crime")
    fit = st.MoU(codebook=FRAME).fit(st.Survey(people, "text", "id"))
    if checked:
        fit = fit.with_check(people.sample(200, random_state=0).rename(columns={"text": "code"})[["id", "code"]])
    with pytest.raises(st.InputError, match=rf"^Nobody in 'town\[{town}\]' has"):
        fit.regress("Rent", ["age", "town"])
    with pytest.raises(st.InputError, match=rf"^Everybody in 'town\[{town}\]' has"):
        fit.regress("Crime", ["age", "town"])


@pytest.mark.long
def test_slopes_of_a_rare_code_hold_with_a_poor_coder_and_none_is_refused():
    rng, size = np.random.default_rng(0), 3000
    town = rng.choice(["east", "north", "west"], size, p=[0.15, 0.5, 0.35])
    rent = rng.random(size) < np.where(town == "east", 0.05, 0.025)
    says_rent = np.where(rent, rng.random(size) < np.where(town == "east", 0.1, 0.5), rng.random(size) < 0.03)
    people = pd.DataFrame({"id": range(size), "town": town, "text": np.where(says_rent, "rent", "crime"), "all": size})
    fit = st.MoU(codebook=FRAME).fit(st.Survey(people, "text", "id", fpc="all"))
    truth = logit(pd.Series(rent).groupby(town).mean())
    truth, tables = (truth - truth["east"])[1:].to_numpy(), []
    for seed in range(60):
        check = people.assign(code=np.where(rent, "Rent", "Crime")).sample(300, random_state=seed)[["id", "code"]]
        tables.append(fit.with_check(check).regress("Rent", "town"))
    held = [(table["lower"][1:] <= truth) & (truth <= table["upper"][1:]) for table in tables]
    unsure = [table for table in tables if "too small to give log odds in 'town[east]'" in table.attrs["note"]]
    assert np.mean(held) >= 0.93 and unsure and all(set(table["flag"]) == {"few checks"} for table in unsure)


def test_with_two_certain_topics_the_hierarchical_effects_are_the_logistic_ones():
    people = population(0, 6000)
    fit = st.HierarchicalMoU(codebook=FRAME, fixed=["town", "age"]).fit(
        st.Survey(people, "text", weight="w", psu="psu")
    )
    logistic = fit.regress("Rent", ["town", "age"], reference={"town": "north"}).set_index("term")
    effects = fit.coefficients("Crime").query("label == 'Rent'").set_index("term")
    levels = ["town[east]", "town[west]"]
    np.testing.assert_allclose(
        effects.loc[levels, ["estimate", "se"]], logistic.loc[levels, ["estimate", "se"]], atol=0.01
    )
    assert effects["estimate"]["age"] == pytest.approx(logistic["estimate"]["age"] * 2 * people["age"].std(), rel=0.02)

    north = logistic["estimate"]["Intercept"] + logistic["estimate"]["age"] * people["age"]
    expected = np.average(expit(north + logistic["estimate"]["town[west]"]) - expit(north), weights=people["w"])
    marginal = fit.marginal_effects().query("label == 'Rent'").set_index("group_1")["difference"]
    assert marginal["west"] == pytest.approx(expected, abs=0.003)
    assert fit.plot_coefficients().axes and fit.plot_marginal_effects().axes and fit.plot_regress("Rent", "town").axes


def test_a_level_with_few_people_has_the_widest_intervals():
    people = population(0)
    people.loc[people.index[people["rent"] == 1][:3], "town"] = "islet"
    fit = st.HierarchicalMoU(codebook=FRAME, fixed="town").fit(st.Survey(people, "text", weight="w"))
    effects = fit.coefficients("Crime").query("label == 'Rent'").set_index("term")["se"]
    marginal = fit.marginal_effects().query("label == 'Rent'").set_index("group_1")["se"]
    assert effects["town[islet]"] > 4 * effects["town[west]"] and marginal["islet"] > 3 * marginal["west"]


def test_age_in_years_gets_a_slope_although_the_fit_did_not_name_it(tmp_path):
    people = population(0).round({"age": 0})
    people["district"] = pd.Categorical(people["id"] % 15)
    survey, model = st.Survey(people, "text", weight="w"), st.MoU(codebook=FRAME, embeddings=False)
    fit, named = model.fit(survey), model.fit(survey, by="age")
    for each in (fit, st.load(fit.save(tmp_path, report=False))):
        pd.testing.assert_frame_equal(each.regress("Rent", "age"), named.regress("Rent", "age"))
        assert each.regress("Rent", "age")["term"].tolist() == ["Intercept", "age"]
        assert each.shares("age")["level"].nunique() == people["age"].nunique()
        assert len(each.regress("Rent", "district")) == 15
