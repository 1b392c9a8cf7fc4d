"""How often 95% intervals hold the truth, when every sample starts from raw text.

Each study takes any model, and gives one row per sample and cell. A sample in which a topic was not found counts like
any other. `measure` is "shares" (of main topics) or "mentions".
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from population import SHARES, draw_sample, population, true_shares
from scipy.optimize import linear_sum_assignment

import surveytopics as st

EVERYONE = "everyone"
_CELL = ["intervals", "quantity", "group", "topic"]


def synthetic_study(model: st.MoU, samples: int = 1000, seed: int = 0, measure: str = "shares") -> pd.DataFrame:
    """The population of `population.py`. Its words are made up, and each answer mentions just one topic."""
    return repeat(partial(_synthetic_sample, replace(model, language="en", topics=len(SHARES)), measure), samples, seed)


def demo_study(model: st.MoU, samples: int = 1000, seed: int = 0) -> pd.DataFrame:
    """The demo's synthetic population, by party. It answers in English, so it suits sentence encoders too."""
    return repeat(partial(_demo_sample, replace(model, topics=len(_demo_truth().columns))), samples, seed)


def real_answers_study(
    model: st.MoU,
    answers: pd.DataFrame,
    samples: int = 1000,
    seed: int = 0,
    measure: str = "shares",
    size: int = 1500,
    *,
    afresh: bool = False,
) -> pd.DataFrame:
    """`answers`, with the columns text and group, are the population. The target is a codebook's shares in all of them.

    That codebook is the whole file's, or with `afresh` the one that each sample finds. People are drawn with
    replacement, and those of every other topic at three times the rate of the rest.
    """
    whole = model.fit(st.Survey(answers, "text"))
    topics = whole.answers()["topic"].set_axis(answers.index).dropna()
    people = answers.loc[topics.index].assign(weight=np.where(topics % 2, 1 / 3, 1))
    if afresh:
        return repeat(partial(_own_topics_sample, model, measure, people, size), samples, seed)
    applied = replace(model, topics="auto", codebook=whole.codebook)
    return repeat(partial(_real_sample, applied, measure, people, _shares_in(whole, measure), size), samples, seed)


def waves_study(model: st.MoU, answers: pd.DataFrame, samples: int = 1000, seed: int = 0) -> pd.DataFrame:
    """Two random halves of `answers` stand for two waves, so every true change is 0. Topics are found in the first."""
    return repeat(partial(_two_waves, model, answers), samples, seed)


def match_truth(fit: st.Fit, true_topics: np.ndarray, weights: pd.Series) -> tuple[pd.Series, bool]:
    """The label of the fitted topic for each true one, and whether each is mostly made of its true topic."""
    answers = fit.answers().assign(truth=true_topics, weight=np.asarray(weights)).query("topic > 0")
    together = answers.pivot_table("weight", "truth", "label", "sum", fill_value=0)
    together = together.reindex(columns=fit.shares().query("topic > 0")["label"], fill_value=0)
    named = together.drop(index="other", errors="ignore")
    rows, columns = linear_sum_assignment(named, maximize=True)
    found = (named.to_numpy()[rows, columns] > together.sum().to_numpy()[columns] / 2).all()
    return pd.Series(named.columns[columns], named.index[rows]), bool(found)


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
    """The samples run on the workers of `using_workers`, or without it in turn."""
    seeds = np.random.SeedSequence(seed).generate_state(samples).tolist()
    return pd.concat(Parallel()(delayed(sample)(each) for each in seeds), ignore_index=True)


def _synthetic_sample(model: st.MoU, measure: str, seed: int) -> pd.DataFrame:
    drawn = draw_sample(population(), seed)
    fit = model.fit(drawn.survey, seed)
    labels, found = match_truth(fit, drawn.topics, drawn.weights)
    return _score(fit, measure, _synthetic_truth(), labels).assign(failed=not found)


@cache
def _synthetic_truth() -> pd.DataFrame:
    return pd.concat([true_shares(population(), "group"), true_shares(population()).set_axis([EVERYONE])])


def _demo_sample(model: st.MoU, seed: int) -> pd.DataFrame:
    frame = st.synthetic_survey(seed).frame.rename(columns={"party": "group"})
    fit = model.fit(st.Survey(frame, "text", weight="weight", strata="stratum", psu="psu"), seed)
    labels, found = match_truth(fit, frame["true_theme"].to_numpy(), frame["weight"])
    return _score(fit, "shares", _demo_truth(), labels).assign(failed=not found)


@cache
def _demo_truth() -> pd.DataFrame:
    demo = st.synthetic_survey()
    truth = demo.true_shares_by_party.pivot(index="party", columns="theme", values="share")
    truth.loc[EVERYONE] = demo.true_shares.set_index("theme")["share"]
    return truth.drop(columns="other")


def _shares_in(population: st.Fit, measure: str) -> pd.DataFrame:
    table = getattr(population, measure)
    truth = table("group").pivot(index="level", columns="label", values="share")
    truth = truth.drop(index="(missing)", errors="ignore")
    truth.loc[EVERYONE] = table().set_index("label")["share"]
    return truth


def _fitted_sample(model: st.MoU, people: pd.DataFrame, size: int, seed: int) -> st.Fit:
    sample = people.sample(size, replace=True, weights=1 / people["weight"], random_state=seed)
    return model.fit(st.Survey(sample, "text", weight="weight"), seed)


def _real_sample(
    model: st.MoU, measure: str, people: pd.DataFrame, truth: pd.DataFrame, size: int, seed: int
) -> pd.DataFrame:
    fit = _fitted_sample(model, people, size, seed)
    return _score(fit, measure, truth, truth.columns.to_series()).assign(
        failed=not fit.diagnostics.get("converged", True)
    )


def _own_topics_sample(model: st.MoU, measure: str, people: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """Samples differ in their topics, so the cells are "other" and all the rest."""
    fit = _fitted_sample(model, people, size, seed)
    truth = _shares_in(replace(model, topics="auto", codebook=fit.codebook).fit(st.Survey(people, "text")), measure)
    scored = _score(fit, measure, truth, truth.columns.to_series())
    kind = np.where(scored["topic"] == "other", "other", "topics")
    return scored.assign(topic=kind, quantity=scored["quantity"] + ", " + kind, failed=False)


def _two_waves(model: st.MoU, answers: pd.DataFrame, seed: int) -> pd.DataFrame:
    early = np.random.default_rng(seed).random(len(answers)) < 0.5
    fit, later = model.fit(st.Survey(answers[early], "text"), seed), st.Survey(answers[~early], "text")
    table = pd.concat(fit.compare_waves(later, of=of).assign(of=of) for of in ("main", "mentions"))
    kind = np.where(table["topic"] == 0, "other", "topics")
    cell = {"intervals": "design", "quantity": "change, " + table["of"] + ", " + kind, "group": EVERYONE, "topic": kind}
    return table.assign(**cell, truth=0, estimate=table["difference"], flagged=table["flag"] != "", failed=False)


def _score(fit: st.Fit, measure: str, truth: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """`truth` has a row for everyone and for each level of `group`, and a column for each topic that `labels` names."""
    groups, tables = list(truth.index.drop(EVERYONE)), []
    for intervals in ("design", "posterior"):
        fitted = fit if intervals == "design" else fit.with_intervals(intervals)
        by_group = getattr(fitted, measure)("group")
        found = [(f"overall {measure}", EVERYONE, getattr(fitted, measure)(), truth.loc[EVERYONE])]
        found += [(f"group {measure}", name, by_group[by_group["level"] == name], truth.loc[name]) for name in groups]
        if measure == "shares":
            pairs = fitted.pairwise("group").rename(columns={"difference": "share"})
            for one, two in combinations(groups, 2):
                table = pairs[(pairs["group_1"] == one) & (pairs["group_2"] == two)]
                found.append(("group differences", f"{one} - {two}", table, truth.loc[one] - truth.loc[two]))
        for quantity, group, table, true in found:
            table = table.set_index("label").loc[labels[truth.columns]]
            cell = {"intervals": intervals, "quantity": quantity, "group": group, "topic": truth.columns}
            values = {
                "truth": true,
                "estimate": table["share"],
                "lower": table["lower"],
                "upper": table["upper"],
                "flagged": table["flag"] != "",
            }
            tables.append(pd.DataFrame(cell | {name: column.to_numpy() for name, column in values.items()}))
    return pd.concat(tables)
