"""Shares with their intervals: overall, for a described group, and by the levels of a variable."""

import numpy as np
import pandas as pd

from surveytopics.analysis.figures.marks import AXIS, Rows, dots, highest, with_interval
from surveytopics.analysis.figures.panels import panels
from surveytopics.analysis.figures.selection import selected
from surveytopics.analysis.figures.style import (
    MARGIN,
    WIDTH,
    Page,
    drawing,
    new_page,
    other_last,
    sources,
    subject,
    topic_names,
    variable,
)


@drawing
def draw_shares(table: pd.DataFrame, top: int | None = None) -> Page:
    """The table of `shares`, `group_shares` or `mentions`."""
    table, notes = selected(table, top)
    if table.attrs.get("measure") == "mentions":
        notes.append("An answer can mention several topics.")
    if "level" in table:
        return panels(table, table["level"], table["n"], f"{subject(table)} by {variable(table)}", *notes)
    return _overall(
        table, f"{subject(table)}: {table['group'].iloc[0]}" if "group" in table else subject(table), *notes
    )


@drawing
def draw_mentions(table: pd.DataFrame, top: int | None = None) -> Page:
    """The table of `mentions`, or any part of it."""
    table = table.copy(deep=False)
    table.attrs["measure"] = "mentions"
    return draw_shares(table, top)


def _overall(table: pd.DataFrame, title: str, *notes: str) -> Page:
    shown = other_last(table)
    rows = Rows.of(topic_names(shown), 0.3 if "default_lower" in table else 0.2)
    page = new_page(table, title, rows.height + AXIS, sources(table), *notes, f"n = {table['n'].iloc[0]:,}.")
    axes = rows.panel(page, rows.left, WIDTH - 1.35, "Share")
    dots(axes, np.arange(len(shown)), shown)
    axes.set_xlim(0, min(1.05 * highest(shown), 1))
    rows.label(page)
    rows.column(page, WIDTH - MARGIN, with_interval(shown))
    return page
