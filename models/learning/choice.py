"""Which answers a person should code next: those that are like the most answers of which the coder is unsure."""

import heapq
from dataclasses import dataclass
from typing import Self

import numpy as np

from surveytopics.models.learning.features import Points
from surveytopics.models.learning.ridge import OWN_PART

_EVENING = 0.5


def sample_by_size(keys: np.ndarray, respondents: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """At most `most` answers, and how many respondents each stands for.

    This is priority sampling (Duffield, Lund and Thorup, 2007), with each text's hash as its random number.
    """
    if len(keys) <= most:
        return np.arange(len(keys)), respondents.astype(float)
    priority = respondents / ((keys + 0.5) / 2.0**64)
    order = np.argsort(-priority, kind="stable")
    chosen = np.sort(order[:most])
    return chosen, np.maximum(respondents[chosen], priority[order[most]])


@dataclass(frozen=True, eq=False)
class Candidates:
    """Answers to choose from. Their likeness to each other is the costly part, and holds whatever is coded."""

    points: Points
    cosines: np.ndarray

    @classmethod
    def of(cls, points: Points) -> Self:
        return cls(points, _cosines(points, points))

    def choose(self, size: int, uncertainty: np.ndarray, coded: Points, offered: np.ndarray) -> np.ndarray:
        """Up to `size` of those `offered`, the most useful first.

        Each in turn adds most to the sum over candidates of uncertainty times the cosine with the nearest coded answer.
        """
        nearest, uncertainty = _cosines(self.points, coded).max(axis=1, initial=0), uncertainty.astype(np.float32)
        gains = np.maximum(self.cosines - nearest, 0) @ uncertainty
        queue, chosen = sorted((-gains[place], place) for place in np.flatnonzero(offered).tolist()), list[int]()
        while queue and len(chosen) < size:
            _, place = heapq.heappop(queue)
            gain = np.maximum(self.cosines[place] - nearest, 0) @ uncertainty
            # Gains only fall, so one that still beats the others' last gains is the best.
            if queue and gain < -queue[0][0]:
                heapq.heappush(queue, (-gain, place))
            else:
                chosen.append(place)
                nearest = np.maximum(nearest, self.cosines[place])
        return np.array(chosen, int)


def uncertainty(probabilities: np.ndarray, taught: int, chosen: int) -> np.ndarray:
    """The summed variance of each answer's codes, evened out as far as the batch will outweigh what was taught."""
    variances = (probabilities * (1 - probabilities)).sum(axis=1)
    return variances + _EVENING * variances.sum() / max(len(variances), 1) * chosen / (taught + chosen)


def _cosines(points: Points, others: Points) -> np.ndarray:
    """A text teaches less about another question's answers, as in the kernel."""
    cosines = points.inner(others) / points.norms()[:, None] / others.norms()
    return np.divide(cosines, 1 + OWN_PART, out=cosines, where=points.questions[:, None] != others.questions)
