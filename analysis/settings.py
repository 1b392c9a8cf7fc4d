"""Everything that describes a model before it meets a survey."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Integral
from os import PathLike

from surveytopics.analysis.codebook import Codebook
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.encoder import ENGLISH_ENCODER

# The first kind of inference is each method's default.
INFERENCE = {"anchored": ("mode", "nuts"), "paper": ("nuts", "mode"), "lda": ("variational", "gibbs")}


@dataclass(frozen=True)
class Settings:
    """
    Parameters
    ----------
    topics
        J, not counting "other", or "auto".
    method
        "anchored", "paper" (the published model and its priors) or "lda".
    weighted
        False ignores the survey's weights, as the paper's comparison does.
    intervals
        "design" follows the sample design. "posterior" ignores it, as the paper does.
    inference
        "mode" or "nuts" for a mixture, and "variational" or "gibbs" for LDA. By default the paper's model is sampled,
        and the others are not.
    language, cleaning
        By default the text is English, and `method="paper"` has the paper's lighter cleaning.
    codebook
        Keywords for some or all topics: a `Codebook` or its file.
    embeddings
        True for the English sentence encoder, or another encoder's Hugging Face name or folder.
    fixed, random
        Covariates of the hierarchical model. "a:b" is an interaction, and "a*b" adds its main effects too.
    variance_per_topic
        Under the paper's priors, gives each topic its own variance of a random effect.
    alpha, eta
        The Dirichlet concentrations of shares and of words, for "paper" (both 1 by default) and "lda".
    """

    topics: int | str = "auto"
    _: KW_ONLY
    method: str = "anchored"
    weighted: bool = True
    intervals: str = "design"
    inference: str = ""
    language: str | None = None
    cleaning: Cleaning | None = None
    codebook: Codebook | str | PathLike[str] | None = None
    embeddings: bool | str = False
    fixed: Sequence[str] = ()
    random: Sequence[str] = ()
    variance_per_topic: bool = False
    alpha: float | None = None
    eta: float | None = None
    sampling: Sampling = field(default_factory=Sampling)

    def __post_init__(self) -> None:
        _require_choice("method", self.method, tuple(INFERENCE))
        tidied = {
            "topics": _number_of_topics(self.topics),
            "inference": self.inference or INFERENCE[self.method][0],
            "fixed": _names(self.fixed),
            "random": _names(self.random),
            "codebook": Codebook.read(self.codebook) if isinstance(self.codebook, str | PathLike) else self.codebook,
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)
        _require_choice("intervals", self.intervals, ("design", "posterior"))
        _require_choice(f"inference for the method {self.method!r}", self.inference, INFERENCE[self.method])
        self._refuse_conflicts()

    def _refuse_conflicts(self) -> None:
        anchored, concentrations = self.method == "anchored", [c for c in (self.alpha, self.eta) if c is not None]
        conflicts = {
            "A codebook and embeddings need the anchored method.": not anchored and (self.codebook or self.embeddings),
            "LDA has no fixed or random effects. Use --by for its groups.": self.method == "lda"
            and self.is_hierarchical,
            "alpha and eta belong to the methods 'paper' and 'lda'.": anchored and concentrations,
            "alpha and eta must be above 0.": not all(0 < value < float("inf") for value in concentrations),
            "variance_per_topic needs the method 'paper', NUTS and a random effect.": self.variance_per_topic
            and not (self.method == "paper" and self.inference == "nuts" and self.random),
            "The default encoder reads English only. Name a multilingual one with --encoder.": self.embeddings is True
            and self.text_cleaning.language != "en",
        }
        for message, applies in conflicts.items():
            if applies:
                raise InputError(message)

    @property
    def is_hierarchical(self) -> bool:
        return bool(self.fixed or self.random)

    @property
    def encoder(self) -> str | None:
        return ENGLISH_ENCODER if self.embeddings is True else self.embeddings or None

    @property
    def text_cleaning(self) -> Cleaning:
        """The cleaning in force. It never removes a codebook's keywords."""
        cleaning = self.cleaning or (Cleaning.paper() if self.method == "paper" else Cleaning())
        cleaning = replace(cleaning, language=self.language or cleaning.language)
        return self.codebook.protected_in(cleaning) if isinstance(self.codebook, Codebook) else cleaning


def _require_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"The {what} is {value!r}, but must be one of: {', '.join(choices)}.")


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
