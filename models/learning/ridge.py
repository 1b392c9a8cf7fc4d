"""Kernel ridge regression of codes on answers, with each answer's scores as if it had been left out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import inv

from surveytopics.models.learning.features import Features, Points

NOISE = 0.35  # the variance of a person's 0 or 1 about its score, where the score's own is about 1
INTERCEPT = 0.02  # the prior variance of a code's level
OWN_PART = 0.3  # two answers to one of several questions are this much more alike
OWN_INTERCEPT = 0.05  # the prior variance of what a question adds to a code's level
_BLOCK = 2000


def kernel(points: Points, others: Points) -> np.ndarray:
    inner, within = points.inner(others), points.share_question(others)
    inner[within] = (1 + OWN_PART) * inner[within] + OWN_INTERCEPT
    return inner + np.float32(INTERCEPT)


@dataclass(frozen=True, eq=False)
class _Part:
    """Codes that are known for the same answers."""

    codes: np.ndarray
    known: np.ndarray  # for each answer
    inverse: np.ndarray  # of those answers' kernel plus noise


@dataclass(frozen=True, eq=False)
class Ridge:
    coded: Features
    parts: list[_Part]

    @classmethod
    def of(cls, coded: Features, known: np.ndarray) -> Self:
        """`known` is (answers, codes). A code learns nothing from an answer that was coded before it existed."""
        gram = kernel(coded.answers, coded.answers)
        np.fill_diagonal(gram, gram.diagonal() + NOISE)
        patterns, pattern_of_code = np.unique(known, axis=1, return_inverse=True)
        parts = [
            _Part(np.flatnonzero(pattern_of_code == place), rows, inv(gram[np.ix_(rows, rows)], assume_a="pos"))
            for place, rows in enumerate(patterns.T)
            if rows.any()
        ]
        return cls(coded, parts)

    def solve(self, targets: np.ndarray) -> np.ndarray:
        """Each answer's weight in each code's score: (K + noise I)^-1 targets, and 0 where the code is unknown."""
        weights = np.zeros(targets.shape, np.float32)
        for part in self.parts:
            cells = np.ix_(part.known, part.codes)
            weights[cells] = part.inverse @ targets[cells].astype(np.float32)
        return weights

    def own_effects(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each answer's own codes add to its scores, and to those of its clauses."""
        coded = self.coded
        owner = coded.by_clause(np.arange(len(coded)))
        on_answers, on_clauses = np.zeros_like(weights), np.zeros((len(owner), weights.shape[1]), np.float32)
        for part in self.parts:
            answers, clauses = np.flatnonzero(part.known), np.flatnonzero(part.known[owner])
            residuals = weights[np.ix_(answers, part.codes)] / part.inverse.diagonal()[:, None]
            on_answers[np.ix_(answers, part.codes)] = (1 - NOISE * part.inverse.diagonal())[:, None] * residuals
            points = coded.answers.take(answers)
            for first in range(0, len(clauses), _BLOCK):
                block = clauses[first : first + _BLOCK]
                own = np.searchsorted(answers, owner[block])
                reach = np.einsum("ca,ca->c", kernel(coded.clauses.take(block), points), part.inverse[own])
                on_clauses[np.ix_(block, part.codes)] = reach[:, None] * residuals[own]
        return on_answers, on_clauses
