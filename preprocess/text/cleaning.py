"""The settings of text cleaning."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.languages import language_code


@dataclass(frozen=True)
class Cleaning:
    """How answers become words. Each step can be switched off, and each word list extended."""

    language: str = "en"
    repair_accents: bool = True
    remove_marks: bool = True  # HTML tags, redactions and interviewers' probes
    remove_numbers: bool = True
    nonanswers: bool = True
    extra_nonanswers: tuple[str, ...] = ()
    stop_words: bool = True
    filler: bool = True  # words that frame an answer, such as "think" and "problem"
    extra_stop_words: tuple[str, ...] = ()
    keep_words: tuple[str, ...] = ()  # never removed, respelled or pruned
    spelling: bool = True
    corrections: Mapping[str, str] = field(default_factory=dict)  # these overrule the automatic ones
    families: bool = True
    phrases: bool = True
    extra_phrases: tuple[str, ...] = ()
    min_answers: int = 1  # prune words found in fewer answers than this
    max_share: float = 1.0  # prune words found in more than this share of the answers
    oov: bool = False  # count rare and unseen words as one out-of-vocabulary term
    negation: bool = True  # "not safe" is a term of its own
    nothing: bool = True  # "none", "nope" and "nothing" are one answer
    keywords: tuple[str, ...] = ()  # a codebook's, each of which is read as one term

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", language_code(self.language))
        for name in ("extra_nonanswers", "extra_stop_words", "keep_words", "extra_phrases", "keywords"):
            words = getattr(self, name)
            listed = [words] if isinstance(words, str) else words
            object.__setattr__(self, name, tuple(word.strip().lower() for word in listed))
        if self.min_answers < 1 or not 0 < self.max_share <= 1:
            raise InputError("min_answers must be at least 1, and max_share above 0 and at most 1.")

    @property
    def negates(self) -> bool:
        """Where stop words are kept, "not" is a word like any other."""
        return self.negation and self.stop_words

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The paper's lighter cleaning: stop words, punctuation, numbers and spelling."""
        return replace(cls(filler=False, families=False, phrases=False, negation=False, nothing=False), **changes)
