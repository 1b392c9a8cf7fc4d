"""The shares of praise and complaint that a public report withholds."""

import numpy as np

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.tones import MIXED, NEUTRAL, NO_TONE, SIDES, joined, on_side
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS, Relation, adding_up, withheld_cells
from surveytopics.analysis.report.tally import people_behind
from surveytopics.analysis.tables.tones import tones_by_row


def withheld_sides(coding: Coding, voices: np.ndarray, hidden_mentions: np.ndarray) -> np.ndarray:
    """(sides, codes and nets). A side is a cell like any other, and so is what it leaves of the mentions.

    The table has rows for praise, for complaint, and for neutral mentions, which are off the page.
    """
    counts, people = _tallies(coding, voices)
    (*_, neutral, mixed), few = counts[:4], people < FEWEST_RESPONDENTS
    sensitive = np.vstack([few[:2] | (few[4:] & (counts[4:] > 0)) | hidden_mentions, few[2] & (neutral > 0)])
    sensitive[:2] &= (counts[0] + counts[4]) > 0  # a subject that nobody raised tells of nobody
    cells, limits = np.arange(sensitive.size).reshape(sensitive.shape), list[Relation]()
    # Without many mixed mentions, the three add up to the mentions.
    relations = [adding_up(own) for own in cells.T[(mixed < FEWEST_RESPONDENTS) & ~hidden_mentions]]
    for net, codes in enumerate(coding.frame.nets.values(), len(coding.frame.entries)):
        for own, sizes in zip(cells[:2], counts[:2], strict=True):
            if sizes[list(codes)].sum() - sizes[net] < FEWEST_RESPONDENTS:
                relations.append(adding_up(own[list(codes)], own[net]))
            limits += [adding_up(own[[code]], own[net]) for code in codes if sizes[net] - sizes[code] <= 1]
    if not relations and not limits:
        return sensitive[:2]
    unseen, sizes = cells.ravel() >= cells[2, 0], counts[:3].ravel()
    found = withheld_cells(sizes, relations, sensitive.ravel(), unseen, np.sqrt(1 + sizes), limits, people[:3].ravel())
    return found.reshape(cells.shape)[:2]


def _tallies(coding: Coding, voices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of praise, complaint, neutral and mixed mentions, and of those without praise and without a complaint."""

    def kinds(tones: np.ndarray) -> list[np.ndarray]:
        sides = [on_side(tones, side) for side in SIDES]
        return [*sides, tones == NEUTRAL, tones == MIXED, *((tones != NO_TONE) & ~side for side in sides)]

    parts, persons = coding.codes_and_nets[1], coding.respondents.persons
    together, speakers = kinds(joined(tones_by_row(coding.questions), parts)), 0
    for column, own in zip(coding.questions, np.split(voices, len(coding.questions)), strict=True):
        rows = column.answers.rows
        speakers += np.array([people_behind(marks[rows], [persons[rows], own[rows]]) for marks in together])
    counts = np.array([marks.sum(axis=0) for marks in together])
    return counts, np.minimum(counts, speakers)
