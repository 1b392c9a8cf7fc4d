"""What cleaning learned from a corpus, and how it reads any text with that."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.families import family_keys, lemma, roots, words_kept_apart
from surveytopics.preprocess.text.languages import UNSPACED, stop_words, word_list
from surveytopics.preprocess.text.negation import NOT, without_negator
from surveytopics.preprocess.text.phrases import Spans
from surveytopics.preprocess.text.terms import find_terms, negate
from surveytopics.preprocess.text.tokens import BREAK, Tokens, after_nothing, any_of, as_arrow, normalise_entries, split

_REPLY = "="  # begins the token of a whole reply such as "none" that a keyword tells apart from "nothing"


@dataclass(frozen=True)
class Lexicon:
    """Every field is plain JSON. A term's key is its words' lemmas joined by spaces, after "¬" if it is negated."""

    cleaning: Cleaning
    frequencies: Mapping[str, float] = field(default_factory=dict)  # of each word as it was typed
    corrections: Mapping[str, str] = field(default_factory=dict)
    phrases: Mapping[str, str] = field(default_factory=dict)  # a run of words' keys -> its term's key
    keys: Sequence[str] = ()  # of each column of the matrix
    vocabulary: Sequence[str] = ()  # each column as it was most often written
    language_detected: bool = False  # `cleaning.language` was found from the answers

    @cached_property
    def asked(self) -> dict[str, tuple[str, ...]]:
        """The words and phrases that the user named, each with the words that must make one term for it."""
        return {text: self._denials.get(words, words) for text, words in self._typed.items()}

    @cached_property
    def roots(self) -> list[str]:
        """For each column, a key that it shares with its relatives."""
        return roots(self.keys, self.cleaning.language) if self.cleaning.families else list(self.keys)

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {key: column for column, key in enumerate(self.keys)}

    def longer_terms(self) -> Iterator[tuple[str, int]]:
        """The terms that can hold a keyword, with their columns."""
        unspaced = self.cleaning.language in UNSPACED
        return ((key, column) for column, key in enumerate(self.keys) if unspaced or " " in key)

    def words(self, normalised: pa.Array) -> Tokens:
        """Normalised texts as words, without stop phrases, and with one word for all the ways of saying nothing."""
        cleaning = self.cleaning
        if stopped := [entry for entry in self._stopped if " " in entry]:
            pattern = rf"(^| )({any_of(stopped, cleaning.language)}( +|$))+"
            normalised = pc.replace_substring_regex(normalised, pattern, f" {BREAK} ")
        tail = after_nothing(cleaning.language)
        for replies, word in self._replies:
            # A bare "no" before a comma opens an answer of its own, as in "No, it is the rent".
            bare = word_list("negators", cleaning.language) | word_list("absence", cleaning.language)
            opening = replies - (bare - self.asked.keys())
            whole, first = any_of(replies, cleaning.language), any_of(opening, cleaning.language)
            pattern = rf"^[ .]*({whole}{tail}[ .]*$|{first}{tail} +\.)"
            normalised = pc.replace_substring_regex(normalised, pattern, f"{word} {BREAK}")
        return split(pc.utf8_trim_whitespace(normalised))

    def keys_of(self, words: Sequence[str]) -> list[str]:
        """The key of each word's family."""
        if not self.cleaning.families:
            return [word.lower() for word in words]
        return family_keys(words, self._apart, self.cleaning.language)

    def keyed(self, words: Tokens) -> Tokens:
        return words.rewrite(dict(zip(words.words, self.keys_of(words.words), strict=True)))

    def counted(self, words: Tokens) -> np.ndarray:
        """Which tokens count on their own."""
        language = self.cleaning.language
        kept = {entry[0] for entry in self.asked.values() if len(entry) == 1}
        # The keyword "no" stands for that reply, and not for every "no" in an answer.
        kept -= {reply for replies, _ in self._replies for reply in replies} - set(self.cleaning.keep_words)
        # A kept filler word brings its inflections. A stop word does not, or "IT" would bring "it".
        families = {lemma(word, language) for word in kept & word_list("filler", language)}
        kept |= {word for word in word_list("filler", language) if families and lemma(word, language) in families}
        return np.array([word in kept or self.is_content(word) for word in words.words], dtype=bool)[words.ids]

    def terms(self, words: Tokens, keyed: Tokens, counted: np.ndarray) -> Spans:
        terms, in_term = find_terms(keyed, counted, self.phrases)
        return negate(terms, words, in_term, self.cleaning.language) if self.cleaning.negates else terms

    def term_keys(self, texts: Sequence[str]) -> list[list[str]]:
        """For each keyword, the keys of the terms that an answer of just those words would have."""
        if not texts:
            return []
        normalised = as_arrow(self._normalised(tuple(texts)))
        words = self.words(normalised).rewrite(self.corrections)
        terms = self.terms(words, self.keyed(words), self.counted(words))
        starts = np.searchsorted(terms.begins, words.starts)
        return [[terms.keys[term] for term in terms.ids[start:end]] for start, end in pairwise(starts)]

    def with_asked_phrases(self, learned: Mapping[str, str]) -> dict[str, str]:
        """`learned` and the user's phrases. Two spellings that the user named, as one word and as two, stay apart."""
        asked = {words: " ".join(self.keys_of(words)) for words in self.asked.values()}
        shared = Counter(learned.get(key, key) for key in set(asked.values()))
        phrases = dict(learned)
        for key in asked.values():
            if shared[learned.get(key, key)] > 1 or (" " in key and key not in learned):
                phrases[key] = key
        for replies, word in self._replies:
            # A keyword such as "no problems" is one term, whether it is the whole answer or part of one.
            for text in replies & self.asked.keys():
                if len(self.asked[text]) > 1:
                    phrases[asked[self.asked[text]]] = self.keys_of([word])[0]
        return phrases

    def is_content(self, word: str) -> bool:
        cleaning = self.cleaning
        if word in self._dropped or (cleaning.remove_numbers and word.isnumeric()):
            return False
        is_letter = len(word) == 1 and word < "\u231a"  # emoji and ideographs come later
        return not (cleaning.stop_words and is_letter)

    @cached_property
    def _dropped(self) -> set[str]:
        cleaning = self.cleaning
        dropped = {BREAK, "", "$", "€", "£", "%", *self._stopped, *cleaning.extra_stop_words}
        if cleaning.stop_words:
            dropped |= stop_words(cleaning.language)
        if cleaning.nothing:
            dropped |= word_list("nothing", cleaning.language) - word_list("nothing_word", cleaning.language)
        if cleaning.filler:
            dropped |= word_list("filler", cleaning.language)
        return dropped

    def _normalised(self, entries: tuple[str, ...]) -> tuple[str, ...]:
        """The user's words, with their numbers read as those of the answers are."""
        return normalise_entries(entries, self.cleaning.language, self.cleaning.parse_numbers)

    @cached_property
    def _stopped(self) -> set[str]:
        named = {*self.cleaning.keep_words, *self.cleaning.keywords}
        entries = tuple(entry for entry in self.cleaning.extra_stop_words if entry not in named)
        return set(self._normalised(entries))

    @cached_property
    def _typed(self) -> dict[str, tuple[str, ...]]:
        typed = (*self.cleaning.keep_words, *self.cleaning.extra_phrases, *self.cleaning.keywords)
        entries = zip(typed, self._normalised(typed), strict=True)
        return {text: tuple(entry.split()) for text, entry in entries if entry}

    @cached_property
    def _denials(self) -> dict[tuple[str, ...], tuple[str, ...]]:
        """Keywords such as "not safe", each with what it denies. Of several for one thing, the plainest takes every
        denial, and the others ("never safe") are ordinary phrases."""
        plainest: dict[tuple[str, ...], tuple[str, ...]] = {}
        for words in sorted(self._typed.values(), key=lambda words: (len(words), len("".join(words)), words)):
            denied = tuple(without_negator(words, self.cleaning.language))
            if self.cleaning.negates and denied != words and self.is_content(denied[0]):
                plainest.setdefault(denied, words)
        return {words: denied for denied, words in plainest.items()}

    @cached_property
    def _apart(self) -> list[str]:
        meant = ((NOT, *self._denials[words]) if words in self._denials else words for words in self._typed.values())
        return words_kept_apart(meant, self.cleaning.language)

    @cached_property
    def _replies(self) -> list[tuple[frozenset[str], str]]:
        """Sets of replies such as "none" and "nope", each with the word that stands for it."""
        language = self.cleaning.language
        if not self.cleaning.nothing:
            return []
        replies, (nothing,) = word_list("nothing", language), word_list("nothing_word", language)
        named = sorted(replies & self.asked.keys() - {nothing})
        if len(replies & self.asked.keys()) < 2:
            return [(replies, nothing)]
        apart = [(frozenset([reply]), _REPLY + "_".join(reply.split())) for reply in named]
        rest = nothing if nothing in self.asked else apart[0][1]
        return [*apart, (replies - set(named), rest)]


def readable(wording: str, language: str) -> str:
    """A term's words as the language writes them."""
    if wording.startswith(_REPLY):
        return wording[1:].replace("_", " ")
    if language in UNSPACED and not wording.isascii():
        # Japanese words are in their dictionary form, in which "de wa nai" has become "da wa nai".
        return wording.replace("だ は ない", "で は ない").replace("だ ない", "で ない").replace(" ", "")
    return wording.replace(f" {BREAK} ", BREAK).replace("-", " ")
