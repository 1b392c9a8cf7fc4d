"""The figures of every results folder."""

import re
from collections.abc import Iterable, Iterator

from surveytopics.analysis.estimation.shares import shares
from surveytopics.analysis.figures.painter import Sketch
from surveytopics.analysis.figures.selection import FOLDER_TOP
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.tables import listings, tones


def summary_figures(result: Result, words: int) -> Iterator[tuple[str, Sketch]]:
    """Each with the name of its file."""
    coding, headline = result.coding, result.coding.measure(result.coding.headline)
    main = shares(coding.measure())
    if coding.headline == "mentions":  # which the report leads with, so the title must tell the two apart
        main.attrs["title"] = "Share who have each as their main topic"
    yield "shares", Sketch("shares", main, FOLDER_TOP)
    if coding.headline == "mentions":
        yield "mentions", Sketch("shares", shares(headline), FOLDER_TOP)
    if coding.has_tones:
        table = tones.praise_and_complaint(coding)
        yield "praise_and_complaint", Sketch("praise_and_complaint", table, FOLDER_TOP)
    if result.answers.corpus.counts.nnz:  # codes made elsewhere need no text
        yield "top_words", Sketch("top_words", listings.top_words(result, words))
    for column, name in file_names(coding.table_columns).items():
        yield f"shares_by_{name}", Sketch("shares", shares(headline, column), FOLDER_TOP)
    path = result.topic_model.path if result.topic_model else None
    if (choice := path if result.run.topic_choice is None else result.run.topic_choice) is not None:
        chosen = choice.assign(chosen=choice["topics"] == coding.numbers[-1])
        yield "topic_choice", Sketch("topic_choice", coding.base.described(chosen))


def file_names(columns: Iterable[str]) -> dict[str, str]:
    """For each column, a name that is safe and distinct on any file system."""
    names: dict[str, str] = {}
    for column in columns:
        name = re.sub(r"\W+", "_", column.lower()).strip("_")[:40] or "column"
        while name in names.values():
            name += "_"
        names[column] = name
    return names
