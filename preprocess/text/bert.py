"""BERT's forward pass in NumPy, so that the small encoders run from their safetensors file without PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from scipy.special import ndtr, softmax


def obstacle(file: Path, config: dict[str, Any]) -> str:
    """Why `Bert` cannot run this model, or nothing if it can."""
    positions = config.get("position_embedding_type", "absolute")
    if (config.get("model_type"), config.get("hidden_act"), positions) != ("bert", "gelu", "absolute"):
        return "its config.json does not describe a plain BERT"
    with safe_open(file, "numpy") as stored:
        names = stored.keys()
        if odd := {stored.get_slice(name).get_dtype() for name in names} - {"F16", "F32", "F64", "I32", "I64"}:
            return f"its weights are stored as {min(odd)}"
    if not any(name.removeprefix("bert.") == "embeddings.LayerNorm.weight" for name in names):
        return "its weights have other names than BERT's usual ones, such as LayerNorm.gamma for LayerNorm.weight"
    return ""


class Bert:
    def __init__(self, file: Path, config: dict[str, Any]) -> None:
        with safe_open(file, "numpy") as stored:
            self.weights = {
                name.removeprefix("bert."): stored.get_tensor(name).astype(np.float32, copy=False)
                for name in stored.keys()  # noqa: SIM118
            }
        self.layers, self.heads = config["num_hidden_layers"], config["num_attention_heads"]
        self.epsilon = config["layer_norm_eps"]

    def __call__(self, tokens: np.ndarray) -> np.ndarray:
        """The last layer (texts, length, width) for the tokens (texts, length), which have no padding."""
        texts, length = tokens.shape
        state = (
            self.weights["embeddings.word_embeddings.weight"][tokens]
            + self.weights["embeddings.position_embeddings.weight"][:length]
            + self.weights["embeddings.token_type_embeddings.weight"][0]
        )
        state = self._normalise(state.reshape(texts * length, -1), "embeddings")
        for number in range(self.layers):
            layer = f"encoder.layer.{number}"
            attended = self._linear(self._attend(state, layer, texts), f"{layer}.attention.output.dense")
            state = self._normalise(state + attended, f"{layer}.attention.output")
            inner = self._linear(state, f"{layer}.intermediate.dense")
            inner *= ndtr(inner)
            state = self._normalise(state + self._linear(inner, f"{layer}.output.dense"), f"{layer}.output")
        return state.reshape(texts, length, -1)

    def _attend(self, state: np.ndarray, layer: str, texts: int) -> np.ndarray:
        width = state.shape[1] // self.heads
        query, key, value = (
            self._linear(state, f"{layer}.attention.self.{part}").reshape(texts, -1, self.heads, width).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        attention = softmax(query @ key.swapaxes(2, 3) * width**-0.5, axis=-1)
        return (attention @ value).swapaxes(1, 2).reshape(state.shape)

    def _linear(self, state: np.ndarray, name: str) -> np.ndarray:
        return state @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def _normalise(self, state: np.ndarray, name: str) -> np.ndarray:
        state = state - state.mean(axis=1, keepdims=True)
        state /= np.sqrt(np.square(state).mean(axis=1, keepdims=True) + self.epsilon)
        return state * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]
