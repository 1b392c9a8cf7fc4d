"""Answers and their clauses as points in one space, whose inner product says how alike two texts are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from surveytopics.preprocess.text.ngrams import NGRAMS, words_and_ngrams

NO_QUESTION = -1  # where the survey has just one, or a text answers none of the survey's
_LENGTH_POWER = 0.2  # a longer text has more codes, so its point lies further out


@dataclass(frozen=True, eq=False)
class Linear:
    """Linear functions of a text, one in each column."""

    on_vectors: np.ndarray  # (dimensions, functions)
    ngrams: np.ndarray  # the hashes of those that have a weight
    on_ngrams: np.ndarray  # (ngrams, functions)


@dataclass(frozen=True, eq=False)
class Points:
    """A text's point is its row of `vectors` beside its row of `words @ spelling`."""

    vectors: np.ndarray  # (texts, dimensions), with no dimensions if there is no encoder
    words: csr_array  # (texts, words)
    spelling: csr_array  # (words, NGRAMS)
    questions: np.ndarray  # the number of each text's question, or NO_QUESTION

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: np.ndarray | slice) -> "Points":
        words = self.words[rows]
        used = np.unique(words.indices)
        return Points(self.vectors[rows], words[:, used], self.spelling[used], self.questions[rows])

    def norms(self) -> np.ndarray:
        squares = (self.vectors**2).sum(axis=1) + (self.words @ self.spelling).power(2).sum(axis=1)
        return np.sqrt(np.maximum(squares, 1e-9))

    def apply(self, linear: Linear) -> np.ndarray:
        return self.vectors @ linear.on_vectors + self.words @ (self.spelling[:, linear.ngrams] @ linear.on_ngrams)

    def combined(self, weights: np.ndarray) -> Linear:
        """The inner product with weighted sums of these points. `weights` is (texts, functions)."""
        ngrams, weights = np.unique(self.spelling.indices), weights.astype(np.float32)
        return Linear(self.vectors.T @ weights, ngrams, self.spelling[:, ngrams].T @ (self.words.T @ weights))

    def inner(self, other: "Points") -> np.ndarray:
        """(texts, the other's texts). Going by way of the words is far quicker than by each text's n-grams."""
        ngrams = np.unique(other.spelling.indices)
        by_word = (self.spelling[:, ngrams] @ (other.words @ other.spelling[:, ngrams]).T).toarray()
        return self.vectors @ other.vectors.T + self.words @ by_word

    def share_question(self, other: "Points") -> np.ndarray:
        """Boolean (texts, the other's texts)."""
        return (self.questions[:, None] == other.questions) & (other.questions != NO_QUESTION)


@dataclass(frozen=True, eq=False)
class Features:
    """Answers. Each has at least one clause, and its clauses follow one another."""

    answers: Points
    clauses: Points
    clause_counts: np.ndarray
    lengths: np.ndarray  # in words, as a multiple of the typical answer's
    keys: np.ndarray  # a hash of each text and its question, by which identical answers are known

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: np.ndarray) -> "Features":
        clauses = self.clauses.take(clause_rows(self.clause_counts, rows))
        return Features(self.answers.take(rows), clauses, self.clause_counts[rows], self.lengths[rows], self.keys[rows])

    def best_clause(self, values: np.ndarray) -> np.ndarray:
        """In each column of (clauses, codes), the largest within each answer."""
        firsts = _firsts(self.clause_counts)
        best, longer = values[firsts], np.arange(len(firsts))
        for place in range(1, self.clause_counts.max(initial=0)):  # `reduceat` is many times slower
            longer = longer[self.clause_counts[longer] > place]
            best[longer] = np.maximum(best[longer], values[firsts[longer] + place])
        return best

    def by_clause(self, values: np.ndarray) -> np.ndarray:
        """Each answer's row, repeated for its clauses."""
        return np.repeat(values, self.clause_counts, axis=0)


@dataclass(frozen=True, eq=False)
class Encoded:
    """Answers and their clauses, with the clauses' unit vectors. Without an encoder these have no dimensions."""

    texts: Sequence[str]
    clauses: Sequence[str]
    clause_counts: np.ndarray
    vectors: np.ndarray
    questions: np.ndarray  # of the answers


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """What is taken from a survey's answers to place any text. No code enters it."""

    centre: np.ndarray
    ngrams: np.ndarray  # the hashes of those in the survey
    rarity: np.ndarray  # their inverse document frequencies
    unseen_rarity: float
    typical_length: float

    @classmethod
    def of(cls, encoded: Encoded) -> Self:
        words, spelling = words_and_ngrams(encoded.texts)
        holders = np.minimum(words.sum(axis=0) @ spelling, len(encoded.texts))
        ngrams, unseen = np.flatnonzero(holders), float(1 + np.log1p(len(encoded.texts)))
        rarity = (unseen - np.log1p(holders[ngrams])).astype(np.float32)
        length = float(np.exp(np.log(_lengths(words)).mean()))
        return cls(encoded.vectors.mean(axis=0), ngrams, rarity, unseen, length)

    def features(self, encoded: Encoded) -> Features:
        clause_vectors = _unit(encoded.vectors - self.centre)
        summed = np.add.reduceat(clause_vectors, _firsts(encoded.clause_counts))
        answers = self._points(encoded.texts, _unit(summed), encoded.questions)
        clauses = self._points(encoded.clauses, clause_vectors, np.repeat(encoded.questions, encoded.clause_counts))
        lengths = _lengths(answers.words) / self.typical_length
        return Features(answers, clauses, encoded.clause_counts, lengths, text_keys(encoded.texts, encoded.questions))

    def likeness(self, names: Sequence[Sequence[str]], vectors: np.ndarray) -> Linear:
        """How like a text is to each code. A code has several `names`, and `vectors` has a row for each in turn."""
        counts = np.array([len(own) for own in names])
        # The codes' mean takes out the wording that they share. With few codes it leans on the answers' mean.
        centre = (vectors.sum(axis=0) + 5 * self.centre) / (len(vectors) + 5)
        texts = [name for own in names for name in own]
        points = self._points(texts, _unit(vectors - centre), np.full(len(texts), NO_QUESTION), by_length=False)
        return points.combined(np.repeat(np.diag(1 / counts), counts, axis=0))

    def _points(
        self, texts: Sequence[str], vectors: np.ndarray, questions: np.ndarray, by_length: bool = True
    ) -> Points:
        """Vectors and n-grams have equal parts in a point, which is about 1 from the origin at the typical length."""
        words, spelling = words_and_ngrams(texts)
        rarity = np.full(NGRAMS, self.unseen_rarity, np.float32)
        rarity[self.ngrams] = self.rarity
        spelling.data *= rarity[spelling.indices]
        radius = np.full(len(texts), 0.5**0.5 if vectors.shape[1] else 1.0, np.float32)
        if by_length:
            radius *= (_lengths(words) / self.typical_length) ** _LENGTH_POWER
        norms = np.sqrt(np.maximum(words @ spelling.power(2).sum(axis=1), 1))
        return Points(vectors * radius[:, None], csr_array(diags_array(radius / norms) @ words), spelling, questions)


def text_keys(texts: Sequence[str] | pd.Series, questions: np.ndarray) -> np.ndarray:
    keys = pd.util.hash_array(np.asarray(texts, object))
    return np.where(questions == NO_QUESTION, keys, pd.util.hash_array(keys + questions.astype(np.uint64)))


def clause_rows(clause_counts: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The positions of the clauses of these answers."""
    counts = clause_counts[answers]
    return np.repeat(_firsts(clause_counts)[answers] - _firsts(counts), counts) + np.arange(counts.sum())


def _firsts(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts) - counts


def _lengths(words: csr_array) -> np.ndarray:
    return np.maximum(np.diff(words.indptr), 1).astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6)
