"""Collapsed Gibbs sweeps over the topics of LDA's tokens.

Each respondent's tokens are drawn once, and count by their weight. Copies of a heavy answer would vouch for each
other's topics. With equal weights this targets the posterior, and otherwise an approximation to it.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from surveytopics.models.lda import LdaTopics, rows, word_scores
from surveytopics.models.lda.batches import MOST_IN_BATCH, Batches, Counts, in_batches
from surveytopics.models.lda.documents import Documents, best_alpha, smooth_and_order
from surveytopics.models.lda.kernels import kernel
from surveytopics.models.lda.rows import Width, accumulate, load, maximum, quantile, store, total
from surveytopics.models.lda.word_prior import word_prior_posterior

_SETTLING_SWEEPS = 4  # Tokens start with no regard to their documents, which would inflate alpha.
_EARLY_SWEEPS = 9  # The priors are furthest off at first, and are updated after each of these.
_MOST_PRIOR_UPDATES = 100
_MOST_DRAWS = 50
_SMALLEST_ETA = 1e-6


class GibbsChain:
    """Each token's topic, the counts that follow from them, and the priors."""

    def __init__(self, documents: Documents, start: LdaTopics, rng: np.random.Generator) -> None:
        self.documents, self.start, self.rng = documents, start, rng
        self.alpha, self.eta = start.alpha, start.word_prior
        self.expected_eta, self.eta_total = self.eta, self.eta.sum()
        topics = len(self.alpha)
        self.width = rows.width_for(topics)

        repeats = np.maximum(np.round(documents.repeats), 1).astype(np.int64)
        respondents = np.repeat(np.arange(len(repeats)), repeats)
        counts = documents.counts[respondents]
        starts = np.append(0, documents.lengths[respondents].cumsum()).astype(np.int64)
        words = np.repeat(counts.indices, counts.data.astype(np.int64))
        one_by_one = csr_array((np.ones(len(words), np.float32), words, starts), counts.shape)
        self.tokens = in_batches(one_by_one, (documents.weights / repeats)[respondents])
        chances = rows.padded(start.word_probabilities.T * start.alpha)
        self.assigned = _assign(self.tokens.words, chances, topics, self._seed(), self.width)
        self.counts = Counts.zeros(counts.shape, topics)
        self.unit, self.joint = rows.padded(np.eye(topics)), rows.zeros(MOST_IN_BATCH, topics)
        self._recount()

    def _seed(self) -> np.uint64:
        return np.uint64(self.rng.bit_generator.random_raw())

    def _recount(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _recount(self.tokens, self.assigned, self.counts, self.alpha, self.eta, self._seed(), self.width)

    def sweep(self, expected: np.ndarray) -> None:
        """Unless it is empty, `expected` gains each token's weighted chances, which are less noisy than its draw."""
        state = self.tokens, self.assigned, self.counts
        priors = rows.padded(self.alpha), self.eta.astype(np.float32), self.eta_total
        _resample(*state, *priors, expected, self.unit, self.joint, self._seed(), self.width)

    def update_priors(self, *, fit_alpha: bool, fit_eta: bool) -> None:
        topic_tables, word_tables, tokens = self._recount()
        if fit_alpha:
            self.alpha = best_alpha(topic_tables, self.alpha, self.documents)
        if fit_eta:
            shapes, scale, unseen = word_prior_posterior(word_tables, tokens, self.eta_total)
            self.eta = np.maximum(self.rng.standard_gamma(shapes) * scale, _SMALLEST_ETA)
            self.expected_eta, self.eta_total = shapes * scale, self.eta[word_tables > 0].sum() + unseen

    def draw(self) -> tuple[np.ndarray, np.ndarray]:
        """The flat positions in `by_word` that have tokens, and their counts."""
        cells = np.flatnonzero(self.counts.by_word > 1e-6)
        return cells, self.counts.by_word.take(cells)

    def log_likelihood(self) -> float:
        cells, counts = self.draw()
        eta, totals = self.eta[cells // self.counts.by_word.shape[1]], self.counts.totals.astype(float) + self.eta_total
        return (gammaln(counts + eta) - gammaln(eta)).sum() - (gammaln(totals) - gammaln(self.eta_total)).sum()


def sample_topics(
    chain: GibbsChain, sweeps: int, *, fit_alpha: bool, fit_eta: bool, trace_every: int | None = None
) -> tuple[LdaTopics, np.ndarray]:
    """Average the topics and priors over all but the first third of the sweeps, and trace the likelihood there."""
    warm_up, topics = sweeps // 3, len(chain.alpha)
    update_every, draw_every = max(3, sweeps // _MOST_PRIOR_UPDATES), max(2, (sweeps - warm_up) // _MOST_DRAWS)
    averaged = range(sweeps, warm_up, -2)  # Successive sweeps' chances are too alike to be worth adding both.
    expected = rows.zeros(len(chain.eta), topics, np.float64)
    alpha, eta, draws, trace = np.zeros(topics), np.zeros(len(chain.eta)), [], []
    for done in range(1, sweeps + 1):
        chain.sweep(expected if done in averaged else expected[:0])
        if done >= _SETTLING_SWEEPS and (done % update_every == 0 or done < _EARLY_SWEEPS):
            chain.update_priors(fit_alpha=fit_alpha, fit_eta=fit_eta)
        if done > warm_up and done % draw_every == 0:
            draws.append(chain.draw())
            alpha += chain.alpha
            eta += chain.expected_eta
        if trace_every and done > warm_up and done % trace_every == 0:
            trace.append(chain.log_likelihood())

    word_counts = expected[:, :topics] / len(averaged)
    alpha, eta = alpha / len(draws) if fit_alpha else chain.alpha, eta / len(draws) if fit_eta else chain.eta
    phi, alpha, tokens = smooth_and_order(word_counts, alpha, eta)
    found = replace(chain.start, word_probabilities=phi, alpha=alpha, tokens=tokens, sweeps=chain.start.sweeps + sweeps)
    if fit_eta:
        found = replace(found, eta=float(eta.mean()), eta_by_word=eta)
    order = np.argsort(-word_counts.sum(axis=0), kind="stable")
    return replace(found, confusions=_confusions(found, draws, order, chain.width)), np.array(trace)


def _confusions(
    topics: LdaTopics, draws: list[tuple[np.ndarray, np.ndarray]], order: np.ndarray, width: Width
) -> np.ndarray:
    """The errors that `share_errors` describes. `order` takes the topics of the draws to those of the fit."""
    scores, size = rows.padded(word_scores(topics)), len(order)
    scored = np.array([_score_topics(*draw, scores, width)[order, :size] for draw in draws])
    errors = scored - scored.sum(axis=2, keepdims=True) * np.eye(size)
    return (errors - errors.mean(axis=0)) / np.maximum(topics.tokens, 1)[:, None]


@kernel
def _score_topics(cells: np.ndarray, counts: np.ndarray, scores: np.ndarray, width: Width) -> np.ndarray:
    """(topics, topics): the summed scores of the tokens in each topic."""
    size = np.uint64(rows.NARROWEST * len(width))
    summed = np.zeros((size, size))
    for i in range(len(cells)):
        word, topic = divmod(np.uint64(cells[i]), size)
        accumulate(summed, topic, counts[i] * load(scores, word, width))
    return summed


@kernel
def _uniform(seed: np.uint64, index: int) -> np.float32:
    """From the SplitMix64 generator, whose draws do not wait for each other."""
    bits = seed + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.float32(np.int32(bits >> np.uint64(40))) * np.float32(2.0**-24)


@kernel
def _assign(words: np.ndarray, chances: np.ndarray, topics: int, seed: np.uint64, width: Width) -> np.ndarray:
    assigned = np.empty(len(words), np.uint8)
    for i in range(len(words)):
        assigned[i] = min(quantile(load(chances, words[i], width), _uniform(seed, i)), topics - 1)
    return assigned


@kernel
def _recount(
    tokens: Batches,
    assigned: np.ndarray,
    counts: Counts,
    alpha: np.ndarray,
    eta: np.ndarray,
    seed: np.uint64,
    width: Width,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count afresh. Returns each topic's tables, each word's, and each topic's unweighted tokens.

    A table is a token that came from the prior, not from the tokens before it (Teh et al., 2006). The topics' are
    weighted expectations, and the words' are unweighted draws.
    """
    by_document, by_word, totals = counts
    by_document.fill(0)
    by_word.fill(0)
    topic_tables, word_tables = np.zeros(len(alpha)), np.zeros(len(eta), np.int64)
    earlier, sums = np.zeros_like(by_word), np.zeros((2, totals.size))
    _, documents, words, _, weights = tokens
    for i in range(len(words)):
        d, word, weight, k = documents[i], words[i], weights[i], assigned[i]
        topic_tables[k] += weight * alpha[k] / (alpha[k] + by_document[d, k])
        word_tables[word] += _uniform(seed, i) * (eta[word] + earlier[word, k]) < eta[word]
        by_document[d, k] += np.float32(1)
        earlier[word, k] += np.float32(1)
        by_word[word, k] += weight
    for word in range(len(eta)):
        accumulate(sums, 0, load(by_word, word, width))
        accumulate(sums, 1, load(earlier, word, width))
    for k in range(totals.size):
        totals[0, k] = sums[0, k]
    return topic_tables, word_tables, sums[1, : len(alpha)]


@kernel
def _resample(
    tokens: Batches,
    assigned: np.ndarray,
    counts: Counts,
    alpha: np.ndarray,
    eta: np.ndarray,
    eta_total: float,
    expected: np.ndarray,
    unit: np.ndarray,
    joint: np.ndarray,
    seed: np.uint64,
    width: Width,
) -> None:
    """Redraw each token's topic by (alpha + by_document) * (eta + by_word) / (eta_total + totals), with it left out.

    Row k of `unit` is 1 at topic k, and `joint` is room for a batch. Each step has a short loop of its own, which takes
    half the time of one long loop.
    """
    (starts, documents, words, _, weights), (by_document, by_word, totals) = tokens, counts
    prior, of_topic, drawn = load(alpha, 0, width), load(totals, 0, width), np.empty(MOST_IN_BATCH, np.uint8)
    uniforms = np.empty(len(words), np.float32)
    for i in range(len(words)):
        uniforms[i] = _uniform(seed, i)
    for batch in range(len(starts) - 1):
        first, last = np.uint64(starts[batch]), np.uint64(starts[batch + 1])
        for i in range(first, last):
            old = load(unit, assigned[i], width)
            # Rounding can leave a weighted count just under 0.
            of_word = maximum(load(by_word, words[i], width) - weights[i] * old, 0) + eta[words[i]]
            phi = of_word / (maximum(of_topic - weights[i] * old, 0) + eta_total)
            store(joint, i - first, (load(by_document, documents[i], width) - old + prior) * phi)
        if len(expected):
            for i in range(first, last):
                chances = load(joint, i - first, width)
                accumulate(expected, words[i], chances * (weights[i] / total(chances)))
        for i in range(first, last):
            drawn[i - first] = min(quantile(load(joint, i - first, width), uniforms[i]), len(unit) - 1)
        moved = prior * 0
        for i in range(first, last):
            d, word, weight = documents[i], words[i], weights[i]
            change = load(unit, drawn[i - first], width) - load(unit, assigned[i], width)
            assigned[i] = drawn[i - first]
            store(by_document, d, load(by_document, d, width) + change)
            store(by_word, word, load(by_word, word, width) + weight * change)
            moved += weight * change
        of_topic += moved
    store(totals, 0, of_topic)
