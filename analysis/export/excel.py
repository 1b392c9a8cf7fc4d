"""Excel workbooks in which text stays text."""

from pathlib import Path
from typing import Any

import pandas as pd

from surveytopics.preprocess import limits

EXCEL_CHARACTERS = 32_767  # in one cell


def workbook(path: Path, *, row_by_row: bool = True) -> Any:
    """A book that is written `row_by_row` takes little memory."""
    import xlsxwriter

    return xlsxwriter.Workbook(path, {"constant_memory": row_by_row, "tmpdir": str(path.parent), "use_zip64": True})


def excel_length(text: str) -> int:
    """Excel counts an emoji as two characters."""
    return len(text.encode("utf-16-le")) // 2


def write_cell(sheet: Any, row: int, column: int, value: Any, *style: Any) -> None:
    if not isinstance(value, str):
        if value is not pd.NA and value == value:
            sheet.write_number(row, column, value, *style)
        return
    if len(value) > EXCEL_CHARACTERS // 2:  # XlsxWriter would cut it
        what = f"characters in the Excel cell that begins {value[:30]!r}"
        limits.refuse_beyond(EXCEL_CHARACTERS, excel_length(value), what, "Export to .csv or .dta.")
    if value.startswith("<r>"):  # XlsxWriter would take it for rich text's XML
        sheet.write_rich_string(row, column, value[0], value[1], value[2:], *style)
    else:
        sheet.write_string(row, column, value, *style)
