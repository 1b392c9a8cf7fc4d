"""The Python that repeats a fit."""

from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any

from surveytopics.analysis.coders import inferences_of, method_named
from surveytopics.analysis.coders.lda import LdaCoder
from surveytopics.analysis.coders.paper import PaperCoder
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.report.methods import anes_study
from surveytopics.preprocess.respondents import Source


def python_for(result: Result) -> str:
    """`...` stands for what the results do not record."""
    run, settings = result.run, result.run.settings
    arguments = _changed(replace(settings, sampling=replace(settings.sampling, cores=None, progress=None)))
    if settings.inference == inferences_of(method_named(settings.method))[0]:
        del arguments["inference"]
    if method_named(settings.method) in (PaperCoder, LdaCoder) and arguments.pop("options", ""):
        arguments |= {name: _code(value) for name, value in settings.options.items()}  # `MoU` has these as keywords
    lines = ["import surveytopics as st"]
    if settings.frame is not None:
        lines.append("from surveytopics.analysis.codebook import Entry")
    sheets = (*result.human_codes.sheets, *result.human_codes.settlements)
    given = {
        "by": list(run.by),
        "coded": list(dict.fromkeys(sheet.name for sheet in sheets if sheet.teaches)),
        "codes": result.coder.facts.get("code_columns"),
    }
    keywords = {name: repr(value) for name, value in given.items() if value}
    if name := result.coder.facts.get("language_model"):
        keywords["llm"] = _call("st.LanguageModel", {"url": "...", "most": str(result.coder.facts["sent"])}, repr(name))
    fitting = _call("fit", keywords, "survey", f"seed={run.seed}")
    if result.coder.facts.get("own_trace"):
        fitting = _call("from_pymc", keywords, "survey", "trace") + "  # your own draws of this model's to_pymc(survey)"
    model = _call("st.HierarchicalMoU" if settings.is_hierarchical else "st.MoU", arguments)
    lines += ["", f"survey = {_survey(result.respondents.source)}", f"fit = {model}.{fitting}"]
    if run.renamed:
        lines.append(f"fit = fit.rename({dict(run.renamed)!r})")
    if checked := list(dict.fromkeys(sheet.name for sheet in sheets if not sheet.teaches)):
        lines.append(f"fit = fit.with_check({', '.join(map(repr, checked))})")
    return "\n".join(lines)


def _survey(source: Source) -> str:
    given = {role: name for role, name in source.columns.items() if name} | dict(source.options)
    arguments, files = {name: _code(value) for name, value in given.items()}, list(source.checksums)
    if files in ([], ["data frame"]):
        return _call("st.Survey", arguments, "frame")
    if len(files) > 1 and anes_study(source) and not source.options.get("join"):
        return "st.load_anes(...).survey  # with the same year, folder and question"
    return _call("st.read_survey", arguments, repr(files[0]))


def _changed(settings: Any) -> dict[str, str]:
    """The fields of a dataclass that are not at their defaults, as code."""
    return {
        field.name: _code(value)
        for field in fields(Settings if isinstance(settings, Settings) else settings)
        if (value := getattr(settings, field.name))
        != (field.default if field.default_factory is MISSING else field.default_factory())
    }


def _code(value: Any) -> str:
    if value is None:
        return "..."
    if is_dataclass(value):
        return _call(f"st.{type(value).__name__}", _changed(value))
    return repr(dict(value) if isinstance(value, Mapping) else value)


def _call(function: str, arguments: Mapping[str, str], *positional: str) -> str:
    return f"{function}({', '.join([*positional, *(f'{name}={code}' for name, code in arguments.items())])})"
