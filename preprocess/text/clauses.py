"""Answers cut into clauses: at punctuation, and at the language's words for "and" and "but"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from surveytopics.preprocess.corpus import ANSWERED, OOV, read_corpus
from surveytopics.preprocess.text.languages import stop_words, word_list
from surveytopics.preprocess.text.lexicon import Lexicon
from surveytopics.preprocess.text.negation import NOT
from surveytopics.preprocess.text.tokens import BREAK, as_arrow, normalise, where

_RUN_ON, _PIECE = 90, 20  # words; an encoder drops the end of a clause that runs on, so it is cut
_CONJUNCTIONS = {
    "ar": "و|لكن|ولكن",
    "da": "og|men|samt",
    "de": "und|aber|sowie",
    "en": "and|but",
    "es": "y|e|pero",
    "fi": "ja|sekä|mutta",
    "fr": "et|mais",
    "hu": "és|de|valamint",
    "it": "e|ed|ma",
    "nb": "og|men|samt",
    "nl": "en|maar",
    "pl": "i|oraz|ale",
    "pt": "e|mas",
    "ro": "și|şi|si|dar",
    "ru": "и|но",
    "sv": "och|men|samt",
    "tr": "ve|ama|fakat",
    "zh": "和|但是|而且|以及",
}


@dataclass(frozen=True, eq=False)
class Clauses:
    """Distinct answer `d` is the clauses `ids[starts[d]:starts[d + 1]]`, at least one.

    Clauses and answers are numbered alphabetically, so nothing depends on the order of the rows.
    """

    texts: pa.Array  # of the distinct clauses
    terms: csr_array  # (clauses, the lexicon's words), 1 where the clause has the word
    ids: np.ndarray
    starts: np.ndarray
    of_answer: np.ndarray  # for each given answer, its distinct one

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of words in each distinct clause."""
        return pc.count_substring(self.texts, " ").to_numpy() + 1

    def of(self, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`ids` and `starts` of these distinct answers alone."""
        lists = pa.LargeListArray.from_arrays(self.starts.astype(np.int64), self.ids).take(answers)
        return lists.flatten().to_numpy(), lists.offsets.to_numpy()


def split_clauses(answers: Sequence[str], lexicon: Lexicon) -> Clauses:
    """Clauses are cleaned of marks and misspellings, but keep their stop words, which an encoder reads.

    A clause of stop words alone, an aside such as "honestly", or a non-answer such as "don't know", is left out unless
    the answer has no other.
    """
    typed = as_arrow(answers).dictionary_encode()
    tidy, tidy_of_typed = _numbered(_tidied(typed.dictionary, lexicon))
    pieces = pc.split_pattern(tidy, f" {BREAK} ")
    texts, ids = _numbered(pieces.flatten())
    owner = pc.list_parent_indices(pieces).to_numpy()

    corpus = read_corpus(texts, lexicon)
    terms = csr_array(corpus.counts.sign(), dtype=np.float32)
    if OOV in lexicon.vocabulary:
        terms.data[terms.indices == list(lexicon.vocabulary).index(OOV)] = 0
        terms.eliminate_zeros()
    stopped = stop_words(lexicon.cleaning.language) - lexicon.asked.keys()
    asides = word_list("asides", lexicon.cleaning.language) - lexicon.asked.keys()
    content = np.array([not (key.startswith(NOT) and key[1:] in stopped) for key in lexicon.keys], bool)
    content &= np.array([word not in asides for word in lexicon.vocabulary], bool)
    telling = ((corpus.status == ANSWERED) & (corpus.counts[:, : len(content)] @ content + corpus.unseen > 0))[ids]
    kept = telling | (np.bincount(owner, telling) == 0)[owner]
    starts = np.searchsorted(owner[kept], np.arange(len(tidy) + 1))
    return Clauses(texts, terms, ids[kept], starts, tidy_of_typed[typed.indices.to_numpy()])


def _tidied(texts: pa.Array, lexicon: Lexicon) -> pa.Array:
    """Words with single spaces, and one BREAK between two clauses."""
    cleaning = lexicon.cleaning
    stopped = set(cleaning.extra_stop_words) - {*cleaning.keep_words, *cleaning.keywords}
    words = lexicon.words(normalise(texts, cleaning, dashes_break=True))
    joined = words.rewrite(dict(lexicon.corrections) | dict.fromkeys(map(str.lower, stopped), "")).joined()
    conjunction = f" ({_CONJUNCTIONS.get(cleaning.language, re.escape(BREAK))}) "
    whole = [p for p in (*cleaning.extra_phrases, *cleaning.keywords) if re.search(conjunction, p)]  # "law and order"
    for phrase in whole:
        joined = pc.replace_substring(joined, phrase, phrase.replace(" ", "\t"))
    joined = pc.replace_substring_regex(joined, conjunction, f" {BREAK} ")
    joined = pc.replace_substring(joined, "\t", " ") if whole else joined
    joined = where(joined, rf"([^ .]+ ){{{_RUN_ON}}}", _in_pieces)
    return pc.utf8_trim(pc.replace_substring_regex(joined, r"( \.){2,}", f" {BREAK}"), f" {BREAK}")


def _in_pieces(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, rf"((?:[^ .]+ ){{{_PIECE}}})", rf"\1{BREAK} ")


def _numbered(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts in alphabetical order, and the number of each text."""
    encoded = texts.dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    return encoded.dictionary.take(order), np.argsort(order)[encoded.indices.to_numpy()]
