"""From settings and a survey to a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from surveytopics.analysis import posterior
from surveytopics.analysis.answers import Answers
from surveytopics.analysis.coders.labels import name_topics
from surveytopics.analysis.estimation.covariates import Coding, encode, learn_coding, split_terms
from surveytopics.analysis.estimation.evidence import MixtureEvidence
from surveytopics.analysis.estimation.hierarchy import fit_regression
from surveytopics.analysis.finding import find_topics
from surveytopics.analysis.ordering import reordered
from surveytopics.analysis.result import Result
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.stages import Stages
from surveytopics.analysis.topics import Meaning, Topics
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.group_shares import solve_shares
from surveytopics.models.parallel import one_blas_thread
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents, clean_answers, respondents_of
from surveytopics.preprocess.survey import Survey

if TYPE_CHECKING:
    import pymc as pm


def prepare(
    settings: Settings, survey: Survey, stages: Stages, by: Sequence[str] = ()
) -> tuple[Respondents, Answers, Coding | None]:
    """Clean the answers and read the covariates."""
    if not isinstance(survey, Survey):
        raise InputError("A model is fitted to a Survey. Make one with Survey(frame, text=...) or read_survey(...).")
    terms = split_terms(settings.fixed, survey.column_names)
    names = [*(name for term in terms for name in term), *settings.random, *by]
    with stages("cleaning"):
        respondents, corpus = clean_answers(
            respondents_of(survey, names), settings.text_cleaning, need_words=settings.method == "paper"
        )
    rows, answers, coding = respondents.modelled, Answers.of(respondents, corpus, settings.weighted), None
    if settings.is_hierarchical:
        coding = learn_coding(
            terms, settings.random, lambda name: respondents.covariate(name).iloc[rows], answers.weights
        )
    if settings.encoder:
        with stages("embedding"):
            answers = answers.encoded(respondents.main_text.iloc[rows], Meaning.of(corpus, settings.encoder))
    return respondents, answers, coding


@one_blas_thread
def fit_answers(
    settings: Settings, respondents: Respondents, answers: Answers, coding: Coding | None, seed: int, stages: Stages
) -> Result:
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"The seed is {seed!r}, but must be a whole number from 0.")
    with stages("topics"):
        found = find_topics(settings, answers, seed)
    regressors = _regressors(coding, respondents, found.topics)
    diagnostics = found.diagnostics | ({"number_of_topics": found.reason} if found.reason else {})
    tables = {} if found.path is None else {"topic_path": found.path}
    # Only refits need the sentence vectors, which are large.
    prepared = answers if answers.vectors is None else answers.thinned()
    result = Result(settings, seed, respondents, answers.corpus, found.topics, prepared=prepared)
    result = replace(result, diagnostics=diagnostics, tables=tables, seconds=stages.seconds)

    if settings.inference == "nuts":
        sampled = posterior.sample_topics(settings, answers, found, regressors, seed, stages)
        result = replace(result, topics=sampled.topics, draws=sampled.draws, word_bounds=sampled.word_bounds)
        result = replace(result, diagnostics=diagnostics | sampled.diagnostics)
    with stages("labels"):
        result = replace(result, log_offsets=answers.log_offsets(result.topics.meaning))
        result = reordered(result, result.topics.by_falling_share(_reported_shares(result)))
        result = replace(result, topics=name_topics(result.topics, answers.corpus, answers.weights, result.log_offsets))
    if coding is not None and regressors is not None:
        with stages("regression"):
            assert isinstance(result.evidence, MixtureEvidence)
            regression = fit_regression(
                coding, regressors, result.evidence, result.draws, paper=settings.method == "paper"
            )
        result = replace(result, regression=regression)
    return result


def pymc_model(settings: Settings, survey: Survey, seed: int) -> "pm.Model":
    if settings.method == "lda":
        raise InputError("LDA is fitted without PyMC. The methods 'anchored' and 'paper' have a PyMC form.")
    respondents, answers, coding = prepare(settings, survey, Stages())
    topics = find_topics(settings, answers, seed).topics
    topics = topics.reorder(topics.by_falling_share(topics.shares))
    return posterior.graph(settings, answers, topics, _regressors(coding, respondents, topics))


def _regressors(coding: Coding | None, respondents: Respondents, topics: Topics) -> Regressors | None:
    if coding is None:
        return None
    if len(topics.shares) < 2:
        raise InputError("With one topic there is nothing for covariates to explain. Ask for at least 2 topics.")
    columns = {name: respondents.covariate(name).iloc[respondents.modelled] for name in coding.columns}
    return encode(coding, columns, len(topics.shares))


def _reported_shares(result: Result) -> np.ndarray:
    """`result.overall.shares`, without the cost of their variance."""
    if result.settings.method == "lda" or result.reports_draws:
        return result.topics.shares
    assert isinstance(result.evidence, MixtureEvidence)
    return solve_shares(result.evidence.likelihoods, result.patterns.weights, result.topics.shares)
