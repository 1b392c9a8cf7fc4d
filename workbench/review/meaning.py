"""Search by meaning, the parts that a code could have, and themes among the answers that have no code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from surveytopics.analysis.codebook import Entry
from surveytopics.analysis.coders import searched
from surveytopics.analysis.coders.derived import direction_of
from surveytopics.analysis.coders.semantic.frames import as_text
from surveytopics.analysis.coders.teacher import Teacher
from surveytopics.analysis.coders.topic_model import TopicModel
from surveytopics.analysis.estimation.evidence import main_topics
from surveytopics.analysis.inputs.clause_vectors import Reader
from surveytopics.analysis.pipeline.origins import stamped
from surveytopics.analysis.pipeline.result import Result
from surveytopics.models.semantic.space import unit
from surveytopics.preprocess.errors import InputError

_FEWEST_UNCODED = 10
_MOST_READ = 3_000  # distinct answers
_GIST_SAMPLE = 300
_STARTS, _LABEL_WORDS = 10, 3


@dataclass(frozen=True, eq=False)
class Meanings:
    """The encoder's reading of the answers, by input row."""

    teacher: Teacher

    @property
    def reader(self) -> Reader:
        assert self.teacher.reader is not None
        return self.teacher.reader

    def likeness(self, code: Entry, rows: np.ndarray) -> np.ndarray:
        """For each of the `rows`, the cosine of its nearest clause to the code's meaning."""
        return self.teacher.clues.likeness(direction_of(code, self.teacher.clues))[self._texts(rows)]

    def of_words(self, words: str) -> str:
        """Their meaning as a codebook's vector."""
        return self._as_text(direction_of(Entry(words), self.teacher.clues))

    def common_to(self, rows: np.ndarray) -> str:
        """The vector of what these answers share."""
        return self._as_text(self.teacher.clues.telling_clauses(self._sample(rows))[1].mean(axis=0))

    def gists(self, rows: np.ndarray, among: np.ndarray, keywords: Sequence[str]) -> list[str]:
        """Of each of the `rows`, a clause with a keyword, or else the one on the subject that those `among` share."""
        clues, texts = self.teacher.clues, self._texts(rows)
        if not len(rows):
            return []
        (ids, starts), hits = clues.clause_lists, clues.clause_words.having(keywords)
        telling = clues.telling_clauses(np.r_[texts, self._sample(among)[:_GIST_SAMPLE]])[0]
        own = (ids[starts[text] : starts[text + 1]] for text in texts)
        best = [next(iter(each[hits[each]]), other) for each, other in zip(own, telling, strict=False)]
        return clues.texts.clauses.texts.take(best).to_pylist()

    def parts(self, rows: np.ndarray, count: int) -> list[Entry]:
        """The clusters of what these answers say of their common subject, the largest first."""
        from scipy.cluster.vq import kmeans, vq

        clauses, vectors = self.teacher.clues.telling_clauses(self._sample(rows))
        centred = unit(vectors - vectors.mean(axis=0))
        clusters = vq(centred, kmeans(centred, min(count, len(centred)), _STARTS, rng=0)[0])[0]
        members = clusters[:, None] == np.argsort(-np.bincount(clusters), kind="stable")[: len(set(clusters))]
        labels = self._labels(clauses, members)
        directions = members.T @ vectors
        return [Entry(label, vectors=(self._as_text(own),)) for label, own in zip(labels, directions, strict=True)]

    def _labels(self, clauses: np.ndarray, members: np.ndarray) -> list[str]:
        """The words that most tell each cluster from the others."""
        terms, lexicon = self.teacher.texts.clauses.terms[clauses], self.teacher.answers.corpus.lexicon
        rates = (terms.T @ members) / members.sum(axis=0)
        gains = np.where(rates == rates.max(axis=1, keepdims=True), rates - (terms.mean(axis=0))[:, None], 0)
        telling = ([w for w in np.argsort(-own, kind="stable")[:_LABEL_WORDS] if own[w] > 0] for own in gains.T)
        labels = (", ".join(lexicon.vocabulary[word] for word in own) for own in telling)
        return [label or f"part {number}" for number, label in enumerate(labels, 1)]

    def _as_text(self, direction: np.ndarray) -> str:
        return as_text(unit(direction[None])[0], 0, self.reader.encoder)

    def _texts(self, rows: np.ndarray) -> np.ndarray:
        answers = self.teacher.answers
        return self.teacher.texts.of_answer[np.searchsorted(answers.rows, rows).clip(max=len(answers) - 1)]

    def _sample(self, rows: np.ndarray) -> np.ndarray:
        texts = np.unique(self._texts(rows))
        return texts[np.argsort(self.teacher.texts.keys[texts], kind="stable")[:_MOST_READ]]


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
