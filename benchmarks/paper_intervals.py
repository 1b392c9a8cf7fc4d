"""Coverage of the 95% intervals of the paper's model, on real answers.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/paper_intervals.py [--inference mode]

A survey's answers stand for a population. Each sample draws its PSUs again within strata, and is fitted from its raw
text at the defaults. The truth is the population's mode that EM reaches from the sample's own topics. The linearised
intervals are those of the same fit without its bootstrap. `--certain` compares the two on synthetic, distinct topics.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import surveytopics as st
from surveytopics.analysis.codings.coding import Coding
from surveytopics.models.mixture.em import climb
from surveytopics.models.mixture.group_shares import solve_shares
from surveytopics.models.mixture.kernel import expect
from surveytopics.models.mixture.patterns import merge_identical
from surveytopics.models.simulate import draw_corpus
from surveytopics.models.vocabulary import term_counts

GENDERS = "Woman", "Man"


def survey_of(frame: pd.DataFrame) -> st.Survey:
    return st.Survey(frame, "text", weight="weight", strata="stratum", psu="psu")


def resampled(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    units = frame[["stratum", "psu"]].drop_duplicates()
    drawn = units.groupby("stratum").sample(frac=1, replace=True, random_state=rng)
    sample = drawn.assign(draw=np.arange(len(drawn))).merge(frame)
    return sample.assign(psu=sample["draw"])


def linearised(fit: st.Fit) -> st.Fit:
    return st.Fit(replace(fit._result, coder=replace(fit.coder, replicates=None)))


def truths(fit: st.Fit, population: Coding) -> dict[str, np.ndarray]:
    words, answers = fit.coder.words, population.answers
    # Words that the sample lacks join the rarer ones, whose term is the last.
    terms = pd.Series(words.term_of_word, fit.coding.answers.corpus.vocabulary)
    counts = term_counts(
        answers.corpus.counts, terms.reindex(answers.corpus.vocabulary, fill_value=terms.max()).to_numpy()
    )
    patterns = merge_identical(counts, answers.weights)
    mode = climb(patterns, fit.coder.shares, words.own, alpha=words.share_prior, eta=words.eta)
    chances = expect(counts, answers.weights, mode.word_probabilities, np.ones((1, len(mode.shares)))).responsibilities
    gender = population.base.covariate("gender")
    first, second = (solve_shares(chances, answers.weights * (gender == name).values, mode.shares) for name in GENDERS)
    return {"overall": solve_shares(chances, answers.weights, mode.shares), "group": first, "gap": first - second}


def trial(model: st.MoU, frame: pd.DataFrame, population: Coding, seed: int) -> pd.DataFrame:
    fit = model.fit(survey_of(resampled(frame, np.random.default_rng(seed))), seed, by="gender")
    truth, rows = truths(fit, population), []
    kinds = {"default": fit, "linearised": linearised(fit), "posterior": fit.with_intervals("posterior")}
    for kind, each in kinds.items():
        first, second = ({"gender": name} for name in GENDERS)
        tables = {"overall": each.shares(), "group": each.group_shares(first), "gap": each.compare(first, second)}
        for of, table in tables.items():
            covered = (table["lower"] <= truth[of]) & (truth[of] <= table["upper"])
            rows.append({"intervals": kind, "of": of, "covered": covered.mean(), "se": table["se"].mean()})
    return pd.DataFrame(rows)


def coverage(name: str, model: st.MoU, samples: int) -> None:
    frame = pd.read_csv(Path(os.environ["SURVEYTOPICS_TEST_DATA"]) / f"anes{name}_problem.csv", keep_default_na=False)
    frame = frame[["text", "weight", "stratum", "psu", "gender"]]
    population = replace(model, topics=1, inference="mode").fit(survey_of(frame), by="gender").coding
    trials = pd.concat(trial(model, frame, population, 1000 + sample) for sample in range(samples))
    summary = trials.groupby(["of", "intervals"], sort=False).agg(
        coverage=("covered", "mean"), its_error=("covered", "sem"), mean_se=("se", "mean")
    )
    print(f"ANES {name}, {samples} samples, in percent\n{(100 * summary).round(1).to_string()}", flush=True)


def certain(model: st.MoU, samples: int) -> None:
    """Each topic has its own 40 words, and takes a fifth of its words from all of them."""
    count, ratios = int(model.topics), []
    topics = 0.8 * np.kron(np.eye(count), np.full(40, 1 / 40)) + 0.2 / (40 * count)
    words = np.array([f"z{a}{b}x" for a in "bcdfghjklmnpqrstvwxz" for b in "bcdfghjklmnpqrstvwxz"])[: 40 * count]
    for seed in range(samples):
        rng, shares = np.random.default_rng(seed), np.arange(1, count + 1) / sum(range(count + 1))
        counts = draw_corpus(rng.multinomial(1, shares, 3000), topics, 1 + rng.poisson(2.5, 3000), rng).counts
        texts, psus = [" ".join(words.repeat(row.astype(int))) for row in counts.toarray()], np.arange(3000) % 200
        frame = pd.DataFrame({"text": texts, "weight": rng.lognormal(0, 0.7, 3000), "stratum": psus // 4, "psu": psus})
        fit = replace(model, language="en").fit(survey_of(frame), seed)
        ratios.append(fit.shares()["se"] / linearised(fit).shares()["se"])
    low, middle, high = np.quantile(ratios, [0, 0.5, 1])
    print(f"In {samples} synthetic samples, errors are {low:.3f} to {high:.3f} of the linearised (median {middle:.3f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--surveys", nargs="+", default=["2012", "2024"])
    parser.add_argument("--inference", choices=["nuts", "mode"], default="nuts")
    parser.add_argument("--topics", type=int, default=6)
    parser.add_argument("--samples", type=int, default=25)
    parser.add_argument("--certain", action="store_true")
    options = parser.parse_args()
    model = st.MoU(options.topics, method="paper", inference=options.inference)
    with st.using_workers(1):
        if options.certain:
            certain(model, options.samples)
        for name in () if options.certain else options.surveys:
            coverage(name, model, options.samples)


if __name__ == "__main__":
    main()
