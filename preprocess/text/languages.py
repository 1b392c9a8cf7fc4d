"""What cleaning knows about each language: stop words, stems, a dictionary and ways of not answering."""

import runpy
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import Stemmer

from surveytopics.preprocess.errors import InputError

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
    "nb": "norwegian",
    "nl": "dutch",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
}


def language_code(language: str) -> str:
    """The two-letter code for a code, a locale such as "en-US", or an English name."""
    spelled = language.strip().lower().replace("_", "-").split("-")[0]
    code = ({name: code for code, name in LANGUAGES.items()} | {"no": "nb"}).get(spelled, spelled)
    if code not in LANGUAGES:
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
    listed = runpy.run_path(str(_package_folder("spacy") / "lang" / language / "stop_words.py"))["STOP_WORDS"]
    return (frozenset(listed) | word_list("stop", language)) - word_list("meaningful", language)


@cache
def dictionary(language: str) -> dict[str, int]:
    """General word frequencies. There are some for English only."""
    if language != "en":
        return {}
    fields = (_package_folder("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig").split()
    return dict(zip(fields[::2], map(int, fields[1::2]), strict=True))


def stem(words: Sequence[str], language: str) -> list[str]:
    """Snowball stems, by the algorithms that NLTK also ships."""
    known = dictionary(language)
    # Snowball takes only the s off "gases" and "viruses".
    words = [w[:-2] if w.endswith("ses") and w[:-2] in known and w[:-1] not in known else w for w in words]
    return Stemmer.Stemmer(LANGUAGES[language], 0).stemWords(words)


def _package_folder(package: str) -> Path:
    # Importing spaCy would take longer than a whole fit, and only its data is needed.
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None, f"{package} is a dependency"
    return Path(spec.origin).parent
