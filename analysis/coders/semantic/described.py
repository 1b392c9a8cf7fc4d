"""Codes that a codebook only describes."""

import numpy as np

from surveytopics.analysis.coders.semantic.searched import SearchedClauses
from surveytopics.models.semantic import search
from surveytopics.models.semantic.space import unit

_DESCRIBED = 2.0  # standard deviations, as `search.RELATED`
_STRETCH = 0.45


def described_members(searched: SearchedClauses, descriptions: np.ndarray) -> np.ndarray:
    """(clauses, codes): each clause goes to the description that it and its neighbours are most like, if to any."""
    vectors, space = unit(searched.vectors), searched.space
    neighbours = search.neighbourhood(search.components(vectors), vectors, searched.people, space)
    likeness = neighbours @ (vectors @ descriptions.T)
    # A code that some answers spell out is not stretched to those that are only half as like it.
    related = likeness > np.maximum(space.cosine(_DESCRIBED), _STRETCH * likeness.max(axis=0))
    return (likeness.argmax(axis=1)[:, None] == np.arange(len(descriptions))) & related & searched.meaningful[:, None]
