"""Columns of text as LaTeX that fits the page: long text wraps, and further columns continue below."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

FLAG = "†"

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # after a row's \\ they would be its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "×": r"$\times$"}
    | {"−": "$-$", "≤": r"$\leq$", "≥": r"$\geq$"}
)
_NUMBERS = str.maketrans({"-": "$-$", "<": "$<$", FLAG: r"\rlap{$^\dagger$}", "\n": r"\\"})
# Upper bounds for Computer Modern. Any other character counts as 1.03 em.
_EMS = (
    dict.fromkeys("abcdeghknopqsuvxyz", 0.56)
    | dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZ-<", 0.79)
    | dict.fromkeys("0123456789$", 0.5)
    | dict.fromkeys("fjrstI()_:", 0.4)
    | dict.fromkeys("il.,;'[]", 0.28)
    | {" ": 0.34, "m": 0.84, "w": 0.73, FLAG: 0}
)
# In ems of the 8-point type of a wrapped table, on the 345-point line of LaTeX's article class.
_LINE, _GAP, _WIDEST_LABEL, _NARROWEST_TEXT = 40.3, 0.95, 15.0, 7.0
_PLAIN_LINE = 33.0  # in ems of the document's own type, at up to 12 points
_PAGE_LINES, _HEADING_LINES, _CELL_LINES = 40, 8, 25
_SMALL_TYPE = r"\fontsize{8}{9.5}\selectfont\setlength{\tabcolsep}{4pt}"


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[str]  # numbers may have several lines
    is_number: bool = False
    span: str = ""  # a heading above it, which neighbours can share


def typeset(labels: Sequence[Column], columns: Sequence[Column], note: str) -> str:
    """`labels` name the rows, and are repeated wherever the table continues. `note` is LaTeX already."""
    every, note = [*labels, *columns], rf"{{\footnotesize {note}\par}}"
    natural = sum(max(_widest(column), _width(column.heading)) + 1.2 for column in every)
    is_plain = (
        natural <= _PLAIN_LINE and len(every[0].cells) <= _PAGE_LINES and not any(column.span for column in every)
    )
    if is_plain:
        style, parts = [], [_tabular(every, None)]
    else:
        style, parts = [_SMALL_TYPE], [_tabular(*part) for part in _parts(labels, columns)]
    if len(parts) == 1 and "longtable" not in parts[0][0]:
        return "\n".join([r"\begin{table}[htbp]", r"\centering", *style, *parts[0], note, r"\end{table}", ""])
    lines = [line for part in parts for line in part]
    return "\n".join([r"\begin{center}", *style, *lines, note, r"\end{center}", ""])


def escaped(text: str, room: float = math.inf) -> str:
    """A word that is wider than `room` ems may break anywhere."""
    return " ".join(
        (r"\allowbreak{}" if _width(word) > room else "").join(letter.translate(_ESCAPES) for letter in word)
        for word in _printable(text).split()
    )


def _parts(labels: Sequence[Column], columns: Sequence[Column]) -> list[tuple[list[Column], list[float]]]:
    """Runs of columns that fit the line, with their widths. Those under one heading stay together if they can."""
    fixed = [_needed(column) for column in labels]
    room = _LINE - sum(fixed) - _GAP * len(labels)
    runs: list[list[Column]] = [[]]

    def fit(chosen: list[Column]) -> bool:
        return sum(_needed(column) + _GAP for column in chosen) <= room

    for _, neighbours in groupby(columns, lambda column: column.span):
        together = list(neighbours)
        for block in [together] if fit(together) else [[column] for column in together]:
            if runs[-1] and not fit(runs[-1] + block):
                runs.append([])
            runs[-1] += block
    parts = []
    for run in runs:
        part = [*labels, *run]
        widths = [_needed(column) for column in part]
        spare = _LINE - sum(widths) - _GAP * len(part)
        wanted = [
            max(_widest(column) - width, min(_width(column.heading), _NARROWEST_TEXT) - width, 0)
            for column, width in zip(part, widths, strict=True)
        ]
        granted = min(1, max(spare, 0) / max(sum(wanted), 1e-9))
        parts.append((part, [width + granted * more for width, more in zip(widths, wanted, strict=True)]))
    return parts


def _needed(column: Column) -> float:
    """Numbers never wrap. Text and headings do, so a long one asks only for part of its width."""
    cells = _widest(column) if column.is_number else min(_widest(column), _WIDEST_LABEL - 3)
    word = min(max(map(_width, column.heading.split()), default=0), _NARROWEST_TEXT)
    return max(cells, word, min(max(_width(column.heading), _width(column.span)) / 4, _WIDEST_LABEL), 1) + 0.1


def _tabular(columns: Sequence[Column], widths: Sequence[float] | None) -> list[str]:
    """Without `widths` nothing wraps."""
    sized = list(zip(columns, widths or [math.inf] * len(columns), strict=True))
    top = [r"\toprule"]
    if any(column.span for column in columns):
        spans, rules, first = [], [], 1
        for span, under in groupby(sized, lambda pair: pair[0].span):
            own = [width for _, width in under]
            box = _heading(span, sum(own), r"\centering")
            spans.append(rf"\multicolumn{{{len(own)}}}{{c}}{{{box}}}")
            rules += [rf"\cmidrule(lr){{{first}-{first + len(own) - 1}}}"] if span else []
            first += len(own)
        top += [" & ".join(spans) + r" \\", "".join(rules)]
    headings = [
        _heading(column.heading, width, r"\raggedleft" if column.is_number else r"\raggedright")
        for column, width in sized
    ]
    top += [" & ".join(headings) + r" \\", r"\midrule"]
    rows, height = [], max(_lines(column.heading + column.span, width) for column, width in sized) - 1
    for cells in zip(*(column.cells for column in columns), strict=True):
        placed = [(cell, column, width) for cell, (column, width) in zip(cells, sized, strict=True)]
        lines = max(cell.count("\n") + 1 if each.is_number else _lines(cell, width) for cell, each, width in placed)
        row = [_number(cell) if each.is_number else _text(cell, width) for cell, each, width in placed]
        rows.append(" & ".join(row) + (r" \\" if lines == 1 else r" \\ \addlinespace[2pt]"))
        height += lines
    alignment = "".join("r" if column.is_number else "l" for column in columns)
    if height > _PAGE_LINES:
        return [rf"\begin{{longtable}}{{{alignment}}}", *top, r"\endhead", *rows, r"\bottomrule", r"\end{longtable}"]
    return [rf"\begin{{tabular}}{{{alignment}}}", *top, *rows, r"\bottomrule", r"\end{tabular}\par\smallskip"]


def _number(cell: str) -> str:
    number = cell.translate(_NUMBERS)
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{number}\end{{tabular}}" if "\n" in cell else number


def _heading(text: str, width: float, align: str) -> str:
    """It takes its column's whole width, so that a longtable lines up in LaTeX's first run."""
    return escaped(text) if math.isinf(width) else _box(text, width, "b", align, _HEADING_LINES)


def _text(text: str, width: float) -> str:
    return escaped(text) if _lines(text, width) == 1 else _box(text, width, "t", r"\raggedright", _CELL_LINES)


def _box(text: str, width: float, place: str, align: str, most: int) -> str:
    """No page could hold a cell of any length, so text is cut short after about `most` lines."""
    if (lines := _lines(text, width)) > most:
        text = text[: len(text) * most // lines] + "…"
    return rf"\parbox[{place}]{{{width / _LINE:.4f}\linewidth}}{{{align}\strut {escaped(text, width)}\strut}}"


def _lines(text: str, width: float) -> int:
    return max(math.ceil(_width(text) / width), 1)


def _widest(column: Column) -> float:
    lines = (line for cell in column.cells for line in (cell.split("\n") if column.is_number else [cell]))
    return max(map(_width, lines), default=0)


def _width(text: str) -> float:
    return sum(_EMS.get(letter, 1.03) for letter in text)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()
