"""Shares with their intervals: overall, for a described group, and by the levels of a variable."""

import numpy as np
import pandas as pd

from surveytopics.analysis.figures.marks import AXIS, PERCENT, Rows, canvas, dots, round_ticks, rules, with_interval
from surveytopics.analysis.figures.palette import MUTED
from surveytopics.analysis.figures.style import (
    MARGIN,
    SIZE,
    SMALL,
    WIDTH,
    Page,
    drawing,
    new_page,
    other_last,
    sources,
    text_width,
    topic_name,
    topic_names,
    wrapped,
)

MOST_LEVELS = 60
_MOST_MARKS = 1500


@drawing
def draw_shares(table: pd.DataFrame) -> Page:
    """The table of `shares` or of `group_shares`."""
    if "level" in table:
        return _by_level(table, f"Topic shares by {table['variable'].iloc[0]}")
    return _overall(table, f"Topic shares: {table['group'].iloc[0]}" if "group" in table else "Topic shares")


@drawing
def draw_mentions(table: pd.DataFrame) -> Page:
    title, note = "Share who mention each topic", "An answer can mention several topics."
    if "level" in table:
        return _by_level(table, f"{title}, by {table['variable'].iloc[0]}", note)
    return _overall(table, title, note)


def _overall(table: pd.DataFrame, title: str, *notes: str) -> Page:
    shown = other_last(table)
    rows = Rows.of(topic_names(shown))
    page = new_page(table, title, rows.height + AXIS, sources(table), *notes, f"n = {table['n'].iloc[0]:,}.")
    axes = rows.panel(page, rows.left, WIDTH - 1.35, "Share")
    dots(axes, np.arange(len(shown)), shown)
    axes.set_xlim(0, min(1.05 * shown["upper"].max(), 1))
    rows.label(page)
    rows.column(page, WIDTH - MARGIN, with_interval(shown))
    return page


def _by_level(table: pd.DataFrame, title: str, *notes: str) -> Page:
    """A panel for each topic, with a row for each level."""
    sizes, topics = table.groupby("level", sort=False)["n"].first(), other_last(table.drop_duplicates("topic"))
    most = min(MOST_LEVELS, max(_MOST_MARKS // len(topics), 10))
    levels = sizes.index[sizes.rank(method="first", ascending=False) <= most]
    if len(levels) < len(sizes):
        notes = (*notes, f"Only the {len(levels)} largest of {len(sizes):,} groups are drawn.")
    labels = [wrapped(level, 1.7, SMALL) for level in levels]
    step = 0.24 if any("\n" in label for label in labels) else 0.145 if len(levels) <= 12 else 0.11
    left = MARGIN + text_width(labels, SMALL) + 0.18
    lines = -(-len(topics) // int((WIDTH - left) / (1.25 if len(levels) <= 12 else 1.05)))
    across = -(-len(topics) // lines)
    width = (WIDTH - left) / across
    names = [wrapped(topic_name(*row), width - 0.08, SMALL * 1.13, 3) for row in topics[["topic", "label"]].to_numpy()]
    head, body = 0.12 * max(name.count("\n") + 1 for name in names) + 0.08, step * len(levels)
    pitch, span = head + body + 0.24, width - 0.34

    shown = table[table["level"].isin(levels)]
    page = new_page(table, title, lines * pitch, sources(shown), "Each panel has its own scale.", *notes)
    panel, row = pd.Index(topics["topic"]).get_indexer(shown["topic"]), levels.get_indexer(shown["level"])
    lefts, tops = left + np.arange(len(topics)) % across * width, head + np.arange(len(topics)) // across * pitch
    scales, grid = np.empty(len(topics)), []
    for place, (x, y, name) in enumerate(zip(lefts, tops, names, strict=True)):
        ticks = round_ticks(shown["upper"].to_numpy()[panel == place].max())
        scales[place] = span / ticks[-1]
        page.write(x - 0.03, y - 0.05, name, size=SMALL, weight="bold", va="bottom")
        grid += [[(x + tick * scales[place], y), (x + tick * scales[place], y + body)] for tick in ticks]
        for tick in ticks:
            text = PERCENT(tick) if tick == ticks[-1] else PERCENT(tick)[:-1]
            page.write(x + tick * scales[place], y + body + 0.08, text, size=SIZE - 1.5, color=MUTED, ha="center")
    for y in tops[::across]:
        for position, label in enumerate(labels):
            page.write(left - 0.1, y + (position + 0.5) * step, label, size=SMALL, ha="right", va="center")
    axes = canvas(page, lines * pitch)
    rules(axes, grid)
    placed = {name: lefts[panel] + shown[name].to_numpy() * scales[panel] for name in ("share", "lower", "upper")}
    dots(axes, tops[panel] + (row + 0.5) * step, shown.assign(**placed))
    return page
