"""Texts as runs of numbered words, so that later steps work on each distinct word once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.languages import word_list

BREAK = "."  # stands for any punctuation that a phrase cannot span

_REDACTION = r"\[(redact|remov|char\()[^\]]*\]?"
_PROBE = r"\((ae|ao|p|probe|we|wm|tm)\)|[/\\]+ ?(ae|ao|we ?/|wm|tm|pns)\b|[/\\]+ ?(anything|what) else\b"
_CLOSING_REPLY = r"(\pL[^\pL]*)([/\\.]|\s\s)\s*(no|nope|none|nothing( else| more)?|that.?s (it|all)|dk|rf)[^\pL\pN]*$"


@dataclass(frozen=True, eq=False)
class Tokens:
    """Text `t` is `words[ids[starts[t]:starts[t + 1]]]`."""

    ids: np.ndarray
    starts: np.ndarray
    words: list[str]

    def texts(self) -> np.ndarray:
        """The text that each token belongs to."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def frequencies(self, repeats: np.ndarray) -> np.ndarray:
        """How often each word occurs, when each text is given `repeats` times."""
        return np.bincount(self.ids, np.repeat(repeats, np.diff(self.starts)), len(self.words))

    def word_counts(self, repeats: np.ndarray) -> dict[str, float]:
        """The frequencies of the words that occur, by word."""
        counts = zip(self.words, self.frequencies(repeats).tolist(), strict=True)
        return {word: count for word, count in counts if count and word and word != BREAK}

    def keep(self, kept: np.ndarray) -> "Tokens":
        return Tokens(self.ids[kept], np.concatenate([[0], np.cumsum(kept)])[self.starts], self.words)

    def rewrite(self, replacements: dict[str, str]) -> "Tokens":
        """Replace words, each by any number of words."""
        numbers: dict[str, int] = {}
        parts = [
            [numbers.setdefault(part, len(numbers)) for part in replacements.get(word, word).split()]
            for word in self.words
        ]
        pieces = pa.array(parts, pa.large_list(pa.int32())).take(self.ids)
        return Tokens(pieces.flatten().to_numpy(), pieces.offsets.to_numpy()[self.starts], list(numbers))


def normalise(texts: pa.Array, cleaning: Cleaning) -> pa.Array:
    """Lower-case words and BREAKs, separated by spaces."""
    if cleaning.repair_accents:
        texts = _repair_garbled(texts)
    texts = pc.utf8_lower(texts)
    if cleaning.remove_marks:
        texts = _replace(texts, f"{_REDACTION}|{_PROBE}", " . ")
        texts = _replace(texts, _CLOSING_REPLY, r"\1")
    texts = _replace(texts, r"\b([a-z])\.([a-z])\b(?:\.([a-z])\b)?", r"\1\2\3")
    if cleaning.language == "en":
        texts = _replace(texts, r"['’`´]s\b|['’`´]", "")
    texts = _replace(texts, r"[.,;:!?/\\()\[\]|\n。،]+", f" {BREAK} ")
    return pc.utf8_trim_whitespace(_replace(texts, r"[^\pL\pM\pN. ]+", " "))


def split(normalised: pa.Array) -> Tokens:
    lists = pc.utf8_split_whitespace(normalised)
    encoded = lists.flatten().dictionary_encode()
    tokens = Tokens(encoded.indices.to_numpy(), lists.offsets.to_numpy(), encoded.dictionary.to_pylist())
    # Alphabetical numbers make every later tie independent of the order of the rows.
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    return Tokens(np.argsort(order).astype(np.int32)[tokens.ids], tokens.starts, [tokens.words[i] for i in order])


def find_nonanswers(texts: pa.Array, normalised: pa.Array, cleaning: Cleaning) -> np.ndarray:
    """Missing codes such as "-9" or "-8. Don't know", bare punctuation, and the language's ways of not answering."""
    extra = normalise(pa.array(cleaning.extra_nonanswers, pa.large_string()), cleaning).to_pylist()
    phrases = sorted({*word_list("nonanswers", cleaning.language), *extra} - {""})
    any_phrase = "|".join("[ .]*".join(map(re.escape, phrase.replace(BREAK, " ").split())) for phrase in phrases)
    in_words = pc.match_substring_regex(normalised, rf"^[ .]*(({any_phrase})([ .]+|$))+$")
    as_code = pc.match_substring_regex(texts, r"^\s*-\d{1,3}(\.0+)?\s*$|^\s*-\d{1,2}\. \pL|^[\pP\s]+$")
    return pc.or_(in_words, as_code).to_numpy(zero_copy_only=False)


def as_arrow(texts: Sequence[str]) -> pa.Array:
    array = pa.array(texts, pa.large_string(), from_pandas=True)
    return (array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array).fill_null("")


def _replace(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(texts, pattern, replacement)


def _repair_garbled(texts: pa.Array) -> pa.Array:
    suspect = pc.match_substring_regex(texts, r"[^\x00-\x7f]|&#?\w+;")
    if not pc.any(suspect).as_py():
        return texts
    import ftfy

    config = ftfy.TextFixerConfig(normalization="NFKC", unescape_html=True, explain=False)
    repaired = [ftfy.fix_text(text, config) for text in texts.filter(suspect).to_pylist()]
    return pc.replace_with_mask(texts, suspect, pa.array(repaired, texts.type))
