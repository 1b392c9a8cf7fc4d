"""A small panel for each topic, with a row for each group or pair of groups."""

import numpy as np
import pandas as pd

from surveytopics.analysis.figures.marks import PERCENT, POINTS, bounds, canvas, colours, dots, round_ticks, rules
from surveytopics.analysis.figures.palette import MUTED
from surveytopics.analysis.figures.style import (
    MARGIN,
    SMALL,
    WIDTH,
    Page,
    heading_height,
    new_page,
    other_last,
    sources,
    text_width,
    topic_names,
    wrapped,
)

MOST_ROWS = 60
_MOST_MARKS = 1500


def panels(table: pd.DataFrame, groups: pd.Series, sizes: pd.Series, title: str, *notes: str) -> Page:
    """Of shares, or of differences if the table has them. `groups` and `sizes` name and size each row's group."""
    value = "difference" if "difference" in table else "share"
    sizes, topics = sizes.groupby(groups, sort=False).first(), other_last(table.drop_duplicates("topic"))
    levels = sizes.index[sizes.rank(method="first", ascending=False) <= min(MOST_ROWS, _MOST_MARKS // len(topics))]
    if len(levels) < len(sizes):
        notes = (*notes, f"Of {len(sizes):,} rows, the {len(levels)} with the most people are drawn.")
    shown = table[groups.isin(levels)]
    panel, row = pd.Index(topics["topic"]).get_indexer(shown["topic"]), levels.get_indexer(groups[shown.index])
    marks = _ticks(shown, value)
    least, most = marks[0], marks[-1]
    ends = bounds(shown)
    cut = {"<": ends.min(axis=1).to_numpy() < least, ">": ends.max(axis=1).to_numpy() > most}
    if cut["<"].any() or cut[">"].any():
        notes = (*notes, "Arrows mark intervals that run off the scale.")

    labels = [wrapped(level, 1.8, SMALL) for level in levels]
    step = 0.24 if any("\n" in label for label in labels) else 0.145 if len(levels) <= 12 else 0.115
    left = MARGIN + text_width(labels, SMALL) + 0.18
    lines = -(-len(topics) // int((WIDTH - left) / (1.25 if len(levels) <= 12 else 1.05)))
    across = -(-len(topics) // lines)
    width = (WIDTH - left) / across
    names = [wrapped(name, width - 0.08, SMALL, 3, bold=True) for name in topic_names(topics)]
    head, body = heading_height(names) + 0.08, step * len(levels)
    pitch, span = head + body + 0.24, width - 0.36
    lefts, tops = left + np.arange(len(topics)) % across * width, head + np.arange(len(topics)) // across * pitch

    page = new_page(table, title, lines * pitch, sources(shown), *notes)
    grid, zeros = list[list](), list[list]()
    for x, y, name in zip(lefts, tops, names, strict=True):
        page.write(x - 0.03, y - 0.05, name, size=SMALL, weight="bold", va="bottom")
        for tick, at in zip(marks, x + np.linspace(0, span, len(marks)), strict=True):
            text = POINTS(tick) if value == "difference" else PERCENT(tick)[: None if tick == marks[-1] else -1]
            page.write(at, y + body + 0.08, text, size=SMALL - 0.5, color=MUTED, ha="center")
            (zeros if tick == 0 else grid).append([(at, y), (at, y + body)])
    for y in tops[::across]:
        for position, label in enumerate(labels):
            page.write(left - 0.1, y + (position + 0.5) * step, label, size=SMALL, ha="right", va="center")
    axes, heights = canvas(page, lines * pitch), tops[panel] + (row + 0.5) * step
    rules(axes, grid)
    rules(axes, zeros, MUTED, 0.5)
    placed = {
        name: lefts[panel] + span * ((shown[name].to_numpy() - least) / (most - least)).clip(0, 1)
        for name in (value, *ends)
    }
    dots(axes, heights, shown.assign(**placed), value)
    for (arrow, beyond), edge in zip(cut.items(), (lefts[panel], lefts[panel] + span), strict=True):
        if beyond.any():
            axes.scatter(edge[beyond], heights[beyond], 12, colours(shown)[beyond], marker=arrow, linewidths=0)
    return page


def _ticks(table: pd.DataFrame, value: str) -> np.ndarray:
    """The panels' one scale holds every estimate. Intervals of very small groups stretch it only if most are small."""
    ends = bounds(table).abs().max(axis=1)
    vague = table["flag"].isin(["few people", "no sample"])
    marks = round_ticks((ends if vague.mean() > 0.5 else ends.mask(vague, 1.1 * table[value].abs())).max())
    return np.array([-marks[-1], 0, marks[-1]]) if value == "difference" else marks
