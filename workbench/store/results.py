"""The results folder: what goes into it, and how it is read back."""

import json
import platform
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from surveytopics import __version__
from surveytopics.analysis import reading
from surveytopics.analysis.checks.stability import recorded_stability
from surveytopics.analysis.estimation import shares
from surveytopics.analysis.figures.summary import summary_sketches
from surveytopics.analysis.mentions import mentions
from surveytopics.analysis.result import Result
from surveytopics.analysis.spelling_table import spelling
from surveytopics.analysis.stages import Stages
from surveytopics.painter import Painter, paint_here
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.spreadsheet import write_csv
from surveytopics.presentation import write_report
from surveytopics.store.folders import RECORD, Record, checksum, opened, publish, read_record
from surveytopics.store.netcdf import read_netcdf, settings_record, write_netcdf

FORMAT_VERSION = 1
TOPIC_COLUMNS = ["topic", "label", "share", "se", "lower", "upper", "top_words"]
GROUP_COLUMNS = ["variable", "level", "topic", "share", "se", "lower", "upper", "n", "n_eff", "df", "estimator", "flag"]
_DRAWN_WORDS = 6
_PACKAGES = ("numpy", "scipy", "pandas", "numba", "pymc", "pytensor", "nutpie", "arviz", "spacy", "pystemmer")


def save_result(
    result: Result, folder: Path, *, report: bool = True, stages: Stages | None = None, painter: Painter = paint_here
) -> Path:
    publish(folder, partial(_write, result, painter if report else None, stages or Stages()))
    return folder


def _write(result: Result, painter: Painter | None, stages: Stages, folder: Path) -> Record:
    with stages("estimates"):
        overall, groups = shares.shares(result), [shares.shares(result, name) for name in result.group_columns]
        painted = painter(list(summary_sketches(result, _DRAWN_WORDS))) if painter else None
    with stages("stability"):
        stability = recorded_stability(result)
    with stages("saving"):
        for name, table in _tables(result, overall, groups, stability).items():
            write_csv(table, folder / f"{name}.csv", for_programs=name in ("topics", "answers", "groups"))
        write_netcdf(result, folder / "fit.nc")
    if painted:
        with stages("report"):
            write_report(result, folder / "report.html", public=False)
        with stages("figures"):
            (folder / "figures").mkdir()
            for name, image in painted().items():
                (folder / "figures" / f"{name}.png").write_bytes(image)
    record = {
        "format_version": FORMAT_VERSION,
        "settings": settings_record(result.settings)
        | {"by": result.by, "columns": result.respondents.about["columns"]},
        "seed": result.seed,
        "command": result.command,
        "versions": {"surveytopics": __version__, "python": platform.python_version()}
        | {name: version(name) for name in _PACKAGES},
        "inputs": result.respondents.about["sources"],
        **overall.attrs,
        "respondents": reading.statuses(result).set_index("status")["n"].to_dict(),
        "notes": result.respondents.about["notes"],
        "diagnostics": result.diagnostics,
        "seconds": result.seconds | stages.seconds,
    }
    # JSON has no infinity, which is the R-hat of a chain that never moved.
    return json.loads(json.dumps(record), parse_constant=lambda _: None)


def _tables(
    result: Result, overall: pd.DataFrame, groups: list[pd.DataFrame], stability: pd.DataFrame | None
) -> dict[str, pd.DataFrame]:
    assert result.topics.codebook is not None
    words = reading.top_words(result).groupby("topic")["word"].agg(", ".join)
    everyone = overall.assign(variable="(all)", level="(all)", answer_rate=overall.attrs["answer_rate"])
    if stability is not None:
        everyone = everyone.assign(found_again=stability["found_again"])
    estimates = pd.concat([everyone, *(table.loc[:, :"answer_rate"] for table in groups)], ignore_index=True)
    estimates = estimates[["variable", "level", *estimates.columns.drop(["variable", "level"])]]
    return {
        "topics": overall.assign(top_words=overall["topic"].map(words))[TOPIC_COLUMNS],
        "answers": reading.answers(result)[["id", "status", "topic", "probability"]],
        "groups": estimates[len(overall) :][GROUP_COLUMNS],
        "estimates": estimates.assign(population=overall.attrs["population"]),
        "codebook": result.topics.codebook.table(),
        "spelling": spelling(result),
        "mentions": mentions(result),
    } | {name: table for name, table in result.tables.items() if name != "stability"}


def load_fields(folder: Path) -> dict[str, Any]:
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
            return read_netcdf(folder / "fit.nc") | {"seconds": record["seconds"]}
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{damaged}: fit.nc cannot be read ({error!r}). Run the fit again.") from error
