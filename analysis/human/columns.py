"""The columns of a person's sheet. Codes may stand in several, and none of those may be overlooked."""

import re
from os import PathLike

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Codebook
from surveytopics.analysis.human.cells import CellReader, name_key
from surveytopics.analysis.human.ticks import NO, UNKNOWN, YES, read_ticks, refuse_half_filled
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, find_column, fold_header, listed, matching_columns, name_rows
from surveytopics.preprocess.files.formats import read_table
from surveytopics.preprocess.files.spreadsheet import restore_texts
from surveytopics.preprocess.files.table import distinct_names

type SheetSource = str | PathLike[str] | pd.DataFrame

GIVEN_BY = "given by "  # and a name, over the codes that a sheet of disagreements only shows
_OPTIONAL = ("question", "text", "draw", "chance", "left_out_of", "coder")
_CODES = re.compile(r"(first|second|third|\d(st|nd|rd|th)|further|extra|additional)?codes?\W*(\d+|[a-c])?\W*")
_UNNUMBERED = re.compile(r"codes?(-\d+)?\W*")  # The second of two columns `code` is read as `code - 2`.
_NO_WORDS = r"[\d\s\pP\pS]*"
_UNNAMED = re.compile(r"(column|unnamed:)\d+|")


def read_cells_of(source: SheetSource, name: str) -> pd.DataFrame:
    """Every column as text, with the known ones under their own names."""
    try:
        table = source if isinstance(source, pd.DataFrame) else read_table(source, expected=["id", "code"])
    except InputError as error:  # That option is for the survey's file alone.
        advice = "Save the one with the codes as a file of its own."
        raise InputError(str(error).replace("Choose one with --sheet.", advice)) from error
    table = table.set_axis(distinct_names(table.columns), axis=1).reset_index(drop=True)
    table = table[[header for header in table if not fold_header(header).startswith(fold_header(GIVEN_BY))]]
    keys = ["id", *(key for key in _OPTIONAL if matching_columns(table.columns, key))]
    known = {find_column(table.columns, key, f"column in {name} called"): key for key in keys}
    return pd.DataFrame({known.get(header, header): as_text(cells).str.strip() for header, cells in table.items()})


def code_headers(table: pd.DataFrame) -> list[str]:
    """`code`, `code2`, `Code 3` and the like."""
    named = matching_columns(table.columns, "code")
    return [header for header in table if header in named or _CODES.fullmatch(fold_header(header))]


def read_columns(source: SheetSource, name: str, codebook: Codebook) -> tuple[pd.DataFrame, list[str]]:
    """The known columns, with all of a row's codes joined in `code`, and notes on the other columns."""
    table, reader = read_cells_of(source, name), CellReader(codebook)
    headers = code_headers(table)
    others = [header for header in table if header not in ("id", *_OPTIONAL, *headers)]
    ticked = _ticked(table[others], name, reader, alone=not any((table[header] != "").any() for header in headers))
    if not headers and not ticked:
        find_column(table.columns, "code", f"column in {name} called")
    notes: list[str] = []
    if headers:
        table, headers, notes = _with_unsure_columns(table, headers, others, name, reader)
    _refuse_second_person(table, headers, name, reader)
    first, *further = [*(table[header] for header in headers), *ticked.values()]
    codes = first
    for cells in further:
        codes = (codes + "|" + restore_texts(cells)).str.strip("|")
    unused = table[[header for header in others if header not in headers and header not in ticked]]
    if (nameless := ((table["id"] == "") & (codes != "")).to_numpy()).any():
        raise InputError(
            f"The id is blank beside the code in {name_rows(nameless)} of {name}. Repeat the id on each row of an "
            "answer, or join its labels with | in one row. If the codes were pasted too low, move them back."
        )
    notes += _notes_on_unused(unused, reader.found(codes), name, codebook) if unused.shape[1] else []
    if ticked:
        notes.append(f"The columns {listed(ticked)} of {name} were read as codes.")
    return table[[key for key in ("id", *_OPTIONAL) if key in table]].assign(code=codes), notes


def _with_unsure_columns(
    table: pd.DataFrame, headers: list[str], others: list[str], name: str, reader: CellReader
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """A column without a name after the codes, or a second `code`, may hold further codes or something else.

    Gives the table without numbers that are no codes, the headers of all the columns of codes, and notes.
    """
    after_codes = table.columns[table.columns.get_loc(headers[0]) :]
    unnamed = [header for header in others if header in after_codes and _UNNAMED.fullmatch(fold_header(header))]
    unsure = unnamed + [header for header in headers[1:] if _UNNUMBERED.fullmatch(fold_header(header))]
    table, notes = table.copy(), []
    for header in unsure:
        if (stray := _stray_numbers(table[header], table[headers[0]], name, reader)).any():
            table[header] = table[header].mask(stray, "")
            notes.append(
                f"The numbers in the column {header!r} of {name} are not used, since {headers[0]!r} holds labels. "
                "If they are further codes, head the column 'code2'."
            )
    _refuse_list_of_labels(table[unsure], name, reader)
    return table, headers + [header for header in unnamed if reader.found(table[header]).any()], notes


def _refuse_second_person(table: pd.DataFrame, headers: list[str], name: str, reader: CellReader) -> None:
    for header in headers[1:]:
        if _repeats(reader.found(table[header]), reader.found(table[headers[0]])):
            raise InputError(
                f"The column {header!r} of {name} mostly repeats {headers[0]!r}, so it seems to be a second person's. "
                "Give each person's codes in a file of their own."
            )


def _stray_numbers(cells: pd.Series, first: pd.Series, name: str, reader: CellReader) -> np.ndarray:
    """A flag, a count or a rating looks like a topic's number. Someone who writes labels does not mean one."""

    def numbered(column: pd.Series) -> np.ndarray:
        return reader.found(column.where(column.str.fullmatch(_NO_WORDS), "")).any(axis=1)

    if not (numbers := numbered(cells)).any() or not numbered(first).any():
        return numbers
    if _UNNAMED.fullmatch(fold_header(cells.name)):
        raise InputError(
            f"The column {cells.name!r} of {name} has no name, and holds numbers in {name_rows(numbers)}. Head it "
            "'code2' if they are further codes, and otherwise 'notes'."
        )
    return np.zeros(len(cells), bool)


def _refuse_list_of_labels(table: pd.DataFrame, name: str, reader: CellReader) -> None:
    """Answers repeat their codes. A list to code from names each once: most of them, or several in a block."""
    found = {header: reader.found(cells) for header, cells in table.items()}
    once = {header: own for header, own in found.items() if own.sum(axis=0).max(initial=0) == 1}
    if not once:
        return
    named = np.any(list(once.values()), axis=0)
    rows, codes, offered = np.flatnonzero(named.any(axis=1)), named.any(axis=0).sum(), len(reader.labels)
    if codes >= max(min(offered, 3), offered / 2, 2) or (codes >= 3 and np.ptp(rows) < len(rows)):
        raise InputError(
            f"{name} seems to have a list of the labels in {listed(once)}, where each stands once. Delete the list. "
            "If they are further codes of those rows, head their columns 'code2', 'code3' and so on."
        )


def _ticked(table: pd.DataFrame, name: str, reader: CellReader, *, alone: bool) -> dict[str, pd.Series]:
    """The columns that are named after a code and say yes or no to it, as cells with that name."""
    ticks = {}
    for header in table:
        if (name_key(header).isdigit() and not alone) or len(reader.places(header) or ()) != 1:
            continue
        meanings = read_ticks(table[header].mask(table[header].map(name_key) == name_key(header), "1"))
        if (meanings != UNKNOWN).all():
            ticks[header] = meanings
        elif name_key(header) != OTHER and (alone or np.isin(meanings, (YES, NO)).any()):
            raise InputError(
                f"The column {header!r} of {name} is named after a code, but is neither yes nor no in "
                f"{name_rows(meanings == UNKNOWN)}. Write 1 and 0, or rename the column if it holds no codes."
            )
    if ticks and alone:
        refuse_half_filled(ticks, f" of {name}")
        present = reader.found(pd.Series(list(ticks), dtype="str")).any(axis=0)
        if absent := [label for label, found in zip(reader.labels, present, strict=True) if not found]:
            raise InputError(f"{name} has a column for some codes, but none for {listed(absent)}. Add theirs.")
    nothing = OTHER if alone else ""
    return {
        header: pd.Series(np.select([meanings == YES, meanings == NO], [header, nothing], ""), dtype="str")
        for header, meanings in ticks.items()
    }


def _notes_on_unused(table: pd.DataFrame, used: np.ndarray, name: str, codebook: Codebook) -> list[str]:
    """A column that mostly repeats the codes is somebody else's opinion. Any other may hold forgotten ones."""
    reader, notes = CellReader(codebook, numbers={}), []
    for header, cells in table.items():
        found = reader.found(cells.mask(cells.str.fullmatch(r"[\d\s\pP]*"), ""))
        differs = found.any(axis=1) & (found != used).any(axis=1)
        if "code" in fold_header(header) and differs.any() and _repeats(found, used):
            raise InputError(
                f"The columns 'code' and {header!r} of {name} differ in {name_rows(differs)}. Call the one that counts "
                "'code', and delete the other."
            )
        if not (adds := (found & ~used).any(axis=1)).any():
            continue
        fact = f"The column {header!r} of {name} names further codes in {name_rows(adds)}"
        if not _repeats(found, used):
            raise InputError(f"{fact}. Move them to 'code' or 'code2' if they count, and otherwise delete the column.")
        notes.append(f"{fact}. They are not used, since it mostly repeats 'code'.")
    return notes


def _repeats(found: np.ndarray, first: np.ndarray) -> bool:
    """One row that names a code twice is a slip, so it takes several."""
    return bool((found & first).any(axis=1).sum() > max(found.any(axis=1).sum() / 2, 2))
