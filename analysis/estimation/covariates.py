"""From a survey's columns to the hierarchical model's regressors. A missing value is a level of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod

import numpy as np
import pandas as pd

from surveytopics.models.logit.regressors import Regressors
from surveytopics.preprocess import limits
from surveytopics.preprocess.covariates import amounts
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import cell_text, fold, listed, matching_columns

MISSING = "(missing)"


@dataclass(frozen=True)
class Covariates:
    """How the columns enter the model."""

    terms: Sequence[Sequence[str]]  # the columns that each fixed effect multiplies
    random: Sequence[str]
    levels: Mapping[str, Sequence[str]]  # a fixed effect's reference level comes first
    scales: Mapping[str, Sequence[float]]  # a numeric column's mean, twice its sd, and 1 if some values were missing

    @property
    def columns(self) -> list[str]:
        return [*self.levels, *self.scales]


def as_levels(column: pd.Series) -> pd.Series:
    """A Categorical of labels, in which missing values are the last level. Levels without rows are dropped."""
    column = column.astype("category").cat.remove_unused_categories()
    column = column.cat.rename_categories([cell_text(level) for level in column.cat.categories])
    limits.refuse_beyond(limits.MAX_LEVELS, len(column.cat.categories), f"levels of {column.name!r}", "Combine them.")
    if column.isna().any() and MISSING not in column.cat.categories:
        column = column.cat.add_categories(MISSING)
    return column.fillna(MISSING) if column.isna().any() else column


def split_terms(fixed: Sequence[str], columns: Sequence[str]) -> list[tuple[str, ...]]:
    """Expand "a:b" and "a*b", unless a column has that very name."""
    terms: list[tuple[str, ...]] = []
    for term in fixed:
        expanded = [[name.strip() for name in part.split(":")] for part in term.split("*")]
        parts = [[term]] if matching_columns(columns, term) else expanded
        advice = "Use fewer covariates, or join fewer with *."
        limits.refuse_beyond(limits.MAX_TERMS, len(terms) + 2 ** len(parts) - 1, "effects and interactions", advice)
        for size in range(1, len(parts) + 1):
            terms += [tuple(name for part in chosen for name in part) for chosen in combinations(parts, size)]
    return terms


def learn_covariates(
    terms: Sequence[Sequence[str]], random: Sequence[str], column: Callable[[str], pd.Series], weights: np.ndarray
) -> Covariates:
    """`column` gives the modelled answers' values under the column's own name."""
    named = {tuple(sorted(names)): names for names in ([str(column(name).name) for name in term] for term in terms)}
    random = list(dict.fromkeys(str(column(name).name) for name in random))
    fixed = list(dict.fromkeys(name for term in named.values() for name in term))
    if both := [name for name in random if name in fixed]:
        raise InputError(f"{listed(both)} cannot be both a fixed and a random effect.")
    levels: dict[str, list[str]] = {}
    scales: dict[str, list[float]] = {}
    for name in [*fixed, *random]:
        if column(name).nunique() < 2:
            raise InputError(f"The covariate {name!r} does not vary among those who answered. Leave it out.")
        numbers = None if name in random else amounts(column(name))
        if numbers is None:
            values = as_levels(column(name))
            labels = list(values.cat.categories)
            largest = labels[np.bincount(values.cat.codes, weights).argmax()]
            levels[name] = labels if name in random else [largest, *(label for label in labels if label != largest)]
        else:
            # Over twice the sd, a slope is on the scale of a two-level factor's effect (Gelman, 2008).
            scales[name] = [float(numbers.mean()), float(2 * numbers.std()), float(numbers.isna().any())]
    return Covariates(list(named.values()), random, levels, scales)


def encode(covariates: Covariates, columns: Mapping[str, pd.Series], topics: int) -> Regressors:
    """Levels of a random effect that the fit never saw are added after the known ones."""
    codes: dict[str, np.ndarray] = {}
    labels = {name: list(known) for name, known in covariates.levels.items()}
    for name in covariates.levels:
        codes[name] = _level_codes(name, columns[name], labels[name], extend=name in covariates.random)
    for name, (mean, scale, had_missing) in covariates.scales.items():
        numbers = _numbers(name, columns[name])
        if np.isnan(numbers).any() and not had_missing:
            raise InputError(f"{name!r} is missing in some rows, but never was in the fit. Fill it in.")
        codes[name] = (numbers - mean) / scale
    frame = pd.DataFrame(codes)
    cells = frame.groupby(list(frame), dropna=False).ngroup().to_numpy()
    frame = frame.iloc[np.unique(cells, return_index=True)[1]]
    _refuse_too_large(covariates, len(frame), topics)
    fixed = _fixed_effects(covariates, frame)

    known = [(f, name, level) for f, name in enumerate(covariates.random) for level in covariates.levels[name]]
    levels = known + [
        (f, name, level)
        for f, name in enumerate(covariates.random)
        for level in labels[name][len(covariates.levels[name]) :]
    ]
    position = {(name, level): place for place, (_, name, level) in enumerate(levels)}
    random = [np.array([position[name, level] for level in labels[name]])[frame[name]] for name in covariates.random]
    return Regressors(
        cells=cells,
        fixed=np.column_stack(list(fixed.values())),
        terms=tuple(fixed),
        random=np.array(random, dtype=int).reshape(len(random), len(frame)).T,
        factors=tuple(covariates.random),
        levels=tuple(f"{name}[{level}]" for _, name, level in levels),
        level_factors=np.array([factor for factor, _, _ in levels], dtype=int),
    )


def _refuse_too_large(covariates: Covariates, cells: int, topics: int) -> None:
    widths = {name: len(levels) - 1 for name, levels in covariates.levels.items()}
    fixed = 1 + sum(prod(widths.get(name, 1) for name in term) for term in covariates.terms)
    coefficients = (fixed + sum(len(covariates.levels[name]) for name in covariates.random)) * topics
    advice = "Use fewer topics, covariates or levels."
    limits.refuse_beyond(limits.MAX_COEFFICIENTS, coefficients, "coefficients", advice)
    advice = "Round numeric covariates."
    limits.refuse_beyond(limits.MAX_CELL_ENTRIES, cells * topics**2, "covariate cells times topics squared", advice)
    advice = "Round numeric covariates, or combine levels."
    limits.refuse_beyond(limits.MAX_REGRESSOR_VALUES, cells * fixed, "covariate cells times fixed effects", advice)


def _fixed_effects(covariates: Covariates, cells: pd.DataFrame) -> dict[str, np.ndarray]:
    """The columns of the design matrix, by name."""
    fixed = {"Intercept": np.ones(len(cells))}
    for term in covariates.terms:
        contrasts = (_contrasts(name, cells[name].to_numpy(), covariates.levels.get(name)) for name in term)
        for parts in product(*(own.items() for own in contrasts)):
            fixed[":".join(label for label, _ in parts)] = np.prod([values for _, values in parts], axis=0)
    for name, (_, _, had_missing) in covariates.scales.items():
        if had_missing:
            fixed[f"{name}[{MISSING}]"] = cells[name].isna().to_numpy(float)
    return fixed


def _level_codes(name: str, column: pd.Series, labels: list[str], *, extend: bool) -> np.ndarray:
    values = as_levels(column)
    position = {fold(label): code for code, label in enumerate(labels)}
    unseen = [level for level in values.cat.categories if fold(level) not in position]
    if unseen and not extend:
        raise InputError(
            f"The fixed effect {name!r} has no estimate for {listed(unseen)}. Its levels are {listed(labels, 20)}."
        )
    for level in unseen:
        position[fold(level)] = len(labels)
        labels.append(level)
    return np.array([position[fold(level)] for level in values.cat.categories])[values.cat.codes]


def _numbers(name: str, column: pd.Series) -> np.ndarray:
    try:
        return column.astype(float).to_numpy()
    except (TypeError, ValueError):
        raise InputError(
            f"{name!r} is a number in the model, but is given as {listed(column.dropna().unique())}."
        ) from None


def _contrasts(name: str, codes: np.ndarray, labels: Sequence[str] | None) -> dict[str, np.ndarray]:
    if labels is None:
        return {name: np.nan_to_num(codes)}
    return {f"{name}[{label}]": (codes == code).astype(float) for code, label in enumerate(labels) if code}
