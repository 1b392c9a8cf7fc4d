import json
import signal
import threading
import time
from itertools import pairwise
from queue import SimpleQueue

import numpy as np
import pandas as pd
import pytest

import surveytopics as st


def error(status, message):
    return status, {"error": {"message": message}}


def shifted(rows):
    """As from a model that skips an answer and counts on."""
    return [{"id": row["id"], "codes": later["codes"]} for row, later in pairwise(rows)]


ONCE = {
    "rate limit": lambda rows: error(429, "Rate limit reached"),
    "overloaded": lambda rows: error(503, "Loading model"),
    "time-out": lambda rows: error(408, "Request timed out"),
    "dropped connection": lambda rows: "hang up",
    "refusal": lambda rows: {"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"},
    "cut off": lambda rows: {"message": {"content": json.dumps({"answers": rows})[:90]}, "finish_reason": "length"},
    "malformed": lambda rows: '{"answers": [{"id": }',
    "no completion": lambda rows: (200, ["?"]),
    "missing id": lambda rows: rows[1:],
    "repeated id": lambda rows: [{"id": rows[3]["id"], "codes": [1, 2, 3, 4]}, *rows],
    "invented id": lambda rows: [*rows, {"id": 7, "codes": [1]}],
    "invented code": lambda rows: [{**row, "codes": [99]} for row in rows],
    "shifted ids": shifted,
    "counted from 1": lambda rows: [{"id": place, "codes": [1]} for place in range(1, len(rows) + 1)],
    "no codes": lambda rows: [{**row, "codes": []} for row in rows],
    "one code for all": lambda rows: [{**row, "codes": [2]} for row in rows],
    "fenced": lambda rows: f"<think>{{}}</think>```json\n{json.dumps({'answers': rows})}\n```",
}


@pytest.mark.parametrize("fault", ONCE)
def test_a_fault_changes_no_code(fault, server, fit, truth):
    faults = [ONCE[fault]]
    server.tamper = lambda _, rows: faults.pop()(rows) if faults and len(rows) == 50 else rows
    result = fit()
    assert not faults and np.array_equal(result.coding.mentions, truth) and not result.diagnostics["unanswered"]


@pytest.mark.parametrize(
    ("refuses", "message"),
    [
        (lambda body, rows: "response_format" in body, "response_format json_schema is not supported"),
        (lambda body, rows: "temperature" in body, "Unsupported value: 'temperature'"),
        (lambda body, rows: len(rows) > 8, "the request exceeds the available context size"),
    ],
)
def test_a_limited_server_is_asked_in_a_way_that_it_takes(refuses, message, server, fit, truth):
    server.tamper = lambda body, rows: error(400, message) if refuses(body, rows) else rows
    assert np.array_equal(fit().coding.mentions, truth)


def test_an_answer_that_is_always_refused_goes_to_the_local_coder(server, fit, rows, truth, caplog):
    rows.loc[0, "text"] = "please fix the water in town, blast it"
    server.tamper = lambda body, found: "I cannot help." if "blast" in body["messages"][1]["content"] else found
    result, asked = fit(), len(server.bodies)
    assert result.coding.mentions[0].tolist() == [True, False, False, False]
    assert np.array_equal(result.coding.mentions[1:], truth[1:]) and "local coder" in result.mentions().attrs["note"]
    assert set(result.mentions()["coded_by"]) == {"language model stand-in and the local coder"}
    assert "no usable codes for 1 of" in caplog.text and "I cannot help." in caplog.text
    fit()
    assert len(server.bodies) == asked


@pytest.mark.parametrize(
    "tamper",
    [
        lambda _, rows: [{**row, "codes": [1]} for row in rows],
        lambda _, rows: [{**row, "codes": []} for row in rows],
        lambda _, rows: [{**row, "codes": [1, 2, 3, 4]} for row in rows],
        lambda _, rows: "Hello!",
    ],
)
def test_the_pilot_stops_a_useless_model_and_does_not_hold_it_against_the_next(tamper, server, fit, truth):
    server.tamper = tamper
    with pytest.raises(st.InputError, match="failed the pilot"):
        fit()
    assert len(server.bodies) <= 3
    server.tamper = lambda _, rows: rows
    assert np.array_equal(fit().coding.mentions, truth)


def test_a_model_that_fails_after_the_pilot_ends_the_fit(server, fit):
    server.tamper = lambda _, rows: rows if len(server.bodies) == 1 else "Hello!"
    with pytest.raises(st.InputError, match="fails most requests"):
        fit()


@pytest.mark.parametrize("codes", [[], [1]])
def test_a_model_that_stops_reading_after_the_pilot_ends_the_fit(codes, server, fit, rows, monkeypatch):
    monkeypatch.setattr("surveytopics.analysis.language_model.server._SIDE_BY_SIDE", 1)
    server.tamper = lambda _, found: found if len(server.bodies) == 1 else [{**row, "codes": codes} for row in found]
    longer = pd.concat([rows.assign(id=rows["id"] + more, text=rows["text"] + more) for more in ("", " too")])
    with pytest.raises(st.InputError, match="passed the pilot, but then"):
        fit(rows=longer)
    assert not all(f'"{text}"' in server.sent() for text in longer["text"])
    server.tamper = lambda _, found: found
    assert np.array_equal(fit(rows=longer).coding.mentions[:, 0], longer["text"].str.contains("water"))


def test_answers_that_are_truly_alike_keep_their_codes(server, fit, rows, caplog):
    """The heavy answers are the pilot's, and they alone differ."""
    rows.loc[20:, "text"] = [f"more things, for the {number}th time" for number in range(220)]
    rows.loc[:19, "weight"] = 1e6
    result, asked = fit(), len(server.bodies)
    assert "asked again" in caplog.text and "no code. Read some" in caplog.text
    assert result.coding.mentions[:20].any() and not result.coding.mentions[20:].any()
    assert np.array_equal(fit().coding.mentions, result.coding.mentions) and len(server.bodies) == asked


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, b"<!DOCTYPE html><title>Sign in</title>"), "200 with a web page.*login"),
        ((403, b"<html>Sign in, in this context</html>"), "403 with a web page.*login"),
        ((502, b"<html>Bad gateway</html>"), "behind it is off"),
        ((200, {"detail": "Sign in"}), "no chat completion.*chat API"),
        ({"message": {"content": None, "refusal": "No."}}, "the model refused.*accepts"),
        ("I cannot help with that.", "only said 'I cannot help with that.'.*accepts"),
    ],
)
def test_an_error_names_its_cause(reply, cause, server, fit):
    server.tamper = lambda *_: reply
    with pytest.raises(st.InputError, match=cause) as refusal:
        fit()
    assert "capable" not in str(refusal.value) and "are kept" not in str(refusal.value)


def test_a_server_that_is_off_is_said_to_be(server, fit, monkeypatch):
    monkeypatch.setattr("surveytopics.analysis.language_model.server._RETRIES", 0)
    server.shutdown()
    server.server_close()
    with pytest.raises(st.InputError, match=r"cannot be reached .*refused.* the server runs"):
        fit()


@pytest.mark.parametrize(("presses", "asked_twice"), [(1, False), (2, True)])
def test_ctrl_c_says_what_it_waits_for(presses, asked_twice, server, fit, monkeypatch):
    said, over = SimpleQueue(), threading.Event()

    def interrupting(_, rows):
        for _ in range(presses):
            time.sleep(0.05)  # until the fit waits
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            messages.append(said.get(timeout=30))
        over.wait(30 * (presses - 1))
        return rows

    monkeypatch.setattr("surveytopics.analysis.language_model.server.tell", said.put)
    server.tamper, messages = interrupting, []
    with pytest.raises(KeyboardInterrupt):
        fit()
    over.set()
    server.tamper = lambda _, rows: rows
    fit()
    assert "Waiting for 1 request" in messages[0] and ("Gave up 1 request" in messages[-1]) == asked_twice
    assert (server.bodies[0] == server.bodies[1]) == asked_twice


def test_a_limit_that_cannot_teach_the_local_coder_is_refused(server, fit, frame):
    for given in (frame, None):
        with pytest.raises(st.InputError, match=r"--llm-most 3, .* at least"):
            fit(frame=given, most=3)
    assert not server.bodies


def test_an_interruption_loses_no_reply(server, fit, truth):
    server.tamper = lambda _, rows: rows if len(rows) != 50 else error(429, "You exceeded your quota")
    with pytest.raises(st.InputError, match="429"):
        fit()
    server.bodies.clear()
    server.tamper = lambda _, rows: rows
    assert np.array_equal(fit().coding.mentions, truth)
    assert {body["messages"][1]["content"].count("\n") for body in server.bodies} == {50}


def test_only_its_own_key_is_sent_and_none_is_shown(server, fit, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-foreign")
    monkeypatch.setenv("OPENAI_ORG_ID", "made-up-foreign")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Token: made-up-foreign")
    monkeypatch.setenv("SURVEYTOPICS_LLM_KEY", "made-up-own")
    server.tamper = lambda *_: error(401, "Incorrect API key provided: made-up-own")
    with pytest.raises(st.InputError, match="SURVEYTOPICS_LLM_KEY") as refusal:
        fit()
    assert "made-up" not in str(refusal.value) and "foreign" not in str(server.headers)
    assert server.headers[0]["Authorization"] == "Bearer made-up-own"


def test_a_redirect_is_not_followed(server, fit):
    server.tamper = lambda *_: (307, {})
    with pytest.raises(st.InputError, match="307"):
        fit()
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    "where", [{}, {"url": "localhost:1"}, {"url": "http://me:key@localhost"}, {"url": "http://localhost", "batch": "b"}]
)
def test_the_destination_must_be_one_plain_place(where):
    with pytest.raises(st.InputError, match="--llm-url"):
        st.LanguageModel("any", **where)
