"""Tables for reading a fit: its words, its answers, and what became of each respondent."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.analysis.coders.labels import frex, word_frequencies
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.division import LOCAL_CODER
from surveytopics.analysis.codings.tones import TONES
from surveytopics.analysis.estimation.evidence import main_topics
from surveytopics.analysis.estimation.measures import unions
from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess import limits
from surveytopics.preprocess.corpus import ANSWERED
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import cell_text, find_column
from surveytopics.preprocess.questions import QUESTION
from surveytopics.preprocess.respondents import Respondents

REASONS = {
    ANSWERED: "Answered, and coded",
    "blank": "Left the answer blank",
    "nonanswer": 'Gave a non-answer, such as "don\'t know" or a missing code',
    "no_words": "Answered, but cleaning left no word, which the paper's model needs",
    "not_asked": "Was not asked the question",
    "outside_domain": "Is outside the chosen population",
    "zero_weight": "Has a weight of zero",
    "unmatched": "Has no match in the joined file",
    "uncoded": "Answered, but has no code among those made elsewhere",
}


def top_words(result: Result, words: int = 10, by: str = "probability") -> pd.DataFrame:
    """`n` counts the respondents who used the word."""
    if by not in ("probability", "frex"):
        raise InputError(f"Words are ranked by 'probability' or 'frex', not by {by!r}.")
    limits.require_count("The number of words", words, 1)
    coding, model, corpus = result.coding, result.topic_model, result.fitted_answers.corpus
    probabilities, vocabulary = word_probabilities(result), np.array(corpus.vocabulary, dtype=object)
    users = np.bincount(corpus.counts.indices, minlength=len(vocabulary))
    tables = []
    for position, (number, label) in enumerate(zip(coding.numbers, coding.labels, strict=True)):
        own = np.flatnonzero(probabilities[position] * users)
        scores = frex(probabilities[:, own], position)
        ranked = np.argsort(-(scores if by == "frex" else probabilities[position, own]), kind="stable")[:words]
        top = own[ranked]
        table = {"topic": number, "label": label, "rank": np.arange(len(top)) + 1, "word": vocabulary[top]}
        table |= {"probability": probabilities[position, top], "frex": scores[ranked], "n": users[top]}
        if model and model.word_bounds is not None:
            table |= dict(zip(("lower", "upper"), model.word_bounds[:, position, top], strict=True))
        if coding.evidence.returns is not None:
            table["returns"] = coding.evidence.returns[position]
        tables.append(pd.DataFrame(table))
    base = coding.measure().base
    if len(result.fitted_answers) > len(coding.answers):
        base = replace(
            base, pooled=f"{base.pooled} The words are from all {len(result.codings)} questions.", wording=""
        )
    return base.described(pd.concat(tables))


def word_probabilities(result: Result) -> np.ndarray:
    """(topics, words): the model's own, or else the frequencies of the words in each topic's answers."""
    if result.topic_model and (own := result.topic_model.word_probabilities(result.fitted_answers)) is not None:
        return own
    main = [main_topics(scoring.evidence.probabilities()) for scoring in result.scorings]
    return word_frequencies(result.answers, np.concatenate(main), len(result.coding.numbers))


def of_question(coding: Coding, question: str | None, listing: Callable[[Coding], pd.DataFrame]) -> pd.DataFrame:
    """A listing of the input rows, for one text column or for the rows of one question of a long file."""
    column, level = find_question(coding, question)
    table = listing(column)
    return table if level is None else table[table.iloc[:, 1] == level].reset_index(drop=True)


def find_question(coding: Coding, question: str | None) -> tuple[Coding, str | None]:
    """Its text column's coding, and in a long file its level."""
    if question is None or (questions := coding.respondents.questions) is None:
        return coding if question is None else coding.column(question), None
    return coding, find_column(list(questions.cat.categories), cell_text(question), "question")


def answers(coding: Coding, *, probabilities: bool = False) -> pd.DataFrame:
    chances, main = coding.probabilities, coding.main
    columns = {"topic": pd.array(coding.numbers[main], "Int64"), "probability": chances.max(axis=1, initial=0)}
    columns["label"] = pd.Categorical.from_codes(main, coding.labels)
    if probabilities:
        columns |= {f"p_{number}": column for number, column in zip(coding.numbers, chances.T, strict=True)}
    return beside_ids(coding, pd.DataFrame(columns))


def codes(coding: Coding, *, nets: bool = False, alone: bool = False) -> pd.DataFrame:
    """Each input row's id, and a 0/1 column for each code, which is empty if the row has no answer.

    They are the codes in any text column, or in this coding's `alone`.
    """
    keys, parts = coding.codes_and_nets
    keys = keys if nets else keys.query("kind == 'code'")
    answered = coding.answers.rows if alone else coding.counted_mentions.base.rows
    mentioned = unions(coding.mentions, parts) if alone else coding.counted_mentions.values
    unanswered = np.ones(len(coding.respondents.ids), bool)
    unanswered[answered] = False
    values = np.zeros((len(keys), len(unanswered)), np.int8)
    values[:, answered] = mentioned.T[: len(keys)]
    columns = [pd.Series(pd.arrays.IntegerArray(column, unanswered)) for column in values]
    names = [label if kind == "code" else f"Net: {label}" for label, kind in keys[["label", "kind"]].to_numpy()]
    rows = _row_names(coding.respondents)
    return pd.concat([rows, *columns], axis=1).set_axis([*rows, *names], axis=1)


def mentions(coding: Coding, coder: str) -> pd.DataFrame:
    """A row for each answer and code, with the clause that showed it, and the person or the `coder` who gave it."""
    tables = []
    for column in coding.questions:
        people, frame, clauses = column.respondents, column.frame, column.evidence.clauses
        answer, code = np.nonzero(column.mentions)
        rows, source = column.answers.rows[answer], np.full(len(answer), coder, object)
        if division := column.division:
            by_code = np.array([division.of_union(own) for own in np.eye(len(frame.entries), dtype=bool)], object)
            source = np.where(division.answers[answer], by_code[code], LOCAL_CODER)
        votes = column.human_codes.votes(frame)
        for person, coded in reversed([*votes.settlers, *votes.voters]):
            place, given = np.nonzero(coded.mentions)
            source[np.isin(rows * len(frame.entries) + code, coded.rows[place] * len(frame.entries) + given)] = person
        texts = column.answers.texts.to_numpy(object)[answer]
        clause = texts if clauses is None else clauses.of(answer, code)
        table = {
            "id": people.ids[rows],
            "question": question_of_rows(people)[rows],
            "topic": code + 1,
            "label": np.array(frame.labels, object)[code],
        }
        if column.has_tones:
            table["tone"] = np.array(TONES, object)[column.tones[answer, code]]
        tables.append(pd.DataFrame(table | {"clause": np.where(clause == "", texts, clause), "source": source}))
    return pd.concat(tables, ignore_index=True)


def _row_names(people: Respondents) -> pd.DataFrame:
    """Where ids may repeat, the question tells the rows apart."""
    question = {} if people.questions is None else {QUESTION: people.questions.to_numpy(object)}
    return pd.DataFrame({"id": people.ids, **question})


def beside_ids(coding: Coding, table: pd.DataFrame) -> pd.DataFrame:
    """A table whose index gives positions among the answers, with every input row's id and status."""
    rows = _row_names(coding.respondents).assign(status=coding.respondents.status)
    return rows.join(table.set_axis(coding.answers.rows[table.index])).reset_index(drop=True)


def leading_topics(coding: Coding, each: int = 3) -> pd.DataFrame:
    limits.require_count("The number of leading topics", each, 1)
    order = np.argsort(-coding.probabilities.round(9), axis=1, kind="stable")[:, :each]
    proportions = np.take_along_axis(coding.probabilities, order, axis=1)
    answer, rank = np.nonzero(proportions)
    leading = order[answer, rank]
    columns = {
        "rank": pd.array(rank + 1, "Int64"),
        "topic": pd.array(coding.numbers[leading], "Int64"),
        "label": pd.Categorical.from_codes(leading, coding.labels),
        "proportion": proportions[answer, rank],
    }
    return beside_ids(coding, pd.DataFrame(columns, answer))


def question_of_rows(people: Respondents) -> np.ndarray:
    """Each row's question, for the respondents of one text column."""
    if people.questions is None:
        return np.full(len(people.ids), people.text_columns[0], object)
    return people.questions.to_numpy(object)


def question_names(coding: Coding) -> list[str]:
    """The text columns that were coded one by one, or the questions of a long file."""
    questions = coding.respondents.questions
    return [own.text_columns[0] for own in coding.questions] if questions is None else list(questions.cat.categories)


def statuses(coding: Coding, question: str | None = None) -> pd.DataFrame:
    """How many rows were coded, and how many were left out for each reason."""
    column, level = find_question(coding, question)
    people = column.respondents
    rows = pd.DataFrame({"status": people.status, "weight": people.design.weights})
    rows = rows if level is None else rows[(people.covariates[QUESTION] == level).to_numpy()]
    rows = rows.assign(weight=rows["weight"] / rows["weight"].sum())
    table = rows.groupby("status")["weight"].agg(n="size", weighted_share="sum")
    table = table.loc[[status for status in REASONS if status in table.index]].reset_index()
    return table.assign(reason=table["status"].map(REASONS))
