"""Nets for found themes that are close."""

import numpy as np

from surveytopics.analysis.coders.semantic.contrasts import opposites
from surveytopics.analysis.coders.semantic.searched import SearchedClauses
from surveytopics.models.semantic.space import unit

_CLOSE = 5.5  # standard deviations, as `search.RELATED`


def propose_nets(searched: SearchedClauses, members: np.ndarray) -> list[np.ndarray]:
    """Sets of themes that differ from the other themes in the same direction, and whose main words are no opposites."""
    centres = searched.centres(members)
    centres = unit(centres - centres.mean(axis=0))
    main_words, of_theme = np.unique(
        (searched.terms.T @ (members * searched.people[:, None])).argmax(axis=0), return_inverse=True
    )
    apart = opposites(main_words, searched.reading.lexicon)[np.ix_(of_theme, of_theme)]
    return linked(centres, searched.reach(members)[0] + 1e-9, apart, searched.space.cosine(_CLOSE))


def linked(centres: np.ndarray, sizes: np.ndarray, apart: np.ndarray, least: float) -> list[np.ndarray]:
    """Linkage is the average over answers, so that a small theme cannot draw a large one away from its like."""
    nets = np.eye(len(centres), dtype=bool)
    while len(nets) > 1:
        means = (nets * sizes) @ centres / (nets @ sizes)[:, None]
        closeness = np.triu(means @ means.T, 1) * ~(nets @ apart @ nets.T)
        kept, lost = divmod(int(closeness.argmax()), len(nets))
        if closeness[kept, lost] <= least:
            break
        nets[kept] |= nets[lost]
        nets = np.delete(nets, lost, axis=0)
    return [np.flatnonzero(net) for net in nets if net.sum() > 1]
