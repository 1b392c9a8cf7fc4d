"""From the options of `fit`, which are also the notebooks' parameters, to a model. Unset options are left out."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from surveytopics.analysis.coders import coder_named
from surveytopics.analysis.spelling_table import read_corrections
from surveytopics.api.models import MoU
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.limits import refuse_beyond
from surveytopics.preprocess.text.cleaning import Cleaning

type Options = Mapping[str, Any]

_LONGEST_SAMPLING = {"chains": 100, "draws": 100_000, "tune": 100_000}
_MOST_FACTORS = 12  # a product of n columns has 2^n - 1 terms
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
    refuse_long_products(options.get("fixed", ()))
    kinds = {name: value.lower() for name, value in given(options, "method", "intervals", "inference").items()}
    return MoU(
        **kinds,
        **given(options, "topics", "codebook", "fixed", "random", "alpha", "eta", "max_words"),
        embeddings=embeddings_from(options),
        cleaning=cleaning_from(options, kinds.get("method", MoU.method)),
        sampling=sampling_from(options),
    )


def embeddings_from(options: Options) -> bool | str | None:
    if options.get("encoder") and options.get("embeddings") is False:
        raise InputError("An encoder is named, but embeddings are switched off. Leave out one of the two.")
    return options.get("encoder") or options.get("embeddings")


def cleaning_from(options: Options, method: str) -> Cleaning:
    changes = {_CLEANING[name]: value for name, value in given(options, *_CLEANING).items()}
    changes |= dict.fromkeys(options.get("skip", ()), False)
    if "spelling" in options:
        changes["corrections"] = read_corrections(options["spelling"])
    return replace(coder_named(method).cleaning, **changes)


def sampling_from(options: Options) -> Sampling:
    for name, number in given(options, *_LONGEST_SAMPLING).items():
        refuse_beyond(_LONGEST_SAMPLING[name], number, f"for `{name}`", "Ask for fewer.")
    lengths = given(options, "chains", "draws", "tune", "target_accept")
    return Sampling(**lengths, cores=options.get("workers"), restrict=not options.get("unrestricted"))


def refuse_long_products(terms: Iterable[str]) -> None:
    for term in terms:
        refuse_beyond(_MOST_FACTORS, term.count("*") + 1, "columns joined by *", "Name the interactions with a colon.")
