"""From the options of `fit`, which are also the notebooks' parameters, to a model. Unset options are left out."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from surveytopics.analysis.coders import method_named
from surveytopics.analysis.inputs.spelling_table import read_corrections
from surveytopics.analysis.language_model.options import LanguageModel
from surveytopics.api.models import MoU
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.cleaning import Cleaning

type Options = Mapping[str, Any]

PAPER_OPTIONS = ("alpha", "eta", "fixed_variance", "random_variance_prior", "max_words")
_LANGUAGE_MODEL = ("llm_url", "llm_batch", "llm_most")
_CLEANING = {
    "language": "language",
    "min_answers": "min_answers",
    "stop_word": "extra_stop_words",
    "keep_word": "keep_words",
    "nonanswer": "extra_nonanswers",
}


def given(options: Options, *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}


def model_from(options: Options) -> MoU:
    kinds = {name: value.lower() for name, value in given(options, "method", "base", "intervals", "inference").items()}
    return MoU(
        **kinds,
        **given(options, "topics", "codebook", "tone", "fixed", "random", *PAPER_OPTIONS),
        embeddings=embeddings_from(options),
        cleaning=cleaning_from(options, kinds.get("method", MoU.method)),
        sampling=sampling_from(options),
    )


def language_model_from(options: Options, results: Path | None = None) -> LanguageModel | None:
    where = {name.removeprefix("llm_"): value for name, value in given(options, *_LANGUAGE_MODEL).items()}
    if "llm" not in options and not where:
        return None
    return LanguageModel(options.get("llm", ""), **where, results=results)


def embeddings_from(options: Options) -> bool | str | None:
    if options.get("encoder") and options.get("embeddings") is False:
        raise InputError("An encoder is named, but embeddings are switched off. Leave out one of the two.")
    return options.get("encoder") or options.get("embeddings")


def cleaning_from(options: Options, method: str) -> Cleaning:
    changes = {_CLEANING[name]: value for name, value in given(options, *_CLEANING).items()}
    changes |= dict.fromkeys(options.get("skip", ()), False)
    if "spelling" in options:
        changes["corrections"] = read_corrections(options["spelling"])
    return replace(method_named(method).cleaning, **changes)


def sampling_from(options: Options) -> Sampling:
    lengths = given(options, "chains", "draws", "tune", "target_accept")
    return Sampling(**lengths, cores=options.get("workers"), restrict=not options.get("unrestricted"))
