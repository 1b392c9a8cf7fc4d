"""Fitted topics: all that is needed to code an answer."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from surveytopics.analysis.codebook import OTHER, Codebook
from surveytopics.models import lda
from surveytopics.models.anchored.em import topic_words
from surveytopics.models.mixture.group_shares import responsibilities
from surveytopics.models.mixture.word_model import WordModel, likelihoods
from surveytopics.models.semantic import directions as semantic
from surveytopics.preprocess.corpus import Corpus
from surveytopics.preprocess.text.encoder import encode

_BLOCK = 50_000


@dataclass(frozen=True, eq=False)
class Meaning:
    """The encoder's view of the vocabulary and of the topics."""

    encoder: str
    centre: np.ndarray
    word_vectors: np.ndarray  # (words, dimensions)
    directions: np.ndarray  # (topics, dimensions), without "other"

    @classmethod
    def of(cls, corpus: Corpus, encoder: str) -> "Meaning":
        """The vocabulary's, with no topics yet."""
        users, answers = corpus.counts.sign().sum(axis=0), corpus.counts.shape[0]
        word_vectors, centre = semantic.weigh_words(encode(corpus.vocabulary, encoder), users, answers)
        return cls(encoder, centre, word_vectors, np.empty((0, len(centre))))

    def vectors(self, texts: pd.Series, corpus: Corpus) -> np.ndarray:
        vectors = np.empty((len(texts), len(self.centre)), np.float32)
        for rows in _blocks(len(texts)):
            sentences = encode(distinct_form(texts.iloc[rows]).tolist(), self.encoder)
            vectors[rows] = semantic.answer_vectors(sentences, corpus.counts[rows], self.word_vectors, self.centre)
        return vectors

    def log_offsets(self, vectors: np.ndarray, corpus: Corpus) -> np.ndarray:
        wordless = np.diff(corpus.starts) + corpus.unseen == 0
        parts = (semantic.log_offsets(vectors[rows], self.directions, wordless[rows]) for rows in _blocks(len(vectors)))
        # Rounding keeps an answer's coding free of the last bits, which depend on the batch that it was encoded in.
        return np.concatenate([part.round(3).astype(np.float32) for part in parts])


def _blocks(rows: int) -> list[slice]:
    """Every working copy of a million answers' vectors would take 1.5 GB."""
    return [slice(first, first + _BLOCK) for first in range(0, rows, _BLOCK)]


def distinct_form(texts: pd.Series) -> pd.Series:
    """Answers that differ only in case, spacing or closing punctuation are the same answer."""
    return texts.str.lower().str.replace(r"\s+", " ", regex=True).str.strip(" .!")


@dataclass(frozen=True, eq=False)
class Topics:
    """Arrays follow `numbers`, which begin with 0 for "other" unless the model is the paper's."""

    words: WordModel | lda.LdaTopics
    shares: np.ndarray
    codebook: Codebook | None = None  # a label and keywords for each topic but "other"; None until they are named
    meaning: Meaning | None = None

    @property
    def has_other(self) -> bool:
        return not isinstance(self.words, WordModel) or self.words.has_other

    @property
    def numbers(self) -> np.ndarray:
        return np.arange(len(self.shares)) + (not self.has_other)

    @property
    def labels(self) -> list[str]:
        assert self.codebook is not None
        return [OTHER] * self.has_other + [entry.label for entry in self.codebook.entries]

    def probabilities(
        self, counts: csr_array, log_offsets: np.ndarray | None = None, shares: np.ndarray | None = None
    ) -> np.ndarray:
        """(answers, topics). `shares` gives each answer its own prior. For LDA these are a document's proportions."""
        if isinstance(self.words, WordModel):
            return responsibilities(
                likelihoods(self.words, counts, log_offsets), self.shares if shares is None else shares
            )
        return with_other(lda.document_proportions(self.words, counts), counts)

    def word_probabilities(self, counts: csr_array, weights: np.ndarray) -> np.ndarray:
        """(topics, words). An anchored topic's are those of its own words, without the background."""
        if isinstance(self.words, WordModel):
            return topic_words(self.words, counts, weights)
        return np.vstack([np.zeros(counts.shape[1]), self.words.word_probabilities])

    def reorder(self, order: np.ndarray) -> "Topics":
        """`order` lists positions, and leaves "other" first."""
        named = order[self.has_other :] - self.has_other
        if isinstance(self.words, WordModel):
            words: WordModel | lda.LdaTopics = replace(self.words, own=self.words.own[order])
        else:
            by_topic = ("word_probabilities", "alpha", "tokens")
            words = replace(self.words, **{name: getattr(self.words, name)[named] for name in by_topic})
        codebook = self.codebook and replace(self.codebook, entries=tuple(self.codebook.entries[i] for i in named))
        meaning = self.meaning and replace(self.meaning, directions=self.meaning.directions[named])
        return Topics(words, self.shares[order], codebook, meaning)

    def by_falling_share(self, shares: np.ndarray) -> np.ndarray:
        return np.argsort(np.where(self.numbers == 0, -np.inf, -shares.round(9)), kind="stable")


def with_other(values: np.ndarray, counts: csr_array) -> np.ndarray:
    """Put first a column for "other", which takes the answers without words."""
    wordless = np.diff(counts.indptr) == 0
    return np.column_stack([wordless, values * ~wordless[:, None]])
