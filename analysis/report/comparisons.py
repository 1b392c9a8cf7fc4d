"""The report's rows for one column's groups: their shares, their differences and their tests."""

from collections.abc import Iterable
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from surveytopics.analysis.coders.prose import series
from surveytopics.analysis.estimation import shares
from surveytopics.analysis.estimation.covariates import MISSING
from surveytopics.analysis.estimation.groups import Grouping, grouping, level_estimates
from surveytopics.analysis.estimation.measures import Measure
from surveytopics.analysis.report.pooling import SMALL_GROUPS
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS
from surveytopics.analysis.report.tables import Row, Tables, has_figure
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.questions import QUESTION

MOST_TESTED_LEVELS = 60  # the test holds every level's deviations several times over
MOST_PAIRED_LEVELS = 8
MOST_COLUMNS = 8


class Comparison:
    def __init__(self, tables: Tables, column: str, within: tuple[Row, Grouping] | None = None) -> None:
        """`within` is one question's level, and the column's groups on that question."""
        self._question: Row | None = within[0] if within else None
        groups = within[1] if within else None
        self.base = base = tables.measure.across(groups.names if groups else [column]).base
        self.tables, self.column, self.name = tables, column, base.respondents.source.label(column)
        screen = tables.disclosure.screen if tables.disclosure else None
        self.pooled = screen.columns.get(column) if screen else None
        self._groups = groups or (self.pooled.shown if self.pooled else grouping(base, column))
        self.is_by_question = column == QUESTION and tables.has_questions
        self.noun = "question" if self.is_by_question else "group"
        self._estimator = "model" if base.covariates and column in base.covariates.random else "auto"
        if within:
            self._estimator = "direct"
        self._figures = tables.figures(lambda measure: shares.shares(measure, self._groups, self._estimator))
        self.from_model, self.interval = self._figures[0]["estimator"] == "model", self._figures[0]["interval"]
        self._names = [None if screen and name == MISSING else name for *_, name in self._groups.levels]
        self._unsized = np.zeros(len(self._names), bool)
        self._withheld = np.zeros((len(self._names), len(tables.withheld)), bool)
        if screen:
            self._unsized, self._withheld = screen.groups(tables.of, column)

    @cached_property
    def levels(self) -> list[Row]:
        """Those that may be named. `cells` follow the order of the overall rows."""
        by_level, levels = _split_by(self._figures, "level"), []
        for place, name in enumerate(self._names):
            if name is not None:
                figures = by_level[(", ".join(self._groups.levels[place]),)]
                cells = self.tables.rows(figures, self._withheld[place])
                levels.append(
                    {
                        "name": name,
                        "place": place,
                        "known": name != MISSING,
                        "n": None if self._unsized[place] else figures[0]["n"],
                        "answer_rate": None if self.tables.disclosure else figures[0]["answer_rate"],
                        "cells": cells,
                        "has_figures": any(map(has_figure, cells)),
                        "largest": max(
                            (cell for cell in cells if cell["kind"] == "code" and has_figure(cell) and cell["share"]),
                            key=lambda cell: cell["share"],
                            default=None,
                        ),
                    }
                )
        return levels

    def note(self, rows: Iterable[Row]) -> str:
        """Whom the rows describe, and who coded them."""
        if not self.is_by_question and not self._question:
            return self.tables.note(rows)
        synthetic = "Synthetic data. " * self.base.respondents.source.synthetic
        coded_by = self.base.coding_note(row["coded_by"] for row in rows if has_figure(row))
        which = "this" if self._question else "each"
        return f"{synthetic}Shares of {self.base.whom} {which} question, among {self.tables.population}. {coded_by}"

    @property
    def question(self) -> str:
        return self._question["name"] if self._question else ""

    @property
    def total(self) -> Row | None:
        """What the levels stand beside. Several text columns have no main topics together."""
        if self._question:
            return self._question | {"name": "Everyone"}
        is_wide = self.base.respondents is not self.tables.base.respondents
        if is_wide and self.tables.of == "main":
            return None
        name = "Any question" if is_wide else "All questions" if self.is_by_question else "Everyone"
        return {"name": name, "n": len(self.tables.base.rows), "cells": self.tables.overall}

    @property
    def is_corrected(self) -> bool:
        return any(row["coded_by"] == "corrected" for row in self._figures)

    def within(self, questions: "Comparison") -> list["Comparison"]:
        """This column's groups, compared on each of the questions. A public report's screen does not cover these."""
        if self.tables.disclosure or not (self.fits_across and questions.fits_across):
            return []
        crossed = grouping(questions.base, [QUESTION, self.column])
        names = np.array([question for question, _ in crossed.levels], object)
        parts = ((level, np.flatnonzero(names == level["name"]).tolist()) for level in questions.comparable)
        return [Comparison(self.tables, self.column, (level, crossed.only(places))) for level, places in parts]

    @property
    def fits_across(self) -> bool:
        """Whether a page has room for a column for each level."""
        return len(self.levels) <= MOST_COLUMNS

    @property
    def cells(self) -> list[Row]:
        return [cell for level in self.levels for cell in level["cells"]]

    @property
    def pooling(self) -> str:
        """What became of a public report's small groups, or "" if it has none."""
        if not self.pooled or not self.pooled.name:
            return ""
        unnamed = [f"any group of fewer than {FEWEST_RESPONDENTS} respondents"] * self.pooled.unnamed
        members = series([*self.pooled.members, *unnamed])
        if self.pooled.name == MISSING:
            return f"Too small to show, and counted only towards “everyone”: {members}." if members else ""
        listed = f" It holds {members}." if self.pooled.name == SMALL_GROUPS else ""
        return f"“{self.pooled.name}” is a pool, which protects the few respondents of a small group.{listed}"

    @property
    def leaves_out_unknown(self) -> bool:
        return None in self._names

    def across_levels(self, position: int) -> list[Row]:
        """One topic's figures, the largest first, then the groups without one, and the unknown group last."""
        cells = [level["cells"][position] | {"level": level["name"], "known": level["known"]} for level in self.levels]
        return sorted(cells, key=lambda cell: (not cell["known"], -cell["share"] if has_figure(cell) else 1))

    @cached_property
    def comparable(self) -> list[Row]:
        return [level for level in self.levels if level["known"] and level["has_figures"]]

    @cached_property
    def pairs(self) -> list[Row]:
        """The differences among the largest groups, beginning with the two largest."""
        paired = sorted(self.comparable, key=lambda level: -(level["n"] or 0))[:MOST_PAIRED_LEVELS]
        if len(paired) < 2:
            return []
        pairs, places = list(combinations(paired, 2)), list(range(len(self._names)))
        if len(places) > MOST_TESTED_LEVELS:  # otherwise the test needs them all anyway
            places = [level["place"] for level in paired]
        groups = self._groups.only(places)

        def differences(measure: Measure) -> pd.DataFrame:
            measure = measure.across(groups.names)
            found = dict(zip(places, level_estimates(measure, groups, self._estimator), strict=True))
            sides = [(a["name"], found[a["place"]], b["name"], found[b["place"]]) for a, b in pairs]
            return shares.differences(measure, sides)

        by_pair = _split_by(self.tables.figures(differences), "group_1", "group_2")
        return [
            {
                "name": f"{first['name']} − {second['name']}",
                "first": first["name"],
                "second": second["name"],
                "rows": self.tables.rows(
                    by_pair[first["name"], second["name"]],
                    self._withheld[[first["place"], second["place"]]].any(axis=0),
                ),
            }
            for first, second in pairs
        ]

    @cached_property
    def test(self) -> Row | None:
        if len(self._names) > MOST_TESTED_LEVELS or len(self.comparable) < 2 or self._unsized.any():
            return None
        try:
            together, *each = self.tables.figures(lambda measure: shares.homogeneity_test(measure, self._groups))
        except InputError:  # fewer than two levels are known, or too many are
            return None
        # A topic's p-value would narrow down a withheld cell that it compares.
        withheld = self._withheld[[MISSING not in level for level in self._groups.levels]].any(axis=0)
        return {key: together[key] for key in ("f", "df_numerator", "df_denominator", "p_value", "levels", "flag")} | {
            "some_left_out": bool(together["left_out"]),
            "of_topic": {row["topic"]: row["p_value"] for row in each if not withheld[int(row["topic"])]},
        }


def _split_by(rows: list[Row], *columns: str) -> dict[tuple, list[Row]]:
    parts: dict[tuple, list[Row]] = {}
    for row in rows:
        parts.setdefault(tuple(row[name] for name in columns), []).append(row)
    return parts
