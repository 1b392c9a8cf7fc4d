"""Whether codes that were given under one frame hold under another."""

import hashlib
import re
from dataclasses import replace

import numpy as np

from surveytopics.analysis.codebook import Codebook, Entry


def parts_of(frame: Codebook, asked: Codebook) -> np.ndarray | None:
    """Boolean (asked codes, codes), if `frame` only renames, reorders, nets or merges those that were `asked`."""
    parts = np.column_stack([_parts(code, asked) for code in frame.entries])
    return parts if parts.any(axis=0).all() and (parts.sum(axis=1) == 1).all() else None


def keeping_codes(frame: Codebook) -> Codebook:
    """With a stamp that the codes which the model gave under an earlier wording hold under this one.

    Any further change of the wording leaves the stamp out of step, and the model is then asked again.
    """

    def stamped(code: Entry) -> Entry:
        origin = re.sub(r" ?kept-\w+", "", code.origin)
        return code if code.within else replace(code, origin=f"{origin} {_stamp(code)}".strip())

    entries, uncounted = (tuple(map(stamped, own)) for own in (frame.entries, frame.uncounted))
    return replace(frame, entries=entries, uncounted=uncounted)


def _stamp(code: Entry) -> str:
    return "kept-" + hashlib.sha256(repr((code.description, code.keywords)).encode()).hexdigest()[:6]


def _parts(code: Entry, asked: Codebook) -> np.ndarray:
    by_id = np.array([old.id in (code.id, *code.former) for old in asked.entries])
    # A codebook without ids gets them from its labels, so there only the description shows a renamed code.
    by_description = np.array([bool(old.description) and old.description == code.description for old in asked.entries])
    parts = by_id if by_id.any() or by_description.sum() != 1 else by_description
    if code.origin.endswith(_stamp(code)):
        return parts
    return parts & (_meaning([code]) == _meaning([asked.entries[place] for place in np.flatnonzero(parts)]))


def _meaning(codes: list[Entry]) -> tuple[set[str], set[str]]:
    """A merge joins descriptions with semicolons."""
    descriptions = {part for code in codes for part in code.description.split("; ") if part}
    return descriptions, {word for code in codes for word in code.keywords}
