"""Fetching and pinning, against a stand-in hub on loopback that serves the English model."""

import hashlib
import json
import re
import shutil
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import huggingface_hub.utils._http
import numpy as np
import pandas as pd
import pytest
from huggingface_hub import constants, hf_hub_download
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.analysis.inputs.clause_vectors import PinnedEncoder
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.cli import app
from surveytopics.preprocess.text.encoder import load_encoder
from surveytopics.preprocess.text.encoder_files import ENGLISH_ENCODER, PINNED_REVISIONS
from surveytopics.preprocess.text.encoder_pin import Pin

PINNED, FIRST, LATER = PINNED_REVISIONS[ENGLISH_ENCODER], "a" * 40, "b" * 40
ONNX, SAFETENSORS, OTHER = "onnx/model.onnx", "model.safetensors", "some/model"
TEXTS = ["rent is too high", "cheaper rent", "late buses", "more buses at night", "fix the potholes", "potholes"]
SURVEY = st.Survey(pd.DataFrame({"text": np.repeat(TEXTS, 20)}), "text")


class Hub(BaseHTTPRequestHandler):
    """`faults` holds (method, end of the path, status or "half"), each of which happens once."""

    def do_GET(self):
        hub = self.server
        hub.asked.append(self.path)
        fault = next((f for f in hub.faults if f[0] == self.command and self.path.endswith(f[1])), None)
        if fault:
            hub.faults.remove(fault)
            if fault[2] != "half":
                return self.send_error(fault[2])
        revision, name = re.search(r"(?:/(?:revision|resolve)/(\w+)/?(.*))?$", self.path).groups()
        commit = hub.main if revision in (None, "main") else revision
        files = hub.commits[commit]
        body = files[name] if name else json.dumps({"siblings": [{"rfilename": n} for n in files]}).encode()
        start = int(re.search(r"\d+", self.headers.get("Range", "0"))[0])
        self.send_response(206 if start else 200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha1(body[:999] + str(len(body)).encode()).hexdigest())
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[start : len(body) // 2 if fault else None])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def files():
    """The English model, in both formats."""
    onnx, twin = load_encoder(ENGLISH_ENCODER).folder, load_encoder("sentence-transformers/all-MiniLM-L6-v2").folder
    own = {name: (onnx / name).read_bytes() for name in (ONNX, "tokenizer.json", "config.json")}
    return own | {SAFETENSORS: (twin / SAFETENSORS).read_bytes()}


@pytest.fixture
def hub(files, tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.commits, server.main, server.faults, server.asked = {PINNED: files, FIRST: files}, FIRST, [], []
    server.commits[LATER] = files | {"tokenizer.json": files["tokenizer.json"] + b"\n"}
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(huggingface_hub.utils._http, "time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setenv("SURVEYTOPICS_VECTORS", "off")

    def new_machine(*cached, model=ENGLISH_ENCODER, revision=PINNED, online=True):
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        for name in cached:
            hf_hub_download(model, name, revision=revision)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", not online)

    server.new_machine = new_machine
    new_machine()
    yield server
    server.shutdown()
    server.server_close()
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)


def same_shares(fit, other):
    pd.testing.assert_frame_equal(fit.shares()[["label", "share"]], other.shares()[["label", "share"]], atol=1e-5)


def test_the_default_stays_at_its_revision_and_is_fetched_once(hub):
    hub.main = LATER
    assert load_encoder(ENGLISH_ENCODER).revision == PINNED
    hub.asked.clear()
    assert load_encoder(ENGLISH_ENCODER).files.startswith("63239870") and not hub.asked  # as in tests/stored


def test_a_codebook_names_its_encoder_and_outlasts_a_moved_hub(hub, tmp_path):
    fit = st.MoU(3, embeddings=OTHER).fit(SURVEY)
    fit.codebook.save(tmp_path / "codebook.csv")
    hub.main = LATER
    hub.new_machine()
    assert load_encoder(OTHER).revision == LATER
    for named in (None, OTHER):
        again = st.MoU(codebook=tmp_path / "codebook.csv", embeddings=named).fit(SURVEY)
        assert again.coder.reader.encoder == fit.coder.reader.encoder
        same_shares(again, fit)


def test_one_revision_has_one_checksum_whichever_weights_are_cached(hub):
    fit = st.MoU(3).fit(SURVEY)
    hub.new_machine(SAFETENSORS, "config.json", "tokenizer.json", online=False)
    again = st.MoU(codebook=fit.codebook).fit(SURVEY)
    first, second = fit.coder.reader.encoder, PinnedEncoder.named(ENGLISH_ENCODER)
    assert (first.weights, second.weights) == (ONNX, SAFETENSORS) and first.checksum == second.checksum
    same_shares(again, fit)
    assert fit.predict(TEXTS)["label"].tolist() == fit.answers()["label"][::20].tolist()


@pytest.mark.parametrize(("made_with", "cached"), [(SAFETENSORS, ONNX), (ONNX, SAFETENSORS)])
def test_a_checksum_alone_finds_the_weights_that_gave_it(hub, files, made_with, cached):
    parts = [hashlib.sha256(files[name]).digest() for name in (made_with, "tokenizer.json")]
    checksum = hashlib.sha256(b"".join([b"('mean', '')", *parts])).hexdigest()  # version 0.4.0's
    hub.new_machine(cached, "config.json", "tokenizer.json")
    assert Pin(ENGLISH_ENCODER, None, None, checksum[:8]).find().weights == made_with
    assert PinnedEncoder(ENGLISH_ENCODER, PINNED, checksum).pin.find().weights == made_with


def test_changed_files_in_the_cache_are_refused(hub):
    pinned = PinnedEncoder.named(ENGLISH_ENCODER)
    with (load_encoder(ENGLISH_ENCODER).folder / ONNX).open("ab") as file:
        file.write(b"\0")
    with pytest.raises(st.InputError, match="checksum differs"):
        pinned.encode(["rent"])


@pytest.mark.parametrize("status", [503, 429])
def test_a_failure_at_any_step_is_retried(hub, status):
    hub.faults += [("GET", PINNED, status), ("HEAD", "config.json", status), ("GET", ONNX, status)]
    hub.faults += [("GET", "tokenizer.json", "half")]
    assert load_encoder(ENGLISH_ENCODER).files.startswith("63239870") and not hub.faults


@pytest.mark.parametrize(
    "fault", [("GET", PINNED, 503), ("GET", PINNED, 429), ("GET", PINNED, "half"), ("GET", ONNX, 503)]
)
def test_a_hub_that_stays_busy_is_an_error_and_never_another_method(hub, fault):
    hub.faults += [fault] * 20
    with pytest.raises(st.InputError, match="Try again"):
        st.MoU(3).fit(SURVEY)
    hub.faults.clear()
    assert load_encoder(ENGLISH_ENCODER).files.startswith("63239870")


def test_a_machine_that_is_kept_from_the_hub_codes_from_words_and_says_so(hub):
    hub.faults += [("GET", PINNED, 403)]
    assert "from their words alone" in st.MoU(3).fit(SURVEY).coder.facts["without_encoder"]


def test_half_a_download_is_completed(hub, files):
    hub.new_machine(ONNX)
    assert load_encoder(ENGLISH_ENCODER).files.startswith("63239870")
    hub.commits[FIRST] = files | {"1_Pooling/config.json": b'{"pooling_mode_cls_token": true}'}
    hub.new_machine(SAFETENSORS, "config.json", "tokenizer.json", model=OTHER, revision=None)
    hub.main = LATER
    encoder = load_encoder(OTHER)
    assert (encoder.pooling, encoder.revision, encoder.weights) == ("cls", FIRST, SAFETENSORS)
    hub.asked.clear()
    assert load_encoder(OTHER) is encoder and not hub.asked


@pytest.mark.long
def test_a_copied_folder_serves_a_stored_fit_offline(hub, tmp_path, monkeypatch):
    fit = st.MoU(3).fit(SURVEY)
    coded = pd.DataFrame({"id": range(1, 121, 4), "code": np.repeat(["Rent", "Buses", "Roads"], 10)})
    taught = st.MoU().fit(SURVEY, coded=coded)
    expected = fit.predict(TEXTS), taught.predict(TEXTS), fit.stability(2)
    results = fit.save(tmp_path / "results", report=False)
    copy = shutil.copytree(load_encoder(ENGLISH_ENCODER).folder, tmp_path / "e5-small")
    hub.new_machine(online=False)
    with pytest.raises(st.InputError, match="SURVEYTOPICS_ENCODER"):
        fit.predict(TEXTS)

    pd.testing.assert_frame_equal(taught.predict(TEXTS, encoder=copy), expected[1])
    pd.DataFrame({"text": TEXTS}).to_csv(tmp_path / "new.csv", index=False)
    command = ["predict", results, tmp_path / "new.csv", "--text", "text", "--out", tmp_path / "coded.csv"]
    assert CliRunner().invoke(app, [*map(str, command), "--encoder", str(copy)]).exit_code == 0
    assert pd.read_csv(tmp_path / "coded.csv")["label"].tolist() == expected[0]["label"].tolist()
    same_shares(st.MoU(codebook=fit.codebook, embeddings=str(copy)).fit(SURVEY), fit)

    with monkeypatch.context() as patch:
        patch.setenv("SURVEYTOPICS_ENCODER", str(copy))
        same_shares(again := st.MoU(codebook=fit.codebook).fit(SURVEY), fit)
        assert again.coder.reader.encoder == fit.coder.reader.encoder
        assert len(st.load(results).teaching_sample(3)) == 3
        pipeline = Pipeline.after(taught._result)
        later = pipeline.teacher(
            pipeline.frame_to_teach(replace(taught._result.run.settings, codebook=taught.codebook))
        )
        assert later.reader.encoder == taught.coder.reader.encoder
        pd.testing.assert_frame_equal(st.load(results).stability(2), expected[2])

    (copy / "tokenizer.json").write_bytes(hub.commits[LATER]["tokenizer.json"])
    with pytest.raises(st.InputError, match="checksum differs"):
        fit.predict(TEXTS, encoder=copy)
