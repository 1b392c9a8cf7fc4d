"""Slice sampling of the effects of groups that have few answers in a topic.

Under a vague prior such an effect has a long flat tail beside a steep wall, which no one step size suits.
"""

from typing import NamedTuple

import numpy as np

from surveytopics.models.hmc.density import Point, Target
from surveytopics.models.hmc.likelihood import Tokens, add_counts
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.lanes import internal, weighted_log_sum

FEW_ANSWERS = 20
_REACH = 6.0  # of the inverse hyperbolic sine: log odds within 200 of the centre


class SparseGroups(NamedTuple):
    directions: np.ndarray  # (groups, terms): the change of the fixed effects that raises only this group's log odds
    is_sparse: np.ndarray  # (groups, topics)
    centres: np.ndarray  # (groups, topics), roughly the log odds at the wall
    starts: np.ndarray  # (groups + 1,), positions in `members`
    members: np.ndarray  # positions among the answers of `Tokens`


def sparse_groups(tokens: Tokens, regressors: Regressors, cell_counts: np.ndarray) -> SparseGroups:
    """The groups are everyone, each level of a fixed effect, and its reference level."""
    fixed, terms = regressors.fixed, np.eye(len(regressors.terms))
    directions, reference = [terms[0]], terms[0]
    for term in 1 + np.flatnonzero(np.isin(fixed[:, 1:], (0, 1)).all(axis=0)):
        if (fixed @ (reference - terms[term])).min() < 0:  # it overlaps the levels before it, so a factor has ended
            directions, reference = [*directions, reference], terms[0]
        directions, reference = [*directions, terms[term]], reference - terms[term]
    distinct = np.unique([*directions, reference], axis=0)
    inside = (distinct @ fixed.T) > 0
    counts = inside @ cell_counts
    kept = (counts < FEW_ANSWERS).any(axis=1) & inside.any(axis=1) & (counts.shape[1] > 1)
    counts = counts[kept]
    centres = np.log((counts + 0.5) / (counts.sum(axis=1, keepdims=True) - counts + 0.5))
    members = [np.flatnonzero(cells[tokens.cells]) for cells in inside[kept]]
    starts = np.cumsum([0, *map(len, members)])
    everyone = np.concatenate([np.zeros(0, np.int64), *members])
    return SparseGroups(distinct[kept], counts < FEW_ANSWERS, centres, starts, everyone)


@internal
def slice_effects(
    target: Target, groups: SparseGroups, point: Point, precisions: np.ndarray, rng: np.random.Generator
) -> None:
    """Draw each sparse effect in turn, given all else. The point must be evaluated before, and again afterwards."""
    weights, cells, topics = target.tokens.weights, target.tokens.cells, target.topics
    posterior, prior = np.empty((len(weights), point.phi.shape[1])), np.empty((len(weights), topics))
    counts = point.word_gradient, point.cell_counts
    add_counts(target.tokens, point.phi, point.theta, *counts, posterior, np.bool_(False))
    for d in range(len(weights)):
        scale = 1 / posterior[d].sum()
        for j in range(topics):
            posterior[d, j], prior[d, j] = scale * posterior[d, j], point.theta[cells[d], j]

    for group in range(len(groups.directions)):
        members, direction = groups.members[groups.starts[group] : groups.starts[group + 1]], groups.directions[group]
        # The likelihood is a ratio of sums of odds: the posterior's over the prior's.
        size = len(members)
        odds, powers = np.empty((topics, 2 * size)), np.empty(2 * size)
        for place in range(size):
            d = members[place]
            powers[place], powers[size + place] = weights[d], -weights[d]
            for j in range(topics):
                odds[j, place], odds[j, size + place] = posterior[d, j], prior[d, j]
        for j in range(topics):
            powers[size] -= target.alpha[j]
        for j in range(topics):
            if groups.is_sparse[group, j]:
                slope, curvature = _normal_prior(point.effects, precisions, direction, j, topics - 1)
                shift = _slice(odds, powers, j, groups.centres[group, j], slope + target.alpha[j], curvature, rng)
                for term in range(len(direction)):
                    point.effects[term, j] += shift * direction[term]
        for place in range(size):
            for j in range(topics):
                posterior[members[place], j], prior[members[place], j] = odds[j, place], odds[j, size + place]


@internal
def _normal_prior(
    effects: np.ndarray, precisions: np.ndarray, direction: np.ndarray, topic: int, reference: int
) -> tuple[float, float]:
    """The log prior's slope along the direction, and minus its curvature."""
    slope, curvature = 0.0, 0.0
    for term in range(len(direction)):
        for j in range(reference):
            change = direction[term] * ((j == topic) - (topic == reference))
            slope -= precisions[term, j] * change * (effects[term, j] - effects[term, reference])
            curvature += precisions[term, j] * change**2
    return slope, curvature


@internal
def _slice(
    odds: np.ndarray,
    powers: np.ndarray,
    topic: int,
    centre: float,
    slope: float,
    curvature: float,
    rng: np.random.Generator,
) -> float:
    """Draw a shift of one topic's log odds by Neal's (2003) shrinking window, and apply it to `odds`.

    The window is on the inverse hyperbolic sine of the log odds, where the tail is about as wide as the peak.
    """
    size = len(powers)
    others, totals = np.full(size, 1e-300), np.empty(size)
    for j in range(len(odds)):
        for place in range(size if j != topic else 0):
            others[place] += odds[j, place]
    log_odds = np.log(odds[topic, size - 1] / others[size - 1]) - centre  # of one member, with whom all the rest move
    here = np.arcsinh(log_odds)
    lower, upper, trial, level = -_REACH, _REACH, here, 0.0
    for attempt in range(200 if lower < here < upper else 0):
        shift = np.sinh(trial) - log_odds
        factor = np.exp(shift)
        for place in range(size):
            totals[place] = others[place] + factor * odds[topic, place]
        value = weighted_log_sum(powers, totals) + shift * (slope - curvature * shift / 2) + np.log(np.cosh(trial))
        if attempt == 0:
            level = value + np.log(rng.random())
        elif value >= level:
            for place in range(size):
                odds[topic, place] *= factor
            return shift
        elif trial < here:
            lower = trial
        else:
            upper = trial
        trial = lower + (upper - lower) * rng.random()
    return 0.0
