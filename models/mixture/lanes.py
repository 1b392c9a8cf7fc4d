"""Eight floats handled as one value in numba, which does not vectorise a short loop over topics by itself.

LLVM maps the value to whatever vector registers the processor has. Positions index a contiguous array as if it were
flat, and are not checked.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # numba's own types count the typing context as an argument of each call.

# For functions that only compiled code calls, which are quicker to compile.
_INTERNAL: dict = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
internal, inlined = njit(fastmath={"contract"}, **_INTERNAL), njit(forceinline=True, **_INTERNAL)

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


def _elementwise(instruction: str) -> Any:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return _lanes(_lanes, _lanes), generate

    return apply


def _overload(symbols: list[Any], apply: Any) -> None:
    """Give the lanes an arithmetic operator, of which one side may be a float."""

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        if left == _lanes and right == _lanes:
            return lambda left, right: apply(left, right)
        if left == _lanes:
            return lambda left, right: apply(left, spread(right))
        if right == _lanes:
            return lambda left, right: apply(spread(left), right)
        return None

    for symbol in symbols:
        extending.overload(symbol)(choose)


add, multiply = _elementwise("fadd"), _elementwise("fmul")
_overload([operator.add, operator.iadd], add)
_overload([operator.sub, operator.isub], _elementwise("fsub"))
_overload([operator.mul, operator.imul], multiply)
_overload([operator.truediv], _elementwise("fdiv"))


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), *arguments[::-1])

    return _lanes(_lanes, _lanes), generate


@intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f64"), arguments)

    return _lanes(_lanes), generate


@intrinsic
def _low_bits_as_exponent(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), LANES)
        shifted = builder.shl(builder.bitcast(arguments[0], whole), ir.Constant(whole, [52] * LANES))
        return builder.bitcast(shifted, _VECTOR)

    return _lanes(_lanes), generate


_ROUNDING = 1.5 * 2**52 + 1023  # adding it leaves the nearest whole number, plus the exponent's bias, in the low bits
_TAYLOR = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


@inlined
def exp(value: Any) -> Any:
    """To 13 digits, for values up to 700. Those under -700 count as -700."""
    value = maximum(value, spread(-700.0))
    rounded = value * (1 / np.log(2)) + _ROUNDING
    rest, series = value - (rounded - _ROUNDING) * np.log(2), spread(0.0)
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    return series * _low_bits_as_exponent(rounded)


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
