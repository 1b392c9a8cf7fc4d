"""The Python that repeats a fit."""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any

import numpy as np

from surveytopics.analysis.report.methods import anes_study
from surveytopics.analysis.result import Result
from surveytopics.analysis.settings import Settings

_MAY_QUOTE = ("codebook", "corrections", "extra_nonanswers", "extra_stop_words", "extra_phrases", "keep_words")


def python_for(result: Result, *, public: bool) -> str:
    """In a public report `...` stands for each file, word list and codebook."""
    settings = Settings(**{field.name: getattr(result.settings, field.name) for field in fields(Settings)})
    settings = replace(settings, sampling=replace(settings.sampling, cores=None, progress=None))
    arguments = _changed(settings, public)
    if settings.inference == Settings(method=settings.method).inference:
        del arguments["inference"]
    if public and isinstance(settings.embeddings, str):
        arguments["embeddings"] = "..."
    imports = ["import surveytopics as st"]
    if settings.codebook is not None and not public:
        imports.append("from surveytopics.analysis.codebook import Entry")
    by = f", by={list(result.by)!r}" if result.by else ""
    model = _call("st.HierarchicalMoU" if settings.is_hierarchical else "st.MoU", arguments)
    fit = f"fit = {model}.fit(survey, seed={result.seed}{by})"
    return "\n".join([*imports, "", *_survey(result, public), fit])


def _survey(result: Result, public: bool) -> list[str]:
    people = result.respondents
    design, sources = people.design, list(people.about["sources"])
    options = {role: name for role, name in people.about["columns"].items() if name}
    if design.lonely_psu != "adjust":
        options["lonely_psu"] = design.lonely_psu
    if design.replicates is not None:
        options |= {"replicate_method": design.replicates.method, "mse": design.replicates.around_estimate}
    if people.about["synthetic"]:
        options["synthetic"] = True
    arguments = {name: repr(value) for name, value in options.items()}
    if sources == ["data frame"] or not sources:
        lines = [f"survey = {_call('st.Survey', arguments, 'frame')}"]
    elif len(sources) > 1 and anes_study(result):
        return ["survey = st.load_anes(...).survey  # with the same year, folder and question"]
    else:
        lines = [f"survey = {_call('st.read_survey', arguments, '...' if public else repr(sources[0]))}"]
    unrecorded = {
        "where": np.any(people.status == "outside_domain"),
        "asked": np.any(people.status == "not_asked"),
        "join": len(sources) > 1,
        "sheet": any(note.startswith("Read the sheet") for note in people.about["notes"]),
        "fay or replicate_scales, if you gave them": design.replicates is not None,
    }
    missing = [name for name, used in unrecorded.items() if used]
    return [f"# Add these options as you first gave them: {', '.join(missing)}."] * bool(missing) + lines


def _changed(settings: Any, public: bool) -> dict[str, str]:
    """The fields of a dataclass that are not at their defaults, as code."""
    changed = {}
    for field in fields(settings):
        value = getattr(settings, field.name)
        if value != (field.default if field.default_factory is MISSING else field.default_factory()):
            changed[field.name] = "..." if public and field.name in _MAY_QUOTE else _code(value, public)
    return changed


def _code(value: Any, public: bool) -> str:
    if is_dataclass(value):
        return _call(f"st.{type(value).__name__}", _changed(value, public))
    return repr(dict(value) if isinstance(value, Mapping) else value)


def _call(function: str, arguments: Mapping[str, str], *positional: str) -> str:
    return f"{function}({', '.join([*positional, *(f'{name}={code}' for name, code in arguments.items())])})"
