"""A result as named arrays and JSON values. The names written here are the format, not any class's fields.

Format 4 only adds names to format 3. So they are read with `get`, and format 3 needs no migration.
"""

from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.coder import CODERS, Stored
from surveytopics.analysis.coders.tone.coder import ToneCoder
from surveytopics.analysis.coders.topic_model import TopicModel
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.estimation.covariates import Covariates
from surveytopics.analysis.estimation.hierarchy import Regression
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.result import Result, Run, UnscoredColumns
from surveytopics.models.logit.prevalence import Prevalence
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.store.corpus import restored_corpus, stored_corpus
from surveytopics.store.respondents import restored_respondents, stored_respondents
from surveytopics.store.scorings import restored_flags, restored_scoring, stored_flags, stored_scoring

if TYPE_CHECKING:
    import xarray as xr


def stored_result(result: Result) -> Stored:
    """All but the draws and the seconds."""
    run, coder, model = result.run, result.coder, result.topic_model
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
        "scorings": {str(place): stored_scoring(scoring) for place, scoring in enumerate(result.scorings)},
        "unscored": _stored_unscored(result),
        "coder": coder.name,
        "frame": _stored_frame(coder.frame),
        "parameters": coder.stored(),
        "diagnostics": coder.diagnostics,
        "topic_path": model and model.path,
        "word_bounds": model and model.word_bounds,
        "regression": result.regression and _stored_regression(result.regression),
        "people_codes": result.human_codes.record(),
        "tone_coder": result.tone_coder and result.tone_coder.stored(),
        "tones": result.tones,
        "home_gains": result.home_gains,
    }


def restored_result(stored: Stored, draws: "xr.DataTree | None", seconds: dict[str, float]) -> Result:
    if stored["coder"] not in CODERS:
        raise InputError(f"These results are of the method {stored['coder']!r}. Define or import its Coder first.")
    settings, people = _restored_settings(stored["settings"]), restored_respondents(stored["respondents"])
    answers = Answers.of(people, restored_corpus(stored["corpus"]), settings.weighted)
    kind, common = CODERS[stored["coder"]], {"frame": _restored_frame(stored["frame"]), "facts": stored["diagnostics"]}
    if issubclass(kind, TopicModel):
        common |= {"path": stored["topic_path"], "draws": draws, "word_bounds": stored["word_bounds"]}
    by, tables, unscored = tuple(stored["by"]), (stored["stability"], stored["topic_choice"]), stored["unscored"]
    if unscored is not None:
        mentions = unscored["mentions"] and (unscored["rows"], restored_flags(unscored["mentions"]))
        unscored = UnscoredColumns(unscored["texts"], mentions)
    return Result(
        Run(settings, stored["seed"], by, stored["command"], seconds, *tables, dict(stored["renamed"])),
        people,
        answers,
        kind.restored(stored["parameters"], **common),
        list(map(restored_scoring, stored["scorings"].values())),
        stored["regression"] and _restored_regression(stored["regression"]),
        HumanCodes.from_record(stored["people_codes"]),
        unscored=unscored,
        tone_coder=ToneCoder.restored(stored["tone_coder"]) if stored.get("tone_coder") else None,
        tones=stored.get("tones"),
        home_gains=stored.get("home_gains"),
    )


def _stored_unscored(result: Result) -> Stored | None:
    """With what the further columns add to the first one's mentions."""
    if result.unscored is None:
        return None
    coding, counted = result.coding, result.coding.counted_mentions
    mentions = counted.values[:, : len(coding.frame.entries)].copy()
    mentions[np.searchsorted(counted.base.rows, coding.answers.rows)] &= ~coding.mentions
    return {"texts": result.unscored.texts, "rows": counted.base.rows, "mentions": stored_flags(mentions)}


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
    uncounted = {"uncounted": list(map(_stored_entry, frame.uncounted))} if frame.uncounted else {}
    return {"entries": list(map(_stored_entry, frame.entries)), "complete": frame.complete, **uncounted}


def _stored_entry(entry: Entry) -> Stored:
    always = ("label", "keywords", "related", "net", "description", "id", "former", "vectors", "origin", "automatic")
    if_set = ("read_as", "within", "tones", "likeness", "quotes", "joint")
    names = (*always, *(name for name in if_set if getattr(entry, name) not in ("", (), None)))
    return {name: getattr(entry, name) for name in names}


def _restored_frame(stored: Stored) -> Codebook:
    entries, uncounted = (tuple(map(Entry.from_record, stored.get(name, ()))) for name in ("entries", "uncounted"))
    return Codebook(entries, stored["complete"], uncounted)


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
