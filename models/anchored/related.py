"""Add to each topic the words that accompany its keywords.

A word is judged by the other words of its answers, never by itself, so that it cannot confirm its own topic.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import rel_entr

from surveytopics.models.anchored.anchors import Keywords, Searched, listing_rate
from surveytopics.models.anchored.shared_words import in_foreign_phrase, standing_alone

# A related word has this share of its companions in the topic, and a log likelihood ratio this far above chance.
_RELATED_SHARE, _RELATED_EVIDENCE = 0.2, 3.0
_ANCHOR_SHARE = 0.05  # the same share, for a word that is already another topic's anchor
_LEAST_COMPANY = 0.9  # in answers
_GROWTH_ROUNDS = 3
# A word that does not stand alone needs this many meetings with a topic's anchors to stay one, or to become one.
_FEWEST_MEETINGS, _FEWEST_TO_JOIN = 4, 6
_MEETING_SHARES = (0.1, 0.7)  # the range of their least part of its uses
_ABOVE_LISTING = 2  # that part, against the rate at which people list two topics
_MOST_ELSEWHERE = 0.25  # its meetings with other topics alone, against those with its own


def add_related(answers: Searched, stems: Sequence[str], keywords: Keywords, fixed: np.ndarray) -> Keywords:
    """Words marked in `fixed` stay as they are. The anchors are revised too."""
    present = answers.counts.sign()
    uses = answers.repeats @ present
    several = np.flatnonzero(np.diff(present.indptr) > 1)
    if not len(several):
        return keywords
    present, repeats = present[several], answers.repeats[several]
    accompanied = repeats @ present
    expected = np.maximum(accompanied, uses * accompanied.sum() / uses.sum())
    is_anchor = keywords.anchors.any(axis=0)
    open_words = (uses >= 2) & ~fixed & ~answers.shared_words
    open_words[(keywords.anchors * (uses + 1)).argmax(axis=1)] = False  # each topic's leading word
    least = np.maximum(np.where(is_anchor, _ANCHOR_SHARE, _RELATED_SHARE) * expected, _LEAST_COMPANY)

    support, reliability = keywords.support, keywords.support.astype(float)
    for _ in range(_GROWTH_ROUNDS):
        company = _company(present, repeats, support, reliability)
        sole_anchors = keywords.anchors & (support.sum(axis=0) == 1)
        tested = (company >= least) & open_words
        support = keywords.support | _above_chance(company, tested, accompanied, keywords.anchors, sole_anchors)
        # A related word vouches for others only as far as it keeps to the topic, or chains would drift off it.
        reliability = np.where(keywords.support, 1, company / np.maximum(expected, 1))
    anchors = _telling_anchors(answers, keywords.anchors, open_words)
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


def _above_chance(
    company: np.ndarray, tested: np.ndarray, accompanied: np.ndarray, anchors: np.ndarray, sole_anchors: np.ndarray
) -> np.ndarray:
    """(topics, words). A free word is held against all words, and an anchor against the others of its own topic."""
    topic, word = np.nonzero(tested)
    chance = company.sum(axis=1) / accompanied.sum()
    usual = (company @ sole_anchors.T + 5 * chance[:, None]) / (sole_anchors @ accompanied + 5)
    base = np.where(anchors[:, word].any(axis=0), usual[topic, anchors[:, word].argmax(axis=0)], chance[topic])
    seen, base = np.minimum(company[topic, word] / accompanied[word], 1), np.clip(base, 1e-4, 0.99)
    evidence = accompanied[word] * (rel_entr(seen, base) + rel_entr(1 - seen, 1 - base))
    above = np.zeros_like(tested)
    above[topic, word] = (seen > base) & (evidence >= _RELATED_EVIDENCE)
    return above


def _telling_anchors(answers: Searched, anchors: np.ndarray, open_words: np.ndarray) -> np.ndarray:
    """An anchor decides an answer's topic and counts as a mention, so it must stand alone or keep to its topic.

    Where people seldom list two topics, a few meetings show that "pavement" is about the roads even without them.
    """
    present, repeats = answers.counts.sign(), answers.repeats
    uses = repeats @ present
    least = np.clip(_ABOVE_LISTING * listing_rate(answers, anchors), *_MEETING_SHARES) * uses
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
