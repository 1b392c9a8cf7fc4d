"""Columns as covariates: levels in a sensible order, one spelling of each, and missing codes as missing."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.preprocess.files.columns import as_text, cell_text, fold, parse_numbers

MAX_GROUPING_LEVELS = 100
_MIN_PEOPLE_PER_LEVEL = 2  # On average. With fewer, the column names people and not groups.
_MAX_LABEL_CHARACTERS = 120
MOST_CODES = 12  # Whole numbers with this few values are codes for groups or points of a scale, not amounts.

_CONVENTIONAL_CODE = re.compile(r"-(\d|10|[1-9]9|9\d|(\d)\2+\d?)")  # -1 to -11, -77, -98, -999, -9998
_LEADING_NUMBER = r"^\s*([-+]?\d{1,9})[.:]?\s"  # "-9. Refused", "-2 Never"
_CHOICES = r"[1-9]\d{0,2}(?:, ?[1-9]\d{0,2})+"
MISSING_LABEL = re.compile(
    r"refus|don.?t know|do not know|\bdk\b|inapplicable|not applicable|missing|no answer|not asked|skipped"
    r"|not ascertained|no post|breakoff|restricted",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Covariate:
    """A column's values, with what was done to it."""

    values: pd.Series
    missing_codes: tuple[str, ...] = ()
    merged_labels: tuple[str, ...] = ()
    stray_words: tuple[str, ...] = ()  # the few words in a column of many numbers
    lists_choices: bool = False  # whether a cell such as 1,2 holds the choices of a multiple-choice question
    amounts: pd.Series | None = None  # the numbers behind the levels, if they measure something


def read_covariate(
    column: pd.Series, labels: Mapping[Any, str], decimal: str | None = None, *, as_levels: bool = False
) -> Covariate:
    """A Categorical, or floats for unlabelled numbers unless `as_levels`. Work is per distinct value, not per row."""
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared:
        column = column.cat.remove_unused_categories()
        codes, distinct = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, distinct = pd.factorize(as_text(column) if column.dtype in (object, bool, "boolean") else column)
    values = pd.Series(distinct, name=column.name)
    has_choices = _lists_choices(values)
    if has_choices:
        values = as_text(values).map(_in_order)
    numbers, is_word = parse_numbers(values, "." if has_choices else decimal)
    numbers[np.isinf(numbers)] = np.nan
    is_code = _are_missing_codes(values, numbers, is_word, labels)
    padded = not pd.api.types.is_numeric_dtype(values) and as_text(values).str.fullmatch(r"\s*0\d+\s*").any()

    if has_choices or is_word.any() or padded or np.isnan(numbers).all():
        names = [" ".join(str(labels.get(value, cell_text(value))).split()) for value in values]
        present = ~is_code & np.array([name != "" for name in names], dtype=bool)
        order = sorted(np.flatnonzero(present), key=lambda index: _natural_key(names[index]))
    else:
        present = ~is_code & ~np.isnan(numbers)
        labelled = np.isin(numbers[present], [code for code in labels if not isinstance(code, str)])
        is_scale = labelled.any() and (labelled.mean() > 0.5 or len(labelled) <= MOST_CODES)
        if not (declared or is_scale or as_levels):
            floats = np.append(np.where(present, numbers, np.nan), np.nan)[codes]
            return Covariate(pd.Series(floats, name=str(column.name)), tuple(as_text(values[is_code])))
        names = _number_names(numbers, labels)
        order = sorted(np.flatnonzero(present), key=lambda index: numbers[index])

    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    level_of, levels, merged = _merge_spellings(names, sorted(order) if declared else order, counts)
    categorical = pd.Categorical.from_codes(level_of[codes], pd.Index(levels, dtype="str"))
    strays = values[is_word & ~is_code] if is_word.mean() < 0.2 and len(values) > MOST_CODES else ()
    missing, words = tuple(as_text(values[is_code])), () if has_choices else tuple(sorted(map(str, strays)))
    return Covariate(pd.Series(categorical, name=str(column.name)), missing, merged, words, has_choices)


def read_grouping(column: pd.Series, labels: Mapping[Any, str], decimal: str | None = None) -> Covariate | None:
    """The column as a Categorical if it sorts people into a few groups, and otherwise None."""
    room = 3 * MAX_GROUPING_LEVELS  # Spellings and missing codes are not levels.
    try:
        if len(column.iloc[: 10 * room].unique()) > room or len(column.unique()) > room:
            return None
    except (TypeError, NotImplementedError):  # Cells that are lists.
        return None
    try:
        covariate = read_covariate(column, labels, decimal, as_levels=True)
    except ValueError:  # Numbers of unclear notation. Asking for the column by name gives the reason.
        return None
    levels, codes = covariate.values.array.categories, covariate.values.array.codes
    if not 2 <= len(levels) <= MAX_GROUPING_LEVELS:
        return None
    counts = np.bincount(codes[codes >= 0])
    identifying = counts.mean() < _MIN_PEOPLE_PER_LEVEL or (len(levels) > MOST_CODES and np.median(counts) < 2)
    free_text = not labels and max(map(len, levels)) > _MAX_LABEL_CHARACTERS
    if identifying or free_text:
        return None
    if len(levels) <= MOST_CODES and not levels.str.contains(".", regex=False).any():
        return covariate
    return replace(covariate, amounts=amounts(read_covariate(column, labels, decimal).values))


def amounts(column: pd.Series) -> pd.Series | None:
    """A covariate as numbers if it measures something, and None if it sorts people into groups."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    present = column.dropna()
    return None if present.nunique() <= MOST_CODES and (present % 1 == 0).all() else column


def _lists_choices(values: pd.Series) -> bool:
    """Whether commas part the choices of a question. Decimals would include 2,2 or 0,4, or only halves."""
    if pd.api.types.is_numeric_dtype(values):
        return False
    cells = as_text(values).str.strip()
    with_comma = cells[cells.str.contains(",", regex=False)]
    if with_comma.empty or not with_comma.str.fullmatch(_CHOICES).all():
        return False
    lists = [cell.replace(" ", "").split(",") for cell in with_comma]
    if any(len(set(choices)) < len(choices) for choices in lists):
        return False
    later = {choice for choices in lists for choice in choices[1:]}
    leading = {choices[0] for choices in lists} | set(cells)
    return not later <= {"25", "5", "75"} and len(later & leading) >= len(later) / 2


def _in_order(cell: str) -> str:
    """'3, 1' and '1,3' are the same choices."""
    return ",".join(sorted(cell.replace(" ", "").split(","), key=int)) if "," in cell else cell


def _are_missing_codes(
    values: pd.Series, numbers: np.ndarray, is_word: np.ndarray, labels: Mapping[Any, str]
) -> np.ndarray:
    """Which values are missing codes, whether bare or followed by their label."""
    if is_word.any():
        leading = as_text(values).str.extract(_LEADING_NUMBER)[0].astype(float).to_numpy()
        numbers = np.where(is_word, leading, numbers)
        labels = dict(zip(numbers[numbers < 0], values[numbers < 0], strict=True))
    return np.isin(numbers, _missing_codes(numbers, labels))


def _missing_codes(numbers: np.ndarray, labels: Mapping[Any, str]) -> list[float]:
    """The negative values that stand for no answer, as against those of a signed scale or quantity."""
    negatives = np.unique(numbers[numbers < 0])
    whole = negatives[negatives == np.round(negatives)]
    codes = [value for value in whole if _CONVENTIONAL_CODE.fullmatch(cell_text(value))]
    codes += [value for value in whole if value not in codes and MISSING_LABEL.search(str(labels.get(value, "")))]
    if not codes:
        return []
    said = [value for value in codes if MISSING_LABEL.search(str(labels.get(value, "")))]
    measured = np.setdiff1d(negatives, codes)
    if len(measured):  # A signed quantity: only a code far below all of it is one.
        return said + [value for value in codes if value <= -77 and value < 3 * measured.min()]
    return _beyond_scale(codes, said, numbers) if (numbers > 0).any() else codes


def _beyond_scale(codes: list[float], said: list[float], numbers: np.ndarray) -> list[float]:
    """Every negative number is among the `codes`, and those in `said` are labelled as missing.

    A scale has about as many points below 0 as above, or runs down from -1 without a gap.
    """
    positives, top = np.unique(numbers[numbers > 0]), np.nanmax(numbers)
    is_mirrored = np.isin(np.negative(codes), positives).all() and min(codes) == -top
    if is_mirrored and not said and len(codes) >= len(positives) * (2 / 3 if top <= 5 else 1):
        return []
    depth = 0
    while -(depth + 1) in codes and -(depth + 1) not in said:
        depth += 1
    is_scale = depth >= max(2, top / 2) if 0 in numbers else depth == len(codes) and depth >= top
    return [value for value in codes if value < -depth] if is_scale else codes


def _number_names(numbers: np.ndarray, labels: Mapping[Any, str]) -> list[str]:
    """Each number's label without a leading '1. '. Codes that share a label stay apart."""
    names = {number: cell_text(number) for number in numbers[~np.isnan(numbers)]}
    for number in names.keys() & labels.keys():
        label = " ".join(str(labels[number]).split())
        names[number] = label.removeprefix(f"{names[number]}. ") or names[number]
    uses = Counter(map(fold, names.values()))
    names = {code: name if uses[fold(name)] == 1 else f"{name} ({cell_text(code)})" for code, name in names.items()}
    return [names.get(number, "") for number in numbers]


def _natural_key(name: str) -> list[str | int]:
    """'wave 2' before 'wave 10', and '-2' before '-1'."""
    parts = re.split(r"(^-\d{1,18}|\d{1,18})", fold(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _merge_spellings(
    names: list[str], order: list[Any], counts: np.ndarray
) -> tuple[np.ndarray, list[str], tuple[str, ...]]:
    """Each value's level (-1 if missing, and at the end for code -1), the levels' names, and those that were merged."""
    members: dict[str, list[int]] = {}
    for index in order:
        members.setdefault(fold(names[index]), []).append(index)
    level_of = np.full(len(names) + 1, -1)
    levels, merged = [], []
    for level, indices in enumerate(members.values()):
        level_of[indices] = level
        spellings: Counter[str] = Counter()
        for index in indices:
            spellings[names[index]] += counts[index]
        levels.append(max(sorted(spellings), key=spellings.__getitem__))
        if len(spellings) > 1:
            merged.append(levels[-1])
    return level_of, levels, tuple(merged)
