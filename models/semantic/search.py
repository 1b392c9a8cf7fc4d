"""Grouping clauses into themes: smooth each over its neighbours, form many small groups, and join them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.semantic.space import Space, unit

# In standard deviations of the cosine of unrelated words.
RELATED, DUPLICATE = 4.0, 7.0
_SAME_WORDS = 0.5  # the cosine of two groups' word counts from which they are duplicates too
FREE = -1
_COMPONENTS = 96
_MOST_NEIGHBOURS = 20
_SMOOTHINGS = 5
_BLOCK = 1000


def centred(vectors: np.ndarray) -> np.ndarray:
    """Less what they all share. The mean of a few vectors is no common ground, so only part of it is taken off."""
    return vectors - vectors.mean(axis=0) * min(0.99, len(vectors) / 200)


def components(vectors: np.ndarray) -> np.ndarray:
    """The centred vectors' directions on their leading principal components."""
    spread = centred(vectors)
    return unit(spread @ np.linalg.eigh(spread.T @ spread)[1][:, -_COMPONENTS:])


def neighbourhood(points: np.ndarray, vectors: np.ndarray, people: np.ndarray, space: Space) -> csr_array:
    """The matrix that averages over each point's nearest ones, as far as their vectors are related.

    A point counts itself once for each of the `people` who wrote it, so a stock answer stays where it is.
    """
    count = min(len(points), _MOST_NEIGHBOURS, max(4, round(len(points) ** 0.5 / 2)))
    vectors, least = unit(vectors), space.cosine(RELATED)
    neighbours, related = np.empty((len(points), count), np.int32), np.empty((len(points), count), bool)
    for first in range(0, len(points), _BLOCK):
        rows = slice(first, first + _BLOCK)
        neighbours[rows] = _largest(points[rows] @ points.T, count)
        related[rows] = np.einsum("ij,ikj->ik", vectors[rows], vectors[neighbours[rows]]) > least
    strengths = np.where(neighbours == np.arange(len(points))[:, None], people[:, None], related).astype(np.float32)
    strengths /= np.maximum(strengths.sum(axis=1, keepdims=True), 1e-9)
    return csr_array((strengths.ravel(), neighbours.ravel(), count * np.arange(len(points) + 1)), (len(points),) * 2)


def smoothed(points: np.ndarray, neighbours: csr_array) -> np.ndarray:
    for _ in range(_SMOOTHINGS):
        points = unit(neighbours @ points)
    return points


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, -count, axis=1)[:, -count:]


@dataclass(frozen=True, eq=False)
class Points:
    """The clauses to group. Those with the same `pin` stay together, and pins that are `apart` are not joined."""

    smoothed: np.ndarray
    vectors: np.ndarray
    terms: csr_array
    weights: np.ndarray
    pins: np.ndarray  # FREE for most
    apart: np.ndarray  # (pins, pins)


def group(points: Points, space: Space, most: int, fewest: int, seed: int) -> np.ndarray:
    """Each point's group, of at most `most`. Duplicates are joined, down to `fewest` groups."""
    smooth, weights, pinned = points.smoothed, points.weights, points.pins != FREE
    seeds = _spread_out(smooth, weights, 2 * max(round(len(smooth) ** 0.5), most), seed)
    small = _k_means(smooth, weights, _renumbered((smooth @ seeds.T).argmax(axis=1)), pinned, rounds=5)
    small = _renumbered(np.where(pinned, points.pins, len(points.apart) + small))
    return _k_means(smooth, weights, _joined(points, small, space, most, fewest)[small], pinned, rounds=30)


def sums[Rows: (np.ndarray, csr_array)](vectors: Rows, weights: np.ndarray, groups: np.ndarray) -> Rows:
    """(groups, dimensions): the weighted sums of the members' vectors."""
    return csr_array((weights.astype(np.float32), (groups, np.arange(len(groups))))) @ vectors


def _spread_out(points: np.ndarray, weights: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Greedy k-means++. It stops early when every point is taken."""
    rng, distances, chosen = np.random.default_rng(seed), np.full(len(points), 2, np.float32), []
    for _ in range(count):
        chances = np.cumsum(weights * distances * (distances > 1e-4))
        if chances[-1] == 0:
            break
        candidates = np.searchsorted(chances, rng.random(4) * chances[-1])
        after = np.minimum(distances, 1 - points[candidates] @ points.T)
        best = int((after @ weights).round(3).argmin())
        chosen.append(candidates[best])
        distances = after[best]
    return points[chosen]


def _k_means(points: np.ndarray, weights: np.ndarray, groups: np.ndarray, stay: np.ndarray, rounds: int) -> np.ndarray:
    """Spherical k-means from these `groups`. It stops before one would become empty."""
    for _ in range(rounds):
        centres = unit(sums(points, weights, groups))
        moved = np.where(stay, groups, (points @ centres.T).argmax(axis=1))
        if (moved == groups).all() or not np.bincount(moved, minlength=len(centres)).all():
            break
        groups = moved
    return groups


def _joined(points: Points, small: np.ndarray, space: Space, most: int, fewest: int) -> np.ndarray:
    """The group of each `small` one. As in Ward's method, the pair that loses least by it is joined next."""
    totals = [
        sums(rows, points.weights, small) for rows in (points.smoothed, unit(points.vectors), centred(points.vectors))
    ]
    counts, sizes = sums(points.terms, points.weights, small), np.bincount(small, points.weights)
    smooth, raw, distinctive, words = (
        np.array(t, float) for t in (*(t @ t.T for t in totals), (counts @ counts.T).toarray())
    )
    apart = np.zeros_like(smooth)
    apart[: len(points.apart), : len(points.apart)] = points.apart
    joined, closed, duplicate = np.arange(len(sizes)), np.eye(len(sizes), dtype=bool), space.cosine(DUPLICATE)
    for count in range(len(sizes), fewest, -1):
        squares = np.diag(smooth)
        loss = np.add.outer(squares**0.5, squares**0.5) - np.sqrt(np.abs(np.add.outer(squares, squares) + 2 * smooth))
        loss += (apart > 0) * sizes.sum()  # only if there is no other way down to `most`
        loss[closed] = np.inf
        if count <= most:
            alike = (raw > duplicate * np.outer(sizes, sizes)) | (_cosines(distinctive) > duplicate)
            loss[(apart > 0) | ~(alike | (_cosines(words) > _SAME_WORDS))] = np.inf
        kept, lost = divmod(int(loss.argmin()), len(sizes))
        if np.isinf(loss[kept, lost]):
            break
        for table in (smooth, raw, distinctive, words, apart):
            table[kept] += table[lost]
            table[:, kept] += table[:, lost]
        sizes[kept], sizes[lost] = sizes[kept] + sizes[lost], 0
        closed[lost], closed[:, lost], joined[joined == lost] = True, True, kept
    return _renumbered(joined)


def _cosines(products: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.maximum(np.diag(products), 1e-12))
    return products / np.outer(lengths, lengths)


def _renumbered(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_inverse=True)[1]
