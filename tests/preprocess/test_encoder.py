import json

import numpy as np
import pytest

from surveytopics.preprocess.corpus import build_corpus
from surveytopics.preprocess.text import vector_cache
from surveytopics.preprocess.text.clauses import split_clauses
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.encoder import ENGLISH_ENCODER, load_encoder
from surveytopics.preprocess.text.encoder_files import EncoderUnavailableError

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
