"""The part of a survey that stays with a fit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.preprocess import limits
from surveytopics.preprocess.conditions import describe_population, is_default_population
from surveytopics.preprocess.corpus import ANSWERED, Corpus, Lexicon, build_corpus, read_corpus
from surveytopics.preprocess.design import Design
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import find_column, matching_columns
from surveytopics.preprocess.survey import Survey
from surveytopics.preprocess.text.cleaning import Cleaning

NO_WORDS, UNCODED = "no_words", "uncoded"


@dataclass(frozen=True)
class Source:
    """Where the respondents came from, as `Survey` has it."""

    population: str
    synthetic: bool
    columns: Mapping[str, Any]  # the names of the columns used, by role
    options: Mapping[str, Any]  # the other arguments that were given; None where the value is not known
    checksums: Mapping[str, str]  # by the name of the file
    notes: Sequence[str]
    labels: Mapping[str, str] = field(default_factory=dict)  # of the columns that have one

    @property
    def question(self) -> str:
        """Its wording, or "" if there is none. A column's name counts if it has several words."""
        name = self.columns["text"][0]
        return self.labels.get(name, name if " " in name else "")

    def described_population(self, weighted: bool) -> str:
        """Whatever the user called it, it says so if the shares use no weights."""
        if weighted and self.columns["weight"]:
            return self.population
        if not is_default_population(self.population):
            return f"{self.population} (unweighted sample)"
        return describe_population(False, {}) if self.columns["weight"] else self.population

    def label(self, column: str) -> str:
        return self.labels.get(column, column)

    def reworded(self, question: str | None, population: str | None) -> "Source":
        """Either stays as it is if it is not given."""
        given = {name: text for name, text in (("question", question), ("population", population)) if text}
        labels = {**self.labels, self.columns["text"][0]: question} if question else self.labels
        return replace(self, population=population or self.population, labels=labels, options={**self.options, **given})


@dataclass(frozen=True, eq=False)
class Respondents:
    """Every array has one entry per input row. The first of `texts` is the modelled one."""

    ids: np.ndarray
    texts: Mapping[str, pd.Series]
    status: np.ndarray  # "coded", or why the row is not modelled
    design: Design
    covariates: Mapping[str, pd.Series]
    source: Source
    survey: Survey | None = field(default=None, repr=False)  # gives further covariates, until the fit is saved

    @cached_property
    def modelled(self) -> np.ndarray:
        return np.flatnonzero(self.status == ANSWERED)

    @property
    def asked(self) -> np.ndarray:
        """The rows whose text is read."""
        return np.flatnonzero(self.eligible & (self.status != "not_asked"))

    @cached_property
    def eligible(self) -> np.ndarray:
        """The people of the population in question, whether or not they answered."""
        return ~pd.Series(self.status).isin(["zero_weight", "outside_domain", "unmatched"]).to_numpy()

    @property
    def main_text(self) -> pd.Series:
        return next(iter(self.texts.values()))

    def noted(self, *notes: str) -> "Respondents":
        return replace(self, source=replace(self.source, notes=(*self.source.notes, *notes)))

    def covariate(self, name: str) -> pd.Series:
        """A column under its own name, however the name was spelled."""
        if self.survey is not None and not matching_columns(self.covariates, name):
            return self.survey.covariate(name)
        key = find_column(self.covariates, name, "stored column")
        return self.covariates[key].rename(key)


def respondents_of(survey: Survey, covariates: Iterable[str] = ()) -> Respondents:
    """Before cleaning, every row that the survey does not exclude counts as answered."""
    named = dict.fromkeys(covariates)
    limits.refuse_beyond(limits.MAX_NAMED_COLUMNS, len(named), "columns of groups and covariates", "Name fewer.")
    kept = survey.groupings() | {str(column.name): column for column in map(survey.covariate, named)}
    source = Source(
        survey.population, survey.synthetic, survey.columns, survey.options, survey.sources, survey.notes, survey.labels
    )
    status = np.where(survey.exclusions == "", ANSWERED, survey.exclusions)
    return Respondents(survey.ids, survey.texts, status, survey.design, kept, source, survey)


def clean_answers(people: Respondents, cleaning: Cleaning, *, need_words: bool) -> tuple[Respondents, Corpus]:
    """Give each row its status, and learn a vocabulary from the answers that are modelled."""
    corpus = build_corpus(people.main_text.iloc[people.asked], cleaning)
    if not len(corpus.terms):
        found = pd.Series(corpus.status).mask(corpus.wordless, "without words").value_counts()
        raise InputError(
            f"The column {next(iter(people.texts))!r} has no usable text in any of its {len(corpus.status):,} rows "
            f"({', '.join(f'{count:,} {name}' for name, count in found.items())}). Check --text and --language."
        )
    return _with_status(people, corpus, need_words)


def read_answers(people: Respondents, lexicon: Lexicon, *, need_words: bool) -> tuple[Respondents, Corpus]:
    """The same, with the vocabulary of an earlier fit."""
    return _with_status(people, read_corpus(people.main_text.iloc[people.asked], lexicon), need_words)


def _with_status(people: Respondents, corpus: Corpus, need_words: bool) -> tuple[Respondents, Corpus]:
    rows, status = people.asked, people.status.copy()
    status[rows] = np.where(corpus.wordless & need_words, NO_WORDS, corpus.status)
    return replace(people, status=status), corpus.take(np.flatnonzero(status[rows] == ANSWERED))
