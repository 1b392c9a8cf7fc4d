"""Fit a model for a command: with progress bars, a results folder, and a summary in the terminal."""

import shlex
import sys
from dataclasses import replace
from pathlib import Path

from surveytopics.analysis.stages import Stages
from surveytopics.commands.terminal import explain, intervals, progress_bars, say, show_table
from surveytopics.estimators import MoU
from surveytopics.fit import Fit
from surveytopics.painter import Painter
from surveytopics.preprocess.survey import Survey
from surveytopics.store.folders import require_writable
from surveytopics.store.results import save_result


def fit_and_save(
    model: MoU, survey: Survey, seed: int, by: list[str], out: Path, painter: Painter, *, compare_topics: bool = False
) -> Fit:
    require_writable(out)
    with progress_bars() as progress:
        stages = Stages(progress)
        fitted = replace(
            model.fit(survey, seed, by=by, progress=progress), command=shlex.join(["surveytopics", *sys.argv[1:]])
        )
        if compare_topics:
            with stages("comparing topics"):
                fitted.tables["topic_choice"] = model.choose_topics(survey, seed=seed).table
        save_result(fitted, out, stages=stages, painter=painter)
    _summarise(fitted, out)
    return fitted


def _summarise(fitted: Fit, out: Path) -> None:
    table, words = fitted.shares(), fitted.top_words(5).groupby("topic")["word"].agg(", ".join)
    shown = {"95% interval": intervals(table), "top words": table["topic"].map(words)}
    show_table(table[["topic", "label", "share"]].assign(**shown))
    explain(table)
    say(f"Rows: {', '.join(f'{n:,} {status}' for status, n in fitted.statuses()[['status', 'n']].to_numpy())}.")
    diagnostics = [fitted.diagnostics.get(name) for name in ("number_of_topics", "verdict")]
    for line in filter(None, (*fitted.respondents.about["notes"], *diagnostics, f"Open {out / 'report.html'}")):
        say(line)
