"""The Python that repeats a fit."""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any

from surveytopics.analysis.report.methods import anes_study
from surveytopics.analysis.result import Result
from surveytopics.analysis.settings import Settings
from surveytopics.preprocess.respondents import Source

# Each of these may quote an answer, name a small group, or be a path on the researcher's machine.
_PRIVATE = (
    *("codebook", "embeddings", "corrections", "extra_nonanswers", "extra_stop_words", "extra_phrases", "keep_words"),
    *("where", "asked", "sheet", "join", "coded", "checked"),
)


def python_for(result: Result, *, public: bool) -> str:
    """`...` stands for what a public report leaves out, and for what the results do not record."""
    run, settings = result.run, result.run.settings
    arguments = _changed(replace(settings, sampling=replace(settings.sampling, cores=None, progress=None)), public)
    if settings.inference == result.coder.inferences[0]:
        del arguments["inference"]
    lines = ["import surveytopics as st"]
    if settings.frame is not None and not public:
        lines.append("from surveytopics.analysis.codebook import Entry")
    by = f", by={list(run.by)!r}" if run.by else ""
    model = _call("st.HierarchicalMoU" if settings.is_hierarchical else "st.MoU", arguments)
    survey = _survey(result.respondents.source, public)
    lines += ["", f"survey = {survey}", f"fit = {model}.fit(survey, seed={run.seed}{by})"]
    if checked := list(dict.fromkeys(sheet.name for sheet in result.people_codes.sheets if not sheet.teaches)):
        lines.append(f"fit = fit.with_check({', '.join(_code('checked', name, public) for name in checked)})")
    return "\n".join(lines)


def _survey(source: Source, public: bool) -> str:
    given = {role: name for role, name in source.columns.items() if name} | dict(source.options)
    arguments, files = {name: _code(name, value, public) for name, value in given.items()}, list(source.checksums)
    if files in ([], ["data frame"]):
        return _call("st.Survey", arguments, "frame")
    if len(files) > 1 and anes_study(source) and not source.options.get("join"):
        return "st.load_anes(...).survey  # with the same year, folder and question"
    return _call("st.read_survey", arguments, "..." if public else repr(files[0]))


def _changed(settings: Any, public: bool) -> dict[str, str]:
    """The fields of a dataclass that are not at their defaults, as code."""
    return {
        field.name: _code(field.name, value, public)
        for field in fields(Settings if isinstance(settings, Settings) else settings)
        if (value := getattr(settings, field.name))
        != (field.default if field.default_factory is MISSING else field.default_factory())
    }


def _code(name: str, value: Any, public: bool) -> str:
    if value is None or (public and name in _PRIVATE and not isinstance(value, bool)):
        return "..."
    if is_dataclass(value):
        return _call(f"st.{type(value).__name__}", _changed(value, public))
    return repr(dict(value) if isinstance(value, Mapping) else value)


def _call(function: str, arguments: Mapping[str, str], *positional: str) -> str:
    return f"{function}({', '.join([*positional, *(f'{name}={code}' for name, code in arguments.items())])})"
