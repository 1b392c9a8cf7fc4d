"""Whether the same topics are found again, from other seeds and from halves of the sample."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from surveytopics.analysis.answers import Answers, refitted_rows
from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.estimation.shares import described, topic_rows
from surveytopics.analysis.finding import find_topics
from surveytopics.analysis.result import Result
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.topics import Topics
from surveytopics.models.parallel import run_tasks
from surveytopics.preprocess.errors import InputError

SAME_TOPIC = 0.5  # the Jaccard index of two topics' answers from which they count as the same


def answers_of(result: Result) -> Answers:
    """The answers to refit: all of them, or evenly spaced ones from a very large survey."""
    if result.prepared is not None:
        return result.prepared.thinned()
    people, meaning = result.respondents, result.topics.meaning
    answers = Answers.of(people, result.corpus, result.settings.weighted).thinned()
    rows = people.modelled[refitted_rows(len(people.modelled))]
    return answers if meaning is None else answers.encoded(people.main_text.iloc[rows], meaning)


def coding(topics: Topics, answers: Answers) -> np.ndarray:
    """The position of each answer's main topic."""
    patterns = answers.patterns
    chances = topics.probabilities(patterns.counts, answers.log_offsets(topics.meaning, patterns))
    return chances.argmax(axis=1)[patterns.of_answer]


def overlaps(first: np.ndarray, second: np.ndarray, weights: np.ndarray, topics: int) -> np.ndarray:
    """(topics of `first`, topics of `second`): the weighted Jaccard index of their answers."""
    both = csr_array((weights, (first, second)), (topics, second.max() + 1)).toarray()
    return both / np.maximum(both.sum(axis=1, keepdims=True) + both.sum(axis=0) - both, 1e-300)


def stability(result: Result, resamples: int = 10, seeds: int = 0) -> pd.DataFrame:
    """A half of the PSUs varies about as much around the sample as the sample does around the population."""
    answers, topics = answers_of(result), result.topics
    as_many = replace(result.settings, topics=len(topics.shares) - topics.has_other)
    everyone = np.arange(len(answers.weights))
    splits = [answers.folds(2, result.seed + split) for split in range(-(-resamples // 2))]
    tasks = [(as_many, np.flatnonzero(splits[half // 2] == half % 2), result.seed) for half in range(resamples)]
    tasks += [(result.settings, everyone, result.seed + 1 + seed) for seed in range(seeds)]
    ours = coding(topics, answers)
    codings = run_tasks(partial(_recoding, answers), tasks)
    best = np.array([overlaps(ours, theirs, answers.weights, len(topics.shares)).max(axis=1) for theirs in codings])

    columns: dict[str, np.ndarray] = {}
    for prefix, runs in (("", best[:resamples]), ("seed_", best[resamples:])):
        if len(runs):
            columns |= {
                f"{prefix}found_again": (runs >= SAME_TOPIC).mean(axis=0),
                f"{prefix}overlap": runs.mean(axis=0),
            }
    return described(result, topic_rows(result).beside(pd.DataFrame(columns)))


def recorded_stability(result: Result) -> pd.DataFrame | None:
    """The stability that is saved and reported beside the shares. It is found once, and kept with the result.

    Only the anchored method's refits are quick enough to make unasked, and a complete codebook leaves nothing to find.
    """
    settings = result.settings
    applied = isinstance(settings.codebook, Codebook) and settings.codebook.complete and settings.topics == "auto"
    if "stability" not in result.tables:
        several_psus = np.ptp(result.respondents.design.psus[result.respondents.modelled]) > 0
        if settings.method != "anchored" or applied or result.words_fixed or not several_psus:
            return None
        result.tables["stability"] = stability(result).drop(columns="label")
    return result.tables["stability"]


def _recoding(answers: Answers, task: tuple[Settings, np.ndarray, int]) -> np.ndarray:
    settings, rows, seed = task
    try:
        return coding(find_topics(settings, answers.take(rows), seed).topics, answers)
    except InputError:  # the half has too few distinct answers, so it finds nothing
        return np.zeros(len(answers.weights), int)
