"""Coordinates in which NUTS moves quickly over a simplex of thousands of words. They do not change the posterior.

A point p of the simplex is g / S, with S = sum g, and S is given a Gamma(A) distribution of its own. If A is the sum
of a Dirichlet's concentrations, the g are independent gamma variables. Each has one coordinate x:

    g = SCALE * (x + sqrt(1 + x^2))^3

Like Wilson and Hilferty's cube root, this makes a gamma variable nearly normal, with a spread that hardly depends on
its shape, and it needs no exponential. Its left tail is too heavy for concentrations under 1, which take g = exp(x).
"""

from collections.abc import Sequence

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph.basic import Variable

from surveytopics.models.nuts.coordinates import Coordinates, constant_of_any_size
from surveytopics.models.nuts.numba_op import NumbaOp

SCALE = 0.03
_BLOCK = 64  # factors that share one logarithm
_compile = numba.njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract", "arcp"})


class GammaCoordinates(Coordinates):
    """A transform for `pm.Dirichlet`, on a vector or on the rows of a matrix.

    `concentration` broadcasts against the variable. `counts`, one for each row, is a guess at how many observations
    the row explains: the closer, the more independent the coordinates are in the posterior.
    """

    name = "gamma"
    ndim_supp = 1

    def __init__(self, concentration: np.ndarray, counts: np.ndarray | float = 0.0) -> None:
        self.is_cubic = bool(concentration.min() >= 1)
        self.is_flat = bool((concentration == 1).all())
        self.total = constant_of_any_size(
            concentration.sum(axis=-1) + counts, (None if concentration.ndim == 2 else 1,)
        )
        self.constants = (self.total,)

    def forward(self, value: pt.TensorVariable, *inputs: Variable) -> pt.TensorVariable:
        log_gamma = pt.log(value * (self.total[:, None] if value.ndim == 2 else self.total[0]))
        return pt.sinh((log_gamma - np.log(SCALE)) / 3) if self.is_cubic else log_gamma

    def backward(self, value: pt.TensorVariable, *inputs: Variable) -> pt.TensorVariable:
        point = self._apply(value)[0]
        return point if value.ndim == 2 else point[0]

    def log_jac_det(self, value: pt.TensorVariable, *inputs: Variable) -> pt.TensorVariable:
        """The log Jacobian of (p, S) and the log density of S, the latter without its constant."""
        by_row = self._apply(value)[1]
        return by_row if value.ndim == 2 else by_row[0]

    def _apply(self, value: pt.TensorVariable) -> list[pt.TensorVariable]:
        return _ToSimplex().outputs(pt.atleast_2d(value), self.total, np.array([self.is_cubic]))


@_compile
def _to_simplex(coordinates: np.ndarray, total: np.ndarray, is_cubic: np.ndarray) -> tuple[np.ndarray, ...]:
    x = np.ascontiguousarray(coordinates)
    rows, size = x.shape
    point, slopes, log_jacobian, sums = np.empty(x.shape), np.empty(x.shape), np.zeros(rows), np.empty(rows)
    for j in range(rows):
        g, slope = point[j], slopes[j]  # slope is d log g / dx
        if is_cubic[0]:
            for v in range(size):
                root = np.sqrt(1 + x[j, v] * x[j, v])
                base = x[j, v] + root
                g[v], slope[v] = SCALE * base * base * base, 3 / root
        else:
            for v in range(size):
                g[v], slope[v] = np.exp(x[j, v]), 1.0
        for first in range(0, size, _BLOCK):
            block = range(np.uint64(first), np.uint64(min(first + _BLOCK, size)))
            product = 1.0
            for v in block:
                product *= g[v] * slope[v]
            if is_cubic[0] and 1e-150 < product < 1e150:
                log_jacobian[j] += np.log(product)
            else:
                for v in block:
                    log_jacobian[j] += np.log(g[v] * slope[v]) if is_cubic[0] else x[j, v]
        whole = 0.0
        for v in range(size):
            whole += g[v]
        for v in range(size):
            g[v] /= whole
        sums[j] = whole
        log_jacobian[j] += (total[j] - size) * np.log(whole) - whole
    return point, log_jacobian, slopes, sums


@_compile
def _pull_back(
    coordinates: np.ndarray,
    total: np.ndarray,
    is_cubic: np.ndarray,
    point: np.ndarray,
    slopes: np.ndarray,
    sums: np.ndarray,
    by_point: np.ndarray,
    by_jacobian: np.ndarray,
) -> tuple[np.ndarray]:
    x, by_p = np.ascontiguousarray(coordinates), np.ascontiguousarray(by_point)
    rows, size = x.shape
    gradient, bend = np.empty(x.shape), 1 / 9 if is_cubic[0] else 0.0
    for j in range(rows):
        weight = by_jacobian[j]
        shift = weight * (total[j] - size - sums[j])
        for v in range(size):
            shift -= point[j, v] * by_p[j, v]
        for v in range(size):
            slope = slopes[j, v]
            gradient[j, v] = slope * (point[j, v] * (by_p[j, v] + shift) + weight * (1 - bend * x[j, v] * slope))
    return (gradient,)


class _PullBack(NumbaOp):
    function = staticmethod(_pull_back)
    shaped_like = (0,)


class _ToSimplex(NumbaOp):
    function = staticmethod(_to_simplex)
    shaped_like = (0, 1, 0, 1)

    def connection_pattern(self, node: object) -> list[list[bool]]:
        return [[True] * 4, [False] * 4, [False] * 4]

    def pullback(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], cotangents: Sequence[Variable]
    ) -> list[Variable]:
        point, _, slopes, sums = outputs
        by_point, by_jacobian = (
            pt.zeros_like(output) if cotangent.type == disconnected_type else cotangent
            for output, cotangent in zip(outputs[:2], cotangents, strict=False)
        )
        (gradient,) = _PullBack().outputs(*inputs, point, slopes, sums, by_point, by_jacobian)
        return [gradient, disconnected_type(), disconnected_type()]
