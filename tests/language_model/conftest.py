"""A stand-in for a language model's server, on loopback. It codes by words, and shows nothing of a real model."""

import json
import re
import shlex
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest

import surveytopics as st
from surveytopics.analysis.codebook import Entry
from surveytopics.cli import main

SUBJECTS = ("water", "roads", "schools", "parks")
OPENINGS = ("we need better", "please fix the", "I worry about", "spend more on", "too little is done for", "look at")
ENDINGS = ("in town", "near my home", "this year", "for children", "before winter", "downtown", "right away", "again")


class StandIn(BaseHTTPRequestHandler):
    """The server's `tamper(body, rows)` may change the rows, or give a text, a whole choice, or a status and body."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.bodies.append(body)
        self.server.headers.append({name.title(): value for name, value in self.headers.items()})
        reply = self.server.tamper(body, rows_for(body))
        if reply == "hang up":
            return
        status, content = reply if isinstance(reply, tuple) else (200, completion(body, reply))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.send_header("Location", f"{self.server.url}/elsewhere")
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def log_message(self, *_):
        pass


def rows_for(body):
    system, user = (message["content"] for message in body["messages"])
    if "Draft a code frame" in system:
        return [{"label": word.title(), "description": f"About {word}.", "net": ""} for word in SUBJECTS]
    labels = re.findall(r"^(\d+)\. (\w+)", system, re.MULTILINE)
    answers = re.findall(r'^(\d+) (".*")$', user.lower(), re.MULTILINE)
    return [{"id": int(id), "codes": [int(n) for n, word in labels if word.lower() in text]} for id, text in answers]


def completion(body, reply):
    if isinstance(reply, list):
        reply = json.dumps({"codes" if "Draft" in body["messages"][0]["content"] else "answers": reply})
    choice = {"message": {"content": reply}, "finish_reason": "stop"} if isinstance(reply, str) else reply
    return {"choices": [choice]}


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SURVEYTOPICS_VECTORS", str(tmp_path / "cache"))


@pytest.fixture
def server():
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    server.bodies, server.headers, server.tamper = [], [], lambda _, rows: rows
    server.url = f"http://127.0.0.1:{server.server_port}/v1"
    server.sent = lambda: "\n".join(body["messages"][1]["content"] for body in server.bodies)
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def rows():
    """Synthetic."""
    rng = np.random.default_rng(0)
    subjects = (" and ".join(rng.choice([*SUBJECTS, "things"], rng.integers(1, 3), replace=False)) for _ in range(240))
    texts = [f"{rng.choice(OPENINGS)} {subject} {rng.choice(ENDINGS)}" for subject in subjects]
    return pd.DataFrame({"id": [f"person{n}" for n in range(240)], "text": texts, "weight": rng.uniform(1, 3, 240)})


@pytest.fixture
def frame():
    return st.Codebook(tuple(Entry(word.title(), description=f"About {word}.") for word in SUBJECTS), complete=True)


@pytest.fixture
def truth(rows):
    return np.column_stack([rows["text"].str.contains(word) for word in SUBJECTS])


@pytest.fixture
def fit(server, rows, frame):
    def fit(rows=rows, frame=frame, most=10_000, survey=None, **more):
        llm = st.LanguageModel("stand-in", url=server.url, most=most)
        survey = survey or st.Survey(rows, "text", "id", weight="weight")
        return st.MoU(codebook=frame, embeddings=False, language="en").fit(survey, llm=llm, **more)

    return fit


@pytest.fixture
def run(monkeypatch, capsys, rows, frame):
    """Runs a command beside survey.csv and frame.csv, and gives its exit status and output."""
    rows.to_csv("survey.csv", index=False)
    frame.table()[["label", "description"]].to_csv("frame.csv", index=False)

    def run(command):
        monkeypatch.setattr(sys, "argv", shlex.split(command))
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def answer_batch(tmp_path):
    def answer(number, tamper=lambda _, rows: rows):
        lines = []
        for request in map(json.loads, (tmp_path / f"batch/requests-{number}.jsonl").read_text().splitlines()):
            body = completion(request["body"], tamper(request["body"], rows_for(request["body"])))
            lines.append({"custom_id": request["custom_id"], "response": {"status_code": 200, "body": body}})
        (tmp_path / f"batch/replies-{number}.jsonl").write_text("\n".join(map(json.dumps, reversed(lines))))

    return answer


@pytest.fixture
def no_figures(monkeypatch):
    """They take most of a command's time."""
    monkeypatch.setattr("surveytopics.store.results._sketches", lambda *_: {})
