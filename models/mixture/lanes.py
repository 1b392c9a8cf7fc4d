"""Eight floats handled as one value in numba, which does not vectorise a short loop over topics by itself.

LLVM maps the value to whatever vector registers the processor has. Positions index a contiguous array as if it were
flat, and are not checked.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # numba's own types count the typing context as an argument of each call.

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType("Lanes")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


@intrinsic
def load(typing: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8, typ=_VECTOR)

    return _lanes(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, position: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _lanes), generate


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), arguments[0], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float64), generate


@intrinsic
def add(typing: Any, left: Any, right: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, arguments: builder.fadd(*arguments)


@intrinsic
def multiply(typing: Any, left: Any, right: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda context, builder, signature, arguments: builder.fmul(*arguments)


@intrinsic
def add_up(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for step in (4, 2, 1):
            vector = builder.fadd(vector, _shuffle(builder, vector, [lane ^ step for lane in range(LANES)]))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float64(_lanes), generate


_ONE, _ROOT_HALF = (np.float64(number).view(np.uint64) for number in (1, 0.5**0.5))


@njit(error_model="numpy", fastmath={"contract", "reassoc"})
def weighted_log_sum(weights: np.ndarray, values: np.ndarray) -> float:
    """sum w log(value), for positive normal floats. numba cannot vectorise its own logarithm.

    A value is m 2^e with m within a factor of root 2 of 1, and log m is the series of 2 artanh((m - 1) / (m + 1)).
    """
    total = 0.0
    for d in range(len(weights)):
        bits = np.float64(values[d]).view(np.uint64) + (_ONE - _ROOT_HALF)
        exponent = np.int32(bits >> np.uint64(52)) - np.int32(1023)
        mantissa = np.uint64((bits & np.uint64(2**52 - 1)) + _ROOT_HALF).view(np.float64)
        ratio, series = (mantissa - 1) / (mantissa + 1), 0.0
        for power in range(19, 0, -2):
            series = series * ratio * ratio + 2 / power
        total += weights[d] * (np.int32(exponent) * np.log(2) + ratio * series)
    return total
