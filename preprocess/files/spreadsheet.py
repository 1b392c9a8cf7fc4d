"""CSV files in which text stays text when a spreadsheet opens them."""

import re
from os import PathLike
from pathlib import Path

import pandas as pd

# A spreadsheet evaluates a cell that begins like this, unless it is a plain number.
_FORMULA = r"\s*[=+@-]|[\t\r]"
_NUMBER = r"[+-]?\d+(\.\d+)?"


def write_csv(table: pd.DataFrame, path: str | PathLike[str], *, for_programs: bool = False) -> None:
    """Write UTF-8 without the index. An apostrophe goes before any text that would be read as a formula."""
    safe = table.set_axis(range(table.shape[1]), axis=1)  # Two columns may have one name.
    texts = {place: _as_text(column) for place, column in safe.items() if column.dtype.kind not in "biuf"}
    for place, column in texts.items():
        safe[place] = column
    safe.columns = _as_text(pd.Series(table.columns))
    # Without a byte-order mark Excel garbles accents. With one, some programs misread the first column's name.
    plain = for_programs or all(column.str.isascii().all() for column in [*texts.values(), pd.Series(safe.columns)])
    safe.to_csv(
        Path(path), index=False, float_format="%.8g", encoding="utf-8" if plain else "utf-8-sig", lineterminator="\n"
    )


def restore_text(cell: str) -> str:
    """Undo what `write_csv` did to a cell."""
    return cell[1:] if re.match(f"'({_FORMULA})", cell) else cell


def restore_texts(cells: pd.Series) -> pd.Series:
    """The same for a column of text."""
    return cells.str.replace(f"^'({_FORMULA})", r"\1", regex=True)


def _as_text(column: pd.Series) -> pd.Series:
    text = column.astype("str").fillna("")
    suspect = text.str.match(f"({_FORMULA})")
    return text.mask(suspect & ~text.str.fullmatch(_NUMBER), "'" + text) if suspect.any() else text
