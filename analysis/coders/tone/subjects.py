"""Which of an answer's clauses speak of a code. It is learnt from the answers that have the code, whoever gave it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.tone.statements import Block
from surveytopics.analysis.inputs.clause_vectors import Reader
from surveytopics.models.semantic.space import unit
from surveytopics.preprocess.corpus import read_corpus
from surveytopics.preprocess.text.lexicon import Lexicon

_PRIOR_ANSWERS = 3
_FOCUS = 7.0  # a clause counts e times as much as one whose relevance is lower by the inverse of this


@dataclass(frozen=True, eq=False)
class Subjects:
    on_terms: np.ndarray  # (words, codes): how far a word raises the chance of the code, from 0 to 1
    on_vectors: np.ndarray  # (dimensions, codes)

    @classmethod
    def of(cls, block: Block, mentions: np.ndarray, frame: Codebook, lexicon: Lexicon, reader: Reader | None) -> Self:
        """`mentions` is (the block's answers, codes), from 0 to 1."""
        by_answer = csr_array((np.ones(len(block.answers), np.float32), np.arange(len(block.answers)), block.starts))
        uses, usual = (by_answer @ block.terms).sign(), mentions.mean(axis=0)
        lift = uses.T @ (mentions - usual) / (uses.sum(axis=0)[:, None] + _PRIOR_ANSWERS) / np.maximum(1 - usual, 1e-6)
        names = [_in_words(code) for code in frame.entries]
        named = read_corpus(names, lexicon).counts.sign().toarray().T
        vectors = unit(by_answer @ block.vectors)
        directions = unit((mentions - usual).T @ vectors)
        if reader:
            directions = unit(directions + reader.word_vectors(names) * np.array(list(map(bool, names)))[:, None])
        return cls(np.maximum(lift, named / 2).astype(np.float32), directions.T.astype(np.float32))

    def attention(self, block: Block) -> np.ndarray:
        """(clauses, codes), which sum to 1 within each answer."""
        terms, relevance = block.terms, block.vectors @ self.on_vectors
        if len(worded := np.flatnonzero(np.diff(terms.indptr))):
            relevance[worded] += np.maximum.reduceat(self.on_terms[terms.indices], terms.indptr[worded])
        weights = np.exp(_FOCUS * relevance)
        return weights / block.summed(weights)[block.answers]


def _in_words(code: Entry) -> str:
    """A label counts only where it is all that defines the code, since renaming any other must change no number."""
    return ", ".join(code.keywords if code.keywords or code.vectors else [code.label]).lower()
