"""The page's shares are those that Publish writes, and those that the recorded command gives without the page."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.inputs.clause_vectors import PinnedEncoder
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files import shell
from surveytopics.preprocess.text.encoder_files import EncoderUnavailableError
from surveytopics.review.publishing import command_for
from surveytopics.review.sheets import Sheets

STORED = Path(__file__).parents[1] / "stored"


def assert_written(shares, folder="results"):
    table = pd.read_csv(f"{folder}/mentions.csv", keep_default_na=False)
    written = {(row.label.lstrip("'"), row.kind): [row.share, row.lower, row.upper] for row in table.itertuples()}
    assert written.keys() == shares.keys()
    np.testing.assert_allclose([written[key] for key in shares], list(shares.values()), atol=1e-7)


def assert_repeats(page, run, *also):
    shares = page.shares()
    page.act("publish")
    assert_written(shares)
    run(json.loads(Path("results/run.json").read_text())["command"] + " --out again")
    assert_written(shares, "again")
    for name in ("codes.csv", "estimates.csv", *also):
        assert Path("again", name).read_text() == Path("results", name).read_text()


def reshape(page):
    first, second, third, fourth, *_ = page.ids()
    page.act("frame/add", wording={"label": "Transit", "keywords": "bus, Buses", "description": " late  buses"})
    page.settled()
    page.act("frame/reword", id=first, wording={"label": "=1+1, “quoted”", "net": "Streets"})
    page.act("frame/group", ids=[second], name="streets")
    page.settled()
    page.act("frame/merge", ids=[third, fourth], name="7")


def teach(page, count):
    for number in range(count):
        page.settled()
        answer = page.get("teach")["answer"]
        page.act("code", row=answer["row"], codes=answer["likeliest"][: number % 3])


@pytest.mark.long
@pytest.mark.parametrize("options", ["", "--no-embeddings --fixed gender --by party"])
def test_after_every_kind_of_action(serve, run, options):
    run(f"{run.fit} --topics=6 {options} --out results")
    page = serve()
    assert_written(page.shares())
    reshape(page)
    assert_repeats(page, run)

    teach(page, 3)
    rows = [answer["row"] for answer in page.search(query="the")]
    page.act("change", rows=rows, add=page.ids()[:1], remove=page.ids()[1:2])
    page.check()
    page.check(5)
    # The frame changes in the middle of a round, and an answer that the rounds left out is coded again.
    parts = [{"label": "Pipes", "keywords": "pipes"}, {"label": "Tap", "keywords": "water, tap"}]
    page.act("frame/split", id=page.ids()[1], parts=parts)
    page.act("code", row=next(a["row"] for a in page.search(coder="person") if a["status"] != "checked"), codes=["tap"])
    page.check()
    page.act("frame/add", wording={"label": "Trees"}, rows=[answer["row"] for answer in page.search(query="tree")])
    page.check()
    page.act("frame/drop", ids=["transit"])
    page.check(3)
    assert_repeats(page, run)
    assert set(pd.read_csv("results/mentions.csv")["coded_by"]) == {"corrected"}


def test_sheets_from_before_the_review_keep_their_effect(serve, run):
    fit = st.load("results")
    labels, machine = fit.codebook.labels, fit.answers().set_index("id")["label"]
    taught = fit.teaching_sample(12).assign(code=labels[0])[["id", "code"]]
    taught.to_csv("Taught by Ann.csv", index=False)
    check = fit.check_sample(40)
    check.assign(code=machine[check["id"]].to_numpy()).to_csv("coded.csv", index=False)
    check.assign(code=labels[1]).to_csv("second.csv", index=False)
    sheets = "--coded 'Taught by Ann.csv' --checked coded.csv --checked second.csv"
    run(f"{run.fit} --no-embeddings --codebook results/codebook.csv {sheets} --out results")
    page = serve()
    before = page.shares()
    assert_written(before)
    page.act("frame/group", ids=page.ids()[:2], name="Both")
    np.testing.assert_allclose([page.shares()[key] for key in before], list(before.values()), atol=1e-9)
    teach(page, 1)
    page.check()
    assert_repeats(page, run)
    assert len(pd.read_csv("results/agreement.csv"))
    page.stop()
    run("surveytopics sample results --size 10 --out later.csv")
    pd.read_csv("later.csv").assign(code="other").to_csv("later.csv", index=False)
    assert len(st.load("results").with_check("later.csv").coding.placed_codes.draws) == 3


@pytest.mark.long
def test_several_questions(serve, run, two_questions):
    page = serve()
    assert_written(page.shares())
    reshape(page)
    teach(page, 3)
    page.act("code", row=page.search(query="more benches", question="second")[0]["row"], codes=["transit"])
    page.act("change", rows=[answer["row"] for answer in page.search(query="the")], add=page.ids()[:1])
    page.check(50)
    page.check(50)
    page.check(3)
    assert_repeats(page, run, "group_mentions.csv", "accuracy.csv")
    by_question = pd.read_csv("results/group_mentions.csv").query("variable == 'question'")
    assert set(by_question["level"]) == {"first", "second"}
    assert {*by_question["coded_by"], *pd.read_csv("results/mentions.csv")["coded_by"]} == {"corrected"}
    assert "questions" in page.settled()["tables"]["checked"]["pooled"]
    assert page.get("checks-needed?width=0.2")["more"] is not None


def test_sheets_of_every_question_and_person_are_taken_up(serve, run, two_questions):
    fit = st.load("results")
    labels = fit.codebook.labels
    taught = fit.teaching_sample(30)
    assert set(taught["question"]) == {"first", "second"}
    two_people = [taught.assign(code=labels[0], coder="Ann"), taught[:5].assign(code=labels[1], coder="Bo")]
    pd.concat(two_people).to_csv("taught.csv", index=False)
    check = fit.check_sample(60)
    check.assign(code=np.resize(labels, len(check))).to_csv("check.csv", index=False)
    run(f"{two_questions} --codebook results/codebook.csv --coded taught.csv --checked check.csv --out results")
    page, agreement = serve(), pd.read_csv("results/agreement.csv")
    before, state = page.shares(), page.settled()
    assert (state["taught"], state["check"]["rounds"], state["check"]["checked"]) == (30, 1, len(check))
    page.act("frame/group", ids=page.ids()[:2], name="Both")
    np.testing.assert_allclose([page.shares()[key] for key in before], list(before.values()), atol=1e-9)
    page.check(50)
    assert_repeats(page, run, "group_mentions.csv")
    assert pd.read_csv("results/agreement.csv")["disagreed"].equals(agreement["disagreed"])


@pytest.mark.parametrize("taught", [False, True])
def test_work_without_the_encoder_says_so_and_repeats_where_there_is_one(serve, run, monkeypatch, taught):
    def unavailable(*_):
        raise EncoderUnavailableError("There is no network.")

    run(f"{run.fit} --codebook results/codebook.csv --out results")  # keywords alone, so no encoder was sought
    with monkeypatch.context() as patch:
        patch.setattr(PinnedEncoder, "named", unavailable)
        page = serve()
        if taught:
            teach(page, 3)
        else:
            page.act("frame/reword", id=page.ids()[0], wording={"description": "What comes out of the tap"})
        page.settled()
    assert_repeats(page, run)
    assert any("words alone" in note for note in json.loads(Path("results/run.json").read_text())["notes"])


@pytest.mark.parametrize("name", ["anchored", "embeddings", "random-effects"])
def test_results_of_the_first_release(serve, name):
    shutil.copytree(STORED / f"format1-synthetic-{name}", "old")
    page, stored = serve("old"), st.load("old").mentions()
    np.testing.assert_allclose([row[0] for row in page.shares().values()], stored["share"])
    assert page.settled()["older"]
    teach(page, 1)
    shares = page.shares()
    page.act("publish")
    assert_written(shares, "old")
    assert "coded=['coded.csv']" in page.get("publication")["python"]


@pytest.mark.parametrize("method", ["lda", "paper"])
def test_a_method_without_a_frame_to_edit_says_so(serve, method):
    shutil.copytree(STORED / f"format1-synthetic-{method}", "old")
    with pytest.raises(InputError, match=f"method '{method}'.*default method"):
        serve("old")
    assert not Path("old/review").exists()


def test_the_command_keeps_what_reads_the_survey_and_later_wording(tmp_path):
    recorded = "surveytopics fit a.csv --text q --topics=4 --compare-topics --out gone\n"
    recorded += "surveytopics report gone --question 'Why,\nthen?'"
    command = command_for(recorded, st.MoU(method="anchored"), tmp_path, Path("review/1"), Sheets([], []))
    assert command == (
        "surveytopics fit a.csv --text q --question 'Why,\nthen?' --method anchored "
        f"--codebook {tmp_path}/review/1/codebook.csv --out {tmp_path}"
    )


def test_the_page_quotes_the_command_for_the_users_shell(serve, run, monkeypatch):
    run(f"{run.fit} --topics 4 --no-embeddings --population 'the town' --out results")
    monkeypatch.setattr(shell, "users_shell", lambda: "cmd")
    assert '--population "the town" --out results' in serve().get("publication")["command"]
