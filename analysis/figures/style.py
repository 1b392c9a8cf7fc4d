"""The page that every figure is drawn on. Sizes are in inches, so that no layout engine has to run."""

import textwrap
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial, wraps
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, Concatenate

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.textpath import text_to_path

from surveytopics.analysis.estimation.returning import is_unsteady
from surveytopics.analysis.figures.palette import INK, MUTED, RULE
from surveytopics.preprocess.files.columns import printable
from surveytopics.preprocess.files.spreadsheet import write_csv
from surveytopics.preprocess.files.writing import Writer, write_files

WIDTH, MARGIN = 7.2, 0.12  # a journal's full page
SIZE, SMALL = 8.0, 7.0  # in points
_TITLE_SIZE, _LEADING = 10.0, 1.3
# DejaVu Sans comes with matplotlib. The others, where installed, supply the scripts that it lacks.
_FONTS = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Tamil", "Noto Sans Thai"),
    *("WenQuanYi Zen Hei", "Arial Unicode MS", "Microsoft YaHei", "Nirmala UI"),
)
_STYLE = {
    "font.size": SIZE,
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # quicker, and the PNG then has the PDF's letter widths
    "pdf.fonttype": 42,
    "savefig.dpi": 300,
    "axes.axisbelow": True,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": SIZE,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "xtick.labelsize": SMALL,
    "ytick.labelsize": SMALL,
} | dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK)
_SOURCES = {
    ("direct", "design"): "Direct estimates with 95% design-based intervals",
    ("direct", "posterior"): "Direct estimates with 95% intervals that ignore the design",
    ("corrected", "design"): "Corrected estimates with 95% design-based intervals",
    ("model", "design"): "Model estimates with 95% design-based intervals",
    ("model", "model"): "Model estimates with 95% intervals from the model, not the design",
    ("model", "posterior"): "Model estimates with 95% posterior intervals, which ignore the design",
}
_UNSTEADY = "‡ Independent searches do not reliably find this topic again, so do not publish its share."


@cache
def _settings() -> dict[Any, Any]:
    installed = {font.name for font in fontManager.ttflist}
    defaults = {name: mpl.rcParamsDefault[name] for name in mpl.rcParamsDefault if name != "backend"}
    del defaults["interactive"]
    return defaults | _STYLE | {"font.family": [name for name in _FONTS if name in installed]}


@contextmanager
def journal_style() -> Iterator[None]:
    with mpl.rc_context(_settings()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


class Page(Figure):
    """A figure with the `table` behind it. It keeps its style wherever it is drawn, and shows itself in Jupyter."""

    table: pd.DataFrame
    title: str
    top: float  # where the space between the title and the footer begins, from the bottom of the page
    drawn_by: str  # the drawing function's name
    drawn_with: dict[str, Any]  # its options
    asked_of: tuple[Any, str, tuple, dict] | None = None  # the fit, the method that gave the table, and its arguments

    def draw(self, renderer: Any) -> None:
        with journal_style():  # matplotlib makes the ticks only now
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with journal_style():
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(image := BytesIO(), format="png", dpi=110)
        return image.getvalue()

    def axes_at(self, left: float, down: float, width: float, height: float) -> Axes:
        """`down` is measured from below the title."""
        across, up = self.get_size_inches()
        return self.add_axes((left / across, (self.top - down - height) / up, width / across, height / up))

    def write(self, left: float, down: float, text: str, va: str = "center_baseline", **style: Any) -> None:
        self.text(left, self.top - down, text, transform=self.dpi_scale_trans, va=va, **style)


def drawing[**Options](
    draw: Callable[Concatenate[pd.DataFrame, Options], Page],
) -> Callable[Concatenate[pd.DataFrame, Options], Page]:
    """Run a drawing function in the journal style. The table's `attrs["title"]`, if it has one, is the title."""

    @wraps(draw)
    def styled(table: pd.DataFrame, /, *arguments: Options.args, **options: Options.kwargs) -> Page:
        with journal_style():
            page = draw(table, *arguments, **options)
        page.table, page.drawn_by, page.drawn_with = table, draw.__name__, options
        return page

    return styled


def new_page(table: pd.DataFrame, title: str, height: float, *notes: str) -> Page:
    """A page with `height` inches free between its title and question, and a footer of its and the table's notes."""
    title = table.attrs.get("title", title)
    synthetic = bool(table.attrs.get("synthetic"))
    heading = wrapped(title, WIDTH - 2 * MARGIN - 1.1 * synthetic, _TITLE_SIZE, lines=3, bold=True)
    question = wrapped(table.attrs.get("question", ""), WIDTH - 2 * MARGIN, lines=3)
    small_print = " ".join(
        filter(
            None,
            (*notes, _UNSTEADY * bool(is_unsteady(table).any()), table.attrs.get("note"), table.attrs.get("caution")),
        )
    )
    footer = wrapped(small_print, WIDTH - 2 * MARGIN, SMALL, lines=14)
    above, below = MARGIN + text_height(heading, _TITLE_SIZE) + 0.08, MARGIN + text_height(footer, SMALL) + 0.06
    above += text_height(question) if question else 0
    page = Page((WIDTH, above + height + below))
    page.title, page.top = title, height + below
    page.write(MARGIN, MARGIN - above, heading, size=_TITLE_SIZE, weight="bold", va="top")
    if question:
        page.write(MARGIN, -0.08 - text_height(question), question, size=SIZE, va="top")
    page.write(MARGIN, height + 0.06, footer, size=SMALL, color=MUTED, va="top", linespacing=_LEADING)
    if synthetic:
        page.write(WIDTH - MARGIN, MARGIN - above, "Synthetic data", style="italic", ha="right", va="top")
    return page


def wrapped(text: object, inches: float, size: float = SIZE, lines: int = 2, *, bold: bool = False) -> str:
    """Text on as many lines as it needs, and cut short after `lines`."""
    plain = printable(text)
    rows, letters = [plain], len(plain)
    while (width := text_width(rows, size, bold=bold)) > inches and letters > 2:
        letters = max(int(max(map(len, rows)) * inches / width), 2)
        rows = textwrap.wrap(plain, letters, max_lines=lines, placeholder="…")
    return "\n".join(rows).replace("\n…", "…")


def text_width(texts: Iterable[object], size: float = SIZE, *, bold: bool = False) -> float:
    """Of the longest line, in inches."""
    return max((_ems(line, bold) for text in texts for line in str(text).split("\n")), default=0) * size / 72


@lru_cache(4096)
def _ems(line: str, bold: bool) -> float:
    font = FontProperties(family=_settings()["font.family"], weight="bold" if bold else "normal", size=1)
    return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]


def text_height(text: str, size: float = SIZE) -> float:
    return (text.count("\n") + 1) * size * _LEADING / 72


def heading_height(names: Iterable[str]) -> float:
    """Of the tallest of the small panels' headings."""
    return 0.12 * max(name.count("\n") + 1 for name in names)


def is_net(table: pd.DataFrame) -> np.ndarray:
    return (table["kind"] == "net").to_numpy() if "kind" in table else np.zeros(len(table), bool)


def topic_names(table: pd.DataFrame) -> list[str]:
    """Labels with their numbers, except for "other", sums and nets."""
    rows = zip(
        map(str, table["topic"]), np.where(is_unsteady(table), "‡", ""), table["label"], is_net(table), strict=True
    )
    return [
        f"Net: {label}" if net else f"{topic}{mark}  {label}" if topic.isdecimal() and topic != "0" else label
        for topic, mark, label, net in rows
    ]


def other_last(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("topic", key=lambda topics: topics.astype(str) == "0", kind="stable")


def subject(table: pd.DataFrame) -> str:
    """What the table's shares are, to begin a title."""
    verb = {"mentions": "mention", "praise": "praise", "complaint": "complain of"}.get(table.attrs.get("measure", ""))
    return f"Share who {verb} each topic" if verb else "Topic shares"


def variable(table: pd.DataFrame) -> str:
    """The column whose groups the table shows, by its label if it has one."""
    name = table["variable"].iloc[0]
    return table.attrs.get("labels", {}).get(name, name)


def sources(table: pd.DataFrame) -> str:
    """Whether the estimates are direct or the model's, which intervals they have, and what the open marks mean."""
    kinds = dict.fromkeys(zip(table["estimator"], table["interval"], strict=True))
    flags = sorted(set(table["flag"]) - {""})
    marks = [f"Open marks are flagged: {', '.join(flags)}."] if flags else []
    if "default_lower" in table:
        allowed = "" if table.attrs.get("default_interval") == "model" else "for the design and "
        blank = table.filter(["lower"]).isna().any(axis=1) & table["default_lower"].notna()
        marks[:0] = [
            f"Beside them, pale or in square brackets, are the default intervals, which allow {allowed}for the topics "
            "being estimated.",
            *["Where a group has hardly anyone in a topic, only those are drawn."] * bool(blank.any()),
        ]
    return " ".join([*(f"{_SOURCES[kind]}." for kind in kinds), *marks])


def save_png(page: Page, path: Path | BytesIO, *, quick: bool = False) -> None:
    """`quick` is for the screen: fewer dots, and the cheapest compression."""
    options = {"dpi": 130, "pil_kwargs": {"compress_type": zlib.Z_RLE}} if quick else {}
    page.savefig(path, format="png", metadata={"Software": None}, **options)


def save_figure(page: Page, folder: str | PathLike[str], name: str, *, quick: bool = False) -> None:
    """Write NAME.png, NAME.pdf and the table as NAME.csv. The same table gives the same bytes.

    A `quick` PNG has only enough dots for a screen.
    """
    writers: dict[str, Writer] = {
        f"{name}.png": partial(save_png, page, quick=quick),
        f"{name}.pdf": partial(page.savefig, metadata={"CreationDate": None, "Producer": None, "Creator": None}),
        f"{name}.csv": partial(write_csv, page.table),
    }
    write_files(Path(folder), writers, "figure")
