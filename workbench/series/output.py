"""The folder that the series writes: its record, its index page, and the figures that can be drawn again from it."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from surveytopics.analysis import figures
from surveytopics.analysis.figures.selection import FOLDER_TOP
from surveytopics.analysis.figures.style import Page, save_figure
from surveytopics.analysis.pipeline.joining import as_reported
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.report.folder_figures import file_names, summary_figures
from surveytopics.api.fit import Fit, load
from surveytopics.preprocess.errors import InputError
from surveytopics.series.pages import index_html
from surveytopics.store.folders import RECORD, Record, opened, publish, read_record
from surveytopics.store.results import load_result

SERIES_RECORD = "series.json"
FORMAT_VERSION = 2
FITS = "fits"
_SECTIONS = ("figures", "tables", "skipped", "notebooks", "verdicts", "planned")

type Entries = dict[str, dict[str, Any]]  # for some of the sections, each new entry by its name


def begin(out: Path, key: str, about: Record) -> None:
    """Unless the folder is of this very run, remove what the last run drew. Its fits stay."""
    if (out / RECORD).exists():
        raise InputError(f"{str(out)!r} is the results folder of a single fit. Choose another folder.")
    with opened(out, SERIES_RECORD):
        earlier = read_record(out, SERIES_RECORD)
    if earlier is None or earlier.get("key") != key:
        record = {"format_version": FORMAT_VERSION, "key": key, **about, **{name: {} for name in _SECTIONS}}
        publish(out, partial(_with_index, record), record=SERIES_RECORD)


def add(out: Path, key: str, write: Callable[[Path], Entries]) -> None:
    """Add the files that `write` makes, and list its entries in the record and on the index page."""

    def merged(staging: Path) -> Record:
        record = _read(out)
        if record is None or record.get("key") != key:
            raise InputError(f"A run with other parameters has since begun in {str(out)!r}. Give each its own folder.")
        added = {section: record[section] | entries for section, entries in write(staging).items()}
        return _with_index(record | added, staging)

    publish(out, merged, add=True, record=SERIES_RECORD)


def unassigned(out: Path) -> Entries:
    """The figures, tables and skips that no notebook has claimed yet."""
    record = _read(out) or {}
    return {
        kind: {name: entry for name, entry in record.get(kind, {}).items() if "notebook" not in entry}
        for kind in ("figures", "tables", "skipped")
    }


def _read(out: Path) -> Record | None:
    record = read_record(out, SERIES_RECORD)
    if record is None or "verdicts" in record:
        return record
    if record["format_version"] == 1:  # It kept only a skip's reason, and had no pages for its notebooks.
        skipped = {name: {"reason": reason} for name, reason in record["skipped"].items()}
        record |= {"format_version": 2, "skipped": skipped, "notebooks": {}, "planned": {}}
    failed = record.pop("failed", {})  # the only verdicts that were kept before
    judged = {name: {"name": name, "verdict": text, "doubt": 2.0, "failed": True} for name, text in failed.items()}
    return record | {"verdicts": judged}


def retitled(page: Page, attrs: dict[str, Any]) -> Page:
    table = page.table.copy(deep=False)
    table.attrs |= attrs
    return getattr(figures, page.drawn_by)(table, **page.drawn_with)


def redraw(folder: Path) -> int:
    """Draw the figures of a series' folder or of a single fit's again, without fitting. Gives their number."""
    if not (folder / SERIES_RECORD).exists():
        return _draw_fit(as_reported(load_result(folder)), folder)
    with opened(folder, SERIES_RECORD):
        record = read_record(folder, SERIES_RECORD)
    if record is None or record["format_version"] > FORMAT_VERSION or not {"key", "figures"} <= record.keys():
        raise InputError(
            f"The {SERIES_RECORD} in {str(folder)!r} is damaged, or from a later version of surveytopics. "
            "Run `reproduce` into a new folder."
        )
    stored_fit = cache(lambda name: load(folder / FITS / Path(name).name))

    def write(staging: Path) -> Entries:
        for name, entry in record["figures"].items():
            page = _from_recipe(folder, name, entry, stored_fit)
            save_figure(page, staging / "figures", Path(name).name, quick=bool(record.get("trial")))
        return {}

    add(folder, record["key"], write)
    return len(record["figures"])


def table_path(out: Path, name: str) -> Path:
    """Where the table of a figure that no single fit gives is stored. A CSV would lose digits and types."""
    return out / FITS / "drawn" / f"{Path(name).name}.parquet"


def _from_recipe(folder: Path, name: str, entry: dict[str, Any], stored_fit: Callable[[str], Fit]) -> Page:
    """A record can name only a fit's plot methods and the drawing functions, so nothing in it runs as code."""
    try:
        if "fit" not in entry:
            draw = getattr(figures, f"draw_{entry['drawing']}")
            return draw(pd.read_parquet(table_path(folder, name)), **entry.get("options", {}))
        plot = getattr(stored_fit(entry["fit"]).with_intervals(entry["intervals"]), f"plot_{entry['method']}")
        return retitled(plot(*entry["arguments"], **entry["options"]), entry["attrs"])
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError, FileNotFoundError) as error:
        raise InputError(
            f"The figure {name!r} cannot be drawn from {str(folder)!r} ({error}). Run `reproduce` again."
        ) from error


def _draw_fit(result: Result, folder: Path) -> int:
    entries = {}

    def write(staging: Path) -> Record:
        for name, page in _fit_figures(result):
            save_figure(page, staging / "figures", name)
            entries[name] = {"attrs": {"title": page.title}}
        _with_index({"title": "Figures", "about": [Fit(result).shares().attrs["note"]], "figures": entries}, staging)
        return {}

    publish(folder, write, add=True)
    return len(entries)


def _fit_figures(result: Result) -> Iterator[tuple[str, Page]]:
    fit = Fit(result)
    yield from ((name, sketch.page()) for name, sketch in summary_figures(result, 10))
    if result.coding.headline != "mentions":
        yield "mentions", fit.plot_mentions(top=FOLDER_TOP)
    if result.respondents.source.columns["weight"]:
        effects = fit.plot_weight_effects(of=result.coding.headline, top=FOLDER_TOP)
        yield "weight_effects", retitled(effects, {"title": "What the weights change"})
    for column, name in file_names(result.regression.covariates.random if result.regression else ()).items():
        yield f"small_areas_{name}", fit.plot_small_areas(column, top=FOLDER_TOP)
    if result.regression is not None and result.regression.covariates.terms:
        yield "coefficients", fit.plot_coefficients()
        yield "marginal_effects", fit.plot_marginal_effects()
    if result.run.stability is not None:
        table = result.coding.topics.merge(result.run.stability, on="topic")
        yield "stability", figures.draw_stability(result.coding.base.described(table))
    if fit.draws is not None:
        yield "trace", fit.plot_trace()


def _with_index(record: Record, staging: Path) -> Record:
    (staging / "index.html").write_text(index_html(record), encoding="utf-8")
    return record
