"""One transition of a chain: a trajectory, then the moves that the hierarchical model needs besides."""

from typing import NamedTuple

import numba
import numpy as np

from surveytopics.models.hmc.density import Point, Target, evaluate
from surveytopics.models.hmc.sparse_groups import SparseGroups, slice_effects
from surveytopics.models.hmc.trajectory import STAGES, Metric, follow
from surveytopics.models.mixture.lanes import LANES, internal, load, store

DIVERGENCE = 1000.0  # the error in the energy at which Stan and PyMC call a trajectory divergent
STATISTICS = ("divergences", "energy", "lp", "n_steps", "step_size", "acceptance_rate")


class Variances(NamedTuple):
    """The inverse-gamma variances of the random effects."""

    owners: np.ndarray  # (effects, topics - 1), the variance of each coefficient; -1 for a fixed effect
    first_rows: np.ndarray  # (factors,), where each one's levels begin
    shape: float
    scale: float


class State(NamedTuple):
    point: Point
    spare: Point
    precisions: np.ndarray  # (effects, width)
    variances: np.ndarray


class Pace(NamedTuple):
    step_size: float
    duration: float  # a trajectory's mean length, in the metric's standard deviations
    most_steps: int
    target_accept: float
    adaptation: float  # how far the log step size follows each acceptance rate; 0 after warm-up


class Block(NamedTuple):
    """Room for successive draws."""

    phi: np.ndarray  # (draws, topics, words)
    shares: np.ndarray  # (draws, topics), the weighted mean of theta
    effects: np.ndarray  # (draws, effects, topics)
    variances: np.ndarray  # (draws, factors, topics), 0 for the reference topic
    statistics: np.ndarray  # (draws, STATISTICS), over the transitions since the last draw


@numba.njit(cache=True, nogil=True, error_model="numpy")
def advance(
    target: Target,
    variances: Variances,
    groups: SparseGroups,
    metric: Metric,
    state: State,
    pace: Pace,
    block: Block,
    thinning: int,
    rng: np.random.Generator,
) -> float:
    """Fill the block, with `thinning` transitions for each draw. Gives the last step size."""
    point, spare, precisions, step_size = state.point, state.spare, state.precisions, pace.step_size
    value = evaluate(target, point, metric.shapes, precisions, np.bool_(True))
    for draw in range(len(block.shares)):
        statistics = block.statistics[draw]
        statistics.fill(0.0)
        for _ in range(thinning):
            # Lengths vary, or a trajectory could bring some coordinate back to its start every time.
            size = step_size * (0.8 + 0.4 * rng.random())
            steps = min(int(pace.duration * (0.5 + rng.random()) / size) + 1, pace.most_steps)
            reached, before, after = follow(target, metric, precisions, point, spare, size, steps, rng)
            error = (after - reached) - (before - value)
            diverged = not -np.inf < error < DIVERGENCE
            acceptance = 0.0 if diverged else min(1.0, np.exp(-error))
            statistics[1] = before - value
            if rng.random() < acceptance:
                _copy(spare, point)
                value, statistics[1] = reached, after - reached
            step_size *= np.exp(pace.adaptation * (acceptance - pace.target_accept))
            statistics[0] += diverged
            statistics[3] += STAGES * steps / thinning
            statistics[5] += acceptance / thinning

            if len(groups.directions):
                slice_effects(target, groups, point, precisions, rng)
            for owner in range(len(state.variances)):
                _draw_variance(variances, state, owner, rng)
            if len(groups.directions) or len(state.variances):
                _centre(point.effects, target.topics)
                value = evaluate(target, point, metric.shapes, precisions, np.bool_(True))
            for owner in range(len(state.variances)):
                value = _rescale(target, variances, metric, state, owner, value, rng)
        statistics[2], statistics[4] = value, step_size
        _record(target, variances, state, block, draw)
    return step_size


@internal
def _copy(source: Point, copy: Point) -> None:
    """What the next trajectory and the record need."""
    tables = (
        (source.words, copy.words),
        (source.effects, copy.effects),
        (source.word_gradient, copy.word_gradient),
        (source.effect_gradient, copy.effect_gradient),
        (source.phi, copy.phi),
        (source.theta, copy.theta),
        (source.cell_counts, copy.cell_counts),
    )
    for table, copied in tables:
        for at in range(0, table.size, LANES):
            store(copied, at, load(table, at))


@internal
def _centre(effects: np.ndarray, topics: int) -> None:
    """A row's level does not matter, and would wander off."""
    for row in range(len(effects)):
        for j in range(topics):
            effects[row, j] -= effects[row, topics - 1]


@internal
def _draw_variance(variances: Variances, state: State, owner: int, rng: np.random.Generator) -> None:
    """The conjugate draw, given the random effects."""
    effects, (rows, reference) = state.point.effects, variances.owners.shape
    shape, scale = variances.shape, variances.scale
    for row in range(rows):
        for j in range(reference):
            if variances.owners[row, j] == owner:
                shape, scale = shape + 0.5, scale + (effects[row, j] - effects[row, reference]) ** 2 / 2
    _set_variance(variances, state, owner, scale / rng.standard_gamma(shape))


@internal
def _set_variance(variances: Variances, state: State, owner: int, variance: float) -> None:
    state.variances[owner] = variance
    for row in range(variances.owners.shape[0]):
        for j in range(variances.owners.shape[1]):
            if variances.owners[row, j] == owner:
                state.precisions[row, j] = 1 / variance


@internal
def _rescale(
    target: Target,
    variances: Variances,
    metric: Metric,
    state: State,
    owner: int,
    value: float,
    rng: np.random.Generator,
) -> float:
    """A Metropolis step that stretches the random effects with their sd. It mixes where the conjugate draw does not.

    The effects must be centred. The stretch's Jacobian cancels the change in their normal density's constant.
    """
    owners, spare, old, owned = variances.owners, state.spare, state.variances[owner], 0
    for row in range(owners.shape[0]):
        for j in range(owners.shape[1]):
            owned += owners[row, j] == owner
    stretch = np.exp(rng.standard_normal() * 2.5 / np.sqrt(owned + 4))
    _copy(state.point, spare)
    for row in range(owners.shape[0]):
        for j in range(owners.shape[1]):
            if owners[row, j] == owner:
                spare.effects[row, j] *= stretch
    new = old * stretch**2
    _set_variance(variances, state, owner, new)
    reached = evaluate(target, spare, metric.shapes, state.precisions, np.bool_(True))
    prior_gain = variances.shape * np.log(old / new) + variances.scale * (1 / old - 1 / new)
    if np.log(rng.random()) < reached - value + prior_gain:
        _copy(spare, state.point)
        return reached
    _set_variance(variances, state, owner, old)
    return value


@internal
def _record(target: Target, variances: Variances, state: State, block: Block, draw: int) -> None:
    point = state.point
    for j in range(target.topics):
        for v in range(len(point.phi)):
            block.phi[draw, j, v] = point.phi[v, j]
        for row in range(len(point.effects)):
            block.effects[draw, row, j] = point.effects[row, j] - point.effects[row, target.topics - 1]
        share, weight = 0.0, 0.0
        for cell in range(len(point.theta)):
            share, weight = share + target.cell_weights[cell] * point.theta[cell, j], weight + target.cell_weights[cell]
        block.shares[draw, j] = share / weight
    for factor, row in enumerate(variances.first_rows):
        for j in range(target.topics - 1):
            block.variances[draw, factor, j] = state.variances[variances.owners[row, j]]
