"""A group's shares with their covariance, and the intervals, flags and tests that follow from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv, fdtrc, stdtr, stdtrit

from surveytopics.analysis.estimation.coding_errors import CodingErrors
from surveytopics.analysis.estimation.variance import kish_size
from surveytopics.preprocess.errors import InputError

LEVEL = 0.95
FEWEST_PEOPLE, FEWEST_DEGREES, FEWEST_ANSWERS, FEWEST_CHECKS = 30, 8, 10, 10
ADJUSTMENTS = ("bonferroni", "holm")


@dataclass(frozen=True, eq=False)
class Estimate:
    shares: np.ndarray  # (topics,)
    deviations: np.ndarray  # (anything, topics), see `variance`
    people: int
    kish_size: float
    weight: float
    df: float
    estimator: str = "direct"  # or "model"
    interval: str = "design"  # or "model" or "posterior"
    from_draws: bool = False  # if so, the deviations are the centred draws over the root of their number
    errors: CodingErrors | None = None  # if the shares are corrected by a check
    support: float = np.inf  # for a model with flat priors, the effective size of the sample that informs the group
    from_moments: bool = False  # if so, the shares and their errors are a posterior's mean and standard deviation
    allowance: np.ndarray | float = 0  # intervals allow for any bias of the shares between 0 and this

    def combine(self, matrix: np.ndarray) -> "Estimate":
        """The sums of topics given by the columns of `matrix`."""
        errors = self.errors and self.errors.combine(matrix)
        shares, allowance = self.shares @ matrix, np.broadcast_to(self.allowance, len(matrix)) @ matrix
        return replace(self, shares=shares, deviations=self.deviations @ matrix, errors=errors, allowance=allowance)

    def complement(self) -> "Estimate":
        errors = self.errors and replace(self.errors, missed=self.errors.invented, invented=self.errors.missed)
        return replace(
            self, shares=1 - self.shares, deviations=-self.deviations, errors=errors, allowance=-self.allowance
        )

    def apart(self) -> "Estimate":
        """With the standard errors alone. That serves a table of shares, but no sum, difference or test."""
        return replace(self, deviations=np.linalg.norm(self.deviations, axis=0, keepdims=True))


def from_draws(draws: np.ndarray, weights: np.ndarray) -> Estimate:
    """From (draws, topics) of a group's shares, and the weights of its members in the sample."""
    mean = draws.mean(axis=0)
    deviations, people = (draws - mean) / np.sqrt(len(draws)), int(np.count_nonzero(weights))
    return Estimate(mean, deviations, people, kish_size(weights), weights.sum(), np.inf, "model", "posterior", True)


def of_nobody(like: Estimate) -> Estimate:
    """For a group in which nobody answered."""
    unknown = np.full_like(like.shares, np.nan)
    return replace(like, shares=unknown, deviations=unknown[None], people=0, kish_size=0, weight=0, df=0)


def share_table(*estimates: Estimate) -> pd.DataFrame:
    """share, se, lower, upper, n, n_eff, deff, df, estimator, interval and flag, for each estimate's topics in turn."""
    tables = [_share_columns(estimate) for estimate in estimates]
    return pd.DataFrame(
        {name: np.concatenate([np.broadcast_to(t[name], len(t["share"])) for t in tables]) for name in tables[0]}
    )


def _share_columns(estimate: Estimate) -> dict[str, Any]:
    shares, se = np.clip(estimate.shares, 0, 1), np.linalg.norm(estimate.deviations, axis=0)
    # Doubt about the coding does not vanish with the share, so a share within a standard error of 0 or 1 is taken to
    # be that far away. If there is no such doubt either, the variance says nothing of the sample's size.
    nearest = np.minimum(np.maximum(np.minimum(shares, 1 - shares), se), 0.5)
    effective = np.where(
        (nearest > 1e-6) & (se > 1e-9), nearest * (1 - nearest) / np.maximum(se**2, 1e-300), estimate.kish_size
    )
    # Ten effective answers are a relative standard error of about 30%.
    sparse = np.minimum(shares, 1 - shares) * np.minimum(effective, estimate.kish_size) < FEWEST_ANSWERS
    if estimate.from_draws:
        lower, upper = np.clip(_quantiles(shares, estimate.deviations, 1 - LEVEL), 0, 1)
    elif estimate.from_moments:
        lower, upper = _beta_or_normal(shares, se, effective)
    else:
        # With few answers the variance is too often too small, so the weights alone bound the effective size.
        most = estimate.kish_size if estimate.estimator == "direct" else estimate.support
        bounded = np.minimum(shares, 1 - shares) * np.minimum(effective, most) < FEWEST_ANSWERS
        lower, upper = _wilson(shares, np.where(bounded, np.minimum(effective, most), effective), estimate.df)
    lower = np.maximum(lower - np.maximum(estimate.allowance, 0), 0)
    upper = np.minimum(upper - np.minimum(estimate.allowance, 0), 1)
    estimator: str | np.ndarray = estimate.estimator
    if (errors := estimate.errors) is not None:
        corrected = errors.bounds(shares, se, _quantile(estimate.df, 1 - LEVEL))
        lower, upper = np.where(errors.corrected, corrected, (lower, upper))
        estimator = np.where(errors.corrected, "corrected", estimator)
    return {
        "share": shares,
        "se": se,
        "lower": lower,
        "upper": upper,
        "n": estimate.people,
        "n_eff": effective,
        "deff": estimate.people / np.maximum(effective, 1e-300),
        "df": estimate.df,
        "estimator": estimator,
        "interval": estimate.interval,
        "flag": _flags(estimate, sparse),
    }


def _wilson(shares: np.ndarray, sizes: np.ndarray, df: float) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's interval at the effective sample size, with Student's quantile (Kott and Carr, 1997)."""
    ratio = _quantile(df, 1 - LEVEL) ** 2 / np.maximum(sizes, 1e-12)
    centre, half = shares + ratio / 2, np.sqrt(ratio * shares * (1 - shares) + ratio**2 / 4)
    return np.clip((centre - half) / (1 + ratio), 0, shares), np.clip((centre + half) / (1 + ratio), shares, 1)


def _beta_or_normal(shares: np.ndarray, se: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On each side the wider of the two. A beta has a small share's skew, but never lets an area's share be 0."""
    tails, half = np.array([[1 - LEVEL], [1 + LEVEL]]) / 2, _quantile(np.inf, 1 - LEVEL) * se
    lower, upper = betaincinv(*np.maximum([shares * sizes, (1 - shares) * sizes], 1e-9), tails)
    return np.minimum(lower, shares - half).clip(0), np.maximum(upper, shares + half).clip(max=1)


def _quantile(df: float, tails: float) -> float:
    return float(stdtrit(max(df, 1), 1 - tails / 2))


def _quantiles(centre: np.ndarray, deviations: np.ndarray, tails: float) -> np.ndarray:
    return np.quantile(centre + deviations * np.sqrt(len(deviations)), [tails / 2, 1 - tails / 2], axis=0)


def _flags(estimate: Estimate, sparse: np.ndarray) -> np.ndarray:
    if estimate.people == 0:
        return np.full(len(sparse), "no sample")
    if estimate.kish_size < FEWEST_PEOPLE:
        return np.full(len(sparse), "few people")
    if estimate.df < FEWEST_DEGREES:
        return np.full(len(sparse), "few PSUs")
    flags = np.where(sparse, "few answers", "")
    if (errors := estimate.errors) is not None:
        return np.where(errors.corrected & (errors.checked < FEWEST_CHECKS), "few checks", flags)
    return flags


def difference_table(
    first: Estimate, second: Estimate, *, independent: bool = False, comparisons: int = 1, bias: np.ndarray | float = 0
) -> pd.DataFrame:
    """The first's shares less the second's. The intervals hold jointly for `comparisons` of them, by Bonferroni.

    Intervals and tests allow for any error of the difference between 0 and `bias`.
    """
    one, two = _share_columns(first), _share_columns(second)
    difference, tails = one["share"] - two["share"], (1 - LEVEL) / comparisons
    if independent:
        deviations = np.vstack([first.deviations, second.deviations])
    else:
        deviations = first.deviations - second.deviations
    df = min(first.df, second.df)  # the smaller group's variance usually dominates
    se = scale = np.linalg.norm(deviations, axis=0)
    if first.from_draws and not independent:
        lower, upper = np.clip(_quantiles(difference, deviations, tails), -1, 1)
    elif first.errors is not None or second.errors is not None:
        down, up = _scales_of_difference(one, two, se)
        lower, upper = np.clip(difference + _quantile(df, tails) * np.array([-down, up]), -1, 1)
        scale = np.where(difference > 0, down, up)
    else:
        scale = np.sqrt(se**2 + _unseen_variance(first) + _unseen_variance(second))
        lower, upper = np.clip(difference + np.outer([-1, 1], _quantile(df, tails) * scale), -1, 1)
    least, most = np.minimum(bias, 0), np.maximum(bias, 0)
    lower, upper = np.maximum(lower - most, -1), np.minimum(upper - least, 1)
    unexplained = np.abs(difference - np.clip(difference, least, most))
    return pd.DataFrame(
        {
            "share_1": one["share"],
            "share_2": two["share"],
            "difference": difference,
            "se": se,
            "lower": lower,
            "upper": upper,
            "p_value": 2 * stdtr(max(df, 1), -unexplained / np.maximum(scale, 1e-12)),
            **{f"{end}_{number}": side[end] for number, side in ((1, one), (2, two)) for end in ("lower", "upper")},
            "n_1": first.people,
            "n_2": second.people,
            "df": df,
            "estimator": (one if second.errors is None else two)["estimator"],
            "interval": first.interval,
            "flag": np.where(one["flag"] != "", one["flag"], two["flag"]),
        }
    )


def _scales_of_difference(one: Mapping[str, Any], two: Mapping[str, Any], se: np.ndarray) -> np.ndarray:
    """The standard errors, downwards and upwards, that the two shares' own intervals imply (Newcombe, 1998)."""
    first, second = (
        np.abs(np.array([side["lower"], side["upper"]]) - side["share"]) / _quantile(side["df"], 1 - LEVEL)
        for side in (one, two)
    )
    correlation = (one["se"] ** 2 + two["se"] ** 2 - se**2) / np.maximum(2 * one["se"] * two["se"], 1e-12)
    return np.sqrt(np.maximum(first**2 + second[::-1] ** 2 - 2 * correlation * first * second[::-1], 0))


def coefficient_table(estimate: Estimate) -> pd.DataFrame:
    """For an estimate whose `shares` are log odds ratios: estimate, se, lower, upper, p_value and odds_ratio."""
    values, se = estimate.shares, np.linalg.norm(estimate.deviations, axis=0)
    lower, upper = values + np.outer([-1, 1], _quantile(estimate.df, 1 - LEVEL) * se)
    if estimate.from_draws:
        lower, upper = _quantiles(values, estimate.deviations, 1 - LEVEL)
    p_values = 2 * stdtr(max(estimate.df, 1), -np.abs(values) / np.maximum(se, 1e-12))
    figures = {"estimate": values, "se": se, "lower": lower, "upper": upper, "p_value": p_values}
    about = {"n": estimate.people, "df": estimate.df, "estimator": estimate.estimator, "interval": estimate.interval}
    return pd.DataFrame(figures | {"odds_ratio": np.exp(values)} | about)


def _unseen_variance(estimate: Estimate) -> np.ndarray:
    """A flagged share near 0 has almost no estimated variance. This is how much more its interval implies."""
    side = _share_columns(replace(estimate, allowance=0))
    implied = ((side["upper"] - side["lower"]) / 2 / _quantile(side["df"], 1 - LEVEL)) ** 2
    return (side["flag"] != "") * np.maximum(implied - side["se"] ** 2, 0)


def adjust_p_values(p_values: np.ndarray, method: str) -> np.ndarray:
    if method not in ADJUSTMENTS:
        raise InputError(f"The adjustment {method!r} is unknown. Choose one of: {', '.join(ADJUSTMENTS)}.")
    order = np.argsort(p_values)
    multipliers = len(order) - np.arange(len(order)) * (method == "holm")
    return np.minimum(np.maximum.accumulate(p_values[order] * multipliers), 1)[np.argsort(order)]


def _with_unseen_errors(groups: Sequence[Estimate]) -> list[Estimate]:
    """A check that found hardly any errors in a group does not show that there are none."""
    if not any(group.errors for group in groups):
        return list(groups)
    unseen = [group.errors.unseen_se if group.errors else 0 * group.shares for group in groups]
    return [
        replace(group, deviations=np.vstack([group.deviations, np.outer(own, errors)]))
        for group, own, errors in zip(groups, np.eye(len(groups)), unseen, strict=True)
    ]


def homogeneity_table(groups: Sequence[Estimate], df: float) -> pd.DataFrame:
    """Whether the groups have the same shares: a first row for all topics together, then one for each.

    Pearson's statistic is referred to F by Rao and Scott's second-order correction. Unlike a Wald test it inverts
    nothing, so it stays stable with many groups and few PSUs. Two corrected shares get the test of their difference,
    so that it agrees with that difference's interval.
    """
    table = _pearson_tests(_with_unseen_errors(groups), df)
    if len(groups) == 2 and groups[0].errors is not None:
        pair = difference_table(*groups)[groups[0].errors.corrected]
        degrees, p_values = np.maximum(pair["df"], 1), pair["p_value"]
        tests = stdtrit(degrees, np.maximum(p_values, 1e-300) / 2) ** 2, np.ones(len(pair)), degrees, p_values
        table.loc[pair.index + 1] = np.column_stack(tests)
    return table


def _pearson_tests(groups: Sequence[Estimate], df: float) -> pd.DataFrame:
    sizes = np.array([group.weight for group in groups]) / sum(group.weight for group in groups)
    pooled = sizes @ np.array([group.shares for group in groups])
    pooled_deviations = sum(size * group.deviations for size, group in zip(sizes, groups, strict=True))
    scales = np.sqrt(sizes[:, None] / np.maximum(pooled, 1e-6))
    gaps = scales * np.array([group.shares - pooled for group in groups])
    deviations = np.stack([group.deviations - pooled_deviations for group in groups], axis=1) * scales

    def test(gap: np.ndarray, deviation: np.ndarray) -> dict[str, float]:
        flat = deviation.reshape(len(deviation), -1)
        covariance = flat.T @ flat if flat.shape[1] < len(flat) else flat @ flat.T
        trace = np.trace(covariance)
        if trace < 1e-14:
            return dict.fromkeys(("f", "df_numerator", "df_denominator", "p_value"), np.nan)
        f, numerator = (gap**2).sum() / trace, trace**2 / (covariance**2).sum()
        denominator = numerator * max(df, 1)
        return {
            "f": f,
            "df_numerator": numerator,
            "df_denominator": denominator,
            "p_value": fdtrc(numerator, denominator, f),
        }

    return pd.DataFrame([test(gaps, deviations), *(test(gaps[:, j], deviations[:, :, j]) for j in range(len(pooled)))])
