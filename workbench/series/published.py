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
    """Table 1. Its interval scores fit the scale of our `scaled_interval_score`."""
    rows = [
        ("phi", "rmse", 0.0126, 0.0127),
        ("phi", "absolute_bias", 0.0023, 0.0021),
        ("phi", "scaled_interval_score", 0.0013, 0.0016),
        ("theta", "rmse", 0.2419, 0.0458),
        ("theta", "absolute_bias", 0.2202, 0.004),
        ("theta", "scaled_interval_score", 0.1421, 0.0062),
    ]
    return pd.DataFrame(rows, columns=["parameter", "measure", "published_unweighted", "published_weighted"])
