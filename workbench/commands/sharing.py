"""The commands that hand a saved fit to other people and programs."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from surveytopics.commands.options import Population, Question, Results, option, wording

_WHOM = "Whom do the shares describe?"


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
    from surveytopics.preprocess.conditions import is_default_population
    from surveytopics.store.folders import opened, read_record
    from surveytopics.store.results import add_report

    is_missing = public and not population and is_default_population((read_record(results) or {}).get("population", ""))
    if is_missing and _can_ask():
        population = wording(typer.prompt(f"{_WHOM} (Enter to skip)", "", show_default=False, err=True).strip())
    with opened(results):  # or another run could replace the fit before its report is added
        path, notes = add_report(results, public=public, question=question, population=population)
        if (question or population) and any(name.endswith(".pdf") for name in (read_record(results) or {})["files"]):
            from surveytopics.series.output import redraw

            redraw(results)
    if notes:
        notes.append("Only report-public.html is screened. Read it before you share it.")
    if is_missing and not population:
        notes.append(f'{_WHOM} The page does not say. Add, for example, --population "adults in the town".')
    with redirect_stdout(sys.stderr):  # Scripts read the path alone.
        for note in notes:
            say(note)
    say(str(path))


def _can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()


def export(
    results: Results,
    out: Annotated[Path, option("Coded answers as .xlsx, .dta, .sav or .csv, or tables of shares as .tex.", "FILE")],
    text: Annotated[bool, option("Include the answers themselves.", None, "--text")] = False,
) -> None:
    """Export the coded answers with labels, ready to merge by id."""
    from surveytopics.api.fit import load
    from surveytopics.commands.terminal import say

    say(str(load(results).export(out, text=text)))
