"""A fit's distinct answers, and where a person's marks fall among them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from surveytopics.analysis.inputs.answers import Answers, distinct_form
from surveytopics.analysis.inputs.clues import WordSearch
from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents, read_answers
from surveytopics.review.work import SOLE, Answer


class Roster:
    """Finds the rows of answers that were marked, perhaps in an earlier fit. It has every text column's rows."""

    def __init__(self, respondents: Respondents, *, has_tones: bool = False) -> None:
        self.has_tones = has_tones  # whether sheets of these answers can hold tones
        self.respondents, questions = respondents, respondents.questions
        self.columns = [respondents.column(place) for place in range(len(respondents.text_columns))]
        self.column_names = respondents.text_columns if len(self.columns) > 1 else (SOLE,)
        self.questions: list[str] = [] if questions is None else list(questions.cat.categories)
        asked = [SOLE] * len(respondents.ids) if questions is None else questions.tolist()
        self._answers: list[Answer] = list(
            zip(respondents.ids.tolist(), respondents.main_text.tolist(), asked, strict=True)
        )
        self._rows = {answer: row for row, answer in enumerate(self._answers)}

    @classmethod
    def of(cls, result: Result) -> Self:
        """With any further columns that an earlier version left unscored, since the first change codes them."""
        if not result.unscored:
            return cls(result.respondents, has_tones=result.run.settings.tone)
        return cls(read_answers(result.in_every_column, result.answers.corpus.lexicon, need_words=False)[0])

    def answer(self, row: int) -> Answer:
        return self._answers[row]

    def row(self, answer: Answer) -> int | None:
        if (row := self._rows.get(answer)) is not None:
            return row
        found = (self._rows.get((*answer[:2], question)) for question in self._now_called(answer[2]))
        return next((row for row in found if row is not None), None)

    def rows(self, answers: Iterable[Answer]) -> list[int]:
        """Of those that are here."""
        return [row for row in map(self.row, answers) if row is not None]

    def row_like(self, answer: Answer) -> int | None:
        """Its own row, or else one with its text and question. That will do for teaching, but not for a check."""
        if (row := self.row(answer)) is not None:
            return row
        question = self._now_called(answer[2])[:1]
        if answer[2] == SOLE and len(self.questions) > len(self.columns):  # a long file has no first question
            return None
        return self._rows_by_text.get((answer[1], *question))

    def _now_called(self, question: str) -> list[str]:
        """What it may be called here, after a fit with more questions or with fewer."""
        if self.questions:
            return self.questions if question == SOLE else [question]
        return [SOLE if question in self.respondents.text_columns else question]

    @cached_property
    def _rows_by_text(self) -> dict[tuple[str, ...], int]:
        return {self._answers[row][1:]: int(row) for row in self.respondents.modelled}


class Catalogue:
    """Answers to one question that differ only in case, spacing or closing punctuation are one item."""

    def __init__(self, answers: Answers, survey_rows: int) -> None:
        self.rows = answers.rows
        form, forms = pd.factorize(distinct_form(answers.texts), sort=True)
        of_answer = pd.factorize(form * len(answers.question_names) + answers.questions, sort=True)[0]
        order = np.argsort(answers.ranks)
        self.examples = order[np.unique(of_answer[order], return_index=True)[1]]  # positions among the answers
        self.people = np.bincount(of_answer)
        self.item_of_row = np.full(survey_rows, -1)
        self.item_of_row[answers.rows] = of_answer
        self.forms = pd.Series(forms.take(form[self.examples]), dtype="str")
        self.questions = answers.questions[self.examples]
        self.commonest = np.lexsort((np.random.default_rng(0).permutation(len(self)), -self.people))
        self.words = WordSearch(self.forms)

    def __len__(self) -> int:
        return len(self.examples)

    def row(self, item: int) -> int:
        return int(self.rows[self.examples[item]])

    def items(self, rows: Sequence[int]) -> list[int]:
        if not all(0 <= row < len(self.item_of_row) and self.item_of_row[row] >= 0 for row in rows):
            raise InputError("This fit has no such answer. Reload the page.")
        return list(dict.fromkeys(self.item_of_row[list(rows)].tolist()))
