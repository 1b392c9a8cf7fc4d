"""How far people agree with each other: kappa, and the gap between their shares."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes, Pair
from surveytopics.analysis.estimation.corrected import Correction, Draw, draw_weights
from surveytopics.analysis.estimation.estimate import LEVEL
from surveytopics.analysis.estimation.evidence import Sample
from surveytopics.analysis.estimation.variance import Variance, kish_size
from surveytopics.analysis.human.accuracy import agreement_rates, with_last_row, with_total
from surveytopics.models.mixture.patterns import scale_weights

_GAP_COLUMNS = ("share_1", "share_2", "gap", "se", "lower", "upper")


def agreement(coding: Coding, human_codes: HumanCodes) -> pd.DataFrame:
    """For each pair of people who coded some of the same answers, before any settling. It is empty if none did."""
    frame = coding.frame
    tables, every = [], np.ones(len(frame.entries), bool)
    keys = with_last_row(pd.DataFrame({"topic": np.arange(len(every)) + 1, "label": frame.labels}))
    for pair in human_codes.pairs(frame):
        a, b, known = pair.first, pair.second, pair.known
        cells, both, by_first, by_second = (with_total(marks.sum(axis=0), every) for marks in (known, a & b, a, b))
        disagreed = by_first + by_second - 2 * both
        with np.errstate(invalid="ignore", divide="ignore"):
            by_chance = by_first + by_second - 2 * by_first * by_second / cells
            by_chance[-1] = np.nansum(by_chance[:-1])
            rates = {"f1": agreement_rates(both, by_first, by_second)["f1"], "kappa": 1 - disagreed / by_chance}
        counts = {"coded": np.append(cells[:-1], known.any(axis=1).sum()), "both": both, "disagreed": disagreed}
        table = keys.assign(first=pair.names[0], second=pair.names[1], **counts, **rates)
        table = table.assign(by_first=by_first, by_second=by_second)
        tables.append(table.join(_gaps(coding, pair)))
    return pd.concat(tables, ignore_index=True) if tables else keys.iloc[:0]


def _gaps(coding: Coding, pair: Pair) -> pd.DataFrame:
    """From those of their answers that are a random sample. A code that has none gets no figures."""
    design, rows = coding.in_every_column.design, coding.rows_in_every_column
    weights = scale_weights(design.weights[rows]) if coding.weighted else np.ones(len(rows))
    sample = Sample(weights, Variance(design, rows))
    stands_for = np.concatenate([_stands_for(column) for column in coding.questions])
    gaps = np.full((pair.known.shape[1], len(_GAP_COLUMNS)), np.nan)
    offers, offer_of_code = np.unique(pair.known, axis=1, return_inverse=True)
    for number, offer in enumerate(offers.T):
        _, own, drawn = np.intersect1d(np.where(offer, pair.rows, -1), rows, return_indices=True)
        expansion = np.ones(len(rows)) if len(drawn) == len(rows) else stands_for
        own, drawn = own[expansion[drawn] > 0], drawn[expansion[drawn] > 0]
        if len(drawn) > 1:
            chances = np.minimum(len(drawn) / np.count_nonzero(expansion) / expansion[drawn], 1)
            codes = offer_of_code == number
            gaps[codes] = _gap(sample, drawn, chances, pair.first[own][:, codes], pair.second[own][:, codes])
    return pd.DataFrame(gaps, columns=_GAP_COLUMNS)


def _stands_for(column: Coding) -> np.ndarray:
    """How many answers each stands for in the checks, or 0 if it is in none."""
    stands_for, draws = np.zeros(len(column.answers)), column.placed_codes.draws if column.human_codes else []
    for draw, part in zip(draws, draw_weights(draws, len(stands_for)) if draws else (), strict=True):
        stands_for[draw.drawn] += part.max() / draw.chances
    return stands_for


def _gap(sample: Sample, drawn: np.ndarray, chances: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The two-phase mean of the differences, with Bonett and Price's (2012) interval at its effective size."""
    expanded = sample.weights[drawn] / chances
    parts, differences = expanded / expanded.sum(), 1.0 * first - second
    gap, differing, every = parts @ differences, parts @ np.abs(differences), np.ones(first.shape[1], bool)
    draw = Draw(drawn, chances, differences, drawn[:0], differences[:0], every)
    residuals = Correction(sample, np.broadcast_to(gap, (len(sample.weights), len(gap))), [draw], every)
    estimate = residuals.estimate(sample.weights)
    se = np.linalg.norm(estimate.deviations, axis=0) * sample.weights.sum() / expanded.sum()
    # A few disagreements say little of the variance, so the weights alone bound the effective size.
    size = np.fmin(np.where(se > 1e-9, (differing - gap**2) / np.maximum(se**2, 1e-300), np.nan), kish_size(parts))
    centre, differing = size * gap / (size + 2), (size * differing + 2) / (size + 2)
    half = stdtrit(max(estimate.df, 1), (1 + LEVEL) / 2) * np.sqrt((differing - centre**2) / (size + 2))
    return np.column_stack([parts @ first, parts @ second, gap, se, *np.clip([centre - half, centre + half], -1, 1)])
