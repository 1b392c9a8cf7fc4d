"""What a file's labels say about its columns: the questions' wording, and codes among the answers."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from surveytopics.preprocess import limits
from surveytopics.preprocess.covariates import MISSING_LABEL
from surveytopics.preprocess.files.columns import as_text, cell_text, counted, fold_header, listed, name_rows
from surveytopics.preprocess.files.table import Table

_HIGH_CODE = re.compile(r"9+[6-9]|9{3,}\d|77+|88+")
_NUMBERED_HEADER = re.compile(r"\w*\d[\w.]*?(?:\s+[-–]|[:.])\s+(\S.*)")  # "Q7 - What matters most?"


def column_labels(table: Table) -> dict[str, str]:
    """The label or question's wording of each column that has one."""
    labels = {}
    for name in table.frame.columns:
        described = " ".join((table.descriptions.get(name) or "").split())
        if described and fold_header(described) != fold_header(name):
            labels[name] = described
        elif (numbered := _NUMBERED_HEADER.fullmatch(name)) and not numbered[1].isdecimal():
            labels[name] = numbered[1]
        elif " " in name and ("?" in name or name in table.open_ended):
            labels[name] = name
    return labels


def read_answers(column: pd.Series, labels: Mapping[Any, str]) -> tuple[pd.Series, list[str]]:
    """Answers as text, "" for none. A labelled code is its label, or no answer if it is a missing code."""
    answers, notes = as_text(column), []
    if labels:
        names = {cell_text(code).strip(): str(label) for code, label in labels.items()}
        cells = answers.str.strip()
        is_code = cells.isin(list(names))
        has_typed_text = bool(cells[~is_code].str.contains(r"[^\d.\s-]").any())
        missing = [code for code in sorted(cells[is_code].unique()) if _is_missing(code, names[code], has_typed_text)]
        answers = answers.mask(is_code, cells.map(names | dict.fromkeys(missing, "")))
        if missing:
            codes, rows = listed(f"{code} {names[code]}" for code in missing), counted(cells.isin(missing).sum(), "row")
            notes.append(f"In {column.name!r}, the missing codes {codes} count as no answer ({rows}).")
    lengths = answers.str.len().to_numpy()
    advice = f"See {name_rows(lengths > limits.MAX_ANSWER_CHARACTERS)} of {column.name!r}."
    limits.refuse_beyond(limits.MAX_ANSWER_CHARACTERS, int(lengths.max()), "characters in one answer", advice)
    return answers, notes


def _is_missing(code: str, label: str, among_typed_text: bool) -> bool:
    """Where every answer is a code, 98 may be one like any other, so there its label must agree."""
    says_missing, is_high = bool(MISSING_LABEL.search(label)), bool(_HIGH_CODE.fullmatch(code))
    if re.fullmatch(r"-\d+", code):
        return True
    return (says_missing or is_high) if among_typed_text else (says_missing and is_high)
