"""The answers that show what a topic holds."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.inputs.answers import distinct_form, quote_print
from surveytopics.analysis.tables.listings import find_question, question_of_rows
from surveytopics.preprocess.questions import QUESTION

_EXAMINED_ANSWERS = 50_000
_FULL_ANSWER = 5  # terms; beyond them, length alone makes an answer no more typical
_CANDIDATES = 20  # for each typical answer


def examples(coding: Coding, each: int = 5, question: str | None = None) -> pd.DataFrame:
    """Typical answers are the sure ones that say most in the topic's usual words, unless the frame has quotes for it.

    Borderline ones are those that it barely won.
    """
    column, level = find_question(coding, question)
    columns = coding.questions if question is None else [column]
    table = pd.concat([_examined(own, level, _EXAMINED_ANSWERS // len(columns)) for own in columns], ignore_index=True)
    table = table.assign(n=table.groupby(["topic", "form"])["id"].transform("size"))
    # Identical answers go by the question that they answer most often.
    to_question = table.groupby(["topic", "form", QUESTION])["id"].transform("size")
    table = table.loc[to_question.groupby([table["topic"], table["form"]], sort=False).idxmax()]
    sure = table["probability"] >= 0.8 * table.groupby("topic")["probability"].transform("max")
    ranked = table[sure].sort_values(["says", "n", "probability"], ascending=False, kind="stable")
    table = table.drop(columns=["terms", "says"])
    typical = table.loc[[place for _, own in ranked.groupby("topic") for place in _unlike(own, each)]]
    rest = table.drop(typical.index).query("probability < 0.9")
    borderline = rest.sort_values("probability", kind="stable").groupby("topic").head(each)
    table = pd.concat([typical.assign(kind="typical"), borderline.assign(kind="borderline")])
    if any(code.quotes for code in coding.frame.entries):
        chosen = pd.concat([_quoted(own, level) for own in columns]).drop_duplicates(["topic", "form"])
        is_replaced = (table["kind"] == "typical") & table["topic"].isin(chosen["topic"])
        table = pd.concat([chosen.assign(kind="chosen"), table[~is_replaced]])[table.columns]
    if len(coding.text_columns) == 1 and coding.respondents.questions is None:
        table = table.drop(columns=QUESTION)
    return table.drop(columns="form").sort_values("topic", kind="stable").reset_index(drop=True)


def _quoted(coding: Coding, level: str | None) -> pd.DataFrame:
    """The answers that were chosen for each code, as long as they have it."""
    rows, tables = _shuffled(coding, level), []
    for position, code in enumerate(coding.frame.entries):
        if code.quotes:
            own = rows[coding.mentions[rows, position]]
            places = pd.Index(code.quotes).get_indexer(distinct_form(coding.answers.texts.iloc[own]).map(quote_print))
            own = own[np.argsort(places, kind="stable")][np.sort(places) >= 0]
            tables.append(_described(coding, own, np.full(len(own), position + coding.has_other)))
    table = pd.concat(tables)
    return table.assign(n=table.groupby(["topic", "form"])["id"].transform("size"))


def _examined(coding: Coding, level: str | None, most: int) -> pd.DataFrame:
    """A sample of one text column's answers, perhaps to one question of a long file."""
    rows = _shuffled(coding, level)[:most]
    topics = coding.main[rows]
    present = coding.answers.corpus.counts[rows].sign()
    terms = [frozenset(own) for own in np.split(present.indices, present.indptr[1:-1])][: len(rows)]
    return _described(coding, rows, topics).assign(terms=terms, says=_says(coding, present, topics))


def _says(coding: Coding, present: csr_array, topics: np.ndarray) -> np.ndarray:
    """How much each answer says, beyond its topic's label, in terms that others of the topic use too.

    One that also holds a word of the label counts double, since a reader can see why it is there.
    """
    (answer, term), count = present.nonzero(), len(coding.labels)
    users = csr_array((np.ones(len(term)), (topics[answer], term)), (count, present.shape[1])).toarray()
    telling = np.log(np.maximum(users, 1)) * users / np.maximum(users.sum(axis=0), 1)
    vocabulary, labels = pd.Index(coding.answers.corpus.vocabulary), [label.lower() for label in coding.labels]
    in_label = np.array([vocabulary.isin([*label.replace(",", " ").split(), *label.split(", ")]) for label in labels])
    said, named = (np.bincount(answer, of[topics[answer], term], len(topics)) for of in (telling * ~in_label, in_label))
    return (said * np.where(named, 2, 1) / np.maximum(np.diff(present.indptr), _FULL_ANSWER)).round(9)


def _unlike(ranked: pd.DataFrame, each: int) -> list[Hashable]:
    """The first `each`, after passing over those that have most of their terms in common with an earlier one."""
    chosen: dict[Hashable, frozenset[int]] = {}
    for place, terms in ranked["terms"].head(_CANDIDATES * each).items():
        if len(chosen) < each and all(2 * len(terms & other) <= len(terms) for other in chosen.values()):
            chosen[place] = terms
    return [*chosen, *ranked.index.drop(list(chosen))][:each]


def _shuffled(coding: Coding, level: str | None) -> np.ndarray:
    rows = coding.answers.sample(len(coding.answers))
    return rows if level is None else rows[question_of_rows(coding.respondents)[coding.answers.rows[rows]] == level]


def _described(coding: Coding, rows: np.ndarray, best: np.ndarray) -> pd.DataFrame:
    """Each of these answers as an example of the topic in the position `best`."""
    people, chances, respondents = coding.respondents, coding.probabilities[rows], coding.answers.rows[rows]
    texts, labels = coding.answers.texts.iloc[rows].reset_index(drop=True), np.array(coding.labels, dtype=object)
    second = np.where(best[:, None] == np.arange(len(labels)), -1, chances.round(9)).argmax(axis=1)
    return pd.DataFrame(
        {
            "topic": coding.numbers[best],
            "label": labels[best],
            "id": people.ids[respondents],
            QUESTION: question_of_rows(people)[respondents],
            "text": texts.str.strip(),
            "probability": chances[np.arange(len(rows)), best],
            "runner_up": labels[second],
            "form": distinct_form(texts),
        }
    )
