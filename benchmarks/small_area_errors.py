"""Whether the hierarchical model's estimates for areas beat the simpler ones, and how often their intervals hold."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from interval_coverage import match_truth, repeat
from population import SHARES, STRATA, draw_sample, population, true_shares

import surveytopics as st

AREA_SD = 0.3
PER_PSU = 5
# PSUs sampled in each area, which give about 10, 25 and 100 answers.
AREA_SIZES = {"about 10": 2, "about 25": 6, "about 100": 22}
_SIZE_OF_AREA = np.repeat(list(AREA_SIZES), [16, 14, STRATA - 30])


def small_area_study(model: st.MoU, samples: int = 200, seed: int = 0) -> pd.DataFrame:
    """RMSE of each estimator, and coverage where it has an interval, by the size of the area's sample."""
    errors = repeat(
        partial(_one_sample, replace(model, language="en", topics=len(SHARES), fixed=["group"])), samples, seed
    )
    errors = pd.concat([errors, errors.assign(size="all")])
    table = errors.groupby(["size", "estimator"], sort=False).agg(
        rmse=("squared", "mean"), coverage=("covered", "mean")
    )
    return table.assign(rmse=np.sqrt(table["rmse"])).reset_index()


def _one_sample(model: st.MoU, seed: int) -> pd.DataFrame:
    people = population(AREA_SD)
    drawn = draw_sample(people, seed, np.array([AREA_SIZES[size] for size in _SIZE_OF_AREA]), PER_PSU)
    census = people.groupby(["stratum", "group"]).size().rename_axis(["area", "group"])
    hierarchical, demographic = replace(model, random=["area"]).fit(drawn.survey, seed), model.fit(drawn.survey, seed)
    labels, truth = match_truth(hierarchical, drawn.topics, drawn.weights)[0], true_shares(people, "stratum").to_numpy()

    def by_area(table: pd.DataFrame) -> list[np.ndarray]:
        table = table.assign(area=table["level"].astype(int))
        wide = (table.pivot(index="area", columns="label", values=name) for name in ("share", "lower", "upper"))
        return [values.reindex(range(STRATA))[labels].to_numpy() for values in wide]

    sizes = census.unstack(fill_value=0)
    group_shares = demographic.shares("group").pivot(index="level", columns="label", values="share").loc[sizes.columns]
    estimates = {
        "hierarchical model": by_area(hierarchical.small_areas("area", census.reset_index(name="count"))),
        "direct": by_area(hierarchical.shares("area", estimator="direct")),
        "national mean": [hierarchical.shares().set_index("label")["share"][labels].to_numpy()],
        "demographics only": [(sizes.div(sizes.sum(axis=1), axis=0) @ group_shares)[labels].to_numpy()],
    }
    tables = []
    for name, (share, *bounds) in estimates.items():
        covered = ((bounds[0] <= truth) & (truth <= bounds[1])).mean(axis=1) if bounds else np.nan
        columns = {"size": _SIZE_OF_AREA, "estimator": name, "squared": ((share - truth) ** 2).mean(axis=1)}
        tables.append(pd.DataFrame(columns | {"covered": covered}).dropna(subset="squared"))
    return pd.concat(tables)
