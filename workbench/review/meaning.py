"""Search by meaning, and themes among the answers that have no code."""

from dataclasses import dataclass, replace

import numpy as np

from surveytopics.analysis.codebook import Entry
from surveytopics.analysis.coders import searched
from surveytopics.analysis.coders.teacher import Teacher
from surveytopics.analysis.coders.topic_model import TopicModel
from surveytopics.analysis.estimation.evidence import main_topics
from surveytopics.analysis.inputs.clause_vectors import Reading
from surveytopics.analysis.pipeline.origins import stamped
from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess.errors import InputError

_FEWEST_UNCODED = 10
_BLOCK = 20_000


class Meanings:
    def __init__(self, reading: Reading, rows: np.ndarray) -> None:
        self.reading, self.rows = reading, rows
        if (shortcut := reading.reader.shortcut) is not None and reading.encoded is None:
            # A clause's vector is the sum of its words', so its length is all that need be kept.
            terms, self._words = reading.clauses.terms, shortcut.astype(np.float32)
            blocks = (terms[first : first + _BLOCK] @ self._words for first in range(0, terms.shape[0], _BLOCK))
            self._lengths = np.concatenate([np.linalg.norm(block, axis=1) for block in blocks]).clip(1e-9)

    def likeness(self, query: str) -> np.ndarray:
        """For each of the input `rows`, the cosine of its nearest clause."""
        reading, clauses = self.reading, self.reading.clauses
        vector = reading.reader.word_vectors([query.lower()])[0].astype(np.float32)
        if reading.encoded is not None:
            cosines = reading.encoded @ vector
        elif reading.reader.shortcut is not None:
            cosines = clauses.terms @ (self._words @ vector) / self._lengths
        else:
            cosines = reading.vectors(np.arange(len(clauses.texts))) @ vector
        return np.maximum.reduceat(cosines[clauses.ids], clauses.starts[:-1])[clauses.of_answer]


@dataclass(frozen=True)
class Theme:
    entry: Entry
    rows: np.ndarray  # the input rows that have it as their main topic, the likeliest first


def themes_of_uncoded(result: Result, mentions: np.ndarray, teacher: Teacher) -> list[Theme]:
    """The topics of a fit to those answers alone, the largest first."""
    uncoded = result.answers.rows[~mentions.any(axis=1)]
    chosen = np.flatnonzero(np.isin(teacher.answers.rows, uncoded))
    if len(chosen) < _FEWEST_UNCODED:
        return []
    answers = teacher.texts.read(teacher.answers).take(chosen).thinned()
    settings = replace(result.run.settings, topics="auto", codebook=None, fixed=(), random=(), inference="mode")
    settings = replace(settings, method="themes", embeddings=teacher.reader is not None)
    try:
        coder = searched(settings, answers, result.run.seed)
    except InputError:  # They hold no theme.
        return []
    assert isinstance(coder, TopicModel)
    coder = stamped(coder.named(settings, answers), settings, result.respondents)
    probabilities = coder.score(answers).probabilities()
    main, order = main_topics(probabilities), np.argsort(-probabilities.max(axis=1), kind="stable")
    entries = enumerate(coder.frame.entries, 1)
    return [Theme(entry, answers.rows[order[main[order] == topic]]) for topic, entry in entries]
