"""How many answers, and how many different people, stand behind a measure's figures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS

_FIRST_LOOK = 1_000  # answers, which settle all but the rare topics


@dataclass(frozen=True, eq=False)
class Tally:
    rows: np.ndarray  # the input rows that answered
    marks: np.ndarray  # boolean (rows, topics)
    speakers: Sequence[np.ndarray]  # each numbers the input rows, alike for those that may be one person's

    def of(self, members: np.ndarray) -> np.ndarray:
        """(3, topics and the size): the members who have each, the people among those, and among the rest."""
        places = np.flatnonzero(np.isin(self.rows, members, kind="table"))
        marks = np.column_stack([self.marks[places], np.ones(len(places), bool)])
        speakers = [each[self.rows[places]] for each in self.speakers]
        return np.array([marks.sum(axis=0), people_behind(marks, speakers), people_behind(~marks, speakers)])


def people_behind(marks: np.ndarray, speakers: Sequence[np.ndarray]) -> np.ndarray:
    """For each column, the number of its rows, or that of their speakers where these are too few to show."""
    counts = marks.sum(axis=0)
    for speaker in speakers:
        for column, own in enumerate(marks.T):
            if len(np.unique(speaker[:_FIRST_LOOK][own[:_FIRST_LOOK]])) >= FEWEST_RESPONDENTS:
                continue
            if (people := len(np.unique(speaker[own]))) < FEWEST_RESPONDENTS:
                counts[column] = min(counts[column], people)
    return counts


def people_by_level(levels: np.ndarray, persons: np.ndarray, count: int) -> np.ndarray:
    """How many different people each of `count` levels has."""
    shape = count, persons.max(initial=0) + 1
    return np.diff(csr_array((np.ones(len(levels), bool), (levels, persons)), shape).indptr)
