"""Replicate weights, with the variance factors and degrees of freedom of R's `svrepdesign`."""

import fnmatch
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from surveytopics.preprocess.columns import as_amounts, find_column, listed
from surveytopics.preprocess.design import Design, Replicates
from surveytopics.preprocess.errors import InputError

METHODS = ("brr", "fay", "jk1", "jkn", "bootstrap", "sdr")
_RANK_TOLERANCE = 1e-5  # R's


def replicate_columns(columns: Iterable[str], pattern: str | Sequence[str] | None, used: Sequence[str]) -> list[str]:
    """The columns that a list, prefix, glob or regular expression names, apart from those `used` in other roles."""
    if pattern is None:
        return []
    columns = list(columns)
    if isinstance(pattern, str):
        found = _matching([name for name in columns if name not in used], pattern)
    else:
        found = list(dict.fromkeys(find_column(columns, name, "replicate weight") for name in pattern))
        if set(found) & set(used):
            raise InputError(f"{listed(sorted(set(found) & set(used)))} cannot also be a replicate weight.")
    if len(found) < 2:
        raise InputError(
            f"The replicate weights {pattern!r} match {listed(found) or 'no column'}, but there must be several. "
            f"Give their common prefix, or a pattern such as 'repwt*'. The columns are {listed(columns, 20)}."
        )
    return found


def _matching(columns: list[str], pattern: str) -> list[str]:
    """The narrowest reading that finds several columns, so that 'rep' means rep1 to rep80 and not 'republican'."""
    readings = [rf"{re.escape(pattern.rstrip('*'))}[_. ]?\d+", fnmatch.translate(pattern), pattern]
    for reading in [*readings, rf".*(?:{pattern})\D*\d+", f".*(?:{pattern}).*"]:
        try:
            found = [name for name in columns if re.fullmatch(reading, name, re.IGNORECASE)]
        except re.error:
            continue
        if len(found) > 1:
            return found
    return []


def read_replicates(
    columns: pd.DataFrame,
    design: Design,
    method: str | None,
    fay: float | None,
    scales: float | Sequence[float] | None,
    *,
    mse: bool,
    decimal: str | None,
) -> tuple[Replicates, list[str]]:
    """The replicates in these columns, and notes on what was read from them."""
    method = (method or "").lower()
    if method not in METHODS:
        raise InputError(f"Replicate weights need --replicate-method, one of {', '.join(METHODS)}.")
    if fay is not None and method != "fay":
        raise InputError(f"Fay's coefficient belongs to the replicate method 'fay', not {method!r}.")
    weights, count = design.weights, columns.shape[1]
    matrix = np.empty(columns.shape)
    for position, (_, column) in enumerate(columns.items()):
        matrix[:, position] = as_amounts(column, "replicate weight", decimal, skip=weights == 0)
    notes = [f"Variances come from {count} {method} replicates, {columns.columns[0]!r} to {columns.columns[-1]!r}."]
    if _are_multipliers(matrix, weights):
        matrix *= weights[:, None]
        notes.append("The replicate columns hold multipliers, so each was multiplied by the weight.")
    totals = matrix.sum(axis=0) / weights.sum()
    if not (0.5 < np.median(totals) < 2 and totals.all()):
        strays = columns.columns[(totals <= 0.5) | (totals >= 2)]
        raise InputError(
            f"The replicate weights {listed(strays)} do not add up to about the weights' total. Check the pattern."
        )

    sampled = np.flatnonzero(weights > 0)
    ratios = matrix[rows := sampled[:: len(sampled) // 20_000 + 1]] / weights[rows, None]
    _check_method(method, ratios)
    scale = {
        "brr": 1 / count,
        "fay": 1 / count,
        "jk1": (count - 1) / count,
        "jkn": 1,
        "bootstrap": 1 / (count - 1),
        "sdr": 4 / count,
    }[method]
    if method == "fay":
        fay = _fay_coefficient(ratios, fay)
        scale /= (1 - fay) ** 2
        notes.append(f"Fay's coefficient is {fay:g}.")
    if scales is None and method == "jkn":
        scales = _jackknife_scales(matrix, design).tolist()
    given = np.asarray(1 if scales is None else scales, dtype=float)
    if given.shape not in ((), (count,)) or not (np.isfinite(given) & (given >= 0)).all() or not given.any():
        raise InputError(f"replicate_scales must be one positive number, or one for each of the {count} replicates.")
    factors = np.full(count, scale) * given
    if design.sampling_fractions.any():
        factors *= 1 - _sampling_fractions(matrix, design, method)
    return Replicates(method, matrix, factors, mse, _rank(matrix) - 1), notes


def _are_multipliers(matrix: np.ndarray, weights: np.ndarray) -> bool:
    """A row's replicate weights average about its weight, and its multipliers about 1."""
    means, weights = matrix.mean(axis=1)[weights > 0], weights[weights > 0]
    as_weights, as_multipliers = np.abs(means / weights - 1).mean(), np.abs(means - 1).mean()
    return bool(as_multipliers < min(as_weights, 0.5))


def _check_method(method: str, ratios: np.ndarray) -> None:
    """Refuse a method that the weights contradict, since its standard errors would be several times off."""
    zeros, spread = (ratios == 0).mean(), np.sqrt(np.mean((ratios - 1) ** 2))
    if spread < 1e-6:
        raise InputError("The replicate weights all equal the weight, so they show no variance. Check the pattern.")
    fault = None
    if method == "brr" and zeros < 0.25:
        fault = "BRR gives half of the sample a weight of 0 in each replicate. With 'fay', nobody has 0"
    elif method in ("jk1", "jkn") and np.median((np.abs(ratios - 1) > 0.25).sum(axis=1)) > max(4, ratios.shape[1] / 2):
        fault = "A jackknife changes each row's weight much in only a few replicates"
    elif (
        method in ("bootstrap", "sdr")
        and ratios.shape[1] > 10
        and np.median((ratios == 0).sum(axis=1)) == 1
        and spread < 0.4
    ):
        fault = "They leave each row out once, as a jackknife does"
    if fault:
        raise InputError(f"The replicate weights do not look like {method!r}. {fault}. Check --replicate-method.")


def _fay_coefficient(ratios: np.ndarray, given: float | None) -> float:
    """Fay's replicates multiply each weight by rho or 2 - rho, which later adjustments of the weights blur."""
    distances = np.abs(ratios - 1)
    distances = distances[distances.max(axis=1) > 1e-6]  # Certainty units are the same in every replicate.
    shown = round(1 - float(np.median(distances)), 3)
    if given is None:
        if shown >= 0 and np.mean(np.abs(1 - distances - shown) < 0.002) > 0.9:
            return shown
        raise InputError(
            f"The replicate weights do not show Fay's coefficient exactly (it seems near {shown:.2f}). "
            "Give the one in the survey's documentation with --fay."
        )
    if not 0 <= given < 1:
        raise InputError(f"Fay's coefficient is {given:g}, but must be at least 0 and below 1.")
    if abs(given - shown) > 0.1:
        raise InputError(
            f"Fay's coefficient is given as {given:g}, but the weights show about {shown:.2f}. Check --fay."
        )
    return given


def _jackknife_scales(matrix: np.ndarray, design: Design) -> np.ndarray:
    """(n - 1) / n for each replicate, where n counts the PSUs in the stratum from which it drops one."""
    sampled = design.weights > 0
    if design.strata.any():
        strata = _replicate_strata(matrix, design)
        if strata is not None:
            sizes = np.bincount(strata)[strata]
            # With one replicate for a pair of PSUs (JK2), that replicate carries the stratum's whole variance.
            return np.where(sizes > 1, (sizes - 1) / sizes, 1)
    # Without strata: the rest of a stratum is scaled by n / (n - 1), and the n replicates change the same rows.
    scales, changed_rows = [], []
    for column in matrix.T:
        ratios = column[sampled] / design.weights[sampled]
        raised = ratios[ratios > 1.0005]
        changed = np.abs(ratios - 1) > 0.0005
        if not len(raised) or np.ptp(raised) > 0.002 or ratios[changed & (ratios < 1)].any():
            raise InputError(
                "JKn needs to know each replicate's stratum, and these weights do not show it. Name the strata with "
                "--strata, or give the survey's jackknife factors (R's rscales) as replicate_scales."
            )
        scales.append(1 / np.median(raised))
        changed_rows.append(np.packbits(changed).tobytes())
    groups = pd.factorize(np.array(changed_rows, dtype=object))[0]
    sizes = np.bincount(groups)[groups]
    exact = np.where(sizes > 1, (sizes - 1) / sizes, 0.5)
    if not np.allclose(scales, exact, atol=0.002):
        raise InputError(
            "The JKn replicates of some strata are incomplete. Check the pattern, or give replicate_scales."
        )
    return np.where(sizes > 1, exact, 1)


def _replicate_strata(matrix: np.ndarray, design: Design) -> np.ndarray | None:
    """The stratum in which each replicate drops rows, or None unless each has exactly one."""
    dropped = [np.unique(design.strata[(column == 0) & (design.weights > 0)]) for column in matrix.T]
    return np.concatenate(dropped) if all(len(strata) == 1 for strata in dropped) else None


def _sampling_fractions(matrix: np.ndarray, design: Design, method: str) -> np.ndarray:
    """Each replicate's sampling fraction. As in R, only a jackknife takes one."""
    strata = _replicate_strata(matrix, design) if method in ("jk1", "jkn") else None
    if strata is None:
        raise InputError(
            "With replicate weights, --fpc needs a jackknife whose replicates each drop rows of one stratum. "
            "Leave it out: other replicate weights must have the correction built in."
        )
    return design.sampling_fractions[strata]


def _rank(matrix: np.ndarray) -> int:
    """The rank as R's `qr` finds it: a column counts unless those before it explain nearly all of its length."""
    triangle = np.empty((0, matrix.shape[1]))
    for start in range(0, len(matrix), 50_000):  # The same lengths and angles, without a copy of the matrix.
        triangle = np.linalg.qr(np.vstack([triangle, matrix[start : start + 50_000]]), mode="r")
    basis = np.empty((0, len(triangle)))
    for column in triangle.T:
        rest = column - basis.T @ (basis @ column)
        rest -= basis.T @ (basis @ rest)  # A second pass removes the first one's rounding error.
        if np.linalg.norm(rest) > _RANK_TOLERANCE * np.linalg.norm(column):
            basis = np.vstack([basis, rest / np.linalg.norm(rest)])
    return len(basis)
