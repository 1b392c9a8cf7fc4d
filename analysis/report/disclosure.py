"""What a public report may show: no word or cell that rests on few respondents, or that subtraction would give back."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Entry
from surveytopics.analysis.coding import Coding
from surveytopics.analysis.estimation.covariates import MISSING
from surveytopics.analysis.estimation.groups import Grouping, is_cut
from surveytopics.analysis.estimation.measures import Base
from surveytopics.analysis.origins import has_automatic_label, has_automatic_net
from surveytopics.analysis.report.rare_words import Words
from surveytopics.analysis.report.suppression import (
    FEWEST_RESPONDENTS,
    Relation,
    adding_up,
    withheld_cells,
    withheld_parts,
)
from surveytopics.preprocess.conditions import describe_population
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import cell_text, fold, matching_columns
from surveytopics.preprocess.text.contacts import without_contacts
from surveytopics.preprocess.text.tokens import as_arrow


class Disclosure:
    """Arrays by topic are indexed by its number: 0 for no code, then the codes, and for mentions the nets."""

    def __init__(self, coding: Coding) -> None:
        if len(coding.answers) < FEWEST_RESPONDENTS:
            raise InputError(f"A public report needs at least {FEWEST_RESPONDENTS} coded answers.")
        self._coding, self.words = coding, Words(coding)
        self._codes = len(coding.frame.entries)

    @cached_property
    def labels(self) -> list[str]:
        """The machine's labels lose their rare words. The researcher's lose only contact details."""
        frame = self._coding.frame
        labels = [(entry.label, has_automatic_label(entry) or _repeats_keywords(entry)) for entry in frame.entries]
        labels += [
            (net, any(has_automatic_net(frame.entries[code]) for code in codes)) for net, codes in frame.nets.items()
        ]
        return [OTHER, *(self.words.masked(label) if automatic else own_text(label) for label, automatic in labels)]

    @property
    def is_rare(self) -> np.ndarray:
        """Whether few answers have each topic for their main one."""
        return self._overall["main"].topics < FEWEST_RESPONDENTS

    @cached_property
    def withheld(self) -> dict[str, np.ndarray]:
        """For each measure and topic. One that nobody raised tells of nobody, so it is shown."""
        main, mentions = self._overall["main"], self._overall["mentions"]
        counts = np.concatenate([main.topics, mentions.topics])
        of_main, of_mentions = np.split(np.arange(len(counts)), [len(main.topics)])
        relations = [*main.relations(of_main, main.topics > 0), *mentions.relations(of_mentions, mentions.topics > 0)]
        close = np.abs(main.topics - mentions.topics[: len(of_main)]) < FEWEST_RESPONDENTS
        relations += [adding_up(of_main[[topic]], of_mentions[topic]) for topic in np.flatnonzero(close)]
        rest = np.concatenate([main.size - main.topics, mentions.size - mentions.topics])
        fewer = np.minimum(counts, rest)
        withheld = withheld_cells(counts, relations, (fewer > 0) & (fewer < FEWEST_RESPONDENTS))
        return {"main": withheld[of_main], "mentions": withheld[of_mentions]}

    def groups(self, of: str, groups: Grouping) -> tuple[list[str | None], np.ndarray, np.ndarray]:
        """Each level's name, or None if it is not shown; whether its size is withheld; and (levels, topics) likewise.

        Levels without a name are pooled. Subtraction gives that pool back, which is harmless if people of unknown
        group hide the others in it.
        """
        base, names = self._coding.measure(of).base, _level_names(self._coding.base, groups)
        level_of_row = groups.of_row[base.rows]
        sizes = np.bincount(level_of_row, minlength=len(names))
        people = np.bincount(groups.of_row[base.respondents.eligible], minlength=len(names))
        unknown = np.array(names) == MISSING
        named = ~unknown & (np.where(sizes, sizes, people) >= FEWEST_RESPONDENTS)
        rows = [[level] for level in np.flatnonzero(named & (sizes > 0))]
        shown_rows, pool = len(rows), np.flatnonzero(~named & (sizes > 0))
        harmless = np.zeros(shown_rows + bool(len(pool)), bool)
        if len(pool):
            rows.append(list(pool))
            harmless[-1] = unknown[pool].all() or sizes[unknown].sum() >= FEWEST_RESPONDENTS
        unsized, withheld = np.zeros(len(names), bool), np.zeros((len(names), len(self.withheld[of])), bool)
        counts = [self._counts(of, np.isin(level_of_row, levels)) for levels in rows]
        cells = self._withheld_in_groups(of, counts, np.arange(len(rows)) >= shown_rows, harmless)
        totals = withheld_parts(np.array([sizes[levels].sum() for levels in rows]), harmless)
        for row, levels in enumerate(rows):
            unsized[levels], withheld[levels] = totals[row], cells[row]
        return [name if shown else None for name, shown in zip(names, named, strict=True)], unsized, withheld

    def _withheld_in_groups(
        self, of: str, groups: Sequence["_Counts"], unnamed: np.ndarray, harmless: np.ndarray
    ) -> np.ndarray:
        counts, used = np.array([group.topics for group in groups]), self._overall[of].topics > 0
        cells = np.arange(counts.size).reshape(counts.shape)
        relations = [adding_up(column) for column in cells.T[used]]
        relations += [each for group, own in zip(groups, cells, strict=True) for each in group.relations(own, used)]
        fewer = np.minimum(counts, np.array([group.size for group in groups])[:, None] - counts)
        sensitive = (fewer < FEWEST_RESPONDENTS) | self.withheld[of] | unnamed[:, None]
        withheld = withheld_cells(counts.ravel(), relations, sensitive.ravel(), harmless.repeat(counts.shape[1]))
        return withheld.reshape(counts.shape)

    @cached_property
    def _overall(self) -> dict[str, "_Counts"]:
        return {of: self._counts(of, slice(None)) for of in ("main", "mentions")}

    def _counts(self, of: str, members: np.ndarray | slice) -> "_Counts":
        coding = self._coding
        rows = coding.measure(of).base.rows
        once = np.arange(len(rows))[members][np.unique(self.words.voices[rows[members]], return_index=True)[1]]
        if of == "main":
            topics = np.bincount(coding.numbers[coding.main[once]], minlength=self._codes + 1)
            return _Counts(len(once), topics, self._codes, [])
        mentions = coding.counted_mentions.values[once]
        topics = np.append((~mentions.any(axis=1)).sum(), mentions.sum(axis=0))
        return _Counts(len(once), topics, self._codes, [np.add(codes, 1) for codes in coding.frame.nets.values()])


class _Counts:
    """How many respondents a group has, and how many of them have each topic."""

    def __init__(self, size: int, topics: np.ndarray, codes: int, nets: list[np.ndarray]) -> None:
        self.size, self.topics, self._codes, self._nets = size, topics, codes, nets

    def relations(self, cells: np.ndarray, used: np.ndarray) -> Iterator[Relation]:
        """Codes add up to the group, and to their net, unless enough answers have several of them to blur the sum."""
        codes, nets = np.arange(self._codes + 1), np.arange(len(self._nets)) + self._codes + 1
        outside_nets = np.setdiff1d(codes, [code for own in self._nets for code in own])
        sums = [(codes, None), *zip(self._nets, nets, strict=True)]
        if self._nets:
            sums.append((np.append(outside_nets, nets), None))
        for parts, net in sums:
            if self.topics[parts].sum() - (self.size if net is None else self.topics[net]) < FEWEST_RESPONDENTS:
                yield adding_up(cells[parts[used[parts]]], None if net is None else cells[net])


def own_text(text: str) -> str:
    """What the researcher wrote, less any contact details."""
    return " ".join(without_contacts(as_arrow([text]))[0].as_py().split())


def _repeats_keywords(entry: Entry) -> bool:
    """A codebook that does not record its origin may still hold the machine's labels, which are made so."""
    return not entry.origin and set(entry.label.replace(",", " ").split()) <= set(
        " ".join(entry.keywords + entry.related).split()
    )


def _level_names(base: Base, groups: Grouping) -> list[str]:
    """The ends of a measurement's ranges are single respondents' values, and an e-mail address names somebody."""
    names = pd.Series([name for (name,) in groups.levels])
    numbers = pd.Series(np.arange(len(names)) + 1).astype(str)
    if is_cut(base, groups.names[0]):
        return list(names.where(names == MISSING, ("range " + numbers).replace("range 1", "range 1 (lowest)")))
    return list(names.mask(names.str.contains(r"\w@\w"), "group " + numbers))


def public_population(base: Base) -> str:
    """A domain's conditions are spelled out only if each value in them is a level with enough respondents."""
    source = base.respondents.source
    where = source.options.get("where", {})
    if not base.weighted or "population" in source.options:
        return base.population
    if where is not None and all(_are_large_levels(base, name, values) for name, values in where.items()):
        return base.population
    return f"a chosen part of {describe_population(bool(source.columns['weight']), {})}"


def _are_large_levels(base: Base, column: str, values: Sequence[str]) -> bool:
    stored = matching_columns(base.respondents.covariates, column)
    sizes = base.covariate(stored[0]).value_counts() if stored else {}
    return {fold(cell_text(level)) for level, size in sizes.items() if size >= FEWEST_RESPONDENTS}.issuperset(
        map(fold, values)
    )
