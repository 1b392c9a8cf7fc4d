"""One coder for every wave: the first wave's."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.given import GivenCodes
from surveytopics.analysis.coders.layered import LayeredCoder
from surveytopics.analysis.pipeline.joining import untaught_groups, with_joined
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.pipeline.steps import Pipeline, reader_of
from surveytopics.analysis.tables.prediction import later_wave
from surveytopics.analysis.waves.likeness import cleaning_of, nonanswer_rule
from surveytopics.preprocess.corpus import NONANSWER
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents

_CODERS = {
    "themes": "the local theme coder",
    "anchored": "the local keyword coder",
    "taught": "the local taught coder",
    "given": "codes made elsewhere",
}


def coded_like(first: Result, people: Respondents, **own: Any) -> Result:
    """Other respondents under the first wave's coder and settings, but for their `own`."""
    settings = replace(first.run.settings, **own)
    if isinstance(first.coder, GivenCodes):
        raise InputError(
            "The first wave's codes were made elsewhere, so it cannot code another wave. Fit every wave with --codes "
            "and one --codebook that lists all the codes."
        )
    if not frame_repeats_fit(first):
        return later_wave(replace(first, run=replace(first.run, settings=settings)), people)
    settings = replace(settings, topics="auto", codebook=first.coder.frame, fixed=(), random=(), inference="mode")
    return Pipeline(people, first.run.seed).run(settings)


def under_one_coder(waves: Sequence[Result]) -> list[Result]:
    """A wave keeps its own fit if the first wave's coder would repeat it, so that one frame gives it one number."""
    first, *later = waves
    recoded = [wave if _is_coded_like(first, wave) else _recoded(first, wave) for wave in later]
    groups = untaught_groups(first)
    if not frame_repeats_fit(first) and not isinstance(first.coder, GivenCodes):
        # The later waves are coded without the first's regression, so the first must be too.
        first = _recoded(first, first) if first.regression else first.held_fixed()
    return [with_joined(wave, groups) for wave in (first, *recoded)]


def frame_repeats_fit(result: Result) -> bool:
    return bool(result.topic_model and result.topic_model.frame_repeats_fit)


def same_codes(one: Codebook, two: Codebook) -> bool:
    first, second = ({(e.id, frozenset(e.keywords + e.vectors)) for e in frame.entries} for frame in (one, two))
    return first == second


def coder_name(result: Result) -> str:
    name, facts, reader = result.coder.underlying.name, result.coder.facts, reader_of(result.coder)
    if isinstance(result.coder.underlying, LayeredCoder):
        return f"the language model {facts['language_model']}" if "language_model" in facts else _CODERS["given"]
    if "taught_by" in facts:
        return f"the local coder (taught by {facts['taught_by']})"
    # An encoder without a revision is a folder, whose name is a path on the researcher's machine.
    encoder = f" ({reader.encoder.name})" if reader and reader.encoder.revision else ""
    return _CODERS.get(name, f"the method {name!r}") + encoder


def _is_coded_like(first: Result, wave: Result) -> bool:
    if first.coder.name != wave.coder.name or not same_codes(first.coder.frame, wave.coder.frame):
        return False
    if isinstance(first.coder, GivenCodes) or (wave.coder is first.coder and not wave.is_fitted):
        return True
    # What `likeness` judges, and what a fit adds by itself, may differ.
    apart = {"language": "en", "keywords": (), "answers": (), **nonanswer_rule(first)}
    # A taught coder is more than its frame, and two coders' disagreement would pass for a change.
    return frame_repeats_fit(first) and replace(cleaning_of(first), **apart) == replace(cleaning_of(wave), **apart)


def _recoded(first: Result, wave: Result) -> Result:
    """The wave keeps its own weights, base and non-answers."""
    people, settings = wave.respondents, wave.run.settings
    if nonanswer_rule(first) != nonanswer_rule(wave):
        people = replace(people, main_text=people.main_text.mask(people.status == NONANSWER, ""))
    people = replace(wave, respondents=people).in_every_column
    language = cleaning_of(wave).language
    return coded_like(first, people, weighted=settings.weighted, base=settings.base, language=language)
