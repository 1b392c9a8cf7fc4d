"""Measures for choosing the number of topics, beside the one that the method's rule recommends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from surveytopics.analysis.answers import Answers
from surveytopics.analysis.checks.stability import coding, overlaps
from surveytopics.analysis.finding import find_topics
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.topics import Topics
from surveytopics.models import lda
from surveytopics.models.mixture.word_model import WordModel, log_likelihood
from surveytopics.models.parallel import run_tasks

_TOP_WORDS = 5


@dataclass(frozen=True, eq=False)
class TopicChoice:
    """The table: topics, smallest_share, other_share, held_out, coherence, exclusivity, stability and recommended."""

    topics: int
    reason: str
    table: pd.DataFrame


def choose_topics(
    settings: Settings, answers: Answers, candidates: Sequence[int] | None, folds: int, seed: int
) -> TopicChoice:
    automatic = find_topics(replace(settings, topics="auto"), answers, seed)
    chosen = len(automatic.topics.shares) - automatic.topics.has_other
    answers = answers.thinned()
    if candidates is None:
        most = min(max(chosen + 3, round(1.4 * chosen)), len(answers.patterns.weights) // 2)
        least = len(getattr(settings.codebook, "entries", "")) or 2
        candidates = np.linspace(least, max(most, least), 10).round().astype(int).tolist()
    numbers = sorted({*candidates, chosen})
    measure = partial(_measures, settings, answers, answers.folds(folds, seed), {chosen: automatic.topics}, seed)
    table = pd.DataFrame(run_tasks(measure, numbers))
    return TopicChoice(chosen, automatic.reason, table.assign(recommended=table["topics"] == chosen))


def _measures(
    settings: Settings, answers: Answers, fold_of_answer: np.ndarray, fitted: dict[int, Topics], seed: int, number: int
) -> dict[str, float]:
    settings = replace(settings, topics=number)
    topics = fitted.get(number) or find_topics(settings, answers, seed).topics
    named, ours, counts = slice(int(topics.has_other), None), coding(topics, answers), answers.corpus.counts
    held_out, agreement = 0.0, []
    for fold in np.unique(fold_of_answer):
        tested = fold_of_answer == fold
        trained = find_topics(settings, answers.take(np.flatnonzero(~tested)), seed).topics
        held_out += _held_out(trained, answers, tested, seed)
        agreement.append(
            overlaps(ours, coding(trained, answers), answers.weights, len(topics.shares))[named].max(axis=1).mean()
        )

    probabilities = topics.word_probabilities(counts, answers.weights)[named]
    top = [np.argsort(-row, kind="stable")[: min(_TOP_WORDS, np.count_nonzero(row))] for row in probabilities]
    exclusivity = [
        (row[words] / probabilities[:, words].sum(axis=0)).mean()
        for row, words in zip(probabilities, top, strict=True)
        if len(words)
    ]
    coherence = [_coherence(counts[:, words].toarray() > 0, answers.weights) for words in top if len(words) > 1]
    return {
        "topics": number,
        "smallest_share": topics.shares[named].min(),
        "other_share": topics.shares[0] * topics.has_other,
        "held_out": held_out / (answers.weights @ counts).sum(),
        "coherence": np.mean(coherence) if coherence else np.nan,
        "exclusivity": np.mean(exclusivity),
        "stability": np.mean(agreement),
    }


def _held_out(topics: Topics, answers: Answers, tested: np.ndarray, seed: int) -> float:
    """The weighted log chance of the tested answers' words."""
    counts, weights = answers.corpus.counts, answers.weights
    if isinstance(topics.words, WordModel):
        frequencies = (weights * ~tested) @ counts + 0.5
        return log_likelihood(topics.words, counts[tested], weights[tested], topics.shares, frequencies)
    tokens = (weights[tested] @ counts[tested]).sum()
    return -np.log(lda.perplexity(topics.words, counts[tested], weights[tested], seed=seed)) * tokens


def _coherence(present: np.ndarray, weights: np.ndarray) -> float:
    """The mean normalised pointwise mutual information of pairs of words, from -1 (never together) to 1."""
    joint = np.clip((present.T * weights) @ present / weights.sum(), 1e-12, 1 - 1e-12)
    first, second = np.triu_indices(len(joint), 1)
    together = joint[first, second]
    return float(np.mean(np.log(together / (joint[first, first] * joint[second, second])) / -np.log(together)))
