"""Between a person's work and the sheets that `fit --coded` and `--checked` read."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import PurePath

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import OTHER, Codebook
from surveytopics.analysis.codings.human_codes import HumanCodes, Sheet
from surveytopics.analysis.codings.placed_tones import persons_tones
from surveytopics.analysis.codings.stamp import Stamp, code_print, fingerprint, settling_stamp, tally_of
from surveytopics.analysis.codings.tones import NO_TONE, TONES
from surveytopics.analysis.human.draws import MOST_NEW_ANSWERS, sample_print
from surveytopics.analysis.pipeline.result import Result
from surveytopics.review.catalogue import Roster
from surveytopics.review.work import (
    OWN_FILE,
    SOLE,
    UNMARKED,
    Answer,
    Mark,
    Place,
    Round,
    Step,
    Work,
    frame_step,
    round_step,
    signed_steps,
)

FRAME_FILE = "codebook.csv"
SETTLED = Place("settled.csv", teaches=False)  # where the marks of settlements go
_AFTER_TEXT = ("code", "draw", "chance", "coder", "left_out_of")
_NOBODY = fingerprint([])

type _Line = tuple[int, str, str, str, str]  # the survey's row, the code, the draw, the chance and the coder


@dataclass(frozen=True)
class Sheets:
    """Each table is named by its `attrs["name"]`."""

    coded: list[pd.DataFrame]
    checked: list[pd.DataFrame]


def applies(round: Round, roster: Roster) -> bool:
    """Whether a round is a sample of these answers, and still speaks of any code."""
    present = all(roster.row(answer) is not None for answer in (*round.chances, *round.left_out))
    return (
        present
        and bool(round.offered)
        and all(
            len(roster.columns[place].modelled) - then <= MOST_NEW_ANSWERS * then
            for place, then in _populations(round, roster).items()
        )
    )


def _populations(round: Round, roster: Roster) -> dict[int, int]:
    """For each text column that has answers in the round, how many they were drawn from."""
    places = sorted({row // roster.respondents.input_rows for row in roster.rows(round.chances)})
    return {place: round.population.get(roster.column_names[place], round.population.get(SOLE, 0)) for place in places}


def population_of(result: Result, roster: Roster) -> dict[str, int]:
    return {name: len(coding.answers) for name, coding in zip(roster.column_names, result.codings, strict=False)}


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
    files: dict[Place, list[_Line]] = {}
    taught = teaching_marks(work, roster)
    for place, marks in taught.items():
        offers: dict[frozenset[str], dict[int, Mark]] = {}
        for row, mark in marks.items():
            offers.setdefault(mark.known, {})[row] = mark
        files[place] = [line for known, own in offers.items() for line in writer.teaching(own, known)]
    checks = {place: marks for place, marks in work.marks.items() if place.round in rounds}
    # A file's checks give every mention a tone, or none.
    untoned = {place.file for place, own in checks.items() if any(len(m.tones) < len(m.codes) for m in own.values())}
    for place, checked in checks.items():
        lines = writer.check(place.round, rounds[place.round], checked, toned=place.file not in untoned)
        files.setdefault(place._replace(round=0), []).extend(lines)
    files[SETTLED] = writer.settling(_settlements(work, roster, taught, files))

    left_out_of: dict[int, list[str]] = {}
    for number, round in rounds.items():
        for row in roster.rows(round.left_out):
            left_out_of.setdefault(row, []).append(str(number))
    sheets = Sheets([], [])
    for place, lines in files.items():
        if lines:
            cells = [(*roster.answer(row), *rest, "|".join(left_out_of.get(row, ()))) for row, *rest in lines]
            table = pd.DataFrame(cells, columns=["id", "text", "question", *_AFTER_TEXT])
            table = table[["id", *["question"] * bool(roster.questions), "text", *_AFTER_TEXT]]
            if (table["coder"] == "").all():
                table = table.drop(columns="coder")
            elif (table["coder"][1:] == "").all():  # or the first row's name would sign them all
                table = table.iloc[np.roll(table.index, -1)]
            table.attrs["name"] = place.file
            (sheets.coded if place.teaches else sheets.checked).append(table)
    return sheets


def _settlements(
    work: Work, roster: Roster, taught: Mapping[Place, Mapping[int, Mark]], files: Mapping[Place, Sequence[_Line]]
) -> dict[int, Mark]:
    """By input row. Teaching on the page, with another sheet's codes in view, settles the difference from them."""
    coded = {row for lines in files.values() for row, *_ in lines}
    checked = {row for lines in files.values() for row, *_, chance, _ in lines if chance}
    others = {row for place, marks in taught.items() if place != Place() for row in marks} - checked
    settled = {roster.row_like(answer): mark for answer, mark in work.marks.get(SETTLED, {}).items() if mark.known}
    corrected = {row: mark for row, mark in taught.get(Place(), {}).items() if row in others}
    return {row: mark for row, mark in settled.items() if row is not None and row in coded} | corrected


class _Writer:
    def __init__(self, work: Work, roster: Roster) -> None:
        self.roster, self.people = roster, roster.respondents
        self.names = {entry.id: entry.id if "|" in entry.label else entry.label for entry in work.frame.flat.entries}
        self.places = {id: place for place, id in enumerate(self.names)}

    def teaching(self, marks: Mapping[int, Mark], known: frozenset[str]) -> list[_Line]:
        stamp = Stamp("teach", 0, len(marks), len(self.people.modelled), 0, _NOBODY, _NOBODY, self._prints(known))
        return [(row, self._cell(mark), str(stamp), "", mark.coder) for row, mark in marks.items()]

    def settling(self, marks: Mapping[int, Mark]) -> list[_Line]:
        return [
            (row, self._cell(mark), settling_stamp(self._prints(mark.known)), "", mark.coder)
            for row, mark in marks.items()
        ]

    def check(self, number: int, round: Round, marks: Mapping[Answer, Mark], *, toned: bool) -> list[_Line]:
        """Each text column has a stamp of its own, as on a sheet from `sample`."""
        rows, chances = self.roster.rows(round.chances), np.array(list(round.chances.values()))
        size, stamps = self.people.input_rows, {}
        places, input_rows = np.divmod(rows, size)
        left_places, left_rows = np.divmod(np.array(self.roster.rows(round.left_out), int), size)
        for place, population in _populations(round, self.roster).items():
            column, own = self.roster.columns[place], places == place
            drawn, left_out = input_rows[own], column.keys[left_rows[left_places == place]]
            sizes = number, len(drawn), population, len(left_out)
            prints = fingerprint(left_out), sample_print(column, drawn), self._prints(round.offered)
            tally = tally_of(dict(zip(column.keys[drawn], chances[own], strict=True)))
            stamps[place] = str(Stamp("check", *sizes, *prints, tally))
        return [
            (
                row,
                self._cell(marks[answer].of(round.offered), toned=toned),
                stamps[row // size],
                repr(chance),
                marks[answer].coder,
            )
            for row, (answer, chance) in zip(rows, round.chances.items(), strict=True)
            if answer in marks
        ]

    def _prints(self, ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(code_print, sorted(ids, key=self.places.__getitem__)))

    def _cell(self, mark: Mark, *, toned: bool = True) -> str:
        tones = {id: f" ({TONES[tone]})" for id, tone in mark.tones if toned and self.roster.has_tones}
        ids = sorted(mark.codes, key=self.places.__getitem__)
        return "|".join(self.names[id] + tones.get(id, "") for id in ids) or OTHER


def starting_steps(result: Result, roster: Roster) -> list[Step]:
    """The steps that make a result's frame, and any people's codes that it holds, the whole of the work."""
    frame, sheets = result.coder.frame, result.human_codes.sheets
    steps, files = [{"kind": "reset"}, frame_step(frame)], _file_names(result.human_codes, frame)
    ids = np.array([entry.id for entry in frame.flat.entries], object)
    checks: dict[str, list[Sheet]] = {}
    size, numbers = result.respondents.input_rows, dict[tuple[int, str], int]()
    for column, coding in enumerate(result.codings):
        for name, own in coding.placed_codes.named_checks.items() if coding.human_codes else ():
            checks.setdefault(name, []).extend(sheet.shifted(column * size) for sheet in own)
            numbers[column, own[0].draw] = list(checks).index(name) + 1
    for number, (name, own) in enumerate(checks.items(), 1):
        steps.append(round_step(number, _round_of(name, own, result, roster)))
    places: dict[tuple[Place, str], list[Sheet]] = {}
    for sheet in sheets:
        round = 0 if sheet.chances is None else numbers[sheet.rows[0] // size, sheet.draw]
        place = Place(files[sheet.name, sheet.coder, sheet.teaches], sheet.teaches, round)
        places.setdefault((place, sheet.coder), []).append(sheet)
    for sheet in result.human_codes.settlements:
        places.setdefault((SETTLED, sheet.coder), []).append(sheet)
    for (place, coder), own in places.items():
        coded = HumanCodes(tuple(own)).resolve(frame.flat)
        marks, tones = {}, persons_tones(own, frame.flat, coded.rows)
        for row, codes, known, toned in zip(coded.rows, coded.mentions, coded.known, tones, strict=True):
            given = frozenset(
                pair for pair in zip(ids[codes], toned[codes].tolist(), strict=True) if pair[1] != NO_TONE
            )
            marks[roster.answer(row)] = Mark(frozenset(ids[codes]), frozenset(ids[known]), coder, given)
        steps += signed_steps(place, marks)
    return steps


def _round_of(name: str, sheets: Sequence[Sheet], result: Result, roster: Roster) -> Round:
    """One check, in all the text columns."""
    chances = {
        roster.answer(row): float(chance)
        for sheet in sheets
        if sheet.chances is not None
        for row, chance in zip(sheet.rows, sheet.chances, strict=True)
    }
    draws = [coding.placed_codes.named_draws.get(name) for coding in result.codings if coding.human_codes]
    covers = [draw.covers for draw in draws if draw is not None]
    entries = result.coder.frame.entries
    offered = frozenset(entries[place].id for place in np.flatnonzero(np.all(covers, axis=0)) if covers)
    left_out = np.unique(np.concatenate([sheet.left_out for sheet in sheets]))
    return Round(chances, [roster.answer(row) for row in left_out], offered, population_of(result, roster))


def _file_names(people: HumanCodes, frame: Codebook) -> dict[tuple[str, str, bool], str]:
    """By a sheet's name, its coder and whether it teaches. People who coded one answer in one file get a file each.

    Only a sheet that teaches can be the page's, and none whose teaching is in dispute, which that would settle.
    """
    votes, files = people.votes(frame), dict[tuple[str, str, bool], str]()
    disputed = votes.rows[votes.disputed.any(axis=1)]
    barred = {sheet.name for sheet in people.sheets if sheet.chances is None and np.isin(sheet.rows, disputed).any()}
    marks = {(s.name, s.chances is not None and s.draw, row, s.coder) for s in people.sheets for row in s.rows.tolist()}
    shared = {name for (name, *_), times in Counter(mark[:3] for mark in marks).items() if times > 1}
    names = {}
    for sheet in people.sheets:
        coder, may_be_own = sheet.coder * (sheet.name in shared), sheet.teaches and sheet.name not in barred
        taken = {*files.values(), *([] if may_be_own else [OWN_FILE])}
        file = files.setdefault(
            (sheet.name, coder, sheet.teaches), file_name(f"{PurePath(sheet.name).stem} {coder}", taken)
        )
        names[sheet.name, sheet.coder, sheet.teaches] = file
    return names


def file_name(words: str, taken: set[str]) -> str:
    """One that any file system takes."""
    stem = re.sub(r"\W+", "-", words.lower()).strip("-") or "sheet"
    tried = (f"{stem}.csv" if number == 1 else f"{stem}-{number}.csv" for number in count(1))
    return next(name for name in tried if name not in {FRAME_FILE, SETTLED.file, *taken})
