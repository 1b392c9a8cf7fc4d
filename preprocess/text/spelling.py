"""Spelling repair. A word is only ever changed to one that other answers use.

A dictionary alone would "correct" names, acronyms and new coinages, so short words, and words that the
corpus uses often, are left alone.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import batched, chain

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from surveytopics.preprocess.text.languages import dictionary

_MOST_TARGETS = 20_000
_BLOCK = 2_000
# A dictionary word counts as a slip only if it is this long, and its target this many times commoner.
_SHORTEST_REAL_SLIP, _REAL_SLIP_ODDS = 7, 5


def spelling_targets(frequencies: Mapping[str, float], language: str) -> dict[str, float]:
    """The words that others may be corrected to, commonest first."""
    known = dictionary(language)
    trusted = [word for word, count in frequencies.items() if len(word) >= 4 and (word in known or count >= 5)]
    return {word: frequencies[word] for word in sorted(trusted, key=lambda w: (-frequencies[w], w))[:_MOST_TARGETS]}


def propose_corrections(
    frequencies: Mapping[str, float], targets: Mapping[str, float], language: str
) -> dict[str, str]:
    """For each word that looks like a slip, the nearest target, and among equally near ones the commonest."""
    known = dictionary(language)
    words = [word for word in frequencies if 4 <= len(word) <= 40 and word.isalpha()]
    rank = {target: position for position, target in enumerate(targets)}
    # A real word can only be a long slip for a common one, which spares most of the comparisons.
    real = [word for word in words if word in known and len(word) >= _SHORTEST_REAL_SLIP]
    common = [target for target, count in targets.items() if count >= _REAL_SLIP_ODDS]
    unknown = [word for word in words if word not in known]
    best: dict[str, tuple[int, int, str]] = {}
    for word, target, distance in chain(_near_pairs(unknown, list(targets)), _near_pairs(real, common)):
        times_commoner = targets[target] / frequencies[word]
        # The more people typed a word, the more the target must outnumber it.
        outnumbered = times_commoner >= min(3 * (frequencies[word] - 1), 10 if target in known else 50)
        if outnumbered and _is_slip(word, target, distance, times_commoner, known):
            found = (distance, rank[target], target)
            best[word] = min(best.get(word, found), found)
    corrections = {word: target for word, (_, _, target) in best.items()}
    return {word: corrections.get(target, target) for word, target in corrections.items()}


def _is_slip(word: str, target: str, distance: int, times_commoner: float, known: Mapping[str, int]) -> bool:
    if not known:
        # Without a dictionary a near neighbour is often another real word, so the evidence must be stronger.
        return distance == 1 and len(word) >= 7 and times_commoner >= 5 and word[:2] == target[:2]
    if word[0] != target[0] and len(word) < 8 and sorted(word) != sorted(target):
        return False
    if word in known:
        # A real but rare word, one letter longer or shorter than a word that the answers are full of.
        rare = known.get(target, 0) > 10 * known[word]
        inside = word[-2:] == target[-2:] and word[0] == target[0] and len(word) != len(target)
        outnumbered = len(word) >= _SHORTEST_REAL_SLIP and times_commoner >= _REAL_SLIP_ODDS
        return distance == 1 and rare and inside and outnumbered
    if len(word) == 4:
        return distance == 1 and sorted(word) == sorted(target) and times_commoner >= 3
    if word.startswith(target):
        # A whole word with an ending added is more often a coinage than a slip.
        return distance == 1 and (word[-1] == word[-2] or times_commoner >= 20)
    if distance == 1:
        return times_commoner >= (1 if len(word) >= 7 and target in known else 3)
    return len(word) >= 7 and word[0] == target[0] and times_commoner >= (5 if len(word) >= 9 else 20)


def _near_pairs(words: list[str], targets: list[str]) -> Iterator[tuple[str, str, int]]:
    """Pairs within two edits. Only words that begin or end alike are compared, which keeps large corpora quick."""
    shared_parts: tuple[Callable[[str], str], ...] = (lambda word: word[0], lambda word: word[-5:])
    for part in shared_parts:
        candidates = _grouped(targets, part)
        for key, group in _grouped(words, part).items():
            for block in batched(group, _BLOCK) if key in candidates else ():
                distances = cdist(block, candidates[key], scorer=OSA.distance, score_cutoff=2, dtype=np.uint8)
                for row, column in zip(*np.nonzero((distances > 0) & (distances <= 2)), strict=True):
                    yield block[row], candidates[key][column], int(distances[row, column])


def _grouped(words: list[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for word in words:
        groups[key(word)].append(word)
    return groups
