import numpy as np
import pandas as pd
import pytest

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.synthetic import synthetic_survey


@pytest.fixture(scope="module")
def survey():
    return synthetic_survey()


def test_a_seed_fixes_the_sample_and_no_seed_changes_the_truth(survey):
    other = synthetic_survey(seed=1)
    pd.testing.assert_frame_equal(synthetic_survey().frame, survey.frame)
    pd.testing.assert_frame_equal(other.true_shares, survey.true_shares)
    assert not other.frame["text"].equals(survey.frame["text"])


def test_every_state_is_a_stratum_with_two_or_more_psus(survey):
    frame = survey.frame
    assert len(frame) == frame["id"].nunique() == 3000
    assert frame["state"].nunique() == frame["stratum"].nunique() == 51
    assert frame.groupby("stratum")["psu"].nunique().min() >= 2


def test_the_groups_that_examples_compare_have_members(survey):
    sizes = survey.frame.groupby(["race", "gender", "age_group", "state"]).size()
    assert sizes["Black", "Woman", "35-50", "GA"] >= 3
    assert sizes["White", "Man", "18-34", "CA"] >= 3


def test_answers_are_short_and_some_are_missing(survey):
    frame = survey.frame
    answered = frame["true_theme"].notna()
    assert (frame.loc[answered, "text"].str.split().str.len() <= 3).mean() > 0.6
    assert {"", "SK", "-9", "don't know"} <= set(frame.loc[~answered, "text"])
    assert 0 < frame["race"].isna().mean() < 0.03


def test_true_shares_sum_to_one(survey):
    assert survey.true_shares["share"].sum() == pytest.approx(1)
    np.testing.assert_allclose(survey.true_shares_by_state.groupby("state")["share"].sum(), np.ones(51))
    np.testing.assert_allclose(survey.true_shares_by_party.groupby("party")["share"].sum(), np.ones(3))


def test_weights_remove_the_bias_of_the_design(survey):
    truth = survey.true_shares.set_index("theme")["share"]
    frames = [synthetic_survey(seed).frame for seed in range(25)]
    totals = pd.DataFrame([frame.groupby("true_theme")["weight"].sum() for frame in frames])
    errors = totals.div(totals.sum(axis=1), axis=0) - truth
    unweighted = pd.DataFrame([frame["true_theme"].value_counts(normalize=True) for frame in frames]) - truth
    assert (errors.mean().abs() < 3.5 * errors.sem()).all()
    assert unweighted.mean().abs().max() > 0.08
    people = np.mean([frame["weight"].sum() for frame in frames])
    assert people == pytest.approx(survey.population_table["count"].sum(), rel=0.01)


def test_the_largest_sample_draws_nobody_twice_and_a_larger_one_is_refused():
    # A chance of 1 within a PSU drawn with a chance of about 1/8 would give a weight of about 8.
    assert synthetic_survey(respondents=6000).frame["weight"].min() > 9
    with pytest.raises(InputError, match="6,000"):
        synthetic_survey(respondents=6001)
