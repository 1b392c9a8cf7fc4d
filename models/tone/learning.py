"""Logistic regression of tones, whose coefficients start from the untaught ones."""

import numpy as np
import scipy
from scipy.special import expit

SHARPNESS = 2.5  # log odds of praise for each unit of a score
_NEUTRAL_WEIGHT = 0.3  # people also write "neutral" for an answer that takes both sides


def learnt(features: np.ndarray, targets: np.ndarray, start: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The posterior mode under independent normal priors. A target is 1 for praise, 0 for complaint, or 0.5."""
    offsets, scaled = SHARPNESS * features @ start, SHARPNESS * features * spreads
    # The two sides count alike, or a lesson that is mostly praise would hide the complaints.
    sides = [targets == 1, targets == 0]
    sizes = np.sum(sides, axis=1) + 1
    weights = np.select(sides, list(sizes.mean() / sizes), _NEUTRAL_WEIGHT)

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        odds = offsets + scaled @ steps
        misfit = weights @ (np.logaddexp(0, odds) - targets * odds)
        return misfit + steps @ steps / 2, (weights * (expit(odds) - targets)) @ scaled + steps

    return start + spreads * scipy.optimize.minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B").x
