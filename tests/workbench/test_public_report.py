"""The words, the wording and the command of a public report. Every answer here is invented."""

import json
import os
import re
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.report.content import Content
from surveytopics.analysis.report.page import report_html
from surveytopics.cli import app

USUAL = ["rent", "crime", "jobs"] * 30
SAID = ["{} was drunk", "drunk {} again", "{} is always drunk", "I saw {} drunk", "{} drunk on duty", "drunk, rude {}"]


def fitted(answers, **options):
    survey = st.Survey(pd.DataFrame({"text": [*answers, *USUAL], "w": 2.0}), "text", **options)
    return st.MoU(3 + bool(answers), embeddings=False).fit(survey)


def about(name, people):
    return [
        f"{SAID[number % len(SAID)].format(name)}{' ' + str(number) if number >= len(SAID) else ''}"
        for number in range(people)
    ]


@pytest.mark.parametrize(
    ("name", "people"),
    [
        ("Vasquelle", 6),
        ("vasquelle", 12),
        ("VASQUELLE", 6),
        ("Sarah", 6),
        ("Baker", 12),
        ("dr. baker", 6),
        ("Dr Vasquelle", 30),
        ("nurse Mary Vasquelle", 30),
    ],
)
def test_a_private_name_is_published_nowhere(name, people):
    answers, surname = about(name, people), name.split()[-1].lower()
    fit = fitted([answer.upper() for answer in answers] if name.isupper() else answers)
    assert surname in " ".join(fit.top_words()["word"])
    page = report_html(fit._result, public=True)
    assert surname not in page.lower() and "drunk" in page


@pytest.mark.parametrize("name", ["Vasquelle", "President Vasquelle"])
def test_a_public_figure_whom_many_name_is_published(name):
    assert "vasquelle" in report_html(fitted(about(name, 24))._result, public=True)


def test_the_researchers_own_label_loses_a_name_that_people_gave_with_a_title():
    fit = fitted(about("Dr Vasquelle", 6)).rename({1: "Complaints about Vasquelle", 2: "Ruritania"})
    page = report_html(fit._result, public=True)
    assert "Complaints about …" in page and "Ruritania" in page and "vasquelle" not in page.lower()


def test_a_common_word_is_not_shown_for_a_topic_in_which_one_answer_has_it():
    texts = ["rent"] * 20 + ["rent rent rent divorce"] + ["crime, divorce"] * 20
    people = pd.DataFrame({"text": texts, "code": ["Rent"] * 21 + ["Crime"] * 20})
    fit = st.MoU().fit(st.Survey(people, "text"), codes=["code"])
    rent, crime = (fit.coding.position(label) for label in ("Rent", "Crime"))
    assert "divorce" in Content(fit._result).words()[rent]
    words = Content(fit._result, public=True).words()
    assert words[rent] == ["rent"] and "divorce" in words[crime]


def test_a_population_never_hides_that_a_sample_is_unweighted():
    given = fitted([], population="adults")
    for fit in (given, fitted([]).with_wording(population="adults")):
        assert "among adults (unweighted sample)." in fit.shares().attrs["note"]
        assert "adults (unweighted sample)" in report_html(fit._result, public=True)
    assert fitted([], population="adults", weight="w").shares().attrs["population"] == "adults"


def test_new_wording_reaches_the_figures_for_print(tmp_path):
    folder = fitted([]).save(tmp_path / "results")
    assert CliRunner().invoke(app, ["figures", str(folder)]).exit_code == 0
    before = {path: path.read_bytes() for path in (folder / "figures").glob("*.pdf")}
    assert CliRunner().invoke(app, ["report", str(folder), "--population", "anglers"]).exit_code == 0
    assert before and all(path.read_bytes() != old for path, old in before.items())
    assert "anglers" in (folder / "index.html").read_text(encoding="utf-8")


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_is_asked_for_a_missing_population(tmp_path):
    folder = fitted([]).save(tmp_path / "results", report=False)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"anglers\n")
    command = [sys.executable, "-m", "surveytopics", "report", str(folder), "--public"]
    subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, check=True, timeout=120)
    assert b"Whom do the shares describe?" in os.read(keyboard, 4096)
    os.close(keyboard), os.close(terminal)
    assert json.loads((folder / "run.json").read_text())["wording"] == {"population": "anglers"}
    assert re.search("Among <bdi>anglers", (folder / "report-public.html").read_text(encoding="utf-8"))
    assert "--population" not in CliRunner().invoke(app, command[3:]).stderr
