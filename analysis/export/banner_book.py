"""A banner as an Excel workbook: the shares with their letters, the intervals, and notes."""

import textwrap
from collections.abc import Callable, Mapping
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from surveytopics.analysis.codings.tones import SIDES
from surveytopics.analysis.estimation.banner import BASES, Banner, Column, make_banner
from surveytopics.analysis.estimation.estimate import FEWEST_ANSWERS, FEWEST_DEGREES, FEWEST_PEOPLE
from surveytopics.analysis.estimation.groups import Columns
from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.export.excel import workbook, write_cell
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.report.content import Content
from surveytopics.analysis.report.methods import methods

type Styles = Callable[..., Any]

_HEADER, _BODY = 3, 6 + len(BASES)  # the first row of each
_MARKS = {"": "", "no sample": "", "few people": "*", "few PSUs": "†", "few answers": "†", "few checks": "†"}
_GROUPS_A_PAGE, _NOTE_WIDTH = 8, 110
_SHADE, _RULE, _QUIET = "#EEF1F6", "#B8BFCC", "#595959"
_SHARES = {
    "mentions": "The share who mention each code, so a column can exceed 100%. A net counts an answer once.",
    "praise": "The share who praise each code. A mixed mention counts as praise and as a complaint.",
    "complaint": "The share who complain of each code. A mixed mention counts as praise and as a complaint.",
    "main": "The share whose main topic it is, so a column adds up to {}.",
}
_MARK_KEY = (
    f"* A small base: an effective size under {FEWEST_PEOPLE}. Such groups, and unknown ones, are not tested.",
    f"† Treat with care: fewer than {FEWEST_ANSWERS} effective or checked answers, or "
    f"{FEWEST_DEGREES} degrees of freedom.",
)


def write_banner(result: Result, by: Columns | None, of: str, adjust: str | None, path: Path) -> None:
    measure, columns = result.coding.measure(of), result.coding.text_columns
    banner = make_banner(measure, by, adjust)
    question = banner.about["question"] or f"Answers in the column{'s' * (len(columns) > 1)} {', '.join(columns)}"
    total, base = ("the answer rate", "were asked") if result.coding.of_all else ("100%", "answered")
    paragraph, references = methods(Content(result), [])
    key, banners = [*_letter_key(banner), *_MARK_KEY], {("Shares", "Intervals"): banner}
    sides = list(SIDES) if of == "mentions" and result.coding.has_tones else []
    for side in sides:
        banners[side.title(), f"{side.title()} intervals"] = make_banner(result.coding.measure(side), by, adjust)
    notes = {
        "Question": question,
        "Population": banner.about["note"],
        "Shares": _SHARES[of].format(total),
        **{side.title(): _SHARES[side] for side in sides},
        "Bases": f"The number who {base}, the sum of their weights, and Kish's effective sample size.",
        "Letters and marks": "\n".join(key),
        "Method": paragraph,
        "References": "\n".join(references),
    }
    with workbook(path, row_by_row=False) as book:

        @cache
        def styles(**style: Any) -> Any:
            return book.add_format({"valign": "top"} | style)

        for names, own in banners.items():
            shares, intervals = map(book.add_worksheet, names)
            side = own.about["measure"]
            for sheet in (shares, intervals):
                _frame(sheet, styles, own, f"{side.title()}: {question}" if side in SIDES else question)
            for place, column in enumerate(own.columns):
                _shares(shares, styles, own, column, 1 + 2 * place)
                _intervals(intervals, styles, own, column, 1 + 2 * place)
            for row, line in enumerate(key, _BODY + len(own.rows) + 1):
                write_cell(shares, row, 0, line, styles(font_color=_QUIET, font_size=9))
        _notes(book.add_worksheet("Notes"), styles, notes)


def _letter_key(banner: Banner) -> list[str]:
    lines = [
        "Letters name the groups under the same heading whose share is lower, by a two-sided test at the 5% level that "
        "follows the sample design."
    ]
    for names in dict.fromkeys(column.names for column in banner.columns if len(column.names) > 1):
        *outer, inner = (banner.about["labels"][name] for name in names)
        lines.append(f"Nested groups of {inner} are compared within each {' and '.join(outer)}, and not across them.")
    if not banner.adjust:
        return [*lines, "The tests are not adjusted for their number."]
    method = banner.adjust.title()
    return [*lines, f"The tests are adjusted by {method}'s method, for all pairs and rows under one heading."]


def _heading(banner: Banner, column: Column) -> str:
    """What stands above the levels of a block."""
    *outer, inner = (banner.about["labels"].get(name, name) for name in column.names)
    within = [f"{name}: {level}" for name, level in zip(outer, column.levels, strict=False)]
    return f"{', '.join(within)}\nby {inner}" if within else inner


def _frame(sheet: Any, styles: Styles, banner: Banner, question: str) -> None:
    """What both sheets have: the title, the groups, the bases and the rows' labels."""
    write_cell(sheet, 0, 0, question, styles(bold=True, font_size=13))
    note = " ".join(filter(None, (banner.about["note"], banner.about.get("caution"))))
    write_cell(sheet, 1, 0, note, styles(font_color=_QUIET))
    sheet.set_column(0, 0, min(max(18, banner.rows["label"].str.len().max() + 7), 52))
    sheet.set_row(_HEADER + 1, 15 * min(4, 1 + max(len(column.levels[-1]) for column in banner.columns) // 15))
    sheet.freeze_panes(_HEADER + 3, 1)
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.repeat_columns(0)
    sheet.repeat_rows(_HEADER, _HEADER + 2)
    # The title would be cut off with the repeated column, so in print it is the page's header.
    sheet.print_area(_HEADER, 0, _BODY + len(banner.rows) - 1, 2 * len(banner.columns))
    sheet.set_header("&L" + question[:100].replace("&", "&&"))
    sheet.set_footer("&LLetters: higher than that group.   * Small base.   † Treat with care.&R&P")
    sheet.set_v_pagebreaks([1 + 2 * group for group in _page_starts(banner)])
    sheet.set_print_scale(60)

    heading, left = {"bold": True, "align": "center", "text_wrap": True, "bg_color": _SHADE}, 1
    heading_lines = 1
    for _, group in groupby(banner.columns, lambda column: column.block):
        columns = list(group)
        name = _heading(banner, columns[0])
        lines = sum(len(textwrap.wrap(line, 14 * len(columns))) for line in name.splitlines())
        heading_lines = max(heading_lines, lines)
        _merged(
            sheet,
            _HEADER,
            left,
            2 * len(columns),
            name if left > 1 else "",
            styles(**heading, left=1, border_color=_RULE),
        )
        for place, column in enumerate(columns):
            edge = {"left": int(place == 0), "border_color": _RULE}
            _merged(
                sheet,
                _HEADER + 1,
                left,
                2,
                column.levels[-1] + ("*" if column.is_small else ""),
                styles(**heading, **edge),
            )
            for row, size in enumerate(column.bases, _HEADER + 3):
                write_cell(sheet, row, left, size, styles(num_format="#,##0", font_color=_QUIET, **edge))
            left += 2
    sheet.set_row(_HEADER, 15 * min(heading_lines, 6))
    for row, name in enumerate(BASES, _HEADER + 3):
        write_cell(sheet, row, 0, name, styles(font_color=_QUIET))
    for row, (label, kind) in enumerate(banner.rows[["label", "kind"]].to_numpy(), _BODY):
        style = styles(**_row_style(kind), align="left", indent=int(kind == "part"), text_wrap=True)
        write_cell(sheet, row, 0, f"Net: {label}" if kind == "net" else label, style)


def _page_starts(banner: Banner) -> list[int]:
    """The groups that begin a printed page. A block's groups stay together if they can."""
    starts, blocks = [0], [column.block for column in banner.columns]
    for place, block in enumerate(blocks):
        size = blocks.count(block)
        together = size if place == blocks.index(block) and size <= _GROUPS_A_PAGE else 1
        if place + together - starts[-1] > _GROUPS_A_PAGE:
            starts.append(place)
    return starts[1:]


def _shares(sheet: Any, styles: Styles, banner: Banner, column: Column, left: int) -> None:
    longest = max(column.cells["above"].str.len().max() + 2, 6)
    sheet.set_column(left, left, max(8, len(f"{column.bases[1]:,.0f}") + 1))
    sheet.set_column(left + 1, left + 1, min(longest + 1, 18))
    letter = f"({column.letter})" if column.letter else ""
    _merged(sheet, _HEADER + 2, left, 2, letter, styles(align="center", bg_color=_SHADE, bottom=1))
    for row, (cell, kind) in enumerate(zip(column.cells.itertuples(), banner.rows["kind"], strict=True), _BODY):
        write_cell(sheet, row, left, cell.share, styles(**_row_style(kind), num_format=_share_format(cell.share)))
        marks = " ".join(filter(None, (_MARKS[cell.flag], cell.above)))
        write_cell(sheet, row, left + 1, marks, styles(**_row_style(kind), font_color="#332288", text_wrap=True))


def _intervals(sheet: Any, styles: Styles, banner: Banner, column: Column, left: int) -> None:
    sheet.set_column(left, left + 1, max(9, len(f"{column.bases[1]:,.0f}") + 1))
    for place, end in enumerate(("lower", "upper"), left):
        write_cell(sheet, _HEADER + 2, place, f"95% {end}", styles(align="right", bg_color=_SHADE, bottom=1))
        for row, (value, kind) in enumerate(zip(column.cells[end], banner.rows["kind"], strict=True), _BODY):
            write_cell(sheet, row, place, value, styles(**_row_style(kind), num_format=_share_format(value)))


def _notes(sheet: Any, styles: Styles, notes: Mapping[str, str]) -> None:
    sheet.set_column(0, 0, 18)
    sheet.set_column(1, 1, _NOTE_WIDTH)
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    for row, (name, note) in enumerate(notes.items()):
        lines = sum(len(textwrap.wrap(line, _NOTE_WIDTH - 10)) for line in note.splitlines())
        sheet.set_row(row, 15 * lines + 8)
        write_cell(sheet, row, 0, name, styles(bold=True))
        write_cell(sheet, row, 1, note, styles(text_wrap=True))


def _merged(sheet: Any, row: int, left: int, width: int, text: str, style: Any) -> None:
    sheet.merge_range(row, left, row, left + width - 1, "", style)
    write_cell(sheet, row, left, text, style)


def _share_format(share: float) -> str:
    """The cell keeps its number, even where it shows "<0.1%"."""
    return f'"{text}"' if (text := percent(share)).startswith("<") else "0.0%"


def _row_style(kind: str) -> dict[str, Any]:
    return {"bold": kind == "net", "italic": kind == "none", "top": int(kind != "part"), "border_color": _RULE}
