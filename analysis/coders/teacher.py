"""Teaching a coder, and choosing the answers that would teach it most."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.taught import Opinions, TaughtCoder, opinions_of, opinions_under, rounded_chances
from surveytopics.analysis.coders.tone.teaching import ToneTeacher
from surveytopics.analysis.codings.human_codes import Coded
from surveytopics.analysis.codings.scoring import Scoring
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.clause_vectors import Reader
from surveytopics.analysis.inputs.clues import Clues
from surveytopics.analysis.inputs.distinct_texts import BLOCK, Questions, Texts
from surveytopics.models.learning import decisions
from surveytopics.models.learning.choice import Candidates, sample_by_size, uncertainty
from surveytopics.models.learning.features import Features, FeatureSpace
from surveytopics.models.learning.learner import BALLAST, is_pointed, learn, starts_of
from surveytopics.models.learning.start import Guess
from surveytopics.preprocess import limits

MOST_TAUGHT = 10_000  # distinct answers; learning takes time as the cube of their number
MOST_CHOSEN = 2_000
_SAMPLED = 10_000  # distinct answers that stand for a larger survey
_CANDIDATES = 3_000
_MOST_KEPT = 260_000  # texts whose features are kept, at about 3.5 kB each


@dataclass(frozen=True, eq=False)
class Lesson:
    coder: TaughtCoder
    answers: np.ndarray  # the positions of those that it learnt from
    held_out: np.ndarray  # their chances, each with its own codes left out
    sample_chances: np.ndarray  # of the teacher's sample


@dataclass(frozen=True, eq=False)
class Teacher:
    """It reads a survey's answers once. After that `teach` and `choose` are quick, under any frame."""

    answers: Answers
    reader: Reader | None
    untaught: Coder | None
    texts: Texts
    opinions: Opinions | None
    space: FeatureSpace
    sample: np.ndarray  # among the texts
    sample_sizes: np.ndarray  # the respondents that each stands for
    sample_features: Features
    clues: Clues
    _starts: dict[tuple[tuple[str, ...], ...], Guess] = field(default_factory=dict)  # of the last frame
    _kept_features: list[Features] = field(default_factory=list)  # of the first blocks of texts
    _kept_starts: dict[int, tuple[object, tuple[np.ndarray, np.ndarray]]] = field(default_factory=dict)  # of those

    @classmethod
    def of(cls, answers: Answers, reader: Reader | None, untaught: Coder | None) -> Self:
        texts = Texts.of(answers, reader, Questions.of(answers))
        opinions = opinions_of(untaught, texts.read(answers), texts.examples)
        sample, sizes = sample_by_size(texts.keys, np.bincount(texts.of_answer), _SAMPLED)
        encoded = texts.encoded(sample)
        space = FeatureSpace.of(encoded)
        return cls(
            answers, reader, untaught, texts, opinions, space, sample, sizes, space.features(encoded), Clues(texts)
        )

    def starting_from(self, untaught: Coder | None) -> Self:
        """With another untaught coder of the same answers, which reads them as the present one does."""
        opinions = opinions_of(untaught, self.texts.read(self.answers), self.texts.examples)
        return replace(self, untaught=untaught, opinions=opinions)

    def teach(self, frame: Codebook, coded: Coded) -> Lesson:
        """`coded` has input rows, as `HumanCodes.teaching` gives them. It may have none."""
        kept = np.isin(coded.rows, self.answers.rows)
        answers = np.searchsorted(self.answers.rows, coded.rows[kept])
        texts, of_answer = np.unique(self.texts.of_answer[answers], return_inverse=True)
        refuse_too_many_taught(len(set(self.texts.keys[texts])))
        codes, ballast = np.where(coded.known, coded.mentions, np.nan)[kept], None
        if is_pointed(coded.known[kept]).any():
            sampled = self.sample[sample_by_size(self.sample_features.keys, self.sample_sizes, BALLAST)[0]]
            texts, of_used = np.unique(np.r_[texts[of_answer], sampled], return_inverse=True)
            of_answer, ballast = np.split(of_used, [len(of_answer)])
        opinions = opinions_under(frame, self.opinions, texts)
        learner, held_out = learn(self.features(texts), self._start(frame), of_answer, codes, opinions, ballast)
        chances = learner.probabilities(self.sample_features, opinions_under(frame, self.opinions, self.sample))
        tilts = decisions.balancing_tilts(chances, self.sample_sizes, len(learner.coded_keys))
        facts = {"converged": True, "taught": len(answers)}
        coder = TaughtCoder(
            frame, self.reader, self.space, learner, tilts, self.untaught, Questions.of(self.answers), facts=facts
        )
        return Lesson(coder, answers, held_out, chances)

    def scorings(self, lesson: Lesson, starts: np.ndarray) -> tuple[Scoring, ...]:
        """Of each text column. The later ones begin at `starts` among the answers."""
        coder, by_text = lesson.coder, lesson.sample_chances
        if len(self.sample) < len(self.texts):
            by_text = np.concatenate([self._chances(coder, *block) for block in enumerate(self.texts.blocks())])
        chances = by_text[self.texts.of_answer]
        chances[lesson.answers] = lesson.held_out
        places = coder.learner.coded_places(self.texts.keys)[self.texts.of_answer]
        return tuple(map(coder.own_scoring, np.split(rounded_chances(chances), starts), np.split(places, starts)))

    def keep_features(self) -> None:
        """For one who teaches again and again. Reading a large survey's texts takes most of the time of `scorings`."""
        if len(self.sample) < len(self.texts):
            blocks = islice(self.texts.blocks(), len(self._kept_features), _MOST_KEPT // BLOCK)
            self._kept_features.extend(map(self.features, blocks))

    def _chances(self, coder: TaughtCoder, number: int, block: np.ndarray) -> np.ndarray:
        learner, frame = coder.learner, coder.frame
        if number >= len(self._kept_features):
            return learner.probabilities(self.features(block), opinions_under(frame, self.opinions, block))
        features, key = (
            self._kept_features[number],
            (learner.start, self.opinions, [(e.id, e.former) for e in frame.entries]),
        )
        if self._kept_starts.get(number, [None])[0] != key:
            starts = starts_of(features, learner.start, opinions_under(frame, self.opinions, block))
            self._kept_starts[number] = key, starts
        return learner.from_starts(features, self._kept_starts[number][1])

    def choose(self, lesson: Lesson, size: int, skipped: np.ndarray) -> np.ndarray:
        """The input rows to code next, the most useful first. None is identical to another, or to a `skipped` row.

        There are fewer than `size` if the answers run out.
        """
        refuse_too_many_chosen(size)
        keys, done = self.sample_features.keys, self.texts.of_answer[np.isin(self.answers.rows, skipped)]
        offered = ~np.isin(keys, self.texts.keys[done]) & ~pd.Index(keys).duplicated()
        places, sizes, candidates = self._usual_candidates
        if offered[places].sum() < min(3 * size, offered.sum()):
            places, sizes, candidates = self._candidates(np.flatnonzero(offered), max(3 * size, _CANDIDATES))
        coded = self.features(np.unique(self.texts.of_answer[lesson.answers]))
        mass = sizes * uncertainty(lesson.sample_chances[places], len(coded), size)
        chosen = self.sample[places[candidates.choose(size, mass, coded.answers, offered[places])]]
        return self.answers.rows[self.texts.examples[chosen]]

    def following(self, rows: np.ndarray, settled: np.ndarray) -> np.ndarray:
        """For each of the input `rows`, how many other answers would take its codes. The `settled` keep their own."""
        keys = self.texts.keys[self.texts.of_answer]
        others = pd.Series(keys[~np.isin(self.answers.rows, np.r_[rows, settled])]).value_counts()
        return others.reindex(keys[np.searchsorted(self.answers.rows, rows)], fill_value=0).to_numpy()

    @cached_property
    def tone_teacher(self) -> ToneTeacher:
        return ToneTeacher.of(self.texts.read(self.answers), self.reader)

    @cached_property
    def _usual_candidates(self) -> tuple[np.ndarray, np.ndarray, Candidates]:
        return self._candidates(np.arange(len(self.sample)), _CANDIDATES)

    def _candidates(self, among: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray, Candidates]:
        chosen, sizes = sample_by_size(self.sample_features.keys[among], self.sample_sizes[among], most)
        return among[chosen], sizes, Candidates.of(self.sample_features.answers.take(among[chosen]))

    def features(self, texts: np.ndarray) -> Features:
        if len(self.sample) == len(self.texts) or not len(texts):
            return self.sample_features.take(texts)
        return self.space.features(self.texts.encoded(texts))

    def _start(self, frame: Codebook) -> Guess:
        if (names := tuple(map(_names, frame.entries))) not in self._starts:
            texts = [name for own in names for name in own]
            vectors = self.reader.word_vectors(texts) if self.reader else np.zeros((len(texts), 0), np.float32)
            self._starts.clear()
            self._starts[names] = Guess.of(self.space.likeness(names, vectors), self.sample_features)
        return self._starts[names]


def refuse_too_many_taught(distinct: int) -> None:
    advice = "Teach with fewer, and give the rest with --checked if they are a random sample."
    limits.refuse_beyond(MOST_TAUGHT, distinct, "distinct coded answers", advice)


def refuse_too_many_chosen(size: int) -> None:
    limits.refuse_beyond(MOST_CHOSEN, size, "answers to choose at once", "Code some, fit again, and choose more.")


def _names(code: Entry) -> tuple[str, ...]:
    """The label alone, and with all else that the frame says of the code. A rename changes neither."""
    label = code.read_as or code.label
    return label.lower(), ". ".join(filter(None, [label, code.description, ", ".join(code.keywords)])).lower()
