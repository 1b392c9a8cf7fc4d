"""Survey-weighted LDA by collapsed variational EM, finished by sampling."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.lda import LdaTopics, document_log_likelihoods
from surveytopics.models.lda.documents import ALPHA_RANGE, Documents, usable_documents
from surveytopics.models.lda.rows import padded_size
from surveytopics.models.lda.sampler import GibbsChain, sample_topics
from surveytopics.models.lda.start import refine, search
from surveytopics.models.mixture.patterns import merge_identical, scale_weights
from surveytopics.models.parallel import in_threads
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

_MOST_RESPONSIBILITIES = 240_000_000  # About 1 GB.
_SWEEPS_IF_LONG, _SWEEPS_IF_SHORT = (24, 100), (80, 1500)  # the fewest and the most
_SWEEPS_PER_ALPHA = 50  # Long documents' topics settle the more slowly, the more evenly they are mixed.
_TOKEN_VISITS = 6_000_000  # What a small sample of short documents gets, in further sweeps.
_STARTS = (4, 8)  # A small sample has more poor modes, and its sweeps are cheap.


def fit_lda(
    counts: csr_array,
    weights: np.ndarray,
    topics: int,
    *,
    alpha: float | None = None,
    eta: float | None = None,
    seed: int,
    max_sweeps: int = 500,
    frequency_weights: bool = False,
    thorough: bool = True,
) -> LdaTopics:
    """Fit LDA with each document's likelihood raised to its weight.

    Weights are scaled to a mean of 1, unless they are `frequency_weights`, which count copies of a document. Alpha is
    estimated for each topic and eta for each word, unless they are given.

    Variational updates treat the topics of a document's tokens, and of a rare word's, as independent, which inflates
    small topics. So they only find a start for sweeps that sample the tokens' topics (stochastic EM). A `thorough`
    fit takes more sweeps where they mix slowly, and for short documents the best of several starts.
    """
    usable = usable_documents(counts, weights)
    patterns = merge_identical(usable.counts, usable.weights if frequency_weights else scale_weights(usable.weights))
    repeats = patterns.weights if frequency_weights else patterns.repeats
    documents = Documents(patterns.counts, patterns.weights, repeats)
    _check_settings(topics, len(repeats), alpha, eta, max_sweeps)

    rng = np.random.default_rng(seed)
    fitted = documents.sample(_affordable(topics, documents), rng)

    def sampled(part: Documents, start: LdaTopics, sweeps: int, rng: np.random.Generator) -> LdaTopics:
        return sample_topics(GibbsChain(part, start, rng), sweeps, fit_alpha=alpha is None, fit_eta=eta is None)[0]

    def new_start(part: Documents, rng: np.random.Generator) -> LdaTopics:
        # With its spare topics, a search needs up to four times the memory for each document.
        few = part.sample(min(_enough_for(topics, part), _affordable(topics, part) / 4), rng)
        return refine(part, search(few, topics, eta, rng), alpha, eta, max_sweeps)

    if not thorough:
        start, sweeps = new_start(fitted, rng), min(_SWEEPS_IF_SHORT if fitted.short else _SWEEPS_IF_LONG)
    elif not fitted.short:
        start = new_start(fitted, rng)
        sweeps = int(np.clip(_SWEEPS_PER_ALPHA * start.alpha.sum(), *_SWEEPS_IF_LONG))
    else:
        sweeps = int(np.clip(_TOKEN_VISITS / np.sum(repeats * documents.lengths), *_SWEEPS_IF_SHORT))
        part = fitted.sample(_enough_for(topics, fitted), rng)
        starts = int(np.clip(sweeps // (2 * min(_SWEEPS_IF_SHORT)), *_STARTS))
        trial_sweeps = max(sweeps // (2 * starts), min(_SWEEPS_IF_SHORT))
        trials = in_threads(lambda rng: sampled(part, new_start(part, rng), trial_sweeps, rng), rng.spawn(starts))
        start = max(trials, key=lambda each: np.sum(part.weights * document_log_likelihoods(each, part.counts)))
    found = sampled(fitted, start, sweeps, rng)
    return replace(found, fitted_fraction=len(fitted.weights) / len(repeats))


def _enough_for(topics: int, documents: Documents) -> float:
    """The fraction of the documents in which the topics can be found."""
    return max(1 / 10, 40 * topics / len(documents.weights), 3000 * topics / documents.counts.nnz)


def _affordable(topics: int, documents: Documents) -> float:
    """The fraction of the documents that memory allows."""
    return _MOST_RESPONSIBILITIES / (documents.counts.nnz * padded_size(topics))


def _check_settings(topics: int, distinct: int, alpha: float | None, eta: float | None, max_sweeps: int) -> None:
    limits.refuse_beyond(limits.MAX_TOPICS, topics, "topics", "Ask for fewer.")
    if not 1 <= topics <= distinct:
        raise InputError(f"Cannot fit {topics} topics to {distinct:,} distinct answers. Ask for 1 to {distinct:,}.")
    low, high = ALPHA_RANGE
    for name, value in (("alpha", alpha), ("eta", eta)):
        if value is not None and not low <= np.min(value) <= np.max(value) <= high:
            raise InputError(f"{name} must be between {low:g} and {high:g}, not {value}.")
    if max_sweeps < 1:
        raise InputError(f"The number of sweeps must be at least 1, not {max_sweeps}.")
