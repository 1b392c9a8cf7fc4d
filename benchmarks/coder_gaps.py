"""How often the interval of the gap between two people holds their gap in the whole file.

    python benchmarks/coder_gaps.py FILE [--samples 200]

FILE has id, text, weight, and two people's `codes` and `codes2`. Each informative, clustered sample of it is fitted,
checked by the first person, and copied in part for the second, as a user would.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from checked_samples import PSUS_PER_STRATUM, Population

import surveytopics as st

CHECKED, CHECKED_AGAIN, COMMON = 300, 150, 0.02


def gaps_in_a_sample(table: pd.DataFrame, population: Population, seed: int) -> pd.DataFrame:
    """The machine's codes are another answer's, since the gap does not rest on them."""
    rng = np.random.default_rng(seed)
    rows, base = population.draw(rng)
    design = base.respondents.design
    sample = table.iloc[rows].reset_index(drop=True)
    sample = sample.assign(id=sample.index.astype(str), weight=design.weights, psu=design.psus)
    sample = sample.assign(stratum=design.psus // PSUS_PER_STRATUM, machine=rng.permutation(sample["codes"]))
    survey = st.Survey(sample, "text", "id", weight="weight", strata="stratum", psu="psu")
    labels = pd.concat([table["codes"], table["codes2"]]).str.get_dummies().columns.drop("other", errors="ignore")
    frame = st.Codebook(tuple(map(st.Entry, labels)), complete=True)
    fit, by_id = st.MoU(codebook=frame).fit(survey, codes="machine"), sample.set_index("id")
    first = fit.check_sample(CHECKED, seed, coder="first")
    fit = fit.with_check(first.assign(code=first["id"].map(by_id["codes"])))
    second = fit.blind_copy("second", CHECKED_AGAIN, seed)
    return fit.with_check(second.assign(code=second["id"].map(by_id["codes2"]))).agreement()[:-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--samples", type=int, default=200)
    options = parser.parse_args()
    table = pd.read_csv(options.file).fillna({"codes": "other", "codes2": "other"})
    first, second = (table["weight"] @ table[name].str.get_dummies() for name in ("codes", "codes2"))
    truth = first.sub(second, fill_value=0) / table["weight"].sum()
    population = Population.of(table, list(first.index))
    found = pd.concat(gaps_in_a_sample(table, population, seed) for seed in range(options.samples))
    true = found["label"].map(truth)
    found = found.assign(held=true.between(found["lower"], found["upper"]), width=found["upper"] - found["lower"])
    found = found.assign(bias=found["gap"] - true).groupby("label")[["held", "width", "bias"]].mean()
    common = first.reindex(found.index) / table["weight"].sum() >= COMMON
    print((100 * found).groupby(np.where(common, "common", "rare")).agg(["mean", "min", "max"]).round(1))


if __name__ == "__main__":
    main()
