"""Sentence vectors from a pretrained encoder. The model is downloaded once; no text is sent anywhere."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.encoder_files import (
    SAFETENSORS_FILE,
    EncoderUnavailableError,
    encoder_folder,
    weights_file,
)

ENGLISH_ENCODER = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MOST_TOKENS = 128
_BATCH_TOKENS = 1024
_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda layer: layer.mean(axis=1),
    "cls": lambda layer: layer[:, 0],
    "max": lambda layer: layer.max(axis=1),
    "lasttoken": lambda layer: layer[:, -1],
}


def default_encoder(language: str) -> str:
    return ENGLISH_ENCODER if language == "en" else MULTILINGUAL_ENCODER


@dataclass(frozen=True)
class Encoder:
    name: str
    revision: str | None  # the commit on Hugging Face; a user's folder has none
    folder: Path
    pooling: str | None  # None if only sentence-transformers can apply it
    prompt: str

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, dimensions), of unit length. A text's vector does not depend on the other texts."""
        distinct, text_of_row = np.unique(np.asarray(texts, dtype=object), return_inverse=True)
        if not len(distinct):
            return self.encode([""])[:0]
        if self._network is None:
            vectors = self._sentence_transformer.encode(list(distinct), prompt=self.prompt, show_progress_bar=False)
        else:
            vectors = self._pooled([self.prompt + text for text in distinct])
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)[text_of_row]

    @cached_property
    def checksum(self) -> str:
        """SHA-256 over the weights, the tokenizer, the pooling and the prompt."""
        digest = hashlib.sha256(repr((self.pooling, self.prompt)).encode())
        for path in (weights_file(self.folder), self.folder / "tokenizer.json"):
            if path is not None and path.is_file():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def _pooled(self, texts: list[str]) -> np.ndarray:
        assert self._network is not None and self.pooling is not None
        ids = [self._tokenizer.encode(text).ids for text in texts]
        lengths = np.array([len(row) for row in ids])
        rows, vectors = [], []
        # Texts of one length need no padding.
        for length in np.unique(lengths):
            alike = np.flatnonzero(lengths == length)
            for batch in np.array_split(alike, -(-len(alike) * length // _BATCH_TOKENS)):
                layer = self._network(np.array([ids[row] for row in batch], dtype=np.int64))
                vectors.append(_POOLINGS[self.pooling](layer))
                rows.append(batch)
        return np.concatenate(vectors)[np.argsort(np.concatenate(rows))]

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer, Truncation

        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
        return tokenizer.compile()

    @cached_property
    def _network(self) -> Callable[[np.ndarray], np.ndarray] | None:
        """From tokens to the last layer; None if the model needs sentence-transformers."""
        weights = weights_file(self.folder)
        if weights is None or self.pooling is None or not (self.folder / "tokenizer.json").is_file():
            return None
        if weights.suffix == ".onnx":
            return _onnx_network(weights)
        from surveytopics.preprocess.text.bert import Bert, is_plain_bert

        config = _settings(self.folder / "config.json")
        return Bert(weights, config) if weights.name == SAFETENSORS_FILE and is_plain_bert(config) else None

    @cached_property
    def _sentence_transformer(self) -> Any:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise EncoderUnavailableError(
                f"The encoder {self.name!r} needs sentence-transformers. "
                'In the project\'s folder, run: pip install ".[encoders]"'
            ) from None
        model = SentenceTransformer(str(self.folder), device="cpu")
        model.max_seq_length = min(model.max_seq_length, _MOST_TOKENS)
        return model


def load_encoder(model: str, revision: str | None = None) -> Encoder:
    """Raises `EncoderUnavailableError` if the model is neither a folder nor to be had from Hugging Face."""
    return _encoder_in(*encoder_folder(model, revision), model)


@cache  # The same files are asked for by name and by commit, and are hashed and loaded once.
def _encoder_in(folder: Path, commit: str | None, model: str) -> Encoder:
    return Encoder(model, commit, folder, _pooling(folder), _prompt(folder, model))


def _onnx_network(file: Path) -> Callable[[np.ndarray], np.ndarray]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Short texts run faster side by side than each on several threads.
    try:
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no class.
        raise EncoderUnavailableError(f"The encoder's file {file} could not be loaded: {error}") from None

    def last_layer(tokens: np.ndarray) -> np.ndarray:
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        return session.run(None, {entry.name: inputs[entry.name] for entry in session.get_inputs()})[0]

    return last_layer


def _pooling(folder: Path) -> str | None:
    modules = {module["type"].rpartition(".")[2] for module in _settings(folder / "modules.json")}
    settings = _settings(folder / "1_Pooling" / "config.json")
    if modules - {"Transformer", "Pooling", "Normalize"} or not settings.get("include_prompt", True):
        return None
    flagged = [
        key.removeprefix("pooling_mode_") for key in settings if key.startswith("pooling_mode_") and settings[key]
    ]
    mode = settings.get("pooling_mode") or "+".join(flagged) or "mean"
    mode = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}.get(str(mode), str(mode))
    return mode if mode in _POOLINGS else None


def _prompt(folder: Path, model: str) -> str:
    """The model's prompt for clustering, or else its default one."""
    settings = _settings(folder / "config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in settings.get("prompts", {}).items()}
    prompt = prompts.get("clustering") or prompts.get((settings.get("default_prompt_name") or "").lower(), "")
    if not prompt and re.search(r"\be5-(small|base|large)", model):
        return "query: "  # The E5 models ask for it on their cards, and not in their files.
    return prompt


def _settings(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise InputError(f"The encoder's file {file} is not JSON: {error}") from None
