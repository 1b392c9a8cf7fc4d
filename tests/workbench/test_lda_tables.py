import numpy as np
import pandas as pd
import pytest
from scipy.sparse import vstack

import surveytopics as st
from surveytopics.models.simulate import simulate_lda

PLAIN = st.Cleaning(spelling=False, families=False, phrases=False)
WORDS = np.array([f"zq{a}{b}" for a in "bcdfghjk" for b in "lmnprtvwxz"])


def spelled(counts):
    return [" ".join(np.repeat(WORDS, row)) for row in counts.toarray().astype(int)]


def as_survey(counts, **design):
    return st.Survey(pd.DataFrame({"text": spelled(counts), **design}), "text", weight="weight" if design else None)


@pytest.fixture(scope="module")
def corpus():
    return simulate_lda(documents=500, words=80, topics=3, alpha=0.2, mean_length=40, seed=0)


@pytest.fixture(scope="module")
def fit(corpus):
    texts = [*spelled(corpus.counts[:400]), "zqbl", "", "the"]
    return st.LDA(3, cleaning=PLAIN).fit(st.Survey(pd.DataFrame({"text": texts}), "text"))


def test_alpha_is_near_the_truth(fit):
    assert fit.alpha()["topic"].tolist() == [1, 2, 3]
    np.testing.assert_allclose(fit.alpha()["alpha"], 0.2, rtol=0.25)


def test_leading_topics_keep_every_row_and_agree_with_the_coding(fit):
    leading = fit.leading_topics(2)
    first = leading.drop_duplicates("id", ignore_index=True)
    pd.testing.assert_frame_equal(first[["id", "status", "topic"]], fit.answers()[["id", "status", "topic"]])
    assert leading.groupby("id", sort=False).size().tolist() == [2] * 401 + [1, 1]
    assert (leading.groupby("id")["proportion"].diff().dropna() <= 0).all()
    np.testing.assert_allclose(fit.leading_topics(9).dropna().groupby("id")["proportion"].sum(), 1)


def test_a_single_words_log_likelihood_is_its_mean_probability(fit):
    table, alpha = fit.log_likelihoods(), fit.alpha()["alpha"]
    phi = fit.top_words(80).query("word == 'zqbl'")["probability"].to_numpy()
    assert table["log_likelihood"][400] == pytest.approx(np.log(alpha @ phi / alpha.sum()))
    assert table["per_word"].isna().tolist() == [False] * 401 + [True] * 2


def test_perplexity_is_lower_for_like_text_and_follows_the_weights(fit, corpus):
    like, unlike = corpus.counts[400:], corpus.counts[400:][:, ::-1]
    assert 2 * fit.perplexity(as_survey(like)) < fit.perplexity(as_survey(unlike))
    mostly_like = as_survey(vstack([like, unlike]), weight=[1000] * 100 + [1] * 100)
    assert fit.perplexity(mostly_like) == pytest.approx(fit.perplexity(as_survey(like)), rel=0.03)


def test_a_saved_fit_answers_alike(fit, tmp_path):
    loaded = st.load(fit.save(tmp_path / "results", report=False))
    for table in ("alpha", "leading_topics", "log_likelihoods", "shares"):
        pd.testing.assert_frame_equal(getattr(loaded, table)(), getattr(fit, table)(), check_dtype=False)


def test_mistakes_are_named(fit, corpus):
    weighted = as_survey(corpus.counts, weight=np.linspace(1, 2, 500))
    mistakes = {
        "Only an LDA fit": lambda: st.MoU(3, cleaning=PLAIN).fit(weighted).alpha(),
        "cannot use survey weights": lambda: st.LDA(3, inference="gibbs", cleaning=PLAIN).fit(weighted),
        "whole number from 1": lambda: fit.leading_topics(0),
        "on a Survey": lambda: fit.perplexity(["zqbl"]),
        "too few words": lambda: fit.perplexity(st.Survey(pd.DataFrame({"text": ["unheard novelties"]}), "text")),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(st.InputError, match=message):
            mistake()
