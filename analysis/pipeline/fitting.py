"""From settings and a survey to a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from surveytopics.analysis.coders import coder_for
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.themes import ThemeCoder, with_reading_of
from surveytopics.analysis.estimation.covariates import Covariates, encode, learn_covariates, split_terms
from surveytopics.analysis.estimation.hierarchy import fit_regression
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.cleaning_notes import cleaning_notes
from surveytopics.analysis.inputs.keywords import protected_in
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.pipeline.origins import stamped
from surveytopics.analysis.pipeline.result import Result, Run
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.parallel import one_blas_thread
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents, clean_answers, respondents_of
from surveytopics.preprocess.survey import Survey
from surveytopics.preprocess.text.cleaning import Cleaning

if TYPE_CHECKING:
    import pymc as pm


def fit_survey(settings: Settings, survey: Survey, seed: int, by: Sequence[str], stages: Stages) -> Result:
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"The seed is {seed!r}, but must be a whole number from 0.")
    result = fit_prepared(settings, *prepare(settings, survey, stages, by), seed, stages)
    return replace(result, run=replace(result.run, by=group_names(survey, by)))


def group_names(survey: Survey, by: Sequence[str]) -> tuple[str, ...]:
    return tuple(str(survey.covariate(name).name) for name in by)


@one_blas_thread
def fit_prepared(
    settings: Settings, people: Respondents, answers: Answers, covariates: Covariates | None, seed: int, stages: Stages
) -> Result:
    with stages("topics"):
        coder = coder_for(settings).fit(settings, answers, seed)
    if note := coder.facts.get("without_encoder"):  # the recorded settings must repeat the fit on any machine
        settings, people = replace(settings, embeddings=False), people.noted(note)
    regressors, regression = regressors_for(covariates, people, coder), None
    coder = stamped(coder.finish(settings, answers, regressors, seed, stages), settings, people)
    if covariates is not None and regressors is not None:
        with stages("regression"):
            evidence = coder.score(answers).as_mixture()
            priors = settings.priors if coder.paper_priors else None
            regression = fit_regression(covariates, regressors, evidence, answers.weights, coder.draws, paper=priors)
    return Result(Run(settings, seed, seconds=stages.seconds), people, answers, coder, regression)


def pymc_model(settings: Settings, survey: Survey, seed: int) -> "pm.Model":
    people, answers, covariates = prepare(settings, survey, Stages())
    coder = coder_for(settings).fit(settings, answers, seed)
    return coder.to_pymc(settings, answers, regressors_for(covariates, people, coder))


def prepare(
    settings: Settings, survey: Survey, stages: Stages, by: Sequence[str] = ()
) -> tuple[Respondents, Answers, Covariates | None]:
    """Clean the answers and read the covariates."""
    return prepare_people(settings, respondents_for(settings, survey, by), stages)


def respondents_for(settings: Settings, survey: Survey, by: Sequence[str]) -> Respondents:
    if not isinstance(survey, Survey):
        raise InputError("A model is fitted to a Survey. Make one with Survey(frame, text=...) or read_survey(...).")
    terms = split_terms(settings.fixed, survey.column_names)
    return respondents_of(survey, [*(name for term in terms for name in term), *settings.random, *by])


def prepare_people(
    settings: Settings, people: Respondents, stages: Stages, earlier: Coder | None = None
) -> tuple[Respondents, Answers, Covariates | None]:
    method = coder_for(settings)
    with stages("cleaning"):
        people, corpus = clean_answers(people, cleaning_for(settings), need_words=not method.has_other)
    people = people.noted(*cleaning_notes(settings.frame, corpus))
    answers = Answers.of(people, corpus, settings.weighted)
    covariates = covariates_for(settings, people, answers)
    return people, with_features(settings, answers, stages, earlier), covariates


def with_features(settings: Settings, answers: Answers, stages: Stages, earlier: Coder | None) -> Answers:
    """What the method needs of the answers. An encoder is that of the `earlier` coder, if that has one."""
    method = coder_for(settings)
    return method.prepare(settings, with_reading_of(earlier, answers) if method is ThemeCoder else answers, stages)


def cleaning_for(settings: Settings) -> Cleaning:
    cleaning = settings.cleaning or coder_for(settings).cleaning
    cleaning = replace(cleaning, language=settings.language or cleaning.language)
    return protected_in(settings.frame, cleaning) if settings.frame else cleaning


def covariates_for(settings: Settings, people: Respondents, answers: Answers) -> Covariates | None:
    if not settings.is_hierarchical:
        return None
    terms = split_terms(settings.fixed, list(people.covariates))
    return learn_covariates(
        terms, settings.random, lambda name: people.covariate(name).iloc[answers.rows], answers.weights
    )


def regressors_for(covariates: Covariates | None, people: Respondents, coder: Coder) -> Regressors | None:
    if covariates is None:
        return None
    if (topics := len(coder.frame.entries) + coder.has_other) < 2:
        raise InputError("With one topic there is nothing for covariates to explain. Ask for at least 2 topics.")
    return encode(
        covariates, {name: people.covariate(name).iloc[people.modelled] for name in covariates.columns}, topics
    )
