"""Replicate weights, with the variance factors and degrees of freedom of R's `svrepdesign`."""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from string import digits

import numpy as np
import pandas as pd

from surveytopics.preprocess import limits
from surveytopics.preprocess.design import Design, Replicates
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_amounts, find_column, listed

METHODS = ("brr", "fay", "jk1", "jkn", "bootstrap", "sdr", "other")
_RANK_TOLERANCE = 1e-5  # R's
_CHECKED_ROWS = 20_000


def replicate_columns(columns: Iterable[str], pattern: str | Sequence[str] | None, used: Sequence[str]) -> list[str]:
    """The columns that a list, prefix, glob or regular expression names, apart from those `used` in other roles."""
    if pattern is None:
        return []
    columns = list(columns)
    if isinstance(pattern, str):
        free = [name for name in columns if name not in used]
        found = _matching(free, pattern)
        stems = {name.rstrip(digits) for name in found}
        left_out = [name for name in free if name not in found and name.rstrip(digits) in stems]
        if left_out := [name for name in left_out if name.rstrip("0") not in stems]:  # wt and wt0 are no replicates.
            raise InputError(f"The replicate weights {pattern!r} leave out {listed(left_out)}. Give their prefix.")
    else:
        found = list(dict.fromkeys(find_column(columns, name, "replicate weight") for name in pattern))
        if set(found) & set(used):
            raise InputError(f"{listed(sorted(set(found) & set(used)))} cannot also be a replicate weight.")
    if len(found) < 2:
        raise InputError(
            f"The replicate weights {pattern!r} match {listed(found) or 'no column'}, but there must be several. "
            f"Give their common prefix, or a pattern such as 'repwt*'. The columns are {listed(columns, 20)}."
        )
    limits.refuse_beyond(limits.MAX_REPLICATES, len(found), "replicate weights", "Name the strata and PSUs instead.")
    return found


def _matching(columns: list[str], pattern: str) -> list[str]:
    """The narrowest reading that finds several columns, so that 'rep' means rep1 to rep80 and not 'republican'."""
    glob = [fnmatch.translate(pattern)] if "*" in pattern else []
    numbered = [rf"{re.escape(pattern.rstrip('*'))}[_. ]?\d+", *glob, rf"(?:{pattern})\d*", rf".*(?:{pattern})\D*\d+"]
    for reading in [*numbered, f".*(?:{pattern}).*"]:
        try:
            found = [name for name in columns if re.fullmatch(reading, name, re.IGNORECASE)]
        except re.error:
            continue
        if len(found) > 1:
            return found
    return []


def read_replicates(
    matrix: np.ndarray,
    design: Design,
    method: str | None,
    fay: float | None,
    scale: float | None,
    rscales: float | Sequence[float] | None,
    *,
    mse: bool,
) -> tuple[Replicates, list[str]]:
    """The replicates in a matrix of `full_weights`, and notes on what was read from them."""
    method = (method or ("" if scale is None else "other")).lower()
    if method not in METHODS:
        raise InputError(f"Replicate weights need --replicate-method, one of {', '.join(METHODS)}.")
    if fay is not None and method != "fay":
        raise InputError(f"Fay's coefficient belongs to the replicate method 'fay', not {method!r}.")
    if scale is None and method == "other":
        raise InputError("The replicate method 'other' needs the survey's published factor, with --replicate-scale.")
    if scale is not None and not 0 < scale < np.inf:
        raise InputError(f"The replicate scale is {scale:g}, but must be a positive number.")
    count, changes, notes = matrix.shape[1], _changes(matrix, design.weights), []

    usual = {"jk1": (count - 1) / count, "jkn": 1, "bootstrap": 1 / (count - 1), "sdr": 4 / count}.get(
        method, 1 / count
    )
    if method == "fay" and scale is None:
        fay = _fay_coefficient(changes, fay)
        usual /= (1 - fay) ** 2
        notes.append(f"Fay's coefficient is {fay:g}.")
    factors = np.full(count, float(usual if scale is None else scale))
    if rscales is not None:
        given = np.asarray(rscales, dtype=float)
        if given.shape not in ((), (1,), (count,)) or not (np.isfinite(given) & (given >= 0)).all() or not given.any():
            raise InputError(
                f"The replicate scales must be one positive number, or one for each of {count} replicates."
            )
        if scale is None:
            _refuse_scale_as_rscales(np.broadcast_to(given, count), usual, changes, method)
        factors *= given
    elif scale is not None:
        notes += _check_scale(factors, changes)
    else:
        if method == "jkn":
            factors *= _jackknife_scales(matrix, design)
        notes += _check_factors(factors, changes, method)
    if design.sampling_fractions.any():
        factors *= 1 - _sampling_fractions(matrix, design, method)
    return Replicates(method, matrix, factors, mse, _rank(matrix) - 1), notes


def jackknife_units(matrix: np.ndarray) -> pd.Series:
    """Each row's PSU as a jackknife shows it: the replicate that drops the row. Those never dropped make one more."""
    dropped = matrix == 0
    units = np.where(dropped.any(axis=1), dropped.argmax(axis=1), matrix.shape[1])
    return pd.Series(units, name="PSU").mask(dropped.all(axis=1))


def _changes(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each replicate's relative change to the weights, in enough rows to check a method by."""
    rows = np.flatnonzero(weights > 0)
    if len(rows) > _CHECKED_ROWS:  # Sorted by content, so that the file's order cannot matter.
        hashes = pd.util.hash_pandas_object(pd.DataFrame(matrix, copy=False), index=False).to_numpy()
        rows = rows[np.argsort(hashes[rows])][:: len(rows) // _CHECKED_ROWS + 1]
    changes = matrix[rows] / weights[rows, None] - 1
    changes = changes[np.abs(changes).max(axis=1) > 1e-6]  # Certainty units are the same in every replicate.
    if not len(changes):
        raise InputError("The replicate weights all equal the weight, so they show no variance. Check the pattern.")
    return changes


def full_weights(columns: pd.DataFrame, weights: np.ndarray, decimal: str | None) -> tuple[np.ndarray, list[str]]:
    """The replicates on the scale of the weights. Some may be negative, as in the American Community Survey."""
    matrix, notes, sampled = np.empty(columns.shape), [], weights > 0
    for position, (_, column) in enumerate(columns.items()):
        matrix[:, position] = as_amounts(column, "replicate weight", decimal, ~sampled, signed=True)
    matrix[~sampled] = 0
    totals = matrix.sum(axis=0)
    strays = (totals <= np.median(totals) / 4) | (totals >= np.median(totals) * 4)
    if strays.any():
        raise InputError(
            f"The totals of {listed(columns.columns[strays])} are unlike other replicates'. Check the pattern."
        )
    # A row's replicate weights average about its weight, but its multipliers average about 1.
    means = matrix.mean(axis=1)[sampled]
    ratios = means / weights[sampled]
    if abs(means.mean() - 1) < 0.25 and means.std() / means.mean() < ratios.std() / ratios.mean() - 1e-9:
        matrix *= weights[:, None]
        notes.append("The replicate columns hold multipliers, so each was multiplied by the weight.")
    level = matrix.sum() / matrix.shape[1] / weights.sum()
    if not 0.9 < level < 1.1:
        matrix /= level
        notes.append(f"The replicate weights were divided by {level:.4g} to match the weight. No share changes.")
    return matrix, notes


def _relative_variance(factors: np.ndarray, changes: np.ndarray) -> float:
    """About 1 if the factors are right: a total to which only one PSU contributes has about its square as variance."""
    return float(np.median(changes**2 @ factors))


def _refuse_scale_as_rscales(given: np.ndarray, usual: float, changes: np.ndarray, method: str) -> None:
    """Agencies publish the whole factor. Multiplied by the method's own, it would be counted twice."""
    alone = _relative_variance(given, changes)
    fits_alone = not 0.4 < alone * usual < 1.6 and abs(np.log(alone)) < abs(np.log(alone * usual)) - np.log(2)
    is_usual = usual != 1 and (given != 1).all() and np.allclose(given, usual, rtol=0.002, atol=0)
    if fits_alone or is_usual:
        advice = f"Give it as --replicate-scale {given[0]:g}" if np.ptp(given) == 0 else "Add --replicate-scale 1"
        raise InputError(
            f"--replicate-scales (R's rscales) multiplies the factor that {method!r} already has, {usual:.4g}, but "
            f"{given[0]:g} looks like the whole factor (R's scale). {advice}."
        )


def _check_scale(factors: np.ndarray, changes: np.ndarray) -> list[str]:
    variance = _relative_variance(factors, changes)
    fault = f"With a scale of {factors[0]:g}, standard errors seem about {variance**0.5:.2g} times the right size."
    if not 0.1 < variance < 4:
        raise InputError(
            f"{fault} --replicate-scale is the whole factor, such as 1 / R for R half-samples. If the survey's "
            "documentation confirms it, add --replicate-scales 1."
        )
    return [] if 0.4 < variance < 1.6 else [f"{fault} Check it against the survey's documentation."]


def _check_factors(factors: np.ndarray, changes: np.ndarray, method: str) -> list[str]:
    """Refuse a method that the weights contradict."""
    variance = _relative_variance(factors, changes)
    if not 0.4 < variance < 1.6:
        raise InputError(
            f"The replicate weights do not look like {method!r}: its standard errors would be about "
            f"{variance**0.5:.2g} times the right size. Check --replicate-method, --replicates and --weight. If the "
            "survey's documentation confirms them, give its factor (R's scale) with --replicate-scale."
        )
    if variance > 0.8:
        return []
    return [
        "The replicate weights vary less than their method implies. That is right if they have a finite-population "
        f"correction built in. Otherwise standard errors are about {1 - variance**0.5:.0%} too small, as with a "
        "bootstrap that draws n of n PSUs: give the survey's factor with --replicate-scale."
    ]


def _fay_coefficient(changes: np.ndarray, given: float | None) -> float:
    """Fay's replicates multiply each weight by rho or 2 - rho, which later adjustments of the weights blur."""
    coefficients = 1 - np.abs(changes)
    shown = round(float(np.median(coefficients)), 4) + 0.0
    exact = 0 <= shown < 1 and np.mean(np.abs(coefficients - shown) < 0.002) > 0.9
    if given is None:
        if exact:
            return shown
        raise InputError(
            f"The replicate weights do not show Fay's coefficient exactly (it seems near {shown:.2f}). "
            "Give the one in the survey's documentation with --fay."
        )
    if not 0 <= given < 1:
        raise InputError(f"Fay's coefficient is {given:g}, but must be at least 0 and below 1.")
    if abs(given - shown) > (0.005 if exact else 0.07):
        raise InputError(f"Fay's coefficient is given as {given:g}, but the weights show {shown:.2f}. Check --fay.")
    return given


def _jackknife_scales(matrix: np.ndarray, design: Design) -> np.ndarray:
    """(n - 1) / n for each replicate, where n counts the PSUs in the stratum from which it drops one."""
    weights, sampled = design.weights, design.weights > 0
    by_pattern = _change_patterns(matrix, weights)
    by_design = _replicate_strata(matrix, design) if design.strata.any() else None
    for strata, tolerance in [(by_pattern, 0.002), (by_design, 0.2)]:
        if strata is None:
            continue
        sizes = np.bincount(strata)[strata]
        # With one replicate for a pair of PSUs (JK2), that replicate carries the stratum's whole variance.
        scales = np.where(sizes > 1, (sizes - 1) / sizes, 1)
        variances = np.zeros(sampled.sum())  # See _relative_variance.
        for scale, column in zip(scales, matrix.T, strict=True):
            variances += scale * (column[sampled] / weights[sampled] - 1) ** 2
        if np.quantile(np.abs(variances[variances > 0.01] - 1), 0.75) < tolerance:
            return scales
    raise InputError(
        "JKn needs to know each replicate's stratum, and these weights do not show it. Name the strata with --strata, "
        "or give the survey's jackknife factors (R's rscales) with --replicate-scales."
    )


def _change_patterns(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Unless they were adjusted later, the replicates of a stratum are those that change the same rows."""
    changed = [np.packbits(~np.isclose(column, weights, rtol=5e-4, atol=0)).tobytes() for column in matrix.T]
    return pd.factorize(np.array(changed, dtype=object))[0]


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
    if method == "jkn" and not design.strata.any() and len(set(_change_patterns(matrix, design.weights))) > 1:
        raise InputError("With JKn, --fpc is the size of each stratum. Name the strata with --strata.")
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
