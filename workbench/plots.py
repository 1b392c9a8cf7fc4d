"""The figure twin of each of a fit's tables."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from surveytopics.analysis import figures
from surveytopics.analysis.checks import topic_number as choosing
from surveytopics.analysis.result import Result

if TYPE_CHECKING:
    from surveytopics.analysis.figures.style import Page


def _twin(method: str, draw: str, shown: Callable[[Any, Any], pd.DataFrame] | None = None) -> Callable[..., "Page"]:
    """`shown` turns the fit and the method's answer into the table to draw, if that answer is not the table."""

    def plot(fit: Result, *arguments: Any, **options: Any) -> "Page":
        from surveytopics.analysis.figures.summary import cautioned

        answer = getattr(fit, method)(*arguments, **options)
        page = getattr(figures, draw)(cautioned(fit, shown(fit, answer) if shown else answer))
        page.asked_of = fit, method, arguments, options
        return page

    plot.__doc__ = f"Draw the table of `{method}`, which takes the same arguments. The figure's `table` holds it."
    return plot


def _with_shares(fit: Any, words: pd.DataFrame) -> pd.DataFrame:
    columns = fit.shares()[["topic", "share", "lower", "upper", "estimator", "interval"]]
    table = words.merge(columns.rename(columns={"lower": "share_lower", "upper": "share_upper"}), on="topic")
    table.attrs = words.attrs
    return table


class Plots:
    """Each gives a matplotlib Figure, which shows in Jupyter and has `savefig`."""

    plot_shares = _twin("shares", "draw_shares")
    plot_group_shares = _twin("group_shares", "draw_shares")
    plot_compare = _twin("compare", "draw_comparison")
    plot_pairwise = _twin("pairwise", "draw_pairwise")
    plot_test = _twin("test", "draw_test")
    plot_weight_effects = _twin("weight_effects", "draw_comparison")
    plot_small_areas = _twin("small_areas", "draw_small_areas")
    plot_mentions = _twin("mentions", "draw_mentions")
    plot_compare_waves = _twin("compare_waves", "draw_comparison")

    plot_top_words = _twin("top_words", "draw_top_words", _with_shares)
    plot_stability = _twin("stability", "draw_stability")
    plot_validate = _twin("validate", "draw_validation", lambda _, validation: validation.table)
    plot_trace = _twin("trace", "draw_trace")
    plot_match_refit = _twin("match_refit", "draw_refit")


class TopicChoice(choosing.TopicChoice):
    def plot(self) -> "Page":
        """Draw each measure against the number of topics."""
        return figures.draw_topic_choice(self.table)
