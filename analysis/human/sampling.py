"""The sheet of a check sample."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.human.chances import check_chances, draw_with, generator_of
from surveytopics.analysis.human.draws import blank_sheet
from surveytopics.analysis.human.restoring import pool_of, risks_in
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

FEWEST_DRAWN = 10


def check_sample(coding: Coding, human_codes: HumanCodes, size: int = 300, seed: int = 0) -> pd.DataFrame:
    """From the answers that nobody has coded, in random order and without the machine's codes.

    With several text columns respondents are drawn, with all their answers, so that mentions in any column can be
    corrected too. The sheet then has about `size` rows.
    """
    if size < FEWEST_DRAWN:
        raise InputError(f"A check of {size} answers is too small. Ask for at least {FEWEST_DRAWN}.")
    limits.require_count("The seed", seed, 0)
    rows, chances = drawn_rows(coding.questions, human_codes.settled(coding.frame), size, seed)
    return blank_sheet(coding.in_every_column, coding.frame, human_codes, rows, chances)


def drawn_rows(codings: Sequence[Coding], settled: np.ndarray, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows, among those of all the text columns, and their chances."""
    people = codings[0].respondents
    risks = np.zeros((len(people.ids), len(codings)))
    is_open = np.zeros(risks.shape, bool)
    for place, coding in enumerate(codings):
        if len(pool := pool_of(coding, settled - place * len(people.ids))):
            risks[coding.answers.rows[pool], place] = next(risks_in(coding, pool))
            is_open[coding.answers.rows[pool], place] = True
    pool = np.flatnonzero(is_open.any(axis=1))
    if not len(pool):
        raise InputError("People have coded every answer, so there is nothing left to check.")
    pool = pool[np.argsort(people.design.ranks_of(pool))]
    weights, answers = (
        people.design.weights[pool] if codings[0].weighted else np.ones(len(pool)),
        is_open[pool].sum(axis=1),
    )
    risks, count = risks[pool].sum(axis=1) / answers, min(size, len(pool))
    if len(codings) > 1:
        each = np.average(answers, weights=check_chances(weights, risks, 1))
        count = len(pool) if size >= answers.sum() else min(max(round(size / each), 2), len(pool))
    chances = check_chances(weights, risks, count)
    drawn = draw_with(chances, generator_of(seed, size, len(settled)))
    person, place = np.nonzero(is_open[pool[drawn]])
    return pool[drawn][person] + place * len(people.ids), chances[drawn][person]
