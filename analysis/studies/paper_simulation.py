"""The simulation study of Pais, Holan and Parker (their section 3 and Table 1).

The paper gives neither its true parameters nor its sampling rates. Equal shares, with one topic sampled at four times
the rate of the others, give the unweighted bias that it reports.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from surveytopics.models.hmc.posterior import sample_paper
from surveytopics.models.mixture.matching import match_topics
from surveytopics.models.mixture.mode_search import search_modes
from surveytopics.models.mixture.patterns import merge_identical, scale_weights
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.models.parallel import run_tasks
from surveytopics.models.priors import Priors
from surveytopics.preprocess import limits

POPULATION, SAMPLE_SIZE, MEAN_LENGTH = 10_000, 100, 30
TOPIC_SHARES = np.full(3, 1 / 3)
SAMPLING_RATES = np.array([4.0, 1.0, 1.0])
WORD_PROBABILITIES = np.array(
    [
        [0.35, 0.35, 0.10, 0.10, 0.05, 0.05],
        [0.05, 0.05, 0.35, 0.35, 0.10, 0.10],
        [0.10, 0.10, 0.05, 0.05, 0.35, 0.35],
    ]
)
MISS_RATE = 0.05  # the paper's alpha, for 95% intervals
MODELS = ("unweighted", "weighted")


def paper_simulation(samples: int = 100, seed: int = 0, *, draws: int = 2500, tune: int = 500) -> pd.DataFrame:
    """Fit both models to informative samples of one synthetic population, with one chain each as in the paper.

    One row for each `parameter` (phi, theta) and `model` (unweighted, weighted). Each measure is the mean over the
    parameter's elements. `interval_score` follows the paper's formula. `scaled_interval_score` is that times
    alpha / 2, the scale that its Table 1 seems to use. `divergences` counts over all of a model's fits.

    Parameters
    ----------
    samples, seed
        How many samples to draw from the population, and the seed.
    draws, tune
        The length of each chain, and of its warm-up.

    Examples
    --------
    >>> table = st.paper_simulation(2, draws=50, tune=50)
    """
    limits.require_count("The number of samples", samples, 1, limits.MAX_REPETITIONS)
    rng = np.random.default_rng(seed)
    topics = rng.choice(len(TOPIC_SHARES), POPULATION, p=TOPIC_SHARES)
    counts = rng.multinomial(rng.poisson(MEAN_LENGTH, POPULATION), WORD_PROBABILITIES[topics])
    inclusion = SAMPLE_SIZE * SAMPLING_RATES[topics] / SAMPLING_RATES[topics].sum()

    tasks = []
    for _ in range(samples):
        rows, fit_seed = _systematic_sample(inclusion, rng), int(rng.integers(2**31))
        tasks += [(counts[rows], weights, fit_seed) for weights in (np.ones(len(rows)), 1 / inclusion[rows])]
    fits = run_tasks(partial(_fit, Sampling(chains=1, draws=draws, tune=tune, restrict=False)), tasks)

    truths = {"phi": WORD_PROBABILITIES.ravel(), "theta": np.bincount(topics) / POPULATION}
    return pd.DataFrame(
        {
            "parameter": parameter,
            "model": model,
            **score_estimates(truth, *np.stack([fit[parameter] for fit in fits[place::2]], axis=1)),
            "divergences": int(sum(fit["divergences"] for fit in fits[place::2])),
        }
        for parameter, truth in truths.items()
        for place, model in enumerate(MODELS)
    )


def score_estimates(truth: np.ndarray, mean: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> dict[str, float]:
    """The paper's three measures, and coverage, for estimates of shape (samples, elements)."""
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    interval_score = float((upper - lower + 2 / MISS_RATE * miss).mean())
    return {
        "rmse": float(np.sqrt(((mean - truth) ** 2).mean(axis=0)).mean()),
        "absolute_bias": float(np.abs(mean.mean(axis=0) - truth).mean()),
        "interval_score": interval_score,
        "scaled_interval_score": interval_score * MISS_RATE / 2,
        "coverage": float((miss == 0).mean()),
    }


def _systematic_sample(inclusion: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From a list in random order, which gives exactly these inclusion probabilities and a fixed size."""
    order = rng.permutation(len(inclusion))
    return order[np.searchsorted(np.cumsum(inclusion[order]), np.arange(SAMPLE_SIZE) + rng.random())]


def _fit(settings: Sampling, task: tuple[np.ndarray, np.ndarray, int]) -> dict[str, np.ndarray]:
    """The posterior mean and interval of each parameter, with the topics matched to the true ones."""
    counts, weights, seed = task
    patterns = merge_identical(csr_array(counts), scale_weights(weights))
    priors = Priors()
    modes = search_modes(patterns, len(TOPIC_SHARES), alpha=np.min(priors.alpha), eta=priors.eta, seed=seed, searches=1)
    sampled = sample_paper(patterns, modes, None, priors, settings, seed)

    phi = np.asarray(sampled.draws["words"]["word_probabilities"])[0]
    theta = np.asarray(sampled.draws["posterior"]["topic_shares"])[0]
    order = match_topics(WORD_PROBABILITIES, phi.mean(axis=0))
    summaries = {
        name: np.vstack([values.mean(axis=0), np.quantile(values, [MISS_RATE / 2, 1 - MISS_RATE / 2], axis=0)])
        for name, values in (("phi", phi[:, order].reshape(len(phi), -1)), ("theta", theta[:, order]))
    }
    return summaries | {"divergences": np.array(sampled.convergence.divergences)}
