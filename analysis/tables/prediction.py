"""Apply a fit to new answers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.derived import DerivedCoder
from surveytopics.analysis.coders.embedded import EmbeddedCoder
from surveytopics.analysis.coders.layered import LayeredCoder
from surveytopics.analysis.coders.taught import TaughtCoder
from surveytopics.analysis.coders.themes import ThemeCoder
from surveytopics.analysis.codings.division import LOCAL_CODER
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.pipeline.joining import joint_groups, with_joined
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.tables import listings, tones
from surveytopics.models.learning.features import NO_QUESTION
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed, matching_columns
from surveytopics.preprocess.files.table import Table
from surveytopics.preprocess.respondents import Respondents, Source, respondents_of
from surveytopics.preprocess.survey import Survey


def predict(result: Result, survey: Survey, *, probabilities: bool = False) -> pd.DataFrame:
    """A hierarchical fit uses the new rows' covariates, or the overall shares if the rows have none of them."""
    needed = result.regression.covariates.columns if result.regression else []
    absent = [name for name in needed if not matching_columns(survey.column_names, name)]
    if 0 < len(absent) < len(needed):
        raise InputError(f"The new answers lack {listed(absent)}. Give all of the model's covariates, or none.")
    applied = result.applied_to(respondents_of(survey).column(0), None if absent else result.regression)
    new = with_joined(applied, joint_groups(result)).coding
    table = listings.answers(new, probabilities=probabilities)
    mentioned = listings.codes(new, alone=True).iloc[:, -len(new.frame.entries) :]
    table = table.join(mentioned.set_axis([f"code_{number}" for number in range(1, mentioned.shape[1] + 1)], axis=1))
    if result.coding.coder_note:  # the fit's own codes came from another coder
        table["coded_by"] = pd.Series(LOCAL_CODER, table.index).where(table["topic"].notna())
    if new.has_tones:
        table = table.join(tones.of_answers(new))
    table.attrs["unknown_questions"] = unknown_questions(result.coder.for_new_answers.underlying, new.answers)
    table.attrs["unseen_word_rate"] = unseen_word_rate(new.answers)
    table.attrs["coder"] = new.base.coding_note([])
    return table


def new_survey(fitted: Source, table: Table, text: str | None = None, id: str | None = None) -> Survey:
    """New answers, with the fit's columns of text, ids and questions where the table has them."""
    columns = fitted.columns

    def present(*names: str | None) -> str | None:
        return next((name for name in names if name and matching_columns(table.frame.columns, name)), None)

    text = text or present(*columns["text"]) or columns["text"][0]
    return Survey(table, text, id or present(columns["id"]), question_column=present(columns.get("question_column")))


def later_wave(result: Result, people: Respondents) -> Result:
    later = result.applied_to(people)
    if not len(later.coding.answers):
        raise InputError("The other survey has no answer that these topics can code.")
    return later


def unknown_questions(coder: Coder, answers: Answers) -> list[str]:
    """Those that a coder who was taught several questions does not know. It codes them by what all of its own share."""
    if not isinstance(coder, TaughtCoder) or not coder.questions.names:
        return []
    numbers = coder.questions.numbers(answers)
    return [answers.question_names[own] for own in np.unique(answers.questions) if numbers[own] == NO_QUESTION]


def with_encoder_in(result: Result, folder: str) -> Result:
    """With its coder reading any sentence encoder from a copy."""
    if not Path(folder).expanduser().is_dir():
        raise InputError(f"The encoder {folder!r} is not a folder. Name a copy of the fit's encoder.")
    if isinstance(result.coder, ThemeCoder | TaughtCoder | EmbeddedCoder | LayeredCoder | DerivedCoder):
        result = replace(result, coder=result.coder.with_encoder_in(folder))
    return replace(result, tone_coder=result.tone_coder and result.tone_coder.with_encoder_in(folder))


def unseen_word_rate(answers: Answers) -> float:
    """The weighted share of the words that the fit's vocabulary lacks."""
    corpus, weights = answers.corpus, answers.weights
    words = np.diff(corpus.starts) + (0 if corpus.lexicon.cleaning.oov else corpus.unseen)
    return float(weights @ corpus.unseen / (weights @ words)) if words.any() else 0.0
