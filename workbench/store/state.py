"""Format 2: a result as named arrays and JSON values. The names written here are the format, not any class's fields."""

from dataclasses import asdict, fields, replace
from typing import TYPE_CHECKING, Any

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.coder import CODERS, Stored
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.estimation.covariates import Covariates
from surveytopics.analysis.estimation.hierarchy import Regression
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.result import Result, Run
from surveytopics.models.logit.prevalence import Prevalence
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.store.corpus import restored_corpus, stored_corpus
from surveytopics.store.respondents import restored_respondents, stored_respondents

if TYPE_CHECKING:
    import xarray as xr


def stored_result(result: Result) -> Stored:
    """All but the draws and the seconds."""
    run, coder = result.run, result.coder
    return {
        "settings": stored_settings(run.settings),
        "seed": run.seed,
        "by": run.by,
        "command": run.command,
        "renamed": list(run.renamed.items()),
        "stability": run.stability,
        "topic_choice": run.topic_choice,
        "respondents": stored_respondents(result.respondents),
        "corpus": stored_corpus(result.answers.corpus),
        "features": coder.kept_features(result.answers),
        "coder": coder.name,
        "frame": _stored_frame(coder.frame),
        "parameters": coder.stored(),
        "diagnostics": coder.diagnostics,
        "topic_path": coder.path,
        "word_bounds": coder.word_bounds,
        "regression": result.regression and _stored_regression(result.regression),
        "people_codes": result.human_codes.record(),
    }


def restored_result(stored: Stored, draws: "xr.DataTree | None", seconds: dict[str, float]) -> Result:
    if stored["coder"] not in CODERS:
        raise InputError(f"These results are of the method {stored['coder']!r}. Define or import its Coder first.")
    settings, people = _restored_settings(stored["settings"]), restored_respondents(stored["respondents"])
    answers = Answers.of(people, restored_corpus(stored["corpus"]), settings.weighted)
    coder = CODERS[stored["coder"]].restored(
        stored["parameters"],
        frame=_restored_frame(stored["frame"]),
        facts=stored["diagnostics"],
        path=stored["topic_path"],
        draws=draws,
        word_bounds=stored["word_bounds"],
    )
    by, tables = tuple(stored["by"]), (stored["stability"], stored["topic_choice"])
    run = Run(settings, stored["seed"], by, stored["command"], seconds, *tables, dict(stored.get("renamed", ())))
    regression = stored["regression"] and _restored_regression(stored["regression"])
    human_codes = HumanCodes.from_record(stored["people_codes"]) if "people_codes" in stored else HumanCodes()
    return Result(run, people, replace(answers, features=stored["features"]), coder, regression, human_codes)


def stored_settings(settings: Settings) -> dict[str, Any]:
    """By the API's keywords, which released programs already fix."""
    sampling = settings.sampling
    return {field.name: getattr(settings, field.name) for field in fields(Settings)} | {
        "cleaning": settings.cleaning and asdict(settings.cleaning),
        "codebook": settings.frame and _stored_frame(settings.frame),
        "sampling": {field.name: getattr(sampling, field.name) for field in fields(sampling) if field.compare},
    }


def _restored_settings(stored: Stored) -> Settings:
    parts = {
        "cleaning": stored["cleaning"] and Cleaning(**stored["cleaning"]),
        "codebook": stored["codebook"] and _restored_frame(stored["codebook"]),
        "sampling": Sampling(**stored["sampling"]),
    }
    return Settings(**{**stored, **parts})


def _stored_frame(frame: Codebook) -> Stored:
    names = ("label", "keywords", "related", "net", "description", "id", "former", "vectors", "origin", "automatic")
    rows = [
        (e.label, e.keywords, e.related, e.net, e.description, e.id, e.former, e.vectors, e.origin, e.automatic)
        for e in frame.entries
    ]
    return {"entries": [dict(zip(names, row, strict=True)) for row in rows], "complete": frame.complete}


def _restored_frame(stored: Stored) -> Codebook:
    entries = [
        Entry(
            e["label"],
            tuple(e["keywords"]),
            tuple(e["related"]),
            e["net"],
            e["description"],
            e["id"],
            tuple(e["former"]),
            tuple(e.get("vectors", ())),
            e.get("origin", ""),
            e["automatic"],
        )
        for e in stored["entries"]
    ]
    return Codebook(tuple(entries), stored["complete"])


def _stored_regression(regression: Regression) -> Stored:
    covariates, mode = regression.covariates, regression.mode
    return {
        "terms": covariates.terms,
        "random": covariates.random,
        "levels": covariates.levels,
        "scales": covariates.scales,
        "mode": mode.coefficients,
        "precisions": mode.precisions,
        "random_sd": mode.random_sd,
        "coefficients": regression.coefficients,
        "weights": regression.weights,
    }


def _restored_regression(stored: Stored) -> Regression:
    covariates = Covariates(stored["terms"], stored["random"], stored["levels"], stored["scales"])
    mode = Prevalence(stored["mode"], stored["precisions"], stored["random_sd"])
    return Regression(covariates, mode, stored["coefficients"], stored["weights"])
