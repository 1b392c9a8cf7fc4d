"""Add to each topic the words that accompany its keywords.

A word is judged by the other words of its answers, never by itself, so that it cannot confirm its own topic.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from surveytopics.models.anchored.anchors import Keywords, SearchedAnswers, listing_rate
from surveytopics.models.anchored.shared_words import in_foreign_phrase, standing_alone

# A related word has this share of its companions in the topic, and a log likelihood ratio this far above chance.
_RELATED_SHARE, _RELATED_EVIDENCE = 0.25, 2.5
# The same for a word that another topic has already. Its evidence is in proportion to how often people list topics.
_SECOND_SHARE, _SECOND_EVIDENCE = 0.05, 12.0
_LEAST_COMPANY = 0.9  # in answers
_GROWTH_ROUNDS = 3
_PRIOR_USES = 5  # at the rate of chance, behind a topic's usual company
# A word that does not stand alone needs this many meetings with a topic's anchors to stay one, or to become one.
_FEWEST_MEETINGS, _FEWEST_TO_JOIN = 4, 6
_MEETING_SHARES = (0.1, 0.7)  # the range of their least part of its uses
_ABOVE_LISTING = 2  # that part, against the rate at which people list two topics
_MOST_ELSEWHERE = 0.25  # its meetings with other topics alone, against those with its own


def add_related(answers: SearchedAnswers, stems: Sequence[str], keywords: Keywords, fixed: np.ndarray) -> Keywords:
    """Words marked in `fixed` stay as they are. The anchors are revised too."""
    present = answers.counts.sign()
    uses = answers.repeats @ present
    several = np.flatnonzero(np.diff(present.indptr) > 1)
    if not len(several):
        return keywords
    present, repeats = present[several], answers.repeats[several]
    accompanied = repeats @ present
    expected = np.maximum(accompanied, uses * accompanied.sum() / uses.sum())
    open_words = (uses >= 2) & ~fixed & ~answers.shared_words & ~keywords.leading(uses)
    free, listing = open_words & ~keywords.anchors.any(axis=0), listing_rate(answers, keywords.anchors)

    def above(company: np.ndarray, rates: np.ndarray, share: float, evidence: float) -> np.ndarray:
        seen, rates = np.minimum(company / np.maximum(accompanied, 1), 1), np.clip(rates, 1e-4, 0.99)
        topic, word = np.nonzero((company >= np.maximum(share * expected, _LEAST_COMPANY)) & (seen > rates))
        seen, rates = seen[topic, word], np.broadcast_to(rates, company.shape)[topic, word]
        found = np.zeros(company.shape, bool)
        found[topic, word] = accompanied[word] * (rel_entr(seen, rates) + rel_entr(1 - seen, 1 - rates)) >= evidence
        return found

    support, reliability = keywords.support, keywords.support.astype(float)
    for _ in range(_GROWTH_ROUNDS):
        company = _company(present, repeats, support, reliability)
        # A free word is held against all words, and one that has a topic against that topic's unshared anchors.
        chance = company.sum(axis=1, keepdims=True) / accompanied.sum()
        first = keywords.anchors | (above(company, chance, _RELATED_SHARE, _RELATED_EVIDENCE) & free)
        unshared = keywords.anchors & (support.sum(axis=0) == 1)
        usual = (company @ unshared.T + _PRIOR_USES * chance) / (unshared @ accompanied + _PRIOR_USES)
        second = above(company, usual[:, first.argmax(axis=0)], _SECOND_SHARE, _SECOND_EVIDENCE * listing)
        support = keywords.support | first | (second & open_words & first.any(axis=0))
        # A related word vouches for others only as far as it keeps to the topic, or chains would drift off it.
        reliability = np.where(keywords.support, 1, company / np.maximum(expected, 1))

    anchors = _telling_anchors(answers, keywords.anchors, open_words, listing)
    support |= anchors
    dependent = open_words & ~standing_alone(answers.counts, answers.repeats)
    anchors &= ~(in_foreign_phrase(stems, uses, support) & dependent)
    return Keywords(anchors, support & ~anchors)


def _company(present: csr_array, repeats: np.ndarray, support: np.ndarray, reliability: np.ndarray) -> np.ndarray:
    """(topics, words): how many of a word's answers each topic claims through their other words."""
    votes = support * np.minimum(reliability, 1 / np.maximum(support.sum(axis=0), 1))
    is_keyword = support.any(axis=0)
    keywords_in_answer = present @ is_keyword.astype(float)
    answer_votes = present @ votes.T
    # A keyword has one fellow keyword fewer than the other words of its answer.
    per_fellow = repeats / np.maximum(keywords_in_answer - 1, 1)
    of_keywords = (present.T @ (answer_votes * per_fellow[:, None])).T - votes * (per_fellow @ present)
    of_others = (present.T @ (answer_votes * (repeats / np.maximum(keywords_in_answer, 1))[:, None])).T
    return np.where(is_keyword, np.maximum(of_keywords, 0), of_others)


def _telling_anchors(
    answers: SearchedAnswers, anchors: np.ndarray, open_words: np.ndarray, listing: float
) -> np.ndarray:
    """An anchor decides an answer's topic and counts as a mention, so it must stand alone or keep to its topic.

    Where people seldom list two topics, a few meetings show that "pavement" is about the roads even without them.
    """
    present, repeats = answers.counts.sign(), answers.repeats
    uses = repeats @ present
    # Where many answers have no anchor, the word may belong to a topic that is missing.
    unanchored = np.average(present @ anchors.any(axis=0) == 0, weights=repeats)
    least = np.clip(max(_ABOVE_LISTING * listing, unanchored), *_MEETING_SHARES) * uses
    meetings = ((present @ anchors.T.astype(float) > 1).T * repeats) @ present
    keeps_to = meetings >= np.maximum(_MEETING_SHARES[1] * uses, _FEWEST_MEETINGS)
    telling = anchors & (~open_words | standing_alone(answers.counts, repeats) | keeps_to)
    for _ in range(_GROWTH_ROUNDS):
        holds = present @ telling.T > 0
        meetings = (holds.T * repeats) @ present
        elsewhere = (repeats * holds.any(axis=1)) @ present - meetings
        keeps_to = (meetings >= np.maximum(least, _FEWEST_TO_JOIN)) & (elsewhere <= _MOST_ELSEWHERE * meetings)
        telling |= keeps_to & (keeps_to.sum(axis=0) == 1) & open_words & ~telling.any(axis=0)
    return telling
