"""People's codes among a fit's answers: what stands for each answer, and the draws that correct the shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.human_codes import Coded, HumanCodes, Sheet
from surveytopics.analysis.codings.stamp import Stamp
from surveytopics.analysis.estimation.corrected import Draw
from surveytopics.analysis.estimation.evidence import main_topics

# A sample of the user's own does not say which codes were on offer. One that the person never used, though the machine
# gave it to this many of their answers, was added since.
_FEWEST_UNCONFIRMED = 5


@dataclass(frozen=True, eq=False)
class PlacedCodes:
    """Here a `Coded`'s rows are positions among the answers."""

    people: HumanCodes
    frame: Codebook
    answer_rows: np.ndarray  # the input row of each answer
    machine: np.ndarray  # boolean (answers, codes)

    @cached_property
    def coded(self) -> Coded:
        return self.among_answers(self.people.resolve(self.frame))

    @cached_property
    def mentions(self) -> np.ndarray:
        """The machine's, with people's in their place."""
        if not self.people:
            return self.machine
        mentions, coded = self.machine.copy(), self.coded
        mentions[coded.rows] = np.where(coded.known, coded.mentions, self.machine[coded.rows])
        return mentions

    @cached_property
    def named_checks(self) -> dict[str, list[Sheet]]:
        """A draw has one name in every text column."""
        checks = {}
        for sheets in self.people.checks():
            stamp, own = Stamp.read(sheets[0].draw), sheets[0]
            name = f"check{stamp.number}" if stamp else own.name if own.draw.startswith("own-") else own.draw
            checks[own.draw if name in checks else name] = sheets
        return checks

    @cached_property
    def named_draws(self) -> dict[str, Draw]:
        draws = {name: self._draw(sheets) for name, sheets in self.named_checks.items()}
        return {name: draw for name, draw in draws.items() if len(draw.drawn) and draw.covers.any()}

    @property
    def draws(self) -> list[Draw]:
        return list(self.named_draws.values())

    @property
    def settled(self) -> np.ndarray:
        """The positions of the answers for which people decided every code."""
        return self.coded.rows[self.coded.known.all(axis=1)]

    def among_answers(self, coded: Coded) -> Coded:
        kept = np.isin(coded.rows, self.answer_rows)
        return Coded(np.searchsorted(self.answer_rows, coded.rows[kept]), coded.mentions[kept], coded.known[kept])

    def over_probabilities(self, probabilities: np.ndarray, *, has_other: bool) -> np.ndarray:
        """A coded answer's main topic is certain: of the person's codes, it is the one that the machine prefers."""
        rows, chosen = self.coded.rows, self.mentions[self.coded.rows]
        if has_other:
            chosen = np.column_stack([~chosen.any(axis=1), chosen])
        rows, chosen = rows[chosen.any(axis=1)], chosen[chosen.any(axis=1)]
        main = main_topics(np.where(chosen, probabilities[rows], -np.inf))
        probabilities = probabilities.copy()
        probabilities[rows] = np.eye(probabilities.shape[1])[main]
        return probabilities

    @property
    def checked(self) -> int:
        """The number of answers in the random samples."""
        return len({row for draw in self.draws for row in draw.drawn.tolist()})

    @cached_property
    def has_single_codes(self) -> bool:
        """Whether the check is also one of main topics: it covers every code, and gave no answer two."""
        is_whole = any(draw.covers.all() for draw in self.draws)
        return is_whole and all(draw.codes[:, draw.covers].sum(axis=1).max() <= 1 for draw in self.draws)

    def _draw(self, sheets: list[Sheet]) -> Draw:
        coded = self.among_answers(HumanCodes(tuple(sheets)).resolve(self.frame))
        chances = np.zeros(len(self.answer_rows))
        for sheet in sheets:
            assert sheet.chances is not None
            kept = np.isin(sheet.rows, self.answer_rows)
            chances[np.searchsorted(self.answer_rows, sheet.rows[kept])] = sheet.chances[kept]
        covers = coded.known.all(axis=0)
        if Stamp.read(sheets[0].draw) is None:
            covers &= coded.mentions.any(axis=0) | (self.machine[coded.rows].sum(axis=0) < _FEWEST_UNCONFIRMED)
        left_out = np.flatnonzero(np.isin(self.answer_rows, sheets[0].left_out))
        codes = np.where(covers, coded.mentions, self.mentions[coded.rows])
        return Draw(coded.rows, chances[coded.rows], codes, left_out, self.mentions[left_out], covers)
