from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score

import surveytopics as st
from surveytopics.demo import beside_truth
from surveytopics.models.nuts.convergence import Convergence


@pytest.fixture(scope="module")
def frame():
    return st.synthetic_survey().frame


def survey_of(frame):
    return st.Survey(frame, "text", "id", "weight", "stratum", "psu")


@pytest.fixture(scope="module")
def one_question(frame):
    return st.MoU(8, embeddings=False).fit(survey_of(frame), seed=1)


def test_the_demo_recovers_the_true_shares_and_needs_the_weights_for_it(one_question, frame):
    table = beside_truth(one_question)
    assert (table["weighted"] - table["true share"]).abs().max() < 0.02
    assert (table["unweighted"] - table["true share"]).abs().max() > 0.1
    shares = one_question.shares()
    themes = pd.crosstab(one_question.answers()["topic"], frame["true_theme"]).idxmax(axis=1)
    truth = table.set_index("theme")["true share"][themes].to_numpy()
    assert themes.is_unique and (shares["lower"] <= truth).all() and (truth <= shares["upper"]).all()
    assert shares["share"].sum() == pytest.approx(1) and shares["share"][1:].is_monotonic_decreasing


def test_seed_row_order_and_the_weights_unit_change_nothing(frame, one_question):
    shuffled = frame.assign(weight=frame["weight"] * 1234.5).sample(frac=1, random_state=0)
    other = st.MoU(8, embeddings=False).fit(survey_of(shuffled), seed=7)
    pd.testing.assert_frame_equal(other.shares(), one_question.shares(), rtol=1e-5)
    assert (
        other.answers()
        .set_index("id")["topic"]
        .loc[one_question.answers()["id"]]
        .equals(one_question.answers().set_index("id")["topic"])
    )


def test_identical_answers_get_one_topic_and_wordless_ones_are_other(frame):
    frame = frame.assign(text=frame["text"].mask(frame.index < 5, "well, the"))
    answers = st.MoU(8, embeddings=False).fit(survey_of(frame)).answers()
    assert answers.groupby(frame["text"])["topic"].nunique().max() == 1
    assert list(answers["topic"][:5]) == [0] * 5
    assert set(st.MoU(3, method="paper", inference="mode").fit(survey_of(frame)).answers()["status"][:5]) == {
        "no_words"
    }


def test_one_word_answers_are_simply_counted():
    rare = ["".join(letters) for letters in np.random.default_rng(0).choice(list("bcdfgklmnp"), (150, 8))]
    texts = ["apple"] * 400 + ["hammer"] * 300 + rare * 2
    shares = st.MoU(2, embeddings=False).fit(st.Survey(pd.DataFrame({"text": texts}), "text")).shares()
    np.testing.assert_allclose(shares["share"], [0.3, 0.4, 0.3], atol=0.001)
    np.testing.assert_allclose(shares["se"], np.sqrt(shares["share"] * (1 - shares["share"]) / 999), rtol=0.02)


def test_a_fits_codebook_reproduces_it(demo, demo_fit, tmp_path):
    demo_fit.codebook.save(tmp_path / "codebook.csv")
    pd.testing.assert_frame_equal(
        st.MoU(embeddings=False, codebook=tmp_path / "codebook.csv").fit(demo).shares(), demo_fit.shares(), rtol=1e-6
    )


def test_merging_splitting_and_renaming(demo, demo_fit):
    before = demo_fit.shares().set_index("label")["share"]
    codebook = (
        demo_fit.codebook.merge(["traffic", "buses"], "transport")
        .split("noise", {"dogs": "barking dogs"})
        .rename({"water": "=H2O"})
    )
    after = st.MoU(embeddings=False, codebook=codebook).fit(demo).shares().set_index("label")["share"]
    # Answers that name two topics are shared out afresh, so the sum is not exact.
    assert after["transport"] == pytest.approx(before["traffic"] + before["buses"], abs=0.01)
    assert after["dogs"] > 0.001 and after["dogs"] + after["noise"] == pytest.approx(before["noise"], abs=0.005)
    assert after["=H2O"] == pytest.approx(before["water"], abs=0.005)


def test_keywords_for_some_topics_leave_the_rest_to_be_found(demo, tmp_path):
    (tmp_path / "book.csv").write_text("Label;Keywords\nPets;Dogs, barking dogs\nSpace;rockets\n")
    fit = st.MoU(10, embeddings=False, codebook=tmp_path / "book.csv").fit(demo)
    shares = fit.shares().set_index("label")["share"]
    assert len(shares) == 11 and shares["Pets"] > 0.002 and shares["Space"] < 1e-4 and "traffic" in shares
    assert fit.predict("a barking dog")["label"][0] == "Pets"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"topics": 0}, "whole number"),
        ({"topics": 2.5}, "whole number"),
        ({"topics": 201}, "limit"),
        ({"method": "stm"}, "must be one of"),
        ({"method": "lda", "fixed": "party"}, "no setting `fixed`"),
        ({"eta": 0.1}, "no setting `eta`"),
        ({"topics": 1, "codebook": st.Codebook.from_keywords({"a": "water", "b": "noise"})}, "more than the 1"),
        ({"codebook": st.Codebook.from_keywords({"a": "rockets"})}, "No answer holds"),
    ],
)
def test_impossible_settings_are_refused(demo, settings, message):
    with pytest.raises(st.InputError, match=message):
        st.MoU(**{"embeddings": False} | settings).fit(demo)


def test_the_papers_rule_keeps_the_last_number_without_a_tiny_topic(demo):
    fit = st.MoU(method="paper", inference="mode").fit(demo)
    path = fit.coder.path.set_index("topics")["smallest_share"]
    assert len(fit.shares()) == path.index[-2] and path.iloc[-1] < 0.01 <= path.iloc[:-1].min()


def test_real_topics_are_found_again_and_spare_ones_are_not(demo, demo_fit):
    assert demo_fit.stability(4, seeds=1)[["found_again", "seed_overlap"]][1:].min().min() >= 0.75
    assert st.MoU(30, embeddings=False).fit(demo).stability(4)["found_again"].min() <= 0.5


@pytest.mark.long
def test_nuts_agrees_with_the_mode(demo, demo_fit):
    fit = st.MoU(8, embeddings=False, inference="nuts", intervals="posterior", sampling=st.Sampling(2, 300)).fit(
        demo, seed=1
    )
    normal = demo_fit.with_intervals("posterior").shares()
    assert (
        fit.draws["posterior"]["topic_shares"].dims == ("chain", "draw", "topic")
        and fit.diagnostics["max_r_hat"] < 1.05
    )
    np.testing.assert_allclose(fit.shares()["share"], normal["share"], atol=0.003)
    np.testing.assert_allclose(fit.shares()["se"], normal["se"], rtol=0.2)


def test_the_verdict_follows_the_topics_final_numbers(demo_fit):
    coder = replace(demo_fit.coder, convergence=Convergence(1.3, 10, 0, (1, 3)))
    renumbered = coder.reordered(np.r_[0, 1, 3, 2, 4:9]).diagnostics
    assert renumbered["unsettled_topics"] == (1, 2) and "topics 1 and 2 (" in renumbered["verdict"]


def test_a_large_survey_sheds_candidates_on_a_sample_but_is_fitted_whole(frame, monkeypatch):
    monkeypatch.setattr("surveytopics.analysis.inputs.answers.MOST_REFITTED", 700)
    fit = st.MoU(embeddings=False).fit(survey_of(frame))
    assert fit.coder.shares[1:].min() >= 0.01
    np.testing.assert_allclose(fit.coder.shares, fit.shares()["share"], atol=1e-4)


def test_agreement_with_the_anes_coders(real_data):
    scores = []
    for file in sorted((real_data / "coded").glob("*.csv")):
        topics = st.MoU(15, embeddings=False).fit(st.read_survey(file, "text", weight="weight")).answers()["topic"]
        scores.append(adjusted_mutual_info_score(pd.read_csv(file)["code"], topics.fillna(-1)))
    assert len(scores) == 3 and np.mean(scores) >= 0.62
