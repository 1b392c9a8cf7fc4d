"""What the frame's own words suggest about each answer, before a person has coded any. Column 0 is "other"."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from surveytopics.models.learning.features import Features, Linear, Points

_OTHER_LIKENESS = 0.15  # a clause that is less like every code than this starts as "other"
_SHARPNESS = 16.0
_SMOOTH_PART = 0.6
_SMOOTH_PENALTY = 5.0
_STRETCH = 1.5  # makes up for the regression's shrinking of the differences between codes


@dataclass(frozen=True, eq=False)
class Guess:
    """A clause's guess mixes a softmax of its likeness to the codes with a regression of that on the vectors.

    The regression carries a code over to clauses that resemble the ones that resemble its name.
    """

    likeness: Linear
    smooth: np.ndarray  # (dimensions, 1 + codes)
    mean: np.ndarray

    @classmethod
    def of(cls, likeness: Linear, features: Features) -> Self:
        vectors, guesses = features.clauses.vectors, _nearest_codes(features.clauses, likeness)
        gram = vectors.T @ vectors + _SMOOTH_PENALTY * np.eye(vectors.shape[1], dtype=np.float32)
        mean = guesses.mean(axis=0)
        return cls(likeness, _STRETCH * np.linalg.solve(gram, vectors.T @ (guesses - mean)), mean)

    def guesses(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """For the answers and for their clauses."""
        clauses = _nearest_codes(features.clauses, self.likeness)
        if len(self.smooth):
            clauses += _SMOOTH_PART * (features.clauses.vectors @ self.smooth + self.mean - clauses)
        answers = features.best_clause(clauses)
        answers[:, 0] = -features.best_clause(-clauses[:, 0])  # an answer is "other" only if all its clauses are
        return answers, clauses


def _nearest_codes(clauses: Points, likeness: Linear) -> np.ndarray:
    alike = np.pad(clauses.apply(likeness), ((0, 0), (1, 0)), constant_values=_OTHER_LIKENESS)
    return softmax(_SHARPNESS * alike, axis=1)
