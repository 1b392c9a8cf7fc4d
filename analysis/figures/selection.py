"""The part of a table that a figure draws, with notes of what is left out."""

import re
from numbers import Integral

import pandas as pd

from surveytopics.analysis.estimation.covariates import MISSING
from surveytopics.analysis.estimation.percentages import percent
from surveytopics.preprocess.errors import InputError

FOLDER_TOP = 20  # as many panels as fit a page


def selected(table: pd.DataFrame, top: int | None) -> tuple[pd.DataFrame, list[str]]:
    """The known groups' rows for the `top` largest topics, largest first, and for "other"."""
    if top is not None and (not isinstance(top, Integral) or top < 1):
        raise InputError(f"top is the number of topics to draw, so it must be a whole number from 1, not {top!r}.")
    table, notes = table.reset_index(drop=True), []
    if "level" in table:
        unknown = table["level"].astype(str).str.contains(f"(?:^|, ){re.escape(MISSING)}(?:, |$)")
        if unknown.any() and table["share"][~unknown].notna().any():
            table = table[~unknown]
            notes.append(f'People whose group is unknown, "{MISSING}", are not drawn.')
    if top is None:
        return table, notes
    sizes = _sizes(table[table["topic"].astype(str) != "0"]).sort_values(ascending=False, kind="stable")
    if len(sizes) <= top:
        return table, notes
    kinds = "topics and nets" if "kind" in table and (table["kind"] == "net").any() else "topics"
    average = "" if "share" in table and table["topic"].is_unique else " on average over the groups"
    notes.append(
        f"The largest {top} of {len(sizes):,} {kinds} are drawn. "
        f"The largest left out has {percent(sizes.iloc[top])}{average}."
    )
    places = table["topic"].map({topic: place for place, topic in enumerate(sizes.index)}).fillna(-1)
    return table.loc[places[places < top].sort_values(kind="stable").index], notes


def _sizes(table: pd.DataFrame) -> pd.Series:
    """Each topic's mean share, in which a group counts by its answers."""
    sides = ("_1", "_2") if "difference" in table else ("",)
    answers = pd.concat([table[f"n{side}"].clip(lower=1) for side in sides], ignore_index=True)
    shares = pd.concat([table[f"share{side}"] for side in sides], ignore_index=True)
    topics = pd.concat([table["topic"]] * len(sides), ignore_index=True)
    return (shares * answers).groupby(topics, sort=False).sum() / answers.groupby(topics, sort=False).sum()
