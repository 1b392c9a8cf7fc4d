"""How long LDA takes to reach a held-out perplexity here and in tomotopy, topica and scikit-learn.

Every fitter gets the same matrix, topics and cores, and one scorer rates all their topics. Each is run with
doubling numbers of iterations, and its time to a target is read off that curve. The peers start from our fitted priors
and are not charged for converting the matrix to their formats. Compilation and first calls are left out. A curve ends
once a run takes four times as long as our default fit, so "the peers' best" is their best in about that time.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import tomotopy
import topica
from generated_text import THEMES, generated_survey
from joblib import cpu_count
from scipy.sparse import csr_array
from sklearn.decomposition import LatentDirichletAllocation

from surveytopics.models.lda import LdaTopics, perplexity
from surveytopics.models.lda_variational import ETA, MAX_SWEEPS, fit_lda
from surveytopics.models.simulate import simulate_lda
from surveytopics.preprocess.corpus import build_corpus
from surveytopics.preprocess.text.cleaning import Cleaning

OURS = "surveytopics"
CLOSE_ENOUGH = 1.01
type Timed = tuple[float, np.ndarray, np.ndarray]  # seconds, word probabilities, alpha


@dataclass(frozen=True, eq=False)
class Task:
    train: csr_array
    test: csr_array
    topics: int
    seed: int
    cores: int

    @cached_property
    def token_lists(self) -> list[list[str]]:
        tokens = np.repeat(self.train.indices, self.train.data.astype(int)).astype(str)
        return [part.tolist() for part in np.split(tokens, self.train.sum(axis=1).cumsum().astype(int)[:-1])]

    @cached_property
    def _default_fit(self) -> LdaTopics:
        return fit_lda(self.train, np.ones(self.train.shape[0]), self.topics, seed=self.seed)

    @property
    def alpha(self) -> float:
        return float(self._default_fit.alpha.mean())

    @property
    def eta(self) -> float:
        return self._default_fit.eta

    def score(self, phi: np.ndarray, alpha: np.ndarray) -> float:
        known = np.full(len(phi), np.inf)
        topics = LdaTopics(phi / phi.sum(axis=1, keepdims=True), np.asarray(alpha, float), known, ETA, 0, True, 1.0)
        return perplexity(topics, self.test, np.ones(self.test.shape[0]))


def make_task(counts: csr_array, topics: int, seed: int, cores: int) -> Task:
    """Hold out every fifth document, and keep the words that the others have, since the peers know no more."""
    held_out = np.arange(counts.shape[0]) % 5 == 0
    counts = counts[:, np.flatnonzero(counts[~held_out].sum(axis=0))]
    return Task(counts[~held_out & (counts.sum(axis=1) > 0)], counts[held_out], topics, seed, cores)


def run_ours(task: Task, iterations: int = MAX_SWEEPS) -> Timed:
    start = time.perf_counter()
    effort = {"max_sweeps": iterations, "thorough": iterations >= MAX_SWEEPS}
    fit = fit_lda(task.train, np.ones(task.train.shape[0]), task.topics, seed=task.seed, **effort)
    return time.perf_counter() - start, fit.word_probabilities, fit.alpha


def run_tomotopy(task: Task, iterations: int) -> Timed:
    model = tomotopy.LDAModel(k=task.topics, alpha=task.alpha, eta=task.eta, seed=task.seed)
    for tokens in task.token_lists:
        model.add_doc(tokens)
    start = time.perf_counter()
    model.train(iterations, workers=task.cores)
    seconds = time.perf_counter() - start
    phi = np.array([model.get_topic_word_dist(k) for k in range(task.topics)], float)
    return seconds, phi[:, np.argsort(np.array(list(model.used_vocabs), int))], model.alpha


def run_topica(task: Task, iterations: int, sampler: str) -> Timed:
    corpus = topica.Corpus.from_documents(task.token_lists)
    settings = {"alpha_sum": task.alpha * task.topics, "beta": task.eta, "burn_in": 20, "optimize_interval": 10}
    model = topica.LDA(task.topics, seed=task.seed, num_threads=task.cores, sampler=sampler, **settings)
    start = time.perf_counter()
    model.fit(
        corpus, iters=iterations, sample_interval=max(1, iterations // 20), keep_theta_draws=False, progress=False
    )
    seconds = time.perf_counter() - start
    return seconds, np.asarray(model.topic_word)[:, np.argsort(np.array(model.vocabulary, int))], model.alpha


def run_sklearn(task: Task, iterations: int, method: str) -> Timed:
    settings = {"doc_topic_prior": min(task.alpha, 1), "topic_word_prior": min(task.eta, 1), "random_state": task.seed}
    jobs = task.cores if method == "batch" else 1  # Its small online batches are slower when shared out.
    model = LatentDirichletAllocation(task.topics, learning_method=method, max_iter=iterations, n_jobs=jobs, **settings)
    start = time.perf_counter()
    model.fit(task.train)
    return time.perf_counter() - start, model.components_, np.full(task.topics, model.doc_topic_prior_)


# Each fitter, and the iterations at which its curve starts.
FITTERS: dict[str, tuple[Callable[[Task, int], Timed], int]] = {
    OURS: (run_ours, 3),
    "tomotopy": (run_tomotopy, 10),
    "topica sparse": (partial(run_topica, sampler="sparse"), 10),
    "topica warp": (partial(run_topica, sampler="warp"), 10),
    "topica cvb0": (partial(run_topica, sampler="cvb0"), 5),
    "scikit-learn batch": (partial(run_sklearn, method="batch"), 1),
    "scikit-learn online": (partial(run_sklearn, method="online"), 1),
}


def curve(task: Task, fitter: str, patience: float) -> pd.DataFrame:
    """Perplexity against seconds, until a run takes longer than `patience`."""
    run, first = FITTERS[fitter]
    rows = []
    for iterations in first * 2 ** np.arange(8):
        seconds, phi, alpha = run(task, int(iterations))
        rows.append(
            {"fitter": fitter, "iterations": iterations, "seconds": seconds, "perplexity": task.score(phi, alpha)}
        )
        if seconds > patience:
            break
    return pd.DataFrame(rows).drop_duplicates("perplexity")


def seconds_to(target: float, points: pd.DataFrame) -> float:
    """The time at which a curve first reaches `target`, interpolated in logarithms; infinite if it never does."""
    reached = np.flatnonzero(points["perplexity"] <= target)
    if not len(reached):
        return np.inf
    either_side = np.log(points[["perplexity", "seconds"]].to_numpy()[[reached[0], max(reached[0] - 1, 0)]])
    return float(np.exp(np.interp(np.log(target), *either_side.T))) if reached[0] else points["seconds"].iloc[0]


def compare(task: Task) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The curves, and the ratio of times to within 1% of two targets: our default fit, and the best of any peer.

    The first row charges us the whole default fit. Where no peer reaches the target, the ratio is a lower bound.
    """
    default_seconds, *default_fit = run_ours(task)
    curves = {fitter: curve(task, fitter, patience=4 * default_seconds) for fitter in FITTERS}
    ours = curves.pop(OURS)
    best_of_peers = CLOSE_ENOUGH * min(points["perplexity"].min() for points in curves.values())
    rows = []
    for name, target, our_seconds in (
        ("our default fit", CLOSE_ENOUGH * task.score(*default_fit), default_seconds),
        ("the peers' best", best_of_peers, seconds_to(best_of_peers, ours)),
    ):
        peer_seconds, peer = min((seconds_to(target, points), fitter) for fitter, points in curves.items())
        if peer_seconds == np.inf:
            peer_seconds, peer = min(points["seconds"].max() for points in curves.values()), "none (lower bound)"
        rows.append(
            {
                "target": name,
                "perplexity": target,
                "our_seconds": our_seconds,
                "fastest_peer": peer,
                "peer_seconds": peer_seconds,
            }
        )
    ratios = pd.DataFrame(rows)
    return pd.concat([ours, *curves.values()]), ratios.assign(
        speed_ratio=ratios["peer_seconds"] / ratios["our_seconds"]
    )


def corpora(data: Path | None, seed: int) -> Iterator[tuple[str, csr_array, int]]:
    def counted(texts: pd.Series) -> csr_array:
        return build_corpus(texts.dropna().tolist(), Cleaning(spelling=False, phrases=False)).counts

    yield "long, simulated LDA", simulate_lda(seed=seed).counts, 10
    yield "long, synthetic text", counted(generated_survey(2500, seed, median_words=120)["text"]), THEMES
    yield "short, synthetic text", counted(generated_survey(40_000, seed)["text"]), THEMES
    if data:
        yield "long, inaugural addresses", counted(pd.read_csv(data / "inaugural.csv")["text"]), 10
        likes = pd.read_csv(data / "anes2016_candidates.csv", usecols=["V161069", "V161072", "V161075", "V161078"])
        yield "short, ANES 2016 candidates", counted(likes.stack()), 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with inaugural.csv and anes2016_candidates.csv")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--curves", action="store_true", help="also print every run")
    arguments = parser.parse_args()
    cores, tables = cpu_count(), {}
    warm_up = make_task(simulate_lda(documents=100, seed=0).counts, 3, 0, cores)
    for run, first in FITTERS.values():
        run(warm_up, first)
    for name, counts, topics in corpora(arguments.data, arguments.seed):
        curves, tables[name] = compare(make_task(counts, topics, arguments.seed, cores))
        print(name, tables[name].round(3).to_string(index=False), sep="\n", flush=True)
        if arguments.curves:
            print(curves.round(3).to_string(index=False), flush=True)
    print(f"{cores} cores", pd.concat(tables).droplevel(1).round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
