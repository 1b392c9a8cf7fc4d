"""Figures. Each draws a table and computes nothing."""

from importlib import import_module
from typing import Any

# The report needs only the palette, and a default fit no seaborn, so each module is loaded when it is first used.
_MODULES = {
    "areas": ["draw_small_areas"],
    "checks": ["draw_simulation", "draw_stability", "draw_trace", "draw_validation"],
    "choice": ["draw_topic_choice"],
    "differences": [
        f"draw_{kind}" for kind in ("comparison", "composition", "pairwise", "refit", "side_by_side", "test")
    ],
    "effects": ["draw_coefficients", "draw_marginal_effects"],
    "predictive": ["draw_predictive_check"],
    "shares": ["draw_mentions", "draw_shares"],
    "style": ["save_figure", "save_png"],
    "textbook": [
        f"draw_{kind}" for kind in ("curves", "histogram", "pairs", "proportions", "topic_correlations", "zipf")
    ],
    "tones": ["draw_praise_and_complaint"],
    "trend": ["draw_trend"],
    "words": ["draw_top_words"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
