"""Reading people's sheets, `id,text,code,draw,chance`, of which only `id` and `code` are needed.

With several questions a sheet also has `question`, and `coder` can say who coded each row. A sheet whose rows are
coded in any order has `left_out_of`: the numbers of the checks that left each row out. Rows whose `draw` is a
stamp for settling, or the word `settled`, decide the answers on which people disagree.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes, Sheet
from surveytopics.analysis.codings.stamp import sample_of
from surveytopics.analysis.human.alignment import refuse_shifted
from surveytopics.analysis.human.cells import labels_in_cells, split_cell
from surveytopics.analysis.human.columns import SheetSource, code_headers, read_cells_of
from surveytopics.analysis.human.draws import place_draws
from surveytopics.analysis.human.sheet_file import ONE_DRAW, SheetFile, settles
from surveytopics.analysis.human.tone_cells import without_marks
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed
from surveytopics.preprocess.respondents import Respondents

type CodingsWith = Callable[[HumanCodes], Sequence[Coding]]


def labels_in(sources: Sequence[SheetSource], *, tone: bool = False) -> list[str]:
    """The labels that people used, for a survey without a codebook."""
    tables = [read_cells_of(source, "the sheet") for source in sources]
    if not all(map(code_headers, tables)):
        raise InputError("The sheet has no column 'code'. If it has a column for each code, list them with --codebook.")
    cells = pd.concat([table[header] for table in tables for header in code_headers(table)])
    return labels_in_cells(without_marks(cells) if tone else cells)


def read_sheets(
    coded: Sequence[SheetSource],
    checked: Sequence[SheetSource],
    respondents: Respondents,
    codebook: Codebook,
    earlier: HumanCodes | None = None,
    codings_with: CodingsWith | None = None,
    *,
    by_topic: bool = False,
    tone: bool = False,
    machine: Callable[[np.ndarray], np.ndarray] | None = None,
) -> HumanCodes:
    """The `coded` sheets teach, and their rows with a chance are a check too. The `checked` ones only check.

    One of those without chances must pass for a simple random sample, or for one of each topic if `by_topic`.
    `codings_with` gives each text column's coding under some of the codes, to vet sheets against. `machine` is any
    quicker way to the codes of some rows without these sheets. The result includes the `earlier` codes, but a sheet
    replaces an earlier version of itself. A DataFrame's name is its `attrs["name"]`. Tones are read with `tone`.
    """
    earlier, sources = earlier or HumanCodes(), [*coded, *checked]
    refuse_too_many_sheets(len(sources))
    files = [
        SheetFile(name, source, respondents, codebook, teaches=place < len(coded), tone=tone)
        for place, (source, name) in enumerate(zip(sources, _names(sources, earlier), strict=True))
    ]
    given = _with_one_name_for_each_check(_each_once(files, respondents), earlier.sheets)
    new = [sheet for sheet in given if not settles(sheet.draw)]
    settling = [sheet for sheet in given if settles(sheet.draw)]
    kept = _not_replaced(earlier.sheets, new)
    settlements = (*_not_replaced(earlier.settlements, settling), *settling)
    _refuse_rival_settlements(settlements, respondents, codebook)
    _refuse_too_many_checks(kept + new, respondents)
    gaps = [note for file in files for note in file.gaps(kept + given)]
    if codings_with is not None:
        _vet(files, respondents, codebook, machine or partial(_machine_codes, codings_with))

    people = HumanCodes((*kept, *new), settlements=settlements)
    people, draw_notes = _placed(people, len(kept), respondents, _said_left_out(files), codings_with, by_topic=by_topic)
    votes = people.votes(codebook)
    idle = [note for file in files for note in file.without_effect(votes)]
    return replace(people, notes=tuple(dict.fromkeys([*earlier.notes, *gaps, *draw_notes, *idle])))


def _each_once(files: Sequence[SheetFile], respondents: Respondents) -> list[Sheet]:
    """A file may be given twice, or both to teach and to check."""
    once: dict[tuple, Sheet] = {}
    for file in files:
        for sheet in file.sheets():
            column = sheet.rows[0] // respondents.input_rows
            once.setdefault((sheet.name, sheet.coder, sheet.draw, column, sheet.chances is None), sheet)
    return list(once.values())


def _not_replaced(earlier: Sequence[Sheet], new: Sequence[Sheet]) -> list[Sheet]:
    return [old for old in earlier if not any(_replaces(sheet, old) for sheet in new)]


def _refuse_too_many_checks(sheets: Sequence[Sheet], respondents: Respondents) -> None:
    checks = {sheet.draw or sheet.name for sheet in sheets if sheet.chances is not None}
    limits.refuse_beyond(limits.MAX_CHECKS * len(respondents.text_columns), len(checks), "random samples", ONE_DRAW)


def _vet(
    files: Sequence[SheetFile],
    respondents: Respondents,
    codebook: Codebook,
    machine: Callable[[np.ndarray], np.ndarray],
) -> None:
    for file in files:
        file.refuse_missing_tones()
    as_written = [sheet for file in files for sheet in file.sheets(as_written=True)]
    refuse_shifted(as_written, respondents, codebook, machine)


def _placed(
    people: HumanCodes,
    kept: int,
    respondents: Respondents,
    left_out: dict[str, np.ndarray],
    codings_with: CodingsWith | None,
    *,
    by_topic: bool,
) -> tuple[HumanCodes, list[str]]:
    """With the draws of each text column placed, and notes on them. The first `kept` sheets were read before."""
    sheets, size = list(people.sheets), respondents.input_rows
    notes: list[str] = []
    for place in range(len(respondents.text_columns)):
        first = place * size
        own = [number for number, sheet in enumerate(sheets) if sheet.rows[0] // size == place]
        placed, draw_notes = place_draws(
            [sheets[number].shifted(-first) for number in own],
            sum(number < kept for number in own),
            respondents.column(place),
            {number: rows[rows // size == place] - first for number, rows in left_out.items()},
            codings_with and partial(_column_coding, codings_with, people.settlements, place, first),
            by_topic=by_topic,
        )
        notes += draw_notes
        for number, sheet in zip(own, placed, strict=True):
            sheets[number] = sheet.shifted(first)
    return replace(people, sheets=tuple(sheets)), notes


def _with_one_name_for_each_check(new: Sequence[Sheet], earlier: Sequence[Sheet]) -> list[Sheet]:
    """A copy may offer more codes than its check did. Once it is read, it goes by the check's stamp."""
    names: dict[str, str] = {}
    for sheet in (*earlier, *sorted(new, key=lambda sheet: (len(sheet.draw), sheet.draw))):
        names.setdefault(sample_of(sheet.draw), sheet.draw)
    return [replace(sheet, draw=names[sample_of(sheet.draw)]) for sheet in new]


def _refuse_rival_settlements(settlements: tuple[Sheet, ...], respondents: Respondents, codebook: Codebook) -> None:
    votes = HumanCodes(settlements).votes(codebook)
    if len(rows := votes.rows[votes.disputed.any(axis=1)]):
        names = dict.fromkeys(sheet.name for sheet in settlements if np.isin(sheet.rows, rows).any())
        raise InputError(
            f"The ids {listed(respondents.ids[rows])} are settled in different ways in {listed(names)}. Keep one "
            "settlement of each answer."
        )


def _machine_codes(codings_with: CodingsWith, rows: np.ndarray) -> np.ndarray:
    codings = codings_with(HumanCodes())
    columns, input_rows = np.divmod(rows, len(codings[0].respondents.ids))
    codes = np.zeros((len(rows), len(codings[0].frame.entries)), bool)
    for place, coding in enumerate(codings):
        own = columns == place
        codes[own] = coding.placed_codes.machine[np.searchsorted(coding.answers.rows, input_rows[own])]
    return codes


def _column_coding(
    codings_with: CodingsWith, settlements: tuple[Sheet, ...], place: int, first: int, codes: HumanCodes
) -> Coding:
    sheets = tuple(sheet.shifted(first) for sheet in codes.sheets)
    return codings_with(HumanCodes(sheets, settlements=settlements))[place]


def refuse_too_many_sheets(count: int) -> None:
    limits.refuse_beyond(limits.MAX_SHEETS, count, "sheets", "Put their rows into fewer files.")


def _said_left_out(files: Sequence[SheetFile]) -> dict[str, np.ndarray]:
    rows: dict[str, list[int]] = {}
    for file in files:
        for row, cell in zip(file.rows, file.table.get("left_out_of", ()), strict=False):
            for number in split_cell(cell):
                rows.setdefault(number, []).append(row)
    return {number: np.unique(own) for number, own in rows.items()}


def _replaces(new: Sheet, old: Sheet) -> bool:
    return (new.name, new.coder, new.draw) == (old.name, old.coder, old.draw) and bool(
        np.isin(old.rows, new.rows).all()
    )


def _names(sources: Sequence[SheetSource], earlier: HumanCodes) -> list[str]:
    """A file goes by its own name, and by its folder's too if another has that name."""
    paths = {Path(source).resolve() for source in sources if not isinstance(source, pd.DataFrame)}
    before, names = len({sheet.name for sheet in earlier.sheets}), []
    for source in sources:
        if isinstance(source, pd.DataFrame):
            first = next(place for place, other in enumerate(sources) if other is source)
            names.append(source.attrs.get("name", f"sheet {before + first + 1}"))
        else:
            path = Path(source).resolve()
            shared = sum(other.name == path.name for other in paths) > 1
            names.append(f"{path.parent.name}/{path.name}" if shared else path.name)
    return names
