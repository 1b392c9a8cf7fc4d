"""Everything that describes a model before it meets a survey."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from os import PathLike
from typing import Any

from surveytopics.analysis.codebook import Codebook
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError, require_choice
from surveytopics.preprocess.text.cleaning import Cleaning


@dataclass(frozen=True)
class Settings:
    """Those that every method shares. `MoU` explains each. Their names are the API's keywords, and are stored so."""

    topics: int | str = "auto"
    _: KW_ONLY
    method: str = "themes"
    weighted: bool = True
    base: str = "answered"
    intervals: str = "design"
    inference: str = ""
    language: str | None = None
    cleaning: Cleaning | None = None
    codebook: Codebook | str | PathLike[str] | None = None
    embeddings: bool | str | None = None
    tone: bool = False
    fixed: Sequence[str] = ()
    random: Sequence[str] = ()
    sampling: Sampling = field(default_factory=Sampling)
    options: Mapping[str, Any] = field(default_factory=dict)  # the method's own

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
        require_choice("base", self.base, ("answered", "all"))
        if self.base == "all" and self.is_hierarchical:
            raise InputError("The hierarchical model is of those who answered. Leave out --base all, or its effects.")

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
