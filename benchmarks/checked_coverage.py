"""How often corrected intervals hold the shares and slopes that people coded, and how much variance the coder saves.

    python benchmarks/checked_coverage.py FOLDER [--samples 400] [--draws 100] [--out cells.csv]

FOLDER holds NAME.csv (id, text, weight, codes) and NAME.frame.csv. Each file is read by the encoder once. Every sample
then takes the functions that a fit takes: the chances, the draw, the learner, the estimator and the tables.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from checked_samples import GROUP_SIZES, Population
from scipy.special import logit

import surveytopics as st
from surveytopics.analysis.coders.teacher import Teacher
from surveytopics.analysis.estimation.check import Check
from surveytopics.analysis.estimation.corrected import Draw
from surveytopics.analysis.estimation.corrected_measures import CorrectedMentions
from surveytopics.analysis.estimation.estimate import difference_table, homogeneity_table, share_table
from surveytopics.analysis.estimation.evidence import Sample
from surveytopics.analysis.estimation.logistic import regress
from surveytopics.analysis.estimation.measures import Base, Mentions
from surveytopics.analysis.estimation.reconciling import Family
from surveytopics.analysis.human.chances import check_chances, draw_with, risks_of
from surveytopics.models.learning.choice import Candidates, uncertainty
from surveytopics.models.learning.features import Features
from surveytopics.models.learning.learner import learn
from surveytopics.models.learning.start import Guess

CHECKED, TOP_UP, TAUGHT_AFTER = 300, 50, 150
COMMON, SMALL = 0.02, 0.05
GROUPS = range(len(GROUP_SIZES))
PAIRS = list(pairwise(GROUPS))
NOBODY = np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class Study:
    """`rows` are a sample's answers among the population's. All other positions are within the sample."""

    population: Population
    features: Features  # of the distinct texts
    start: Guess
    text_of_answer: np.ndarray
    untaught_codes: np.ndarray  # what the frame alone gives
    nets: np.ndarray  # boolean (codes, nets)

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

    def corrected(
        self, rows: np.ndarray, base: Base, predictions: np.ndarray, draws: list[Draw], taught: np.ndarray = NOBODY
    ) -> CorrectedMentions:
        coded, mentions = np.sort(np.concatenate([taught, *(draw.drawn for draw in draws)])), predictions >= 0.5
        mentions[coded] = self.population.codes[rows[coded]]
        known, family = np.ones_like(mentions[coded]), Family(self.nets, exclusive=False)
        keys = pd.DataFrame({"topic": np.arange(len(self.nets)) + 1, "label": ""})
        check = Check(base.sample, predictions, draws, mentions, coded, known, family)
        return CorrectedMentions.of(Mentions(base, keys, mentions), check, np.eye(len(keys), dtype=bool))

    def corrections(
        self, rows: np.ndarray, base: Base, rng: np.random.Generator
    ) -> Iterator[tuple[str, CorrectedMentions]]:
        """The checked answers teach too."""
        check = self.check(rows, base.sample, CHECKED, rng)
        yield "outside coder", self.corrected(rows, base, self.population.outside_codes[rows], [check])
        yield "untaught", self.corrected(rows, base, self.untaught_codes[rows], [check])
        predictions = self.taught(rows, check.drawn)
        yield "taught", self.corrected(rows, base, predictions, [check])
        top_up = self.check(rows, base.sample, TOP_UP, rng, check.drawn, predictions)
        both = self.taught(rows, np.r_[check.drawn, top_up.drawn])
        yield "topped up", self.corrected(rows, base, both, [check, top_up])
        later = self.chosen_to_teach(rows, check.drawn, predictions)
        yield "taught after", self.corrected(rows, base, self.taught(rows, np.r_[check.drawn, later]), [check], later)

    def cells(self, samples: int) -> pd.DataFrame:
        """A row for each way of coding, each code, and everyone, each group and each difference between groups."""
        rng, people = np.random.default_rng(1), self.population
        shares = [people.shares(group) for group in GROUPS]
        truth = np.concatenate([people.shares(), *shares, *(shares[one] - shares[two] for one, two in PAIRS)])
        totals: dict[str, np.ndarray] = {}
        for _ in range(samples):
            rows, base = people.draw(rng)
            at_random = 1 * (rng.random(len(rows)) < 0.3)  # a group that does not differ, for the test's false alarms
            for name, measure in self.corrections(rows, base, rng):
                groups = list(measure.group_estimates(people.groups[rows], GROUPS, people.groups[rows]))
                gaps = [difference_table(groups[one], groups[two]) for one, two in PAIRS]
                table = pd.concat(
                    [share_table(measure.overall, *groups), *(g.rename(columns={"difference": "share"}) for g in gaps)]
                )
                held, unflagged = (table["lower"] <= truth) & (truth <= table["upper"]), table["flag"] == ""
                alike = list(measure.group_estimates(at_random, [0, 1], at_random))
                rejected = homogeneity_table(alike, measure.overall.df)["p_value"].to_numpy()[1:] < 0.05
                found = [held, table["upper"] - table["lower"], table["share"] - truth, unflagged, held & unflagged]
                totals[name] = totals.get(name, 0) + np.array([*found, np.resize(rejected, len(truth))], float)
        kinds = np.repeat(["overall", "groups", "differences"], len(shares[0]) * np.array([1, len(GROUPS), len(PAIRS)]))
        names = ["coverage", "width", "bias", "unflagged", "held_unflagged", "rejected"]
        keys = {"kind": kinds, "truth": truth, "common": np.resize(people.shares() >= COMMON, len(truth))}
        tables = (
            pd.DataFrame(sums.T / samples, columns=names).assign(coding=name, **keys) for name, sums in totals.items()
        )
        return pd.concat(tables, ignore_index=True)

    def slopes(self, samples: int) -> pd.DataFrame:
        """A row for each slope of each common code on the groups, in each sample and for each way of coding."""
        rng, people, found = np.random.default_rng(3), self.population, []
        log_odds = logit([people.shares(group) for group in GROUPS])
        for _ in range(samples):
            rows, base = people.draw(rng)
            for name, measure in islice(self.corrections(rows, base, rng), 3):
                for code in np.flatnonzero((people.shares() >= COMMON) & np.isfinite(log_odds).all(axis=0)):
                    truth = log_odds[1:, code] - log_odds[0, code]
                    try:
                        table = regress(measure.summed({"": [code + 1]}), ["group"], {}).iloc[1:]
                        held = (table["lower"] <= truth) & (truth <= table["upper"])
                        widths = table["upper"] - table["lower"]
                    except st.InputError:
                        held = widths = np.full(len(truth), np.nan)
                    is_empty = not np.bincount(people.groups[rows], people.codes[rows, code]).all()
                    about = name, code, people.shares()[code] < SMALL, is_empty
                    found += [(*about, *each) for each in zip(GROUPS[1:], 1.0 * held, widths, strict=True)]
        return pd.DataFrame(found, columns=["coding", "code", "small", "empty", "group", "held", "width"])

    def against_counting(self, draws: int) -> pd.DataFrame:
        """With the whole file as the survey, and 300 codes in all, against counting those 300 alone."""
        rng, (rows, base), truth = np.random.default_rng(2), self.population.census(), self.population.shares()
        errors = []
        for _ in range(draws):
            check = self.check(rows, base.sample, CHECKED, rng)
            coders = self.untaught_codes, self.taught(rows, check.drawn)
            counted = np.average(check.codes, axis=0, weights=base.sample.weights[check.drawn] / check.chances)
            errors.append([counted, *(self.corrected(rows, base, each, [check]).overall.shares for each in coders)])
        squares = np.square(errors - truth)[:, :, truth >= COMMON].mean(axis=0)
        figures = {"rmse": squares.mean(axis=1) ** 0.5, "ratio": squares.mean(axis=1) / squares[0].mean()}
        return pd.DataFrame(figures | {"worst": (squares / squares[0]).max(axis=1)}, ["counted", "untaught", "taught"])


def slope_summary(slopes: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            "coverage": slopes["held"].mean(),
            "small_codes": slopes.query("small")["held"].mean(),
            "lowest": slopes.groupby(["code", "group"])["held"].mean().min(),
            "median_width": slopes["width"].median(),
            "refused": slopes["held"].isna().mean(),
            "empty_group": slopes["empty"].mean(),
        }
    )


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
    survey = st.Survey(table, "text", "id", "weight")
    fit, untaught = (st.MoU(codebook=frame).fit(survey, coded=coded) for coded in ([first], []))
    teacher = Teacher.of(fit.coding.answers, fit.coder.reader, None)
    population = Population.of(table.iloc[fit.coding.answers.rows], frame.labels)
    untaught_codes = untaught.codes().iloc[fit.coding.answers.rows][frame.labels].to_numpy(bool, na_value=False)
    learning = teacher.sample_features, fit.coder.learner.start, teacher.texts.of_answer
    return Study(population, *learning, untaught_codes, fit.coding.codes_and_nets[1][:, len(frame.entries) :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--samples", type=int, default=400)
    parser.add_argument("--draws", type=int, default=100, help="for regressions, and against counting")
    parser.add_argument("--out", type=Path, help="a CSV file for every cell")
    options, found = parser.parse_args(), []
    for frame in sorted(options.folder.glob("*.frame.csv")):
        study = study_of(file := frame.with_name(frame.name.replace(".frame", "")))
        found.append(study.cells(options.samples).assign(file=file.stem))
        shares = found[-1].groupby("coding", sort=False).apply(summary)
        slopes = study.slopes(options.draws).groupby("coding", sort=False).apply(slope_summary)
        tables = (table.round(4).to_string() for table in (shares, slopes, study.against_counting(options.draws)))
        print(f"\n{file.stem}, {options.samples} samples", *tables, sep="\n", flush=True)
    if options.out:
        pd.concat(found).to_csv(options.out, index=False)


if __name__ == "__main__":
    main()
