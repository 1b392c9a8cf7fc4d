"""The modelled answers as a coder takes them, and their division into samples and folds."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from surveytopics.analysis.inputs.clause_vectors import Reader, Reading
from surveytopics.models.mixture.patterns import Patterns, merge_identical, scale_weights
from surveytopics.preprocess.corpus import Corpus
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents
from surveytopics.preprocess.text.clauses import split_clauses

MOST_REFITTED = 20_000  # the answers that a search with many fits uses


@dataclass(frozen=True, eq=False)
class Answers:
    """Every array has one entry for each answer. `psus` and `strata` serve only to split them."""

    rows: np.ndarray  # positions among the survey's rows
    texts: pd.Series
    corpus: Corpus
    weights: np.ndarray  # they sum to the number of answers
    strata: np.ndarray
    psus: np.ndarray
    ranks: np.ndarray  # an order that follows from the rows' contents, whatever their order in the file
    questions: np.ndarray  # numbered from 0
    question_names: tuple[str, ...]  # by those numbers: the text columns, or the values of the question column
    question_wordings: tuple[str, ...]  # likewise; the name, where no wording is known
    reading: Reading | None = None  # their clauses' vectors, if an encoder has read them

    @classmethod
    def of(cls, people: Respondents, corpus: Corpus, weighted: bool) -> "Answers":
        design, rows = people.design, people.modelled
        weights = scale_weights(design.weights[rows]) if weighted and len(rows) else np.ones(len(rows))
        texts = people.main_text.iloc[rows].reset_index(drop=True)
        questions, names = np.zeros(len(rows), np.int8), people.text_columns
        if people.questions is not None:
            questions, names = people.questions.cat.codes.to_numpy()[rows], tuple(people.questions.cat.categories)
        units = design.strata[rows], design.psus[rows]
        wordings = tuple(map(people.source.label, names))
        return cls(rows, texts, corpus, weights, *units, design.ranks_of(rows), questions, names, wordings)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def patterns(self) -> Patterns:
        return merge_identical(self.corpus.counts, self.weights)

    def take(self, chosen: np.ndarray) -> "Answers":
        return Answers(
            self.rows[chosen],
            self.texts.iloc[chosen].reset_index(drop=True),
            self.corpus.take(chosen),
            scale_weights(self.weights[chosen]) if len(chosen) else self.weights[chosen],
            self.strata[chosen],
            self.psus[chosen],
            self.ranks[chosen],
            self.questions[chosen],
            self.question_names,
            self.question_wordings,
            self.reading and self.reading[chosen],
        )

    def column(self, place: int, input_rows: int) -> "Answers":
        """Those of one text column, with input rows."""
        first, end = np.searchsorted(self.rows, [place * input_rows, (place + 1) * input_rows])
        if place == 0 and end == len(self):
            return self
        own = self.take(np.arange(first, end))
        return replace(own, rows=own.rows - place * input_rows)

    def read_by(self, reader: Reader) -> "Answers":
        """With their clauses' vectors, which are worked out unless this very reader has given them."""
        if self.reading is not None and self.reading.reader is reader:
            return self
        lexicon = self.corpus.lexicon
        return replace(self, reading=Reading.by(reader, split_clauses(self.texts, lexicon), lexicon))

    def sample(self, most: int) -> np.ndarray:
        """The positions of all the answers, or of a random `most` of them, whatever the order of the file."""
        return np.argsort(self.ranks)[np.random.default_rng(0).permutation(len(self))[:most]]

    def thinned(self) -> "Answers":
        return self if len(self) <= MOST_REFITTED else self.take(self.sample(MOST_REFITTED))

    def folds(self, folds: int, seed: int) -> np.ndarray:
        """Each answer's fold. A PSU stays whole, and each stratum's PSUs are spread over the folds."""
        psus, first, psu_of_answer = np.unique(self.psus, return_index=True, return_inverse=True)
        if len(psus) < folds:
            raise InputError(f"The answers come from {len(psus)} PSUs, which is too few to split into {folds} folds.")
        order = np.lexsort((np.random.default_rng(seed).random(len(psus)), self.strata[first]))
        return (np.argsort(order) % folds)[psu_of_answer]


def distinct_form(texts: pd.Series) -> pd.Series:
    """Answers that differ only in case, spacing or closing punctuation are the same answer."""
    return texts.str.lower().str.replace(r"\s+", " ", regex=True).str.strip(" .!")


def quote_print(form: str) -> str:
    """Names a distinct form in a codebook without its text. The letter keeps spreadsheets from seeing a number."""
    return "q" + hashlib.sha256(form.encode()).hexdigest()[:10]
