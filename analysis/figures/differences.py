"""Two sets of shares with their difference, every pair of groups, and tests."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullLocator

from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.figures.marks import AXIS, PALE, POINTS, Rows, colours, dots, highest, key, with_interval
from surveytopics.analysis.figures.palette import INK, MUTED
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
from surveytopics.preprocess.files.columns import counted
from surveytopics.preprocess.limits import refuse_beyond

_KEY, _BAR = 0.42, 0.38
_SMALLEST_P = 1e-4
_MARKERS = "osD^v<>pPX"


@drawing
def draw_comparison(table: pd.DataFrame, top: int | None = None) -> Page:
    """The table of `compare`, `weight_effects` or `compare_waves`."""
    chosen, notes = selected(table, top)
    shown, names = other_last(chosen), [table[f"group_{side}"].iloc[0] for side in (1, 2)]
    rows, notes = Rows.of(topic_names(shown), 0.3, 1.7), [*notes, _adjustment(table)]
    if "unseen_word_rate" in table:
        notes.append(f"This wave never used {percent(table['unseen_word_rate'].iloc[0])} of the later wave's words.")
    page = new_page(table, f"{subject(table)}, compared", _KEY + rows.height + AXIS, sources(shown), *notes)
    middle = (rows.left + WIDTH - 1.3) / 2 + 0.25
    columns = "share", "lower", "upper", "default_lower", "default_upper"
    sides = [shown.filter([f"{name}_{side}" for name in columns]).to_numpy() for side in (1, 2)]
    _paired_bars(rows.panel(page, rows.left, middle, "Share", _KEY), shown, sides)
    _bar_key(page, [f"{name} (n = {table[f'n_{side}'].iloc[0]:,})" for side, name in enumerate(names, 1)])

    axes = rows.panel(page, middle + 0.35, WIDTH - 1.3, "First less second, in points", _KEY)
    axes.axvline(0, color=MUTED, linewidth=0.7)
    dots(axes, np.arange(len(shown)), shown, "difference")
    axes.set_xlim(np.array([-1.08, 1.08]) * max(highest(shown), 1e-3))
    axes.xaxis.set_major_formatter(POINTS)
    rows.label(page, _KEY)
    rows.column(page, WIDTH - MARGIN, with_interval(shown, "difference", "+"), _KEY)
    return page


@drawing
def draw_refit(table: pd.DataFrame) -> Page:
    """The table of `match_refit`."""
    shown = other_last(table)
    names = zip(topic_names(shown), shown["label"], shown["refit_label"], strict=True)
    rows = Rows.of([name if ours == theirs else f"{name} / {theirs}" for name, ours, theirs in names], 0.3, 2.4)
    note = "Overlap is the weighted share of either topic's answers that both have; 100% is the same topic."
    if (shown["label"] != shown["refit_label"]).any():
        note = f"After a slash is the refit's own label. {note}"
    page = new_page(table, "Topic shares in two separate fits", _KEY + rows.height + AXIS, sources(table), note)
    sides = [shown[[f"{side}{name}" for name in ("share", "lower", "upper")]].to_numpy() for side in ("", "refit_")]
    _paired_bars(rows.panel(page, rows.left, WIDTH - 2.1, "Share", _KEY), shown, sides)
    _bar_key(page, ["this fit", "the refit"])
    axes = rows.panel(page, WIDTH - 1.7, WIDTH - 0.3, "Overlap", _KEY)
    rows.guides(axes)
    axes.scatter(shown["overlap"], np.arange(len(shown)), 18, colours(shown), zorder=3, clip_on=False)
    axes.set_xlim(0, 1)
    rows.label(page, _KEY)
    return page


@drawing
def draw_pairwise(table: pd.DataFrame, top: int | None = None) -> Page:
    shown, notes = selected(table, top)
    pairs, sizes = shown["group_1"] + " − " + shown["group_2"], shown[["n_1", "n_2"]].min(axis=1)
    return panels(shown, pairs, sizes, "Differences between groups, in percentage points", *notes, _adjustment(table))


@drawing
def draw_test(table: pd.DataFrame) -> Page:
    shown, left_out = other_last(table), table["left_out"].iloc[0]
    rows, p_values = Rows.of(topic_names(shown)), shown["p_value"].to_numpy()
    notes = ["Rao-Scott tests of direct estimates, not adjusted for the number of topics. The dashed line is 0.05."]
    if left_out:
        notes.append(f"Left out for having few people: {left_out}.")
    if (table["flag"] != "").any():
        notes.append("Open marks rest on few people.")
    page = new_page(table, f"Do the shares differ by {variable(table)}?", rows.height + AXIS, *notes)
    axes, ink = rows.panel(page, rows.left, WIDTH - 0.9, "p-value"), colours(shown)
    faces = np.where(shown["flag"] == "", ink, "white")
    axes.scatter(
        p_values.clip(_SMALLEST_P), np.arange(len(shown)), 18, facecolors=faces, edgecolors=list(ink), zorder=3
    )
    rows.guides(axes)
    axes.axvline(0.05, color=MUTED, linestyle="--", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.7 * _SMALLEST_P, 1.3))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda p, _: f"≤ {p:g}" if p < 2 * _SMALLEST_P else f"{p:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
    rows.label(page)
    cells = ["no test" if np.isnan(p) else f"< {_SMALLEST_P:g}" if p < _SMALLEST_P else f"{p:.2g}" for p in p_values]
    rows.column(page, WIDTH - MARGIN, cells)
    return page


@drawing
def draw_side_by_side(table: pd.DataFrame) -> Page:
    """The table of `side_by_side`, for a few sets of estimates of the same topics."""
    fits = {name: other_last(part) for name, part in table.groupby("fit", sort=False)}
    refuse_beyond(len(_MARKERS), len(fits), "fits in one figure", "Draw fewer at a time.")
    rows = Rows.of(topic_names(next(iter(fits.values()))), 0.08 + 0.1 * len(fits))
    page = new_page(table, "Topic shares side by side", 0.3 + rows.height + AXIS, sources(table))
    axes, markers = rows.panel(page, rows.left, WIDTH - 2.1, "Share", 0.3), dict(zip(fits, _MARKERS, strict=False))
    widths = rows.panel(page, WIDTH - 1.7, WIDTH - 0.3, "Width of the interval", 0.3)
    for place, (name, marker) in enumerate(markers.items()):
        part, heights = fits[name], np.arange(len(rows.labels)) + 0.8 * (place + 0.5) / len(fits) - 0.4
        dots(axes, heights, part, marker=marker)
        width = part["upper"] - part["lower"]
        dots(widths, heights, part.assign(share=width, lower=0, upper=width), marker=marker)
    widths.set_xlim(0, None)
    axes.set_xlim(0, min(1.05 * table["upper"].max(), 1))
    handles = [Line2D([], [], color=INK, marker=marker, markersize=4, linestyle="") for marker in markers.values()]
    key(page, rows.left, handles, list(markers), across=len(markers))
    rows.label(page, 0.3)
    return page


@drawing
def draw_composition(table: pd.DataFrame) -> Page:
    """The table of `side_by_side`, for fits whose topics differ: each is a bar, split into its topics."""
    fits = {name: other_last(part) for name, part in table.groupby("fit", sort=False)}
    rows = Rows.of(list(fits), 0.34)
    note = "A bar's parts are its fit's topics by falling share. They are not the same topics from bar to bar."
    if (table["topic"] == 0).any():
        note += ' The white part is "other".'
    page = new_page(table, "How each fit divides the answers", rows.height + AXIS, note)
    axes = rows.panel(page, rows.left, WIDTH - 0.95, "Share")
    for row, part in enumerate(fits.values()):
        shares, named = part["share"].to_numpy(), part["topic"].to_numpy() > 0
        shades = np.where(named[:, None], sns.light_palette(INK, len(part) + 2, reverse=True)[: len(part)], 1)
        edges = np.where(named, "white", MUTED)
        bars = axes.barh(row, shares, 0.7, shares.cumsum() - shares, color=shades, edgecolor=edges, linewidth=0.6)
        for bar, share, shade, is_named in zip(bars, shares, shades, named, strict=True):
            if share >= (0.05 if is_named else 0.06):
                text, ink = f"{share:.0%}" if is_named else f"other\n{share:.0%}", "white" if shade[0] < 0.55 else INK
                axes.text(bar.get_x() + share / 2, row, text, color=ink, size=6.5, ha="center", va="center")
    axes.set_xlim(0, 1.002)
    rows.label(page)
    rows.column(page, WIDTH - MARGIN, [counted((part["topic"] > 0).sum(), "topic") for part in fits.values()])
    return page


def _paired_bars(axes: Axes, topics: pd.DataFrame, sides: list[np.ndarray]) -> None:
    """`sides` are two arrays of share, lower, upper and any default interval. The first has solid bars."""
    heights, name = np.arange(len(topics)), axes.get_xlabel()
    for offset, alpha, side in zip((-0.5, 0.5), (0.9, 0.35), sides, strict=True):
        share, lower, upper, *default = side.T
        y, palette = heights + offset * _BAR, dict(zip(heights, colours(topics), strict=True))
        style = {"width": _BAR, "alpha": alpha, "saturation": 1, "errorbar": None, "legend": False}
        sns.barplot(x=share, y=y, hue=heights, palette=palette, orient="y", native_scale=True, ax=axes, **style)
        if default:
            axes.hlines(y, *default, color=INK, linewidth=3, alpha=PALE)
        axes.hlines(y, lower, upper, color=INK, linewidth=0.8)
    most = min(1.05 * np.nanmax(sides), 1)
    axes.set(xlim=(0, most), ylim=(len(topics) - 0.5, -0.5), xlabel=name, ylabel="")


def _bar_key(page: Page, names: list[str]) -> None:
    handles = [Patch(facecolor=INK, alpha=alpha) for alpha in (0.8, 0.3)]
    key(page, MARGIN, handles, [f"First: {names[0]}", f"Second: {names[1]}"])


def _adjustment(table: pd.DataFrame) -> str:
    adjusted = table["adjustment"].iloc[0] != "none"
    return f"The intervals of the differences hold jointly for all {len(table):,}." if adjusted else ""
