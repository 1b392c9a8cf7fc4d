import json
from itertools import pairwise

import numpy as np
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


def test_an_answer_that_is_always_refused_goes_to_the_local_coder(server, fit, rows, truth):
    rows.loc[0, "text"] = "please fix the water in town, blast it"
    server.tamper = lambda body, found: "I cannot help." if "blast" in body["messages"][1]["content"] else found
    result, asked = fit(), len(server.bodies)
    assert result.coding.mentions[0].tolist() == [True, False, False, False]
    assert np.array_equal(result.coding.mentions[1:], truth[1:]) and "local coder" in result.mentions().attrs["note"]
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
