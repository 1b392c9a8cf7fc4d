"""The commands that hand a saved fit to other people and programs."""

from pathlib import Path
from typing import Annotated

from surveytopics.commands.options import Population, Question, Results, option


def report(
    results: Results,
    public: Annotated[
        bool, option("Write report-public.html: no ids, no answers, and no rare word or cell.", None, "--public")
    ] = False,
    question: Question = None,
    population: Population = None,
) -> None:
    """Write a saved fit's report again, or a version that is safe to share. New wording is kept."""
    from surveytopics.commands.terminal import say
    from surveytopics.store.folders import opened
    from surveytopics.store.results import add_report

    with opened(results):  # or another run could replace the fit before its report is added
        say(str(add_report(results, public=public, question=question, population=population)))


def export(
    results: Results,
    out: Annotated[Path, option("Coded answers as .xlsx, .dta, .sav or .csv, or tables of shares as .tex.", "FILE")],
    text: Annotated[bool, option("Include the answers themselves.", None, "--text")] = False,
) -> None:
    """Export the coded answers with labels, ready to merge by id."""
    from surveytopics.api.fit import load
    from surveytopics.commands.terminal import say

    say(str(load(results).export(out, text=text)))
