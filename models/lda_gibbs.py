"""Unweighted LDA by collapsed Gibbs sampling."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.lda import LdaTopics
from surveytopics.models.lda.documents import Documents, usable_documents
from surveytopics.models.lda.sampler import sample_topics
from surveytopics.models.lda_variational import ETA, fit_lda
from surveytopics.preprocess.errors import InputError

_FEWEST_SWEEPS = 40
_THINNING = 5
_STARTING_SWEEPS = 30


def fit_lda_gibbs(
    counts: csr_array,
    weights: np.ndarray,
    topics: int,
    *,
    alpha: float | None = None,
    eta: float = ETA,
    seed: int,
    sweeps: int = 400,
) -> LdaTopics:
    """Sample each token's topic, starting from a short variational fit, and average the counts of the second half.

    Alpha, unless given, is estimated in the first half. `converged` says only that the likelihood has stopped drifting.
    Unequal weights are refused: a sampler with weighted counts does not target the weighted posterior.
    """
    documents = usable_documents(counts, weights)
    if np.ptp(documents.weights) > 1e-9 * documents.weights.max():
        raise InputError(
            f"Gibbs sampling cannot use survey weights, and these run from {documents.weights.min():g} to "
            f"{documents.weights.max():g}. Use variational inference, or give no weights."
        )
    if sweeps < _FEWEST_SWEEPS:
        raise InputError(f"Gibbs sampling needs at least {_FEWEST_SWEEPS} sweeps, not {sweeps}.")
    start = fit_lda(counts, weights, topics, alpha=alpha, eta=eta, seed=seed, max_sweeps=_STARTING_SWEEPS)

    rng, unweighted = np.random.default_rng([seed, 1]), Documents(documents.counts, np.ones(len(documents.weights)))
    sampled, trace = sample_topics(unweighted, start, sweeps, rng, fit_alpha=alpha is None, trace_every=_THINNING)
    early, late = np.array_split(trace, 2)
    steady = abs(early.mean() - late.mean()) <= early.std() + late.std() + 1e-9 * abs(late.mean())
    return replace(sampled, sweeps=sweeps, converged=bool(steady), fitted_fraction=1.0)
