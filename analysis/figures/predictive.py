"""Prior and posterior predictive checks."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.lines import Line2D

from surveytopics.analysis.figures.marks import AXIS, Rows, key
from surveytopics.analysis.figures.palette import INK, TOPIC_COLOURS
from surveytopics.analysis.figures.style import WIDTH, Page, drawing, new_page

_KEY = 0.28
_COLOUR = TOPIC_COLOURS[4]


@drawing
def draw_predictive_check(table: pd.DataFrame) -> Page:
    """The table of `predictive_check`."""
    sources = dict(list(table.groupby("source", sort=False)))
    rows = Rows.of(list(sources["prior"]["statistic"]))
    note = (
        "Simulated respondents keep their weights and their numbers of words. A mark outside its bar on the right is "
        "something that the fitted model does not reproduce."
    )
    page = new_page(table, "Real answers beside simulated ones", _KEY + rows.height + AXIS, note)
    width = (WIDTH - rows.left) / len(sources)
    for place, (source, part) in enumerate(sources.items()):
        left, heights = rows.left + place * width, np.arange(len(part))
        label = f"Share of the answers, {source} predictive"
        axes = rows.panel(page, left, left + width - 0.3, label, _KEY)
        rows.guides(axes)
        axes.hlines(heights, part["lower"], part["upper"], _COLOUR, linewidth=5, capstyle="butt", zorder=2)
        sns.scatterplot(x=part["observed"].to_numpy(), y=heights, color=INK, s=16, linewidth=0, zorder=3, ax=axes)
        axes.set(xlim=(0, 1.05 * table[["observed", "upper"]].to_numpy().max()), xlabel=label)
    handles = [Line2D([], [], color=INK, marker="o", markersize=4, ls=""), Line2D([], [], color=_COLOUR, linewidth=5)]
    key(page, rows.left, handles, ["observed", "95% of the simulated surveys"], across=2)
    rows.label(page, _KEY)
    return page
