"""The paper's posterior intervals with the default ones beside them, for a figure."""

import pandas as pd

# An interval whose lower end is under this part of its upper end comes from the prior's flat tail, not from answers.
_COLLAPSED = 1e-3


def with_default_intervals(posterior: pd.DataFrame, default: pd.DataFrame) -> pd.DataFrame:
    """From one table of shares or differences under both kinds of interval.

    A group with hardly anyone in a topic gets a posterior interval that is far too near zero, which is left blank.
    """
    table, sides = posterior.copy(), [side for side in ("", "_1", "_2") if f"lower{side}" in posterior]
    for name in (f"{end}{side}" for side in sides for end in ("lower", "upper")):
        table[f"default_{name}"] = default[name]
    for side in sides[1:] or sides:
        collapsed = posterior[f"lower{side}"] <= _COLLAPSED * posterior[f"upper{side}"]
        for name in ("lower", "upper", f"lower{side}", f"upper{side}"):
            table[name] = table[name].mask(collapsed)
    table.attrs["default_interval"] = default["interval"].iloc[0]
    return table
