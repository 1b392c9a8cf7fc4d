"""Two files about the same respondents, or about them and their households, joined by id."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import (
    as_ids,
    as_text,
    counted,
    find_column,
    fold_header,
    listed,
    match_ids,
    matching_columns,
)
from surveytopics.preprocess.files.formats import WORKBOOK_SUFFIXES, read_file
from surveytopics.preprocess.files.table import Table, refuse_size


def read_joined(
    path: str | PathLike[str],
    join: str | PathLike[str] | None,
    id: str | None,
    join_id: str | None,
    *,
    sheet: str | int | None,
    encoding: str | None,
    expected: Sequence[str] = (),
) -> Table:
    """A file, with the columns of a second one if there is one. `sheet` belongs to the first that is a workbook."""
    if join is None:
        return read_file(path, sheet=sheet, encoding=encoding, expected=expected)
    is_book = [Path(file).suffix.lower() in WORKBOOK_SUFFIXES for file in (path, join)]
    first_sheet, second_sheet = (None, sheet) if is_book == [False, True] else (sheet, None)
    first = read_file(path, sheet=first_sheet, encoding=encoding, expected=expected)
    wanted = [name for name in expected if not matching_columns(first.frame.columns, name)]
    key, second_key = _keys(first, id, join_id)
    second = read_file(join, sheet=second_sheet, encoding=encoding, expected=[*wanted, second_key])
    # If the second file supplies answers or the design, its other rows were sampled too, and their PSUs count.
    return _join(first, second, key, second_key, shared=key != id, keep_unmatched=bool(wanted) and key == id)


def _keys(first: Table, id: str | None, join_id: str | None) -> tuple[str, str]:
    """The column to match in each file. The first file's is its id, unless its rows share a row of the second."""
    if join_id is not None and "=" in join_id:
        key, second_key = join_id.split("=", 1)
        return key, second_key
    own = matching_columns(first.frame.columns, join_id) if join_id else []
    is_the_id = id is not None and own == matching_columns(first.frame.columns, id)
    if join_id and own and not is_the_id and (id is None or not first.frame[own[0]].is_unique):
        return join_id, join_id
    if id is None:
        raise InputError("Joining two files needs the column that identifies respondents. Name it with --id.")
    return id, join_id or id


def _join(first: Table, second: Table, id: str, second_id: str, *, shared: bool, keep_unmatched: bool) -> Table:
    """The first table's rows in order, with the second's columns, and then its unmatched rows if they are kept."""
    (first_name,), ((second_name, checksum),) = first.sources, second.sources.items()
    if second_name == first_name:
        second_name += " (joined)"
    key = find_column(first.frame.columns, id, f"id column in {first_name} called")
    try:
        second_key = find_column(second.frame.columns, second_id, f"id column in {second_name} called")
    except InputError as error:
        raise InputError(f"{error} Name that file's id column with --join-id.") from error
    ids = as_text(first.frame[key]).str.strip()
    if not shared:
        _refuse_repeats(ids, first_name, key, second_key)
    second_ids = as_ids(second.frame[second_key], f" of {second_name}")
    of_row, distinct = pd.factorize(ids)
    positions = match_ids(pd.Series(distinct, dtype="str"), second_ids)[of_row]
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
    if len(distinct) < len(ids):
        notes.append(f"Several rows of {first_name} share each {key!r}. If those were sampled whole, give it as --psu.")
    if repeated:
        notes.append(f"Both files have {listed(repeated)}. Such names mean the columns of {first_name}.")

    extra = np.setdiff1d(np.arange(len(second_ids)), positions)
    notes += _unmatched(ids[positions < 0], first_name, second_name)
    notes += _unmatched(second_ids[extra], second_name, first_name)
    if not keep_unmatched:
        extra = extra[:0]

    positions = np.concatenate([positions, extra])
    refuse_size(len(positions), first.frame.shape[1] + len(names))
    left = first.frame.reindex(range(len(positions)))
    left[key] = pd.concat([ids, second_ids[extra]], ignore_index=True)
    right = second.frame[list(names)].rename(columns=names).reindex(positions).reset_index(drop=True)
    return Table.from_frame(
        pd.concat([left, right], axis=1),
        labels={**first.labels, **{names[name]: labels for name, labels in second.labels.items() if name in names}},
        decimal=first.decimal if first.decimal == second.decimal else None,
        notes=tuple(notes),
        descriptions={**first.descriptions, **{new: second.descriptions.get(name, "") for name, new in names.items()}},
        open_ended=first.open_ended | {new for name, new in names.items() if name in second.open_ended},
        sources={**first.sources, second_name: checksum},
        absent=dict.fromkeys(left.columns.drop(key), np.arange(len(left)) >= len(ids))
        | dict.fromkeys(right.columns, positions < 0),
    )


def _refuse_repeats(ids: pd.Series, file: str, key: str, second_key: str) -> None:
    try:
        as_ids(ids, f" of {file}")
    except InputError as error:
        option = key if key == second_key else f"{key}={second_key}"
        raise InputError(
            f"{error} If {key!r} is a household that several share, give it as --join-id {option}, and name "
            "each person's own id with --id or leave that out."
        ) from error


def _unmatched(ids: pd.Series, file: str, other: str) -> list[str]:
    return [f"{counted(len(ids), 'row')} of {file} had no match in {other}: ids {listed(ids)}."] if len(ids) else []
