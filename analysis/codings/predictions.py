"""What a coder that learnt from people says of each answer, without having seen a person's code for it."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Predictions:
    """Both are (answers, codes), without "other". An answer that the coder learnt from was left out to predict it."""

    probabilities: np.ndarray
    mentions: np.ndarray  # boolean
