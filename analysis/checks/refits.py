"""Tables about fitting itself: a sampler's draws, and how separate fits of the same answers compare."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.analysis.checks.stability import SAME_TOPIC, overlaps
from surveytopics.analysis.estimation.shares import described, shares, topic_rows
from surveytopics.analysis.ordering import reordered
from surveytopics.analysis.result import Result
from surveytopics.preprocess.errors import InputError


def trace(result: Result) -> pd.DataFrame:
    """Every draw of every topic's share, with the labels matched across chains."""
    if result.draws is None:
        raise InputError('This fit has no draws. Fit it with inference="nuts".')
    values = np.asarray(result.draws["posterior"]["topic_shares"])
    chain, draw, position = np.indices(values.shape).reshape(3, -1)
    return described(
        result, topic_rows(result).keys.iloc[position].assign(chain=chain + 1, draw=draw + 1, share=values.ravel())
    )


def side_by_side(results: Mapping[str, Result]) -> pd.DataFrame:
    """The shares of several fits, stacked under their names in the column `fit`. The note is the first fit's."""
    tables = [shares(result).assign(fit=name) for name, result in results.items()]
    table = described(next(iter(results.values())), pd.concat(tables)[["fit", *tables[0].columns[:-1]]])
    table.attrs["synthetic"] = any(part.attrs["synthetic"] for part in tables)
    if failed := [name for name, result in results.items() if not result.diagnostics.get("converged", True)]:
        table.attrs["caution"] = f"Caution: the checks of convergence failed for: {'; '.join(failed)}."
    return table


def match_refit(result: Result, refit: Result) -> pd.DataFrame:
    """Each topic's share beside that of its match in another fit, and the weighted Jaccard index of their answers."""
    order, overlap = _matching(result, refit)
    ours, theirs = shares(result), shares(refit).iloc[order].reset_index(drop=True)
    other = {f"refit_{name}": theirs[name] for name in ("topic", "label", "share", "lower", "upper", "flag")}
    table = described(result, ours.assign(**other, overlap=overlap))
    if not refit.diagnostics.get("converged", True):
        table.attrs["caution"] = "The refit did not pass the checks of convergence."
    return table


def numbered_like[R: Result](refit: R, result: Result) -> R:
    """`refit` with each topic in the place of its match in `result`, and with its label if they are the same topic."""
    order, overlap = _matching(result, refit)
    refit = reordered(refit, order)
    topics = refit.topics
    assert topics.codebook is not None
    shared = {label for label, same in zip(result.topics.labels, overlap >= SAME_TOPIC, strict=True) if same}
    labels = [
        first if first in shared else f"{own} (refit)" if own in result.topics.labels else own
        for first, own in zip(result.topics.labels, topics.labels, strict=True)
    ]
    codebook = topics.codebook.rename(dict(enumerate(labels[topics.has_other :], 1)))
    return replace(refit, topics=replace(topics, codebook=codebook))


def _matching(result: Result, refit: Result) -> tuple[np.ndarray, np.ndarray]:
    """For each topic, the position of its match in the refit, and their overlap. "Other" is matched to itself."""
    from scipy.optimize import linear_sum_assignment

    same_answers = np.array_equal(*(fit.respondents.ids[fit.respondents.modelled] for fit in (result, refit)))
    if not same_answers or not np.array_equal(result.topics.numbers, refit.topics.numbers):
        raise InputError("Topics can be matched only between fits of the same answers with the same number of topics.")
    count, other = len(result.topics.numbers), int(result.topics.has_other)
    found = overlaps(result.probabilities.argmax(axis=1), refit.probabilities.argmax(axis=1), result.weights, count)
    found = np.pad(found, ((0, 0), (0, count - found.shape[1])))
    order = np.r_[:other, other + linear_sum_assignment(found[other:, other:], maximize=True)[1]]
    return order, found[np.arange(count), order]
