"""How often 95% intervals hold the truth, when every sample starts from raw text."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from surveytopics.analysis.estimation import shares
from surveytopics.analysis.fitting import fit_answers, prepare
from surveytopics.analysis.result import Result
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.stages import Stages
from surveytopics.analysis.studies.population import SHARES, Drawn, draw_sample, population, true_shares
from surveytopics.models.parallel import run_tasks
from surveytopics.preprocess.survey import Survey

_CELL = ["intervals", "quantity", "group", "topic"]


def fit(settings: Settings, survey: Survey, seed: int) -> Result:
    return fit_answers(settings, *prepare(settings, survey, Stages()), seed, Stages())


def match_truth(result: Result, drawn: Drawn) -> tuple[np.ndarray, bool]:
    """The position of the fitted topic for each true one, and whether each is mostly made of its true topic."""
    first = int(result.topics.has_other)
    truth = np.eye(len(SHARES))[drawn.topics[result.respondents.modelled]]
    together = (truth * result.weights[:, None]).T @ result.probabilities[:, first:]
    rows, positions = linear_sum_assignment(together, maximize=True)
    return positions + first, bool((together[rows, positions] > together.sum(axis=0)[positions] / 2).all())


def coverage_study(settings: Settings, samples: int = 1000, seed: int = 0) -> pd.DataFrame:
    """One row per sample and cell. A sample in which a topic was not found counts like any other."""
    return repeat(partial(_synthetic_sample, replace(settings, topics=len(SHARES))), samples, seed)


def codebook_study(
    survey: Survey, by: str, samples: int = 1000, respondents: int = 1500, seed: int = 0
) -> pd.DataFrame:
    """Real answers as the population: its codebook is applied to samples, whose target is its shares in the whole file.

    People are drawn with replacement, and those of every other topic at three times the rate of the rest.
    """
    whole = fit(Settings(weighted=False), survey, seed)
    frame = pd.DataFrame({"text": whole.respondents.main_text, "group": survey.covariate(by)}).iloc[
        whole.respondents.modelled
    ]
    rates = np.where(whole.probabilities.argmax(axis=1) % 2, 3.0, 1.0)
    truth = (
        shares.shares(whole, by)
        .pivot(index="level", columns="label", values="share")
        .drop(index="(missing)", errors="ignore")
    )
    truth.loc["everyone"] = pd.Series(whole.overall.shares, whole.topics.labels)
    sample = partial(
        _real_sample, Settings(codebook=whole.topics.codebook), frame.assign(weight=1 / rates), truth, respondents
    )
    return repeat(sample, samples, seed)


def cells(study: pd.DataFrame) -> pd.DataFrame:
    """Coverage, bias and width of each cell, and how often it was flagged."""
    scored = study.assign(
        coverage=study["truth"].between(study["lower"] - 1e-12, study["upper"] + 1e-12),
        bias=study["estimate"] - study["truth"],
        width=study["upper"] - study["lower"],
    )
    return scored.groupby(_CELL)[["truth", "coverage", "bias", "width", "flagged", "failed"]].mean().reset_index()


def summarise(study: pd.DataFrame) -> pd.DataFrame:
    """Means over the cells. A cell counts as unflagged if it was so in most samples."""
    table = cells(study)
    table = table.assign(bias=table["bias"].abs(), unflagged=table["coverage"].where(table["flagged"] < 0.5))
    return (
        table.groupby(["intervals", "quantity"])
        .agg(
            coverage=("coverage", "mean"),
            unflagged_coverage=("unflagged", "mean"),
            lowest_unflagged=("unflagged", "min"),
            absolute_bias=("bias", "mean"),
            width=("width", "mean"),
            failed_fits=("failed", "mean"),
        )
        .reset_index()
    )


def repeat(sample: Callable[[int], pd.DataFrame], samples: int, seed: int) -> pd.DataFrame:
    seeds = np.random.SeedSequence(seed).generate_state(samples).tolist()
    return pd.concat(run_tasks(sample, seeds, processes=True), ignore_index=True)


def _synthetic_sample(settings: Settings, seed: int) -> pd.DataFrame:
    drawn = draw_sample(population(), seed)
    result = fit(settings, drawn.survey, seed)
    positions, found = match_truth(result, drawn)
    return _score(result, _synthetic_truth(), positions).assign(failed=not found)


@cache
def _synthetic_truth() -> pd.DataFrame:
    return pd.concat([true_shares(population(), "group"), true_shares(population()).set_axis(["everyone"])])


def _real_sample(
    settings: Settings, frame: pd.DataFrame, truth: pd.DataFrame, respondents: int, seed: int
) -> pd.DataFrame:
    sample = frame.sample(respondents, replace=True, weights=1 / frame["weight"], random_state=seed)
    result = fit(settings, Survey(sample, "text", weight="weight"), seed)
    positions = np.array([result.topics.labels.index(label) for label in truth.columns])
    return _score(result, truth, positions).assign(failed=not result.diagnostics["converged"])


def _score(result: Result, truth: pd.DataFrame, positions: np.ndarray) -> pd.DataFrame:
    """`truth` has a row for "everyone" and for each level of `group`, and a column for each topic of `positions`."""
    groups, tables = list(truth.index.drop("everyone")), []
    for intervals in ("design", "posterior"):
        fitted = replace(result, by=("group",), settings=replace(result.settings, intervals=intervals))
        by_group, pairs = (
            shares.shares(fitted, "group"),
            shares.pairwise(fitted, "group").rename(columns={"difference": "share"}),
        )
        found = [("overall shares", "everyone", shares.shares(fitted), truth.loc["everyone"])]
        found += [("group shares", group, by_group[by_group["level"] == group], truth.loc[group]) for group in groups]
        for one, two in combinations(groups, 2):
            table = pairs[(pairs["group_1"] == one) & (pairs["group_2"] == two)]
            found.append(("group differences", f"{one} - {two}", table, truth.loc[one] - truth.loc[two]))
        for quantity, group, table, true in found:
            table = table.iloc[positions]
            columns = {
                "intervals": intervals,
                "quantity": quantity,
                "group": group,
                "topic": truth.columns,
                "truth": true.to_numpy(),
            }
            estimates = {
                "estimate": table["share"],
                "lower": table["lower"],
                "upper": table["upper"],
                "flagged": table["flag"] != "",
            }
            tables.append(pd.DataFrame(columns | {name: values.to_numpy() for name, values in estimates.items()}))
    return pd.concat(tables)
