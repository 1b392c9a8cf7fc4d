"""Find each topic's keywords: anchors that make up whole answers, and then the words that go with them.

Nothing here is random, so every seed gives the same topics.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.anchored.word_groups import companions, group_words
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.preprocess.errors import InputError

MOST_AUTOMATIC_TOPICS = 40
_SEARCHED_ANSWERS = 50_000
_CANDIDATE_WORDS = 300
_COHESIONS = (0.3, 0.6, 1.0, np.inf)  # the later ones split groups, and serve only if more topics are asked for
_SHORTEST_ROOT = 6
_TELLING_PART = 0.25  # an answer is accounted for once this much of it is anchors
_LEAST_GAIN = 0.0025
# A related word has this share of its companions in the topic, and a log likelihood ratio this far above chance.
_RELATED_SHARE, _RELATED_EVIDENCE = 0.2, 3.0
_SHARED_SHARE = 0.05  # the same share, for a word that is already another topic's anchor
_GROWTH_ROUNDS = 3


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

    def take(self, topics: np.ndarray) -> "Keywords":
        return Keywords(self.anchors[topics], self.related[topics])


@dataclass(frozen=True, eq=False)
class Searched:
    """Distinct answers, with how many people gave each and the sum of their weights."""

    rows: np.ndarray  # positions among the patterns
    counts: csr_array
    repeats: np.ndarray
    weights: np.ndarray

    @property
    def importance(self) -> np.ndarray:
        """Half way between people and weight: the population matters, but one heavy weight must not found a topic."""
        return np.sqrt(self.repeats * self.weights)


def searched_answers(patterns: Patterns, most: int = _SEARCHED_ANSWERS) -> Searched:
    """All the answers, or a systematic sample of `most` of them."""
    repeats = patterns.repeats
    hits = np.diff(np.cumsum(repeats) * min(most, len(patterns.of_answer)) // repeats.sum(), prepend=0)
    rows = np.flatnonzero(hits)
    return Searched(rows, patterns.counts[rows], hits[rows].astype(float), (patterns.weights * hits / repeats)[rows])


def find_anchors(answers: Searched, stems: Sequence[str], given: Keywords, topics: int | None) -> Keywords:
    """Add topics to `given` until there are `topics`, or with None until no candidate stands on its own."""
    lengths = np.maximum(answers.counts.sum(axis=1), 1)
    mass = (answers.importance / lengths) @ answers.counts * ~given.support.any(axis=0)
    ranked = np.argsort(-mass, kind="stable")[: np.count_nonzero(mass)]
    # The words of a single answer are perfect companions, so they are candidates only in the last resort.
    repeated = ranked[(answers.repeats @ answers.counts.sign())[ranked] >= 2]
    for cohesion in _COHESIONS:
        candidates = (repeated if np.isfinite(cohesion) else ranked)[: _CANDIDATE_WORDS + 2 * (topics or 0)]
        candidate_counts = _sum_columns(answers.counts, [[word] for word in candidates])
        groups = [sorted(candidates[group]) for group in group_words(candidate_counts, answers.repeats, cohesion)]
        found = _choose(answers, groups, stems if np.isfinite(cohesion) else None, given, topics)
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


def _sum_columns(counts: csr_array, groups: Sequence[Sequence[int]]) -> csr_array:
    """A column for each group of words, and a last one for all other words."""
    group_of_word = np.full(counts.shape[1], len(groups))
    for position, words in enumerate(groups):
        group_of_word[list(words)] = position
    summed = csr_array(
        (counts.data.copy(), group_of_word[counts.indices], counts.indptr.copy()), (counts.shape[0], len(groups) + 1)
    )
    summed.sum_duplicates()
    return summed


def _choose(
    answers: Searched, groups: list[list[int]], stems: Sequence[str] | None, given: Keywords, topics: int | None
) -> list[list[int]]:
    """Take, one by one, the group that best accounts for the answers that earlier topics leave open."""
    summed = _sum_columns(answers.counts, [*groups, np.flatnonzero(given.support.any(axis=0)).tolist()])
    pairs, sizes, expected = companions(summed, answers.repeats)
    parts = summed * (1 / np.maximum(summed.sum(axis=1), 1))[:, None]
    # The square favours words that make up an answer over words that are merely frequent.
    squares = parts.power(2).T.tocsr()
    least_gain = _LEAST_GAIN * (squares @ answers.importance)[:-1].sum()
    free, taken = np.arange(len(groups) + 2) < len(groups), np.arange(len(groups) + 2) == len(groups)
    topic_of = np.zeros(len(free), int)
    found: list[list[int]] = []
    while len(found) < (topics or MOST_AUTOMATIC_TOPICS) - len(given.anchors):
        # Where answers list several things, an answer with one topic is still open to another.
        listing = pairs[taken][:, taken][topic_of[taken, None] != topic_of[taken]].sum() / expected[taken].sum()
        still_open = np.maximum(1 - (parts @ taken) / _TELLING_PART, listing)
        # A word that accompanies earlier topics more than they do each other is filler, or part of one of them.
        independence = np.minimum((1 - pairs @ taken / expected) / (1 - listing), 1) ** 2
        gains = np.where(free, squares @ (answers.importance * still_open) * independence, -1)
        best = int(gains.argmax())
        if gains[best] < (0 if topics else least_gain):
            break
        joined = [
            best,
            *(k for k in np.flatnonzero(free).tolist() if k != best and _share_root(groups[best], groups[k], stems)),
        ]
        found.append([word for k in joined for word in groups[k]])
        free[joined], taken[joined], topic_of[joined] = False, True, len(found)
        if topics is None:
            chance = sizes[joined].sum() / (sizes.sum() + 1)
            free &= pairs[:, joined].sum(axis=1) / expected < chance + _COHESIONS[0] * (1 - chance)
    return found


def _share_root(first: list[int], second: list[int], stems: Sequence[str] | None) -> bool:
    """Whether one group's commonest stem lies inside the other's, as in a compound or after a prefix."""
    if stems is None:
        return False
    shorter, longer = sorted((stems[first[0]], stems[second[0]]), key=len)
    # Codes such as "word1" and "word12" only look alike.
    return (
        len(shorter) >= _SHORTEST_ROOT
        and len(longer) >= len(shorter) + 2
        and shorter in longer
        and longer.replace(" ", "").isalpha()
    )


def add_related(answers: Searched, keywords: Keywords, fixed: np.ndarray) -> Keywords:
    """Add each word to the topics whose keywords it accompanies. Words marked in `fixed` stay as they are.

    A word is judged by the other words of its answers, never by itself, so that it cannot confirm its own topic.
    """
    present = answers.counts.sign()
    uses = answers.repeats @ present
    several = np.flatnonzero(np.diff(present.indptr) > 1)
    if not len(several):
        return keywords
    present, repeats = present[several], answers.repeats[several]
    accompanied = repeats @ present
    expected = np.maximum(accompanied, uses * accompanied.sum() / uses.sum())
    leading = (keywords.anchors * (uses + 1)).argmax(axis=1)
    open_words = (uses >= 2) & ~fixed
    open_words[leading] = False

    is_anchor = keywords.anchors.any(axis=0)
    least = np.maximum(np.where(is_anchor, _SHARED_SHARE, _RELATED_SHARE) * expected, 0.9)

    support, loyalty = keywords.support, keywords.support.astype(float)
    for _ in range(_GROWTH_ROUNDS):
        company = _company(present, repeats, support, loyalty)
        # A free word is held against chance, and an anchor against those of its topic that no other topic has.
        chance, sole = company.sum(axis=1) / accompanied.sum(), keywords.anchors & (support.sum(axis=0) == 1)
        usual = (company @ sole.T + 5 * chance[:, None]) / (sole @ accompanied + 5)
        topic, word = np.nonzero((company >= least) & open_words)
        base = np.where(is_anchor[word], usual[topic, keywords.anchors[:, word].argmax(axis=0)], chance[topic])
        seen, base = np.minimum(company[topic, word] / accompanied[word], 1 - 1e-9), np.clip(base, 1e-4, 0.99)
        evidence = accompanied[word] * (seen * np.log(seen / base) + (1 - seen) * np.log((1 - seen) / (1 - base)))
        support = keywords.support
        support[topic, word] |= (seen > base) & (evidence >= _RELATED_EVIDENCE)
        # A related word vouches for others only as far as it keeps to the topic, or chains would drift off it.
        loyalty = np.where(keywords.support, 1, company / np.maximum(expected, 1))
    return Keywords(keywords.anchors, support & ~keywords.anchors)


def _company(present: csr_array, repeats: np.ndarray, support: np.ndarray, loyalty: np.ndarray) -> np.ndarray:
    """(topics, words): how many of a word's answers each topic claims through their other words."""
    votes = support * np.minimum(loyalty, 1 / np.maximum(support.sum(axis=0), 1))
    is_keyword = support.any(axis=0)
    keywords_in_answer = present @ is_keyword.astype(float)
    answer_votes = present @ votes.T
    # A keyword has one fellow keyword fewer than the other words of its answer.
    per_fellow = repeats / np.maximum(keywords_in_answer - 1, 1)
    of_keywords = (present.T @ (answer_votes * per_fellow[:, None])).T - votes * (per_fellow @ present)
    of_others = (present.T @ (answer_votes * (repeats / np.maximum(keywords_in_answer, 1))[:, None])).T
    return np.where(is_keyword, np.maximum(of_keywords, 0), of_others)
