"""From the groups that users name to their estimates."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.covariates import MISSING, as_levels
from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.hierarchy import Group
from surveytopics.analysis.result import Result
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import cell_text, fold, listed

type Description = Mapping[str, Any]  # a value or a list of values for each column
type Columns = str | Sequence[str]


@dataclass(frozen=True, eq=False)
class Grouping:
    """The combinations of levels that occur among the answers."""

    names: list[str]
    levels: list[tuple[str, ...]]
    of_row: np.ndarray  # (input rows,), -1 where the combination has no answer

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.of_row == position for position in range(len(self.levels)))


def level_column(result: Result, name: str) -> pd.Series:
    """A column's levels for every input row. Measurements are cut at their quartiles."""
    column = result.respondents.covariate(name)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        slope = result.regression is not None and column.name in result.regression.coding.scales
        if slope or ((column.dropna() % 1 != 0).any() and column.nunique() > 20):
            quarter = pd.qcut(column, 4, labels=False, duplicates="drop")
            ends = column.groupby(quarter).agg(["min", "max"])
            labels = [f"{low:.6g} to {high:.6g}" for low, high in ends.to_numpy()]
            codes = quarter.map({code: place for place, code in enumerate(ends.index)}).fillna(-1).astype(int)
            column = pd.Series(pd.Categorical.from_codes(codes, labels), name=column.name)
    return as_levels(column)


def grouping(result: Result, by: Columns) -> Grouping:
    columns = [level_column(result, name) for name in ([by] if isinstance(by, str) else by)]
    if not columns:
        raise InputError("Name at least one column to group by.")
    sizes = [len(column.cat.categories) for column in columns]
    codes = np.ravel_multi_index([column.cat.codes for column in columns], sizes)
    present = np.unique(codes[result.respondents.modelled])
    limits.refuse_beyond(limits.MAX_LEVELS, len(present), "groups", "Cross fewer variables.")
    labels = [
        column.cat.categories[code] for column, code in zip(columns, np.unravel_index(present, sizes), strict=True)
    ]
    of_row = np.where(np.isin(codes, present), np.searchsorted(present, codes), -1)
    return Grouping([str(column.name) for column in columns], list(zip(*labels, strict=True)), of_row)


def uses_model(result: Result, names: Sequence[str], estimator: str) -> bool:
    """By default the model answers for its own covariates, and the sample directly for any others."""
    if estimator not in ("auto", "direct", "model"):
        raise InputError(f"The estimator is {estimator!r}, but must be 'auto', 'direct' or 'model'.")
    covariates = [] if result.regression is None else result.regression.coding.columns
    outside = [name for name in names if name not in covariates]
    if estimator == "model" and (outside or not covariates):
        raise InputError(f"Model estimates need {listed(outside) or 'covariates'} among the fixed or random effects.")
    return estimator == "model" or (estimator == "auto" and bool(names) and not outside)


def level_estimates(result: Result, groups: Grouping, estimator: str) -> list[Estimate]:
    """Those of the fit's own group columns are found once."""
    from_model = uses_model(result, groups.names, estimator)
    if len(groups.names) > 1 or groups.names[0] not in result.group_columns:
        return _level_estimates(result, groups, from_model)
    if (key := ("model" if from_model else "direct", *groups.names)) not in result.remembered:
        result.remembered[key] = _level_estimates(result, groups, from_model)
    return result.remembered[key]


def _level_estimates(result: Result, groups: Grouping, from_model: bool) -> list[Estimate]:
    members = [rows[result.respondents.modelled] for rows in groups]
    if not from_model:
        return [result.evidence.shares(result.weights * chosen) for chosen in members]
    described = [_sampled(result, chosen, chosen, {}) for chosen in members]
    return result.model_estimator.estimate(described, small_area=_names_area(result, groups.names))


def described_estimates(result: Result, descriptions: Sequence[Description], estimator: str) -> list[Estimate]:
    """Estimates on one footing, so that they can be compared."""
    conditions = [_conditions(result, description) for description in descriptions]
    names = list(dict.fromkeys(name for condition in conditions for name in condition))
    if uses_model(result, names, estimator):
        groups = [_model_group(result, condition) for condition in conditions]
        return result.model_estimator.estimate(groups, small_area=_names_area(result, names))
    return [
        result.evidence.shares(result.weights * _members(result, condition, required=True)) for condition in conditions
    ]


def describe(description: Description) -> str:
    values = (" or ".join(map(cell_text, _as_list(wanted))) for wanted in description.values())
    return ", ".join(f"{name} {value}" for name, value in zip(description, values, strict=True)) or "everyone"


def _names_area(result: Result, names: Sequence[str]) -> bool:
    return result.regression is not None and bool(set(names) & set(result.regression.coding.random))


def _as_list(wanted: Any) -> list[Any]:
    return list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]


def _conditions(result: Result, description: Description) -> dict[str, list[Any]]:
    if not isinstance(description, Mapping):
        raise InputError(f"Describe a group as a dictionary such as {{'gender': 'Woman'}}, not as {description!r}.")
    return {str(result.respondents.covariate(name).name): _as_list(wanted) for name, wanted in description.items()}


def _members(result: Result, conditions: Mapping[str, list[Any]], *, required: bool = False) -> np.ndarray:
    members = np.ones(len(result.weights), bool)
    for name, wanted in conditions.items():
        column, texts = result.covariate(name), [MISSING if pd.isna(value) else cell_text(value) for value in wanted]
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


def _model_group(result: Result, conditions: Mapping[str, list[Any]]) -> Group:
    """Covariates that the description leaves open are averaged over the group's own members.

    If it has none, they are averaged over those who match its fixed effects, or failing that over everyone.
    """
    assert result.regression is not None
    members, random = _members(result, conditions), result.regression.coding.random
    single = {name: wanted[0] for name, wanted in conditions.items() if len(wanted) == 1}
    several = {name: wanted for name, wanted in conditions.items() if name not in single}
    _members(result, several, required=True)
    fixed = {name: wanted for name, wanted in conditions.items() if name not in random or name in several}
    stand_ins = next(rows for rows in (members, _members(result, fixed), _members(result, several)) if rows.any())
    return _sampled(result, members, stand_ins, single)


def _sampled(result: Result, members: np.ndarray, stand_ins: np.ndarray, values: Mapping[str, Any]) -> Group:
    rows = np.flatnonzero(stand_ins)
    columns = {
        name: pd.Series(values[name], index=rows, name=name) if name in values else column.iloc[rows]
        for name, column in result.model_estimator.columns.items()
    }
    return Group(columns, result.weights[rows], members, rows)
