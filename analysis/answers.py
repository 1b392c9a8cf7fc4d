"""The modelled answers as the methods take them, and their division into folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from surveytopics.analysis.topics import Meaning, distinct_form
from surveytopics.models import semantic
from surveytopics.models.patterns import Patterns, merge_identical, scale_weights
from surveytopics.preprocess.corpus import Corpus
from surveytopics.preprocess.embeddings import encode
from surveytopics.preprocess.errors import InputError


@dataclass(frozen=True, eq=False)
class Answers:
    """The modelled answers. `psus` and `strata` serve only to split them."""

    corpus: Corpus
    weights: np.ndarray
    strata: np.ndarray
    psus: np.ndarray
    meaning: Meaning | None = None
    vectors: np.ndarray | None = None
    text_codes: np.ndarray | None = None  # with embeddings, answers are alike only if their texts are

    @cached_property
    def patterns(self) -> Patterns:
        return merge_identical(self.corpus.counts, self.weights, self.text_codes)

    @cached_property
    def examples(self) -> np.ndarray:
        """One answer for each pattern."""
        return np.unique(self.patterns.of_answer, return_index=True)[1]

    def take(self, rows: np.ndarray) -> "Answers":
        vectors, codes = (None if values is None else values[rows] for values in (self.vectors, self.text_codes))
        weights = scale_weights(self.weights[rows])
        return Answers(
            self.corpus.take(rows), weights, self.strata[rows], self.psus[rows], self.meaning, vectors, codes
        )

    def encoded(self, texts: pd.Series, encoder: str) -> "Answers":
        corpus = self.corpus
        word_vectors, centre = semantic.weigh_words(
            encode(corpus.vocabulary, encoder), corpus.counts.sign().sum(axis=0), len(self.weights)
        )
        meaning = Meaning(encoder, centre, word_vectors, np.empty((0, len(centre))))
        codes = pd.factorize(distinct_form(texts), sort=True)[0]
        return replace(self, meaning=meaning, vectors=meaning.vectors(texts, corpus), text_codes=codes)

    def log_offsets(self, meaning: Meaning | None) -> np.ndarray | None:
        return None if meaning is None or self.vectors is None else meaning.log_offsets(self.vectors, self.corpus)

    def folds(self, folds: int, seed: int) -> np.ndarray:
        """Each answer's fold. A PSU stays whole, and each stratum's PSUs are spread over the folds."""
        psus, first, psu_of_answer = np.unique(self.psus, return_index=True, return_inverse=True)
        if len(psus) < folds:
            raise InputError(f"The answers come from {len(psus)} PSUs, which is too few to split into {folds} folds.")
        order = np.lexsort((np.random.default_rng(seed).random(len(psus)), self.strata[first]))
        return (np.argsort(order) % folds)[psu_of_answer]
