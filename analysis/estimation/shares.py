"""Tables of population shares. Each carries its population and weighted answer rate in `attrs`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.covariates import MISSING
from surveytopics.analysis.estimation.estimate import (
    FEWEST_PEOPLE,
    Estimate,
    adjust_p_values,
    difference_table,
    homogeneity_table,
    share_table,
)
from surveytopics.analysis.estimation.groups import (
    Columns,
    Description,
    Grouping,
    describe,
    described_estimates,
    grouping,
    level_estimates,
)
from surveytopics.analysis.result import Result
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import fold, listed

type Sums = Mapping[str, Sequence[int | str]]  # a label for each sum, and its topics by number or label


@dataclass(frozen=True, eq=False)
class Rows:
    """What a table's rows are about: the topics, or sums of them."""

    keys: pd.DataFrame  # topic and label
    matrix: np.ndarray

    def beside(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([self.keys, table], axis=1)

    def shares(self, *estimates: Estimate) -> pd.DataFrame:
        """The estimates' tables, one below the other."""
        keys = self.keys.iloc[np.tile(np.arange(len(self.keys)), len(estimates))].reset_index(drop=True)
        return pd.concat([keys, share_table(*(estimate.combine(self.matrix) for estimate in estimates))], axis=1)


def topic_rows(result: Result, sums: Sums | None = None) -> Rows:
    numbers, labels = result.topics.numbers, result.topics.labels
    if sums is None:
        return Rows(pd.DataFrame({"topic": numbers, "label": labels}), np.eye(len(numbers)))
    parts = [sorted({topic_position(result, topic) for topic in topics}) for topics in sums.values()]
    if not parts or not all(parts):
        raise InputError("Each sum needs at least one topic.")
    keys = pd.DataFrame({"topic": ["+".join(map(str, numbers[part])) for part in parts], "label": list(sums)})
    return Rows(keys, np.array([np.isin(np.arange(len(numbers)), part) for part in parts], dtype=float).T)


def topic_position(result: Result, topic: int | str) -> int:
    for position, (number, label) in enumerate(zip(result.topics.numbers, result.topics.labels, strict=True)):
        if fold(topic) in (str(number), fold(label)):
            return position
    known = (f"{number} {label}" for number, label in zip(result.topics.numbers, result.topics.labels, strict=True))
    raise InputError(f"There is no topic {topic!r}. The topics are {listed(known, 50)}.")


def answer_rate(result: Result, rows: np.ndarray | None = None) -> float:
    """The weighted share of the eligible people whose answer is modelled."""
    people = result.respondents
    weights = (people.design.weights if result.settings.weighted else 1.0) * people.eligible
    weights = weights if rows is None else weights * rows
    return float(weights[people.modelled].sum() / weights.sum())


def described(result: Result, table: pd.DataFrame) -> pd.DataFrame:
    about = result.respondents.about
    population = about["population"] if result.settings.weighted else "the respondents (unweighted)"
    rate, warning = answer_rate(result), "Synthetic data. " * about["synthetic"]
    table = table.reset_index(drop=True)
    table.attrs = {
        "population": population,
        "answer_rate": rate,
        "synthetic": about["synthetic"],
        "note": f"{warning}Shares of those who answered ({rate:.0%}) among {population}.",
    }
    return table


def by_level(result: Result, groups: Grouping, rows: Rows, estimates: Sequence[Estimate]) -> pd.DataFrame:
    """Each level's shares, stacked under `variable` and `level`, with each grouping variable's column too."""

    def repeated(values: Sequence[object]) -> np.ndarray:
        return np.repeat(np.array(values, dtype=object), len(rows.keys))

    names = {"variable": " × ".join(groups.names), "level": repeated([", ".join(level) for level in groups.levels])}
    rates = np.repeat([answer_rate(result, members) for members in groups], len(rows.keys))
    table = pd.concat([pd.DataFrame(names), rows.shares(*estimates).assign(answer_rate=rates)], axis=1)
    own = {
        name: repeated(levels) for name, *levels in zip(groups.names, *groups.levels, strict=True) if name not in table
    }
    return described(result, pd.concat([table, pd.DataFrame(own)], axis=1))


def shares(
    result: Result, by: Columns | None = None, *, sums: Sums | None = None, estimator: str = "auto"
) -> pd.DataFrame:
    if by is None:
        return group_shares(result, {}, sums=sums, estimator=estimator).drop(columns="group")
    rows, groups = topic_rows(result, sums), grouping(result, by)
    return by_level(result, groups, rows, level_estimates(result, groups, estimator))


def group_shares(
    result: Result, group: Description, *, sums: Sums | None = None, estimator: str = "auto"
) -> pd.DataFrame:
    estimate = (
        result.overall if not group and estimator == "auto" else described_estimates(result, [group], estimator)[0]
    )
    table = topic_rows(result, sums).shares(estimate)
    table.insert(0, "group", describe(group))
    return described(result, table)


def compare(
    result: Result,
    first: Description,
    second: Description,
    *,
    sums: Sums | None = None,
    estimator: str = "auto",
    adjust: str | None = None,
) -> pd.DataFrame:
    one, two = described_estimates(result, [first, second], estimator)
    return differences(result, [(describe(first), one, describe(second), two)], sums, adjust)


def pairwise(
    result: Result, by: Columns, *, sums: Sums | None = None, estimator: str = "auto", adjust: str | None = None
) -> pd.DataFrame:
    named = _known_levels(result, by, estimator)
    return differences(result, [(*one, *two) for one, two in combinations(named, 2)], sums, adjust)


def differences(
    result: Result,
    pairs: Sequence[tuple[str, Estimate, str, Estimate]],
    sums: Sums | None = None,
    adjust: str | None = None,
    *,
    independent: bool = False,
) -> pd.DataFrame:
    """Each pair's first shares less its second, with each side's own interval too."""
    rows = topic_rows(result, sums)
    comparisons = len(pairs) * len(rows.keys) if adjust else 1
    tables = []
    for name_1, one, name_2, two in pairs:
        sides = one.combine(rows.matrix), two.combine(rows.matrix)
        table = rows.beside(difference_table(*sides, independent=independent, comparisons=comparisons))
        tables.append(table.assign(group_1=name_1, group_2=name_2))
    table = pd.concat(tables, ignore_index=True)
    if adjust:
        table["p_value"] = adjust_p_values(table["p_value"].to_numpy(), adjust)
    return described(result, table.assign(adjustment=adjust or "none"))


def homogeneity_test(result: Result, by: Columns) -> pd.DataFrame:
    """Direct estimates are tested even in a hierarchical fit, whose priors would pull the groups together.

    Levels with few people are left out if two others remain, since their noise would drown the rest.
    """
    levels = dict(_known_levels(result, by, "direct"))
    small = [level for level, estimate in levels.items() if estimate.kish_size < FEWEST_PEOPLE]
    left_out = small if len(levels) - len(small) >= 2 else []
    estimates = [estimate for level, estimate in levels.items() if level not in left_out]
    df = np.inf if result.settings.intervals == "posterior" else result.overall.df
    keys = pd.DataFrame(
        {"topic": pd.array([None, *result.topics.numbers], "Int64"), "label": ["all topics", *result.topics.labels]}
    )
    table = pd.concat([keys, homogeneity_table(estimates, df)], axis=1)
    table.insert(0, "variable", " × ".join(grouping(result, by).names))
    flag = "few people" if small and not left_out else ""
    return described(result, table.assign(levels=len(estimates), left_out="; ".join(left_out), flag=flag))


def weight_effects(result: Result) -> pd.DataFrame:
    """Weighted less unweighted shares under the same topics, with a paired interval."""
    known = result.settings.weighted and not result.reports_draws
    weighted = result.overall if known else result.evidence.shares(result.respondents.weights(weighted=True))
    unweighted = result.evidence.shares(np.ones(len(result.weights)))
    return differences(result, [("weighted", weighted, "unweighted", unweighted)])


def _known_levels(result: Result, by: Columns, estimator: str) -> list[tuple[str, Estimate]]:
    """Comparisons leave out the people whose group is unknown."""
    groups = grouping(result, by)
    pairs = zip(groups.levels, level_estimates(result, groups, estimator), strict=True)
    named = [(", ".join(level), estimate) for level, estimate in pairs if MISSING not in level]
    if len(named) < 2:
        raise InputError(f"{listed(groups.names)} has fewer than two levels among those who answered.")
    return named
