"""A row of single-precision floats, one for each topic, handled as one value in numba.

LLVM maps a row to whatever vector registers the processor has. Rows are padded to a width of 16, 32, 64 and so on, and
a padding topic has an alpha of 0, so it never gets a token. A kernel is compiled for each width, which it reads from
the type of its `Width` argument. Arrays come from `zeros` or `padded`, and indices are not checked.
"""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types

intrinsic: Any = extending.intrinsic  # numba's own types count the typing context as an argument of each call.

type Width = tuple[int, ...]  # one item for each 16 floats
NARROWEST, _CACHE_LINE = 16, 64
_INT = ir.IntType(32)


def padded_size(topics: int) -> int:
    return max(NARROWEST, 1 << (topics - 1).bit_length())


def width_for(topics: int) -> Width:
    return (0,) * (padded_size(topics) // NARROWEST)


def zeros(rows: int, topics: int, dtype: type = np.float32) -> np.ndarray:
    """Padded rows that each start a cache line."""
    size = rows * padded_size(topics) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(rows, -1)


def padded(values: np.ndarray) -> np.ndarray:
    """A copy of (rows, topics) values, or of one row's."""
    values = np.atleast_2d(values)
    rows = zeros(*values.shape)
    rows[:, : values.shape[1]] = values
    return rows


class _Row(types.Type):
    def __init__(self, size: int) -> None:
        super().__init__(f"Row{size}")
        self.size, self.vector = size, ir.VectorType(ir.FloatType(), size)


@extending.register_model(_Row)
class _RowModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, row: _Row) -> None:
        super().__init__(manager, row, row.vector)


def _integers(values: Iterable[int]) -> Any:
    values = list(values)
    return ir.Constant(ir.VectorType(_INT, len(values)), values)


def _spread(builder: Any, number: Any, size: int) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(number.type, size), None), number, _INT(0))
    return builder.shuffle_vector(first, first, _integers([0] * size))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [arguments[1]], source_etype=vector)


@intrinsic
def load(typing: Any, array: Any, index: Any, width: Any) -> Any:
    row = _Row(NARROWEST * len(width))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, row.vector), align=4, typ=row.vector)

    return (row(array, types.intp, width), generate) if array.dtype == types.float32 else None


@intrinsic
def store(typing: Any, array: Any, index: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, row.vector), align=4)

    return (types.void(array, types.intp, row), generate) if array.dtype == types.float32 else None


@intrinsic
def accumulate(typing: Any, array: Any, index: Any, row: Any) -> Any:
    """Add to a row of double precision, for sums too long for single."""
    doubles = ir.VectorType(ir.DoubleType(), row.size)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, doubles)
        summed = builder.fadd(builder.load(address, align=8, typ=doubles), builder.fpext(arguments[2], doubles))
        builder.store(summed, address, align=8)

    return (types.void(array, types.intp, row), generate) if array.dtype == types.float64 else None


def _elementwise(instruction: Any) -> Any:
    """An operation on two rows, or on a row and a number."""

    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        row = left if isinstance(left, _Row) else right

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            sides = (side if side.type == row.vector else _spread(builder, side, row.size) for side in arguments)
            return instruction(builder, *sides)

        return row(*(side if side == row else types.float32 for side in (left, right))), generate

    return apply


def _overload(symbols: list[Any], instruction: Any) -> None:
    apply = _elementwise(instruction)

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        if isinstance(left, _Row) or isinstance(right, _Row):
            return lambda left, right: apply(left, right)
        return None

    for symbol in symbols:
        extending.overload(symbol)(choose)


_overload([operator.add, operator.iadd], ir.IRBuilder.fadd)
_overload([operator.sub], ir.IRBuilder.fsub)
_overload([operator.mul], ir.IRBuilder.fmul)
_overload([operator.truediv], ir.IRBuilder.fdiv)
maximum = _elementwise(lambda builder, left, right: builder.select(builder.fcmp_ordered(">", left, right), left, right))


@intrinsic
def total(typing: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            halves = (builder.shuffle_vector(vector, vector, _integers(range(at, at + half))) for at in (0, half))
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, _INT(0))

    return types.float32(row), generate


@intrinsic
def quantile(typing: Any, row: Any, fraction: Any) -> Any:
    """How many of the row's running sums are at most `fraction` of the last. It takes no branch."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, size = arguments[0], row.size
        for step in (2**power for power in range(size.bit_length() - 1)):
            # Shifting in zeros would compile to vexpand, which is ten times slower on AMD's processors.
            rotated = builder.shuffle_vector(sums, sums, _integers((k - step) % size for k in range(size)))
            kept = ir.Constant(row.vector, [float(k >= step) for k in range(size)])
            sums = builder.fadd(sums, builder.fmul(rotated, kept, flags=["contract"]), flags=["contract"])
        last = builder.shuffle_vector(sums, sums, _integers([size - 1] * size))
        below = builder.fcmp_ordered("<=", sums, builder.fmul(last, _spread(builder, arguments[1], size)))
        count = builder.ctpop(builder.bitcast(below, ir.IntType(size)))
        return builder.zext(count, _INT) if size < _INT.width else builder.trunc(count, _INT)

    return types.int32(row, types.float32), generate
