"""A file with a row for each answer: its column of questions, and its ids, which may repeat across them."""

import pandas as pd

from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, cell_text, listed, name_rows

QUESTION = "question"  # the variable that tables call it, whichever way the questions were given


def read_questions(levels: pd.Series) -> pd.Series:
    """From a Categorical."""
    if (missing := levels.isna().to_numpy()).any():
        raise InputError(f"The question is missing in {name_rows(missing)}. Fill in the column {levels.name!r}.")
    levels = levels.cat.remove_unused_categories()
    advice = f"Check that {levels.name!r} is the column of questions."
    limits.refuse_beyond(limits.MAX_NAMED_COLUMNS, len(levels.cat.categories), "questions", advice)
    return levels.cat.rename_categories([cell_text(level) for level in levels.cat.categories])


def ids_within(column: pd.Series, questions: pd.Series) -> pd.Series:
    """A column of ids as text, each present and none repeated within a question."""
    ids = as_text(column).str.strip()
    if (blank := (ids == "").to_numpy()).any():
        raise InputError(f"The id {column.name!r} is missing in {name_rows(blank)}. Give each row an id.")
    if (repeated := pd.DataFrame({"id": ids, QUESTION: questions}).duplicated(keep=False).to_numpy()).any():
        raise InputError(
            f"The ids {listed(ids[repeated].unique())} answer one question twice, in {name_rows(repeated)}. "
            "Keep one row for each respondent and question."
        )
    return ids
