"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import cell_text, find_column, listed
from surveytopics.preprocess.files.headers import HEAD_ROWS, count_named, find_header, tidy_grid
from surveytopics.preprocess.files.table import Table, refuse_size


def read_workbook(data: bytes, sheet: str | int | None, expected: Sequence[str]) -> Table:
    """The chosen sheet, or else the only one that has the expected columns."""
    with open_workbook(data) as book:
        name = _choose_sheet(book, sheet, expected)
        rows = _cells(book, name)
    header = find_header(rows[:HEAD_ROWS], expected)
    table = tidy_grid(pd.DataFrame(rows[header:], dtype="str"), titles=sum(map(any, rows[:header])))
    return replace(table, notes=(f"Read the sheet {name!r}.", *table.notes)) if len(book.sheet_names) > 1 else table


@contextmanager
def open_workbook(data: bytes) -> Iterator[CalamineWorkbook]:
    """A workbook whose faults become InputErrors."""
    _refuse_vast_sheets(data)
    try:
        yield CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError as error:
        raise InputError(f"It is damaged, protected by a password, or not a workbook ({error}).") from error


def read_headers(book: CalamineWorkbook, expected: Sequence[str]) -> dict[str, list[str]]:
    """The header of each sheet that is not empty."""
    heads = {name: _cells(book, name, HEAD_ROWS) for name in book.sheet_names}
    filled = {name: rows for name, rows in heads.items() if any(cell.strip() for row in rows for cell in row)}
    return {name: rows[find_header(rows, expected)] for name, rows in filled.items()}


def _cells(book: CalamineWorkbook, name: str, rows: int | None = None) -> list[list[str]]:
    return [
        list(map(_text, row)) for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=rows)
    ]


def _text(cell: object) -> str:
    """A number is written so that it has one reading: 1.1250, since 1.125 may be over a thousand."""
    text = cell_text(cell)
    return f"{text}0" if isinstance(cell, float) and text[-4:-3] == "." and 1 <= abs(cell) < 1000 else text


def _choose_sheet(book: CalamineWorkbook, sheet: str | int | None, expected: Sequence[str]) -> str:
    names = book.sheet_names
    if sheet is not None:
        if str(sheet) not in names and str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
            return names[int(sheet) - 1]
        return find_column(names, sheet, "sheet")
    if len(names) == 1:
        return names[0]
    headers = read_headers(book, expected)
    if not headers:
        raise InputError("It is empty.")
    # The first expected name, the text column's, counts for most: many sheets may share an id column.
    scores = {name: (count_named(row, expected[:1]), count_named(row, expected)) for name, row in headers.items()}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) == 1:
        return best[0]
    lacking = f" None has a column {expected[0]!r}." if expected and not scores[best[0]][0] else ""
    raise InputError(f"It has several sheets: {listed(best, 30)}.{lacking} Choose one with --sheet.")


def _refuse_vast_sheets(data: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell in a far corner of a small file can exhaust memory."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                refuse_size(int(corner[2]), 5 * columns)  # A cell of a sheet takes five times the usual memory.
