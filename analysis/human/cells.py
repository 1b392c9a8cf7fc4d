"""Cells that name codes: labels joined by `|` or another mark, or `other`."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Codebook
from surveytopics.analysis.human.separators import MARKS, joined_otherwise, parts_of, separate
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, fold, listed, name_rows
from surveytopics.preprocess.files.spreadsheet import restore_text
from surveytopics.preprocess.text.languages import word_list

# People type plain marks where a label has typographic ones, and spreadsheets do the reverse.
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--")
_QUOTED = "'([^']*)'|\"([^\"]*)\""
_LOOKUPS = r"\d+;#\D[^;]*(;#\d+;#\D[^;]*)*"  # SharePoint's 3;#Pay;#7;#Rota
_STRAY_MARKS = ";, \n"  # Some tools end every label with one.


def split_cell(cell: str) -> list[str]:
    """What stands between the bars of a cell, or in a program's list such as ["a", "b"]. A blank cell has nothing."""
    cell = restore_text(cell.strip())
    if re.fullmatch(rf"\[\s*(?:(?:{_QUOTED})[\s,]*)*\]", cell):
        return ["".join(quoted) for quoted in re.findall(_QUOTED, cell)] or [OTHER]
    if re.fullmatch(_LOOKUPS, cell):
        return cell.split(";#")[1::2]
    if not cell.startswith("#"):  # SharePoint joins with ;# but so does a list of hashtags.
        cell = cell.replace(";#", "|")
    return [name.strip() for name in cell.split("|") if name.strip()]


@cache
def empty_cells() -> frozenset[str]:
    """What stands for "no value", such as NA, in folded form."""
    return frozenset(map(fold, word_list("empty_cell", "en")))


def labels_in_cells(cells: pd.Series, *, allow_doubt: bool = False) -> list[str]:
    """The distinct labels besides "other", in alphabetical order. Each is spelled as it most often is."""
    names, uses, has_bars = Counter[str](), Counter[str](), False
    for cell, count in as_text(cells).value_counts().items():
        has_bars |= len(own := split_cell(str(cell))) > 1
        if len(own) == 1 and fold(own[0]) in empty_cells():
            continue
        for name in own:
            names[name.strip(_STRAY_MARKS) or name] += count
    labels_of, doubtful = separate(names, has_bars=has_bars)
    for name, count in names.items():
        for label in labels_of[name]:
            uses[" ".join(label.split())] += count
    spelling: dict[str, str] = {}
    for name in sorted(uses, key=lambda name: (-uses[name], name)):
        spelling.setdefault(name_key(name), name)
    if allow_doubt or len(spelling) > limits.MAX_TOPICS:
        doubtful = []
    elif not has_bars:
        doubtful += joined_otherwise(spelling.values())
    if doubtful:
        raise InputError(
            f"The cells {listed(sorted(set(doubtful)))} may hold one code or several. "
            "List the codes with --codebook, or join several labels with |."
        )
    slips = {f"{key}." for key in (*spelling, OTHER)}
    return [spelling[key] for key in sorted(spelling.keys() - slips - {OTHER})]


class CellReader:
    """`numbers` gives the position that each topic's number stands for, if the topics have been renumbered since."""

    def __init__(self, codebook: Codebook, numbers: Mapping[int, int] | None = None) -> None:
        if numbers is None:
            numbers = {place + 1: place for place in range(len(codebook.entries))}
        exact = _positions(codebook, numbers)
        self.labels = codebook.labels
        self._positions = {name.translate(_PLAIN): place for name, place in exact.items()} | exact

    def places(self, cell: str) -> list[int] | None:
        """The positions of the cell's codes, with -1 for "other". None if any part of it is no code."""
        if (whole := self._place(cell)) is not None:
            return [whole]
        places = []
        for name in split_cell(cell):
            if fold(name) in empty_cells() and not self._is_label(name):
                continue
            marks = MARKS + " " * bool(re.fullmatch(r"[\d ]+", name))
            parts = [name] if self._is_label(name) else parts_of(name.strip(_STRAY_MARKS), self._is_label, marks)
            if parts is None and not any(map(str.isdigit, name.split())):  # "Pay 2" is no pair of codes
                parts = name.split() if all(map(self._is_label, name.split())) else None
            if parts is None:
                return None
            places += [self._place(part) for part in parts]
        return [place for place in places if place is not None]

    def read(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """The (cells, codes and then "other") that are named, and which cells cannot be read."""
        of_cell, distinct = pd.factorize(as_text(cells))
        mentions, unknown = np.zeros((len(distinct), len(self.labels) + 1), bool), np.zeros(len(distinct), bool)
        for row, cell in enumerate(distinct):
            places = self.places(cell)
            mentions[row, places or []], unknown[row] = True, places is None
        return mentions[of_cell], unknown[of_cell]

    def found(self, cells: pd.Series) -> np.ndarray:
        """The (cells, codes) that are named by cells that hold nothing else."""
        return self.read(cells)[0][:, :-1]

    def _is_label(self, name: str) -> bool:
        return self._place(name) is not None

    def _place(self, name: str) -> int | None:
        key = name_key(name)
        if key.isdigit() and " " in name.strip():  # "1 2" is not 12
            return None
        forms = key, key.translate(_PLAIN), key.translate(_PLAIN).removesuffix(".")
        return next((self._positions[form] for form in forms if form in self._positions), None)


def read_cells(
    cells: pd.Series, codebook: Codebook, where: str, numbers: Mapping[int, int] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Which codes each cell names, as (cells, codes), and which cells are filled in."""
    reader = CellReader(codebook, numbers)
    mentions, unknown = reader.read(cells)
    if unknown.any():
        names = (name for cell in as_text(cells)[unknown].unique() for name in split_cell(cell))
        raise InputError(
            f"No code is called {listed(dict.fromkeys(name for name in names if reader.places(name) is None))}, in "
            f"{name_rows(unknown)} of {where}. Join several labels with |, or write {OTHER!r} if none applies. "
            f"The labels are {listed(codebook.labels, 50)}."
        )
    return mentions[:, :-1], mentions.any(axis=1)


def _positions(codebook: Codebook, numbers: Mapping[int, int]) -> dict[str, int]:
    """A label wins over an id, and an id over a former name. Where labels are numbers, a number is always a label."""
    codes = list(enumerate(codebook.entries))
    named = {name_key(name): place for place, code in codes for name in code.former}
    labels = {name_key(code.label): place for place, code in codes}
    numbered = {str(number): place for number, place in numbers.items()} | {"0": -1}
    if any(key.isdigit() for key in named | labels):
        numbered = {}
    return named | {name_key(code.id): place for place, code in codes} | numbered | labels | {OTHER: -1}


def name_key(name: str) -> str:
    """Spreadsheets write the number 3 as 3.0 or 3,00."""
    return re.sub(r"^0*(\d+)(?:[.,]0+)?$", r"\1", fold(name))
