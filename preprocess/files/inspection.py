"""A first look at a file: which columns seem to hold the answers and the design."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

from surveytopics.preprocess.files.columns import as_text, listed
from surveytopics.preprocess.files.joining import read_joined
from surveytopics.preprocess.files.roles import find_roles, stem
from surveytopics.preprocess.files.shell import shell_command, users_shell


@dataclass(frozen=True, eq=False)
class Inspection:
    """What a file seems to hold."""

    rows: int
    columns: pd.DataFrame  # column, role, filled, distinct; the likeliest first within each role
    command: str  # A word in capitals stands for something that the file does not show.
    notes: tuple[str, ...]


def inspect_file(
    path: str | PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    join: str | PathLike[str] | None = None,
    id: str | None = None,
    join_id: str | None = None,
) -> Inspection:
    """The likely role of each column, and a `surveytopics fit` command to start from, quoted for the user's shell."""
    table = read_joined(path, join, id, join_id, sheet=sheet, encoding=encoding)
    found = find_roles(table)
    notes = list(table.notes)
    options: dict[str, Any] = {"sheet": sheet, "encoding": encoding, "join": join, "join-id": join_id}

    options["text"] = next(iter(found["text"]), "COLUMN")
    if not found["text"]:
        notes.append("No column looks like open-ended answers. If they are in another file, add it with --join.")
    options["question-column"] = next(iter(found["question"]), None)
    if found["question"]:
        notes.append(
            f"The file seems to have a row for each answer, with its question in {found['question'][0]!r}. "
            "If it has not, leave out --question-column."
        )
    options["id"] = id or next(iter(found["id"]), None)
    for role in ("weight", "strata", "psu", "fpc"):
        options[role] = next(iter(found[role]), None)
        if len(found[role]) > 1:
            options[role] = "COLUMN"
            notes.append(f"For --{role}, the survey's documentation must decide between {listed(found[role], 10)}.")
    if not found["weight"]:
        notes.append("No column looks like a weight. Without --weight, shares describe only the respondents.")
    if found["replicate"]:
        options |= {"replicates": stem(found["replicate"][0]) + "*", "replicate-method": "METHOD"}
        notes.append("Take METHOD (brr, fay, jk1, jkn, bootstrap or sdr) from the survey's documentation.")
    elif found["weight"] and not (found["strata"] or found["psu"]):
        notes.append("No column is named as a stratum or PSU. If the sample has them, add --strata and --psu.")

    words = ["surveytopics", "fit", f"./{path}" if str(path).startswith("-") else str(path)]
    for option, value in options.items():
        if value is not None:
            words += [f"--{option}={value}"] if str(value).startswith("-") else [f"--{option}", str(value)]
    rows = []
    for role, names in found.items():
        for name in names:
            cells = as_text(table.frame[name]).str.strip()
            rows.append((name, role, int((cells != "").sum()), cells[cells != ""].nunique()))
    columns = pd.DataFrame(rows, columns=["column", "role", "filled", "distinct"])
    command = shell_command([*words, "--out", "results"], users_shell())
    return Inspection(len(table.frame), columns, command, tuple(notes))
