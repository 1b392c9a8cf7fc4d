"""Two files about the same respondents, joined by id."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from surveytopics.preprocess.columns import as_ids, counted, find_column, fold_header, listed, matching_columns
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.table import Table


def join_tables(
    first: Table, second: Table, id: str, second_id: str, *, needed: Sequence[str], replicates: object = None
) -> Table:
    """The first table's rows in order, with the second's columns.

    If the second supplies one of the `needed` columns (text or design) or `replicates`, its unmatched rows follow:
    they were sampled, and their PSUs count.
    """
    first_name, second_name = next(iter(first.sources)), next(iter(second.sources))
    key = find_column(first.frame.columns, id, f"id column in {first_name} called")
    second_key = find_column(second.frame.columns, second_id, f"id column in {second_name} called")
    ids = as_ids(first.frame[key], f" of {first_name}")
    second_ids = as_ids(second.frame[second_key], f" of {second_name}")
    positions = _match(ids, second_ids)
    if (positions < 0).all():
        raise InputError(
            f"No id of {first_name} ({listed(ids[:3])}) is in {second_name} ({listed(second_ids[:3])}). "
            "Name the column that the two files share with --id and --join-id."
        )

    taken = set(map(fold_header, first.frame.columns))
    names = {name: name for name in second.frame.columns if name != second_key}
    repeated = [name for name in names if fold_header(name) in taken]
    names |= {name: f"{name} ({second_name})" for name in repeated}
    notes = [*first.notes, *second.notes]
    if repeated:
        notes.append(f"Both files have {listed(repeated)}. Such names mean the columns of {first_name}.")

    extra = np.setdiff1d(np.arange(len(second_ids)), positions)
    for own, other, lost in [
        (first_name, second_name, ids[positions < 0]),
        (second_name, first_name, second_ids[extra]),
    ]:
        if len(lost):
            notes.append(f"{counted(len(lost), 'row')} of {own} had no match in {other}: ids {listed(lost)}.")
    if replicates is None and all(matching_columns(first.frame.columns, name) for name in needed):
        extra = extra[:0]

    positions = np.concatenate([positions, extra])
    left = first.frame.reindex(range(len(positions)))
    left[key] = pd.concat([ids, second_ids[extra]], ignore_index=True)
    right = second.frame[list(names)].rename(columns=names).reindex(positions).reset_index(drop=True)
    return Table.from_frame(
        pd.concat([left, right], axis=1),
        labels={**first.labels, **{names[name]: labels for name, labels in second.labels.items() if name in names}},
        decimal=first.decimal if first.decimal == second.decimal else None,
        notes=tuple(notes),
        sources={
            **first.sources,
            f"{second_name} (joined)" if second_name == first_name else second_name: second.sources[second_name],
        },
        absent=dict.fromkeys(left.columns.drop(key), np.arange(len(left)) >= len(ids))
        | dict.fromkeys(right.columns, positions < 0),
    )


def _match(ids: pd.Series, others: pd.Series) -> np.ndarray:
    """Each id's position among the others, or -1. Spreadsheets drop leading zeros, so 007 meets 7 if nothing clashes."""
    bare, other_bare = (column.str.replace(r"^0*(\d+)(?:\.0+)?$", r"\1", regex=True) for column in (ids, others))
    if bare.is_unique and other_bare.is_unique:
        ids, others = bare, other_bare
    return pd.Index(others).get_indexer(ids)
