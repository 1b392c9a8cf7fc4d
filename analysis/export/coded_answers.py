"""Coded answers for Excel, Stata and SPSS, with labels, ready to merge by id."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.tones import SIDES
from surveytopics.analysis.estimation import shares
from surveytopics.analysis.export.excel import EXCEL_CHARACTERS, excel_length, workbook, write_cell
from surveytopics.analysis.export.latex import to_latex
from surveytopics.analysis.tables import listings, tones
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.spreadsheet import write_csv
from surveytopics.preprocess.questions import QUESTION

EXCEL_ROWS = 1_048_575  # below the header
_EXCEL_COLUMNS = 16_384
_SPSS_BYTES = 32_767  # in a text; Stata's limit is beyond any answer's
# A number that prints as the same text, and that Excel's 15 digits hold.
_PLAIN_NUMBER = r"0|-?[1-9][0-9]{0,14}"
_VARIABLE_NAME = r"[A-Za-z](\w{0,30}[A-Za-z0-9])?"
# Words that Stata or SPSS reserves, and the export's own columns.
_TAKEN = (
    r"(?i)all|and|by|byte|double|eq|float|ge|gt|if|in|int|le|long|lt|ne|not|or|str\d+|strl|to|using|with"
    r"|status|topic|label|probability|text|(p|code|net|tone)_\d+(_\w*)?"
)
_OF_EACH_QUESTION = {
    "status": "whether the answer was coded, or why not",
    "topic": "main topic",
    "label": "label of the main topic",
    "coded_by": "who gave the codes",
    "text": "the answer as it was given",
}


@dataclass(frozen=True, eq=False)
class _Columns:
    table: pd.DataFrame
    descriptions: dict[str, str]


@dataclass(frozen=True, eq=False)
class _Exported:
    """One row per input row. The first column is the id."""

    table: pd.DataFrame
    descriptions: dict[str, str]  # of each column
    topics: dict[int, str]
    indicators: list[str]  # the 0/1 columns
    prefixes: list[str]  # of each status, topic and label
    note: str

    def named(self, name: str) -> list[str]:
        return [prefix + name for prefix in self.prefixes]


def writer_for(coding: Coding, path: Path, *, text: bool = False) -> Callable[[Path], None]:
    """The function that writes the kind of file that `path` names."""
    writers = {".xlsx": _excel, ".dta": _stata, ".sav": _spss, ".csv": _csv, ".tex": _latex}
    if path.suffix.lower() not in writers:
        raise InputError(f"The name {path.name!r} must end in one of: {', '.join(writers)}.")
    return partial(writers[path.suffix.lower()], coding, text)


def _coded(coding: Coding, text: bool) -> _Exported:
    source, is_wide = coding.respondents.source, len(coding.questions) > 1
    answers = listings.answers(coding, probabilities=True)
    topics = dict(zip(coding.numbers.tolist(), coding.labels, strict=True))
    mentions = _indicators(coding, "", "In any question, mentions" if is_wide else "Mentions")
    parts, indicators, prefixes = [_main_topics(coding, answers, topics), mentions], list(mentions.table), [""]
    if coding.has_tones:
        parts.append(_tones(coding, "", "In any question, tone" if is_wide else "Tone"))
    if coding.division:
        parts.append(_one("coded_by", _coded_by(coding), f"Who gave the codes of {source.columns['text'][0]}"))
    if text:
        parts.append(_one("text", coding.respondents.main_text.to_numpy(), "The answer as it was given"))
    for number, own in enumerate(coding.questions if is_wide else (), 1):
        prefix, column = f"q{number}_", own.text_columns[0]
        mentions = _indicators(own, prefix, f"{column}: mentions")
        parts += [_of_question(own, prefix, text), mentions]
        if own.has_tones:
            parts.append(_tones(own, prefix, f"{column}: tone"))
        indicators += list(mentions.table)
        prefixes.append(prefix)

    parts.insert(0, _ids(answers["id"], source.columns["id"], [name for part in parts for name in part.table]))
    descriptions = {name: description for part in parts for name, description in part.descriptions.items()}
    note = "Synthetic data, coded by surveytopics" if source.synthetic else "Answers coded by surveytopics"
    return _Exported(
        pd.concat([part.table for part in parts], axis=1), descriptions, topics, indicators, prefixes, note
    )


def _one(name: str, values: pd.Series | np.ndarray, description: str) -> _Columns:
    return _Columns(pd.DataFrame({name: values}), {name: description})


def _ids(ids: pd.Series, column: str | None, taken: list[str]) -> _Columns:
    """Under the survey's own name for them, if Stata and SPSS accept that."""
    if ids.str.fullmatch(_PLAIN_NUMBER).all():
        ids = ids.astype("int64")
    if not column:
        return _one("id", ids, "Row of the survey's data, from 1")
    is_usable = re.fullmatch(_VARIABLE_NAME, column, re.ASCII) and not re.fullmatch(_TAKEN, column)
    return _one(column if is_usable and column.lower() not in taken else "id", ids, f"Respondent id ({column})")


def _main_topics(coding: Coding, answers: pd.DataFrame, topics: dict[int, str]) -> _Columns:
    score = coding.evidence.score_name.capitalize()
    descriptions = {QUESTION: "The question that the row answers"} if QUESTION in answers else {}
    descriptions |= {
        "status": "Whether the answer was coded, or why not",
        "topic": f"Main topic of {coding.respondents.source.columns['text'][0]}",
        "label": "Label of the main topic",
        "probability": f"{score} of the main topic",
    }
    descriptions |= {f"p_{number}": f"{score} of topic {number}: {label}" for number, label in topics.items()}
    return _Columns(answers[list(descriptions)], descriptions)


def _of_question(coding: Coding, prefix: str, text: bool) -> _Columns:
    answers = listings.answers(coding)
    if coding.division:
        answers["coded_by"] = _coded_by(coding)
    if text:
        answers["text"] = coding.respondents.main_text.to_numpy()
    names = [name for name in _OF_EACH_QUESTION if name in answers]
    descriptions = {prefix + name: f"{coding.text_columns[0]}: {_OF_EACH_QUESTION[name]}" for name in names}
    return _Columns(answers[names].add_prefix(prefix), descriptions)


def _coded_by(coding: Coding) -> pd.Series:
    """For each input row, in a fit that a language model had a part in."""
    assert coding.division is not None
    rows = coding.answers.rows
    names = np.where(np.isin(rows, coding.human_codes.settled(coding.frame)), "people", coding.division.of_answers())
    return pd.Series(names, rows, "category").reindex(range(len(coding.respondents.ids)))


def _indicators(coding: Coding, prefix: str, verb: str) -> _Columns:
    """The 0/1 columns. With a `prefix` they are of this text column alone."""
    keys = coding.codes_and_nets[0][["kind", "topic", "label"]].to_numpy()
    described = {_variable(prefix, *key): f"{verb} the {key[0]}: {key[2]}" for key in keys}
    table = listings.codes(coding, nets=True, alone=bool(prefix)).iloc[:, -len(keys) :]
    return _Columns(table.set_axis(list(described), axis=1), described)


def _tones(coding: Coding, prefix: str, noun: str) -> _Columns:
    """As `_indicators`."""
    keys = coding.codes_and_nets[0][["kind", "topic", "label"]].to_numpy()
    described = {_variable(prefix, "tone", *key[1:]): f"{noun} towards the {key[0]}: {key[2]}" for key in keys}
    table = tones.tones(coding, nets=True, alone=bool(prefix)).iloc[:, -len(keys) :]
    return _Columns(table.set_axis(list(described), axis=1), described)


def _variable(prefix: str, kind: str, number: int, label: str) -> str:
    """A name that Stata and SPSS accept, such as code_3_cost_of_living."""
    letters = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode().lower()
    return "_".join([prefix + kind, str(number), *re.findall("[a-z0-9]+", letters)])[:28].rstrip("_")


def _csv(coding: Coding, text: bool, path: Path) -> None:
    write_csv(_coded(coding, text).table, path)


def _latex(coding: Coding, text: bool, path: Path) -> None:
    measures = [coding.measure(of) for of in ("main", "mentions", *(SIDES if coding.has_tones else ()))]
    tables = [shares.shares(measure, by) for measure in measures for by in (None, *coding.table_columns)]
    path.write_text("\\clearpage\n".join(map(to_latex, tables)), encoding="utf-8")


def _stata(coding: Coding, text: bool, path: Path) -> None:
    import pyreadstat

    table, labels = _labelled(_coded(coding, text), variable_bytes=80, value_bytes=1_000)
    ids = table.iloc[:, 0]
    if ids.dtype.kind == "i":
        fits_a_long = ids.abs().max() <= 2_147_483_620
        table[ids.name], labels["variable_format"] = ids.astype("int32" if fits_a_long else float), {ids.name: "%16.0f"}
    pyreadstat.write_dta(table, path, version=14, **labels)


def _spss(coding: Coding, text: bool, path: Path) -> None:
    import pyreadstat

    coded = _coded(coding, text)
    table, labels = _labelled(coded, variable_bytes=255, value_bytes=120)
    _refuse_long_texts(table, _SPSS_BYTES, "bytes", "an SPSS text", lambda text: len(text.encode()))
    whole = dict.fromkeys(table.select_dtypes("integer"), "F16.0")
    pyreadstat.write_sav(
        table.astype(dict.fromkeys(whole, float)),
        path,
        variable_format=dict.fromkeys(table.select_dtypes("floating"), "F8.4") | whole,
        variable_measure=dict.fromkeys(coded.named("status") + coded.named("topic"), "nominal"),
        **labels,
    )


def _labelled(coded: _Exported, variable_bytes: int, value_bytes: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The table as numbers, and pyreadstat's labels. A shortened label ends in its topic's number, to stay distinct."""
    for name, texts in _texts(coded.table.drop(columns=coded.named("status") + coded.named("label"))):
        if (cut := texts.str.contains("\0", regex=False)).any():
            raise InputError(
                f"The {name} of respondent {str(coded.table.iloc[cut.argmax(), 0])!r} holds a null character, at which "
                "Stata and SPSS would cut it. Export to .csv or .xlsx."
            )
    statuses = dict(enumerate(listings.REASONS, 1))
    numbers = {status: code for code, status in statuses.items()}
    codes = {name: coded.table[name].map(numbers).astype("int32") for name in coded.named("status")}
    topics = {number: _shortened(label, value_bytes, f"… ({number})") for number, label in coded.topics.items()}
    kinds = {
        name: own.cat
        for name, own in coded.table.select_dtypes("category").items()
        if name not in (*codes, *coded.named("label"))
    }
    codes |= {name: (own.codes + 1).astype("Int32").where(own.codes >= 0) for name, own in kinds.items()}
    table = coded.table.drop(columns=coded.named("label")).assign(**codes)
    return table.astype(dict.fromkeys(coded.named("topic") + coded.indicators, "Int32")), {
        "file_label": coded.note,
        "column_labels": [_shortened(coded.descriptions[name], variable_bytes) for name in table],
        "variable_value_labels": dict.fromkeys(coded.named("status"), statuses)
        | dict.fromkeys(coded.named("topic"), topics)
        | {name: _numbered(own.categories, value_bytes) for name, own in kinds.items()}
        | {name: {0: "No", 1: "Yes"} for name in coded.indicators},
    }


def _numbered(names: Iterable[str], most_bytes: int) -> dict[int, str]:
    return {number: _shortened(name, most_bytes) for number, name in enumerate(names, 1)}


def _texts(table: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    return ((name, table[name].astype("str").fillna("")) for name in table.select_dtypes(exclude="number"))


def _refuse_long_texts(table: pd.DataFrame, most: int, unit: str, place: str, size: Callable[[str], int]) -> None:
    for name, texts in _texts(table):
        for row in (texts.str.len() > most // 4).to_numpy().nonzero()[0]:  # a character takes at most four bytes
            advice = f"It is the {name} of respondent {str(table.iloc[row, 0])[:40]!r}. Export to .csv or .dta."
            limits.refuse_beyond(most, size(texts.iloc[row]), f"{unit} in {place}", advice)


def _shortened(text: str, most_bytes: int, ending: str = "…") -> str:
    if len(text.encode()) <= most_bytes:
        return text
    return text.encode()[: most_bytes - len(ending.encode())].decode(errors="ignore") + ending


def _excel(coding: Coding, text: bool, path: Path) -> None:
    with workbook(path) as book:
        bold = book.add_format({"bold": True})
        for name, table in _sheets(coding, text):
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, table.shape[1] - 1, 16)
            sheet.write_row(0, 0, table.columns, bold)
            for row, cells in enumerate(table.itertuples(index=False, name=None), 1):
                for column, cell in enumerate(cells):
                    write_cell(sheet, row, column, cell)


def _sheets(coding: Coding, text: bool) -> Iterator[tuple[str, pd.DataFrame]]:
    coded, overall = _coded(coding, text), shares.shares(coding.measure())
    _refuse_long_texts(coded.table, EXCEL_CHARACTERS, "characters", "an Excel cell", excel_length)
    limits.refuse_beyond(_EXCEL_COLUMNS, coded.table.shape[1], "columns in an Excel sheet", "Export to .csv.")
    for part, start in enumerate(range(0, len(coded.table), EXCEL_ROWS), 1):
        yield f"answers {part}" if part > 1 else "answers", coded.table.iloc[start : start + EXCEL_ROWS]
    columns = ["topic", "label", "share", "se", "lower", "upper", "flag", *["coded_by"] * bool(coding.division)]
    yield "topics", overall[columns].assign(note=overall.attrs["note"])
    mentions = shares.shares(coding.measure("mentions"))
    yield "mentions", mentions[[*columns, "kind", "estimator"]].assign(note=mentions.attrs["note"])
    if coding.has_tones:
        sides = tones.praise_and_complaint(coding)
        yield "praise and complaint", sides[["side", *columns, "kind", "estimator"]].assign(note=sides.attrs["note"])
    if len(listings.question_names(coding)) > 1:
        for name, of in (("topics", "main"), ("mentions", "mentions")):
            table = shares.shares(coding.measure(of), QUESTION)
            kept = [QUESTION, *columns, *["kind"] * (of == "mentions"), "estimator", "n"]
            yield f"{name} by question", table[kept].assign(note=table.attrs["note"])
    yield "variables", pd.DataFrame(coded.descriptions.items(), columns=["variable", "description"])
