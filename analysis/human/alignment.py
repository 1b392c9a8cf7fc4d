"""Whether a sheet's codes still stand beside their answers. A machine that merely disagrees proves nothing."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.human_codes import Sheet
from surveytopics.analysis.human.randomness import agrees_beyond_chance, is_bunched
from surveytopics.analysis.human.restoring import NO_COINCIDENCE
from surveytopics.analysis.inputs.answers import distinct_form
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted
from surveytopics.preprocess.respondents import Respondents

_SHIFTS = (1, -1, 2, -2, 3, -3)
_STAKES = np.array([0.5, 0.95])  # The first suits a poor machine, and the second a good one.
_LEVEL = 1e-3  # a cautious bound on the share of right sheets that are refused


def refuse_shifted(
    sheets: Sequence[Sheet], people: Respondents, frame: Codebook, machine_codes: Callable[[np.ndarray], np.ndarray]
) -> None:
    """The machine is asked without these sheets, since it would learn their mistake."""
    for sheet in sheets:
        coded, kept = sheet.resolve(frame), np.isin(sheet.rows, people.modelled)
        if not kept.any() or kept.sum() * np.log1p(_STAKES.max()) <= _needed(int(kept.sum())):
            continue
        rows = sheet.rows[kept]
        if sheet.chances is not None and (left := _unfinished(coded.mentions[kept])):
            raise InputError(
                f"The last {left} answers in {sheet.name} all have no code, so it seems to be unfinished. Code them. "
                "If they are right, sort the whole sheet in another order."
            )
        machine, texts = machine_codes(rows) & coded.known[kept], distinct_form(people.main_text.iloc[rows])
        if found := find_shift(coded.mentions[kept], machine, pd.factorize(texts)[0]):
            shift, start = found
            raise InputError(
                f"The codes in {sheet.name} fit the answers {counted(abs(shift), 'row')} "
                f"{'above' if shift > 0 else 'below'} them far better than their own, from about the id "
                f"{people.ids[rows[start]]!r} on. If they were pasted in the wrong place, or a cell was inserted or "
                "deleted, move them back. If they are right, sort the whole sheet in another order."
            )


def _unfinished(person: np.ndarray) -> int:
    """The rows at the end that were filled with zeros beforehand: more without a code than chance would put there."""
    has_code = person.any(axis=1)
    done = int(np.flatnonzero(has_code)[-1]) + 1 if has_code.any() else len(person)
    left, rate = len(person) - done, (np.count_nonzero(~has_code[:done]) + 1) / (done + 2)
    return left if max(rate, 0.1) ** left < NO_COINCIDENCE and not is_bunched(person[:done]) else 0


def find_shift(person: np.ndarray, machine: np.ndarray, texts: np.ndarray) -> tuple[int, int] | None:
    """By how many rows some stretch of the codes lies too low, and where it starts. Equal `texts` have one number."""
    if not len(person):
        return None
    person, machine = (np.packbits(np.c_[codes, ~codes.any(axis=1)], axis=1) for codes in (person, machine))
    twin = _twins(texts)

    def fits(codes: np.ndarray) -> np.ndarray:
        return np.stack([_overlap(codes, machine), _overlap(codes, codes[twin]) * (twin >= 0)])

    in_place = fits(person)
    evidence, start, shift = max(
        (*_best_stretch(gains), shift) for shift in _SHIFTS for gains in fits(np.roll(person, -shift, 0)) - in_place
    )
    return (shift, start) if evidence > _needed(len(person)) else None


def follows_texts(person: np.ndarray, texts: np.ndarray) -> bool:
    """Whether identical texts have the same codes beyond chance. That needs no machine."""
    twin = _twins(texts)
    later, earlier = np.flatnonzero(twin >= 0), twin[twin >= 0]
    kinds = np.unique(person, axis=0, return_inverse=True)[1]
    # Sorted texts beside sorted codes agree too, but no less when the codes are turned round.
    turned = (np.roll(kinds, turn) for turn in range(1, min(len(kinds), 1000)))
    same = np.sum(kinds[later] == kinds[earlier])
    is_best = all(np.sum(other[later] == other[earlier]) < same for other in turned)
    return is_best and agrees_beyond_chance(person[later], person[earlier])


def _twins(texts: np.ndarray) -> np.ndarray:
    """The last row before each that has the same text, or -1."""
    return pd.Series(np.arange(len(texts))).groupby(texts).shift(fill_value=-1).to_numpy()


def _overlap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Jaccard's index of each row's packed codes."""
    return np.bitwise_count(first & second).sum(axis=1) / np.bitwise_count(first | second).sum(axis=1)


def _best_stretch(gains: np.ndarray) -> tuple[float, int]:
    """Page's CUSUM: the log of the most that bets on the shift win over a stretch of rows, and its first row.

    On a right sheet the bets are fair at best, so they multiply a stake by x with a chance of at most 1/x.
    """
    wealth = np.pad(np.log1p(np.outer(_STAKES, gains)).cumsum(axis=1), ((0, 0), (1, 0)))
    won = wealth - np.minimum.accumulate(wealth, axis=1)
    stake, end = np.unravel_index(won.argmax(), won.shape)
    return float(won[stake, end]), int(np.flatnonzero(won[stake, : end + 1] == 0)[-1])


def _needed(rows: int) -> float:
    """Bonferroni's correction for every start, shift and stake, and both kinds of evidence."""
    return float(np.log(rows * len(_SHIFTS) * len(_STAKES) * 2 / _LEVEL))


def out_of_step(given: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The rows that hold another row's chance. Rounding keeps the chances' order, so it moves none."""
    order, moved = np.lexsort((given, true)), np.zeros(len(given), bool)
    if not np.isnan(given).any():
        moved[order] = ~np.isclose(given[order], np.sort(given), rtol=1e-4, atol=0)
    return moved
