"""CSV and its relatives. Every cell is read as text, and a row that does not fit the header is an error."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import LIKELY_COMMA, counted, name_rows
from surveytopics.preprocess.files.headers import HEAD_ROWS, NUMBER, count_named, find_header, tidy_grid
from surveytopics.preprocess.files.table import Table, refuse_size

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_DELIMITERS = ",\t;|"
_NO_DELIMITER = "\x1f"  # For a file of one column, whose answers may hold any of the above.
_BLOCK_BYTES = 16 * limits.MAX_ANSWER_CHARACTERS  # Arrow needs each row to fit in a block.


def read_delimited(data: bytes, encoding: str | None, expected: Sequence[str]) -> Table:
    """The table in a text file."""
    data, notes = _as_utf8(data, encoding)
    if hints := re.match(rb"(?:\xef\xbb\xbf)+(?:sep=.[\r\n]+)?|sep=.[\r\n]+", data):  # Excel's
        data = data[hints.end() :]
    if b"\0" in data[:4]:
        raise InputError("It is not text, or is UTF-16 without a byte-order mark. Try --encoding utf-16-le.")
    csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))
    delimiter = max(_DELIMITERS + _NO_DELIMITER, key=lambda candidate: _fit(data, candidate, expected))
    rows, ends = _head(data, delimiter)
    header = find_header(rows, expected)
    lines_above = ends[header - 1] if header else 0
    data = data[sum(len(line.encode()) for line in islice(_lines(data), lines_above)) :]
    if delimiter == _NO_DELIMITER and not _is_well_quoted(data, delimiter) and _is_well_quoted(data, ","):
        delimiter = ","
    grid = _parse(data, delimiter, len(_head(data, delimiter)[0][0]), lines_above)
    if b'"' in data:
        notes += _check_for_swallowed_rows(grid, delimiter)
    table = tidy_grid(grid, titles=sum(any(map(str.strip, row)) for row in rows[:header]))
    return replace(table, decimal=LIKELY_COMMA if delimiter == ";" else None, notes=(*notes, *table.notes))


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, list[str]]:
    from charset_normalizer import from_bytes

    if encoding is not None:
        try:
            return data.decode(encoding).encode(), []
        except (LookupError, UnicodeError) as error:
            raise InputError(f"It cannot be read as {encoding} ({error}). Give another --encoding.") from error
    # Take the first candidate that decodes, not the tidiest: answers with garbled accents are messy in the right one.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False)
    match = min(matches, key=lambda candidate: _ENCODINGS.index(candidate.encoding), default=None)
    if match is None:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding.")
    if match.encoding == "utf_8" or data.isascii():
        return data, []
    notes = ["Read the text as Windows-1252. If letters look wrong, give --encoding."]
    return str(match).encode(), notes if match.encoding == "cp1252" else []


def _lines(data: bytes) -> io.TextIOWrapper:
    """A character that was cut in two at the end is ignored."""
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", errors="ignore", newline="")


def _head(data: bytes, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader(_lines(data[: _BLOCK_BYTES // 8]), delimiter=delimiter)
    rows = [(row, reader.line_num) for row in islice(reader, HEAD_ROWS)]
    return [row for row, _ in rows], [end for _, end in rows]


def _fit(data: bytes, delimiter: str, expected: Sequence[str]) -> tuple[int, bool, bool, float, int]:
    """How well a delimiter suits the file: by the names that it reveals, and then by how even its rows are."""
    rows = _head(data, delimiter)[0]
    position = find_header(rows, expected)
    header, widths = rows[position], Counter(len(row) for row in rows[position:] if row)
    evenness = widths[len(header)] / widths.total()
    if delimiter == _NO_DELIMITER:
        evenness = 0.5
    elif len(header) == 1:
        evenness = 0
    is_first = not any(map(any, rows[:position]))
    is_grid = evenness == 1 and widths.total() > position + 1
    return count_named(header, expected), is_grid, is_first and evenness > 0.5, evenness, len(header)


def _is_well_quoted(data: bytes, delimiter: str) -> bool:
    """Arrow accepts a stray quotation mark, and then reads the respondents after it as part of one answer."""
    ends = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*" *|[^"{ends}][^{ends}]*|)'
    whole = pa.scalar(data, pa.large_binary())
    return b'"' not in data or pc.match_substring_regex(whole, rf"\A(?:{cell}[{ends}])*{cell}\z").as_py()


def _parse(data: bytes, delimiter: str, width: int, lines_above: int) -> pd.DataFrame:
    quoted = _is_well_quoted(data, delimiter)
    if not quoted and delimiter != "\t":  # Tab-separated files are often written with no quoting at all.
        raise _first_fault(data, delimiter, width, lines_above)
    refuse_size(1, width)
    names = [str(position) for position in range(width)]
    batches, rows, faults = [], 0, 0

    def skip(row: arrow_csv.InvalidRow) -> str:
        """Read on after a fault: a reader that is left midway can abort the process as Python exits."""
        nonlocal faults
        faults += not _is_padding(row.text, delimiter, width)
        return "skip"

    try:
        for batch in arrow_csv.open_csv(
            pa.BufferReader(data if data.endswith((b"\n", b"\r")) else data + b"\n"),
            arrow_csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                quote_char='"' if quoted else False,
                newlines_in_values=True,
                ignore_empty_lines=width > 1,
                invalid_row_handler=skip,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ):
            batches.append(batch)
            rows += len(batch)
            refuse_size(rows - 1, width)
    except pa.ArrowInvalid as error:
        raise _first_fault(data, delimiter, width, lines_above) from error
    if faults:
        raise _first_fault(data, delimiter, width, lines_above)
    return pa.Table.from_batches(batches).to_pandas()


def _is_padding(line: str, delimiter: str, width: int) -> bool:
    """Whether a line holds nothing. In a file of one column, such a line is a blank answer."""
    return width > 1 and not line.strip(f' \t\r\n\x1a"{delimiter}')


def _check_for_swallowed_rows(grid: pd.DataFrame, delimiter: str) -> list[str]:
    """Two stray quotation marks in one column make a valid cell of all the rows between them."""
    separator = rf"\x{ord(delimiter):02x}"
    head = grid.iloc[1:HEAD_ROWS].to_numpy().T
    numeric = [sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > 0.9 * len(cells) for cells in head]
    shapes = [r"-?\d[\d.]*(?:,\d+)?" if is_numeric else rf"[^{separator}\r\n]*" for is_numeric in numeric]
    notes = []
    for position, (_, cells) in enumerate(grid.items()):
        evidence = sum(numeric) - numeric[position]
        if not evidence or not _has_line_break(cells):
            continue
        row_end = separator.join(["", *shapes[position + 1 :]])
        row_start = separator.join([*shapes[:position], ""])
        suspect = cells.str.contains(rf"{row_end}[\r\n]+{row_start}").to_numpy()[1:]
        if suspect.any():
            fault = (
                f"In {name_rows(suspect)}, column {cells.iloc[0]!r} seems to hold other respondents' rows, as after "
                "a stray quotation mark. Put each answer in quotation marks, and double those inside it."
            )
            if evidence > 1:  # One number at the start of a line may be part of an answer.
                raise InputError(fault)
            notes.append(fault)
    return notes


def _has_line_break(cells: pd.Series) -> bool:
    """Search the column's bytes at once, which is many times faster than cell by cell."""
    buffers = [chunk.buffers()[2].to_pybytes() for chunk in pa.table({"cells": cells})[0].chunks]
    return any(b"\n" in buffer or b"\r" in buffer for buffer in buffers)


def _first_fault(data: bytes, delimiter: str, width: int, lines_above: int) -> InputError:
    """Find the line at fault with Python's slower parser, which counts lines."""
    reader = csv.reader(_lines(data), delimiter=delimiter, strict=True)
    line = lines_above + 1
    try:
        for row in reader:
            if row and len(row) != width and not _is_padding("".join(row), delimiter, width):
                return InputError(
                    f"Line {line:,} has {counted(len(row), 'cell')}, but the header has {width}. Put quotation marks "
                    f"around an answer that holds {delimiter!r} or a line break, and remove lines that are not data."
                )
            line = lines_above + reader.line_num + 1
    except csv.Error as error:
        if "field limit" not in str(error):
            return InputError(
                f"A quotation mark on line {line:,} does not close at the end of its cell. Put the whole answer in "
                "quotation marks, and double those inside it."
            )
    return InputError(f"Line {line:,} is too long: the limit is {limits.MAX_ANSWER_CHARACTERS:,} characters an answer.")
