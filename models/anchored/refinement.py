"""Let every topic use every word, where the answers show that this is safe.

Keywords leave out the rare words of small topics and the words that topics share, which biases shares by a fraction
of a point. A plain mixture does not, but on most real answers it lumps unrelated topics together. It is therefore used
only if the answers behave as it assumes, and only if it stays close to the keywords' solution.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from surveytopics.models.anchored.em import AnchoredFit
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.mixture.word_model import WordModel, band, expect_banded

ETA = 0.3
MOST_TERMS = 5_000
MOST_OTHER = 0.1
MOST_DISPERSION = 2.5
OTHER_EVIDENCE = 20.0  # in log posterior
LARGEST_SHIFT = 0.06  # of any one share
_ABSENT = 1e-9


def refine(patterns: Patterns, fit: AnchoredFit) -> AnchoredFit:
    worded = np.diff(patterns.counts.indptr) > 0
    other = fit.shares[0] - np.average(~worded, weights=patterns.weights)
    if other > MOST_OTHER or not _is_plain_mixture(patterns, fit.words):
        return fit
    from surveytopics.models.mixture.em import Mode, climb

    # Rare words keep terms of their own. Pooled, they would pass for one common word and attract a small topic.
    ranks = np.argsort(np.argsort(-(patterns.weights @ patterns.counts), kind="stable"))
    term_of_word = np.minimum(ranks, MOST_TERMS)
    plain = band(patterns.counts, term_of_word, 1)
    banded = band(patterns.counts, fit.words.term_of_word, len(fit.words.background_rates))
    belongs = (
        expect_banded(fit.words, banded, patterns.weights, fit.shares).responsibilities * patterns.weights[:, None]
    )
    answers = replace(
        patterns, counts=plain.counts[worded], weights=patterns.weights[worded], cells=patterns.cells[worded]
    )
    start = (plain.counts.T @ belongs).T + ETA
    start /= start.sum(axis=1, keepdims=True)
    settle = partial(climb, answers, alpha=fit.words.share_prior, eta=ETA, tolerance=1e-8)
    mode, without = settle(fit.shares, start), settle(fit.shares[1:] / fit.shares[1:].sum(), start[1:])
    # An "other" that is not needed would compete with the smallest topic for its answers.
    flat = np.full(start.shape[1], 1 / start.shape[1])
    if mode.log_posterior < without.log_posterior + ETA * np.log(flat).sum() + OTHER_EVIDENCE:
        mode = Mode(np.append(0, without.shares), np.vstack([flat * _ABSENT, without.word_probabilities]), np.nan)
    shares = mode.shares * np.average(worded, weights=patterns.weights)
    shares[0] += 1 - shares.sum()
    if np.abs(shares - fit.shares).max() > LARGEST_SHIFT:
        return fit
    # A term that the fit never saw is as likely under every topic.
    own = np.full((len(shares), term_of_word.max() + 1), ETA / (patterns.weights @ plain.counts).sum())
    own[0] *= mode.word_probabilities[0].sum()
    own[:, plain.terms] = mode.word_probabilities
    words = replace(WordModel.plain(own, ETA, fit.words.share_prior), term_of_word=term_of_word, has_other=True)
    return AnchoredFit(words, np.maximum(shares, 1e-12), fit.converged)


def _is_plain_mixture(patterns: Patterns, words: WordModel) -> bool:
    """Whether the common words all stand alone about equally often, and mostly keep the company of their own topic."""
    counts, repeats = patterns.counts, patterns.repeats
    lengths = counts.sum(axis=1)
    uses, alone = repeats @ counts, (repeats * (lengths == 1)) @ counts
    common = np.argsort(-uses, kind="stable")[:50]
    rate = alone[common].sum() / uses[common].sum()
    dispersion = np.mean((alone - rate * uses)[common] ** 2 / (uses[common] * rate * (1 - rate) + 1e-9))

    terms = words.term_of_word[: counts.shape[1]]
    anchors = counts @ ((words.own[1:] > 0) & words.is_anchor)[:, terms].T.astype(float)
    within = repeats @ (anchors * (anchors - 1)).sum(axis=1)
    across = repeats @ (anchors.sum(axis=1) ** 2 - (anchors**2).sum(axis=1))
    return bool(dispersion < MOST_DISPERSION and rate < 0.5 and within > across)
