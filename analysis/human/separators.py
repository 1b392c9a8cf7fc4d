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


class _Known(set[str]):
    """The folded texts that are taken for labels."""

    def split(self, name: str, marks: str) -> list[str]:
        return _partition(name, lambda part: fold(part) in self and fold(part) != fold(name), marks)

    def has_all(self, parts: list[str]) -> bool:
        return self.issuperset(map(fold, parts))


def separate(names: Collection[str], *, has_bars: bool) -> tuple[dict[str, list[str]], list[str]]:
    """Without a codebook: the labels in each of these names, and the names that may be one label or several.

    A mark parts labels if what stands on its sides also stands alone. Where `|` is in use, that takes several cases.
    """
    known = _Known(map(fold, names))
    shared = Counter(fold(piece) for name in names for piece in set(name.split(";")) if ";" in name)
    known.update(piece for piece, uses in shared.items() if piece.isdigit() or (uses > 1 and not has_bars))
    marks = "".join(mark for mark in MARKS if _parts_labels(mark, names, known, has_bars=has_bars))
    if not marks:
        return ({name: [name] for name in names}, []) if has_bars else _separate_words(names)

    certain = "".join(mark for mark in marks if mark in _NEVER_IN_DOUBT)
    pieces = {name: re.split(f"[{certain}]", name) if certain else [name] for name in names}
    known.update(fold(piece) for own in pieces.values() for piece in own)
    known.update(_never_alone(names, marks, known))
    known.discard("")
    doubtful: list[str] = []
    found = {
        name: [label for piece in own if piece.strip() for label in _labels(piece, marks, known, doubtful)]
        for name, own in pieces.items()
    }
    return found, doubtful


def _parts_labels(mark: str, names: Collection[str], known: _Known, *, has_bars: bool) -> bool:
    holding = [name for name in names if mark in name]
    joined = sum(known.has_all(known.split(name, mark)) for name in holding)
    if joined >= 3:
        return True
    return joined > 0 and not has_bars and (mark in _NEVER_IN_DOUBT or 2 * joined >= len(holding))


def _never_alone(names: Collection[str], marks: str, known: _Known) -> set[str]:
    """A label that never stands alone shows itself by standing beside different ones."""
    beside: dict[str, set[str]] = {}
    for name in names:
        parts = set(map(fold, known.split(name, marks)))
        if len(parts - known) == 1:
            beside.setdefault(min(parts - known), set()).update(parts & known)
    return {part for part, others in beside.items() if part and (len(others) > 1 or part.isdigit())}


def _labels(name: str, marks: str, known: _Known, doubtful: list[str]) -> list[str]:
    """A name of which only some parts are labels stays whole, and is added to `doubtful`."""
    parts = known.split(name, marks)
    if len(parts) > 1 and known.has_all(parts):
        return [label for part in parts for label in _labels(part, marks, known, doubtful)]
    if len(parts) > 1 and all(parts) and any(fold(part) in known for part in parts):
        doubtful.append(name)
    return [name]


def _separate_words(names: Collection[str]) -> tuple[dict[str, list[str]], list[str]]:
    """ODK and Kobo join one-word names with spaces. Most cells of several words then hold only such names."""
    words = {name: name.split() for name in names}
    alone = {fold(name) for name in names if len(words[name]) == 1}
    several = [name for name in names if len(words[name]) > 1]
    numbers = {name for name in several if all(word.isdecimal() and word != "000" for word in words[name])}
    joined = [name for name in several if name in numbers or alone.issuperset(map(fold, words[name]))]
    if joined and len(numbers) == len(several):
        return words, []
    if len(joined) < 3 or 2 * len(joined) < len(several):
        return {name: [name] for name in names}, joined if 2 * len(joined) >= len(several) else []
    return words, sorted(set(several) - set(joined))


def joined_otherwise(labels: Collection[str]) -> list[str]:
    """The labels that are two others with something unknown between them, such as " and ", if that occurs often."""
    by_joint: dict[str, list[str]] = {}
    for label in labels:
        for first in (other for other in labels if label.startswith(other)):
            rest = label.removeprefix(first)
            for joint in (rest.removesuffix(other) for other in labels if rest.endswith(other)):
                if joint.strip() and not (joint[0].isalnum() or joint[-1].isalnum()):
                    by_joint.setdefault(joint, []).append(label)
    return [label for joined in by_joint.values() if len(joined) >= 3 for label in joined]
