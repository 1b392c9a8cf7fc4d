"""One review of one folder: it stores each action at once, and a thread brings the estimates up to date."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Condition, RLock, Thread

import numpy as np
from filelock import FileLock, Timeout

from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.language_model.frames import keeping_codes
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.pipeline.steps import Framed, Pipeline
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import fold
from surveytopics.review import publishing
from surveytopics.review.catalogue import Roster
from surveytopics.review.desk import Desk
from surveytopics.review.journal import Action, Journal
from surveytopics.review.meaning import Meanings, Theme, themes_of_uncoded
from surveytopics.review.reviewable import has_given_codes, require_applicable, require_reviewable, settings_under
from surveytopics.review.sheets import sheets_of, starting_steps
from surveytopics.review.view import View
from surveytopics.review.work import Step, Work, frame_step
from surveytopics.store.folders import RECORD, opened, read_record, require_writable
from surveytopics.store.results import load_result, save_result

_QUEUE = (8, 60)  # the fewest and the most; a large survey takes long to score, and the queue must last until then
_WATCH_SECONDS = 1.0


class ConflictError(InputError):
    """The tab that asked has not seen the latest work."""


@dataclass(frozen=True, eq=False)
class Stored:
    """The results that the folder holds."""

    result: Result
    digest: str
    changed: int  # when its record was last written
    is_older: bool = False  # if an earlier version stored it, and would code the answers otherwise

    @classmethod
    def read(cls, folder: Path) -> "Stored":
        with opened(folder):
            result, changed = load_result(folder), (folder / RECORD).stat().st_mtime_ns
            is_older = (read_record(folder) or {}).get("format_version") == 1
        require_reviewable(result)
        return cls(result, publishing.digest(result), changed, is_older)


class Review:
    """`lock` guards the work, and is held briefly. `_computing` guards the pipeline, and is always taken first."""

    work: Work
    stored: Stored
    roster: Roster
    pipeline: Pipeline
    view: View
    _desk: Desk | None
    _themes: tuple[Result | None, list[Theme]]
    _reached: int  # the last action that the thread has dealt with

    def __init__(self, folder: Path) -> None:
        stored = Stored.read(folder)
        require_writable(folder)
        (folder / publishing.FOLDER).mkdir(exist_ok=True)
        self._sole = FileLock(folder / publishing.FOLDER / ".lock", timeout=0, thread_local=False)
        try:
            self._sole.acquire()
        except Timeout:
            raise InputError(f"{str(folder)!r} is being reviewed already. Use that page, or stop it first.") from None
        self.folder, self.journal = folder, Journal(folder / publishing.FOLDER / "work.sqlite")
        self.lock, self._computing = Condition(RLock()), RLock()
        self.version = 0  # rises whenever the page has something new to show
        self.fault = ""  # why the work has no estimates
        self.folder_fault = ""
        self.publishing = ""  # its stage
        self.meanings: Meanings | None = None
        self._closed = False
        self._replay()
        self._open(stored)
        self._thread = Thread(target=self._keep_up, name="learning", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with self.lock:
            self._closed = True
            self.lock.notify_all()
        self._thread.join()
        self.journal.close()
        self._sole.release()

    @property
    def desk(self) -> Desk:
        if self._desk is None:
            self._desk = Desk(self.work, self.view, self.roster)
        return self._desk

    @property
    def basis(self) -> str:
        """What a tab must have seen to act: these answers, and this frame."""
        return f"{self._answers}-{self.work.frame_revision}"

    @property
    def is_current(self) -> bool:
        return self.view.revision == self.work.revision

    @property
    def is_busy(self) -> bool:
        return self._reached != self.journal.done[-1].number or not (self.is_current or self.fault)

    @property
    def stored_revision(self) -> int | None:
        """None if the folder holds a fit that the person has not yet been told of."""
        return self.journal.revision_of(self.stored.digest)

    @contextmanager
    def acting(self, basis: str) -> Iterator[Desk]:
        with self.lock:
            if basis != self.basis:
                raise ConflictError("The frame has just changed, so that was not saved. Look again, and repeat it.")
            yield self.desk

    @contextmanager
    def up_to_date(self) -> Iterator[Desk]:
        """Holds the lock, once the estimates have caught up with the work."""
        with self.lock:
            self.lock.wait_for(lambda: self.is_current or not self.is_busy)
            if not self.is_current:
                raise InputError(self.fault)
            yield self.desk

    def record(self, label: str, steps: Sequence[Step]) -> None:
        with self.lock:
            action = self.journal.add(label, steps)
            self.work.take(action.number, action.steps)
            self._changed()

    def undo(self, number: int, coder: str) -> Action:
        with self.lock:
            action = self.journal.done[-1]
            if action.number != number or not action.can_be_undone:
                raise ConflictError("Something else has been done since, so nothing was undone.")
            if fold(signer := action.steps[0].get("coder", "")) not in ("", fold(coder)):
                raise ConflictError(f"The last action was {signer}'s, so it was not undone.")
            self.journal.undo()
            self._replay()
            return action

    def redo(self, number: int) -> Action:
        with self.lock:
            if not self.journal.undone or self.journal.undone[-1].number != number:
                raise ConflictError("Something else has been done since, so nothing was redone.")
            self.journal.redo()
            self._replay()
            return self.journal.done[-1]

    def start_from_folder(self, label: str) -> None:
        with self.lock:
            self.record(label, starting_steps(self.stored.result, self.roster))
            self.journal.remember(self.stored.digest, self.work.revision)

    def code_every_column(self) -> None:
        """Any change does so. This is one that leaves the frame as it is."""
        with self.lock:
            if self.view.result.unscored and self.is_current:
                self.record("Coded every question", [frame_step(self.work.frame)])

    def keep_own_work(self) -> None:
        with self.lock:
            if self.stored_revision is None:
                self.journal.remember(self.stored.digest, 0)
                self._changed()

    def themes(self) -> list[Theme]:
        with self._computing:
            work = self._catch_up()
            if self._themes[0] is not self.view.result:
                self._themes = (
                    self.view.result,
                    themes_of_uncoded(self.view.result, self.view.mentions, self.pipeline.teacher(self._framed(work))),
                )
            return self._themes[1]

    def ready_meanings(self) -> Meanings:
        with self.lock:
            self.lock.wait_for(lambda: self.meanings is not None or not self.is_busy)
            if self.meanings is None:
                raise InputError("This fit reads words alone, so it cannot go by meaning.")
            return self.meanings

    def preview(self, steps: Sequence[Step]) -> Desk:
        """The work as these steps would leave it. The very pipeline that would follow them gives its codes."""
        with self._computing:
            with self.lock:
                work, view = self.work.copy(), self.view
            work.take(-1, steps)
            return Desk(work, View.of(self._fit(work), -1, self.roster, view), self.roster)

    def publish(self) -> None:
        # The folder stays locked, so no fit can slip in between the look at it and the writing.
        with self._computing, opened(self.folder):
            self._watch()
            if self.folder_fault:
                raise InputError(self.folder_fault)
            if self.stored_revision is None:
                raise ConflictError("The folder has been fitted again. First choose whose frame and codes to keep.")
            try:
                self._stage("learning")
                work = self._catch_up()
                if work.revision != self.stored_revision:
                    self._write(work)
            finally:
                self._stage("")

    def _write(self, work: Work) -> None:
        result, sheets = self.view.result, sheets_of(work, self.roster)
        frame = keeping_codes(work.frame) if "language_model" in result.coder.facts else work.frame
        inputs = publishing.write_inputs(self.folder, frame, sheets)
        command = publishing.command_for(
            self.stored.result.run.command, result.run.settings, self.folder, inputs, sheets
        )
        result, digest = result.with_run(command=command), publishing.digest(result)
        with self.lock:
            self.journal.remember(digest, work.revision)  # first, in case the server is killed just after the saving
        save_result(result, self.folder, stages=Stages(lambda stage, *_: self._stage(stage)))
        self.stored = Stored(result, digest, (self.folder / RECORD).stat().st_mtime_ns)

    def _stage(self, stage: str) -> None:
        with self.lock:
            self.publishing = stage
            self._changed()

    def _changed(self) -> None:
        self._desk = None
        self.version += 1
        self.lock.notify_all()

    def _replay(self) -> None:
        with self.lock:
            self.work = Work.of((action.number, action.steps) for action in self.journal.done)
            self._changed()

    def _open(self, stored: Stored) -> None:
        """A new fit in the folder is simply taken up, unless the person has work that it would replace."""
        roster = Roster.of(stored.result)
        view = View.of(stored.result, -1, roster, None)
        with self.lock:
            self.stored, self.roster, self.pipeline = stored, roster, Pipeline.after(stored.result)
            self._answers, self._reached, self.meanings = stored.digest[:12], -1, None
            self._themes = None, []
            has_own_work = any(action.label for action in (*self.journal.done, *self.journal.undone))
            if self.stored_revision != self.work.revision and not has_own_work:
                self.start_from_folder("")
            self.view = replace(view, revision=self.stored_revision or -1)
            self._changed()

    def _watch(self) -> None:
        try:
            if (self.folder / RECORD).stat().st_mtime_ns != self.stored.changed:
                self._open(Stored.read(self.folder))
            fault = ""
        except (InputError, OSError) as error:
            fault = f"The folder has changed. {error} Your work is kept."
        with self.lock:
            if fault != self.folder_fault:
                self.folder_fault = fault
                self._changed()

    def _keep_up(self) -> None:
        while True:
            with self.lock:
                self.lock.wait_for(lambda: self._closed or self.is_busy, _WATCH_SECONDS)
                if self._closed:
                    return
            with self._computing:
                self._watch()
                if self.is_busy:
                    self._learn()

    def _learn(self) -> None:
        with self.lock:
            reached, fault = self.journal.done[-1].number, ""
        try:
            self._choose(self._catch_up())
        except InputError as error:
            fault = str(error)
        except Exception as error:  # The thread must outlive it, so that an undo can still help.
            logging.getLogger("surveytopics").exception("The estimates could not be made.")
            fault = f"Something went wrong ({type(error).__name__}). The terminal has the details."
        with self.lock:
            self._reached, self.fault = reached, fault
            self._changed()

    def _catch_up(self) -> Work:
        """Gives the work that the view then shows."""
        with self.lock:
            work, is_stored = self.work.copy(), self.stored_revision == self.work.revision
        if self.view.revision != work.revision:
            result = self.stored.result if is_stored else self._fit(work)
            self._show(replace(View.of(result, work.revision, self.roster, self.view), queue=self.view.queue))
        return work

    def _fit(self, work: Work) -> Result:
        settings, sheets = settings_under(work.frame, self.stored.result), sheets_of(work, self.roster)
        if not sheets.coded and not has_given_codes(self.stored.result):
            require_applicable(settings, work.frame)
        return self.pipeline.run(settings, sheets.coded, sheets.checked, vet=False)

    def _choose(self, work: Work) -> None:
        """Fills the teaching queue, and readies the search by meaning."""
        view, framed = self.view, self._framed(work)
        teacher = self.pipeline.teacher(framed)
        self.meanings = Meanings(teacher) if teacher.reader else None
        lesson = self.pipeline.lesson(framed, view.result.human_codes)
        passed = view.catalogue.rows[view.catalogue.examples[Desk(work, view, self.roster).passed_over]]
        unscored = teacher.answers.rows >= len(view.result.respondents.ids)
        passed = np.append(passed, teacher.answers.rows[unscored])
        size = int(np.clip(len(view.catalogue) // 2000, *_QUEUE))
        self._show(replace(view, queue=teacher.choose(lesson, size, passed).tolist()))
        teacher.keep_features()

    def _framed(self, work: Work) -> Framed:
        settings = settings_under(work.frame, self.stored.result)
        return self.pipeline.frame_to_teach(settings, sheets_of(work, self.roster).coded)

    def _show(self, view: View) -> None:
        with self.lock:
            self.view = view
            self._changed()
