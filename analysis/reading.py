"""Tables for reading a fit: its words, its answers, and what became of each respondent."""

import numpy as np
import pandas as pd

from surveytopics.analysis.answers import evenly_spaced
from surveytopics.analysis.coders.labels import frex
from surveytopics.analysis.estimation.shares import described
from surveytopics.analysis.result import Result
from surveytopics.analysis.topics import Topics, distinct_form
from surveytopics.preprocess.corpus import ANSWERED
from surveytopics.preprocess.errors import InputError

REASONS = {
    ANSWERED: "Answered, and coded",
    "blank": "Left the answer blank",
    "nonanswer": 'Gave a non-answer, such as "don\'t know" or a missing code',
    "no_words": "Answered, but cleaning left no word, which the paper's model needs",
    "not_asked": "Was not asked the question",
    "outside_domain": "Is outside the chosen population",
    "zero_weight": "Has a weight of zero",
    "unmatched": "Has no match in the joined file",
}
_EXAMINED_ANSWERS = 50_000


def top_words(result: Result, words: int = 10, by: str = "probability") -> pd.DataFrame:
    """`n` counts the respondents who used the word."""
    if by not in ("probability", "frex"):
        raise InputError(f"Words are ranked by 'probability' or 'frex', not by {by!r}.")
    probabilities, vocabulary = result.word_probabilities, np.array(result.corpus.vocabulary, dtype=object)
    users = np.bincount(result.corpus.counts.indices, minlength=len(vocabulary))
    tables = []
    for position, (number, label) in enumerate(zip(result.topics.numbers, result.topics.labels, strict=True)):
        own = np.flatnonzero(probabilities[position])
        scores = frex(probabilities[:, own], position)
        ranked = np.argsort(-(scores if by == "frex" else probabilities[position, own]), kind="stable")[:words]
        top = own[ranked]
        table = {"topic": number, "label": label, "rank": np.arange(len(top)) + 1, "word": vocabulary[top]}
        table |= {"probability": probabilities[position, top], "frex": scores[ranked], "n": users[top]}
        if result.word_bounds is not None:
            table |= dict(zip(("lower", "upper"), result.word_bounds[:, position, top], strict=True))
        tables.append(pd.DataFrame(table))
    return described(result, pd.concat(tables))


def coded_table(
    ids: np.ndarray, status: np.ndarray, topics: Topics, probabilities: np.ndarray, *, every_topic: bool
) -> pd.DataFrame:
    """One row per input row. `probabilities` has one for each row whose status is "coded"."""
    coded = np.flatnonzero(status == ANSWERED)
    # Rounding makes ties fall the same way whatever else was in the batch.
    best = probabilities.round(9).argmax(axis=1)
    columns = {"topic": pd.array(topics.numbers[best], "Int64"), "probability": probabilities.max(axis=1, initial=0)}
    columns["label"] = pd.Categorical.from_codes(best, topics.labels)
    if every_topic:
        columns |= {f"p_{number}": column for number, column in zip(topics.numbers, probabilities.T, strict=True)}
    return pd.DataFrame({"id": ids, "status": status}).join(pd.DataFrame(columns, index=coded))


def answers(result: Result, *, probabilities: bool = False) -> pd.DataFrame:
    people = result.respondents
    return coded_table(people.ids, people.status, result.topics, result.probabilities, every_topic=probabilities)


def examples(result: Result, each: int = 5) -> pd.DataFrame:
    """Typical answers are the commonest of a topic's sure ones. Borderline ones are those that it barely won."""
    rows = evenly_spaced(len(result.weights), _EXAMINED_ANSWERS)
    chances, respondents = result.probabilities[rows], result.respondents.modelled[rows]
    texts = result.respondents.main_text.iloc[respondents].reset_index(drop=True)
    ranked = np.argsort(-chances.round(9), axis=1, kind="stable")
    best, second = ranked[:, 0], ranked[:, min(1, chances.shape[1] - 1)]
    labels = np.array(result.topics.labels, dtype=object)
    table = pd.DataFrame(
        {
            "topic": result.topics.numbers[best],
            "label": labels[best],
            "id": result.respondents.ids[respondents],
            "text": texts.str.strip(),
            "probability": chances.max(axis=1),
            "runner_up": labels[second],
            "form": distinct_form(texts),
        }
    )
    table = table.assign(n=table.groupby(["topic", "form"])["id"].transform("size")).drop_duplicates(["topic", "form"])
    sure = table["probability"] >= 0.8 * table.groupby("topic")["probability"].transform("max")
    typical = table[sure].sort_values(["n", "probability"], ascending=False, kind="stable").groupby("topic").head(each)
    rest = table.drop(typical.index).query("probability < 0.9")
    borderline = rest.sort_values("probability", kind="stable").groupby("topic").head(each)
    table = pd.concat([typical.assign(kind="typical"), borderline.assign(kind="borderline")])
    return table.drop(columns="form").sort_values("topic", kind="stable").reset_index(drop=True)


def statuses(result: Result) -> pd.DataFrame:
    """How many rows were coded, and how many were left out for each reason."""
    people = result.respondents
    rows = pd.DataFrame({"status": people.status, "weight": people.design.weights / people.design.weights.sum()})
    table = rows.groupby("status")["weight"].agg(n="size", weighted_share="sum")
    table = table.loc[[status for status in REASONS if status in table.index]].reset_index()
    return table.assign(reason=table["status"].map(REASONS))
