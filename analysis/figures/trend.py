"""Shares across waves, with a small panel for each topic."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.figures.marks import PERCENT, canvas, colours, round_ticks, rules
from surveytopics.analysis.figures.palette import MUTED
from surveytopics.analysis.figures.selection import selected
from surveytopics.analysis.figures.style import (
    MARGIN,
    SMALL,
    WIDTH,
    Page,
    drawing,
    heading_height,
    new_page,
    sources,
    subject,
    text_width,
    topic_names,
    wrapped,
)

_MOST_ACROSS = 5
_TICKS, _SCALE, _GAP = SMALL - 1, 0.3, 0.1  # the numbers' size, and the inches to the left and right of a panel


@drawing
def draw_trend(table: pd.DataFrame, top: int | None = None) -> Page:
    """The table of `Waves.shares`. "Other" comes first, since it shows how well the frame still fits."""
    shown, left_out = selected(table, top)
    ordered = shown.sort_values("topic", key=lambda topics: topics.astype(str) != "0", kind="stable")
    topics = [rows for _, rows in ordered.groupby(["topic", "label"], sort=False)]
    across = min(_MOST_ACROSS, int(np.ceil(np.sqrt(len(topics)))))
    width, lines = (WIDTH - 2 * MARGIN) / across, -(-len(topics) // across)
    span, body = width - _SCALE - _GAP, min(0.36 * width, 1.6)
    names = [wrapped(topic_names(rows)[0], width - _GAP, SMALL, bold=True) for rows in topics]
    head = heading_height(names) + 0.2
    pitch, (waves, key) = head + body + 0.2, _wave_labels(list(table["wave"].unique()), span)

    scales = "Each panel gives its first and last share. Waves are evenly spaced."
    page = new_page(table, f"{subject(table)}, by wave", lines * pitch, key, sources(shown), scales, *left_out)
    axes, grid, ticks = canvas(page, lines * pitch), list[list](), round_ticks(shown["upper"].max())
    for place, (name, rows) in enumerate(zip(names, topics, strict=True)):
        left, down = MARGIN + place % across * width, head + place // across * pitch
        x = left + _SCALE + span * (np.arange(len(rows)) + 0.5) / len(rows)
        page.write(left, down - 0.17, name, size=SMALL, weight="bold", va="bottom")
        ends = " → ".join(percent(share) for share in rows["share"].iloc[[0, -1]])
        page.write(left, down - 0.11, ends, size=_TICKS, color=MUTED)
        for tick, y in zip(ticks, np.linspace(down + body, down, len(ticks)), strict=True):
            page.write(left + _SCALE - 0.04, y, PERCENT(tick), size=_TICKS, color=MUTED, ha="right")
            grid.append([(left + _SCALE, y), (left + _SCALE + span, y)])
        for wave, at in zip(waves, x, strict=True):
            page.write(at, down + body + 0.09, wave, size=_TICKS, color=MUTED, ha="center")
        _series(axes, x, down + body * (1 - rows[["share", "lower", "upper"]].to_numpy().T / ticks[-1]), rows)
    rules(axes, grid)
    return page


def _series(axes: Axes, x: np.ndarray, heights: np.ndarray, rows: pd.DataFrame) -> None:
    (shares, lower, upper), ink = heights, colours(rows)[0]
    axes.plot(x, shares, color=ink, linewidth=0.7)
    axes.vlines(x, lower, upper, ink, linewidth=0.9)
    for ends in (lower, upper):  # caps show an interval that is shorter than its mark
        axes.hlines(ends, x - 0.05, x + 0.05, ink, linewidth=0.4)
    faces = np.where(rows["flag"] == "", ink, "white")
    axes.scatter(x, shares, 7, facecolors=faces, edgecolors=ink, linewidths=0.6, zorder=3)


def _wave_labels(waves: list[str], span: float) -> tuple[list[str], str]:
    """The waves' names if they fit under a panel. Otherwise their numbers, with a key."""
    room = span / len(waves)
    if text_width(waves, _TICKS) < room - 0.03:
        return waves, ""
    step = int(np.ceil(text_width([len(waves)], _TICKS) / (1.1 * room)))
    numbers = ["" if place % step else str(place + 1) for place in range(len(waves))]
    return numbers, f"Waves: {', '.join(f'{number}={wave}' for number, wave in enumerate(waves, 1))}."
