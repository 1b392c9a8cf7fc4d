"""The clause that showed each mention."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class MentionClauses:
    texts: pd.Series  # of the distinct clauses
    numbers: csr_array  # (distinct answers, codes): a clause's place among `texts`, from 1
    of_answer: np.ndarray

    def of(self, answers: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """For each pair, the clause, or "" where no one clause showed the code."""
        found = np.full(len(answers), "", object)
        if len(answers):
            numbers = self.numbers[self.of_answer[answers], codes]
            found[numbers > 0] = self.texts.iloc[numbers[numbers > 0] - 1].to_numpy(object)
        return found
