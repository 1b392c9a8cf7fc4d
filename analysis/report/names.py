"""Which of the answers' words may name a private person.

No list of people decides it. A word is a name if the answers or the dictionary treat it as one. A public figure is
named by many, and needs no introduction. Someone whom few name, or whom people introduce by a title, is private.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import simplemma

from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS
from surveytopics.preprocess.text.languages import UNSPACED, stop_words, word_list
from surveytopics.preprocess.text.lexicon import Lexicon
from surveytopics.preprocess.text.tokens import Tokens

MANY_RESPONDENTS = 20
_TITLED_NAME, _TITLED_WORD = 0.2, 0.5  # of its uses follow a title, for a word that looks like a name and for any
_CAPITALISED_NOUNS = ("de",)
_EXAMINED_TEXTS = 50_000


class Names(NamedTuple):
    private: set[str]  # in lower case
    titled: set[str]  # those of them that people introduce by a title


def private_names(texts: pa.Array, tokens: Tokens, repeats: np.ndarray, users: np.ndarray, lexicon: Lexicon) -> Names:
    """`tokens` are those of the distinct `texts`, each given by `repeats` respondents. `users` counts each word's."""
    language, words = lexicon.cleaning.language, np.array([word.lower() for word in tokens.words], object)
    titles, stopped = word_list("titles", language), stop_words(language)
    is_plain = np.array([word in titles or word in stopped or not word.isalpha() for word in words], bool)
    is_title = np.array([word in titles for word in words], bool)[tokens.ids]
    follows = np.diff(tokens.texts(), prepend=-1) == 0
    after_title = follows & np.roll(is_title, 1)

    # Rare words are withheld anyway, unless the researcher's own label has one.
    asked = ~is_plain & ((users >= FEWEST_RESPONDENTS) | (np.bincount(tokens.ids[after_title], None, len(words)) > 0))
    cases = _cases(texts)
    is_name = np.zeros(len(words), bool)
    is_name[asked] = [_looks_like_name(lexicon.corrections.get(word, word), cases, language) for word in words[asked]]

    after_title |= follows & np.roll(after_title & is_name[tokens.ids], 1) & is_name[tokens.ids]  # a surname
    uses = np.repeat(repeats, np.diff(tokens.starts))
    share = np.bincount(tokens.ids, uses * after_title, len(words)) / np.maximum(tokens.frequencies(repeats), 1)
    titled = asked & np.where(is_name, share >= _TITLED_NAME, (share >= _TITLED_WORD) & (users >= FEWEST_RESPONDENTS))
    private = set(words[titled | (is_name & (users < MANY_RESPONDENTS))])
    # A misspelling goes with the word that it stands for.
    meant = dict(zip(words, users, strict=True))
    public = {word for word in private if meant.get(lexicon.corrections.get(word), 0) >= MANY_RESPONDENTS}
    private = (private - public) | {word for word, right in lexicon.corrections.items() if right in private}
    return Names(private, set(words[titled]))


def may_be_names(words: list[str], texts: pa.Array, language: str) -> list[bool]:
    """For words that few people used, where a single capital within a sentence is all that there is to go by."""
    cases = _cases(texts)
    only_capitalised = (cases[word.title()] > 0 == cases[word] and language not in _CAPITALISED_NOUNS for word in words)
    return [once or _looks_like_name(word, cases, language) for word, once in zip(words, only_capitalised, strict=True)]


def _looks_like_name(word: str, cases: Counter[str], language: str) -> bool:
    if language in UNSPACED:
        return False
    lower, capital, acronym = (cases[form] for form in (word, word.title(), word.upper()))
    if acronym > lower + capital:
        return False
    if not simplemma.is_known(word, language):
        return True
    if language in _CAPITALISED_NOUNS:
        return False
    return simplemma.lemmatize(word, language).istitle() or capital > max(lower, 1)


def _cases(texts: pa.Array) -> Counter[str]:
    """How words are written within sentences, in answers that are not in capitals throughout."""
    sample = pd.Series(texts.sort()[:: 1 + len(texts) // _EXAMINED_TEXTS].to_pylist(), dtype=object)
    within = sample[~sample.str.isupper()].str.findall(r"(?<=[^\W\d] )[^\W\d]+")
    return Counter(word for words in within for word in words)
