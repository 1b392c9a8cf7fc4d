"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.limits import refuse_beyond

MOST_WORKERS = 1_024
MOST_WORDING_CHARACTERS = 10_000


def option(help: str, metavar: str | None = None, *flags: str, **rules: Any) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, **rules)


def conditions(flag: str, given: list[str]) -> dict[str, list[str]]:
    """Each column's values, from texts of the form COL=VALUE."""
    found: dict[str, list[str]] = {}
    for condition in given:
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"{flag} takes COL=VALUE, not {condition!r}.")
        found.setdefault(name.strip(), []).append(value.strip())
    return found


def csv_name(out: Path | None) -> Path | None:
    if out is not None and out.suffix.lower() != ".csv":
        raise InputError(f"The table is written as CSV, so {out.name!r} should end in .csv.")
    return out


def wording(text: str | None) -> str | None:
    refuse_beyond(MOST_WORDING_CHARACTERS, len(text or ""), "characters in a question or a population", "Shorten it.")
    return text


File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV, TSV, Excel, Stata, SPSS, SAS or Parquet, zipped or not.")
]
Results = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
OutFolder = Annotated[Path, option("The folder to write.", "DIR")]
OutFile = Annotated[Path, option("The CSV file to write.", "FILE", callback=csv_name)]
OptionalOut = Annotated[Path | None, option("A CSV file for the table.", "FILE", callback=csv_name)]
Id = Annotated[str | None, option("The column of ids. Without it, rows are numbered from 1.", "COL")]
Sheet = Annotated[str | None, option("A workbook's sheet, by name or by number from 1.", "NAME")]
Encoding = Annotated[str | None, option("The text encoding, such as cp1250.", "NAME")]
Join = Annotated[Path | None, option("A second file with more columns, matched by --id.", "FILE")]
JoinId = Annotated[str | None, option("The second file's id column, if it has another name.", "COL")]
Question = Annotated[
    str | None, option("The question's wording, for titles. By default the column's label.", "TEXT", callback=wording)
]
Population = Annotated[
    str | None, option("Whom the shares describe, for tables and the report.", "TEXT", callback=wording)
]
Seed = Annotated[int, option("The same seed gives the same result.", "N", min=0)]
Workers = Annotated[int | None, option("How many cores to use. By default all.", "N", min=1, max=MOST_WORKERS)]
Scheduler = Annotated[str | None, option("A Dask scheduler to run independent fits on.", "ADDRESS")]
