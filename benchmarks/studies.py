"""The coverage and small-area studies. They measure accuracy, so the machine need not be quiet."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import surveytopics as st
from surveytopics.analysis.studies.coverage import cells, codebook_study, coverage_study, summarise
from surveytopics.analysis.studies.small_areas import small_area_study


def _real_answers(samples: int) -> pd.DataFrame:
    file = Path(os.environ["SURVEYTOPICS_TEST_DATA"]) / "anes2024_problem.csv"
    return codebook_study(st.read_survey(file, text="text"), "party", samples)


def _synthetic(**settings: object) -> Callable[[int], pd.DataFrame]:
    return lambda samples: coverage_study(st.MoU(**settings), samples)


_SHORT_CHAINS = st.Sampling(chains=2, draws=300, cores=1)
STUDIES = {
    "anchored": (_synthetic(), 1000),
    "codebook": (_real_answers, 1000),
    "paper": (_synthetic(method="paper", inference="mode"), 1000),
    "paper-sparse": (_synthetic(method="paper", inference="mode", eta=0.35), 1000),
    "paper-nuts": (_synthetic(method="paper", sampling=_SHORT_CHAINS), 100),
    "small-areas": (small_area_study, 200),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", choices=list(STUDIES), default=list(STUDIES))
    parser.add_argument("--samples", type=int, help="instead of each study's own number")
    parser.add_argument("--out", type=Path, help="a folder for each study's cells")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scheduler")
    options = parser.parse_args()
    for name in options.studies:
        study, samples = STUDIES[name]
        with st.using_workers(options.workers, options.scheduler):
            table = study(options.samples or samples)
        summary, detail = (table, table) if name == "small-areas" else (summarise(table), cells(table))
        print(f"\n{name}, {options.samples or samples} samples\n{summary.round(4).to_string(index=False)}", flush=True)
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            detail.to_csv(options.out / f"{name}.csv", index=False)


if __name__ == "__main__":
    main()
