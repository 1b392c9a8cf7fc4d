"""Mentions in any of several text columns, with a row for each respondent who answered one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surveytopics.analysis.codings.placed import PlacedCodes
from surveytopics.analysis.estimation.check import Check
from surveytopics.analysis.estimation.corrected import Draw
from surveytopics.analysis.estimation.disputes import Disputes
from surveytopics.analysis.estimation.evidence import Sample
from surveytopics.analysis.estimation.reconciling import Family


@dataclass(frozen=True, eq=False)
class AnyColumn:
    columns: Sequence[PlacedCodes]

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(np.concatenate([column.answer_rows for column in self.columns])))

    @cached_property
    def mentions(self) -> np.ndarray:
        mentions = np.zeros((len(self.rows), self.columns[0].machine.shape[1]), bool)
        for places, column in zip(self._places, self.columns, strict=True):
            mentions[places] |= column.mentions
        return mentions

    @cached_property
    def disputes(self) -> Disputes | None:
        """Each person's own union, so that they agree if they found a code in different columns."""
        found = [(places, own.disputes) for places, own in zip(self._places, self.columns, strict=True) if own.disputes]
        answers, people, codes = [], [], []
        for person in sorted({person for _, own in found for person in own.people}):
            rows = np.unique(np.concatenate([places[own.answers[own.people == person]] for places, own in found]))
            union = np.zeros((len(rows), self.mentions.shape[1]), bool)
            for places, column in zip(self._places, self.columns, strict=True):
                _, among, positions = np.intersect1d(rows, places, return_indices=True)
                mentions = column.mentions[positions]
                if own := column.disputes:
                    theirs = own.people == person
                    mentions[np.searchsorted(positions, own.answers[theirs])] = own.codes[theirs]
                union[among] |= mentions
            answers.append(rows)
            people += [person] * len(rows)
            codes.append(union)
        return Disputes(np.concatenate(answers), np.array(people), np.vstack(codes)) if found else None

    def check(self, sample: Sample, predictions: Sequence[np.ndarray], nets: np.ndarray) -> Check | None:
        """From each column's `predictions`. Only a sample of respondents, with all their answers, corrects a union."""
        names = dict.fromkeys(name for column in self.columns for name in column.named_draws)
        if not (draws := [draw for draw in map(self._draw, names) if draw is not None]):
            return None
        none, known = np.ones(self.mentions.shape), np.ones(self.mentions.shape, bool)
        for places, column, own in zip(self._places, self.columns, predictions, strict=True):
            none[places] *= 1.0 - own
            known[np.delete(places, column.coded.rows)] = False
            known[places[column.coded.rows]] &= column.coded.known
        coded = np.flatnonzero(known.any(axis=1))
        family = Family(nets, exclusive=False)
        return Check(sample, 1 - none, draws, self.mentions, coded, known[coded], family, self.disputes)

    @cached_property
    def _places(self) -> list[np.ndarray]:
        return [np.searchsorted(self.rows, column.answer_rows) for column in self.columns]

    def _draw(self, name: str) -> Draw | None:
        chances, unseen = np.full(len(self.rows), np.nan), np.zeros(len(self.rows), bool)
        covers = np.ones(self.mentions.shape[1], bool)
        for places, column in zip(self._places, self.columns, strict=True):
            if (draw := column.named_draws.get(name)) is None:
                unseen[np.delete(places, column.settled)] = True
                continue
            earlier = chances[places[draw.drawn]]
            if (np.abs(earlier / draw.chances - 1) > 0.01).any():
                return None
            chances[places[draw.drawn]], covers = draw.chances, covers & draw.covers
            unseen[np.delete(places, np.append(draw.drawn, draw.left_out))] = True
        drawn, left_out = np.flatnonzero(chances > 0), np.flatnonzero(np.isnan(chances) & ~unseen)
        if unseen[drawn].any() or not covers.any():
            return None
        return Draw(drawn, chances[drawn], self.mentions[drawn], left_out, self.mentions[left_out], covers)
