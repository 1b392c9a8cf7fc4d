"""What a person would have coded in each area, from a machine's codes of all answers and a check of some, in PyMC.

For each code, three logistic regressions give three chances:

    q    that the machine gives the code                     logit q  = a + gap,  gap = X beta + sigma u[area]
    r0   that the person gives it, if the machine did not    logit r0 = a0 + slope0 gap + X beta0 + sigma0 u0[area]
    r1   that the person gives it, if the machine did        logit r1 = a1 + slope1 gap + X beta1 + sigma1 u1[area]

The person's share is q r1 + (1 - q) r0. Where the machine finds more of a code it tends to miss more too, which the
slopes allow for. u0 and u1 let its errors differ by area. A check says little about one code, so codes share the priors
of their slopes and sigmas. `checked_mode.py` approximates this posterior, and is what tables use.
"""

from collections.abc import Sequence

import pymc as pm
import pytensor.tensor as pt

from surveytopics.models.logit.priors import SPREAD_SCALE
from surveytopics.models.logit.tallies import BASELINE_SD, EFFECT_SDS, SLOPE_MEAN, SLOPE_SD, STAGES, Tallies


def checked_areas(tallies: Tallies, codes: Sequence[str], areas: Sequence[str], mix: pt.TensorLike) -> pm.Model:
    """`mix` is (areas, cells): the part of each area's people who are in each cell of the covariates."""
    cells = tallies.regressors
    coords = {"stage": STAGES, "check": STAGES[1:], "cell": range(len(cells.fixed)), "code": codes, "area": areas}
    with pm.Model(coords=coords | {"factor": cells.factors, "level": cells.levels}) as model:
        usual_sigma = pm.HalfNormal("usual_sigma", SPREAD_SCALE, dims=("stage", "factor"))
        sigma = usual_sigma[..., None] * pm.HalfNormal("relative_sigma", dims=("stage", "factor", "code"))
        u = sigma[:, cells.level_factors] * pm.Normal("u", dims=("stage", "level", "code"))
        effects = u[:, cells.random].sum(axis=2)
        if len(cells.terms) > 1:
            model.add_coord("term", cells.terms[1:])
            beta = pm.Normal("beta", 0, EFFECT_SDS[:, None, None], dims=("stage", "term", "code"))
            effects += cells.fixed[:, 1:] @ beta

        usual_slope = pm.Normal("usual_slope", SLOPE_MEAN, SLOPE_SD, dims="check")
        slope = pm.Normal("slope", usual_slope[:, None], SLOPE_SD, dims=("check", "code"))
        effects = effects[1:].inc(slope[:, None] * effects[0])
        logit = pm.Normal("a", 0, BASELINE_SD, dims=("stage", "code"))[:, None] + effects

        yes = pm.Data("yes", tallies.yes, dims=("stage", "cell", "code"))  # sums of survey weights
        no = pm.Data("no", tallies.no, dims=("stage", "cell", "code"))
        pm.Potential("pseudo_likelihood", yes * logit - (yes + no) * pt.softplus(logit))

        q, r0, r1 = (pt.sigmoid(logit[stage]) for stage in range(3))
        pm.Deterministic("shares", pt.dot(mix, q * r1 + (1 - q) * r0), dims=("area", "code"))
    return model
