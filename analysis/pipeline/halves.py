"""Searches in halves of the sample, which show how much better topics fit the answers that they were found in."""

from functools import partial

import numpy as np

from surveytopics.analysis.coders import searched
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.topic_model import TopicModel
from surveytopics.analysis.estimation.evidence import main_topics
from surveytopics.analysis.inputs.answers import MOST_REFITTED, Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.origins import topics_sought
from surveytopics.models.parallel import run_tasks
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents


def can_refit_halves(coder: Coder, answers: Answers) -> bool:
    """Quickly enough to do so unasked, and with at least two PSUs to divide."""
    return isinstance(coder, TopicModel) and coder.quick_to_refit and bool(np.ptp(answers.psus))


def halves(answers: Answers, count: int, seed: int) -> list[np.ndarray]:
    """The positions of the answers in halves of the PSUs. Each two halves make a whole."""
    splits = [answers.folds(2, seed + split) for split in range(-(-count // 2))]
    return [np.flatnonzero(splits[half // 2] == half % 2) for half in range(count)]


def members(coder: Coder, answers: Answers, of: str) -> np.ndarray:
    """Boolean (answers, topics), of main topics or of mentions."""
    evidence = coder.score(answers)
    found = main_topics(evidence.probabilities())[:, None] == np.arange(len(coder.frame.entries) + coder.has_other)
    if of == "mentions" and evidence.mentions is not None:
        found[:, coder.has_other :] |= evidence.mentions
    return found


def refitted_members(answers: Answers, of: str, task: tuple[Settings, np.ndarray, int]) -> np.ndarray:
    """Of all the answers, under the topics that some of them give."""
    settings, rows, seed = task
    try:
        return members(searched(settings, answers.take(rows), seed), answers, of)
    except InputError:  # the half has too few distinct answers, so it finds nothing
        return np.ones((len(answers), 1), bool)


def search_at_home(coder: Coder, answers: Answers, people: Respondents) -> Settings | None:
    """A search like the one that found the coder's topics in these answers, if one did. No edit of them changes it."""
    if not can_refit_halves(coder, answers) or (topics := topics_sought(coder, people)) is None:
        return None
    return Settings(topics=topics, method=coder.name, embeddings=coder.name == "themes")


def home_gains(search: Settings, answers: Answers) -> np.ndarray:
    """For each answer, 1 if it has a topic only when its own half is searched, and -1 if only when the other is.

    Of a very large survey, a search sees only about as many answers as are refitted here. The rest gain nothing.
    """
    chosen = answers.sample(MOST_REFITTED)
    seen, gains = answers.take(chosen), np.zeros(len(answers), np.int8)
    if not np.ptp(seen.psus):
        return gains
    first, second = halves(seen, 2, seed=0)  # these coders draw nothing, so no seed may move their intervals
    tasks = [(search, rows, 0) for rows in (first, second)]
    by_first, by_second = (~found[:, 0] for found in run_tasks(partial(refitted_members, seen, "main"), tasks))
    gains[chosen] = by_first.astype(np.int8) - by_second
    gains[chosen[second]] *= -1
    return gains
