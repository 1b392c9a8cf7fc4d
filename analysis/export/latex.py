"""Tables as LaTeX, with codes down and groups across. Every cell stays text."""

from dataclasses import replace

import pandas as pd

from surveytopics.analysis.estimation.percentages import percent
from surveytopics.analysis.estimation.returning import unsteady_note
from surveytopics.analysis.export.typesetting import FLAG, Column, escaped, typeset

_SHARES = {
    *("share", "share_1", "share_2", "earlier_share", "later_share"),
    *("weighted_share", "found_again", "seed_found_again"),
}
# A printed table has no room for these. The first three go into its note.
_LEFT_OUT = ("estimator", "interval", "flag", "n_eff", "deff", "df", "answer_rate", "coded_by", "toned_by")
_LEFT_OUT_ENDS = ("lower_1", "upper_1", "lower_2", "upper_2")
_SOURCES = {
    "design": "are design-based",
    "model": "come from the model, not the design",
    "posterior": "come from the posterior, and ignore the design",
}
_SUBJECTS = {"main": "Main topic", "mentions": "Mentions", "praise": "Praise", "complaint": "Complaint"}
_NOTE_WORD = 20  # in ems; a longer word may break

type Layout = tuple[list[Column], list[Column], str]  # the rows' labels, the other columns, and how to read them


def to_latex(table: pd.DataFrame) -> str:
    """A table as LaTeX that fits the page, with its note. It needs the packages booktabs and longtable.

    Parameters
    ----------
    table
        Any table of a fit. Groups, and pairs of groups, go across.

    Examples
    --------
    >>> latex = st.to_latex(fit.shares(by="party"))
    """
    rows = table.reset_index(drop=True)
    if {"label", "kind"} <= set(rows):
        rows["label"] = rows["label"].mask(rows["kind"] == "net", "Net: " + rows["label"])
        rows = rows.drop(columns=["kind", "net"], errors="ignore")
    if _has_one_row_each(rows, ["variable", "level"], "share"):
        labels, columns, key = _by_groups(rows)
    elif _has_one_row_each(rows, ["group_1", "group_2"], "share_1", "share_2", "difference", "p_value"):
        labels, columns, key = _differences(rows)
    elif _has_one_row_each(rows, ["variable"], "f", "df_numerator", "df_denominator", "p_value", "left_out"):
        labels, columns, key = _tests(rows)
    else:
        labels, columns, key = _as_it_is(rows)
    return typeset(labels, columns, _note(table, key))


def _has_one_row_each(table: pd.DataFrame, groups: list[str], *figures: str) -> bool:
    keys = [*groups, "topic", "label"]
    return len(table) > 0 and {*keys, *figures} <= set(table) and not table.duplicated(keys).any()


def _across(table: pd.DataFrame, groups: list[str]) -> tuple[Column, list[tuple[pd.Series, pd.DataFrame]]]:
    """The topics' labels, and each group's first row and its rows in the labels' order."""
    topics = table[["topic", "label"]].drop_duplicates()
    labels = Column(_SUBJECTS.get(table.attrs.get("measure", ""), "Topic"), list(topics["label"]))
    parts = table.groupby(groups, sort=False, dropna=False)
    return labels, [(part.iloc[0], topics.merge(part, how="left")) for _, part in parts]


def _by_groups(table: pd.DataFrame) -> Layout:
    labels, parts = _across(table, ["variable", "level"])
    columns, sized = [], "n" in table
    for first, part in parts:
        *outer, inner = names = first["variable"].split(" × ")
        span, heading = _variable(table, first["variable"]), str(first["level"])
        if outer and heading == ", ".join(str(first.get(name)) for name in names):
            span, heading = ", ".join(first[name] for name in outer), first[inner]
        cells = _with_intervals(part, "share") + ([f"{first['n']:,}"] if sized else [])
        columns.append(Column(heading, cells, True, span))
    variables = "; ".join(_variable(table, name) for name in table["variable"].unique())
    key = f"Percentages by {variables}" + (", with 95% intervals." if {"lower", "upper"} <= set(table) else ".")
    size = "Asked (n)" if table.attrs.get("base") == "all" else "Answers (n)"
    return [replace(labels, cells=[*labels.cells, *[size] * sized])], columns, key


def _differences(table: pd.DataFrame) -> Layout:
    labels, parts = _across(table, ["group_1", "group_2"])
    columns = []
    for first, part in parts:
        gaps, p_values = _with_intervals(part, "difference"), _cells(part, "p_value")
        if len(parts) == 1:
            columns += [Column(f"{first[f'group_{n}']} (%)", _cells(part, f"share_{n}"), True) for n in (1, 2)]
            columns += [
                Column("Difference", _flagged([gap.replace(FLAG, "").replace("\n", " ") for gap in gaps], part), True)
            ]
            columns += [Column("p", p_values, True)]
        else:
            span = f"{first['group_1']} − {first['group_2']}"
            columns += [Column("Difference", gaps, True, span), Column("p", p_values, True, span)]
    key = "Differences are the first less the second, in percentage points, with 95% intervals."
    if "adjustment" in table and (method := table["adjustment"].iloc[0]) != "none":
        return [labels], columns, f"{key} The p-values are adjusted by {method.title()}, and intervals by Bonferroni."
    return [labels], columns, f"{key} They are not adjusted for their number."


def _tests(table: pd.DataFrame) -> Layout:
    labels, parts = _across(table, ["variable"])
    headings = {"f": "F", "df_numerator": "Numerator df", "df_denominator": "Denominator df", "p_value": "p"}
    columns, key = [], "Rao-Scott tests of any difference between the groups, not adjusted for their number."
    for first, part in parts:
        span = _variable(table, first["variable"])
        for name, heading in headings.items():
            cells = _cells(part, name, 1 if name.startswith("df") else 3)
            columns.append(Column(heading, _flagged(cells, part) if name == "p_value" else cells, True, span))
        if first["left_out"]:
            key += f" Left out for having few people: {first['left_out']}."
    return [labels], columns, key


def _as_it_is(table: pd.DataFrame) -> Layout:
    # A table by groups repeats its levels under the grouping column's own name.
    repeated = [name for name in table.columns[2:] if "level" in table and table[name].equals(table["level"])]
    repeated = [name for name in repeated if name != "level"]
    has_interval, columns = {"lower", "upper"} <= set(table), []
    for name in table:
        if name in (*_LEFT_OUT, *_LEFT_OUT_ENDS, *repeated) or (name == "upper" and has_interval):
            continue
        if name == "lower" and has_interval:
            ends = [f"{low} to {high}" for low, high in zip(_cells(table, name), _cells(table, "upper"), strict=True)]
            columns.append(Column("95% interval", _flagged(ends, table), True))
        else:
            unit = " (%)" if _is_scaled(table, name) else ""
            columns.append(Column(f"{name}{unit}", _cells(table, name), table[name].dtype.kind in "iuf"))
    named = 2 if [column.heading for column in columns[:2]] == ["topic", "label"] else 1
    return columns[:named], columns[named:], ""


def _variable(table: pd.DataFrame, variable: str) -> str:
    return " × ".join(table.attrs.get("labels", {}).get(name, name) for name in variable.split(" × "))


def _with_intervals(table: pd.DataFrame, name: str) -> list[str]:
    cells = _flagged(_cells(table, name), table)
    if not {"lower", "upper"} <= set(table):
        return cells
    rows = zip(cells, _cells(table, "lower"), _cells(table, "upper"), strict=True)
    return [f"{cell}\n({low}, {high})" if low else cell for cell, low, high in rows]


def _flagged(cells: list[str], table: pd.DataFrame) -> list[str]:
    flags = table["flag"].fillna("") if "flag" in table else [""] * len(table)
    return [cell + FLAG * bool(flag) for cell, flag in zip(cells, flags, strict=True)]


def _is_scaled(table: pd.DataFrame, name: str) -> bool:
    percentages = {*_SHARES, "difference"}
    return name in percentages or (name in ("se", "lower", "upper") and not percentages.isdisjoint(table))


def _cells(table: pd.DataFrame, name: str, digits: int = 3) -> list[str]:
    is_scaled = _is_scaled(table, name)
    is_share = name in _SHARES or (is_scaled and name != "se" and "difference" not in table)

    def cell(value: object) -> str:
        if pd.isna(value):
            return ""
        if not isinstance(value, float):
            return str(value)
        if is_scaled:
            return percent(value).removesuffix("%") if is_share else f"{100 * value:z.1f}"
        return "<0.001" if name == "p_value" and value < 0.001 else f"{value:z.{digits}f}"

    return [cell(value) for value in table[name]]


def _note(table: pd.DataFrame, key: str) -> str:
    found = {name: [value for value in table[name].unique() if value] for name in _LEFT_OUT[:3] if name in table}
    sentences = [key, table.attrs.get("note", ""), table.attrs.get("caution", ""), unsteady_note(table)]
    if table.attrs.get("measure") == "mentions":
        sentences.append("They count every mention, so they can add up to more than 100%.")
    sentences += [f"{estimator.capitalize()} estimates." for estimator in found.get("estimator", [])]
    sentences += [f"Intervals {_SOURCES[kind]}, given the topics." for kind in found.get("interval", [])]
    flags = rf" $^\dagger$Treat with care: {escaped(', '.join(found['flag']))}." if found.get("flag") else ""
    return escaped(" ".join(filter(None, sentences)), _NOTE_WORD) + flags
