"""The tables behind the figures of every results folder."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

from surveytopics.analysis import reading
from surveytopics.analysis.estimation import shares
from surveytopics.analysis.result import Result

type Sketch = tuple[str, str, pd.DataFrame]  # the file's name, the function of `figures` that draws it, and its table


def summary_sketches(result: Result, words: int) -> Iterator[Sketch]:
    yield "shares", "draw_shares", cautioned(result, shares.shares(result))
    yield "top_words", "draw_top_words", cautioned(result, reading.top_words(result, words))
    for column, name in file_names(result.group_columns).items():
        yield f"shares_by_{name}", "draw_shares", cautioned(result, shares.shares(result, column))
    if (choice := result.tables.get("topic_choice", result.tables.get("topic_path"))) is not None:
        chosen = choice.assign(chosen=choice["topics"] == result.topics.numbers[-1])
        yield "topic_choice", "draw_topic_choice", shares.described(result, chosen)


def cautioned(result: Result, table: pd.DataFrame) -> pd.DataFrame:
    """A figure travels without its fit, so its footer repeats the verdict of a fit that did not converge."""
    if not result.diagnostics.get("converged", True):
        table = table.copy(deep=False)
        table.attrs["caution"] = f"Caution: {result.diagnostics['verdict']} {table.attrs.get('caution', '')}".strip()
    return table


def file_names(columns: Iterable[str]) -> dict[str, str]:
    """For each column, a name that is safe and distinct on any file system."""
    names: dict[str, str] = {}
    for column in columns:
        name = re.sub(r"\W+", "_", column.lower()).strip("_")[:40] or "column"
        while name in names.values():
            name += "_"
        names[column] = name
    return names
