"""The priors of the hierarchical model's effects, which its PyMC form and its mode share."""

from typing import Literal

import numpy as np

type Prior = Literal["weak", "paper", "paper_per_topic"]

# The paper's: the variance of a fixed effect, and both parameters of a random effect's inverse-gamma variance.
PAPER_VARIANCE, PAPER_SHAPE = 1000.0, 0.1
# The weakly informative ones: normal fixed effects, and a half-normal sd for each random effect.
INTERCEPT_SD, EFFECT_SD, SPREAD_SCALE = 5.0, 1.0, 0.5


def fixed_effect_sds(terms: int) -> np.ndarray:
    """Under the weak priors. The first term is the intercept."""
    return np.where(np.arange(terms) == 0, INTERCEPT_SD, EFFECT_SD)
