"""All that a fit leaves, and that a results folder stores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.estimation.hierarchy import Regression
from surveytopics.analysis.human.columns import SheetSource
from surveytopics.analysis.human.sheets import read_sheets
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.pipeline.origins import search_settings
from surveytopics.preprocess.respondents import Respondents


@dataclass(frozen=True, eq=False)
class Run:
    """What was asked for, and what it took."""

    settings: Settings
    seed: int
    by: tuple[str, ...] = ()  # the columns whose groups the saved tables and the report show
    command: str = ""  # the command line that made the fit, if one did
    seconds: Mapping[str, float] = field(default_factory=dict)
    stability: pd.DataFrame | None = None
    topic_choice: pd.DataFrame | None = None
    renamed: Mapping[str, str] = field(default_factory=dict)  # each label that was changed afterwards, and its new one


@dataclass(frozen=True, eq=False)
class Result:
    run: Run
    respondents: Respondents
    answers: Answers
    coder: Coder
    regression: Regression | None = None
    human_codes: HumanCodes = field(default_factory=HumanCodes)

    def with_run(self, **changes: Any) -> "Result":
        """With another record of the run. The estimates that were already made are kept."""
        result = replace(self, run=replace(self.run, **changes))
        vars(result)["coding"] = self.coding
        return result

    def reworded(self, question: str | None = None, population: str | None = None) -> "Result":
        source = self.respondents.source.reworded(question, population)
        return replace(self, respondents=replace(self.respondents, source=source))

    def with_check(self, sheets: Sequence[SheetSource]) -> "Result":
        """With further people's codes, which teach nothing."""
        frame, earlier = self.coder.frame, self.human_codes
        human_codes = read_sheets([], sheets, self.respondents, frame, earlier, lambda _: self.coding)
        return replace(self, human_codes=human_codes)

    @cached_property
    def search(self) -> Settings:
        """The settings that found the topics, perhaps in the earlier fit that wrote this one's codebook."""
        return search_settings(self.coder, self.run.settings, self.respondents)

    @cached_property
    def coding(self) -> Coding:
        coder, settings, diagnostics = self.coder, self.run.settings, self.coder.diagnostics
        return Coding(
            self.respondents,
            self.answers,
            coder.frame,
            coder.score,
            has_other=coder.has_other,
            weighted=settings.weighted,
            intervals=settings.intervals,
            by=self.run.by,
            regression=self.regression,
            draws=coder.draws,
            coded_by=coder.coded_by,
            human_codes=self.human_codes,
            predictions=coder.predictions(self.answers),
            caution="" if diagnostics.get("converged", True) else diagnostics["verdict"],
        )
