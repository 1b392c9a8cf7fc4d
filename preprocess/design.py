"""How the sample was drawn."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Replicates:
    """Replicate weights. The variance is `sum_r factors[r] * (estimate_r - centre) ** 2`, as in R's survey."""

    method: str
    weights: np.ndarray  # (rows, replicates), full weights and not multipliers
    factors: np.ndarray  # (replicates,), R's scale times rscales
    around_estimate: bool  # R's mse: centre on the full-sample estimate, not on the replicates' mean
    degrees_of_freedom: int


@dataclass(frozen=True, eq=False)
class Design:
    """The design of every input row. People without an answer stay in it, since their PSUs count."""

    weights: np.ndarray  # (rows,), as given; ones if there are none
    strata: np.ndarray  # (rows,), codes from 0; all 0 if there are none
    psus: np.ndarray  # (rows,), codes from 0, unique across strata; one per row if there are none
    sampling_fractions: np.ndarray  # (strata,), 0 without a finite-population correction
    lonely_psu: str = "adjust"  # R's survey.lonely.psu: adjust, average, certainty or fail
    replicates: Replicates | None = None
