"""A file's cells, with what the file says about them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError


@dataclass(frozen=True, eq=False)
class Table:
    """Columns with distinct names and rows numbered from 0. Labelled columns hold their codes."""

    frame: pd.DataFrame
    labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)  # value labels, by column and code
    descriptions: Mapping[str, str] = field(default_factory=dict)  # variable labels, by column
    open_ended: frozenset[str] = frozenset()  # the columns that a survey tool marks as typed text
    decimal: str | None = None  # the decimal mark, where the file implies one
    notes: tuple[str, ...] = ()
    sources: Mapping[str, str] = field(default_factory=dict)  # SHA-256 by file name
    absent: Mapping[str, np.ndarray] = field(default_factory=dict)  # by column, the rows that a join did not find

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **known: Any) -> "Table":
        """A table that shares the frame's memory until either changes. A named index becomes a column."""
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"Expected a pandas DataFrame, not {type(frame).__name__}. For a file, use read_survey.")
        if len(frame) == 0:
            raise InputError("The table has no rows of data.")
        refuse_size(*frame.shape)
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
        frame.columns = pd.Index(distinct_names(frame.columns))
        return cls(frame, **known)

    def rows_without(self, columns: Iterable[str | None]) -> np.ndarray:
        """The rows that were not in the file that one of these columns came from."""
        rows = np.zeros(len(self.frame), dtype=bool)
        for name in self.absent.keys() & set(columns):
            rows |= self.absent[name]
        return rows


def refuse_size(rows: int, columns: int) -> None:
    """Raise an InputError for a table that is too large to hold."""
    limits.refuse_beyond(limits.MAX_ROWS, rows, "rows", "Fit a sample of them, and code the rest with `predict`.")
    advice = "Save a file with only the columns needed."
    limits.refuse_beyond(limits.MAX_COLUMNS, columns, "columns", advice)
    limits.refuse_beyond(limits.MAX_CELLS, rows * columns, "cells", advice)


def distinct_names(columns: Iterable[object]) -> list[str]:
    """Repeated names become 'q - 1' and 'q - 2', so that asking for 'q' is an error and not a guess."""
    names = [str(column) for column in columns]
    uses, seen = Counter(names), Counter[str]()
    for position, name in enumerate(names):
        while uses[name] > 1 and names[position] in uses:
            seen[name] += 1
            names[position] = f"{name} - {seen[name]}"
    return names
