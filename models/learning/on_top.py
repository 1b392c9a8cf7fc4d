"""Kernel ridge regression of a person's codes, with another coder's as its prior mean and as part of its kernel."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surveytopics.models.learning.calibration import calibrated, fit_calibration
from surveytopics.models.learning.features import NO_QUESTION, Features, Linear, Points
from surveytopics.models.learning.ridge import INTERCEPT, Ridge

THRESHOLD = 0.4  # about half of the F1 that can be reached, which is where a threshold gives the highest F1
_TRUST = 0.7  # the prior mean of a code that the other coder gave
_TEXT_PART, _CODE_PART = 0.5, 0.3
# The prior of the calibration, in the order of `_predictors`. Under it the other coder's codes stand.
_USUAL, _PRIOR_SD = np.array([-4.5, 8.0, -1.0, 3.5]), np.array([0.7, 2.0, 0.7, 1.0])


@dataclass(frozen=True, eq=False)
class OnTop:
    """`first` is always boolean (answers, codes), of the other coder."""

    learned: Linear
    levels: np.ndarray
    coefficients: np.ndarray

    @classmethod
    def of(cls, coded: Features, first: np.ndarray, codes: np.ndarray, known: np.ndarray) -> tuple[Self, np.ndarray]:
        """With each coded answer's probabilities when its own codes are left out."""
        points = _points(coded.answers, first)
        ridge = Ridge.of(Features(points, points, np.ones(len(coded), int), coded.lengths, coded.keys), known)
        weights = ridge.solve((codes - _TRUST * first) * known)
        learned, levels = points.combined(weights), INTERCEPT * weights.sum(axis=0)
        left_out = _predictors(_TRUST * first + points.apply(learned) + levels - ridge.own_effects(weights)[0], first)
        coefficients = fit_calibration(left_out, codes, known, _USUAL, _PRIOR_SD)
        return cls(learned, levels, coefficients), calibrated(left_out, coefficients)

    def probabilities(self, features: Features, first: np.ndarray) -> np.ndarray:
        scores = _TRUST * first + _points(features.answers, first).apply(self.learned) + self.levels
        return calibrated(_predictors(scores, first), self.coefficients)


def _points(texts: Points, first: np.ndarray) -> Points:
    vectors = np.column_stack([_TEXT_PART**0.5 * texts.vectors, _CODE_PART**0.5 * first]).astype(np.float32)
    # The first codes were given with the question in view, so questions get no part of their own.
    return Points(vectors, texts.words * np.float32(_TEXT_PART**0.5), texts.spelling, np.full(len(texts), NO_QUESTION))


def _predictors(scores: np.ndarray, first: np.ndarray) -> list[np.ndarray]:
    """Codes that were given and codes that were not each have a line. One line for both drops too many good codes."""
    return [~first, scores * ~first, first, scores * first]
