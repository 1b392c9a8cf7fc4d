"""Results of every released format keep opening. They are fits of the synthetic survey, and are never rewritten."""

import json
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.inputs.clause_vectors import PinnedEncoder
from surveytopics.store.results import FORMAT_VERSION
from surveytopics.store.state import _stored_entry

STORED = sorted((Path(__file__).parents[1] / "stored").glob("format*"))
WITH_A_CODER = [folder for folder in STORED if not folder.name.endswith("-codes")]
TWO_COLUMNS = [folder for folder in STORED if folder.name.startswith("format2") and "two-questions" in folder.name]
# What version 0.4.0 gave for the second column alone, and its sheet of a check, which has no column `question`.
BESIDE = Path(__file__).parents[1] / "stored" / "beside-format2"
FIGURES = ["share", "se", "lower", "upper"]


def assert_same_figures(table, printed):
    """Corrected shares follow the current estimator, so they need only lie within the intervals that were printed."""
    table, printed = table.reset_index(drop=True), printed.reset_index(drop=True)
    if (table["coded_by"] == "corrected").any():
        assert table["share"].between(printed["lower"], printed["upper"]).all()
    else:
        pd.testing.assert_frame_equal(table[FIGURES], printed[FIGURES], atol=1e-4)


def flags(codes):
    return codes.drop(columns=["id", "question"], errors="ignore").astype(float)


def assert_as_printed(fit, folder):
    printed = pd.read_csv(folder / "topics.csv")
    assert fit.shares()["label"].tolist() == printed["label"].tolist()
    assert_same_figures(fit.shares(), printed)
    for variable, groups in pd.read_csv(folder / "groups.csv").groupby("variable"):
        assert_same_figures(fit.shares(by=variable).query("flag != 'no sample'"), groups)
    for file in folder.glob("mentions.csv"):
        assert_same_figures(fit.mentions(), pd.read_csv(file))
    for file in folder.glob("group_mentions.csv"):
        for variable, groups in pd.read_csv(file).groupby("variable"):
            assert_same_figures(fit.mentions(by=variable), groups)
    for file in folder.glob("codes.csv"):
        np.testing.assert_array_equal(flags(fit.codes()), flags(pd.read_csv(file)))
    assert fit.answers()["topic"].equals(pd.read_csv(folder / "answers.csv", dtype={"topic": "Int64"})["topic"])


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_fit_gives_the_numbers_that_it_printed_and_saves_again(folder, tmp_path, monkeypatch):
    if "embeddings" not in folder.name:  # format 1 kept nothing of its further column
        monkeypatch.setattr(PinnedEncoder, "encode", lambda *_: pytest.fail("The encoder was used."))
    fit = st.load(folder)
    assert_as_printed(fit, folder)
    again = st.load(fit.save(tmp_path / "again", report=False))
    assert_as_printed(again, folder)
    assert again.diagnostics == fit.diagnostics and (again.draws is None) == (fit.draws is None)
    page = fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(f"{share:.1%}" in page for share in fit.shares()["share"])


@pytest.mark.parametrize("folder", WITH_A_CODER, ids=lambda folder: folder.name)
def test_a_stored_fit_codes_its_own_answers_as_it_did(folder):
    fit = st.load(folder)
    people = fit.coding.respondents
    rows = pd.DataFrame({"text": people.main_text, **people.covariates})
    by_person = fit.coding.human_codes.settled(fit.codebook)  # their codes stand, whatever the coder says
    assert fit.predict(rows)["topic"].drop(by_person).equals(fit.answers()["topic"].drop(by_person))


def coded_again(folder):
    """The codes that were stored, and those that the stored codebook now gives to the same answers."""
    stored = st.load(folder)
    people = stored.coding.respondents
    rows = pd.DataFrame({"text": people.main_text, "weight": people.design.weights})
    new = st.MoU(codebook=folder / "codebook.csv").fit(st.Survey(rows, "text", weight="weight"))
    assert sorted(new.codebook.labels) == sorted(stored.codebook.labels)
    return (fit.codes()[stored.codebook.labels].fillna(0).to_numpy(bool) for fit in (stored, new))


@pytest.mark.parametrize("name", ["themes", "question-column"])
def test_a_stored_codebook_of_themes_repeats_its_codes(name):
    np.testing.assert_array_equal(*coded_again(STORED[0].with_name(f"format3-synthetic-{name}")))


@pytest.mark.parametrize("name", ["paper-draws", "taught-and-checked", "stand-in-model"])
def test_the_stored_codebook_of_another_coder_finds_most_of_its_mentions(name):
    then, now = coded_again(STORED[0].with_name(f"format3-synthetic-{name}"))
    assert now[then].mean() > 0.7 and now[~then].mean() < 0.2


def test_every_format_has_an_example():
    formats = {json.loads((folder / "run.json").read_text())["format_version"] for folder in STORED}
    assert formats == set(range(1, FORMAT_VERSION + 1))


@pytest.fixture(params=TWO_COLUMNS, ids=lambda folder: folder.name)
def two_columns(request):
    return request.param


@pytest.fixture(params=["as stored", "saved again"])
def old_fit(request, two_columns, tmp_path):
    fit = st.load(two_columns)
    return fit if request.param == "as stored" else st.load(fit.save(tmp_path / "again", report=False))


def test_a_further_column_of_format_2_has_the_shares_that_it_had(old_fit, two_columns):
    printed = pd.read_csv(BESIDE / "synthetic-second-column.csv").query("folder == @two_columns.name")
    assert_same_figures(old_fit.mentions(columns=["mention2"]), printed)


def test_two_columns_of_format_2_can_be_checked_and_taught(old_fit):
    label, sheet = old_fit.codebook.labels[-1], old_fit.check_sample(40)
    before, checked = (
        fit.mentions(columns=["text"]) for fit in (old_fit, old_fit.with_check(sheet.assign(code=label)))
    )
    assert set(checked["coded_by"]) == {"corrected"} and checked["share"].iloc[-1] > before["share"].iloc[-1] + 0.1

    sheet = old_fit.teaching_sample(10)
    taught = old_fit.taught(sheet.assign(code=label))
    assert taught.codes().set_index("id")[label][sheet["id"]].all()
    assert set(taught.mentions(by="question")["level"]) == {"text", "mention2"}


@pytest.mark.parametrize("by_number", [False, True])
def test_a_check_sheet_without_questions_corrects_the_first_column_of_a_new_fit(by_number):
    stored = st.load(STORED[0].with_name("format2-synthetic-themes-two-questions"))
    sheet = pd.read_csv(BESIDE / "synthetic-check.csv")
    if by_number:  # the new fit numbers the codes otherwise
        sheet["code"] = sheet["code"].map(stored.shares().set_index("label")["topic"])
    new = st.MoU(codebook=stored.codebook).fit(st.demo_survey(seed=3, respondents=300))
    then, now = (fit.with_check(sheet).mentions(columns=["text"]).set_index("label") for fit in (stored, new))
    assert set(now["coded_by"]) == {"corrected"}
    pd.testing.assert_frame_equal(now.loc[then.index, FIGURES], then[FIGURES])
    assert set(new.with_check(sheet).mentions(columns=["mention2"])["coded_by"]) == {"machine"}


def test_every_field_of_a_code_is_stored():
    by_default = {(): ("x",), "": "x", False: True, None: 0.0}
    entry = st.Entry("Roads", **{field.name: by_default[field.default] for field in fields(st.Entry)[1:]})
    assert asdict(st.Entry.from_record(json.loads(json.dumps(_stored_entry(entry))))) == asdict(entry)
