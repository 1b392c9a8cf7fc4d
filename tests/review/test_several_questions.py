"""The page on a survey of several questions, and work that was done when it showed only the first."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import surveytopics as st

UNPUBLISHED = Path(__file__).parents[1] / "stored" / "review1-synthetic-unpublished"


def benches(page, **search):
    found = page.search(query="more benches", **search)
    return {answer["question"]: answer for answer in found if answer["text"] == "more benches"}


def test_a_code_is_followed_within_its_question_alone(serve, two_questions):
    page = serve()
    before = benches(page)
    assert {name: answer["following"] for name, answer in before.items()} == {"first": 4, "second": 6}
    assert page.get("following", {"rows": [answer["row"] for answer in before.values()]}) == {"following": 10}
    assert list(benches(page, question="second")) == ["second"]
    counts = [page.get("search", {"question": name})["people"] for name in ("first", "second")]
    assert min(counts) > 0 and sum(counts) == page.settled()["survey"]["answers"]

    one, other = page.ids()[:2]
    page.act("code", row=before["first"]["row"], codes=[one])
    assert benches(page)["second"]["status"] == "machine"
    assert "6 identical answers" in page.act("code", row=before["second"]["row"], codes=[other])["message"]
    assert page.undo()["row"] == before["second"]["row"]
    page.act("code", row=before["second"]["row"], codes=[other])
    page.act("publish")
    counts = np.zeros((2, 6), int)
    for coding in st.load("results").coding.questions:
        answers = coding.answers
        for place in np.flatnonzero(answers.texts == "more benches"):
            counts[int(answers.question_names[answers.questions[place]] == "second")] += coding.mentions[place]
    assert counts.tolist() == [[5, 0, 0, 0, 0, 0], [0, 7, 0, 0, 0, 0]]


def test_a_round_is_the_check_that_sample_draws(serve, two_questions):
    page, sheet = serve(), st.load("results").check_sample(25, seed=1)
    page.act("draw")
    drawn = dict(zip(zip(sheet["id"], sheet["text"], sheet["question"], strict=True), sheet["chance"], strict=True))
    assert page.review.work.rounds[1].chances == drawn
    page.check(50)
    page.act("publish")
    assert pd.read_csv("results/review/1/coded.csv")["draw"].tolist() == sheet["draw"].tolist()


def test_codes_keep_to_their_question_in_a_fit_of_fewer(serve, run, two_questions):
    page = serve()
    page.act("code", row=benches(page)["second"]["row"], codes=page.ids()[:1])
    page.stop()
    wide = pd.read_csv("survey.csv").assign(first=lambda table: table["text"], second=lambda table: table["mention2"])
    wide.loc[1:7, ["first", "second"]] = "more benches"
    wide.to_csv("survey.csv", index=False)
    for column, taught in ("first", 0), ("second", 1):
        run(run.fit.replace("--text text", f"--text {column}") + " --topics 4 --no-embeddings --out results")
        page = serve()
        state = page.settled()
        assert (state["taught"], state["set_aside"]["coded"]) == (taught, 1 - taught)
        page.stop()


def test_unpublished_work_of_the_first_column_opens_whole(serve):
    """Version 0.4.0 made the folder from the synthetic survey's two columns. `shown.json` is what its page showed."""
    shutil.copytree(UNPUBLISHED, "old")
    page, shown = serve("old"), json.loads(Path("old/shown.json").read_text())
    state, coded = page.settled(), page.search(coder="person")
    state["codes"] = [{key: code[key] for key in shown["state"]["codes"][0]} for code in state["codes"]]
    assert {key: state[key] for key in shown["state"]} == shown["state"]
    assert sorted([answer["row"], answer["own"], answer["status"]] for answer in coded) == shown["coded"]
    assert {answer["question"] for answer in coded} == {"text"} and page.search(question="mention2")
    assert page.get("check")["answer"]["row"] == shown["next"]
    page.get("redo", state["redo"])
    assert page.undo()["row"] is not None

    page.check()
    tables = page.settled()["tables"]
    assert "'text' alone" in tables["checked"]["pooled"]
    assert {row["coded_by"] for row in tables["shares"]["codes"].values()} == {"machine"}
    page.check(50)
    page.act("publish")
    assert set(pd.read_csv("old/mentions.csv")["coded_by"]) == {"corrected"}


def test_a_check_of_an_earlier_versions_results_is_of_every_column(serve):
    shutil.copytree(UNPUBLISHED, "old", ignore=shutil.ignore_patterns("review"))
    page = serve("old")
    assert page.settled()["survey"]["unscored"] and page.get("teach")["answer"]["question"] == "text"
    page.check(50)
    state = page.settled()
    assert not state["survey"]["unscored"]
    assert {row["coded_by"] for row in state["tables"]["shares"]["codes"].values()} == {"corrected"}
