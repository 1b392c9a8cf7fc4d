"""A coder scores answers against a code frame. One that has a `fit` is a method, which `MoU(method=...)` can name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.prose import Prose, Wording
from surveytopics.analysis.codings.division import Division
from surveytopics.analysis.estimation.evidence import Evidence
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.preprocess.text.cleaning import Cleaning

type Stored = Mapping[str, Any]  # arrays, JSON values, and further mappings of them

CODERS: dict[str, type["Coder"]] = {}


@dataclass(frozen=True, eq=False)
class Coder(ABC):
    """The base of every method. A subclass needs a `name`, `fit`, `score` and `describe`, and is then a `method`.

    The class method `fit(settings, answers, seed)` learns from the answers to all the questions. `options` names any
    settings of the method's own, with their defaults: `MoU(options=...)` sets them, and `settings.options` has them.

    Parameters
    ----------
    frame
        The codes, in the order of their numbers.

    Examples
    --------
    >>> class ByLength(st.Coder):
    ...     name = "length"
    ...
    ...     @classmethod
    ...     def fit(cls, settings, answers, seed):
    ...         return cls(st.Codebook.from_keywords({"long": []}))
    ...
    ...     def score(self, answers):
    ...         long = answers.texts.str.len().to_numpy() > 20
    ...         return st.Scores(np.column_stack([~long, long]))
    ...
    ...     def describe(self, writing):
    ...         return "Answers were coded by their length."
    >>> table = st.MoU(method="length").fit(survey).shares(by="party")
    """

    frame: Codebook
    facts: Mapping[str, Any] = field(default_factory=dict, kw_only=True)  # about the fitting, as JSON

    name: ClassVar[str]
    fit: ClassVar[Callable[..., "Coder"]]
    options: ClassVar[Mapping[str, Any]] = {}
    takes: ClassVar[tuple[str, ...]] = ("codebook", "fixed", "random")  # of the shared settings that some lack
    cleaning: ClassVar[Cleaning] = Cleaning()
    has_other: ClassVar[bool] = True  # if so, topic 0 comes first in every array; if not, answers need words
    finds_topics: ClassVar[bool] = True  # if not, the codes are people's, and there is no search to repeat
    wording: ClassVar[Wording] = Wording()

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            CODERS[cls.name] = cls

    @abstractmethod
    def score(self, answers: Answers) -> Evidence:
        """What the coder says of the answers to one question. `Scores` is the simplest kind."""

    @abstractmethod
    def describe(self, writing: Prose) -> str:
        """This method's sentences of the methods paragraph."""

    @property
    def division(self) -> Division | None:
        """Who coded what, if a language model had a part. The wording's `coded_by` is then its `of_union()`."""
        return None

    @property
    def underlying(self) -> "Coder":
        """The coder of the frame's codes that are not derived."""
        return self

    @property
    def for_new_answers(self) -> "Coder":
        """The coder whose work `score` is."""
        return self

    def stored(self) -> Stored:
        """What `restored` needs, besides the frame and the facts."""
        return {}

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        """The coder that gave `stored`. `common` holds the frame and the facts."""
        return cls(**stored, **common)

    @property
    def diagnostics(self) -> dict[str, Any]:
        """The facts about the fitting, with a `verdict` in words."""
        return {"verdict": "", **self.facts}
