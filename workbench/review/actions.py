"""The requests that change the work. Each is stored before it is answered, and answers with the new state."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints

from surveytopics.analysis.codings.tones import TONES
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted
from surveytopics.preprocess.limits import MAX_TOPICS
from surveytopics.review import frame_edits, marking
from surveytopics.review.desk import Desk
from surveytopics.review.frame_edits import Edit, Wording, entry_of
from surveytopics.review.making import Division, NewCode, SelectedRows, adding, dividing, meanings_for
from surveytopics.review.replies import Outcome, Tone, UndoOutcome
from surveytopics.review.reviewable import has_given_codes, require_applicable, settings_under
from surveytopics.review.session import ConflictError, Review
from surveytopics.review.sheets import teaching_marks
from surveytopics.review.summary import summary
from surveytopics.review.work import Mark, Step, answer_of

type Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=60)]
type CodeIds = Annotated[list[str], Field(max_length=MAX_TOPICS)]


class Action(BaseModel):
    basis: str
    coder: Name = ""


class Reword(Action):
    id: str
    wording: Wording


class Add(Action, NewCode):
    pass


class Split(Action, Division):
    pass


class Quote(Action):
    id: str
    row: int
    shown: bool


class Several(Action):
    ids: CodeIds = Field(min_length=1)
    name: str = ""


class Merge(Several):
    net: str | None = None


class Code(Action):
    row: int
    codes: CodeIds = []
    tones: dict[str, Tone] = {}  # of those codes, in a fit with tones
    decided: str | None = None  # as the tab last saw it


class Change(Action):
    rows: SelectedRows
    add: CodeIds = []
    remove: CodeIds = []


class Numbered(BaseModel):
    number: int
    coder: Name = ""


def frame_actions(review: Review) -> APIRouter:
    router = APIRouter(prefix="/api/frame")

    def made(asked: Action, edit: Edit, *more: Step) -> Outcome:
        label, frame, step = edit
        if frame != review.work.frame:
            is_taught = any(teaching_marks(review.work, review.roster).values())
            if not is_taught and not has_given_codes(review.stored.result):
                require_applicable(settings_under(frame, review.stored.result), frame)
            return recorded(review, asked, label, [step, *more])
        return _answer(review, label)

    @router.post("/reword")
    def reword(asked: Reword) -> Outcome:
        with review.acting(asked.basis) as desk:
            return made(asked, frame_edits.reword(desk.work.frame, asked.id, asked.wording))

    @router.post("/add")
    def add(asked: Add) -> Outcome:
        meanings = meanings_for(review, asked)
        with review.acting(asked.basis) as desk:
            return made(asked, *adding(desk, meanings, asked))

    @router.post("/split")
    def split(asked: Split) -> Outcome:
        with review.acting(asked.basis) as desk:
            return made(asked, *dividing(desk, asked))

    @router.post("/merge")
    def merge(asked: Merge) -> Outcome:
        with review.acting(asked.basis) as desk:
            return made(asked, frame_edits.merge(desk.work.frame, asked.ids, asked.name, asked.net))

    @router.post("/quote")
    def quote(asked: Quote) -> Outcome:
        with review.acting(asked.basis) as desk:
            fingerprint = desk.quote_of(desk.catalogue.items([asked.row])[0])
            return made(asked, frame_edits.quote(desk.work.frame, asked.id, fingerprint, shown=asked.shown))

    @router.post("/group")
    def group(asked: Several) -> Outcome:
        with review.acting(asked.basis) as desk:
            return made(asked, frame_edits.group(desk.work.frame, asked.ids, asked.name))

    @router.post("/drop")
    def drop(asked: Several) -> Outcome:
        with review.acting(asked.basis) as desk:
            return made(
                asked, frame_edits.drop(desk.work.frame, asked.ids, are_given=has_given_codes(review.stored.result))
            )

    return router


def coding_actions(review: Review) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.post("/code")
    def code(asked: Code) -> Outcome:
        """Decides every code of one answer."""
        with review.acting(asked.basis) as desk:
            if asked.decided not in (None, desk.decided(desk.catalogue.items([asked.row])[0])):
                raise ConflictError("That answer was coded in another tab meanwhile, so this was not saved.")
            step, changed = marking.teaching_step(desk, [asked.row], _mark_of(desk, asked))
            if not changed:
                raise ConflictError("That answer is in the blind check, so its codes can be changed only there.")
            return recorded(
                review,
                asked,
                f"Coded an answer as {labels_of(desk, asked.codes)}{_followed(desk, [asked.row])}",
                [step],
            )

    @router.post("/change")
    def change(asked: Change) -> Outcome:
        """Decides only the codes that are named, and leaves the rest of these answers' codes to the machine."""
        with review.acting(asked.basis) as desk:
            mark = Mark(ids_in(desk, asked.add), ids_in(desk, [*asked.add, *asked.remove]))
            step, changed = marking.teaching_step(desk, asked.rows, mark)
            if not changed:
                raise InputError("Nothing was changed. Answers in the blind check keep the codes given there.")
            verbs = [("added", asked.add), ("removed", asked.remove)]
            done = " and ".join(f"{verb} {labels_of(desk, ids)}" for verb, ids in verbs if ids)
            label = f"In {counted(changed, 'answer')}, {done}{_followed(desk, asked.rows)}"
            if kept := len(set(asked.rows)) - changed:
                label += f" ({kept:,} in the blind check left as they were)"
            return recorded(review, asked, label, [step])

    @router.post("/skip")
    def skip(asked: Code) -> Outcome:
        with review.acting(asked.basis) as desk:
            answer = desk.roster.answer(desk.catalogue.row(desk.catalogue.items([asked.row])[0]))
            return recorded(review, asked, "Skipped an answer", [{"kind": "skip", "answer": answer}])

    @router.post("/draw")
    def draw(asked: Action) -> Outcome:
        with review.up_to_date(), review.acting(asked.basis):
            review.code_every_column()
            with review.up_to_date() as desk:
                if desk.open_round is not None:
                    return _answer(review, "")
                return recorded(review, asked, "Drew a round of the check", marking.drawing_steps(desk))

    @router.post("/code-every-column")
    def code_every_column(asked: Action) -> Outcome:
        with review.acting(asked.basis):
            review.code_every_column()
            return _answer(review, "")

    @router.post("/check")
    def check(asked: Code) -> Outcome:
        with review.acting(asked.basis) as desk:
            steps = marking.checking_steps(desk, asked.row, _mark_of(desk, asked), asked.coder)
            return recorded(review, asked, f"Checked an answer as {labels_of(desk, asked.codes)}", steps)

    return router


def history_actions(review: Review) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.post("/undo")
    def undo(asked: Numbered) -> UndoOutcome:
        action = review.undo(asked.number, asked.coder)
        marked = [row[:-2] for step in action.steps if step["kind"] == "marks" for row in step["marks"]]
        marked += [step["answer"] for step in action.steps if step["kind"] == "skip"]
        row = review.roster.row(answer_of(*marked[0])) if len(marked) == 1 else None
        return {**_answer(review, f"Undone: {action.label}"), "row": row}

    @router.post("/redo")
    def redo(asked: Numbered) -> Outcome:
        return _answer(review, review.redo(asked.number).label)

    @router.post("/keep-work")
    def keep_work() -> Outcome:
        review.keep_own_work()
        return _answer(review, "")

    @router.post("/take-fit")
    def take_fit(asked: Action) -> Outcome:
        with review.acting(asked.basis):
            review.start_from_folder(label := "Started again from the folder's fit")
            return _answer(review, label)

    @router.post("/publish")
    def publish() -> Outcome:
        review.publish()
        return _answer(review, "")

    return router


def recorded(review: Review, asked: Action, label: str, steps: Sequence[Step]) -> Outcome:
    """The steps carry the name of the person who asked."""
    if steps:
        review.record(label, [{"coder": asked.coder} | step for step in steps])
    return _answer(review, label)


def _mark_of(desk: Desk, asked: Code) -> Mark:
    codes = ids_in(desk, asked.codes)
    tones = frozenset((id, TONES.index(tone)) for id, tone in asked.tones.items() if id in codes)
    return Mark(codes, desk.ids, tones=tones)


def _answer(review: Review, message: str) -> Outcome:
    return {"message": message, "state": summary(review)}


def _followed(desk: Desk, rows: Sequence[int]) -> str:
    items = [item for item in desk.shown(rows) if item not in desk.marked or desk.marked[item].checked.known < desk.ids]
    following = sum(map(desk.following, items))
    return f", and so {counted(following, 'identical answer')}" if following else ""


def ids_in(desk: Desk, ids: Sequence[str]) -> frozenset[str]:
    return frozenset(entry_of(desk.work.frame, id).id for id in ids)


def labels_of(desk: Desk, ids: Sequence[str]) -> str:
    return ", ".join(f"“{entry_of(desk.work.frame, id).label}”" for id in ids) or "having no code"
