"""A survey's distinct answers, as the learner takes them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from surveytopics.analysis.inputs.answers import Answers, distinct_form
from surveytopics.analysis.inputs.clause_vectors import Reader, Reading
from surveytopics.models.learning.features import Encoded, text_keys
from surveytopics.preprocess.text.clauses import Clauses, split_clauses

BLOCK = 20_000  # answers whose features are held at once


@dataclass(frozen=True, eq=False)
class Texts:
    """They are numbered alphabetically, so nothing depends on the order of the rows."""

    forms: pd.Series  # in which case, spacing and closing punctuation do not count
    of_answer: np.ndarray
    examples: np.ndarray  # an answer that has each text
    clauses: Clauses
    reading: Reading | None  # None without an encoder

    @classmethod
    def of(cls, answers: Answers, reader: Reader | None) -> Self:
        of_answer, distinct = pd.factorize(answers.texts, sort=True)
        reading = answers.read_by(reader).reading if reader else None
        clauses = reading.clauses if reading else split_clauses(answers.texts, answers.corpus.lexicon)
        order = np.argsort(answers.ranks)
        examples = order[np.unique(of_answer[order], return_index=True)[1]]
        return cls(distinct_form(pd.Series(distinct, dtype="str")), of_answer, examples, clauses, reading)

    @cached_property
    def keys(self) -> np.ndarray:
        return text_keys(self.forms)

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
        return Encoded(
            self.forms.iloc[chosen].tolist(), self.clauses.texts.take(ids).to_pylist(), np.diff(starts), vectors
        )
