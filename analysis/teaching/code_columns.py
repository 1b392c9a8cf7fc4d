"""The columns of a survey that hold codes made elsewhere: labels joined by `|`, or one 0/1 column for each code."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Codebook, Entry
from surveytopics.analysis.coders import coder_named
from surveytopics.analysis.people.cells import labels_in_cells, read_cells
from surveytopics.analysis.settings import Settings
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, find_column, fold, listed, matching_columns, name_rows
from surveytopics.preprocess.files.spreadsheet import restore_text
from surveytopics.preprocess.survey import Survey

_YES, _NO = ("1", "true", "yes"), ("0", "false", "no")
_FIRST_ROWS = 10_000


def code_columns(survey: Survey, names: Sequence[str]) -> list[str]:
    """A name with `*` stands for every column that it matches."""
    found = []
    for name in names:
        matches = [column for column in survey.column_names if fnmatchcase(fold(column), fold(name))]
        if matching_columns(survey.column_names, name) or not matches:
            matches = [find_column(survey.column_names, name, "column of codes")]
        found += matches
    columns = list(dict.fromkeys(found))
    limits.refuse_beyond(limits.MAX_CODE_COLUMNS, len(columns), "columns of codes", "Name fewer with --codes.")
    return columns


def read_code_columns(
    survey: Survey, columns: Sequence[str], frame: Codebook | None, counted: np.ndarray
) -> tuple[Codebook, np.ndarray, np.ndarray]:
    """The frame, each row's codes as (rows, codes), and which rows are coded. Only `counted` rows are read."""
    if frame is None:  # a column of free text, named by mistake, would take long to read in full
        for name in columns:
            _refuse_many_labels(labels_in_cells(_first_words(survey, name, counted)))
    bare = {name: _cells(survey, name, counted, labelled=False).str.lower() for name in columns}
    is_flag = {name: bool(cells.isin([*_YES, *_NO, ""]).all()) for name, cells in bare.items()}
    if not any((cells != "").any() for cells in bare.values()):
        raise InputError(f"No row has a code in {listed(columns)}.")
    # One column of 0 and 1, or of yes and no, may as well hold two codes, if the file or the frame names them.
    if all(is_flag.values()) and not (len(columns) == 1 and _names_two_codes(survey, columns[0], frame)):
        return _from_flags(bare, frame)
    flags = [name for name in columns if is_flag[name] and bare[name].isin(_NO).any()]
    if flags and len(columns) > 1:
        raise InputError(
            f"The columns {listed(flags)} hold 0 and 1, but {listed(name for name in columns if not is_flag[name])} "
            "hold other values. Give either columns of labels, or one 0/1 column for each code."
        )
    return _from_labels({name: _cells(survey, name, counted, labelled=True) for name in columns}, frame)


def frame_of_labels(labels: Sequence[str]) -> Codebook:
    if not labels:
        raise InputError(f"Every code is {OTHER!r}, so there is nothing to count. Give the codes with --codebook.")
    _refuse_many_labels(labels)
    return Codebook(tuple(map(Entry, labels)), complete=True)


def refuse_search(settings: Settings, option: str, *, topics_allowed: bool = False) -> None:
    """Settings that steer the search for topics would be ignored."""
    if not coder_named(settings.method).has_other or settings.inference != "mode":
        raise InputError(f"{option} takes the place of a topic model. Leave out --method and --inference.")
    if settings.topics != "auto" and not topics_allowed:
        raise InputError(f"With {option}, the codes are the codebook's or the person's. Leave out --topics.")


def _first_words(survey: Survey, name: str, counted: np.ndarray) -> pd.Series:
    """The cells near the top that begin with a letter, and so are neither missing codes nor lists such as 1,2."""
    cells = as_text(survey.cells(name).iloc[np.flatnonzero(counted)[:_FIRST_ROWS]])
    return cells[cells.str.match(r"\s*\pL")]


def _refuse_many_labels(labels: Sequence[str]) -> None:
    advice = f"Among them are {listed(labels[:3])}. Check that they are codes, and that several are joined by |."
    limits.refuse_beyond(limits.MAX_TOPICS, len(labels), "different codes", advice)


def _cells(survey: Survey, name: str, counted: np.ndarray, *, labelled: bool) -> pd.Series:
    read = survey.levels(name, labelled=labelled)
    cells = as_text(read.values).where(counted, "")
    return cells.str.replace(",", "|") if read.lists_choices else cells


def _names_two_codes(survey: Survey, name: str, frame: Codebook | None) -> bool:
    if frame is not None:
        return fold(name) not in map(fold, frame.labels)
    return not survey.levels(name).values.cat.categories.str.lower().isin([*_YES, *_NO]).all()


def _from_labels(columns: dict[str, pd.Series], frame: Codebook | None) -> tuple[Codebook, np.ndarray, np.ndarray]:
    frame = frame or frame_of_labels(labels_in_cells(pd.concat(columns.values())))
    read = [read_cells(cells, frame, f"the column {name!r}") for name, cells in columns.items()]
    return frame, np.any([codes for codes, _ in read], axis=0), np.any([filled for _, filled in read], axis=0)


def _from_flags(columns: dict[str, pd.Series], frame: Codebook | None) -> tuple[Codebook, np.ndarray, np.ndarray]:
    """Some tools leave a code that does not apply blank. Beside a 0, though, a blank could mean that it is unknown."""
    yes, no = (np.column_stack([cells.isin(words) for cells in columns.values()]) for words in (_YES, _NO))
    if (partly := no.any(axis=1) & ~(yes | no).all(axis=1)).any():
        blank = [name for name, cells in columns.items() if (cells[partly] == "").any()]
        raise InputError(
            f"In {name_rows(partly)}, some codes are 0 while {listed(blank)} are blank. Fill in 0 or 1, or leave the "
            "whole row blank if the answer is uncoded."
        )
    labels = [" ".join(restore_text(name).split()) for name in columns]
    frame = frame or frame_of_labels([label for label in labels if fold(label) != OTHER])
    becomes, _ = read_cells(pd.Series(labels, dtype="str"), frame, "the list of 0/1 columns")
    if absent := [label for label, found in zip(frame.labels, becomes.any(axis=0), strict=True) if not found]:
        raise InputError(f"The codebook's {listed(absent)} have no 0/1 column. Name theirs, or delete their rows.")
    return frame, yes @ becomes, (yes | no).any(axis=1)
