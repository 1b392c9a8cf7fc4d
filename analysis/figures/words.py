"""Each topic's leading words."""

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection

from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.figures.marks import PERCENT, canvas, colours, round_ticks, rules
from surveytopics.analysis.figures.palette import INK, MUTED
from surveytopics.analysis.figures.style import (
    MARGIN,
    SMALL,
    WIDTH,
    Page,
    drawing,
    heading_height,
    new_page,
    other_last,
    sources,
    text_width,
    topic_names,
    wrapped,
)

_STEP = 0.125


@drawing
def draw_top_words(table: pd.DataFrame) -> Page:
    """The table of `top_words`. Headings give the topics' shares too, if it has share, share_lower and share_upper."""
    topics = other_last(table.drop_duplicates("topic"))
    lines = -(-len(topics) // (3 if len(topics) <= 9 and len(topics) not in (4, 7, 8) else 4))
    across = -(-len(topics) // lines)
    width, bounded = (WIDTH - MARGIN) / across, "lower" in table
    names = _headings(topics, width - 0.1)
    words = [wrapped(word, 0.58 * width, SMALL, 1) for word in table["word"]]
    indent = text_width(words, SMALL) + 0.08
    head, body = heading_height(names) + 0.08, _STEP * table["rank"].max()
    pitch, span = head + body + 0.26, width - indent - 0.22

    notes = ["Bars are a word's probability within its topic. Each panel has its own scale."]
    if bounded:
        notes.append("Lines are 95% posterior intervals, which ignore the design.")
    notes += [f"Under each label is the topic's share. {sources(table.assign(flag=''))}"] if "share" in table else []
    page = new_page(table, "Leading words of each topic", lines * pitch, *notes)
    panel, longest = pd.Index(topics["topic"]).get_indexer(table["topic"]), table["upper" if bounded else "probability"]
    lefts = MARGIN + indent + np.arange(len(topics)) % across * width
    tops, scales, grid = head + np.arange(len(topics)) // across * pitch, np.empty(len(topics)), []
    for place, (x, y, name) in enumerate(zip(lefts, tops, names, strict=True)):
        ticks = round_ticks(longest.to_numpy()[panel == place].max())
        scales[place] = span / ticks[-1]
        page.write(x - indent, y - 0.05, name, size=SMALL, weight="bold", va="bottom")
        page.write(x + span, y + body + 0.08, PERCENT(ticks[-1]), size=SMALL - 0.5, color=MUTED, ha="center")
        grid += [[(x + tick * scales[place], y), (x + tick * scales[place], y + body)] for tick in ticks]

    starts, middles = lefts[panel], tops[panel] + (table["rank"].to_numpy() - 0.5) * _STEP
    for x, y, word in zip(starts, middles, words, strict=True):
        page.write(x - 0.04, y + 0.03, word, size=SMALL, ha="right", va="baseline")
    ends, half = starts + table["probability"].to_numpy() * scales[panel], 0.38 * _STEP
    bars = [
        [(a, y - half), (b, y - half), (b, y + half), (a, y + half)]
        for a, b, y in zip(starts, ends, middles, strict=True)
    ]
    axes = canvas(page, lines * pitch)
    rules(axes, grid)
    axes.add_collection(PolyCollection(bars, facecolors=list(colours(table)), alpha=0.7 if bounded else 1), False)
    if bounded:
        low, high = (starts + table[end].to_numpy() * scales[panel] for end in ("lower", "upper"))
        rules(axes, [[(a, y), (b, y)] for a, b, y in zip(low, high, middles, strict=True)], INK, 0.7)
    return page


def _headings(topics: pd.DataFrame, width: float) -> list[str]:
    """Each topic's name, with a line below it for each figure that the table has."""
    lines = [[wrapped(name, width, SMALL, bold=True) for name in topic_names(topics)]]
    if "share" in topics:
        ends = topics[["share", "share_lower", "share_upper"]].to_numpy()
        lines.append(["{} ({} to {})".format(*map(percent, row)) for row in ends])
    if "default_lower" in topics:
        ends = topics[["default_lower", "default_upper"]].to_numpy()
        lines.append(["[{} to {}]".format(*map(percent, row)) for row in ends])
    if "returns" in topics:
        lines.append([f"in {part:.0%} of searches" for part in topics["returns"]])
    return ["\n".join(own) for own in zip(*lines, strict=True)]
