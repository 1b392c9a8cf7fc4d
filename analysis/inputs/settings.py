"""Everything that describes a model before it meets a survey."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from os import PathLike
from typing import Any

from surveytopics.analysis.codebook import Codebook
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.models.priors import Priors
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError, require_choice
from surveytopics.preprocess.text.cleaning import Cleaning


@dataclass(frozen=True)
class Settings:
    """`MoU` explains each field. Their names are the API's keywords, and are stored as such."""

    topics: int | str = "auto"
    _: KW_ONLY
    method: str = "themes"
    weighted: bool = True
    intervals: str = "design"
    inference: str = ""
    language: str | None = None
    cleaning: Cleaning | None = None
    codebook: Codebook | str | PathLike[str] | None = None
    embeddings: bool | str | None = None
    fixed: Sequence[str] = ()
    random: Sequence[str] = ()
    variance_per_topic: bool = False
    alpha: float | None = None
    eta: float | None = None
    fixed_variance: float | None = None
    random_variance_prior: tuple[float, float] | None = None
    max_words: int | str | None = None
    sampling: Sampling = field(default_factory=Sampling)

    def __post_init__(self) -> None:
        tidied = {
            "topics": _number_of_topics(self.topics),
            "fixed": _names(self.fixed),
            "random": _names(self.random),
            "codebook": Codebook.read(self.codebook) if isinstance(self.codebook, str | PathLike) else self.codebook,
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)
        require_choice("kind of interval", self.intervals, ("design", "posterior"))
        if not all(0 < value < float("inf") for value in (self.alpha, self.eta) if value is not None):
            raise InputError("alpha and eta must be above 0.")

    @property
    def priors(self) -> Priors:
        """Those of the paper's model."""
        shape, scale = self.random_variance_prior or (None, None)
        given: dict[str, Any] = {"alpha": self.alpha, "eta": self.eta, "fixed_variance": self.fixed_variance}
        given |= {"random_shape": shape, "random_scale": scale, "variance_per_topic": self.variance_per_topic}
        return Priors(**{name: value for name, value in given.items() if value is not None})

    @property
    def is_hierarchical(self) -> bool:
        """Whether there are fixed or random effects."""
        return bool(self.fixed or self.random)

    @property
    def frame(self) -> Codebook | None:
        """The codebook that was given."""
        return self.codebook if isinstance(self.codebook, Codebook) else None


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _number_of_topics(topics: object) -> int | str:
    text = str(topics).strip().lower()
    if text == "auto":
        return text
    if not (isinstance(topics, Integral | str) and text.isdecimal() and int(text) >= 1):
        raise InputError(f"The number of topics is {topics!r}, but must be a whole number from 1, or 'auto'.")
    limits.refuse_beyond(limits.MAX_TOPICS, int(text), "topics", "Ask for fewer.")
    return int(text)
