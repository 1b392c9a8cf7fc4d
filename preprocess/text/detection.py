"""The language of a survey's answers as a whole."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.languages import (
    LANGUAGES,
    UNSPACED,
    is_proper_noun,
    is_word,
    stop_words,
    word_frequencies,
)
from surveytopics.preprocess.text.tokens import as_arrow, find_missing_codes, without_marks

_WORD = r"\b[^\W\d_]{2,}\b"
_READ_ANSWERS, _READ_CHARACTERS = 1_000, 200
_PLAINLY_ENGLISH = 0.8  # of the text is in its dictionary
_SURE, _TRACE = 0.6, 0.03
_SECOND_LANGUAGE = 0.05  # of the answers
_VARIETIES = {"no": "nb", "nn": "nb", "wuu": "zh", "yue": "zh", "ary": "ar", "arz": "ar", "pcm": "en", "zxx": "en"}


def detect_language(texts: pa.Array, repeats: np.ndarray) -> str:
    """The language of distinct `texts`, each given `repeats` times. It is English unless they show otherwise."""
    sample = _sample(texts, repeats)
    words = re.findall(_WORD, sample.lower())
    # A few English nouns or names look much like any other language to a model of letter sequences.
    english = _share(words, lambda word: word in word_frequencies("en"))
    if not words or english >= _PLAINLY_ENGLISH:
        return "en"

    chances: Counter[str] = Counter()
    for code, chance in _identifier().rank(sample):
        chances[_VARIETIES.get(code, code)] += chance
    ((likeliest, chance),) = chances.most_common(1)
    if chance >= _SURE and likeliest in LANGUAGES:
        return likeliest
    # Names and codes in plain letters, with no short words between them, can be counted as they are.
    if chance >= _SURE and _share(words, lambda word: len(word) <= 3 or not word.isascii()) >= _TRACE:
        raise InputError(
            f"The answers seem to be in the language with the ISO code {likeliest!r}, which is not supported. "
            f"Translate them or, if they are in one of these, name it with --language: {', '.join(LANGUAGES)}."
        )
    for code in sorted(LANGUAGES, key=lambda code: -chances[code])[:2]:
        if _share(words, partial(is_word, language=code)) > max(english, 0.5):
            return code
    return "en"


def second_language(texts: Sequence[str], first: str) -> str:
    """The language of a sizeable minority of the answers, if there is one."""
    distinct = as_arrow(texts).dictionary_encode()
    sample = _sample(distinct.dictionary, np.bincount(distinct.indices.to_numpy())).lower()
    answers = [words for answer in sample.split("\n") if (words := re.findall(_WORD, answer))]
    others = [words for words in answers if _share(words, partial(_is_common_word, language=first)) < 0.5]
    if first in UNSPACED or len(others) <= _SECOND_LANGUAGE * len(answers):
        return ""
    code = _identifier().classify("\n".join(map(" ".join, others)))[0]
    if (code := _VARIETIES.get(code, code)) not in LANGUAGES or code == first:
        return ""
    known = [words for words in others if is_in_language(" ".join(words), code, first)]
    # Brands are in many dictionaries, but come without a language's small words.
    is_prose = code in UNSPACED or sum(bool(stop_words(code) & set(words)) for words in known) > len(known) / 5
    return code if is_prose and len(known) > _SECOND_LANGUAGE * len(answers) else ""


def is_in_language(text: str, language: str, rather_than: str) -> bool:
    if language in UNSPACED:
        return not text.isascii()
    words = re.findall(_WORD, text)
    own, other = (_share(words, partial(_is_common_word, language=code)) for code in (language, rather_than))
    return own > max(other, 0.5)


def _is_common_word(word: str, language: str) -> bool:
    if known := word_frequencies(language):
        return word in known
    return is_word(word, language) and not is_proper_noun(word, language)


def _share(words: list[str], test: Callable[[str], bool]) -> float:
    """The share of the text, in bytes, that is words which pass `test`. A Chinese clause is one long word here."""
    sizes = {word: count * len(word.encode()) for word, count in Counter(words).items()}
    return sum(size for word, size in sizes.items() if test(word)) / max(sum(sizes.values()), 1)


def _sample(texts: pa.Array, repeats: np.ndarray) -> str:
    """Answers drawn by their hashes, so that the order of the rows does not matter, and the common ones first."""
    hashes = pd.util.hash_array(texts.to_numpy(zero_copy_only=False), categorize=False)
    drawn = np.argsort(hashes / repeats)[:_READ_ANSWERS]
    drawn = drawn[~find_missing_codes(texts.take(drawn))]
    copies = np.ceil(repeats[drawn] * min(1, _READ_ANSWERS / max(repeats.sum(), 1))).astype(int)
    answers = without_marks(texts.take(np.repeat(drawn, copies))).to_pylist()
    return "\n".join(answer[:_READ_CHARACTERS] for answer in answers)


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
