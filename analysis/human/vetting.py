"""The chances that a check really had, whatever has happened to its sheet. What cannot be trusted is refused."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes, Sheet, rows_of
from surveytopics.analysis.codings.stamp import TALLY_UNIT, Stamp, tally_of
from surveytopics.analysis.human.alignment import follows_texts, out_of_step
from surveytopics.analysis.human.randomness import agrees_beyond_chance, is_bunched, why_not_random
from surveytopics.analysis.human.restoring import pool_of, restored_chances
from surveytopics.analysis.inputs.answers import distinct_form
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import Respondents

_HARMLESS_ROUNDING = 0.01  # as a part of a chance


@dataclass(frozen=True, eq=False)
class DrawnSample:
    """One draw. Its arrays follow `rows`."""

    sheets: Sequence[Sheet]
    others: Sequence[Sheet]
    left_out: np.ndarray
    respondents: Respondents
    coding_with: Callable[[HumanCodes], Coding] | None  # None if the sheets never left the program

    @property
    def name(self) -> str:
        return self.sheets[-1].name

    @cached_property
    def rows(self) -> np.ndarray:
        return rows_of(self.sheets)

    @cached_property
    def given(self) -> np.ndarray:
        """The sheets' own chances, or NaN."""
        chances = pd.concat([pd.Series(sheet.chances, sheet.rows) for sheet in self.sheets])
        return chances.groupby(level=0).first().to_numpy()

    def vetted(self, *, by_topic: bool) -> tuple[np.ndarray, np.ndarray]:
        """The chances, and the rows that had none. A sample that was drawn `by_topic` keeps NaN for its chances."""
        stamp = Stamp.read(self.sheets[0].draw)
        if self.coding_with is not None:
            self._refuse_sorted_codes()
        if stamp is not None and self._adds_up(stamp, 0):
            return self.given, self.left_out
        if self.coding_with is not None:
            # Without a stamp, the other sheets may as well have been coded after the draw.
            for left_out in [self.left_out, self.rows[:0]][: 2 if stamp is None and len(self.left_out) else 1]:
                chances = restored_chances(self._coding, self.rows, self.given, left_out, self.name)
                if chances is not None:
                    self._refuse_codes_left_behind(chances)
                    return (chances if self.was_changed(chances) else self.given), left_out
        if stamp is not None:
            self._refuse_changed_chances(stamp)
        elif np.isnan(self.given).all():
            return self._equal_chances(by_topic), self.left_out
        return self.given, self.left_out

    def was_changed(self, chances: np.ndarray) -> bool:
        """Whether these are not the sheets' chances. Equal ones for a sheet that has none are no change."""
        is_simple = np.isnan(self.given).all() and not np.ptp(chances) > 0
        return not (is_simple or np.allclose(chances, self.given, rtol=1e-6, atol=0))

    @cached_property
    def _coding(self) -> Coding:
        """As it was at the draw, as far as the sheets show."""
        assert self.coding_with is not None
        before = [sheet for sheet in self.others if np.isin(sheet.rows, self.left_out).all()]
        taught = any(sheet.teaches for sheet in before)
        return self.coding_with(HumanCodes(tuple(before if taught else [*self.others, *self.sheets])))

    def _adds_up(self, stamp: Stamp, rounding: float) -> bool:
        if stamp.tally is None or np.isnan(self.given).any():
            return False
        tally = tally_of(dict(zip(self.respondents.keys[self.rows], self.given, strict=True)))
        return abs(tally - stamp.tally) <= 2 + 2 * rounding / TALLY_UNIT

    def _refuse_changed_chances(self, stamp: Stamp) -> None:
        advice = "Copy the codes into the sheet as `sample` wrote it. The same fit, size and seed write it again."
        if np.isnan(self.given).any():
            raise InputError(f"The chances are missing in {self.name}, and this fit did not draw it. {advice}")
        decimals = next((n for n in range(12) if np.allclose(self.given.round(n), self.given, rtol=1e-12, atol=0)), 12)
        rounding = float(np.sqrt(np.mean((0.5 * 10.0**-decimals / self.given) ** 2)))
        if stamp.tally is not None and not (rounding < _HARMLESS_ROUNDING and self._adds_up(stamp, rounding)):
            raise InputError(
                f"The chances in {self.name} are not those of its answers. They were rounded or edited, or sorted "
                f"without the other columns. {advice}"
            )

    def _equal_chances(self, by_topic: bool) -> np.ndarray:
        if self.coding_with is not None:
            pool = pool_of(self._coding, self.left_out)
            drawn = np.isin(self._coding.answers.rows[pool], self.rows)
            if cause := why_not_random(self._coding, pool, drawn, by_topic=by_topic):
                raise InputError(
                    f"{self.name} has no chances, and is no random sample{' of each topic' * by_topic}: {cause}. "
                    "If `sample` wrote it, give it with its columns `draw` and `chance`. If you drew it, put it in "
                    "one file with a column `chance`. Other codes can only teach, with --coded."
                )
        drawn_from = np.setdiff1d(self.respondents.modelled, self.left_out)
        chance = np.isin(self.rows, drawn_from).sum() / max(len(drawn_from), 1)
        return np.full(len(self.rows), np.nan if by_topic else chance)

    def _refuse_sorted_codes(self) -> None:
        for sheet in self.sheets:
            if is_bunched(sheet.mentions) and self._seems_unrelated(sheet, sheet.rows):
                raise InputError(
                    f"The codes in {sheet.name} are in sorted order, and seem unrelated to their answers. If the "
                    "column `code` was sorted on its own, undo that. If they are right, sort the sheet by `id`."
                )

    def _refuse_codes_left_behind(self, chances: np.ndarray) -> None:
        """If the ids have parted from their chances, the codes may have stayed with either."""
        moved = self.rows[out_of_step(self.given, chances)]
        for sheet in self.sheets if len(moved) else ():
            if self._seems_unrelated(sheet, moved):
                raise InputError(
                    f"The chances in {sheet.name} are out of step with their ids, and nothing shows that the codes "
                    "are not. If some columns were sorted without the others, undo that. If each code does stand "
                    "beside its answer, delete the column `chance` to have it worked out again."
                )

    def _seems_unrelated(self, sheet: Sheet, rows: np.ndarray) -> bool:
        """Codes that moved with these `rows` still agree with the machine's, or among identical texts."""
        placed = self._coding.placed_codes
        coded = placed.among_answers(sheet.resolve(self._coding.frame))
        among = np.isin(self._coding.answers.rows[coded.rows], rows)
        person, machine = coded.mentions[among], (placed.machine[coded.rows] & coded.known)[among]
        if not (machine != machine[:1]).any() or agrees_beyond_chance(person, machine):
            return False
        texts = distinct_form(self._coding.answers.texts.iloc[coded.rows[among]])
        return not follows_texts(person, pd.factorize(texts)[0])
