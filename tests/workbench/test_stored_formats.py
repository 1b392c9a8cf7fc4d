"""Results of every released format keep opening. They are fits of the synthetic survey, and are never rewritten."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.inputs.clause_vectors import PinnedEncoder
from surveytopics.store.results import FORMAT_VERSION

STORED = sorted((Path(__file__).parents[1] / "stored").glob("format*"))
WITH_A_CODER = [folder for folder in STORED if not folder.name.endswith("-codes")]
FIGURES = ["share", "se", "lower", "upper"]


def assert_same_figures(table, printed):
    """Corrected shares follow the current estimator, so they need only lie within the intervals that were printed."""
    table, printed = table.reset_index(drop=True), printed.reset_index(drop=True)
    if (table["coded_by"] == "corrected").any():
        assert table["share"].between(printed["lower"], printed["upper"]).all()
    else:
        pd.testing.assert_frame_equal(table[FIGURES], printed[FIGURES], atol=1e-4)


def assert_as_printed(fit, folder):
    printed = pd.read_csv(folder / "topics.csv")
    assert fit.shares()["label"].tolist() == printed["label"].tolist()
    assert_same_figures(fit.shares(), printed)
    for variable, groups in pd.read_csv(folder / "groups.csv").groupby("variable"):
        assert_same_figures(fit.shares(by=variable).query("flag != 'no sample'"), groups)
    for file in folder.glob("mentions.csv"):
        assert_same_figures(fit.mentions(), pd.read_csv(file))
    for file in folder.glob("codes.csv"):
        np.testing.assert_array_equal(fit.codes().iloc[:, 1:].astype(float), pd.read_csv(file).iloc[:, 1:])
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
    assert fit.predict(rows)["topic"].equals(fit.answers()["topic"])


def test_every_format_has_an_example():
    formats = {json.loads((folder / "run.json").read_text())["format_version"] for folder in STORED}
    assert formats == set(range(1, FORMAT_VERSION + 1))
