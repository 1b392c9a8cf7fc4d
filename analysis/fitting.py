"""From settings and a survey to a result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from surveytopics.analysis import posterior
from surveytopics.analysis.answers import Answers
from surveytopics.analysis.covariate_coding import Coding, encode, learn_coding, split_terms
from surveytopics.analysis.direct import MixtureEvidence
from surveytopics.analysis.finding import find_topics
from surveytopics.analysis.labels import name_topics
from surveytopics.analysis.regression import fit_regression
from surveytopics.analysis.respondents import Respondents, clean_answers, respondents_of
from surveytopics.analysis.result import Result
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.stages import Stages
from surveytopics.analysis.topics import Topics
from surveytopics.models.domain import solve_shares
from surveytopics.models.parallel import one_blas_thread
from surveytopics.models.regressors import Regressors
from surveytopics.models.word_model import WordModel, likelihoods
from surveytopics.preprocess.columns import matching_columns
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.survey import Survey

if TYPE_CHECKING:
    import pymc as pm


def prepare(
    settings: Settings, survey: Survey, stages: Stages, by: Sequence[str] = ()
) -> tuple[Respondents, Answers, Coding | None]:
    """Clean the answers and read the covariates."""
    if not isinstance(survey, Survey):
        raise InputError("A model is fitted to a Survey. Make one with Survey(frame, text=...) or read_survey(...).")
    terms = split_terms(settings.fixed, lambda name: bool(matching_columns(survey.column_names, name)))
    names = [*(name for term in terms for name in term), *settings.random, *by]
    with stages("cleaning"):
        respondents, corpus = clean_answers(
            respondents_of(survey, names), settings.text_cleaning, need_words=settings.method == "paper"
        )
    rows, design = respondents.modelled, respondents.design
    answers = Answers(corpus, respondents.weights(settings.weighted), design.strata[rows], design.psus[rows])
    coding = None
    if settings.is_hierarchical:
        coding = learn_coding(
            terms, settings.random, lambda name: respondents.covariate(name).iloc[rows], answers.weights
        )
    if settings.encoder:
        with stages("embedding"):
            answers = answers.encoded(respondents.main_text.iloc[rows], settings.encoder)
    return respondents, answers, coding


@one_blas_thread
def fit_answers(
    settings: Settings, respondents: Respondents, answers: Answers, coding: Coding | None, seed: int, stages: Stages
) -> Result:
    if not isinstance(seed, int) or seed < 0:
        raise InputError(f"The seed is {seed!r}, but must be a whole number from 0.")
    with stages("topics"):
        found = find_topics(settings, answers, seed)
    topics, regressors = found.topics, _regressors(coding, respondents, found.topics)
    diagnostics = found.diagnostics | ({"number_of_topics": found.reason} if found.reason else {})
    tables = {} if found.path is None else {"topic_path": found.path}
    result = Result(settings, seed, respondents, answers.corpus, topics, tables=tables, seconds=stages.seconds)

    if settings.inference == "nuts":
        sampled = posterior.sample_topics(settings, answers, topics, regressors, seed, stages)
        topics, diagnostics = sampled.topics, diagnostics | sampled.diagnostics
        result = replace(result, draws=sampled.draws, word_bounds=sampled.word_bounds)
    with stages("labels"):
        result = _ordered(replace(result, topics=topics, diagnostics=diagnostics), answers)
        topics = name_topics(result.topics, answers.corpus, answers.weights, result.log_offsets)
    result = replace(result, topics=topics)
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


def _ordered(result: Result, answers: Answers) -> Result:
    """Number the topics by the shares that will be reported."""
    topics, patterns, shares = result.topics, answers.patterns, result.topics.shares
    if isinstance(topics.words, WordModel) and not (
        result.draws is not None and result.settings.intervals == "posterior"
    ):
        offsets = answers.log_offsets(topics.meaning)
        evidence = likelihoods(topics.words, patterns.counts, None if offsets is None else offsets[answers.examples])
        shares = solve_shares(evidence, patterns.weights, shares)
    order = topics.by_falling_share(shares)
    topics = topics.reorder(order)
    return replace(
        result,
        topics=topics,
        log_offsets=answers.log_offsets(topics.meaning),
        draws=None if result.draws is None else posterior.reorder_draws(result.draws, order),
        diagnostics=posterior.renumber_diagnostics(result.diagnostics, topics.numbers, order),
        word_bounds=None if result.word_bounds is None else result.word_bounds[:, order],
    )
