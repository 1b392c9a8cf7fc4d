"""Words that belong to several phrases, as "control" does to "gun control" and "border control"."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

_EXAMINED_WORDS = 500
_STANDS_ALONE = 0.1  # a word that is the whole answer in this part of its uses means something by itself
_FIRST_PARTNER, _SECOND_PARTNER = 0.15, 0.05  # their least parts of the word's companions
_FEWEST_PAIRS = 2.5
_LEAST_APART = 0.25  # the part of the second partner's uses that are without the word
_LEAST_SIZE = 1 / 3  # the second partner's uses, against the word's
_MOST_TOGETHER = 0.1  # the part of either partner's uses that the other one accompanies
_FOREIGN_USES = 0.25  # "common": a phrase's uses against those of its word outside it, or the reverse


def standing_alone(counts: csr_array, repeats: np.ndarray, part: float = _STANDS_ALONE) -> np.ndarray:
    """(words,): whether the word is the whole answer in this `part` of its uses."""
    present = counts.sign()
    alone = (repeats * (np.diff(present.indptr) == 1)) @ present
    return alone >= np.maximum(part * (repeats @ present), 2)


def find_shared_words(counts: csr_array, repeats: np.ndarray) -> np.ndarray:
    """(words,): the word seldom stands alone, but often beside one that does, and also beside an unrelated one.

    Such a word does not show the topic, and would chain its partners into one. "Buses", in "late buses" and "crowded
    buses", is not one: neither partner means anything without it.
    """
    common = np.argsort(-(repeats @ counts.sign()), kind="stable")[:_EXAMINED_WORDS]
    lengths, present = counts.sum(axis=1), counts[:, common].sign()
    uses = repeats @ present
    stands_alone = standing_alone(counts, repeats)[common]
    together = (present.T @ (present * repeats[:, None])).toarray()
    # Each use has one companion, divided among the other words of its answer, so short answers count most.
    parts = present * (repeats / np.maximum(lengths - 1, 1))[:, None]
    pairs = (present.T @ parts).toarray() * stands_alone
    first = pairs.argmax(axis=1)

    # In a list such as "gun control, taxes" the second partner only stands beside the first phrase.
    without_first = present - present * present[:, first]
    is_second = (
        ((without_first.T @ parts).toarray() >= np.maximum(_SECOND_PARTNER * uses, _FEWEST_PAIRS)[:, None])
        & (together <= (1 - _LEAST_APART) * uses)
        & (uses >= _LEAST_SIZE * uses[:, None])
        & (together[first] < _MOST_TOGETHER * np.minimum(uses[first, None], uses))
    )
    shared = np.zeros(counts.shape[1], bool)
    has_first = pairs.max(axis=1) >= np.maximum(_FIRST_PARTNER * uses, _FEWEST_PAIRS)
    shared[common] = ~stands_alone & has_first & is_second.any(axis=1)
    return shared


def in_foreign_phrase(stems: Sequence[str], uses: np.ndarray, support: np.ndarray) -> np.ndarray:
    """(topics, words): the keyword is also part of a common phrase outside its topic, as "hour" of "rush hour".

    A phrase that no topic has counts only if another of its words is common without it too.
    """
    column_of = {stem: column for column, stem in enumerate(stems)}
    foreign = np.zeros_like(support)
    for phrase in (column for column, stem in enumerate(stems) if " " in stem):
        words = [column_of[part] for part in stems[phrase].split() if part in column_of]
        if support[:, phrase].any() or np.count_nonzero(uses[words] >= _FOREIGN_USES * uses[phrase]) >= 2:
            foreign[:, words] |= np.outer(~support[:, phrase], uses[phrase] >= _FOREIGN_USES * uses[words])
    return foreign & support
