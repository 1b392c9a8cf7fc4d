"""Covariates as the hierarchical models take them."""

from dataclasses import dataclass

import numpy as np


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
