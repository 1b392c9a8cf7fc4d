"""Guessing the role of each column of a file, from its title and its cells."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from surveytopics.preprocess.covariates import read_grouping
from surveytopics.preprocess.files.columns import as_text, parse_numbers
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
_LETTERS = r"[^\W\d_]{2}|[^\x00-\x7f]"
_NOT_PROSE = r"\S+@\S+|https?://\S+|\d+[-/.]\w+[-/.]\d+.*|\w*\d\w*"  # e-mail addresses, links, dates and codes
_MOST_CATEGORIES = 12  # A closed question seldom has more options that are phrases.


class _Column:
    """What a sample of a column's cells, and its title, say of it."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name
        self.cells, self.all_differ = _sampled_cells(table.frame[name])
        numbers, is_word = _numbers(self.cells)
        self.amounts = numbers[~np.isnan(numbers)] if not is_word.any() and (numbers > 0).any() else None
        title = _title(name, table.descriptions)
        self.named = {role for role, pattern in _NAMES.items() if re.search(pattern, title)}
        self.is_open = "text" in self.named or name in table.open_ended
        is_word = is_word & self.cells.str.contains(_LETTERS) & ~self.cells.str.fullmatch(_NOT_PROSE)
        self.words = self.cells[:0] if re.search(_PERSONAL, title) else self.cells[is_word]
        self.spaced = self.words.str.contains(r"\s").mean() if len(self.words) else 0
        # Typed answers have many different words, where a closed question repeats a few.
        self.vocabulary = len({word for cell in self.words.unique() for word in cell.split()})
        self.is_grouping = bool(read_grouping(table.frame[name], table.labels.get(name, {}), table.decimal))

    @property
    def role(self) -> str | None:
        if self._is_id():
            return "id"
        for role in ("fpc", "strata", "psu"):
            if role in self.named and (self.is_grouping or self.spaced < 0.5):
                return role
        if self.amounts is not None and ("weight" in self.named or _looks_like_weights(self.amounts)):
            return "weight"
        if self._is_text():
            return "text"
        return "grouping" if self.is_grouping else None

    @property
    def wordiness(self) -> float:
        return self.vocabulary * (3 if self.is_open else 1) * np.sqrt(len(self.words) / len(self.cells))

    @property
    def may_be_typed(self) -> bool:
        """For a grouping: short answers repeat as a closed question's do."""
        return self.spaced > 0.3 and self.name not in self.table.labels and self.vocabulary > _MOST_CATEGORIES

    def _is_id(self) -> bool:
        if not self.all_differ or (self.cells == "").any() or self.spaced >= 0.5:
            return False
        is_first = self.name == self.table.frame.columns[0]
        return "id" in self.named or (is_first and self.cells.str.fullmatch(r"\w*\d").all())

    def _is_text(self) -> bool:
        is_prose = not self.is_grouping and (self.spaced > 0.1 or len(self.table.frame.columns) <= 2)
        has_many_phrases = self.spaced > 0.5 and self.words.nunique() > _MOST_CATEGORIES
        return len(self.words) > 0 and (self.is_open or is_prose or has_many_phrases)


def find_roles(table: Table) -> dict[str, list[str]]:
    """The columns of each role, the likeliest first."""
    columns = {name: _Column(table, name) for name in table.frame}
    found: dict[str, list[str]] = {role: [] for role in _ROLES}
    for name, column in columns.items():
        if role := column.role:
            found[role].append(name)

    found["text"].sort(key=lambda name: columns[name].wordiness, reverse=True)
    if not found["text"] and (typed := [name for name in found["grouping"] if columns[name].may_be_typed]):
        best = max(typed, key=lambda name: columns[name].vocabulary)
        found["text"].append(best)
        found["grouping"].remove(best)
    amounts = {name: column.amounts for name, column in columns.items() if column.amounts is not None}
    found["replicate"] = _replicate_family(amounts, found["weight"])
    for role in ("weight", "grouping"):
        found[role] = [name for name in found[role] if name not in found["replicate"]]
    found["weight"] = [name for name in found["weight"] if "weight" in columns[name].named] or found["weight"]
    return _with_questions(found, table)


def _numbers(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """As `parse_numbers`, with a decimal comma if that alone reads every cell."""
    with_point = parse_numbers(cells, ".")
    if with_point[1].any() and not (with_comma := parse_numbers(cells, ","))[1].any():
        return with_comma
    return with_point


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


def stem(name: str) -> str:
    return name.rstrip("0123456789")


def _replicate_family(amounts: Mapping[str, np.ndarray], weights: list[str]) -> list[str]:
    """The largest run of numbered columns that are named as weights or replicates and have like totals."""
    families: dict[str, list[str]] = {}
    for name in amounts:
        named = re.search(rf"{_NAMES['weight']}|^rep|^rw|brr|jk|boot|bsw|fay|sdr", name.lower())
        if named and stem(name) != name and int(name[len(stem(name)) :]) > 0:
            families.setdefault(stem(name), []).append(name)
    family = max(families.values(), key=len, default=[])
    means = [amounts[name].mean() for name in family]
    has_base = bool(set(weights) - set(family))
    return family if has_base and len(family) >= _MIN_REPLICATES and max(means) < 3 * min(means) else []
