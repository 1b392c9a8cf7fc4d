"""Reports, listings and exports of a survey with several questions, held against counts made by hand."""

import json
import re

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import surveytopics as st
from surveytopics.analysis.report.content import Content
from surveytopics.analysis.report.folder_figures import summary_figures
from surveytopics.analysis.report.page import report_html
from surveytopics.commands.running import fit_and_save
from surveytopics.preprocess.files.inspection import inspect_file
from surveytopics.series.parameters import read_parameters
from surveytopics.series.study import Study

WORDS = {"fruit": "apple", "tool": "hammer", "pet": "rabbit"}
FRAME = st.Codebook.from_keywords(WORDS, complete=True)
QUESTIONS = ["like", "dislike"]
WORDING = "What do you like about it?"


@pytest.fixture(scope="module")
def people():
    random, size = np.random.default_rng(0), 400
    texts = ["apple", "hammer", "rabbit", "apple, hammer", "zebra", ""]
    return pd.DataFrame(
        {
            "person": np.arange(size) + 1,
            "sex": random.choice(["F", "M"], size),
            "w": random.uniform(0.5, 2, size),
            "like": random.choice(texts, size, p=[0.3, 0.1, 0, 0.3, 0.1, 0.2]),
            "dislike": random.choice(texts, size, p=[0.1, 0.1, 0.3, 0.1, 0.1, 0.3]),
        }
    )


@pytest.fixture(scope="module")
def rows(people):
    return people.melt(["person", "sex", "w"], var_name="item", value_name="text")


@pytest.fixture(scope="module")
def fits(people, rows):
    model = st.MoU(codebook=FRAME, embeddings=False)
    surveys = {
        "wide": st.Survey(people, QUESTIONS, "person", weight="w", question=WORDING),
        "long": st.Survey(rows, "text", "person", weight="w", question_column="item"),
    }
    return {name: model.fit(survey, by=["sex"]) for name, survey in surveys.items()}


@pytest.fixture(params=["wide", "long"])
def fit(request, fits):
    return fits[request.param]


def share(rows, label, base):
    rows = rows if base == "all" else rows[rows["text"] != ""]
    return np.average(rows["text"].str.contains(WORDS.get(label, "zebra")), weights=rows["w"])


def text_of(page):
    return " ".join(re.sub(r"<style>.*?</style>|<script.*?</script>|<[^>]+>", "", page, flags=re.DOTALL).split())


@pytest.mark.parametrize("base", ["answered", "all"])
def test_the_report_has_each_question_and_its_groups(fit, rows, base):
    content = Content(fit.with_base(base)._result)
    questions, sexes = content.groups
    parts = [(level, rows[rows["item"] == level["name"]]) for level in questions.levels]
    for within in sexes.within(questions):
        own = rows[rows["item"] == within.question]
        parts += [(level, own[own["sex"] == level["name"]]) for level in within.levels]
    assert len(parts) == 6
    for level, own in parts:
        assert [cell["share"] for cell in level["cells"]] == pytest.approx(
            [share(own, cell["label"], base) for cell in level["cells"]]
        )


def test_the_reports_differences_between_questions_are_paired(fit, people):
    (pair,) = Content(fit.with_base("all")._result).by_question.pairs
    row = next(row for row in pair["rows"] if row["label"] == "fruit")
    change = 1.0 * people[pair["first"]].str.contains("apple") - people[pair["second"]].str.contains("apple")
    mean = np.average(change, weights=people["w"])
    deviations = people["w"] * (change - mean) / people["w"].sum()
    assert (row["difference"], row["se"]) == pytest.approx((mean, np.sqrt(len(people)) * deviations.std()))


@pytest.mark.parametrize("public", [False, True])
def test_the_wording_covers_every_question(fit, rows, public):
    page, answered = report_html(fit._result, public=public), rows[rows["text"] != ""]
    assert "<title>Topics in the answers to 2 questions</title>" in page
    text = text_of(page)
    assert f"What {answered['person'].nunique()} respondents said in {len(answered)} answers to 2 questions" in text
    assert "The respondent, with all their answers, is the sampling unit" in text
    assert "rabbit" in text  # a word of the second question alone
    of_all = text_of(report_html(fit.with_base("all")._result, public=public))
    assert "those who answered" in text and "those who answered" not in of_all


def test_the_first_questions_wording_titles_only_its_own_tables(fits):
    fit = fits["wide"]
    assert fit.shares().attrs["question"] == WORDING
    for table in (fit.mentions(), fit.shares("question"), fit.top_words(), fit.banner(of="main")):
        assert table.attrs["question"] == ""


def test_the_explorer_has_every_answer_with_its_question(fit, rows):
    data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', report_html(fit._result))[1])
    question = data["groups"][0]
    listed = {
        (int(person), question["levels"][level], text): {data["labels"][str(code)] for code in data["sets"][codes]}
        for person, level, text, codes in zip(data["id"], question["level"], data["text"], data["set"], strict=True)
    }
    assert listed == {
        (person, item, text): {label for label, word in WORDS.items() if word in text} or {"other"}
        for person, item, text in rows.query("text != ''")[["person", "item", "text"]].to_numpy()
    }


@pytest.mark.parametrize("question", QUESTIONS)
def test_listings_are_of_the_question_that_is_named(fit, people, question):
    texts = people[question]
    assert fit.codes(question=question)["fruit"].fillna(-1).tolist() == list(
        np.where(texts == "", -1, texts.str.contains("apple"))
    )
    for table in (fit.answers(question=question.upper()), fit.leading_topics(1, question=question)):
        assert (table["label"] == "pet").tolist() == (texts == "rabbit").tolist()
    assert fit.statuses(question=question).set_index("status")["n"]["blank"] == (texts == "").sum()
    assert set(fit.examples(question=question)["question"]) == {question}
    assert set(fit.examples().query("label == 'pet'")["question"]) == {"dislike"}
    with pytest.raises(st.InputError, match="'like'"):
        fit.answers(question="liked")


READERS = {
    "csv": pd.read_csv,
    "xlsx": lambda path: pd.read_excel(path, engine="calamine"),
    "dta": lambda path: pyreadstat.read_dta(path)[0],
    "sav": lambda path: pyreadstat.read_sav(path)[0],
}


@pytest.mark.parametrize("ending", READERS)
def test_exports_keep_the_input_rows_and_gain_the_questions(fits, people, rows, tmp_path, ending):
    wide, long = (READERS[ending](fits[name].export(tmp_path / f"{name}.{ending}", text=True)) for name in fits)
    assert long[["person", "question"]].to_numpy().tolist() == rows[["person", "item"]].to_numpy().tolist()
    assert wide["person"].tolist() == people["person"].tolist()
    for prefix, texts in (
        ("", people["like"] + people["dislike"]),
        ("q1_", people["like"]),
        ("q2_", people["dislike"]),
    ):
        expected = np.where(texts == "", np.nan, texts.str.contains("apple"))
        np.testing.assert_array_equal(wide[f"{prefix}code_1_fruit"].astype(float), expected)
    assert (wide["q2_topic"] == 3).tolist() == (people["dislike"] == "rabbit").tolist()
    assert wide["q2_text"].fillna("").tolist() == people["dislike"].tolist()


@pytest.mark.parametrize("base", ["answered", "all"])
def test_a_banner_nests_groups_in_questions_and_no_code_holds_only_answers(fit, rows, base):
    banner = fit.with_base(base).banner("question*sex").xs("share", axis=1, level="statistic")["question × sex"]
    assert banner.shape[1] == 4
    for heading, column in banner.items():
        item, sex = heading.split(" (")[0].split(", ")
        own = rows[(rows["item"] == item) & (rows["sex"] == sex)]
        assert column[["fruit", "No code"]].tolist() == pytest.approx(
            [share(own, each, base) for each in ("fruit", "")]
        )
        assert column["Unweighted base"] == (len(own) if base == "all" else (own["text"] != "").sum())


def test_figures_and_latex_go_by_question(fit, tmp_path):
    assert set(dict(summary_figures(fit._result, 3))["shares_by_question"].table["level"]) == set(QUESTIONS)
    latex = fit.with_base("all").export(tmp_path / "tables.tex").read_text()
    assert latex.count("Percentages by question") == 2 and "Asked (n)" in latex


def test_the_terminal_accounts_for_each_question(people, tmp_path, capsys):
    fit_and_save(st.MoU(codebook=FRAME, embeddings=False), st.Survey(people, QUESTIONS), 0, [], tmp_path / "out")
    printed = capsys.readouterr().out
    by_question = printed.split("Mentions by question")[1]
    for question in QUESTIONS:
        texts = people[question][people[question] != ""]
        assert f"Rows of {question}: {len(texts)} coded, {len(people) - len(texts)} blank." in printed
        assert f"{texts.str.contains('apple').mean():.1%}" in by_question


@pytest.mark.parametrize("name", ["question", "about"])
def test_inspect_notices_a_long_file(people, rows, tmp_path, name):
    rows.rename(columns={"person": "respondent", "item": name}).to_csv(tmp_path / "long.csv", index=False)
    people.rename(columns={"person": "respondent", "sex": "question_1"}).to_csv(tmp_path / "wide.csv", index=False)
    assert f"--question-column {name} --id respondent" in inspect_file(tmp_path / "long.csv").command
    assert "--question-column" not in inspect_file(tmp_path / "wide.csv").command


def test_the_notebooks_parameters_take_the_question_and_the_base(rows, tmp_path):
    rows.to_csv(tmp_path / "long.csv", index=False)
    given = {"file": tmp_path / "long.csv", "text": "text", "id": "person", "question_column": "item", "base": "all"}
    study = Study(read_parameters(given, {}))
    assert set(study.survey.questions) == set(QUESTIONS) and study.own_model.base == "all"
