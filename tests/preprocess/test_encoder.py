import json
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

from surveytopics.preprocess.corpus import build_corpus
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text import vector_cache
from surveytopics.preprocess.text.clauses import split_clauses
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.encoder import ENGLISH_ENCODER, load_encoder
from surveytopics.preprocess.text.encoder_files import EncoderUnavailableError
from surveytopics.preprocess.text.encoder_pin import Pin

TEXTS = ["rent", "the buses are late", "more parks for children", "noise"]


def variant(folder, files):
    """The English encoder with further files of settings."""
    for name in ("tokenizer.json", "onnx"):
        (folder / name).symlink_to(load_encoder(ENGLISH_ENCODER).folder / name)
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return str(folder)


def test_bert_in_numpy_agrees_with_the_same_weights_in_onnx():
    from_safetensors = load_encoder("sentence-transformers/all-MiniLM-L6-v2").encode(TEXTS)
    np.testing.assert_allclose(from_safetensors, load_encoder(ENGLISH_ENCODER).encode(TEXTS), atol=1e-5)


def test_a_vector_does_not_depend_on_its_batch():
    alone = np.vstack([load_encoder(ENGLISH_ENCODER).encode([text]) for text in TEXTS])
    np.testing.assert_allclose(alone, load_encoder(ENGLISH_ENCODER).encode(TEXTS), atol=1e-6)


def test_a_models_prompt_is_put_before_each_text(tmp_path):
    settings = {"prompts": {"query": "search: ", "Clustering": "topic: "}, "default_prompt_name": "query"}
    model = variant(tmp_path, {"config_sentence_transformers.json": settings})
    np.testing.assert_allclose(
        load_encoder(model).encode(["rent"]), load_encoder(ENGLISH_ENCODER).encode(["topic: rent"]), atol=1e-6
    )


def test_a_models_pooling_is_honoured(tmp_path):
    pooling = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    encoder = load_encoder(variant(tmp_path, {"1_Pooling/config.json": pooling}))
    first = encoder._network(np.array([encoder._tokenizer.encode("rent").ids], np.int64))[0, 0]
    np.testing.assert_allclose(encoder.encode(["rent"])[0], first / np.linalg.norm(first), atol=1e-6)
    assert encoder.checksum != load_encoder(ENGLISH_ENCODER).checksum


def test_a_missing_folder_is_an_unavailable_encoder(tmp_path):
    with pytest.raises(EncoderUnavailableError, match="neither a folder"):
        load_encoder(str(tmp_path / "missing"))


def test_the_cache_holds_no_text_stays_within_its_size_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("SURVEYTOPICS_VECTORS", str(tmp_path))
    monkeypatch.setattr(vector_cache, "MOST_VECTORS", 3)
    asked = []

    def lengths(texts):
        asked.append(texts)
        return np.array([[len(text)] for text in texts], np.float32)

    for _ in range(2):
        assert vector_cache.cached_vectors(TEXTS, "a", lengths).ravel().tolist() == [4, 18, 23, 5]
    assert asked == [TEXTS, ["rent"]] and b"buses" not in (tmp_path / "vectors.sqlite").read_bytes()
    (tmp_path / "vectors.sqlite").write_text("damaged" * 99)
    assert vector_cache.cached_vectors(["noise"], "a", lengths) == 5


def test_e5s_prompt_comes_from_its_card_and_not_from_its_folders_name(tmp_path):
    e5 = load_encoder("intfloat/e5-small-v2")
    for name in ("copy", "e5-small"):
        (tmp_path / name).mkdir()
    for file in e5.folder.iterdir():
        (tmp_path / "copy" / file.name).symlink_to(file)
    assert load_encoder(str(tmp_path / "copy")).prompt == e5.prompt == "query: "
    assert load_encoder(variant(tmp_path / "e5-small", {})).prompt == ""
    (tmp_path / "copy" / "README.md").unlink()
    assert Pin(str(tmp_path / "copy"), None, None, e5.files).find().prompt == "query: "


def stored_as(name, dtype="F16"):
    header = json.dumps({name: {"dtype": dtype, "shape": [4], "data_offsets": [0, 8]}}).encode()
    return len(header).to_bytes(8, "little") + header + bytes(8)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.safetensors", stored_as("bert.embeddings.LayerNorm.gamma"), "because .*LayerNorm.gamma"),
        ("model.safetensors", stored_as("embeddings.LayerNorm.weight", "BF16"), "because .*BF16"),
        ("model.safetensors", stored_as("embeddings.LayerNorm.weight"), "cannot be run"),
        ("model.safetensors", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        ("model.safetensors", b"", "cannot be run"),
        ("model.onnx", b"half a file", "cannot be run"),
        ("tokenizer.json", b"{", "cannot be run"),
    ],
    ids=range(7),
)
def test_a_model_that_cannot_be_read_gets_a_clear_error(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    (tmp_path / name).write_bytes(content)
    for file in load_encoder("sentence-transformers/all-MiniLM-L6-v2").folder.iterdir():
        if file.name != name:
            (tmp_path / file.name).symlink_to(file)
    with pytest.raises(InputError, match=message):
        load_encoder(str(tmp_path)).encode(TEXTS)


def spelt(texts):
    return np.array([np.resize(list(text.encode()), 384) for text in texts], np.float32)


@given(some.floats(0, 1), some.binary(min_size=1, max_size=200))
def test_overwritten_bytes_never_change_a_kept_vector(tmp_path_factory, place, damage):
    folder, texts = tmp_path_factory.mktemp("kept"), [f"text {number}" for number in range(20)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SURVEYTOPICS_VECTORS", str(folder))
        vector_cache.cached_vectors(texts, "a", spelt)
        with (folder / "vectors.sqlite").open("r+b") as file:
            file.seek(int(place * (folder / "vectors.sqlite").stat().st_size))
            file.write(damage)
        np.testing.assert_array_equal(vector_cache.cached_vectors(texts, "a", spelt), spelt(texts))


@pytest.mark.parametrize("wrong", ["NULL", "'text'", "x'00'", "(SELECT vector FROM vectors WHERE rowid = 1)"])
def test_a_wrong_kept_value_is_replaced(tmp_path, monkeypatch, wrong):
    monkeypatch.setenv("SURVEYTOPICS_VECTORS", str(tmp_path))
    vector_cache.cached_vectors(TEXTS, "a", spelt)
    with closing(sqlite3.connect(tmp_path / "vectors.sqlite")) as kept, kept:
        kept.execute(f"UPDATE vectors SET vector = {wrong}")
    for encode in (spelt, None):
        np.testing.assert_array_equal(vector_cache.cached_vectors(TEXTS, "a", encode), spelt(TEXTS))


@pytest.mark.parametrize("value", ["off", "OFF", " Off ", '"off"', "0", "False", "no", "None", "disabled", "nein"])
def test_no_way_of_saying_off_keeps_vectors(tmp_path, monkeypatch, value):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(vector_cache, "user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setenv("SURVEYTOPICS_VECTORS", value)
    (tmp_path / "OFF").mkdir()
    vector_cache.cached_vectors(TEXTS, "a", spelt)
    assert [path.name for path in tmp_path.rglob("*")] == ["OFF"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Rent, buses and the noise.", ["rent", "buses", "the noise"]),
        ("rent - don't know", ["rent"]),
        ("all of them", ["all of them"]),
        ("<div>rent</div> but that is all", ["rent"]),
    ],
)
def test_answers_are_cut_into_the_clauses_that_say_something(answer, expected):
    clauses = split_clauses([answer], build_corpus([answer], Cleaning(language="en")).lexicon)
    assert clauses.texts.take(clauses.ids).to_pylist() == expected
