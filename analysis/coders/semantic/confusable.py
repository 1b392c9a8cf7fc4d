"""Described codes that the encoder cannot tell apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surveytopics.analysis.codebook import Entry
from surveytopics.analysis.coders.semantic.described import DESCRIBED
from surveytopics.analysis.coders.semantic.searched import FEWEST_PEOPLE, SearchedClauses
from surveytopics.models.semantic.space import unit
from surveytopics.models.tone.vectors import side_directions

# In standard deviations of the cosines of unrelated words:
_SAME_SUBJECT = 7.0  # of two descriptions
_OPPOSED = 3.5  # of their difference with that between two sides, for each unit of the distance between them
_TOSS_UP = 1.0  # of the lead that one description has over the other in a clause
_MOSTLY = 0.7  # of the people who raise either


def with_joints(searched: SearchedClauses, entries: Sequence[Entry], descriptions: np.ndarray) -> list[Entry]:
    """Confusable codes without keywords get one `joint`. `descriptions` are of the entries that have no vectors."""
    entries = list(entries)
    fresh = [place for place, entry in enumerate(entries) if not entry.vectors]
    if len(fresh) > 1:
        from scipy.sparse.csgraph import connected_components

        is_bare = np.array([not entries[place].keywords for place in fresh])
        groups = connected_components(_confusable(searched, descriptions) & np.outer(is_bare, is_bare))[1]
        for place, group in zip(fresh, groups, strict=True):
            members = np.flatnonzero(groups == group)
            entries[place] = replace(entries[place], joint=entries[fresh[members[0]]].id if len(members) > 1 else "")
    return entries


def _confusable(searched: SearchedClauses, descriptions: np.ndarray) -> np.ndarray:
    """Boolean (codes, codes): the pairs on one subject that differ by their side, or by too little in most answers.

    An encoder reads what an answer is about, and hardly which side it takes.
    """
    cosine, confusable = searched.space.cosine, np.zeros((len(descriptions),) * 2, bool)
    pairs = np.argwhere(np.triu(descriptions @ descriptions.T > cosine(_SAME_SUBJECT), 1))
    if not len(pairs):
        return confusable
    sides = unit(side_directions(searched.reading.reader.word_vectors))
    likeness = unit(searched.vectors) @ descriptions.T
    nearest = np.where(likeness.max(axis=1) > cosine(DESCRIBED), likeness.argmax(axis=1), -1)
    for one, other in pairs:
        own = (nearest == one) | (nearest == other)
        people, leads = searched.people[own], np.abs(likeness[own, one] - likeness[own, other])
        gap = descriptions[[one]] - descriptions[[other]]
        # The closer two descriptions are, the less of a side it takes to confuse them.
        are_opposed = np.abs(unit(gap) @ sides.T).max() > cosine(_OPPOSED) * np.linalg.norm(gap)
        are_close = people @ (leads < cosine(_TOSS_UP)) >= _MOSTLY * people.sum()
        confusable[one, other] = people.sum() >= FEWEST_PEOPLE and (are_opposed or are_close)
    return confusable
