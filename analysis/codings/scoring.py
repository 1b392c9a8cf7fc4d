"""All that a coder said of one text column. It is stored, so that no table has to ask the coder again."""

from dataclasses import dataclass

import numpy as np

from surveytopics.analysis.estimation.evidence import Evidence


@dataclass(frozen=True, eq=False)
class Predictions:
    """Both are (answers, codes), without "other". An answer that the coder learnt from was left out to predict it."""

    probabilities: np.ndarray
    mentions: np.ndarray  # boolean


@dataclass(frozen=True, eq=False)
class Scoring:
    evidence: Evidence
    predictions: Predictions | None = None  # if the coder learnt from people's codes of some of these answers
