"""Teaching on invented answers to two questions, under which the same words have opposite codes."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.cli import app

THINGS = ["parking", "nurses", "meals", "toilets", "signs", "doctors", "beds", "lifts", "letters", "phones"]
PLACES = ["upstairs", "downstairs", "outside", "inside", "overnight", "today", "everywhere", "lately"]
CODES = {"good": "Praise", "bad": "Complaint"}
FRAME = st.Codebook.from_keywords({"Praise": [], "Complaint": []}, complete=True)
rng = np.random.default_rng(0)
WIDE = pd.DataFrame(
    {"id": [f"r{id}" for id in range(150)]}
    | {name: [f"{rng.choice(THINGS)} {rng.choice(PLACES)}" for _ in range(150)] for name in CODES}
)
LONG = WIDE.melt("id", list(CODES), "question", "text")
SHEET = LONG.assign(code=LONG["question"].map(CODES)).groupby("question").head(20)


def fitted(survey, coded=SHEET):
    return st.MoU(codebook=FRAME, embeddings=False).fit(survey, coded=coded)


def long_survey(table=LONG):
    return st.Survey(table, "text", "id", question_column="question")


@pytest.fixture(scope="module")
def long():
    return fitted(long_survey())


@pytest.fixture(scope="module")
def wide():
    return fitted(st.Survey(WIDE, list(CODES), "id"))


def test_the_question_decides_where_the_words_cannot(long):
    assert (long.answers()["label"] == LONG["question"].map(CODES)).mean() > 0.95


def test_the_layout_and_the_order_of_rows_and_columns_change_nothing(long, wide):
    shuffled, turned = fitted(long_survey(LONG[::-1])), fitted(st.Survey(WIDE, ["bad", "good"], "id"))
    shares = [
        fit.mentions(by="question").set_index(["level", "label"])["share"].sort_index().tolist()
        for fit in (long, wide, shuffled, turned)
    ]
    np.testing.assert_allclose(shares[1:], [shares[0]] * 3)


def test_a_sheet_covers_every_question_and_counts_the_answers_that_follow(long):
    sheet = long.teaching_sample(30)
    assert set(sheet["question"]) == set(CODES) and not sheet.duplicated(["question", "text"]).any()
    same = LONG.value_counts(["question", "text"])[pd.MultiIndex.from_frame(sheet[["question", "text"]])]
    assert sheet["answers_that_follow"].tolist() == (same - 1).tolist() and same.max() > 1
    one = sheet.nlargest(1, "answers_that_follow").assign(code="other")
    moved = LONG[(long.taught(one).answers()["label"] == "other").to_numpy()]
    assert len(moved) == 1 + one["answers_that_follow"].item()
    assert moved[["question", "text"]].drop_duplicates().values.tolist() == one[["question", "text"]].values.tolist()


def test_a_saved_coder_knows_the_question_of_a_new_answer(long, wide, tmp_path):
    new = pd.DataFrame({"question": ["bad", "Good", "ugly"], "text": "meals upstairs"})
    table = st.load(long.save(tmp_path / "long", report=False)).predict(new)
    assert table["label"][:2].tolist() == ["Complaint", "Praise"] and table.attrs["unknown_questions"] == ["ugly"]
    assert table["probability"][2] < table["probability"][:2].min()
    for name, code in CODES.items():
        assert wide.predict(pd.DataFrame({name: ["meals upstairs"]}))["label"].item() == code

    new.to_csv(tmp_path / "new.csv", index=False)
    files = [str(tmp_path / name) for name in ("long", "new.csv", "out.csv")]
    done = CliRunner().invoke(app, ["predict", *files[:2], "--text", "text", "--out", files[2]])
    assert "not taught the question 'ugly'" in done.output
    assert pd.read_csv(files[2])["label"].tolist() == table["label"].tolist()


def test_a_later_waves_renamed_columns_are_matched_in_their_order(wide):
    later = st.Survey(WIDE.set_axis(["id", "q2", "q1"], axis=1), ["q2", "q1"], "id")
    assert wide.compare_waves(later, of="mentions")["difference"].abs().max() < 1e-9
