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
from surveytopics.analysis.codings.human_codes import HumanCodes, Sheet, Votes, rows_of
from surveytopics.analysis.codings.stamp import Stamp, code_print, code_prints, sample_of
from surveytopics.analysis.codings.tones import NO_TONE
from surveytopics.analysis.human.alignment import refuse_shifted
from surveytopics.analysis.human.cells import labels_in_cells, read_cells, split_cell
from surveytopics.analysis.human.columns import SheetSource, code_headers, read_cells_of, read_columns
from surveytopics.analysis.human.draws import place_draws
from surveytopics.analysis.human.matching import rows_on_sheet, skeleton
from surveytopics.analysis.human.tone_cells import read_tones, without_marks
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, counted, fold, listed, name_rows, parse_numbers
from surveytopics.preprocess.files.spreadsheet import restore_texts
from surveytopics.preprocess.respondents import Respondents

# A spreadsheet changes a few texts, such as those that look like dates. Another wave changes most.
_MOST_CHANGED_TEXTS = 0.2
_ONE_DRAW = "The rows of one sample must have the same `draw`."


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
    codings_with: Callable[[HumanCodes], Sequence[Coding]] | None = None,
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
        _File(name, source, respondents, codebook, teaches=place < len(coded), tone=tone)
        for place, (source, name) in enumerate(zip(sources, _names(sources, earlier), strict=True))
    ]
    once: dict[tuple, Sheet] = {}
    for sheet in (sheet for file in files for sheet in file.sheets()):
        column = sheet.rows[0] // respondents.input_rows
        once.setdefault((sheet.name, sheet.coder, sheet.draw, column, sheet.chances is None), sheet)
    given = _with_one_name_for_each_check(list(once.values()), earlier.sheets)
    new, settling = ([sheet for sheet in given if _settles(sheet.draw) == settles] for settles in (False, True))
    kept = [sheet for sheet in earlier.sheets if not any(_replaces(other, sheet) for other in new)]
    settlements = (*(old for old in earlier.settlements if not any(_replaces(own, old) for own in settling)), *settling)
    _refuse_rival_settlements(settlements, respondents, codebook)
    checks = {sheet.draw or sheet.name for sheet in kept + new if sheet.chances is not None}
    limits.refuse_beyond(limits.MAX_CHECKS * len(respondents.text_columns), len(checks), "random samples", _ONE_DRAW)
    notes = [*earlier.notes, *(note for file in files for note in file.gaps(kept + given))]
    if codings_with is not None:
        for file in files:
            file.refuse_missing_tones()
        as_written = [sheet for file in files for sheet in file.sheets(as_written=True)]
        refuse_shifted(as_written, respondents, codebook, machine or partial(_machine_codes, codings_with))
    sheets, said = kept + new, _said_left_out(files)
    for place in range(len(respondents.text_columns)):
        first, size = place * respondents.input_rows, respondents.input_rows
        own = [number for number, sheet in enumerate(sheets) if sheet.rows[0] // size == place]
        placed, draw_notes = place_draws(
            [sheets[number].shifted(-first) for number in own],
            sum(number < len(kept) for number in own),
            respondents.column(place),
            {number: rows[rows // size == place] - first for number, rows in said.items()},
            codings_with and partial(_column_coding, codings_with, settlements, place, first),
            by_topic=by_topic,
        )
        notes += draw_notes
        for number, sheet in zip(own, placed, strict=True):
            sheets[number] = sheet.shifted(first)
    people = HumanCodes(tuple(sheets), settlements=settlements)
    votes = people.votes(codebook)
    notes += [note for file in files for note in file.without_effect(votes)]
    return replace(people, notes=tuple(dict.fromkeys(notes)))


def _settles(draw: str) -> bool:
    return stamp.purpose == "settle" if (stamp := Stamp.read(draw)) else fold(draw) == "settled"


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


def _machine_codes(codings_with: Callable[[HumanCodes], Sequence[Coding]], rows: np.ndarray) -> np.ndarray:
    codings = codings_with(HumanCodes())
    columns, input_rows = np.divmod(rows, len(codings[0].respondents.ids))
    codes = np.zeros((len(rows), len(codings[0].frame.entries)), bool)
    for place, coding in enumerate(codings):
        own = columns == place
        codes[own] = coding.placed_codes.machine[np.searchsorted(coding.answers.rows, input_rows[own])]
    return codes


def _column_coding(
    codings_with: Callable[[HumanCodes], Sequence[Coding]],
    settlements: tuple[Sheet, ...],
    place: int,
    first: int,
    codes: HumanCodes,
) -> Coding:
    sheets = tuple(sheet.shifted(first) for sheet in codes.sheets)
    return codings_with(HumanCodes(sheets, settlements=settlements))[place]


def refuse_too_many_sheets(count: int) -> None:
    limits.refuse_beyond(limits.MAX_SHEETS, count, "sheets", "Put their rows into fewer files.")


class _File:
    """Every array has one entry for each of the file's rows, so that messages can name them."""

    def __init__(
        self, name: str, source: SheetSource, respondents: Respondents, codebook: Codebook, *, teaches: bool, tone: bool
    ) -> None:
        tones = None
        if tone:
            cells = read_cells_of(source, name)
            tones = read_tones(cells, codebook, _numbers(set(cells.get("draw", ())), codebook), name)
        table, self.notes = read_columns(tones.table if tones else source, name, codebook)
        self.name, self.table, self.codebook, self.teaches = name, table, codebook, teaches
        self.used = ((table["id"] != "") | (table["code"] != "")).to_numpy()
        self.rows = self._match(respondents)
        self._refuse_other_answers(respondents)
        self.columns = self.rows // respondents.input_rows
        self.coders = self._coders()
        if len(respondents.text_columns) > 1 and not {"question", "text"} & set(table):
            self.notes.append(f"{name} names no question, so its codes are of {respondents.text_columns[0]!r}.")
        self.answered = self.used & np.isin(self.rows, respondents.modelled)
        self.draws = table["draw"].to_numpy(object) if "draw" in table else np.full(len(table), "", object)
        limits.refuse_beyond(limits.MAX_SHEETS, len(set(self.draws)), f"draws in {name}", _ONE_DRAW)
        self.mentions, self.filled = read_cells(table["code"], codebook, name, _numbers(set(self.draws), codebook))
        self.tones = tones.of(self.mentions) if tones else np.full(self.mentions.shape, NO_TONE, np.int8)
        if not self.filled.any():
            raise InputError(f"No answer in {name} has a code. Fill in the column 'code'.")
        draw_of_row, draws = pd.factorize(self.draws)
        self.purposes = np.array([stamp.purpose if stamp else "" for stamp in map(Stamp.read, draws)])[draw_of_row]
        self.settles = np.array(list(map(_settles, draws)), bool)[draw_of_row]
        self.chances = self._chances()
        self.random = (~np.isnan(self.chances) | (self.purposes == "check") | (not teaches)) & ~self.settles

    def sheets(self, *, as_written: bool = False) -> list[Sheet]:
        """One for each draw, person and text column. `as_written`, the text columns stay together."""
        keys = pd.DataFrame({"draw": self.draws, "random": self.random, "column": self.columns, "coder": self.coders})
        if as_written:
            offers = {draw: "".join(stamp.code_prints) for draw in set(self.draws) if (stamp := Stamp.read(draw))}
            keys = keys.assign(column=0, draw=[offers.get(draw, draw) for draw in self.draws])
        return [self._sheet(part.index.to_numpy()) for _, part in keys[self.filled].groupby(list(keys), sort=False)]

    def gaps(self, sheets: Sequence[Sheet]) -> list[str]:
        """Notes on the rows that are not used. A gap in a check is refused, unless another file fills it."""
        blank = self.answered & ~self.filled & ~self.settles
        for draw in set(self.draws[blank]):
            same = [sheet for sheet in sheets if sample_of(sheet.draw) == sample_of(draw)]
            shared = rows_of(same) if draw else self.rows[self.filled]
            blank &= (self.draws != draw) | ~np.isin(self.rows, shared)
        if (blank & self.random).any():
            raise InputError(
                f"The code is blank in {name_rows(blank & self.random)} of {self.name}. Code every answer of a check, "
                "with 'other' if no code applies: leaving out the hard ones would bias the shares."
            )
        notes = list(self.notes)
        offers = {frozenset(sheet.code_ids) for sheet in sheets if sheet.name == self.name}
        wholes = {id for code in self.codebook.entries for id in code.wholes}
        later = [code.label for code in self.codebook.entries if any(code.id not in offer | wholes for offer in offers)]
        if later and len(offers) == 1:
            notes.append(f"{self.name} says nothing of {listed(later)}, added or split after it was drawn.")
        elif later:
            notes.append(f"Some rows of {self.name} decide only some of the codes, and leave the rest to the machine.")
        if blank.any():
            notes.append(f"The code is blank in {name_rows(blank)} of {self.name}, which are left to the machine.")
        if (outside := self.filled & ~self.answered).any():
            notes.append(f"The codes in {name_rows(outside)} of {self.name} belong to no answer that this fit counts.")
        return notes

    def refuse_missing_tones(self) -> None:
        checked = self.mentions & (self.random & self.answered)[:, None]
        if (missing := (checked & (self.tones == NO_TONE)).any(axis=1)).any() and (self.tones[checked] >= 0).any():
            raise InputError(
                f"A code has no tone in {name_rows(missing)} of {self.name}. Give every code of a check its tone, with "
                "'neutral' for neither praise nor complaint: leaving out the hard ones would bias the shares."
            )

    def without_effect(self, votes: Votes) -> list[str]:
        """Notes on the rows that a check overrules, and on settlements where there is nothing to settle."""
        if (alone := self.filled & ~np.isin(self.rows, votes.rows)).any():
            raise InputError(
                f"{self.name} settles {counted(int(alone.sum()), 'answer')} that no other sheet codes. Give the "
                "sheets of the people who disagreed too."
            )
        differs = np.zeros(len(self.rows), bool)
        for sheet in self.sheets():
            coded, places = sheet.resolve(self.codebook), np.searchsorted(votes.rows, sheet.rows)
            given, cast = votes.given[places], votes.cast[places]
            lost = (np.where(coded.mentions, given == 0, given == cast) & coded.known & (cast > 0)).any(axis=1)
            differs |= (self.draws == sheet.draw) & np.isin(
                self.rows, np.setdiff1d(sheet.rows[lost], votes.settled_rows)
            )
        notes = []
        if (overruled := differs & ~self.settles & ~self.random).any():
            notes.append(f"The codes in {name_rows(overruled)} of {self.name} conflict with a check's, which stand.")
        if (idle := differs & self.settles).any():
            notes.append(
                f"{self.name} settles nothing in {name_rows(idle)}, since only one person's codes count there."
            )
        return notes

    def _coders(self) -> np.ndarray:
        """A name in the first row alone signs the whole sheet."""
        if "coder" not in self.table:
            return np.full(len(self.table), "", object)
        names = restore_texts(self.table["coder"]).to_numpy(object)
        return names if any(names[1:]) else np.repeat(names[:1], len(names))

    def _match(self, respondents: Respondents) -> np.ndarray:
        ids = restore_texts(self.table["id"])
        rows = rows_on_sheet(self.table, respondents, self.name)
        if (lost := self.used & (rows < 0)).any():
            raise InputError(
                f"The ids {listed(ids[lost])} in {name_rows(lost)} of {self.name} match no respondent. "
                f"The survey's ids look like {listed(respondents.ids[:3])}. Name their column with --id."
            )
        return rows

    def _refuse_other_answers(self, respondents: Respondents) -> None:
        if "text" not in self.table:
            return
        theirs, ours = skeleton(self.table["text"]), skeleton(as_text(respondents.main_text.iloc[self.rows]))
        shown = self.used & (theirs != "")
        changed = shown & (theirs != ours)
        moved = changed & pd.Series(theirs).isin(ours[changed]).to_numpy()
        if changed.sum() > max(_MOST_CHANGED_TEXTS * shown.sum(), 1) or moved.sum() > 1:
            raise InputError(
                f"The texts in {name_rows(changed)} of {self.name} are not those respondents' answers. Codes do not "
                "carry over to another wave or question. If the survey's rows were reordered, name its ids with --id. "
                "If a column of the sheet was sorted on its own, undo that."
            )

    def _chances(self) -> np.ndarray:
        cells = self.table["chance"] if "chance" in self.table else pd.Series("", self.table.index, dtype="str")
        chances, other = parse_numbers(cells.str.removesuffix("%").str.replace(",", "."), ".")  # None has thousands.
        chances[cells.str.endswith("%")] /= 100
        if (wrong := other | (chances <= 0) | (chances > 1)).any():
            raise InputError(
                f"The chance in {name_rows(wrong)} of {self.name} is not a number above 0 and at most 1. If a "
                "spreadsheet changed those that `sample` wrote, delete the column to have them worked out again."
            )
        chances[self.settles] = np.nan
        missing = self.used & np.isnan(chances) & ~self.settles
        if (posing := (self.purposes == "teach") & self.used & (~missing | (not self.teaches))).any():
            raise InputError(
                f"The answers in {name_rows(posing)} of {self.name} were chosen for teaching, so they are no random "
                "sample. Give them with --coded and without chances, and draw a check with `sample`."
            )
        needed = np.isin(self.draws, list(set(self.draws[~np.isnan(chances)]) - {""}))
        if (lost := missing & (needed | (not self.teaches and not np.isnan(chances).all()))).any():
            raise InputError(
                f"The chance is missing in {name_rows(lost)} of {self.name}. A check needs the chances that `sample` "
                "wrote. Answers chosen for teaching have none, and go with --coded."
            )
        return chances

    def _sheet(self, places: np.ndarray) -> Sheet:
        _, first, of_place = np.unique(self.rows[places], return_index=True, return_inverse=True)
        given = np.hstack([self.mentions[places], self.tones[places]])
        differs = (given != given[first[of_place]]).any(axis=1)
        if differs.any() and len(set(self.draws[places])) == 1:
            rows = np.isin(np.arange(len(self.rows)), places[np.isin(of_place, of_place[differs])])
            raise InputError(
                f"The ids {listed(self.table['id'][rows].unique())} have conflicting codes in {name_rows(rows)} of "
                f"{self.name}. Keep one row for each, with several labels joined by |. A second person's codes go in "
                "a file of their own, or under their name in a column `coder`."
            )
        places = places[np.sort(first)]
        draw, mentions = str(self.draws[places[0]]), self.mentions[places]
        offered = _offered(Stamp.read(draw), self.codebook, mentions.any(axis=0))
        code_ids = tuple(code.id for code, kept in zip(self.codebook.entries, offered, strict=True) if kept)
        sheet = Sheet(
            self.name,
            self.rows[places],
            code_ids,
            mentions[:, offered],
            self.teaches,
            draw,
            coder=self.coders[places[0]],
            tones=self.tones[places][:, offered] if (self.tones[places] != NO_TONE).any() else None,
        )
        return replace(sheet, chances=self.chances[places]) if self.random[places[0]] else sheet


def _said_left_out(files: Sequence[_File]) -> dict[str, np.ndarray]:
    rows: dict[str, list[int]] = {}
    for file in files:
        for row, cell in zip(file.rows, file.table.get("left_out_of", ()), strict=False):
            for number in split_cell(cell):
                rows.setdefault(number, []).append(row)
    return {number: np.unique(own) for number, own in rows.items()}


def _offered(stamp: Stamp | None, codebook: Codebook, used: np.ndarray) -> np.ndarray:
    """The codes that the person could choose from: those of the draw's codebook, and any that they brought."""
    if stamp is None:  # A sheet that names a whole and none of its parts was coded before the split.
        named = {code.id for code, is_used in zip(codebook.entries, used, strict=True) if is_used}
        later = set[str]()
        for family in codebook.families:
            if (named | later).intersection(family[0].wholes) and not any(code.id in named for code in family):
                later |= {code.id for code in family}
        return np.array([code.id not in later for code in codebook.entries])
    entries = codebook.entries
    listed_then = np.array([any(map(stamp.offered, (code.id, *code.former))) for code in entries])
    gone = set(stamp.code_prints) - {code_print(name) for code in entries for name in (code.id, *code.former)}
    # If a few codes have gone, they were split, and a label on the sheet may mean more than it does now.
    was_split = 0 < len(gone) <= len(stamp.code_prints) / 2
    return listed_then if was_split else listed_then | used


def _numbers(draws: set[str], codebook: Codebook) -> dict[int, int] | None:
    """A number means the topic that had it when the answers were drawn. If draws differ on that, it means nothing."""
    stamps = [stamp for stamp in map(Stamp.read, draws) if stamp]
    if not stamps or {stamp.code_prints for stamp in stamps} == {code_prints(codebook)}:
        return None
    places: dict[str, set[int]] = {}
    for place, code in enumerate(codebook.entries):
        for name in (code.id, *code.former):
            places.setdefault(code_print(name), set()).add(place)
    # Prints are short, so two codes can have the same one.
    place_of = {mark: min(own) for mark, own in places.items() if len(own) == 1}
    numbered = enumerate(zip(*(stamp.code_prints for stamp in stamps), strict=False), 1)
    return {number: place_of[then[0]] for number, then in numbered if len(set(then)) == 1 and then[0] in place_of}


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
