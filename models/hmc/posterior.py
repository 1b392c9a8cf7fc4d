"""Sample the paper's model until it converges: unrestricted if it can, and otherwise within one mode.

On real answers the posterior has countless modes. A long answer with a large weight pulls any topic towards its own
words, and then stays there. The restriction bars each answer from the topics that are improbable for it at the
mode, so it hardly changes the density inside that mode.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from surveytopics.models.hmc.chain import SamplingProblem, disperse
from surveytopics.models.hmc.run import ChainRun
from surveytopics.models.hmc.transition import STATISTICS, Block
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.em import Mode, pooled_expectation
from surveytopics.models.mixture.kernel import expect
from surveytopics.models.mixture.mode_search import Modes
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.nuts.convergence import SMALLEST_ESS, Convergence, diagnose
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.models.priors import Priors

if TYPE_CHECKING:
    import xarray as xr

# A topic is barred if its probability is under the cutoff. Loosening that by half multiplies its logarithm by 1.5.
LOOSENING = 1.5
CUTOFFS = (0.001, 0.01, 0.046)
MOST_THINNING = 16
LEADING_WORDS = 5
SMALL_TOPIC = 0.01
STORED_WORD_PROBABILITIES = 8_000_000


@dataclass(frozen=True, eq=False)
class Posterior:
    """Topics are numbered from 1 by falling share, and effects are relative to topic 1."""

    draws: "xr.DataTree"  # posterior, sample_stats, and words, which has the word probabilities of some of the draws
    word_probabilities: np.ndarray  # (topics, words), the posterior mean
    word_bounds: np.ndarray  # (2, topics, words), the central 95%
    seconds: dict[str, float]
    convergence: Convergence


def sample_paper(
    patterns: Patterns,
    modes: Modes,
    regressors: Regressors | None,
    priors: Priors,
    settings: Sampling,
    seed: int,
    words: Sequence[str] | None = None,
) -> Posterior:
    """Sample the pseudo-posterior around the highest of the `modes`, with the loosest restriction that converges."""
    # The largest topic goes last, as the effects' reference, since every group should have it.
    rising = np.argsort(modes.best.shares, kind="stable")
    mode, priors = modes.best.reorder(rising), replace(priors, alpha=tuple(np.full(len(rising), priors.alpha)[rising]))
    sampler = _Sampler(SamplingProblem(patterns, regressors, priors), mode, settings, seed, {})
    cutoffs, looser = (0.0, *CUTOFFS) if settings.restrict else (0.0,), None
    for cutoff in cutoffs:
        run, convergence = sampler.converge(cutoff, persist=cutoff == cutoffs[-1])
        if cutoff == cutoffs[-1] or not _needs_restricting(convergence, settings):
            break
        looser = run.draws.shares if cutoff else None
    draws = run.draws
    if cutoff:
        looser = sampler.begin(cutoff**LOOSENING).draws.shares if looser is None else looser
        convergence = _with_restriction(convergence, cutoff, run, looser)

    order = _by_falling_share(draws)
    summaries = [_summary(draws.phi[:, :, topic]) for topic in order]
    mean, *bounds = np.array(summaries).swapaxes(0, 1)
    convergence = replace(convergence, remedy=_remedy(convergence, settings), transitions=run.transitions)
    return Posterior(_tree(run, order, words), mean, np.array(bounds), sampler.seconds, convergence)


@dataclass(frozen=True, eq=False)
class _Sampler:
    problem: SamplingProblem
    mode: Mode
    settings: Sampling
    seed: int
    seconds: dict[str, float]

    def begin(self, cutoff: float) -> ChainRun:
        problem, rng = self.problem, np.random.default_rng(self.seed)
        if cutoff:
            chances = pooled_expectation(problem.patterns, self.mode.shares, self.mode.word_probabilities)
            best = chances.responsibilities.max(axis=1, keepdims=True)
            problem = replace(problem, allowed=chances.responsibilities >= np.minimum(cutoff, best))
        with self._timed("compile"):
            starts = [disperse(problem, self.mode, rng) for _ in range(self.settings.chains)]
            run = ChainRun(problem, starts, self.settings, self.seed)
        with self._timed("sampling"):
            run.begin()
        return run

    def converge(self, cutoff: float, *, persist: bool) -> tuple[ChainRun, Convergence]:
        """Run on until the checks pass. Unless told to `persist`, give up once the cap looks too near for that."""
        run = self.begin(cutoff)
        while True:
            with self._timed("diagnostics"):
                convergence = _diagnose(run)
            is_promising = convergence.min_ess * MOST_THINNING / run.thinning >= 1.5 * SMALLEST_ESS
            may_go_on = self.settings.draws is None and run.thinning < MOST_THINNING and (persist or is_promising)
            if convergence.mixed or not may_go_on:
                return run, convergence
            with self._timed("sampling"):
                run.double()

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0.0) + time.perf_counter() - began


def _needs_restricting(convergence: Convergence, settings: Sampling) -> bool:
    """Chains of a given length may fail only by being short, which a restriction would not cure."""
    if settings.draws is None:
        return not convergence.mixed
    return not convergence.mixed and convergence.min_ess < 0.1 * settings.chains * settings.draws


def _remedy(convergence: Convergence, settings: Sampling) -> str:
    if not settings.restrict and _needs_restricting(convergence, settings):
        return "restriction"
    return "" if settings.draws is None else "running on"


def _by_falling_share(draws: Block) -> np.ndarray:
    return np.argsort(-draws.shares.mean(axis=(0, 1)), kind="stable")


def _diagnose(run: ChainRun) -> Convergence:
    """Of each topic: its share, and unless it is nearly empty, its leading words and its effects."""
    draws, watched = run.draws, {}
    order = _by_falling_share(draws)
    for number, topic in enumerate(order, 1):
        watched[number] = [draws.shares[..., [topic]]] if len(order) > 1 else []
        if draws.shares[..., topic].mean() >= SMALL_TOPIC:
            phi = draws.phi[:, :, topic]
            if phi.shape[-1] > 1:
                watched[number].append(phi[..., np.argsort(-phi.mean(axis=(0, 1)))[:LEADING_WORDS]])
            if run.problem.regressors is not None and number > 1:
                watched[number].append(draws.effects[..., topic] - draws.effects[..., order[0]])
    spreads = [draws.variances.max(axis=-1)] if draws.variances.size else []
    divergences = int(draws.statistics[..., STATISTICS.index("divergences")].sum())
    convergence = diagnose(watched, divergences, spreads=spreads)
    # One topic of one word leaves nothing uncertain, and so nothing to watch.
    return convergence if any(watched.values()) else replace(convergence, min_ess=float(draws.shares.size))


def _with_restriction(convergence: Convergence, cutoff: float, run: ChainRun, looser: np.ndarray) -> Convergence:
    """Add how often the restriction binds, and how the shares' draws differ under the `looser` one."""
    draws, patterns, regressors, allowed = run.draws, run.problem.patterns, run.problem.regressors, run.problem.allowed
    assert allowed is not None
    barred = []
    for chain, phi in enumerate(draws.phi):
        for place in range(0, len(phi), -(-len(phi) // 5)):
            draw = chain, place * run.word_stride
            theta = draws.shares[draw][None] if regressors is None else regressors.shares(draws.effects[draw])
            chances = expect(patterns.counts, patterns.weights, phi[place], theta, patterns.cells).responsibilities
            barred.append(np.average((chances * ~allowed).sum(axis=1), weights=patterns.weights))
    large = draws.shares.mean(axis=(0, 1)) >= min(SMALL_TOPIC, draws.shares.mean())
    ours, theirs = (shares[..., large].reshape(-1, large.sum()) for shares in (draws.shares, looser))
    changes = theirs.std(axis=0) / ours.std(axis=0) - 1
    return replace(
        convergence,
        cutoff=cutoff,
        binding=float(np.mean(barred)),
        loosened_sd_change=float(changes[np.abs(changes).argmax()]),
        loosened_share_change=float(np.abs(theirs.mean(axis=0) - ours.mean(axis=0)).max()),
    )


def _summary(phi: np.ndarray) -> tuple[np.ndarray, ...]:
    """One topic's mean, and its central 95%."""
    by_word = np.sort(phi.reshape(-1, phi.shape[-1]).T, axis=1)
    mean = by_word.mean(axis=1, dtype=np.float64)
    return mean / mean.sum(), *np.quantile(by_word, [0.025, 0.975], axis=1)


def _tree(run: ChainRun, order: np.ndarray, words: Sequence[str] | None) -> "xr.DataTree":
    from arviz_base import from_dict

    draws, regressors = run.draws, run.problem.regressors
    posterior = {"topic_shares": draws.shares[..., order]}
    coords: dict[str, Any] = {"topic": list(range(1, len(order) + 1))}
    dims = {"topic_shares": ["topic"], "fixed_effects": ["term", "topic"], "random_effects": ["level", "topic"]}
    labels: dict[str, list] = {}
    if regressors is not None:
        effects, terms = draws.effects[..., order] - draws.effects[..., order[:1]], len(regressors.terms)
        posterior["fixed_effects"], labels["term"] = effects[:, :, :terms], list(regressors.terms)
    if regressors is not None and regressors.factors:
        labels |= {"level": list(regressors.levels), "factor": list(regressors.factors)}
        posterior["random_effects"], sds = effects[:, :, terms:], np.sqrt(draws.variances[..., order])
        per_topic = run.problem.priors.variance_per_topic
        posterior["random_sd"] = sds if per_topic else sds.max(axis=-1)
        dims["random_sd"] = ["factor", "topic"] if per_topic else ["factor"]
    statistics = dict(zip(STATISTICS, np.moveaxis(draws.statistics, -1, 0), strict=True))
    statistics["diverging"] = statistics.pop("divergences") > 0
    tree = from_dict({"posterior": posterior, "sample_stats": statistics}, coords=coords | labels, dims=dims)

    stride = -(-draws.phi.size // STORED_WORD_PROBABILITIES)
    phi = draws.phi[:, ::stride][:, :, order]
    numbers = np.arange(phi.shape[1]) * stride * run.word_stride
    coords |= {"draw": numbers, "word": list(range(phi.shape[-1]) if words is None else words)}
    tree["words"] = from_dict(
        {"words": {"word_probabilities": phi}},
        coords=coords,
        dims={"word_probabilities": ["topic", "word"]},
    )["words"]
    return tree
