"""Collapsed Gibbs sweeps over the topics of LDA's tokens. Axes of topics are padded as in `kernels`."""

from dataclasses import replace

import numpy as np
from numba import njit
from scipy.sparse import csr_array
from scipy.special import gammaln

from surveytopics.models.lda import LdaTopics, word_scores
from surveytopics.models.lda.documents import Documents, best_alpha, smooth_and_order
from surveytopics.models.lda.kernels import pad_topics
from surveytopics.models.lda.word_prior import draw_word_prior
from surveytopics.models.mixture.lanes import LANES, add, add_up, load, multiply, spread, store

_SETTLING_SWEEPS = 4  # Tokens start with no regard to their documents, which would inflate alpha.
_MOST_PRIOR_UPDATES = 100
_MOST_DRAWS = 50


def sample_topics(
    documents: Documents,
    start: LdaTopics,
    sweeps: int,
    rng: np.random.Generator,
    *,
    fit_alpha: bool,
    fit_eta: bool,
    trace_every: int | None = None,
) -> tuple[LdaTopics, np.ndarray]:
    """Average the topics and priors over all but the first third of the sweeps, and trace the likelihood there.

    Each respondent's tokens are drawn once, and count by their weight. Copies of a heavy answer would vouch for each
    other's topics. With equal weights this is the exact sampler, and otherwise an approximation to it.
    """
    chain, warm_up = _Chain(documents, start, rng), sweeps // 3
    update_every, draw_every = max(3, sweeps // _MOST_PRIOR_UPDATES), max(2, (sweeps - warm_up) // _MOST_DRAWS)
    expected, alpha, eta = np.zeros_like(chain.word_counts), np.zeros_like(chain.alpha), np.zeros_like(chain.eta)
    draws, trace = [], []
    for done in range(1, sweeps + 1):
        tables = chain.sweep(expected if done > warm_up else expected[:0])
        if done > _SETTLING_SWEEPS and done % update_every == 0:
            chain.update_priors(tables if fit_alpha else None, fit_eta=fit_eta)
        if done > warm_up and done % draw_every == 0:
            draws.append(chain.draw())
            alpha += chain.alpha
            eta += chain.eta
        if trace_every and done > warm_up and done % trace_every == 0:
            trace.append(chain.log_likelihood())

    word_counts = expected[:, : chain.topics] / (sweeps - warm_up)
    alpha, eta = alpha / len(draws) if fit_alpha else chain.alpha, eta / len(draws) if fit_eta else chain.eta
    phi, alpha, tokens = smooth_and_order(word_counts, alpha, eta)
    found = replace(start, word_probabilities=phi, alpha=alpha, tokens=tokens)
    if fit_eta:
        found = replace(found, eta=float(eta.mean()), eta_by_word=eta)
    order = np.argsort(-word_counts.sum(axis=0), kind="stable")
    return replace(found, confusions=_confusions(found, [draw[order] for draw in draws])), np.array(trace)


def _confusions(topics: LdaTopics, draws: list[csr_array]) -> np.ndarray:
    """From draws of the (topics, words) counts, the errors that `share_errors` describes."""
    scores = word_scores(topics)
    errors = np.array([draw @ scores - np.diag(draw.sum(axis=1)) for draw in draws])
    return (errors - errors.mean(axis=0)) / np.maximum(topics.tokens, 1)[:, None]


class _Chain:
    """Each token's topic, the counts that follow from them, and the priors."""

    def __init__(self, documents: Documents, start: LdaTopics, rng: np.random.Generator) -> None:
        repeats = np.ones(len(documents.weights)) if documents.repeats is None else documents.repeats
        repeats = np.maximum(np.round(repeats), 1).astype(np.int64)
        rows = np.repeat(np.arange(len(repeats)), repeats)
        counts = documents.counts[rows]
        self.documents, self.rng, self.topics = documents, rng, len(start.alpha)
        self.weights = (documents.weights / repeats)[rows]
        self.words = np.repeat(counts.indices, counts.data.astype(np.int64))
        self.starts = np.concatenate([[0], documents.lengths[rows].cumsum()]).astype(np.int64)

        self.alpha = pad_topics(start.alpha)
        self.eta = np.full(counts.shape[1], float(start.eta)) if start.eta_by_word is None else start.eta_by_word
        self.eta_total = self.eta.sum()
        self.assigned = _assign(self.words, np.cumsum(start.word_probabilities.T * start.alpha, axis=1), rng)
        cells = self.words.astype(np.int64) * len(self.alpha) + self.assigned
        token_weights = np.repeat(self.weights, np.diff(self.starts))
        self.word_counts = np.bincount(cells, token_weights, len(self.eta) * len(self.alpha)).reshape(len(self.eta), -1)
        self.totals = self.word_counts.sum(axis=0) + self.eta_total

    def sweep(self, expected: np.ndarray) -> np.ndarray:
        tokens = self.starts, self.words, self.weights, self.assigned
        return resample(*tokens, self.word_counts, self.totals, self.alpha, self.eta, expected, self.rng)

    def update_priors(self, tables: np.ndarray | None, *, fit_eta: bool) -> None:
        if tables is not None:
            self.alpha[: self.topics] = best_alpha(tables[: self.topics], self.alpha[: self.topics], self.documents)
        if fit_eta:
            self.totals -= self.eta_total
            self.eta, self.eta_total = draw_word_prior(
                self.words, self.assigned, self.topics, self.eta, self.eta_total, self.rng
            )
            self.totals += self.eta_total

    def draw(self) -> csr_array:
        """The (topics, words) counts."""
        cells = np.flatnonzero(self.word_counts > 1e-9)
        words, topics = np.divmod(cells, len(self.alpha))
        return csr_array((self.word_counts.ravel()[cells], (topics, words)), (self.topics, len(self.eta)))

    def log_likelihood(self) -> float:
        counts = self.draw()
        eta, totals = self.eta[counts.indices], self.totals[: self.topics]
        return (gammaln(counts.data + eta) - gammaln(eta)).sum() - (gammaln(totals) - gammaln(self.eta_total)).sum()


@njit(cache=True, nogil=True)
def _assign(words: np.ndarray, cumulative: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    assigned = np.zeros(len(words), np.int32)
    for i in range(len(words)):
        threshold = rng.random() * cumulative[words[i], -1]
        for k in range(cumulative.shape[1] - 1):
            assigned[i] += cumulative[words[i], k] < threshold
    return assigned


@njit(cache=True, nogil=True, error_model="numpy")
def resample(
    starts: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    assigned: np.ndarray,
    word_counts: np.ndarray,
    totals: np.ndarray,
    alpha: np.ndarray,
    eta: np.ndarray,
    expected: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Redraw each token's topic in place; returns each topic's sum of alpha * (digamma(alpha + n) - digamma(alpha)).

    `totals` includes the prior. Unless it is empty, `expected` gains each token's weighted chances, which are less
    noisy than its draw.
    """
    width = len(alpha)
    scale, tables, document, joint = 1 / totals, np.zeros(width), np.empty(width), np.empty(width)
    # Row k is 1 at topic k. Most tokens keep their topic, so a token is left out by arithmetic and not in memory.
    one_hot = np.eye(width)
    for d in range(len(weights)):
        weight = weights[d]
        for k in range(0, width, LANES):
            store(document, k, load(alpha, k))
        for i in range(starts[d], starts[d + 1]):
            topic = assigned[i]
            tables[topic] += weight * alpha[topic] / document[topic]
            document[topic] += 1
        for i in range(starts[d], starts[d + 1]):
            word, old, summed = words[i], int(assigned[i]), spread(0.0)
            prior = spread(eta[word])
            without = spread(1 / (totals[old] - weight) - scale[old])
            for k in range(0, width, LANES):
                own = load(one_hot, old * width + k)
                of_word = add(add(load(word_counts, word * width + k), multiply(spread(-weight), own)), prior)
                of_document = add(load(document, k), multiply(spread(-1.0), own))
                both = multiply(multiply(of_word, of_document), add(load(scale, k), multiply(without, own)))
                store(joint, k, both)
                summed = add(summed, both)
            total = add_up(summed)
            if len(expected):
                for k in range(0, width, LANES):
                    gain = multiply(spread(weight / total), load(joint, k))
                    store(expected, word * width + k, add(load(expected, word * width + k), gain))
            beyond = rng.random() * total - joint[old]
            if beyond <= 0:
                continue
            new = old
            for k in range(width):
                if k != old and joint[k] > 0:
                    new, beyond = k, beyond - joint[k]
                    if beyond <= 0:
                        break
            assigned[i] = new
            for step in (-1.0, 1.0):
                topic = old if step < 0 else new
                document[topic] += step
                word_counts[word, topic] += step * weight
                totals[topic] += step * weight
                scale[topic] = 1 / totals[topic]
    return tables
