"""A fit's distinct answers, and where a person's marks fall among them."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surveytopics.analysis.inputs.answers import Answers, distinct_form
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents
from surveytopics.review.work import Answer


class Roster:
    """Finds the input rows of answers that were marked, perhaps in an earlier fit."""

    def __init__(self, respondents: Respondents) -> None:
        self.respondents = respondents
        self._answers: list[Answer] = list(zip(respondents.ids.tolist(), respondents.main_text.tolist(), strict=True))
        self._rows = {answer: row for row, answer in enumerate(self._answers)}

    def answer(self, row: int) -> Answer:
        return self._answers[row]

    def row(self, answer: Answer) -> int | None:
        return self._rows.get(answer)

    def rows(self, answers: Iterable[Answer]) -> list[int]:
        """Of answers that are known to be here."""
        return [self._rows[answer] for answer in answers]

    def row_like(self, answer: Answer) -> int | None:
        """Its own row, or else one with its text. That will do for teaching, but not for a check."""
        return self._rows[answer] if answer in self._rows else self._rows_by_text.get(answer[1])

    @cached_property
    def _rows_by_text(self) -> dict[str, int]:
        return {self._answers[row][1]: int(row) for row in self.respondents.modelled}


class Catalogue:
    """Answers that differ only in case, spacing or closing punctuation are one item."""

    def __init__(self, answers: Answers, input_rows: int) -> None:
        self.rows = answers.rows
        of_answer, forms = pd.factorize(distinct_form(answers.texts), sort=True)
        order = np.argsort(answers.ranks)
        self.examples = order[np.unique(of_answer[order], return_index=True)[1]]  # positions among the answers
        self.people = np.bincount(of_answer)
        self.item_of_row = np.full(input_rows, -1)
        self.item_of_row[answers.rows] = of_answer
        self.forms = pd.Series(forms, dtype="str")
        self.commonest = np.lexsort((np.random.default_rng(0).permutation(len(forms)), -self.people))
        self._searched = self.forms.str.replace("’", "'").str.normalize("NFC")

    def __len__(self) -> int:
        return len(self.examples)

    def row(self, item: int) -> int:
        return int(self.rows[self.examples[item]])

    def items(self, rows: Sequence[int]) -> list[int]:
        if not all(0 <= row < len(self.item_of_row) and self.item_of_row[row] >= 0 for row in rows):
            raise InputError("This fit has no such answer. Reload the page.")
        return list(dict.fromkeys(self.item_of_row[list(rows)].tolist()))

    def having(self, query: str) -> np.ndarray:
        """Whether each item has all the words of any part between commas. "wait" also finds "waiting"."""
        found = np.zeros(len(self), bool)
        for words in searched_words(query):
            texts = self._searched
            for word in words:
                texts = texts[texts.str.contains(word, regex=False)]
                if word[0].isascii() and word[0].isalnum():  # Chinese and Japanese mark no word's beginning.
                    literal = "".join(f"\\x{{{ord(letter):x}}}" for letter in word)
                    texts = texts[_matches(texts, rf"(^|[^\pL\pN]){literal}")]
            found[texts.index] = True
        return found


def searched_words(query: str) -> list[list[str]]:
    parts = unicodedata.normalize("NFC", query).lower().replace("’", "'").split(",")
    return [part.split() for part in parts if part.split()]


def _matches(texts: pd.Series, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(pa.array(texts), pattern).to_numpy(zero_copy_only=False)
