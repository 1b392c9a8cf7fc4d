"""Small areas: for each topic a ranked plot, beside a tile map if the areas are US states."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgb
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.figures.marks import PALE, PERCENT, highest
from surveytopics.analysis.figures.palette import INK, MUTED, topic_colour
from surveytopics.analysis.figures.panels import MOST_ROWS
from surveytopics.analysis.figures.selection import selected
from surveytopics.analysis.figures.style import (
    MARGIN,
    SIZE,
    WIDTH,
    Page,
    drawing,
    new_page,
    other_last,
    sources,
    subject,
    text_width,
    topic_names,
    variable,
    wrapped,
)

_MAP = """
. . . . . . . . . . ME
. . . . . WI . . . VT NH
WA ID MT ND MN IL MI . NY MA .
OR NV WY SD IA IN OH PA NJ CT RI
CA UT CO NE MO KY WV VA MD DE .
. AZ NM KS AR TN NC SC DC . .
AK . . OK LA MS AL GA . . .
HI . . TX . . . . FL . .
"""
TILES = {
    code: (column, row)
    for row, line in enumerate(_MAP.strip().split("\n"))
    for column, code in enumerate(line.split())
    if code != "."
}
_NAMES = (  # in the order of their codes
    "alaska,alabama,arkansas,arizona,california,colorado,connecticut,district of columbia,delaware,florida,georgia,"
    "hawaii,iowa,idaho,illinois,indiana,kansas,kentucky,louisiana,massachusetts,maryland,maine,michigan,minnesota,"
    "missouri,mississippi,montana,north carolina,north dakota,nebraska,new hampshire,new jersey,new mexico,nevada,"
    "new york,ohio,oklahoma,oregon,pennsylvania,rhode island,south carolina,south dakota,tennessee,texas,utah,"
    "virginia,vermont,washington,wisconsin,west virginia,wyoming"
)
_CODES = dict(zip(_NAMES.split(","), sorted(TILES), strict=True)) | {code.lower(): code for code in TILES}
_TILE, _LABEL_SIZE, _HATCH = 0.175, 5.5, "#BBBBBB"
_MOST_STACKED = 4


@drawing
def draw_small_areas(table: pd.DataFrame, top: int | None = None) -> Page:
    """The table of `small_areas`, or of `shares` by any variable with many levels."""
    table, notes = selected(table.dropna(subset="share"), top)
    levels = pd.Index(table["level"].unique())
    codes = levels.str.strip().str.lower().map(_CODES)
    # Other countries' abbreviations can match a few states', and a survey of states can hold a territory.
    states = codes.notna().mean() >= 0.8 and codes.dropna().is_unique
    names = {
        level: code if states and pd.notna(code) else wrapped(level, 0.9, _LABEL_SIZE, 1)
        for level, code in zip(levels, codes, strict=True)
    }
    labelled, topics = len(levels) <= MOST_ROWS, other_last(table.drop_duplicates("topic"))
    # Many topics stand two across, so that the figure fits a page. The map then names the states.
    across = 2 if len(topics) > _MOST_STACKED and (states or len(levels) <= MOST_ROWS // 2) else 1
    named_below = labelled and not (states and across > 1)
    below = 0.2 + (text_width(names.values(), _LABEL_SIZE) if named_below else 0)
    height, width = 8 * _TILE + 0.1 - 0.32, (WIDTH - MARGIN) / across
    pitch = 0.2 + height + below + 0.06
    if states:
        notes.append("Each map has its own shades.")
    if states and codes.notna().sum() < len(TILES):
        notes.append("Hatched states have no estimate.")
    if not named_below:
        notes.append(
            "The dots are the areas by rank." if labelled else f"The {len(levels):,} areas are too many to name."
        )
    title, most = f"{subject(table)} by {variable(table)}", 1.05 * highest(table)
    page = new_page(table, title, pitch * -(-len(topics) // across), sources(table), *notes)
    for place, (topic, name) in enumerate(zip(topics["topic"], topic_names(topics), strict=True)):
        part = table[table["topic"] == topic].sort_values("share", ascending=False, kind="stable")
        part, colour = part.assign(name=part["level"].map(names)), topic_colour(topic)
        left, down = place % across * width, place // across * pitch + 0.2
        right = left + width - (11 * _TILE + 0.1 if states else 0)
        page.write(
            left + MARGIN, down - 0.07, wrapped(name, width - 0.3, SIZE, 1, bold=True), weight="bold", va="bottom"
        )
        _ranked(page.axes_at(left + 0.5, down, right - left - 0.5, height), part, colour, named_below, most)
        if states:
            _tile_map(page.axes_at(right + 0.1, down - 0.05, 11 * _TILE, 8 * _TILE), part, colour)
    return page


def _ranked(axes: Axes, part: pd.DataFrame, colour: str, labelled: bool, most: float) -> None:
    places, faces = np.arange(len(part)), np.where(part["flag"] == "", colour, "white")
    if "default_lower" in part:
        axes.vlines(places, part["default_lower"], part["default_upper"], color=colour, linewidth=1.6, alpha=PALE)
    axes.vlines(places, part["lower"], part["upper"], color=colour, linewidth=0.9 if labelled else 0.3)
    axes.scatter(places, part["share"], 10 if labelled else 3, facecolors=faces, edgecolors=colour, zorder=3, lw=0.7)
    axes.set(xlim=(-0.8, len(part) - 0.2), ylim=(0, most), xticks=[])
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PERCENT)
    axes.grid(axis="y")
    style: dict = {"size": _LABEL_SIZE, "rotation": 90, "ha": "center", "va": "top"}
    for place, name in enumerate(part["name"] if labelled else []):
        axes.text(place, -0.03, name, transform=axes.get_xaxis_transform(), **style)


def _tile_map(axes: Axes, part: pd.DataFrame, colour: str) -> None:
    shares = part.set_index("name")["share"]
    shares = shares[shares.index.isin(list(TILES))]
    palest = 0.88 + 0.12 * np.array(to_rgb(colour))  # tinted, so that it does not look like a state with no estimate
    scale, shades = Normalize(shares.min(), shares.max()), sns.blend_palette([palest, colour], as_cmap=True)
    for code, (column, row) in TILES.items():
        face = shades(scale(shares[code])) if code in shares else "white"
        empty: dict = (
            {} if code in shares else {"hatch": "/////", "edgecolor": _HATCH, "linewidth": 0.4, "hatch_linewidth": 0.4}
        )
        axes.add_artist(Rectangle((column + 0.04, row + 0.04), 0.92, 0.92, facecolor=face, **empty))
        ink = "white" if np.dot(to_rgb(face), (0.3, 0.59, 0.11)) < 0.5 else INK if code in shares else MUTED
        axes.text(column + 0.5, row + 0.53, code, size=_LABEL_SIZE, color=ink, ha="center", va="center")
    axes.imshow(np.linspace(0, 1, 32)[None], shades, extent=(0.04, 4.6, 1.25, 0.9), aspect="auto")
    for x, share, side in ((0.04, shares.min(), "left"), (4.6, shares.max(), "right")):
        axes.text(x, 0.75, percent(share), size=_LABEL_SIZE + 0.5, ha=side, va="baseline")
    axes.set(xlim=(0, 11), ylim=(8, 0))
    axes.set_axis_off()
