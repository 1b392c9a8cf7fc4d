"""What each topic of a mixture says: its own words, and words from a background that all topics share."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

if TYPE_CHECKING:
    from surveytopics.models.mixture.kernel import Expectation


# The shortest answer of each band but the first. Longer answers hold more background words.
LENGTH_BANDS = np.array([2, 3, 5, 9, 17])
OTHER_RATE = 0.1  # the highest background rate of "other"
NEUTRAL = 0  # in a model with a `leeway`, the term of the words that show no topic
# Its prior count. A small topic's rare words become keywords just because they were seen, which hides how many it has.
NEUTRAL_PRIOR = 8.0


@dataclass(frozen=True)
class Leeway:
    """How far an answer without an anchor can still have a topic. Both factors are from 0 to 1."""

    related: float  # kappa, where it holds a related word of the topic
    neutral: float  # lambda, where it holds neutral words alone


@dataclass(frozen=True, eq=False)
class WordModel:
    """In an answer of length band s and topic j, a word is term t with chance (1 - e_s) own[j, t] + e_s background[t].

    The paper's model is the case with one band, e = 0, and a term for each word.
    """

    own: np.ndarray  # (topics, terms), psi
    background: np.ndarray  # (terms,), b
    background_rates: np.ndarray  # (bands,), e
    term_of_word: np.ndarray  # (words,); rare words may share a term
    estimated_rates: np.ndarray  # (bands,), False where e is held at a bound
    eta: float  # the prior's count for each term that a distribution can produce
    share_prior: float | np.ndarray  # the prior's count for all topics alike, or for each
    has_other: bool  # if so, row 0 is "other"
    leeway: Leeway | None = None  # with None, any answer that has words can have any topic

    @classmethod
    def plain(cls, word_probabilities: np.ndarray, eta: float, alpha: float | np.ndarray) -> "WordModel":
        words = word_probabilities.shape[1]
        return cls(
            word_probabilities, np.zeros(words), np.zeros(1), np.arange(words), np.zeros(1, bool), eta, alpha, False
        )

    @property
    def own_prior(self) -> np.ndarray:
        """(topics, terms): the prior's counts."""
        counts = np.full(self.own.shape, self.eta)
        if self.leeway is not None:
            counts[1:, NEUTRAL] = NEUTRAL_PRIOR
        return counts * (self.own > 0)

    @property
    def is_anchor(self) -> np.ndarray:
        """(terms,): the terms that "other" does not have as its own."""
        return (self.own[0] == 0) & self.has_other


@dataclass(frozen=True, eq=False)
class Banded:
    """Counts with a column for each pair of length band and term that occurs, so that the one kernel serves."""

    counts: csr_array
    bands: np.ndarray  # (columns,)
    terms: np.ndarray  # (columns,)
    wordless: np.ndarray  # (answers,)


def band(counts: csr_array, term_of_word: np.ndarray, bands: int) -> Banded:
    lengths, terms = counts.sum(axis=1), int(term_of_word.max()) + 1
    bands_of_entries = np.repeat(np.digitize(lengths, LENGTH_BANDS[: bands - 1]), np.diff(counts.indptr))
    pairs = bands_of_entries * terms + term_of_word[counts.indices]
    occurs = np.bincount(pairs, minlength=bands * terms) > 0
    columns = (np.cumsum(occurs) - 1).astype(np.int32)[pairs]
    banded = csr_array((counts.data.astype(float), columns, counts.indptr.copy()), (len(lengths), occurs.sum()))
    banded.sum_duplicates()
    return Banded(banded, *np.divmod(np.flatnonzero(occurs), terms), lengths == 0)


@dataclass(frozen=True, eq=False)
class OwnColumns:
    """The pairs of a topic and a column that is one of its own words. Anchored topics have very few."""

    topics: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(cls, model: WordModel, banded: Banded) -> "OwnColumns":
        return cls(*np.nonzero((model.own > 0)[:, banded.terms]))


@dataclass(frozen=True, eq=False)
class Eligibility:
    """The factor on each topic's likelihood of answer d is `factors[of_answer[d]]`. Many answers share a row.

    A topic has 1 if the answer holds an anchor among its own words, else kappa if it holds a related word, else 0.
    "Other" has 1 unless the answer holds an anchor. Neutral words alone give lambda, and for "other" 1 - lambda.
    """

    factors: np.ndarray  # (anything, topics)
    of_answer: np.ndarray

    @classmethod
    def of(cls, model: WordModel, banded: Banded, log_offsets: np.ndarray | None = None) -> "Eligibility":
        topics, leeway = len(model.own), model.leeway
        is_other = np.arange(topics) == 0
        if leeway is None:
            # Unless offsets say more about it, an answer without words is "other".
            only_other = banded.wordless & (model.has_other and log_offsets is None)
            return cls(np.array([np.ones(topics), is_other]), only_other)
        telling = np.arange(model.own.shape[1]) != NEUTRAL
        keywords = (model.own[1:] > 0) & telling
        kinds = np.vstack([keywords & model.is_anchor, keywords & ~model.is_anchor, telling])[:, banded.terms]
        holds = (banded.counts @ csr_array(kinds.T)).astype(bool).toarray()
        holds[:, -1] |= banded.wordless
        bits = np.ascontiguousarray(np.packbits(holds, axis=1))
        _, first, of_answer = np.unique(bits.view(f"V{bits.shape[1]}")[:, 0], return_index=True, return_inverse=True)

        anchored, related, not_all_neutral = np.split(holds[first], [topics - 1, -1], axis=1)
        factors = np.column_stack([~anchored.any(axis=1), np.maximum(anchored, leeway.related * related)])
        return cls(
            np.where(not_all_neutral, factors, np.where(is_other, 1 - leeway.neutral, leeway.neutral)), of_answer
        )


def rate_table(model: WordModel) -> np.ndarray:
    """(topics, bands): the background rate."""
    rates = np.tile(model.background_rates, (len(model.own), 1))
    rates[: int(model.has_other)] = np.minimum(rates[0], OTHER_RATE)
    return rates


def word_chances(model: WordModel, banded: Banded, own: OwnColumns) -> tuple[np.ndarray, np.ndarray]:
    """The chance of each column, (topics, columns), and for each pair of `own` the part that is the topic's own."""
    rates = rate_table(model)
    chances = rates.take(banded.bands, axis=1)
    chances *= model.background[banded.terms]
    as_own = (1 - rates[own.topics, banded.bands[own.columns]]) * model.own[own.topics, banded.terms[own.columns]]
    chances[own.topics, own.columns] += as_own
    return chances, as_own / np.maximum(chances[own.topics, own.columns], 1e-300)


def expect_banded(
    model: WordModel,
    banded: Banded,
    weights: np.ndarray,
    shares: np.ndarray,
    log_offsets: np.ndarray | None = None,
    *,
    chances: np.ndarray | None = None,
    eligibility: Eligibility | None = None,
    by_answer: bool = True,
) -> "Expectation":
    """The kernel's expectation. A caller that has `eligibility` or the `chances` of `word_chances` can pass them."""
    from surveytopics.models.mixture.kernel import expect  # the default method does without numba

    if chances is None:
        chances = word_chances(model, banded, OwnColumns.of(model, banded))[0]
    eligibility = eligibility or Eligibility.of(model, banded, log_offsets)
    priors = shares * eligibility.factors
    return expect(banded.counts, weights, chances, priors, eligibility.of_answer, log_offsets, by_answer=by_answer)


def likelihoods(model: WordModel, counts: csr_array, log_offsets: np.ndarray | None = None) -> np.ndarray:
    """(answers, topics): the chance of each answer under each topic, scaled to sum to 1 over the topics."""
    banded = band(counts, model.term_of_word, len(model.background_rates))
    return expect_banded(model, banded, np.ones(counts.shape[0]), np.ones(len(model.own)), log_offsets).responsibilities


def log_likelihood(
    model: WordModel, counts: csr_array, weights: np.ndarray, shares: np.ndarray, frequencies: np.ndarray
) -> float:
    """The weighted log chance of the answers' words. Words that share a term divide it by their `frequencies`."""
    terms = model.term_of_word[: counts.shape[1]]
    within_terms = weights @ counts @ np.log(frequencies / np.bincount(terms, frequencies)[terms])
    banded = band(counts, model.term_of_word, len(model.background_rates))
    # With topics ruled out the chances would sum to less than 1, and by different amounts in different models.
    return expect_banded(replace(model, leeway=None), banded, weights, shares).log_likelihood + within_terms
