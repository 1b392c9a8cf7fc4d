"""Whether the paper's three fits converge at their defaults, on real surveys and on the synthetic demo.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/paper_convergence.py

As in the paper, the 1% rule chooses the number of topics for the weighted fit, and the other two fits take it over.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd

import surveytopics as st

SURVEYS = ("2008", "2012", "2024", "demo")
FACTS = ("converged", "max_r_hat", "min_ess", "divergences", "transitions", "cutoff", "binding", "loosened_sd_change")


def survey_named(name: str) -> st.Survey:
    if name == "demo":
        return st.demo_survey()
    file = Path(os.environ["SURVEYTOPICS_TEST_DATA"]) / f"anes{name}_problem.csv"
    return st.read_survey(file, text="text", weight="weight")


def three_fits(name: str, seed: int) -> list[dict[str, object]]:
    survey, model, rows = survey_named(name), st.MoU(method="paper"), []
    covariates = {"fixed": ["gender", "age_group", "race"], "random": sorted({"state"} & set(survey.column_names))}
    for kind, changes in (("weighted", {}), ("unweighted", {"weighted": False}), ("hierarchical", covariates)):
        began = time.process_time()
        fit = replace(model, **changes).fit(survey, seed)
        seconds, shares = time.process_time() - began, fit.shares()["share"]
        model = replace(model, topics=len(shares))
        row = {"survey": name, "seed": seed, "fit": kind, "topics": len(shares), "largest": shares.max()}
        row |= {fact: fit.diagnostics[fact] for fact in (*FACTS, "loosened_share_change")} | {"cpu_seconds": seconds}
        print(*(f"{value:.3g}" if isinstance(value, float) else value for value in row.values()), flush=True)
        rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--surveys", nargs="+", choices=SURVEYS, default=SURVEYS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    table = pd.DataFrame([row for seed in options.seeds for name in options.surveys for row in three_fits(name, seed)])
    print(f"\n{table.round(3).to_string(index=False)}\n\n{table['converged'].sum()} of {len(table)} fits converged.")


if __name__ == "__main__":
    main()
