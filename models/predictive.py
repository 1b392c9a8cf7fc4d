"""The paper's model as a source of answers: their chances under each draw, and new answers drawn from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.priors import Priors

if TYPE_CHECKING:
    import xarray as xr

type Parameters = tuple[np.ndarray, np.ndarray]  # theta, (cells, topics), and phi, (topics, terms)


@dataclass(frozen=True, eq=False)
class Generative:
    counts: csr_array  # (answers, terms)
    weights: np.ndarray
    terms: list[str]
    term_sizes: np.ndarray  # how many words share each term
    regressors: Regressors | None
    priors: Priors
    draws: "xr.DataTree"

    @property
    def cells(self) -> np.ndarray:
        return np.zeros(len(self.weights), int) if self.regressors is None else self.regressors.cells

    def posterior(self, most: int) -> "xr.Dataset":
        """At most this many of the draws that have word probabilities, evenly spaced in each chain."""
        words = self.draws["words"].to_dataset()
        step = -(-words.sizes["draw"] // max(most // words.sizes["chain"], 1))
        words = words.isel(draw=slice(None, None, step))
        return self.draws["posterior"].to_dataset().sel(draw=words["draw"]).assign(words)

    def parameters(self, posterior: "xr.Dataset") -> Iterator[Parameters]:
        """Chain after chain."""
        phi, shares = posterior["word_probabilities"].values, posterior["topic_shares"].values
        effects = [posterior[name].values for name in ("fixed_effects", "random_effects") if name in posterior]
        for draw in np.ndindex(shares.shape[:2]):
            theta = shares[draw][None]
            if self.regressors is not None:
                theta = self.regressors.shares(np.vstack([values[draw] for values in effects]))
            yield theta, phi[draw].astype(np.float64)

    def from_prior(self, rng: np.random.Generator) -> Parameters:
        priors, regressors, topics = self.priors, self.regressors, self.draws["posterior"].sizes["topic"]
        phi = rng.dirichlet(np.full(len(self.terms), priors.eta), topics)
        if regressors is None:
            return rng.dirichlet(np.full(topics, priors.alpha), 1), phi
        shape = len(regressors.factors), topics if priors.variance_per_topic else 1
        sds = np.sqrt(priors.random_scale / np.maximum(rng.gamma(priors.random_shape, size=shape), 1e-300))
        beta = rng.normal(0, np.sqrt(priors.fixed_variance), (len(regressors.terms), topics))
        gamma = sds[regressors.level_factors] * rng.normal(size=(len(regressors.levels), topics))
        return regressors.shares(np.vstack([beta, gamma]) * (np.arange(topics) > 0)), phi

    def log_likelihood(self, theta: np.ndarray, phi: np.ndarray) -> np.ndarray:
        """Of each answer, unweighted. Words that share a term are equally likely, so that vocabularies compare."""
        log_theta, log_phi = (np.log(np.maximum(values, 1e-300)) for values in (theta, phi / self.term_sizes))
        return logsumexp(log_theta[self.cells] + self.counts @ log_phi.T, axis=1)


def replicate(theta: np.ndarray, phi: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> csr_array:
    """New answers of the given lengths, each with its own row of `theta`."""
    topics = rng.multinomial(1, theta).argmax(axis=1)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    terms = np.empty(len(rows), int)
    for topic, chances in enumerate(phi):
        places = np.flatnonzero(topics[rows] == topic)
        terms[places] = rng.choice(len(chances), len(places), p=chances / chances.sum())
    return csr_array((np.ones(len(rows)), (rows, terms)), (len(lengths), phi.shape[1]))
