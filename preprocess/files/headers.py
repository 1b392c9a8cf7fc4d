"""From a sheet of cells to a table: finding the header among title rows, empty rows and survey tools' extra rows."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted, fold_header, matching_columns, parse_numbers

HEAD_ROWS = 200  # The header is sought among this many rows.
_MAX_NAME_CHARACTERS = 1_000
NUMBER = re.compile(r"[-+]?[\d.,]+")


def count_named(row: Sequence[str], expected: Sequence[str]) -> int:
    """How many of the expected column names the row holds."""
    cells = [cell for cell in row if 0 < len(cell) <= _MAX_NAME_CHARACTERS]
    whole = fold_header("|".join(cells))  # Most rows are data, and one look at the whole row rules a name out.
    return sum(fold_header(name) in whole and bool(matching_columns(cells, name)) for name in expected)


def find_header(rows: Sequence[Sequence[str]], expected: Sequence[str]) -> int:
    """The position of the header: the first row that is about as full as the table, unless the names show another."""
    filled = np.array([sum(bool(cell.strip()) for cell in row) for row in rows])
    if not filled.any():
        raise InputError("It is empty.")
    usual = np.median(filled[filled > 0])
    first = int(np.argmax(filled > usual / 2))
    # Only a row above the data can be the header: below it, an answer may happen to equal a column's name.
    named = []
    for position, row in enumerate(rows):
        if position > first and filled[position] >= usual and any(map(NUMBER.fullmatch, row)):
            break
        named.append((count_named(row, expected), filled[position] > usual / 2))
    best = named.index(max(named))
    if named[best][0]:
        return best
    if first and _is_surveymonkey(rows[first]):
        return first - 1
    # A title may have two cells, such as "Exported" and a date, but an empty row then parts it from the table.
    for position in range(first + 1, len(named) - 1):
        if filled[position] == 0 and filled[position + 1] > filled[:position].max():
            return position + 1
    return first


def tidy_grid(grid: pd.DataFrame, titles: int) -> tuple[pd.DataFrame, list[str]]:
    """A table from cells of text whose first row is the header, and notes on what was left out."""
    notes = [f"Skipped {counted(titles, 'title row')} above the header."] if titles else []
    names = [" ".join(cell.split()) for cell in grid.iloc[0]]
    keep = [bool(name) or bool(_is_filled(grid.iloc[:, position]).any()) for position, name in enumerate(names)]
    names, body = [name for name, kept in zip(names, keep, strict=True) if kept], grid.iloc[1:, keep]

    # In a table of nothing but answers, an empty row is a respondent who gave none.
    if len(names) > 1:
        empty = _empty_rows(body)
        if empty.any() and any((_is_filled(column) | empty).all() for _, column in body.items()):
            notes.append(f"Skipped {counted(empty.sum(), 'empty row')}.")
            body = body[~empty]

    if len(names) > 1 and len(body) > 2 and _ends_with_totals(body):
        notes.append("Skipped the last row, which holds totals.")
        body = body.iloc[:-1]

    top = body.iloc[:HEAD_ROWS].to_numpy().tolist() if len(names) > 1 else []
    extra = _count_extra_headers(names, top)
    if extra:
        notes.append(f"Skipped {counted(extra, 'row')} of question wording or import codes below the header.")
        question = ""
        for position, (name, part) in enumerate(zip(names, top[0], strict=True)):
            question = name or question  # SurveyMonkey names a question once, above the first of its columns.
            names[position] = name or (f"{question} - {part}" if part else "")
    names = [name or f"column {position + 1}" for position, name in enumerate(names)]
    return body.iloc[extra:].set_axis(names, axis=1), notes


def _is_filled(column: pd.Series) -> np.ndarray:
    return ((column != "") & ~column.str.isspace()).to_numpy()


def _empty_rows(body: pd.DataFrame) -> np.ndarray:
    empty = np.ones(len(body), dtype=bool)
    for _, column in body.items():
        empty &= ~_is_filled(column)
        if not empty.any():
            break
    return empty


def _ends_with_totals(body: pd.DataFrame) -> bool:
    """Whether the last row says 'Total' and holds the sum of a column."""
    if not any(fold_header(cell).rstrip(":") in ("total", "totals", "grandtotal", "sum") for cell in body.iloc[-1]):
        return False
    columns = (parse_numbers(column, mark)[0] for _, column in body.items() for mark in ".,")
    return any(numbers[-1] > 0 and np.isclose(np.nansum(numbers[:-1]), numbers[-1], rtol=1e-3) for numbers in columns)


def _is_surveymonkey(row: Sequence[str]) -> bool:
    """Whether this is SurveyMonkey's second header, which names the parts of each question."""
    return "Open-Ended Response" in row or (not row[0] and "Response" in row)


def _count_extra_headers(names: list[str], top: list[list[str]]) -> int:
    """How many rows below the header describe the columns, as in Qualtrics's and SurveyMonkey's exports."""
    for position, row in enumerate(top[:2]):
        if any(cell.startswith('{"ImportId"') for cell in row):
            return position + 1
    if len(top) < 2 or any(map(NUMBER.fullmatch, top[0][:1])):
        return 0
    row = top[0]
    if _is_surveymonkey(row):
        return 1
    if sum(bool(name) and fold_header(name) == fold_header(cell) for name, cell in zip(names, row, strict=True)) >= 2:
        return 1  # "Start Date" under "StartDate"
    if any(map(NUMBER.fullmatch, row)):
        return 0
    # Any other tool: different words above each of several columns of numbers.
    above = [cells[0] for cells in zip(*top, strict=True) if all(map(NUMBER.fullmatch, cells[1:]))]
    is_word = parse_numbers(pd.Series(above, dtype="str"), ".")[1]
    return int(len(set(above)) == len(above) >= 2 and is_word.all())
