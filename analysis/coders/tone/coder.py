"""A mention's tone, from its clause, the rest of its answer and its question. `teaching.py` makes the coder."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from surveytopics.analysis.coders.coder import Stored
from surveytopics.analysis.coders.tone.statements import Block, Statements
from surveytopics.analysis.coders.tone.subjects import Subjects
from surveytopics.analysis.codings.tones import MIXED, NEGATIVE, NEUTRAL, POSITIVE, standing_over
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.clause_vectors import PinnedEncoder, Reader
from surveytopics.analysis.inputs.distinct_texts import Questions
from surveytopics.models.learning.features import NO_QUESTION, text_keys
from surveytopics.models.tone import vectors, words
from surveytopics.preprocess.files.columns import counted

# What a clause's score is made of, with the untaught weight of each part.
SIGNS = {
    "its words": 1.0,
    "its vector": 0.6,
    "the answer's words": 0.3,
    "the answer's vectors": 0.3,
    "a turn from the statement before": 0.6,
    "the question's wording": 0.55,
}
_BLOCK = 5_000
PLAIN = 0.75  # a clause with such a score takes a side by itself
_PART_FOR_MIXED = 0.3  # of the attention, on plain clauses of each side


@dataclass(frozen=True, eq=False)
class ToneCoder:
    """A score above 0 is praise. The weights are of `SIGNS`, the questions, the dimensions and the codes, in turn."""

    reader: Reader | None
    direction: np.ndarray  # see `tone_direction`
    subjects: Subjects
    questions: Questions
    leans: np.ndarray  # of the questions' wordings
    weights: np.ndarray
    neutral_within: float
    taught_keys: np.ndarray  # in order, of the texts whose tones a person gave
    taught_tones: np.ndarray  # (those, codes)
    facts: Mapping[str, Any]

    def tones(self, answers: Answers, read: Statements | None = None) -> np.ndarray:
        """(answers, codes): the tone that each answer has towards each code, if it mentions that code."""
        if not len(answers):
            return np.zeros((0, self.taught_tones.shape[1]), np.int8)
        read = read or Statements.of(answers, self.reader)
        numbers, leans = (each[read.questions] for each in self.asked(answers))
        parts = np.array_split(np.arange(len(read)), -(-len(read) // _BLOCK))
        tones = np.concatenate([self.decided(read.block(part), numbers[part], leans[part]) for part in parts])
        if len(self.taught_keys):
            keys = text_keys(read.forms, numbers)
            same = np.flatnonzero(np.isin(keys, self.taught_keys))
            tones[same] = standing_over(self.taught_tones[np.searchsorted(self.taught_keys, keys[same])], tones[same])
        return tones[read.of_answer]

    def asked(self, answers: Answers) -> tuple[np.ndarray, np.ndarray]:
        """For each of a survey's questions, its number here and its lean. A new one leans as its own wording does."""
        numbers = self.questions.numbers(answers)
        if len(self.leans) == len(numbers) == 1:
            numbers[:] = 0
        leans, is_new = self.leans[numbers], numbers == NO_QUESTION
        if is_new.any():
            leans[is_new] = leans_of(answers.question_wordings, self.reader)[is_new]
        return numbers, leans

    def features(self, block: Block, numbers: np.ndarray, leans: np.ndarray) -> np.ndarray:
        """Of each clause, for all the weights but the codes'. Saying "nothing" takes no tone from the question."""
        answer, statement, names_something = block.answers, block.statements, ~block.is_nothing
        by_vector = vectors.along(block.vectors, self.direction) * (names_something & ~block.is_bare)
        # In "the rooms and the view were lovely", the first clause has the tone of the second.
        of_statement = np.bincount(statement, block.judged) / np.bincount(statement, block.judged != 0).clip(1)
        by_words = np.where(block.judged != 0, block.judged, of_statement[statement])
        turn = -np.sign(of_statement[statement - 1]) * (block.turns & (by_words == 0))
        around = [(block.summed(own) / np.diff(block.starts))[answer] * ~block.turns for own in (by_words, by_vector)]
        asked = np.column_stack([leans, numbers[:, None] == np.arange(len(self.leans))])[answer]
        signs = [by_words, by_vector, *around, turn, asked * names_something[:, None]]
        return np.column_stack([np.column_stack(signs).astype(np.float32), block.vectors])

    def scores(self, block: Block, numbers: np.ndarray, leans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each answer's score for each code, and whether the clauses on that code take both sides."""
        features, attention = self.features(block, numbers, leans), self.subjects.attention(block)
        shared, of_codes = np.split(self.weights.astype(np.float32), [features.shape[1]])
        own = (features @ shared)[:, None] + of_codes * ~block.is_nothing[:, None]
        sides = [block.summed(attention * (sign * own > PLAIN)) for sign in (1, -1)]
        return block.summed(attention * own).round(4), np.minimum(*sides) >= _PART_FOR_MIXED

    def decided(self, block: Block, numbers: np.ndarray, leans: np.ndarray) -> np.ndarray:
        return tones_from(*self.scores(block, numbers, leans), self.neutral_within)

    def describe(self) -> str:
        """Its sentences of the methods paragraph."""
        evidence = "lists of judging words and the sentence encoder" if self.reader else "lists of judging words"
        source = f"was read by {evidence}, from the clauses on its subject, the rest of the answer and the question"
        if by := self.facts.get("toned_by"):
            source = f"came from the {by}"
        sentences = [f"Each mention's tone (positive, negative, mixed or neutral) {source}."]
        if taught := self.facts["taught"]:
            sentences.append(
                f"A person gave the tones of {counted(taught, 'answer')}, which stand, and which adjusted the local "
                "coder's weights by logistic regression."
            )
        return " ".join([*sentences, "A mixed mention counts as praise and as a complaint."])

    def with_encoder_in(self, folder: str) -> Self:
        reader = self.reader and replace(self.reader, encoder=self.reader.encoder.copied_to(folder))
        return replace(self, reader=reader)

    def stored(self) -> Stored:
        return {
            "encoder": self.reader and asdict(self.reader.encoder),
            "shortcut": self.reader and self.reader.shortcut,
            "direction": self.direction,
            "on_terms": self.subjects.on_terms,
            "on_vectors": self.subjects.on_vectors,
            "questions": asdict(self.questions),
            "leans": self.leans,
            "weights": self.weights,
            "neutral_within": self.neutral_within,
            "taught_keys": self.taught_keys,
            "taught_tones": self.taught_tones,
            "facts": self.facts,
        }

    @classmethod
    def restored(cls, stored: Stored) -> Self:
        return cls(
            stored["encoder"] and Reader(PinnedEncoder(**stored["encoder"]), stored["shortcut"]),
            stored["direction"],
            Subjects(stored["on_terms"], stored["on_vectors"]),
            Questions(**stored["questions"]),
            *(stored[name] for name in ("leans", "weights", "neutral_within", "taught_keys", "taught_tones", "facts")),
        )


def tones_from(scores: np.ndarray, are_mixed: np.ndarray, neutral_within: float) -> np.ndarray:
    cases = [are_mixed, scores > neutral_within, scores < -neutral_within]
    return np.select(cases, [MIXED, POSITIVE, NEGATIVE], NEUTRAL).astype(np.int8)


def leans_of(wordings: Sequence[str], reader: Reader | None) -> np.ndarray:
    """English words are surer than the encoder, and a question may be put in English whatever the answers' language."""
    by_words = [words.asked_for(wording) for wording in wordings]
    by_meaning = np.zeros(len(wordings), int)
    if reader and None in by_words:
        by_meaning = vectors.question_leans([wording.replace("_", " ") for wording in wordings], reader.word_vectors)
    return np.array([other if own is None else own for own, other in zip(by_words, by_meaning, strict=True)])
