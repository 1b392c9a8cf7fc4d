"""Coordinates that make NUTS efficient. None changes the posterior."""

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.graph.basic import Variable


class Coordinates(Transform):
    """A transform that depends on the data. PyMC lets it hold only constants, which `density` turns into arguments."""

    constants: tuple[pt.TensorConstant, ...]


def constant_of_any_size(array: np.ndarray, shape: tuple[int | None, ...]) -> pt.TensorConstant:
    """PyTensor would put the size in the type, from where it spreads through the graph and into the compiled code."""
    constant = pt.constant(np.ascontiguousarray(array, dtype=np.float64))
    constant.type = pt.TensorType("float64", shape)
    return constant


class LevelCoordinates(Coordinates):
    """For fixed effects, (terms, topics): each intercept is replaced by the log of the topic's mean odds over cells.

    The data fix that mean whatever the other effects are, so it is nearly independent of them. It is also the one
    direction in which a vague prior lets a nearly empty topic run into a steep wall. The map is a shear.
    """

    name = "level"
    ndim_supp = 2

    def __init__(self, fixed: np.ndarray, cell_weights: np.ndarray) -> None:
        rows, row_of_cell = np.unique(fixed, axis=0, return_inverse=True)
        weights, is_intercept = np.bincount(row_of_cell, cell_weights), np.eye(fixed.shape[1], 1)
        self.constants = (
            constant_of_any_size(rows * (1 - is_intercept.T), (None, None)),
            constant_of_any_size(np.log(np.maximum(weights, 1e-300))[:, None], (None, 1)),
            constant_of_any_size(is_intercept, (None, 1)),
        )

    def forward(self, value: pt.TensorVariable, *inputs: Variable) -> pt.TensorVariable:
        return value + self._shift(value)

    def backward(self, value: pt.TensorVariable, *inputs: Variable) -> pt.TensorVariable:
        return value - self._shift(value)

    def log_jac_det(self, value: pt.TensorVariable, *inputs: Variable) -> pt.TensorVariable:
        return pt.zeros(())

    def _shift(self, effects: pt.TensorVariable) -> pt.TensorVariable:
        covariates, log_weights, is_intercept = self.constants
        return is_intercept * pt.logsumexp(log_weights + covariates @ effects, axis=0, keepdims=True)
