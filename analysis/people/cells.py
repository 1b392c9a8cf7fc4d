"""Cells that name codes: labels joined by `|`, or `other`."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Codebook
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, fold, listed, name_rows
from surveytopics.preprocess.files.spreadsheet import restore_text

# People type plain marks where a label has typographic ones, and spreadsheets do the reverse.
_PLAIN = str.maketrans("‘’“”–—", "''\"\"--")


def split_cell(cell: str) -> list[str]:
    """The names in a cell. A blank cell has none."""
    names = (" ".join(name.split()) for name in restore_text(cell.strip()).split("|"))
    return [name for name in names if name]


def labels_in_cells(cells: pd.Series) -> list[str]:
    """The distinct labels besides "other", in alphabetical order. Each is spelled as it most often is."""
    uses: dict[str, int] = {}
    for cell, count in as_text(cells).value_counts().items():
        for name in split_cell(str(cell)):
            uses[name] = uses.get(name, 0) + count
    spelling: dict[str, str] = {}
    for name in sorted(uses, key=lambda name: (-uses[name], name)):
        spelling.setdefault(_key(name), name)
    return [spelling[key] for key in sorted(spelling) if key != OTHER]


def read_cells(
    cells: pd.Series, codebook: Codebook, where: str, numbers: Mapping[int, int] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Which codes each cell names, as (cells, codes), and which cells are filled in.

    `numbers` gives the position that each topic's number stands for, if the topics have been renumbered since.
    """
    if numbers is None:
        numbers = {place + 1: place for place in range(len(codebook.entries))}
    exact = _positions(codebook, numbers)
    position = {name.translate(_PLAIN): place for name, place in exact.items()} | exact
    of_cell, distinct = pd.factorize(as_text(cells))
    mentions = np.zeros((len(distinct), len(codebook.entries) + 1), bool)  # the last column is "other"
    unknown: dict[str, list[int]] = {}
    for place, cell in enumerate(distinct):
        for name in [cell] if _key(cell) in position else split_cell(cell):
            if (found := position.get(_key(name), position.get(_key(name).translate(_PLAIN)))) is not None:
                mentions[place, found] = True
            else:
                unknown.setdefault(name, []).append(place)
    if unknown:
        rows = np.isin(of_cell, np.concatenate(list(unknown.values())))
        raise InputError(
            f"No code is called {listed(unknown)}, in {name_rows(rows)} of {where}. "
            f"Join several labels with |, or write {OTHER!r} if none applies. "
            f"The labels are {listed((code.label for code in codebook.entries), 50)}."
        )
    return mentions[of_cell, :-1], mentions.any(axis=1)[of_cell]


def _positions(codebook: Codebook, numbers: Mapping[int, int]) -> dict[str, int]:
    """A label wins over an id, and an id over a former name. Where labels are numbers, a number is always a label."""
    codes = list(enumerate(codebook.entries))
    named = {_key(name): place for place, code in codes for name in code.former}
    labels = {_key(code.label): place for place, code in codes}
    numbered = {str(number): place for number, place in numbers.items()} | {"0": -1}
    if any(key.isdigit() for key in named | labels):
        numbered = {}
    return named | {_key(code.id): place for place, code in codes} | numbered | labels | {OTHER: -1}


def _key(name: str) -> str:
    """Spreadsheets write the number 3 as 3.0 or 3,00."""
    return re.sub(r"^0*(\d+)(?:[.,]0+)?$", r"\1", fold(name))
