"""A fitted survey, and the questions that can be put to it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Self

import pandas as pd

from surveytopics.analysis import mentions, prediction, reading, spelling_table
from surveytopics.analysis.checks import refits, stability, validation
from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.estimation import shares, small_areas
from surveytopics.analysis.estimation.shares import Sums
from surveytopics.analysis.result import Result
from surveytopics.lda_tables import LdaTables
from surveytopics.plots import Plots
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import respondents_of
from surveytopics.preprocess.survey import Survey
from surveytopics.sharing import Sharing


class Fit(Sharing, Plots, LdaTables):
    """Every method that gives a table gives a DataFrame, whose `attrs` name the population and the answer rate."""

    # Population estimates
    group_shares = shares.group_shares
    compare = shares.compare
    pairwise = shares.pairwise
    test = shares.homogeneity_test
    weight_effects = shares.weight_effects
    shares = shares.shares
    small_areas = small_areas.small_areas
    mentions = mentions.mentions

    # Reading and checking the topics
    top_words = reading.top_words
    answers = reading.answers
    examples = reading.examples
    statuses = reading.statuses
    spelling = spelling_table.spelling
    stability = stability.stability
    validation_sample = validation.validation_sample
    validate = validation.validate
    trace = refits.trace
    match_refit = refits.match_refit

    @property
    def codebook(self) -> Codebook:
        """The labels and keywords of topics 1 to J, to edit and to pass to another fit."""
        assert self.topics.codebook is not None
        return self.topics.codebook

    def rename(self, labels: Mapping[str | int, str]) -> Self:
        """The same fit with other labels."""
        renamed = self.codebook.rename(labels)
        if len(renamed.entries) < len(self.codebook.entries):
            raise InputError(
                "Two topics would share a label. To merge them, fit again with codebook=fit.codebook.merge(...)."
            )
        return replace(self, topics=replace(self.topics, codebook=renamed))

    def with_intervals(self, kind: str) -> Self:
        """The same fit with "design" or "posterior" intervals. Nothing is fitted again."""
        return replace(self, settings=replace(self.settings, intervals=kind))

    def predict(
        self, answers: Survey | pd.DataFrame | Sequence[str] | str, *, probabilities: bool = False
    ) -> pd.DataFrame:
        """Code new answers by the rule that coded the fitted ones. A DataFrame needs the fit's text column."""
        if isinstance(answers, pd.DataFrame):
            columns = self.respondents.about["columns"]
            answers = Survey(answers, columns["text"][0], columns["id"] if columns["id"] in answers else None)
        elif not isinstance(answers, Survey):
            answers = Survey(pd.DataFrame({"text": [answers] if isinstance(answers, str) else list(answers)}), "text")
        return prediction.predict(self, answers, probabilities=probabilities)

    def compare_waves(
        self, later: Survey | Result, *, sums: Sums | None = None, adjust: str | None = None
    ) -> pd.DataFrame:
        """How the shares changed, with a later survey coded by this fit's topics. The samples must be independent."""
        people = later.respondents if isinstance(later, Result) else respondents_of(later)
        return prediction.compare_waves(self, people, sums=sums, adjust=adjust)

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> Path:
        """Write the results folder, whole or not at all. Without `report` it has no figures and no report.html."""
        from surveytopics.store.results import save_result

        return save_result(self, Path(folder), report=report)

    def __repr__(self) -> str:
        table = self.shares()
        shown = table[["topic", "label", "share", "lower", "upper"]].to_string(
            index=False, float_format="{:.3f}".format
        )
        return f"{shown}\n{table.attrs['note']}"


def load(folder: str | PathLike[str]) -> Fit:
    """Restore a saved fit. Nothing in the folder is run as code."""
    from surveytopics.store.results import load_fields

    return Fit(**load_fields(Path(folder)))
