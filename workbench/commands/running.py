"""Fit a model for a command: with progress bars, a results folder, and a summary in the terminal."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.api.fit import Fit
from surveytopics.api.keywords import settings_of
from surveytopics.api.models import MoU
from surveytopics.commands.checking import summarise_people
from surveytopics.commands.terminal import explain, intervals, progress_bars, say, show_table, topic_columns
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.survey import Survey
from surveytopics.store.folders import require_writable
from surveytopics.store.results import save_result


def fit_and_save(
    model: MoU,
    survey: Survey,
    seed: int,
    by: list[str],
    out: Path,
    *,
    coded: Sequence[Path] = (),
    checked: Sequence[Path] = (),
    codes: Sequence[str] = (),
    compare_topics: bool = False,
) -> Fit:
    require_writable(out)
    if compare_topics and (coded or codes):
        raise InputError("With --coded or --codes there are no numbers of topics to compare.")
    with progress_bars() as progress:
        stages = Stages(progress)
        result = Pipeline.of(model, survey, seed, by, stages).run(settings_of(model), coded, checked, codes)
        command = ["surveytopics", *sys.argv[1:]]
        if "without_encoder" in result.coder.facts:
            command.append("--no-embeddings")
        result = result.with_run(command=shlex.join(command))
        if compare_topics:
            with stages("comparing topics"):
                result = result.with_run(topic_choice=model.choose_topics(survey, seed=seed).table)
        save_result(result, out, stages=stages)
    fitted = Fit(result)
    _summarise(fitted, out)
    return fitted


def _summarise(fitted: Fit, out: Path) -> None:
    main, words = fitted.shares(), fitted.top_words(5).groupby("topic")["word"].agg(", ".join)
    if fitted.coding.headline == "mentions":
        table = fitted.mentions()
        shown = {**topic_columns(table), "mention it": table["share"], "95% interval": intervals(table)}
        if set(main["coded_by"]) == set(table["coded_by"]):  # a machine's share beside a corrected one would mislead
            shown["main topic"] = table["topic"].map(main.set_index("topic")["share"])
    else:
        table = main
        shown = {name: table[name] for name in ("topic", "label", "share")} | {"95% interval": intervals(table)}
    show_table(pd.DataFrame(shown | {"top words": table["topic"].map(words)}))
    explain(table)
    if table is not main:
        uncoded = percent(fitted.coding.no_code("mentions").overall.shares[0])
        say(f"An answer can hold several topics, so mentions can add up to more than 100%. {uncoded} fit no topic.")
    if any(column.human_codes for column in fitted.coding.questions):
        summarise_people(fitted)
    say(f"Rows: {', '.join(f'{n:,} {status}' for status, n in fitted.statuses()[['status', 'n']].to_numpy())}.")
    diagnostics = [fitted.diagnostics.get(name) for name in ("number_of_topics", "verdict")]
    for line in filter(None, (*fitted.coding.respondents.source.notes, *diagnostics, f"Open {out / 'report.html'}")):
        say(line)
