"""The clauses in which themes are sought."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from surveytopics.analysis.inputs.clause_vectors import Reading, priority_sample
from surveytopics.models.semantic.space import Space, in_context, owners, unit
from surveytopics.preprocess.text.detection import is_in_language, second_language
from surveytopics.preprocess.text.languages import word_list
from surveytopics.preprocess.text.tokens import split

SMALLEST_SHARE = 0.01
FEWEST_PEOPLE = 5
_MANY_USES = 50  # enough to tell what a word adds to a clause
_MOST_SEARCHED = 16_000  # clauses; every pair of them is compared


@dataclass(frozen=True, eq=False)
class SearchedClauses:
    """One row for each clause of each distinct answer. A very large survey gives a sample of its answers."""

    reading: Reading
    ids: np.ndarray
    owners: np.ndarray
    vectors: np.ndarray  # in the context of their answers
    answer_shares: np.ndarray  # by distinct answer
    people_by_question: np.ndarray  # (distinct answers, questions): how many people gave it to each
    weights: np.ndarray

    @classmethod
    def of(cls, reading: Reading, survey_weights: np.ndarray, questions: np.ndarray) -> Self:
        clauses, sizes = reading.clauses, np.diff(reading.clauses.starts)
        totals = np.bincount(clauses.of_answer, survey_weights, len(sizes)).astype(np.float32)
        answers, totals = priority_sample(totals, sizes, _MOST_SEARCHED)
        ids, starts = clauses.of(answers)
        vectors, owner = in_context(reading.vectors(ids), clauses.lengths[ids], starts), owners(starts)
        # The root keeps a stock answer, or one heavy respondent, from claiming several themes.
        weights = np.sqrt(totals / np.sqrt(sizes[answers]))[owner].astype(np.float32)
        ones, shape = np.ones(len(questions), int), (len(sizes), int(questions.max()) + 1)
        people = csr_array((ones, (clauses.of_answer, questions)), shape)[answers].toarray()
        return cls(reading, ids, owner, vectors, totals / totals.sum(), people, weights)

    @property
    def space(self) -> Space:
        return self.reading.reader.encoder.space

    @property
    def language(self) -> str:
        return self.reading.lexicon.cleaning.language

    @cached_property
    def terms(self) -> csr_array:
        return self.reading.clauses.terms[self.ids]

    @cached_property
    def answer_people(self) -> np.ndarray:
        return self.people_by_question.sum(axis=1)

    @cached_property
    def people(self) -> np.ndarray:
        return self.answer_people[self.owners]

    @cached_property
    def meaningful(self) -> np.ndarray:
        """Not gibberish or figures. What many people typed is taken to mean something, however the encoder reads it."""
        common = self.terms @ (self.people @ self.terms >= FEWEST_PEOPLE) > 0
        texts = self.reading.clauses.texts.take(self.ids)
        figures = pc.match_substring_regex(texts, r"^(\S*\d\S* ?)+$").to_numpy(zero_copy_only=False)
        figures &= np.bincount(self.ids, self.people)[self.ids] < FEWEST_PEOPLE
        return self.vectors.any(axis=1) & (common | ~(figures | self.reading.are_gibberish(self.ids, self.vectors)))

    @cached_property
    def foreign(self) -> np.ndarray:
        """In a second language."""
        texts, first = self.reading.clauses.texts.take(self.ids), self.language
        if not (second := second_language(texts, first)):
            return np.zeros(len(texts), bool)
        return np.array([is_in_language(text, second, first) for text in texts.to_pylist()])

    @cached_property
    def subjects(self) -> np.ndarray:
        """The vectors less what tells one pronoun from another, so that "she" makes no theme."""
        words = split(self.reading.clauses.texts.take(self.ids))
        is_used = np.bincount(words.ids, minlength=len(words.words)) >= _MANY_USES
        pronouns = np.flatnonzero(is_used & np.isin(words.words, list(word_list("pronouns", self.language))))
        has = csr_array((np.ones(len(words.ids), np.float32), words.ids, words.starts))[:, pronouns].toarray()
        has = has.clip(0, 1) / np.sqrt(np.diff(words.starts), dtype=np.float32)[:, None]
        effects = np.linalg.lstsq(has - has.mean(axis=0), self.vectors)[0]
        # What all pronouns share is that a person is meant, which is part of the subject.
        return self.vectors - has @ (effects - has.sum(axis=0) @ effects / max(has.sum(), 1))

    def centres(self, members: np.ndarray) -> np.ndarray:
        """For each column of (clauses, themes), the mean direction of its clauses."""
        return unit((members * self.weights[:, None]).T @ self.vectors)

    def reach(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each column of (clauses, themes), the share and the number of the people with a clause in it."""
        has = np.logical_or.reduceat(members, np.flatnonzero(np.diff(self.owners, prepend=-1)))
        return self.answer_shares @ has, self.answer_people @ has

    def are_large(self, members: np.ndarray) -> np.ndarray:
        shares, people = self.reach(members)
        return (shares >= SMALLEST_SHARE) & (people >= FEWEST_PEOPLE)
