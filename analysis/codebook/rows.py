"""The rows of a codebook's file."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import pandas as pd

from surveytopics.analysis.codebook.entry import OTHER, Entry, distinct, words_in
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, find_column, fold, listed, matching_columns
from surveytopics.preprocess.files.formats import read_table
from surveytopics.preprocess.files.spreadsheet import restore_texts

_COLUMNS = ("label", "keywords", "related", "net", "description", "id", "vector", "origin")
# These are written only if a code uses them.
_FURTHER_COLUMNS = ("read_as", "within", "tone", "likeness", "counted", "quotes", "joint")
_TONES = ("positive", "negative", "mixed", "neutral")


def read_rows(path: str | PathLike[str]) -> tuple[tuple[Entry, ...], bool, tuple[Entry, ...]]:
    """The counted codes, whether they are all the codes, and the uncounted ones."""
    table = read_table(path, expected=["label"])
    limits.refuse_beyond(limits.MAX_VOCABULARY, len(table), "rows in the codebook", "Is it the right file?")
    known = [*_COLUMNS, *_FURTHER_COLUMNS]
    given = [name for name in known if name == "label" or matching_columns(table.columns, name)]
    used = {name: find_column(table.columns, name, "codebook column") for name in given}
    if unknown := [name for name in table.columns if name not in used.values()]:
        raise InputError(
            f"The codebook has the columns {listed(unknown)}, which would be ignored. Delete them, or rename them "
            f"as one of: {', '.join(known)}."
        )
    cells = pd.DataFrame({name: restore_texts(as_text(table[column])) for name, column in used.items()})
    rows = cells.reindex(columns=known, fill_value="").to_dict("records")
    topics = [row for row in rows if fold(row["label"]) != OTHER]
    counted = tuple(_entry(row) for row in topics if _is_counted(row))
    uncounted = tuple(_entry(row) for row in topics if not _is_counted(row))
    return counted, len(topics) < len(rows) or "keywords" not in given, uncounted


def as_rows(counted: Sequence[Entry], complete: bool, uncounted: Sequence[Entry]) -> pd.DataFrame:
    entries = [*counted, *uncounted, *[Entry(OTHER)] * complete]
    table = pd.DataFrame([_row(entry, entry not in uncounted) for entry in entries])
    return table[[*_COLUMNS, *(name for name in _FURTHER_COLUMNS if (table[name] != "").any())]]


def _entry(row: Mapping[Any, str]) -> Entry:
    id, *former = (name.strip() for name in row["id"].split("|"))
    label = " ".join(row["label"].split())
    if unknown := set(tones := words_in(row["tone"])) - set(_TONES):
        raise InputError(f"The tone of {label!r} is {listed(sorted(unknown))}, but must be among: {', '.join(_TONES)}.")
    return Entry(
        label,
        words_in(row["keywords"]),
        words_in(row["related"]),
        " ".join(row["net"].split()),
        row["description"].strip(),
        id,
        tuple(former),
        tuple(row["vector"].split()),
        row["origin"].strip(),
        read_as=" ".join(row["read_as"].split()),
        within=distinct(name.strip() for name in row["within"].split("|")),
        tones=tones,
        likeness=_likeness(row["likeness"].strip(), label),
        quotes=tuple(row["quotes"].split()),
        joint=fold(row["joint"]),
    )


def _row(entry: Entry, is_counted: bool) -> dict[str, str]:
    return {
        "label": entry.label,
        "keywords": ", ".join(entry.keywords),
        "related": ", ".join(entry.related),
        "net": entry.net,
        "description": entry.description,
        "id": "|".join((entry.id, *entry.former)),
        "vector": " ".join(entry.vectors),
        "origin": entry.origin,
        "read_as": entry.read_as,
        "within": "|".join(entry.within),
        "tone": ", ".join(entry.tones),
        "likeness": "" if entry.likeness is None else str(entry.likeness),
        "counted": "" if is_counted else "no",
        "quotes": " ".join(entry.quotes),
        "joint": entry.joint,
    }


def _is_counted(row: Mapping[Any, str]) -> bool:
    if (cell := fold(row["counted"])) not in ("", "yes", "no"):
        raise InputError(f"The cell `counted` of {row['label']!r} is {row['counted']!r}, but must be yes, no or empty.")
    return cell != "no"


def _likeness(cell: str, label: str) -> float | None:
    likeness = float(pd.to_numeric(fold(cell).replace(",", "."), errors="coerce"))
    if cell and not -1 <= likeness <= 1:
        raise InputError(f"The likeness of {label!r} is {cell!r}, but must be a number from -1 to 1, or empty.")
    return likeness if cell else None
