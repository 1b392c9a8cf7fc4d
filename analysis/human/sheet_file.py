"""One file of a person's codes, with its rows matched to the respondents."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.human_codes import Sheet, Votes, rows_of
from surveytopics.analysis.codings.stamp import Stamp, sample_of
from surveytopics.analysis.codings.tones import NO_TONE
from surveytopics.analysis.human.cells import read_cells
from surveytopics.analysis.human.columns import SheetSource, read_cells_of, read_columns
from surveytopics.analysis.human.matching import rows_on_sheet, skeleton
from surveytopics.analysis.human.offers import numbers_then, offered_codes
from surveytopics.analysis.human.tone_cells import read_tones
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, counted, fold, listed, name_rows, parse_numbers
from surveytopics.preprocess.files.spreadsheet import restore_texts
from surveytopics.preprocess.respondents import Respondents

ONE_DRAW = "The rows of one sample must have the same `draw`."
# A spreadsheet changes a few texts, such as those that look like dates. Another wave changes most.
_MOST_CHANGED_TEXTS = 0.2


def settles(draw: str) -> bool:
    return stamp.purpose == "settle" if (stamp := Stamp.read(draw)) else fold(draw) == "settled"


class SheetFile:
    """Every array has one entry for each of the file's rows, so that messages can name them."""

    def __init__(
        self, name: str, source: SheetSource, respondents: Respondents, codebook: Codebook, *, teaches: bool, tone: bool
    ) -> None:
        tones = None
        if tone:
            cells = read_cells_of(source, name)
            tones = read_tones(cells, codebook, numbers_then(set(cells.get("draw", ())), codebook), name)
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
        limits.refuse_beyond(limits.MAX_SHEETS, len(set(self.draws)), f"draws in {name}", ONE_DRAW)
        self.mentions, self.filled = read_cells(table["code"], codebook, name, numbers_then(set(self.draws), codebook))
        self.tones = tones.of(self.mentions) if tones else np.full(self.mentions.shape, NO_TONE, np.int8)
        if not self.filled.any():
            raise InputError(f"No answer in {name} has a code. Fill in the column 'code'.")
        draw_of_row, draws = pd.factorize(self.draws)
        self.purposes = np.array([stamp.purpose if stamp else "" for stamp in map(Stamp.read, draws)])[draw_of_row]
        self.settles = np.array(list(map(settles, draws)), bool)[draw_of_row]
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
        offered = offered_codes(Stamp.read(draw), self.codebook, mentions.any(axis=0))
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
