"""The topic shares of a group of people, for given word distributions.

They solve the group's own weighted score equation. Averaging the pooled model's topic probabilities instead would
pull every group towards the overall shares.
"""

import numpy as np

# A vanishing pull towards the start keeps the solution inside the simplex, and unique if the answers leave it open.
_PULL = 1e-8
_MOST_STEPS = 200


def responsibilities(likelihoods: np.ndarray, shares: np.ndarray) -> np.ndarray:
    joint = likelihoods * shares
    joint /= np.maximum(joint.sum(axis=1, keepdims=True), 1e-300)
    return joint


def solve_shares(likelihoods: np.ndarray, weights: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Maximise sum_d w_d log(likelihoods[d] . shares), by a primal-dual interior-point Newton method."""
    weights, shares = weights / weights.sum(), np.maximum(start, 1e-6)
    pull, floor = 1e-3 * shares, _PULL * shares
    shares = shares * ((weights / (likelihoods @ shares)) @ likelihoods) + pull
    slack = pull / shares
    for _ in range(_MOST_STEPS):
        inverse = 1 / (likelihoods @ shares)
        gradient = (weights * inverse) @ likelihoods - 1 + pull / shares
        scaled = likelihoods * (np.sqrt(weights) * inverse)[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(slack / shares), gradient)
        slack_step = pull / shares - slack - slack / shares * step
        shares = shares + step * _reach(shares, step)
        slack = slack + slack_step * _reach(slack, slack_step)
        if (pull == floor).all() and np.abs(step).max() < 1e-9:
            break
        pull = np.maximum(pull / 10, floor)
    return shares / shares.sum()


def share_effects(posterior: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The matrix A with which a unit of weight on answer d moves the shares by (posterior[d] - shares) @ A.

    It undoes the blur of uncertain coding, and is the identity over the total weight if there is none.
    """
    weighted = posterior * (weights / weights.sum())[:, None]
    blur = (np.diag(weighted.sum(axis=0)) - weighted.T @ posterior) / shares
    return np.linalg.inv((1 + _PULL) * np.eye(len(shares)) - blur).T / weights.sum()


def _reach(values: np.ndarray, step: np.ndarray) -> float:
    """The largest part of `step`, up to all of it, that keeps `values` well above zero."""
    return 1 / max(1.0, float((-step / values).max()) / 0.95)
