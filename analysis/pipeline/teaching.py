"""The fit of a coder that a person teaches, and the sheet of answers to teach it with."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from surveytopics.analysis.codebook import OTHER, Codebook
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.taught import TaughtCoder, is_pinned_down
from surveytopics.analysis.coders.teacher import (
    MOST_CHOSEN,
    Lesson,
    Teacher,
    refuse_too_many_chosen,
    refuse_too_many_taught,
)
from surveytopics.analysis.coders.themes import ThemeCoder, with_reading_of
from surveytopics.analysis.coders.topic_model import refuse_answers_by_topics
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.estimation.covariates import Covariates
from surveytopics.analysis.estimation.evidence import Scores
from surveytopics.analysis.estimation.hierarchy import fit_regression
from surveytopics.analysis.human.cells import split_cell
from surveytopics.analysis.human.code_columns import frame_of_labels
from surveytopics.analysis.human.columns import SheetSource, read_cells_of, read_columns
from surveytopics.analysis.human.draws import blank_sheet
from surveytopics.analysis.human.restoring import NO_COINCIDENCE
from surveytopics.analysis.human.sheets import labels_in, read_sheets, refuse_too_many_sheets
from surveytopics.analysis.inputs.answers import Answers, distinct_form
from surveytopics.analysis.inputs.clause_vectors import Reading
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.pipeline import fitting
from surveytopics.analysis.pipeline.counting import count_codes, refuse_search
from surveytopics.analysis.pipeline.result import Result, Run
from surveytopics.preprocess.corpus import NONANSWER
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import fold, match_ids
from surveytopics.preprocess.files.spreadsheet import restore_texts
from surveytopics.preprocess.respondents import Respondents
from surveytopics.preprocess.survey import Survey


def fit_with_codes(
    settings: Settings,
    survey: Survey,
    seed: int,
    by: Sequence[str],
    stages: Stages,
    *,
    coded: Sequence[SheetSource] = (),
    checked: Sequence[SheetSource] = (),
    codes: Sequence[str] = (),
) -> Result:
    """Any fit: of a topic model, of a coder taught by the `coded` sheets, or of the columns of `codes`."""
    if coded and codes:
        raise InputError("Codes made elsewhere teach no coder. To correct them by a random sample, use --checked.")
    refuse_too_many_sheets(len(coded) + len(checked))
    for sheet in checked:  # one that cannot be read must not cost a whole fit
        read_cells_of(sheet, "the sheet")
    if coded:
        return _fit_taught(settings, survey, coded, checked, seed, by, stages)
    if codes:
        result = count_codes(settings, survey, codes, seed, by, stages)
    else:
        result = fitting.fit_survey(settings, survey, seed, by, stages)
    return with_check(result, checked, may_encode=True) if checked else result


def with_check(result: Result, sheets: Sequence[SheetSource], *, may_encode: bool = False) -> Result:
    """Also looks for a sheet for teaching among them. A stored result must not need the encoder for that."""
    checked, coder = result.with_check(sheets), result.coder
    is_at_hand = result.run.settings.embeddings is False or "reading" in result.answers.features
    if (may_encode or is_at_hand) and coder.finds_topics and coder.has_other:
        _refuse_chosen(checked.human_codes, result.answers, coder.frame, lambda: teacher_of(result))
    return checked


def _refuse_chosen(people: HumanCodes, answers: Answers, frame: Codebook, teacher: Callable[[], Teacher]) -> None:
    """The choice of answers to teach with can be made again, so a trimmed sheet of them shows."""
    for sheet in people.sheets:
        if sheet.chances is None or np.ptp(sheet.chances) or not sheet.draw.startswith("own-"):
            continue
        texts = distinct_form(answers.texts[np.isin(answers.rows, sheet.rows)])
        if not (0 < len(texts) <= MOST_CHOSEN and texts.is_unique):
            continue
        before, own = HumanCodes(tuple(other for other in people.sheets if other.draw != sheet.draw)), teacher()
        chosen = own.choose(own.teach(frame, before.teaching(frame)), len(texts), before.settled(frame))
        shared, pool = np.isin(chosen, sheet.rows).sum(), np.setdiff1d(answers.rows, sheet.left_out)
        if stats.hypergeom.sf(shared - 1, len(pool), len(chosen), len(texts)) < NO_COINCIDENCE:
            raise InputError(
                f"The answers in {sheet.name} were chosen for teaching, so they are no random sample. "
                "Give them with --coded, and draw a check with `sample`."
            )


def _fit_taught(
    settings: Settings,
    survey: Survey,
    coded: Sequence[SheetSource],
    checked: Sequence[SheetSource],
    seed: int,
    by: Sequence[str],
    stages: Stages,
) -> Result:
    """Codes that have keywords, or were found, are first applied as in any fit, and the learner starts from that."""
    frame = settings.frame or frame_of_labels(labels_in([*coded, *checked]))
    plain = untaught_settings(settings, frame)
    refuse_search(settings, "--coded", topics_allowed=plain.frame is not None and not frame.complete)
    # Before the answers are encoded, which is the slow part.
    people = fitting.respondents_for(plain, survey, by)
    taught = np.intersect1d(_rows_with_a_code(coded, people, frame), people.modelled)
    refuse_too_many_taught(distinct_form(people.main_text.iloc[taught]).loc[lambda form: form != ""].nunique())
    people, answers, covariates = fitting.prepare_people(plain, people, stages)
    refuse_answers_by_topics(len(answers), len(frame.entries))
    if wider := admitting_coded(plain, coded, people, frame):
        plain = wider
        people, answers, covariates = fitting.prepare(plain, survey, stages, by)
    untaught, frame = fit_untaught(plain, frame, people, answers, seed, stages)
    teacher = new_teacher(settings, answers, untaught, stages)

    def coding_with(codes: HumanCodes) -> Coding:
        lesson = teacher.teach(replace(frame, complete=True), codes.teaching(frame))
        return lesson_result(Run(settings, seed), people, teacher, lesson, codes, None).coding

    human_codes = read_sheets(coded, checked, people, frame, coding_with=coding_with)
    _refuse_chosen(human_codes, answers, frame, lambda: teacher)
    with stages("learning"):
        lesson = teacher.teach(replace(frame, complete=True), human_codes.teaching(frame))
        if note := getattr(teacher.answers.features.get("reading"), "note", ""):
            settings, people = replace(settings, embeddings=False), people.noted(note)
            lesson = replace(lesson, coder=replace(lesson.coder, facts={**lesson.coder.facts, "without_encoder": note}))
        run = Run(settings, seed, fitting.group_names(survey, by), seconds=stages.seconds)
        return lesson_result(run, people, teacher, lesson, human_codes, covariates)


def untaught_settings(settings: Settings, frame: Codebook) -> Settings:
    """With those of the frame's codes that can be applied before anyone teaches."""
    applicable = frame.entries if _is_applicable(frame) else ()
    if settings.embeddings is False or (settings.method == "anchored" and not settings.embeddings):
        applicable = tuple(code for code in applicable if code.keywords)
    return replace(settings, codebook=replace(frame, entries=applicable) if applicable else None)


def admitting_coded(
    plain: Settings, coded: Sequence[SheetSource], people: Respondents, frame: Codebook
) -> Settings | None:
    """Settings under which the non-answers that a person has coded are answers, if there are any."""
    if not (texts := _coded_nonanswers(coded, people, frame)):
        return None
    cleaning = fitting.cleaning_for(replace(plain, codebook=None))
    return replace(plain, cleaning=replace(cleaning, answers=(*cleaning.answers, *texts)))


def fit_untaught(
    plain: Settings, frame: Codebook, people: Respondents, answers: Answers, seed: int, stages: Stages
) -> tuple[Coder | None, Codebook]:
    """The coder of `untaught_settings`, and the frame with what that coder adds to it."""
    if plain.frame is None:
        return None, frame
    untaught = fitting.fit_prepared(plain, people, answers, None, seed, stages).coder
    # The given codes keep their order, so that a sheet's numbers mean the same in every round.
    entries = {code.id: code for code in (*frame.entries, *untaught.frame.entries)}
    return untaught, replace(frame, entries=tuple(entries.values()))


def teacher_of(result: Result) -> Teacher:
    """One that goes on from any fit. It reads the answers again, from the cache of vectors where it can."""
    coder = result.coder
    if isinstance(coder, TaughtCoder):
        return Teacher.of(result.answers, coder.reader, coder.untaught)
    applied = coder.finds_topics and coder.has_other and _is_applicable(coder.frame)
    return new_teacher(result.run.settings, result.answers, coder if applied else None, Stages(), result.coder)


def taught_result(result: Result, teacher: Teacher, lesson: Lesson, human_codes: HumanCodes) -> Result:
    """`result` with the lesson's coder and frame in the place of its own."""
    settings = replace(result.run.settings, topics="auto", codebook=lesson.coder.frame, inference="mode")
    run = Run(settings, result.run.seed, result.run.by)
    covariates = result.regression.covariates if result.regression else None
    return lesson_result(run, result.respondents, teacher, lesson, human_codes, covariates)


def with_teaching(result: Result, sheets: Sequence[SheetSource]) -> Result:
    coder = result.coder
    if not (isinstance(coder, TaughtCoder) or (coder.finds_topics and coder.has_other)):
        raise InputError(
            "This kind of fit cannot be taught. Fit the default method with `coded`, and this fit's codebook."
        )
    human_codes = read_sheets(sheets, [], result.respondents, coder.frame, result.human_codes, lambda _: result.coding)
    teacher = teacher_of(result)
    lesson = teacher.teach(replace(coder.frame, complete=True), human_codes.teaching(coder.frame))
    return taught_result(result, teacher, lesson, human_codes)


def teaching_sample(result: Result, size: int) -> pd.DataFrame:
    if size < 1:
        raise InputError(f"The sample's size is {size}, but must be at least 1.")
    refuse_too_many_chosen(size)
    frame, human_codes, teacher = result.coder.frame, result.human_codes, teacher_of(result)
    rows = teacher.choose(teacher.teach(frame, human_codes.teaching(frame)), size, human_codes.settled(frame))
    if not len(rows):
        raise InputError("People have coded every distinct answer, so there is nothing left to teach.")
    return blank_sheet(result.respondents, frame, human_codes, rows)


def _coded_nonanswers(sheets: Sequence[SheetSource], people: Respondents, frame: Codebook) -> list[str]:
    """A text such as "can't think of anything" is an answer once a person has given it a code besides "other"."""
    rows = _rows_with_a_code(sheets, people, frame)
    return sorted(set(people.main_text.iloc[rows[people.status[rows] == NONANSWER]]))


def _rows_with_a_code(sheets: Sequence[SheetSource], people: Respondents, frame: Codebook) -> np.ndarray:
    """The input rows to which a sheet gives a code besides "other"."""
    table = pd.concat([read_columns(sheet, "the sheet", frame)[0] for sheet in sheets])
    naming = [cell for cell in table["code"].unique() if set(map(fold, split_cell(cell))) - {OTHER, "0"}]
    ids = pd.Series(restore_texts(table["id"][table["code"].isin(naming)]).unique(), dtype="str")
    rows = match_ids(ids, pd.Series(people.ids, dtype="str"))
    return rows[rows >= 0]


def _is_applicable(frame: Codebook) -> bool:
    return any(map(is_pinned_down, frame.entries))


def new_teacher(
    settings: Settings, answers: Answers, untaught: Coder | None, stages: Stages, earlier: Coder | None = None
) -> Teacher:
    """It reads with the encoder of an `earlier` coder of these answers, if that has one."""
    if isinstance(untaught, ThemeCoder):
        return Teacher.of(answers, untaught.reader, untaught)
    if settings.embeddings is not False:
        answers = with_reading_of(earlier, answers)
        answers = ThemeCoder.prepare(replace(settings, codebook=None), answers, stages)
    reading = answers.features.get("reading")
    return Teacher.of(answers, reading.reader if isinstance(reading, Reading) else None, untaught)


def lesson_result(
    run: Run,
    people: Respondents,
    teacher: Teacher,
    lesson: Lesson,
    human_codes: HumanCodes,
    covariates: Covariates | None,
) -> Result:
    result = Result(run, people, teacher.scored(lesson), lesson.coder, human_codes=human_codes)
    regressors = fitting.regressors_for(covariates, people, lesson.coder)
    if covariates is None or regressors is None:
        return result
    evidence = Scores(result.coding.probabilities)  # with people's codes in their place
    regression = fit_regression(covariates, regressors, evidence.as_mixture(), result.answers.weights, None, paper=None)
    return replace(result, regression=regression)
