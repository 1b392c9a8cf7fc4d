"""Conditions on rows, such as `{"state": ["GA", "AL"]}`: a survey's domain, and who was asked."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.preprocess.covariates import read_covariate
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_list, cell_text, find_column, fold, listed, parse_numbers
from surveytopics.preprocess.files.table import Table

type Conditions = Mapping[str, list[str]]  # the wanted labels or codes of each column


def as_conditions(given: Mapping[str, Any] | None) -> Conditions:
    return {name: [cell_text(value) for value in as_list(wanted)] for name, wanted in (given or {}).items()}


def rows_meeting(table: Table, conditions: Conditions) -> np.ndarray:
    """Which rows have one of the wanted labels or codes in each named column."""
    chosen = np.ones(len(table.frame), dtype=bool)
    for name, wanted in conditions.items():
        column = table.frame[find_column(table.frame.columns, name)]
        read = read_covariate(column, table.labels.get(str(column.name), {}), table.decimal, as_levels=True)
        levels, numbers = read.values, parse_numbers(column, "." if read.lists_choices else table.decimal)[0]
        matches = np.zeros(len(column), dtype=bool)
        for value in wanted:
            same = [level for level in levels.cat.categories if fold(level) == fold(value)]
            code = parse_numbers(pd.Series([value]), ".")[0][0]
            rows = levels.isin(same).to_numpy() | (numbers == code)
            if not rows.any():
                known = listed(levels.cat.categories, 20)
                raise InputError(f"No row has {value!r} in column {column.name!r}. Its values are {known}.")
            matches |= rows
        chosen &= matches
    return chosen


def describe_population(weighted: bool, where: Conditions) -> str:
    whole = "the population that the weights represent" if weighted else "the respondents (unweighted)"
    conditions = [f"{name} is {' or '.join(wanted)}" for name, wanted in where.items()]
    return f"{whole}, where {' and '.join(conditions)}" if conditions else whole


def is_default_population(population: str) -> bool:
    """Whether nobody has said whom the shares describe."""
    return population.startswith((describe_population(True, {}), describe_population(False, {})))
