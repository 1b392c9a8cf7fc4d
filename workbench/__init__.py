"""Topics and population shares from the open-ended answers of a complex survey."""

from importlib import import_module
from typing import Any

__version__ = "0.6.0"

# This file runs on every import of the package, `--help` included, so each name is loaded when it is first used.
_HOMES = {
    "AwaitingReplies": "analysis.language_model.options",
    "Cleaning": "preprocess.text.cleaning",
    "Codebook": "analysis.codebook",
    "Coder": "analysis.coders.coder",
    "Entry": "analysis.codebook",
    "Fit": "api.fit",
    "HierarchicalMoU": "api.models",
    "InputError": "preprocess.errors",
    "LDA": "api.models",
    "LanguageModel": "analysis.language_model.options",
    "MoU": "api.models",
    "Sampling": "models.nuts.sampling",
    "Scores": "analysis.estimation.evidence",
    "Series": "series.notebook",
    "Survey": "preprocess.survey",
    "Waves": "api.waves",
    "demo_survey": "demo",
    "load": "api.fit",
    "load_anes": "preprocess.anes",
    "paper_simulation": "analysis.studies.paper_simulation",
    "read_corrections": "analysis.inputs.spelling_table",
    "read_survey": "preprocess.survey",
    "side_by_side": "api.fit",
    "synthetic_survey": "preprocess.synthetic",
    "to_latex": "analysis.export.latex",
    "using_workers": "workers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
