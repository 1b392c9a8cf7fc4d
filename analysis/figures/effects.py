"""The effects of covariates."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from surveytopics.analysis.figures.marks import AXIS, Rows, dots
from surveytopics.analysis.figures.palette import MUTED
from surveytopics.analysis.figures.panels import panels
from surveytopics.analysis.figures.style import (
    SMALL,
    WIDTH,
    Page,
    drawing,
    new_page,
    other_last,
    sources,
    topic_names,
    wrapped,
)

_MOST_ACROSS = 4


@drawing
def draw_marginal_effects(table: pd.DataFrame) -> Page:
    pairs = table["variable"] + ": " + table["group_1"] + " vs " + table["group_2"]
    return panels(table, pairs, table["n_1"], "Average marginal effects, in percentage points")


@drawing
def draw_coefficients(table: pd.DataFrame) -> Page:
    """The table of `coefficients` or of `regress`, without its intercepts."""
    shown = table.query("term != 'Intercept'") if table["term"].nunique() > 1 else table
    shown = shown if "flag" in shown else shown.assign(flag="")
    topics, terms = other_last(shown.drop_duplicates("topic")), pd.Index(shown["term"].unique())
    rows, lines = Rows.of(list(terms), 0.17, 1.9), -(-len(topics) // _MOST_ACROSS)
    across = -(-len(topics) // lines)
    width, pitch = (WIDTH - rows.left) / across, 0.34 + rows.height + AXIS
    page = new_page(table, "Effects on the log odds", lines * pitch, sources(shown), "Each panel has its own scale.")
    for place, (topic, name) in enumerate(zip(topics["topic"], topic_names(topics), strict=True)):
        part, left, down = (
            shown[shown["topic"] == topic],
            rows.left + place % across * width,
            0.34 + place // across * pitch,
        )
        page.write(
            left, down - 0.05, wrapped(name, width - 0.1, SMALL, bold=True), size=SMALL, weight="bold", va="bottom"
        )
        axes = rows.panel(page, left, left + width - 0.25, "", down)
        axes.axvline(0, color=MUTED, linewidth=0.7)
        dots(axes, terms.get_indexer(part["term"]), part, "estimate")
        # A flagged effect can be far beyond the others, and must not flatten them.
        sure = part if (part["flag"] != "").all() else part[part["flag"] == ""]
        axes.set_xlim(np.array([-1.1, 1.1]) * sure[["lower", "upper"]].abs().max(axis=None))
        axes.collections[-1].set_clip_on(True)
        axes.xaxis.set_major_locator(MaxNLocator(max(3, int(2 * width)), steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(ScalarFormatter())
        if place % across == 0:
            rows.label(page, down)
    return page
