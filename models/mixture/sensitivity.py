"""How each answer's weight moves the estimated word distributions, and through them any other estimate.

At EM's fixed point every parameter is a ratio of expected counts t, so d log p = dt / t less its distribution's mean,
and dt = S' dw + C d log p. Here S holds each answer's expected counts, and C is the covariance of the counts given the
words (Louis, 1982). The smallest counts of each distribution move as one, which keeps the system small.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csr_array

from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.mixture.word_model import Banded, OwnColumns, WordModel, band, expect_banded, word_chances
from surveytopics.models.parallel import in_threads

_FREE_COUNTS = 700
_NEGLIGIBLE = 1e-3  # a topic with a smaller probability is ruled out for that answer
_CHUNK = 25_000
_KEPT_PATTERNS = 30_000  # a gradient is a mean over answers, and this many give it to about 1%
_MOST_MISSING = 0.99  # the largest fraction of information that may be missing in any direction


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """A pair is a pattern and one of its plausible topics. A very large survey keeps only a sample of the pairs.

    That leaves a small group few of them, but next to its own sampling error the words' hardly counts.
    """

    pair_starts: np.ndarray  # (patterns + 1,)
    pair_topics: np.ndarray
    pair_counts: csr_array  # (pairs, counts), expected counts if the pattern has that topic
    expansions: np.ndarray  # (patterns,), what a kept pattern stands for; 0 for the others
    expected_counts: csr_array  # (patterns, counts), S
    response: np.ndarray  # (counts, counts), from a direct change of t to the change of log p
    topics: int

    def influence(
        self, patterns: np.ndarray, weights: np.ndarray, posterior: np.ndarray, cells: np.ndarray, effects: np.ndarray
    ) -> np.ndarray:
        """(patterns, estimates): the derivative by each pattern's weight, through the word distributions alone.

        Row d has that pattern and weight, and the topic probabilities `posterior[d]`. The estimates respond to those by
        `effects[cells[d]]`, (topics, estimates).
        """
        kept = np.flatnonzero(self.expansions[patterns])
        starts = self.pair_starts[patterns[kept]]
        sizes = self.pair_starts[patterns[kept] + 1] - starts
        place = np.repeat(np.arange(len(kept)), sizes)
        pairs = starts[place] + np.arange(len(place)) - (np.cumsum(sizes) - sizes)[place]
        rows, topics = kept[place], self.pair_topics[pairs]

        # Each pair's counts, times its effect less its row's mean effect. Summing first spares a table for the pairs.
        counts = self.pair_counts[pairs]
        parts = weights[rows] * posterior[rows, topics] * self.expansions[patterns[rows]]

        def through(values: np.ndarray, value_of_pair: np.ndarray) -> np.ndarray:
            summing = csr_array((parts, value_of_pair, np.arange(len(parts) + 1)), (len(parts), len(values))).T
            return (summing.tocsr() @ counts).T @ values

        gradient = through(effects.reshape(-1, effects.shape[2]), cells[rows] * self.topics + topics)
        gradient -= through(mean_effects(posterior[kept], cells[kept], effects), place)
        gradient[: self.topics] = 0  # the pooled shares act only through the words
        return self.expected_counts @ (self.response @ gradient)


def mean_effects(posterior: np.ndarray, cells: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Each row's `posterior[d] @ effects[cells[d]]`, without a table of effects for each row."""
    rows, topics = posterior.shape
    columns = (cells[:, None] * topics + np.arange(topics)).ravel()
    spread = csr_array((posterior.ravel(), columns, topics * np.arange(rows + 1)), (rows, len(effects) * topics))
    return spread @ effects.reshape(-1, effects.shape[2])


def word_sensitivity(
    model: WordModel, patterns: Patterns, shares: np.ndarray, log_offsets: np.ndarray | None = None
) -> Sensitivity:
    banded = band(patterns.counts, model.term_of_word, len(model.background_rates))
    expected = expect_banded(model, banded, patterns.weights, shares, log_offsets)
    tokens, covariance, totals, groups = _token_counts(model, banded, expected.word_counts)
    topics, columns = expected.word_counts.shape
    totals[:topics] = expected.cell_counts.sum(axis=0) + model.share_prior
    expansions = patterns.sample_weights(_KEPT_PATTERNS, 0.5) / patterns.weights

    def chunk(first: int) -> tuple[np.ndarray, np.ndarray, csr_array, csr_array, np.ndarray]:
        """The kept pairs' patterns, topics and counts; the rows of S; and their part of C."""
        posterior, weights = expected.responsibilities[first : first + _CHUNK], patterns.weights[first : first + _CHUNK]
        rows, topic = np.nonzero(posterior > _NEGLIGIBLE)
        chances = posterior[rows, topic]
        chances /= np.bincount(rows, chances)[rows]
        words = banded.counts[first + rows]
        shifted = words.indices + np.repeat(topic, np.diff(words.indptr)) * columns
        counts = csr_array((words.data, shifted, words.indptr), (len(topic), topics * columns)) @ tokens
        counts = counts + sparse.eye_array(len(totals), format="csr")[topic]
        means = csr_array((chances, (rows, np.arange(len(rows)))), (len(weights), len(rows))) @ counts
        # Only an answer with several plausible topics adds to the covariance.
        uncertain, mixed, kept = (
            chances < 1,
            np.bincount(rows, minlength=len(weights)) > 1,
            expansions[first + rows] > 0,
        )
        spread = _gram(counts[uncertain], (weights[rows] * chances)[uncertain]) - _gram(means[mixed], weights[mixed])
        return first + rows[kept], topic[kept], counts[kept], means, spread

    rows, pair_topics, counts, means, spreads = zip(*in_threads(chunk, range(0, len(expansions), _CHUNK)), strict=True)
    return Sensitivity(
        np.searchsorted(np.concatenate(rows), np.arange(len(expansions) + 1)),
        np.concatenate(pair_topics),
        sparse.vstack(counts, format="csr"),
        expansions,
        sparse.vstack(means, format="csr"),
        _response(sum(spreads, covariance), totals, groups),
        topics,
    )


def _gram(rows: csr_array, weights: np.ndarray) -> np.ndarray:
    return (rows.T.tocsr() @ (sparse.diags_array(weights) @ rows)).toarray()


def _token_counts(
    model: WordModel, banded: Banded, word_counts: np.ndarray
) -> tuple[csr_array, np.ndarray, np.ndarray, np.ndarray]:
    """The counts that one token adds, for each topic and column; the covariance from a token's unknown source;
    and each count's total and distribution. The first counts are the topics' own."""
    topics, terms = model.own.shape
    own, is_own = OwnColumns.of(model, banded), np.zeros(word_counts.size)
    is_own[own.topics * len(banded.terms) + own.columns] = word_chances(model, banded, own)[1]
    topic, column = np.divmod(np.arange(is_own.size), len(banded.terms))

    # Distributions: each topic's own words, then the background.
    prior = np.vstack([model.own_prior, model.eta * (model.background > 0)]).ravel()
    own_cells, background_cells = topic * terms + banded.terms[column], topics * terms + banded.terms[column]
    uses = word_counts.ravel()
    cell_totals = np.bincount(own_cells, uses * is_own, prior.size) + prior
    cell_totals += np.bincount(background_cells, uses * (1 - is_own), prior.size)
    ranked = cell_totals.copy()
    ranked[topics * terms :][model.is_anchor] = 0
    free = np.argsort(-ranked, kind="stable")[: min(_FREE_COUNTS, (ranked > 0).sum())]
    distribution = np.repeat(np.arange(topics + 1), terms)
    count_of_cell = topics + distribution
    count_of_cell[topics * terms :][model.is_anchor] = 2 * topics + 1
    count_of_cell[free] = 2 * topics + 2 + np.arange(len(free))
    first_rate = 2 * topics + 2 + len(free)
    size = first_rate + 2 * len(model.background_rates)
    groups = np.concatenate(
        [
            np.full(topics, -1),
            np.arange(topics + 1),
            [topics],
            distribution[free],
            topics + 1 + np.arange(size - first_rate) // 2,
        ]
    )

    def indicator(counts: np.ndarray, rate_side: int) -> csr_array:
        bands = banded.bands[column]
        values = np.column_stack(
            [np.ones(len(counts)), model.estimated_rates[bands] & (topic >= model.has_other)]
        ).ravel()
        positions = np.column_stack([counts, first_rate + 2 * bands + rate_side]).ravel()
        return csr_array((values, positions, 2 * np.arange(len(counts) + 1)), (len(counts), size))

    as_own, as_background = indicator(count_of_cell[own_cells], 0), indicator(count_of_cell[background_cells], 1)
    tokens = sparse.diags_array(is_own) @ as_own + sparse.diags_array(1 - is_own) @ as_background
    tokens.data[tokens.data < _NEGLIGIBLE] = 0
    tokens.eliminate_zeros()
    totals = np.bincount(count_of_cell, cell_totals, size)
    totals[first_rate:] = (uses @ tokens)[first_rate:] + model.eta
    return tokens.tocsr(), _gram(as_own - as_background, uses * is_own * (1 - is_own)), totals, groups


def _response(covariance: np.ndarray, totals: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Solve for d log p, in units in which complete data would have an information of 1."""
    roots = np.sqrt(np.maximum(totals, 1e-12))
    # Each distribution sums to 1, so one direction in each is projected out.
    normals = (groups[:, None] == np.unique(groups)) * roots[:, None]
    normals /= np.linalg.norm(normals, axis=0)

    def projected(matrix: np.ndarray) -> np.ndarray:
        matrix = matrix - normals @ (normals.T @ matrix)
        return matrix - (matrix @ normals) @ normals.T

    missing, identity = projected(covariance / np.outer(roots, roots)), np.eye(len(roots))
    try:
        linalg.cholesky(_MOST_MISSING * identity - missing, check_finite=False)
        inverse = linalg.inv(identity - missing, check_finite=False, assume_a="pos")
    except linalg.LinAlgError:
        fractions, directions = linalg.eigh(missing, check_finite=False, driver="evd")
        inverse = directions / (1 - np.minimum(fractions, _MOST_MISSING)) @ directions.T
    return projected(inverse) / np.outer(roots, roots)
