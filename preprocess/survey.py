"""A survey: each respondent's answers, place in the design and covariates."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surveytopics.preprocess import limits
from surveytopics.preprocess.conditions import Conditions, as_conditions, describe_population, rows_meeting
from surveytopics.preprocess.covariates import Covariate, read_covariate, read_grouping
from surveytopics.preprocess.design import read_design
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import (
    as_ids,
    as_list,
    as_text,
    counted,
    find_column,
    listed,
    matching_columns,
)
from surveytopics.preprocess.files.joining import read_joined
from surveytopics.preprocess.files.table import Table
from surveytopics.preprocess.labelled import column_labels, read_answers
from surveytopics.preprocess.questions import ids_within, read_questions
from surveytopics.preprocess.replicates import full_weights, jackknife_units, read_replicates, replicate_columns
from surveytopics.preprocess.weights import read_weights

_STAGED = ("strata", "psu", "fpc")  # The roles that take a column for each stage of sampling.


class Survey:
    """Open-ended answers with their sample design. Every array has one entry per input row, in input order.

    Parameters
    ----------
    frame
        One row per respondent. It is never changed, and its index is ignored.
    text
        The column of answers, or one for each of several questions. Main topics are of the first, unless you ask.
    id, weight, strata, psu
        Column names, in any case or spacing. PSUs are numbered within strata.
    fpc
        A column of each stratum's number of PSUs in the population, or of its sampling fraction. For several
        stages of sampling, `psu` and `fpc` (and `strata`, if later stages have them) are lists, or "school+pupil".
    replicates, replicate_method
        The replicate weights (a list, prefix, glob or regular expression) and their kind: brr, fay, jk1, jkn,
        bootstrap, sdr or other.
    fay, replicate_scale, replicate_scales, mse
        R's `rho`, `scale`, `rscales` and `mse`. The first three are read from the method and the weights by default.
    lonely_psu
        R's rule for a stratum with one PSU: adjust, average, certainty or fail.
    where
        A domain, such as `{"language": "English"}` or `{"state": ["GA", "AL"]}`. Other rows stay in the design.
    asked
        Like `where`, for those who were asked the question.
    population
        Whom the shares describe, as in "adult citizens of the United States".
    question
        The question's wording, for titles. By default the text column's label or header, if it has one.
    question_column
        The column with each row's question, in a file with a row for each answer. An id may then repeat.
    synthetic
        Whether the data are made up. Tables and figures then say so.
    decimal
        The decimal mark, for numbers such as "1,234" that are held as text and could be read either way.

    Attributes
    ----------
    ids, texts, design
        Ids as strings, answers by column ("" for none), and the `Design`.
    questions
        Each row's question, if a column gives it.
    exclusions
        "", or why the row is not modelled: unmatched, zero_weight, outside_domain or not_asked.
    columns, options
        The names of the columns used, by role, and the other arguments that were given.
    labels
        The question's wording or other label of each column, where the file has one.

    Examples
    --------
    >>> frame = st.synthetic_survey(respondents=300).frame
    >>> own = st.Survey(frame, text="text", weight="weight", strata="stratum", psu="psu")
    """

    def __init__(
        self,
        frame: pd.DataFrame | Table,
        text: str | Sequence[str],
        id: str | None = None,
        weight: str | None = None,
        strata: str | Sequence[str] | None = None,
        psu: str | Sequence[str] | None = None,
        fpc: str | Sequence[str] | None = None,
        replicates: str | Sequence[str] | None = None,
        replicate_method: str | None = None,
        fay: float | None = None,
        lonely_psu: str = "adjust",
        where: Mapping[str, Any] | None = None,
        population: str | None = None,
        synthetic: bool = False,
        *,
        asked: Mapping[str, Any] | None = None,
        replicate_scale: float | None = None,
        replicate_scales: float | Sequence[float] | None = None,
        mse: bool = False,
        decimal: str | None = None,
        question: str | None = None,
        question_column: str | None = None,
    ) -> None:
        table = frame if isinstance(frame, Table) else Table.from_frame(frame)
        if decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark is {decimal!r}, but must be '.' or ','.")
        self._table = table = replace(table, decimal=decimal or table.decimal)
        self._notes = list(table.notes)
        self._covariates: dict[str, Covariate] = {}
        self.synthetic = synthetic

        roles = {"id": id, "weight": weight, "strata": strata, "psu": psu, "fpc": fpc}
        given = {role: self._columns(names, role) for role, names in roles.items()}
        answers = [self._column(name, "text column") for name in as_list(text)]
        if not answers:
            raise InputError("Name the column of answers with `text`.")
        limits.refuse_beyond(limits.MAX_NAMED_COLUMNS, len(answers), "text columns", "Name fewer.")
        self.columns: dict[str, Any] = {"text": [column.name for column in answers]}
        self.columns |= {role: _names(columns) for role, columns in given.items()}
        self.columns["replicates"] = replicate_columns(table.frame.columns, replicates, self._used_columns())
        self.labels = column_labels(table) | ({self.columns["text"][0]: question} if question else {})

        self.questions = None if question_column is None else self._read_questions(question_column)
        ids = self._read_ids(given["id"])
        self.ids: np.ndarray = ids.to_numpy(dtype=object)
        self.texts: dict[str, pd.Series] = {}
        for column in answers:
            self.texts[str(column.name)], notes = read_answers(column, table.labels.get(str(column.name), {}))
            self._notes += notes

        design_columns = [str(column.name) for role in ("weight", *_STAGED) for column in given[role]]
        unmatched = table.rows_without([*design_columns, *self.columns["replicates"]])
        where, asked = as_conditions(where), as_conditions(asked)
        weights, self.exclusions = self._weights_and_exclusions(given["weight"], where, asked, unmatched)

        matrix = None
        if replicates is not None:
            if weight is None:
                raise InputError("Replicate weights need the full-sample weight too. Name it with --weight.")
            matrix, scaling = full_weights(table.frame[self.columns["replicates"]], weights, table.decimal)
            if given["fpc"] and not given["psu"] and str(replicate_method).lower() in ("jk1", "jkn"):
                given["psu"] = [jackknife_units(matrix)]
        elif any(option is not None for option in (replicate_method, fay, replicate_scale, replicate_scales)):
            raise InputError("A replicate method needs the columns of replicate weights. Name them with --replicates.")
        # Without PSUs the respondent is the unit, in however many rows.
        respondents = [ids.rename(self.columns["id"])] if not given["psu"] and not ids.is_unique else []
        self.design, notes = read_design(
            weights,
            given["strata"],
            given["psu"] or respondents,
            given["fpc"],
            lonely_psu=lonely_psu,
            needed=self.exclusions == "",
            unsampled=unmatched,
            row_ranks=self._row_ranks(weights, ids),
            decimal=table.decimal,
        )
        if matrix is not None:
            found, checks = read_replicates(
                matrix, self.design, replicate_method, fay, replicate_scale, replicate_scales, mse=mse
            )
            source = f"{matrix.shape[1]} {found.method} replicates, {listed(self.columns['replicates'], 2)}"
            notes = [f"Variances come from {source}.", *scaling, *checks]
            if self.design.later_stages:
                notes.append("With replicate weights, as in R, only the first stage's correction is used.")
            self.design = replace(self.design, replicates=found, later_stages=())
        self._notes += notes
        self.population = population or describe_population(weight is not None, where)
        options = {
            "where": where,
            "asked": asked,
            "population": population,
            "question": question,
            "synthetic": synthetic,
            "decimal": decimal,
            "lonely_psu": None if lonely_psu == "adjust" else lonely_psu,
            "replicate_method": replicate_method,
            "replicate_scale": replicate_scale,
            "replicate_scales": np.asarray(replicate_scales).tolist(),
            "fay": fay,
            "mse": mse,
        }
        self.options: dict[str, Any] = {name: value for name, value in options.items() if value}

    def _read_questions(self, name: str) -> pd.Series:
        if len(self.columns["text"]) > 1:
            raise InputError("With --question-column each row holds one answer, so give --text once.")
        questions = read_questions(self.levels(name).values)
        self.columns["question_column"] = self._column(name, "question column").name
        return questions

    def _read_ids(self, columns: Sequence[pd.Series]) -> pd.Series:
        if not columns:
            return as_text(pd.Series(np.arange(len(self)) + 1))
        cells = self._decoded(*columns)
        return as_ids(cells) if self.questions is None else ids_within(cells, self.questions)

    def _weights_and_exclusions(
        self, weight: Sequence[pd.Series], where: Conditions, asked: Conditions, unmatched: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A row that is left out for another reason needs no weight."""
        exclusions = np.full(len(self), "", dtype=object)
        exclusions[~rows_meeting(self._table, asked)] = "not_asked"
        exclusions[~rows_meeting(self._table, where)] = "outside_domain"
        exclusions[unmatched] = "unmatched"
        weights = np.ones(len(self))
        if weight:
            weights, notes = read_weights(weight[0], self._table.decimal, optional=exclusions != "")
            self._notes += notes
        weights[unmatched] = 0
        exclusions[(weights == 0) & (exclusions == "")] = "zero_weight"
        if (exclusions != "").all():
            raise InputError("No row with a weight above 0 meets all the conditions. Check `where` and `asked`.")
        return weights, exclusions

    def __len__(self) -> int:
        return len(self._table.frame)

    def __repr__(self) -> str:
        main = self.columns["text"][0]
        answered = ((self.texts[main].str.strip() != "").to_numpy() & (self.exclusions == "")).sum()
        parts = [counted(len(self), "row"), f"{answered:,} with text in {main!r}"]
        parts.append(f"weighted by {self.columns['weight']!r}" if self.columns["weight"] else "unweighted")
        if self.columns["strata"]:
            parts.append(f"{len(self.design.sampling_fractions):,} strata")
        if self.columns["psu"]:
            parts.append(counted(self.design.psus.max() + 1, "PSU"))
        if self.design.replicates:
            parts.append(f"{len(self.design.replicates.factors)} {self.design.replicates.method} replicates")
        return f"<{'Synthetic survey' if self.synthetic else 'Survey'}: {', '.join(parts)}>"

    @property
    def column_names(self) -> list[str]:
        return [str(name) for name in self._table.frame.columns]

    def covariate(self, name: str) -> pd.Series:
        """A column as a Categorical, or as floats if it holds unlabelled numbers. Missing values are NaN."""
        column = self._column(name, "column")
        key = str(column.name)
        if key not in self._covariates:
            covariate = read_covariate(column, self._table.labels.get(key, {}), self._table.decimal)
            if isinstance(covariate.values.dtype, pd.CategoricalDtype):
                levels = len(covariate.values.cat.categories)
                limits.refuse_beyond(limits.MAX_LEVELS, levels, f"levels of {key!r}", "Combine them into fewer groups.")
            self._covariates[key] = covariate
        return self._covariates[key].values.copy(deep=False)

    def cells(self, name: str) -> pd.Series:
        """A column as the file has it."""
        return self._column(name, "column").copy(deep=False)

    def levels(self, name: str, *, labelled: bool = True, like: Sequence[str] = ()) -> Covariate:
        """A column as a Categorical, however many levels it has. Numbers stand for their labels if `labelled`.

        The columns that it is `like` lend it their value labels, unless they disagree on one.
        """
        column = self._column(name, "column")
        lent = {pair for other in like for pair in self._table.labels.get(other, {}).items()}
        labels = dict(lent) if len(dict(lent)) == len(lent) else {}
        labels = {**labels, **self._table.labels.get(str(column.name), {})} if labelled else {}
        return read_covariate(column, labels, self._table.decimal, as_levels=True)

    def groupings(self) -> dict[str, pd.Series]:
        """The columns that sort people into a few groups: no ids, weights or free text.

        They are Categoricals, but for amounts such as age in years, which stay numbers so that they can have a slope.
        """
        return {
            name: (found.values if found.amounts is None else found.amounts).copy(deep=False)
            for name, found in self._groupings.items()
        }

    @property
    def notes(self) -> tuple[str, ...]:
        """What reading did to the file, to the groupings, and to the other covariates used so far."""
        read = self._groupings | self._covariates
        codes = [f"{name} ({', '.join(sorted(c.missing_codes))})" for name, c in read.items() if c.missing_codes]
        merged = [f"{name} ({', '.join(c.merged_labels[:5])})" for name, c in read.items() if c.merged_labels]
        words = [f"{name} ({c.stray_words[0]})" for name, c in self._covariates.items() if c.stray_words]
        lists = [name for name, c in read.items() if c.lists_choices]
        facts = {
            "Words among the numbers make each number a level of its own": words,
            "Cells such as 1,2 are lists of choices, and each combination is a level,": lists,
            "Negative codes count as missing": codes,
            "Labels that differ only in case or spacing count as one level": merged,
        }
        return (*self._notes, *(f"{fact} in {listed(names, 8)}." for fact, names in facts.items() if names))

    @cached_property
    def sources(self) -> dict[str, str]:
        """The SHA-256 of each file read, or for a data frame that of its text, id and design columns."""
        if self._table.sources:
            return dict(self._table.sources)
        used = self._table.frame[list(dict.fromkeys(self._used_columns()))]
        rows = pd.util.hash_pandas_object(used, index=False, categorize=False).to_numpy()
        return {"data frame": hashlib.sha256(rows.tobytes()).hexdigest()}

    @cached_property
    def _groupings(self) -> dict[str, Covariate]:
        table = self._table
        used = set(self._used_columns()) - set(as_list(self.columns["strata"]))  # Strata are often regions.
        found = {
            name: read_grouping(table.frame[name], table.labels.get(name, {}), table.decimal)
            for name in table.frame.columns
            if name not in used
        }
        return {name: grouping for name, grouping in found.items() if grouping is not None}

    def _column(self, name: str, what: str) -> pd.Series:
        return self._table.frame[find_column(self._table.frame.columns, name, what)]

    def _columns(self, names: str | Sequence[str] | None, role: str) -> list[pd.Series]:
        """The columns of a role. Stages may be joined as in R's formulas, unless a column has that very name."""
        found = []
        for name in [] if names is None else as_list(names):
            is_whole = role not in _STAGED or matching_columns(self._table.frame.columns, name)
            found += [self._column(part, f"{role} column") for part in ([name] if is_whole else _stage_names(name))]
        if len(found) > 1 and role not in _STAGED:
            raise InputError(f"Name one {role} column, not {listed(column.name for column in found)}.")
        return found

    def _row_ranks(self, weights: np.ndarray, ids: pd.Series) -> np.ndarray:
        """Each row's place when they are sorted by what they hold. Only rows that hold the same fall back on the id."""
        groups = (self._groupings[name].values.cat.codes for name in sorted(self._groupings))
        keys = [weights.astype(np.float32), *self.texts.values(), self.exclusions == "", *groups, ids]
        if self.questions is not None:
            keys.insert(1, self.questions.astype(str))
        table = pa.table({str(place): key for place, key in enumerate(keys)}).combine_chunks()
        return np.argsort(pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy())

    def _decoded(self, column: pd.Series) -> pd.Series:
        """Ids that Stata or SPSS holds as labelled numbers."""
        labels = self._table.labels.get(str(column.name))
        return column.map(labels) if labels and column.dropna().isin(list(labels)).all() else column

    def _used_columns(self) -> list[str]:
        return [name for names in self.columns.values() for name in as_list(names) if name is not None]


def read_survey(
    path: str | PathLike[str],
    text: str | Sequence[str],
    id: str | None = None,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    join: str | PathLike[str] | None = None,
    join_id: str | None = None,
    **settings: Any,
) -> Survey:
    """Read a survey from a file.

    Parameters
    ----------
    path
        A CSV, TSV, Excel, Stata, SPSS, SAS or Parquet file, zipped or not.
    text, id, **settings
        The columns and the design, as for `Survey`.
    sheet
        A workbook's sheet, by name or by number from 1. By default the one that has the `text` column.
    encoding
        The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    join, join_id
        A second file with more columns for the same respondents, matched by `id`, or by `join_id` if the second file
        has another name for it.

    Examples
    --------
    >>> st.synthetic_survey(respondents=300).frame.to_csv("synthetic.csv", index=False)
    >>> own = st.read_survey("synthetic.csv", text="text", id="id", weight="weight", strata="stratum", psu="psu")
    """
    staged = [name for role in ("strata", "psu") for name in as_list(settings.get(role)) if name is not None]
    named = [*as_list(text), id, settings.get("weight"), settings.get("question_column")]
    named += [part for name in staged for part in _stage_names(name)]
    expected = [name for name in named if name is not None]
    table = read_joined(path, join, id, join_id, sheet=sheet, encoding=encoding, expected=expected)
    survey = Survey(table, text, id, **settings)
    reading = {"sheet": sheet, "encoding": encoding, "join": join and str(join), "join_id": join_id}
    survey.options |= {name: value for name, value in reading.items() if value}
    return survey


def _stage_names(name: str) -> list[str]:
    return [part.strip() for part in re.split("[+,]", str(name).removeprefix("~"))]


def _names(columns: list[pd.Series]) -> str | list[str] | None:
    names = [str(column.name) for column in columns]
    return names if len(names) > 1 else next(iter(names), None)
