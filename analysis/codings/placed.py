"""People's codes among a fit's answers: what stands for each answer, and the draws that correct the shares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.codings.human_codes import Coded, HumanCodes, Sheet
from surveytopics.analysis.codings.stamp import Stamp
from surveytopics.analysis.estimation.corrected import Draw
from surveytopics.analysis.estimation.disputes import Disputes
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
        """The machine's, with people's in their place. In a dispute, those of the person nearest to the machine."""
        if not self.people:
            return self.machine
        mentions, coded = self.machine.copy(), self.coded
        mentions[coded.rows] = np.where(coded.known, coded.mentions, self.machine[coded.rows])
        if disputes := self.disputes:
            distances = (disputes.codes != self.machine[disputes.answers]).sum(axis=1)
            order = np.lexsort([*~disputes.codes.T[::-1], distances])
            answers, nearest = np.unique(disputes.answers[order], return_index=True)
            mentions[answers] = disputes.codes[order[nearest]]
        return mentions

    @cached_property
    def disputes(self) -> Disputes | None:
        opinions = {person: self.among_answers(own) for person, own in self.people.opinions(self.frame).items()}
        if not any(len(own.rows) for own in opinions.values()):
            return None
        return Disputes(
            np.concatenate([own.rows for own in opinions.values()]),
            np.repeat(list(opinions), [len(own.rows) for own in opinions.values()]),
            np.vstack([np.where(own.known, own.mentions, self.machine[own.rows]) for own in opinions.values()]),
        )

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
        """The positions of the answers for which people decided every code, alike or not."""
        votes = self.people.votes(self.frame)
        return np.flatnonzero(np.isin(self.answer_rows, votes.rows[votes.cast.all(axis=1)]))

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
        given = [draw.codes[:, draw.covers] for draw in self.draws]
        if disputes := self.disputes:
            given += [disputes.codes[np.isin(disputes.answers, draw.drawn)][:, draw.covers] for draw in self.draws]
        return is_whole and all(codes.sum(axis=1).max(initial=0) <= 1 for codes in given)

    def _draw(self, sheets: list[Sheet]) -> Draw:
        votes = replace(self.people, sheets=tuple(sheets), settlements=()).votes(self.frame)
        coded = self.among_answers(Coded(votes.rows, votes.given > 0, votes.cast > 0))
        chances = np.zeros(len(self.answer_rows))
        for sheet in sheets:
            assert sheet.chances is not None
            kept = np.isin(sheet.rows, self.answer_rows)
            chances[np.searchsorted(self.answer_rows, sheet.rows[kept])] = sheet.chances[kept]
        covers = coded.known.all(axis=0)
        if Stamp.read(sheets[0].draw) is None:
            covers &= coded.mentions.any(axis=0) | (self.machine[coded.rows].sum(axis=0) < _FEWEST_UNCONFIRMED)
        left_out = np.flatnonzero(np.isin(self.answer_rows, sheets[0].left_out))
        codes = np.where(covers & self.people.first_stands, coded.mentions, self.mentions[coded.rows])
        return Draw(coded.rows, chances[coded.rows], codes, left_out, self.mentions[left_out], covers)
