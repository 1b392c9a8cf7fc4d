"""Whether the same topics are found again, from other seeds and from halves of the sample."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from surveytopics.analysis.coders import method_for, searched
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.themes import ThemeCoder
from surveytopics.analysis.estimation.evidence import main_topics
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.preparing import Prepared
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.models.parallel import run_tasks
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

SAME_TOPIC = 0.5  # the Jaccard index of two topics' answers from which they count as the same
_SPLITS_FOR_ADVANTAGE = 3


def topics_by(coder: Coder, answers: Answers) -> np.ndarray:
    return main_topics(coder.score(answers).probabilities())


def stability(result: Result, resamples: int = 10, seeds: int = 0) -> pd.DataFrame:
    """A half of the PSUs varies about as much around the sample as the sample does around the population."""
    limits.require_count("The number of resamples", resamples, 0, limits.MAX_REPETITIONS)
    limits.require_count("The number of seeds", seeds, 0, limits.MAX_REPETITIONS)
    if not result.coder.finds_topics:
        raise InputError("These codes were not found by a search, so there is no stability to measure.")
    settings, seed, topics = result.search, result.run.seed, result.coding.topics
    answers, halves = _halves(result, resamples)
    as_many = replace(settings, topics=len(result.coder.frame.entries))
    tasks = [(as_many, rows, seed) for rows in halves]
    tasks += [(settings, np.arange(len(answers)), seed + 1 + other) for other in range(seeds)]
    of = result.coding.headline
    ours, refits = _members(result.coder, answers, of), run_tasks(partial(_refitted_members, answers, of), tasks)
    best = np.array([_jaccard(ours, theirs, answers.weights).max(axis=1) for theirs in refits])
    for prefix, runs in (("", best[:resamples]), ("seed_", best[resamples:])):
        if len(runs):
            topics[f"{prefix}found_again"] = (runs >= SAME_TOPIC).mean(axis=0)
            topics[f"{prefix}overlap"] = runs.mean(axis=0)
    return result.coding.base.described(topics)


def with_stability(result: Result) -> Result:
    """With the stability that is saved and reported beside the shares, if the method's refits are quick enough.

    A complete codebook from elsewhere leaves nothing to find.
    """
    settings = result.search
    applied = settings.frame is not None and settings.frame.complete and settings.topics == "auto"
    if result.run.stability is not None or applied or not _can_refit_halves(result):
        return result
    return result.with_run(stability=stability(result).drop(columns="label"))


def home_advantage(result: Result, of: str) -> np.ndarray:
    """For each code, how much of its share it owes to having been learnt from these very answers.

    A search codes the answers that it saw more often than others like them. The gap is measured between halves.
    """
    if not _can_refit_halves(result):
        return np.zeros(len(result.coder.frame.entries))
    answers, halves = _halves(result, 2 * _SPLITS_FOR_ADVANTAGE)
    tasks = [(result.search, rows, result.run.seed) for rows in halves]
    gains = np.zeros(len(answers))  # each answer's codes when it was seen, less those when it was not
    for rows, members in zip(halves, run_tasks(partial(_refitted_members, answers, of), tasks), strict=True):
        gains += np.where(np.isin(np.arange(len(answers)), rows), 1, -1) * members[:, 1:].sum(axis=1)
    gains *= answers.weights / _SPLITS_FOR_ADVANTAGE
    by_code = np.maximum(gains @ _members(result.coder, answers, of)[:, 1:], 0)
    # Of a very large survey, a search sees only about as many answers as these.
    return max(gains.sum(), 0) / len(result.answers) * by_code / max(by_code.sum(), 1e-300)


def _can_refit_halves(result: Result) -> bool:
    """Quickly enough to do so unasked, and with at least two PSUs to divide."""
    return bool(result.topic_model and result.topic_model.quick_to_refit and np.ptp(result.answers.psus))


def _halves(result: Result, count: int) -> tuple[Answers, list[np.ndarray]]:
    """The answers to refit, and their positions in halves of the PSUs. Each two halves make a whole."""
    answers = result.fitted_answers.thinned()
    if method_for(result.search) is ThemeCoder and answers.reading is None:
        answers = Pipeline.after(result).encoded(result.search, Prepared(result.respondents, answers, None)).answers
    splits = [answers.folds(2, result.run.seed + split) for split in range(-(-count // 2))]
    return answers, [np.flatnonzero(splits[half // 2] == half % 2) for half in range(count)]


def _members(coder: Coder, answers: Answers, of: str) -> np.ndarray:
    """Boolean (answers, topics). Which part of a list is its main topic is chance, so there mentions are compared."""
    evidence = coder.score(answers)
    members = main_topics(evidence.probabilities())[:, None] == np.arange(len(coder.frame.entries) + coder.has_other)
    if of == "mentions" and evidence.mentions is not None:
        members[:, coder.has_other :] |= evidence.mentions
    return members


def _jaccard(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    both = (first.T * weights) @ second
    return both / np.maximum((weights @ first)[:, None] + weights @ second - both, 1e-300)


def _refitted_members(answers: Answers, of: str, task: tuple[Settings, np.ndarray, int]) -> np.ndarray:
    settings, rows, seed = task
    try:
        return _members(searched(settings, answers.take(rows), seed), answers, of)
    except InputError:  # the half has too few distinct answers, so it finds nothing
        return np.zeros((len(answers), 1), bool)
