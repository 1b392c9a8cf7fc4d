"""The fits with embeddings that version 0.2.0 stored. They open and predict, and no new one is made."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from surveytopics.analysis.coders.anchored import AnchoredMixture
from surveytopics.analysis.coders.coder import Stored
from surveytopics.analysis.coders.prose import Prose
from surveytopics.analysis.estimation.evidence import MixtureEvidence
from surveytopics.analysis.inputs.answers import Answers, distinct_form
from surveytopics.models.mixture.patterns import Patterns, merge_identical
from surveytopics.models.semantic.space import unit
from surveytopics.preprocess.text.encoder import load_encoder
from surveytopics.preprocess.text.encoder_files import ENGLISH_ENCODER

_CONCENTRATION = 30.0
_OTHER_COSINE = 0.33
_BLOCK = 50_000  # every working copy of a million answers' vectors would take 1.5 GB


@dataclass(frozen=True, eq=False)
class EmbeddedCoder(AnchoredMixture):
    """The anchored mixture, times a von Mises-Fisher density of the mean of an answer's and its words' vectors."""

    encoder: str
    centre: np.ndarray
    word_vectors: np.ndarray  # (words, dimensions)
    directions: np.ndarray  # (topics, dimensions), without "other"
    fitted_offsets: np.ndarray  # the `_offsets` of the answers that it was fitted to

    name = "embedded"

    def score(self, answers: Answers) -> MixtureEvidence:
        return self.evidence(answers, *_patterns(answers, self._offsets(answers)))

    def fitted_patterns(self, fitted: Answers) -> tuple[Patterns, np.ndarray]:
        return _patterns(fitted, self.fitted_offsets)

    def _offsets(self, answers: Answers) -> np.ndarray:
        encoder, corpus = replace(load_encoder(self.encoder), pooling="mean", prompt=""), answers.corpus
        offsets = np.zeros((len(answers), 1 + len(self.directions)), np.float32)
        for rows in (slice(first, first + _BLOCK) for first in range(0, len(answers), _BLOCK)):
            sentences = encoder.encode(distinct_form(answers.texts.iloc[rows]).tolist())
            words = corpus.counts[rows].sign().astype(np.float32) @ self.word_vectors
            cosines = unit(unit(sentences - self.centre) + unit(words)).astype(float) @ self.directions.T
            offsets[rows, 1:] = (_CONCENTRATION * (cosines - _OTHER_COSINE)).round(3)
        offsets[np.diff(corpus.starts) + corpus.unseen == 0, 1:] = -np.inf
        return offsets

    def describe(self, writing: Prose) -> str:
        # Another encoder's name may be a path on the researcher's machine.
        name = f" ({self.encoder})" if self.encoder == ENGLISH_ENCODER or not writing.public else ""
        return (
            f"{super().describe(writing)} Vectors from a sentence encoder{name} entered the mixture beside the words."
        )

    def with_encoder_in(self, folder: str) -> Self:
        return replace(self, encoder=folder)

    def stored(self) -> Stored:
        vectors = {"centre": self.centre, "word_vectors": self.word_vectors, "directions": self.directions}
        return {**super().stored(), "encoder": self.encoder, "fitted_offsets": self.fitted_offsets, **vectors}

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        own = {name: stored[name] for name in ("encoder", "centre", "word_vectors", "directions", "fitted_offsets")}
        return super().restored(stored, **own, **common)


def _patterns(answers: Answers, offsets: np.ndarray) -> tuple[Patterns, np.ndarray]:
    kinds = np.unique(offsets, axis=0, return_inverse=True)[1]
    patterns = merge_identical(answers.corpus.counts, answers.weights, kinds)
    return patterns, offsets[patterns.examples]
