"""Figures for the notebooks on language models and LDA."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from matplotlib.transforms import Bbox

from surveytopics.analysis.figures.marks import AXIS, PERCENT, key
from surveytopics.analysis.figures.palette import INK, MUTED, OTHER_COLOUR, TOPIC_COLOURS, topic_colour
from surveytopics.analysis.figures.style import SMALL, WIDTH, Page, drawing, new_page, text_width, wrapped

_BLUE, _RED = TOPIC_COLOURS[:2]
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.10g}")
_NAMED_WORDS = 14


def _grid(page: Page, panels: int, across: int, pitch: float, below: float = AXIS) -> Iterator[Axes]:
    width = (WIDTH - 0.1) / across
    for place in range(panels):
        yield page.axes_at(
            0.7 + place % across * width, 0.22 + place // across * pitch, width - 0.75, pitch - 0.3 - below
        )


def _spoken(column: object) -> str:
    name = str(column).replace("_", " ")
    return name[:1].upper() + name[1:]


def _logarithmic(axes: Axes, *which: str) -> None:
    """With plain numbers, since the style reads no mathematics."""
    for name in which:
        axes.set(**{f"{name}scale": "log"})
        getattr(axes, f"{name}axis").set(major_formatter=_PLAIN, minor_formatter=NullFormatter())


@drawing
def draw_proportions(table: pd.DataFrame) -> Page:
    """The last column as bars over the one before it, with a panel for each value of the earlier columns."""
    *panel_columns, item, value = table.columns
    panels = list(table.groupby(panel_columns, sort=False))
    across = min(len(panels), 4)
    page = new_page(table, "Proportions", 1.55 * -(-len(panels) // across))
    for axes, (levels, rows) in zip(_grid(page, len(panels), across, 1.55), panels, strict=True):
        described = zip(panel_columns, levels, strict=True)
        names = [level if isinstance(level, str) else f"{name} {level:g}" for name, level in described]
        numbered = pd.api.types.is_integer_dtype(rows[item])
        places = rows[item] if numbered else rows[item].astype(str)
        axes.bar(places, rows[value], color=[topic_colour(n) for n in places] if item == "topic" else _BLUE)
        axes.set_title(wrapped(_spoken(", ".join(names)), WIDTH / across, SMALL, 1), size=SMALL, x=-0.3 * (across > 2))
        axes.set(xlabel=_spoken(item), ylim=(0, 1))
        if numbered:
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.yaxis.set_major_formatter(PERCENT)
        axes.grid(axis="y")
    return page


@drawing
def draw_pairs(table: pd.DataFrame) -> Page:
    """A scatter plot of each pair of columns in turn. The columns `word` and `topic` name and colour the points."""
    columns = table.columns.drop(["word", "topic"], errors="ignore")
    pairs = list(zip(columns[::2], columns[1::2], strict=True))
    across = min(len(pairs), 2)
    page = new_page(table, "Scatter plots", 2.9 * -(-len(pairs) // across))
    colours = [topic_colour(topic) for topic in table["topic"]] if "topic" in table else _BLUE
    for axes, (x, y) in zip(_grid(page, len(pairs), across, 2.9), pairs, strict=True):
        axes.scatter(table[x], table[y], 7, colours, alpha=0.7, linewidths=0, rasterized=len(table) > 5000)
        axes.set(xlabel=_spoken(x), ylabel=_spoken(y))
        axes.locator_params(nbins=5)
        axes.margins(0.12 if "word" in table else 0.04)
        if "word" in table:
            _name_outermost(axes, table[[x, y]].to_numpy(), table["word"].to_numpy())
    return page


def _name_outermost(axes: Axes, points: np.ndarray, words: np.ndarray) -> None:
    """A word stands on the side of its point that has more room. One that would cover anything is left unnamed."""
    axes.autoscale_view()
    inches = axes.transData.transform(points) / axes.figure.dpi
    middle = np.mean(axes.bbox.intervalx) / axes.figure.dpi
    boxes: list[Bbox] = []
    for row in np.argsort(-np.hypot(*points.T))[: 5 * _NAMED_WORDS]:
        (x, y), word = inches[row], wrapped(words[row], 1.2, SMALL, 1)
        side = 1 if x < middle else -1
        left, right = sorted((x + 0.05 * side, x + (0.05 + text_width([word], SMALL)) * side))
        box = Bbox.from_extents(left, y - 0.06, right, y + 0.06)
        if len(boxes) < _NAMED_WORDS and not box.count_contains(inches) and not box.count_overlaps(boxes):
            boxes.append(box)
            place: dict = {"xytext": (3.6 * side, 0), "textcoords": "offset points", "va": "center"}
            axes.annotate(word, tuple(points[row]), size=SMALL, ha="left" if side > 0 else "right", **place)


@drawing
def draw_histogram(table: pd.DataFrame) -> Page:
    """Of the last column, with the one before it naming what is counted. Shares get a logarithmic scale."""
    counted, value = table.columns[-2:]
    page = new_page(table, "Histogram", 2.3)
    (axes,), values = _grid(page, 1, 1, 2.3), table[value].dropna()
    if value.startswith("share"):
        axes.hist(values, np.geomspace(values.min() * 0.99, 1, 40).tolist(), color=_BLUE)
        _logarithmic(axes, "x", "y")
        axes.xaxis.set_major_formatter(PERCENT)
    else:
        axes.hist(values, 40, color=_BLUE)
    axes.set(xlabel=_spoken(value), ylabel=f"{_spoken(counted)}s")
    axes.grid(axis="y")
    return page


@drawing
def draw_zipf(table: pd.DataFrame) -> Page:
    """Of `Zipf` tables, with a column `corpus` that names each."""
    corpora = list(table.groupby("corpus", sort=False))
    page = new_page(table, "Word frequencies by rank", 2.6, "The line is fitted to the commonest words.")
    for axes, (name, rows) in zip(_grid(page, len(corpora), len(corpora), 2.6), corpora, strict=True):
        axes.plot(rows["rank"], rows["count"], color=_BLUE, linewidth=1.6)
        axes.plot(rows["rank"], rows["fitted"], color=_RED, linewidth=0.8, linestyle="--")
        axes.set(title=name, xlabel="Rank", ylabel="Count")
        _logarithmic(axes, "x", "y")
    return page


@drawing
def draw_curves(table: pd.DataFrame) -> Page:
    """The third column against the second, with a line for each value of the first."""
    name, x, y = table.columns
    page, lines = new_page(table, "Curves", 2.7), list(table.groupby(name, sort=False))
    axes = page.axes_at(0.7, 0.35, WIDTH - 0.85, 2.3 - AXIS)
    handles = [
        axes.plot(rows[x], rows[y], marker="osD^v"[n % 5], color=topic_colour(n + 1), markersize=3, linewidth=1)[0]
        for n, (_, rows) in enumerate(lines)
    ]
    key(page, 0.7, handles, [level for level, _ in lines], len(lines))
    axes.set(xlabel=_spoken(x), ylabel=_spoken(y), ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")
    return page


@drawing
def draw_topic_correlations(table: pd.DataFrame) -> Page:
    """Of the table of `topic_correlations`."""
    matrix = table.pivot(index="true_topic", columns="estimated_topic", values="correlation")
    page = new_page(table, "True and estimated topics", 3.5, "Bold marks the one-to-one match with the highest total.")
    axes = page.axes_at(0.7, 0.05, WIDTH - 0.85, 3.4 - AXIS)
    shades = LinearSegmentedColormap.from_list("correlation", [_RED, "white", _BLUE]).with_extremes(bad=OTHER_COLOUR)
    axes.pcolormesh(matrix.columns, matrix.index, matrix, cmap=shades, vmin=-1, vmax=1, edgecolors="white")
    for row in table.itertuples():
        ink = "white" if row.correlation > 0.6 else INK if row.matched else MUTED
        style: dict = {"ha": "center", "va": "center", "color": ink, "weight": "bold" if row.matched else "normal"}
        axes.text(row.estimated_topic, row.true_topic, f"{row.correlation:.2f}".replace("-", "−"), size=SMALL, **style)
    axes.set(xticks=matrix.columns, yticks=matrix.index, xlabel="Estimated topic", ylabel="True topic")
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    return page
