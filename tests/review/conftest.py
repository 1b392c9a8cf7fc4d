"""A small synthetic survey, the command line, and the review's own server on loopback."""

import http.client
import json
import shlex
import shutil
import sys
from pathlib import Path
from threading import Thread

import pandas as pd
import pytest
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.cli import app
from surveytopics.review.guards import HOST, Keys
from surveytopics.review.server import listen, server_for
from surveytopics.review.session import Review
from surveytopics.store import results

FIT = "surveytopics fit survey.csv --text text --id id --weight weight --strata stratum --psu psu --workers 1"
HOSTILE = "<script>window.ran=1</script><img src=x onerror='window.ran=1'>"


class Served:
    """The requests that the page makes."""

    def __init__(self, folder):
        self.review, self.keys, self.listener = Review(Path(folder)), Keys(), listen(0)
        self.port, self.server = self.listener.getsockname()[1], server_for(self.review, self.keys, self.listener)
        self.address = f"http://{HOST}:{self.port}/#token={self.keys.token}"
        self.thread = Thread(target=self.server.run, args=[[self.listener]])
        self.thread.start()

    def stop(self):
        if self.thread.is_alive():
            self.server.should_exit = self.server.force_exit = True
            self.thread.join()
            self.review.close()

    def request(self, path, body=None, **headers):
        connection = http.client.HTTPConnection(HOST, self.port)
        headers = {"Authorization": f"Bearer {self.keys.token}", "Content-Type": "application/json"} | headers
        method, text = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, path, text, {name: value for name, value in headers.items() if value is not None})
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def get(self, path, body=None):
        response = self.request(f"/api/{path}", body)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def act(self, path, **body):
        return self.get(path, {"basis": self.review.basis, **body})

    def refusal(self, path, **body):
        response = self.request(f"/api/{path}", {"basis": self.review.basis, **body})
        assert 400 <= response.status < 500, response.text
        return json.loads(response.text)["error"]

    def undo(self):
        return self.get("undo", self.get("state")["undo"])

    def settled(self):
        with self.review.lock:
            assert self.review.lock.wait_for(lambda: not self.review.is_busy, 120)
        state = self.get("state")
        assert not state["fault"]
        return state

    def ids(self):
        return [code["id"] for code in self.get("state")["codes"]]

    def search(self, **search):
        return self.get("search", search)["answers"]

    def check(self, count=25):
        """Draws a round unless one is open, and codes up to `count` of its answers by their words."""
        self.act("draw")
        codes = self.get("state")["codes"]
        while count and (answer := self.get("check")["answer"]):
            chosen = [code["id"] for code in codes if any(word in answer["text"].lower() for word in code["keywords"])]
            self.act("check", row=answer["row"], codes=chosen)
            count -= 1

    def shares(self):
        """The rows of mentions.csv, by label."""
        state = self.settled()
        shares = state["tables"]["shares"]
        rows = {(code["label"], "code"): shares["codes"][code["id"]] for code in state["codes"]}
        rows |= {(net, "net"): row for net, row in shares["nets"].items()}
        return {key: [row["share"], row["lower"], row["upper"]] for key, row in rows.items()}


def run_command(command):
    """As a shell would, but without the figures, which are slow and hold no further number."""
    words = shlex.split(command)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", words)
        patch.setattr(results, "_sketches", lambda *_: {})
        patch.setattr(results, "write_report", lambda *_, **__: None)
        done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
    assert done.exit_code == 0, done.output


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    frame = st.synthetic_survey(0, 400).frame
    frame.loc[0, "text"] = f"water {HOSTILE}"
    frame.to_csv(folder / "survey.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run_command(f"{FIT} --topics 6 --no-embeddings --out results")
    return folder


@pytest.fixture
def here(fitted, tmp_path, monkeypatch):
    """The working folder, with survey.csv and its `results`."""
    shutil.copytree(fitted, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(params=["wide", "long"])
def two_questions(request, here):
    """Fits `results` to two questions, and gives the command. Five people wrote "more benches" to each, and two more
    to the second."""
    wide = pd.read_csv("survey.csv").rename(columns={"text": "first", "mention2": "second"})
    wide.loc[1:5, "first"] = wide.loc[1:7, "second"] = "more benches"
    if request.param == "wide":
        wide.to_csv("two.csv", index=False)
        columns = "--text first --text second"
    else:
        long = wide.melt(["id", "weight", "stratum", "psu"], ["first", "second"], "asked", "text")
        long.to_csv("two.csv", index=False)
        columns = "--text text --question-column asked"
    command = FIT.replace("survey.csv --text text", f"two.csv {columns}") + " --no-embeddings"
    run_command(f"{command} --topics 6 --out results")
    return command


@pytest.fixture
def run():
    """Runs a command line. `run.fit` begins that of the survey."""
    run_command.fit = FIT
    return run_command


@pytest.fixture
def hostile():
    return HOSTILE


@pytest.fixture
def serve(here, monkeypatch):
    monkeypatch.setattr(results, "_sketches", lambda *_: {})
    started = []

    def start(folder="results"):
        started.append(Served(folder))
        return started[-1]

    yield start
    for served in started:
        served.stop()
