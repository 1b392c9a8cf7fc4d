import re
from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from surveytopics.models.nuts.convergence import diagnose, returning_advice
from surveytopics.models.nuts.sampling import Sampling, sample
from surveytopics.preprocess.errors import InputError


@pytest.mark.long
def test_nuts_matches_a_closed_form_on_any_number_of_cores():
    counts = np.array([7.5, 2.2, 0.4])
    with pm.Model(coords={"topic": range(3)}) as model:
        shares = pm.Dirichlet("topic_shares", np.ones(3), dims="topic")
        pm.Potential("pseudo_likelihood", pm.Data("counts", counts) @ pm.math.log(shares))
    starts = [{"topic_shares": np.array([0.2, 0.3, 0.5])}] * 2
    runs = (sample(model, starts, Sampling(2, 2000, cores=n), 1, ["topic_shares"]) for n in (1, 2))
    one, two = (run.draws.posterior.topic_shares for run in runs)
    np.testing.assert_array_equal(one, two)
    error = array_stats.mcse(one.values, chain_axis=0, draw_axis=1)
    assert (np.abs(one.mean(("chain", "draw")) - stats.dirichlet.mean(counts + 1)) < 4 * error).all()


def test_the_verdict_follows_from_the_facts():
    good = diagnose({1: [np.random.default_rng(0).normal(size=(4, 500, 2))]}, 0)
    assert "may be published" in good.verdict
    capped = replace(good, max_r_hat=1.2, unsettled_topics=(1,), remedy="", transitions=8000)
    assert capped.verdict.startswith("Do not publish") and capped.verdict.endswith("fit fewer topics or covariates.")
    assert "about topic 3 " in capped.renumbered(np.array([2, 3, 1])).verdict


@pytest.mark.parametrize(
    ("returns", "advice"),
    [
        ([1, 7 / 8], "Every topic returns"),
        ([6 / 8, 0], "do not publish these shares"),
        ([1, 0.5, 1, 0.25, 0], r"publish the shares of topics 1 and 3,.* not reliably find topics 2, 4 and 5,"),
        ([0.5, 1], r"publish the share of topic 2,.* not reliably find topic 1,"),
    ],
)
def test_the_advice_names_the_topics_that_return_in_two_sentences(returns, advice):
    assert re.search(advice, returning_advice(returns)) and returning_advice(returns).count(".") == 2


def test_verdicts():
    rng = np.random.default_rng(0)
    good = rng.normal(size=(4, 500, 2))
    apart, slow = good + np.arange(4)[:, None, None], good[:, :50]
    assert diagnose({1: [good]}, 0).converged
    for result, words in [
        (diagnose({1: [good], 2: [good, apart]}, 0), "disagree about topic 2 "),
        (diagnose({1: [np.ones((4, 500, 1))]}, 0), "disagree about topic 1 "),
        (diagnose({1: [np.sort(good[:1], axis=1)]}, 0), "disagree about topic 1 "),
        (diagnose({1: [good]}, 0, spreads=[apart]), "spread of the random effects"),
        (diagnose({1: [slow]}, 0), "Take more draws"),
        (diagnose({1: [good]}, 3), "diverged in 3"),
    ]:
        assert words in result.verdict
        assert not result.converged


@pytest.mark.parametrize("mistake", [{"chains": 0}, {"draws": 1}, {"tune": 0}, {"target_accept": 1.0}])
def test_impossible_settings_are_refused(mistake):
    with pytest.raises(InputError):
        Sampling(**mistake)
