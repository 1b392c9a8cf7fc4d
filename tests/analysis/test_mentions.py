"""Mentions and nets, in every kind of table."""

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.codebook import Entry

FRAME = "label,keywords,net\nRent,rent,Costs\nFood,food,costs\nCrime,crime,\nother,,\n"


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    area = rng.integers(0, 12, 900)
    chances = np.column_stack([0.2 + 0.04 * area, np.full(900, 0.5), np.full(900, 0.3)])
    has = pd.DataFrame(rng.random((900, 3)) < chances, columns=["rent", "food", "crime"])
    text = [", ".join(has.columns[row]) or "weather" for row in has.to_numpy()]
    frame = has.assign(text=text, area=area, half=np.where(area < 6, "west", "east"), w=rng.uniform(1, 4, 900))
    return frame.assign(costs=has["rent"] | has["food"], stratum=area % 3, psu=rng.integers(0, 8, 900))


@pytest.fixture(scope="module")
def fit(people, tmp_path_factory):
    (path := tmp_path_factory.mktemp("frame") / "frame.csv").write_text(FRAME)
    survey = st.Survey(people, "text", weight="w", strata="stratum", psu="psu")
    return st.HierarchicalMoU(codebook=path, random="area").fit(survey, by="half")


def test_a_net_is_a_union_and_matches_r_overall_and_in_a_difference(fit, people, run_r, tmp_path):
    people.astype({"costs": int}).to_csv(tmp_path / "people.csv")
    run_r(
        """design <- svydesign(~psu, strata=~stratum, weights=~w, nest=TRUE, data=read.csv("people.csv"))
        all <- svymean(~costs, design); gap <- svycontrast(svyby(~costs, ~half, design, svymean, covmat=TRUE), c(1, -1))
        write.csv(data.frame(value=c(coef(all), coef(gap)), se=c(SE(all), SE(gap))), "r.csv")""",
        tmp_path,
    )
    net = fit.mentions().query("kind == 'net'")
    gap = fit.compare({"half": "east"}, {"half": "west"}, of="mentions").query("kind == 'net'")
    ours = [net[["share", "se"]].iloc[0], gap[["difference", "se"]].iloc[0]]
    np.testing.assert_allclose(ours, pd.read_csv(tmp_path / "r.csv")[["value", "se"]], rtol=1e-5)
    assert net["label"].tolist() == ["Costs"]
    assert fit.shares(of="mentions", sums={"x": ["Rent", "Food"]})["share"][0] == pytest.approx(net["share"].iloc[0])


def test_tests_and_small_areas_find_the_one_code_that_varies(fit):
    p_values = fit.test("half", of="mentions").set_index("label")["p_value"]
    assert p_values["Rent"] < 0.001 and p_values["Crime"] > 0.05
    areas = fit.small_areas("area", of="mentions").pivot(index="level", columns="label", values="share")
    direct = fit.mentions("area").pivot(index="level", columns="label", values="share")
    assert areas["Crime"].std() < direct["Crime"].std() / 2
    assert np.corrcoef(areas["Rent"], areas.index.astype(int))[0, 1] > 0.8


def test_the_folder_leads_with_mentions_and_has_each_rows_codes(fit, people, tmp_path):
    codes = pd.read_csv(fit.save(tmp_path) / "codes.csv")
    assert (
        codes.columns[0] == "id" and fit.coding.headline == "mentions" and (tmp_path / "figures/mentions.png").exists()
    )
    np.testing.assert_array_equal(codes[["Rent", "Food", "Crime"]], people[["rent", "food", "crime"]])


def test_a_group_in_which_nobody_answered_has_a_row(people):
    silent = people.assign(text=people["text"].mask(people["area"] == 3, ""))
    fit = st.HierarchicalMoU(3, embeddings=False, random="area").fit(st.Survey(silent, "text"))
    for table in (fit.shares("area"), fit.shares("area", estimator="direct"), fit.mentions("area")):
        rows = table.query("level == '3'")
        assert len(rows) and (rows["flag"] == "no sample").all() and rows["share"].isna().all()
        assert table.query("level != '3'")["share"].notna().all()
    assert fit.test("area")["levels"][0] == 11 and fit.pairwise("area")["difference"].notna().all()
    assert fit.plot_shares("area").axes and fit.plot_small_areas("area").axes


def test_no_period_of_the_rows_biases_a_sample_of_answers():
    texts = pd.Series(np.resize(["rent", "crime"], 4000))
    samples = []
    for order in (texts, texts.sort_values()):
        answers = st.MoU(2, embeddings=False).fit(st.Survey(pd.DataFrame({"text": order}), "text")).coding.answers
        samples.append(answers.texts[answers.sample(2000)].tolist())
    assert samples[0] == samples[1] and 900 < samples[0].count("rent") < 1100


def test_a_codes_id_outlasts_renames_and_merges_but_not_a_split(fit, tmp_path):
    fit.codebook.rename({"Rent": "Housing"}).merge(["Housing", "Food"], "Bills").save(tmp_path / "frame.csv")
    frame = st.Codebook.read(tmp_path / "frame.csv")
    assert {frame.labels[frame.position(name)] for name in ("Rent", "Housing", "food", "Bills")} == {"Bills"}
    ids = {entry.id for entry in frame.split("Bills", {"Meals": "food"}).entries}
    assert ids & {entry.id for entry in frame.entries} == {"crime"}


def test_a_codebook_column_that_would_be_ignored_is_refused(tmp_path):
    (tmp_path / "frame.csv").write_text("label,keywords,exclude\nRent,rent,car\n")
    with pytest.raises(st.InputError, match="exclude"):
        st.Codebook.read(tmp_path / "frame.csv")


def test_a_code_may_be_called_id(tmp_path):
    survey = st.Survey(pd.DataFrame({"text": ["passport", "rent"] * 20}), "text")
    frame = st.Codebook.from_keywords({"id": "passport", "Rent": "rent"}, complete=True)
    st.MoU(codebook=frame, embeddings=False).fit(survey).save(tmp_path, report=False)
    codes = pd.read_csv(tmp_path / "codes.csv")
    assert codes.iloc[:, 0].tolist() == list(range(1, 41)) and codes["id.1"].tolist() == [1, 0] * 20


def test_a_public_report_does_not_count_a_few_uncoded_answers(tmp_path):
    people = pd.DataFrame({"text": "words", "code": ["Rent", "Crime"] * 20 + [""] * 3})
    fit = st.MoU().fit(st.Survey(people, "text"), codes=["code"])
    assert "without a code (3)" in fit.report(tmp_path / "own.html").read_text()
    assert "without a code were left out" in fit.report(tmp_path / "public.html", public=True).read_text()


def test_a_net_typed_with_a_full_stop_is_the_same_net():
    entries = Entry("Buses", net="Transport"), Entry("Traffic", net="transport.")
    assert st.Codebook(entries).nets == {"Transport": [0, 1]}
