"""The anchored mixture of unigrams as a PyMC model, for given keywords."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from surveytopics.models.anchored.em import AnchoredFit
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.mixture.word_model import Eligibility, band, expect_banded, rate_table
from surveytopics.models.nuts.likelihood_op import pseudo_log_likelihood
from surveytopics.models.nuts.prevalence import prevalence, prevalence_start
from surveytopics.models.nuts.sampling import Draw


def anchored_mixture(patterns: Patterns, mode: AnchoredFit, regressors: Regressors | None = None) -> pm.Model:
    """Topic 0 is "other". The background and its rates are held at `mode`, which also gives the keywords."""
    words = mode.words
    banded = band(patterns.counts, words.term_of_word, len(words.background_rates))
    topic, term = (pytensor.shared(index) for index in np.nonzero(words.own))
    rates, background = map(pytensor.shared, (rate_table(words)[:, banded.bands], words.background[banded.terms]))
    eligibility = Eligibility.of(words, banded)
    with np.errstate(divide="ignore"):
        log_offsets = np.log(eligibility.factors)[eligibility.of_answer.astype(int)]

    with pm.Model(coords={"topic": range(len(words.own)), "own_word": range(np.count_nonzero(words.own))}) as model:
        theta = prevalence(patterns, regressors)
        # Normalised gammas are a Dirichlet over each topic's own words.
        strength = pm.Gamma("strength", words.own_prior[words.own > 0], 1, dims="own_word")
        table = pt.zeros_like(pytensor.shared(words.own))[topic, term].set(strength)
        psi = pm.Deterministic("word_probabilities", table / table.sum(axis=1, keepdims=True))
        phi = (1 - rates) * psi[:, pytensor.shared(banded.terms)] + rates * background
        answers, offsets = replace(patterns, counts=banded.counts), pytensor.shared(log_offsets.astype(float))
        pm.Potential("pseudo_likelihood", pseudo_log_likelihood(answers, phi, theta, offsets))
    return model


def anchored_starts(
    patterns: Patterns, mode: AnchoredFit, regressors: Regressors | None, chains: int, seed: int
) -> list[Draw]:
    """Random starts around the mode, about twice as spread as the posterior."""
    words, rng = mode.words, np.random.default_rng(seed)
    banded = band(patterns.counts, words.term_of_word, len(words.background_rates))
    expected = expect_banded(words, banded, patterns.weights, mode.shares)
    tokens = words.own * expected.word_counts.sum(axis=1, keepdims=True)
    starts: list[Draw] = []
    for _ in range(chains):
        shares = rng.dirichlet(expected.cell_counts.sum(axis=0) / 4 + 1)
        table = np.where(words.own > 0, rng.gamma(tokens / 4 + 1) * (tokens + words.eta) / (tokens + 4), 0)
        table *= words.own_prior.sum(axis=1, keepdims=True) / table.sum(axis=1, keepdims=True)
        starts.append({"strength": table[words.own > 0], **prevalence_start(shares, regressors, rng)})
    return starts
