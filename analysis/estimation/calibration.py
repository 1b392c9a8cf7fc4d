"""How far to trust the machine: a line through its predictions, fitted to a person's codes of the check.

A machine that is often wrong gets a flat line, and its corrected shares are then the count of the checked answers.
For 0/1 codes, the estimate is the check poststratified by the machine's code.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from surveytopics.analysis.estimation.corrected import Draw, draw_weights

_FEWEST_OF_A_KIND = 3  # a slope from fewer answers adds more error than it removes


@dataclass(frozen=True, eq=False)
class Calibration:
    """Weighted moments among the checked answers. Each has one entry for each code."""

    machines_mean: np.ndarray
    persons_mean: np.ndarray
    variance: np.ndarray  # of the machine's predictions
    covariance: np.ndarray
    covered: np.ndarray
    has_both_kinds: np.ndarray  # whether the machine finds the code likely in some of them, and unlikely in others

    @classmethod
    def of(cls, predictions: np.ndarray, draws: Sequence[Draw], weights: np.ndarray) -> Self:
        parts = draw_weights(draws, len(predictions))
        sizes = np.vstack([np.outer(weights[d.drawn] / d.chances, part) for d, part in zip(draws, parts, strict=True)])
        sizes /= np.maximum(sizes.sum(axis=0), 1e-300)
        machine = np.vstack([predictions[draw.drawn] for draw in draws]).astype(float)
        person, mean = np.vstack([draw.codes for draw in draws]), (sizes * machine).sum(axis=0)
        likely, counts = machine >= 0.5, sizes > 0
        has_both_kinds = np.minimum((likely & counts).sum(axis=0), (~likely & counts).sum(axis=0)) >= _FEWEST_OF_A_KIND
        machine -= mean
        persons_mean, variance, covariance = (
            (sizes * each).sum(axis=0) for each in (person, machine**2, machine * person)
        )
        return cls(mean, persons_mean, variance, covariance, sizes.any(axis=0), has_both_kinds)

    @property
    def usual_slope(self) -> float:
        """Of all the codes together."""
        return float(self.covariance.sum() / self.variance.sum()) if self.variance.sum() > 1e-12 else 1.0

    def applied(self, predictions: np.ndarray, usual_slope: float) -> np.ndarray:
        """A code that the machine gave to few checked answers has no slope of its own. One that no draw covers stays.

        A line through small probabilities alone would say nothing of the answers that the machine is sure of.
        """
        slopes = np.where(self.has_both_kinds, self.covariance / np.maximum(self.variance, 1e-12), usual_slope)
        slopes = np.where(self.covered, slopes.clip(0, 1), 1)
        lines = predictions * slopes
        lines += self.persons_mean - slopes * self.machines_mean
        return lines
