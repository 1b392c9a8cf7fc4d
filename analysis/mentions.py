"""The share of people who mention each topic at all, in one or several text columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.evidence import Sample
from surveytopics.analysis.estimation.groups import Columns, grouping
from surveytopics.analysis.estimation.shares import Rows, by_level, described, topic_rows
from surveytopics.analysis.estimation.variance import Variance
from surveytopics.analysis.prediction import code_texts
from surveytopics.analysis.result import Result
from surveytopics.models.mixture.patterns import scale_weights
from surveytopics.preprocess.corpus import ANSWERED
from surveytopics.preprocess.files.columns import find_column


def mentions(result: Result, by: Columns | None = None, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """An answer mentions its main topic, and every topic of which it has a keyword.

    The shares are of the people with an answer in any of the columns, and can add up to more than 1.
    """
    if by is not None or columns is not None:
        return _mentions(result, by, columns)
    if ("mentions",) not in result.remembered:
        result.remembered["mentions",] = _mentions(result, None, None)
    return result.remembered["mentions",].copy()


def _mentions(result: Result, by: Columns | None, columns: Sequence[str] | None) -> pd.DataFrame:
    people, topics = result.respondents, result.topics
    assert topics.codebook is not None
    names = people.texts if columns is None else [find_column(people.texts, name, "text column") for name in columns]
    anchors = topics.codebook.keywords_in(result.corpus.lexicon).anchors
    eligible = np.flatnonzero(people.eligible)
    mentioned, answered = np.zeros((len(people.ids), len(anchors)), bool), np.zeros(len(people.ids), bool)
    for name in names:
        if people.texts[name] is people.main_text:
            rows, corpus, probabilities = people.modelled, result.corpus, result.probabilities
        else:
            status, corpus, probabilities = code_texts(result, people.texts[name].iloc[eligible])
            rows = eligible[status == ANSWERED]
        main = topics.numbers[probabilities.argmax(axis=1)]
        mentioned[rows] |= (corpus.counts @ anchors.T > 0) | (main[:, None] == np.arange(len(anchors)) + 1)
        answered[rows] = True

    rows = np.flatnonzero(answered)
    weights = scale_weights(people.design.weights[rows]) if result.settings.weighted else np.ones(len(rows))
    sample, values = Sample(weights, Variance(people.design, rows), result.settings.intervals), mentioned[rows]
    keys = Rows(topic_rows(result).keys.query("topic > 0").reset_index(drop=True), np.eye(len(anchors)))
    # The answer rate, too, counts an answer in any column.
    result = replace(
        result,
        respondents=replace(
            people, status=np.where(answered, ANSWERED, np.where(people.eligible, "blank", people.status))
        ),
    )
    if by is None:
        return described(result, keys.shares(sample.mean(values, weights)))
    groups = grouping(result, by)
    return by_level(result, groups, keys, [sample.mean(values, weights * members[rows]) for members in groups])
