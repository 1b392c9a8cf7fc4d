"""People's codes, kept against the ids of the codes, so that they outlast renames and merges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from surveytopics.analysis.codebook import Codebook


@dataclass(frozen=True, eq=False)
class Coded:
    """Codes under one codebook."""

    rows: np.ndarray  # input rows
    mentions: np.ndarray  # (rows, codes), with none for "other"
    known: np.ndarray  # (rows, codes), False if the code was added or split after the answer was coded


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

    @property
    def person(self) -> str:
        return self.coder or self.name

    def shifted(self, rows: int) -> "Sheet":
        return replace(self, rows=self.rows + rows, left_out=self.left_out + rows)

    def resolve(self, codebook: Codebook) -> Coded:
        becomes = np.array([[old in (code.id, *code.former) for code in codebook.entries] for old in self.code_ids])
        becomes = becomes.reshape(len(self.code_ids), len(codebook.entries)).astype(bool)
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
        } | ({"coder": self.coder} if self.coder else {})

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        mentions = np.zeros((len(record["rows"]), len(record["code_ids"])), bool)
        for column, places in enumerate(record["mentions"]):
            mentions[places, column] = True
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
        )


@dataclass(frozen=True, eq=False)
class HumanCodes:
    """Where two sheets code one answer, a check stands over a sheet for teaching, and otherwise the first stands."""

    sheets: tuple[Sheet, ...] = ()
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.sheets)

    @property
    def by_precedence(self) -> list[Sheet]:
        return sorted(self.sheets, key=lambda sheet: sheet.chances is None)

    def column(self, place: int, input_rows: int) -> "HumanCodes":
        """Those of one text column, by input row."""
        own = (sheet for sheet in self.sheets if sheet.rows[0] // input_rows == place)
        return replace(self, sheets=tuple(sheet.shifted(-place * input_rows) for sheet in own))

    def resolve(self, codebook: Codebook) -> Coded:
        """One row for each coded answer, in the order of the input."""
        rows = rows_of(self.sheets)
        mentions, known = np.zeros((2, len(rows), len(codebook.entries)), bool)
        for sheet in self.by_precedence:
            coded, places = sheet.resolve(codebook), np.searchsorted(rows, sheet.rows)
            mentions[places] |= coded.mentions & ~known[places]
            known[places] |= coded.known
        return Coded(rows, mentions, known)

    def teaching(self, codebook: Codebook) -> Coded:
        """The part of `resolve` that a coder may learn from."""
        coded = self.resolve(codebook)
        chosen = np.isin(coded.rows, rows_of([sheet for sheet in self.sheets if sheet.teaches]))
        return Coded(coded.rows[chosen], coded.mentions[chosen], coded.known[chosen])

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
        return {"sheets": [sheet.record() for sheet in self.sheets], "notes": list(self.notes)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(tuple(map(Sheet.from_record, record["sheets"])), tuple(record["notes"]))


def rows_of(sheets: Sequence[Sheet]) -> np.ndarray:
    """The input rows on any of the sheets, in order."""
    rows = np.sort(np.concatenate([np.zeros(0, int), *(sheet.rows for sheet in sheets)]))
    return rows[np.diff(rows, prepend=-1) > 0]  # `np.unique` hashes, which is far slower for a large sheet
