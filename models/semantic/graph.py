"""The mixture of clauses as a PyMC model of the themes' shares, for a given codebook."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.nuts.prevalence import prevalence


def clause_mixture(patterns: Patterns, likelihoods: np.ndarray, regressors: Regressors | None = None) -> pm.Model:
    """Topic 0 is "other". `likelihoods` are (patterns, topics), and each survey weight is an exponent on one row."""
    with pm.Model(coords={"topic": range(likelihoods.shape[1])}) as model:
        theta = prevalence(patterns, regressors)[pytensor.shared(patterns.cells)]
        chance = (theta * pm.Data("likelihoods", likelihoods)).sum(axis=1)
        pm.Potential("pseudo_likelihood", pm.Data("weights", patterns.weights) @ pt.log(chance))
    return model
