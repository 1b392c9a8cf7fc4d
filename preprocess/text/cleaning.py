"""The settings of text cleaning."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.languages import AUTO, language_code


@dataclass(frozen=True)
class Cleaning:
    """How answers become terms. Each step can be switched off, and each word list extended.

    Parameters
    ----------
    language
        A code such as "de", a locale or an English name. With "auto" it is found from the answers.
    repair_accents, remove_marks, remove_numbers
        Repair garbled accents; remove HTML tags, redactions and interviewers' probes; remove numbers.
    nonanswers, extra_nonanswers
        Leave out "don't know", missing codes and placeholders, and these further texts.
    stop_words, filler, extra_stop_words
        Drop stop words, words that frame an answer ("think", "problem"), and these further words or phrases.
    keep_words
        Words that are never dropped, respelled, pruned or taken for a non-answer.
    spelling, corrections
        Repair slips, and change each word of `corrections` to its value, which overrules the repair.
    families
        Count a word's inflections as one term.
    phrases, extra_phrases
        Join words that mostly occur together, and these phrases.
    min_answers, max_share
        Prune terms that fewer answers hold, or more than this share of them.
    oov
        Count pruned and unseen words as one out-of-vocabulary term.
    negation
        Count "not safe" as a term of its own. This needs `stop_words`.
    nothing
        Count the answers "none", "nope" and "nothing" as one. Keep "yes", numbers and stop words where they are
        what many people answer.
    keywords
        Words and phrases that are each read as one term. A fit adds those of its codebook.
    answers
        Whole texts that are never taken for a non-answer. A fit adds those to which a person gave a code.
    parse_numbers
        Read "twenty-one" as 21, and "1,000" and "2.5" as one number each. A fit turns this on, and keeps numbers, if
        a third of the answers are one.

    Examples
    --------
    >>> cleaned = st.MoU(5, cleaning=st.Cleaning(extra_stop_words=["town hall"], spelling=False)).fit(survey)
    """

    language: str = AUTO
    repair_accents: bool = True
    remove_marks: bool = True
    remove_numbers: bool = True
    nonanswers: bool = True
    extra_nonanswers: tuple[str, ...] = ()
    stop_words: bool = True
    filler: bool = True
    extra_stop_words: tuple[str, ...] = ()
    keep_words: tuple[str, ...] = ()
    spelling: bool = True
    corrections: Mapping[str, str] = field(default_factory=dict)
    families: bool = True
    phrases: bool = True
    extra_phrases: tuple[str, ...] = ()
    min_answers: int = 1
    max_share: float = 1.0
    oov: bool = False
    negation: bool = True
    nothing: bool = True
    keywords: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    parse_numbers: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "language", language_code(self.language))
        for name in ("extra_nonanswers", "extra_stop_words", "keep_words", "extra_phrases", "keywords", "answers"):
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
        """The paper's lighter cleaning: stop words, punctuation, numbers and spelling. Every term is a single word.

        Parameters
        ----------
        **changes
            Any of the settings of `Cleaning`.

        Examples
        --------
        >>> cleaning = st.Cleaning.paper(min_answers=5)
        """
        return replace(cls(filler=False, families=False, phrases=False, negation=False, nothing=False), **changes)
