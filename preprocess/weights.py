"""The column of survey weights."""

import re

import numpy as np
import pandas as pd

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_amounts, cell_text, name_rows

_CODE = re.compile(r"9+[6-9]|9+\.9+[6-9]|99+\.9|77+|88+")  # 99, 998, 9.99, 777


def read_weights(column: pd.Series, decimal: str | None, optional: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The weights, 0 in any `optional` row that has none, and a note on those that look like missing codes."""
    weights = as_amounts(column, "weight", decimal, optional)
    if not weights.any():
        raise InputError(f"The weight {column.name!r} is 0 in every row. Choose another column.")
    codes = _likely_codes(weights[~optional & (weights > 0)])
    rows = np.isin(weights, codes) & ~optional
    if not rows.any():
        return weights, []
    return weights, [
        f"The weight {column.name!r} is {' or '.join(map(cell_text, codes))} in {name_rows(rows)}, which looks like a "
        f"missing code. It was used as a weight, and makes up {weights[rows].sum() / weights[~optional].sum():.0%} of "
        "the total. A weight of 0 leaves a row out."
    ]


def _likely_codes(weights: np.ndarray) -> list[float]:
    """Values such as 99 that are far above the other weights, or stand out among fractions."""
    values, counts = np.unique(weights, return_counts=True)
    is_code = np.isclose(values, values.round(4), rtol=0, atol=1e-9) & (values > 9)
    is_code[is_code] = [bool(_CODE.fullmatch(cell_text(value))) for value in values[is_code]]
    if is_code.all():
        return []
    others = values[~is_code]
    # A weight that was computed is seldom a whole number, and less often the same one twice.
    stands_out = (values > others.max()) | ((counts > 2 * np.median(counts)) & (values % 1 == 0))
    return values[is_code & ((values > 2 * others.max()) | (stands_out & (np.mean(others % 1 != 0) > 0.9)))].tolist()
