"""The weakly informative priors of the effects, which their PyMC form and their mode share."""

import numpy as np

# Normal fixed effects, and a half-normal sd for each random effect.
INTERCEPT_SD, EFFECT_SD, SPREAD_SCALE = 5.0, 1.0, 0.5


def fixed_effect_sds(terms: int) -> np.ndarray:
    """The first term is the intercept."""
    return np.where(np.arange(terms) == 0, INTERCEPT_SD, EFFECT_SD)
