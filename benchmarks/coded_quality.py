"""Agreement with the ANES coding project's human coders at 15 topics. `theme_quality.py` compares other packages.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/coded_quality.py [--methods words embeddings]

DIR/coded/*.csv have the columns text, weight and code. The measure is the adjusted mutual information of main topics
with the codes, unweighted, as a mean of three seeds. The rows that a fit leaves out form one cluster.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

import surveytopics as st

TOPICS, SEEDS = 15, (0, 1, 2)
EMBEDDINGS = {"words": False, "embeddings": True}
LEFT_OUT = -1


def agreement(file: Path, embeddings: bool) -> float:
    rows = pd.read_csv(file, keep_default_na=False)
    survey = st.Survey(rows[["text", "weight"]], "text", weight="weight")
    fits = (st.MoU(TOPICS, embeddings=embeddings).fit(survey, seed) for seed in SEEDS)
    topics = (fit.answers()["topic"].fillna(LEFT_OUT).to_numpy(int) for fit in fits)
    return float(np.mean([adjusted_mutual_info_score(rows["code"], each) for each in topics]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--methods", nargs="+", choices=list(EMBEDDINGS), default=list(EMBEDDINGS))
    methods, data = parser.parse_args().methods, os.environ.get("SURVEYTOPICS_TEST_DATA")
    if not (files := sorted(Path(data).glob("coded/*.csv")) if data else []):
        parser.error("SURVEYTOPICS_TEST_DATA must name a folder with coded/*.csv")
    table = pd.DataFrame({name: {file.stem: agreement(file, EMBEDDINGS[name]) for file in files} for name in methods})
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
