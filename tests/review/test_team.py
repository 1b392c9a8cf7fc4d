"""Two people on the page: names, a blind turn at the check, and settling."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import surveytopics as st


def by_words(codes, text):
    return [code["id"] for code in codes if any(word in text.lower() for word in code["keywords"])]


def turn(page, coder="Bo", **query):
    return page.get(f"team/turn?coder={coder}" + "".join(f"&{name}={value}" for name, value in query.items()))


def code_turn(page, count, coder="Bo"):
    """Bo gives the first code to every answer, besides those that the first person gives."""
    page.act("team/begin", coder=coder)
    codes = page.get("state")["codes"]
    while count and (answer := turn(page, coder)["answer"]):
        chosen = {codes[0]["id"], *by_words(codes, answer["text"])}
        page.act("team/code", coder=coder, row=answer["row"], codes=sorted(chosen))
        count -= 1


@pytest.fixture
def page(serve):
    page = serve()
    page.check()
    page.act("team/sign", coder="Ann")
    return page


def test_a_turn_is_blind_and_nobody_changes_another_persons_codes(page):
    assert "coded every answer" in page.refusal("team/begin", coder="ann")
    assert "name" in page.refusal("team/begin")
    last = page.get("check?coder=Ann")["previous"]
    assert page.get(f"check?coder=Bo&row={last}")["answer"] is None
    assert "your own" in page.refusal("check", coder="Bo", row=last)

    code_turn(page, 3)
    state, step = page.settled(), turn(page)
    assert (
        step["answer"]["codes"] is None
        and not page.search(coder="person")
        and not page.get("answers", {"rows": [last]})
    )
    assert not page.get("team/disagreements")["listed"] and state["team"]["turns"][0]["done"] >= 3
    assert "“" not in state["undo"]["label"]
    assert "Bo's" in page.refusal("undo", coder="Ann", number=state["undo"]["number"])

    # Two tabs of Bo's: the later one has not seen the other's codes.
    row, ids = step["answer"]["row"], page.ids()
    page.act("team/code", coder="Bo", row=row, codes=ids[1:2])
    assert "another tab" in page.refusal("team/code", coder="Bo", row=row, codes=ids[2:3])
    assert turn(page, row=row)["answer"]["codes"] == ids[1:2]
    page.act("team/end", of="Bo")
    assert "ended" in page.refusal("team/code", coder="Bo", row=row, codes=[], seen=ids[1:2])
    assert page.search(coder="person")
    assert "your own" in page.refusal("check", coder="Ann", row=row)  # both have coded it


def test_settlements_count_are_published_and_are_taken_up_again(page, run, serve):
    alone = page.shares()
    code_turn(page, 10)
    page.act("team/end", coder="Bo", of="Bo")
    disputed, shown = page.shares(), page.get("team/disagreements")
    assert disputed != alone and shown["open"] > 3
    while answer := page.get("team/disagreements")["answer"]:
        theirs = {opinion["coder"]: opinion["codes"] for opinion in answer["opinions"]}
        page.act("team/settle", row=answer["row"], codes=theirs["Ann"])
    np.testing.assert_allclose(list(page.shares().values()), list(alone.values()))

    row, ids = shown["answer"]["row"], page.ids()
    assert "another tab" in page.refusal("team/settle", row=row, codes=ids[:2])
    seen = page.get(f"team/disagreements?row={row}")["answer"]["settled"]
    page.act("team/settle", coder="Cy", row=row, codes=ids[:2], seen=seen)
    assert sorted(page.get("answers", {"rows": [row]})[0]["codes"]) == sorted(ids[:2])
    code_turn(page, 3)
    page.act("team/end", of="Bo")
    page.act("frame/merge", ids=ids[2:4], name="Both")
    shares, unsettled = page.shares(), page.settled()["team"]["unsettled"]
    (pair,) = page.get("team/agreement")
    page.get("publish", {})
    page.stop()

    run(json.loads(Path("results/run.json").read_text())["command"].replace("--out results", "--out again"))
    again = st.load("again")
    np.testing.assert_allclose(again.mentions()[["share", "lower", "upper"]], list(shares.values()), atol=1e-9)
    assert pair["coders"] == ["Ann", "Bo"] and len(again.disagreements()) == unsettled > 0
    assert pd.read_csv("again/agreement.csv")["kappa"].iloc[-1] == pytest.approx(pair["total"]["kappa"])

    page = serve("again")
    page.act("frame/group", ids=page.ids()[:2], name="Net")
    np.testing.assert_allclose([page.shares()[key] for key in shares], list(shares.values()), atol=1e-9)
    assert (team := page.settled()["team"])["names"] == ["Ann", "Bo", "Cy"] and team["unsettled"] == unsettled
    assert page.get("check?coder=Ann")["previous"] is not None


def test_teaching_on_the_page_settles_a_difference_from_a_sheet(serve, run):
    fit = st.load("results")
    sheet = fit.teaching_sample(5).assign(code=fit.codebook.labels[0])
    sheet.to_csv("earlier.csv", index=False)
    run(f"{run.fit} --no-embeddings --codebook results/codebook.csv --coded earlier.csv --out results")
    page = serve()
    row = page.search(coder="person")[0]["row"]
    page.act("code", row=row, codes=page.ids()[1:2])
    assert not page.settled()["team"]["unsettled"]
    assert page.review.view.result.coding.mentions[page.review.view.result.answers.rows == row].tolist() == [
        [place == 1 for place in range(len(page.ids()))]
    ]
