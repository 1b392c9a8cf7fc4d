"""Shares for the levels of a random effect, poststratified to a population table if there is one."""

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.covariates import MISSING, as_levels
from surveytopics.analysis.estimation.hierarchy import Group
from surveytopics.analysis.estimation.measures import Measure
from surveytopics.analysis.estimation.shares import shares
from surveytopics.preprocess.covariates import read_covariate
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_amounts, find_column, fold, listed, name_rows
from surveytopics.preprocess.files.table import Table


def small_areas(
    measure: Measure, area: str, population: pd.DataFrame | None = None, count: str = "count"
) -> pd.DataFrame:
    """`population` has a row for each combination of the model's covariates, and its size in the column `count`."""
    base = measure.base
    name = str(base.respondents.covariate(area).name)
    if base.covariates is None or name not in base.covariates.random:
        raise InputError(
            f"Small-area estimates need {name!r} as a random effect, as in HierarchicalMoU(random=[{name!r}])."
        )
    if population is None:
        table = shares(measure, name, "model")
        return measure.described(table[table["level"] != MISSING])

    population = Table.from_frame(population).frame
    *given, counts = (
        population[find_column(population.columns, each, "population column")]
        for each in (*base.covariates.columns, count)
    )
    columns = {
        name: read_covariate(column, {}).values for name, column in zip(base.covariates.columns, given, strict=True)
    }
    sizes = as_amounts(counts, "count", None, optional=np.zeros(len(population), bool))
    for covariate, column in columns.items():
        if column.isna().any():
            raise InputError(f"The population table has no {covariate!r} in {name_rows(column.isna().to_numpy())}.")

    areas, sampled = as_levels(columns[name]), as_levels(base.covariate(name))
    sampled_level = {fold(level): level for level in sampled.cat.categories}
    if not sampled_level.keys() & set(map(fold, areas.cat.categories)):
        raise InputError(
            f"No {name!r} of the population table ({listed(areas.cat.categories)}) is in the survey "
            f"({listed(sampled.cat.categories)}). Use the same names in both."
        )
    groups = {}
    for level in areas.cat.categories:
        if (rows := (areas == level).to_numpy() & (sizes > 0)).any():
            members = (sampled == sampled_level.get(fold(level))).to_numpy()
            groups[level] = Group(
                {covariate: column[rows] for covariate, column in columns.items()}, sizes[rows], members
            )
    estimates = measure.model_estimates(list(groups.values()), small_area=True)
    names = pd.DataFrame({"variable": name, "level": pd.Index(list(groups)).repeat(len(measure.keys))})
    return measure.described(pd.concat([names, measure.table(*estimates)], axis=1))
