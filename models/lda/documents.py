"""What the stages of a fit share: the weighted documents, and the updates of alpha and phi."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma

from surveytopics.models.lda import as_counts
from surveytopics.preprocess.errors import InputError

ALPHA_RANGE = (1e-4, 1e3)
_SHORT_DOCUMENT = 20


@dataclass(frozen=True, eq=False)
class Documents:
    """Documents that have words, and their weights."""

    counts: csr_array
    weights: np.ndarray
    repeats: np.ndarray  # how many identical documents each row stands for

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @cached_property
    def short(self) -> bool:
        """Whether documents have so few tokens that the topics are in doubt, and sampling mixes slowly."""
        return bool(np.average(self.lengths, weights=self.weights) < _SHORT_DOCUMENT)

    @cached_property
    def weight_by_length(self) -> tuple[np.ndarray, np.ndarray]:
        weights = np.bincount(self.lengths.astype(np.int64), self.weights)
        return np.flatnonzero(weights), weights[weights > 0]

    def sample(self, fraction: float, rng: np.random.Generator) -> "Documents":
        """A priority sample, which keeps weighted totals in proportion."""
        size = int(np.ceil(fraction * len(self.weights)))
        if size >= len(self.weights):
            return self
        priority = self.weights / (1 - rng.random(len(self.weights)))
        threshold = np.partition(priority, -size - 1)[-size - 1]
        kept = priority > threshold
        weights = np.maximum(self.weights[kept], threshold) / max(threshold, 1)
        return Documents(self.counts[kept], weights, self.repeats[kept] * np.minimum(weights / self.weights[kept], 1))


def usable_documents(counts: csr_array, weights: np.ndarray) -> Documents:
    """The documents that say something about the topics."""
    counts, weights = as_counts(counts), np.asarray(weights, dtype=np.float64)
    if weights.shape != counts.shape[:1] or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("LDA needs one finite weight of 0 or more for each document.")
    if not (np.isfinite(counts.data) & (counts.data > 0) & (counts.data == np.floor(counts.data))).all():
        raise InputError("LDA needs counts of words, which are whole numbers of 0 or more.")
    usable = (weights > 0) & (np.diff(counts.indptr) > 0)
    if not usable.any():
        raise InputError("No answer with a positive weight has any words left, so there are no topics to find.")
    return Documents(counts[usable], weights[usable], np.ones(usable.sum()))


def best_alpha(tables: np.ndarray, alpha: np.ndarray, documents: Documents) -> np.ndarray:
    """The M-step for alpha: Minka's fixed point, iterated with the expected `tables` held."""
    lengths, weights = documents.weight_by_length
    total, all_tables = alpha.sum(), tables.sum()
    for _ in range(5):
        total = all_tables / (weights * (digamma(total + lengths) - digamma(total))).sum()
    return np.clip(tables * (total / all_tables), *ALPHA_RANGE)


def smooth_and_order(
    word_counts: np.ndarray, alpha: np.ndarray, eta: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The posterior mean of phi given `word_counts` (words, topics), alpha and the tokens, largest topic first."""
    tokens = word_counts.sum(axis=0)
    order = np.argsort(-tokens, kind="stable")
    smoothed = word_counts.T[order] + eta
    return smoothed / smoothed.sum(axis=1, keepdims=True), alpha[order], tokens[order]
