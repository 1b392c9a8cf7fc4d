"""Effective draws per second of the paper's models, against Stan.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/against_stan.py

Needs cmdstanpy, and CmdStan with its compiler (conda-forge's, activated, or named by CMDSTAN and CXX).
Both samplers get the same answers, weights, starts, numbers of iterations and cores, each with its own default tuning,
and the same label matching. Seconds cover warm-up and draws; the mode search that gives both their starts, imports and
compilation are shown apart. ESS is the median bulk ESS of the shares above 1%. Merging identical answers is part of
our method: mou.stan gets the matrix as it is, and the hierarchical Stan model gets the merged one.
"""

import argparse
import os
import re
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from platformdirs import user_cache_path
from scipy.sparse import csr_array
from scipy.special import softmax

from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.em import pooled_expectation
from surveytopics.models.mixture.matching import RunningMatch, match_topics
from surveytopics.models.mixture.mode_search import search_modes
from surveytopics.models.mixture.patterns import Patterns, merge_identical, scale_weights
from surveytopics.models.nuts.paper import SMALL_TOPIC, disperse, sample_from
from surveytopics.models.nuts.sampling import Draw, Sampling
from surveytopics.models.simulate import draw_corpus

TOPICS = 6
SHARES = np.array([0.22, 0.19, 0.17, 0.15, 0.14, 0.13])
AXES = {"chain_axis": 0, "draw_axis": 1}


@dataclass(frozen=True)
class Case:
    counts: csr_array
    weights: np.ndarray
    regressors: Regressors | None = None

    def patterns(self) -> Patterns:
        return merge_identical(self.counts, self.weights, self.regressors and self.regressors.cells)


@dataclass(frozen=True)
class Run:
    shares: np.ndarray  # (chain, draw, topic), labels matched
    words: np.ndarray  # (topic, word), the posterior mean
    facts: dict[str, float]


def real_case(file: str, *, hierarchical: bool = False) -> Case:
    from surveytopics.preprocess.corpus import build_corpus
    from surveytopics.preprocess.text.cleaning import Cleaning

    frame = pd.read_csv(Path(os.environ["SURVEYTOPICS_TEST_DATA"]) / file, keep_default_na=False)
    counts = build_corpus(list(frame["text"]), Cleaning.paper()).counts
    rows = np.flatnonzero((counts.sum(axis=1) > 0) & (frame["weight"] > 0))
    frame = frame.iloc[rows]
    regressors = cells_of(frame[["gender", "age_group", "race", "state"]]) if hierarchical else None
    return Case(counts[rows], scale_weights(frame["weight"].to_numpy()), regressors)


def simulated_case(answers: int, words: int, *, hierarchical: bool = False) -> Case:
    """Synthetic answers with topics that are distinct enough for any sampler to mix, and a long tail of rare words."""
    rng, regressors = np.random.default_rng(0), None
    topics = 0.75 * rng.dirichlet(np.full(words, 5 / words), TOPICS) + 0.25 / words
    logits = np.tile(np.log(SHARES), (answers, 1))
    if hierarchical:
        sizes = {"gender": 2, "age_group": 4, "race": 3, "state": 34}
        frame = pd.DataFrame({name: rng.integers(size, size=answers) for name, size in sizes.items()})
        logits += sum(rng.normal(0, 0.25, (size, TOPICS))[frame[name]] for name, size in sizes.items())
        regressors = cells_of(frame)
    corpus = draw_corpus(rng.multinomial(1, softmax(logits, axis=1)), topics, 1 + rng.poisson(2.5, answers), rng)
    used = corpus.counts[:, np.flatnonzero(corpus.counts.sum(axis=0))]
    return Case(used, scale_weights(rng.lognormal(0, 0.8, answers)), regressors)


def cells_of(frame: pd.DataFrame) -> Regressors:
    """`state` is random and the other columns are fixed, each relative to its commonest level."""
    cells = frame.groupby(list(frame), sort=False).ngroup().to_numpy()
    distinct, fixed = frame.drop_duplicates(), {"Intercept": 1.0}
    for name in frame.columns.drop("state"):
        fixed |= {f"{name}[{level}]": distinct[name] == level for level in frame[name].value_counts().index[1:]}
    codes, states = pd.factorize(distinct["state"])
    levels, design = tuple(f"state[{state}]" for state in states), pd.DataFrame(fixed).to_numpy(float)
    return Regressors(cells, design, tuple(fixed), codes[:, None], ("state",), levels, np.zeros(len(levels), int))


CASES = {
    "real": lambda: real_case("anes2024_problem.csv"),
    "simulated": lambda: simulated_case(4400, 6000),
    "simulated-hierarchical": lambda: simulated_case(2100, 1500, hierarchical=True),
    "real-hierarchical": lambda: real_case("anes2008_problem.csv", hierarchical=True),
}


def run_ours(case: Case, starts: list[Draw], settings: Sampling, seed: int) -> Run:
    began = time.perf_counter()
    import nutpie  # noqa: F401

    import surveytopics.models.mou  # noqa: F401

    imported = time.perf_counter() - began
    found = sample_from(case.patterns(), starts, case.regressors, alpha=1, eta=1, seed=seed, settings=settings)
    statistics = found.draws["sample_stats"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    facts = {"steps": float(statistics["n_steps"].mean()), "divergences": int(statistics["diverging"].sum())}
    facts |= found.seconds | {"import": imported, "peak_mb": peak}
    return Run(found.draws["posterior"]["topic_shares"].values, found.word_probabilities.mean(axis=(0, 1)), facts)


def run_stan(case: Case, starts: list[Draw], settings: Sampling, seed: int) -> Run:
    import cmdstanpy

    from surveytopics.models.mou import prevalence_start

    cmdstanpy.disable_logging()
    counts, weights, regressors = case.counts, case.weights, case.regressors
    data = {"J": TOPICS, "alpha": 1, "eta": 1}
    inits = [{"theta": start["topic_shares"], "phi": start["word_probabilities"]} for start in starts]
    if regressors is not None:
        patterns, rng = case.patterns(), np.random.default_rng(seed)
        counts, weights = patterns.counts, patterns.weights
        data |= {"C": len(regressors.fixed), "P": len(regressors.terms), "R": len(regressors.levels)}
        data |= {"cell": patterns.cells + 1, "X": regressors.fixed, "level": regressors.random[:, 0] + 1}
        data["cell_share"] = np.bincount(patterns.cells, weights) / weights.sum()
        for init in inits:
            init |= prevalence_start(init.pop("theta"), regressors, "paper", rng)
            init["variance"] = init["variance"][0]
    data |= {"M": counts.shape[0], "V": counts.shape[1], "NNZ": counts.nnz, "weight": weights}
    data |= {"count": counts.data, "word": counts.indices + 1, "row_start": counts.indptr + 1}

    source = Path(__file__).with_name("mou.stan" if regressors is None else "hierarchical_mou.stan")
    # The copy keeps its date, so CmdStan compiles it again only after an edit.
    cached = shutil.copy2(source, user_cache_path("surveytopics-stan", ensure_exists=True))
    began = time.perf_counter()
    model = cmdstanpy.CmdStanModel(stan_file=cached, stanc_options={"O1": True})
    facts = {"compile": time.perf_counter() - began}
    with tempfile.TemporaryDirectory() as folder:
        lengths = {"chains": len(starts), "iter_warmup": settings.tune, "iter_sampling": settings.draws}
        fit = model.sample(
            data, inits=inits, seed=seed, parallel_chains=len(starts), output_dir=folder, show_progress=False, **lengths
        )
        # Stan's own clock leaves out starting the program and reading its output.
        logs = "".join(Path(file).read_text() for file in fit.stdout_files)
        facts["sampling"] = max(map(float, re.findall(r"(\S+) seconds \(Total\)", logs)))
        facts |= {"steps": fit.method_variables()["n_leapfrog__"].mean(), "divergences": fit.divergences.sum()}
        shares, words = (fit.stan_variable(name) for name in ("theta", "phi"))
    shape = len(starts), settings.draws, TOPICS
    return matched(case, shares.reshape(shape), words.reshape(*shape, -1), facts)


def run_pymc(case: Case, starts: list[Draw], settings: Sampling, seed: int) -> Run:
    """The model as one would first write it. nutpie takes one start for all chains."""
    import nutpie
    import pymc as pm
    import pytensor.sparse
    from scipy.sparse import csr_matrix

    with pm.Model() as model:
        theta = pm.Dirichlet("topic_shares", np.ones(TOPICS))
        phi = pm.Dirichlet("word_probabilities", np.ones((TOPICS, case.counts.shape[1])))
        joint = pm.math.log(theta) + pytensor.sparse.structured_dot(csr_matrix(case.counts), pm.math.log(phi).T)
        pm.Potential("pseudo_likelihood", case.weights @ pm.math.logsumexp(joint, axis=1, keepdims=False))
    began = time.perf_counter()
    compiled = nutpie.compile_pymc_model(model, initial_points=dict(starts[0]), jitter_rvs=set())
    facts = {"compile": time.perf_counter() - began}
    lengths = {"chains": len(starts), "tune": settings.tune, "draws": settings.draws}
    trace = nutpie.sample(compiled, seed=seed, progress_bar=False, save_warmup=False, **lengths)
    facts["sampling"] = time.perf_counter() - began - facts["compile"]
    facts |= {"steps": float(trace.sample_stats.n_steps.mean()), "divergences": int(trace.sample_stats.diverging.sum())}
    return matched(case, trace.posterior.topic_shares.values.copy(), trace.posterior.word_probabilities.values, facts)


def matched(case: Case, shares: np.ndarray, words: np.ndarray, facts: dict[str, float]) -> Run:
    patterns, across_chains, mean = case.patterns(), RunningMatch(), np.zeros(words.shape[2:])
    for chain in range(len(shares)):
        within, total = RunningMatch(), np.zeros_like(mean)
        for theta, phi in zip(shares[chain], words[chain], strict=True):
            order = within.order(pooled_expectation(patterns, theta, phi).word_counts)
            theta[:] = theta[order]
            total += phi[order]
        order = across_chains.order(within.total)
        shares[chain] = shares[chain][:, order]
        mean += total[order] / shares[..., 0].size
    return Run(shares, mean, facts)


def measure(run: Run, ours: Run) -> dict[str, float]:
    """`max_z` is the largest gap from our posterior mean of a share, in Monte Carlo standard errors of the gap."""
    from arviz_stats.base import array_stats

    large = run.shares[..., run.shares.mean(axis=(0, 1)) > SMALL_TOPIC]
    ess = float(np.median(array_stats.ess(large, **AXES)))
    tail = float(np.median(array_stats.ess(large, method="tail", prob=(0.05, 0.95), **AXES)))
    theirs = run.shares[..., match_topics(ours.words, run.words)]
    error = np.hypot(array_stats.mcse(theirs, **AXES), array_stats.mcse(ours.shares, **AXES))
    gap = np.abs((theirs - ours.shares).mean(axis=(0, 1))) / error
    mixing = {"ess": ess, "tail_ess": tail, "r_hat": float(array_stats.rhat(large, **AXES).max())}
    return run.facts | mixing | {"ess_per_s": ess / run.facts["sampling"], "max_z": float(gap.max())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES)[:3])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--chains", type=int, default=2, help="each needs a core of its own")
    parser.add_argument("--tune", type=int, default=150)
    parser.add_argument("--draws", type=int, default=150)
    parser.add_argument("--pymc", action="store_true", help="also run plain PyMC, on the first seed without covariates")
    options = parser.parse_args()
    settings = Sampling(options.chains, options.draws, options.tune, cores=options.chains)

    rows = []
    for name in options.cases:
        case = CASES[name]()
        pooled = merge_identical(case.counts, case.weights)
        for seed in options.seeds:
            samplers = {"ours": run_ours, "stan": run_stan}
            if options.pymc and case.regressors is None and seed == options.seeds[0]:
                samplers["pymc"] = run_pymc
            began = time.perf_counter()
            mode = search_modes(pooled, TOPICS, seed=seed).best
            starts = disperse(pooled, mode, options.chains, alpha=1, eta=1, seed=seed)
            print(f"{name} {case.counts.shape}, seed {seed}: mode search {time.perf_counter() - began:.2f} s")
            runs = {}
            for sampler, function in samplers.items():
                # A new process each time, so that import, compilation and memory are what a user would see.
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    runs[sampler] = process.submit(function, case, starts, settings, seed).result()
                facts = measure(runs[sampler], runs["ours"])
                print(f"  {sampler}:", ", ".join(f"{key} {value:.4g}" for key, value in facts.items()), flush=True)
                rows.append({"case": name, "seed": seed, "sampler": sampler, **facts})

    results = pd.DataFrame(rows)
    print("\nMedians over seeds")
    print(results.drop(columns="seed").groupby(["case", "sampler"], sort=False).median().round(2).to_string())
    for name, rate in (("effective draws", results["ess_per_s"]), ("draws", 1 / results["sampling"])):
        rates = results.assign(rate=rate).pivot(index=["case", "seed"], columns="sampler", values="rate")
        ratios = rates.drop(columns="ours").rdiv(rates["ours"], axis=0)
        print(f"\nOur {name} per second, as a multiple of each peer's")
        print(ratios.groupby("case").agg(["min", "median", "max"]).round(1).to_string())


if __name__ == "__main__":
    main()
