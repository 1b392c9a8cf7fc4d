"""Which codes a sheet offered, and under which numbers. The frame may have changed since it was drawn."""

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.stamp import Stamp, code_print, code_prints


def offered_codes(stamp: Stamp | None, codebook: Codebook, used: np.ndarray) -> np.ndarray:
    """The codes that the person could choose from: those of the draw's codebook, and any that they brought."""
    if stamp is None:  # A sheet that names a whole and none of its parts was coded before the split.
        named = {code.id for code, is_used in zip(codebook.entries, used, strict=True) if is_used}
        later = set[str]()
        for family in codebook.families:
            if (named | later).intersection(family[0].wholes) and not any(code.id in named for code in family):
                later |= {code.id for code in family}
        return np.array([code.id not in later for code in codebook.entries])
    entries = codebook.entries
    listed_then = np.array([any(map(stamp.offered, (code.id, *code.former))) for code in entries])
    gone = set(stamp.code_prints) - {code_print(name) for code in entries for name in (code.id, *code.former)}
    # If a few codes have gone, they were split, and a label on the sheet may mean more than it does now.
    was_split = 0 < len(gone) <= len(stamp.code_prints) / 2
    return listed_then if was_split else listed_then | used


def numbers_then(draws: set[str], codebook: Codebook) -> dict[int, int] | None:
    """A number means the topic that had it when the answers were drawn. If draws differ on that, it means nothing."""
    stamps = [stamp for stamp in map(Stamp.read, draws) if stamp]
    if not stamps or {stamp.code_prints for stamp in stamps} == {code_prints(codebook)}:
        return None
    places: dict[str, set[int]] = {}
    for place, code in enumerate(codebook.entries):
        for name in (code.id, *code.former):
            places.setdefault(code_print(name), set()).add(place)
    # Prints are short, so two codes can have the same one.
    place_of = {mark: min(own) for mark, own in places.items() if len(own) == 1}
    numbered = enumerate(zip(*(stamp.code_prints for stamp in stamps), strict=False), 1)
    return {number: place_of[then[0]] for number, then in numbered if len(set(then)) == 1 and then[0] in place_of}
