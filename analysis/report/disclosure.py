"""What a public report may show: no word or cell that rests on few respondents, or that subtraction would give back."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Entry
from surveytopics.analysis.estimation.measures import Base
from surveytopics.analysis.pipeline.origins import has_automatic_label, has_automatic_net, is_drafted
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.report.rare_words import Words
from surveytopics.analysis.report.screen import Screen
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS
from surveytopics.preprocess.conditions import describe_population
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import cell_text, fold, matching_columns
from surveytopics.preprocess.text.contacts import without_contacts
from surveytopics.preprocess.text.tokens import as_arrow


class Disclosure:
    def __init__(self, result: Result) -> None:
        answers = result.answers if result.coding.headline == "mentions" else result.coding.answers
        if len(np.unique(result.respondents.persons[answers.rows])) < FEWEST_RESPONDENTS:
            raise InputError(f"A public report needs at least {FEWEST_RESPONDENTS} coded answers, of different people.")
        self._coding, self.words = result.coding, Words(result)
        self._is_drafted = any(map(is_drafted, result.coder.frame.entries))  # by a model that saw the answers

    @cached_property
    def labels(self) -> list[str]:
        """The machine's labels lose their rare words. The first is for no code, and the nets follow the codes."""
        frame = self._coding.frame
        labels = [(entry.label, has_automatic_label(entry) or _repeats_keywords(entry)) for entry in frame.entries]
        labels += [
            (net, any(has_automatic_net(frame.entries[code]) for code in codes)) for net, codes in frame.nets.items()
        ]
        return [
            OTHER,
            *(
                self.words.masked(label) if automatic and not self._is_drafted else self.own_text(label)
                for label, automatic in labels
            ),
        ]

    def own_text(self, text: str) -> str:
        """What the researcher wrote, less contact details and the names that respondents gave with a title."""
        text = self.words.without_rare_names(text) if self._is_drafted else text
        return self.words.without_titled_names(" ".join(without_contacts(as_arrow([text]))[0].as_py().split()))

    @cached_property
    def screen(self) -> Screen:
        return Screen(self._coding, self.words.voices)


def _repeats_keywords(entry: Entry) -> bool:
    """A codebook that does not record its origin may still hold the machine's labels, which are made so."""
    return not entry.origin and set(entry.label.replace(",", " ").split()) <= set(
        " ".join(entry.keywords + entry.related).split()
    )


def public_population(base: Base) -> str:
    """A domain's conditions are spelled out only if each value in them is a level with enough respondents."""
    source = base.respondents.source
    where = source.options.get("where", {})
    if "population" in source.options or (source.columns["weight"] and not base.weighted):
        return base.population
    if where is not None and all(_are_large_levels(base, name, values) for name, values in where.items()):
        return base.population
    return f"a chosen part of {describe_population(bool(source.columns['weight']), {})}"


def _are_large_levels(base: Base, column: str, values: Sequence[str]) -> bool:
    stored = matching_columns(base.respondents.covariates, column)
    rows = base.rows if base.answered is None else base.answered
    persons = pd.Series(base.respondents.persons[rows])
    sizes = persons.groupby(base.respondents.covariate(stored[0]).array[rows]).nunique() if stored else {}
    return {fold(cell_text(level)) for level, size in sizes.items() if size >= FEWEST_RESPONDENTS}.issuperset(
        map(fold, values)
    )
