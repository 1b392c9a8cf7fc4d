"""The kernel as a differentiable PyTensor expression."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type, grad_not_implemented
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from surveytopics.models.mixture import kernel, lanes
from surveytopics.models.mixture.kernel import accumulate, kernel_data
from surveytopics.models.mixture.patterns import Patterns


def pseudo_log_likelihood(
    patterns: Patterns,
    word_probabilities: pt.TensorLike,
    shares: pt.TensorLike,
    log_offsets: pt.TensorLike | None = None,
) -> pt.TensorVariable:
    """sum_d w_d log sum_j theta_dj prod_v phi_jv^x_dv, for a `pm.Potential`.

    Shapes are as in `kernel.expect`: (topics, words), (cells, topics) and (patterns, topics).
    """
    # Shared variables keep the data and their sizes out of the compiled code, which can then be reused.
    data = [pytensor.shared(array) for array in kernel_data(patterns.counts, patterns.weights, patterns.cells)]
    parameters = (word_probabilities, shares, np.empty((0, 0)) if log_offsets is None else log_offsets)
    node = PseudoLikelihood().make_node(*data, *(pt.as_tensor(value).astype("float64") for value in parameters))
    return pt.as_tensor(node.outputs[0])


@numba.njit(error_model="numpy")
def _value_and_gradients(
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    word_probabilities: np.ndarray,
    shares: np.ndarray,
    log_offsets: np.ndarray,
) -> tuple[np.ndarray, ...]:
    phi, by_offset = np.ascontiguousarray(word_probabilities), np.empty(log_offsets.shape)
    shares, log_offsets = np.ascontiguousarray(shares), np.ascontiguousarray(log_offsets)
    rows = indptr, indices, counts, weights, cells
    value, by_word, by_share = accumulate(rows, phi, shares, log_offsets, by_offset)
    _divide(by_word, phi)
    _divide(by_share, shares)
    for d in range(by_offset.shape[0]):
        for j in range(by_offset.shape[1]):
            by_offset[d, j] *= weights[d]
    return np.array(value), by_word, by_share, by_offset


@numba.njit(error_model="numpy")
def _divide(counts: np.ndarray, parameters: np.ndarray) -> None:
    """Turn the gradient by the logarithms into that by the parameters. The sum spares a parameter of 0 a branch."""
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            counts[row, column] /= parameters[row, column] + 1e-300


class PseudoLikelihood(Op):
    """One pass over the data gives the value and, as further outputs, its gradients by the last three inputs."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value) for value in inputs]
        shapes = [(), *(tensor.type.shape for tensor in tensors[5:])]
        return Apply(self, tensors, [pt.tensor(dtype="float64", shape=shape) for shape in shapes])

    def infer_shape(self, node: Apply, shapes: Sequence[tuple]) -> list[tuple]:
        return [(), *shapes[5:]]

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], outputs: list[list[Any]]) -> None:
        for output, value in zip(outputs, _value_and_gradients(*inputs), strict=True):
            output[0] = value

    def connection_pattern(self, node: object) -> list[list[bool]]:
        return [[position >= 5] * 4 for position in range(8)]

    def pullback(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], cotangents: Sequence[Variable]
    ) -> list[Variable]:
        if any(cotangent.type != disconnected_type for cotangent in cotangents[1:]):
            gradients = [grad_not_implemented(self, position, inputs[position]) for position in (5, 6, 7)]
        else:
            gradients = [pt.mul(cotangents[0], gradient) for gradient in outputs[1:]]
        return [disconnected_type() for _ in range(5)] + gradients


@register_funcify_default_op_cache_key(PseudoLikelihood)
def _funcify(op: PseudoLikelihood, **_: Any) -> tuple[Callable, int]:
    """PyTensor's cache knows an operation by name alone. A hash of the source keeps it from running old code."""

    def compiled(*inputs: np.ndarray) -> tuple:
        return _value_and_gradients(*inputs)

    source = b"".join(Path(file).read_bytes() for file in (__file__, kernel.__file__, lanes.__file__))
    return numba_njit(compiled), int(hashlib.sha256(source).hexdigest(), 16)
