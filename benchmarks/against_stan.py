"""Effective draws for each second of CPU time of the paper's models, against Stan.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/against_stan.py

Needs cmdstanpy, and CmdStan with its compiler (conda-forge's, activated, or named by CMDSTAN and CXX).
Both samplers get the same unrestricted density, with identical answers merged, and the same starts, chain lengths and
label matching. Each has its own tuning. CPU time covers warm-up and draws, but neither compilation nor the mode search
that gives both their starts. ESS is the median over the shares above 1%.
"""

import argparse
import os
import resource
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from platformdirs import user_cache_path
from scipy.sparse import csr_array
from scipy.special import softmax

from surveytopics.models.hmc.chain import SamplingProblem, Start, disperse
from surveytopics.models.hmc.posterior import SMALL_TOPIC
from surveytopics.models.hmc.run import ChainRun
from surveytopics.models.hmc.transition import STATISTICS
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.matching import RunningMatch, match_topics
from surveytopics.models.mixture.mode_search import search_modes
from surveytopics.models.mixture.patterns import merge_identical, scale_weights
from surveytopics.models.nuts.sampling import Sampling
from surveytopics.models.priors import Priors
from surveytopics.models.simulate import draw_corpus
from surveytopics.models.vocabulary import MOST_WORDS, choose_terms, term_counts

PRIORS = Priors()
TOPICS = 6
SHARES = np.array([0.22, 0.19, 0.17, 0.15, 0.14, 0.13])
AXES = {"chain_axis": 0, "draw_axis": 1}


@dataclass(frozen=True)
class Case:
    counts: csr_array
    weights: np.ndarray
    regressors: Regressors | None = None

    def problem(self) -> SamplingProblem:
        patterns = merge_identical(self.counts, self.weights, self.regressors and self.regressors.cells)
        return SamplingProblem(patterns, self.regressors, PRIORS)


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
        sizes = {"gender": 2, "age_group": 4, "race": 3, "state": 51}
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
    "simulated-hierarchical": lambda: simulated_case(4400, 6000, hierarchical=True),
    "real-hierarchical": lambda: real_case("anes2008_problem.csv", hierarchical=True),
}


def run_ours(case: Case, starts: list[Start], settings: Sampling, seed: int) -> Run:
    chains = ChainRun(case.problem(), starts, settings, seed)
    used = time.process_time()
    chains.begin()
    draws = chains.draws
    facts = {"cpu_seconds": time.process_time() - used}
    statistics = dict(zip(STATISTICS, draws.statistics.T, strict=True))
    facts |= {"gradients": statistics["n_steps"].mean(), "divergences": statistics["divergences"].sum()}
    return Run(draws.shares, draws.phi.mean(axis=(0, 1)), facts)


def run_stan(case: Case, starts: list[Start], settings: Sampling, seed: int) -> Run:
    import cmdstanpy

    cmdstanpy.disable_logging()
    patterns, regressors = case.problem().patterns, case.regressors
    counts, weights = patterns.counts, patterns.weights
    data = {"J": TOPICS, "alpha": PRIORS.alpha, "eta": PRIORS.eta}
    # Stan reads a start in decimals, and cannot begin on the very edge of a simplex.
    words = (np.maximum(start.word_probabilities, 1e-12) for start in starts)
    inits = [{"phi": phi / phi.sum(axis=1, keepdims=True)} for phi in words]
    for init, start in zip(inits, starts, strict=True):
        if regressors is None:
            init["theta"] = start.shares
        else:
            beta, gamma = np.split(start.effects[:, :-1], [len(regressors.terms)])
            init |= {"beta": beta, "standard_gamma": gamma / start.variance**0.5, "variance": start.variance}
    if regressors is not None:
        data |= {"C": len(regressors.fixed), "P": len(regressors.terms), "R": len(regressors.levels)}
        data |= {"cell": patterns.cells + 1, "X": regressors.fixed, "level": regressors.random[:, 0] + 1}
        data["cell_share"] = np.bincount(patterns.cells, weights) / weights.sum()
    data |= {"M": counts.shape[0], "V": counts.shape[1], "NNZ": counts.nnz, "weight": weights}
    data |= {"count": counts.data, "word": counts.indices + 1, "row_start": counts.indptr + 1}

    source = Path(__file__).with_name("mou.stan" if regressors is None else "hierarchical_mou.stan")
    # The copy keeps its date, so CmdStan compiles it again only after an edit.
    cached = shutil.copy2(source, user_cache_path("surveytopics-stan", ensure_exists=True))
    model = cmdstanpy.CmdStanModel(stan_file=cached, stanc_options={"O1": True})
    with tempfile.TemporaryDirectory() as folder:
        lengths = {"chains": len(starts), "iter_warmup": settings.tune, "iter_sampling": settings.kept_draws}
        used = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        fit = model.sample(
            data, inits=inits, seed=seed, parallel_chains=len(starts), output_dir=folder, show_progress=False, **lengths
        )
        facts = {"cpu_seconds": resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - used}
        facts |= {"gradients": fit.method_variables()["n_leapfrog__"].mean(), "divergences": fit.divergences.sum()}
        shares, phi = (fit.stan_variable(name) for name in ("theta", "phi"))
    shape = len(starts), settings.kept_draws, TOPICS
    return matched(shares.reshape(shape), phi.reshape(*shape, -1), facts)


def matched(shares: np.ndarray, words: np.ndarray, facts: dict[str, float]) -> Run:
    across_chains, mean = RunningMatch(), np.zeros(words.shape[2:])
    for theta, phi in zip(shares, words, strict=True):
        within = RunningMatch()
        orders = np.array([within.order(table) for table in theta[..., None] * phi])
        orders = orders[:, across_chains.order(within.total)]
        theta[:] = np.take_along_axis(theta, orders, 1)
        mean += np.take_along_axis(phi, orders[..., None], 1).mean(axis=0) / len(shares)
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
    halves = np.concatenate(np.split(large, 2, axis=1))  # so that one chain has an R-hat too
    mixing = {"ess": ess, "tail_ess": tail, "r_hat": float(array_stats.rhat(halves, **AXES).max())}
    return run.facts | mixing | {"max_z": float(gap.max())}


def compare(name: str, options: argparse.Namespace, seed: int) -> list[dict[str, object]]:
    draws = options.real_draws if name.startswith("real") else options.draws
    case, settings = CASES[name](), Sampling(options.chains, draws, options.tune, cores=options.chains)
    case = replace(case, counts=term_counts(case.counts, choose_terms(case.counts, options.max_words)))
    modes = search_modes(merge_identical(case.counts, case.weights), TOPICS, eta=PRIORS.eta, seed=seed)
    mode, rng, problem = modes.best.reorder(np.arange(TOPICS)[::-1]), np.random.default_rng(seed), case.problem()
    starts = [disperse(problem, mode, rng) for _ in range(options.chains)]
    print(f"{name}, seed {seed}: {problem.patterns.counts.shape[0]} distinct answers and {case.counts.shape[1]} terms")

    samplers: dict[str, Callable[..., Run]] = {"ours": run_ours} | ({} if options.no_stan else {"stan": run_stan})
    runs, rows = {}, []
    for sampler, function in samplers.items():
        runs[sampler] = function(case, starts, settings, seed)
        facts = measure(runs[sampler], runs["ours"])
        print(f"  {sampler}:", ", ".join(f"{key} {value:.4g}" for key, value in facts.items()), flush=True)
        rows.append({"case": name, "seed": seed, "sampler": sampler, **facts})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES)[:3])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--chains", type=int, default=1)
    parser.add_argument("--tune", type=int, default=Sampling().tune)
    parser.add_argument("--draws", type=int, default=Sampling().kept_draws)
    parser.add_argument("--real-draws", type=int, default=100, help="on real answers, where neither sampler mixes")
    parser.add_argument("--max-words", type=int, default=MOST_WORDS)
    parser.add_argument("--no-stan", action="store_true")
    options = parser.parse_args()

    rows = [row for name in options.cases for seed in options.seeds for row in compare(name, options, seed)]
    results = pd.DataFrame(rows).groupby(["sampler", "case"], sort=False).mean().drop(columns="seed")
    print(f"\nMeans over the seeds\n{results.round(2).to_string()}")
    if not options.no_stan:
        rates = {
            "bulk ESS": results["ess"] / results["cpu_seconds"],
            "tail ESS": results["tail_ess"] / results["cpu_seconds"],
            "draws": 1 / results["cpu_seconds"],
        }
        ratios = pd.DataFrame({name: rate["ours"] / rate["stan"] for name, rate in rates.items()})
        print(f"\nOurs for each second of CPU time, as a multiple of Stan's\n{ratios.round(1).to_string()}")


if __name__ == "__main__":
    main()
