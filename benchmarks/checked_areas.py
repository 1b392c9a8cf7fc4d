"""How near the corrected model's shares for small areas come to people's, and how often their intervals hold.

    python benchmarks/checked_areas.py FOLDER [--samples 20]

FOLDER holds NAME.csv (id, text, weight, codes) and NAME.frame.csv. The answers and people's codes are real. The files
name no areas, so each sample deals the answers into 25 anew, by their codes. It then takes the functions that a fit
takes: the draw, the learner, the measure and its tables.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from checked_coverage import CHECKED, COMMON, Study, study_of
from scipy.special import softmax

import surveytopics as st
from surveytopics.analysis.estimation.covariates import learn_covariates
from surveytopics.analysis.estimation.measures import Base
from surveytopics.analysis.estimation.shares import shares
from surveytopics.preprocess.respondents import respondents_of

AREAS, PSUS = 25, 4  # PSUs in each area of a clustered survey
SPREADS = {"alike": 0.25, "apart": 0.6}  # the sd of each code's pull towards an area, in log odds
PSU_SPREAD = 0.3
MISSED, INVENTED = (0.05, 0.5), (0.05, 0.4)  # the ranges of the uneven coder's rates, from area to area


@dataclass(frozen=True, eq=False)
class Surveyed:
    rows: np.ndarray  # of the file
    areas: np.ndarray
    base: Base
    truth: np.ndarray  # (areas, codes), people's shares


def surveyed(study: Study, target: str, spread: float, rng: np.random.Generator) -> Surveyed:
    """The `target` is the "file" itself, or a "population" from which a clustered survey of its size is drawn."""
    codes, weights = study.population.codes, study.population.weights
    pulls = codes @ rng.normal(0, spread, (codes.shape[1], AREAS))
    chances = softmax(pulls + rng.normal(0, 0.5, AREAS), axis=1)  # the areas differ in size too
    areas = (chances.cumsum(axis=1)[:, :-1] < rng.random((len(codes), 1))).sum(axis=1)
    rows, design, masses = np.arange(len(codes)), {}, np.eye(AREAS)[areas] * weights[:, None]
    if target == "census":
        design = {"fpc": len(rows)}
    if target == "population":
        psus, masses = areas * PSUS + rng.integers(PSUS, size=len(areas)), chances * weights[:, None]
        for psu in np.unique(psus):
            tilted = chances[:, psu // PSUS] * _tilt(codes, chances[:, psu // PSUS], rng)
            rows[psus == psu] = rng.choice(len(codes), np.count_nonzero(psus == psu), p=tilted / tilted.sum())
        design = {"psu": psus}
    table = pd.DataFrame({"text": "x", "weight": weights[rows], "area": [f"{area:02}" for area in areas]} | design)
    people = respondents_of(st.Survey(table, "text", weight="weight", **{name: name for name in design}), ["area"])
    covariates = learn_covariates([], ["area"], people.covariate, weights[rows])
    base = Base(people, np.arange(len(rows)), True, "design", (), covariates, "")
    return Surveyed(rows, areas, base, (masses.T @ codes / np.maximum(masses.sum(axis=0), 1e-300)[:, None]))


def _tilt(codes: np.ndarray, chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A PSU's liking for each answer. Its mean is 1, so that PSUs are fair samples of their area."""
    pulls = (codes - np.average(codes, axis=0, weights=chances)) @ rng.normal(0, PSU_SPREAD, codes.shape[1])
    return 1 + np.tanh(pulls)


def coders(study: Study, survey: Surveyed, checked: np.ndarray, rng: np.random.Generator) -> Iterator[tuple]:
    yield "untaught", study.untaught_codes[survey.rows]
    yield "taught", study.taught(survey.rows, checked)
    codes = study.population.codes[survey.rows]
    missed, invented = (rng.uniform(*rates, AREAS)[survey.areas, None] for rates in (MISSED, INVENTED))
    yield "uneven", codes ^ (rng.random(codes.shape) < np.where(codes, missed, invented * codes.mean(axis=0)))


def errors(study: Study, target: str, spread: float, rng: np.random.Generator) -> Iterator[dict]:
    survey, common = surveyed(study, target, spread, rng), study.population.shares() >= COMMON
    draw = study.check(survey.rows, survey.base.sample, CHECKED, rng)
    truth = survey.truth[np.unique(survey.areas)]
    for coder, predictions in coders(study, survey, draw.drawn, rng):
        measure = study.corrected(survey.rows, survey.base, predictions, [draw])
        model, direct = (shares(measure, "area", estimator) for estimator in ("auto", "direct"))
        share, lower, upper = (model[name].to_numpy().reshape(truth.shape) for name in ("share", "lower", "upper"))
        held = (lower <= truth) & (truth <= upper)
        rivals = {"direct": direct["share"].to_numpy().reshape(truth.shape), "everyone": measure.overall.shares}
        squares = {name: ((each - truth)[:, common] ** 2).mean() for name, each in (rivals | {"model": share}).items()}
        yield {"coder": coder, "coverage": held[:, common].mean(), "rare": held[:, ~common].mean(), **squares}


def summary(study: Study, samples: int) -> pd.DataFrame:
    """Root mean squared errors and coverage in percent, over the areas and the codes of 2% or more."""
    rng = np.random.default_rng(4)
    found = pd.DataFrame(
        {"target": target, "areas": areas} | row
        for target, (areas, spread), _ in product(("population", "census", "file"), SPREADS.items(), range(samples))
        for row in errors(study, target, spread, rng)
    )
    table = found.groupby(["target", "areas", "coder"], sort=False).mean()
    table[["direct", "everyone", "model"]] **= 0.5
    return (100 * table).round(1).assign(ratio=(table["model"] / table["direct"]).round(2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, default=20)
    options = parser.parse_args()
    for frame in sorted(options.folder.glob("*.frame.csv")):
        study = study_of(file := frame.with_name(frame.name.replace(".frame", "")))
        print(f"\n{file.stem}, {options.samples} samples", summary(study, options.samples), sep="\n", flush=True)


if __name__ == "__main__":
    main()
