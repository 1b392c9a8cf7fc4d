"""Making the tone coder for a survey and a frame, and teaching it the tones that a person or a language model gave."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.tone.coder import SIGNS, ToneCoder, leans_of, tones_from
from surveytopics.analysis.coders.tone.statements import Block, Statements
from surveytopics.analysis.coders.tone.subjects import Subjects
from surveytopics.analysis.codings.tones import MIXED, NEGATIVE, NO_TONE, POSITIVE, standing_over
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.clause_vectors import Reader
from surveytopics.analysis.inputs.distinct_texts import Questions
from surveytopics.models.learning.features import text_keys
from surveytopics.models.tone import words
from surveytopics.models.tone.learning import learnt
from surveytopics.models.tone.vectors import tone_direction
from surveytopics.preprocess.errors import InputError

NEUTRAL_WITHIN = 0.1
MOOD = 0.25  # for a clause's question, if all the answers to it are praise
SPREADS = {"signs": 0.3, "questions": 0.3, "dimensions": 0.5, "codes": 0.3}  # how far teaching may move the weights
_SAMPLED = 10_000  # distinct answers that stand for a larger survey
_MOST_LEARNT = 5_000  # answers
_FOLDS = 5
_PRIOR_ANSWERS = 50


@dataclass(frozen=True, eq=False)
class ToneTeacher:
    """It reads a survey's answers once. After that `teach` is quick, under any frame."""

    answers: Answers
    reader: Reader | None
    read: Statements

    @classmethod
    def of(cls, answers: Answers, reader: Reader | None) -> Self:
        if reader is None and (language := answers.corpus.lexicon.cleaning.language) != words.LANGUAGE:
            raise InputError(
                f"Without the sentence encoder, tones can be read in English alone, and these answers are in "
                f"{language!r}. Leave out --tone, or fit with the encoder."
            )
        return cls(answers, reader, Statements.of(answers, reader))

    def teach(
        self,
        frame: Codebook,
        mentions: np.ndarray,
        by_person: np.ndarray | None = None,
        by_model: np.ndarray | None = None,
    ) -> tuple[ToneCoder, np.ndarray]:
        """The coder, and the machine's tones. All the arrays are (answers, codes).

        A language model's tones stand. An answer that the person taught gets the tones of a coder that did not see it,
        so that a check can measure the coder's errors.
        """
        nobody = np.full(mentions.shape, NO_TONE, np.int8)
        by_person, by_model = (nobody if tones is None else tones for tones in (by_person, by_model))
        untaught, given = self._untaught(frame, mentions), standing_over(by_person, by_model)
        is_persons, order = (by_person != NO_TONE).any(axis=1), self.answers.sample(len(self.answers))
        order = order[(given != NO_TONE).any(axis=1)[order]]
        rows = order[np.argsort(~is_persons[order], kind="stable")][:_MOST_LEARNT]
        facts = {"taught": int(is_persons.sum()), "by_language_model": int((by_model != NO_TONE).any(axis=1).sum())}
        coder = replace(untaught, facts=facts)
        if not len(rows):
            return coder, coder.tones(self.answers, self.read)
        weights, scores, are_mixed = self._learnt(coder, rows, given[rows])
        band = _neutral_band(scores, are_mixed, given[rows])
        persons = rows[is_persons[rows]]
        texts = self.read.of_answer[persons]
        keys = text_keys(self.read.forms.iloc[texts], coder.asked(self.answers)[0][self.read.questions[texts]])
        keys, first = np.unique(keys, return_index=True)
        coder = replace(
            coder, weights=weights, neutral_within=band, taught_keys=keys, taught_tones=by_person[persons[first]]
        )
        tones = coder.tones(self.answers, self.read)
        tones[persons] = tones_from(scores, are_mixed, band)[is_persons[rows]]
        return coder, standing_over(by_model, tones)

    def _untaught(self, frame: Codebook, mentions: np.ndarray) -> ToneCoder:
        sample, block = self._sample
        names, wordings = zip(
            *sorted(zip(self.answers.question_names, self.answers.question_wordings, strict=True)), strict=True
        )
        lexicon, codes = self.answers.corpus.lexicon, len(frame.entries)
        subjects = Subjects.of(block, mentions[sample].astype(np.float32), frame, lexicon, self.reader)
        signs = list(SIGNS.values())
        weights = np.r_[signs, np.zeros(len(names) + block.vectors.shape[1] + codes)]
        nobody = np.zeros(0, np.uint64), np.zeros((0, codes), np.int8)
        questions, leans = Questions(names, wordings), leans_of(wordings, self.reader)
        coder = ToneCoder(
            self.reader, self._direction, subjects, questions, leans, weights, NEUTRAL_WITHIN, *nobody, {}
        )
        # Wording can mislead or be missing, so a question also leans the way that its answers do.
        numbers = coder.asked(self.answers)[0][self.answers.questions[sample]]
        sides = np.sign(block.summed(coder.features(block, numbers, 0 * numbers)[:, :2] @ signs[:2]))
        moods = np.bincount(numbers, sides, len(names)) / (np.bincount(numbers, None, len(names)) + _PRIOR_ANSWERS)
        weights[len(signs) : len(signs) + len(names)] = MOOD * moods
        return coder

    def _learnt(self, coder: ToneCoder, rows: np.ndarray, given: np.ndarray) -> tuple[np.ndarray, ...]:
        """The weights, and these answers' `scores` with their own fold left out."""
        block = self.read.block(self.read.of_answer[rows])
        asked = [each[self.answers.questions[rows]] for each in coder.asked(self.answers)]
        of_clauses, attention = coder.features(block, *asked), coder.subjects.attention(block)
        answer, code = np.nonzero((given != NO_TONE) & (given != MIXED))
        features = np.zeros((len(answer), len(coder.weights)))
        for place, (own, column) in enumerate(zip(answer, code, strict=True)):
            clauses = slice(*block.starts[own : own + 2])
            features[place, : of_clauses.shape[1]] = attention[clauses, column] @ of_clauses[clauses]
            features[place, of_clauses.shape[1] + column] = attention[clauses, column] @ ~block.is_nothing[clauses]
        targets = np.select([given[answer, code] == POSITIVE, given[answer, code] == NEGATIVE], [1, 0], 0.5)
        sizes = len(SIGNS), len(coder.leans), block.vectors.shape[1], given.shape[1]
        spreads, folds = np.repeat(list(SPREADS.values()), sizes), np.arange(len(rows)) % _FOLDS
        scores, are_mixed = np.zeros(given.shape), np.zeros(given.shape, bool)
        for fold in np.unique(folds):
            seen = folds[answer] != fold
            other = replace(coder, weights=learnt(features[seen], targets[seen], coder.weights, spreads))
            scores[folds == fold], are_mixed[folds == fold] = (of[folds == fold] for of in other.scores(block, *asked))
        return learnt(features, targets, coder.weights, spreads), scores, are_mixed

    @cached_property
    def _sample(self) -> tuple[np.ndarray, Block]:
        sample = self.answers.sample(_SAMPLED)
        return sample, self.read.block(self.read.of_answer[sample])

    @cached_property
    def _direction(self) -> np.ndarray:
        return tone_direction(self.reader.word_vectors) if self.reader else np.zeros(1, np.float32)


def _neutral_band(scores: np.ndarray, are_mixed: np.ndarray, given: np.ndarray) -> float:
    """People differ in how much they call neutral. The usual band gives way to one that a sign test finds better."""
    bands = NEUTRAL_WITHIN * np.array([1, 0, 2, 3, 5])
    agree = np.array([(tones_from(scores, are_mixed, band) == given).ravel() for band in bands], int)
    gains = agree - agree[0]
    return float(bands[np.argmax(gains.sum(axis=1) - 2 * np.sqrt(np.abs(gains).sum(axis=1)))])
