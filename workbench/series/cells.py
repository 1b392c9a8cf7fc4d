"""A table as a reader sees it: words for headings, and shares as percentages. Its CSV keeps the names and digits."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.percentages import percent

_SHARES = re.compile(r"(.+_)?(share|lower|upper)(_[12])?|se|difference|recoded|returns|wordless|.+_rate")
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
    # An interval is of shares unless it is of a coefficient.
    own = [name for name in table if _SHARES.fullmatch(str(name)) and "odds_ratio" not in table]
    cells = [[_text(cell, name in (*own, *shares)) for cell in column.astype(object)] for name, column in table.items()]
    headings = [_HEADINGS.get(str(name), str(name).replace("_", " ")) for name in table]
    return pd.DataFrame(list(zip(*cells, strict=True)), columns=headings)


def _text(cell: Any, is_share: bool) -> str:
    if pd.isna(cell):
        return ""
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if not isinstance(cell, float):
        return str(cell)
    if is_share:
        return percent(cell)
    return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
