"""The report's section on praise and complaint. A public one holds no quote, and no figure that is withheld."""

from functools import cached_property

import numpy as np

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.tones import SIDES
from surveytopics.analysis.estimation.shares import shares
from surveytopics.analysis.report.tables import Row, Tables
from surveytopics.analysis.report.tone_screen import withheld_sides
from surveytopics.analysis.tables import tones

_LEADERS = 3
_QUOTES = 2


class Tones:
    def __init__(self, coding: Coding, mentions: Tables) -> None:
        self._coding, self._mentions, self.base = coding, mentions, coding.measure("praise").base

    @cached_property
    def sides(self) -> dict[str, list[Row]]:
        """Each has the rows of the mentions, but for no code."""
        mentions, withheld = self._mentions, np.zeros((len(SIDES), len(self._mentions.measure.keys)), bool)
        if mentions.disclosure:
            withheld = withheld_sides(self._coding, mentions.disclosure.words.voices, mentions.withheld[1:])
        tables = (shares(self._coding.measure(side)).to_dict("records") for side in SIDES)
        return {
            side: [row for row in mentions.rows(table, np.append(True, hidden)) if row["kind"] != "none"]
            for side, table, hidden in zip(SIDES, tables, withheld, strict=True)
        }

    @property
    def rows(self) -> list[tuple[Row, Row]]:
        return list(zip(*self.sides.values(), strict=True))

    @property
    def cells(self) -> list[Row]:
        return [row for rows in self.sides.values() for row in rows]

    def note(self, rows: list[Row]) -> str:
        return f"{self._mentions.note(rows)} {self.base.tone_note}"

    def leaders(self, side: str) -> list[Row]:
        """The subjects that most people praise, or fault."""
        rows = [row for row in self._ranked(side) if not self._is_general[row["topic"] - 1]]
        return rows[:_LEADERS]

    def unranked(self, side: str) -> list[Row]:
        """The mentions of the withheld subjects that could be among the leaders, to judge by those alone."""
        leaders, withheld = self.leaders(side), {row["topic"] for row in self.sides[side] if row["withheld"]}
        least = leaders[-1]["share"] if len(leaders) == _LEADERS else 0
        codes = (row for row in self._mentions.overall if row["kind"] == "code" and row["topic"] in withheld)
        return [row for row in codes if not row["withheld"] and row["share"] > least]

    @property
    def general(self) -> list[Row]:
        """The codes that would be among the leaders, if they named a subject."""
        rows = (row for side in SIDES for row in self._ranked(side)[:_LEADERS] if self._is_general[row["topic"] - 1])
        return list({row["topic"]: row for row in rows}.values())

    @cached_property
    def quotes(self) -> dict[tuple[int, str], list[Row]]:
        if self._mentions.disclosure:
            return {}
        found: dict[tuple[int, str], list[Row]] = {}
        for row in tones.quotes(self._coding, _QUOTES).to_dict("records"):
            found.setdefault((row["topic"], row["side"]), []).append(row)
        return found

    @property
    def accuracy(self) -> str:
        if self._mentions.disclosure or not tones.has_persons_tones(self._coding):
            return ""
        return tones.tone_accuracy(self._coding).attrs["note"]

    def _ranked(self, side: str) -> list[Row]:
        shown = (row for row in self.sides[side] if row["kind"] == "code" and not row["withheld"] and row["share"] > 0)
        return sorted(shown, key=lambda row: -row["share"])

    @cached_property
    def _is_general(self) -> list[bool]:
        return tones.are_general(self._coding)
