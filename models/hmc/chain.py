"""A chain of the paper's model: its start, its warm-up, and its draws."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from surveytopics.models.hmc.density import Point, Target, word_coordinates
from surveytopics.models.hmc.likelihood import padded, padded_width, tokens_of
from surveytopics.models.hmc.sparse_groups import sparse_groups
from surveytopics.models.hmc.trajectory import STAGES, Metric
from surveytopics.models.hmc.transition import STATISTICS, Block, Pace, State, Variances, advance
from surveytopics.models.logit.prevalence import design_matrix
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.em import Mode, climb, pooled_expectation
from surveytopics.models.mixture.kernel import expect
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.priors import Priors

# A trajectory's mean length. A quarter turn makes a standard normal coordinate independent of its start. A longer
# one swings it to the other side, which helps the mean but not the tails, and intervals need the tails.
SWING, LONGEST = np.pi / 2, 6.0
BLOCK = 25  # transitions that are drawn at once


@dataclass(frozen=True, eq=False)
class SamplingProblem:
    """A posterior to sample. The last topic is the reference of any effects."""

    patterns: Patterns
    regressors: Regressors | None
    priors: Priors
    allowed: np.ndarray | None = None  # (patterns, topics): if given, the only topics that each answer may have


@dataclass(frozen=True, eq=False)
class Start:
    shares: np.ndarray
    word_probabilities: np.ndarray  # (topics, words)
    effects: np.ndarray  # (terms and levels, topics), of which the last column is 0
    variance: float  # of the random effects


def disperse(problem: SamplingProblem, mode: Mode, rng: np.random.Generator) -> Start:
    """A start near the mode, further out than a draw: EM steps under random weights, then a draw given their counts."""
    alpha, eta, regressors = problem.priors.alpha, problem.priors.eta, _or_intercept(problem)
    shaken = replace(problem.patterns, weights=rng.gamma(problem.patterns.weights))
    moved = climb(shaken, mode.shares, mode.word_probabilities, alpha=alpha, eta=eta, cycles=1)
    expected = pooled_expectation(shaken, moved.shares, moved.word_probabilities)
    shares, words = (
        np.maximum(rng.gamma(shape), 1e-30) for shape in (expected.cell_counts[0] + alpha, expected.word_counts + eta)
    )
    sd = rng.uniform(0.15, 0.4)
    # Scaled by the size of each column, so that a covariate's unit does not matter.
    spreads = np.append(0.1 / np.maximum(np.abs(regressors.fixed).max(axis=0), 1), np.full(len(regressors.levels), sd))
    effects = rng.normal(size=(len(spreads), len(shares))) * spreads[:, None]
    effects[0], effects[:, -1] = np.log(shares / shares[-1]), 0
    return Start(shares / shares.sum(), words / words.sum(axis=1, keepdims=True), effects, sd**2)


class Chain:
    def __init__(self, problem: SamplingProblem, start: Start, rng: np.random.Generator) -> None:
        self._problem, self._regressors, self._rng = problem, _or_intercept(problem), rng
        self._topics, words = start.word_probabilities.shape
        self._target, self._variances = _target(problem, self._topics), _variances(problem, self._topics)
        width, cells = len(self._target.is_topic), len(self._regressors.fixed)

        def point() -> Point:
            rows = words, len(start.effects), words, len(start.effects), words, cells, cells, words, 1, 1
            return Point(*(padded(np.empty((size, 0)), width) for size in rows))

        fixed_precision = 0.0 if problem.regressors is None else 1 / problem.priors.fixed_variance
        precisions = padded(np.where(self._variances.owners < 0, fixed_precision, 1 / start.variance), width)
        variances = np.full(self._variances.owners.max(initial=-1) + 1, start.variance)
        self.state = State(point(), point(), precisions, variances)
        self.state.point.effects[:] = padded(start.effects, width)
        self._fit_metric(start.shares, start.word_probabilities)
        self.pace = Pace(0.5, SWING, 1, 0.8, 0.0)

    def warm_up(self, transitions: int, target_accept: float, max_depth: int) -> None:
        """Tune the step size throughout, the metric after the first third, and the trajectories' length last."""
        third, most_steps = transitions // 3, max((2**max_depth - 1) // STAGES, 1)
        self.pace = self.pace._replace(most_steps=most_steps, target_accept=target_accept)
        self._adapt(third - 1, 0.3)
        last = self.draw(1)
        self._fit_metric(last.shares[0], last.phi[0].astype(np.float64))
        earlier, _ = self._adapt(third, 0.2)
        later, step_sizes = self._adapt(transitions - 2 * third, 0.1)

        # The shares are the slowest to move: by as much as their variance exceeds what known topics would leave.
        shares = np.vstack([earlier, later])
        mean, answers = shares.mean(axis=0), self._target.cell_weights.sum()
        excess = (shares.var(axis=0) * answers / (mean * (1 - mean) + 1 / answers)).mean()
        duration, step_size = np.clip(SWING * excess, SWING, LONGEST), np.exp(np.log(step_sizes).mean())
        self.pace = self.pace._replace(step_size=float(step_size), duration=float(duration), adaptation=0.0)

    def _adapt(self, transitions: int, rate: float) -> tuple[np.ndarray, np.ndarray]:
        """Gives the shares and the step size of each transition."""
        self.pace, shares, statistics = self.pace._replace(adaptation=rate), [], []
        for first in range(0, transitions, BLOCK):
            block = self.draw(min(BLOCK, transitions - first))
            shares.append(block.shares)
            statistics.append(block.statistics)
        return np.vstack(shares), np.vstack(statistics)[:, STATISTICS.index("step_size")]

    def draw(self, draws: int, thinning: int = 1) -> Block:
        point, topics = self.state.point, self._topics
        block = Block(
            np.empty((draws, topics, len(point.words)), np.float32),
            np.empty((draws, topics)),
            np.empty((draws, len(point.effects), topics)),
            np.zeros((draws, len(self._regressors.factors), topics)),
            np.empty((draws, len(STATISTICS))),
        )
        model = self._target, self._variances, self._groups, self._metric
        step_size = advance(*model, self.state, self.pace, block, thinning, self._rng)
        self.pace = self.pace._replace(step_size=step_size)
        return block

    def _fit_metric(self, shares: np.ndarray, word_probabilities: np.ndarray) -> None:
        """Also places the chain at these word probabilities, with the S drawn afresh."""
        patterns, priors, regressors = self._problem.patterns, self._problem.priors, self._regressors
        target, terms, width = self._target, len(regressors.terms), len(self._target.is_topic)
        pooled = np.tile(shares, (len(regressors.fixed), 1))
        expected = expect(patterns.counts, patterns.weights, word_probabilities, pooled, patterns.cells)
        shapes = (expected.word_counts + priors.eta).sum(axis=1)
        gammas = np.maximum(word_probabilities * self._rng.gamma(shapes)[:, None], 1e-250)
        self.state.point.words[:] = padded(word_coordinates(gammas, priors.eta).T, width)

        counts = (expected.cell_counts + target.cell_weights[:, None] * shares) / 2
        design = design_matrix(regressors)
        fixed = np.zeros((terms, design.shape[1], width))
        prior_precisions = self.state.precisions[:terms].copy()
        prior_precisions[:, self._topics - 1] = prior_precisions.sum(axis=1)
        for topic, column in enumerate(counts.T):
            information = (design.T @ (column[:, None] * regressors.fixed)).T
            # The 1 keeps the steps of a group without answers short enough for its wall.
            own = information[:, :terms] + np.diag(1 + target.alpha[topic] + prior_precisions[:, topic])
            root = linalg.solve_triangular(linalg.cholesky(own), np.eye(terms))
            # The fixed effects make way for the random ones, with which they would otherwise be correlated.
            fixed[..., topic] = np.hstack([root, -root @ root.T @ information[:, terms:]])
        self._metric = Metric(padded(shapes[None], width)[0], fixed, padded(design.T @ counts, width))
        self._groups = sparse_groups(target.tokens, regressors, counts)


def _or_intercept(problem: SamplingProblem) -> Regressors:
    none = np.zeros(0, np.int64)
    intercept = Regressors(none, np.ones((1, 1)), ("Intercept",), np.zeros((1, 0), np.int64), (), (), none)
    return problem.regressors or intercept


def _target(problem: SamplingProblem, topics: int) -> Target:
    patterns, width = problem.patterns, padded_width(topics)
    design = sparse.csr_array(design_matrix(_or_intercept(problem)), dtype=np.float64)
    return Target(
        tokens=tokens_of(patterns, problem.allowed, width),
        topics=topics,
        is_topic=(np.arange(width) < topics).astype(np.float64),
        eta=float(problem.priors.eta),
        alpha=padded(np.full((1, topics), problem.priors.alpha, float), width)[0] * (problem.regressors is None),
        design=(design.indptr.astype(np.int32), design.indices.astype(np.int32), design.data),
        cell_weights=np.bincount(patterns.cells, patterns.weights, design.shape[0]),
    )


def _variances(problem: SamplingProblem, topics: int) -> Variances:
    regressors, priors = _or_intercept(problem), problem.priors
    owners = np.repeat(regressors.level_factors[:, None], topics - 1, axis=1)
    if priors.variance_per_topic:
        owners = owners * (topics - 1) + np.arange(topics - 1)
    owners = np.vstack([np.full((len(regressors.terms), topics - 1), -1), owners]).astype(np.int64)
    first_rows = len(regressors.terms) + np.unique(regressors.level_factors, return_index=True)[1]
    return Variances(owners, first_rows, float(priors.random_shape), float(priors.random_scale))
