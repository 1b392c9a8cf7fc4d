"""Shares with their intervals: overall, for a described group, and by the levels of a variable."""

import numpy as np
import pandas as pd

from surveytopics.analysis.figures.marks import AXIS, Rows, dots, with_interval
from surveytopics.analysis.figures.panels import panels
from surveytopics.analysis.figures.style import MARGIN, WIDTH, Page, drawing, new_page, other_last, sources, topic_names


@drawing
def draw_shares(table: pd.DataFrame) -> Page:
    """The table of `shares` or of `group_shares`."""
    if "level" in table:
        return panels(table, table["level"], table["n"], f"Topic shares by {table['variable'].iloc[0]}")
    return _overall(table, f"Topic shares: {table['group'].iloc[0]}" if "group" in table else "Topic shares")


@drawing
def draw_mentions(table: pd.DataFrame) -> Page:
    title, note = "Share who mention each topic", "An answer can mention several topics."
    if "level" in table:
        return panels(table, table["level"], table["n"], f"{title}, by {table['variable'].iloc[0]}", note)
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
