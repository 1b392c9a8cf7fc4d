"""The marks between the labels of one cell. A label may hold such marks itself."""

import re
from collections import Counter
from collections.abc import Callable, Collection

from surveytopics.preprocess.files.columns import fold

MARKS = ";\n,#+/&；，、"
_NEVER_IN_DOUBT = ";\n#；"  # Once one of these parts some labels, it is inside no other.
_MOST_PIECES = 60


def parts_of(cell: str, is_label: Callable[[str], bool], marks: str = MARKS) -> list[str] | None:
    """The fewest labels that make up the cell, if any do."""
    parts = _partition(cell, is_label, marks)
    return parts if all(map(is_label, parts)) else None


def _partition(cell: str, is_label: Callable[[str], bool], marks: str) -> list[str]:
    """The cell in parts, of which as few as possible are no labels."""
    pieces = re.split(f"([{re.escape(marks)}])", cell, maxsplit=_MOST_PIECES)
    best: list[tuple[int, int, list[str]]] = [(0, 0, [])]  # for each number of pieces: strays, parts, and the parts
    for end in range(1, len(pieces) + 1, 2):
        options = []
        for start, (strays, count, parts) in enumerate(best):
            part = "".join(pieces[2 * start : end]).strip()
            if (known := is_label(part)) or 2 * start + 1 == end:
                options.append((strays + (not known), count + 1, [*parts, part]))
        best.append(min(options))
    return best[-1][2]


def separate(names: Collection[str], *, has_bars: bool) -> tuple[dict[str, list[str]], list[str]]:
    """Without a codebook: the labels in each of these names, and the names that may be one label or several.

    A mark parts labels if what stands on its sides also stands alone. Where `|` is in use, that takes several cases.
    """
    known = set(map(fold, names))
    shared = Counter(fold(piece) for name in names for piece in set(name.split(";")) if ";" in name)
    known |= {piece for piece, uses in shared.items() if piece.isdigit() or (uses > 1 and not has_bars)}

    def split(name: str, marks: str) -> list[str]:
        return _partition(name, lambda part: fold(part) in known and fold(part) != fold(name), marks)

    def are_known(parts: list[str]) -> bool:
        return all(fold(part) in known for part in parts)

    marks = ""
    for mark in MARKS:
        holding = [name for name in names if mark in name]
        joined = sum(are_known(split(name, mark)) for name in holding)
        if joined >= 3 or (joined and not has_bars and (mark in _NEVER_IN_DOUBT or 2 * joined >= len(holding))):
            marks += mark
    if not marks:
        return {name: [name] for name in names}, []

    certain = "".join(mark for mark in marks if mark in _NEVER_IN_DOUBT)
    pieces = {name: re.split(f"[{certain}]", name) if certain else [name] for name in names}
    known |= {fold(piece) for own in pieces.values() for piece in own}
    # A label that never stands alone shows itself by standing beside different ones.
    beside: dict[str, set[str]] = {}
    for name in names:
        parts = set(map(fold, split(name, marks)))
        if len(parts - known) == 1:
            beside.setdefault(min(parts - known), set()).update(parts & known)
    known |= {part for part, others in beside.items() if part and (len(others) > 1 or part.isdigit())}
    doubtful = []

    def labels(name: str) -> list[str]:
        parts = split(name, marks)
        if len(parts) > 1 and are_known(parts):
            return [label for part in parts for label in labels(part)]
        if len(parts) > 1 and all(parts) and any(fold(part) in known for part in parts):
            doubtful.append(name)
        return [name]

    known.discard("")
    found = {name: [label for piece in own if piece.strip() for label in labels(piece)] for name, own in pieces.items()}
    return found, doubtful
