"""The columns of a survey that hold codes made elsewhere: labels joined by `|`, or a yes/no column for each code."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Codebook, Entry
from surveytopics.analysis.human.cells import CellReader, empty_cells, labels_in_cells, name_key, read_cells
from surveytopics.analysis.human.code_cells import CodeCells
from surveytopics.analysis.human.ticks import BLANK, DENIAL, NO, UNKNOWN, YES, read_ticks, refuse_half_filled
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, find_column, fold, listed, matching_columns
from surveytopics.preprocess.files.spreadsheet import restore_text
from surveytopics.preprocess.survey import Survey

_FIRST_ROWS = 10_000
_COINCIDENCE = 1e-3
_ANY_LABEL = "*"  # as the mark for yes, in columns that each hold their own label


@dataclass(frozen=True, eq=False)
class ColumnCodes:
    """Every array has one entry for each of the survey's rows."""

    frame: Codebook
    codes: np.ndarray  # (rows, codes)
    filled: np.ndarray
    unticked: np.ndarray  # the rows without a yes or a code, which a tool may have filled in
    unclear_mark: str = ""  # the mark for yes, if nothing tells an answer that fits no code from an uncoded one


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
    blank_is_no = _ANY_LABEL in columns.values() and not any(_holds_stars(survey, name) for name in columns)
    columns = dict.fromkeys(columns) if blank_is_no else columns
    source = CodeCells(survey, columns, frame, counted).without_missing_rows()
    ticks = {name: source.ticks(name) for name in columns}
    if all((own == BLANK).all() for own in ticks.values()):
        raise InputError(f"No row has a code in {listed(columns)}.")
    worded = [name for name in columns if (ticks[name] == UNKNOWN).any()]
    is_told = any(yes is not None for yes in columns.values())
    if is_told and not any((own == YES).any() for own in ticks.values()):
        raise InputError(f"No cell of {listed(columns)} holds {listed(set(columns.values()) - {None})}.")
    # One column of 0 and 1, or of yes and no, may as well hold two codes, if the file or the frame names them.
    if not worded and (is_told or len(columns) > 1 or not _names_two_codes(survey, next(iter(columns)), frame)):
        return _from_ticks(ticks, source, is_told=is_told or blank_is_no)
    return _from_words(ticks, worded, source, blank_is_no=blank_is_no)


def _from_words(
    ticks: Mapping[str, np.ndarray], worded: Sequence[str], source: CodeCells, *, blank_is_no: bool
) -> ColumnCodes:
    """One column of labels, a column for each label, or columns of an answer's first code, its second and so on."""
    cells = {name: source.cells(name) for name in ticks}
    if len(cells) == 1:
        return _from_labels({name: own.mask(own.str.startswith(DENIAL), OTHER) for name, own in cells.items()}, source)
    if all(_is_label_or_no(cells[name], ticks[name]) for name in cells):
        return _from_own_labels(cells, ticks, source, blank_is_no=blank_is_no)
    if flags := [name for name in cells if name not in worded and (ticks[name] == NO).any()]:
        raise InputError(
            f"The columns {listed(flags)} hold 0 and 1, but {listed(worded)} hold other values. "
            "Give either columns of labels, or one 0/1 column for each code."
        )
    _refuse_unknown_ticks(cells)
    return _from_labels(cells, source)


def _from_own_labels(
    cells: Mapping[str, pd.Series], ticks: Mapping[str, np.ndarray], source: CodeCells, *, blank_is_no: bool
) -> ColumnCodes:
    """Each column holds its own label for yes."""
    read = _from_labels({name: own.mask(ticks[name] == NO, OTHER) for name, own in cells.items()}, source)
    read = replace(read, unticked=np.all([own != UNKNOWN for own in ticks.values()], axis=0))
    if (read.filled & ~read.codes.any(axis=1)).any() or any((own == NO).any() for own in ticks.values()):
        return read
    return replace(read, filled=source.counted) if blank_is_no else replace(read, unclear_mark=_ANY_LABEL)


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


def _holds_stars(survey: Survey, name: str) -> bool:
    return _ANY_LABEL in survey.levels(name).values.cat.categories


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
        advice = "put the value that means yes after their name, as in --codes 'is_*=1'"
        if len(common) > 2:
            advice = "keep only 1 and 0 in them, and leave the rows of uncoded answers blank"
        raise InputError(
            f"The columns {listed(columns, 3)} repeat the values {listed(common, 3)} within a row. If each column is "
            f"one code, {advice}. If they hold an answer's first code, its second and so on, leave the unused cells "
            "blank."
        )


def _from_labels(columns: Mapping[str, pd.Series], source: CodeCells) -> ColumnCodes:
    frame = source.frame or frame_of_labels(labels_in_cells(pd.concat(columns.values())))
    read = [read_cells(cells, frame, f"the column {name!r}") for name, cells in columns.items()]
    codes, filled = (np.any(each, axis=0) for each in zip(*read, strict=True))
    silent = _filled_in_for_silence(source.survey, codes, filled)
    if source.frame is None:
        unsure = codes[silent].any(axis=0) | [fold(label) in empty_cells() for label in frame.labels]
        if unsure.any():
            raise InputError(
                f"In {listed(columns, 3)}, {listed(np.array(frame.labels)[unsure])} may be a code or stand for no "
                "answer. If it is a code, list the codes with --codebook. Otherwise leave those cells blank."
            )
    return ColumnCodes(frame, codes, filled, silent & ~codes.any(axis=1))


def _filled_in_for_silence(survey: Survey, codes: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """The rows without a text, if most have one and these all hold the same, such as 99 or "other"."""
    silent = filled & (survey.texts[survey.columns["text"][0]].str.strip() == "").to_numpy()
    alike = codes[silent]
    # Texts may also have been withheld, but then their codes would vary as the others do.
    as_often = (codes[filled] == alike[:1]).all(axis=1).mean() if len(alike) else 1.0
    is_filler = (alike == alike[:1]).all() and as_often ** (len(alike) - 1) < _COINCIDENCE
    return silent & bool(is_filler and (filled & ~silent).any())


def _from_ticks(ticks: Mapping[str, np.ndarray], source: CodeCells, *, is_told: bool) -> ColumnCodes:
    refuse_half_filled(ticks)
    table = np.column_stack(list(ticks.values()))
    entries = _entries_of(source.survey, list(ticks))
    frame, labels = source.frame, [entry.label for entry in entries]
    if frame is None:
        frame = frame_of_labels([label for label in labels if fold(label) != OTHER])
        frame = replace(frame, entries=tuple(entry for entry in entries if fold(entry.label) != OTHER))
    else:
        reader = CellReader(frame)
        labels = [entry.id if entry.id and reader.places(entry.id) else entry.label for entry in entries]
    becomes, _ = read_cells(pd.Series(labels, dtype="str"), frame, "the list of 0/1 columns")
    if absent := [label for label, found in zip(frame.labels, becomes.any(axis=0), strict=True) if not found]:
        raise InputError(f"The codebook's {listed(absent)} have no 0/1 column. Name theirs, or delete their rows.")
    yes, only_yes = table == YES, not (table == NO).any()
    filled = (table != BLANK).any(axis=1) | (source.counted & is_told & only_yes)
    mark = ""
    if only_yes and OTHER not in map(fold, labels):
        row, column = np.unravel_index(yes.argmax(), yes.shape)
        mark = source.cells(list(ticks)[column], labelled=False).iloc[row]
    return ColumnCodes(frame, yes @ becomes, filled, ~yes.any(axis=1), mark)


def _entries_of(survey: Survey, columns: Sequence[str]) -> list[Entry]:
    """A numbered column such as q7_1 goes by its variable label, if that is its own. Its name is then the code's id."""
    uses = Counter(fold(survey.labels.get(column, column)) for column in columns)
    entries = []
    for column in columns:
        name, label = " ".join(restore_text(column).split()), survey.labels.get(column, "")
        is_described = label and uses[fold(label)] == 1 and any(map(str.isdigit, name))
        entries.append(Entry(label, id=fold(name)) if is_described else Entry(name))
    return entries
