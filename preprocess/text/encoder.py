"""Sentence vectors from a small encoder on ONNX Runtime. The model is downloaded; no text is sent anywhere."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from surveytopics.preprocess.errors import InputError

ENGLISH_ENCODER = "Xenova/all-MiniLM-L6-v2"
_MOST_TOKENS = 128
_BATCH_TOKENS = 2048


def encode(texts: Sequence[str], model: str) -> np.ndarray:
    """One unit vector for each text: the mean of the encoder's last layer."""
    session, tokenizer = _load(model)
    distinct, text_of_row = np.unique(np.asarray(texts, dtype=object), return_inverse=True)
    ids = [tokenizer.encode(text).ids for text in distinct]
    lengths = np.array([len(row) for row in ids])
    needed = {entry.name for entry in session.get_inputs()}
    rows, vectors = [], []
    # Texts of one length need no padding, so a text's vector does not depend on the others.
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in np.array_split(alike, -(-len(alike) * length // _BATCH_TOKENS)):
            tokens = np.array([ids[row] for row in batch], dtype=np.int64)
            inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": 0 * tokens}
            vectors.append(session.run(None, {name: inputs[name] for name in needed})[0].mean(axis=1))
            rows.append(batch)
    ordered = np.concatenate(vectors)[np.argsort(np.concatenate(rows))]
    return (ordered / np.linalg.norm(ordered, axis=1, keepdims=True))[text_of_row]


@cache
def _load(model: str) -> tuple[Any, Any]:
    try:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation
    except ImportError:
        raise InputError(
            'Embeddings need an extra. In the project\'s folder, run: pip install ".[embeddings]"'
        ) from None
    onnxruntime.disable_telemetry_events()
    tokenizer = Tokenizer.from_file(_model_file(model, "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
    session = onnxruntime.InferenceSession(_model_file(model, "onnx/model.onnx"), providers=["CPUExecutionProvider"])
    return session, tokenizer.compile()


def _model_file(model: str, name: str) -> str:
    folder = Path(model).expanduser()
    if folder.is_dir():
        found = [path for path in (folder / name, folder / Path(name).name) if path.is_file()]
        if not found:
            raise InputError(f"The encoder folder {model} has no {name}.")
        return str(found[0])
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name)
        return cached if isinstance(cached, str) else hf_hub_download(model, name)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The encoder {model!r} is not a folder, and its {name} could not be fetched from Hugging Face: {error}"
        ) from None
