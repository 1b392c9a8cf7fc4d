"""People's codes, kept against the ids of the codes, so that they outlast renames and merges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, count, product
from typing import Any, Self

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.stamp import Stamp
from surveytopics.analysis.codings.tones import NO_TONE
from surveytopics.preprocess.files.columns import fold


@dataclass(frozen=True, eq=False)
class Coded:
    """Codes under one codebook."""

    rows: np.ndarray  # input rows
    mentions: np.ndarray  # (rows, codes), with none for "other"
    known: np.ndarray  # (rows, codes), False if the code was added or split since, or is in dispute

    def take(self, kept: np.ndarray) -> "Coded":
        return Coded(self.rows[kept], self.mentions[kept], self.known[kept])


@dataclass(frozen=True, eq=False)
class Sheet:
    """The answers of one file that come from one draw and one text column, and that one person coded."""

    name: str
    rows: np.ndarray  # input rows, in the file's order
    code_ids: tuple[str, ...]  # the codes on offer
    mentions: np.ndarray  # (rows, code_ids)
    teaches: bool = True
    draw: str = ""
    chances: np.ndarray | None = None  # (rows,), only in a random sample
    left_out: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # input rows that had no chance in it
    coder: str = ""  # the person's name, if the sheet gives it
    tones: np.ndarray | None = None  # (rows, code_ids), numbered as in `tones.py`, if the person gave any

    @property
    def person(self) -> str:
        return self.coder or self.name

    def shifted(self, rows: int) -> "Sheet":
        return replace(self, rows=self.rows + rows, left_out=self.left_out + rows)

    def becomes(self, codebook: Codebook) -> np.ndarray:
        """Boolean (code_ids, the codebook's codes)."""
        becomes = np.array([[old in (code.id, *code.former) for code in codebook.entries] for old in self.code_ids])
        return becomes.reshape(len(self.code_ids), len(codebook.entries)).astype(bool)

    def resolve(self, codebook: Codebook) -> Coded:
        becomes = self.becomes(codebook)
        mentions = self.mentions @ becomes
        return Coded(self.rows, mentions, np.broadcast_to(becomes.any(axis=0), mentions.shape))

    def record(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rows": self.rows.tolist(),
            "code_ids": list(self.code_ids),
            "mentions": [np.flatnonzero(column).tolist() for column in self.mentions.T],
            "teaches": self.teaches,
            "draw": self.draw,
            "chances": None if self.chances is None else self.chances.tolist(),
            "left_out": self.left_out.tolist(),
            **({} if self.tones is None else {"tones": self.tones[self.mentions].tolist()}),
        } | ({"coder": self.coder} if self.coder else {})

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        mentions = np.zeros((len(record["rows"]), len(record["code_ids"])), bool)
        for column, places in enumerate(record["mentions"]):
            mentions[places, column] = True
        tones = np.full(mentions.shape, NO_TONE, np.int8)
        tones[mentions] = record.get("tones", NO_TONE)
        return cls(
            record["name"],
            np.array(record["rows"], int),
            tuple(record["code_ids"]),
            mentions,
            record["teaches"],
            record["draw"],
            None if record["chances"] is None else np.array(record["chances"], float),
            np.array(record["left_out"], int),
            record.get("coder", ""),
            tones if "tones" in record else None,
        )


@dataclass(frozen=True, eq=False)
class HumanCodes:
    """Where several sheets code one answer, a check stands over a sheet for teaching.

    Among equals, a settlement decides. Without one, the codes on which they differ are in dispute.
    """

    sheets: tuple[Sheet, ...] = ()
    notes: tuple[str, ...] = ()
    settlements: tuple[Sheet, ...] = ()
    first_stands: bool = False  # in results of version 0.5.0 and before, which have no disputes

    def __bool__(self) -> bool:
        return bool(self.sheets)

    @property
    def by_precedence(self) -> list[Sheet]:
        return sorted(self.sheets, key=lambda sheet: (sheet.chances is None, "" if self.first_stands else sheet.person))

    def pairs(self, codebook: Codebook) -> list["Pair"]:
        """Of the people who coded some of the same answers. Unsigned sheets come first, and then names in order."""
        files: dict[tuple[str, str], list[Sheet]] = {}
        for sheet in self.sheets:
            files.setdefault((fold(sheet.coder), "" if sheet.coder else sheet.name), []).append(sheet)
        people = [HumanCodes(tuple(own), first_stands=self.first_stands) for _, own in sorted(files.items())]
        coded, pairs = [own.resolve(codebook) for own in people] if len(people) > 1 else [], []
        for (one, first), (two, second) in combinations(zip(people, coded, strict=False), 2):
            rows, here, there = np.intersect1d(first.rows, second.rows, return_indices=True)
            known = first.known[here] & second.known[there]
            if known.any() and not _may_be_one_person(one.sheets, two.sheets):
                names = min(sheet.person for sheet in one.sheets), min(sheet.person for sheet in two.sheets)
                pairs.append(Pair(names, rows, first.mentions[here] & known, second.mentions[there] & known, known))
        return pairs

    def column(self, place: int, input_rows: int) -> "HumanCodes":
        """Those of one text column, by input row."""

        def own(sheets: Sequence[Sheet]) -> tuple[Sheet, ...]:
            return tuple(sheet.shifted(-place * input_rows) for sheet in sheets if sheet.rows[0] // input_rows == place)

        return replace(self, sheets=own(self.sheets), settlements=own(self.settlements))

    def resolve(self, codebook: Codebook) -> Coded:
        """One row for each coded answer, in the order of the input. A code in dispute is not `known`."""
        votes = self.votes(codebook)
        known = (votes.cast > 0) & ~votes.disputed
        return Coded(votes.rows, (votes.given > 0) & known, known)

    def votes(self, codebook: Codebook) -> "Votes":
        rows, voters = rows_of(self.sheets), []
        given, cast = np.zeros((2, len(rows), len(codebook.entries)), np.int16)
        for equals in self._ranks():
            undecided = cast == 0
            for sheet in equals:
                coded, places = sheet.resolve(codebook), np.searchsorted(rows, sheet.rows)
                counts = coded.known & undecided[places]
                given[places] += coded.mentions & counts
                cast[places] += counts
                voters.append((sheet.person, Coded(sheet.rows, coded.mentions & counts, counts)))
        contested, settlers = rows[(cast > 1).any(axis=1)], []
        for sheet in self.settlements:
            coded = sheet.resolve(codebook).take(np.isin(sheet.rows, contested))
            places = np.searchsorted(rows, coded.rows)
            given[places] = np.where(coded.known, coded.mentions, given[places])
            cast[places] = np.where(coded.known, 1, cast[places])
            settlers.append((sheet.person, coded))
        return Votes(rows, given, cast, voters, settlers)

    def _ranks(self) -> list[list[Sheet]]:
        sheets = self.by_precedence
        if self.first_stands:
            return [[sheet] for sheet in sheets]
        return [[sheet for sheet in sheets if (sheet.chances is not None) == is_check] for is_check in (True, False)]

    def opinions(self, codebook: Codebook) -> dict[str, Coded]:
        """Each person's codes of the answers in dispute, with any that are agreed or settled."""
        votes, opinions = self.votes(codebook), dict[str, Coded]()
        for person, coded in votes.voters if votes.disputed.any() else ():
            places = np.searchsorted(votes.rows, coded.rows)
            is_open, is_agreed = (
                votes.disputed[places] & coded.known,
                (votes.cast > 0)[places] & ~votes.disputed[places],
            )
            mentions = np.where(is_agreed, votes.given[places] > 0, coded.mentions)
            own = Coded(coded.rows, mentions, is_open | is_agreed).take(is_open.any(axis=1))
            # One person can have coded an answer twice, in two ways.
            names = (person if number == 1 else f"{person} ({number})" for number in count(1))
            name = next(n for n in names if n not in opinions or not np.isin(own.rows, opinions[n].rows).any())
            if len(own.rows):
                opinions[name] = _joined(opinions[name], own) if name in opinions else own
        return opinions

    def teaching(self, codebook: Codebook) -> Coded:
        """The part of `resolve` that a coder may learn from."""
        coded = self.resolve(codebook)
        return coded.take(np.isin(coded.rows, rows_of([sheet for sheet in self.sheets if sheet.teaches])))

    def settled(self, codebook: Codebook) -> np.ndarray:
        """The input rows that need not be coded again."""
        return rows_of([sheet for sheet in self.sheets if sheet.resolve(codebook).known.all()])

    def checks(self) -> list[list[Sheet]]:
        """The sheets of each random sample. There are several if people shared the work, or both did all of it."""
        draws: dict[str, list[Sheet]] = {}
        for sheet in self.sheets:
            if sheet.chances is not None:
                draws.setdefault(sheet.draw, []).append(sheet)
        return list(draws.values())

    def record(self) -> dict[str, Any]:
        """Plain values, for JSON."""
        record = {"sheets": [sheet.record() for sheet in self.sheets], "notes": list(self.notes)}
        return record if self.first_stands else record | {"settlements": [each.record() for each in self.settlements]}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        sheets, settlements = (tuple(map(Sheet.from_record, record.get(key, ()))) for key in ("sheets", "settlements"))
        return cls(sheets, tuple(record["notes"]), settlements, first_stands="settlements" not in record)


@dataclass(frozen=True, eq=False)
class Votes:
    """Of the sheets that count for each coded answer and code. A settlement is the only vote on what it decides."""

    rows: np.ndarray  # input rows
    given: np.ndarray  # (rows, codes), the votes for the code
    cast: np.ndarray  # (rows, codes)
    voters: list[tuple[str, Coded]]  # each sheet's person, and its codes as far as they count before any settling
    settlers: list[tuple[str, Coded]]  # and likewise of the settlements

    @property
    def settled_rows(self) -> np.ndarray:
        return np.unique(np.concatenate([self.rows[:0], *(coded.rows for _, coded in self.settlers)]))

    @cached_property
    def disputed(self) -> np.ndarray:
        return (self.given > 0) & (self.given < self.cast)


@dataclass(frozen=True, eq=False)
class Pair:
    """Two people's own codes of the answers that both coded."""

    names: tuple[str, str]
    rows: np.ndarray  # input rows
    first: np.ndarray  # (rows, codes)
    second: np.ndarray
    known: np.ndarray  # (rows, codes), True where both decided the code


def _may_be_one_person(first: Sequence[Sheet], second: Sequence[Sheet]) -> bool:
    """After a code is added, one person can meet an answer again in another draw, and need not have signed both."""
    if (first[0].coder and second[0].coder) or any(
        one.draw == two.draw and np.isin(one.rows, two.rows).any() for one, two in product(first, second)
    ):
        return False
    is_one_file = bool({sheet.name for sheet in first} & {sheet.name for sheet in second})
    return is_one_file or all(Stamp.read(sheet.draw) for sheet in (*first, *second))


def _joined(*parts: Coded) -> Coded:
    return Coded(
        *(np.concatenate(arrays) for arrays in zip(*((p.rows, p.mentions, p.known) for p in parts), strict=True))
    )


def rows_of(sheets: Sequence[Sheet]) -> np.ndarray:
    """The input rows on any of the sheets, in order."""
    rows = np.sort(np.concatenate([np.zeros(0, int), *(sheet.rows for sheet in sheets)]))
    return rows[np.diff(rows, prepend=-1) > 0]  # `np.unique` hashes, which is far slower for a large sheet
