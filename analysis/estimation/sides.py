"""The share who praise each subject, or who complain of it. Neither may exceed the share who mention it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from surveytopics.analysis.estimation.check import Check
from surveytopics.analysis.estimation.corrected_measures import CorrectedMentions
from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.hierarchy import Group
from surveytopics.analysis.estimation.measures import Measure, Mentions
from surveytopics.analysis.estimation.reconciling import averaging_to


@dataclass(frozen=True, eq=False)
class _BelowMentions(Measure):
    side: str = field(kw_only=True)
    ceiling: Any = field(kw_only=True)  # the same measure of the mentions

    @property
    def name(self) -> str:
        return self.side

    def summed(self, parts: Mapping[str, Sequence[int]]) -> Self:
        return replace(super().summed(parts), ceiling=self.ceiling.summed(parts))  # type: ignore[return-value,safe-super,call-arg]

    def model_estimates(self, groups: Sequence[Group], *, small_area: bool) -> list[Estimate]:
        own = super().model_estimates(groups, small_area=small_area)  # type: ignore[safe-super]
        pairs = zip(own, self.ceiling.model_estimates(groups, small_area=small_area), strict=True)
        return [replace(each, shares=np.minimum(each.shares, most.shares)) for each, most in pairs]


@dataclass(frozen=True, eq=False)
class Side(_BelowMentions, Mentions):
    """Counted."""


@dataclass(frozen=True, eq=False)
class CorrectedSide(_BelowMentions, CorrectedMentions):
    """It is corrected as a code of its own would be, and is then moved below the corrected mentions if it must be."""

    @classmethod
    def below(cls, ceiling: CorrectedMentions, counted: Side, check: Check) -> Self:
        own = CorrectedMentions.of(counted, check, ceiling.parts[1:])
        return cls(own.base, own.keys, counted, check, own.codes, own.parts, side=counted.side, ceiling=ceiling)

    def _shares(self, weights: np.ndarray, group_of_answer: np.ndarray) -> np.ndarray:
        """Within what the codes and nets leave possible, so that a sum has the share of the net that it spells out."""
        everyone, family = np.zeros_like(group_of_answer), self.check.family
        own, most = super()._shares(weights, group_of_answer), self._ceiling._shares(weights, group_of_answer)
        overall = self._of_family(weights, everyone)
        if len(own) == 1:
            return np.minimum(own.clip(*family.bounds(overall, self._unions)), most)
        low, high = np.minimum(family.bounds(self._of_family(weights, group_of_answer, overall), self._unions), most)
        return averaging_to(self._shares(weights, everyone), own, low, high, _sizes(weights, group_of_answer))

    def _of_family(self, weights: np.ndarray, groups: np.ndarray, overall: np.ndarray | None = None) -> np.ndarray:
        """The shares of each code, each net and any code. Those of groups average to the `overall` ones."""
        own, most = (measure._shares(weights, groups) for measure in self._families)
        family = self.check.family
        if overall is None:
            return np.minimum(family.of_everyone(np.minimum(own, most), 0 * own, most), most)
        sizes, codes = _sizes(weights, groups), slice(len(family.nets))
        own = family.of_groups(own, 0 * own, most, sizes, overall)
        # Under these ceilings a union that was settled first can leave its codes too little room, and then gives way.
        own[:, codes] = averaging_to(overall[:, codes], own[:, codes], 0 * own[:, codes], most[:, codes], sizes)
        largest = np.column_stack([own[:, codes][:, part].max(axis=1) for part in family.parts.T])
        return averaging_to(overall, own, largest, np.minimum(own[:, codes] @ family.parts, most), sizes)

    @cached_property
    def _ceiling(self) -> CorrectedMentions:
        return CorrectedMentions.of(self, self.ceiling.check, self._unions)

    @cached_property
    def _families(self) -> list[CorrectedMentions]:
        return [CorrectedMentions.of(self, check, check.family.parts) for check in (self.check, self.ceiling.check)]


def _sizes(weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.bincount(groups, weights) / weights.sum()
