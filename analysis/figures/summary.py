"""The figures of every results folder."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from surveytopics.analysis import reading, shares
from surveytopics.analysis.figures.choice import draw_topic_choice
from surveytopics.analysis.figures.shares import draw_shares
from surveytopics.analysis.figures.style import Page, save_png
from surveytopics.analysis.figures.words import draw_top_words
from surveytopics.analysis.result import Result

_WORDS = 6


def write_figures(result: Result, folder: Path, groups: Mapping[str, pd.DataFrame] | None = None) -> None:
    """Write PNGs into `folder`. `groups` has the shares by any of the group columns that are already estimated."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, page in summary_figures(result, groups, _WORDS):
        save_png(page, folder / f"{name}.png", quick=True)


def summary_figures(
    result: Result, groups: Mapping[str, pd.DataFrame] | None, words: int
) -> Iterator[tuple[str, Page]]:
    """Each figure with the name of its file."""
    yield "shares", draw_shares(cautioned(result, shares.shares(result)))
    yield "top_words", draw_top_words(cautioned(result, reading.top_words(result, words)))
    for column, name in file_names(result.group_columns).items():
        table = groups[column] if groups and column in groups else shares.shares(result, column)
        yield f"shares_by_{name}", draw_shares(cautioned(result, table))
    if (choice := result.tables.get("topic_choice", result.tables.get("topic_path"))) is not None:
        chosen = choice.assign(chosen=choice["topics"] == result.topics.numbers[-1])
        yield "topic_choice", draw_topic_choice(shares.described(result, chosen))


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
