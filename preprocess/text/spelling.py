"""Spelling repair. A word is only ever changed to one that other answers use, and that is itself spelled right.

A dictionary alone would "correct" names, acronyms and new coinages, so short words, and words that the
corpus uses often, are left alone.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import batched, groupby
from string import ascii_lowercase

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from surveytopics.preprocess.text.families import lemma
from surveytopics.preprocess.text.languages import UNSPACED, is_word, word_frequencies

_MOST_TARGETS = 20_000
_BLOCK = 2_000
_SOUNDS = str.maketrans("ckz", "sss", "aeiouy")
_RIVAL_USES = 10  # credited to any word of the language, although no answer may have it
_LEAST_USES = 5  # of a target that no dictionary has


def spelling_targets(frequencies: Mapping[str, float], language: str) -> dict[str, float]:
    """The words that others may be corrected to, commonest first."""
    words = sorted(
        (word for word in frequencies if len(word) >= 4 and word.isalpha()), key=lambda w: (-frequencies[w], w)
    )
    trusted = [word for word in words if frequencies[word] >= _LEAST_USES or is_word(word, language)][:_MOST_TARGETS]
    # A frequent word that no dictionary has is a name or a coinage, unless it is a popular way to misspell another.
    unlisted = [word for word in trusted if not is_word(word, language)]
    misspelled = {
        word
        for word, other, distance in _near_pairs(unlisted, trusted)
        if (distance == 1 or _sounds_alike(word, other)) and frequencies[other] > frequencies[word]
    }
    misspelled |= {word for word in unlisted if any(_sounds_alike(word, near) for near in _neighbours(word, language))}
    return {word: frequencies[word] for word in trusted if word not in misspelled}


def propose_corrections(
    frequencies: Mapping[str, float], targets: Mapping[str, float], language: str
) -> dict[str, str]:
    """For each word that looks like a slip, the nearest target, and among equally near ones the commonest."""
    if language in UNSPACED:
        return {}
    unknown = [word for word in frequencies if 4 <= len(word) <= 40 and word.isalpha() and not is_word(word, language)]
    rank = {target: position for position, target in enumerate(targets)}
    listed = {target for target in targets if is_word(target, language)} if unknown else set()
    best: dict[str, tuple[int, int, str]] = {}
    for word, target, distance in _near_pairs(unknown, list(targets)):
        times_commoner = targets[target] / frequencies[word]
        # The more people typed a word, the more the target must outnumber it.
        odds = min(3 * (frequencies[word] - 1), 10 if target in listed else 50)
        if target in listed and distance == 1 and len(word) >= 7 and _is_easy_slip(word, target):
            odds = min(odds, 1)
        if times_commoner >= odds and _is_slip(word, target, distance, times_commoner, language):
            found = (distance, rank[target], target)
            best[word] = min(best.get(word, found), found)
    return {
        word: target
        for word, (_, _, target) in best.items()
        if target not in best and not _has_rival(word, target, targets, language)
    }


def _is_slip(word: str, target: str, distance: int, times_commoner: float, language: str) -> bool:
    if language != "en":
        # Compounds and inflections escape the dictionary, so the evidence must be stronger.
        return distance == 1 and len(word) >= 7 and times_commoner >= 5 and word[:2] == target[:2]
    if word[0] != target[0] and len(word) < 8 and sorted(word) != sorted(target):
        return False
    if len(word) == 4:
        return distance == 1 and sorted(word) == sorted(target) and times_commoner >= 3
    if word.startswith(target):
        # A whole word with an ending added is more often a coinage than a slip.
        return distance == 1 and (word[-1] == word[-2] or times_commoner >= 20)
    if distance == 1:
        return times_commoner >= (1 if len(word) >= 7 and is_word(target, language) else 3)
    if len(word) < 7 or word[0] != target[0] or times_commoner < (5 if len(word) >= 9 else 20):
        return False
    # Two more letters make another word, as the names of drugs and places show.
    return (len(word) <= len(target) + 1 and is_word(target, language)) or _sounds_alike(word, target)


def _has_rival(word: str, target: str, targets: Mapping[str, float], language: str) -> bool:
    """Whether an unlikely slip could as well be one for another word ("lieing" for "living" or "liking")."""
    if _is_easy_slip(word, target):
        return False
    rivals = (near for near in _neighbours(word, language) if lemma(near, language) != lemma(target, language))
    far_fetched = len(word) == len(target) and len(word) < 7
    return any(far_fetched or targets.get(rival, 0) + _RIVAL_USES > targets[target] / 2 for rival in rivals)


def _is_easy_slip(word: str, target: str) -> bool:
    """Whether `word` only lacks a letter, or is spelled by ear."""
    return OSA.distance(word, target) == 1 == len(target) - len(word) or _sounds_alike(word, target)


def _sounds_alike(word: str, other: str) -> bool:
    """Whether the two differ only in their vowels, in doubled letters, in c, k, s and z, or in the letters' order."""
    return sorted(word) == sorted(other) or _consonants(word) == _consonants(other)


def _consonants(word: str) -> list[str]:
    return [letter for letter, _ in groupby(word.translate(_SOUNDS))]


def _neighbours(word: str, language: str) -> set[str]:
    """The common words of the language that are one edit away."""
    if not (known := word_frequencies(language)):
        return set()
    cuts = [(word[:cut], word[cut:]) for cut in range(len(word) + 1)]
    edits = {head + tail[1:] for head, tail in cuts} | {head + tail[1::-1] + tail[2:] for head, tail in cuts}
    edits |= {head + letter + rest for head, tail in cuts for rest in (tail, tail[1:]) for letter in ascii_lowercase}
    return (edits & known.keys()) - {word}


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
