"""From scores to probabilities, by one logistic regression that all the codes share."""

import numpy as np
from scipy.special import expit, log_softmax, softmax

from surveytopics.models.learning.features import Features

SHARPNESS = 8.0  # of every softmax over the codes
# The prior of the coefficients, in the order of `predictors`. It is what holds until some dozens of answers are coded.
USUAL = np.array([-0.5, 3.5, 0.15, 0.7, 0.25])
_PRIOR_SD = np.array([0.3, 0.5, 0.1, 0.1, 0.15])


def predictors(features: Features, scores: np.ndarray, clause_scores: np.ndarray) -> list[np.ndarray]:
    """Each broadcasts to (answers, codes). A clause tends to have one code, so codes compete within it."""
    in_best_clause = features.best_clause(softmax(SHARPNESS * clause_scores, axis=1))
    return [
        np.ones((1, 1), np.float32),
        scores,
        log_softmax(SHARPNESS * scores, axis=1),
        np.log(np.maximum(in_best_clause, 1e-30)),
        np.log(features.lengths)[:, None],
    ]


def calibrated(columns: list[np.ndarray], coefficients: np.ndarray) -> np.ndarray:
    return expit(sum(float(coefficient) * column for coefficient, column in zip(coefficients, columns, strict=True)))


def fit_calibration(
    columns: list[np.ndarray],
    codes: np.ndarray,
    known: np.ndarray,
    usual: np.ndarray = USUAL,
    sd: np.ndarray = _PRIOR_SD,
) -> np.ndarray:
    """The posterior mode of the coefficients, from the predictors of answers that were left out."""
    from scipy.optimize import minimize

    design = np.column_stack([np.broadcast_to(column, codes.shape)[known] for column in columns]).astype(float)
    outcome, precision = codes[known], sd**-2

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits, shift = design @ coefficients, coefficients - usual
        value = np.logaddexp(0, logits).sum() - outcome @ logits + precision @ shift**2 / 2
        return value, design.T @ (expit(logits) - outcome) + precision * shift

    def hessian(coefficients: np.ndarray) -> np.ndarray:
        chances = expit(design @ coefficients)
        return (design.T * chances * (1 - chances)) @ design + np.diag(precision)

    return minimize(loss, usual, jac=True, hess=hessian, method="trust-exact").x
