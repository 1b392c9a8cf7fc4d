"""Marks and layouts that several figures share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.figures.palette import INK, RULE, topic_colour
from surveytopics.analysis.figures.style import MARGIN, SIZE, SMALL, WIDTH, Page, is_net, text_width, wrapped

AXIS = 0.42  # the room for an axis's numbers and name
PALE = 0.3  # the opacity of a default interval behind a posterior one
_STEPS = {1: 2, 1.5: 3, 2: 2, 3: 3, 4: 2, 6: 3, 8: 2}  # where a small scale may end, and in how many steps
PERCENT = FuncFormatter(lambda share, _: f"{round(100 * share, 6):g}%")
POINTS = FuncFormatter(lambda gap, _: f"{round(100 * gap, 6):+g}".replace("-", "−") if abs(gap) > 1e-9 else "0")


def colours(table: pd.DataFrame) -> np.ndarray:
    return np.where(is_net(table), INK, [topic_colour(topic) for topic in table["topic"]])


def dots(axes: Axes, y: ArrayLike, table: pd.DataFrame, value: str = "share", marker: str = "o") -> None:
    """`value` between `lower` and `upper` in the topic's colour, with an open mark if the row is flagged."""
    ink, heights = colours(table), np.asarray(y, float)
    for kind, width, alpha in (("default_", 3.6, PALE), ("", 1.2, None)):
        if f"{kind}lower" in table:
            ends = np.stack([np.column_stack([table[kind + end], heights]) for end in ("lower", "upper")], axis=1)
            axes.add_collection(LineCollection(list(ends), colors=list(ink), linewidths=width, alpha=alpha))
    faces = np.where(table["flag"] == "", ink, "white")
    axes.scatter(
        table[value], heights, 18, marker=marker, facecolors=faces, edgecolors=list(ink), zorder=3, clip_on=False
    )


def bounds(table: pd.DataFrame) -> pd.DataFrame:
    """The ends of each row's intervals: its own, and any default one beside it."""
    return table.filter(["lower", "upper", "default_lower", "default_upper"])


def highest(table: pd.DataFrame) -> float:
    return float(bounds(table).abs().max(axis=None))


def key(page: Page, left: float, handles: Sequence[Artist], names: Sequence[object], across: int = 1) -> None:
    """A legend under the title. Its names are set afterwards, since it would skip one that begins with "_"."""
    place: dict = {"loc": "upper left", "bbox_to_anchor": (left, page.top), "bbox_transform": page.dpi_scale_trans}
    legend = page.legend(handles, [""] * len(names), ncols=across, fontsize=SMALL, borderaxespad=0, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(wrapped(name, (WIDTH - left) / across - 0.5, SMALL, 1))


@dataclass(frozen=True)
class Rows:
    """Labelled rows down the left of a page. Row `i` lies at y = i of each `panel`."""

    labels: list[str]
    left: float  # where the labels end
    step: float

    @classmethod
    def of(cls, labels: Sequence[object], step: float = 0.2, widest: float = 2.2) -> "Rows":
        lines = [wrapped(label, widest) for label in labels]
        return cls(lines, MARGIN + text_width(lines) + 0.15, max(step, 0.3 * any("\n" in line for line in lines)))

    @property
    def height(self) -> float:
        return self.step * len(self.labels)

    def label(self, page: Page, down: float = 0.0) -> None:
        for row, label in enumerate(self.labels):
            page.write(self.left - 0.1, down + (row + 0.5) * self.step, label, ha="right", va="center", size=SIZE)

    def column(self, page: Page, right: float, cells: Sequence[str], down: float = 0.0) -> None:
        for row, cell in enumerate(cells):
            page.write(right, down + (row + 0.5) * self.step, cell, ha="right", size=SMALL)

    def guides(self, axes: Axes) -> None:
        """Faint lines that lead the eye from each label to a lone mark."""
        axes.hlines(range(len(self.labels)), 0, 1, RULE, ":", transform=axes.get_yaxis_transform(), linewidth=0.8)

    def panel(self, page: Page, left: float, right: float, name: str, down: float = 0.0) -> Axes:
        axes = page.axes_at(left, down, right - left, self.height)
        axes.set(ylim=(len(self.labels) - 0.5, -0.5), yticks=[], xlabel=name)
        axes.xaxis.set_major_locator(MaxNLocator(max(int((right - left) / 0.45), 2), steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(PERCENT)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="x")
        return axes


def canvas(page: Page, height: float) -> Axes:
    """One bare axes in inches, with y running down. Many small panels on it cost far less than an axes each."""
    axes = page.axes_at(0, 0, WIDTH, height)
    axes.set(xlim=(0, WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    return axes


def rules(axes: Axes, segments: list, colour: str | list[str] = RULE, width: float = 0.6) -> None:
    axes.add_collection(LineCollection(segments, colors=colour, linewidths=width, zorder=1), autolim=False)


def round_ticks(largest: float) -> np.ndarray:
    """From 0 to at least `largest`, in two or three round steps."""
    ends = np.outer(10.0 ** np.arange(-3, 1), list(_STEPS)).ravel()
    place = np.argmax(ends >= min(largest, 1) - 1e-9)
    return np.linspace(0, ends[place], list(_STEPS.values())[place % len(_STEPS)] + 1)


def with_interval(table: pd.DataFrame, value: str = "share", sign: str = "") -> list[str]:
    """Such as "12.3 (10.1, 14.6)", in percentage points. Any default interval follows on a line of its own."""

    def number(cell: float, sign: str = "") -> str:
        return percent(cell).replace("%", "") if value == "share" else f"{100 * cell:{sign}z.1f}".replace("-", "−")

    texts = []
    for middle, (low, high, *default) in zip(table[value], bounds(table).to_numpy(float), strict=True):
        own = "" if default and np.isnan(low) else f" ({number(low)}, {number(high)})"
        texts.append(number(middle, sign) + own + ("\n[{}, {}]".format(*map(number, default)) if default else ""))
    return texts
