"""Covariates as the hierarchical models take them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax


@dataclass(frozen=True, eq=False)
class Regressors:
    """One row for each distinct combination of covariates (a cell), and the cell of each answer."""

    cells: np.ndarray  # (answers,)
    fixed: np.ndarray  # (cells, terms), the paper's X; the first column is the intercept
    terms: tuple[str, ...]
    random: np.ndarray  # (cells, factors), positions in `levels`; the paper's psi in index form
    factors: tuple[str, ...]
    levels: tuple[str, ...]  # the levels of all factors, one factor after another, as "state[GA]"
    level_factors: np.ndarray  # (levels,), positions in `factors`

    def shares(self, effects: np.ndarray) -> np.ndarray:
        """(cells, topics), from effects with a row for each term and then for each level."""
        fixed, random = np.split(effects, [len(self.terms)])
        return softmax(self.fixed @ fixed + random[self.random].sum(axis=1), axis=1)
