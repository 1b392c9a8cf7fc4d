"""Corpora drawn from the unigram model, the mixture of unigrams (MoU) and LDA, with the truth behind them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class SimulatedCorpus:
    """A synthetic corpus. The three models differ only in how a document's topic proportions are drawn."""

    counts: csr_array  # (documents, words)
    word_probabilities: np.ndarray  # (topics, words), phi
    proportions: np.ndarray  # (documents, topics), theta; one-hot under MoU


def draw_corpus(
    proportions: np.ndarray, word_probabilities: np.ndarray, lengths: ArrayLike, rng: np.random.Generator
) -> SimulatedCorpus:
    """Draw a topic for each token from its document's proportions, then a word from that topic."""
    tokens = rng.multinomial(np.asarray(lengths), proportions)
    documents, words = len(proportions), word_probabilities.shape[1]
    rows = np.concatenate([np.repeat(np.arange(documents), in_topic) for in_topic in tokens.T])
    columns = np.concatenate(
        [rng.choice(words, n, p=p) for n, p in zip(tokens.sum(0), word_probabilities, strict=True)]
    )
    counts = csr_array((np.ones(len(rows)), (rows, columns)), shape=(documents, words))
    return SimulatedCorpus(counts, word_probabilities, proportions)


def simulate_unigram(word_probabilities: ArrayLike, lengths: ArrayLike, *, seed: int) -> SimulatedCorpus:
    """Documents of the given lengths, all from one distribution over words."""
    proportions = np.ones((np.size(lengths), 1))
    return draw_corpus(proportions, np.atleast_2d(word_probabilities), lengths, np.random.default_rng(seed))


def simulate_mou(
    topic_shares: ArrayLike,
    *,
    documents: int = 2000,
    words: int = 1000,
    eta: float = 0.05,
    mean_length: float = 3,
    seed: int,
) -> SimulatedCorpus:
    """Each document has one topic. Topics are Dirichlet(eta) and lengths 1 + Poisson, so that no document is empty."""
    rng = np.random.default_rng(seed)
    return _with_random_topics(
        rng.multinomial(1, np.asarray(topic_shares), documents).astype(float), words, eta, mean_length, rng
    )


def simulate_lda(
    *,
    documents: int = 2000,
    words: int = 1000,
    topics: int = 10,
    alpha: ArrayLike = 0.05,
    eta: float = 0.05,
    mean_length: float = 100,
    seed: int,
) -> SimulatedCorpus:
    """As `simulate_mou`, but each document mixes topics in Dirichlet(alpha) proportions; alpha may be a vector."""
    rng = np.random.default_rng(seed)
    return _with_random_topics(rng.dirichlet(np.full(topics, alpha), documents), words, eta, mean_length, rng)


def _with_random_topics(
    proportions: np.ndarray, words: int, eta: float, mean_length: float, rng: np.random.Generator
) -> SimulatedCorpus:
    word_probabilities = rng.dirichlet(np.full(words, eta), proportions.shape[1])
    commonest_first = np.argsort(-word_probabilities.sum(axis=0))
    lengths = 1 + rng.poisson(mean_length - 1, len(proportions))
    return draw_corpus(proportions, word_probabilities[:, commonest_first], lengths, rng)


def dirichlet_draws(
    concentrations: ArrayLike = (0.05, 0.5, 5), *, topics: int = 10, draws: int = 4, seed: int
) -> pd.DataFrame:
    """Symmetric Dirichlet draws as a long table: concentration, draw, topic, proportion."""
    rng = np.random.default_rng(seed)
    alphas = np.atleast_1d(concentrations)
    proportions = [rng.dirichlet(np.full(topics, alpha), draws) for alpha in alphas]
    index = pd.MultiIndex.from_product(
        [alphas, range(1, draws + 1), range(1, topics + 1)], names=["concentration", "draw", "topic"]
    )
    return pd.DataFrame({"proportion": np.ravel(proportions)}, index).reset_index()


def topic_correlations(true: np.ndarray, estimated: np.ndarray) -> pd.DataFrame:
    """Correlate the topics in two (documents, topics) arrays; transpose word probabilities to compare those.

    The long table has true_topic, estimated_topic, correlation and `matched`, which marks the one-to-one pairing with
    the highest total. A topic that does not vary has no correlation.
    """
    from scipy.optimize import linear_sum_assignment

    known = true.shape[1]
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.corrcoef(true, estimated, rowvar=False)[:known, known:]
    matched = np.zeros(correlations.shape, dtype=bool)
    matched[linear_sum_assignment(np.nan_to_num(correlations), maximize=True)] = True
    index = pd.MultiIndex.from_product(
        [range(1, n + 1) for n in matched.shape], names=["true_topic", "estimated_topic"]
    )
    return pd.DataFrame({"correlation": correlations.ravel(), "matched": matched.ravel()}, index).reset_index()
