"""Two files about the same respondents, joined by id."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import (
    as_ids,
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
    keys = [name for name in [join_id or id] if name is not None]
    second = read_file(join, sheet=second_sheet, encoding=encoding, expected=wanted + keys)
    # If the second file supplies answers or the design, its other rows were sampled too, and their PSUs count.
    return _join(first, second, id, join_id, keep_unmatched=bool(wanted))


def _join(first: Table, second: Table, id: str | None, second_id: str | None, *, keep_unmatched: bool) -> Table:
    """The first table's rows in order, with the second's columns, and then its unmatched rows if they are kept."""
    if id is None:
        raise InputError("Joining two files needs the column that identifies respondents. Name it with --id.")
    (first_name,), ((second_name, checksum),) = first.sources, second.sources.items()
    if second_name == first_name:
        second_name += " (joined)"
    key = find_column(first.frame.columns, id, f"id column in {first_name} called")
    try:
        second_key = find_column(second.frame.columns, second_id or id, f"id column in {second_name} called")
    except InputError as error:
        raise InputError(f"{error} Name that file's id column with --join-id.") from error
    ids = as_ids(first.frame[key], f" of {first_name}")
    second_ids = as_ids(second.frame[second_key], f" of {second_name}")
    positions = match_ids(ids, second_ids)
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
