"""Fit the paper's model: find the best mode, run NUTS from around it, and match and summarise the draws."""

import time
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.ascent import Mode, climb
from surveytopics.models.convergence import Convergence, diagnose
from surveytopics.models.em import Modes, search_modes
from surveytopics.models.kernel import Expectation, expect
from surveytopics.models.patterns import Patterns, merge_identical, scale_weights
from surveytopics.models.regressors import Regressors
from surveytopics.models.sampling import Draw, Samples, Sampling, sample
from surveytopics.preprocess.limits import MAX_SAMPLED_PARAMETERS, refuse_beyond

if TYPE_CHECKING:
    import xarray as xr

    from surveytopics.models.graphs import Prior

LEADING_WORDS = 5
SMALL_TOPIC = 0.01
MANY_COORDINATES = 5_000
WELL_FILLED = 20  # answers


@dataclass(frozen=True, eq=False)
class Posterior:
    """Topics are numbered from 1 by falling share. Effects are relative to topic 1 under the paper's priors."""

    draws: "xr.DataTree"
    word_probabilities: np.ndarray  # (topics, words), the posterior mean
    word_lower: np.ndarray  # 2.5%
    word_upper: np.ndarray  # 97.5%
    seconds: dict[str, float]
    convergence: Convergence


def sample_paper(
    counts: csr_array,
    weights: np.ndarray,
    topics: int,
    regressors: Regressors | None = None,
    *,
    alpha: float = 1.0,
    eta: float = 1.0,
    seed: int,
    settings: Sampling | None = None,
    prior: "Prior" = "paper",
) -> Posterior:
    """Sample the pseudo-posterior. Every answer needs a word and a positive weight, in any unit."""
    settings = settings or Sampling()
    refuse_beyond(
        MAX_SAMPLED_PARAMETERS,
        topics * counts.shape[1],
        "word probabilities to sample",
        "Use fewer topics, drop rare words, or choose the anchored method.",
    )
    began = time.perf_counter()
    for library in ("nutpie", "surveytopics.models.graphs"):
        import_module(library)
    imported = time.perf_counter()

    weights = scale_weights(weights)
    patterns = pooled = merge_identical(counts, weights)
    if regressors is not None:
        patterns = merge_identical(counts, weights, regressors.cells)
    modes = search_modes(pooled, topics, alpha=alpha, eta=eta, seed=seed)
    starts = disperse(pooled, modes.best, settings.chains, alpha=alpha, eta=eta, seed=seed)
    seconds = {"import": imported - began, "mode_search": time.perf_counter() - imported}

    samples = sample_from(patterns, starts, regressors, alpha=alpha, eta=eta, seed=seed, settings=settings, prior=prior)
    return _summarise(samples, modes, prior, seconds | samples.seconds)


def disperse(patterns: Patterns, mode: Mode, chains: int, *, alpha: float, eta: float, seed: int) -> list[Draw]:
    """Starts around a mode that are spread more widely than the posterior, with the largest topic last.

    Each is a few EM steps under random weights, followed by a draw given the expected counts. The last topic is the
    paper's reference, which should be one that every group has.
    """
    rng, starts = np.random.default_rng(seed), list[Draw]()
    mode = mode.reorder(np.argsort(mode.shares, kind="stable"))
    for _ in range(chains):
        shaken = Patterns(patterns.counts, rng.gamma(patterns.weights), patterns.cells, patterns.of_answer)
        moved = climb(shaken, mode.shares, mode.word_probabilities, alpha=alpha, eta=eta, cycles=1)
        expected = pooled_expectation(shaken, moved.shares, moved.word_probabilities)
        shares, words = (
            np.maximum(rng.gamma(shape), 1e-30)
            for shape in (expected.cell_counts[0] + alpha, expected.word_counts + eta)
        )
        starts.append(
            {"topic_shares": shares / shares.sum(), "word_probabilities": words / words.sum(1, keepdims=True)}
        )
    return starts


def pooled_expectation(patterns: Patterns, shares: np.ndarray, word_probabilities: np.ndarray) -> Expectation:
    """Expected counts as if every cell had the same shares."""
    return expect(patterns.counts, patterns.weights, word_probabilities, np.log(np.maximum(shares, 1e-300))[None])


def sample_from(
    patterns: Patterns,
    starts: list[Draw],
    regressors: Regressors | None = None,
    *,
    alpha: float,
    eta: float,
    seed: int,
    settings: Sampling,
    prior: "Prior" = "paper",
) -> Samples:
    """Label-matched draws from the starts that `disperse` gives."""
    from surveytopics.models.graphs import mixture_of_unigrams, prevalence_start

    def expectation(draw: Draw) -> Expectation:
        return pooled_expectation(patterns, draw["topic_shares"], draw["word_probabilities"])

    topics, rng = len(starts[0]["topic_shares"]), np.random.default_rng(seed)
    near = expectation(starts[0])
    is_sparse = regressors is not None and not _is_well_filled(patterns, regressors, starts[0]["topic_shares"])
    if is_sparse and prior != "weak":
        settings = replace(settings, target_accept=settings.target_accept or 0.995)
    elif not is_sparse and min(alpha, eta) >= 1 and near.word_counts.size >= MANY_COORDINATES:
        # Rejections then come from many small errors in nearly normal coordinates, so bolder steps are safe.
        target_accept = settings.target_accept or (0.7 if regressors is None else 0.8)
        settings = replace(settings, target_accept=target_accept, max_depth=settings.max_depth or 5)
    model = mixture_of_unigrams(patterns, topics, regressors, alpha=alpha, eta=eta, prior=prior, near=near)
    kept = ("topic_shares", "word_probabilities", "fixed_effects", "random_effects", "random_sd")
    return sample(
        model,
        [{**start, **prevalence_start(start["topic_shares"], regressors, prior, rng)} for start in starts],
        settings,
        seed,
        names=[name for name in kept if name in model],
        fingerprint=lambda draw: expectation(draw).word_counts,
    )


def _is_well_filled(patterns: Patterns, regressors: Regressors, shares: np.ndarray) -> bool:
    """Whether every group should have several answers in every topic. An effect that has none meets a steep wall."""
    cell_weights = np.bincount(patterns.cells, patterns.weights, len(regressors.fixed))
    return bool((cell_weights @ (regressors.fixed != 0)).min() * shares.min() >= WELL_FILLED)


def _summarise(samples: Samples, modes: Modes, prior: "Prior", seconds: dict[str, float]) -> Posterior:
    assert samples.word_probabilities is not None
    posterior = samples.draws["posterior"].to_dataset()
    order = np.argsort(-posterior["topic_shares"].values.mean(axis=(0, 1)), kind="stable")
    posterior = posterior.isel(topic=order).assign_coords(topic=np.arange(1, len(order) + 1))
    if prior != "weak":
        for name in {"fixed_effects", "random_effects"} & set(posterior):
            posterior[name] = posterior[name] - posterior[name].isel(topic=0, drop=True)
    samples.draws["posterior"] = posterior

    summaries, watched = [], {}
    for place, topic in enumerate(order):
        words = samples.word_probabilities[:, :, topic]
        flat = np.sort(words.reshape(-1, words.shape[-1]).T, axis=1)
        mean = flat.mean(axis=1, dtype=np.float64)
        summaries.append((mean / mean.sum(), *np.quantile(flat, [0.025, 0.975], axis=1)))
        watched[place + 1] = _watched(posterior, place, words[..., np.argsort(-mean)[:LEADING_WORDS]], prior)
    spreads = posterior.get("random_sd")
    convergence = diagnose(
        watched,
        int(samples.draws["sample_stats"]["diverging"].sum()),
        modes.rivals,
        [] if spreads is None or "topic" in spreads.dims else [spreads.values],
    )
    mean, lower, upper = np.array(summaries).swapaxes(0, 1)
    return Posterior(samples.draws, mean, lower, upper, seconds, convergence)


def _watched(posterior: "xr.Dataset", place: int, leading_words: np.ndarray, prior: "Prior") -> list[np.ndarray]:
    """A topic's share, and unless the topic is nearly empty, its leading words and its effects."""
    topic = posterior.isel(topic=[place])
    shares = topic["topic_shares"].values
    if shares.mean() < SMALL_TOPIC:
        return [shares]
    is_reference = place == 0 and prior != "weak"
    names = [name for name in ("fixed_effects", "random_effects") if name in topic and not is_reference]
    return [shares, leading_words, *(topic[name].values[..., 0] for name in names)]
