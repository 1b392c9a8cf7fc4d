"""Sample the paper's model: run NUTS from around its best mode, and match and summarise the draws."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from surveytopics.models.logit.priors import Prior
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.em import Mode, climb, pooled_expectation
from surveytopics.models.mixture.kernel import Expectation
from surveytopics.models.mixture.mode_search import Modes
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.nuts.convergence import Convergence, diagnose
from surveytopics.models.nuts.sampling import Draw, Samples, Sampling, sample

if TYPE_CHECKING:
    import xarray as xr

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
    patterns: Patterns,
    modes: Modes,
    regressors: Regressors | None = None,
    *,
    alpha: float = 1.0,
    eta: float = 1.0,
    seed: int,
    settings: Sampling,
    prior: Prior = "paper",
) -> Posterior:
    """Sample the pseudo-posterior from around the best of the `modes` that `search_modes` found."""
    starts = disperse(patterns, modes.best, settings.chains, alpha=alpha, eta=eta, seed=seed)
    samples = sample_from(patterns, starts, regressors, alpha=alpha, eta=eta, seed=seed, settings=settings, prior=prior)
    return _summarise(samples, modes, prior)


def disperse(patterns: Patterns, mode: Mode, chains: int, *, alpha: float, eta: float, seed: int) -> list[Draw]:
    """Starts around a mode that are spread more widely than the posterior, with the largest topic last.

    Each is a few EM steps under random weights, followed by a draw given the expected counts. The last topic is the
    paper's reference, which should be one that every group has.
    """
    rng, starts = np.random.default_rng(seed), list[Draw]()
    mode = mode.reorder(np.argsort(mode.shares, kind="stable"))
    for _ in range(chains):
        shaken = replace(patterns, weights=rng.gamma(patterns.weights))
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


def sample_from(
    patterns: Patterns,
    starts: list[Draw],
    regressors: Regressors | None = None,
    *,
    alpha: float,
    eta: float,
    seed: int,
    settings: Sampling,
    prior: Prior = "paper",
) -> Samples:
    """Label-matched draws from the starts that `disperse` gives."""
    from surveytopics.models.mou import mixture_of_unigrams, prevalence_start

    def expectation(draw: Draw) -> Expectation:
        return pooled_expectation(patterns, draw["topic_shares"], draw["word_probabilities"])

    topics, rng = len(starts[0]["topic_shares"]), np.random.default_rng(seed)
    word_counts = expectation(starts[0]).word_counts
    is_sparse = regressors is not None and not _is_well_filled(patterns, regressors, starts[0]["topic_shares"])
    if is_sparse and prior != "weak":
        settings = replace(settings, target_accept=settings.target_accept or 0.995)
    elif not is_sparse and min(alpha, eta) >= 1 and word_counts.size >= MANY_COORDINATES:
        # Rejections then come from many small errors in nearly normal coordinates, so bolder steps are safe.
        target_accept = settings.target_accept or (0.7 if regressors is None else 0.8)
        settings = replace(settings, target_accept=target_accept, max_depth=settings.max_depth or 5)
    tokens = word_counts.sum(axis=1)
    model = mixture_of_unigrams(patterns, topics, regressors, alpha=alpha, eta=eta, prior=prior, tokens=tokens)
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


def _summarise(samples: Samples, modes: Modes, prior: Prior) -> Posterior:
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
        samples.divergences,
        modes.rivals,
        [] if spreads is None or "topic" in spreads.dims else [spreads.values],
    )
    mean, lower, upper = np.array(summaries).swapaxes(0, 1)
    return Posterior(samples.draws, mean, lower, upper, samples.seconds, convergence)


def _watched(posterior: "xr.Dataset", place: int, leading_words: np.ndarray, prior: Prior) -> list[np.ndarray]:
    """A topic's share, and unless the topic is nearly empty, its leading words and its effects."""
    topic = posterior.isel(topic=[place])
    shares = topic["topic_shares"].values
    if shares.mean() < SMALL_TOPIC:
        return [shares]
    is_reference = place == 0 and prior != "weak"
    names = [name for name in ("fixed_effects", "random_effects") if name in topic and not is_reference]
    return [shares, leading_words, *(topic[name].values[..., 0] for name in names)]
