"""The results folder: what goes into it, and how it is read back."""

import json
import platform
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from surveytopics import __version__
from surveytopics.analysis.coders.layered import LayeredCoder
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.diagnostics.stability import with_stability
from surveytopics.analysis.estimation.effects import coefficients, marginal_effects
from surveytopics.analysis.estimation.shares import shares
from surveytopics.analysis.figures.painter import Painter, Sketch, painting_here
from surveytopics.analysis.human.accuracy import accuracy
from surveytopics.analysis.human.agreement import agreement
from surveytopics.analysis.inputs.spelling_table import spelling
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.language_model.server import TRANSCRIPT
from surveytopics.analysis.pipeline.joining import as_reported
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.report.folder_figures import summary_figures
from surveytopics.analysis.report.page import write_report
from surveytopics.analysis.tables import listings, tones
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.spreadsheet import write_csv
from surveytopics.store import format1, format2
from surveytopics.store.folders import RECORD, Record, checksum, opened, publish, read_record
from surveytopics.store.netcdf import read_netcdf, write_netcdf
from surveytopics.store.state import restored_result, stored_result, stored_settings

FORMAT_VERSION = 4
TOPIC_COLUMNS = ["topic", "label", "share", "se", "lower", "upper", "top_words"]
GROUP_COLUMNS = ["variable", "level", "topic", "share", "se", "lower", "upper", "n", "n_eff", "df", "estimator", "flag"]
_DRAWN_WORDS = 6
_REPORTS = {False: "report.html", True: "report-public.html"}
# The libraries whose version can change a number.
LIBRARIES = (
    *("numpy", "scipy", "pandas", "numba", "pymc", "pytensor", "nutpie", "arviz", "scikit-learn", "onnxruntime"),
    *("spacy", "nltk", "pystemmer", "symspellpy", "simplemma", "py3langid"),
)


def save_result(
    result: Result, folder: Path, *, report: bool = True, stages: Stages | None = None, painter: Painter = painting_here
) -> Path:
    if not _transcript(result):
        refuse_losing_replies(folder)

    def write(staging: Path) -> Record:
        with painter(_sketches(as_reported(result), staging) if report else {}):
            return _write(result, report, stages or Stages(), staging)

    publish(folder, write)
    return folder


def refuse_losing_replies(folder: Path) -> None:
    """For a fit without a language model. Replies cost money, and cannot be had again."""
    if (folder / TRANSCRIPT).is_file():
        raise InputError(
            f"{str(folder)!r} holds a language model's codes, which this fit would replace. To keep using them, give "
            "the same --llm options as then. Otherwise choose another folder."
        )


def _transcript(result: Result) -> str:
    coder = result.coder.underlying
    return coder.foundation.transcript if isinstance(coder, LayeredCoder) else ""


def add_report(
    folder: Path, *, public: bool, question: str | None = None, population: str | None = None
) -> tuple[Path, list[str]]:
    """Add a report to finished results. It is recorded, so the next fit there leaves no stale one behind.

    New wording goes into the record, and into every file that shows it. Gives the report, and what was withheld.
    """
    wording = {name: text for name, text in (("question", question), ("population", population)) if text}
    result, earlier = load_result(folder, wording), read_record(folder) or {}
    withheld: list[str] = []

    def write(staging: Path) -> Record:
        for is_public, name in _REPORTS.items():
            if is_public == public or (wording and name in earlier["files"]):
                withheld.extend(write_report(result, staging / name, public=is_public))
        if not wording:
            return {}
        shown = as_reported(result)
        write_csv(_tables(shown, result.coding)["estimates"], staging / "estimates.csv")
        with painting_here(_sketches(shown, staging)):
            return _about_shares(result) | {"wording": earlier.get("wording", {}) | wording}

    publish(folder, write, add=True)
    return folder / _REPORTS[public], withheld


def _write(result: Result, report: bool, stages: Stages, folder: Path) -> Record:
    with stages("stability"):
        result = with_stability(result)
    with stages("estimates"):
        shown = as_reported(result)
        tables = _tables(shown, result.coding)
    with stages("saving"):
        for name, table in tables.items():
            write_csv(table, folder / f"{name}.csv", for_programs=name in ("topics", "answers", "groups"))
        write_netcdf(stored_result(result), result.coding.answers, result.draws, folder / "fit.nc")
        if transcript := _transcript(result):
            (folder / TRANSCRIPT).write_text(transcript, encoding="utf-8")
    if report:
        with stages("report"):
            write_report(shown, folder / "report.html", public=False)
    run, source = result.run, result.respondents.source
    used = {"cleaning": asdict(result.answers.corpus.lexicon.cleaning), "by": run.by, "columns": source.columns}
    record = {
        "format_version": FORMAT_VERSION,
        "settings": stored_settings(run.settings) | dict(run.settings.options) | used,
        "seed": run.seed,
        "command": run.command,
        "versions": {"surveytopics": __version__, "python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        "encoder": result.coder.for_new_answers.stored().get("encoder"),
        "inputs": source.checksums,
        **_about_shares(result),
        "respondents": listings.statuses(result.coding).set_index("status")["n"].to_dict(),
        "notes": [*source.notes, *result.human_codes.notes],
        "diagnostics": shown.coder.diagnostics,
        "seconds": {**run.seconds, **stages.seconds},
    }
    # JSON has no infinity, which is the R-hat of a chain that never moved.
    return json.loads(json.dumps(record), parse_constant=lambda _: None)


def _about_shares(result: Result) -> Record:
    """Whom they describe, as every table's `attrs` say it."""
    return result.coding.measure().base.described(pd.DataFrame()).attrs


def _tables(result: Result, apart: Coding) -> dict[str, pd.DataFrame]:
    """Joint codes stay `apart` in the codebook, and in the tables that have a column for each code."""
    coding, main, mentions = result.coding, result.coding.measure(), result.coding.measure("mentions")
    overall, words = shares(main), listings.top_words(result).groupby("topic")["word"].agg(", ".join)
    everyone = overall.assign(variable="(all)", level="(all)", answer_rate=overall.attrs["answer_rate"])
    if result.run.stability is not None:
        everyone = everyone.assign(found_again=result.run.stability["found_again"])
    columns = coding.table_columns
    groups = [shares(main, name).loc[:, :"answer_rate"] for name in columns]
    estimates = pd.concat([everyone, *groups], ignore_index=True)
    estimates = estimates[["variable", "level", *estimates.columns.drop(["variable", "level"])]]
    group_mentions = [shares(mentions, name).loc[:, :"answer_rate"] for name in columns]
    has_fixed = result.regression is not None and bool(result.regression.covariates.terms)
    tables = {
        "topics": overall.assign(top_words=overall["topic"].map(words))[TOPIC_COLUMNS],
        "answers": listings.answers(coding).drop(columns="label"),
        "groups": estimates[len(overall) :][GROUP_COLUMNS],
        "estimates": estimates.assign(population=overall.attrs["population"]),
        "codebook": apart.frame.table(),
        "spelling": spelling(result.answers.corpus.lexicon),
        "codes": listings.codes(apart),
        "mentions": shares(mentions),
        "group_mentions": pd.concat(group_mentions) if group_mentions else None,
        "coefficients": coefficients(coding.machine_topics, coding.position(1)) if has_fixed else None,
        "marginal_effects": marginal_effects(main) if has_fixed else None,
        "topic_path": result.topic_model and result.topic_model.path,
        "topic_choice": result.run.topic_choice,
    }
    if coding.has_tones:
        sides = [tones.praise_and_complaint(coding, name).loc[:, :"answer_rate"] for name in columns]
        tables |= {
            "tones": tones.tones(apart),
            "praise_and_complaint": tones.praise_and_complaint(coding),
            "group_praise_and_complaint": pd.concat(sides) if sides else None,
            "tone_accuracy": tones.tone_accuracy(coding) if tones.has_persons_tones(coding) else None,
        }
    if result.human_codes:
        between_people = agreement(coding, result.human_codes)
        tables |= {"accuracy": accuracy(coding), "agreement": between_people if len(between_people) else None}
    return {name: table for name, table in tables.items() if table is not None}


def _sketches(result: Result, folder: Path) -> dict[Path, Sketch]:
    (folder / "figures").mkdir()
    return {folder / "figures" / f"{name}.png": sketch for name, sketch in summary_figures(result, _DRAWN_WORDS)}


def _reworded(result: Result, folder: Path, wording: Mapping[str, str]) -> Result:
    if not wording:
        return result
    options = (part for name, text in wording.items() for part in (f"--{name}", text))
    commands = [result.run.command, shlex.join(["surveytopics", "report", str(folder), *options])]
    return result.reworded(**wording).with_run(command="\n".join(commands) if result.run.command else "")


def load_result(folder: Path, wording: Mapping[str, str] | None = None) -> Result:
    """With any wording that `report` has set since the fit, and then with `wording`."""
    with opened(folder):
        record, damaged = read_record(folder), f"The results in {str(folder)!r} are damaged"
        if not (folder / RECORD).is_file():
            raise InputError(f"{str(folder)!r} holds no results: it has no {RECORD}.")
        if record is None or not isinstance(record["format_version"], int):
            raise InputError(f"{damaged}: {RECORD} cannot be read. Run the fit again.")
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"The results in {str(folder)!r} have the newer format {record['format_version']}, and this version "
                f"reads up to format {FORMAT_VERSION}. Upgrade surveytopics."
            )
        if not (folder / "fit.nc").is_file() or checksum(folder / "fit.nc") != record["files"].get("fit.nc"):
            raise InputError(f"{damaged}: fit.nc is missing, or is not the file that was saved. Run the fit again.")
        try:
            state, draws = read_netcdf(folder / "fit.nc")
            if record["format_version"] == 1:
                state = format1.migrated(state, None if draws is None else draws["posterior"].sizes["draw"])
            if record["format_version"] < 3:
                codes = folder / "codes.csv"
                is_as_written = codes.is_file() and checksum(codes) == record["files"].get(codes.name)
                state = format2.migrated(state, codes if is_as_written else None)
            result = restored_result(state, draws, record["seconds"])
            return _reworded(result, folder, record.get("wording", {}) | dict(wording or {}))
        except InputError:
            raise
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{damaged}: fit.nc cannot be read ({error!r}). Run the fit again.") from error
