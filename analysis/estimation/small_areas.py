"""Shares for the levels of a random effect, poststratified to a population table if there is one."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.area_tallies import AreaCodes
from surveytopics.analysis.estimation.corrected_measures import CorrectedMentions
from surveytopics.analysis.estimation.covariates import MISSING, as_levels
from surveytopics.analysis.estimation.hierarchy import Group
from surveytopics.analysis.estimation.measures import Base, Measure
from surveytopics.analysis.estimation.shares import shares
from surveytopics.preprocess.covariates import read_covariate
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_amounts, find_column, fold, listed, name_rows
from surveytopics.preprocess.files.table import Table

if TYPE_CHECKING:
    import pymc as pm


def small_areas(
    measure: Measure, area: str, population: pd.DataFrame | None = None, count: str = "count"
) -> pd.DataFrame:
    """`population` has a row for each combination of the model's covariates, and its size in the column `count`."""
    base, name = measure.base, _random_effect(measure.base, area)
    assert base.covariates is not None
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


def corrected_model(measure: Measure, area: str) -> "pm.Model":
    """Of the measure's corrected codes or sums. Its nets are left out, since they would count their codes again."""
    from surveytopics.models.logit.checked import checked_areas

    base, name = measure.base, _random_effect(measure.base, area)
    if not isinstance(measure, CorrectedMentions) or not measure.are_corrected.any():
        raise InputError("This model needs a person's codes of a random sample. Add them with `with_check`.")
    is_kept = measure.are_corrected & (measure.keys.get("kind", "code") == "code")
    tallies = AreaCodes.of(base, measure.check.correction(measure.parts[1:, is_kept])).tallies()
    areas = as_levels(base.covariate(name))
    mix = pd.crosstab(areas, tallies.regressors.cells, base.sample.weights, aggfunc="sum", normalize="index")
    return checked_areas(tallies, list(measure.keys["label"][is_kept]), list(mix.index), mix.to_numpy())


def _random_effect(base: Base, area: str) -> str:
    name = str(base.respondents.covariate(area).name)
    if base.covariates is None or name not in base.covariates.random:
        raise InputError(
            f"Small-area estimates need {name!r} as a random effect, as in HierarchicalMoU(random=[{name!r}])."
        )
    return name
