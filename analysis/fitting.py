"""From settings and a survey to a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from surveytopics.analysis.answers import Answers
from surveytopics.analysis.cleaning_notes import cleaning_notes
from surveytopics.analysis.coder import Coder
from surveytopics.analysis.coders import coder_for
from surveytopics.analysis.coders.keywords import protected_in
from surveytopics.analysis.estimation.covariates import Covariates, encode, learn_covariates, split_terms
from surveytopics.analysis.estimation.hierarchy import fit_regression
from surveytopics.analysis.result import Result, Run
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.stages import Stages
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.parallel import one_blas_thread
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents, clean_answers, respondents_of
from surveytopics.preprocess.survey import Survey

if TYPE_CHECKING:
    import pymc as pm


def fit_survey(settings: Settings, survey: Survey, seed: int, by: Sequence[str], stages: Stages) -> Result:
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"The seed is {seed!r}, but must be a whole number from 0.")
    result = fit_prepared(settings, *prepare(settings, survey, stages, by), seed, stages)
    return replace(result, run=replace(result.run, by=tuple(str(survey.covariate(name).name) for name in by)))


@one_blas_thread
def fit_prepared(
    settings: Settings, people: Respondents, answers: Answers, covariates: Covariates | None, seed: int, stages: Stages
) -> Result:
    with stages("topics"):
        coder = coder_for(settings).fit(settings, answers, seed)
    if note := coder.facts.get("without_encoder"):  # the recorded settings must repeat the fit on any machine
        settings = replace(settings, embeddings=False)
        people = replace(people, source=replace(people.source, notes=[*people.source.notes, note]))
    regressors, regression = _regressors(covariates, people, coder), None
    coder = coder.finish(settings, answers, regressors, seed, stages)
    if covariates is not None and regressors is not None:
        with stages("regression"):
            evidence = coder.score(answers).as_mixture()
            priors = settings.priors if coder.paper_priors else None
            regression = fit_regression(covariates, regressors, evidence, answers.weights, coder.draws, paper=priors)
    return Result(Run(settings, seed, seconds=stages.seconds), people, answers, coder, regression)


def pymc_model(settings: Settings, survey: Survey, seed: int) -> "pm.Model":
    people, answers, covariates = prepare(settings, survey, Stages())
    coder = coder_for(settings).fit(settings, answers, seed)
    return coder.to_pymc(settings, answers, _regressors(covariates, people, coder))


def prepare(
    settings: Settings, survey: Survey, stages: Stages, by: Sequence[str] = ()
) -> tuple[Respondents, Answers, Covariates | None]:
    """Clean the answers and read the covariates."""
    if not isinstance(survey, Survey):
        raise InputError("A model is fitted to a Survey. Make one with Survey(frame, text=...) or read_survey(...).")
    terms = split_terms(settings.fixed, survey.column_names)
    people = respondents_of(survey, [*(name for term in terms for name in term), *settings.random, *by])
    return prepare_people(settings, people, stages)


def prepare_people(
    settings: Settings, people: Respondents, stages: Stages
) -> tuple[Respondents, Answers, Covariates | None]:
    method, terms = coder_for(settings), split_terms(settings.fixed, list(people.covariates))
    cleaning = settings.cleaning or method.cleaning
    cleaning = replace(cleaning, language=settings.language or cleaning.language)
    if settings.frame:
        cleaning = protected_in(settings.frame, cleaning)
    with stages("cleaning"):
        people, corpus = clean_answers(people, cleaning, need_words=not method.has_other)
    notes = (*people.source.notes, *cleaning_notes(settings.frame, corpus))
    people = replace(people, source=replace(people.source, notes=notes))
    answers, covariates = Answers.of(people, corpus, settings.weighted), None
    if settings.is_hierarchical:
        covariates = learn_covariates(
            terms, settings.random, lambda name: people.covariate(name).iloc[answers.rows], answers.weights
        )
    return people, method.prepare(settings, answers, stages), covariates


def _regressors(covariates: Covariates | None, people: Respondents, coder: Coder) -> Regressors | None:
    if covariates is None:
        return None
    if (topics := len(coder.frame.entries) + coder.has_other) < 2:
        raise InputError("With one topic there is nothing for covariates to explain. Ask for at least 2 topics.")
    return encode(
        covariates, {name: people.covariate(name).iloc[people.modelled] for name in covariates.columns}, topics
    )
