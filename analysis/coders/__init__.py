"""One module for each coder. Importing one that has a `fit` makes its name a `method`."""

from dataclasses import replace

from surveytopics.analysis.coders import derived, embedded, given, layered, lda, paper, taught  # noqa: F401
from surveytopics.analysis.coders.anchored import AnchoredCoder
from surveytopics.analysis.coders.coder import CODERS, Coder
from surveytopics.analysis.coders.themes import ThemeCoder, needs_encoder
from surveytopics.analysis.coders.topic_model import TopicModel
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.preprocess.errors import InputError, require_choice

_NOT_SHARED_BY_ALL = ("codebook", "embeddings", "fixed", "random")


def methods() -> dict[str, type[Coder]]:
    return {name: coder for name, coder in CODERS.items() if hasattr(coder, "fit")}


def method_named(name: str) -> type[Coder]:
    require_choice("method", name, list(methods()))
    return CODERS[name]


def inferences_of(method: type[Coder]) -> tuple[str, ...]:
    """The first is the default."""
    return method.inferences if issubclass(method, TopicModel) else ("mode",)


def method_for(settings: Settings) -> type[Coder]:
    """The class that carries the settings out. Here alone is it decided whether meaning or words give the codes."""
    method, frame = method_named(settings.method), settings.frame and settings.frame.underlying
    if method not in (ThemeCoder, AnchoredCoder):
        return method
    if settings.embeddings is not None:
        return ThemeCoder if settings.embeddings else AnchoredCoder
    keywords_alone = frame and not needs_encoder(frame) and not any(entry.description for entry in frame.entries)
    return AnchoredCoder if keywords_alone else method


def refuse_unused(settings: Settings) -> None:
    """A setting that the method would ignore is a mistake."""
    method = method_named(settings.method)
    for name in [*(name for name in _NOT_SHARED_BY_ALL if getattr(settings, name)), *settings.options]:
        if name not in (*method.takes, *method.options):
            others = [other.name for other in methods().values() if name in (*other.takes, *other.options)]
            elsewhere = f" These methods have: {', '.join(others)}." if others else ""
            raise InputError(f"The method {method.name!r} has no setting `{name}`.{elsewhere}")
    require_choice(f"inference for the method {method.name!r}", settings.inference, inferences_of(method))
    if issubclass(method, TopicModel):
        method.refuse_wrong_options(settings)


def searched(settings: Settings, answers: Answers, seed: int) -> Coder:
    """The method's fit, before any sampling or labelling."""
    method = method_for(settings)
    return method.fit(replace(settings, options={**method.options, **settings.options}), answers, seed)
