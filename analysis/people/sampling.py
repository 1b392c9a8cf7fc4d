"""The sheet of a check sample."""

import numpy as np
import pandas as pd

from surveytopics.analysis.coding import Coding
from surveytopics.analysis.people.chances import check_chances, draw_with, risks_of
from surveytopics.analysis.people.draws import blank_sheet
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

FEWEST_DRAWN = 10


def check_sample(coding: Coding, size: int = 300, seed: int = 0) -> pd.DataFrame:
    """From the answers that nobody has coded, in random order and without the machine's codes."""
    if size < FEWEST_DRAWN:
        raise InputError(f"A check of {size} answers is too small. Ask for at least {FEWEST_DRAWN}.")
    limits.require_count("The seed", seed, 0)
    answers, settled = coding.answers, coding.people_codes.settled(coding.frame)
    pool = np.argsort(coding.base.sample.variance.row_ranks)
    pool = pool[~np.isin(answers.rows[pool], settled)]
    if not len(pool):
        raise InputError("People have coded every answer, so there is nothing left to check.")
    lengths = answers.texts.iloc[pool].str.len().to_numpy()
    risks = risks_of(lengths, None if coding.predictions is None else coding.predictions.probabilities[pool])
    chances = check_chances(answers.weights[pool], risks, min(size, len(pool)))
    # Draws must be independent of each other, also when they are made with one seed.
    drawn = draw_with(chances, np.random.default_rng([seed, size, len(settled)]))
    return blank_sheet(coding.respondents, coding.frame, coding.people_codes, answers.rows[pool[drawn]], chances[drawn])
