"""The requests of a team: signing, a further person's turn at the check, and settling."""

from fastapi import APIRouter

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted
from surveytopics.review.actions import Action, CodeIds, Name, ids_in, labels_of, recorded
from surveytopics.review.replies import CheckingTurn, Disagreements, Outcome, PairAgreement
from surveytopics.review.second_coding import Turn
from surveytopics.review.session import Review
from surveytopics.review.settling import Settling, agreements


class Decision(Action):
    row: int
    codes: CodeIds
    seen: CodeIds | None = None  # those that it replaces, as the tab last saw them


class Ending(Action):
    of: Name


def team_routes(review: Review) -> APIRouter:
    router = APIRouter(prefix="/api/team")

    @router.post("/sign")
    def sign(asked: Action) -> Outcome:
        with review.acting(asked.basis) as desk:
            if not asked.coder:
                raise InputError("Give a name to sign with.")
            label = f"Signed {counted(len(desk.work.unsigned), 'answer')} as {asked.coder}"
            return recorded(review, asked, label, [{"kind": "sign"}])

    @router.post("/begin")
    def begin(asked: Action) -> Outcome:
        with review.acting(asked.basis) as desk:
            return recorded(
                review, asked, f"{asked.coder} began a turn at the check", Turn(desk, asked.coder).beginning()
            )

    @router.post("/end")
    def end(asked: Ending) -> Outcome:
        with review.acting(asked.basis) as desk:
            return recorded(review, asked, f"Ended the turn of {asked.of}", Turn(desk, asked.of).ending())

    @router.get("/turn")
    def turn(coder: Name, row: int | None = None) -> CheckingTurn:
        with review.lock:
            return Turn(review.desk, coder).step(row)

    @router.post("/code")
    def code(asked: Decision) -> Outcome:
        """Its label names no code, since the others see the history."""
        with review.acting(asked.basis) as desk:
            steps = Turn(desk, asked.coder).coding(asked.row, ids_in(desk, asked.codes), asked.seen)
            return recorded(review, asked, f"{asked.coder} coded an answer of the check", steps)

    @router.get("/disagreements")
    def disagreements(row: int | None = None, after: int | None = None) -> Disagreements:
        with review.lock:
            return Settling(review.desk).shown(row, after)

    @router.post("/settle")
    def settle(asked: Decision) -> Outcome:
        with review.acting(asked.basis) as desk:
            step = Settling(desk).step(asked.row, ids_in(desk, asked.codes), asked.seen)
            return recorded(review, asked, f"Settled an answer as {labels_of(desk, asked.codes)}", [step])

    @router.get("/agreement")
    def agreement() -> list[PairAgreement]:
        return agreements(review.view.result)

    return router
