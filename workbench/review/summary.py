"""All that every screen shows, as JSON. It holds nothing of any one answer."""

from surveytopics.analysis.report.reproduction import python_for
from surveytopics.preprocess.files.shell import for_users_shell
from surveytopics.review.explaining import explained
from surveytopics.review.marking import ROUND_SIZE
from surveytopics.review.replies import (
    CheckProgress,
    NamedAction,
    Publication,
    Question,
    RoundProgress,
    SetAside,
    State,
    Team,
)
from surveytopics.review.second_coding import Turn
from surveytopics.review.session import Review
from surveytopics.review.settling import Settling
from surveytopics.review.sheets import applies
from surveytopics.review.work import Place

_HISTORY = 12


def summary(review: Review) -> State:
    with review.lock:
        work, view, journal, source = review.work, review.view, review.journal, review.stored.result.respondents.source
        own = [action for action in journal.done if action.label]
        marks = [marked.taught for marked in review.desk.marked.values() if marked.taught.known]
        partly = sum(2 * len(mark.known) < len(work.frame.entries) for mark in marks)
        return {
            "version": review.version,
            "basis": review.basis,
            "revision": work.revision,
            "learnt": view.revision,
            "busy": review.is_busy,
            "fault": "" if review.is_busy else review.fault,
            "folder_fault": review.folder_fault,
            "refitted": review.stored_revision is None,
            "older": review.stored.is_older,
            "survey": {
                "title": (len(review.roster.columns) == 1 and source.question) or review.folder.resolve().name,
                "synthetic": source.synthetic,
                "answers": len(view.result.answers),
                "questions": [
                    Question(name=name, label=name if source.label(name) == name else f"{name}: {source.label(name)}")
                    for name in review.roster.questions
                ],
                "columns": len(review.roster.columns),
                "unscored": bool(view.result.unscored),
                "meaning": review.meanings is not None,
            },
            "codes": [explained(code, work.frame, view.result) for code in work.frame.entries],
            "uncounted": [explained(code, work.frame, view.result) for code in work.frame.uncounted],
            "tables": view.tables,
            "taught": len(marks) - partly,
            "partly_taught": partly,
            "set_aside": _set_aside(review),
            "check": _check(review),
            "team": _team(review),
            "undo": _named(last.number, last.label) if (last := journal.done[-1]).can_be_undone else None,
            "redo": _named(journal.undone[-1].number, journal.undone[-1].label) if journal.undone else None,
            "history": [action.label for action in own[-_HISTORY:]][::-1],
            "published": review.stored_revision == work.revision,
            "publishing": review.publishing,
        }


def publication(review: Review, report_address: str) -> Publication:
    result = review.stored.result
    return {
        "folder": str(review.folder.resolve()),
        "command": for_users_shell(result.run.command),
        "python": "" if result.run.command else python_for(result),
        "report": (review.folder / "report.html").is_file(),
        "address": report_address,
    }


def _named(number: int, label: str) -> NamedAction | None:
    return {"number": number, "label": label} if label else None


def _check(review: Review) -> CheckProgress:
    desk, work = review.desk, review.work
    covered = {id for round in desk.rounds.values() for id in round.offered}
    progress = None
    if desk.open_round is not None:
        size = len(work.rounds[desk.open_round].chances)
        progress = RoundProgress(size=size, done=size - len(work.unmarked(desk.open_round)))
    return {
        "round_size": ROUND_SIZE,
        "rounds": len(desk.rounds),
        "checked": sum(len(round.chances) for round in desk.rounds.values()),
        "open": progress,
        "uncovered": [entry.id for entry in work.frame.entries if desk.rounds and entry.id not in covered],
    }


def _team(review: Review) -> Team:
    desk, work = review.desk, review.work
    return {
        "names": sorted({mark.coder for marks in work.marks.values() for mark in marks.values()} - {""}),
        "unsigned": len({answer for _, answer in work.unsigned}),
        "turns": [Turn(desk, name).progress() for name in work.turns],
        "compared": desk.view.is_compared,
        "unsettled": Settling(desk).unsettled,
    }


def _set_aside(review: Review) -> SetAside:
    """What a refit to other answers has left without effect."""
    work, roster = review.work, review.roster
    return {
        "coded": sum(roster.row_like(answer) is None for answer in work.marks[Place()]),
        "checked": sum(len(r.chances) for r in work.rounds.values() if r.offered and not applies(r, roster)),
    }
