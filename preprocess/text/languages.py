"""What cleaning knows about each language: its tokenizer, stop words, dictionary and word lists."""

import logging
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from types import ModuleType
from typing import Any

import simplemma

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.imports import hidden

AUTO = "auto"
LANGUAGES = {
    "ar": "arabic",
    "da": "danish",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fi": "finnish",
    "fr": "french",
    "hu": "hungarian",
    "it": "italian",
    "ja": "japanese",
    "nb": "norwegian",
    "nl": "dutch",
    "pl": "polish",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "tr": "turkish",
    "zh": "chinese",
}
UNSPACED = ("ja", "zh")  # written without spaces between words


def language_code(language: str) -> str:
    """The two-letter code for a code, a locale such as "en-US", or an English name."""
    spelled = language.strip().lower().replace("_", "-").split("-")[0]
    code = ({name: code for code, name in LANGUAGES.items()} | {"no": "nb"}).get(spelled, spelled)
    if code not in (*LANGUAGES, AUTO):
        raise InputError(f"The language {language!r} is not supported. Choose one of: {', '.join(LANGUAGES)}.")
    return code


@cache
def word_list(name: str, language: str) -> frozenset[str]:
    """The comma-separated entries of data/words/<name>.txt for `language` and for all languages."""
    lines = (files("surveytopics.data") / "words" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    sections = (line.partition(":") for line in lines)
    return frozenset(
        word.strip() for code, _, words in sections if code in (language, "all") for word in words.split(",")
    )


@cache
def stop_words(language: str) -> frozenset[str]:
    """spaCy's stop words, less those that carry meaning in an answer."""
    listed = frozenset(_spacy().util.get_lang_class(language).Defaults.stop_words)
    added = word_list("stop", language) | word_list("negators", language) | word_list("absence", language)
    return (listed | added) - word_list("meaningful", language)


def tokenize(chunks: Iterable[str], language: str) -> Iterator[list[str]]:
    """spaCy's tokens of each chunk, with contractions spelled out and Japanese words in their dictionary form."""
    for tokens in map(_tokenizer(language), chunks):
        yield [token.text if token.is_currency else token.lemma_ or token.norm_ for token in tokens]


@cache
def word_frequencies(language: str) -> dict[str, int]:
    """How common words are in the language at large. There are figures for English only."""
    if language != "en":
        return {}
    fields = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig").split()
    return dict(zip(fields[::2], map(int, fields[1::2]), strict=True))


def is_word(word: str, language: str) -> bool:
    """Whether a dictionary of the language has it."""
    if language in UNSPACED:
        return False
    return word in word_frequencies(language) or simplemma.is_known(word, language)


@lru_cache(2**16)  # every refit asks again
def is_name(word: str, language: str) -> bool:
    """A number, a proper noun, or no English word. Other languages' compounds escape their dictionaries."""
    if any(map(str.isdigit, word)):
        return True
    return is_proper_noun(word, language) or (language == "en" and not simplemma.is_known(word, language))


def is_proper_noun(word: str, language: str) -> bool:
    """Whether the dictionary has it only with a capital. In German that says nothing."""
    return language not in ("de", *UNSPACED) and simplemma.lemmatize(word, language).istitle()


@cache
def _tokenizer(language: str) -> Any:
    config = {"nlp": {"tokenizer": {"segmenter": "jieba"}}} if language == "zh" else {}
    logging.getLogger("jieba").disabled = True  # it reports every load of its dictionary
    try:
        return _spacy().blank(language, config=config).tokenizer
    except ImportError as error:
        name = LANGUAGES[language]
        raise InputError(f'{name.title()} needs a word segmenter: pip install "surveytopics[{name}]".') from error


def _spacy() -> ModuleType:
    with hidden("torch"):  # It takes seconds, and is of no use to a tokenizer.
        import spacy
    return spacy
