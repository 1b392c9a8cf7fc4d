"""Weighted EM for the mixture of unigrams, from one start to the nearest mode.

A mode is one of the density of log theta and log phi, so that it lies inside the simplex for any alpha and eta:
theta_j is proportional to m_j + alpha, and phi_jv to n_jv + eta, for expected weighted counts m and n.
"""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import ArrayLike

from surveytopics.models.mixture.kernel import Expectation, Rows, accumulate, expect, kernel_data
from surveytopics.models.mixture.patterns import Patterns


@dataclass(frozen=True, eq=False)
class Mode:
    """`log_posterior` is the pseudo-log-likelihood + alpha sum log theta + eta sum log phi."""

    shares: np.ndarray  # (topics,)
    word_probabilities: np.ndarray  # (topics, words)
    log_posterior: float

    def reorder(self, order: np.ndarray) -> "Mode":
        return Mode(self.shares[order], self.word_probabilities[order], self.log_posterior)


def pooled_expectation(patterns: Patterns, shares: np.ndarray, word_probabilities: np.ndarray) -> Expectation:
    """Expected counts as if every cell had the same shares."""
    return expect(patterns.counts, patterns.weights, word_probabilities, shares[None])


def climb(
    patterns: Patterns,
    shares: np.ndarray,
    word_probabilities: np.ndarray,
    *,
    alpha: ArrayLike,
    eta: float,
    cycles: int = 500,
    tolerance: float = 1e-9,
) -> Mode:
    """Run EM until a cycle of three steps gains less than `tolerance` per unit of weight. Cells are ignored."""
    point = np.ascontiguousarray(np.column_stack([word_probabilities, shares]), dtype=np.float64)
    data = kernel_data(patterns.counts, patterns.weights)
    alphas = np.full(len(shares), alpha, np.float64)
    point, value = _squarem(data, point, alphas, float(eta), cycles, tolerance * patterns.weights.sum())
    return Mode(point[:, -1].copy(), point[:, :-1].copy(), value)


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "arcp"})
def _step(data: Rows, point: np.ndarray, alpha: np.ndarray, eta: float) -> tuple[np.ndarray, float]:
    """One EM step from `point`, which is phi with theta as a last column, and the log posterior before the step."""
    topics, words = point.shape[0], point.shape[1] - 1
    phi, shares, nothing = np.empty((topics, words)), np.empty((1, topics)), np.empty((0, topics))
    log_prior = 0.0
    for j in range(topics):
        shares[0, j] = point[j, words]
        log_prior += alpha[j] * np.log(shares[0, j])
        for v in range(words):
            phi[j, v] = point[j, v]
        product = 1.0
        for v in range(words):
            product *= phi[j, v]
            if product < 1e-200 or v == words - 1:
                log_prior += eta * np.log(product)
                product = 1.0
    log_likelihood, word_counts, topic_counts = accumulate(data, phi, shares, nothing, nothing)

    following = np.empty((topics, words + 1))
    answers = 0.0
    for j in range(topics):
        answers += topic_counts[0, j] + alpha[j]
    for j in range(topics):
        tokens = words * eta
        for v in range(words):
            tokens += word_counts[j, v]
        for v in range(words):
            following[j, v] = (word_counts[j, v] + eta) / tokens
        following[j, words] = (topic_counts[0, j] + alpha[j]) / answers
    return following, log_likelihood + log_prior


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "arcp"})
def _squarem(
    data: Rows, point: np.ndarray, alpha: np.ndarray, eta: float, cycles: int, tolerance: float
) -> tuple[np.ndarray, float]:
    """Varadhan and Roland's (2008) extrapolation of pairs of steps, kept only where it does not lower the posterior."""
    topics, words = point.shape[0], point.shape[1] - 1
    longest_stride = 2.0
    first, value = _step(data, point, alpha, eta)
    for _ in range(cycles):
        second, first_value = _step(data, first, alpha, eta)
        slope, curvature = 0.0, 1e-300
        for j in range(topics):
            for v in range(words + 1):
                slope += (first[j, v] - point[j, v]) ** 2 / second[j, v]
                curvature += (second[j, v] - 2 * first[j, v] + point[j, v]) ** 2 / second[j, v]
        stride = min(max(np.sqrt(slope / curvature), 1.0), longest_stride)

        leap = np.empty((topics, words + 1))
        all_shares = 0.0
        for j in range(topics):
            for v in range(words + 1):
                change, bend = first[j, v] - point[j, v], second[j, v] - 2 * first[j, v] + point[j, v]
                leap[j, v] = max(point[j, v] + stride * (2 * change + stride * bend), 0.2 * second[j, v])
            all_shares += leap[j, words]
        for j in range(topics):
            all_words = 0.0
            for v in range(words):
                all_words += leap[j, v]
            for v in range(words):
                leap[j, v] /= all_words
            leap[j, words] /= all_shares

        point, leap_value = _step(data, leap, alpha, eta)
        if leap_value >= first_value:
            longest_stride *= 3.0 if stride == longest_stride else 1.0
        else:
            point, longest_stride = second, max(stride / 3, 1.0)
        previous = value
        first, value = _step(data, point, alpha, eta)
        if value - previous < tolerance:
            break
    return point, value
