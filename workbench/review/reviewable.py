"""Which fits and frames the page can work with."""

from dataclasses import replace

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders import method_for
from surveytopics.analysis.coders.anchored import AnchoredCoder, AnchoredMixture
from surveytopics.analysis.coders.given import GivenCodes
from surveytopics.analysis.coders.layered import LayeredCoder
from surveytopics.analysis.coders.taught import TaughtCoder
from surveytopics.analysis.coders.themes import ThemeCoder
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed


def require_reviewable(result: Result) -> None:
    coder = result.coder.underlying
    if isinstance(coder, GivenCodes):
        raise InputError(
            "These results count codes that were made elsewhere, so they have no coder to shape or teach. To review "
            "those codes, fit again with some of your own in --coded."
        )
    if not isinstance(coder, ThemeCoder | AnchoredMixture | TaughtCoder | LayeredCoder):
        raise InputError(
            f"These results are of the method {coder.name!r}, whose topics cannot be edited or taught. Fit the "
            "survey with the default method, or with --no-embeddings, and review that."
        )


def has_given_codes(result: Result) -> bool:
    """Whether they are a language model's or another tool's, which the page cannot have made again."""
    return isinstance(result.coder.underlying, LayeredCoder)


def settings_under(frame: Codebook, stored: Result) -> Settings:
    """The stored fit's, with the page's frame in the place of any search."""
    return replace(stored.run.settings, topics="auto", codebook=frame, inference="mode")


def require_applicable(settings: Settings, frame: Codebook) -> None:
    """Before anyone has taught."""
    bare = [entry.label for entry in frame.underlying.entries if not entry.keywords]
    if bare and method_for(settings) is AnchoredCoder:
        raise InputError(f"This fit reads words alone, so {listed(bare)} needs at least one keyword.")
