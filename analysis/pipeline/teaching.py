"""What teaching changes in the steps before it, and the answers that it chooses."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Codebook
from surveytopics.analysis.coders.taught import is_pinned_down
from surveytopics.analysis.coders.teacher import MOST_CHOSEN, Teacher, refuse_too_many_chosen, refuse_too_many_taught
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.human.cells import split_cell
from surveytopics.analysis.human.columns import SheetSource, read_columns
from surveytopics.analysis.human.draws import blank_sheet
from surveytopics.analysis.human.matching import rows_on_sheet
from surveytopics.analysis.human.restoring import NO_COINCIDENCE
from surveytopics.analysis.inputs.answers import Answers, distinct_form
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.preparing import cleaning_for
from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess.corpus import NONANSWER
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import fold
from surveytopics.preprocess.respondents import Respondents


def is_applicable(frame: Codebook) -> bool:
    """Whether it can code before anyone has taught."""
    return any(map(is_pinned_down, frame.entries))


def untaught_settings(settings: Settings, frame: Codebook) -> Settings:
    """With those of the frame's codes that can be applied before anyone teaches."""
    applicable = frame.entries if is_applicable(frame) else ()
    if settings.embeddings is False or (settings.method == "anchored" and not settings.embeddings):
        applicable = tuple(code for code in applicable if code.keywords)
    return replace(settings, codebook=replace(frame, entries=applicable) if applicable else None)


def rows_with_a_code(sheets: Sequence[SheetSource], people: Respondents, frame: Codebook) -> np.ndarray:
    """The rows to which a sheet gives a code besides "other". Too many are refused before any slow work."""
    found = [np.zeros(0, int)]
    for sheet in sheets:
        table = read_columns(sheet, "the sheet", frame)[0]
        naming = [cell for cell in table["code"].unique() if set(map(fold, split_cell(cell))) - {OTHER, "0"}]
        found.append(rows_on_sheet(table, people, "the sheet")[table["code"].isin(naming)])
    rows = np.unique(np.concatenate(found))
    rows = rows[rows >= 0]
    forms = distinct_form(people.main_text.iloc[rows[np.isin(rows, people.modelled)]])
    refuse_too_many_taught(forms[forms != ""].nunique())
    return rows


def admitting(settings: Settings, rows: np.ndarray, people: Respondents) -> Settings:
    """A text such as "can't think of anything" is an answer once a person has given it a code, as in these `rows`."""
    if not (texts := sorted(set(people.main_text.iloc[rows[people.status[rows] == NONANSWER]]))):
        return settings
    cleaning = cleaning_for(replace(settings, codebook=None))
    return replace(settings, cleaning=replace(cleaning, answers=(*cleaning.answers, *texts)))


def teaching_sample(result: Result, size: int, teacher: Callable[[], Teacher]) -> pd.DataFrame:
    if size < 1:
        raise InputError(f"The sample's size is {size}, but must be at least 1.")
    refuse_too_many_chosen(size)
    frame, human_codes, own = result.coder.frame, result.human_codes, teacher()
    settled = human_codes.settled(frame)
    rows = own.choose(own.teach(frame, human_codes.teaching(frame)), size, settled)
    if not len(rows):
        raise InputError("People have coded every distinct answer, so there is nothing left to teach.")
    sheet = blank_sheet(result.respondents, frame, human_codes, rows)
    sheet.insert(sheet.columns.get_loc("code"), "answers_that_follow", own.following(rows, settled))
    return sheet


def refuse_chosen(people: HumanCodes, answers: Answers, frame: Codebook, teacher: Callable[[], Teacher]) -> None:
    """The choice of answers to teach with can be made again, so a trimmed sheet of them shows."""
    unstamped = [sheet for sheet in people.sheets if sheet.chances is not None and sheet.draw.startswith("own-")]
    for name in dict.fromkeys(sheet.name for sheet in unstamped):
        parts = [sheet for sheet in unstamped if sheet.name == name]  # one for each text column
        rows = np.concatenate([sheet.rows for sheet in parts])
        drawn = np.isin(answers.rows, rows)
        size = int(drawn.sum())
        if any(np.ptp(np.asarray(sheet.chances)) for sheet in parts) or not 0 < size <= MOST_CHOSEN:
            continue
        if not pd.MultiIndex.from_arrays([distinct_form(answers.texts[drawn]), answers.questions[drawn]]).is_unique:
            continue
        from scipy import stats

        before, own = HumanCodes(tuple(other for other in people.sheets if other not in parts)), teacher()
        chosen = own.choose(own.teach(frame, before.teaching(frame)), size, before.settled(frame))
        pool = np.setdiff1d(answers.rows, np.concatenate([sheet.left_out for sheet in parts]))
        if stats.hypergeom.sf(np.isin(chosen, rows).sum() - 1, len(pool), len(chosen), size) < NO_COINCIDENCE:
            raise InputError(
                f"The answers in {name} were chosen for teaching, so they are no random sample. "
                "Give them with --coded, and draw a check with `sample`."
            )
