"""How the sample was drawn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_amounts, as_text, counted, fold, listed, name_rows, parse_numbers

LONELY_PSU_RULES = ("adjust", "average", "certainty", "fail")


@dataclass(frozen=True, eq=False)
class Replicates:
    """Replicate weights. The variance is `sum_r factors[r] * (estimate_r - centre) ** 2`, as in R's survey."""

    method: str
    weights: np.ndarray  # (rows, replicates), full weights and not multipliers
    factors: np.ndarray  # (replicates,), R's scale times rscales
    around_estimate: bool  # R's mse: centre on the full-sample estimate, not on the replicates' mean
    degrees_of_freedom: int


@dataclass(frozen=True, eq=False)
class Design:
    """The design of every input row. People without an answer stay in it, since their PSUs count."""

    weights: np.ndarray  # (rows,), as given; ones if there are none
    strata: np.ndarray  # (rows,), codes from 0; all 0 if there are none
    psus: np.ndarray  # (rows,), codes from 0, unique across strata; one per row if there are none
    sampling_fractions: np.ndarray  # (strata,), 0 without a finite-population correction
    lonely_psu: str = "adjust"  # R's survey.lonely.psu: adjust, average, certainty or fail
    replicates: Replicates | None = None


def read_design(
    weights: np.ndarray,
    strata: pd.Series | None,
    psus: pd.Series | None,
    fpc: pd.Series | None,
    *,
    lonely_psu: str,
    unsampled: np.ndarray,
    decimal: str | None,
) -> tuple[Design, list[str]]:
    """The design that these columns describe, and notes on it. PSUs are numbered within strata (R's `nest=TRUE`).

    Rows that are `unsampled`, or have neither weight nor a place in the design, join the PSU of another row. Their
    weight is 0, so they change no total, and no count of PSUs.
    """
    if lonely_psu not in LONELY_PSU_RULES:
        raise InputError(f"lonely_psu is {lonely_psu!r}, but must be one of {listed(LONELY_PSU_RULES)}.")
    rows = len(weights)
    stratum_codes = np.zeros(rows, dtype=np.int64) if strata is None else _unit_codes(strata, "stratum", weights)
    psu_codes = np.arange(rows) if psus is None else _unit_codes(psus, "PSU", weights)
    placed = (stratum_codes >= 0) & (psu_codes >= 0) & ~unsampled
    stand_in = np.where(placed, np.arange(rows), np.argmax(weights > 0))
    stratum_codes = np.unique(stratum_codes[stand_in], return_inverse=True)[1]
    nested = stratum_codes * (psu_codes.max() + 1) + psu_codes[stand_in]
    _, first_rows, psu_codes = np.unique(nested, return_index=True, return_inverse=True)
    psu_counts = np.bincount(stratum_codes[first_rows])

    fractions = np.zeros(len(psu_counts))
    if fpc is not None:
        values = as_amounts(fpc, "finite-population correction", decimal, skip=~placed)[stand_in]
        fractions = _sampling_fractions(values, str(fpc.name), stratum_codes, psu_counts)

    notes = []
    lonely = (psu_counts == 1) & (fractions < 1)
    if lonely.any():
        names = [] if strata is None else as_text(strata[lonely[stratum_codes] & placed]).unique()
        fact = f"Only one PSU was sampled in {lonely.sum():,} of {len(lonely):,} strata ({listed(names)})"
        if strata is None:
            fact = f"The sample has only {counted(1, 'row' if psus is None else 'PSU')}"
        if lonely_psu == "fail":
            raise InputError(f"{fact}. Merge such strata with others, or choose another lonely_psu rule.")
        if lonely.all() and rows > 1 and (strata is None or lonely_psu != "adjust"):
            raise InputError(f"{fact}, so no variance can be estimated. Check the stratum and PSU columns.")
        notes.append(f"{fact}. Variances follow R's lonely-PSU rule {lonely_psu!r}.")
    return Design(weights, stratum_codes, psu_codes, fractions, lonely_psu), notes


def _unit_codes(column: pd.Series, role: str, weights: np.ndarray) -> np.ndarray:
    """Codes in the order of the values, so that neither row order nor file format matters. -1 is missing."""
    codes, distinct = pd.factorize(as_text(column).str.strip())
    names = pd.Series(distinct, name=column.name)
    numbers, is_word = parse_numbers(names, ".")
    if is_word.any():
        names = names.map(fold) if role == "stratum" else names  # A stratum has a label, but a PSU has an id.
        ranks = pd.factorize(names.where(names != ""), sort=True)[0]
    else:
        # "1.1" and "1.10" may be two PSUs, and long ids exceed a float's precision, so the text decides.
        names = names.str.replace(r"[.,]0+$", "", regex=True)
        order = pd.DataFrame({"number": numbers, "name": names}).sort_values(["number", "name"]).index
        ranks = np.empty(len(names), dtype=np.int64)
        ranks[order] = pd.factorize(names[order])[0]
        ranks[np.isnan(numbers) | (numbers < 0)] = -1
    missing = (ranks[codes] < 0) & (weights > 0)
    if missing.any():
        raise InputError(
            f"The {role} {column.name!r} is missing (blank or a negative code) in {name_rows(missing)}. "
            f"Every row with a weight above 0 needs its {role}."
        )
    return ranks[codes]


def _sampling_fractions(values: np.ndarray, name: str, strata: np.ndarray, psu_counts: np.ndarray) -> np.ndarray:
    """As in R: values above 1 are numbers of PSUs in the population, and otherwise they are sampling fractions."""
    by_stratum = values[np.unique(strata, return_index=True)[1]]
    subject = f"The finite-population correction {name!r}"
    varying = ~np.isclose(values, by_stratum[strata])
    if varying.any():
        raise InputError(f"{subject} varies within a stratum, in {name_rows(varying)}. Give one value per stratum.")
    if (values == 1).all():
        raise InputError(f"{subject} is 1 in every row, which would leave no sampling error. Check the column.")
    if (values <= 1).all():
        return by_stratum
    too_small = (by_stratum < psu_counts)[strata]
    if too_small.any():
        raise InputError(
            f"{subject} is below the number of PSUs sampled in {name_rows(too_small)}. Give either the number of "
            "PSUs in each stratum's population, or sampling fractions throughout."
        )
    return psu_counts / by_stratum
