"""The anchored mixture of unigrams, fitted by weighted EM for given keywords.

A topic's own words are its keywords and the neutral words, and those of "other" are all but the anchors. Any word can
also come from the background, which explains the mention of a second topic.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.anchored.anchors import Keywords
from surveytopics.models.anchored.leeway import find_leeway, neutral_words
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.mixture.word_model import (
    LENGTH_BANDS,
    NEUTRAL,
    Banded,
    Eligibility,
    OwnColumns,
    WordModel,
    band,
    expect_banded,
    word_chances,
)

ETA = 0.1
_SHARE_PRIOR = 1e-6
# Above 1, an answer that names two topics leans to the rarer, which is the more informative of the two.
SPECIFICITY = 1.2

_PRIOR_RATES = np.array([0.001, 0.15, 0.3, 0.5, 0.7, 0.85])  # of the background, by length band; worth one word each
_HIGHEST_RATE = 0.99  # a leap of SQUAREM could pass 1
_OTHER_START = 0.3  # the part of a related word's uses that "other" starts with
_NEUTRAL_START = 0.1  # against a topic's keywords
_TOLERANCE = 1e-6  # on the shares, per cycle
_MOST_CYCLES = 100


@dataclass(frozen=True, eq=False)
class AnchoredFit:
    """Row and position 0 are "other"."""

    words: WordModel
    shares: np.ndarray
    converged: bool


@dataclass(frozen=True, eq=False)
class _AnchoredProblem:
    banded: Banded
    weights: np.ndarray
    start: WordModel

    @cached_property
    def own(self) -> OwnColumns:
        return OwnColumns.of(self.start, self.banded)

    @cached_property
    def eligibility(self) -> Eligibility:
        return Eligibility.of(self.start, self.banded)

    @cached_property
    def own_terms(self) -> np.ndarray:
        """The places in the flattened psi that can be above 0."""
        return np.flatnonzero(self.start.own)

    @cached_property
    def own_prior(self) -> np.ndarray:
        return self.start.own_prior.flat[self.own_terms]

    @cached_property
    def own_term_of_pair(self) -> np.ndarray:
        places = self.own.topics * self.start.own.shape[1] + self.banded.terms[self.own.columns]
        return np.searchsorted(self.own_terms, places)

    def step(self, point: np.ndarray) -> np.ndarray:
        """One EM step, on the parameters laid end to end."""
        (model, shares), banded, own = self.unpack(point), self.banded, self.own
        chances, own_parts = word_chances(model, banded, own)
        expected = expect_banded(
            model, banded, self.weights, shares, chances=chances, eligibility=self.eligibility, by_answer=False
        )
        own_counts, counts = expected.word_counts[own.topics, own.columns] * own_parts, expected.word_counts.sum(axis=0)
        background_counts = np.maximum(counts - np.bincount(own.columns, own_counts, len(counts)), 0)

        psi = np.bincount(self.own_term_of_pair, own_counts, len(self.own_terms)) + self.own_prior
        b = np.bincount(banded.terms, background_counts, len(model.background)) + ETA
        # Anchors keep their proportions in the background. Left free, the larger topic would win every tie.
        tied = self.start.is_anchor
        b[tied] = b[tied].sum() * self.start.background[tied] / self.start.background[tied].sum()
        # The rates are those of the topics, without "other".
        bands = len(model.background_rates)
        words = np.bincount(banded.bands, counts - expected.word_counts[0], bands)
        own_words = np.bincount(banded.bands[own.columns], own_counts * (own.topics > 0), bands)
        rates = (np.maximum(words - own_words, 0) + self.start.background_rates) / (words + 1)
        return np.concatenate([expected.cell_counts.sum(axis=0) + _SHARE_PRIOR, rates, b, psi])

    def unpack(self, point: np.ndarray) -> tuple[WordModel, np.ndarray]:
        start = self.start
        shares, rates, b, psi = np.split(
            point, np.cumsum([len(start.own), len(start.background_rates), len(start.background)])
        )
        own, topics = np.zeros(start.own.shape), self.own_terms // start.own.shape[1]
        own.flat[self.own_terms] = psi / np.bincount(topics, psi)[topics]
        bounded = np.minimum(rates, _HIGHEST_RATE)
        model = replace(
            start, own=own, background=b / b.sum(), background_rates=bounded, estimated_rates=bounded == rates
        )
        return model, shares / shares.sum()


def fit_anchored(patterns: Patterns, keywords: Keywords) -> AnchoredFit:
    # A topic that was split off keeps its leading anchor, even if another row of the codebook has it as a related word.
    leading = keywords.leading(patterns.repeats @ patterns.counts.sign())
    start = _start(patterns, replace(keywords, related=keywords.related & ~leading))
    banded = band(patterns.counts, start.term_of_word, len(LENGTH_BANDS) + 1)
    problem = _AnchoredProblem(banded, patterns.weights, start)
    topics = len(start.own)
    point = problem.step(
        np.concatenate([np.ones(topics), start.background_rates, start.background, start.own[start.own > 0]])
    )
    moved = np.inf
    for _ in range(_MOST_CYCLES):
        before, point = point, _cycle(problem, point)
        moved = np.abs(point[:topics] - before[:topics]).max() / patterns.weights.sum()
        if moved < _TOLERANCE:
            break
    return AnchoredFit(*problem.unpack(point), converged=bool(moved < 100 * _TOLERANCE))


def _cycle(problem: _AnchoredProblem, point: np.ndarray) -> np.ndarray:
    """Two EM steps, a leap along their path, and a third step (SQUAREM; Varadhan and Roland, 2008)."""
    once = problem.step(point)
    twice = problem.step(once)
    first, bend = np.sqrt(once) - np.sqrt(point), np.sqrt(twice) - 2 * np.sqrt(once) + np.sqrt(point)
    stride = np.clip(np.linalg.norm(first) / max(np.linalg.norm(bend), 1e-300), 1, 16)
    leap = np.sqrt(point) + 2 * stride * first + stride**2 * bend
    return problem.step(np.clip(leap, np.sqrt(twice) / 2, np.sqrt(twice) * 2) ** 2)


def _start(patterns: Patterns, keywords: Keywords) -> WordModel:
    neutral = neutral_words(patterns, keywords)
    # The neutral words share the first term. The last never occurs, and serves topics whose keywords nobody used.
    term_of_word = np.append(np.where(neutral, NEUTRAL, np.cumsum(~neutral)), np.count_nonzero(~neutral) + 1)
    frequencies = np.bincount(term_of_word, np.append(patterns.weights @ patterns.counts, 0)) + ETA

    none, unused = np.zeros(len(keywords.anchors), bool), ~keywords.anchors.any(axis=1)
    anchors = np.column_stack([none, keywords.anchors[:, ~neutral], unused])
    support = anchors | np.column_stack([none, keywords.related[:, ~neutral], none])
    own = np.vstack([_OTHER_START ** support.any(axis=0) * ~anchors.any(axis=0), support]) * frequencies
    # Each anchor weighs in the background as its topic's typical word does, so a topic's leading word is the
    # strongest evidence for it.
    totals = own[1:].sum(axis=1, keepdims=True)
    typical = (own[1:] ** 2).sum(axis=1, keepdims=True) / totals ** (2 - SPECIFICITY)
    mentions = (anchors * typical).max(axis=0)
    background = 0.2 * mentions / mentions.sum() + 0.8 * own[0] / own[0].sum()
    own[1:, NEUTRAL] = _NEUTRAL_START * totals[:, 0] * (patterns.counts.sum(axis=0) @ keywords.support.T > 0)
    own /= own.sum(axis=1, keepdims=True)
    leeway = find_leeway(patterns, keywords, neutral)
    estimated = np.ones(len(_PRIOR_RATES), bool)
    return WordModel(own, background, _PRIOR_RATES, term_of_word, estimated, ETA, _SHARE_PRIOR, True, leeway)


def topic_words(model: WordModel, counts: csr_array, weights: np.ndarray) -> np.ndarray:
    """(topics, words): each topic's keyword probabilities, with a shared term divided by the words' frequencies."""
    terms = model.term_of_word[: counts.shape[1]]
    frequencies = weights @ counts + 1e-9
    own = model.own.copy()
    if model.leeway is not None:
        own[1:, NEUTRAL] = 0
        own /= own.sum(axis=1, keepdims=True)
    return own[:, terms] * frequencies / np.bincount(terms, frequencies)[terms]
