"""Checks of a fit: its chains, its stability, its agreement with a person's codes, and the simulation study."""

from typing import cast

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from surveytopics.analysis.figures.marks import AXIS, PERCENT, Rows, colours, dots, key
from surveytopics.analysis.figures.palette import INK, MUTED, OTHER_COLOUR, TOPIC_COLOURS, topic_colour
from surveytopics.analysis.figures.style import (
    MARGIN,
    SIZE,
    WIDTH,
    Page,
    drawing,
    new_page,
    other_last,
    sources,
    topic_names,
    wrapped,
)

_KEY = 0.28
_RATES = {
    "found_again": "Found again in half-samples",
    "overlap": "Overlap in half-samples",
    "seed_found_again": "Found again with other seeds",
    "seed_overlap": "Overlap with other seeds",
}
_SCORES = {"rmse": "RMSE", "absolute_bias": "Absolute bias", "interval_score": "Interval score", "coverage": "Coverage"}


@drawing
def draw_trace(table: pd.DataFrame) -> Page:
    """The chains follow one another along the axis, so that a chain which went elsewhere shows as a step."""
    topics, chains, draws = other_last(table.drop_duplicates("topic")), table["chain"].max(), table["draw"].max()
    pitch, note = 0.82, "Draws after warm-up, with each chain's density on the right. Good chains look alike."
    page = new_page(table, "Draws of each topic's share", pitch * len(topics) + 0.2, note)
    for place, (topic, name) in enumerate(zip(topics["topic"], topic_names(topics), strict=True)):
        part, down = table[table["topic"] == topic], place * pitch + 0.18
        style = {"hue": "chain", "palette": [topic_colour(topic)] * chains, "legend": False}
        page.write(
            MARGIN, down - 0.04, wrapped(name, WIDTH - 2 * MARGIN, SIZE, 1, bold=True), weight="bold", va="bottom"
        )
        axes, spread = page.axes_at(0.6, down, 5.4, pitch - 0.26), page.axes_at(6.1, down, 0.95, pitch - 0.26)
        steps = (part["chain"] - 1) * draws + part["draw"]
        sns.lineplot(part.assign(step=steps), x="step", y="share", estimator=None, linewidth=0.4, ax=axes, **style)
        sns.kdeplot(part, y="share", gridsize=60, cut=1, warn_singular=False, linewidth=0.6, ax=spread, **style)
        for chain in range(1, chains):
            axes.axvline(chain * draws + 0.5, color=MUTED, linewidth=0.5)
        named = range(chains if place == len(topics) - 1 else 0)
        axes.set_xticks([(chain + 0.5) * draws for chain in named], [f"chain {chain + 1}" for chain in named])
        axes.set(xlim=(0, chains * draws + 1), xlabel="", ylabel="")
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(PERCENT)
        spread.set_ylim(axes.get_ylim())
        spread.set_axis_off()
    return page


@drawing
def draw_stability(table: pd.DataFrame) -> Page:
    shown, measures = other_last(table), [name for name in _RATES if name in table]
    rows = Rows.of(topic_names(shown))
    note = "Overlap is the mean Jaccard index of a topic's answers and its best match's. From 50% it is found again."
    page = new_page(table, "How often each topic is found again", rows.height + AXIS + 0.12, note)
    width = (WIDTH - rows.left) / len(measures)
    for place, name in enumerate(measures):
        left = rows.left + place * width
        _rates(rows, rows.panel(page, left, left + width - 0.4, wrapped(_RATES[name], width - 0.2)), shown, name)
    rows.label(page)
    return page


@drawing
def draw_validation(table: pd.DataFrame) -> Page:
    """A `Validation`'s table."""
    shown = other_last(table)
    rows, heights = Rows.of(topic_names(shown), 0.24, 1.7), np.arange(len(shown))
    note = f"Precision and recall are point estimates from {table.attrs['coded']:,} coded answers."
    page = new_page(table, "The model beside a person's codes", _KEY + rows.height + AXIS, sources(table), note)
    axes = rows.panel(page, rows.left, WIDTH - 2.9, "Share", _KEY)
    dots(axes, heights, shown)
    axes.scatter(shown["model_share"], heights, 60, INK, marker="|", linewidths=1, zorder=4)
    axes.set_xlim(0, None)
    for left, name in ((WIDTH - 2.55, "precision"), (WIDTH - 1.2, "recall")):
        _rates(rows, rows.panel(page, left, left + 0.95, name.capitalize(), _KEY), shown, name)
    handles = [Line2D([], [], color=INK, marker=mark, markersize=size, ls="") for mark, size in (("o", 4), ("|", 8))]
    key(page, rows.left, handles, ["corrected by the codes", "the model's share"], across=2)
    rows.label(page, _KEY)
    return page


@drawing
def draw_simulation(table: pd.DataFrame) -> Page:
    """The table of `paper_simulation`."""
    note = "Theta is the topic shares and phi the word probabilities. Coverage should be 0.95, and the rest low."
    page = new_page(table, "The simulation study", _KEY + 2.0, note)
    width, palette = WIDTH / len(_SCORES), {"unweighted": OTHER_COLOUR, "weighted": TOPIC_COLOURS[0]}
    for place, (measure, name) in enumerate(_SCORES.items()):
        axes = page.axes_at(0.45 + place * width, _KEY + 0.25, width - 0.55, 1.45)
        style = {"palette": palette, "saturation": 1, "errorbar": None, "legend": False}
        sns.barplot(table, x="parameter", y=measure, hue="model", ax=axes, **style)
        for bars in cast(list[BarContainer], axes.containers):
            axes.bar_label(bars, fmt="{:.3f}", size=6, padding=2, rotation=90)
        axes.set(title=name, xlabel="", ylabel="")
        axes.margins(y=0.24)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    key(page, MARGIN, [Line2D([], [], color=colour, linewidth=6) for colour in palette.values()], list(palette), 2)
    return page


def _rates(rows: Rows, axes: Axes, table: pd.DataFrame, name: str) -> None:
    heights, ink = np.arange(len(table)), list(colours(table))
    style = {"hue": heights, "palette": ink, "legend": False, "linewidth": 0, "zorder": 3, "clip_on": False}
    label = axes.get_xlabel()
    rows.guides(axes)
    sns.scatterplot(x=table[name].to_numpy(), y=heights, s=24, ax=axes, **style)
    axes.set(xlim=(0, 1), xlabel=label)
