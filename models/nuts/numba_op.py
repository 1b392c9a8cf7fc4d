"""PyTensor operations that are written as numba functions."""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from surveytopics.models.mixture import kernel, lanes


class NumbaOp(Op):
    """A subclass names a `function` from arrays to a tuple of float arrays, and adds `pullback`."""

    __props__ = ()
    function: ClassVar[Any]
    shaped_like: ClassVar[tuple[int | None, ...]]  # for each output, the input of the same shape; None for a scalar

    def outputs(self, *inputs: Any) -> list[Any]:
        return self.make_node(*inputs).outputs

    def make_node(self, *inputs: Any) -> Apply:
        tensors = [pt.as_tensor(value) for value in inputs]
        shapes = [() if position is None else tensors[position].type.shape for position in self.shaped_like]
        return Apply(self, tensors, [pt.tensor(dtype="float64", shape=shape) for shape in shapes])

    def infer_shape(self, node: Apply, shapes: Sequence[tuple]) -> list[tuple]:
        return [() if position is None else shapes[position] for position in self.shaped_like]

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], outputs: list[list[Any]]) -> None:
        for output, value in zip(outputs, self.function(*inputs), strict=True):
            output[0] = value


def source_hash(op: NumbaOp) -> int:
    """PyTensor's cache knows an operation by name alone, and would run old machine code after an upgrade."""
    files = (__file__, inspect.getfile(type(op)), kernel.__file__, lanes.__file__)
    return int(hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest(), 16)


@register_funcify_default_op_cache_key(NumbaOp)
def _funcify(op: NumbaOp, **_: Any) -> tuple[Callable, int]:
    function = op.function

    def several_outputs(*inputs: np.ndarray) -> tuple:
        return function(*inputs)

    def one_output(*inputs: np.ndarray) -> np.ndarray:
        return function(*inputs)[0]

    return numba_njit(one_output if len(op.shaped_like) == 1 else several_outputs), source_hash(op)
