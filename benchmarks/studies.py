"""The coverage and small-area studies. They measure accuracy, so the machine need not be quiet."""

import argparse
import os
from functools import partial
from pathlib import Path

import pandas as pd
from interval_coverage import cells, demo_study, real_answers_study, summarise, synthetic_study, waves_study
from small_area_errors import small_area_study

import surveytopics as st


def _anes_answers() -> pd.DataFrame:
    file = Path(os.environ["SURVEYTOPICS_TEST_DATA"]) / "anes2024_problem.csv"
    answers = pd.read_csv(file, usecols=["text", "party"], keep_default_na=False, na_values=[""])
    return answers.rename(columns={"party": "group"})


def _anes_study(model: st.MoU, samples: int, measure: str, afresh: bool = False) -> pd.DataFrame:
    return real_answers_study(model, _anes_answers(), samples, measure=measure, afresh=afresh)


MODELS = {
    "words": st.MoU(embeddings=False),
    "embeddings": st.MoU(embeddings=True),
    "paper": st.MoU(method="paper", inference="mode"),
    "paper-nuts": st.MoU(method="paper", sampling=st.Sampling(cores=1)),
}
STUDIES = {
    "synthetic": synthetic_study,
    "synthetic-mentions": partial(synthetic_study, measure="mentions"),
    "demo": demo_study,
    "real": partial(_anes_study, measure="shares"),
    "real-mentions": partial(_anes_study, measure="mentions"),
    "afresh": partial(_anes_study, measure="shares", afresh=True),
    "afresh-mentions": partial(_anes_study, measure="mentions", afresh=True),
    "waves": lambda model, samples: waves_study(model, _anes_answers(), samples),
    "small-areas": small_area_study,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="+", choices=list(STUDIES))
    parser.add_argument("--model", choices=list(MODELS), default="words")
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--out", type=Path, help="a folder for each study's cells")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    for name in options.studies:
        with st.using_workers(options.workers):
            table = STUDIES[name](MODELS[options.model], options.samples)
        summary, detail = (table, table) if name == "small-areas" else (summarise(table), cells(table))
        print(f"\n{name}, {options.samples} samples\n{summary.round(4).to_string(index=False)}", flush=True)
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            detail.to_csv(options.out / f"{name}-{options.model}.csv", index=False)


if __name__ == "__main__":
    main()
