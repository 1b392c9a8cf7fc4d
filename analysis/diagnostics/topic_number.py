"""Measures for choosing the number of topics, beside the one that the method's rule recommends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from surveytopics.analysis import figures
from surveytopics.analysis.coders import searched
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.labels import word_frequencies
from surveytopics.analysis.coders.topic_model import TopicModel
from surveytopics.analysis.diagnostics.stability import topics_by
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.models.mixture.matching import overlaps
from surveytopics.models.parallel import run_tasks
from surveytopics.preprocess import limits

if TYPE_CHECKING:
    from surveytopics.analysis.figures.style import Page

_TOP_WORDS = 5


@dataclass(frozen=True, eq=False)
class TopicChoice:
    """The table: topics, smallest_share, other_share, held_out, coherence, exclusivity, stability and recommended."""

    topics: int
    reason: str
    table: pd.DataFrame

    def plot(self) -> "Page":
        """Draw each measure against the number of topics."""
        return figures.draw_topic_choice(self.table)


def choose_topics(
    settings: Settings, answers: Answers, candidates: Sequence[int] | None, folds: int, seed: int
) -> TopicChoice:
    limits.require_count("The number of folds", folds, 2, limits.MAX_FOLDS)
    for number in [] if candidates is None else candidates:
        limits.require_count("A number of topics to measure", number, 1, limits.MAX_TOPICS)
    automatic = searched(replace(settings, topics="auto"), answers, seed)
    chosen = len(automatic.frame.entries)
    answers = answers.thinned()
    if candidates is None:
        most = min(max(chosen + 3, round(1.4 * chosen)), len(answers.patterns.weights) // 2)
        least = len(settings.frame.entries) if settings.frame else 2
        candidates = np.linspace(least, max(most, least), 10).round().astype(int).tolist()
    numbers = sorted({*candidates, chosen})
    measure = partial(_measures, settings, answers, answers.folds(folds, seed), {chosen: automatic}, seed)
    table = pd.DataFrame(run_tasks(measure, numbers))
    return TopicChoice(
        chosen, automatic.facts.get("number_of_topics", ""), table.assign(recommended=table["topics"] == chosen)
    )


def _measures(
    settings: Settings, answers: Answers, fold_of_answer: np.ndarray, fitted: dict[int, Coder], seed: int, number: int
) -> dict[str, float]:
    settings = replace(settings, topics=number)
    counts = answers.corpus.counts
    coder = fitted.get(number) or searched(settings, answers, seed)
    named, ours = slice(int(coder.has_other), None), topics_by(coder, answers)
    shares = getattr(coder, "shares", np.bincount(ours, answers.weights, number + coder.has_other) / len(answers))
    held_out, agreement = 0.0, []
    for fold in np.unique(fold_of_answer):
        tested = fold_of_answer == fold
        trained = searched(settings, answers.take(np.flatnonzero(~tested)), seed)
        held_out += trained.held_out(answers, tested, seed) if isinstance(trained, TopicModel) else np.nan
        found = overlaps(ours, topics_by(trained, answers), answers.weights, len(shares))
        agreement.append(found[named].max(axis=1).mean())

    own = coder.word_probabilities(answers) if isinstance(coder, TopicModel) else None
    probabilities = (word_frequencies(answers, ours, len(shares)) if own is None else own)[named]
    top = [np.argsort(-row, kind="stable")[: min(_TOP_WORDS, np.count_nonzero(row))] for row in probabilities]
    exclusivity = [
        (row[words] / probabilities[:, words].sum(axis=0)).mean()
        for row, words in zip(probabilities, top, strict=True)
        if len(words)
    ]
    coherence = [_coherence(counts[:, words].toarray() > 0, answers.weights) for words in top if len(words) > 1]
    return {
        "topics": number,
        "smallest_share": shares[named].min(),
        "other_share": shares[0] if coder.has_other else 0.0,
        "held_out": held_out / (answers.weights @ counts).sum(),
        "coherence": np.mean(coherence) if coherence else np.nan,
        "exclusivity": np.mean(exclusivity),
        "stability": np.mean(agreement),
    }


def _coherence(present: np.ndarray, weights: np.ndarray) -> float:
    """The mean normalised pointwise mutual information of pairs of words, from -1 (never together) to 1."""
    joint = np.clip((present.T * weights) @ present / weights.sum(), 1e-12, 1 - 1e-12)
    first, second = np.triu_indices(len(joint), 1)
    together = joint[first, second]
    return float(np.mean(np.log(together / (joint[first, first] * joint[second, second])) / -np.log(together)))
