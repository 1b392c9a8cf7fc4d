"""The report's tables as plain rows. A public report's rows never hold what is withheld, so no template can leak it."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.analysis import reading
from surveytopics.analysis.estimation import shares
from surveytopics.analysis.estimation.covariates import MISSING
from surveytopics.analysis.estimation.groups import Grouping, grouping, is_cut
from surveytopics.analysis.estimation.measures import Base, share_note
from surveytopics.analysis.estimation.variance import kish_size
from surveytopics.analysis.report import disclosure
from surveytopics.analysis.report.disclosure import FEWEST_RESPONDENTS
from surveytopics.analysis.result import Result
from surveytopics.analysis.spelling_table import spelling
from surveytopics.preprocess.corpus import ANSWERED
from surveytopics.preprocess.errors import InputError

MOST_TESTED_LEVELS = 60  # the test holds every level's deviations several times over
MOST_SPELLINGS = 200

type Row = dict[str, Any]


class Content:
    def __init__(self, result: Result, *, public: bool = False) -> None:
        self.result, self.coding, self.public = result, result.coding, public
        if public and len(result.answers) < FEWEST_RESPONDENTS:
            raise InputError(f"A public report needs at least {FEWEST_RESPONDENTS} coded answers.")
        self._base, self._main, self._words = self.coding.base, self.coding.measure(), disclosure.Words(self.coding)
        self._overall, self.synthetic = shares.shares(self._main), result.respondents.source.synthetic
        self.population = disclosure.public_population(self._base) if public else self._base.population
        self.answer_rate, self.note = self._answer_rate(self._base), self._note(self._base)

    @cached_property
    def topics(self) -> list[Row]:
        """The overall shares, in the order of the result's arrays."""
        return self._rows(self._overall)

    @cached_property
    def found_again(self) -> dict[int, float]:
        table = self.result.run.stability
        return {} if table is None else dict(table.query("topic > 0")[["topic", "found_again"]].itertuples(index=False))

    def words(self) -> dict[int, list[str]]:
        table = reading.top_words(self.result)
        if self.public:
            table = table[(table["n"] >= FEWEST_RESPONDENTS) & self._words.are_common(table["word"].tolist())]
        return {topic: list(words) for topic, words in table.groupby("topic")["word"]}

    def examples(self) -> list[Row]:
        return [] if self.public else reading.examples(self.coding, each=4).to_dict("records")

    def mentions(self) -> tuple[list[Row], str]:
        """The rows, and their note."""
        measure = self.coding.measure("mentions")
        # Whoever is coded to a topic mentions it, so those counts bound the mentions' from below.
        return self._rows(
            shares.shares(measure).query("kind == 'code'"), self._withheld | (self.public & (self._counts == 0))
        ), self._note(measure.base)

    def counted(self) -> list[Row]:
        """Each share beside the weighted count of the answers that are coded to its topic."""
        counted = (
            np.bincount(self.coding.main, self.coding.answers.weights, len(self._counts))
            / self.coding.answers.weights.sum()
        )
        return self._rows(self._overall.assign(counted=counted, coded=self._counts))

    def weight_effects(self) -> Row | None:
        weights = self._base.survey_weights
        if not np.ptp(weights):
            return None
        rows = self._rows(shares.weight_effects(self._main))
        shown = [row for row in rows if not row["withheld"]]
        largest = max(shown, key=lambda row: abs(row["difference"]), default=None)
        return {"rows": rows, "largest": largest, "kish_size": kish_size(weights)}

    def groups(self) -> list[Row]:
        return [self._comparison(name) for name in self._base.group_columns]

    def statuses(self) -> list[Row]:
        """The coded rows come first. A public report has no weighted shares, which would give small counts away."""
        table = reading.statuses(self.result.respondents)
        if not self.public:
            return table.to_dict("records")
        people, withheld = self.result.respondents, table["n"].to_numpy() < FEWEST_RESPONDENTS
        # The answer rate gives the total of those who are eligible and have no coded answer.
        unanswered = table["status"].isin(set(people.status[people.eligible]) - {ANSWERED}).to_numpy()
        withheld[unanswered] = disclosure.withheld_parts(table["n"].to_numpy()[unanswered])
        rows = zip(table["reason"], table["n"], withheld, strict=True)
        return [{"reason": reason, "n": None if hidden else n} for reason, n, hidden in rows]

    def spelling(self) -> Row:
        table = spelling(self.coding.answers.corpus.lexicon).query("word != correction and n > 0")
        shown = table.head(MOST_SPELLINGS)
        if self.public and len(shown):
            shown = shown[self._words.are_common((shown["word"] + " " + shown["correction"]).tolist())]
        return {"changed": len(table), "rows": shown.to_dict("records")}

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self.coding.main, minlength=len(self._overall))

    @cached_property
    def _withheld(self) -> np.ndarray:
        """For each topic. One to which nobody is coded tells of nobody, so it is shown."""
        withheld = np.zeros(len(self._overall), bool)
        if self.public:
            withheld[self._counts > 0] = disclosure.withheld_parts(self._counts[self._counts > 0])
        return withheld

    @cached_property
    def _labels(self) -> list[str]:
        topics = self.coding
        if not self.public:
            return topics.labels
        named = self._words.masked(topics.labels[topics.has_other :])
        return topics.labels[: topics.has_other] + [label if label.strip("… ") else "(rare words)" for label in named]

    def _note(self, base: Base) -> str:
        return share_note(self.population, self._answer_rate(base), self.synthetic)

    def _answer_rate(self, base: Base) -> str:
        """With the number of answers, the rate would tell how many people gave none."""
        too_few = self.public and 0 < base.respondents.eligible.sum() - len(base.rows) < FEWEST_RESPONDENTS
        return "all but a few" if too_few else f"{base.answer_rate():.0%}"

    def _rows(self, table: pd.DataFrame, withheld: np.ndarray | None = None) -> list[Row]:
        return self._screened(table.to_dict("records"), self._withheld if withheld is None else withheld)

    def _screened(self, records: list[Row], withheld: np.ndarray) -> list[Row]:
        """One row per topic, with the labels that may be shown and without the figures that may not."""
        rows = []
        for row in records:
            position = row["topic"] - self.coding.numbers[0]
            keys = {"topic": row["topic"], "label": self._labels[position], "withheld": bool(withheld[position])}
            rows.append(keys if withheld[position] else row | keys)
        return rows

    def _comparison(self, name: str) -> Row:
        table, groups = shares.shares(self._main, name), grouping(self._base, name)
        level_of_answer = groups.of_row[self.result.respondents.modelled]
        shape = len(groups.levels), len(self._overall)
        counts = np.bincount(level_of_answer * shape[1] + self.coding.main, minlength=shape[0] * shape[1]).reshape(
            shape
        )
        sizes, withheld, unsized = counts.sum(axis=1), np.zeros(shape, bool), np.zeros(shape[0], bool)
        untested = self._withheld
        if self.public:
            used, unsized = self._counts > 0, disclosure.withheld_parts(sizes)
            withheld[:, used] = disclosure.withheld_cells(counts[:, used], np.tile(self._withheld[used], (shape[0], 1)))
            withheld[:, ~used] = True
            # A topic's p-value would narrow down a withheld cell that it compares.
            known = [level != (MISSING,) for level in groups.levels]
            untested = self._withheld | withheld[known].any(axis=0)
        records = table.to_dict("records")
        levels: list[Row] = [
            {
                "name": level,
                "n": None if unsized[place] else sizes[place],
                "answer_rate": None if self.public else records[place * shape[1]]["answer_rate"],
                "cells": self._screened(records[place * shape[1] : (place + 1) * shape[1]], withheld[place]),
            }
            for place, level in enumerate(self._level_names(groups))
            if not self.public or sizes[place] >= FEWEST_RESPONDENTS
        ]
        return {
            "name": name,
            "levels": levels,
            "unnamed_levels": shape[0] - len(levels),
            "cells": [cell for level in levels for cell in level["cells"] if not cell["withheld"]],
            "estimator": table["estimator"].iloc[0],
            "interval": table["interval"].iloc[0],
            "test": self._test(name, untested) if shape[0] <= MOST_TESTED_LEVELS else None,
        }

    def _level_names(self, groups: Grouping) -> list[str]:
        """The ends of a measurement's ranges are single respondents' values."""
        names = [name for (name,) in groups.levels]
        if not self.public or not is_cut(self._base, groups.names[0]):
            return names
        return ["range 1 (lowest)", *(n if n == MISSING else f"range {place}" for place, n in enumerate(names[1:], 2))]

    def _test(self, name: str, withheld: np.ndarray) -> Row | None:
        try:
            together, *each = shares.homogeneity_test(self._main, name).to_dict("records")
        except InputError:  # fewer than two levels are known
            return None
        return {key: together[key] for key in ("f", "df_numerator", "df_denominator", "p_value", "levels", "flag")} | {
            "some_left_out": bool(together["left_out"]),
            "of_topic": {row["topic"]: row["p_value"] for row, no in zip(each, withheld, strict=True) if not no},
        }
