"""The choice of the number of topics."""

from collections.abc import Iterable

import pandas as pd
from matplotlib.ticker import MaxNLocator

from surveytopics.analysis.figures.marks import AXIS, PERCENT
from surveytopics.analysis.figures.palette import MUTED, TOPIC_COLOURS
from surveytopics.analysis.figures.style import WIDTH, Page, drawing, new_page

_MEASURES = {
    "smallest_share": "Smallest topic's share",
    "other_share": 'Share of "other"',
    "held_out": "Held-out log likelihood",
    "coherence": "Coherence",
    "exclusivity": "Exclusivity",
    "stability": "Stability",
    "perplexity": "Held-out perplexity",
}
_SMALLEST_SHARE = 0.01


@drawing
def draw_topic_choice(table: pd.DataFrame) -> Page:
    """A `TopicChoice`'s table, or a fit's `tables["topic_path"]`: a panel for each measure that it has."""
    measures = [name for name in _MEASURES if name in table and table[name].fillna(0).any()]
    chosen: Iterable[int] = next(
        (table["topics"][table[name]] for name in ("recommended", "chosen") if name in table), []
    )
    across, notes = min(len(measures), 3), [f"The ring marks {number} topics." for number in chosen]
    if "smallest_share" in measures:
        notes.append("The dashed line is 1%.")
    if "held_out" in measures:
        notes.append("Likelihood is per word. From that panel on, higher is better.")
    pitch = 2.4 if across == 1 else 1.9
    page = new_page(table, "Choosing the number of topics", pitch * -(-len(measures) // across), *notes)
    for place, name in enumerate(measures):
        left, down = 0.65 + place % across * WIDTH / across, 0.22 + place // across * pitch
        axes = page.axes_at(left, down, WIDTH / across - 0.8, pitch - 0.27 - AXIS)
        axes.plot(table["topics"], table[name], "o-", color=TOPIC_COLOURS[0], markersize=3, linewidth=1, clip_on=False)
        best = table[table["topics"].isin(chosen)]
        axes.plot(best["topics"], best[name], "o", color=TOPIC_COLOURS[1], markersize=9, fillstyle="none")
        axes.set(title=_MEASURES[name], xlabel="Topics")
        axes.margins(0.08)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.xaxis.set_major_locator(MaxNLocator(18 // across, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        if name == "smallest_share":
            axes.axhline(_SMALLEST_SHARE, color=MUTED, linestyle="--", linewidth=0.8)
            axes.set_yscale("symlog", linthresh=0.001, linscale=0.6)
            axes.set_ylim(0, 1.6 * max(table[name].max(), _SMALLEST_SHARE))
        if name.endswith("_share"):
            axes.yaxis.set_major_formatter(PERCENT)
        axes.grid(axis="y")
    return page
