"""One Hamiltonian trajectory, accepted or rejected as a whole."""

from typing import NamedTuple

import numpy as np

from surveytopics.models.hmc.density import Point, Target, evaluate
from surveytopics.models.mixture.lanes import LANES, add_up, internal, load, spread, store

# The three-stage integrator of Blanes, Casas and Sanz-Serna (2014). With thousands of coordinates it keeps the energy
# far better than three leapfrog steps do.
STAGES = 3
_KICK, _DRIFT = 0.11888010966548, 0.29619504261126
_KICKS, _DRIFTS = (2 * _KICK, 0.5 - _KICK, 0.5 - _KICK), (_DRIFT, 1 - 2 * _DRIFT, _DRIFT)


class Metric(NamedTuple):
    """Scales from the information that the answers would hold if their topics were known. The words' is 1."""

    shapes: np.ndarray  # (width,), see `evaluate`
    fixed: np.ndarray  # (terms, effects, width): how the fixed effects move with each of the effects' momenta
    information: np.ndarray  # (effects, width), that of each level of a random effect


@internal
def follow(
    target: Target,
    metric: Metric,
    precisions: np.ndarray,
    start: Point,
    end: Point,
    step_size: float,
    steps: int,
    rng: np.random.Generator,
) -> tuple[float, float, float]:
    """Move from `start`, which has been evaluated, and fill in `end`.

    Gives the log density at the end, and the kinetic energy at the start and at the end.
    """
    for_words, for_effects = np.zeros(start.words.shape), np.zeros(start.effects.shape)
    for momenta in (for_words, for_effects):
        for row in range(len(momenta)):
            for j in range(target.topics):
                momenta[row, j] = rng.standard_normal()
    scales = _scales(target, metric, precisions)
    before, value, here = _kinetic(for_words) + _kinetic(for_effects), 0.0, start
    for stage in range(STAGES * steps):
        kick, drift = step_size * (_KICKS[stage % STAGES] if stage else _KICK), step_size * _DRIFTS[stage % STAGES]
        _move_words(here, end, for_words, kick, drift)
        _move_effects(metric, scales, here, end, for_effects, kick, drift)
        value, here = evaluate(target, end, metric.shapes, precisions, stage == STAGES * steps - 1), end
    _move_words(end, end, for_words, step_size * _KICK, 0.0)
    _move_effects(metric, scales, end, end, for_effects, step_size * _KICK, 0.0)
    return value, before, _kinetic(for_words) + _kinetic(for_effects)


@internal
def _scales(target: Target, metric: Metric, precisions: np.ndarray) -> np.ndarray:
    """Those of the random effects follow their prior, which is drawn anew between trajectories."""
    scales, reference = np.zeros(precisions.shape), target.topics - 1
    for row in range(len(scales)):
        total = 0.0
        for j in range(target.topics):
            precision = precisions[row, j] if j < reference else total
            total += precision
            scales[row, j] = 1.0 if row < len(metric.fixed) else 1 / np.sqrt(metric.information[row, j] + precision)
    return scales


@internal
def _kinetic(momenta: np.ndarray) -> float:
    total = spread(0.0)
    for at in range(0, momenta.size, LANES):
        total += load(momenta, at) * load(momenta, at)
    return add_up(total) / 2


@internal
def _move_words(here: Point, there: Point, momenta: np.ndarray, kick: float, drift: float) -> None:
    for at in range(0, momenta.size, LANES):
        momentum = load(momenta, at) + kick * load(here.word_gradient, at)
        store(momenta, at, momentum)
        store(there.words, at, load(here.words, at) + drift * momentum)


@internal
def _move_effects(
    metric: Metric, scales: np.ndarray, here: Point, there: Point, momenta: np.ndarray, kick: float, drift: float
) -> None:
    terms, rows, width = metric.fixed.shape
    for block in range(0, width, LANES):
        for row in range(rows):
            at = row * width + block
            force = load(here.effect_gradient, at) if row >= terms else spread(0.0)
            for term in range(terms):
                force += load(metric.fixed, term * rows * width + at) * load(here.effect_gradient, term * width + block)
            store(momenta, at, load(momenta, at) + kick * load(scales, at) * force)
        for row in range(rows):
            at = row * width + block
            velocity = load(scales, at) * load(momenta, at) if row >= terms else spread(0.0)
            for other in range(block, momenta.size if row < terms else 0, width):
                velocity += load(metric.fixed, row * rows * width + other) * load(scales, other) * load(momenta, other)
            store(there.effects, at, load(here.effects, at) + drift * velocity)
