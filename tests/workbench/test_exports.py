from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.export import coded_answers as exports
from surveytopics.cli import app

LABELS = {1: "=SUM(A1)", 2: "ä" * 700 + "1", 3: "ä" * 700 + "2", 4: "<r>日本語 $x^$</r>"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    frame = st.synthetic_survey(0, 400).frame
    path = tmp_path_factory.mktemp("exports") / "survey.csv"
    frame.assign(case=[f"{row:05}" for row in range(len(frame))]).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def fit(source):
    return st.MoU(4).fit(st.read_survey(source, "text", "case", weight="weight"), by="party").rename(LABELS)


def read_back(path):
    if path.suffix == ".xlsx":
        return pd.read_excel(path, dtype=object, engine="openpyxl").infer_objects()
    return pd.read_stata(path, convert_categoricals=False) if path.suffix == ".dta" else pyreadstat.read_sav(path)[0]


@pytest.mark.parametrize("suffix", [".xlsx", ".dta", ".sav"])
def test_every_row_comes_back_with_its_id_topic_and_probabilities(fit, tmp_path, suffix):
    table, expected = read_back(fit.export(tmp_path / f"coded{suffix}")), fit.answers(probabilities=True)
    assert table["case"].tolist() == [f"{row:05}" for row in range(400)]
    assert expected["topic"].isna().any()
    for name in ["topic", "probability", *(f"p_{topic}" for topic in range(5))]:
        np.testing.assert_allclose(table[name].astype(float), expected[name].astype(float), atol=1e-14)


@pytest.mark.parametrize("suffix", [".xlsx", ".dta", ".sav"])
@pytest.mark.parametrize(("first", "numeric"), [(1, True), (10**14, True), (10**17, False)])
def test_ids_are_numbers_if_that_loses_nothing(fit, tmp_path, suffix, first, numeric):
    ids = first + np.arange(400)
    renumbered = st.Fit(
        replace(fit._result, respondents=replace(fit.coding.respondents, ids=ids.astype(str).astype(object)))
    )
    table = read_back(renumbered.export(tmp_path / f"coded{suffix}"))
    assert len(table.merge(pd.DataFrame({"case": ids if numeric else ids.astype(str)}), on="case")) == 400


@pytest.mark.parametrize(("suffix", "read"), [(".dta", pyreadstat.read_dta), (".sav", pyreadstat.read_sav)])
def test_values_and_variables_are_labelled(fit, tmp_path, suffix, read):
    table, meta = read(fit.export(tmp_path / f"coded{suffix}"))
    topics = meta.variable_value_labels["topic"]
    assert [topics[0], topics[1], topics[4]] == ["other", LABELS[1], LABELS[4]]
    assert topics[2].startswith("ää") and topics[2].endswith("ä… (2)") and topics[3].endswith("(3)")
    assert table["status"].map(meta.variable_value_labels["status"]).tolist() == fit.answers()["status"].tolist()
    assert meta.column_names_to_labels["p_1"] == "Probability of topic 1: =SUM(A1)"


def test_another_reader_sees_statas_labels(fit, tmp_path):
    table = pd.read_stata(fit.export(tmp_path / "coded.dta"))
    assert (table["topic"] == LABELS[4]).tolist() == (fit.answers()["label"] == LABELS[4]).tolist()


def test_a_workbook_holds_no_formula_and_continues_past_the_row_limit(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "EXCEL_ROWS", 150)
    book = openpyxl.load_workbook(fit.export(tmp_path / "coded.xlsx"))
    assert {sheet.title: sheet.max_row - 1 for sheet in book} == (
        {"answers": 150, "answers 2": 150, "answers 3": 100, "topics": 5, "mentions": 4, "variables": 14}
    )
    assert [cell.value for cell in book["topics"]["B"][2:]] == list(LABELS.values())
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)


def test_the_command_writes_csv_and_latex(fit, tmp_path):
    folder = fit.save(tmp_path / "results", report=False)
    for name in ("coded.csv", "tables.tex"):
        assert CliRunner().invoke(app, ["export", str(folder), "--out", str(tmp_path / name)]).exit_code == 0
    table = pd.read_csv(tmp_path / "coded.csv", dtype=str)
    assert table["case"][0] == "00000" and "'=SUM(A1)" in set(table["label"])
    latex = (tmp_path / "tables.tex").read_text(encoding="utf-8")
    assert st.to_latex(fit.shares()) in latex and st.to_latex(fit.mentions("party")) in latex
    assert "\n=SUM(A1) & " in latex
    with pytest.raises(st.InputError, match="own input"):
        fit.export(folder / "answers.csv")


def test_the_survey_file_and_unknown_kinds_are_refused(fit, source, tmp_path):
    before = source.read_bytes()
    with pytest.raises(st.InputError, match="survey file"):
        fit.export(source)
    assert source.read_bytes() == before
    with pytest.raises(st.InputError, match=r"\.xlsx"):
        fit.export(tmp_path / "coded.xls")


@pytest.mark.parametrize("read", [pyreadstat.read_dta, pyreadstat.read_sav])
def test_each_code_is_a_labelled_variable_and_the_text_comes_if_asked(read, tmp_path):
    texts = ["rent and food", "food " + "ä" * 3000, "", "rent"]
    frame = st.Codebook.from_keywords({"Coût élevé": "rent", "Food": "food"}, complete=True)
    fit = st.MoU(codebook=frame, language="en").fit(st.Survey(pd.DataFrame({"text": texts}), "text"))
    table, meta = read(fit.export(tmp_path / f"coded.{read.__name__[-3:]}", text=True))
    (rent,) = table.filter(regex=r"code_\d_cout_eleve")
    assert table[rent].fillna(-1).tolist() == [1, 0, -1, 1] and table["text"].tolist() == texts
    assert meta.column_names_to_labels[rent] == "Mentions the code: Coût élevé"
    assert "text" not in pd.read_csv(fit.export(tmp_path / "coded.csv"))


@pytest.mark.parametrize(
    ("suffix", "fits", "too_much"),
    [
        (".sav", "ä" * 16_381, "ä" * 16_381 + "a"),
        (".xlsx", "😀" * 16_381, "😀" * 16_381 + "a"),
        (".dta", "ä" * 100_000, "a\0b"),
        (".sav", "a", "a\0b"),
    ],
    ids=["bytes", "emoji", "null in Stata", "null in SPSS"],
)
def test_an_answer_is_exported_whole_or_refused(tmp_path, suffix, fits, too_much):
    def exported(ending, name):
        survey = st.Survey(pd.DataFrame({"text": ["food", f"rent {ending}"]}), "text")
        frame = st.Codebook.from_keywords({"Rent": "rent", "Food": "food"}, complete=True)
        return st.MoU(codebook=frame, language="en").fit(survey).export(tmp_path / f"{name}{suffix}", text=True)

    assert read_back(exported(fits, "whole"))["text"].tolist() == ["food", f"rent {fits}"]
    with pytest.raises(st.InputError, match="text of respondent '2'"):
        exported(too_much, "cut")
    assert not (tmp_path / f"cut{suffix}").exists()
