"""The first step: a survey's respondents, their cleaned answers, and any covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from surveytopics.analysis.coders import method_for
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.estimation.covariates import Covariates, encode, learn_covariates, split_terms
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.keywords import protected_in
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.result import pools_columns
from surveytopics.models.logit.regressors import Regressors
from surveytopics.preprocess.corpus import Corpus
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents, clean_answers, respondents_of
from surveytopics.preprocess.survey import Survey
from surveytopics.preprocess.text.cleaning import Cleaning


@dataclass(frozen=True, eq=False)
class Prepared:
    respondents: Respondents
    answers: Answers
    covariates: Covariates | None  # of the hierarchical model, which is of the first text column

    @classmethod
    def of(cls, settings: Settings, people: Respondents, corpus: Corpus) -> "Prepared":
        prepared = cls(people, Answers.of(people, corpus, settings.weighted), None)
        if not settings.is_hierarchical:
            return prepared
        people, first = people.column(0), prepared.first_column
        terms = split_terms(settings.fixed, list(people.covariates))
        learnt = learn_covariates(
            terms, settings.random, lambda name: people.covariate(name).iloc[first.rows], first.weights
        )
        return replace(prepared, covariates=learnt)

    @property
    def first_column(self) -> Answers:
        return self.answers.column(0, self.respondents.input_rows)

    def regressors(self, coder: Coder) -> Regressors | None:
        return self.regressors_for(len(coder.frame.entries) + coder.has_other)

    def regressors_for(self, topics: int) -> Regressors | None:
        if self.covariates is None:
            return None
        if topics < 2:
            raise InputError("With one topic there is nothing for covariates to explain. Ask for at least 2 topics.")
        people = self.respondents.column(0)
        columns = {name: people.covariate(name).iloc[people.modelled] for name in self.covariates.columns}
        return encode(self.covariates, columns, topics)


def respondents_for(settings: Settings, survey: Survey, by: Sequence[str]) -> Respondents:
    if not isinstance(survey, Survey):
        raise InputError("A model is fitted to a Survey. Make one with Survey(frame, text=...) or read_survey(...).")
    terms = split_terms(settings.fixed, survey.column_names)
    return respondents_of(survey, [*(name for term in terms for name in term), *settings.random, *by])


def cleaning_for(settings: Settings) -> Cleaning:
    cleaning = settings.cleaning or method_for(settings).cleaning
    cleaning = replace(cleaning, language=settings.language or cleaning.language)
    return protected_in(settings.frame, cleaning) if settings.frame else cleaning


def prepare(settings: Settings, people: Respondents) -> Prepared:
    method, cleaning = method_for(settings), cleaning_for(settings)
    people, corpus = clean_answers(
        people, cleaning, need_words=not method.has_other, from_first_column=not pools_columns(method)
    )
    return Prepared.of(settings, people, corpus)
