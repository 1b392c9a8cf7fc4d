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
from surveytopics.preprocess.files.columns import find_column, fold, matching_columns
from surveytopics.preprocess.questions import QUESTION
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
        """The wording that stands for all the answers, or "" if there is none, as with several text columns."""
        return "" if len(self.columns["text"]) > 1 else self.wording(self.columns["text"][0])

    def wording(self, column: str) -> str:
        """A text column's, or "". Its name counts if it has several words."""
        return self.labels.get(column, column if " " in column else "")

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
    """Every array has a row for each input row and text column: all of the first column, then all of the second.

    So several columns are held as a file with a row for each answer would be. `column` gives one of them alone.
    """

    ids: np.ndarray
    main_text: pd.Series
    text_columns: tuple[str, ...]
    status: np.ndarray  # "coded", or why the row is not modelled
    design: Design
    covariates: Mapping[str, pd.Series]  # with QUESTION, if the rows answer several
    source: Source
    survey: Survey | None = field(default=None, repr=False)  # gives further covariates, until the fit is saved

    @property
    def input_rows(self) -> int:
        return len(self.ids) // len(self.text_columns)

    @property
    def questions(self) -> pd.Series | None:
        """Each row's question, if there are several."""
        has_several = len(self.text_columns) > 1 or self.source.columns.get("question_column")
        return self.covariates[QUESTION] if has_several else None

    @cached_property
    def keys(self) -> np.ndarray:
        """A name of each row that no other has. In the first text column, and where no id repeats, it is the id."""
        if self.questions is None or pd.Index(self.ids).is_unique:
            return self.ids
        keys = self.ids + "\n" + self.questions.to_numpy(object)
        first = self.input_rows if len(self.text_columns) > 1 else 0
        return np.append(self.ids[:first], keys[first:])

    @cached_property
    def persons(self) -> np.ndarray:
        """A number for each row, which the rows of one respondent share."""
        return np.arange(len(self.ids)) if self.questions is None else pd.factorize(self.ids)[0]

    def column(self, place: int) -> "Respondents":
        """One text column, with a row for each input row."""
        if len(self.text_columns) == 1:
            return self
        rows = slice(place * self.input_rows, (place + 1) * self.input_rows)
        return replace(
            self,
            ids=self.ids[rows],
            main_text=self.main_text.iloc[rows].reset_index(drop=True),
            text_columns=self.text_columns[place : place + 1],
            status=self.status[rows],
            design=self.design.repeated(self.input_rows, 1),
            covariates={name: own.iloc[: self.input_rows] for name, own in self.covariates.items() if name != QUESTION},
        )

    def with_texts(self, texts: Mapping[str, pd.Series]) -> "Respondents":
        """These input rows with any text columns. Until those are cleaned, all who were asked count as answering."""
        status = self.status.copy()
        status[self.asked] = ANSWERED
        if len(texts) == 1:
            return replace(self, main_text=next(iter(texts.values())), text_columns=tuple(texts), status=status)
        covariates = {
            f"{name} (column)" if fold(name) == QUESTION else name: _repeated(own, len(texts))
            for name, own in self.covariates.items()
        }
        questions = pd.Categorical.from_codes(
            np.repeat(np.arange(len(texts)), len(status)), pd.Index(texts, dtype="str")
        )
        return replace(
            self,
            ids=np.tile(self.ids, len(texts)),
            main_text=pd.concat(texts.values(), ignore_index=True),
            text_columns=tuple(texts),
            status=np.tile(status, len(texts)),
            design=self.design.repeated(len(status), len(texts)),
            covariates={QUESTION: pd.Series(questions), **covariates},
        )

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

    def noted(self, *notes: str) -> "Respondents":
        return replace(self, source=replace(self.source, notes=(*self.source.notes, *notes)))

    def covariate(self, name: str) -> pd.Series:
        """A column under its own name, however the name was spelled."""
        if self.survey is not None and not matching_columns(self.covariates, name):
            return _repeated(self.survey.covariate(name), len(self.text_columns))
        key = find_column(self.covariates, name, "stored column")
        return self.covariates[key].rename(key)


def _repeated(column: pd.Series, times: int) -> pd.Series:
    return pd.concat([column] * times, ignore_index=True)


def respondents_of(survey: Survey, covariates: Iterable[str] = ()) -> Respondents:
    """Before cleaning, every row that the survey does not exclude counts as answered."""
    has_questions = len(survey.texts) > 1 or survey.questions is not None
    named = dict.fromkeys(name for name in covariates if not (has_questions and fold(name) == QUESTION))
    limits.refuse_beyond(limits.MAX_NAMED_COLUMNS, len(named), "columns of groups and covariates", "Name fewer.")
    kept = survey.groupings() | {str(column.name): column for column in map(survey.covariate, named)}
    source = Source(
        survey.population, survey.synthetic, survey.columns, survey.options, survey.sources, survey.notes, survey.labels
    )
    status = np.where(survey.exclusions == "", ANSWERED, survey.exclusions)
    if survey.questions is not None:
        others = {f"{name} (column)" if fold(name) == QUESTION else name: own for name, own in kept.items()}
        kept = {QUESTION: survey.questions.rename(QUESTION), **others}
    first = next(iter(survey.texts))
    people = Respondents(survey.ids, survey.texts[first], (first,), status, survey.design, kept, source, survey)
    return people.with_texts(survey.texts)


def clean_answers(
    people: Respondents, cleaning: Cleaning, *, need_words: bool, from_first_column: bool = False
) -> tuple[Respondents, Corpus]:
    """Give each row its status, and learn a vocabulary from the answers that are modelled."""
    asked = people.asked
    learnt, read = np.split(asked, [np.searchsorted(asked, people.input_rows) if from_first_column else len(asked)])
    corpus = build_corpus(people.main_text.iloc[learnt], cleaning)
    if not len(corpus.terms):
        found = pd.Series(corpus.status).mask(corpus.wordless, "without words").value_counts()
        raise InputError(
            f"The column {people.text_columns[0]!r} has no usable text in any of its {len(corpus.status):,} rows "
            f"({', '.join(f'{count:,} {name}' for name, count in found.items())}). Check --text and --language."
        )
    if len(read):
        corpus = corpus.followed_by(read_corpus(people.main_text.iloc[read], corpus.lexicon))
    return _with_status(people, corpus, need_words)


def read_answers(people: Respondents, lexicon: Lexicon, *, need_words: bool) -> tuple[Respondents, Corpus]:
    """The same, with the vocabulary of an earlier fit."""
    return _with_status(people, read_corpus(people.main_text.iloc[people.asked], lexicon), need_words)


def _with_status(people: Respondents, corpus: Corpus, need_words: bool) -> tuple[Respondents, Corpus]:
    rows, status = people.asked, people.status.copy()
    status[rows] = np.where(corpus.wordless & need_words, NO_WORDS, corpus.status)
    return replace(people, status=status), corpus.take(np.flatnonzero(status[rows] == ANSWERED))
