"""Between a person's work and the sheets that `fit --coded` and `--checked` read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePath

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER
from surveytopics.analysis.codings.human_codes import HumanCodes, Sheet
from surveytopics.analysis.codings.stamp import Stamp, code_print, fingerprint, tally_of
from surveytopics.analysis.human.draws import MOST_NEW_ANSWERS, sample_print
from surveytopics.analysis.pipeline.result import Result
from surveytopics.review.catalogue import Roster
from surveytopics.review.work import UNMARKED, Mark, Place, Round, Step, Work, frame_step, marks_step, round_step

FRAME_FILE = "codebook.csv"
_COLUMNS = ["id", "text", "code", "draw", "chance", "left_out_of"]
_NOBODY = fingerprint([])


@dataclass(frozen=True)
class Sheets:
    """Each table is named by its `attrs["name"]`."""

    coded: list[pd.DataFrame]
    checked: list[pd.DataFrame]


def applies(round: Round, roster: Roster) -> bool:
    """Whether a round is a sample of these answers, and still speaks of any code."""
    present = all(roster.row(answer) is not None for answer in (*round.chances, *round.left_out))
    grown = len(roster.respondents.modelled) - round.population
    return present and bool(round.offered) and grown <= MOST_NEW_ANSWERS * round.population


def counted_rounds(work: Work, roster: Roster) -> dict[int, Round]:
    return {n: round for n, round in work.rounds.items() if not work.unmarked(n) and applies(round, roster)}


def open_round(work: Work, roster: Roster) -> int | None:
    return next((n for n, round in work.rounds.items() if work.unmarked(n) and applies(round, roster)), None)


def teaching_marks(work: Work, roster: Roster) -> dict[Place, dict[int, Mark]]:
    """By input row. They include what a check's marks say beyond their round, or after it has ceased to apply."""
    rounds, files = counted_rounds(work, roster), dict[Place, dict[int, Mark]]()
    for place, marks in work.marks.items():
        if not place.teaches or not work.counts(place):
            continue
        own, offered = files.setdefault(place._replace(round=0), {}), frozenset[str]()
        if place.round in rounds:
            offered = rounds[place.round].offered
        for answer, mark in marks.items():
            if mark.known - offered and (row := roster.row_like(answer)) is not None:
                earlier = own.get(row, UNMARKED)
                own[row] = earlier.over(mark) if place.round else mark.over(earlier)
    return files


def sheets_of(work: Work, roster: Roster) -> Sheets:
    """An unfinished round is in none of them."""
    rounds, writer = counted_rounds(work, roster), _Writer(work, roster)
    files: dict[Place, list[tuple]] = {}
    for place, marks in teaching_marks(work, roster).items():
        offers: dict[frozenset[str], dict[int, Mark]] = {}
        for row, mark in marks.items():
            offers.setdefault(mark.known, {})[row] = mark
        files[place] = [line for known, own in offers.items() for line in writer.teaching(own, known)]
    for place, checked in work.marks.items():
        if place.round in rounds:
            lines = writer.check(place.round, rounds[place.round], checked)
            files.setdefault(place._replace(round=0), []).extend(lines)

    left_out_of: dict[tuple[str, str], list[str]] = {}
    for number, round in rounds.items():
        for answer in round.left_out:
            left_out_of.setdefault(answer, []).append(str(number))
    sheets = Sheets([], [])
    for place, lines in files.items():
        if lines:
            table = pd.DataFrame([(*line, "|".join(left_out_of.get(line[:2], ()))) for line in lines], columns=_COLUMNS)
            table.attrs["name"] = place.file
            (sheets.coded if place.teaches else sheets.checked).append(table)
    return sheets


class _Writer:
    def __init__(self, work: Work, roster: Roster) -> None:
        self.roster, self.people = roster, roster.respondents
        self.names = {entry.id: entry.id if "|" in entry.label else entry.label for entry in work.frame.entries}
        self.places = {id: place for place, id in enumerate(self.names)}

    def teaching(self, marks: Mapping[int, Mark], known: frozenset[str]) -> list[tuple]:
        stamp = Stamp("teach", 0, len(marks), len(self.people.modelled), 0, _NOBODY, _NOBODY, self._prints(known))
        return [(*self.roster.answer(row), self._cell(mark.codes), str(stamp), "") for row, mark in marks.items()]

    def check(self, number: int, round: Round, marks: Mapping[tuple[str, str], Mark]) -> list[tuple]:
        drawn = sample_print(self.people, np.array(self.roster.rows(round.chances)))
        left_out = len(round.left_out), fingerprint(id for id, _ in round.left_out)
        sizes = number, len(round.chances), round.population
        tally = tally_of({id: chance for (id, _), chance in round.chances.items()})
        stamp = str(Stamp("check", *sizes, *left_out, drawn, self._prints(round.offered), tally))
        return [
            (*answer, self._cell(marks[answer].codes & round.offered), stamp, repr(chance))
            for answer, chance in round.chances.items()
            if answer in marks
        ]

    def _prints(self, ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(code_print, sorted(ids, key=self.places.__getitem__)))

    def _cell(self, ids: Iterable[str]) -> str:
        return "|".join(self.names[id] for id in sorted(ids, key=self.places.__getitem__)) or OTHER


def starting_steps(result: Result, roster: Roster) -> list[Step]:
    """The steps that make a result's frame, and any people's codes that it holds, the whole of the work."""
    frame, sheets = result.coder.frame, result.coding.human_codes.sheets
    steps, files = [{"kind": "reset"}, frame_step(frame)], _file_names(sheets)
    ids = np.array([entry.id for entry in frame.entries], object)
    numbers = {"": 0}
    for number, own in enumerate(result.coding.human_codes.checks(), 1):
        numbers[own[0].draw] = number
        steps.append(round_step(number, _round_of(own, result, roster)))
    places: dict[Place, list[Sheet]] = {}
    for sheet in sheets:
        round = 0 if sheet.chances is None else numbers[sheet.draw]
        places.setdefault(Place(files[sheet.name, sheet.teaches], sheet.teaches, round), []).append(sheet)
    for place, own in places.items():
        coded = HumanCodes(tuple(own)).resolve(frame)
        marks = {
            roster.answer(row): Mark(frozenset(ids[codes]), frozenset(ids[known]))
            for row, codes, known in zip(coded.rows, coded.mentions, coded.known, strict=True)
        }
        steps.append(marks_step(place, marks))
    return steps


def _round_of(sheets: Sequence[Sheet], result: Result, roster: Roster) -> Round:
    chances = {
        roster.answer(row): float(chance)
        for sheet in sheets
        if sheet.chances is not None
        for row, chance in zip(sheet.rows, sheet.chances, strict=True)
    }
    draws = replace(result.coding.placed_codes, people=HumanCodes(tuple(sheets))).draws
    entries = result.coder.frame.entries
    offered = frozenset(entries[place].id for draw in draws for place in np.flatnonzero(draw.covers))
    return Round(chances, [roster.answer(row) for row in sheets[0].left_out], offered, len(result.coding.answers))


def _file_names(sheets: Sequence[Sheet]) -> dict[tuple[str, bool], str]:
    """Names that any file system takes, and tells apart. Only a sheet that teaches can be the page's own."""
    names: dict[tuple[str, bool], str] = {}
    for sheet in sheets:
        stem = re.sub(r"\W+", "-", PurePath(sheet.name).stem.lower()).strip("-") or "sheet"
        taken = {FRAME_FILE, *names.values(), *([] if sheet.teaches else [Place().file])}
        tried = (f"{stem}.csv" if number == 1 else f"{stem}-{number}.csv" for number in count(1))
        names.setdefault((sheet.name, sheet.teaches), next(name for name in tried if name not in taken))
    return names
