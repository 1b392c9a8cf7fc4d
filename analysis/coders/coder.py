"""A coder: a fitted method that scores answers against a code frame. `coders/` holds the ones that come built in."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.prose import Writing
from surveytopics.analysis.codings.predictions import Predictions
from surveytopics.analysis.estimation.evidence import Evidence, main_topics
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.predictive import Generative
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.cleaning import Cleaning

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

type Stored = Mapping[str, Any]  # arrays, JSON values, and further mappings of them

CODERS: dict[str, type["Coder"]] = {}
# The `other_note` of the coders whose frame is people's.
NO_CODE_APPLIES = (
    "These are the answers to which no code applies. They are not one opinion, and they stay in the total."
)


@dataclass(frozen=True, eq=False)
class Coder(ABC):
    """The base of every method. A subclass needs a `name`, `fit`, `score` and `describe`, and is then a `method`.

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
    path: pd.DataFrame | None = field(default=None, kw_only=True)  # what was seen on the way to the number of topics
    draws: "xr.DataTree | None" = field(default=None, kw_only=True)
    word_bounds: np.ndarray | None = field(default=None, kw_only=True)  # (2, topics, words), the central 95%

    name: ClassVar[str]
    takes: ClassVar[tuple[str, ...]] = ("codebook", "fixed", "random")  # of the settings that not every method has
    inferences: ClassVar[tuple[str, ...]] = ("mode",)  # the first is the default
    cleaning: ClassVar[Cleaning] = Cleaning()
    has_other: ClassVar[bool] = True  # if so, topic 0 comes first in every array; if not, answers need words
    paper_priors: ClassVar[bool] = False  # for the effects of covariates
    finds_topics: ClassVar[bool] = True  # if not, the codes are people's, and there is no search to repeat
    coded_by: ClassVar[str] = "machine"  # what the tables say of their source, or "elsewhere"
    quick_to_refit: ClassVar[bool] = False  # if so, stability is measured unasked
    frame_repeats_fit: ClassVar[bool] = False  # whether a fit with its own frame as the codebook gives it again
    reviewable: ClassVar[bool] = False  # whether the review page can edit its frame and teach it
    # The report's words for what differs between methods.
    share_of: ClassVar[str] = "those who answered"
    other_note: ClassVar[str] = (
        "These are the answers that fit no topic: rare subjects, and answers that say little. They are not one "
        "opinion, and they stay in the total."
    )
    share_note: ClassVar[str] = ""
    mention_note: ClassVar[str] = "An answer mentions its main topic, and any other that the coder finds in it."

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            CODERS[cls.name] = cls

    @classmethod
    def for_settings(cls, settings: Settings) -> type["Coder"]:
        """The class that carries these settings out. It refuses any that conflict."""
        return cls

    @classmethod
    def prepare(cls, settings: Settings, answers: Answers, stages: Stages) -> Answers:
        """Add any costly `features` that every fit of these answers can share."""
        return answers

    @classmethod
    @abstractmethod
    def fit(cls, settings: Settings, answers: Answers, seed: int) -> Self:
        """Learn from the answers. Checks of stability call this on parts of them."""

    def finish(
        self, settings: Settings, answers: Answers, regressors: Regressors | None, seed: int, stages: Stages
    ) -> Self:
        """Do what those checks can do without, such as sampling, ranking the topics and labelling them."""
        return self

    @abstractmethod
    def score(self, answers: Answers) -> Evidence:
        """What the coder says of any answers. `Scores` is the simplest kind."""

    @abstractmethod
    def describe(self, writing: Writing) -> str:
        """This method's sentences of the methods paragraph."""

    def predictions(self, answers: Answers) -> Predictions | None:
        """For the fit's own answers, if the coder learnt from people's codes of some of them."""
        return None

    def with_encoder_in(self, folder: str) -> Self:
        """The same coder, which reads its sentence encoder from a copy, if it has one."""
        return self

    def stored(self) -> Stored:
        """What `restored` needs, besides this class's own fields."""
        return {}

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        """The coder that gave `stored`. `common` holds this class's own fields."""
        return cls(**stored, **common)

    def kept_features(self, answers: Answers) -> Stored:
        """Arrays by answer that are costly to work out. They are saved, and come back as `answers.features`."""
        return {}

    @property
    def diagnostics(self) -> dict[str, Any]:
        """The facts about the fitting, with a `verdict` in words."""
        return {"verdict": "", **self.facts}

    def word_probabilities(self, answers: Answers) -> np.ndarray:
        """(topics, words): by default, the frequencies of the words in each topic's answers."""
        topics, main = len(self.frame.entries) + self.has_other, main_topics(self.score(answers).probabilities())
        by_topic = csr_array((answers.weights, (main, np.arange(len(main)))), (topics, len(main)))
        counts = (by_topic @ answers.corpus.counts).toarray()
        return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)

    def held_out(self, answers: Answers, tested: np.ndarray, seed: int) -> float:
        """The weighted log chance of the words of the `tested` answers, which the fit did not see."""
        return np.nan

    def reordered(self, order: np.ndarray) -> Self:
        """The same coder with its topics renumbered. `order` lists their positions, and leaves "other" first."""
        raise InputError(f"The topics of the method {self.name!r} cannot be renumbered.")

    def to_pymc(self, settings: Settings, answers: Answers, regressors: Regressors | None) -> "pm.Model":
        """The PyMC model of these answers."""
        raise InputError(f"The method {self.name!r} is fitted without PyMC.")

    def generative_model(self, settings: Settings, answers: Answers, regressors: Regressors | None) -> Generative:
        """The model with the draws of all its parameters, for cross-validation and predictive checks."""
        raise InputError(f'This check needs method="paper", and the method of this fit is {self.name!r}.')
