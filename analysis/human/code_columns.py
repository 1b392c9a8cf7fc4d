"""The columns of a survey that hold codes made elsewhere: labels joined by `|`, or a yes/no column for each code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Codebook, Entry
from surveytopics.analysis.human.cells import labels_in_cells, name_key, read_cells
from surveytopics.analysis.human.ticks import BLANK, NO, UNKNOWN, YES, read_ticks, refuse_half_filled
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, find_column, fold, listed, matching_columns
from surveytopics.preprocess.files.spreadsheet import restore_text
from surveytopics.preprocess.survey import Survey

_FIRST_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class ColumnCodes:
    """Every array has one entry for each of the survey's rows."""

    frame: Codebook
    codes: np.ndarray  # (rows, codes)
    filled: np.ndarray
    unticked: np.ndarray  # in yes/no columns, the rows without a yes
    blank_is_unclear: bool = False  # whether nothing tells an answer that fits no code from an uncoded one


def code_columns(survey: Survey, names: Sequence[str]) -> dict[str, str | None]:
    """Each column, with the value that means yes if its name ends like `=1`. A `*` in a name matches anything."""
    columns: dict[str, str | None] = {}
    for name in names:
        yes = None
        if "=" in name and not matching_columns(survey.column_names, name):
            name, yes = name.rsplit("=", 1)
        matches = [column for column in survey.column_names if fnmatchcase(fold(column), fold(name))]
        if matching_columns(survey.column_names, name) or not matches:
            matches = [find_column(survey.column_names, name, "column of codes")]
        columns |= dict.fromkeys(matches, yes)
    limits.refuse_beyond(limits.MAX_CODE_COLUMNS, len(columns), "columns of codes", "Name fewer with --codes.")
    return columns


def read_code_columns(
    survey: Survey, columns: Mapping[str, str | None], frame: Codebook | None, counted: np.ndarray
) -> ColumnCodes:
    """Only `counted` rows are read."""
    if frame is None:  # a column of free text, named by mistake, would take long to read in full
        for name in columns:
            _refuse_many_labels(labels_in_cells(_first_words(survey, name, counted), allow_doubt=True))
    ticks = {name: _ticks(survey, name, counted, yes) for name, yes in columns.items()}
    if all((own == BLANK).all() for own in ticks.values()):
        raise InputError(f"No row has a code in {listed(columns)}.")
    worded = [name for name in columns if (ticks[name] == UNKNOWN).any()]
    is_told = any(yes is not None for yes in columns.values())
    if is_told and not any((own == YES).any() for own in ticks.values()):
        raise InputError(f"No cell of {listed(columns)} holds {listed(set(columns.values()) - {None})}.")
    # One column of 0 and 1, or of yes and no, may as well hold two codes, if the file or the frame names them.
    if not worded and (is_told or len(columns) > 1 or not _names_two_codes(survey, next(iter(columns)), frame)):
        return _from_ticks(ticks, frame, counted & is_told)
    cells = {name: _cells(survey, name, counted, labelled=True) for name in columns}
    if len(columns) == 1:
        return _from_labels(cells, frame)
    if all(_is_label_or_no(cells[name], ticks[name]) for name in columns):
        read = _from_labels({name: own.mask(ticks[name] == NO, OTHER) for name, own in cells.items()}, frame)
        return replace(read, unticked=np.all([own != UNKNOWN for own in ticks.values()], axis=0))
    if flags := [name for name in columns if name not in worded and (ticks[name] == NO).any()]:
        raise InputError(
            f"The columns {listed(flags)} hold 0 and 1, but {listed(worded)} hold other values. "
            "Give either columns of labels, or one 0/1 column for each code."
        )
    _refuse_unknown_ticks(cells)
    return _from_labels(cells, frame)


def frame_of_labels(labels: Sequence[str]) -> Codebook:
    if not labels:
        raise InputError(f"Every code is {OTHER!r}, so there is nothing to count. Give the codes with --codebook.")
    _refuse_many_labels(labels)
    return Codebook(tuple(map(Entry, labels)), complete=True)


def _first_words(survey: Survey, name: str, counted: np.ndarray) -> pd.Series:
    """The cells near the top that begin with a letter, and so are neither missing codes nor lists such as 1,2."""
    cells = as_text(survey.cells(name).iloc[np.flatnonzero(counted)[:_FIRST_ROWS]])
    return cells[cells.str.match(r"\s*\pL")]


def _refuse_many_labels(labels: Sequence[str]) -> None:
    advice = f"Among them are {listed(labels[:3])}. Check that they are codes, and that several are joined by |."
    limits.refuse_beyond(limits.MAX_TOPICS, len(labels), "different codes", advice)


def _cells(survey: Survey, name: str, counted: np.ndarray, *, labelled: bool) -> pd.Series:
    read, typed = survey.levels(name, labelled=labelled), survey.cells(name)
    cells = as_text(read.values)
    if pd.api.types.is_string_dtype(typed.dtype):  # A level has lost the line breaks between its labels.
        cells = cells.mask(as_text(typed).str.strip().str.contains("\n", regex=False), as_text(typed))
    cells = cells.where(counted, "")
    return cells.str.replace(",", "|") if read.lists_choices else cells


def _ticks(survey: Survey, name: str, counted: np.ndarray, yes: str | None) -> np.ndarray:
    """Value labels such as 1 "Yes" and 2 "No" go before the numbers."""
    if yes is None and ((ticks := read_ticks(_cells(survey, name, counted, labelled=True))) != UNKNOWN).all():
        return ticks
    return read_ticks(_cells(survey, name, counted, labelled=False), yes)


def _names_two_codes(survey: Survey, name: str, frame: Codebook | None) -> bool:
    if frame is not None:
        return fold(name) not in map(fold, frame.labels)
    return bool((read_ticks(survey.levels(name).values) == UNKNOWN).any())


def _is_label_or_no(cells: pd.Series, ticks: np.ndarray) -> bool:
    labels = cells[ticks == UNKNOWN].unique()
    return not (ticks == YES).any() and len(labels) <= 1 and not any(map(str.isdigit, labels))


def _refuse_unknown_ticks(columns: Mapping[str, pd.Series]) -> None:
    """An answer's first and second codes differ. Columns that hold the same in most rows say yes or no."""
    rows = np.flatnonzero(np.any([cells != "" for cells in columns.values()], axis=0))[:_FIRST_ROWS]
    table = pd.concat(cells.iloc[rows] for cells in columns.values())
    values = table[~table.isin([cell for cell in table.unique() if name_key(cell) in ("", OTHER)])]
    by_row = values.groupby(level=0)
    repeats = by_row.size() > by_row.nunique()
    if repeats.mean() > 0.5 or (repeats.any() and set(values.unique()) == {"1", "2"}):
        common = values.value_counts().index
        raise InputError(
            f"The columns {listed(columns, 3)} repeat the values {listed(common, 3)} within a row. If each column is "
            f"one code, put the value that means yes after their name, as in --codes 'is_*=1'. "
            "If they hold an answer's first code, its second and so on, leave the unused cells blank."
        )


def _from_labels(columns: Mapping[str, pd.Series], frame: Codebook | None) -> ColumnCodes:
    frame = frame or frame_of_labels(labels_in_cells(pd.concat(columns.values())))
    read = [read_cells(cells, frame, f"the column {name!r}") for name, cells in columns.items()]
    codes, filled = (np.any(each, axis=0) for each in zip(*read, strict=True))
    return ColumnCodes(frame, codes, filled, np.zeros(len(filled), bool))


def _from_ticks(ticks: Mapping[str, np.ndarray], frame: Codebook | None, blank_is_no: np.ndarray) -> ColumnCodes:
    refuse_half_filled(ticks)
    table = np.column_stack(list(ticks.values()))
    labels = [" ".join(restore_text(name).split()) for name in ticks]
    frame = frame or frame_of_labels([label for label in labels if fold(label) != OTHER])
    becomes, _ = read_cells(pd.Series(labels, dtype="str"), frame, "the list of 0/1 columns")
    if absent := [label for label, found in zip(frame.labels, becomes.any(axis=0), strict=True) if not found]:
        raise InputError(f"The codebook's {listed(absent)} have no 0/1 column. Name theirs, or delete their rows.")
    yes, only_yes = table == YES, not (table == NO).any()
    filled = (table != BLANK).any(axis=1) | (blank_is_no & only_yes)
    return ColumnCodes(frame, yes @ becomes, filled, ~yes.any(axis=1), only_yes and OTHER not in map(fold, labels))
