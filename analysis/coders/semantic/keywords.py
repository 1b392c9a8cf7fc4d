"""The words that mean one theme alone."""

import numpy as np

from surveytopics.analysis.coders.semantic.searched import FEWEST_PEOPLE, SearchedClauses
from surveytopics.models.semantic.mixture import LEAST_SCORE, MENTION_SCORE

KEYWORD_PRECISION = 0.85
_TYPICAL = 4.5  # standard deviations, of a keyword's cosine with its theme's clauses
_MOST_KEYWORDS = 12
_ONE_SUBJECT = 3  # terms; a longer clause has other subjects too, so it says less against a word


def coded_as(scores: np.ndarray) -> np.ndarray:
    """(clauses, themes): each clause's best theme, if it has one."""
    return (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])) & (scores > LEAST_SCORE)


def find_keywords(searched: SearchedClauses, directions: np.ndarray, taken: np.ndarray) -> list[np.ndarray]:
    """For each theme, the words that mean it alone. `taken` words are no one's.

    Nearly all of a keyword's clauses have the theme, or most of them are that word and no other.
    """
    present = searched.terms
    uses = searched.people @ present
    common = np.flatnonzero((uses >= min(FEWEST_PEOPLE, uses.max(initial=0))) & (uses > 0) & ~taken)
    members = coded_as(searched.vectors @ directions.T)
    coded = members * searched.people[:, None]
    holders, sizes = present[:, common].T, np.diff(present.indptr)[:, None]
    within, bare = holders @ coded, holders @ (coded * (sizes == 1))
    say = (_ONE_SUBJECT / np.maximum(sizes, _ONE_SUBJECT)) ** 2
    precision = holders @ (coded * say) / (holders @ (searched.people[:, None] * say))
    words = searched.reading.word_vectors(common)
    alone, centres = words @ directions.T, searched.centres(members)
    typical = words @ centres.T > searched.space.cosine(_TYPICAL)
    mostly_bare = bare >= np.maximum(FEWEST_PEOPLE, uses[common, None] / 2)
    telling = coded_as(alone) & ((precision >= KEYWORD_PRECISION) | mostly_bare)
    sure = telling & typical & (alone > MENTION_SCORE)
    keywords = []
    for theme in range(len(directions)):
        found = np.flatnonzero(sure[:, theme])
        keywords.append(common[found[np.argsort(-within[found, theme], kind="stable")[:_MOST_KEYWORDS]]])
    return keywords
