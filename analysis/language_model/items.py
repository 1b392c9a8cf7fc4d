"""What may be sent of a survey: each distinct answer to each question, without contact details."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from surveytopics.analysis.inputs.answers import Answers, distinct_form
from surveytopics.analysis.language_model.exchange import digest
from surveytopics.preprocess.respondents import Respondents
from surveytopics.preprocess.text.contacts import without_contacts
from surveytopics.preprocess.text.tokens import as_arrow


class Item(NamedTuple):
    question: str
    text: str
    key: str  # a digest, by which replies are kept
    expected: int = 0  # the code that a made-up answer of the pilot must get


@dataclass(frozen=True, eq=False)
class Items:
    """Nothing here depends on the order of the rows."""

    questions: np.ndarray
    texts: np.ndarray
    of_answer: np.ndarray
    order: np.ndarray  # a random order, in which an answer tends to come the earlier the more weight it has
    weights: np.ndarray

    @classmethod
    def of(cls, answers: Answers, people: Respondents) -> Self:
        of_typed, typed = pd.factorize(answers.texts, sort=True)
        texts = without_contacts(as_arrow(pd.Series(typed))).to_pandas().str.strip()
        form_of_typed, forms = pd.factorize(distinct_form(texts), sort=True)
        spellings = texts.to_numpy(object)[np.unique(form_of_typed, return_index=True)[1]]
        question_of, wordings = pd.factorize(np.array(_as_sent(answers, people), object), sort=True)
        pairs = question_of[answers.questions] * len(forms) + form_of_typed[of_typed]
        pairs, of_answer = np.unique(pairs, return_inverse=True)
        questions, form = wordings[pairs // len(forms)], pairs % len(forms)
        weights = np.bincount(of_answer, answers.weights).round(6)
        luck = (pd.util.hash_array(questions + "\n" + forms.to_numpy(object)[form]) + 1.0) / 2.0**64
        return cls(questions, spellings[form], of_answer, np.argsort(-weights / luck, kind="stable"), weights)

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, places: np.ndarray) -> list[Item]:
        questions, texts = self.questions[places], self.texts[places]
        keys = (digest(pair)[:16] for pair in zip(questions, distinct_form(pd.Series(texts, dtype="str")), strict=True))
        return list(map(Item, questions, texts, keys))

    def chosen(self, most: int) -> np.ndarray:
        """Repeated answers settle most people's codes, and take up to half. A weighted sample teaches the rest."""
        repeated = np.flatnonzero(np.bincount(self.of_answer) > 1)
        heaviest = repeated[np.argsort(-self.weights[repeated], kind="stable")[: most // 2]]
        is_heavy = np.isin(self.order, heaviest)
        return self.order[is_heavy | (np.cumsum(~is_heavy) <= most - len(heaviest))]


def unworded(answers: Answers, people: Respondents) -> list[str]:
    """The questions, of several, that the model knows by a one-word name alone."""
    pairs = zip(answers.question_names, _as_sent(answers, people), strict=True)
    return [name for name, sent in pairs if sent == name and name.isascii() and " " not in name]


def _as_sent(answers: Answers, people: Respondents) -> list[str]:
    """A lone column's bare name is left out, and in a long file --question stands before each row's own."""
    if people.questions is None:
        return [people.source.question]
    stem = people.source.options.get("question") if len(people.text_columns) == 1 else None
    return [f"{stem} {wording}".strip() if stem else wording for wording in answers.question_wordings]
