"""The figure twin of each of a fit's tables."""

from collections.abc import Callable
from inspect import Parameter, getdoc, signature
from typing import TYPE_CHECKING, Any, Concatenate

import pandas as pd

from surveytopics.analysis import figures
from surveytopics.analysis.tables.both_intervals import with_default_intervals
from surveytopics.api.bayesian import BayesianChecks
from surveytopics.api.checking import Checking
from surveytopics.api.estimates import Estimates
from surveytopics.api.listings import Listings
from surveytopics.api.regression import Regressions
from surveytopics.api.tones import Tones

if TYPE_CHECKING:
    from surveytopics.analysis.figures.style import Page

_TOP = "top\n    Draw only this many topics, those with the largest shares. By default all."
_OF_SHARES = (
    *(Estimates.shares, Estimates.group_shares, Estimates.small_areas),
    *(Estimates.compare, Estimates.pairwise, Regressions.marginal_effects),
)


def _twin[**Arguments](
    method: Callable[Concatenate[Any, Arguments], Any],
    draw: str,
    shown: Callable[[Any, Any], pd.DataFrame] | None = None,
) -> Callable[Concatenate[Any, Arguments], "Page"]:
    """`shown` turns the fit and the method's answer into the table to draw, if that answer is not the table."""

    def plot(self: Any, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> "Page":
        answer = _answer(self, method, *arguments, **options)
        page = getattr(figures, draw)(shown(self, answer) if shown else answer)
        page.asked_of = self, method.__name__, arguments, options
        return page

    _name_after(method, plot)
    return plot


def _twin_with_top(method: Callable[..., pd.DataFrame], draw: str) -> Callable[..., "Page"]:
    """A twin that also takes `top`."""

    def plot(self: Any, /, *arguments: Any, top: int | None = None, **options: Any) -> "Page":
        page = getattr(figures, draw)(_answer(self, method, *arguments, **options), top=top)
        page.asked_of = self, method.__name__, arguments, options | ({} if top is None else {"top": int(top)})
        return page

    top = Parameter("top", Parameter.KEYWORD_ONLY, default=None, annotation=int | None)
    _name_after(method, plot, top)
    plot.__doc__ = (plot.__doc__ or "").replace("\n\nExamples\n", f"\n{_TOP}\n\nExamples\n")
    return plot


def _answer(fit: Any, method: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """The paper's posterior intervals of the main topics are drawn with the default ones beside them."""
    answer = method(fit, *arguments, **options)
    has_both = fit.coding.intervals == "posterior" and "returns" in fit.coder.facts
    if not (has_both and method in _OF_SHARES and answer.attrs["measure"] == "main"):
        return answer
    return with_default_intervals(answer, method(fit.with_intervals("design"), *arguments, **options))


def _name_after(method: Callable[..., Any], plot: Callable[..., Any], *further: Parameter) -> None:
    plot.__name__ = plot.__qualname__ = f"plot_{method.__name__}"
    plot.__doc__ = (
        f"A matplotlib Figure of `{method.__name__}`, whose table is the figure's `table`.\n\n{getdoc(method)}"
    )
    parameters = [*signature(method).parameters.values(), *further]
    vars(plot)["__signature__"] = signature(method).replace(parameters=parameters, return_annotation="Figure")


def _with_shares(fit: Estimates, words: pd.DataFrame) -> pd.DataFrame:
    names = "topic", "share", "lower", "upper", "default_lower", "default_upper", "estimator", "interval"
    columns = _answer(fit, Estimates.shares).filter(names)
    table = words.merge(columns.rename(columns={"lower": "share_lower", "upper": "share_upper"}), on="topic")
    table.attrs = words.attrs
    return table


class Plots:
    plot_shares = _twin_with_top(Estimates.shares, "draw_shares")
    plot_group_shares = _twin_with_top(Estimates.group_shares, "draw_shares")
    plot_compare = _twin_with_top(Estimates.compare, "draw_comparison")
    plot_pairwise = _twin_with_top(Estimates.pairwise, "draw_pairwise")
    plot_test = _twin(Estimates.test, "draw_test")
    plot_weight_effects = _twin_with_top(Estimates.weight_effects, "draw_comparison")
    plot_small_areas = _twin_with_top(Estimates.small_areas, "draw_small_areas")
    plot_mentions = _twin_with_top(Estimates.mentions, "draw_mentions")
    plot_praise_and_complaint = _twin_with_top(Tones.praise_and_complaint, "draw_praise_and_complaint")
    plot_compare_waves = _twin_with_top(Estimates.compare_waves, "draw_comparison")
    plot_regress = _twin(Regressions.regress, "draw_coefficients")
    plot_coefficients = _twin(Regressions.coefficients, "draw_coefficients")
    plot_marginal_effects = _twin(Regressions.marginal_effects, "draw_marginal_effects")

    plot_top_words = _twin(Listings.top_words, "draw_top_words", _with_shares)
    plot_stability = _twin(Listings.stability, "draw_stability")
    plot_validate = _twin(Checking.validate, "draw_validation", lambda _, validation: validation.table)
    plot_trace = _twin(Listings.trace, "draw_trace")
    plot_match_refit = _twin(Listings.match_refit, "draw_refit")
    plot_predictive_check = _twin(BayesianChecks.predictive_check, "draw_predictive_check")
