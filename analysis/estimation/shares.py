"""Tables of population shares, their differences and tests. `Fit` explains the arguments."""

from collections.abc import Sequence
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
)
from surveytopics.analysis.estimation.groups import (
    Columns,
    Description,
    Grouping,
    describe,
    described_estimates,
    grouping,
    level_estimates,
    names_in,
)
from surveytopics.analysis.estimation.measures import Measure, beside
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed


def shares(measure: Measure, by: Columns | Grouping | None = None, estimator: str = "auto") -> pd.DataFrame:
    """By groups, the levels are stacked under `variable` and `level`, and each grouping column appears too."""
    if by is None:
        return group_shares(measure, {}, estimator).drop(columns="group")
    measure = measure.across(names_in(by))
    groups = grouping(measure.base, by)

    def repeated(values: Sequence[object]) -> np.ndarray:
        return np.repeat(np.array(values, dtype=object), len(measure.keys))

    table = measure.table(*level_estimates(measure, groups, estimator, to_compare=False))
    table.insert(0, "level", repeated([", ".join(level) for level in groups.levels]))
    table.insert(0, "variable", " × ".join(groups.names))
    table["answer_rate"] = np.repeat([measure.base.answer_rate(members) for members in groups], len(measure.keys))
    own = {name: repeated(levels) for name, *levels in zip(groups.names, *groups.levels, strict=True)}
    return measure.described(table.assign(**{name: levels for name, levels in own.items() if name not in table}))


def group_shares(measure: Measure, group: Description, estimator: str = "auto") -> pd.DataFrame:
    measure, everyone = measure.across(group), not group and estimator == "auto"
    table = measure.table(measure.overall if everyone else described_estimates(measure, [group], estimator)[0])
    table.insert(0, "group", describe(group))
    return measure.described(table)


def compare(
    measure: Measure, first: Description, second: Description, estimator: str = "auto", adjust: str | None = None
) -> pd.DataFrame:
    measure = measure.across([*first, *second])
    one, two = described_estimates(measure, [first, second], estimator)
    return differences(measure, [(describe(first), one, describe(second), two)], adjust)


def pairwise(measure: Measure, by: Columns, estimator: str = "auto", adjust: str | None = None) -> pd.DataFrame:
    measure = measure.across(names_in(by))
    groups = grouping(measure.base, by)
    advice = "Combine them, or compare two at a time."
    limits.refuse_beyond(limits.MAX_PAIRED_GROUPS, len(groups.levels), "groups to compare in pairs", advice)
    named = _known_levels(measure, groups, estimator)
    return differences(measure, [(*one, *two) for one, two in combinations(named, 2)], adjust)


def differences(
    measure: Measure,
    pairs: Sequence[tuple[str, Estimate, str, Estimate]],
    adjust: str | None = None,
    *,
    independent: bool = False,
    bias: np.ndarray | float = 0,
) -> pd.DataFrame:
    """Each pair's first shares less its second, with each side's own interval too."""
    comparisons, tables = len(pairs) * len(measure.keys) if adjust else 1, []
    for name_1, one, name_2, two in pairs:
        table = difference_table(one, two, independent=independent, comparisons=comparisons, bias=bias)
        tables.append(beside(measure.keys, table).assign(group_1=name_1, group_2=name_2))
    table = pd.concat(tables, ignore_index=True)
    if adjust:
        table["p_value"] = adjust_p_values(table["p_value"].to_numpy(), adjust)
    return measure.described(table.assign(adjustment=adjust or "none"))


def homogeneity_test(measure: Measure, by: Columns | Grouping) -> pd.DataFrame:
    """Direct estimates are tested even in a hierarchical fit, whose priors would pull the groups together.

    Levels with few people are left out if two others remain, since their noise would drown the rest.
    """
    measure = measure.across(names_in(by))
    groups = grouping(measure.base, by)
    levels = dict(_known_levels(measure, groups, "direct"))
    small = [level for level, estimate in levels.items() if estimate.kish_size < FEWEST_PEOPLE]
    left_out = small if len(levels) - len(small) >= 2 else []
    estimates = [estimate for level, estimate in levels.items() if level not in left_out]
    df = np.inf if measure.base.intervals == "posterior" else measure.overall.df
    together = pd.DataFrame({"topic": pd.array([None], "Int64"), "label": "all topics"})
    table = beside(pd.concat([together, measure.keys], ignore_index=True), homogeneity_table(estimates, df))
    table.insert(0, "variable", " × ".join(groups.names))
    flag = "few people" if small and not left_out else ""
    return measure.described(table.assign(levels=len(estimates), left_out="; ".join(left_out), flag=flag))


def weight_effects(measure: Measure) -> pd.DataFrame:
    """Weighted less unweighted shares under the same topics, with a paired interval."""
    base = measure.base
    is_known = base.weighted and not measure.overall.from_draws
    weighted = measure.overall if is_known else measure.estimate(base.survey_weights)
    return differences(measure, [("weighted", weighted, "unweighted", measure.estimate(np.ones(len(base.rows))))])


def _known_levels(measure: Measure, groups: Grouping, estimator: str) -> list[tuple[str, Estimate]]:
    """Comparisons leave out the people whose group is unknown."""
    pairs = zip(groups.levels, level_estimates(measure, groups, estimator), strict=True)
    named = [(", ".join(level), estimate) for level, estimate in pairs if MISSING not in level and estimate.weight]
    if len(named) < 2:
        raise InputError(f"{listed(groups.names)} has fewer than two levels among those who answered.")
    return named
