"""The steps of `fit --codebook --coded --checked`, on a stored result. Each is kept until its input changes."""

from dataclasses import dataclass, replace
from typing import Any

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders import coder_for
from surveytopics.analysis.coders.anchored import AnchoredCoder
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.teacher import Lesson, Teacher
from surveytopics.analysis.estimation.covariates import Covariates
from surveytopics.analysis.human.sheets import read_sheets
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.cleaning_notes import cleaning_notes
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.pipeline import fitting
from surveytopics.analysis.pipeline.result import Result, Run
from surveytopics.analysis.pipeline.teaching import (
    admitting_coded,
    fit_untaught,
    lesson_result,
    new_teacher,
    untaught_settings,
)
from surveytopics.models.parallel import one_blas_thread
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed
from surveytopics.preprocess.respondents import Respondents
from surveytopics.review.sheets import Sheets


def require_reviewable(result: Result) -> None:
    if result.coder.facts.get("code_columns"):
        raise InputError(
            "These results count codes that were made elsewhere, so they have no coder to shape or teach. To review "
            "those codes, give them to `fit` with --coded in place of --codes."
        )
    if not result.coder.reviewable:
        raise InputError(
            f"These results are of the method {result.coder.name!r}, whose topics cannot be edited or taught. Fit the "
            "survey with the default method, or with --no-embeddings, and review that."
        )


def require_applicable(settings: Settings, frame: Codebook) -> None:
    """Before anyone has taught."""
    bare = [entry.label for entry in frame.entries if not entry.keywords]
    if bare and coder_for(settings) is AnchoredCoder:
        raise InputError(
            f"This fit reads words alone, so {listed(bare)} needs at least one keyword, or some answers to start from."
        )


@dataclass(frozen=True, eq=False)
class _Prepared:
    key: Any
    people: Respondents
    answers: Answers
    covariates: Covariates | None


@dataclass(frozen=True, eq=False)
class _Applied:
    """A frame, before anyone has taught it."""

    given: Codebook
    prepared: _Prepared
    untaught: Coder | None
    frame: Codebook

    def with_learnt_vectors(self, edited: Codebook) -> Codebook:
        """Learning a new code's vector is slow, and gives the same one after most changes of wording."""
        if list(map(_meaning, edited.entries)) != list(map(_meaning, self.given.entries)):
            return edited
        pairs = zip(edited.entries, self.frame.entries, strict=True)
        return replace(edited, entries=tuple(replace(entry, vectors=learnt.vectors) for entry, learnt in pairs))


def _meaning(entry: Entry) -> tuple:
    return entry.id, entry.keywords, entry.related, entry.vectors or (entry.label, entry.description)


class Refitter:
    def __init__(self, stored: Result) -> None:
        self.run, source = stored.run, stored.respondents.source
        made_again = cleaning_notes(stored.run.settings.frame, stored.answers.corpus)
        notes = tuple(note for note in source.notes if note not in made_again)
        self._people = replace(stored.respondents, source=replace(source, notes=notes))
        self._stored_coder = stored.coder
        self._prepared: list[_Prepared] = []  # the last two
        self._applied: _Applied | None = None
        self._teacher: tuple[_Applied, Teacher] | None = None

    def settings(self, frame: Codebook) -> Settings:
        return replace(self.run.settings, topics="auto", codebook=frame, inference="mode")

    @one_blas_thread
    def fit(self, frame: Codebook, sheets: Sheets) -> tuple[Result, Lesson | None]:
        """The lesson is None if nobody has taught."""
        applied = self._apply(frame, sheets)
        if sheets.coded:
            return self._taught(applied, sheets)
        result = self._untaught(applied)
        return (result.with_check(sheets.checked) if sheets.checked else result), None

    @one_blas_thread
    def teacher(self, frame: Codebook, sheets: Sheets) -> Teacher:
        return self._teacher_of(self._apply(frame, sheets))

    def _untaught(self, applied: _Applied) -> Result:
        settings, prepared = self.settings(applied.given), applied.prepared
        require_applicable(settings, applied.given)
        if applied.untaught is not None and prepared.covariates is None:
            return Result(*self._run_and_people(applied, prepared.answers), prepared.answers, applied.untaught)
        own = self._prepare(settings)
        result = fitting.fit_prepared(settings, own.people, own.answers, prepared.covariates, self.run.seed, Stages())
        return replace(result, run=replace(result.run, by=self.run.by))

    def _taught(self, applied: _Applied, sheets: Sheets) -> tuple[Result, Lesson]:
        teacher = self._teacher_of(applied)
        run, people = self._run_and_people(applied, teacher.answers)
        human_codes = read_sheets(sheets.coded, sheets.checked, people, applied.frame)
        lesson = teacher.teach(applied.frame, human_codes.teaching(applied.frame))
        return lesson_result(run, people, teacher, lesson, human_codes, applied.prepared.covariates), lesson

    def _run_and_people(self, applied: _Applied, answers: Answers) -> tuple[Run, Respondents]:
        """If the encoder could not be fetched, they say so, and the recorded command then does without it too."""
        settings, people = self.settings(applied.given), applied.prepared.people
        if note := getattr(answers.features.get("reading"), "note", ""):
            settings, people = replace(settings, embeddings=False), people.noted(note)
        return Run(settings, self.run.seed, self.run.by), people

    def _teacher_of(self, applied: _Applied) -> Teacher:
        if self._teacher is None or self._teacher[0].prepared is not applied.prepared:
            teacher = new_teacher(
                self.settings(applied.given), applied.prepared.answers, applied.untaught, Stages(), self._stored_coder
            )
            self._teacher = applied, teacher
        elif self._teacher[0] is not applied:
            self._teacher = applied, self._teacher[1].starting_from(applied.untaught)
        return self._teacher[1]

    def _apply(self, frame: Codebook, sheets: Sheets) -> _Applied:
        plain = untaught_settings(self.settings(frame), frame)
        if sheets.coded:
            plain = admitting_coded(plain, sheets.coded, self._prepare(plain).people, frame) or plain
        prepared = self._prepare(plain)
        if self._applied is None or self._applied.given != frame or self._applied.prepared is not prepared:
            if self._applied is not None and self._applied.prepared is prepared and plain.frame == frame:
                plain = replace(plain, codebook=self._applied.with_learnt_vectors(frame))
            untaught, filled = fit_untaught(plain, frame, prepared.people, prepared.answers, self.run.seed, Stages())
            self._applied = _Applied(frame, prepared, untaught, filled)
        return self._applied

    def _prepare(self, settings: Settings) -> _Prepared:
        """Keywords are protected in cleaning, so new ones need the answers to be read again."""
        key = fitting.cleaning_for(settings), coder_for(settings)
        prepared = next((each for each in self._prepared if each.key == key), None)
        prepared = prepared or _Prepared(
            key, *fitting.prepare_people(settings, self._people, Stages(), self._stored_coder)
        )
        self._prepared = [prepared, *(each for each in self._prepared if each is not prepared)][:2]
        return prepared
