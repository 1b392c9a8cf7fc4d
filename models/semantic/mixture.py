"""The mixture of clauses: a direction for each theme, and what an answer's clauses say of its main theme."""

import numpy as np
from scipy import linalg
from scipy.sparse import csr_array

from surveytopics.models.semantic.space import Space, owners

CONCENTRATION = 30.0
LEAST_SCORE = 0.25  # a clause that scores less on every theme is more like "other"
MENTION_SCORE = 1 / 3
_HIGHEST_SCORE = 0.8  # without a keyword
_RARITY_POWER = 3
_RAREST = 0.01
_ORDER_POWER = 4  # the k-th clause is k to this power times less likely than the first to name the main theme
_RIDGE = 0.35
_USUAL_SCORE, _LEAST_USUAL = 0.6, 0.2
_BACKGROUND = 0.05  # the weight of texts that belong to no theme, beside 1 for the clauses


def fit_directions(vectors: np.ndarray, weights: np.ndarray, members: np.ndarray, space: Space) -> np.ndarray:
    """(themes, dimensions), by ridge regression: a clause's score is high on its own theme, and near 0 on others."""
    rooted = vectors * np.sqrt(weights / weights.sum()).astype(np.float32)[:, None]
    gram = (rooted.T @ rooted).astype(float) + _RIDGE * np.eye(vectors.shape[1]) / vectors.shape[1]
    for texts in (space.unrelated, space.gibberish):
        gram += _BACKGROUND * texts.T @ texts / len(texts)
    parts = members * (weights / weights.sum()).astype(np.float32)[:, None]
    targets = parts.T @ vectors
    directions = linalg.solve(gram, targets.T, assume_a="pos").T
    # Regression gives the members of a broad theme low scores, so one threshold would suit only the narrow ones.
    usual = np.einsum("ij,ij->i", directions, targets) / np.maximum(parts.sum(axis=0), 1e-12)
    return (directions * np.sqrt(_USUAL_SCORE / np.maximum(usual, _LEAST_USUAL))[:, None]).astype(np.float32)


def with_keywords(
    scores: np.ndarray, has_keyword: np.ndarray, is_closed: np.ndarray, commonness: np.ndarray
) -> np.ndarray:
    """A keyword outscores any likeness, and a clause's likeness does not count for the themes that it `is_closed` to.

    The keyword of a less common theme says more about an answer, so it scores higher.
    """
    keyword_scores = 1 - _RARITY_POWER * np.log(np.clip(commonness, _RAREST, 1)) / CONCENTRATION
    return np.where(has_keyword, keyword_scores, np.minimum(scores, _HIGHEST_SCORE) * ~is_closed)


def answer_evidence(scores: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (clauses, themes) to each answer's log-likelihood ratios against "other", and its mentions."""
    telling = scores.max(axis=1) > LEAST_SCORE
    earlier = np.cumsum(telling) - telling
    place = (1 + earlier - earlier[starts[:-1]][owners(starts)]).astype(np.float32)
    ratios = np.exp(CONCENTRATION * (np.maximum(scores, -1) - LEAST_SCORE)) / place[:, None] ** _ORDER_POWER
    return np.log(np.add.reduceat(ratios, starts[:-1])), np.logical_or.reduceat(scores > MENTION_SCORE, starts[:-1])


def best_clauses(scores: np.ndarray, ids: np.ndarray, starts: np.ndarray) -> csr_array:
    """(answers, themes): 1 more than the id of the clause that is most like the theme, if any is like it at all."""
    clauses, themes = np.nonzero(scores > LEAST_SCORE)
    cells = owners(starts)[clauses] * scores.shape[1] + themes
    order = np.argsort(-scores[clauses, themes], kind="stable")
    cells, first = np.unique(cells[order], return_index=True)
    entries = (ids[clauses[order[first]]] + 1).astype(np.int32), np.divmod(cells, scores.shape[1])
    return csr_array(entries, (len(starts) - 1, scores.shape[1]))


def likelihoods(log_ratios: np.ndarray) -> np.ndarray:
    """(answers, 1 + themes) with "other" first, each row scaled to a largest value of 1."""
    values = np.column_stack([np.zeros(len(log_ratios)), log_ratios])
    values -= values.max(axis=1, keepdims=True)
    return np.exp(values, out=values)


def distinct_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One position for each distinct row of float32 values, and each row's number among those."""
    multipliers = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64)
    hashes = np.einsum("ij,j->i", np.ascontiguousarray(values, np.float32).view(np.uint32), 2 * multipliers + 1)
    return np.unique(hashes, return_index=True, return_inverse=True)[1:]
