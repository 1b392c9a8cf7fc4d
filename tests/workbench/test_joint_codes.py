"""Described codes that the untaught coder cannot tell apart. Every answer here is synthetic."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.pipeline.joining import joint_groups
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.analysis.report.page import report_html
from surveytopics.review.catalogue import Roster
from surveytopics.review.view import View

FOR, AGAINST = "For the stadium", "Against the stadium"
JOINT = f"{FOR} or {AGAINST}"
ANSWERS = {
    FOR: ["the stadium is a good idea", "I support the new stadium", "in favour of the stadium", "build the stadium"],
    AGAINST: ["the stadium is a bad idea", "I oppose the new stadium", "against the stadium", "no stadium here"],
    "Primary schools": ["primary school places", "our primary school is full", "more primary school teachers"],
    "Secondary schools": ["secondary school places", "the secondary school is full", "a new secondary school"],
}
FRAME = st.Codebook(tuple(st.Entry(label) for label in ANSWERS), complete=True)


def residents(answers=ANSWERS, count=300, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.choice(list(answers), count)
    rows = {"text": [rng.choice(answers[code]) for code in codes], "code": codes, "ward": rng.choice([*"ab"], count)}
    return pd.DataFrame(rows).assign(id=np.arange(count).astype(str))


def survey_of(rows):
    return st.Survey(rows.drop(columns="code"), "text", "id")


def by_label(table):
    return table.set_index("label")["share"].to_dict()


ROWS = residents()
TRUTH = ROWS["code"].value_counts(normalize=True)


@pytest.fixture(scope="module")
def fit():
    return st.MoU(codebook=FRAME, tone=True, fixed=["ward"]).fit(survey_of(ROWS))


def test_opposite_sides_get_their_joint_share_and_close_subjects_their_own(fit):
    expected = {JOINT: TRUTH[FOR] + TRUTH[AGAINST], **TRUTH.drop([FOR, AGAINST])}
    assert by_label(fit.mentions()) == pytest.approx(expected)
    assert by_label(fit.shares()) == pytest.approx(expected | {"other": 0}, abs=1e-3)
    assert "teach" in fit.diagnostics["verdict"] and "cannot tell apart" in fit.shares().attrs["note"]
    assert fit.predict([ANSWERS[AGAINST][0]])["label"].tolist() == [JOINT]
    assert fit.codebook.labels[:3] == [label.replace(JOINT, FOR) for label in fit.mentions()["label"]]


def test_no_table_of_the_folder_has_their_own_shares_and_each_keeps_its_column(fit, tmp_path):
    folder = fit.save(tmp_path / "out", report=False)
    for name in ("topics", "estimates", "mentions", "group_mentions", "praise_and_complaint", "marginal_effects"):
        labels = set(pd.read_csv(folder / f"{name}.csv")["label"])
        assert JOINT in labels and not labels & {FOR, AGAINST}
    for name in ("codes", "tones"):
        assert set(pd.read_csv(folder / f"{name}.csv")) == {"id", *ANSWERS}
    again = st.MoU(codebook=folder / "codebook.csv").fit(survey_of(ROWS))
    for other in (st.load(folder), again):
        assert by_label(other.mentions()) == pytest.approx(by_label(fit.mentions()))
    assert not any(entry.keywords for entry in again.codebook.entries)


def test_the_report_the_page_and_waves_show_the_joint_share_alone(fit):
    shown = report_html(fit._fitted, public=True).replace(JOINT, "")
    assert FOR not in shown and AGAINST not in shown
    tables = View.of(fit._fitted, 0, Roster.of(fit._fitted), None).tables
    assert set(tables["joint"]) == {"forthestadium", "againstthestadium"}
    assert set(tables["joint"]).isdisjoint(tables["shares"]["codes"])
    assert f"{TRUTH[FOR] + TRUTH[AGAINST]:.1%}" in tables["note"]
    changes = st.Waves([fit, survey_of(residents(seed=1))]).changes(of="mentions")
    assert JOINT in set(changes["label"]) and FOR not in set(changes["label"])


def test_they_stay_joint_after_an_edit_that_keeps_their_vectors():
    settings = st.MoU(codebook=FRAME)
    pipeline = Pipeline.of(settings, survey_of(ROWS), 0)
    for frame in (FRAME, FRAME.rename({"Primary schools": "Primaries"})):
        result = pipeline.run(replace(settings, codebook=frame))
        assert joint_groups(result) == [["forthestadium", "againstthestadium"]]


def test_teaching_parts_them_only_if_it_is_of_them(fit):
    sheet = ROWS.drop_duplicates("text")[["id", "code"]]
    assert JOINT in by_label(fit.taught(sheet[~sheet["code"].isin([FOR, AGAINST])]).mentions())
    assert by_label(fit.taught(sheet).mentions()) == pytest.approx(TRUTH.to_dict())


def test_a_check_parts_them(fit):
    sheet = fit.check_sample(150)
    table = fit.with_check(sheet.assign(code=ROWS.set_index("id")["code"][sheet["id"]].to_numpy())).mentions()
    assert set(table["label"]) == set(ANSWERS) and set(table["coded_by"]) == {"corrected"}


def test_a_net_that_would_divide_them_gets_no_share(fit):
    nets = {FOR: "Wanted", "Primary schools": "Wanted", AGAINST: "Unwanted", "Secondary schools": "Later"}
    frame = replace(fit.codebook, entries=tuple(replace(code, net=nets[code.label]) for code in fit.codebook.entries))
    table = st.MoU(codebook=frame).fit(survey_of(ROWS)).mentions()
    assert table.query("kind == 'net'")["label"].tolist() == ["Later"]


def test_a_label_with_a_verdict_takes_no_answer_of_the_other_side():
    answers = {
        "Rude drivers": ["the driver was rude", "rude and unhelpful drivers", "the drivers are unpleasant"],
        "praise": ["the driver was polite", "friendly and helpful drivers", "the drivers are lovely"],
        "Ticket prices": ["tickets cost too much", "the price of a ticket"],
    }
    rows, frame = residents(answers), st.Codebook((st.Entry("Rude drivers"), st.Entry("Ticket prices")), complete=True)
    fit = st.MoU(codebook=frame).fit(survey_of(rows))
    assert fit.codes()["Rude drivers"].tolist() == (rows["code"] == "Rude drivers").astype(int).tolist()
    assert "Rude drivers" in fit.diagnostics["verdict"] and "Ticket prices" not in fit.diagnostics["verdict"]
    taught = fit.taught(rows.replace({"praise": "other"}).drop_duplicates("text")[["id", "code"]])
    assert "Rude drivers" not in taught.diagnostics["verdict"]


def test_close_descriptions_are_joined_though_their_sides_are_unusual():
    answers = {
        "Keep the library": ["save our library", "do not shut the library"],
        "Close the library": ["shut the library"],
        "Car parking": ["nowhere to park the car", "car parks"],
        "Bike parking": ["bike racks", "cycle parking"],
    }
    frame = st.Codebook(tuple(map(st.Entry, answers)), complete=True)
    labels = st.MoU(codebook=frame).fit(survey_of(residents(answers))).mentions()["label"]
    assert set(labels) == {"Keep the library or Close the library", "Car parking", "Bike parking"}


def test_a_spreadsheet_that_changes_the_case_of_a_cell_does_not_part_them(fit, tmp_path):
    table = fit.codebook.table()
    table.loc[table["label"] == AGAINST, "joint"] = table["joint"].str.capitalize()
    table.to_csv(tmp_path / "edited.csv", index=False)
    assert st.Codebook.read(tmp_path / "edited.csv").joints == fit.codebook.joints != []
