"""The bias of LDA's shares, and the coverage of their intervals, in synthetic samples of short answers."""

import numpy as np
import pandas as pd

from surveytopics.models.lda import share_scores
from surveytopics.models.lda_variational import fit_lda
from surveytopics.models.mixture.matching import match_topics
from surveytopics.models.simulate import simulate_lda

SHARES = np.array([0.4, 0.25, 0.17, 0.12, 0.06])
SEEDS = range(100, 140)
SCENARIOS = pd.DataFrame(
    [(2000, 10, 0.5, 0.6), (2000, 3.5, 0.5, 0), (5000, 3.5, 0.5, 0.6), (2000, 3.5, 0.5, 0.6), (1000, 4, 1.5, 0)],
    columns=["answers", "mean_words", "alpha_sum", "log_weight_sd"],
)


def one_sample(scenario: pd.Series, seed: int) -> dict[str, float]:
    """Answers are drawn independently, so the standard error is that of a weighted mean."""
    answers, alpha = int(scenario["answers"]), scenario["alpha_sum"] * SHARES
    corpus = simulate_lda(documents=answers, topics=5, alpha=alpha, mean_length=scenario["mean_words"], seed=seed)
    weights = np.random.default_rng(seed + 999).lognormal(0, scenario["log_weight_sd"], answers)
    fit = fit_lda(corpus.counts, weights, 5, seed=seed)
    scores = share_scores(fit, corpus.counts)[:, match_topics(corpus.word_probabilities, fit.word_probabilities)]
    shares = np.average(scores, axis=0, weights=weights)
    se = np.sqrt(weights**2 @ (scores - shares) ** 2) / weights.sum()
    return {
        "bias_of_smallest": shares[-1] - SHARES[-1],
        "coverage": np.mean(np.abs(shares - SHARES) < 1.96 * se),
        "alpha_over_truth": fit.alpha.sum() / alpha.sum(),
    }


if __name__ == "__main__":
    means = SCENARIOS.apply(lambda scenario: pd.DataFrame(one_sample(scenario, seed) for seed in SEEDS).mean(), axis=1)
    print(SCENARIOS.join(means).round(3).to_string(index=False))
