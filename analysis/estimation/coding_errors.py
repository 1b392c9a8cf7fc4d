"""The interval of a corrected share, which must allow for errors that the check happened not to find.

It is a score interval: it holds each share from which the estimate is within t standard errors, with the variance
that the estimate would have if that share were true. A higher share means more mentions that the machine missed, or
fewer that it gave wrongly, and the likeliest mixture of the two is Tango's (1998) for paired proportions.
"""

from dataclasses import dataclass, replace

import numpy as np

# Tango's interval allows for 3.8 errors where none was seen, and covers rare errors 98% of the time. This part of a
# step allows for 2.7, which lies between Jeffreys's bound and the rule of three.
PART_OF_STEP = 0.7
_HALVINGS = 32


@dataclass(frozen=True, eq=False)
class CodingErrors:
    """What a check found in one group. Each array has one entry for each code."""

    checked: np.ndarray  # answers; 0 if none fell in the group
    corrected: np.ndarray  # False for a code that no check covers
    variance: np.ndarray  # the part of the estimate's variance that is due to checking only a sample
    missed: np.ndarray  # the part of that which is due to mentions that the machine missed
    invented: np.ndarray  # and the part due to mentions that it gave wrongly
    step: np.ndarray  # how far one more error in the check would move the estimate
    sampling_step: float  # the survey's own variance of a share p is about p (1 - p) times this

    def combine(self, matrix: np.ndarray) -> "CodingErrors":
        """For the sums of codes given by the columns of `matrix`."""
        parts = matrix != 0
        return CodingErrors(
            (self.checked[:, None] * parts).max(axis=0),
            ~(~self.corrected @ parts),
            self.variance @ parts,
            self.missed @ parts,
            self.invented @ parts,
            (self.step[:, None] * parts).max(axis=0),
            self.sampling_step,
        )

    def scaled(self, ratio: np.ndarray) -> "CodingErrors":
        """For a larger check, whose variance is `ratio` times this one's."""
        return replace(
            self,
            variance=self.variance * ratio,
            missed=self.missed * ratio,
            invented=self.invented * ratio,
            step=self.step * ratio,
        )

    def times(self, factor: float) -> "CodingErrors":
        """Of the shares times a factor."""
        squares = {name: getattr(self, name) * factor**2 for name in ("variance", "missed", "invented")}
        return replace(self, **squares, step=self.step * factor, sampling_step=self.sampling_step * factor)

    @property
    def unseen_se(self) -> np.ndarray:
        """What a test must add, so that its error of coding is at least that of an interval where none was seen."""
        return np.sqrt(np.maximum((1.96 * PART_OF_STEP * self.step) ** 2 - self.variance, 0))

    def bounds(self, estimates: np.ndarray, se: np.ndarray, quantile: float) -> tuple[np.ndarray, np.ndarray]:
        """An estimate can fall outside 0 to 1. Its interval then starts from the nearest share that is possible."""
        shares = np.clip(estimates, 0, 1)
        inside, outside = np.array([shares, shares]), np.array([np.zeros_like(shares), np.ones_like(shares)])
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            held = (middle - shares) ** 2 <= quantile**2 * self._variance_if(middle, shares, se)
            inside, outside = np.where(held, middle, inside), np.where(held, outside, middle)
        return outside[0], outside[1]

    def _variance_if(self, true: np.ndarray, shares: np.ndarray, se: np.ndarray) -> np.ndarray:
        shift, errors, balance = true - shares, self.missed + self.invented, self.missed - self.invented
        step = PART_OF_STEP * self.step
        new_balance = balance + step * shift
        new_errors = errors / 2 + np.sqrt(np.maximum(errors**2 / 4 + new_balance * (new_balance - balance), 0))
        coding = self.variance + new_errors - errors - step * shift**2
        sampling = np.maximum(se**2 - self.variance, 0) + self.sampling_step * shift * (1 - true - shares)
        return np.maximum(coding, 0) + np.maximum(sampling, 0)
