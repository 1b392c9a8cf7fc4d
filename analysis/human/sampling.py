"""The sheet of a check sample."""

import pandas as pd

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.human.chances import check_chances, draw_with, generator_of
from surveytopics.analysis.human.draws import blank_sheet
from surveytopics.analysis.human.restoring import pool_of, risks_in
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

FEWEST_DRAWN = 10


def check_sample(coding: Coding, size: int = 300, seed: int = 0) -> pd.DataFrame:
    """From the answers that nobody has coded, in random order and without the machine's codes."""
    if size < FEWEST_DRAWN:
        raise InputError(f"A check of {size} answers is too small. Ask for at least {FEWEST_DRAWN}.")
    limits.require_count("The seed", seed, 0)
    answers, settled = coding.answers, coding.human_codes.settled(coding.frame)
    pool = pool_of(coding, settled)
    if not len(pool):
        raise InputError("People have coded every answer, so there is nothing left to check.")
    chances = check_chances(answers.weights[pool], next(risks_in(coding, pool)), min(size, len(pool)))
    drawn = draw_with(chances, generator_of(seed, size, len(settled)))
    return blank_sheet(coding.respondents, coding.frame, coding.human_codes, answers.rows[pool[drawn]], chances[drawn])
