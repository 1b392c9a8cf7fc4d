"""Topics from words alone, on invented answers whose right shares can be counted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as strategy
from scipy.sparse import csr_array

import surveytopics as st
from surveytopics.models.anchored.anchors import searched_answers
from surveytopics.models.mixture.patterns import merge_identical

NOUNS = ["rent", "traffic", "schools", "crime", "dogs", "litter", "noise", "taxes"]


def fit(answers, topics="auto", codebook=None):
    """`answers` says how many people gave each."""
    texts = [text for text, people in answers.items() for _ in range(people)]
    survey = st.Survey(pd.DataFrame({"text": texts}), "text")
    return st.MoU(topics, codebook=codebook, embeddings=False, language="en").fit(survey)


def shares(table):
    return table.set_index("label")["share"]


def only(**keywords):
    return st.Codebook.from_keywords(keywords, complete=True)


def test_a_codebook_of_one_keyword_leaves_the_rest_in_other():
    answers = {"rent": 60, "traffic": 40, "schools": 30, "crime": 30, "barking dogs": 4, "dogs and rent": 2}
    assert shares(fit(answers, codebook=only(Dogs="dogs")).shares())["Dogs"] == pytest.approx(6 / 166, abs=1e-5)


@settings(max_examples=10)
@given(strategy.integers(0, 1000))
def test_a_typed_keyword_has_the_share_of_those_who_typed_it(seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.ones(len(NOUNS)))
    texts = ["dogs", *(", ".join(rng.choice(NOUNS, 1 + rng.poisson(1), p=chances)) for _ in range(200))]
    result = fit(pd.Series(texts).value_counts().to_dict(), codebook=only(Dogs="dogs"))
    assert shares(result.shares())["Dogs"] == pytest.approx(np.mean(["dogs" in text for text in texts]), abs=1e-5)


def test_a_related_word_does_not_bring_in_a_topic_that_the_codebook_lacks():
    answers = {"rent": 200, "traffic": 200, "noise": 60, "dogs": 20, "noise from dogs": 10}
    dogs = replace(only(Dogs="dogs").entries[0], related=("noise",))
    result = fit(answers, codebook=st.Codebook((dogs,), complete=True))
    assert shares(result.shares())["Dogs"] == pytest.approx(30 / 490, abs=0.003)
    assert result.predict("noise")["label"][0] == "other"


def test_a_topic_keeps_its_keyword_although_a_larger_one_has_it_as_a_related_word():
    rent, dogs = only(Rent="rent, landlords", Dogs="dogs").entries
    codebook = st.Codebook((replace(rent, related=("dogs",)), dogs), complete=True)
    result = fit({"rent": 100, "rent and landlords": 300, "dogs": 10}, codebook=codebook)
    assert shares(result.shares())["Dogs"] == pytest.approx(10 / 410, abs=1e-5)


def test_each_row_of_a_fits_codebook_keeps_its_share_when_the_others_are_deleted(demo, demo_fit):
    main, mentioned = shares(demo_fit.shares()), shares(demo_fit.mentions(columns=["text"]))
    for entry in demo_fit.codebook.entries[::3]:
        alone = st.MoU(codebook=st.Codebook((entry,), complete=True), embeddings=False).fit(demo)
        assert main[entry.label] - 0.005 < shares(alone.shares())[entry.label] < mentioned[entry.label] + 0.005


def test_an_answer_that_shares_no_word_with_a_topic_is_other():
    answers = {"fix the potholes": 10, "potholes everywhere": 6, "late buses": 4, "buses are crowded": 4, "rent": 1}
    result = fit(answers)
    assert result.answers()["label"].iloc[-1] == "other"
    assert shares(result.shares()).to_dict() == pytest.approx(
        {"other": 0.04, "potholes": 0.64, "buses": 0.32}, abs=1e-4
    )


def test_rare_words_alone_are_other_although_rare_words_accompany_the_topics():
    rare = iter("".join(letters) for letters in np.random.default_rng(0).choice(list("bcdfgklmnp"), (130, 8)))
    longer = {f"{topic} {next(rare)}": 1 for topic in ["dogs", "rent"] * 50}
    result = fit({"dogs": 100, "rent": 100, **longer, **dict.fromkeys(rare, 1)})
    assert shares(result.shares())["other"] == pytest.approx(30 / 330, abs=1e-4)


def test_a_topic_of_one_person_is_not_said_to_hold_five():
    assert fit(dict.fromkeys(NOUNS, 1)).diagnostics["number_of_topics"].startswith("No candidate topic holds")


@pytest.mark.parametrize(
    ("shared", "first", "second"), [("{} control", "pest", "traffic"), ("national {}", "debt", "parks")]
)
def test_a_word_of_several_phrases_anchors_none(shared, first, second):
    answers = {first: 30, shared.format(first): 40, second: 90, shared.format(second): 25, "rent": 100, "crime": 60}
    result, people = fit(answers), sum(answers.values())
    main, mentioned = shares(result.shares()), shares(result.mentions())
    for word in (first, second):
        label = result.predict(word)["label"][0]
        typed = (answers[word] + answers[shared.format(word)]) / people
        assert main[label] == pytest.approx(typed, abs=1e-4) and mentioned[label] == pytest.approx(typed, abs=1e-4)


def test_a_shared_word_does_not_pull_in_a_phrase_that_has_no_topic():
    answers = {"debt": 30, "national debt": 40, "national anthem": 12, "anthem singers": 14, "rent": 100, "crime": 60}
    result = fit(answers, 3)
    assert shares(result.shares())[result.predict("debt")["label"][0]] == pytest.approx(70 / 256, abs=1e-4)


def test_phrases_whose_words_only_look_alike_are_separate_topics():
    answers = {"national debt": 50, "national security": 35, "christian nationalism": 20, "debt": 15, "rent": 100}
    assert fit(answers).predict(list(answers)[:3])["topic"].is_unique


def test_a_word_that_is_only_ever_a_small_part_of_an_answer_is_no_topic():
    rng = np.random.default_rng(0)
    rare = (" ".join("".join(word) for word in rng.choice(list("bcdfgklmnp"), (4, 8))) for _ in range(80))
    result = fit({"rent": 100, "crime": 80, **{f"folks {words}": 1 for words in rare}})
    assert set(result.codebook.labels) == {"rent", "crime"}


@pytest.mark.parametrize(("plain", "label"), [(70, "dumping"), (3, "illegal dumping")])
def test_a_label_is_true_of_most_of_its_topic(plain, label):
    answers = {"dumping": plain, "illegal dumping": 45, "dumping everywhere": 3, "rent": 200, "crime": 150}
    assert fit(answers).predict("dumping")["label"][0] == label


def test_labels_differ_by_more_than_the_order_of_their_words():
    from surveytopics.analysis.coders.labels import label_by_words, unlabelled
    from surveytopics.preprocess.corpus import build_corpus

    corpus = build_corpus(["rent", "crime", "noise", "dogs"], st.Cleaning(language="en"))
    frame = st.Codebook((unlabelled(0, ["rent"]), unlabelled(1, ["crime"])))
    labels = label_by_words(frame, np.array([[0.5, 0.3, 0.2, 0], [0.3, 0.5, 0.2, 0]]), corpus).labels
    assert len({frozenset(label.split(", ")) for label in labels}) == 2


def test_no_order_or_period_of_the_rows_changes_the_searched_sample():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(3, np.ones(10) / 10, 4000)
    # Odd and even rows have different words, as when a file alternates between parents and children.
    counts = np.hstack([counts * (np.arange(4000) % 2 == side)[:, None] for side in (0, 1)])
    samples = [
        searched_answers(merge_identical(csr_array(counts[order]), np.ones(4000)), 2000)
        for order in (np.arange(4000), rng.permutation(4000))
    ]
    words = [sample.repeats @ sample.counts for sample in samples]
    np.testing.assert_array_equal(*words)
    assert words[0][:10].sum() / words[0].sum() == pytest.approx(0.5, abs=0.02)


def test_a_saved_fit_keeps_its_rule_for_answers_without_an_anchor(demo_fit, tmp_path):
    loaded = st.load(demo_fit.save(tmp_path, report=False))
    assert loaded.coder.words.leeway == demo_fit.coder.words.leeway is not None


def test_real_keywords_and_phrases(real_data):
    survey = st.read_survey(real_data / "anes2024_problem.csv", "text", weight="weight")
    guns = st.MoU(codebook=only(Guns="guns"), embeddings=False).fit(survey)
    assert shares(guns.shares())["Guns"] == pytest.approx(0.017, abs=0.002)
    found = st.MoU(embeddings=False).fit(survey)
    assert not {"control", "national", "security"} & {
        word for entry in found.codebook.entries for word in entry.keywords
    }
    assert "illegal" not in found.predict("immigration")["label"][0]
