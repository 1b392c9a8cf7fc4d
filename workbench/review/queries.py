"""The requests that change nothing."""

from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from surveytopics.analysis.codebook import Entry
from surveytopics.analysis.inputs.clues import keywords_of, words_of
from surveytopics.review.desk import Desk
from surveytopics.review.marking import blind_answer, teaching_turn
from surveytopics.review.meaning import Theme
from surveytopics.review.replies import (
    CheckingTurn,
    ChecksNeeded,
    Following,
    SearchPage,
    ShownAnswer,
    State,
    SuggestedTheme,
    TeachingTurn,
    Tone,
)
from surveytopics.review.session import Review
from surveytopics.review.summary import summary

PAGE_SIZE = 40
MOST_SELECTED = 1000
_NEAREST = 200  # answers that a search by meaning gives
_THEMES, _EXAMPLES, _FEWEST_IN_THEME = 6, 3, 3


class Search(BaseModel):
    query: str = Field("", max_length=500)
    by: Literal["words", "meaning"] = "words"
    code: str = ""
    coder: Literal["", "person", "machine", "quoted"] = ""
    question: str = ""
    tone: Tone | Literal[""] = ""
    order: Literal["commonest", "unsure"] = "commonest"
    page: int = Field(1, ge=1)


class Rows(BaseModel):
    rows: list[int] = Field(max_length=MOST_SELECTED)


def queries(review: Review) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/state")
    def state(version: int = -1) -> State | None:
        """Nothing, if the tab has this version already."""
        return None if version == review.version else summary(review)

    @router.post("/search")
    def search(search: Search) -> SearchPage:
        likeness = _likeness(review, search)
        with review.lock:
            desk = review.desk
            items = _found(desk, search, likeness)
            pages = max(1, -(-len(items) // PAGE_SIZE))
            page = min(search.page, pages)
            return {
                "answers": [desk.described(item) for item in items[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]],
                "distinct": len(items),
                "people": int(desk.catalogue.people[items].sum()),
                "page": page,
                "pages": pages,
                "rows": [desk.catalogue.row(item) for item in items] if len(items) <= MOST_SELECTED else None,
                "words": [w for own in keywords_of(search.query) for w in words_of(own)] if likeness is None else [],
                "hidden": int(desk.hidden.sum()),
            }

    @router.post("/answers")
    def answers(asked: Rows) -> list[ShownAnswer]:
        with review.lock:
            return [review.desk.described(item) for item in review.desk.shown(asked.rows)]

    @router.post("/following")
    def following(asked: Rows) -> Following:
        with review.lock:
            return {"following": sum(map(review.desk.following, review.desk.shown(asked.rows)))}

    @router.get("/teach")
    def teach(row: int | None = None) -> TeachingTurn:
        with review.lock:
            return teaching_turn(review.desk, row, waiting=review.is_busy)

    @router.get("/check")
    def check(row: int | None = None, coder: str = "") -> CheckingTurn:
        with review.lock:
            return blind_answer(review.desk, row, coder)

    @router.get("/checks-needed")
    def checks_needed(width: Annotated[float, Query(gt=0, lt=1)]) -> ChecksNeeded:
        return review.view.checks_needed(width)

    @router.get("/themes")
    def themes() -> list[SuggestedTheme]:
        found = review.themes()[:_THEMES]
        with review.lock:
            return [_suggestion(review.desk, theme) for theme in found if len(theme.rows) >= _FEWEST_IN_THEME]

    return router


def _suggestion(desk: Desk, theme: Theme) -> SuggestedTheme:
    items = desk.shown(theme.rows.tolist())[:MOST_SELECTED]
    return {
        "label": theme.entry.label,
        "people": int(desk.catalogue.people[items].sum()),
        "examples": [desk.described(item)["text"] for item in items[:_EXAMPLES]],
        "rows": list(map(desk.catalogue.row, items)),
    }


def _likeness(review: Review, search: Search) -> np.ndarray | None:
    """By input row."""
    if search.by == "words" or not search.query.strip():
        return None
    return review.ready_meanings().likeness(Entry(search.query), np.arange(len(review.roster.respondents.ids)))


def _found(desk: Desk, search: Search, likeness: np.ndarray | None) -> np.ndarray:
    catalogue, kept = desk.catalogue, desk.filtered(search.code, search.coder, search.question)
    if search.tone:
        kept &= desk.with_tone(search.code, search.tone)
    if likeness is not None:
        order = np.argsort(-likeness[catalogue.rows[catalogue.examples]], kind="stable")
        return order[kept[order]][:_NEAREST]
    if keywords := keywords_of(search.query):
        kept &= catalogue.words.having(keywords)
    order = desk.least_sure(search.code) if search.order == "unsure" else catalogue.commonest
    return order[kept[order]]
