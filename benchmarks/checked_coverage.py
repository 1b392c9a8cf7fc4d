"""How often corrected intervals hold the share that people coded, and how much variance the coder saves.

    python benchmarks/checked_coverage.py FOLDER [--samples 1000] [--draws 200] [--out cells.csv]

FOLDER holds NAME.csv (id, text, weight, codes) and NAME.frame.csv. Each file is read by the encoder once. Every sample
then takes the functions that a fit takes: the chances, the draw, the learner, the estimator and the tables.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from checked_samples import GROUP_SIZES, Population

import surveytopics as st
from surveytopics.analysis.estimation.corrected import Correction, Draw
from surveytopics.analysis.estimation.estimate import difference_table, homogeneity_table, share_table
from surveytopics.analysis.estimation.evidence import Sample
from surveytopics.analysis.people.chances import check_chances, draw_with, risks_of
from surveytopics.analysis.teaching.teacher import Teacher
from surveytopics.models.learning.choice import Candidates, uncertainty
from surveytopics.models.learning.features import Features
from surveytopics.models.learning.learner import learn
from surveytopics.models.learning.start import Start

CHECKED, TOP_UP, TAUGHT_AFTER = 300, 50, 150
COMMON = 0.02
GROUPS = range(len(GROUP_SIZES))
PAIRS = list(pairwise(GROUPS))
NOBODY = np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class Study:
    """`rows` are a sample's answers among the population's. All other positions are within the sample."""

    population: Population
    features: Features  # of the distinct texts
    start: Start
    text_of_answer: np.ndarray

    def check(
        self,
        rows: np.ndarray,
        sample: Sample,
        size: int,
        rng: np.random.Generator,
        earlier: np.ndarray = NOBODY,
        predictions: np.ndarray | None = None,
    ) -> Draw:
        pool, codes = np.setdiff1d(np.arange(len(rows)), earlier), self.population.codes[rows]
        risks = risks_of(self.population.lengths[rows[pool]], None if predictions is None else predictions[pool])
        chances = check_chances(sample.weights[pool], risks, size)
        drawn = draw_with(chances, rng)
        covers = np.ones(codes.shape[1], bool)
        return Draw(pool[drawn], chances[drawn], codes[pool[drawn]], earlier, codes[earlier], covers)

    def taught(self, rows: np.ndarray, coded: np.ndarray) -> np.ndarray:
        texts, of_row = np.unique(self.text_of_answer[rows], return_inverse=True)
        features = self.features.take(texts)
        learner, held_out = learn(features, self.start, of_row[coded], 1.0 * self.population.codes[rows[coded]])
        probabilities = learner.probabilities(features)[of_row]
        probabilities[coded] = held_out
        return probabilities[:, 1:]

    def chosen_to_teach(self, rows: np.ndarray, coded: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        texts, first, of_row = np.unique(self.text_of_answer[rows], return_index=True, return_inverse=True)
        points = self.features.answers.take(texts)
        mass = np.bincount(of_row, uncertainty(predictions, len(coded), TAUGHT_AFTER))
        offered = ~np.isin(np.arange(len(texts)), of_row[coded])
        candidates = Candidates(points, self._cosines[np.ix_(texts, texts)])
        return first[candidates.choose(TAUGHT_AFTER, mass, points.take(np.flatnonzero(~offered)), offered)]

    @cached_property
    def _cosines(self) -> np.ndarray:
        return Candidates.of(self.features.answers).cosines

    def corrections(
        self, rows: np.ndarray, sample: Sample, rng: np.random.Generator
    ) -> Iterator[tuple[str, Correction]]:
        """The checked answers teach too."""
        check = self.check(rows, sample, CHECKED, rng)
        yield "outside coder", Correction(sample, self.population.outside_codes[rows], [check])
        predictions = self.taught(rows, check.drawn)
        yield "taught", Correction(sample, predictions, [check])
        top_up = self.check(rows, sample, TOP_UP, rng, check.drawn, predictions)
        yield "topped up", Correction(sample, self.taught(rows, np.r_[check.drawn, top_up.drawn]), [check, top_up])
        later = self.chosen_to_teach(rows, check.drawn, predictions)
        yield "taught after", Correction(sample, self.taught(rows, np.r_[check.drawn, later]), [check])

    def cells(self, samples: int) -> pd.DataFrame:
        """A row for each way of coding, each code, and everyone, each group and each difference between groups."""
        rng, people = np.random.default_rng(1), self.population
        shares = [people.shares(group) for group in GROUPS]
        truth = np.concatenate([people.shares(), *shares, *(shares[one] - shares[two] for one, two in PAIRS)])
        totals: dict[str, np.ndarray] = {}
        for _ in range(samples):
            rows, sample = people.draw(rng)
            at_random = rng.random(len(rows)) < 0.3  # a group that does not differ, for the test's false alarms
            for name, correction in self.corrections(rows, sample, rng):
                groups = [correction.estimate(sample.weights * (people.groups[rows] == group)) for group in GROUPS]
                gaps = [difference_table(groups[one], groups[two]) for one, two in PAIRS]
                overall = correction.estimate(sample.weights)
                table = pd.concat(
                    [share_table(overall, *groups), *(g.rename(columns={"difference": "share"}) for g in gaps)]
                )
                held, unflagged = (table["lower"] <= truth) & (truth <= table["upper"]), table["flag"] == ""
                alike = [correction.estimate(sample.weights * members) for members in (at_random, ~at_random)]
                rejected = homogeneity_table(alike, overall.df)["p_value"].to_numpy()[1:] < 0.05
                found = [held, table["upper"] - table["lower"], table["share"] - truth, unflagged, held & unflagged]
                totals[name] = totals.get(name, 0) + np.array([*found, np.resize(rejected, len(truth))], float)
        kinds = np.repeat(["overall", "groups", "differences"], len(shares[0]) * np.array([1, len(GROUPS), len(PAIRS)]))
        names = ["coverage", "width", "bias", "unflagged", "held_unflagged", "rejected"]
        keys = {"kind": kinds, "truth": truth, "common": np.resize(people.shares() >= COMMON, len(truth))}
        tables = (
            pd.DataFrame(sums.T / samples, columns=names).assign(coding=name, **keys) for name, sums in totals.items()
        )
        return pd.concat(tables, ignore_index=True)

    def variance_ratio(self, draws: int) -> dict[str, float]:
        """With the whole file as the survey, and 300 codes in all, against counting those 300 alone."""
        rng, (rows, sample), truth = np.random.default_rng(2), self.population.census(), self.population.shares()
        errors = []
        for _ in range(draws):
            check = self.check(rows, sample, CHECKED, rng)
            corrected = Correction(sample, self.taught(rows, check.drawn), [check]).estimate(sample.weights).shares
            by_hand = np.average(check.codes, axis=0, weights=sample.weights[check.drawn] / check.chances)
            errors.append([corrected - truth, by_hand - truth])
        corrected, by_hand = np.square(errors)[:, :, truth >= COMMON].mean(axis=(0, 2))
        return {"ratio": corrected / by_hand, "rmse": corrected**0.5, "rmse_by_hand": by_hand**0.5}


def summary(cells: pd.DataFrame) -> pd.Series:
    """Means over the codes. The lowest cell is among those that most samples left unflagged."""
    common, unflagged = cells[cells["common"]], cells[cells["unflagged"] >= 0.5]
    overall = common[common["kind"] == "overall"]
    return pd.Series(
        common.groupby("kind", sort=False)["coverage"].mean().to_dict()
        | {
            "rare": cells[~cells["common"] & (cells["kind"] == "overall")]["coverage"].mean(),
            "lowest": (unflagged["held_unflagged"] / unflagged["unflagged"]).min(),
            "width": overall["width"].mean(),
            "group_width": common[common["kind"] == "groups"]["width"].mean(),
            "bias": overall["bias"].abs().mean(),
            "false_alarms": overall["rejected"].mean(),
        }
    )


def study_of(file: Path) -> Study:
    """The population is the rows that a fit counts as answers."""
    table = pd.read_csv(file, keep_default_na=False)
    frame = st.Codebook.read(file.with_suffix(".frame.csv"))
    first = table.head(1).assign(code="other")[["id", "code"]]  # a fit needs one code, which the study does not use
    fit = st.MoU(codebook=frame).fit(st.Survey(table, "text", "id", "weight"), coded=[first])
    teacher = Teacher.of(fit.coding.answers, fit.coder.reader, None)
    population = Population.of(table.iloc[fit.coding.answers.rows], frame.labels)
    return Study(population, teacher.sample_features, fit.coder.learner.start, teacher.texts.of_answer)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--draws", type=int, default=200, help="for the variance ratio")
    parser.add_argument("--out", type=Path, help="a CSV file for every cell")
    options, found = parser.parse_args(), []
    for frame in sorted(options.folder.glob("*.frame.csv")):
        study = study_of(file := frame.with_name(frame.name.replace(".frame", "")))
        found.append(study.cells(options.samples).assign(file=file.stem))
        table = found[-1].groupby("coding", sort=False).apply(summary)
        ratio = ", ".join(f"{name} {value:.4f}" for name, value in study.variance_ratio(options.draws).items())
        print(f"\n{file.stem}, {options.samples} samples\n{table.round(4).to_string()}\n{ratio}", flush=True)
    if options.out:
        pd.concat(found).to_csv(options.out, index=False)


if __name__ == "__main__":
    main()
