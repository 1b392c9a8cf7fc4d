"""The log density of the paper's models, and its gradient, in the coordinates in which the sampler moves.

Tables have a column for each topic, padded to whole vectors (see `lanes`).

**Words.** phi_j is g_j / S_j, where S_j = sum_v g_jv is given a gamma distribution of its own. Each g has a coordinate:

    g = (u / 4)^2 exp(-TAIL / (eta u)),    u = x + sqrt(1 + x^2)

Given the answers' topics the g are independent gamma variables, and x is then nearly normal with a spread of 1,
whatever eta and the word's count are.

**Shares.** theta is the softmax of a design matrix times the effects. Each topic has a column of effects, and the
paper's coefficients are its differences from the last column. The model without covariates has only an intercept.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import wrightomega

from surveytopics.models.hmc.likelihood import Tokens, add_counts
from surveytopics.models.mixture.lanes import (
    LANES,
    add_up,
    exp,
    internal,
    load,
    maximum,
    spread,
    sqrt,
    store,
    weighted_log_sum,
)

TAIL = 1.25
_at = np.uint64


class Target(NamedTuple):
    """The data and the priors."""

    tokens: Tokens
    topics: int
    is_topic: np.ndarray  # (width,), 0 in the padding
    eta: float
    alpha: (
        np.ndarray
    )  # (width,); 0 in the padding, and with covariates, where the effects' normal priors take its place
    design: tuple[np.ndarray, np.ndarray, np.ndarray]  # (cells, effects) as indptr, indices and values
    cell_weights: np.ndarray


class Point(NamedTuple):
    """A position, and what `evaluate` finds there."""

    words: np.ndarray  # (words, width), the x
    effects: np.ndarray  # (effects, width)
    word_gradient: np.ndarray
    effect_gradient: np.ndarray
    phi: np.ndarray  # (words, width)
    theta: np.ndarray  # (cells, width)
    cell_counts: np.ndarray  # (cells, width), the expected weight of each topic
    slopes: np.ndarray  # (words, width), d log g / dx
    sums: np.ndarray  # (1, width), the S
    room: np.ndarray  # (1, width), to work in


def word_coordinates(gammas: np.ndarray, eta: float) -> np.ndarray:
    """The x of the given g."""
    u = TAIL / (2 * eta) / wrightomega(np.log(TAIL / (2 * eta)) - np.log(16 * gammas) / 2)
    return (u - 1 / u) / 2


@internal
def evaluate(target: Target, point: Point, shapes: np.ndarray, precisions: np.ndarray, with_value: bool) -> float:
    """Fill in the point from its position. Gives the log density up to a constant, or a part unless `with_value`.

    `shapes` are those of the gamma distributions of S. `precisions` are those of the effects' priors.
    """
    _word_probabilities(target, point)
    value = _shares(target, point)
    point.word_gradient.fill(0.0)
    point.cell_counts.fill(0.0)
    counts = point.word_gradient, point.cell_counts
    value += add_counts(target.tokens, point.phi, point.theta, *counts, point.room, with_value)
    value += _effect_gradient(target, point, precisions)
    _word_gradient(target, point, shapes)
    if with_value:
        value += _word_prior(target, point, shapes)
    return value


@internal
def _word_probabilities(target: Target, point: Point) -> None:
    x, phi, slopes, tail = point.words, point.phi, point.slopes, TAIL / target.eta
    width = x.shape[1]
    for block in range(0, width, LANES):
        total = spread(0.0)
        for at in range(block, x.size, width):
            position = load(x, at)
            root = sqrt(position * position + 1.0)
            u, fall = root + position, (root - position) * tail  # the difference is 1 / u
            gamma = u * u * exp(-np.log(16.0) - fall)
            store(phi, at, gamma)
            store(slopes, at, (fall + 2.0) / root)
            total += gamma
        store(point.sums, block, total)
        inverse = 1.0 / total
        for at in range(block, x.size, width):
            store(phi, at, load(phi, at) * inverse)


@internal
def _word_gradient(target: Target, point: Point, shapes: np.ndarray) -> None:
    """Turn the gradient by log phi, without the prior's part, into the whole gradient by x."""
    x, gradient, tail = point.words, point.word_gradient, TAIL / target.eta
    words, width = x.shape
    for block in range(0, width, LANES):
        rate = load(point.sums, block) - load(shapes, block) + words * target.eta
        for at in range(block, x.size, width):
            rate += load(gradient, at)
        is_topic = load(target.is_topic, block)
        for at in range(block, x.size, width):
            position, slope = load(x, at), load(point.slopes, at)
            by_log_gamma = load(gradient, at) + target.eta - rate * load(point.phi, at)
            square = position * position + 1.0
            by_slope = (position * slope + tail * (sqrt(square) - position)) / (square * slope)
            store(gradient, at, (slope * by_log_gamma - by_slope) * is_topic)


@internal
def _word_prior(target: Target, point: Point, shapes: np.ndarray) -> float:
    """The Dirichlet's density of log phi, that of log S, and the Jacobian."""
    present = np.empty(point.phi.shape)
    for block in range(0, present.shape[1], LANES):
        for at in range(block, present.size, present.shape[1]):
            store(present, at, load(target.is_topic, block))
    value = target.eta * weighted_log_sum(present.ravel(), point.phi.ravel())
    value += weighted_log_sum(present.ravel(), point.slopes.ravel())
    for j in range(target.topics):
        value += shapes[j] * np.log(point.sums[0, j]) - point.sums[0, j]
    return value


@internal
def _shares(target: Target, point: Point) -> float:
    """Fill in theta. Gives the Dirichlet prior's log density of log theta."""
    (indptr, indices, values), effects, theta = target.design, point.effects, point.theta
    cells, width = theta.shape
    for block in range(0, width, LANES):
        is_topic = load(target.is_topic, block)
        for cell in range(cells):
            logits = spread(0.0)
            for k in range(_at(indptr[cell]), _at(indptr[cell + 1])):
                logits += values[k] * load(effects, indices[k] * width + block)
            store(theta, cell * width + block, 0.0 - maximum(0.0 - logits, spread(-700.0)))
        for at in range(block, theta.size, width):
            store(theta, at, exp(load(theta, at)) * is_topic)
    for row in range(0, theta.size, width):
        total = spread(0.0)
        for block in range(0, width, LANES):
            total += load(theta, row + block)
        inverse = 1 / add_up(total)
        for block in range(0, width, LANES):
            store(theta, row + block, load(theta, row + block) * inverse)
    value = 0.0
    for j in range(target.topics if target.alpha[0] else 0):
        value += target.alpha[j] * np.log(theta[0, j])
    return value


@internal
def _effect_gradient(target: Target, point: Point, precisions: np.ndarray) -> float:
    """Fill in the gradient by the effects. Gives the log density of their normal priors."""
    (indptr, indices, values), effects, gradient = target.design, point.effects, point.effect_gradient
    cells, width = point.theta.shape
    gradient.fill(0.0)
    prior_weight = 0.0
    for j in range(target.topics):
        prior_weight += target.alpha[j]
    for block in range(0, width, LANES):
        prior_counts = load(target.alpha, block)
        for cell in range(cells):
            at, weight = cell * width + block, target.cell_weights[cell] + prior_weight
            residual = load(point.cell_counts, at) + prior_counts - weight * load(point.theta, at)
            for k in range(_at(indptr[cell]), _at(indptr[cell + 1])):
                at = indices[k] * width + block
                store(gradient, at, load(gradient, at) + values[k] * residual)
    value, reference = 0.0, target.topics - 1
    for row in range(len(effects)):
        for j in range(reference):
            coefficient = effects[row, j] - effects[row, reference]
            value -= precisions[row, j] * coefficient**2 / 2
            gradient[row, j] -= precisions[row, j] * coefficient
            gradient[row, reference] += precisions[row, j] * coefficient
    return value
