"""What a coder says of each answer, and the direct estimates that follow: a group's shares from its own answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.mention_clauses import MentionClauses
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

    def estimate(self, shares: np.ndarray, weights: np.ndarray, own: Contributions) -> Estimate:
        """From the group's `weights` (0 outside it) and the answers' contributions."""
        members = weights > 0
        df = np.inf if self.intervals == "posterior" else self.variance.degrees_of_freedom(members)
        deviations, size = self.deviations(own, weights), kish_size(weights)
        return Estimate(shares, deviations, int(members.sum()), size, weights.sum(), df, interval=self.intervals)

    @one_blas_thread
    def mean(self, values: np.ndarray, weights: np.ndarray) -> Estimate:
        """The weighted mean of the columns of `values`."""
        means = weights @ values / weights.sum()
        return self.estimate(means, weights, Contributions.of(weights / weights.sum(), values[weights != 0] - means))

    def deviations(self, contributions: Contributions, ratio_of: np.ndarray | None = None) -> np.ndarray:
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
    clauses: MentionClauses | None = field(default=None, kw_only=True)  # None if answers were read whole
    returns: np.ndarray | None = field(default=None, kw_only=True)  # the share of searches that find each topic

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
    clauses
        The clause that showed each mention, if the coder knows. By default it is the whole answer.
    returns
        For a coder that searches, the share of its searches that find each topic. Figures mark the unsteady ones.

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
class EqualParts(Evidence):
    """The codes of an answer come in no order, so none of them is more its main topic than another."""

    score_name = "part"

    def probabilities(self, prior: np.ndarray | None = None) -> np.ndarray:
        return self._topics / self._topics.sum(axis=1, keepdims=True)

    def shares(self, sample: Sample, weights: np.ndarray) -> Estimate:
        return sample.mean(self._parts, weights)

    def as_mixture(self) -> "MixtureEvidence":
        """The main topic is known to be one of the answer's codes."""
        patterns, of_answer = np.unique(self._topics, axis=0, return_inverse=True)
        sizes = self._parts.sum(axis=0) + 0.5
        return MixtureEvidence(patterns.astype(float), of_answer, sizes / sizes.sum())

    @cached_property
    def _topics(self) -> np.ndarray:
        assert self.mentions is not None
        return np.column_stack([~self.mentions.any(axis=1), self.mentions])

    @cached_property
    def _parts(self) -> np.ndarray:
        return self.probabilities()


@dataclass(frozen=True, eq=False)
class Proportions(Evidence):
    """Each answer's proportions of the topics code it. Other scores, whose mean is unbiased, give a group's shares."""

    scores: np.ndarray
    find_proportions: Callable[[], np.ndarray]  # they are slow, and shares do without them
    fitting_errors: Callable[[np.ndarray], np.ndarray] | None = None  # the deviations of shares that the topics add

    score_name = "proportion"

    def probabilities(self, prior: np.ndarray | None = None) -> np.ndarray:
        return self.find_proportions()

    def shares(self, sample: Sample, weights: np.ndarray) -> Estimate:
        estimate = sample.mean(self.scores, weights)
        # Unbiased scores can average below zero in a small group.
        shares = np.maximum(estimate.shares, 0)
        shares /= shares.sum()
        further = [] if self.fitting_errors is None else [self.fitting_errors(shares)]
        return replace(estimate, shares=shares, deviations=np.vstack([estimate.deviations, *further]))

    @property
    def allows_for_fitting(self) -> bool:
        return self.fitting_errors is not None


@dataclass(frozen=True, eq=False)
class FittedWords:
    """How the answers that a mixture was fitted to move its word distributions, and so any estimate."""

    find_sensitivity: Callable[[], Sensitivity]
    pattern_of_answer: np.ndarray
    sample: Sample  # of those answers

    def deviations(self, patterns: np.ndarray, *rows: np.ndarray) -> np.ndarray:
        """The arguments are `Sensitivity.influence`'s."""
        weights, derivatives = self.sample.weights, self._sensitivity.influence(patterns, *rows)
        # The weights have a fixed sum.
        derivatives -= np.bincount(self.pattern_of_answer, weights) @ derivatives / weights.sum()
        return self.sample.deviations(Contributions.of(weights, derivatives, self.pattern_of_answer))

    @cached_property
    def _sensitivity(self) -> Sensitivity:
        return self.find_sensitivity()


@dataclass(frozen=True, eq=False)
class RefittedWords:
    """A mixture's word distributions in the replicates of a bootstrap.

    The variance that they give an estimate adds to the design's for given words. As in any likelihood, the score of the
    shares is uncorrelated with the estimate of the words.
    """

    words: np.ndarray  # (topics, terms), as fitted
    replicates: np.ndarray  # (replicates, topics, terms)
    find_counts: Callable[[], csr_array]  # (patterns, terms)

    def moves(
        self, patterns: np.ndarray, weights: np.ndarray, shares: np.ndarray, cells: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """Deviations, each (cells, topics): the weight that a replicate moves to each topic, at the cells' `shares`."""
        from surveytopics.models.mixture.kernel import expect  # the default method does without numba

        counts = self._counts[patterns]
        totals = (
            expect(counts, weights, words, shares, cells, by_answer=False).cell_counts
            for words in (self.words, *self.replicates)
        )
        fitted = next(totals)
        return ((total - fitted) / np.sqrt(len(self.replicates)) for total in totals)

    @cached_property
    def _counts(self) -> csr_array:
        return self.find_counts()


@dataclass(frozen=True, eq=False)
class MixtureEvidence(Evidence):
    """What each distinct answer says about its topic. Unless `fitted` or `refitted`, the topics are taken as given."""

    likelihoods: np.ndarray  # (patterns, topics)
    of_answer: np.ndarray
    pooled_shares: np.ndarray
    fitted: FittedWords | None = None
    first_fitted: int = 0  # where these answers begin among the fitted ones
    refitted: RefittedWords | None = None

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
        further = self.through_words(given, pattern_weights, posterior, np.zeros_like(given), effects[None])
        posterior -= shares
        own = Contributions.of(weights, posterior @ effects, row_of_pattern[self.of_answer])
        estimate = sample.estimate(shares, weights, own)
        if self.refitted is not None:
            moves = np.vstack(list(self.refitted.moves(given, pattern_weights, shares[None])))
            return replace(estimate, deviations=np.vstack([estimate.deviations, moves @ effects]))
        if further is None:
            return estimate
        if len(further) != len(estimate.deviations):  # a posterior's are by answer, and other questions have others
            return replace(estimate, deviations=np.vstack([estimate.deviations, further]))
        return replace(estimate, deviations=estimate.deviations + further)

    def through_words(self, patterns: np.ndarray, *rows: np.ndarray) -> np.ndarray | None:
        """The deviations by way of the word distributions. The arguments are `Sensitivity.influence`'s."""
        if self.fitted is None:
            return None
        among_fitted = np.zeros(len(self.likelihoods), int)
        among_fitted[self.of_answer] = self.fitted.pattern_of_answer[self.first_fitted :][: len(self.of_answer)]
        return self.fitted.deviations(among_fitted[patterns], *rows)

    @property
    def allows_for_fitting(self) -> bool:
        return self.fitted is not None or self.refitted is not None

    def as_mixture(self) -> Self:
        return self
