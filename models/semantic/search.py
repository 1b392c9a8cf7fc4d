"""Grouping clauses into themes: smooth each over its neighbours, form a small group around each word, and join those.

Nothing is drawn at random, and a survey's common words hardly change with a few rows, so neither do its themes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from surveytopics.models.semantic.space import Space, unit

# In standard deviations of the cosine of unrelated words.
RELATED, DUPLICATE = 4.0, 7.0
_SAME_WORDS = 0.5  # the cosine of two groups' word counts from which they are duplicates too
_SAME_ANYWHERE = 0.6  # a cosine that shows duplicates, however widely an encoder spreads unrelated words
FREE = -1
_COMPONENTS = 96
_MOST_NEIGHBOURS = 20
_SMOOTHINGS = 5
_MOST_ROUNDS = 30
_NEAR = 0.5  # a point that is less like every centre stays, or a loose group would drift into the tight ones
_BLOCK = 128  # points, whose products then stay in the processor's cache
_WORDS_PER_ROOT = 3  # small groups, over the root of the number of points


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
        related[rows] = (vectors[neighbours[rows]] @ vectors[rows, :, None])[..., 0] > least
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


def group(points: Points, space: Space, most: int, fewest: int) -> np.ndarray:
    """Each point's group, of at most `most`. Duplicates are joined, down to `fewest` groups."""
    pinned = points.pins != FREE
    small = _renumbered(np.where(pinned, points.pins, len(points.apart) + _around_words(points, most)))
    return _k_means(points.smoothed, points.weights, joined(points, small, space, most, fewest)[small], pinned)


def sums[Rows: (np.ndarray, csr_array)](vectors: Rows, weights: np.ndarray, groups: np.ndarray) -> Rows:
    """(groups, dimensions): the weighted sums of the members' vectors."""
    return csr_array((weights.astype(np.float32), (groups, np.arange(len(groups))))) @ vectors


def _around_words(points: Points, most: int) -> np.ndarray:
    """Each point's nearest centre. A centre is the mean of the points that hold one of the commonest words."""
    vectors, sizes = unit(centred(points.vectors)), np.diff(points.terms.indptr)
    # The points without a word, such as "all of them", count as having one in common.
    holders = hstack([points.terms, csr_array((sizes == 0)[:, None])]).T.multiply(points.weights / np.maximum(sizes, 1))
    uses, count = holders.sum(axis=1), _WORDS_PER_ROOT * max(round(len(vectors) ** 0.5), most)
    words = np.argsort(-uses, kind="stable")[: min(count, np.count_nonzero(uses))]
    # Where words are too few, the heaviest points make up the number.
    heaviest = np.argsort(-points.weights, kind="stable")[: count - len(words)]
    centres = np.vstack([unit((holders.tocsr()[words] @ vectors).astype(np.float32)), vectors[heaviest]])
    return (vectors @ centres.T).argmax(axis=1)


def _k_means(points: np.ndarray, weights: np.ndarray, groups: np.ndarray, stay: np.ndarray) -> np.ndarray:
    """Spherical k-means from these `groups`. It stops before one would become empty."""
    for _ in range(_MOST_ROUNDS):
        likeness = points @ unit(sums(points, weights, groups)).T
        moved = np.where(stay | (likeness.max(axis=1) < _NEAR), groups, likeness.argmax(axis=1))
        if (moved == groups).all() or not np.bincount(moved, minlength=likeness.shape[1]).all():
            break
        groups = moved
    return groups


def joined(points: Points, small: np.ndarray, space: Space, most: int, fewest: int) -> np.ndarray:
    """The group of each `small` one. As in Ward's method, the pair that loses least by it is joined next."""
    totals = [sums(rows, points.weights, small) for rows in (points.smoothed, unit(points.vectors))]
    per_word = points.weights / np.maximum(np.diff(points.terms.indptr), 1)  # or a few long clauses would decide
    counts, sizes = sums(points.terms, per_word, small), np.bincount(small, points.weights)
    pinned = sums(csr_array(points.pins[:, None] == np.arange(len(points.apart))), np.ones(len(small)), small).toarray()
    products = (*(t @ t.T for t in totals), (counts @ counts.T).toarray(), pinned @ points.apart @ pinned.T)
    tables = np.array(products, float)
    smooth, raw, words, apart = tables
    groups, closed, duplicate = (
        np.arange(len(sizes)),
        np.zeros(len(sizes)),
        min(space.cosine(DUPLICATE), _SAME_ANYWHERE),
    )

    def losses(row: int) -> np.ndarray:
        squares = smooth.diagonal()
        loss = squares[row] ** 0.5 + squares**0.5 - np.sqrt(np.abs(squares[row] + squares + 2 * smooth[row])) + closed
        loss[row] = np.inf
        return loss + (apart[row] > 0) * sizes.sum()  # only if there is no other way down to `most`

    loss = np.array([losses(row) for row in range(len(sizes))])
    for count in range(len(sizes), fewest, -1):
        allowed = loss
        if count <= most:
            alike = (raw > duplicate * np.outer(sizes, sizes)) | (_cosines(words) > _SAME_WORDS)
            allowed = np.where((apart == 0) & alike, loss, np.inf)
        kept, lost = divmod(int(allowed.argmin()), len(sizes))
        if np.isinf(allowed[kept, lost]):
            break
        tables[:, kept] += tables[:, lost]
        tables[:, :, kept] += tables[:, :, lost]
        sizes[kept], sizes[lost], closed[lost], groups[groups == lost] = sizes[kept] + sizes[lost], 0, np.inf, kept
        loss[kept] = loss[:, kept] = losses(kept)
        loss[lost] = loss[:, lost] = np.inf
    return _renumbered(groups)


def _cosines(products: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.maximum(np.diag(products), 1e-12))
    return products / np.outer(lengths, lengths)


def _renumbered(groups: np.ndarray) -> np.ndarray:
    return np.unique(groups, return_inverse=True)[1]
