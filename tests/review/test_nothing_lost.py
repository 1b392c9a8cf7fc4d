"""Undo, restarts, refits and edited files."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from surveytopics.preprocess.errors import InputError
from surveytopics.review import journal


def work(page):
    state = page.settled()
    return state["codes"], state["check"], page.search(coder="person"), page.shares()


def some_work(page):
    page.act("frame/reword", id=page.ids()[0], wording={"label": "Mine"})
    page.act("code", row=page.search()[0]["row"], codes=page.ids()[-1:])
    page.check()
    return work(page)


def test_every_action_is_undone_and_redone_also_after_a_restart(serve):
    page = serve()
    first, second, third, fourth, *_ = page.ids()
    parts = [{"label": "A", "keywords": "pipes"}, {"label": "B", "keywords": "tap"}]
    states = [work(page)]
    for path, body in [
        ("code", {"row": 0, "codes": [first, third]}),
        ("frame/merge", {"ids": [first, second], "name": "Both"}),
        ("frame/split", {"id": third, "parts": parts}),
        ("frame/drop", {"ids": [fourth]}),
        ("frame/add", {"wording": {"label": "Trees", "keywords": "trees"}}),
    ]:
        page.act(path, **body)
        states.append(work(page))
    page.act("publish")
    for state in states[-2::-1]:
        page.undo()
        assert work(page) == state
    assert page.settled()["undo"] is None
    page.stop()
    page = serve()
    for _ in states[1:]:
        page.get("redo", page.get("state")["redo"])
    assert work(page) == states[-1]


def test_a_tab_that_is_behind_changes_nothing_unseen(serve):
    page = serve()
    seen = page.act("code", row=0, codes=[])["state"]
    page.act("frame/add", wording={"label": "Trees", "keywords": "trees"})
    assert "not saved" in page.refusal("code", row=1, basis=seen["basis"])
    assert "nothing was undone" in page.refusal("undo", **seen["undo"])
    with pytest.raises(InputError, match="being reviewed already"):
        serve()


def test_a_refit_into_the_folder_keeps_the_work(serve, run):
    page = serve()
    before = some_work(page)
    page.act("publish")
    run(page.get("publication")["command"])
    assert not page.act("publish")["state"]["refitted"]

    pd.read_csv("survey.csv")[::-1].to_csv("survey.csv", index=False)
    run(f"{run.fit} --topics 3 --no-embeddings --out results")
    assert "fitted again" in page.refusal("publish")
    assert page.settled()["refitted"] and work(page)[:2] == before[:2]
    assert list(page.shares().values()) == [pytest.approx(row, abs=1e-4) for row in before[3].values()]
    page.act("take-fit")
    assert len(page.ids()) == 3 and not page.search(coder="person")
    page.undo()
    page.act("publish")
    assert "Mine" in Path("results/mentions.csv").read_text()


def test_no_code_passes_to_another_answer(serve, run):
    page = serve()
    before, survey = some_work(page), pd.read_csv("survey.csv")
    page.stop()
    survey.assign(text=survey["text"] + " indeed").to_csv("survey.csv", index=False)
    run(f"{run.fit} --topics 6 --no-embeddings --out results")
    page = serve()
    assert page.settled()["set_aside"] == {"coded": 1, "checked": 25} and not page.search(coder="person")
    page.stop()
    survey.to_csv("survey.csv", index=False)
    run(f"{run.fit} --topics 6 --no-embeddings --out results")
    assert work(serve()) == before


def test_publishing_replaces_no_file_that_a_person_edited(serve):
    page = serve()
    page.act("code", row=0, codes=[])
    page.act("publish")
    for name in ("codebook.csv", "review/1/coded.csv"):
        Path("results", name).write_text("mine")
    page.act("code", row=0, codes=page.ids()[:1])
    page.act("publish")
    assert {Path("results", name).read_text() for name in ("codebook-edited.csv", "review/1/coded.csv")} == {"mine"}
    assert "results/review/2/coded.csv" in page.get("publication")["command"]


@pytest.mark.parametrize("lock", ["EXCLUSIVE", "IMMEDIATE"])
def test_locked_work_is_not_called_damaged(tmp_path, monkeypatch, lock):
    monkeypatch.setattr(journal, "_SECONDS_TO_WAIT", 0)
    with closing(journal.Journal(path := tmp_path / "work.sqlite")) as work:
        work.add("mine", [])
    with closing(sqlite3.connect(path)) as viewer:
        viewer.execute(f"BEGIN {lock}")
        with pytest.raises(InputError, match="locked by another program") as refusal:
            journal.Journal(path)
    assert "move" not in str(refusal.value)
    with closing(journal.Journal(path)) as work:
        assert [action.label for action in work.done] == ["mine"]


def test_damaged_work_is_named_and_left_alone(serve):
    Path("results/review").mkdir()
    Path("results/review/work.sqlite").write_text("not a database, but perhaps somebody's")
    with pytest.raises(InputError, match="cannot be read"):
        serve()
    assert Path("results/review/work.sqlite").read_text().startswith("not a database")


def test_a_draw_cannot_be_undone(serve):
    page = serve()
    page.check(1)
    state = page.undo()["state"]
    assert state["undo"] is None and state["check"]["open"]["done"] == 0
    assert "nothing was undone" in page.refusal("undo", number=page.review.journal.done[-1].number)
