"""A banner: nets and codes in rows, groups in columns, and letters for the differences that the design bears out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, count, groupby, product
from string import ascii_uppercase

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.covariates import MISSING
from surveytopics.analysis.estimation.estimate import (
    ADJUSTMENTS,
    FEWEST_PEOPLE,
    LEVEL,
    Estimate,
    adjust_p_values,
    difference_table,
    share_table,
)
from surveytopics.analysis.estimation.groups import Columns, grouping, level_estimates
from surveytopics.analysis.estimation.measures import Base, Measure
from surveytopics.analysis.estimation.returning import unsteady_note
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError, require_choice
from surveytopics.preprocess.files.columns import matching_columns
from surveytopics.preprocess.questions import QUESTION

TOTAL, NO_CODE = "Total", "No code"
BASES = ("Unweighted base", "Weighted base", "Effective base")

# Its levels, its members, and its estimates: of the codes and nets, and of no code.
type _Group = tuple[tuple[str, ...], np.ndarray, Sequence[Estimate]]


@dataclass(frozen=True, eq=False)
class Column:
    names: tuple[str, ...]  # of the survey's columns, each nested in the one before
    levels: tuple[str, ...]  # one for each name
    letter: str  # empty if the group is not compared
    bases: tuple[float, float, float]
    cells: pd.DataFrame  # for each row: share, lower, upper, flag, and the letters of the groups that it is above

    @property
    def block(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Letters compare the columns of one block."""
        return self.names, self.levels[:-1]

    @property
    def is_small(self) -> bool:
        return self.bases[2] < FEWEST_PEOPLE


@dataclass(frozen=True, eq=False)
class Banner:
    rows: pd.DataFrame  # label, and kind: net, part (of the net above), code or none
    columns: list[Column]
    about: dict  # the `attrs` of any table of this measure
    adjust: str | None

    def table(self) -> pd.DataFrame:
        """The bases and then the shares, under (variable, level, statistic)."""
        names = [f"Net: {label}" if kind == "net" else label for label, kind in self.rows[["label", "kind"]].to_numpy()]
        columns: dict[tuple[str, str, str], list] = {}
        for column in self.columns:
            variable = " × ".join(column.names)
            level = ", ".join(column.levels) + (f" ({column.letter})" if column.letter else "")
            columns[variable, level, "share"] = [*column.bases, *column.cells["share"]]
            for name, blank in (("above", ""), ("lower", np.nan), ("upper", np.nan), ("flag", "")):
                columns[variable, level, name] = [blank] * len(BASES) + list(column.cells[name])
        table = pd.DataFrame(columns, [*BASES, *names]).rename_axis(columns=["variable", "level", "statistic"])
        table.attrs = self.about
        return table


def make_banner(measure: Measure, by: Columns | None, adjust: str | None = None) -> Banner:
    """Estimates are direct, since a model's groups lean on each other and cannot be tested as separate findings."""
    if adjust is not None:
        require_choice("adjustment", adjust, ADJUSTMENTS)
    rows, stacked = _rows(measure), measure.across([QUESTION])
    names = [by] if isinstance(by, str) else by or [*[QUESTION] * (stacked is not measure), *measure.base.group_columns]
    nests = dict.fromkeys(_nest(stacked.base, name) for name in names)
    groupings = [grouping(measure.across(nest).base, nest) for nest in nests]
    groups = sum(len(each.levels) for each in groupings)
    limits.refuse_beyond(limits.MAX_PAIRED_GROUPS, groups, "groups in a banner", "Name fewer columns.")
    *sums, any_code = ((str(place), topics) for place, topics in enumerate(rows["topics"]))
    shown = measure.summed(dict(sums)), measure.summed(dict([any_code])).complement()
    letters = ("".join(each) for size in count(1) for each in product(ascii_uppercase, repeat=size))

    everyone = np.ones(len(measure.base.rows), bool)
    total = (TOTAL,), everyone, [part.overall for part in shown]
    columns = _block(measure.base, (TOTAL,), [total], letters, adjust)
    for each in groupings:
        base = measure.across(each.names).base
        estimates = zip(*(level_estimates(part.across(each.names), each, "direct") for part in shown), strict=True)
        found = zip(each.levels, (chosen[base.rows] for chosen in each), estimates, strict=True)
        for _, inner in groupby(found, lambda group: group[0][:-1]):
            columns += _block(base, tuple(each.names), list(inner), letters, adjust)
    about = measure.described(measure.table(measure.overall)).attrs
    if unsteady := unsteady_note(measure.keys):
        about.setdefault("caution", unsteady)
    about["labels"] = {name: measure.base.respondents.source.label(name) for nest in nests for name in nest}
    if stacked is not measure and any(QUESTION in nest for nest in nests):
        about["question"] = ""
        about["note"] += f" A column by question is of that question alone, among {measure.base.whom} it."
    kinds = rows["kind"].mask((rows["kind"] == "code") & (rows["net"] != ""), "part")
    return Banner(rows[["label"]].assign(kind=kinds), columns, about, adjust)


def _block(
    base: Base, names: tuple[str, ...], groups: list[_Group], letters: Iterator[str], adjust: str | None
) -> list[Column]:
    """Groups that are compared with each other. Each that is known and large enough takes the next of the `letters`."""
    weights = base.respondents.design.weights[base.rows] if base.weighted else np.ones(len(base.rows))
    tested = [MISSING not in levels and found[0].kish_size >= FEWEST_PEOPLE for levels, _, found in groups]
    own = [next(letters) if is_tested and len(groups) > 1 else "" for is_tested in tested]
    parts = zip(groups, own, _letters_above(own, [found for *_, found in groups], adjust), strict=True)
    return [
        Column(names, levels, letter, (rows.sum(), weights[rows].sum(), found[0].kish_size), _cells(found, above))
        for (levels, rows, found), letter, above in parts
    ]


def _nest(base: Base, name: str) -> tuple[str, ...]:
    """The columns that "a*b" names, unless that is a column's own name."""
    if "*" not in name or matching_columns(base.respondents.covariates, name):
        parts = [name]
    else:
        parts = [part.strip() for part in name.split("*")]
    nest = tuple(str(base.respondents.covariate(part).name) for part in parts if part)
    if len(set(nest)) < len(parts):
        raise InputError(f"{name!r} should name different columns with * between them, such as 'region*sex'.")
    return nest


def _rows(measure: Measure) -> pd.DataFrame:
    """Each net above its codes, by falling share, and last no code at all. A row is the sum of its `topics`."""
    keys = (
        measure.keys.reindex(columns=["topic", "label", "kind", "net"])
        .astype(object)
        .fillna({"kind": "code", "net": ""})
    )
    codes = keys.query("kind == 'code' and topic > 0")
    topics = [
        list(codes["topic"][codes["net"] == row.net]) if row.kind == "net" else [row.topic] for row in keys.itertuples()
    ]
    rows = keys.assign(share=measure.overall.shares, topics=topics).query("topic > 0")
    block = rows["net"].map(rows.query("kind == 'net'").set_index("label")["share"]).astype(float).fillna(rows["share"])
    rows = rows.iloc[np.lexsort((-rows["share"], rows["kind"] != "net", pd.factorize(rows["net"])[0], -block))]
    no_code = {
        "label": f"No {measure.name}" if measure.base.toned_by else NO_CODE,
        "kind": "none",
        "net": "",
        "topics": list(codes["topic"]),
    }
    return pd.concat([rows, pd.DataFrame([no_code])], ignore_index=True)


def _cells(estimates: Sequence[Estimate], above: list[str]) -> pd.DataFrame:
    return pd.concat(map(share_table, estimates), ignore_index=True).assign(above=above)


def _letters_above(letters: list[str], estimates: list[Sequence[Estimate]], adjust: str | None) -> list[list[str]]:
    """For each group and row, the letters of the groups whose share is clearly lower.

    As in a table of pairwise differences, an adjustment covers every pair in every row.
    """
    shares = [np.concatenate([part.shares for part in parts]) for parts in estimates]
    above: list[list[list[str]]] = [[[] for _ in own] for own in shares]
    pairs = list(combinations([place for place, letter in enumerate(letters) if letter], 2))
    tables = (map(difference_table, estimates[one], estimates[two]) for one, two in pairs)
    p_values = np.array([np.concatenate([table["p_value"] for table in parts]) for parts in tables])
    if adjust:
        p_values = adjust_p_values(p_values.ravel(), adjust).reshape(p_values.shape)
    for pair, row in np.argwhere(p_values < 1 - LEVEL):
        one, two = pairs[pair]
        higher, lower = (one, two) if shares[one][row] > shares[two][row] else (two, one)
        above[higher][row].append(letters[lower])
    return [[" ".join(cell) for cell in group] for group in above]
