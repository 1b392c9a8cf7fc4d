"""Direct estimates: a group's shares from its own members' answers, with no model of how groups resemble each other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.variance import Contributions, Variance, condensing, kish_size
from surveytopics.models.mixture.group_shares import responsibilities, share_effects, solve_shares
from surveytopics.models.mixture.sensitivity import Sensitivity
from surveytopics.models.parallel import one_blas_thread


@dataclass(frozen=True, eq=False)
class Sample:
    """The modelled answers' weights, which sum to their number, and the source of their variance."""

    weights: np.ndarray
    variance: Variance
    intervals: str = "design"

    def estimate(
        self, shares: np.ndarray, weights: np.ndarray, own: Contributions, through_words: Contributions | None = None
    ) -> Estimate:
        """From the group's `weights` (0 outside it) and the answers' contributions."""
        members = weights > 0
        df = np.inf if self.intervals == "posterior" else self.variance.degrees_of_freedom(members)
        deviations = self._deviations(own, weights)
        if through_words is not None:
            deviations += self._deviations(through_words)
        size = kish_size(weights)
        return Estimate(shares, deviations, int(members.sum()), size, weights.sum(), df, interval=self.intervals)

    @one_blas_thread
    def mean(self, values: np.ndarray, weights: np.ndarray) -> Estimate:
        """The weighted mean of the columns of `values`."""
        means = weights @ values / weights.sum()
        return self.estimate(means, weights, Contributions.of(weights / weights.sum(), values[weights != 0] - means))

    def _deviations(self, contributions: Contributions, ratio_of: np.ndarray | None = None) -> np.ndarray:
        if self.intervals == "posterior":
            return contributions.summed(self._independent_answers)
        return self.variance.deviations(contributions, ratio_of)

    @cached_property
    def _independent_answers(self) -> csr_array:
        """The pseudo-posterior takes an answer of weight w for w independent answers."""
        return csr_array(condensing(len(self.weights)) @ diags_array(self.weights**-0.5))


@dataclass(frozen=True, eq=False)
class MixtureEvidence:
    """What each distinct answer says about its topic. `find_sensitivity` is None if the words were fixed beforehand."""

    sample: Sample
    likelihoods: np.ndarray  # (patterns, topics)
    of_answer: np.ndarray
    pooled_shares: np.ndarray
    find_sensitivity: Callable[[], Sensitivity] | None = None

    @one_blas_thread
    def shares(self, weights: np.ndarray) -> Estimate:
        pattern_weights = np.bincount(self.of_answer, weights, len(self.likelihoods))
        given, row_of_pattern = np.flatnonzero(pattern_weights), np.cumsum(pattern_weights != 0) - 1
        likelihoods, pattern_weights = self.likelihoods[given], pattern_weights[given]
        shares = solve_shares(likelihoods, pattern_weights, self.pooled_shares)
        belongs = responsibilities(likelihoods, shares)
        del likelihoods  # a copy, and in a large survey a large one
        effects = share_effects(belongs, pattern_weights, shares)
        through_words = self.through_words(given, pattern_weights, belongs, np.zeros_like(given), effects[None])
        belongs -= shares
        own = Contributions.of(weights, belongs @ effects, row_of_pattern[self.of_answer])
        return self.sample.estimate(shares, weights, own, through_words)

    def through_words(self, *rows: np.ndarray) -> Contributions | None:
        """Each answer's contribution by way of the word distributions. The arguments are `Sensitivity.influence`'s."""
        if self.sensitivity is None:
            return None
        weights, derivatives = self.sample.weights, self.sensitivity.influence(*rows)
        derivatives -= np.bincount(self.of_answer, weights) @ derivatives / weights.sum()  # weights have a fixed sum
        return Contributions.of(weights, derivatives, self.of_answer)

    @cached_property
    def sensitivity(self) -> Sensitivity | None:
        return None if self.find_sensitivity is None else self.find_sensitivity()


@dataclass(frozen=True, eq=False)
class ScoreEvidence:
    """Scores whose weighted mean is a group's shares, as LDA gives them."""

    sample: Sample
    scores: np.ndarray  # (answers, topics)

    def shares(self, weights: np.ndarray) -> Estimate:
        estimate = self.sample.mean(self.scores, weights)
        # Unbiased scores can average below zero in a small group.
        shares = np.maximum(estimate.shares, 0)
        return replace(estimate, shares=shares / shares.sum())
