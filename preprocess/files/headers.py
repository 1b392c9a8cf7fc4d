"""From a sheet of cells to a table: finding the header among title rows, empty rows and survey tools' extra rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted, fold_header, matching_columns, parse_numbers
from surveytopics.preprocess.files.table import Table

HEAD_ROWS = 200  # The header is sought among this many rows.
_MAX_NAME_CHARACTERS = 1_000
_IMPORT_CODE = '{"ImportId"'  # Qualtrics's
_OPEN_ENDED = "Open-Ended Response"  # SurveyMonkey's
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


def tidy_grid(grid: pd.DataFrame, titles: int) -> Table:
    """A table from cells of text whose first row is the header, with notes on what was left out."""
    notes = [f"Skipped {counted(titles, 'title row')} above the header."] if titles else []
    names = [" ".join(cell.split()) for cell in grid.iloc[0]]
    keep = [bool(name) or bool(_is_filled(grid.iloc[:, position]).any()) for position, name in enumerate(names)]
    names, body = [name for name, kept in zip(names, keep, strict=True) if kept], grid.iloc[1:, keep]

    if len(names) > 1:  # In a table of nothing but answers, an empty row is a respondent who gave none.
        body, skipped = _respondents_rows(body)
        notes += skipped

    top = body.iloc[:HEAD_ROWS].to_numpy().tolist() if len(names) > 1 else []
    extra = _count_extra_headers(names, top)
    wording, typed = [""] * len(names), [False] * len(names)
    if extra:
        notes.append(f"Skipped {counted(extra, 'row')} of question wording or import codes below the header.")
        names, wording, typed = _read_extra_headers(names, top[:extra])
    names = [name or f"column {position + 1}" for position, name in enumerate(names)]
    table = Table.from_frame(body.iloc[extra:].set_axis(names, axis=1))
    columns = table.frame.columns
    if "Status" in columns and (previews := (table.frame["Status"] == "Survey Preview").sum()):
        notes.append(f"The Status is 'Survey Preview' in {counted(previews, 'row')}. Leave out such rows with --where.")
    descriptions = {name: words for name, words in zip(columns, wording, strict=True) if words}
    return replace(table, notes=tuple(notes), descriptions=descriptions, open_ended=frozenset(columns[typed]))


def _respondents_rows(body: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Without empty rows and a last row of totals, with notes on those."""
    notes, empty = [], _empty_rows(body)
    if empty.any() and any((_is_filled(column) | empty).all() for _, column in body.items()):
        notes.append(f"Skipped {counted(empty.sum(), 'empty row')}.")
        body = body[~empty]
    if len(body) > 2 and _ends_with_totals(body):
        notes.append("Skipped the last row, which holds totals.")
        body = body.iloc[:-1]
    return body, notes


def _read_extra_headers(names: list[str], rows: list[list[str]]) -> tuple[list[str], list[str], list[bool]]:
    """Each column's name, its question's wording, and whether the survey tool marks it as typed text."""
    full_names, question = [], ""
    for name, part in zip(names, rows[0], strict=True):
        question = name or question  # SurveyMonkey names a question once, above the first of its columns.
        full_names.append(name or (f"{question} - {part}" if part else ""))
    has_wording = not _is_surveymonkey(rows[0]) and not any(cell.startswith(_IMPORT_CODE) for cell in rows[0])
    typed = [cell == _OPEN_ENDED or (cell.startswith(_IMPORT_CODE) and '_TEXT"' in cell) for cell in rows[-1]]
    return full_names, rows[0] if has_wording else [""] * len(names), typed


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
    return _OPEN_ENDED in row or (not row[0] and "Response" in row)


def _count_extra_headers(names: list[str], top: list[list[str]]) -> int:
    """How many rows below the header describe the columns, as in Qualtrics's and SurveyMonkey's exports."""
    for position, row in enumerate(top[:2]):
        if any(cell.startswith(_IMPORT_CODE) for cell in row):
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
    # Any other tool: words unlike the cells below them, in several columns. One question mark may be a respondent's.
    signs = [_sign_of_wording(name, cells) for name, cells in zip(names, zip(*top, strict=True), strict=True)]
    unlike = {cell for cell, sign in zip(row, signs, strict=True) if sign == "unlike"}
    return int(len(unlike) + ("question" in signs) >= 2)


def _sign_of_wording(name: str, cells: Sequence[str]) -> str:
    """How a column's first cell differs from a respondent's: "unlike" the rest, only by being a "question", or ""."""
    first, rest = cells[0].strip(), [cell for cell in cells[1:] if cell.strip()]
    if not rest or first in rest or not parse_numbers(pd.Series([first], dtype="str"), ".")[1][0]:
        return ""
    is_question = first.endswith(("?", "？")) and len(first) >= 10
    has_few_values = len(rest) >= 5 * len(set(rest))
    above_codes = all(re.search(r"\d", cell) for cell in rest) and not re.search(r"\d", first)
    if all(map(NUMBER.fullmatch, rest)) or above_codes or fold_header(first) == fold_header(name):
        return "unlike"
    if is_question:
        return "unlike" if has_few_values else "question"
    return ""
