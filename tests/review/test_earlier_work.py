"""Unpublished work of version 0.5.0, on the synthetic survey. `shown.json` is what its page showed."""

import json
import shutil
from pathlib import Path

import pandas as pd

STORED = Path(__file__).parents[1] / "stored" / "review2-synthetic-unpublished"


def test_it_opens_whole_and_can_be_finished(serve):
    shutil.copytree(STORED, "old")
    page, shown = serve("old"), json.loads(Path("old/shown.json").read_text())
    state, coded = page.settled(), page.search(coder="person")
    state["codes"] = [{key: code[key] for key in shown["state"]["codes"][0]} for code in state["codes"]]
    assert {key: state[key] for key in shown["state"]} == shown["state"]
    assert sorted([each["row"], each["question"], each["own"], each["status"]] for each in coded) == shown["coded"]
    assert page.get("check")["answer"]["row"] == shown["next"]
    for (label, _), (share, *_) in page.shares().items():
        _, lower, upper = shown["shares"][label]
        assert lower <= share <= upper

    page.check()
    page.check(50)
    page.act("publish")
    assert set(pd.read_csv("old/mentions.csv")["coded_by"]) == {"corrected"}
