"""How high the search of the paper's model gets on real answers, beside the search of an earlier commit.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/paper_search.py

Both search the matrix of a default fit. Gains are in log posterior, over the earlier search's seed 1. The last two
columns say how often a topic is in another seed's fit, if it is said to return and if it is not.
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from paper_convergence import survey_named

import surveytopics as st
from surveytopics.models.mixture.mode_search import Landscape, Modes, search_modes
from surveytopics.models.mixture.patterns import merge_identical
from surveytopics.models.mixture.refits import returns
from surveytopics.models.nuts.convergence import STEADY
from surveytopics.models.vocabulary import term_counts


def search_at(commit: str) -> Callable[..., Modes]:
    command = ["git", "show", f"{commit}:models/mixture/mode_search.py"]
    module: dict = {"__name__": __name__}
    exec(subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, check=True).stdout, module)
    return module["search_modes"]


def compare(name: str, topics: int, seeds: int, earlier: Callable[..., Modes]) -> dict[str, object]:
    fit = st.MoU(topics, method="paper", inference="mode").fit(survey_named(name), 1)
    patterns, words = fit.coding.answers.patterns, fit.coder.words
    patterns = merge_identical(term_counts(patterns.counts, words.term_of_word), patterns.weights)
    found, seconds = {earlier: [], search_modes: []}, dict.fromkeys((earlier, search_modes), 0.0)
    for seed in range(1, seeds + 1):
        for search, modes in found.items():
            began = time.process_time()
            modes.append(search(patterns, topics, eta=words.eta, seed=seed))
            seconds[search] += (time.process_time() - began) / seeds
    before, now = (np.array([modes.best.log_posterior for modes in each]) for each in found.values())
    assert now[0] == fit.diagnostics["log_posterior"], "This is not the search that a fit runs."

    landscape, ours = Landscape(patterns, words.share_prior, words.eta), found[search_modes]
    steady = np.array([returns(landscape, own.best, own.searches) >= STEADY for own in ours])
    again = np.array([returns(landscape, own.best, [other.best for other in ours if other is not own]) for own in ours])
    return {
        "survey": name,
        "earlier seed 1": before[0],
        "earlier median": np.median(before) - before[0],
        **{label: np.quantile(now, part) - before[0] for label, part in (("lowest", 0), ("median", 0.5), ("top", 1))},
        "CPU seconds": seconds[search_modes],
        "times the earlier": seconds[search_modes] / seconds[earlier],
        "returning topics": steady.sum(axis=1).mean(),
        "those again": again[steady].mean(),
        "others again": again[~steady].mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--surveys", nargs="+", default=["2024", "2012", "2008"])
    parser.add_argument("--topics", type=int, default=6)
    parser.add_argument("--seeds", type=int, default=15)
    parser.add_argument("--earlier", default="5d2e833", help="a commit; the default has the search of 0.4.0 and 0.5.0")
    options = parser.parse_args()
    with st.using_workers(1):
        rows = [compare(name, options.topics, options.seeds, search_at(options.earlier)) for name in options.surveys]
    print(pd.DataFrame(rows).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
