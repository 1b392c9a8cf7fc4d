"""Praise and complaint for each subject, as bars that run apart from a common middle."""

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter

from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.figures.marks import AXIS, PERCENT, Rows
from surveytopics.analysis.figures.palette import INK, SIDE_COLOURS
from surveytopics.analysis.figures.selection import selected
from surveytopics.analysis.figures.style import (
    MARGIN,
    SMALL,
    WIDTH,
    Page,
    drawing,
    new_page,
    sources,
    topic_names,
    variable,
)
from surveytopics.preprocess import limits

_HEAD, _FIGURES = 0.2, 0.14  # the room above a panel, and the part of its width for the numbers at each end
_MOST_PANELS = 12


@drawing
def draw_praise_and_complaint(table: pd.DataFrame, top: int | None = None) -> Page:
    """The table of `praise_and_complaint`. The subjects run from the most praised, on balance, to the most faulted."""
    shown, notes = _largest(table, top)
    panels = dict(list(shown.groupby("level", sort=False))) if "level" in shown else {"": shown}
    limits.refuse_beyond(_MOST_PANELS, len(panels), "groups in this figure", "Draw one side with plot_shares(of=...).")
    balance = (shown["share"] * shown["n"] * np.where(shown["side"] == "praise", 1, -1)).groupby(shown["topic"]).sum()
    order = balance.sort_values(ascending=False, kind="stable").index
    rows = Rows.of(topic_names(shown.drop_duplicates("topic").set_index("topic").loc[order].reset_index()))
    title = f"Praise and complaint by {variable(shown)}" if "level" in shown else "Praise and complaint"
    size, step = "" if "level" in shown else f"n = {shown['n'].iloc[0]:,}.", _HEAD + rows.height + AXIS
    mixed = "A mixed mention counts on both sides, and a neutral one on neither."
    page = new_page(table, title, step * len(panels), sources(shown), mixed, *notes, size)
    ends = shown.groupby("side")["upper"].max().fillna(0).clip(lower=0.001)
    for place, (level, own) in enumerate(panels.items()):
        if level:
            page.write(MARGIN, place * step + _HEAD / 2, f"{level} (n = {own['n'].iloc[0]:,})"[:60], weight="bold")
        _panel(page, rows, own.set_index(["side", "topic"]), order, ends, place * step + _HEAD)
    return page


def _largest(table: pd.DataFrame, top: int | None) -> tuple[pd.DataFrame, list[str]]:
    """The subjects on which most people take a side."""
    praise, complaint = (table[table["side"] == side].reset_index(drop=True) for side in SIDE_COLOURS)
    kept, notes = selected(praise.assign(share=praise["share"] + complaint["share"]), top)
    if kept["topic"].nunique() < praise["topic"].nunique():
        notes.append("That is the sum of its two sides.")
    return pd.concat([praise.loc[kept.index], complaint.loc[kept.index]]), notes


def _panel(page: Page, rows: Rows, table: pd.DataFrame, order: pd.Index, ends: pd.Series, down: float) -> None:
    axes, room = rows.panel(page, rows.left, WIDTH - MARGIN, "Share", down), _FIGURES * ends.sum()
    axes.set_xlim(-ends["complaint"] - room, ends["praise"] + room)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda share, place: PERCENT(abs(share), place)))
    axes.axvline(0, color=INK, linewidth=0.6)
    for (side, colour), sign in zip(SIDE_COLOURS.items(), (1, -1), strict=True):
        own, heights, align = table.loc[side].loc[order], np.arange(len(order)), "left" if sign > 0 else "right"
        faces = np.where(own["flag"] == "", colour, "white").tolist()
        axes.barh(heights, sign * own["share"], 0.68, color=faces, edgecolor=colour, linewidth=0.8)
        axes.hlines(heights, sign * own["lower"], sign * own["upper"], INK, linewidth=0.8)
        place: dict = {"textcoords": "offset points", "ha": align}
        for height, (share, upper) in enumerate(own[["share", "upper"]].to_numpy()):
            if not np.isnan(share):
                axes.annotate(percent(share), (sign * upper, height), (sign * 3, 0), va="center", size=SMALL, **place)
        axes.annotate(side.capitalize(), (0, -0.5), (sign * 4, 4), weight="bold", annotation_clip=False, **place)
    rows.label(page, down)
