"""The cells of a survey's columns of codes, with a blank wherever a tool wrote something for "no value"."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.human.cells import CellReader, empty_cells, name_key
from surveytopics.analysis.human.ticks import UNKNOWN, read_ticks
from surveytopics.preprocess.files.columns import as_text, fold
from surveytopics.preprocess.files.spreadsheet import restore_text
from surveytopics.preprocess.survey import Survey

# As a level, a cell has lost the line breaks between its labels, and "101 102" may be one number.
_KEPT_AS_TYPED = r"\n|^\d+(?: +\d+)+$"


@dataclass(frozen=True, eq=False)
class CodeCells:
    survey: Survey
    columns: Mapping[str, str | None]  # with the value that means yes, if the user gave it
    frame: Codebook | None
    counted: np.ndarray  # the rows that are read

    @cached_property
    def _empty(self) -> frozenset[str]:
        """Such as NA, unless the codebook has a code of that name."""
        if self.frame is None:
            return empty_cells()
        reader = CellReader(self.frame)
        return frozenset(word for word in empty_cells() if not reader.places(word))

    def cells(self, name: str, *, labelled: bool = True) -> pd.Series:
        read, typed = self.survey.levels(name, labelled=labelled, like=list(self.columns)), self.survey.cells(name)
        cells = as_text(read.values)
        if pd.api.types.is_string_dtype(typed.dtype):
            cells = cells.mask(as_text(typed).str.strip().str.contains(_KEPT_AS_TYPED), as_text(typed))
        levels = read.values.cat.categories
        empty = [level for level in levels if fold(restore_text(level)) in self._empty]
        if self.columns[name] is not None and len(levels) <= 2:  # Beside the value for yes, a dash says no.
            empty = [level for level in empty if any(map(str.isalpha, level))]
        cells = cells.where(self.counted & ~read.values.isin(empty).to_numpy(), "")
        return cells.str.replace(",", "|") if read.lists_choices else cells

    def ticks(self, name: str) -> np.ndarray:
        """Value labels such as 1 "Yes" and 2 "No" go before the numbers."""
        yes = self.columns[name]
        if yes is None and ((ticks := read_ticks(self.cells(name))) != UNKNOWN).all():
            return ticks
        return read_ticks(self.cells(name, labelled=False), yes)

    def without_missing_rows(self) -> Self:
        """Beside yes and no, a third value that only ever fills whole rows, such as 9, says that they are uncoded."""
        names = list(self.columns)
        if len(names) < 2:
            return self
        first = self.cells(names[0], labelled=False)
        said_yes = [cell for cell in first.unique() if name_key(cell) in map(name_key, map(str, self.columns.values()))]
        whole = (read_ticks(first) == UNKNOWN) & ~first.isin(said_yes).to_numpy()
        for name in names[1:]:
            if whole.any():
                whole &= (self.cells(name, labelled=False) == first).to_numpy()
        if not whole.any():
            return self
        elsewhere = {cell for name in names for cell in self.cells(name, labelled=False)[~whole].unique()} - {""}
        if not 0 < len(elsewhere) <= 2:
            return self
        return replace(self, counted=self.counted & ~(whole & ~first.isin(elsewhere).to_numpy()))
