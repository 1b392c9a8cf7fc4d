"""Tables about fitting itself: a sampler's draws, and how separate fits of the same answers compare."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.estimation.shares import shares
from surveytopics.analysis.pipeline.result import Result, score_columns
from surveytopics.models.mixture.matching import overlaps
from surveytopics.preprocess.errors import InputError


def trace(coding: Coding) -> pd.DataFrame:
    if coding.draws is None:
        raise InputError('This fit has no draws. Fit it with inference="nuts".')
    values = np.asarray(coding.draws["posterior"]["topic_shares"])
    chain, draw, position = np.indices(values.shape).reshape(3, -1)
    table = coding.topics.iloc[position].assign(chain=chain + 1, draw=draw + 1, share=values.ravel())
    return coding.base.described(table)


def side_by_side(codings: Mapping[str, Coding]) -> pd.DataFrame:
    tables = [shares(coding.measure()).assign(fit=name) for name, coding in codings.items()]
    table = next(iter(codings.values())).base.described(pd.concat(tables)[["fit", *tables[0].columns[:-1]]])
    table.attrs["synthetic"] = any(part.attrs["synthetic"] for part in tables)
    if failed := [name for name, coding in codings.items() if coding.caution]:
        table.attrs["caution"] = f"Caution: the checks of convergence failed for: {'; '.join(failed)}."
    return table


def match_refit(coding: Coding, refit: Coding) -> pd.DataFrame:
    order, overlap = _matching(coding, refit)
    theirs = shares(refit.measure()).iloc[order].reset_index(drop=True)
    other = {f"refit_{name}": theirs[name] for name in ("topic", "label", "share", "lower", "upper", "flag")}
    table = shares(coding.measure()).assign(**other, overlap=overlap)
    if refit.caution:
        cautions = table.attrs.get("caution"), "The refit did not pass the checks of convergence."
        table.attrs["caution"] = " ".join(filter(None, cautions))
    return table


def numbered_like(refit: Result, coding: Coding) -> Result:
    """`refit` with each topic in the place of its match in `coding`. Each keeps its own label."""
    order = _matching(coding, refit.coding)[0]
    if refit.topic_model is None:
        raise InputError(f"The topics of the method {refit.coder.name!r} cannot be renumbered.")
    coder = refit.topic_model.reordered(order)
    scorings = score_columns(coder, refit.answers, refit.respondents)
    regression = refit.regression and refit.regression.reordered(order)
    return replace(refit, run=replace(refit.run, stability=None), coder=coder, scorings=scorings, regression=regression)


def _matching(coding: Coding, refit: Coding) -> tuple[np.ndarray, np.ndarray]:
    """For each topic, the position of its match in the refit, and their overlap. "Other" is matched to itself."""
    from scipy.optimize import linear_sum_assignment

    same_answers = np.array_equal(*(each.respondents.ids[each.answers.rows] for each in (coding, refit)))
    if not same_answers or not np.array_equal(coding.numbers, refit.numbers):
        raise InputError("Topics can be matched only between fits of the same answers with the same number of topics.")
    count, other = len(coding.numbers), int(coding.has_other)
    found = overlaps(coding.main, refit.main, coding.answers.weights, count)
    found = np.pad(found, ((0, 0), (0, count - found.shape[1])))
    order = np.r_[:other, other + linear_sum_assignment(found[other:, other:], maximize=True)[1]]
    return order, found[np.arange(count), order]
