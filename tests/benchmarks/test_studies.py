"""Short runs of the studies on the synthetic population, whose truth is known."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import surveytopics as st

sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))
from interval_coverage import match_truth, summarise, synthetic_study
from population import draw_sample, population, true_shares
from small_area_errors import small_area_study

WORDS = st.MoU(embeddings=False, language="en")


def test_group_gaps_do_not_shrink_where_topics_overlap():
    truth, solved, averaged = true_shares(population(), "group"), [], []
    for seed in range(8):
        drawn = draw_sample(population(), seed, psus=10, per_psu=15)
        fit = replace(WORDS, topics=6).fit(drawn.survey)
        first = list(fit.shares()["label"]).index(match_truth(fit, drawn.topics, drawn.weights)[0][0])
        solved.append(fit.compare({"group": "A"}, {"group": "B"})["difference"][first])
        a, b = (
            np.average(
                fit.coding.probabilities[:, first],
                weights=fit.coding.answers.weights * (fit.coding.base.covariate("group") == g),
            )
            for g in "AB"
        )
        averaged.append(a - b)
    gap = truth.loc["A", 0] - truth.loc["B", 0]
    assert np.mean(solved) == pytest.approx(gap, abs=0.015)
    assert np.mean(averaged) < np.mean(solved) - 0.015


def test_answers_without_a_keyword_are_shared_out_without_bias():
    """Against each sample's own true shares, so that a few samples show a bias of half a point."""
    errors = []
    for seed in range(16):
        drawn = draw_sample(population(), seed)
        fit = replace(WORDS, topics=6).fit(drawn.survey)
        answered = fit.answers()["topic"].notna().to_numpy()
        truth = np.bincount(drawn.topics, drawn.weights * answered) / (drawn.weights @ answered)
        labels = match_truth(fit, drawn.topics, drawn.weights)[0]
        errors.append(fit.shares().set_index("label")["share"][labels].to_numpy() - truth)
    bias = np.mean(errors, axis=0)
    assert abs(bias.sum()) < 0.006  # what is lost to "other"
    assert abs(bias[-1]) < 0.005  # the topic of 2%


@pytest.mark.long
def test_design_intervals_cover_where_the_papers_do_not():
    summary = summarise(synthetic_study(WORDS, samples=30, seed=5)).groupby("intervals")["coverage"].mean()
    assert 0.92 < summary["design"] < 0.98
    assert summary["posterior"] < summary["design"] - 0.02


@pytest.mark.long
def test_small_area_estimates_beat_the_simpler_ones():
    rmse = small_area_study(WORDS, samples=6).query("size == 'all'").set_index("estimator")["rmse"]
    assert rmse.idxmin() == "hierarchical model"


def test_the_number_of_topics_is_recommended_with_measures():
    survey = draw_sample(population(), 3, psus=10, per_psu=10).survey
    choice = WORDS.choose_topics(survey, [2, 4, 6], folds=2)
    table = choice.table.set_index("topics")
    assert choice.topics == len(WORDS.fit(survey).codebook.entries) == 6 and "1%" in choice.reason
    assert table["held_out"].is_monotonic_increasing and list(table["recommended"]) == [False, False, True]
