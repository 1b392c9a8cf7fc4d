"""A coder's evidence under a frame whose codes divide or unite its topics. No other topic's share moves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.evidence import Evidence, Sample

UNDECIDED = -1


@dataclass(frozen=True, eq=False)
class Regrouped(Evidence):
    """A topic's share goes to the codes in proportion to its chances among the answers that lead to each."""

    inner: Evidence
    heirs: np.ndarray  # boolean (inner topics, topics): those that share a topic's chance where it is undecided
    moved: np.ndarray  # the inner topics that do not go to one heir in every answer
    leads: np.ndarray  # (answers, moved): the topic that each goes to, or UNDECIDED

    def probabilities(self, prior: np.ndarray | None = None) -> np.ndarray:
        """A union takes its parts' largest chance, and not their sum, so that no answer changes its main topic."""
        inner = self.inner.probabilities()
        chances, answers = np.zeros((len(inner), self.heirs.shape[1])), np.arange(len(inner))
        for topic, (own, heirs) in enumerate(zip(inner.T, self.heirs, strict=True)):
            if topic in self.moved:
                leads = self.leads[:, np.flatnonzero(self.moved == topic)[0]]
                cells = answers[leads != UNDECIDED], leads[leads != UNDECIDED]
                chances[cells] = np.maximum(chances[cells], own[leads != UNDECIDED])
                own = own * (leads == UNDECIDED)
            chances[:, heirs] = np.maximum(chances[:, heirs], own[:, None] / heirs.sum())
        return chances / chances.sum(axis=1, keepdims=True)

    def shares(self, sample: Sample, weights: np.ndarray) -> Estimate:
        whole, ratios = self.inner.shares(sample, weights), self.heirs / self.heirs.sum(axis=1, keepdims=True)
        changed = np.union1d(self.leads[self.leads != UNDECIDED], []).astype(int)
        residuals = np.zeros((len(weights), len(changed)))  # what each answer adds to the ratios' errors
        for topic, leads, chances in zip(self.moved, self.leads.T, self._moved_chances.T, strict=True):
            chances = chances * (leads != UNDECIDED)
            if (total := weights @ chances) > 0:
                ratios[topic] = np.bincount(leads.clip(0), weights * chances, ratios.shape[1]) / total
                scale = chances * whole.shares[topic] * weights.sum() / total
                residuals += scale[:, None] * ((leads[:, None] == changed) - ratios[topic, changed])
        estimate, further = whole.combine(ratios), sample.mean(residuals, weights).deviations
        estimate.deviations[: len(further), changed] += further
        return estimate

    @cached_property
    def _moved_chances(self) -> np.ndarray:
        return self.inner.probabilities()[:, self.moved]
