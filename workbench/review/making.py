"""New codes and splits. The same steps make the preview and the stored action, so the one shows what the other does."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field

from surveytopics.analysis.codebook import Entry
from surveytopics.preprocess.errors import InputError
from surveytopics.review import frame_edits
from surveytopics.review.desk import Desk
from surveytopics.review.frame_edits import Edit, Part, Wording, entry_of
from surveytopics.review.marking import teaching_step
from surveytopics.review.meaning import Meanings
from surveytopics.review.queries import MOST_SELECTED
from surveytopics.review.replies import Preview, PreviewedCode, ProposedPart
from surveytopics.review.session import Review
from surveytopics.review.work import Mark, Step, ids_of

type SelectedRows = Annotated[list[int], Field(max_length=MOST_SELECTED)]
type Made = tuple[Edit, *tuple[Step, ...]]

_MOST_PROPOSED = 6


class NewCode(BaseModel):
    """It holds the answers with its keywords, or else the `nearest` in meaning, or else just its `rows`."""

    wording: Wording
    nearest: int = Field(0, ge=0)  # distinct answers
    rows: SelectedRows = []  # it holds these in any case
    without: SelectedRows = []  # and never these


class Division(BaseModel):
    id: str
    parts: list[Part]
    placed: list[SelectedRows] = []  # for each part, the answers that the person moved there or confirmed
    removed: SelectedRows = []  # the whole had them by mistake

    @property
    def decided(self) -> list[int]:
        return sorted(set(self.removed).union(*self.placed))


class Previewed(BaseModel):
    add: NewCode | None = None
    split: Division | None = None
    shown: int = Field(20, ge=1, le=MOST_SELECTED)


def previews(review: Review) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/parts")
    def parts(id: str, count: int = 2) -> list[ProposedPart]:
        meanings = review.ready_meanings()
        with review.up_to_date() as desk:
            rows = _rows(desk)[desk.has(entry_of(desk.work.frame, id).id)]
        found = meanings.parts(rows, int(np.clip(count, 2, _MOST_PROPOSED))) if len(rows) else []
        if len(found) < 2:
            raise InputError("Its answers are too few or too alike to propose parts.")
        return [ProposedPart(label=part.label, vector=part.vectors[0]) for part in found]

    @router.post("/preview")
    def preview(asked: Previewed) -> Preview:
        meanings = meanings_for(review, asked.add) if asked.add else None
        with review.lock:
            before = review.desk
            if asked.add:
                (_, frame, step), *more = adding(before, meanings, asked.add)
            elif asked.split:
                (_, frame, step), *more = dividing(before, asked.split)
            else:
                raise InputError("There is nothing to preview.")
        desk, by_meaning = review.preview([step, *more]), bool(asked.add and asked.add.nearest)
        new = [code for code in frame.entries if code.id not in before.ids]
        left_out = [item for item, own in desk.marked.items() if new[0].id in own.mark.known - own.mark.codes]
        unread = ~desk.hidden
        unread[desk.catalogue.items(asked.split.decided if asked.split else [])] = False
        return {
            "codes": [_previewed(desk, review.meanings, code, unread, asked.shown, by_meaning) for code in new],
            "left_out": [desk.described(item) for item in left_out[: asked.shown]] if asked.add else [],
        }

    return router


def meanings_for(review: Review, asked: NewCode) -> Meanings | None:
    """It may wait for the encoder, so call it before acting."""
    with review.lock:
        if asked.rows:
            review.lock.wait_for(lambda: review.meanings is not None or not review.is_busy)
        return review.ready_meanings() if asked.nearest else review.meanings


def adding(desk: Desk, meanings: Meanings | None, asked: NewCode) -> Made:
    new, without = frame_edits.new_entry(desk.work.frame, asked.wording), asked.without
    chosen = np.setdiff1d(desk.catalogue.items(asked.rows), desk.catalogue.items(without)).astype(int)
    if meanings and not new.keywords and asked.nearest:
        new = replace(new, vectors=(meanings.of_words(new.description or new.label),))
        new = _reaching(desk, meanings, new, np.ones(len(desk.catalogue)), asked.nearest)[0]
    elif meanings and not new.keywords and len(chosen):
        # The rule is for later answers. It takes as many as were chosen, and the person's marks mend the difference.
        people, new = desk.catalogue.people, replace(new, vectors=(meanings.common_to(_rows(desk)[chosen]),))
        new, held = _reaching(desk, meanings, new, people, people[chosen].sum())
        without = [*without, *_rows(desk)[np.setdiff1d(held, chosen)].tolist()]
    edit = frame_edits.add(desk.work.frame, new)
    known = ids_of(edit[1]) - desk.ids
    marks = (_rows(desk)[chosen].tolist(), Mark(known, known)), (without, Mark(frozenset(), known))
    return edit, *(teaching_step(desk, rows, mark)[0] for rows, mark in marks if rows)


def dividing(desk: Desk, asked: Division) -> Made:
    edit = frame_edits.split(desk.work.frame, asked.id, asked.parts)
    parts = [code.id for code in edit[1].entries if code.id not in desk.ids]
    placed, rows_by_parts = list(zip(parts, map(set, asked.placed), strict=False)), dict[frozenset[str], list[int]]()
    for row in asked.decided:
        rows_by_parts.setdefault(frozenset(id for id, rows in placed if row in rows), []).append(row)
    return edit, *(teaching_step(desk, rows, Mark(own, frozenset(parts)))[0] for own, rows in rows_by_parts.items())


def _reaching(desk: Desk, meanings: Meanings, code: Entry, sizes: np.ndarray, size: int) -> tuple[Entry, np.ndarray]:
    """The code with the likeness at which it holds items of this total size, and those items."""
    likeness = meanings.likeness(code, _rows(desk))
    order = np.argsort(-likeness, kind="stable")
    last = min(int(np.searchsorted(np.cumsum(sizes[order]), size)), len(order) - 1)
    least = likeness[order[last]]
    return replace(code, likeness=round(float(least), 4)), np.flatnonzero(likeness >= least)


def _previewed(
    desk: Desk, meanings: Meanings | None, code: Entry, unread: np.ndarray, shown: int, by_meaning: bool
) -> PreviewedCode:
    """`by_meaning`, the least alike come first, since they show whether the code reaches too far."""
    has, order, rows = desk.has(code.id) & ~desk.hidden, desk.catalogue.commonest, _rows(desk)
    if meanings and by_meaning:
        order = np.argsort(meanings.likeness(code, rows), kind="stable")
    items = order[(has & unread)[order]][:shown]
    return {
        "id": code.id,
        "people": int(desk.view.mentions[:, desk.columns[code.id]].sum()),
        "unread": int(np.count_nonzero(has & unread)),
        "share": desk.view.tables["shares"]["codes"][code.id]["share"],
        "answers": list(map(desk.described, items)),
        "gists": meanings.gists(rows[items], rows[has], code.keywords) if meanings else [],
    }


def _rows(desk: Desk) -> np.ndarray:
    """An input row for each item."""
    return desk.catalogue.rows[desk.catalogue.examples]
