"""A first look at a file: which columns seem to hold the answers and the design."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.preprocess.covariates import read_grouping
from surveytopics.preprocess.files.columns import as_text, listed, parse_numbers
from surveytopics.preprocess.files.joining import read_joined
from surveytopics.preprocess.files.shell import shell_command, users_shell
from surveytopics.preprocess.files.table import Table
from surveytopics.preprocess.limits import MAX_NAMED_COLUMNS

_SAMPLE_ROWS = 5_000
_MIN_REPLICATES = 4
_ROLES = ("text", "question", "id", "weight", "strata", "psu", "fpc", "replicate", "grouping")
_NAMES = {  # Searched for in a column's name and description, with words apart and in lower case.
    "fpc": r"\bfpc\b|finite population",
    "strata": r"strat(um|a|ification)|\bv?strat\b|\bvarstr|\bsdmvstra",
    "psu": r"psu\b|\bcluster|primary sampling|variance unit|\bsecu\b",
    "weight": r"weight|wgh?t|^w$|\bwt|wt\b|\bpond|\bpeso\b|gewicht|\bpaino|\bpoids\b|\bvikt\b",
    "id": r"\bid\b|(case|resp|respondent|response|person|user)id\b|\bserial|\bseqn\b|\brespondent$|\bidno\b",
    "text": r"\btext\b|\banswer|\bopen\b|\bcomment|\bverbatim|\bresponse$",
}
_QUESTION = r"\b(question|prompt|frage|pregunta|vraag)( (id|name|text|label|number|no|code|type))?$|^q ?id$"
_PERSONAL = r"\b(first|last|full|sur) ?name$|^name$|\baddress$|user ?agent"
_NOT_PROSE = r"\S+@\S+|https?://\S+|\d+[-/.]\w+[-/.]\d+.*|\w*\d\w*"  # e-mail addresses, links, dates and codes
_MOST_CATEGORIES = 12  # A closed question seldom has more options that are phrases.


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
    found = _find_roles(table)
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
        options |= {"replicates": _stem(found["replicate"][0]) + "*", "replicate-method": "METHOD"}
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


def _find_roles(table: Table) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {role: [] for role in _ROLES}
    amounts, wordiness, phrases = {}, {}, {}
    for name, column in table.frame.items():
        cells, all_differ = _sampled_cells(column)
        numbers, is_word = parse_numbers(cells, ".")
        if is_word.any() and not parse_numbers(cells, ",")[1].any():
            numbers, is_word = parse_numbers(cells, ",")
        if not is_word.any() and (numbers > 0).any():
            amounts[name] = numbers[~np.isnan(numbers)]
        title = _title(name, table.descriptions)
        named = {role for role, pattern in _NAMES.items() if re.search(pattern, title)}
        is_open = "text" in named or name in table.open_ended
        words = cells[is_word & cells.str.contains(r"[^\W\d_]{2}|[^\x00-\x7f]") & ~cells.str.fullmatch(_NOT_PROSE)]
        if re.search(_PERSONAL, title):
            words = words[:0]
        spaced = words.str.contains(r"\s").mean() if len(words) else 0
        # Typed answers have many different words, where a closed question repeats a few.
        vocabulary = len({word for cell in words.unique() for word in cell.split()})
        grouping = read_grouping(column, table.labels.get(name, {}), table.decimal)
        is_key = all_differ and (cells != "").all() and spaced < 0.5
        is_prose = not grouping and (spaced > 0.1 or len(table.frame.columns) <= 2)
        if is_key and ("id" in named or (name == table.frame.columns[0] and cells.str.fullmatch(r"\w*\d").all())):
            role = "id"
        elif design := [role for role in ("fpc", "strata", "psu") if role in named and spaced * (not grouping) < 0.5]:
            role = design[0]
        elif name in amounts and ("weight" in named or _looks_like_weights(amounts[name])):
            role = "weight"
        elif len(words) and (is_open or is_prose or (spaced > 0.5 and words.nunique() > _MOST_CATEGORIES)):
            role = "text"
            wordiness[name] = vocabulary * (3 if is_open else 1) * np.sqrt(len(words) / len(cells))
        elif grouping:
            role = "grouping"
            if spaced > 0.3 and name not in table.labels:
                phrases[name] = vocabulary
        else:
            continue
        found[role].append(name)

    found["text"].sort(key=wordiness.__getitem__, reverse=True)
    if not found["text"] and phrases and phrases[best := max(phrases, key=phrases.__getitem__)] > _MOST_CATEGORIES:
        found["text"].append(best)
        found["grouping"].remove(best)
    found["replicate"] = _replicate_family(amounts, found["weight"])
    for role in ("weight", "grouping"):
        found[role] = [name for name in found[role] if name not in found["replicate"]]
    by_name = [name for name in found["weight"] if re.search(_NAMES["weight"], _title(name, table.descriptions))]
    found["weight"] = by_name or found["weight"]
    return _with_questions(found, table)


def _with_questions(found: dict[str, list[str]], table: Table) -> dict[str, list[str]]:
    """A long file's questions go by such a name, or else are the one column that tells a repeated id's rows apart."""
    frame = table.frame
    titles = {name: _title(name, table.descriptions) for name in frame}
    named = [name for name in frame if re.search(_QUESTION, _title(name, {}))]
    ids = [name for name in frame if re.search(_NAMES["id"], titles[name]) and name not in (*found["id"], *named)]
    ids = [name for name in ids if not any(name in found[role] for role in ("text", "strata", "psu"))]

    def has_levels(name: str) -> bool:
        cells = as_text(frame[name]).str.strip()
        return (cells != "").all() and 1 < cells.nunique() <= min(MAX_NAMED_COLUMNS, len(cells) / 2)

    def ids_within(name: str) -> list[str]:
        return [
            own
            for own in ids
            if own != name and frame[own].duplicated().any() and not frame.duplicated([own, name]).any()
        ]

    questions = list(filter(has_levels, named))
    if not questions and not found["id"]:
        questions = [name for name in found["grouping"] if ids_within(name) and has_levels(name)]
    if len(questions) != 1 or not set(found["text"]) - set(questions):
        return found
    respondents = ids_within(questions[0])
    found = {role: [name for name in names if name not in (*questions, *respondents)] for role, names in found.items()}
    return found | {"question": questions, "id": [*respondents, *found["id"]]}


def _sampled_cells(column: pd.Series) -> tuple[pd.Series, bool]:
    """Cells at even steps through the sorted column, so that row order cannot matter, and whether all cells differ."""
    codes, values = pd.factorize(column if column.dtype.kind in "iuf" else as_text(column), sort=True)
    chosen = np.sort(codes)[:: len(codes) // _SAMPLE_ROWS + 1]
    cells = as_text(pd.Series(values).reindex(chosen)).str.strip().reset_index(drop=True)
    return cells, len(values) == len(codes)


def _title(name: str, descriptions: Mapping[str, str]) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=\D)(?=\d)|_", " ", name)
    return f"{descriptions.get(name) or ''} {spaced}".strip().lower()


def _looks_like_weights(numbers: np.ndarray) -> bool:
    """Fractions that average 1, as weights scaled to the sample do."""
    positive = numbers[numbers > 0]
    return bool((numbers >= 0).all() and abs(positive.mean() - 1) < 0.05 and (positive % 1 != 0).mean() > 0.9)


def _stem(name: str) -> str:
    return name.rstrip("0123456789")


def _replicate_family(amounts: Mapping[str, np.ndarray], weights: list[str]) -> list[str]:
    """The largest run of numbered columns that are named as weights or replicates and have like totals."""
    families: dict[str, list[str]] = {}
    for name in amounts:
        named = re.search(rf"{_NAMES['weight']}|^rep|^rw|brr|jk|boot|bsw|fay|sdr", name.lower())
        if named and _stem(name) != name and int(name[len(_stem(name)) :]) > 0:
            families.setdefault(_stem(name), []).append(name)
    family = max(families.values(), key=len, default=[])
    means = [amounts[name].mean() for name in family]
    has_base = bool(set(weights) - set(family))
    return family if has_base and len(family) >= _MIN_REPLICATES and max(means) < 3 * min(means) else []
