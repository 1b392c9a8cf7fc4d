"""The anchored mixture with a sentence encoder's vectors beside the words."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from surveytopics.analysis.answers import Answers, distinct_form
from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coder import Stored
from surveytopics.analysis.coders.anchored import AnchoredCoder, em_facts, frame_of
from surveytopics.analysis.coders.keywords import keywords_in
from surveytopics.analysis.estimation.evidence import MixtureEvidence
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.stages import Stages
from surveytopics.analysis.writing import Writing
from surveytopics.models.anchored.anchors import Keywords, Searched, searched_answers
from surveytopics.models.anchored.em import fit_anchored
from surveytopics.models.mixture.patterns import Patterns, merge_identical
from surveytopics.models.semantic import directions as semantic
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.encoder import ENGLISH_ENCODER, encode

_BLOCK = 50_000  # every working copy of a million answers' vectors would take 1.5 GB


@dataclass(frozen=True, eq=False)
class Meaning:
    """The encoder's view of the vocabulary."""

    encoder: str
    centre: np.ndarray
    word_vectors: np.ndarray  # (words, dimensions)

    def vectors(self, answers: Answers) -> np.ndarray:
        vectors, counts = np.empty((len(answers), len(self.centre)), np.float32), answers.corpus.counts
        for rows in _blocks(len(answers)):
            sentences = encode(distinct_form(answers.texts.iloc[rows]).tolist(), self.encoder)
            vectors[rows] = semantic.answer_vectors(sentences, counts[rows], self.word_vectors, self.centre)
        return vectors


@dataclass(frozen=True, eq=False)
class _Encoded:
    meaning: Meaning
    vectors: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "_Encoded":
        return _Encoded(self.meaning, self.vectors[rows])


@dataclass(frozen=True, eq=False)
class EmbeddedCoder(AnchoredCoder):
    meaning: Meaning
    directions: np.ndarray  # (topics, dimensions), without "other"

    name = "embedded"
    frame_repeats_fit = False
    anchors_persist = False

    @classmethod
    def prepare(cls, settings: Settings, answers: Answers, stages: Stages) -> Answers:
        if "encoded" in answers.features:
            return answers
        corpus, encoder = answers.corpus, settings.embeddings
        if not isinstance(encoder, str) and corpus.lexicon.cleaning.language != "en":
            raise InputError("The default encoder reads English only. Name a multilingual one with --encoder.")
        encoder = encoder if isinstance(encoder, str) else ENGLISH_ENCODER
        with stages("embedding"):
            users = corpus.counts.sign().sum(axis=0)
            word_vectors, centre = semantic.weigh_words(encode(corpus.vocabulary, encoder), users, len(answers))
            meaning, kinds = Meaning(encoder, centre, word_vectors), distinct_form(answers.texts)
            features = {"encoded": _Encoded(meaning, meaning.vectors(answers))}
            return replace(answers, features=features, kinds=pd.factorize(kinds, sort=True)[0])

    @classmethod
    def from_anchors(
        cls,
        fitted: Answers,
        everyone: Answers,
        searched: Searched | None,
        keywords: Keywords,
        given: Keywords,
        codebook: Codebook | None,
    ) -> Self:
        """The anchors only start the search for directions, whose nearest answers then give the keywords."""
        encoded, patterns = everyone.features["encoded"], everyone.patterns
        few, many = searched_answers(patterns, semantic.SEARCHED_ANSWERS), searched_answers(patterns)
        directions = semantic.find_directions(
            encoded.vectors[patterns.examples[few.rows]], few, keywords, len(given.anchors)
        )
        if searched is not None:
            keywords = semantic.direction_keywords(
                encoded.vectors[patterns.examples[many.rows]], many, directions, given
            )
        frame = frame_of(fitted, keywords, given, codebook)
        offsets = _offsets(fitted, fitted.features["encoded"].vectors, directions)[fitted.patterns.examples]
        fit = fit_anchored(fitted.patterns, keywords_in(frame, fitted.corpus.lexicon), offsets)
        return cls(frame, fit.shares, fit.words, encoded.meaning, directions, facts=em_facts(fit))

    def kept_features(self, answers: Answers) -> Stored:
        if "log_offsets" in answers.features:
            return {"log_offsets": answers.features["log_offsets"]}
        vectors = answers.features["encoded"].vectors if answers.features else self.meaning.vectors(answers)
        return {"log_offsets": _offsets(answers, vectors, self.directions)}

    def log_offsets(self, answers: Answers, patterns: Patterns) -> np.ndarray:
        return self.kept_features(answers)["log_offsets"][patterns.examples]

    def score(self, answers: Answers) -> MixtureEvidence:
        offsets = self.kept_features(answers)["log_offsets"]
        kinds = np.unique(offsets, axis=0, return_inverse=True)[1]
        patterns = merge_identical(answers.corpus.counts, answers.weights, kinds)
        return self.evidence(answers, patterns, offsets[patterns.examples])

    def reordered(self, order: np.ndarray) -> Self:
        return replace(super().reordered(order), directions=self.directions[order[1:] - 1])

    def describe(self, writing: Writing) -> str:
        # Another encoder's name may be a path on the researcher's machine.
        name = f" ({self.meaning.encoder})" if self.meaning.encoder == ENGLISH_ENCODER or not writing.public else ""
        return (
            f"{super().describe(writing)} Vectors from a sentence encoder{name} entered the mixture beside the words."
        )

    def stored(self) -> Stored:
        meaning = self.meaning
        vectors = {"centre": meaning.centre, "word_vectors": meaning.word_vectors, "directions": self.directions}
        return {**super().stored(), "encoder": meaning.encoder, **vectors}

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        meaning = Meaning(stored["encoder"], stored["centre"], stored["word_vectors"])
        return super().restored(stored, meaning=meaning, directions=stored["directions"], **common)


def _offsets(answers: Answers, vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    wordless = np.diff(answers.corpus.starts) + answers.corpus.unseen == 0
    parts = (semantic.log_offsets(vectors[rows], directions, wordless[rows]) for rows in _blocks(len(vectors)))
    # Rounding keeps an answer's coding free of the last bits, which depend on the batch that it was encoded in.
    return np.concatenate([part.round(3).astype(np.float32) for part in parts])


def _blocks(rows: int) -> list[slice]:
    return [slice(first, first + _BLOCK) for first in range(0, rows, _BLOCK)]
