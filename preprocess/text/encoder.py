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
from surveytopics.preprocess.text.detection import second_language
from surveytopics.preprocess.text.encoder_files import (
    ENGLISH_ENCODER,
    MODEL_CARD,
    MULTILINGUAL_ENCODER,
    SAFETENSORS_FILE,
    EncoderUnavailableError,
    encoder_folder,
    weights_in,
)

_E5_PROMPT = "query: "
_LFS_POINTER = b"version https://git-lfs"
_MOST_TOKENS = 128
_BATCH_TOKENS = 1024
_POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda layer: layer.mean(axis=1),
    "cls": lambda layer: layer[:, 0],
    "max": lambda layer: layer.max(axis=1),
    "lasttoken": lambda layer: layer[:, -1],
}


def default_encoder(language: str, texts: Sequence[str] = ()) -> str:
    return ENGLISH_ENCODER if language == "en" and not second_language(texts, "en") else MULTILINGUAL_ENCODER


@dataclass(frozen=True)
class Encoder:
    name: str
    revision: str | None  # the commit on Hugging Face; a user's folder has none
    folder: Path
    weights: str  # the file that is run
    pooling: str | None  # None if only sentence-transformers can apply it
    prompt: str

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, dimensions), of unit length. A text's vector does not depend on the other texts."""
        distinct, text_of_row = np.unique(np.asarray(texts, dtype=object), return_inverse=True)
        if not len(distinct):
            return self.encode([""])[:0]
        try:
            if self._network is None:
                vectors = self._sentence_transformer.encode(list(distinct), prompt=self.prompt, show_progress_bar=False)
            else:
                vectors = self._pooled([self.prompt + text for text in distinct])
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            if not (np.isfinite(lengths).all() and lengths.all()):
                raise ValueError("its vectors are empty or not numbers")
        except (InputError, MemoryError):
            raise
        except Exception as error:  # The errors of the libraries that read a model share no class.
            raise InputError(
                f"The encoder in {self.folder} cannot be run ({type(error).__name__}: {error}). Its files are damaged, "
                "or do not belong together. Fetch them again."
            ) from error
        return (vectors / lengths).astype(np.float32)[text_of_row]

    @property
    def checksum(self) -> str:
        """The same for all of a revision's formats of weights. A user's folder is known only by its files."""
        return self._digest(self.revision, "tokenizer.json") if self.revision else self.files

    @cached_property
    def files(self) -> str:
        """SHA-256 over the weights, the tokenizer, the pooling and the prompt."""
        return self._digest("", self.weights, "tokenizer.json")

    def _digest(self, revision: str, *names: str) -> str:
        digest = hashlib.sha256((revision + repr((self.pooling, self.prompt))).encode())
        for path in (self.folder / name for name in names):
            if path.is_file():
                with path.open("rb") as file:
                    if file.peek().startswith(_LFS_POINTER):
                        raise InputError(
                            f"The encoder's file {path} is only a Git LFS pointer. In its folder, run: git lfs pull"
                        )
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
        if self._obstacle:
            return None
        from surveytopics.preprocess.text.bert import Bert

        weights = self.folder / self.weights
        if weights.suffix == ".onnx":
            return _onnx_network(weights)
        return Bert(weights, _settings(self.folder / "config.json"))

    @cached_property
    def _obstacle(self) -> str:
        """Why the model needs sentence-transformers, if it does."""
        from surveytopics.preprocess.text.bert import obstacle

        if self.pooling is None:
            return "it has a pooling or further layers of its own"
        if not (self.folder / "tokenizer.json").is_file():
            return "it has no tokenizer.json"
        if self.weights == SAFETENSORS_FILE:
            return obstacle(self.folder / self.weights, _settings(self.folder / "config.json"))
        return "" if self.weights.endswith(".onnx") else "its weights are in PyTorch's format"

    @cached_property
    def _sentence_transformer(self) -> Any:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError:
            raise EncoderUnavailableError(
                f"The encoder {self.name!r} needs sentence-transformers, because {self._obstacle}. "
                'In the project\'s folder, run: pip install ".[encoders]"'
            ) from None
        model = SentenceTransformer(str(self.folder), device="cpu")
        model.max_seq_length = min(model.max_seq_length, _MOST_TOKENS)
        return model


def load_encoder(model: str, revision: str | None = None) -> Encoder:
    """Raises `EncoderUnavailableError` if the model is neither a folder nor to be had from Hugging Face."""
    encoder = encoders_in(*encoder_folder(model, revision), model)[0]
    encoder.files  # noqa: B018 (refuses files that are only pointers)
    return encoder


def encoders_in(folder: Path, commit: str | None, model: str) -> list[Encoder]:
    """Every way to run the folder, the usual one first. A copy may lack the card that asks for E5's prompt."""
    own = _prompt(folder)
    prompts = [own] if own else [_E5_PROMPT, ""] if _is_e5(folder, model if commit else "") else ["", _E5_PROMPT]
    return [_encoder_in(folder, commit, model, name, prompt) for prompt in prompts for name in weights_in(folder)]


def _encoder_in(folder: Path, commit: str | None, model: str, weights: str, prompt: str) -> Encoder:
    encoder = Encoder(model, commit, folder, weights, _pooling(folder), prompt)
    files = (folder / name for name in (weights, "tokenizer.json", "config.json"))
    return _kept(encoder, tuple(file.stat().st_mtime_ns for file in files if file.is_file()))


@cache  # The same files are asked for by name and by commit, and are hashed and loaded once.
def _kept(encoder: Encoder, changed: tuple[int, ...]) -> Encoder:
    return encoder


def _onnx_network(file: Path) -> Callable[[np.ndarray], np.ndarray]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Short texts run faster side by side than each on several threads.
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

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


def _prompt(folder: Path) -> str:
    """The model's prompt for clustering, or else its default one."""
    settings = _settings(folder / "config_sentence_transformers.json")
    prompts = {name.lower(): text for name, text in settings.get("prompts", {}).items()}
    return prompts.get("clustering") or prompts.get((settings.get("default_prompt_name") or "").lower(), "")


def _is_e5(folder: Path, hub_name: str) -> bool:
    """The E5 models ask for their prompt on their cards, and not in their settings."""
    card = folder / MODEL_CARD
    asks = card.is_file() and b'should start with "query: "' in card.read_bytes()
    return asks or bool(re.search(r"\be5-(small|base|large)", hub_name))


def _settings(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise InputError(f"The encoder's file {file} is not JSON: {error}") from None
