"""A measure's tables as plain rows. A public report's rows never hold what is withheld, so no template can leak it."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.estimation import shares
from surveytopics.analysis.estimation.measures import Measure
from surveytopics.analysis.estimation.returning import is_unsteady
from surveytopics.analysis.report.disclosure import Disclosure, public_population
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS
from surveytopics.analysis.tables import listings

type Row = dict[str, Any]


class Tables:
    """Of main topics or of mentions. In both, topic 0 is the answers with no code."""

    def __init__(self, coding: Coding, of: str, disclosure: Disclosure | None) -> None:
        self.of, self.measure, self.disclosure, self._coding = of, coding.measure(of), disclosure, coding
        self.base = self.measure.base
        self.has_questions = len(listings.question_names(coding)) > 1
        self.population = public_population(self.base) if disclosure else self.base.population
        self.withheld = disclosure.screen.overall(of) if disclosure else np.zeros(len(self.measure.keys) + 1, bool)

    @cached_property
    def overall(self) -> list[Row]:
        return self.rows(self._overall)

    @cached_property
    def answer_rate(self) -> str:
        """With the number of answers, the rate would tell how many people gave none."""
        base, people = self.base, self.base.respondents
        answered = base.rows if base.answered is None else base.answered
        silent = len(np.unique(people.persons[np.setdiff1d(np.flatnonzero(people.eligible), answered, True)]))
        if self.disclosure and 0 < silent < FEWEST_RESPONDENTS:
            return "all but a few"
        return f"{self.base.answer_rate():.0%}"

    @property
    def largest_is_withheld(self) -> bool:
        codes = [row for row in self._overall if 0 < row["topic"] <= len(self._coding.frame.entries)]
        return bool(self.withheld[max(codes, key=lambda row: row["share"])["topic"]])

    def note(self, rows: Iterable[Row]) -> str:
        """Whom the rows describe, and who coded them."""
        note = self.base.note(self.population, self.answer_rate)
        return f"{note} {self.base.coding_note(row['coded_by'] for row in rows if has_figure(row))}"

    def figures(self, make: Callable[[Measure], pd.DataFrame]) -> list[Row]:
        """`make`'s table of shares, differences or tests, with the rows for no code. Nothing is withheld yet."""
        tables = [make(self.measure)]
        if self._no_code is not None:
            tables.append(make(self._no_code).dropna(subset="topic").assign(topic=0))
        return [row for table in tables for row in table.to_dict("records")]

    def rows(self, figures: Iterable[Row], withheld: np.ndarray | None = None) -> list[Row]:
        """One for each topic, in the page's order, with the labels that may be shown and no figure that may not."""
        withheld = self.withheld if withheld is None else withheld
        of_topic = {row["topic"]: row for row in figures}
        return [
            key | {"withheld": True} if withheld[key["topic"]] else of_topic[key["topic"]] | key | {"withheld": False}
            for key in self.keys
        ]

    @cached_property
    def keys(self) -> list[Row]:
        """The largest first, each net with its codes beneath, and no code last. A place tells no withheld share."""
        frame = self._coding.frame
        labels = self.disclosure.labels if self.disclosure else [OTHER, *frame.labels, *frame.nets]
        descriptions = {number: entry.description for number, entry in enumerate(frame.entries, 1)}
        if self.disclosure:
            descriptions = {number: self.disclosure.own_text(text) for number, text in descriptions.items()}
        size = {row["topic"]: -1 if self.withheld[row["topic"]] else round(row["share"], 9) for row in self._overall}
        nets = list(frame.nets.values()) if self.of == "mentions" else []
        net_of = {code + 1: len(frame.entries) + net for net, codes in enumerate(nets, 1) for code in codes}
        corrected = {row["topic"] for row in self._overall if row["coded_by"] == "corrected"}
        unsteady = set(self.measure.keys["topic"][is_unsteady(self.measure.keys)])

        def place(topic: int) -> tuple:
            block = net_of.get(topic, topic)
            return topic == 0, -size[block], block, topic in net_of, -size[topic], topic

        return [
            {
                "topic": topic,
                "label": labels[topic],
                "description": descriptions.get(topic, ""),
                "kind": "none" if topic == 0 else "code" if topic in descriptions else "net",
                "in_net": topic in net_of,
                "uncorrected": bool(corrected) and topic not in corrected,
                "unsteady": topic in unsteady,
            }
            for topic in sorted(size, key=place)
        ]

    @cached_property
    def _overall(self) -> list[Row]:
        return self.figures(shares.shares)

    @cached_property
    def _no_code(self) -> Measure | None:
        """Main topics have "other" among them already."""
        return None if self.of == "main" or not self._coding.has_other else self._coding.no_code(self.of)


def has_figure(row: Row) -> bool:
    return not row["withheld"] and row["flag"] != "no sample"
