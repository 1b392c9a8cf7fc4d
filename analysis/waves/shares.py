"""The same shares of every wave, each the machine's in all of them or corrected in all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.groups import described_estimates
from surveytopics.analysis.estimation.measures import Measure, Sums
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.waves.likeness import asked_questions
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_list, find_column
from surveytopics.preprocess.questions import QUESTION


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a table of waves. Waves can number their topics differently, and these follow the `first`."""

    first: Result
    of: str
    sums: Sums | None
    question: str | None
    is_other: bool = False  # the answers that mention no code, which a measure of mentions lacks

    @cached_property
    def keys(self) -> pd.DataFrame:
        if self.is_other:
            return pd.DataFrame({"topic": [0], "label": OTHER, "kind": "code", "net": ""})
        return self.first.coding.measure(self.of, self.sums).keys

    @cached_property
    def parts(self) -> list[list[int]]:
        """The numbers of the topics in each row."""
        coding = self.first.coding
        if self.is_other:
            return [[0]]
        if self.sums is not None:
            return [[coding.numbers[coding.position(t)] for t in as_list(topics)] for topics in self.sums.values()]
        if self.of != "main":
            return [list(np.flatnonzero(part) + 1) for part in coding.codes_and_nets[1].T]
        return [[number] for number in coding.numbers]

    def measure(self, wave: Result) -> Measure:
        measure = self._in(wave.coding)
        return measure if self.question is None else measure.across([QUESTION])

    def estimate(self, wave: Result, corrected: np.ndarray) -> Estimate:
        """A person's share beside a machine's would pass for a change, so only the `corrected` rows use a check."""
        measure = self.measure(wave)
        own = self._estimate(wave, measure)
        if (are_checked(measure) == corrected).all():
            return own
        alone = replace(wave, human_codes=HumanCodes())
        return _corrected_in(corrected, own, self._estimate(alone, self.measure(alone)))

    def group(self, wave: Result) -> dict[str, str]:
        """The wave's own name for the question. Text columns that were renamed are matched by their place."""
        if self.question is None:
            return {}
        ours, theirs = asked_questions(self.first), asked_questions(wave)
        if wave.respondents.questions is None:
            raise InputError("To choose a question, fit every wave with several --text columns or --question-column.")
        name = find_column(ours, self.question, "question")
        is_renamed = name not in theirs and len(wave.respondents.text_columns) == len(ours)
        return {QUESTION: theirs[ours.index(name)] if is_renamed else name}

    def _estimate(self, wave: Result, measure: Measure) -> Estimate:
        group = self.group(wave)
        return described_estimates(measure, [group], "direct")[0] if group else measure.overall

    def _in(self, coding: Coding) -> Measure:
        if self.is_other:
            return coding.no_code(self.of)
        ours, theirs = ([entry.id for entry in each.frame.entries] for each in (self.first.coding, coding))
        if ours == theirs:
            return coding.measure(self.of, self.sums)
        numbers = [0, *(theirs.index(id) + 1 for id in ours)]
        parts = {str(row): [numbers[number] for number in part] for row, part in enumerate(self.parts)}
        return coding.measure(self.of).summed(parts)


def rows_of(first: Result, of: str, sums: Sums | None, question: str | None) -> list[Rows]:
    rows = Rows(first, of, sums, question)
    lacks_other = of == "mentions" and sums is None and first.coder.has_other
    return [rows, replace(rows, is_other=True)] if lacks_other else [rows]


def checked_in_all(rows: Rows, waves: Sequence[Result]) -> np.ndarray:
    """A check that gave tones in one wave and none in another corrects different things."""
    measures = [rows.measure(wave) for wave in waves]
    are_alike = len({measure.base.toned_by in ("corrected", "people") for measure in measures}) == 1
    return np.all(list(map(are_checked, measures)), axis=0) & are_alike


def are_checked(measure: Measure) -> np.ndarray:
    """Which of the shares are those that a person would have got."""
    return measure.are_corrected | (measure.base.coded_by == "people")


def _corrected_in(kept: np.ndarray, corrected: Estimate, by_machine: Estimate) -> Estimate:
    """The machine's shares, but for the `kept` ones. A check's deviations come after those of the design."""
    if not kept.any():
        return by_machine
    deviations = np.zeros((max(len(corrected.deviations), len(by_machine.deviations)), len(kept)))
    for source, columns in ((corrected, kept), (by_machine, ~kept)):
        deviations[: len(source.deviations), columns] = source.deviations[:, columns]
    return replace(
        corrected,
        shares=np.where(kept, corrected.shares, by_machine.shares),
        deviations=deviations,
        allowance=np.where(kept, 0, by_machine.allowance),
        errors=corrected.errors and replace(corrected.errors, corrected=kept),
    )
