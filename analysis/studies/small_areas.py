"""Whether the hierarchical model's estimates for areas beat the simpler ones, and how often their intervals hold."""

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.shares import shares
from surveytopics.analysis.estimation.small_areas import small_areas
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.studies.coverage import fit, match_truth, repeat
from surveytopics.analysis.studies.population import SHARES, STRATA, draw_sample, population, true_shares

AREA_SD = 0.3
PER_PSU = 5
# PSUs sampled in each area, which give about 10, 25 and 100 answers.
AREA_SIZES = {"about 10": 2, "about 25": 6, "about 100": 22}
_SIZE_OF_AREA = np.repeat(list(AREA_SIZES), [16, 14, STRATA - 30])


def small_area_study(samples: int = 200, seed: int = 0) -> pd.DataFrame:
    """RMSE of each estimator, and coverage where it has an interval, by the size of the area's sample."""
    errors = repeat(_one_sample, samples, seed)
    errors = pd.concat([errors, errors.assign(size="all")])
    table = errors.groupby(["size", "estimator"], sort=False).agg(
        rmse=("squared", "mean"), coverage=("covered", "mean")
    )
    return table.assign(rmse=np.sqrt(table["rmse"])).reset_index()


def _one_sample(seed: int) -> pd.DataFrame:
    people = population(AREA_SD)
    drawn = draw_sample(people, seed, np.array([AREA_SIZES[size] for size in _SIZE_OF_AREA]), PER_PSU)
    census = people.groupby(["stratum", "group"]).size().rename_axis(["area", "group"])
    model = fit(Settings(len(SHARES), fixed=["group"], random=["area"]), drawn.survey, seed)
    demographic = fit(Settings(len(SHARES), fixed=["group"]), drawn.survey, seed)
    positions, truth = match_truth(model, drawn)[0], true_shares(people, "stratum").to_numpy()

    def by_area(table: pd.DataFrame) -> list[np.ndarray]:
        table = table.assign(area=table["level"].astype(int))
        wide = (table.pivot(index="area", columns="topic", values=name) for name in ("share", "lower", "upper"))
        return [values.reindex(range(STRATA)).to_numpy()[:, positions] for values in wide]

    sizes = census.unstack(fill_value=0)
    group_shares = shares(demographic, "group").pivot(index="level", columns="topic", values="share").loc[sizes.columns]
    estimates = {
        "hierarchical model": by_area(small_areas(model, "area", census.reset_index(name="count"))),
        "direct": by_area(shares(model, "area", estimator="direct")),
        "national mean": [model.overall.shares[positions]],
        "demographics only": [(sizes.div(sizes.sum(axis=1), axis=0) @ group_shares).to_numpy()[:, positions]],
    }
    tables = []
    for name, (share, *bounds) in estimates.items():
        covered = ((bounds[0] <= truth) & (truth <= bounds[1])).mean(axis=1) if bounds else np.nan
        columns = {"size": _SIZE_OF_AREA, "estimator": name, "squared": ((share - truth) ** 2).mean(axis=1)}
        tables.append(pd.DataFrame(columns | {"covered": covered}).dropna(subset="squared"))
    return pd.concat(tables)
