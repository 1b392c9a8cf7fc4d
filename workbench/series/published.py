"""What Pais, Holan and Parker report. These values are shown beside ours, and never used in a fit."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Published:
    answers: int  # M
    words: int  # V
    topics: int  # J
    unweighted: tuple[float, ...]  # the largest shares, as far as the text gives them
    weighted: tuple[float, ...]


BY_YEAR = {
    2016: Published(3215, 1452, 8, (0.3277, 0.2353, 0.1192), (0.3938, 0.2455, 0.1226)),
    2020: Published(5389, 2720, 6, (0.3996, 0.3396), (0.5320, 0.3246)),
}
# The two groups of Figures 8 and 16.
GROUPS_2020 = (
    {"race": "Black", "gender": "Woman", "age_group": "35-50", "state": "GA"},
    {"race": "White", "gender": "Man", "age_group": "18-34", "state": "CA"},
)
GROUPS_2016 = (
    {"race": "Black", "gender": "Woman", "age_group": "51-64", "state": "TX"},
    {"race": "Asian", "gender": "Man", "age_group": "18-34", "state": "IL"},
)


def simulation() -> pd.DataFrame:
    """Table 1."""
    rows = [
        ("phi", "unweighted", 0.0126, 0.0023, 0.0013),
        ("phi", "weighted", 0.0127, 0.0021, 0.0016),
        ("theta", "unweighted", 0.2419, 0.2202, 0.1421),
        ("theta", "weighted", 0.0458, 0.004, 0.0062),
    ]
    measures = ["published_rmse", "published_absolute_bias", "published_interval_score"]
    return pd.DataFrame(rows, columns=["parameter", "model", *measures])
