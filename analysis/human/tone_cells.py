"""Tones on a person's sheet: in a column `tone`, or as marks on the codes, such as `Staff + | Price (negative)`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.tones import MIXED, NEGATIVE, NEUTRAL, NO_TONE, POSITIVE, standing_over
from surveytopics.analysis.human.cells import CellReader, empty_cells, name_key, split_cell
from surveytopics.analysis.human.columns import code_headers
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import fold, fold_header, listed, name_rows
from surveytopics.preprocess.files.spreadsheet import restore_text

_NAMES = {
    POSITIVE: "positive pos praise good + ++ +1 1",
    NEGATIVE: "negative neg complaint bad - -- -1",
    MIXED: "mixed mix both +/- -/+ +- -+ ±",
    NEUTRAL: "neutral neu neut neither = 0",
}
_TONE_OF = {name: tone for tone, names in _NAMES.items() for name in names.split()}
_DASHES = str.maketrans("−–—", "---")
_HEADER = re.compile(r"(tones?|sentiment)\W*\d*")
_SIGN, _WORD = r"\+/-|-/\+|[+\-−–]{1,2}|±", "|".join(name for name in _TONE_OF if name.isalpha())
_LAST = r"(?=\s*(?:$|[|;,\n]))"
_MARK = re.compile(
    rf"\s*[(\[]\s*({_SIGN}|{_WORD}|[=0])\s*[)\]]|[\s:=-]+({_WORD}){_LAST}|[\s:]*({_SIGN}|=){_LAST}|(?<=\S)({_SIGN})(?=\s)",
    re.IGNORECASE,
)
_LEADING = re.compile(r"(^|[|;,\n])\s*([+-])\s*([^\W\d][^|;,\n]*)")
_HOW = "Write positive, negative, mixed or neutral: one for all of a row's codes, or one for each in turn, joined by |."


@dataclass(frozen=True, eq=False)
class SheetTones:
    table: pd.DataFrame  # without the marks and the columns of tones
    of_codes: np.ndarray  # (rows, codes)
    of_rows: np.ndarray  # for all of a row's other codes

    def of(self, mentions: np.ndarray) -> np.ndarray:
        return np.where(mentions, standing_over(self.of_codes, self.of_rows[:, None]), NO_TONE).astype(np.int8)


def read_tones(table: pd.DataFrame, codebook: Codebook, numbers: Mapping[int, int] | None, name: str) -> SheetTones:
    reader, codes, table = CellReader(codebook, numbers), code_headers(table), table.copy()
    headers = [header for header in table if _HEADER.fullmatch(fold_header(header)) and not reader.places(header)]
    headers = [header for header in headers if fold_header(header).startswith("tone")] or headers
    if 1 < len(headers) != len(codes):
        raise InputError(f"{name} has the columns {listed(headers)}. Keep one, or one beside each column of codes.")
    tones, of_rows = np.full((len(table), len(reader.labels)), NO_TONE, np.int8), np.full(len(table), NO_TONE, np.int8)
    for header in codes:
        table[header] = [_unmarked(cell, reader, own) for cell, own in zip(table[header], tones, strict=True)]
    unclear = np.zeros(len(table), bool)
    for place, header in enumerate(headers):
        beside = table[codes if len(headers) == 1 else [codes[place]]].to_numpy(object)
        for row, cell in enumerate(table[header]):
            given, named = _tones_in(cell), [code for own in beside[row] for code in reader.places(own) or ()]
            if given is None:
                unclear[row] = bool(_MARK.search(_unmarked(cell, reader, tones[row]))) or not _MARK.search(cell)
            elif len(given) == 1 == len(headers):
                of_rows[row] = given[0]
            elif len(given) in (1, len(named)):
                for code, tone in zip(named, given * len(named), strict=False):
                    _give(tones[row], code, tone)
            else:
                unclear[row] = bool(given and named)
        if unclear.any():
            cells = listed(table[header][unclear].unique())
            raise InputError(f"The tones {cells} in {name_rows(unclear)} of {name} are unclear. {_HOW}")
    return SheetTones(table.drop(columns=headers), tones, of_rows)


def with_tone_column(sheet: pd.DataFrame, wanted: bool) -> pd.DataFrame:
    """A blank sheet, with a column for tones after that for codes."""
    if wanted:
        sheet.insert(sheet.columns.get_loc("code") + 1, "tone", "")
    return sheet


def without_marks(cells: pd.Series) -> pd.Series:
    """For a sheet that defines the labels. A few that end in + and no other mark, such as "Disney+", keep it."""
    names = [name for cell in cells for name in split_cell(cell)]
    marks = [found[0] for name in names if (found := _MARK.search(name))]
    if set(marks) == {"+"} and 2 * len(marks) < len(names):
        return cells
    return cells.map(lambda cell: _MARK.sub("", _LEADING.sub(r"\1\3", restore_text(cell))))


def _tones_in(cell: str) -> list[int] | None:
    """None if the cell holds anything but tones."""
    text = fold(restore_text(cell)).translate(_DASHES).removesuffix(".").removesuffix(".0")
    if text in _TONE_OF:
        return [_TONE_OF[text]]
    names = [] if text in empty_cells() else re.findall(r"\+/-|-/\+|[^\s|;,/]+", restore_text(cell).translate(_DASHES))
    return [_TONE_OF[name.lower()] for name in names] if all(name.lower() in _TONE_OF for name in names) else None


def _unmarked(cell: str, reader: CellReader, tones: np.ndarray) -> str:
    """The cell without its marks, whose tones go into `tones`. What is part of a label is no mark."""
    if name_key(cell) in (labels := list(map(name_key, reader.labels))):
        return cell
    text, start = _LEADING.sub(r"\1\3 \2", restore_text(cell)), 0
    parts: list[str] = []
    for mark in _MARK.finditer(text):
        before = text[start : mark.start()].strip(" |;,\n")
        last = name_key(re.split(r"[|;,\n]", text[start : mark.end()])[-1])
        if (places := reader.places(before)) and not any(label.startswith(last) for label in labels):
            _give(tones, places[-1], _TONE_OF.get("".join(filter(None, mark.groups())).lower().translate(_DASHES), 0))
            parts, start = [*parts, before], mark.end()
    return "|".join(filter(None, [*parts, text[start:].strip(" |;,\n")])) if parts else cell


def _give(tones: np.ndarray, code: int, tone: int) -> None:
    """A code that is named twice, with praise and with a complaint, is mixed."""
    if code >= 0:
        tones[code] = max(tones[code], NEUTRAL) | tone
