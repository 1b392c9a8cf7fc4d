"""A model as users write it: the shared settings, and the built-in methods' own options as keywords beside them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields

import numpy as np

from surveytopics.analysis.coders import inferences_of, method_named, refuse_unused
from surveytopics.analysis.inputs.settings import Settings


@dataclass(frozen=True)
class Model(Settings):
    _: KW_ONLY
    variance_per_topic: bool = False
    alpha: float | Sequence[float] | None = None
    eta: float | None = None
    fixed_variance: float | None = None
    random_variance_prior: tuple[float, float] | None = None
    max_words: int | str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "inference", self.inference or inferences_of(method_named(self.method))[0])
        for name in ("alpha", "eta", "random_variance_prior"):  # as they can be stored and compared
            if np.ndim(value := getattr(self, name)) == 1:
                values = tuple(np.asarray(value).tolist())
                object.__setattr__(self, name, values[0] if len(values) == 1 else values)
        refuse_unused(settings_of(self))


_KEYWORDS = [field.name for field in fields(Model)[len(fields(Settings)) :]]


def settings_of(model: Model) -> Settings:
    """As a coder takes them, with the keywords that were given among the `options`."""
    given = {name: value for name in _KEYWORDS if (value := getattr(model, name)) is not None and value is not False}
    shared = {field.name: getattr(model, field.name) for field in fields(Settings)}
    return Settings(**{**shared, "options": {**model.options, **given}})


def model_of(settings: Settings) -> Model:
    keywords = {name: value for name, value in settings.options.items() if name in _KEYWORDS}
    options = {name: value for name, value in settings.options.items() if name not in keywords}
    return Model(**{**vars(settings), **keywords, "options": options})
