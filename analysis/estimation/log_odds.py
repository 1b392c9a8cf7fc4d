"""The coefficients of a logistic regression, from counted codes or from corrected ones."""

import numpy as np
from scipy.special import expit

from surveytopics.analysis.estimation.corrected import Correction, expansions
from surveytopics.preprocess.errors import InputError

UNSEEN_ERRORS = 0.5  # in each level, as in Gart's interval for an odds ratio
_MOST_STEPS = 50
_RUNAWAY = 15  # log odds that only a group of nobody, or of everybody, is driven to


class UnboundedError(InputError):
    """The log odds of some `rows` run off to infinity."""

    def __init__(self, rows: np.ndarray) -> None:
        super().__init__("In some replicate nobody or everybody in a group has this code. Combine small levels.")
        self.rows = rows


def solve(x: np.ndarray, outcomes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton's method, with steps that move no answer's log odds by more than 2."""
    coefficients = np.zeros(x.shape[1])
    for _ in range(_MOST_STEPS):
        fitted = expit(x @ coefficients)
        information = (x.T * weights * np.maximum(fitted * (1 - fitted), 1e-12)) @ x
        step = np.linalg.lstsq(information, x.T @ (weights * (outcomes - fitted)), rcond=1e-300)[0]
        if (moved := np.abs(x @ step).max()) < 1e-8 and np.abs(x @ coefficients).max() < 25:
            return coefficients
        coefficients += step / max(1, moved / 2)
    raise UnboundedError(np.abs(x @ coefficients) > _RUNAWAY)


def solve_corrected(
    x: np.ndarray, correction: Correction, mentioned: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Also gives the rows of any group that the check corrects to 0 or 1 or beyond, where there are no log odds.

    As in the tables, such a group keeps the codes that people gave it. If they gave none, it gets half an answer,
    unless nothing suggests that anybody has the code.
    """
    outcomes, unsure = correction.corrected_codes[:, 0].copy(), np.zeros(len(x), bool)
    suggested = np.maximum(mentioned, correction.predictions[:, 0]), np.minimum(mentioned, correction.predictions[:, 0])
    is_coded = np.isin(np.arange(len(x)), expansions(correction.draws, len(x))[0])
    while True:
        try:
            return solve(x, outcomes, weights), unsure
        except UnboundedError as error:
            rows = error.rows & ~unsure
            if not rows.any():
                raise
        own = weights * rows
        is_rare = np.average(outcomes, weights=own) < 0.5
        rare = is_coded * (mentioned if is_rare else 1 - mentioned)
        if not own @ rare:
            rare = (suggested[0] if is_rare else 1 - suggested[1]).clip(0, 1)
            rare *= min(1, own.sum() / np.count_nonzero(own) / 2 / max(own @ rare, 1e-300))
        outcomes[rows], unsure = (rare if is_rare else 1 - rare)[rows], unsure | rows


def unseen_errors(x: np.ndarray, correction: Correction, weights: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """The deviations of errors that the check happened not to find. `slopes` are as in `total_deviations`."""
    leverages = weights * ((x @ np.linalg.inv((x.T * weights) @ x)) * x).sum(axis=1)  # they sum to 1 within a level
    everyone = correction.sample.weights
    stands_for = correction.steps(everyone)[0] * everyone.sum() / everyone
    return np.linalg.qr((np.sqrt(UNSEEN_ERRORS * leverages) * stands_for)[:, None] * slopes, "r")
