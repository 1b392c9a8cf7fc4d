"""What a search or a derived code can go by in the distinct answers: their words and their clauses' meaning."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, diags_array

from surveytopics.analysis.inputs.distinct_texts import BLOCK, Texts
from surveytopics.models.semantic.space import owners

_USUAL = 2_000  # clauses that stand for all
_KEPT = 64  # searches, since each edit of a frame asks again for those of all its derived codes


class WordSearch:
    """A text has a keyword if it has all its words, in any order. "wait" also finds "waiting"."""

    def __init__(self, forms: pd.Series) -> None:
        self._forms = forms.reset_index(drop=True).str.replace("’", "'").str.normalize("NFC")
        self._having_all = lru_cache(_KEPT)(self._search)

    def having(self, keywords: Sequence[str]) -> np.ndarray:
        """Whether each text has any of them."""
        found = np.zeros(len(self._forms), bool)
        for keyword in keywords:
            found[self._having_all(tuple(words_of(keyword)))] = True
        return found

    def _search(self, words: tuple[str, ...]) -> np.ndarray:
        texts = self._forms
        for word in words:
            texts = texts[texts.str.contains(word, regex=False)]
            if word[0].isascii() and word[0].isalnum():  # Chinese and Japanese mark no word's beginning.
                pattern = r"(^|[^\pL\pN])" + "".join(f"\\x{{{ord(letter):x}}}" for letter in word)
                texts = texts[pc.match_substring_regex(pa.array(texts), pattern).to_numpy(zero_copy_only=False)]
        return texts.index.to_numpy()


def keywords_of(query: str) -> list[str]:
    """Split as a codebook's cell is."""
    return [part for part in re.split(r"[,;|\n]", query) if part.strip()]


def words_of(keyword: str) -> list[str]:
    return unicodedata.normalize("NFC", keyword).lower().replace("’", "'").split()


@dataclass(frozen=True, eq=False)
class Clues:
    texts: Texts

    @cached_property
    def words(self) -> WordSearch:
        return WordSearch(self.texts.forms)

    @cached_property
    def clause_lists(self) -> tuple[np.ndarray, np.ndarray]:
        """Text `t` has the clauses `ids[starts[t]:starts[t + 1]]`."""
        return self.texts.clauses.of(self.texts.clauses.of_answer[self.texts.examples])

    def having_in_a_clause(self, keywords: Sequence[str]) -> np.ndarray:
        """Whether each text has a keyword as it is typed, or all its words within one clause."""
        (ids, starts), phrases = self.clause_lists, [keyword for keyword in keywords if len(keyword.split()) > 1]
        found = self.words.having([keyword for keyword in keywords if keyword not in phrases])
        for phrase in phrases:
            whole = np.flatnonzero(self.words.having([phrase]))
            found[whole] |= self.texts.forms.iloc[whole].str.contains(phrase, regex=False).to_numpy()
        if phrases:
            found |= np.logical_or.reduceat(self.clause_words.having(phrases)[ids], starts[:-1])
        return found

    @cached_property
    def clause_words(self) -> WordSearch:
        return WordSearch(pd.Series(self.texts.clauses.texts, dtype="str"))

    def likeness(self, direction: np.ndarray) -> np.ndarray:
        """For each text, the cosine of its nearest clause. Rounding keeps it the same in any batch of answers."""
        return self._likeness(direction.astype(np.float32).tobytes())

    def points(self, chosen: np.ndarray) -> tuple[np.ndarray, csr_array]:
        """The `chosen` texts' vectors and words, each summed over their clauses."""
        sums = self._sums[chosen]
        used = np.unique(sums.indices)
        reading = self.texts.reading
        vectors = reading.vectors(used) if reading and len(used) else np.zeros((len(used), self.dimensions), np.float32)
        return sums[:, used] @ vectors, sums @ self._terms

    def telling_clauses(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each `chosen` text, the clause that best shows what sets them all apart, and its vector."""
        reading, clauses = self.texts.reading, self.texts.clauses
        assert reading is not None
        ids, starts = clauses.of(clauses.of_answer[self.texts.examples[chosen]])
        vectors, owner = reading.vectors(ids), owners(starts)
        usual = reading.vectors(np.unique(np.linspace(0, len(clauses.texts) - 1, _USUAL).astype(int))).mean(axis=0)
        best = np.arange(len(ids))
        for _ in range(2):
            best = np.lexsort((vectors @ (usual - vectors[best].mean(axis=0)), owner))[starts[:-1]]
        return ids[best], vectors[best]

    def apply(self, on_vectors: np.ndarray, on_terms: np.ndarray) -> np.ndarray:
        """(texts, functions): linear functions of the `points` of every text."""
        by_clause = self._terms @ on_terms
        return self._sums @ (by_clause + self.cosines(on_vectors) if self.dimensions else by_clause)

    def cosines(self, directions: np.ndarray) -> np.ndarray:
        """(clauses, directions). With a shortcut a clause's vector is the sum of its words', and need not be formed."""
        reading = self.texts.reading
        assert reading is not None
        if reading.encoded is not None:
            return reading.encoded @ directions
        if reading.reader.shortcut is not None:
            return reading.clauses.terms @ (self._word_vectors @ directions) / self._lengths[:, None]
        return np.concatenate([reading.vectors(block) @ directions for block in self._clause_blocks()])

    @cached_property
    def dimensions(self) -> int:
        return len(self.texts.reading.reader.encoder.space.centre) if self.texts.reading else 0

    @cached_property
    def _likeness(self) -> Callable[[bytes], np.ndarray]:
        @lru_cache(_KEPT)
        def likeness(direction: bytes) -> np.ndarray:
            ids, starts = self.clause_lists
            cosines = self.cosines(np.frombuffer(direction, np.float32)[:, None])[:, 0]
            return np.maximum.reduceat(cosines[ids], starts[:-1]).round(4)

        return likeness

    @cached_property
    def _sums(self) -> csr_array:
        """(texts, clauses), scaled so that a text's point is about as long as a clause's."""
        ids, starts = self.clause_lists
        counts = np.diff(starts)
        parts = np.repeat(counts.astype(np.float32) ** -0.5, counts)
        return csr_array((parts, ids, starts), (len(self.texts), len(self.texts.clauses.texts)))

    @cached_property
    def _terms(self) -> csr_array:
        terms = self.texts.clauses.terms
        return csr_array(diags_array(np.maximum(np.diff(terms.indptr), 1).astype(np.float32) ** -0.5) @ terms)

    @cached_property
    def _word_vectors(self) -> np.ndarray:
        assert self.texts.reading is not None and self.texts.reading.reader.shortcut is not None
        return self.texts.reading.reader.shortcut.astype(np.float32)

    @cached_property
    def _lengths(self) -> np.ndarray:
        sums = (self.texts.clauses.terms[block] @ self._word_vectors for block in self._clause_blocks())
        return np.concatenate([np.linalg.norm(block, axis=1) for block in sums]).clip(1e-9)

    def _clause_blocks(self) -> list[np.ndarray]:
        count = len(self.texts.clauses.texts)
        return np.split(np.arange(count), range(BLOCK, count, BLOCK))
