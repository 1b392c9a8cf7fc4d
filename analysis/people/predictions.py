"""What a coder that learnt from people says of each answer, without having seen a person's code for it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Predictions:
    """Both are (answers, codes), without "other". An answer that the coder learnt from was left out to predict it."""

    probabilities: np.ndarray
    mentions: np.ndarray  # boolean

    @property
    def of_main_topics(self) -> np.ndarray:
        """For answers with one code each, with "other" first. Each row sums to 1, so corrected shares do too."""
        return np.column_stack([1 - self.probabilities.sum(axis=1, dtype=float), self.probabilities])
