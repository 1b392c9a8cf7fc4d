"""Which answer each row of a sheet is: by its id and, where there are several questions, by its question."""

import numpy as np
import pandas as pd

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, fold, listed, match_ids, name_rows
from surveytopics.preprocess.files.spreadsheet import restore_texts
from surveytopics.preprocess.respondents import Respondents


def rows_on_sheet(table: pd.DataFrame, people: Respondents, name: str) -> np.ndarray:
    """-1 where there is no such answer."""
    of_row, distinct = pd.factorize(restore_texts(table["id"]))
    ids, questions = pd.Series(distinct, dtype="str"), people.questions
    if questions is None or people.keys is people.ids:
        return match_ids(ids, pd.Series(people.ids, dtype=object))[of_row]
    person_of_row, known = pd.factorize(people.ids)
    persons = match_ids(ids, pd.Series(known, dtype="str"))[of_row]
    rows = np.full((len(known) + 1, len(questions.cat.categories)), -1)  # the last is for an unknown id
    rows[person_of_row, questions.cat.codes] = np.arange(len(person_of_row))
    candidates = rows[persons]
    if "question" in table:
        chosen = _named_questions(restore_texts(table["question"]), people, name, persons >= 0)
    elif "text" in table:
        chosen = _by_text(table["text"], candidates, people, name)
    else:
        chosen = _only_question(candidates, people, name)
    return candidates[np.arange(len(candidates)), chosen]


def skeleton(texts: pd.Series) -> np.ndarray:
    """What is left of a text however it was saved."""
    return texts.str.normalize("NFC").str.lower().str.replace(r"[^\pL\pN]", "", regex=True).to_numpy(object)


def _named_questions(cells: pd.Series, people: Respondents, name: str, needed: np.ndarray) -> np.ndarray:
    assert people.questions is not None
    names = list(people.questions.cat.categories)
    places = {fold(text): place for place, own in enumerate(names) for text in (people.source.label(own), own)}
    chosen = cells.map(fold).map(places)
    if (unknown := chosen.isna().to_numpy() & needed).any():
        raise InputError(
            f"The question is {listed(cells[unknown].unique())} in {name_rows(unknown)} of {name}, but must be one of "
            f"{listed(names, 20)}."
        )
    return chosen.fillna(0).to_numpy(int)


def _by_text(texts: pd.Series, candidates: np.ndarray, people: Respondents, name: str) -> np.ndarray:
    """A person who gave one text to two questions has a row for each. Failing a match, it is their first question."""
    theirs, present = skeleton(texts), candidates >= 0
    same = present & np.column_stack([skeleton(as_text(people.main_text.iloc[own])) == theirs for own in candidates.T])
    repeats = pd.DataFrame({"person": candidates.max(axis=1), "text": theirs}).groupby(["person", "text"])
    if len(people.text_columns) == 1:  # a long file has no first question to fall back on
        _refuse_unclear(same.sum(axis=1) > repeats.transform("size").to_numpy(), name)
    nth = same & (same.cumsum(axis=1) == repeats.cumcount().to_numpy()[:, None] + 1)
    return (4 * nth + 2 * same + present).argmax(axis=1)


def _only_question(candidates: np.ndarray, people: Respondents, name: str) -> np.ndarray:
    """With ids alone, a sheet is of the first text column, unless something speaks against that."""
    answered = np.isin(candidates, people.modelled) & (people.main_text.to_numpy()[candidates] != "")
    if len(people.text_columns) > 1:
        chosen = np.zeros(len(candidates), int)
        unclear = answered.any(axis=1) & (~answered[:, 0] | pd.Index(candidates[:, 0]).duplicated())
    else:
        chosen, unclear = (2 * answered + (candidates >= 0)).argmax(axis=1), answered.sum(axis=1) > 1
    _refuse_unclear(unclear, name)
    return chosen


def _refuse_unclear(unclear: np.ndarray, name: str) -> None:
    if unclear.any():
        raise InputError(
            f"The ids in {name_rows(unclear)} of {name} do not say which question was coded. Add the column `question`."
        )
