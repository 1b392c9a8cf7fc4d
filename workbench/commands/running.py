"""Fit a model for a command: with progress bars, a results folder, and a summary in the terminal."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.figures.painter import painter_aside
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.language_model.options import LanguageModel
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.analysis.tables.listings import question_names
from surveytopics.api.fit import Fit
from surveytopics.api.keywords import settings_of
from surveytopics.api.models import MoU
from surveytopics.commands.checking import summarise_people
from surveytopics.commands.terminal import explain, intervals, progress_bars, say, show_table, topic_columns
from surveytopics.commands.tones import summarise_tones
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.questions import QUESTION
from surveytopics.preprocess.survey import Survey
from surveytopics.store.folders import require_writable
from surveytopics.store.results import refuse_losing_replies, save_result

_QUESTIONS_ACROSS = 6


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
    llm: LanguageModel | None = None,
    compare_topics: bool = False,
) -> Fit:
    require_writable(out)
    if llm is None:
        refuse_losing_replies(out)
    if compare_topics and (coded or codes or llm):
        raise InputError("With --coded, --codes or --llm there are no numbers of topics to compare.")
    with progress_bars() as progress, painter_aside() as painter:
        stages = Stages(progress)
        result = Pipeline.of(model, survey, seed, by, stages).run(settings_of(model), coded, checked, codes, llm=llm)
        command = ["surveytopics", *sys.argv[1:]]
        if "without_encoder" in result.coder.facts:
            command.append("--no-embeddings")
        result = result.with_run(command=shlex.join(command))
        if compare_topics:
            with stages("comparing topics"):
                result = result.with_run(topic_choice=model.choose_topics(survey, seed=seed).table)
        save_result(result, out, stages=stages, painter=painter)
    fitted = Fit(result)
    _summarise(fitted, out)
    return fitted


def _summarise(fitted: Fit, out: Path) -> None:
    main, words = fitted.shares(), fitted.top_words(5).groupby("topic")["word"].agg(", ".join)
    if fitted.coding.headline == "mentions":
        table = fitted.mentions()
        shown = {**topic_columns(table), "mention it": table["share"], "95% interval": intervals(table)}
        # A machine's share beside a corrected one would mislead, as would one text column's beside all of them.
        if set(main["coded_by"]) == set(table["coded_by"]) and len(fitted.coding.questions) == 1:
            shown["main topic"] = table["topic"].map(main.set_index("topic")["share"])
    else:
        table = main
        shown = {**topic_columns(table), "share": table["share"], "95% interval": intervals(table)}
    questions = question_names(fitted.coding)
    title = "All questions together" * (len(questions) > 1 and (table is not main or len(fitted.coding.questions) == 1))
    show_table(pd.DataFrame(shown | {"top words": table["topic"].map(words)}), title)
    explain(table)
    if table is not main:
        uncoded = percent(fitted.coding.no_code("mentions").overall.shares[0])
        say(f"An answer can hold several topics, so mentions can add up to more than 100%. {uncoded} fit no topic.")
    if len(questions) > 1:
        _show_by_question(fitted)
    summarise_tones(fitted)
    if any(column.human_codes for column in fitted.coding.questions):
        summarise_people(fitted)
    for question in questions if len(questions) > 1 else [None]:
        counts = fitted.statuses(question=question)[["status", "n"]].to_numpy()
        say(f"Rows{f' of {question}' if question else ''}: {', '.join(f'{n:,} {status}' for status, n in counts)}.")
    diagnostics = [fitted.diagnostics.get(name) for name in ("number_of_topics", "verdict")]
    for line in filter(None, (*fitted.coding.respondents.source.notes, *diagnostics, f"Open {out / 'report.html'}")):
        say(line)


def _show_by_question(fitted: Fit) -> None:
    of = fitted.coding.headline
    table, base = fitted.shares(QUESTION, of=of), fitted.coding.measure(of).base
    parts = [part.reset_index(drop=True) for _, part in table.groupby("level", sort=False)]
    for start in range(0, len(parts), _QUESTIONS_ACROSS):
        shares = {part["level"][0]: part["share"] for part in parts[start : start + _QUESTIONS_ACROSS]}
        shown = pd.concat([topic_columns(parts[0]), pd.DataFrame(shares)], axis=1)
        show_table(shown, f"{'Mentions' if of == 'mentions' else 'Main topics'} by question")
    say(f"Shares of {base.whom} each question. {base.coding_note(table['coded_by'])} The report has their intervals.")
