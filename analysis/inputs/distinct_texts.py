"""A survey's distinct answers, as the learner takes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from surveytopics.analysis.inputs.answers import Answers, distinct_form
from surveytopics.analysis.inputs.clause_vectors import Reader, Reading
from surveytopics.models.learning.features import NO_QUESTION, Encoded, text_keys
from surveytopics.preprocess.files.columns import fold
from surveytopics.preprocess.text.clauses import Clauses, split_clauses

BLOCK = 20_000  # answers whose features are held at once


@dataclass(frozen=True)
class Questions:
    """Those that a learner tells apart, which are none in a survey of one question."""

    names: Sequence[str] = ()
    wordings: Sequence[str] = ()

    @classmethod
    def of(cls, answers: Answers) -> Self:
        """In alphabetical order, so nothing depends on the order of the columns."""
        pairs = sorted(zip(answers.question_names, answers.question_wordings, strict=True))
        return cls(*zip(*pairs, strict=True)) if len(pairs) > 1 else cls()

    def numbers(self, answers: Answers) -> np.ndarray:
        """For each of a survey's questions, the one here that has its name, or else its wording."""
        asked = zip(answers.question_names, answers.question_wordings, strict=True)
        return np.array([self._number(name, wording) for name, wording in asked])

    def _number(self, name: str, wording: str) -> int:
        if name in self.names:
            return self.names.index(name)
        for wanted, known in ((name, self.names), (wording, self.wordings), (name, self.wordings)):
            if len(found := [number for number, own in enumerate(known) if fold(own) == fold(wanted)]) == 1:
                return found[0]
        return NO_QUESTION


@dataclass(frozen=True, eq=False)
class Texts:
    """Each is a text with its question. They are numbered alphabetically, so nothing depends on the rows' order."""

    forms: pd.Series  # in which case, spacing and closing punctuation do not count
    questions: np.ndarray
    of_answer: np.ndarray
    examples: np.ndarray  # an answer that has each text
    clauses: Clauses
    reading: Reading | None  # None without an encoder

    @classmethod
    def of(cls, answers: Answers, reader: Reader | None, known: Questions) -> Self:
        text, distinct = pd.factorize(answers.texts, sort=True)
        question = known.numbers(answers)[answers.questions]
        of_answer = pd.factorize(text * (len(known.names) + 1) + question, sort=True)[0]
        reading = answers.read_by(reader).reading if reader else None
        clauses = reading.clauses if reading else split_clauses(answers.texts, answers.corpus.lexicon)
        order = np.argsort(answers.ranks)
        examples = order[np.unique(of_answer[order], return_index=True)[1]]
        forms = distinct_form(pd.Series(distinct, dtype="str")).iloc[text[examples]]
        return cls(forms, question[examples], of_answer, examples, clauses, reading)

    @cached_property
    def keys(self) -> np.ndarray:
        return text_keys(self.forms, self.questions)

    def __len__(self) -> int:
        return len(self.examples)

    def read(self, answers: Answers) -> Answers:
        """The same answers with this reading, which an untaught coder can share."""
        return replace(answers, reading=self.reading)

    def blocks(self) -> Iterator[np.ndarray]:
        return (np.arange(first, min(first + BLOCK, len(self))) for first in range(0, len(self), BLOCK))

    def encoded(self, chosen: np.ndarray) -> Encoded:
        ids, starts = self.clauses.of(self.clauses.of_answer[self.examples[chosen]])
        vectors = self.reading.vectors(ids) if self.reading else np.zeros((len(ids), 0), np.float32)
        clauses = self.clauses.texts.take(ids).to_pylist()
        return Encoded(self.forms.iloc[chosen].tolist(), clauses, np.diff(starts), vectors, self.questions[chosen])
