"""The tones of a fit's mentions, the machine's and people's, and the measures of praise and complaint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.human_codes import HumanCodes, Sheet
from surveytopics.analysis.codings.tones import NO_TONE, joined, on_side, standing_over
from surveytopics.analysis.estimation.check import Check
from surveytopics.analysis.estimation.corrected_measures import CorrectedMentions
from surveytopics.analysis.estimation.measures import Measure, Mentions, unions
from surveytopics.analysis.estimation.sides import CorrectedSide, Side
from surveytopics.preprocess.files.columns import counted


@dataclass(frozen=True, eq=False)
class MachineTones:
    values: np.ndarray  # (answers, codes), for every pair, so that a code which a person adds has a tone too
    by: str = "machine"  # as the column `toned_by` names it


@dataclass(frozen=True, eq=False)
class PlacedTones:
    """Of one text column. Every array is (answers, codes)."""

    machine: MachineTones
    people: HumanCodes
    frame: Codebook
    answer_rows: np.ndarray
    mentions: np.ndarray
    predicted_mentions: np.ndarray

    @cached_property
    def by_person(self) -> np.ndarray:
        return persons_tones([*self.people.settlements, *self.people.by_precedence], self.frame, self.answer_rows)

    @cached_property
    def if_mentioned(self) -> np.ndarray:
        return standing_over(self.by_person, self.machine.values) if self.people else self.machine.values

    @property
    def values(self) -> np.ndarray:
        return np.where(self.mentions, self.if_mentioned, NO_TONE)


def persons_tones(sheets: Sequence[Sheet], frame: Codebook, answer_rows: np.ndarray) -> np.ndarray:
    """(answers, codes). Where sheets differ, the first stands."""
    tones = np.full((len(answer_rows), len(frame.entries)), NO_TONE, np.int8)
    for sheet in sheets:
        if sheet.tones is not None:
            kept = np.isin(sheet.rows, answer_rows)
            places = np.searchsorted(answer_rows, sheet.rows[kept])
            tones[places] = standing_over(tones[places], joined(sheet.tones[kept], sheet.becomes(frame)))
    return tones


def side_of(mentions: Measure, columns: Sequence[PlacedTones], parts: np.ndarray, side: str) -> Measure:
    """From the measure of the `mentions` in these text columns, whose keys are the unions in `parts`."""
    ceiling = mentions.uncorrected if isinstance(mentions, CorrectedMentions) else mentions
    assert isinstance(ceiling, Mentions)
    rows, shape = ceiling.base.rows, (len(ceiling.base.rows), len(parts))
    places = [np.searchsorted(rows, column.answer_rows) for column in columns]
    taken, if_mentioned, by_machine = np.zeros((3, *shape), bool)
    for own, column in zip(places, columns, strict=True):
        flags = on_side(column.if_mentioned, side)
        taken[own] |= flags & column.mentions
        if_mentioned[own] |= flags & (column.mentions | ~ceiling.values[own, : len(parts)])
        by_machine[own] |= column.mentions & (column.by_person == NO_TONE)
    check = mentions.check if isinstance(mentions, CorrectedMentions) else None
    toned = [draw for draw in (check.draws if check else ()) if not by_machine[draw.drawn][:, draw.covers].any()]
    toned_by, note = _who_toned(columns, by_machine, is_corrected=bool(toned))
    base = replace(ceiling.base, toned_by=toned_by, tone_note=note)
    disputes = ceiling.disputes and replace(
        ceiling.disputes, codes=ceiling.disputes.codes[:, : len(parts)] & if_mentioned[ceiling.disputes.answers]
    )
    own_disputes = disputes and disputes.of_unions(parts)
    as_counted = Side(base, ceiling.keys, unions(taken, parts), own_disputes, side=side, ceiling=ceiling)
    if check is None:
        return as_counted
    assert isinstance(mentions, CorrectedMentions)
    none = np.ones(shape)
    for own, column in zip(places, columns, strict=True):
        none[own] *= 1.0 - column.predicted_mentions * on_side(column.machine.values, side)
    # A check without tones still corrects which subjects were raised. Beside one that has them, it would bring a bias.
    check = replace(check, draws=toned or check.draws, predictions=1 - none, disputes=disputes)
    return CorrectedSide.below(mentions, as_counted, _within(check, if_mentioned))


def _within(check: Check, flags: np.ndarray) -> Check:
    draws = [
        replace(draw, codes=draw.codes & flags[draw.drawn], left_out_codes=draw.left_out_codes & flags[draw.left_out])
        for draw in check.draws
    ]
    return replace(check, draws=draws, mentions=check.mentions & flags, family=replace(check.family, exclusive=False))


def _who_toned(columns: Sequence[PlacedTones], by_machine: np.ndarray, *, is_corrected: bool) -> tuple[str, str]:
    """For the column `toned_by`, and as a sentence."""
    machine = columns[0].machine.by
    note = f"Tones by the {'local coder' if machine == 'machine' else machine}"
    persons = sum(int(((column.by_person != NO_TONE) & column.mentions).any(axis=1).sum()) for column in columns)
    if persons and not by_machine.any():
        return "people", "People gave every tone."
    if is_corrected:
        return "corrected", f"{note}, corrected by the person's check."
    exception = f", but for {counted(persons, 'answer')} whose tones a person gave" * bool(persons)
    return machine, f"{note}{exception}, and not checked."
