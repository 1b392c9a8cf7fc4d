"""The work laid over a view, which may be a moment behind it: each distinct answer's codes, and lists of answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from surveytopics.analysis.codings.tones import NO_TONE, TONES
from surveytopics.analysis.inputs.answers import quote_print
from surveytopics.review.catalogue import Roster
from surveytopics.review.replies import AnswerStatus, ShownAnswer, Tone
from surveytopics.review.sheets import SETTLED, counted_rounds, open_round, teaching_marks
from surveytopics.review.view import View
from surveytopics.review.work import UNMARKED, Mark, Place, Work, ids_of

_UNLIKELY = 0.001
NO_CODE = "|"  # as a filter; no code has this id


@dataclass
class Marked:
    """What people said of one item. A check stands over teaching, as it does in the fit."""

    taught: Mark = UNMARKED
    checked: Mark = UNMARKED
    taught_rows: list[int] = field(default_factory=list)
    coded_rows: set[int] = field(default_factory=set)  # taught or checked
    own_check_row: int | None = None  # if it was checked on this page

    @property
    def mark(self) -> Mark:
        return self.checked.over(self.taught)


def _with_codes(mark: Mark, standing: Mark) -> Mark:
    return mark._replace(codes=standing.over(mark).codes & mark.known)


def named_tones(tones: Iterable[tuple[str, int]]) -> dict[str, Tone]:
    return {id: cast("Tone", TONES[tone]) for id, tone in tones if tone != NO_TONE}


class Desk:
    def __init__(self, work: Work, view: View, roster: Roster) -> None:
        self.work, self.view, self.roster, self.catalogue = work, view, roster, view.catalogue
        self.ids, self.columns = ids_of(work.frame), view.columns(work.frame)
        self.rounds, self.open_round = counted_rounds(work, roster), open_round(work, roster)

    @cached_property
    def marked(self) -> dict[int, Marked]:
        marked: dict[int, Marked] = {}
        for marks in teaching_marks(self.work, self.roster).values():
            for row, mark in marks.items():
                own = marked.setdefault(int(self.catalogue.item_of_row[row]), Marked())
                own.taught = own.taught.over(mark)
                own.taught_rows.append(row)
                own.coded_rows.add(row)
        for place, checked in self.work.marks.items():
            for answer, mark in checked.items() if place.round in self.rounds else ():
                offered, drawn = self.rounds[place.round].offered, self.roster.rows([answer])[0]
                own = marked.setdefault(int(self.catalogue.item_of_row[drawn]), Marked())
                own.checked = own.checked.over(mark.of(offered))
                own.coded_rows.add(drawn)
                if place == Place(round=place.round) and own.own_check_row is None:
                    own.own_check_row = drawn
        marked.pop(-1, None)
        for row, standing in self._standing():
            if (both := marked.get(self.item_of(row))) is None:
                continue
            if both.checked.known:
                both.checked = _with_codes(both.checked, standing)
            elif self.roster.answer(row) not in self.work.marks[Place()]:
                both.taught = _with_codes(both.taught, standing)
        return marked

    def _standing(self) -> Iterator[tuple[int, Mark]]:
        """For the rows on which people differ: the codes that the fit lists, and then any that they settled on."""
        for row in sorted(row for row in self.view.disputed if self.item_of(row) >= 0):
            mentions = self.view.mentions[np.searchsorted(self.catalogue.rows, row)]
            known = frozenset(id for id, places in self.columns.items() if places)
            yield row, Mark(frozenset(id for id in known if mentions[self.columns[id]].any()), known)
        yield from self.settlements.items()

    @cached_property
    def settlements(self) -> dict[int, Mark]:
        """By input row."""
        found = ((self.roster.row_like(answer), mark) for answer, mark in self.work.marks.get(SETTLED, {}).items())
        return {row: mark for row, mark in found if row is not None}

    def item_of(self, row: int) -> int:
        """An answer that new cleaning has set aside is an item of its own, below 0."""
        item = int(self.catalogue.item_of_row[row]) if 0 <= row < len(self.catalogue.item_of_row) else -1
        return item if item >= 0 else -1 - abs(row)

    @cached_property
    def hidden(self) -> np.ndarray:
        """The items of the open round and of anybody's turn. Their codes must not be seen anywhere."""
        blind = [answer for answers in self.work.turns.values() for answer in answers]
        blind += [] if self.open_round is None else self.work.rounds[self.open_round].chances
        hidden, items = np.zeros(len(self.catalogue), bool), self.catalogue.item_of_row[self.roster.rows(blind)]
        hidden[items[items >= 0]] = True
        return hidden

    @cached_property
    def passed_over(self) -> np.ndarray:
        """The items that the teaching queue does not offer."""
        passed = self.hidden.copy()
        passed[[item for item, own in self.marked.items() if own.mark.known >= self.ids]] = True
        rows = [row for row in map(self.roster.row_like, self.work.skipped) if row is not None]
        passed[[item for item in self.catalogue.item_of_row[rows] if item >= 0]] = True
        return passed

    def shown(self, rows: Sequence[int]) -> list[int]:
        return [item for item in self.catalogue.items(rows) if not self.hidden[item]]

    def following(self, item: int) -> int:
        """The answers that take their codes from the one that a person codes."""
        own = self.marked.get(item)
        return int(self.catalogue.people[item]) - (len(own.coded_rows) if own else 1)

    def has(self, id: str) -> np.ndarray:
        """Whether each item has the code."""
        has = self._machine_mentions[:, self.columns[id]].any(axis=1)
        for item, mark in self._marks.items():
            if id in mark.known:
                has[item] = id in mark.codes
        return has

    def filtered(self, code: str, coder: str, question: str) -> np.ndarray:
        """`coder` is "person", "machine", "quoted" or empty."""
        kept = ~self.hidden
        if code == NO_CODE:
            kept &= ~np.any([self.has(id) for id in self.ids], axis=0)
        elif code:
            kept &= self.has(code) if code in self.ids else False
        if question in self.roster.questions:
            kept &= self.catalogue.questions == self.roster.questions.index(question)
        if coder == "quoted":
            quotes = {quote for entry in self.work.frame.entries if code in (entry.id, "") for quote in entry.quotes}
            kept[kept] = [quote_print(form) in quotes for form in self.catalogue.forms[kept]] if quotes else False
        elif coder:
            by_person = np.zeros(len(kept), bool)
            by_person[list(self.marked)] = True
            kept &= by_person == (coder == "person")
        return kept

    def least_sure(self, code: str) -> np.ndarray:
        strengths = self.view.strengths[:, self.columns[code]] if self.columns.get(code) else self.view.strengths
        sure = strengths.max(axis=1)[self.catalogue.examples]
        sure = 1 - sure if code == NO_CODE else sure
        sure[list(self.marked)] = np.inf
        return np.argsort(sure, kind="stable")

    def described(self, item: int) -> ShownAnswer:
        own, row, example = self.marked.get(item, Marked()), self.catalogue.row(item), self.catalogue.examples[item]
        mark, mentions = own.mark, self.view.mentions[example]
        strengths = {id: self.view.strengths[example, places].max(initial=0) for id, places in self.columns.items()}
        likeliest = sorted(strengths, key=lambda id: -strengths[id])
        codes = [id for id in likeliest if (id in mark.codes if id in mark.known else mentions[self.columns[id]].any())]
        return {
            "row": row,
            "text": self.roster.answer(row)[1],
            "question": self.roster.answer(row)[2],
            "people": int(self.catalogue.people[item]),
            "following": self.following(item),
            "codes": codes,
            "own": sorted(mark.codes),
            "likeliest": [*codes, *(id for id in likeliest if id not in codes and strengths[id] > _UNLIKELY)][:9],
            "status": self._status(own),
            "check_row": own.own_check_row,
            "quoted": [e.id for e in self.work.frame.entries if e.quotes and self.quote_of(item) in e.quotes],
            "decided": self.decided(item),
            "tones": named_tones([*self._machine_tones(example), *mark.tones]),
        }

    def _machine_tones(self, example: int) -> list[tuple[str, int]]:
        """Of every code, should the answer have it."""
        tones = self.view.tones
        return [] if tones is None else [(id, tones[example, own[0]]) for id, own in self.columns.items() if own]

    def with_tone(self, code: str, tone: str) -> np.ndarray:
        """Whether each item has this tone towards the code, or towards any of its codes."""
        view, examples = self.view, self.catalogue.examples
        if view.tones is None:
            return np.ones(len(examples), bool)
        toned = (view.mentions & (view.tones == TONES.index(tone)))[examples]
        return toned[:, self.columns.get(code, slice(None))].any(axis=1)

    def decided(self, item: int) -> str:
        mark = self.marked.get(item, Marked()).mark
        return "|".join(sorted(mark.codes & self.ids)) + f"|{bool(mark.known)}|{sorted(mark.tones)}"

    def quote_of(self, item: int) -> str:
        return quote_print(self.catalogue.forms[item])

    def _status(self, own: Marked) -> AnswerStatus:
        if own.checked.known >= self.ids:
            return "checked"
        if own.mark.known >= self.ids:
            return "coded"
        return "partly" if own.mark.known else "machine"

    @cached_property
    def _marks(self) -> dict[int, Mark]:
        return {item: own.mark for item, own in self.marked.items()}

    @cached_property
    def _machine_mentions(self) -> np.ndarray:
        return self.view.mentions[self.catalogue.examples]
