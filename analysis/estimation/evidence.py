"""What a coder says of each answer, and the direct estimates that follow: a group's shares from its own answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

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
        return csr_array(condensing(len(self.weights))[:, self.variance.row_ranks] @ diags_array(self.weights**-0.5))


def main_topics(probabilities: np.ndarray) -> np.ndarray:
    """The position of each answer's main topic. Rounding makes ties fall the same way in any batch of answers."""
    return probabilities.round(9).argmax(axis=1)


@dataclass(frozen=True, eq=False)
class Evidence(ABC):
    """`mentions` is boolean (answers, codes), without "other". An answer's main topic counts as one in any case."""

    mentions: np.ndarray | None = field(default=None, kw_only=True)

    score_name: ClassVar[str] = "probability"

    @abstractmethod
    def probabilities(self, prior: np.ndarray | None = None) -> np.ndarray:
        """(answers, topics). A mixture can take each answer's own `prior` shares."""

    @abstractmethod
    def shares(self, sample: Sample, weights: np.ndarray) -> Estimate:
        """The shares of the main topics in the group whose `weights` are above 0."""

    @property
    def allows_for_fitting(self) -> bool:
        """Whether the variances include the movement of the coder's own parameters."""
        return False

    def held_fixed(self) -> Self:
        """For answers that the coder was not fitted to."""
        return self

    def as_mixture(self) -> "MixtureEvidence":
        """As the hierarchical model takes it. By default each answer's main topic is certain."""
        probabilities = self.probabilities()
        return MixtureEvidence.certain(main_topics(probabilities), probabilities.shape[1])


@dataclass(frozen=True, eq=False)
class Scores(Evidence):
    """What a coder of your own says of the answers. A share is the weighted count of the answers' main topics.

    Parameters
    ----------
    values
        (answers, 1 + codes), with "other" first. An answer's largest marks its main topic.
    mentions
        Boolean (answers, codes), for any further codes that an answer has.

    Examples
    --------
    >>> scores = st.Scores(np.array([[0.1, 0.6, 0.3]]), mentions=np.array([[True, True]]))
    """

    values: np.ndarray

    def probabilities(self, prior: np.ndarray | None = None) -> np.ndarray:
        return np.asarray(self.values, float)

    def shares(self, sample: Sample, weights: np.ndarray) -> Estimate:
        return sample.mean(self._is_main, weights)

    @cached_property
    def _is_main(self) -> np.ndarray:
        return main_topics(self.probabilities())[:, None] == np.arange(self.values.shape[1])


@dataclass(frozen=True, eq=False)
class MixtureEvidence(Evidence):
    """What each distinct answer says about its topic. `find_sensitivity` is None if the topics were fixed before."""

    likelihoods: np.ndarray  # (patterns, topics)
    of_answer: np.ndarray
    pooled_shares: np.ndarray
    find_sensitivity: Callable[[], Sensitivity] | None = None

    @classmethod
    def certain(cls, topic_of_answer: np.ndarray, topics: int) -> Self:
        sizes = np.bincount(topic_of_answer, minlength=topics) + 0.5
        return cls(np.eye(topics), topic_of_answer, sizes / sizes.sum())

    def probabilities(self, prior: np.ndarray | None = None) -> np.ndarray:
        return responsibilities(self.likelihoods[self.of_answer], self.pooled_shares if prior is None else prior)

    @one_blas_thread
    def shares(self, sample: Sample, weights: np.ndarray) -> Estimate:
        pattern_weights = np.bincount(self.of_answer, weights, len(self.likelihoods))
        given, row_of_pattern = np.flatnonzero(pattern_weights), np.cumsum(pattern_weights != 0) - 1
        likelihoods, pattern_weights = self.likelihoods[given], pattern_weights[given]
        shares = solve_shares(likelihoods, pattern_weights, self.pooled_shares)
        posterior = responsibilities(likelihoods, shares)
        del likelihoods  # a copy, and in a large survey a large one
        effects = share_effects(posterior, pattern_weights, shares)
        through_words = self.through_words(
            sample, given, pattern_weights, posterior, np.zeros_like(given), effects[None]
        )
        posterior -= shares
        own = Contributions.of(weights, posterior @ effects, row_of_pattern[self.of_answer])
        return sample.estimate(shares, weights, own, through_words)

    def through_words(self, sample: Sample, *rows: np.ndarray) -> Contributions | None:
        """Each answer's contribution by way of the word distributions. `rows` are `Sensitivity.influence`'s."""
        if self._sensitivity is None:
            return None
        weights, derivatives = sample.weights, self._sensitivity.influence(*rows)
        derivatives -= np.bincount(self.of_answer, weights) @ derivatives / weights.sum()  # weights have a fixed sum
        return Contributions.of(weights, derivatives, self.of_answer)

    @property
    def allows_for_fitting(self) -> bool:
        return self.find_sensitivity is not None

    def held_fixed(self) -> Self:
        return replace(self, find_sensitivity=None)

    def as_mixture(self) -> Self:
        return self

    @cached_property
    def _sensitivity(self) -> Sensitivity | None:
        return None if self.find_sensitivity is None else self.find_sensitivity()
