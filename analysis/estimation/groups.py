"""From the groups that users name to their estimates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.covariates import MISSING, as_levels
from surveytopics.analysis.estimation.estimate import Estimate, of_nobody
from surveytopics.analysis.estimation.hierarchy import Group
from surveytopics.analysis.estimation.measures import Base, Measure
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError, require_choice
from surveytopics.preprocess.files.columns import as_list, cell_text, fold, listed

type Description = Mapping[str, Any]  # a value or a list of values for each column
type Columns = str | Sequence[str]

_KEPT_DEVIATIONS = 50_000_000


@dataclass(frozen=True, eq=False)
class Grouping:
    """The combinations of levels that occur among the people of the population, whether or not any answered."""

    names: list[str]
    levels: list[tuple[str, ...]]
    of_row: np.ndarray  # (input rows,), -1 where the combination is outside the population
    cells: np.ndarray  # `of_row`, before any levels were pooled or left out

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.of_row == position for position in range(len(self.levels)))

    def only(self, positions: Sequence[int]) -> "Grouping":
        """With these levels alone, in this order."""
        of_row = pd.Index(positions).get_indexer(self.of_row)
        return Grouping(self.names, [self.levels[position] for position in positions], of_row, self.cells)


def is_cut(base: Base, name: str) -> bool:
    """Whether a column is a measurement, whose levels are its quarters."""
    column = base.respondents.covariate(name)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    has_slope = base.covariates is not None and column.name in base.covariates.scales
    return has_slope or bool((column.dropna() % 1 != 0).any() and column.nunique() > 20)


def level_column(base: Base, name: str) -> pd.Series:
    """A column's levels for every input row."""
    column = base.respondents.covariate(name)
    if is_cut(base, name):
        quarter = pd.qcut(column, 4, labels=False, duplicates="drop")
        ends = column.groupby(quarter).agg(["min", "max"])
        for digits in (6, 12, 17):  # as many as tell the quarters apart
            labels = [f"{low:.{digits}g} to {high:.{digits}g}" for low, high in ends.to_numpy()]
            if len(set(labels)) == len(labels):
                break
        codes = quarter.map({code: place for place, code in enumerate(ends.index)}).fillna(-1).astype(int)
        column = pd.Series(pd.Categorical.from_codes(codes, labels), name=column.name)
    return as_levels(column)


def names_in(by: Columns | Grouping) -> list[str]:
    return by.names if isinstance(by, Grouping) else as_list(by)


def grouping(base: Base, by: Columns | Grouping) -> Grouping:
    if isinstance(by, Grouping):
        return by
    columns = [level_column(base, name) for name in as_list(by)]
    if not columns:
        raise InputError("Name at least one column to group by.")
    table = pd.DataFrame({place: column.cat.codes for place, column in enumerate(columns)})
    codes, eligible = table.groupby(list(table)).ngroup().to_numpy(), np.flatnonzero(base.respondents.eligible)
    present, first = np.unique(codes[eligible], return_index=True)
    limits.refuse_beyond(limits.MAX_LEVELS, len(present), "groups", "Cross fewer variables.")
    labels = [column.iloc[eligible[first]].tolist() for column in columns]
    of_row = np.where(np.isin(codes, present), np.searchsorted(present, codes), -1)
    return Grouping([str(column.name) for column in columns], list(zip(*labels, strict=True)), of_row, of_row)


def uses_model(measure: Measure, names: Sequence[str], estimator: str) -> bool:
    """By default the model answers for its own covariates, and the sample directly for any others.

    With a check it answers only for areas, where a corrected estimate of their own would be noise.
    """
    require_choice("estimator", estimator, ("auto", "direct", "model"))
    covariates = [] if measure.base.covariates is None else measure.base.covariates.columns
    outside = [name for name in names if name not in covariates]
    if estimator == "model" and (outside or not covariates):
        raise InputError(f"Model estimates need {listed(outside) or 'covariates'} among the fixed or random effects.")
    is_preferred = measure.prefers_model or (_names_area(measure.base, names) and bool(measure.are_corrected.any()))
    return estimator == "model" or (estimator == "auto" and is_preferred and bool(names) and not outside)


def level_estimates(measure: Measure, groups: Grouping, estimator: str, *, to_compare: bool = True) -> list[Estimate]:
    """Unless they are `to_compare`, very many direct estimates keep only their standard errors, to save memory."""
    base, from_model = measure.base, uses_model(measure, groups.names, estimator)
    size = 0 if from_model else len(groups.levels) * measure.overall.deviations.size
    if to_compare:
        advice = "Combine the groups, or compare two at a time."
        limits.refuse_beyond(limits.MAX_COMPARED_DEVIATIONS, size, "groups times topics times sampling units", advice)
    are_apart = not to_compare and size > _KEPT_DEVIATIONS
    if (key := (tuple(groups.names), tuple(groups.levels), from_model, are_apart)) in measure.known_levels:
        return measure.known_levels[key]
    level_of_answer = groups.of_row[base.rows]
    answered = np.isin(np.arange(len(groups.levels)), level_of_answer)
    if from_model:
        members = (level_of_answer == level for level in np.flatnonzero(answered))
        described = [sampled_group(base, chosen, chosen, {}) for chosen in members]
        found = measure.model_estimates(described, small_area=_names_area(base, groups.names))
    else:
        direct = measure.group_estimates(level_of_answer, np.flatnonzero(answered).tolist(), groups.cells[base.rows])
        found = [estimate.apart() if are_apart else estimate for estimate in direct]
    nobody, each = of_nobody(found[0]), iter(found)
    estimates = [next(each) if has_answers else nobody for has_answers in answered]
    if len(groups.names) == 1 and groups.names[0] in base.group_columns:
        measure.known_levels[key] = estimates
    return estimates


def described_estimates(measure: Measure, descriptions: Sequence[Description], estimator: str) -> list[Estimate]:
    """Estimates on one footing, so that they can be compared."""
    base = measure.base
    conditions = [_conditions(base, description) for description in descriptions]
    names = list(dict.fromkeys(name for condition in conditions for name in condition))
    if uses_model(measure, names, estimator):
        groups = [_model_group(base, condition) for condition in conditions]
        return measure.model_estimates(groups, small_area=_names_area(base, names))
    return [_direct_estimate(measure, each) for each in conditions]


def _direct_estimate(measure: Measure, conditions: Mapping[str, list[Any]]) -> Estimate:
    """The group is estimated beside the columns' other levels, so that it has the shares of a table by them."""
    base, members = measure.base, _members(measure.base, conditions, required=True)
    cells = pd.DataFrame({"members": members})
    for place, (name, wanted) in enumerate(conditions.items()):
        if len(wanted) == 1 and not is_cut(base, name):
            cells[place] = base.covariate(name)
    cell_of_answer = cells.groupby(list(cells), dropna=False).ngroup().to_numpy()
    if cell_of_answer.max() >= limits.MAX_LEVELS:
        cell_of_answer = members.astype(int)
    return next(measure.group_estimates(members.astype(int), [1], cell_of_answer))


def describe(description: Description) -> str:
    values = (" or ".join(map(cell_text, as_list(wanted))) for wanted in description.values())
    return ", ".join(f"{name} {value}" for name, value in zip(description, values, strict=True)) or "everyone"


def _names_area(base: Base, names: Sequence[str]) -> bool:
    return base.covariates is not None and bool(set(names) & set(base.covariates.random))


def _conditions(base: Base, description: Description) -> dict[str, list[Any]]:
    if not isinstance(description, Mapping):
        raise InputError(f"Describe a group as a dictionary such as {{'gender': 'Woman'}}, not as {description!r}.")
    return {str(base.respondents.covariate(name).name): as_list(wanted) for name, wanted in description.items()}


def _members(base: Base, conditions: Mapping[str, list[Any]], *, required: bool = False) -> np.ndarray:
    members = np.ones(len(base.rows), bool)
    for name, wanted in conditions.items():
        column, texts = base.covariate(name), [MISSING if pd.isna(value) else cell_text(value) for value in wanted]
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = as_levels(column)
            levels = {fold(level): level for level in column.cat.categories}
            if required and (unknown := [text for text in texts if fold(text) not in levels]):
                raise InputError(
                    f"Nobody who answered has {listed(unknown)} in {name!r}. It has {listed(levels.values(), 20)}."
                )
            members &= column.isin([levels.get(fold(text)) for text in texts]).to_numpy()
        else:
            numbers = pd.to_numeric(pd.Series(texts), errors="coerce").dropna()
            members &= (column.isin(numbers) | (column.isna() & (MISSING in texts))).to_numpy()
    if required and not members.any():
        raise InputError(
            f"Nobody who answered is in the group {describe(conditions)}. A hierarchical model can estimate it."
        )
    return members


def _model_group(base: Base, conditions: Mapping[str, list[Any]]) -> Group:
    """Covariates that the description leaves open are averaged over the group's own members.

    If it has none, they are averaged over those who match its fixed effects, or failing that over everyone.
    """
    assert base.covariates is not None
    members, random = _members(base, conditions), base.covariates.random
    single = {name: wanted[0] for name, wanted in conditions.items() if len(wanted) == 1}
    several = {name: wanted for name, wanted in conditions.items() if name not in single}
    _members(base, several, required=True)
    fixed = {name: wanted for name, wanted in conditions.items() if name not in random or name in several}
    stand_ins = next(rows for rows in (members, _members(base, fixed), _members(base, several)) if rows.any())
    return sampled_group(base, members, stand_ins, single)


def sampled_group(base: Base, members: np.ndarray, stand_ins: np.ndarray, values: Mapping[str, Any]) -> Group:
    rows = np.flatnonzero(stand_ins)
    columns = {
        name: pd.Series(values[name], index=rows, name=name) if name in values else column.iloc[rows]
        for name, column in base.model_columns.items()
    }
    return Group(columns, base.sample.weights[rows], members, rows)
