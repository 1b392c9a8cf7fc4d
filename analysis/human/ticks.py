"""Columns that say yes or no to one code each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from surveytopics.analysis.human.cells import name_key
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, listed, name_rows
from surveytopics.preprocess.text.languages import word_list

YES, NO, BLANK, UNKNOWN = 1, 0, -1, -2
DENIAL = "NO TO:"  # Decipher writes this before a label that does not apply.


def read_ticks(cells: pd.Series, yes: str | None = None) -> np.ndarray:
    """Each cell's meaning. If the user says which value means `yes`, the one other value means no."""
    of_cell, distinct = pd.factorize(as_text(cells))
    keys = ["0" if cell.startswith(DENIAL) else name_key(cell) for cell in distinct]
    if yes is None:
        lists = {YES: word_list("ticked", "en"), NO: word_list("unticked", "en")}
        meanings = {name_key(word): meaning for meaning, words in lists.items() for word in words}
    else:
        others = set(keys) - {name_key(yes), ""}
        if len(others) > 1:
            raise InputError(
                f"Besides {yes!r}, the column {cells.name!r} holds {listed(sorted(others))}. "
                "In the file, keep one value for no. Blank the others if they mean that the answer is uncoded."
            )
        meanings = dict.fromkeys(others, NO) | {name_key(yes): YES}
    return np.array([meanings.get(key, UNKNOWN) if key else BLANK for key in keys], np.int8)[of_cell]


def refuse_half_filled(ticks: Mapping[str, np.ndarray], where: str = "") -> None:
    """Some tools leave a code that does not apply blank. Beside a 0, though, a blank could mean that it is unknown."""
    table = np.column_stack(list(ticks.values()))
    if (partly := (table == NO).any(axis=1) & (table == BLANK).any(axis=1)).any():
        blank = [name for name, cells in ticks.items() if (cells[partly] == BLANK).any()]
        raise InputError(
            f"In {name_rows(partly)}{where}, some codes are 0 while {listed(blank)} are blank. Fill in 0 or 1, or "
            "leave the whole row blank if the answer is uncoded."
        )
