"""The data and the priors of the model that corrects small areas, which its PyMC form and its approximation share."""

from dataclasses import dataclass

import numpy as np

from surveytopics.models.logit.priors import EFFECT_SD, SPREAD_SCALE
from surveytopics.models.logit.regressors import Regressors

STAGES = ("machine", "missed", "confirmed")
BASELINE_SD = 3.0  # of each stage's intercept
EFFECT_SDS = np.array([EFFECT_SD, SPREAD_SCALE, SPREAD_SCALE])  # of each stage's fixed effects
SLOPE_MEAN, SLOPE_SD = 1.0, 0.5  # the usual slope has this prior, and each code's lies as widely around it


@dataclass(frozen=True, eq=False)
class Tallies:
    """Sums of weights in (stages, cells, codes), scaled to the number of independent answers that they are worth.

    At the stage "machine" all answers count, and `yes` are those that the machine gave the code. At the other two only
    checked answers count, and `yes` are those that the person gave it. "Missed" has those that the machine did not
    give the code, and "confirmed" those that it did.
    """

    yes: np.ndarray
    no: np.ndarray
    regressors: Regressors


@dataclass(frozen=True, eq=False)
class Surveyed:
    """The survey's own answers, as parts of each cell's population. All of a census, and none without an fpc."""

    known: np.ndarray  # (cells, codes), those to which a person gave the code
    parts: np.ndarray  # (2, cells, codes), those that no person coded: without the machine's code, and with it
    squares: np.ndarray  # like `parts`, with each answer's part squared
    rest: np.ndarray  # (cells, 1), the people outside the survey
    rest_squares: np.ndarray
