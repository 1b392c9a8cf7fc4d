"""Results of every released format keep opening. They are fits of the synthetic survey, and are never rewritten."""

import json
from pathlib import Path

import pandas as pd
import pytest

import surveytopics as st
from surveytopics.store.results import FORMAT_VERSION

STORED = sorted((Path(__file__).parents[1] / "stored").glob("format*"))
WITH_A_CODER = [folder for folder in STORED if not folder.name.endswith("-codes")]
FIGURES = ["share", "se", "lower", "upper"]


def assert_as_printed(fit, folder):
    printed = pd.read_csv(folder / "topics.csv")
    assert fit.shares()["label"].tolist() == printed["label"].tolist()
    pd.testing.assert_frame_equal(fit.shares()[FIGURES], printed[FIGURES], atol=1e-4)
    for variable, groups in pd.read_csv(folder / "groups.csv").groupby("variable"):
        shares = fit.shares(by=variable).query("flag != 'no sample'").reset_index()
        pd.testing.assert_frame_equal(shares[FIGURES], groups[FIGURES].reset_index(drop=True), atol=1e-4)
    assert fit.answers()["topic"].equals(pd.read_csv(folder / "answers.csv", dtype={"topic": "Int64"})["topic"])


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_fit_gives_the_numbers_that_it_printed_and_saves_again(folder, tmp_path):
    fit = st.load(folder)
    assert_as_printed(fit, folder)
    for printed in folder.glob("mentions.csv"):
        pd.testing.assert_frame_equal(fit.mentions()[FIGURES], pd.read_csv(printed)[FIGURES], atol=1e-4)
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
