"""The modelled answers as the methods take them, and their division into folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from surveytopics.analysis.topics import Meaning, distinct_form
from surveytopics.models.mixture.patterns import Patterns, merge_identical, scale_weights
from surveytopics.preprocess.corpus import Corpus
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents

MOST_REFITTED = 20_000  # the answers that a search with many fits uses


def evenly_spaced(rows: int, most: int) -> np.ndarray:
    """The positions of all the rows, or of at most `most` of them."""
    return np.arange(0, rows, -(-rows // most))


def refitted_rows(answers: int) -> np.ndarray:
    return evenly_spaced(answers, MOST_REFITTED)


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

    @classmethod
    def of(cls, people: Respondents, corpus: Corpus, weighted: bool) -> "Answers":
        design, rows = people.design, people.modelled
        return cls(corpus, people.weights(weighted), design.strata[rows], design.psus[rows])

    @cached_property
    def patterns(self) -> Patterns:
        return merge_identical(self.corpus.counts, self.weights, self.text_codes)

    def take(self, rows: np.ndarray) -> "Answers":
        vectors, codes = (None if values is None else values[rows] for values in (self.vectors, self.text_codes))
        weights = scale_weights(self.weights[rows])
        return Answers(
            self.corpus.take(rows), weights, self.strata[rows], self.psus[rows], self.meaning, vectors, codes
        )

    def thinned(self) -> "Answers":
        rows = refitted_rows(len(self.weights))
        return self if len(rows) == len(self.weights) else self.take(rows)

    def encoded(self, texts: pd.Series, meaning: Meaning) -> "Answers":
        codes = pd.factorize(distinct_form(texts), sort=True)[0]
        return replace(self, meaning=meaning, vectors=meaning.vectors(texts, self.corpus), text_codes=codes)

    def log_offsets(self, meaning: Meaning | None, patterns: Patterns | None = None) -> np.ndarray | None:
        """A row for each answer, or for each of `patterns`."""
        if meaning is None or self.vectors is None:
            return None
        offsets = meaning.log_offsets(self.vectors, self.corpus)
        return offsets if patterns is None else offsets[patterns.examples]

    def folds(self, folds: int, seed: int) -> np.ndarray:
        """Each answer's fold. A PSU stays whole, and each stratum's PSUs are spread over the folds."""
        psus, first, psu_of_answer = np.unique(self.psus, return_index=True, return_inverse=True)
        if len(psus) < folds:
            raise InputError(f"The answers come from {len(psus)} PSUs, which is too few to split into {folds} folds.")
        order = np.lexsort((np.random.default_rng(seed).random(len(psus)), self.strata[first]))
        return (np.argsort(order) % folds)[psu_of_answer]
