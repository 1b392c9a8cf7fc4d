"""Teaching as a user does it, on invented answers whose codes follow from their words."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.coders import teacher
from surveytopics.analysis.inputs import distinct_texts
from surveytopics.cli import app

THINGS = {
    "Fruit": ["apples", "pears", "plums", "melons", "cherries"],
    "Tools": ["hammers", "saws", "chisels", "drills", "spanners"],
    "Music": ["violins", "pianos", "trumpets", "flutes", "guitars"],
    "other": ["weather", "clouds"],
}
FRAME = st.Codebook.from_keywords({"Fruit": "apples", "Tools": "hammers", "Music": "violins"}, complete=True)
OPENINGS = ["cheap", "better", "fresh", "more", "lovely", "broken", "old", "shiny"]


def invented(size=600, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for id in range(size):
        codes = sorted(rng.choice(list(THINGS), rng.integers(1, 3), replace=False))
        text = " and ".join(f"{rng.choice(OPENINGS)} {rng.choice(THINGS[code])}" for code in codes)
        rows.append((f"r{id}", text, "|".join(code for code in codes if code != "other") or "other"))
    table = pd.DataFrame(rows, columns=["id", "text", "code"])
    return table.assign(weight=rng.lognormal(0, 0.4, size), group=rng.choice(["a", "b"], size))


TABLE = invented()


def fitted(coded=(), frame=None, table=TABLE, **settings):
    survey = st.Survey(table.drop(columns="code"), "text", "id", "weight")
    return st.MoU(codebook=frame, **{"embeddings": False} | settings).fit(survey, coded=coded)


def agreement(fit, table=TABLE, labels=("Fruit", "Tools", "Music")):
    truth = table.set_index("id")["code"].str.get_dummies("|")[list(labels)]
    return (fit.codes().set_index("id").loc[truth.index, list(labels)] == truth).all(axis=1).mean()


def filled(sheet):
    return sheet.assign(code=sheet["id"].map(TABLE.set_index("id")["code"]))


@pytest.fixture(scope="module")
def untaught():
    return fitted(frame=FRAME)


@pytest.fixture(scope="module")
def taught():
    return fitted(TABLE[["id", "code"]][:120])


def test_the_codes_come_from_the_file_and_are_learnt(taught):
    assert taught.codebook.labels == ["Fruit", "Music", "Tools"] and taught.codebook.complete
    assert agreement(taught, TABLE[120:]) > 0.95
    assert taught.shares()["share"].sum() == pytest.approx(1)


def test_chosen_answers_are_distinct_uncoded_and_teach_more_than_the_keywords(untaught):
    first = filled(untaught.teaching_sample(40))
    second = filled(untaught.taught(first).teaching_sample(40))
    assert (
        list(first) == ["id", "text", "answers_that_follow", "code", "draw", "chance"] and first["chance"].isna().all()
    )
    assert pd.concat([first, second])["text"].nunique() == 80
    assert agreement(untaught) < 0.5 < 0.95 < agreement(fitted([first, second], FRAME))
    at_once = fitted([first, second], FRAME).codes()
    assert at_once.equals(untaught.taught(first).taught(second).codes()[at_once.columns])
    with pytest.raises(st.InputError, match="chosen for teaching"):
        untaught.with_check(first)


def test_a_few_codes_leave_the_keywords_codes_alone(untaught):
    sheet = TABLE[TABLE["text"].str.fullmatch(r"\w+ pears")][["id", "code"]][:5]
    before, after = untaught.codes(), untaught.taught(sheet).codes()
    assert after[["Tools", "Music"]].equals(before[["Tools", "Music"]])
    assert (after["Fruit"] >= before["Fruit"]).all() and after["Fruit"].sum() > before["Fruit"].sum() + 5


def test_an_odd_code_stands_for_its_text_through_a_rename_and_a_merge():
    row = TABLE[(TABLE["code"] == "Fruit") & TABLE["text"].duplicated()].iloc[0]
    sheet = TABLE[TABLE["text"] != row["text"]][["id", "code"]][:100]
    sheet.loc[row.name] = [row["id"], "Music"]
    frame = FRAME.rename({"Fruit": "Food"}).merge(["Music", "Tools"], "Things")
    codes = fitted(sheet, frame).codes()[(TABLE["text"] == row["text"]).to_numpy()]
    assert len(codes) > 1 and (codes["Things"] == 1).all() and (codes["Food"] == 0).all()


def test_a_code_added_later_is_not_taught_as_absent(untaught):
    two = st.Codebook(FRAME.entries[:2], complete=True)
    sheet = filled(fitted(frame=two).teaching_sample(150))
    sheet["code"] = sheet["code"].str.replace(r"\|?Music\|?", "|", regex=True).str.strip("|").replace("", "other")
    has_keyword = TABLE["text"].str.contains("violins").to_numpy()
    assert fitted(sheet, FRAME).codes()["Music"][has_keyword].mean() > 0.95


def test_a_nonanswer_that_a_person_coded_is_an_answer_in_every_wave():
    table = TABLE.copy()
    table.loc[:3, "text"] = ["Don't know", "don't know.", "n/a", "refused"]
    table.loc[:3, "code"] = ["Unsure", "", "other", ""]
    fit = fitted(table[["id", "code"]][:100], table=table)
    assert fit.answers()["status"][:4].tolist() == ["coded", "coded", "nonanswer", "nonanswer"]
    assert fit.codes()["Unsure"].sum() == 2 and fit.predict("DON'T KNOW")["label"][0] == "Unsure"


def test_row_order_changes_nothing(taught):
    shuffled = fitted(TABLE[["id", "code"]][:120][::-1], table=TABLE.sample(frac=1, random_state=0))
    assert shuffled.answers().set_index("id").loc[TABLE["id"]].equals(taught.answers().set_index("id"))
    assert shuffled.teaching_sample(20).equals(taught.teaching_sample(20))


def test_a_survey_larger_than_the_sample_is_taught_in_blocks(monkeypatch):
    monkeypatch.setattr(teacher, "_SAMPLED", 150)
    monkeypatch.setattr(distinct_texts, "BLOCK", 100)
    fit = fitted(TABLE[["id", "code"]][:120])
    assert agreement(fit) > 0.95 and not set(fit.teaching_sample(60)["text"]) & set(TABLE["text"][:120])
    assert fit.predict(TABLE)["label"].equals(fit.answers()["label"])


def test_accuracy_is_of_answers_that_were_left_out():
    distinct = TABLE.drop_duplicates("text")[:200]
    noise = distinct[["id"]].assign(code=np.random.default_rng(0).choice(["Fruit", "Tools", "Music"], 200))
    assert fitted(noise).accuracy()["f1"].iloc[-1] < 0.45


@pytest.mark.parametrize("frame", [None, FRAME])
def test_the_saved_coder_codes_a_later_wave(frame, tmp_path):
    fit, later = fitted(TABLE[["id", "code"]][:120], frame), invented(200, seed=1)
    again = st.load(fit.save(tmp_path / "fit", report=False))
    assert again.mentions().equals(fit.mentions()) and again.accuracy().equals(fit.accuracy())
    assert again.predict(TABLE)["label"].equals(fit.answers()["label"])
    labels = again.predict(later)["label"]
    assert np.mean([label in codes.split("|") for label, codes in zip(labels, later["code"], strict=True)]) > 0.97
    assert again.predict(["", "don't know"])["label"].isna().all()


def test_covariates_explain_the_taught_codes():
    assert len(fitted(TABLE[["id", "code"]][:120], fixed=["group"]).shares(by="group")) == 8


def test_what_would_be_ignored_is_refused(taught, monkeypatch):
    sheet = TABLE[["id", "code"]][:120]
    for settings in ({"topics": 5}, {"method": "lda", "embeddings": None}, {"inference": "nuts"}):
        with pytest.raises(st.InputError, match="Leave out"):
            fitted(sheet, **settings)
    with pytest.raises(st.InputError, match="no stability"):
        taught.stability()
    monkeypatch.setattr(teacher, "MOST_TAUGHT", 50)
    with pytest.raises(st.InputError, match="over the limit of 50"):
        fitted(sheet)


def test_the_commands_teach_with_the_encoder_and_refuse_another(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE[:200].drop(columns="code").to_csv("survey.csv", index=False)
    pd.DataFrame({"label": ["Fruit", "Tools", "Music"]}).to_csv("frame.csv", index=False)

    def run(command):
        done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
        assert done.exit_code == 0, done.output

    TABLE[["id", "code"]][:5].to_csv("first.csv", index=False)
    survey = st.read_survey("survey.csv", "text", "id")
    st.MoU(codebook="frame.csv").fit(survey, coded="first.csv").save("out", report=False)
    run("sample out --teach --size 25 --out second.csv")
    filled(pd.read_csv("second.csv")).to_csv("second.csv", index=False)
    run("fit survey.csv --text text --id id --codebook frame.csv --coded first.csv --coded second.csv --out out")
    fit = st.load("out")
    assert agreement(fit, TABLE[:200]) > 0.9 and fit.diagnostics["taught"] == 30
    assert "A person coded 30 answers" in (tmp_path / "out/report.html").read_text()
    assert json.loads((tmp_path / "out/run.json").read_text())["encoder"]["checksum"]
    assert fit.predict(["oranges", "a cello"])["label"].tolist() == ["Fruit", "Music"]

    object.__setattr__(fit.coder.reader.encoder, "checksum", "another")
    with pytest.raises(st.InputError, match="checksum differs"):
        fit.predict(["bananas"])


def test_the_anchored_method_is_taught_a_code_without_keywords():
    frame = st.Codebook.from_keywords({"Fruit": "apples", "Tools": "hammers", "Music": ""}, complete=True)
    assert agreement(fitted(TABLE[["id", "code"]][:120], frame, method="anchored", embeddings=None)) > 0.9
