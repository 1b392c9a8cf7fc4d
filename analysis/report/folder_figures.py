"""The figures of every results folder."""

import re
from collections.abc import Iterable, Iterator

from surveytopics.analysis import figures
from surveytopics.analysis.estimation.shares import shares
from surveytopics.analysis.figures.selection import FOLDER_TOP
from surveytopics.analysis.figures.style import Page
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.tables import listings, tones


def summary_figures(result: Result, words: int) -> Iterator[tuple[str, Page]]:
    """Each with the name of its file."""
    coding, headline = result.coding, result.coding.measure(result.coding.headline)
    yield "shares", figures.draw_shares(shares(coding.measure()), top=FOLDER_TOP)
    if coding.headline == "mentions":
        yield "mentions", figures.draw_shares(shares(headline), top=FOLDER_TOP)
    if coding.has_tones:
        table = tones.praise_and_complaint(coding)
        yield "praise_and_complaint", figures.draw_praise_and_complaint(table, top=FOLDER_TOP)
    if result.answers.corpus.counts.nnz:  # codes made elsewhere need no text
        yield "top_words", figures.draw_top_words(listings.top_words(result, words))
    for column, name in file_names(coding.table_columns).items():
        yield f"shares_by_{name}", figures.draw_shares(shares(headline, column), top=FOLDER_TOP)
    path = result.topic_model.path if result.topic_model else None
    if (choice := path if result.run.topic_choice is None else result.run.topic_choice) is not None:
        chosen = choice.assign(chosen=choice["topics"] == coding.numbers[-1])
        yield "topic_choice", figures.draw_topic_choice(coding.base.described(chosen))


def file_names(columns: Iterable[str]) -> dict[str, str]:
    """For each column, a name that is safe and distinct on any file system."""
    names: dict[str, str] = {}
    for column in columns:
        name = re.sub(r"\W+", "_", column.lower()).strip("_")[:40] or "column"
        while name in names.values():
            name += "_"
        names[column] = name
    return names
