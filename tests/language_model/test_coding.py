import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as some

import surveytopics as st
from surveytopics.analysis.codebook import Entry
from surveytopics.analysis.language_model.items import Item
from surveytopics.analysis.language_model.prompts import coding_request
from surveytopics.analysis.language_model.replies import codes_in
from surveytopics.review import frame_edits
from surveytopics.review.session import Review

FIT = "surveytopics fit survey.csv --text text --id id --no-embeddings --codebook frame.csv --out results"


def sheet(rows, codes, frame):
    labels = np.array(frame.labels)
    return pd.DataFrame({"id": rows["id"], "code": ["|".join(labels[own]) or "other" for own in codes]})


def test_each_distinct_answer_goes_once_with_nothing_else(server, fit, rows):
    rows.loc[:2, "text"] = ["Water is brown, call 020 7946 0958 or a@example.org", "bad roads here", "Bad  roads here!"]
    note = fit().mentions().attrs["note"]
    sent = server.sent().lower()
    assert sent.count("bad roads here") == 1 and "water is brown" in sent
    assert not any(private in sent for private in ("7946", "example.org", "person"))
    assert "language model stand-in" in note and "people" not in note
    assert not any("brown" in path.read_text() for path in Path("cache").rglob("*.jsonl"))


def test_one_text_is_coded_under_each_question(server, fit, rows, caplog):
    def by_question(body, found):
        second = body["messages"][1]["content"].partition('question "worst"')[2]
        return [{**row, "codes": []} if f"\n{row['id']} " in second else row for row in found]

    server.tamper = by_question
    result = fit(survey=st.Survey(rows.assign(best=rows["text"], worst=rows["text"]), ["best", "worst"], "id"))
    assert result.coding.mentions.any() and not result.coding.column("worst").mentions.any()
    assert "told only 'best', 'worst'" in caplog.text


def test_renames_merges_and_other_orders_send_nothing(server, fit, rows, frame, truth):
    fit(most=60)
    first, asked = fit(most=60).coding.mentions, len(server.bodies)
    assert np.array_equal(fit(frame=frame.rename({1: "Taps"}), most=60).coding.mentions, first)
    assert np.array_equal(fit(rows=rows[::-1], most=60).coding.mentions[::-1], first)
    assert np.array_equal(
        fit(frame=replace(frame, entries=frame.entries[::-1]), most=60).coding.mentions[:, ::-1], first
    )
    merged = fit(frame=frame.merge([1, 2], "Works"), most=60)
    assert np.array_equal(merged.coding.mentions[:, 0], first[:, :2].any(axis=1)) and len(server.bodies) == asked


@pytest.mark.parametrize("is_new", [True, False])
def test_a_new_code_or_description_is_asked_again(is_new, server, fit, frame, rows):
    fit()
    server.bodies.clear()
    kept, last = frame.entries[:-1], frame.entries[-1]
    entries = (*kept, last, Entry("Things")) if is_new else (*kept, replace(last, description="Only playgrounds."))
    fit(frame=replace(frame, entries=entries))
    assert all(text in server.sent() for text in rows["text"])


def test_beyond_the_limit_the_local_coder_codes_the_rest(server, fit, rows, truth):
    result = fit(most=100)
    assert sum(f'"{text}"' in server.sent() for text in set(rows["text"])) == 100
    assert (result.coding.mentions == truth).mean() > 0.97 and "local coder" in result.mentions().attrs["note"]
    assert set(result.mentions()["coded_by"]) == {"language model stand-in and the local coder"}
    was_sent = [f'"{text}"' in server.sent() for text in rows["text"]]
    for exported in (pd.read_csv(result.export("coded.csv")), pd.read_stata(result.export("coded.dta"))):
        assert list(exported["coded_by"]) == list(np.where(was_sent, "language model stand-in", "local coder"))


@pytest.mark.parametrize("is_given", [True, False])
def test_a_person_teaches_on_top(is_given, server, fit, rows, frame, truth):
    wanted = truth.copy()
    wanted[:, 2] |= rows["text"].str.contains("children")  # the person reads more into Schools
    coded = sheet(rows, wanted, frame)[:120]
    if is_given:
        survey = st.Survey(rows.assign(first=sheet(rows, truth, frame)["code"]), "text", "id")
        result = st.MoU(codebook=frame, embeddings=False).fit(survey, codes="first", coded=coded)
    else:
        saved, asked = fit().save("results", report=False), len(server.bodies)
        result = st.load(saved).taught(coded)
        assert np.array_equal(fit(coded=coded).coding.mentions, result.coding.mentions) and len(server.bodies) == asked
    assert np.array_equal(result.coding.mentions[:120], wanted[:120])
    assert (result.coding.mentions != wanted)[120:].sum() < (truth != wanted)[120:].sum()
    assert "taught on top" in result.mentions().attrs["note"]


def test_a_prediction_for_the_check_never_saw_the_answers_own_codes(fit, rows, frame, truth):
    wanted, place = truth.copy(), np.flatnonzero(~rows["text"].duplicated(keep=False) & ~truth[:, 0])[0]
    wanted[place, 0] = True
    chances = [fit(coded=sheet(rows, codes, frame)[:120]).coding.predictions.probabilities for codes in (truth, wanted)]
    assert chances[1][place, 0] == pytest.approx(chances[0][place, 0], abs=0.02)


def test_a_check_corrects_the_models_shares(server, fit, rows, frame, truth):
    server.tamper = lambda _, found: (
        found if len(found) < 50 else [{**row, "codes": [1, *row["codes"]]} for row in found]
    )
    result, share = fit(), np.average(truth[:, 0], weights=rows["weight"])
    drawn = result.check_sample(120)
    table = result.with_check(drawn.assign(code=drawn["id"].map(sheet(rows, truth, frame).set_index("id")["code"])))
    row = table.mentions().iloc[0]
    assert result.mentions()["lower"][0] > share and row["lower"] < share < row["upper"]
    assert row["coded_by"] == "corrected" and "stand-in" in table.mentions().attrs["note"]


def test_later_commands_send_nothing_and_name_their_coder(server, run, monkeypatch, no_figures):
    monkeypatch.setenv("SURVEYTOPICS_LLM_KEY", "made-up-own")
    assert run(f"{FIT} --llm stand-in --llm-url {server.url}")[0] == 0
    asked, table = len(server.bodies), Path("results/mentions.csv").read_text()
    assert not any(b"made-up-own" in path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert "Code frame" in Path("results/language_model.jsonl").read_text() and "language model stand-in" in table
    for command in ("predict results survey.csv --text text --out new.csv", "waves results results"):
        status, output = run(f"surveytopics {command}")
        assert status == 0 and "local coder" in output
    assert set(pd.read_csv("new.csv")["coded_by"]) == {"local coder"}
    shutil.rmtree("cache")
    assert run(json.loads(Path("results/run.json").read_text())["command"])[0] == 0
    assert Path("results/mentions.csv").read_text() == table and len(server.bodies) == asked


def test_the_review_keeps_the_models_codes_through_edits(server, run, truth, no_figures):
    run(f"{FIT} --llm stand-in --llm-url {server.url}")
    asked, review = len(server.bodies), Review(Path("results"))
    try:
        for edit in (
            lambda frame: frame_edits.merge(frame, ["water", "roads"], "Works"),
            lambda frame: frame_edits.reword(frame, frame.entries[1].id, frame_edits.Wording(description="New words")),
            lambda frame: frame_edits.add(frame, st.Entry("Things", ("the",))),
            lambda frame: frame_edits.split(frame, "things", [frame_edits.Part("Some"), frame_edits.Part("Others")]),
            lambda frame: frame_edits.drop(frame, ["others"], are_given=True),
        ):
            label, _, step = edit(review.work.frame)
            review.record(label, [step])
        review.publish()
    finally:
        review.close()
    result = st.load("results")
    assert np.array_equal(result.coding.mentions[:, :3], np.c_[truth[:, :2].any(axis=1), truth[:, 2:]])
    assert "added or split since" in result.mentions().attrs["note"] and len(server.bodies) == asked
    model, both = "language model stand-in", "language model stand-in and the local coder"
    assert list(pd.read_csv("results/mentions.csv")["coded_by"]) == [model] * 3 + ["local coder"]
    sums = result.shares(of="mentions", sums={"old": [1, 2], "old and new": [1, 4]})
    assert list(sums["coded_by"]) == [model, both] and result.shares()["coded_by"][0] == both
    published = Path("results/mentions.csv").read_text()
    shutil.rmtree("cache")
    assert run(json.loads(Path("results/run.json").read_text())["command"])[0] == 0
    assert Path("results/mentions.csv").read_text() == published and len(server.bodies) == asked


def test_a_drafted_label_carries_no_rare_name_into_the_public_report(server, fit, rows):
    rows.loc[0, "text"] = "the parks are ruined by Zbigniew and by Hunter"
    named = {"label": "Parks Zbigniew neglect", "description": "Such as Hunter.", "net": "Zbigniew upkeep"}
    server.tamper = lambda _, found: [*found[:3], named] if "label" in found[0] else found
    page = fit(frame=None).report("public.html", public=True).read_text()
    assert "Zbigniew" not in page and "Hunter" not in page and "neglect" in page


@given(some.lists(some.text(), min_size=1, max_size=5), some.text())
def test_no_text_leaves_its_line_and_no_reply_breaks_the_reader(texts, reply):
    items = [Item("", text, str(place)) for place, text in enumerate(texts)]
    request = coding_request("any", st.Codebook.from_keywords({"a": []}), items)
    assert len(request.body["messages"][1]["content"].splitlines()) == 1 + len(texts)
    assert codes_in(replace(request, reply=reply)) == {}


def test_a_fit_without_the_model_does_not_replace_its_replies(fit, rows, frame, tmp_path):
    folder = fit().save(tmp_path / "results", report=False)
    with pytest.raises(st.InputError, match="holds a language model's codes"):
        st.MoU(2, embeddings=False).fit(st.Survey(rows, "text")).save(folder)
    assert (folder / "language_model.jsonl").is_file()


def test_the_version_is_shown(run):
    assert run("surveytopics --version") == (0, f"surveytopics {st.__version__}\n")
