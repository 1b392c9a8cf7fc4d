from pathlib import Path

import numpy as np
import pytest

import surveytopics as st

DRAFT = "surveytopics fit survey.csv --text text --id id --no-embeddings --llm stand-in --llm-batch batch --out results"
FIT = f"{DRAFT} --codebook frame.csv"

pytestmark = pytest.mark.usefixtures("no_figures")


def test_drafting_takes_two_rounds_and_gives_an_ordinary_codebook(run, answer_batch, truth):
    for number in (1, 2):
        assert run(DRAFT)[0] == 3 and not Path("results").exists()
        answer_batch(number)
    status, output = run(DRAFT)
    assert status == 0 and "language model stand-in" in output
    assert np.array_equal(st.load("results").coding.mentions, truth)
    assert "had drafted" in Path("results/report.html").read_text()
    Path("edited.csv").write_text(Path("results/codebook.csv").read_text().replace("Water,", "Taps,"))
    assert run(f"{DRAFT} --codebook edited.csv")[0] == 0
    assert st.load("results").codebook.labels[0] == "Taps"
    assert np.array_equal(st.load("results").coding.mentions, truth)


def test_only_what_failed_goes_into_a_further_round(run, answer_batch, truth):
    assert run(FIT)[0] == 3
    answer_batch(1, lambda _, rows: rows[1:] if len(rows) == 50 else rows)
    assert run(FIT)[0] == 3 and len(Path("batch/requests-2.jsonl").read_text().splitlines()) == 1
    answer_batch(2)
    assert run(FIT)[0] == 0 and np.array_equal(st.load("results").coding.mentions, truth)


@pytest.mark.parametrize("is_early", [True, False])
def test_replies_under_another_description_are_refused(is_early, run, answer_batch):
    run(FIT)
    answer_batch(1)
    replies = Path("batch/replies-1.jsonl").rename("replies")
    Path("frame.csv").write_text(Path("frame.csv").read_text().replace("About water", "Floods only"))
    if is_early:
        assert run(FIT)[0] == 3
    replies.rename("batch/replies-1.jsonl")
    status, output = run(FIT)
    assert status == 2 and "stale" in output


@pytest.mark.parametrize("tamper", [lambda _, rows: [{**row, "codes": [2]} for row in rows], lambda *_: "Hello!"])
def test_a_useless_model_ends_the_batch(tamper, run, answer_batch):
    run(FIT)
    answer_batch(1, tamper)
    status, output = run(FIT)
    assert status == 2 and "failed the pilot" in output and not Path("results").exists()


def test_a_model_that_stops_reading_after_the_pilot_ends_the_batch(run, answer_batch):
    def blank(_, rows):
        return rows if len(rows) == 24 else [{**row, "codes": []} for row in rows]

    run(FIT)
    answer_batch(1, blank)
    assert run(FIT)[0] == 3
    answer_batch(2, blank)
    status, output = run(FIT)
    assert status == 2 and "passed the pilot, but then" in output and not Path("results").exists()


def test_the_notebooks_take_a_language_model(run, answer_batch, truth):
    def fitted():
        given = {"file": "survey.csv", "text": "text", "codebook": "frame.csv", "embeddings": False}
        series = st.Series(given, llm="stand-in", llm_batch="batch")
        return series.fit(series.own_model, "own", llm=series.language_model)

    with pytest.raises(st.AwaitingReplies):
        fitted()
    answer_batch(1)
    assert np.array_equal(fitted().coding.mentions, truth)
