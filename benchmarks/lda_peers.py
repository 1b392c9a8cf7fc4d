"""The CPU time that tomotopy, topica and scikit-learn need to reach the held-out perplexity of our default fit.

Every fitter gets the same matrix, topics and one core, and one scorer rates all their topics. We are charged the whole
default fit. A peer is run with doubling numbers of iterations, and its time to the target is read off that curve. It
gets our fitted alpha and the better of two etas, and is not charged for converting the matrix to its format.
Compilation and first calls are left out. A curve ends once a run takes four times as long as our fit. Where no peer has
reached the target by then, the ratio is given as 4, which is a lower bound.

Which local optimum a fitter finds is luck, so each seed holds out other documents, and the summary is their median.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import tomotopy
import topica
from generated_text import THEMES, generated_survey
from scipy.sparse import csr_array
from sklearn.decomposition import LatentDirichletAllocation
from threadpoolctl import threadpool_limits

from surveytopics.models.lda import LdaTopics, perplexity
from surveytopics.models.lda_variational import fit_lda
from surveytopics.models.simulate import simulate_lda
from surveytopics.preprocess.corpus import build_corpus
from surveytopics.preprocess.text.cleaning import Cleaning

CLOSE_ENOUGH = 1.01
PATIENCE = 4
type Timed = tuple[float, np.ndarray, np.ndarray]  # seconds, word probabilities, alpha


@dataclass(frozen=True, eq=False)
class Task:
    train: csr_array
    test: csr_array
    topics: int
    seed: int

    @cached_property
    def token_lists(self) -> list[list[str]]:
        tokens = np.repeat(self.train.indices, self.train.data.astype(int)).astype(str)
        return [part.tolist() for part in np.split(tokens, self.train.sum(axis=1).cumsum().astype(int)[:-1])]

    @cached_property
    def ours(self) -> tuple[float, LdaTopics]:
        start = time.process_time()
        fit = fit_lda(self.train, np.ones(self.train.shape[0]), self.topics, seed=self.seed)
        return time.process_time() - start, fit

    @property
    def alpha(self) -> float:
        return float(self.ours[1].alpha.mean())

    def score(self, phi: np.ndarray, alpha: np.ndarray) -> float:
        known = np.full(len(phi), np.inf)
        topics = LdaTopics(phi / phi.sum(axis=1, keepdims=True), np.asarray(alpha, float), known, 0.0, 0, True, 1.0)
        return perplexity(topics, self.test, np.ones(self.test.shape[0]))


def make_task(counts: csr_array, topics: int, seed: int) -> Task:
    """Hold out every fifth document, and keep the words that the others have, since the peers know no more."""
    held_out = np.arange(counts.shape[0]) % 5 == seed % 5
    counts = counts[:, np.flatnonzero(counts[~held_out].sum(axis=0))]
    return Task(counts[~held_out & (counts.sum(axis=1) > 0)], counts[held_out], topics, seed)


def run_tomotopy(task: Task, iterations: int, eta: float) -> Timed:
    model = tomotopy.LDAModel(k=task.topics, alpha=task.alpha, eta=eta, seed=task.seed)
    for tokens in task.token_lists:
        model.add_doc(tokens)
    start = time.process_time()
    model.train(iterations, workers=1)
    seconds = time.process_time() - start
    phi = np.array([model.get_topic_word_dist(k) for k in range(task.topics)], float)
    return seconds, phi[:, np.argsort(np.array(list(model.used_vocabs), int))], model.alpha


def run_topica(task: Task, iterations: int, eta: float, sampler: str) -> Timed:
    corpus = topica.Corpus.from_documents(task.token_lists)
    settings = {"alpha_sum": task.alpha * task.topics, "beta": eta, "burn_in": 20, "optimize_interval": 10}
    model = topica.LDA(task.topics, seed=task.seed, num_threads=1, sampler=sampler, **settings)
    start = time.process_time()
    model.fit(
        corpus, iters=iterations, sample_interval=max(1, iterations // 20), keep_theta_draws=False, progress=False
    )
    seconds = time.process_time() - start
    return seconds, np.asarray(model.topic_word)[:, np.argsort(np.array(model.vocabulary, int))], model.alpha


def run_sklearn(task: Task, iterations: int, eta: float, method: str) -> Timed:
    settings = {"doc_topic_prior": min(task.alpha, 1), "topic_word_prior": min(eta, 1), "random_state": task.seed}
    model = LatentDirichletAllocation(task.topics, learning_method=method, max_iter=iterations, **settings)
    start = time.process_time()
    model.fit(task.train)
    return time.process_time() - start, model.components_, np.full(task.topics, model.doc_topic_prior_)


# Each peer, and the iterations at which its curve starts.
PEERS: dict[str, tuple[Callable[[Task, int, float], Timed], int]] = {
    "tomotopy": (run_tomotopy, 10),
    "topica sparse": (partial(run_topica, sampler="sparse"), 10),
    "topica warp": (partial(run_topica, sampler="warp"), 10),
    "topica cvb0": (partial(run_topica, sampler="cvb0"), 5),
    "scikit-learn batch": (partial(run_sklearn, method="batch"), 1),
    "scikit-learn online": (partial(run_sklearn, method="online"), 1),
}


def curve(task: Task, peer: str, eta: float) -> pd.DataFrame:
    """Perplexity against seconds, until patience runs out."""
    (run, iterations), rows, seconds = PEERS[peer], [], 0.0
    while seconds <= PATIENCE * task.ours[0]:
        seconds, phi, alpha = run(task, iterations, eta)
        rows.append((peer, eta, iterations, seconds, task.score(phi, alpha)))
        iterations *= 2
    return pd.DataFrame(rows, columns=["peer", "eta", "iterations", "seconds", "perplexity"])


def seconds_to(target: float, points: pd.DataFrame) -> float:
    """The time at which a curve first reaches `target`, interpolated in logarithms; infinite if it never does."""
    reached = np.flatnonzero(points["perplexity"] <= target)
    if not len(reached):
        return np.inf
    either_side = np.log(points[["perplexity", "seconds"]].to_numpy()[[reached[0], max(reached[0] - 1, 0)]])
    return float(np.exp(np.interp(np.log(target), *either_side.T))) if reached[0] else points["seconds"].iloc[0]


def compare(task: Task) -> tuple[pd.DataFrame, dict[str, float | str]]:
    """The curves, and the fastest peer's time over ours: to within 1% of our perplexity, and to equal it."""
    our_seconds, fit = task.ours
    ours = task.score(fit.word_probabilities, fit.alpha)
    # A peer has one eta for all words. The mean of ours, which common words raise, can be more than suits it.
    curves = [curve(task, peer, eta) for peer, eta in product(PEERS, (fit.eta, fit.eta / 2))]
    close, fastest = min((seconds_to(CLOSE_ENOUGH * ours, points), points["peer"][0]) for points in curves)
    equal = min(seconds_to(ours, points) for points in curves)
    return pd.concat(curves), {
        "our_seconds": our_seconds,
        "our_perplexity": ours,
        "peers_best": min(points["perplexity"].min() for points in curves),
        "ratio": min(close / our_seconds, PATIENCE),
        "ratio_to_equal": min(equal / our_seconds, PATIENCE),
        "fastest_peer": fastest if close < np.inf else "none",
    }


def corpora(data: Path | None) -> dict[str, tuple[Callable[[int], csr_array], int]]:
    """Each corpus, as a function of the seed, and its number of topics."""

    def counted(texts: pd.Series) -> csr_array:
        return build_corpus(texts.dropna().tolist(), Cleaning(spelling=False, phrases=False)).counts

    def real(file: str, *columns: str) -> Callable[[int], csr_array]:
        return lambda _: counted(pd.read_csv(data / file, usecols=columns).stack())

    synthetic = {
        "simulated": (lambda seed: simulate_lda(seed=seed).counts, 10),
        "generated-long": (lambda seed: counted(generated_survey(2500, seed, median_words=120)["text"]), THEMES),
        "generated-short": (lambda seed: counted(generated_survey(40_000, seed)["text"]), THEMES),
    }
    if data is None:
        return synthetic
    return synthetic | {
        "inaugural": (real("inaugural.csv", "text"), 10),
        "anes2016": (real("anes2016_candidates.csv", "V161069", "V161072", "V161075", "V161078"), 10),
        "anes2008": (real("multicoded/anes2008_candidates.csv", "text"), 8),
        "nhs": (real("multicoded/nhs_feedback.csv", "text"), 20),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder of real surveys")
    parser.add_argument("--corpora", nargs="+", choices=corpora(Path()), help="by default, all")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--curves", action="store_true", help="also print every run")
    arguments = parser.parse_args()
    available, results = corpora(arguments.data), {}
    if not set(arguments.corpora or ()) <= set(available):
        parser.error("Real corpora need --data.")
    for name in arguments.corpora or available:
        make, topics = available[name]
        warm_up = make_task(simulate_lda(documents=100, seed=0).counts, topics, 0)
        for run, first in PEERS.values():
            run(warm_up, first, 0.1)
        for seed in range(arguments.seeds):
            curves, results[name, seed] = compare(make_task(make(seed), topics, seed))
            print(name, seed, *pd.DataFrame([results[name, seed]]).round(3).iloc[0], flush=True)
            if arguments.curves:
                print(curves.round(3).to_string(index=False), flush=True)
    table = pd.DataFrame(results.values(), pd.MultiIndex.from_tuples(results, names=["corpus", "seed"]))
    summary = table.groupby("corpus", sort=False)
    print(summary.median(numeric_only=True).assign(lowest_ratio=summary["ratio"].min()).round(3).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
