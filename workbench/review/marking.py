"""The steps that code answers, and those of the blind check."""

from collections.abc import Sequence
from itertools import chain

from surveytopics.analysis.coders.teacher import MOST_TAUGHT
from surveytopics.analysis.human.sampling import drawn_rows
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import fold
from surveytopics.preprocess.limits import MAX_CHECKS, refuse_beyond
from surveytopics.review.desk import Desk, Marked, named_tones
from surveytopics.review.replies import BlindAnswer, CheckingTurn, TeachingTurn
from surveytopics.review.sheets import population_of
from surveytopics.review.work import (
    OWN_FILE,
    UNMARKED,
    Answer,
    Mark,
    Place,
    Round,
    Step,
    marks_step,
    round_step,
    signed_steps,
)

ROUND_SIZE = 25


def teaching_step(desk: Desk, rows: Sequence[int], mark: Mark) -> tuple[Step, int]:
    """And the number of items that it changes. A check's codes stay as they are.

    One respondent's row stands for an item, and the coder gives its codes to the identical answers. Marking them all
    would flatter the coder's accuracy.
    """
    marks, changed = dict[Answer, Mark](), set[int]()
    for item in desk.shown(rows):
        own = desk.marked.get(item)
        checked, earlier = (own.checked, own.taught) if own else (UNMARKED, UNMARKED)
        if mark.known <= checked.known:
            continue
        changed.add(item)
        for row in own.taught_rows if own and own.taught_rows else [desk.catalogue.row(item)]:
            given = mark.over(earlier)
            marks[desk.roster.answer(row)] = checked.over(given).of(given.known)
    taught = {item for item, own in desk.marked.items() if own.taught.known or own.own_check_row is not None}
    refuse_beyond(MOST_TAUGHT, len(taught | changed), "distinct coded answers", "Use keywords for the rest.")
    return marks_step(Place(), marks), len(changed)


def drawing_steps(desk: Desk) -> list[Step]:
    """A new round. An answer that is identical to one checked before gets the same codes, and is not asked again."""
    refuse_beyond(MAX_CHECKS, len(desk.rounds) + 1, "rounds of the check", "Publish what you have.")
    result, number = desk.view.result, max(desk.work.rounds, default=0) + 1
    settled = result.human_codes.settled(result.coder.frame)
    rows, chances = drawn_rows(result.codings, settled, ROUND_SIZE, seed=number)
    drawn = dict(zip(map(desk.roster.answer, rows), chances.tolist(), strict=True))
    round = Round(drawn, list(map(desk.roster.answer, settled)), desk.ids, population_of(result, desk.roster))
    checked = {item: own.checked for item, own in desk.marked.items() if own.checked.known >= desk.ids}
    known = {answer: checked[item] for answer in drawn if (item := _item(desk, answer)) in checked}
    place = Place(round=number)
    return [round_step(number, round), marks_step(place, {}), *signed_steps(place, known)]


def checking_steps(desk: Desk, row: int, mark: Mark, coder: str) -> list[Step]:
    """For the next answer of the open round, or one that was checked before. There is no way to skip one."""
    item, steps = desk.item_of(row), []
    if item not in _asked(desk, coder):
        raise InputError("That is not the next answer of the check, nor one of your own.")
    for number in _own_rounds(desk):
        marks, drawn = desk.work.marks[Place(round=number)], desk.work.rounds[number].chances
        twins = [answer for answer in drawn if _item(desk, answer) == item and _may_revise(coder, marks.get(answer))]
        if twins:
            steps.append(marks_step(Place(round=number), dict.fromkeys(twins, mark)))
    return steps


def blind_answer(desk: Desk, row: int | None, coder: str) -> CheckingTurn:
    """The next answer of the check, or the one of `row`. Nothing here comes from the coder."""
    asked = _asked(desk, coder)
    items, waiting = list(asked), [item for item, (_, mark) in asked.items() if mark is None]
    wanted = [] if row is None else [desk.item_of(row)]
    item = next((item for item in (*wanted, *waiting) if item in asked), None)
    place = len(items) if item is None else items.index(item)
    previous = desk.roster.row(asked[items[place - 1]][0]) if place else None
    if item is None:
        return {"answer": None, "previous": previous, "next": None}
    answer, mark = asked[item]
    codes, tones = None if mark is None else sorted(mark.codes), named_tones((mark or UNMARKED).tones)
    row = desk.roster.rows([answer])[0]
    question, following = desk.roster.answer(row)[2], desk.following(item) if item >= 0 else 0
    shown = BlindAnswer(row=row, text=answer[1], question=question, following=following, codes=codes, tones=tones)
    later = [asked[own][0] for own in items[place + 1 : place + 2] if own not in waiting]
    return {"answer": shown, "previous": previous, "next": desk.roster.row(later[0]) if later else None}


def teaching_turn(desk: Desk, row: int | None, *, waiting: bool) -> TeachingTurn:
    """The answer that would teach most, or the one of `row` among those that were taught or skipped."""
    items = desk.catalogue.item_of_row[desk.roster.rows(desk.work.seen)].tolist()
    earlier = [item for item in dict.fromkeys(items) if item >= 0 and not desk.hidden[item]]
    earlier = [item for item in earlier if not desk.marked.get(item, Marked()).checked.known >= desk.ids]
    wanted = None if row is None else desk.item_of(row)
    place = earlier.index(wanted) if wanted in earlier else len(earlier)
    queue = (item for item in desk.catalogue.item_of_row[desk.view.queue] if item >= 0 and not desk.passed_over[item])
    item = next(chain(earlier[place:], queue), None)
    return {
        "answer": None if item is None else desk.described(item),
        "waiting": waiting,
        "previous": desk.catalogue.row(earlier[place - 1]) if place else None,
        "next": desk.catalogue.row(earlier[place + 1]) if place + 1 < len(earlier) else None,
        "is_earlier": place < len(earlier),
    }


def _own_rounds(desk: Desk) -> list[int]:
    """Those made on this page. Another person's check is not edited here."""
    live = [*desk.rounds, *([] if desk.open_round is None else [desk.open_round])]
    return [number for number in live if Place(round=number) in desk.work.marks]


def _asked(desk: Desk, coder: str) -> dict[int, tuple[Answer, Mark | None]]:
    """The items of the check in order, up to the first without a mark.

    One that a further person has coded is final, or the two could be made to agree afterwards.
    """
    asked: dict[int, tuple[Answer, Mark | None]] = {}
    further = (own for place, own in desk.work.marks.items() if place.round in desk.rounds and place.file != OWN_FILE)
    final = {answer for own in further for answer in own}
    for number in _own_rounds(desk):
        marks = desk.work.marks[Place(round=number)]
        unmarked = desk.work.unmarked(number)
        for answer in desk.work.rounds[number].chances:
            if (answer in marks and answer not in final and _may_revise(coder, marks[answer])) or answer in unmarked:
                item = _item(desk, answer)
                asked.pop(item, None)
                asked[item] = answer, marks.get(answer)
            if answer in unmarked:
                return asked
    return asked


def _may_revise(coder: str, mark: Mark | None) -> bool:
    return mark is None or fold(mark.coder) in ("", fold(coder))


def _item(desk: Desk, answer: Answer) -> int:
    return desk.item_of(desk.roster.rows([answer])[0])
