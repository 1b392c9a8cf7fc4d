"""A banner: nets and codes in rows, groups in columns, and letters for the differences that the design bears out."""

from dataclasses import dataclass
from itertools import combinations, count, product
from string import ascii_uppercase

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.covariates import MISSING
from surveytopics.analysis.estimation.estimate import FEWEST_PEOPLE, LEVEL, Estimate, difference_table, share_table
from surveytopics.analysis.estimation.groups import Columns, grouping, level_estimates
from surveytopics.analysis.estimation.measures import Measure
from surveytopics.preprocess import limits

TOTAL, NO_CODE = "Total", "No code"
BASES = ("Unweighted base", "Weighted base", "Effective base")


@dataclass(frozen=True, eq=False)
class Column:
    variable: str
    level: str
    letter: str  # empty if the group is not compared
    bases: tuple[float, float, float]
    cells: pd.DataFrame  # for each row: share, lower, upper, flag, and the letters of the groups that it is above

    @property
    def is_small(self) -> bool:
        return self.bases[2] < FEWEST_PEOPLE


@dataclass(frozen=True, eq=False)
class Banner:
    rows: pd.DataFrame  # label, and kind: net, part (of the net above), code or none
    columns: list[Column]
    about: dict  # the `attrs` of any table of this measure

    def table(self) -> pd.DataFrame:
        """The bases and then the shares, under (variable, level, statistic)."""
        names = [f"Net: {label}" if kind == "net" else label for label, kind in self.rows[["label", "kind"]].to_numpy()]
        columns: dict[tuple[str, str, str], list] = {}
        for column in self.columns:
            level = f"{column.level} ({column.letter})" if column.letter else column.level
            columns[column.variable, level, "share"] = [*column.bases, *column.cells["share"]]
            for name, blank in (("above", ""), ("lower", np.nan), ("upper", np.nan), ("flag", "")):
                columns[column.variable, level, name] = [blank] * len(BASES) + list(column.cells[name])
        table = pd.DataFrame(columns, [*BASES, *names]).rename_axis(columns=["variable", "level", "statistic"])
        table.attrs = self.about
        return table


def make_banner(measure: Measure, by: Columns | None) -> Banner:
    """Estimates are direct, since a model's groups lean on each other and cannot be tested as separate findings."""
    base, rows = measure.base, _rows(measure)
    names = [by] if isinstance(by, str) else by or base.group_columns
    groupings = [grouping(base, name) for name in dict.fromkeys(names)]
    groups = sum(len(each.levels) for each in groupings)
    limits.refuse_beyond(limits.MAX_PAIRED_GROUPS, groups, "groups in a banner", "Name fewer columns.")
    shown = measure.summed({str(place): topics for place, topics in enumerate(rows["topics"])})
    weights = base.respondents.design.weights[base.rows] if base.weighted else np.ones(len(base.rows))
    letters = ("".join(each) for size in count(1) for each in product(ascii_uppercase, repeat=size))

    def columns_of(variable: str, levels: list[str], members: list[np.ndarray], found: list[Estimate]) -> list[Column]:
        own = [
            next(letters) if len(levels) > 1 and level != MISSING and estimate.kish_size >= FEWEST_PEOPLE else ""
            for level, estimate in zip(levels, found, strict=True)
        ]
        parts = zip(levels, own, members, found, _letters_above(own, found), strict=True)
        return [
            Column(variable, level, letter, (rows.sum(), weights @ rows, estimate.kish_size), _cells(estimate, above))
            for level, letter, rows, estimate, above in parts
        ]

    columns = columns_of(TOTAL, [TOTAL], [np.ones(len(base.rows), bool)], [shown.overall])
    for each in groupings:
        levels, members = [level for (level,) in each.levels], [chosen[base.rows] for chosen in each]
        columns += columns_of(each.names[0], levels, members, level_estimates(shown, each, "direct"))
    about = shown.described(shown.table(shown.overall)).attrs
    about["labels"] = {each.names[0]: base.respondents.source.label(each.names[0]) for each in groupings}
    kinds = rows["kind"].mask((rows["kind"] == "code") & (rows["net"] != ""), "part")
    return Banner(rows[["label"]].assign(kind=kinds), columns, about)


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
    no_code = {"label": NO_CODE, "kind": "none", "net": "", "topics": list(codes["topic"])}
    return pd.concat([rows, pd.DataFrame([no_code])], ignore_index=True)


def _cells(estimate: Estimate, above: list[str]) -> pd.DataFrame:
    """The estimate's last share is of any code, and the last row is of none."""
    cells = share_table(estimate).assign(above=above)
    cells.loc[len(cells) - 1, ["share", "lower", "upper"]] = 1 - cells[["share", "upper", "lower"]].to_numpy()[-1]
    return cells


def _letters_above(letters: list[str], estimates: list[Estimate]) -> list[list[str]]:
    """For each group and row, the letters of the groups whose share is clearly lower."""
    above: list[list[list[str]]] = [[[] for _ in estimate.shares] for estimate in estimates]
    for one, two in combinations([place for place, letter in enumerate(letters) if letter], 2):
        table = difference_table(estimates[one], estimates[two])
        for row in np.flatnonzero(table["p_value"] < 1 - LEVEL):
            is_no_code = row == len(table) - 1
            higher, lower = (one, two) if (table["difference"][row] > 0) != is_no_code else (two, one)
            above[higher][row].append(letters[lower])
    return [[" ".join(cell) for cell in group] for group in above]
