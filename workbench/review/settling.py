"""The answers on which people disagree, and how far they agree on each code."""

from functools import cached_property

import numpy as np

from surveytopics.analysis.human.agreement import agreement
from surveytopics.analysis.pipeline.result import Result
from surveytopics.review.desk import Desk
from surveytopics.review.replies import (
    Agreement,
    Disagreement,
    Disagreements,
    ListedDisagreement,
    Opinion,
    PairAgreement,
)
from surveytopics.review.session import ConflictError
from surveytopics.review.sheets import SETTLED
from surveytopics.review.view import records
from surveytopics.review.work import Mark, Step, marks_step

_LISTED = 60  # around the one that is shown
_PREVIEW = 120  # characters


class Settling:
    """The people's own codes are the view's, and the settlements are the work's, so they show at once."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    @cached_property
    def _is_open(self) -> dict[int, bool]:
        """By input row, in order, but for the answers that somebody is coding blind."""
        return {row: is_open for row, is_open in self._states.items() if not self._is_hidden(row)}

    @cached_property
    def _states(self) -> dict[int, bool]:
        desk, disputed = self._desk, self._desk.view.disputed
        rows = sorted({row for coded in desk.view.opinions.values() for row in coded.rows.tolist()})
        settled = {row for row, mark in desk.settlements.items() if mark.known >= desk.ids or row not in disputed}
        return {row: row not in settled for row in rows if row in disputed or row in settled}

    @property
    def unsettled(self) -> int:
        return sum(self._states.values())

    def _is_hidden(self, row: int) -> bool:
        return (item := self._desk.item_of(row)) >= 0 and bool(self._desk.hidden[item])

    def shown(self, row: int | None, after: int | None) -> Disagreements:
        """That of `row`, or else the next that is open `after` a row."""
        rows, waiting = list(self._is_open), [row for row, is_open in self._is_open.items() if is_open]
        if row not in self._is_open:
            row = next((each for each in waiting if after is None or each > after), waiting[0] if waiting else None)
        start = 0 if row is None else max(0, min(rows.index(row) - _LISTED // 2, len(rows) - _LISTED))
        listed = [
            ListedDisagreement(row=each, text=self._desk.roster.answer(each)[1][:_PREVIEW], open=self._is_open[each])
            for each in rows[start : start + _LISTED]
        ]
        answer = None if row is None else self._described(row)
        return {"answer": answer, "listed": listed, "before": start, "size": len(rows), "open": len(waiting)}

    def step(self, row: int, codes: frozenset[str], seen: list[str] | None) -> Step:
        if row not in self._is_open or self._settled(row) != seen:
            raise ConflictError("That answer has changed in another tab, so this was not saved. Look at it again.")
        return marks_step(SETTLED, {self._desk.roster.answer(row): Mark(codes, self._desk.ids)})

    def _settled(self, row: int) -> list[str] | None:
        mark = self._desk.settlements.get(row)
        return None if mark is None else sorted(mark.codes & self._desk.ids)

    def _described(self, row: int) -> Disagreement:
        _, text, question = self._desk.roster.answer(row)
        given = {
            person: [id for id, places in self._desk.columns.items() if coded.mentions[place, places].any()]
            for person, coded in self._desk.view.opinions.items()
            for place in np.flatnonzero(coded.rows == row)
        }
        opinions = [Opinion(coder=person, codes=codes) for person, codes in given.items()]
        return {"row": row, "text": text, "question": question, "opinions": opinions, "settled": self._settled(row)}


def agreements(result: Result) -> list[PairAgreement]:
    table, ids = agreement(result.coding, result.human_codes), [entry.id for entry in result.coder.frame.entries]
    pairs: list[PairAgreement] = []
    for names, own in table.groupby(["first", "second"], sort=False) if len(table) else ():
        *each, total = records(own, Agreement)
        pairs.append({"coders": list(map(str, names)), "total": total, "codes": dict(zip(ids, each, strict=True))})
    return pairs
