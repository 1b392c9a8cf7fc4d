"""Marks and layouts that several figures share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from surveytopics.analysis.figures.palette import INK, RULE, topic_colour
from surveytopics.analysis.figures.style import MARGIN, SIZE, SMALL, WIDTH, Page, text_width, wrapped

AXIS = 0.42  # the room for an axis's numbers and name
PERCENT = FuncFormatter(lambda share, _: f"{round(100 * share, 6):g}%")
POINTS = FuncFormatter(lambda gap, _: f"{round(100 * gap, 6):+g}".replace("-", "−") if abs(gap) > 1e-9 else "0")


def colours(table: pd.DataFrame) -> np.ndarray:
    return np.array([topic_colour(topic) for topic in table["topic"]])


def dots(axes: Axes, y: ArrayLike, table: pd.DataFrame, value: str = "share", marker: str = "o") -> None:
    """`value` between `lower` and `upper` in the topic's colour, with an open mark if the row is flagged."""
    ink, heights = colours(table), np.asarray(y, float)
    ends = np.stack([np.column_stack([table[end], heights]) for end in ("lower", "upper")], axis=1)
    axes.add_collection(LineCollection(list(ends), colors=list(ink), linewidths=1.2))
    faces = np.where(table["flag"] == "", ink, "white")
    axes.scatter(table[value], heights, 18, marker=marker, facecolors=faces, edgecolors=ink, zorder=3, clip_on=False)


def key(page: Page, left: float, marks: dict[str, str]) -> None:
    """A line under the title that names each marker."""
    handles = [Line2D([], [], color=INK, marker=marker, markersize=4, linestyle="") for marker in marks.values()]
    names = [wrapped(name, (WIDTH - left) / len(marks) - 0.4, SMALL) for name in marks]
    place = {"loc": "center left", "bbox_to_anchor": (left, page.top - 0.1), "bbox_transform": page.dpi_scale_trans}
    legend = page.legend(handles, [""] * len(names), ncols=len(marks), fontsize=SMALL, handletextpad=0.1, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):  # A legend would skip a name that begins with "_".
        text.set_text(name)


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

    def panel(self, page: Page, left: float, right: float, name: str, down: float = 0.0) -> Axes:
        axes = page.axes_at(left, down, right - left, self.height)
        axes.set(ylim=(len(self.labels) - 0.5, -0.5), yticks=[], xlabel=name)
        axes.xaxis.set_major_locator(MaxNLocator(max(int((right - left) / 0.6), 2), steps=[1, 2, 5, 10]))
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
    largest = min(max(largest, 1e-3), 1)
    steps = np.outer(10.0 ** np.arange(-4, 0), [1, 2, 5]).ravel()
    step = steps[np.argmax(steps * 3 >= largest - 1e-9)]
    return np.arange(np.ceil(largest / step - 1e-9) + 1) * step


def with_interval(table: pd.DataFrame, value: str = "share", sign: str = "") -> list[str]:
    """Such as "12.3 (10.1, 14.6)", in percentage points."""
    cells = 100 * table[[value, "lower", "upper"]].to_numpy(float)
    return [f"{mid:{sign}.1f} ({low:.1f}, {high:.1f})".replace("-", "−") for mid, low, high in cells]
