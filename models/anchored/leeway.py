"""The words that show no topic, and the evidence that an answer without an anchor can still be on one."""

import numpy as np

from surveytopics.models.anchored.anchors import Keywords
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.mixture.word_model import Leeway

MOST_TERMS = 3_000
_FEWEST_USES = 3
_PRIOR_LONE_USES = 10  # expected and not seen, so that a few stray answers are no evidence


def neutral_words(patterns: Patterns, keywords: Keywords) -> np.ndarray:
    """All words but the keywords, and those of which clearly under half the uses are beside a keyword.

    Rare words are therefore neutral. With a term of its own, each would confirm the topic of its one answer.
    """
    uses, beside_keyword, _ = _uses(patterns, keywords)
    frequent = uses > np.sort(uses)[::-1][MOST_TERMS : MOST_TERMS + 1].sum()
    of_other = beside_keyword < uses / 2 - np.sqrt(uses)  # by two standard errors
    return ~keywords.support.any(axis=0) & ~(frequent & of_other)


def find_leeway(patterns: Patterns, keywords: Keywords, neutral: np.ndarray) -> Leeway:
    """Kappa is the part of the answers that hold an anchor. Where that is small the codebook lacks the topics that
    would compete for a related word, and a topic would grow by taking all of that word's answers."""
    anchored = patterns.counts @ keywords.anchors.any(axis=0) > 0
    return Leeway(float(np.average(anchored, weights=patterns.repeats)), _neutral_leeway(patterns, keywords, neutral))


def _neutral_leeway(patterns: Patterns, keywords: Keywords, neutral: np.ndarray) -> float:
    """Lambda, from 0 to 1. It is the product of two fractions.

    The first is how often the words that mostly accompany keywords are a whole answer, against how often keywords are:
    in natural answers "people" and "lack" seldom are. The second is the part of the answers without a keyword that
    hold neutral words alone, which is small if the keywords leave out whole themes.
    """
    if not keywords.related.any():
        return 0.0  # keywords alone are counted as they were typed
    uses, beside_keyword, alone = _uses(patterns, keywords)
    is_keyword, accompanying = keywords.support.any(axis=0), neutral & (beside_keyword > uses / 2)
    accompanying &= uses >= _FEWEST_USES
    expected = uses[accompanying].sum() * alone[is_keyword].sum() / max(uses[is_keyword].sum(), 1)
    standing_alone = alone[accompanying].sum() / (max(expected, alone[accompanying].sum()) + _PRIOR_LONE_USES)

    keywordless = patterns.repeats * (patterns.counts @ is_keyword == 0) * (np.diff(patterns.counts.indptr) > 0)
    return float(standing_alone * keywordless[patterns.counts @ ~neutral == 0].sum() / max(keywordless.sum(), 1))


def _uses(patterns: Patterns, keywords: Keywords) -> np.ndarray:
    """(3, words): how many answers hold each word; how many of them hold a keyword; and how many hold nothing else."""
    present = patterns.counts.sign()
    kinds = [np.ones(present.shape[0]), present @ keywords.support.any(axis=0) > 0, np.diff(present.indptr) == 1]
    return (np.array(kinds) * patterns.repeats) @ present
