"""Finding a column by name, and reading its cells as text or as numbers."""

import difflib
import re
import unicodedata
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from surveytopics.preprocess.errors import InputError

# What R, Stata, SAS, pandas and spreadsheets write for a missing number. Among words these stay text.
_MISSING_NUMBER = r"(?i)|\.[a-z]?|na|n/a|nan|<na>|null|none|#n/a|#null!|-"
_PLAIN = r"[+-]?(?:\d+P?\d*|P\d+)(?:[eE][+-]?\d+)?"
_GROUPED = r"[+-]?[1-9]\d{0,2}(?:G\d{3})+(?:P\d*)?"
_WITH_POINT = f"{_PLAIN}|{_GROUPED}".replace("P", r"\.").replace("G", "[, '’\u00a0\u202f]")
_WITH_COMMA = f"{_PLAIN}|{_GROUPED}".replace("P", ",").replace("G", "[. '’\u00a0\u202f]")
_POINT_OR_THOUSANDS = r"[+-]?[1-9]\d{0,2}\.\d{3}"
_PLAIN_DIGITS = str.maketrans("−－＋．，٫", "--+.,.") | {
    point: ord("0") + unicodedata.decimal(chr(point)) for point in range(0x660, 0xFF1A) if chr(point).isdecimal()
}

LIKELY_COMMA = ",?"  # The decimal mark of a file that is separated by semicolons, until the user gives one.


def fold(name: object) -> str:
    """A name or label without its case and spacing."""
    return "".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def fold_header(name: object) -> str:
    """Like `fold`, for headers, where an underscore stands for a space."""
    return fold(name).replace("_", "")


def matching_columns(columns: Iterable[Hashable], name: object) -> list[Any]:
    """The columns that `name` may mean: itself, or else in another case or spacing, or else a header's first word."""
    columns, key = list(columns), fold_header(name)
    return (
        [column for column in columns if str(column) == str(name)]
        or [column for column in columns if fold_header(column) == key]
        or [column for column in columns if fold_header(re.split(r"\s+[-–]\s|[:.]\s", str(column))[0]) == key]
    )


def find_column(columns: Iterable[Hashable], name: object, what: str = "column") -> Any:
    """The one column that `name` means, or an error with the nearest names."""
    columns = list(columns)
    matches = matching_columns(columns, name)
    if len(matches) > 1:
        raise InputError(f"The {what} {name!r} could be any of {listed(matches)}. Give its exact name, or rename one.")
    if matches:
        return matches[0]
    by_key = {fold_header(column): column for column in columns}
    nearest = [by_key[key] for key in difflib.get_close_matches(fold_header(name), by_key)]
    nearest += [column for key, column in by_key.items() if fold_header(name) in key and column not in nearest]
    hint = f"The nearest names are {listed(nearest)}." if nearest else f"The names are {listed(columns, 20)}."
    raise InputError(f"There is no {what} {name!r}. {hint}")


def as_list(value: Any) -> list[Any]:
    """For an argument that may be one name or value, or several."""
    return list(value) if pd.api.types.is_list_like(value) else [value]


def listed(items: Iterable[object], most: int = 5) -> str:
    """The first few items in quotes, and how many more there are."""
    items = list(items)
    shown = ", ".join(repr(str(item)[:80]) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def printable(text: object) -> str:
    """With a space for each line break or control code."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


def counted(count: int, noun: str) -> str:
    """'1 row' or '2 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def name_rows(chosen: np.ndarray) -> str:
    """'rows 3, 8' for a mask. Rows are respondents, counted from 1 without the header."""
    rows = np.flatnonzero(chosen) + 1
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"row{'s' if len(rows) > 1 else ''} {', '.join(map(str, rows[:5]))}{more}"


def cell_text(cell: object) -> str:
    """A cell as its owner sees it: 140001.0 is '140001'."""
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def as_text(column: pd.Series) -> pd.Series:
    """A column as strings, with '' for a missing cell."""
    if isinstance(column.dtype, pd.StringDtype) or pd.api.types.is_integer_dtype(column):
        return column.astype("str").fillna("")
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # Lists and other cells that cannot be hashed.
        return column.map(cell_text, na_action="ignore").astype("str").fillna("")
    texts = pd.array([*map(cell_text, values), ""], dtype="str")
    return pd.Series(texts.take(codes), index=column.index, name=column.name)


def parse_numbers(column: pd.Series, decimal: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """A column's numbers (NaN where there is none), and a mask of the cells that hold something else.

    The column as a whole shows whether a comma is its decimal mark. `decimal` settles it where it does not.
    """
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan, copy=True), np.zeros(len(column), dtype=bool)
    text = as_text(column)
    # Most columns hold plain numbers throughout, and show at once that a point in them does not mark thousands.
    first = text.iloc[:100]
    is_plain = (
        decimal == "." or (first.str.contains(".", regex=False) & ~first.str.fullmatch(_POINT_OR_THOUSANDS)).any()
    )
    if is_plain or not text.str.contains(".", regex=False).any():
        with suppress(ValueError):
            return _floats(text), np.zeros(len(column), dtype=bool)
    text = _plain_digits(text).str.strip()
    readable, mark = text.str.fullmatch(_WITH_POINT), "."
    if text.str.contains("[.,]").any():
        with_comma = text.str.fullmatch(_WITH_COMMA)
        lead = with_comma.sum() - readable.sum()
        if lead > 0 or (lead == 0 and _decimal_mark(text[with_comma & readable], decimal) == ","):
            readable, mark = with_comma, ","
    digits = text.where(readable).str.replace(rf"[^0-9eE+\-{mark}]", "", regex=True).str.replace(",", ".")
    other = ~readable.to_numpy()
    other[other] = ~text[other].str.fullmatch(_MISSING_NUMBER).to_numpy()
    return _floats(digits), other


def _plain_digits(text: pd.Series) -> pd.Series:
    """Digits of any script, such as the full-width ones of East Asian keyboards, and the signs that go with them."""
    foreign = ~text.str.isascii()
    return text.mask(foreign, text[foreign].str.translate(_PLAIN_DIGITS)) if foreign.any() else text


def _decimal_mark(numbers: pd.Series, given: str | None) -> str:
    """The decimal mark of numbers that can all be read either way, such as 1,500 or 1.500."""
    if given in (".", ","):
        return given
    has_comma, has_point = (numbers.str.contains(mark, regex=False) for mark in ",.")
    if has_comma.any() and given == LIKELY_COMMA:
        return ","
    # A program that writes 1.500 for one and a half would write 500 as 500.000.
    doubtful = given == LIKELY_COMMA or (
        numbers[has_point].str.endswith("0").any() and numbers[~has_point].str.fullmatch(r"\d{2,3}").any()
    )
    has_whole = numbers.str.fullmatch(r"[+-]?[1-9]\d{0,2}").any()
    if has_comma.any() or (has_point.any() and has_whole and doubtful):
        name, example = ("comma", numbers[has_comma].min()) if has_comma.any() else ("point", numbers[has_point].min())
        raise InputError(
            f"In column {numbers.name!r}, the {name} of {example!r} may mark decimals or thousands. "
            'Give the decimal mark: --decimal "," or --decimal ".".'
        )
    return "."


def _floats(text: pd.Series) -> np.ndarray:
    return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False).copy()


def as_amounts(
    column: pd.Series, role: str, decimal: str | None, optional: np.ndarray, *, signed: bool = False
) -> np.ndarray:
    """A column of finite numbers, none negative unless `signed`. An `optional` row without one gets 0."""
    numbers, other = parse_numbers(column, decimal)
    excused = optional & (~np.isfinite(numbers) | ((numbers < 0) & (not signed)))
    numbers[excused], other[excused] = 0, False
    for fault, rows in [
        ("not a number", other | np.isinf(numbers)),
        ("missing", np.isnan(numbers)),
        ("negative", (numbers < 0) & (not signed)),
    ]:
        if rows.any():
            example = "" if fault == "missing" else f" ({listed(column[rows].iloc[:3])})"
            advice = " A weight of 0 leaves a row out." if role == "weight" else ""
            raise InputError(
                f"The {role} {column.name!r} is {fault} in {name_rows(rows)}{example}. Give each row a number.{advice}"
            )
    return numbers


def as_ids(column: pd.Series, where: str = "") -> pd.Series:
    """A column of ids as text, each present and none repeated."""
    ids = as_text(column).str.strip()
    blank = (ids == "").to_numpy()
    if blank.any():
        raise InputError(f"The id {column.name!r} is missing in {name_rows(blank)}{where}. Give each row an id.")
    if not ids.is_unique:
        repeated = ids.duplicated(keep=False).to_numpy()
        raise InputError(
            f"The id column {column.name!r} has duplicate ids ({listed(ids[repeated].unique())}) in "
            f"{name_rows(repeated)}{where}. Each respondent needs one row and an id of their own. If a file has a "
            "row for each answer, name the column of questions with --question-column."
        )
    return ids


def match_ids(ids: pd.Series, others: pd.Series) -> np.ndarray:
    """Each id's position among the others, or -1. Spreadsheets drop zeros, so 007 meets 7 unless ids then clash."""
    named = others.isin(ids).to_numpy()
    if len(ids) and (places := pd.Index(others[named]).get_indexer(ids)).min() >= 0:  # far quicker in a large survey
        return np.flatnonzero(named)[places]
    others = others.astype("str")
    bare, other_bare = (
        _plain_digits(column).str.replace(r"^0*(\d+)(?:\.0+)?$", r"\1", regex=True) for column in (ids, others)
    )
    if bare.is_unique and other_bare.is_unique:
        ids, others = bare, other_bare
    return pd.Index(others).get_indexer(ids)
