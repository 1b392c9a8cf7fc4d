"""Answers on which people disagree. Until one is settled, each person's codes count for an equal part of it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Disputes:
    """A row for each person's codes of each such answer.

    Unions are taken before the mean, so two people who chose different codes of one net agree on the net.
    """

    answers: np.ndarray  # positions among the answers
    people: np.ndarray
    codes: np.ndarray  # boolean (rows, codes)

    def of_unions(self, parts: np.ndarray, flipped: np.ndarray | bool = False) -> Self:
        return replace(self, codes=(self.codes @ parts) ^ flipped)

    def averaged(self, codes: np.ndarray, answers: np.ndarray | None = None) -> np.ndarray:
        """The `codes` of these `answers`, or of all, with the people's mean for each that is in dispute."""
        disputed, of_row = np.unique(self.answers, return_inverse=True)
        means = np.zeros((len(disputed), codes.shape[1]))
        np.add.at(means, of_row, self.codes / np.bincount(of_row)[of_row, None])
        answers, codes = np.arange(len(codes)) if answers is None else answers, codes.astype(float)
        among = np.isin(answers, disputed)
        codes[among] = means[np.searchsorted(disputed, answers[among])]
        return codes
