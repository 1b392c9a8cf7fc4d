"""Answers as the tone coder reads them: statements, which end with a sentence or at a "but", and their clauses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from surveytopics.analysis.inputs.answers import Answers, distinct_form
from surveytopics.analysis.inputs.clause_vectors import Reader, Reading
from surveytopics.models.semantic.space import owners
from surveytopics.models.tone import words
from surveytopics.preprocess.text.clauses import Clauses, split_clauses
from surveytopics.preprocess.text.languages import word_list
from surveytopics.preprocess.text.tokens import as_arrow

_END, _TURN = "\x1e", "\x1f"


@dataclass(frozen=True, eq=False)
class Block:
    """Some distinct answers. Every array has a row for each of their clauses, but for `starts`."""

    starts: np.ndarray  # where each answer begins, and last the end
    statements: np.ndarray  # numbered from 0
    turns: np.ndarray  # whether the clause's statement follows a word such as "but"
    judged: np.ndarray  # the tone of its words
    is_nothing: np.ndarray  # whether it says that there is nothing to name
    is_bare: np.ndarray  # whether it is one English word that does not judge, such as "the price"
    terms: csr_array
    vectors: np.ndarray  # without columns if there is no encoder

    @cached_property
    def answers(self) -> np.ndarray:
        return owners(self.starts)

    def summed(self, values: np.ndarray) -> np.ndarray:
        """For each answer."""
        return np.add.reduceat(values, self.starts[:-1], axis=0)


@dataclass(frozen=True, eq=False)
class Statements:
    """Of the distinct pairs of a text and a question, which are numbered whatever the order of the rows."""

    of_answer: np.ndarray
    examples: np.ndarray  # an answer that has each
    forms: pd.Series
    questions: np.ndarray
    starts: np.ndarray  # where each one's statements begin
    turns: np.ndarray
    clauses: Clauses  # of the statements
    reading: Reading | None
    judged: np.ndarray  # for each distinct clause, like what follows
    is_nothing: np.ndarray
    is_bare: np.ndarray

    @classmethod
    def of(cls, answers: Answers, reader: Reader | None) -> Self:
        lexicon, text = answers.corpus.lexicon, pd.factorize(answers.texts, sort=True)[0]
        pairs = text * len(answers.question_names) + answers.questions
        _, examples, of_answer = np.unique(pairs, return_index=True, return_inverse=True)
        texts, language = answers.texts.iloc[examples], lexicon.cleaning.language
        statements, starts, turns = _split(as_arrow(texts), language)
        clauses = split_clauses(pd.Series(statements, dtype="str"), lexicon)
        reading = Reading.by(reader, clauses, lexicon) if reader else None
        forms, questions = distinct_form(texts), answers.questions[examples]
        return cls(of_answer, examples, forms, questions, starts, turns, clauses, reading, *_judged(clauses, language))

    def __len__(self) -> int:
        return len(self.examples)

    def block(self, chosen: np.ndarray) -> Block:
        lists = pa.LargeListArray.from_arrays(self.starts, np.arange(self.starts[-1])).take(chosen)
        statements = lists.flatten().to_numpy()
        ids, starts = self.clauses.of(self.clauses.of_answer[statements])
        of_clause, (read, places) = owners(starts), np.unique(ids, return_inverse=True)
        return Block(
            starts[lists.offsets.to_numpy()],
            of_clause,
            self.turns[statements][of_clause],
            self.judged[ids],
            self.is_nothing[ids],
            self.is_bare[ids],
            self.clauses.terms[ids],
            self.reading.vectors(read)[places] if self.reading else np.zeros((len(ids), 0), np.float32),
        )


def _split(texts: pa.Array, language: str) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The statements, where each text's begin, and which of them turn. A text has at least one."""
    texts = pc.replace_substring_regex(texts, f"[{_END}{_TURN}]", " ")
    texts = pc.replace_substring_regex(texts, r"[.!?;]+\s+|[\n。！？]+", _END)
    if contrasts := "|".join(sorted(word_list("contrasts", language))):
        texts = pc.replace_substring_regex(texts, rf"(?i)(^|[\s,{_END}])({contrasts})[\s,]", _END + _TURN)
    lists = pc.split_pattern(texts, _END)
    pieces, owner = lists.flatten(), pc.list_parent_indices(lists).to_numpy()
    kept = pc.match_substring_regex(pieces, r"[\pL\pN]").to_numpy(zero_copy_only=False)
    kept |= np.bincount(owner, kept)[owner] == 0
    pieces, starts = pieces.filter(kept), np.searchsorted(owner[kept], np.arange(len(texts) + 1))
    turns = pc.starts_with(pieces, _TURN).to_numpy(zero_copy_only=False)
    turns[starts[:-1]] = False
    return pc.utf8_ltrim(pieces, _TURN), starts, turns


def _judged(clauses: Clauses, language: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    texts = clauses.texts.to_pylist()
    replies = word_list("nothing", language) | word_list("nothing_word", language) | word_list("nonanswers", language)
    is_reply, found = (
        np.array([not text or text in replies for text in texts], bool),
        np.zeros((len(texts), 2), np.float32),
    )
    if language == words.LANGUAGE:
        found[:] = np.fromiter(map(words.judged, texts), (np.float32, 2), len(texts))
    is_bare = np.array([" " not in text.removeprefix("the ") for text in texts], bool) & (language == words.LANGUAGE)
    return found[:, 0] * ~is_reply, is_reply | (found[:, 1] > 0), is_bare & (found[:, 0] == 0)
