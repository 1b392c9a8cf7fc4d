"""Unweighted LDA by collapsed Gibbs sampling."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.lda import LdaTopics, content_order
from surveytopics.models.lda.documents import Documents, usable_documents
from surveytopics.models.lda.sampler import GibbsChain, sample_topics
from surveytopics.models.lda_variational import fit_lda
from surveytopics.preprocess.errors import InputError

_FEWEST_SWEEPS = 40
_THINNING = 5


def fit_lda_gibbs(
    counts: csr_array,
    weights: np.ndarray,
    topics: int,
    *,
    alpha: float | None = None,
    eta: float | None = None,
    seed: int,
    sweeps: int = 400,
) -> LdaTopics:
    """Sample each token's topic, starting from a quick fit, and average the counts after a warm-up.

    Alpha and eta are estimated unless given. `converged` says only that the likelihood has stopped drifting.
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
    start = fit_lda(counts, weights, topics, alpha=alpha, eta=eta, seed=seed, thorough=False)

    # Sorted by content, so that the order of the rows cannot matter.
    ones = np.ones(len(documents.weights))
    unweighted = Documents(documents.counts[content_order(documents.counts, ones)], ones, ones)
    chain = GibbsChain(unweighted, start, np.random.default_rng([seed, 1]))
    sampled, trace = sample_topics(chain, sweeps, fit_alpha=alpha is None, fit_eta=eta is None, trace_every=_THINNING)
    early, late = np.array_split(trace, 2)
    steady = abs(early.mean() - late.mean()) <= early.std() + late.std() + 1e-9 * abs(late.mean())
    return replace(sampled, sweeps=sweeps, converged=bool(steady), fitted_fraction=1.0)
