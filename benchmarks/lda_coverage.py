"""The bias of LDA's shares, and the coverage of their intervals, in synthetic samples."""

import argparse

import numpy as np
import pandas as pd

from surveytopics.models.lda import share_errors, share_scores
from surveytopics.models.lda_variational import fit_lda
from surveytopics.models.mixture.matching import match_topics
from surveytopics.models.simulate import draw_corpus

SHARES = np.array([0.4, 0.25, 0.17, 0.12, 0.06])
WORDS = 1000
# Each topic's words are Dirichlet(50 * base). Under Zipf's law, all topics use the commonest words.
BASES = {"even": np.ones(WORDS), "zipf": 1 / (np.arange(WORDS) + 5)}
SCENARIOS = pd.DataFrame(
    [
        (2000, 10, 0.5, 0.6, "even"),
        (2000, 3.5, 0.5, 0, "even"),
        (5000, 3.5, 0.5, 0.6, "even"),
        (2000, 3.5, 0.5, 0.6, "even"),
        (1000, 4, 1.5, 0, "even"),
        (500, 25, 1.5, 0.6, "zipf"),
        (1000, 100, 0.4, 0.6, "zipf"),
        (150, 300, 5, 0.6, "zipf"),
        (2000, 3.5, 0.5, 0.6, "zipf"),
        (20_000, 3.5, 0.5, 0.6, "zipf"),
        (1000, 4, 1.5, 0, "zipf"),
    ],
    columns=["answers", "mean_words", "alpha_sum", "log_weight_sd", "words"],
)


def one_sample(scenario: pd.Series, seed: int) -> dict[str, float]:
    """Answers are drawn independently, so the design's standard error is that of a weighted mean."""
    rng, answers, alpha = np.random.default_rng(seed), scenario["answers"], scenario["alpha_sum"] * SHARES
    base = BASES[scenario["words"]]
    truth = rng.dirichlet(50 * base / base.sum(), len(SHARES))
    lengths = 1 + rng.poisson(scenario["mean_words"] - 1, answers)
    counts = draw_corpus(rng.dirichlet(alpha, answers), truth, lengths, rng).counts
    used = counts.sum(axis=0) > 0  # A survey's vocabulary has no other words.
    weights = rng.lognormal(0, scenario["log_weight_sd"], answers)

    fit = fit_lda(counts[:, used], weights, len(SHARES), seed=seed)
    scores = share_scores(fit, counts[:, used])
    shares = np.average(scores, axis=0, weights=weights)
    deviations = np.vstack([weights[:, None] * (scores - shares) / weights.sum(), share_errors(fit, shares)])
    order = match_topics(truth[:, used], fit.word_probabilities)
    errors, se = shares[order] - SHARES, np.linalg.norm(deviations, axis=0)[order]
    return {
        "bias_of_largest": errors[0],
        "bias_of_smallest": errors[-1],
        "coverage": np.mean(np.abs(errors) < 1.96 * se),
        "alpha_over_truth": fit.alpha.sum() / alpha.sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100)
    seeds = range(1000, 1000 + parser.parse_args().samples)
    means = SCENARIOS.apply(lambda scenario: pd.DataFrame(one_sample(scenario, seed) for seed in seeds).mean(), axis=1)
    print(SCENARIOS.join(means).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
