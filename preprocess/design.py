"""How the sample was drawn."""

from collections.abc import Sequence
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

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        """They are too many to copy for a `repeated` design, whose rows go round them again."""
        return self.weights[rows % len(self.weights)]


@dataclass(frozen=True, eq=False)
class Stage:
    """One stage of sampling. After the first, each stratum lies within one unit of the stage before."""

    strata: np.ndarray  # (rows,), codes from 0
    units: np.ndarray  # (rows,), codes from 0, unique across strata
    sampling_fractions: np.ndarray  # (strata,), 0 without a finite-population correction

    @property
    def stratum_of_unit(self) -> np.ndarray:
        strata = np.zeros(self.units.max() + 1, int)
        strata[self.units] = self.strata
        return strata

    @property
    def unit_counts(self) -> np.ndarray:
        return np.bincount(self.stratum_of_unit, minlength=len(self.sampling_fractions))

    @property
    def lonely(self) -> np.ndarray:
        """The strata in which one unit was sampled, out of several."""
        return (self.unit_counts == 1) & (self.sampling_fractions < 1)


@dataclass(frozen=True, eq=False)
class Design:
    """The design of every input row. People without an answer stay in it, since their PSUs count."""

    weights: np.ndarray  # (rows,), as given; ones if there are none
    strata: np.ndarray  # (rows,), codes from 0; all 0 if there are none
    psus: np.ndarray  # (rows,), codes from 0, unique across strata; one per row if there are none
    sampling_fractions: np.ndarray  # (strata,), 0 without a finite-population correction
    lonely_psu: str = "adjust"  # R's survey.lonely.psu: adjust, average, certainty or fail
    replicates: Replicates | None = None
    later_stages: tuple[Stage, ...] = ()  # only those that add to the variance
    row_ranks: np.ndarray | None = None  # (rows,), each row's place when sorted by content, whatever the file's order
    panel_places: np.ndarray | None = None  # for a comparison of waves, each stage's units among those of both

    def ranks_of(self, rows: np.ndarray) -> np.ndarray:
        """Results of format 1 have no ranks, and keep the file's order."""
        return rows if self.row_ranks is None else self.row_ranks[rows]

    @property
    def stages(self) -> tuple[Stage, ...]:
        return Stage(self.strata, self.psus, self.sampling_fractions), *self.later_stages

    def repeated(self, rows: int, times: int) -> "Design":
        """The first `rows`, so many times over. A respondent's rows stay in one unit, which pairs them."""

        def again(values: np.ndarray) -> np.ndarray:
            return values[:rows] if times == 1 else np.tile(values[:rows], times)

        stages = tuple(
            Stage(again(each.strata), again(each.units), each.sampling_fractions) for each in self.later_stages
        )
        ranks = None if self.row_ranks is None else (self.row_ranks[:rows] + rows * np.arange(times)[:, None]).ravel()
        arrays = again(self.weights), again(self.strata), again(self.psus), self.sampling_fractions
        return Design(*arrays, self.lonely_psu, self.replicates, stages, ranks, self.panel_places)


def read_design(
    weights: np.ndarray,
    strata: Sequence[pd.Series],
    psus: Sequence[pd.Series],
    fpcs: Sequence[pd.Series],
    *,
    lonely_psu: str,
    needed: np.ndarray,
    unsampled: np.ndarray,
    row_ranks: np.ndarray,
    decimal: str | None,
) -> tuple[Design, list[str]]:
    """The design that these columns describe, one of each for each stage, and notes on it.

    Units are numbered within strata (R's `nest=TRUE`), and a last stage without a column of units samples respondents.
    Only the `needed` rows must have a place in the design. Other rows without one, and the `unsampled`, join the unit
    of a needed row. They have no answer in any total, so that changes no variance and no count of units.
    """
    if lonely_psu not in LONELY_PSU_RULES:
        raise InputError(f"lonely_psu is {lonely_psu!r}, but must be one of {listed(LONELY_PSU_RULES)}.")
    if len(fpcs) > len(psus) + 1 or len(strata) > max(len(psus), len(fpcs), 1):
        raise InputError(
            "Each column of --strata and --fpc belongs to one stage of sampling, so name each stage's units with "
            "--psu. If several columns together make the strata, combine them into one."
        )
    stages: list[Stage] = []
    parents, placed, notes = np.zeros(len(weights), np.int64), ~unsampled, []
    for depth in range(max(len(psus), len(fpcs), 1)):
        stratum, psu, fpc = (columns[depth] if depth < len(columns) else None for columns in (strata, psus, fpcs))
        stratum_codes = np.zeros_like(parents) if stratum is None else _unit_codes(stratum, "stratum", needed)
        unit_codes = row_ranks if psu is None else _unit_codes(psu, "PSU", needed)
        placed = placed & (stratum_codes >= 0) & (unit_codes >= 0)
        stand_in = np.where(placed, np.arange(len(weights)), np.flatnonzero(needed)[row_ranks[needed].argmin()])
        stratum_codes = _nested(parents[stand_in], stratum_codes[stand_in])
        stage = Stage(stratum_codes, _nested(stratum_codes, unit_codes[stand_in]), np.zeros(stratum_codes.max() + 1))
        if fpc is not None:
            stage = Stage(stage.strata, stage.units, _sampling_fractions(fpc, stage, needed, decimal, depth))
        if stage.lonely.any():
            notes.append(_check_lonely(stage, depth, None if stratum is None else stratum[placed], placed, lonely_psu))
        stages.append(stage)
        parents = stage.units
        if fpc is None:
            break  # Units drawn with replacement already vary by all that was sampled within them.
    first, *later = stages
    if len(psus) == len(fpcs) == len(stages) and stages[-1].units.max() + 1 < placed.sum():
        notes.append(
            f"The correction {fpcs[-1].name!r} takes it that everyone in a sampled {psus[-1].name!r} was surveyed. "
            "If they were sampled too, standard errors are too small: give that stage's size with another --fpc."
        )
    design = Design(
        weights, first.strata, first.units, first.sampling_fractions, lonely_psu, None, tuple(later), row_ranks
    )
    return design, notes


def _nested(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    return np.unique(outer * (inner.max() + 1) + inner, return_inverse=True)[1]


def _check_lonely(stage: Stage, depth: int, strata: pd.Series | None, placed: np.ndarray, rule: str) -> str:
    """A note on the strata with one unit, unless they leave no variance to estimate."""
    lonely = stage.lonely
    if depth:
        fact = f"At stage {depth + 1}, only one unit was sampled in {lonely.sum():,} of {len(lonely):,} clusters"
    elif strata is None:
        fact = f"The sample has only {counted(1, 'row' if len(placed) == 1 else 'PSU')}"
    else:
        names = sorted(as_text(strata[lonely[stage.strata][placed]]).unique())
        fact = f"Only one PSU was sampled in {lonely.sum():,} of {len(lonely):,} strata ({listed(names)})"
    if rule == "fail":
        raise InputError(f"{fact}. Merge such strata with others, or choose another lonely_psu rule.")
    if not depth and lonely.all() and len(placed) > 1 and (strata is None or rule != "adjust"):
        raise InputError(f"{fact}, so no variance can be estimated. Check the stratum and PSU columns.")
    return f"{fact}. Variances follow R's lonely-PSU rule {rule!r}."


def _unit_codes(column: pd.Series, role: str, needed: np.ndarray) -> np.ndarray:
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
    missing = (ranks[codes] < 0) & needed
    if missing.any():
        raise InputError(
            f"The {role} {column.name!r} is missing (blank or a negative code) in {name_rows(missing)}. "
            f"Every row with a weight above 0 needs its {role}."
        )
    return ranks[codes]


def _sampling_fractions(
    column: pd.Series, stage: Stage, needed: np.ndarray, decimal: str | None, depth: int
) -> np.ndarray:
    """As in R: values above 1 are numbers of units in the population, and otherwise they are sampling fractions."""
    values = as_amounts(column, "finite-population correction", decimal, ~needed)
    by_stratum = np.zeros(len(stage.sampling_fractions))
    strata, first_rows = np.unique(stage.strata[needed], return_index=True)
    by_stratum[strata] = values[needed][first_rows]
    subject = f"The finite-population correction {column.name!r}"
    group, units = ("cluster of the stage before", "units") if depth else ("stratum", "PSUs")
    varying = needed & ~np.isclose(values, by_stratum[stage.strata])
    if varying.any():
        raise InputError(f"{subject} varies within a {group}, in {name_rows(varying)}. Give one value per {group}.")
    if not depth and (values[needed] == 1).all():
        raise InputError(f"{subject} is 1 in every row, which would leave no sampling error. Check the column.")
    if (by_stratum <= 1).all():
        return by_stratum
    counts = stage.unit_counts
    too_small = needed & (by_stratum < counts)[stage.strata]
    if too_small.any():
        raise InputError(
            f"{subject} is below the number of {units} sampled in {name_rows(too_small)}. Give either the number of "
            f"{units} in the population of each {group}, or sampling fractions throughout."
        )
    return np.divide(counts, by_stratum, out=np.zeros(len(counts)), where=by_stratum > 0)
