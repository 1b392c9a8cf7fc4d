"""Direct estimates: a group's shares from its own members' answers, with no model of how groups resemble each other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surveytopics.analysis.estimate import Estimate
from surveytopics.analysis.variance import Variance, condense, kish_size
from surveytopics.models.domain import responsibilities, share_effects, solve_shares
from surveytopics.models.parallel import one_blas_thread
from surveytopics.models.sensitivity import Sensitivity


@dataclass(frozen=True, eq=False)
class Sample:
    """The modelled answers' weights, which sum to their number, and the source of their variance."""

    weights: np.ndarray
    variance: Variance
    intervals: str = "design"

    def estimate(
        self, shares: np.ndarray, weights: np.ndarray, own: np.ndarray, through_words: np.ndarray | None = None
    ) -> Estimate:
        """From the group's `weights` (0 outside it) and the answers' contributions, as `Variance` defines them."""
        members = weights > 0
        if self.intervals == "posterior":
            # The pseudo-posterior takes an answer of weight w for w independent answers.
            total = own if through_words is None else own + through_words
            deviations, df = condense(total / np.sqrt(self.weights)[:, None]), np.inf
        else:
            deviations, df = self.variance.deviations(own, weights), self.variance.degrees_of_freedom(members)
            if through_words is not None:
                deviations += self.variance.deviations(through_words)
        size = kish_size(weights)
        return Estimate(shares, deviations, int(members.sum()), size, weights.sum(), df, interval=self.intervals)

    @one_blas_thread
    def mean(self, values: np.ndarray, weights: np.ndarray) -> Estimate:
        """The weighted mean of the columns of `values`."""
        means = weights @ values / weights.sum()
        return self.estimate(means, weights, (values - means) * (weights / weights.sum())[:, None])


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
        given = np.flatnonzero(pattern_weights)
        likelihoods, pattern_weights = self.likelihoods[given], pattern_weights[given]
        shares = solve_shares(likelihoods, pattern_weights, self.pooled_shares)
        belongs = responsibilities(likelihoods, shares)
        effects = share_effects(belongs, pattern_weights, shares)
        mean_effects = belongs @ effects

        members = np.flatnonzero(weights)
        own = np.zeros((len(weights), len(shares)))
        own[members] = (mean_effects - shares @ effects)[np.searchsorted(given, self.of_answer[members])]
        own *= weights[:, None]
        belongs *= pattern_weights[:, None]
        through_words = self.through_words(given, belongs, np.zeros_like(given), effects[None], mean_effects)
        return self.sample.estimate(shares, weights, own, through_words)

    def through_words(self, *rows: np.ndarray) -> np.ndarray | None:
        """Each answer's contribution by way of the word distributions. The arguments are `Sensitivity.influence`'s."""
        if self.sensitivity is None:
            return None
        weights, derivatives = self.sample.weights, self.sensitivity.influence(*rows)[self.of_answer].astype(float)
        derivatives -= weights @ derivatives / weights.sum()  # weights are rescaled to a fixed sum
        derivatives *= weights[:, None]
        return derivatives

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
