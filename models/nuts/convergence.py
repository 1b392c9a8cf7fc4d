"""Whether the draws can be trusted, in numbers and in plain words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

LARGEST_R_HAT = 1.05
SMALLEST_ESS = 400
LARGE_SD_CHANGE = 0.1
STEADY = 7 / 8  # a topic returns if this share of the independent searches find it

_READ = "Read some of each topic's answers before you name it."
_REMEDIES = {
    "more draws": "Take more draws.",
    "running on": "Leave the number of draws unset, and the chains will run on by themselves.",
    "restriction": "The posterior seems to have several modes, so let the fit keep to one, as it does by default.",
    "": "They ran as long as they may, so fit fewer topics or covariates.",
}


@dataclass(frozen=True)
class Convergence:
    max_r_hat: float
    min_ess: float  # the smaller of bulk and tail
    divergences: int
    unsettled_topics: tuple[int, ...]  # by number: those on which the chains disagree
    remedy: str = "more draws"  # for chains that have not mixed; empty if they ran on to the cap
    transitions: int | None = None  # of each chain after warm-up, if the chains could run on
    cutoff: float = 0.0  # answers were barred from the topics under this probability at the mode
    binding: float = 0.0  # the share of the answers that the draws would have given to barred topics
    loosened_sd_change: float = 0.0  # with that loosened by half: the largest relative change in a share's sd
    loosened_share_change: float = 0.0  # and the largest change in a share's mean

    @property
    def mixed(self) -> bool:
        return self.max_r_hat <= LARGEST_R_HAT and self.min_ess >= SMALLEST_ESS

    @property
    def converged(self) -> bool:
        return self.mixed and not self.divergences

    def renumbered(self, old_numbers: np.ndarray) -> "Convergence":
        """`old_numbers` lists the topics' present numbers in their new order."""
        unsettled = np.sort(old_numbers)[np.isin(old_numbers, self.unsettled_topics)]
        return replace(self, unsettled_topics=tuple(unsettled.tolist()))

    @property
    def verdict(self) -> str:
        """What may be published, and what to do."""
        r_hat, ess, remedy = self.max_r_hat, self.min_ess, _REMEDIES[self.remedy]
        if r_hat > LARGEST_R_HAT:
            subject = _topics(self.unsettled_topics) if self.unsettled_topics else "the spread of the random effects"
            return f"Do not publish this fit: the chains disagree about {subject} (R-hat up to {r_hat:.2f}). {remedy}"
        if ess < SMALLEST_ESS:
            return f"Do not publish this fit: it rests on only {ess:.0f} effective draws, not {SMALLEST_ESS}. {remedy}"
        if self.divergences:
            return (
                f"Do not publish this fit: the sampler diverged in {self.divergences} of its iterations, so it may "
                "have missed part of the posterior. Raise target_accept."
            )
        return (
            f"The chains agree (R-hat up to {r_hat:.2f}, at least {ess:.0f} effective draws), so the shares may be "
            f"published. {_READ}"
        )


def returning_advice(returns: Sequence[float]) -> str:
    """The verdict on a fit that passes its other checks, from the share of the searches that found each topic."""
    steady = [number for number, part in enumerate(returns, 1) if part >= STEADY]
    others = [number for number, part in enumerate(returns, 1) if part < STEADY]
    if not others:
        return f"Every topic returns in independent searches, so you may publish their shares. {_READ}"
    if not steady:
        return (
            "No topic returns reliably in independent searches, so do not publish these shares. Fit fewer topics, or "
            "use the default method."
        )
    advice = "call it a remainder" if len(others) == 1 else "report them only as one remainder"
    return (
        f"You may publish the {'shares' if steady[1:] else 'share'} of {_topics(steady)}, which independent searches "
        f"find again. They do not reliably find {_topics(others)}, so {advice}, or fit fewer topics."
    )


def _topics(numbers: Sequence[int]) -> str:
    *first, last = map(str, numbers)
    return f"topics {', '.join(first)} and {last}" if first else f"topic {last}"


def diagnose(
    by_topic: Mapping[int, Sequence[np.ndarray]], divergences: int, spreads: Sequence[np.ndarray] = ()
) -> Convergence:
    """Judge label-matched draws, each (chain, draw, quantity), of each numbered topic and of the random effects' sd."""
    checks = {topic: _worst([_check(draws) for draws in arrays]) for topic, arrays in by_topic.items()}
    r_hat, ess = _worst([*checks.values(), *map(_check, spreads)])
    unsettled = tuple(topic for topic, (value, _) in checks.items() if value > LARGEST_R_HAT)
    return Convergence(r_hat, ess, divergences, unsettled)


def _worst(checks: list[tuple[float, float]]) -> tuple[float, float]:
    return max((r_hat for r_hat, _ in checks), default=1.0), min((ess for _, ess in checks), default=np.inf)


def _check(draws: np.ndarray) -> tuple[float, float]:
    """The worst rank-normalised split R-hat and effective sample size (Vehtari and others, 2021)."""
    from arviz_stats.base import array_stats

    if not np.ptp(draws, axis=1).all():
        return np.inf, 0.0  # a chain that never moved
    if len(draws) == 1:
        draws = draws[0, : draws.shape[1] // 2 * 2].reshape(2, -1, draws.shape[2])
    axes = {"chain_axis": 0, "draw_axis": 1}
    sizes = array_stats.ess(draws, **axes), array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes)
    return float(np.nan_to_num(np.max(array_stats.rhat(draws, **axes)), nan=np.inf)), float(np.min(sizes))
