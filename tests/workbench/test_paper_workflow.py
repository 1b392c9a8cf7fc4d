"""The paper's model through the API: its vocabulary, priors, cross-validation and predictive checks."""

import arviz_stats
import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln, softmax

import surveytopics as st
from surveytopics.preprocess.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Estimated shape parameter of Pareto")

THEMES = [["tax", "price", "wage", "rent"], ["border", "visa", "wall", "asylum"], ["doctor", "clinic", "drug", "nurse"]]
RARE = ["lantern", "violin", "glacier", "saddle"]
SHORT = st.Sampling(chains=2, draws=300, cores=1)


@pytest.fixture(scope="module")
def frame():
    """Synthetic answers from a mixture of three topics, whose shares differ by group."""
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=400)
    topics = rng.multinomial(1, softmax(np.array([[1, 0, -1], [-1, 0, 1]])[groups], axis=1)).argmax(axis=1)
    texts = [" ".join(rng.choice(THEMES[topic], 1 + rng.poisson(1.5))) for topic in topics]
    texts[:4] = RARE
    return pd.DataFrame({"id": range(400), "text": texts, "group": groups, "weight": rng.gamma(6, size=400)})


def survey_of(frame):
    return st.Survey(frame, "text", id="id", weight="weight", synthetic=True)


def fitted(frame, topics=3, **settings):
    return st.MoU(topics, method="paper", **({"sampling": SHORT} | settings)).fit(survey_of(frame), seed=1)


@pytest.fixture(scope="module")
def fit(frame):
    return fitted(frame, max_words=13)


def test_rare_words_share_a_term_and_their_answers_are_kept(fit, frame):
    terms = list(fit.draws["words"]["word"].values)
    assert sorted(terms) == sorted(["(rarer words)", *np.ravel(THEMES)])
    assert fit.answers()["topic"].notna().all()
    words = fit.top_words(16)
    assert set(words["word"]) == {*RARE, *np.ravel(THEMES)}
    np.testing.assert_allclose(words.groupby("topic")["probability"].sum(), 1)
    assert words["probability"].between(words["lower"], words["upper"]).all()
    model = st.MoU(3, method="paper", max_words=13).to_pymc(survey_of(frame))
    assert list(model.coords["word"]) == terms
    np.testing.assert_allclose(model["weights"].get_value(), frame["weight"] / frame["weight"].mean(), rtol=1e-6)


def test_loo_matches_the_closed_form_of_one_topic():
    """Without answer d the pseudo-posterior is a beta distribution, under which x_d has a beta-binomial chance."""
    rng = np.random.default_rng(1)
    lengths, weights = 1 + rng.poisson(2, 40), rng.gamma(2, size=40)
    counts = np.column_stack([taxes := rng.binomial(lengths, 0.3), lengths - taxes])
    texts = [" ".join(["tax"] * a + ["rent"] * b) for a, b in counts]
    frame = pd.DataFrame({"id": range(40), "text": texts, "weight": weights})
    weights /= weights.mean()
    for weighted, used in ((True, weights), (False, np.ones(40))):
        found = fitted(frame, 1, weighted=weighted, sampling=st.Sampling(2, 4000)).loo()
        others = 0.35 + used @ counts - used[:, None] * counts
        exact = weights * (betaln(*(others + counts).T) - betaln(*others.T))
        np.testing.assert_allclose(found.elpd_i, exact, rtol=0.02)
        assert found.elpd == pytest.approx(exact.sum(), abs=0.15)


def test_arviz_prefers_the_true_model(fit, frame):
    models = {"two": fitted(frame, 2), "three": fit, "groups": fitted(frame, fixed="group")}
    ranking = arviz_stats.compare({name: each.loo() for name, each in models.items()})
    assert list(ranking.index) == ["groups", "three", "two"]


def test_predictive_checks_accept_the_true_model_and_reject_a_poor_one(fit, frame):
    def missed(fit, source):
        table = fit.predictive_check().query("source == @source")
        return 1 - table["observed"].between(table["lower"], table["upper"]).mean()

    assert missed(fit, "posterior") < 0.1
    assert missed(fitted(frame, 1), "posterior") > 0.3
    table = fit.predictive_check().set_index(["source", "statistic"])
    word = table.index[0][1].split("“")[1][:-1]
    uses = frame["text"].str.split().map(lambda words: word in words)
    assert table["observed"].iloc[0] == pytest.approx(np.average(uses, weights=frame["weight"]))
    widths = table["upper"] - table["lower"]
    assert widths["prior"].mean() > 2 * widths["posterior"].mean()
    assert len(fit.plot_predictive_check(20).axes) == 2


def test_the_checks_survive_saving_and_the_order_of_rows(fit, frame, tmp_path):
    for again in (st.load(fit.save(tmp_path / "fit", report=False)), fitted(frame[::-1], max_words=13)):
        assert again.loo().elpd == pytest.approx(fit.loo().elpd)
        pd.testing.assert_frame_equal(again.predictive_check(20), fit.predictive_check(20))
        pd.testing.assert_frame_equal(again.modes(), fit.modes())


@pytest.mark.parametrize("inference", ["nuts", "mode"])
def test_a_tight_prior_shrinks_the_groups_together(frame, inference):
    def gap(**priors):
        shares = fitted(frame, fixed="group", inference=inference, **priors).shares(by="group")
        return shares.groupby("topic")["share"].agg(np.ptp).max()

    assert gap() > 0.4
    assert gap(fixed_variance=0.001) < 0.1


@pytest.mark.parametrize(
    "mistake",
    [{"max_words": 0}, {"max_words": "some"}, {"fixed_variance": 0}, {"random_variance_prior": (1,)}],
)
def test_impossible_settings_are_refused(mistake):
    with pytest.raises(InputError, match=next(iter(mistake))):
        st.MoU(method="paper", **mistake)


def test_a_fit_without_draws_says_what_it_needs(frame):
    with pytest.raises(InputError, match="Fit it again"):
        fitted(frame, inference="mode").loo()
    with pytest.raises(InputError, match='method="paper"'):
        st.MoU(3).fit(survey_of(frame)).predictive_check()
