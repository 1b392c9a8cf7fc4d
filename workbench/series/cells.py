"""A table as a reader sees it: words for headings, and shares as percentages. Its CSV keeps the names and digits."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.percentages import percent

_SHARES = re.compile(r"(.+_)?(share|lower|upper)(_[12])?|se|difference|recoded|returns|wordless|(.+_)rate")
_HEADINGS = {
    "n": "respondents",
    "se": "standard error",
    "deff": "design effect",
    "n_eff": "effective respondents",
    "df": "degrees of freedom",
    "p_value": "p-value",
    "max_r_hat": "highest R-hat",
    "min_ess": "fewest effective draws",
    "gap": "log posterior below the first",
    "recoded": "answers coded differently",
    "returns": "searches that find it",
}


def readable(table: pd.DataFrame, shares: Sequence[str] = ()) -> pd.DataFrame:
    """As text. `shares` names any columns of shares beside those that the package's own tables have."""
    columns = {}
    for name, column in table.items():
        is_share = name in shares or bool(_SHARES.fullmatch(str(name)))
        heading = _HEADINGS.get(str(name), str(name).replace("_", " "))
        columns[heading] = [_text(cell, is_share) for cell in column.astype(object)]
    return pd.DataFrame(columns)


def _text(cell: Any, is_share: bool) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if not isinstance(cell, float):
        return str(cell)
    if is_share:
        return percent(cell)
    return f"{cell:,.0f}" if abs(cell) >= 100 else "<0.0001" if 0 < cell < 1e-4 else f"{cell:.3g}"
