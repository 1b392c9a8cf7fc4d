"""Whether the same topics are found again, from other seeds and from halves of the sample."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from surveytopics.analysis.coders import method_for
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.themes import ThemeCoder
from surveytopics.analysis.estimation.evidence import main_topics
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.pipeline.halves import can_refit_halves, halves, members, refitted_members
from surveytopics.analysis.pipeline.preparing import Prepared
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.models.parallel import run_tasks
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

SAME_TOPIC = 0.5  # the Jaccard index of two topics' answers from which they count as the same


def topics_by(coder: Coder, answers: Answers) -> np.ndarray:
    return main_topics(coder.score(answers).probabilities())


def stability(result: Result, resamples: int = 10, seeds: int = 0) -> pd.DataFrame:
    """A half of the PSUs varies about as much around the sample as the sample does around the population."""
    limits.require_count("The number of resamples", resamples, 0, limits.MAX_REPETITIONS)
    limits.require_count("The number of seeds", seeds, 0, limits.MAX_REPETITIONS)
    if not result.coder.finds_topics:
        raise InputError("These codes were not found by a search, so there is no stability to measure.")
    settings, seed, topics = result.search, result.run.seed, result.coding.topics
    answers = _answers_to_refit(result)
    as_many = replace(settings, topics=len(result.coder.frame.entries))
    tasks = [(as_many, rows, seed) for rows in halves(answers, resamples, seed)]
    tasks += [(settings, np.arange(len(answers)), seed + 1 + other) for other in range(seeds)]
    of = result.coding.headline  # which part of a list is its main topic is chance, so there mentions are compared
    ours, refits = members(result.coder, answers, of), run_tasks(partial(refitted_members, answers, of), tasks)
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
    if result.run.stability is not None or applied or not can_refit_halves(result.coder, result.answers):
        return result
    return result.with_run(stability=stability(result).drop(columns="label"))


def _answers_to_refit(result: Result) -> Answers:
    answers = result.fitted_answers.thinned()
    if method_for(result.search) is ThemeCoder and answers.reading is None:
        return Pipeline.after(result).encoded(result.search, Prepared(result.respondents, answers, None)).answers
    return answers


def _jaccard(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    both = (first.T * weights) @ second
    return both / np.maximum((weights @ first)[:, None] + weights @ second - both, 1e-300)
