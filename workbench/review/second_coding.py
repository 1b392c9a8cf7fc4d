"""A further person's turn at the check. Nothing that it gives comes from the coder or from another person."""

from collections.abc import Mapping
from functools import cached_property
from itertools import takewhile

from surveytopics.analysis.codings.stamp import fingerprint
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import fold
from surveytopics.review.desk import Desk
from surveytopics.review.replies import BlindAnswer, CheckingTurn, TurnProgress
from surveytopics.review.session import ConflictError
from surveytopics.review.sheets import file_name
from surveytopics.review.work import OWN_FILE, Answer, Mark, Place, Step, marks_step


class Turn:
    """Of one person, whether or not it has begun."""

    def __init__(self, desk: Desk, coder: str) -> None:
        self._desk, self._work, self._coder = desk, desk.work, coder

    @cached_property
    def _own(self) -> dict[Answer, Mark]:
        checks = (marks for place, marks in self._work.marks.items() if place.round in self._desk.rounds)
        return {answer: mark for marks in checks for answer, mark in marks.items() if self._is_own(mark)}

    @cached_property
    def _answers(self) -> list[Answer]:
        """Those of the turn, in its order."""
        checked = {answer for round in self._desk.rounds.values() for answer in round.chances}
        begun = (answers for name, answers in self._work.turns.items() if fold(name) == fold(self._coder))
        return [answer for answer in next(begun, ()) if answer in checked]

    def beginning(self) -> list[Step]:
        """The order is as good as random, so a person who stops early has coded a random part."""
        if not self._coder:
            raise InputError("Give your name first, so that your codes can be told from the first person's.")
        if not self._desk.rounds:
            raise InputError("Nobody has finished a round of the check yet.")
        if self._answers:
            return []
        waiting = {answer for round in self._desk.rounds.values() for answer in round.chances} - self._own.keys()
        if not waiting:
            raise InputError(
                f"{self._coder} has coded every answer of the check. Another person can, under their name."
            )
        return [
            *self.ending(),
            _turn_step(self._coder, sorted(waiting, key=lambda answer: (fingerprint(answer), answer))),
        ]

    def ending(self) -> list[Step]:
        return [_turn_step(name, []) for name in self._work.turns if fold(name) == fold(self._coder)]

    def progress(self) -> TurnProgress:
        done = sum(answer in self._own for answer in self._answers)
        return {"coder": self._coder, "size": len(self._answers), "done": done}

    def step(self, row: int | None) -> CheckingTurn:
        """The answer of `row` if it was coded in this turn, and otherwise the next."""
        rows = self._desk.roster.rows(self._answers)
        done = len(list(takewhile(self._own.__contains__, self._answers)))
        place = rows.index(row) if row in rows[:done] else done
        previous = rows[place - 1] if place else None
        if place == len(rows):
            return {"answer": None, "previous": previous, "next": None}
        (_, text, question), mark = self._desk.roster.answer(rows[place]), self._own.get(self._answers[place])
        codes = None if mark is None else sorted(mark.codes & self._desk.ids)
        shown = BlindAnswer(row=rows[place], text=text, question=question, following=0, codes=codes)
        return {"answer": shown, "previous": previous, "next": rows[place + 1] if place + 1 < done else None}

    def coding(self, row: int, codes: frozenset[str], seen: list[str] | None) -> list[Step]:
        """An answer that is identical to one of the person's is not asked, but it waits for its place in the order."""
        shown = self.step(row)["answer"]
        if shown is None or (shown["row"], shown["codes"]) != (row, seen):
            raise ConflictError("That answer was coded in another tab, or your turn has ended, so this was not saved.")
        by_item = {self._item(answer): mark for answer, mark in self._own.items() if mark.known >= self._desk.ids}
        item = self._desk.item_of(row)
        by_item[item] = Mark(codes, self._desk.ids)
        reached = takewhile(lambda answer: answer in self._own or self._item(answer) in by_item, self._answers)
        return self._steps({a: by_item[self._item(a)] for a in reached if a not in self._own or self._item(a) == item})

    def _steps(self, marks: Mapping[Answer, Mark]) -> list[Step]:
        rounds, file = self._desk.rounds.items(), self._file()
        within = {number: {a: mark for a, mark in marks.items() if a in round.chances} for number, round in rounds}
        return [marks_step(Place(file, round=number), own) for number, own in within.items() if own]

    def _file(self) -> str:
        """One that holds nobody else's marks."""
        marks = self._work.marks.items()
        taken = {place.file for place, own in marks if not (place.teaches and all(map(self._is_own, own.values())))}
        return file_name(f"checked by {self._coder}", {OWN_FILE, *taken})

    def _is_own(self, mark: Mark) -> bool:
        return fold(mark.coder) == fold(self._coder)

    def _item(self, answer: Answer) -> int:
        return self._desk.item_of(self._desk.roster.rows([answer])[0])


def _turn_step(coder: str, answers: list[Answer]) -> Step:
    return {"kind": "turn", "of": coder, "answers": answers}
