"""Coding answers, and the blind check."""

import pandas as pd

from surveytopics.review import marking


def test_identical_answers_are_coded_once(serve):
    page = serve()
    answer, wrong = page.search()[0], page.ids()[-1]
    assert answer["people"] > 2 and answer["codes"] != [wrong]
    page.act("code", row=answer["row"], codes=[wrong])
    assert page.search()[0]["codes"] == [wrong]
    page.act("publish")
    survey, codes = pd.read_csv("survey.csv"), pd.read_csv("results/answers.csv")
    same = survey["text"].str.lower().str.strip(" .!") == answer["text"].lower().strip(" .!")
    assert codes["topic"][same].tolist() == [len(page.ids())] * answer["people"]
    assert len(pd.read_csv("results/review/1/coded.csv")) == 1


def test_a_code_given_to_a_search_does_not_spread_to_everything(serve):
    page = serve()
    before, code = page.settled()["tables"]["shares"]["codes"], page.ids()[-1]
    found = page.get("search", {"query": "the"})
    had = page.get("search", {"code": code})["people"]
    page.act("change", rows=found["rows"], add=[code])
    after = page.settled()["tables"]["shares"]["codes"]
    assert found["people"] < page.get("search", {"code": code})["people"] < had + 2 * found["people"]
    assert all(abs(after[id]["share"] - before[id]["share"]) < 0.03 for id in page.ids()[:-1])
    assert {answer["status"] for answer in page.search(query="the")} == {"partly"}


def test_words_are_found_by_their_beginning_and_a_comma_means_or(serve):
    page, texts = serve(), pd.read_csv("survey.csv")["text"].fillna("").str.lower()
    expected = texts.str.contains(r"\bpark") | (texts.str.contains(r"\bslow") & texts.str.contains(r"\binternet"))
    assert page.get("search", {"query": "PARK, internet slow"})["people"] == expected.sum()
    assert not page.search(query="ark") and not page.search(query="(.*")
    assert "words alone" in page.refusal("search", query="rubbish", by="meaning")


def test_search_by_meaning_and_themes_among_the_uncoded(serve, run):
    run(f"{run.fit} --topics 8 --out results")
    page = serve()
    assert any(
        word in page.search(query="refuse collection", by="meaning")[0]["text"].lower()
        for word in ("trash", "garbage", "litter")
    )
    water = next(code["id"] for code in page.settled()["codes"] if "water" in code["keywords"])
    page.act("frame/drop", ids=[water])
    assert "water" in page.get("themes")[0]["label"]


def test_an_open_round_shows_nothing_of_the_machine_and_cannot_be_skipped(serve):
    page = serve()
    page.act("draw")
    drawn = [page.review.roster.row(answer) for answer in page.review.work.rounds[1].chances]
    first = page.get("check")["answer"]
    text = pd.read_csv("survey.csv")["text"][drawn[0]]
    assert first == {"row": drawn[0], "text": text, "question": "", "following": 0, "codes": None, "tones": {}}
    assert not page.get("answers", {"rows": drawn}) and not set(page.get("search", {})["rows"]) & set(drawn)
    assert page.get(f"check?row={drawn[-1]}")["answer"] == first
    assert "not the next" in page.refusal("check", row=drawn[-1])
    assert "blind check" in page.refusal("code", row=drawn[0])
    page.act("draw")
    assert page.get("check")["answer"] == first


def test_a_round_counts_only_when_complete_and_only_for_the_codes_that_it_offered(serve):
    page = serve()
    unchecked = page.shares()
    page.check(12)
    assert page.shares() == unchecked and page.settled()["published"]
    page.check()
    checked = page.shares()
    assert checked != unchecked and page.settled()["check"]["checked"] == 25
    page.check(12)
    assert page.shares() == checked

    page.act("frame/add", wording={"label": "Trees", "keywords": "trees"})
    page.act("frame/merge", ids=[page.ids()[0], "trees"], name="Both")
    page.check()
    state = page.settled()
    uncorrected = [id for id, row in state["tables"]["shares"]["codes"].items() if row["coded_by"] == "machine"]
    assert uncorrected == state["check"]["uncovered"] == page.ids()[:1]
    page.check()
    assert not page.settled()["check"]["uncovered"]
    assert page.get("checks-needed?width=0.2")["more"] >= 0


def test_a_checked_answer_is_changed_only_in_the_check(serve):
    page = serve()
    page.check()
    answer = page.search(coder="person")[0]
    assert "blind check" in page.refusal("code", row=answer["row"], codes=page.ids()[:2])
    page.act("check", row=answer["check_row"], codes=page.ids()[:2])
    assert sorted(page.search(coder="person")[0]["codes"]) == sorted(page.ids()[:2])


def test_bad_edits_say_why_and_change_nothing(serve):
    page = serve()
    state = page.settled()
    first, second = state["codes"][:2]
    for wording, reason in [
        ({"label": " "}, "a name"),
        ({"label": "Other"}, "another name"),
        ({"label": "a|b"}, "cannot hold"),
        ({"label": second["label"].upper()}, "already a code"),
        ({"keywords": ""}, "at least one keyword"),
        ({"label": "a" * 1_001}, "limit of 1,000"),
        ({"net": "a" * 1_001}, "limit of 1,000"),
        ({"description": "a" * 10_001}, "limit of 10,000"),
        ({"keywords": "a," * 5_001}, "limit of 10,000"),
        ({"description": "half an emoji \ud83d"}, "Type it again"),
    ]:
        assert reason in page.refusal("frame/reword", id=first["id"], wording=wording)
    assert "limit of 200" in page.refusal("frame/split", id=first["id"], parts=[{"label": "a"}] * 200)
    assert "at most 200" in page.refusal("code", row=0, codes=[first["id"]] * 201)
    assert "at least 1 item" in page.refusal("frame/group", ids=[])
    assert "at least one code" in page.refusal("frame/drop", ids=page.ids())
    assert "no such answer" in page.refusal("code", row=10**6)
    assert "no longer" in page.refusal("code", row=0, codes=["unheard of"])
    assert page.settled() == state


def test_work_that_could_not_be_used_is_refused_before_it_is_done(serve, monkeypatch):
    monkeypatch.setattr(marking, "MAX_CHECKS", 1)
    monkeypatch.setattr(marking, "MOST_TAUGHT", 30)
    page = serve()
    page.check()
    assert "limit of 1." in page.refusal("draw")
    rows = [answer["row"] for answer in page.search(coder="machine")]
    assert "limit of 30" in page.refusal("change", rows=rows, add=page.ids()[:1])
    page.act("change", rows=rows[:5], add=page.ids()[:1])
