"""Find each topic's anchors: the words that make up whole answers.

Nothing here is random, so every seed gives the same topics.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from surveytopics.models.anchored.shared_words import find_shared_words, standing_alone
from surveytopics.models.anchored.word_groups import companions, group_words, sum_columns
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.preprocess.errors import InputError

MOST_AUTOMATIC_TOPICS = 40
_SEARCHED_ANSWERS = 50_000
_CANDIDATE_WORDS = 200
_COHESION, _LEAST_COHESION, _ABOVE_LISTING = 0.3, 0.2, 2
_SPLITTING_COHESIONS = (0.6, 1.0, np.inf)  # these serve only if more topics are asked for
_SHORTEST_ROOT = 6
_SELDOM = 0.04  # a word that stands alone less often than this does not name the phrases that hold it
_TELLING_PART = 0.25  # an answer is accounted for once this much of it is anchors
_LEAST_GAIN = 0.0025
_LEAST_PROMINENCE = 0.25  # a group's mean squared part of its answers, against that of all groups


@dataclass(frozen=True, eq=False)
class Keywords:
    """Both are boolean (topics, words). An anchor names its topic; a related word only goes with it."""

    anchors: np.ndarray
    related: np.ndarray

    @classmethod
    def none(cls, words: int) -> "Keywords":
        return cls(np.zeros((0, words), bool), np.zeros((0, words), bool))

    @property
    def support(self) -> np.ndarray:
        return self.anchors | self.related

    def leading(self, uses: np.ndarray) -> np.ndarray:
        """(words,): whether the word is a topic's commonest anchor."""
        leading = np.zeros(len(uses), bool)
        leading[(self.anchors * (uses + 1)).argmax(axis=1)] = True
        return leading & self.anchors.any(axis=0)

    def take(self, topics: np.ndarray) -> "Keywords":
        return Keywords(self.anchors[topics], self.related[topics])


@dataclass(frozen=True, eq=False)
class SearchedAnswers:
    """Distinct answers, with how many people gave each and the sum of their weights."""

    rows: np.ndarray  # positions among the patterns
    counts: csr_array
    repeats: np.ndarray
    weights: np.ndarray

    @property
    def importance(self) -> np.ndarray:
        """Nearer to people than to weight: the population matters, but one heavy weight must not found a topic."""
        return self.repeats**0.75 * self.weights**0.25

    @cached_property
    def shared_words(self) -> np.ndarray:
        """(words,): those that belong to several phrases, and so are no topic's keyword."""
        return find_shared_words(self.counts, self.repeats)


def searched_answers(patterns: Patterns, most: int = _SEARCHED_ANSWERS) -> SearchedAnswers:
    """All the answers, or a systematic sample of `most` of them.

    Patterns are sorted by their length and a hash of their words, so no order or period of the rows reaches it.
    """
    repeats = patterns.repeats
    hits = np.diff(np.cumsum(repeats) * min(most, len(patterns.of_answer)) // repeats.sum(), prepend=0)
    rows = np.flatnonzero(hits)
    return SearchedAnswers(
        rows, patterns.counts[rows], hits[rows].astype(float), (patterns.weights * hits / repeats)[rows]
    )


def find_anchors(answers: SearchedAnswers, stems: Sequence[str], given: Keywords, topics: int | None) -> Keywords:
    """Add topics to `given` until there are `topics`, or with None until no candidate stands on its own."""
    shared = answers.shared_words & ~given.support.any(axis=0)
    answers = replace(answers, counts=answers.counts @ diags_array(~shared, dtype=float))
    keywords = _search(answers, stems, given, topics, _COHESION)
    # The less people list several topics, the more it means that two words keep company.
    cohesion = max(_ABOVE_LISTING * listing_rate(answers, keywords.anchors), _LEAST_COHESION)
    return _search(answers, stems, given, topics, cohesion) if cohesion < _COHESION else keywords


def listing_rate(answers: SearchedAnswers, anchors: np.ndarray) -> float:
    """The part of the topics' mentions that are in an answer with another topic."""
    topics = np.count_nonzero(answers.counts @ anchors.T, axis=1)
    return float(answers.repeats @ (topics * (topics > 1)) / max(answers.repeats @ topics, 1))


def _search(
    answers: SearchedAnswers, stems: Sequence[str], given: Keywords, topics: int | None, least: float
) -> Keywords:
    lengths = np.maximum(answers.counts.sum(axis=1), 1)
    mass = (answers.importance / lengths) @ answers.counts * ~given.support.any(axis=0)
    ranked = np.argsort(-mass, kind="stable")[: np.count_nonzero(mass)]
    # The words of a single answer are perfect companions, so they are candidates only in the last resort.
    repeated = ranked[(answers.repeats @ answers.counts.sign())[ranked] >= 2]
    strictness = 1 + _COHESION / least
    for cohesion in sorted({least, _COHESION, *_SPLITTING_COHESIONS}):
        candidates = (repeated if np.isfinite(cohesion) else ranked)[: _CANDIDATE_WORDS + 2 * (topics or 0)]
        candidate_counts = sum_columns(answers.counts, [[word] for word in candidates])
        groups = [sorted(candidates[group]) for group in group_words(candidate_counts, answers.repeats, cohesion)]
        found = _choose(answers, groups, stems if np.isfinite(cohesion) else None, given, topics, strictness)
        if len(given.anchors) + len(found) >= (topics or 1):
            break
    else:
        raise InputError(
            f"The answers have only {len(candidates):,} distinct words to build on, which is too few for "
            f"{topics or 'any'} topics. Ask for fewer topics."
        )
    anchors = np.zeros((len(found), answers.counts.shape[1]), bool)
    for row, words in zip(anchors, found, strict=True):
        row[words] = True
    return Keywords(np.vstack([given.anchors, anchors]), np.vstack([given.related, np.zeros_like(anchors)]))


def _choose(
    answers: SearchedAnswers,
    groups: list[list[int]],
    stems: Sequence[str] | None,
    given: Keywords,
    topics: int | None,
    strictness: float,
) -> list[list[int]]:
    """Take, one by one, the group that best accounts for the answers that earlier topics leave open.

    `strictness` is the power with which a group is discounted for accompanying those topics.
    """
    summed = sum_columns(answers.counts, [*groups, np.flatnonzero(given.support.any(axis=0)).tolist()])
    pairs, sizes, expected = companions(summed, answers.repeats)
    parts = summed * (1 / np.maximum(summed.sum(axis=1), 1))[:, None]
    # The square favours words that make up an answer over words that are merely frequent.
    squares = parts.power(2).T.tocsr()
    least_gain = _LEAST_GAIN * (squares @ answers.importance)[:-1].sum()
    free, taken = np.arange(len(groups) + 2) < len(groups), np.arange(len(groups) + 2) == len(groups)
    if topics is None:
        # A word such as "people" is in many answers, but is never what one of them is about.
        explained, users = squares @ answers.repeats, answers.repeats @ summed.sign()
        free &= explained >= _LEAST_PROMINENCE * users * explained[free].sum() / max(users[free].sum(), 1)
    topic_of, alone = np.zeros(len(free), int), standing_alone(answers.counts, answers.repeats, _SELDOM)
    found: list[list[int]] = []
    while len(found) < (topics or MOST_AUTOMATIC_TOPICS) - len(given.anchors):
        # Where answers list several things, an answer with one topic is still open to another.
        listing = pairs[taken][:, taken][topic_of[taken, None] != topic_of[taken]].sum() / expected[taken].sum()
        still_open = np.maximum(1 - (parts @ taken) / _TELLING_PART, listing)
        # A word that accompanies earlier topics more than they do each other is filler, or part of one of them.
        independence = np.minimum((1 - pairs @ taken / expected) / (1 - listing), 1) ** strictness
        gains = np.where(free, squares @ (answers.importance * still_open) * independence, -1)
        best = int(gains.argmax())
        if gains[best] < (0 if topics else least_gain):
            break
        others = [k for k in np.flatnonzero(free).tolist() if k != best]
        joined = [best, *(k for k in others if stems and _share_root(groups[best][0], groups[k][0], stems, alone))]
        found.append([word for k in joined for word in groups[k]])
        free[joined], taken[joined], topic_of[joined] = False, True, len(found)
        if topics is None:
            chance = sizes[joined].sum() / (sizes.sum() + 1)
            free &= pairs[:, joined].sum(axis=1) / expected < chance + _COHESION * (1 - chance)
    return found


def _share_root(first: int, second: int, stems: Sequence[str], stands_alone: np.ndarray) -> bool:
    """Whether one word's stem lies inside the other's, as in a compound, after a prefix or in a phrase."""
    inner, outer = sorted((first, second), key=lambda word: len(stems[word]))
    shorter, longer = stems[inner], stems[outer]
    if " " in longer:
        # "Debt" is what "national debt" is about. "National", which is never an answer by itself, is not.
        return f" {shorter} " in f" {longer} " and bool(stands_alone[inner])
    # Codes such as "word1" and "word12" only look alike.
    return len(shorter) >= _SHORTEST_ROOT and len(longer) >= len(shorter) + 2 and shorter in longer and longer.isalpha()
