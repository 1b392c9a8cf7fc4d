"""The paper's model in a user's hands: vector priors, `to_pymc`, and a trace of their own as a fit."""

import numpy as np
import pandas as pd
import pytensor
import pytest
from arviz_base import from_dict
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.cli import app
from surveytopics.series.parameters import read_parameters
from surveytopics.series.study import Study

THEMES = [["tax", "rent", "wage"], ["crime", "gun", "police"], ["river", "smog", "heat"]]
PAPER = {"method": "paper", "language": "en"}


@pytest.fixture(scope="module")
def frame():
    """Every answer plainly has one topic, so the posterior of the shares is a Dirichlet."""
    rng = np.random.default_rng(0)
    topic = rng.permutation(np.repeat([0, 1, 2], [60, 40, 20]))
    texts = [" ".join(rng.choice(THEMES[each], 8)) for each in topic]
    columns = {"id": [f"r{row}" for row in range(120)], "text": texts, "w": rng.uniform(0.5, 1.5, 120), "true": topic}
    table = pd.DataFrame(columns | {"sex": rng.choice(["f", "m"], 120), "town": rng.choice(list("abcd"), 120)})
    return pd.concat([pd.DataFrame({"id": ["silent"], "text": "", "w": 1.0, "sex": "f", "town": "a"}), table])


@pytest.fixture(scope="module")
def survey(frame):
    return st.Survey(frame, "text", "id", "w")


def totals(frame):
    sums = frame.groupby("true")["w"].sum().to_numpy()
    return 120 * sums / sums.sum()


def at_start(model, *names):
    outputs = model.replace_rvs_by_values([model[name] for name in names])
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        return model.compile_fn(outputs, inputs=model.value_vars, on_unused_input="ignore")(model.initial_point())


def test_a_vector_alpha_gives_the_dirichlet_posterior_and_is_stored(frame, survey, tmp_path):
    sampling = st.Sampling(chains=2, draws=400)
    model = st.MoU(3, alpha=np.array([1, 80, 10]), intervals="posterior", sampling=sampling, **PAPER)
    fit, shapes = st.load(model.fit(survey).save(tmp_path / "fit", report=False)), np.add(totals(frame), [80, 10, 1])
    means = shapes / shapes.sum()
    np.testing.assert_allclose(fit.shares()["share"], means, atol=0.006)
    np.testing.assert_allclose(fit.shares()["se"], np.sqrt(means * (1 - means) / (shapes.sum() + 1)), rtol=0.15)
    assert fit.settings.alpha == (1, 80, 10)
    assert "80, 10 and 1 on the shares" in fit.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_lda_takes_a_vector_alpha(survey):
    assert st.LDA(3, alpha=[0.1, 0.5, 0.2], language="en").fit(survey).coder.topics.alpha.tolist() == [0.5, 0.2, 0.1]


@pytest.mark.parametrize(
    ("topics", "priors", "message"),
    [
        (3, {"alpha": [5, 1]}, "alpha has 2 numbers, and topics is 3"),
        ("auto", {"alpha": [5, 1]}, "topics is 'auto'"),
        (2, {"alpha": [5, 0]}, "above 0"),
        (2, {"alpha": "5"}, "above 0"),
        (2, {"eta": [1, 2]}, "eta must be one number"),
    ],
)
def test_a_wrong_prior_is_named(topics, priors, message):
    with pytest.raises(st.InputError, match=message):
        st.MoU(topics, method="paper", **priors)


def test_the_command_takes_every_prior(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("survey.csv", index=False)
    line = "fit survey.csv --text text --method paper --topics 2 --inference mode --language en --out o"
    priors = " --alpha 5 --alpha 1 --fixed-variance 4 --random-variance-prior 2 0.5"
    assert CliRunner().invoke(app, (line + priors).split(), catch_exceptions=False).exit_code == 0
    settings = st.load("o").settings
    assert (settings.alpha, settings.fixed_variance, settings.random_variance_prior) == ((5, 1), 4, (2, 0.5))


def test_the_pymc_model_has_the_data_the_ids_and_the_mode(frame, survey):
    model = st.MoU(3, alpha=[5, 1, 1], **PAPER).to_pymc(survey)
    data = {name: model[name].get_value() for name in ("answer_of_entry", "word_of_entry", "counts", "alpha")}
    assert list(model.coords["answer"]) == frame["id"].iloc[1:].tolist()
    for answer, word, count in zip(*list(data.values())[:3], strict=True):
        assert frame["text"].iloc[1 + answer].split().count(model.coords["word"][word]) == count
    assert data["counts"].sum() == 120 * 8
    shapes = totals(frame) + data["alpha"]
    np.testing.assert_allclose(at_start(model, "topic_shares")[0], shapes / shapes.sum(), atol=1e-4)


def trace_around_start(model, names, orders):
    """Stands in for `pm.sample`: noise around the start, with each chain's topics in an order of its own."""
    rng, posterior = np.random.default_rng(0), {}
    for name, start in zip(names, at_start(model, *names), strict=True):
        values = start * rng.lognormal(0, 0.05, (len(orders), 300, *start.shape))
        if (dims := model.named_vars_to_dims[name])[0] == "topic":
            values = np.array([chain[:, order] for chain, order in zip(values, orders, strict=True)])
        is_simplex = "topic" in dims
        posterior[name] = (
            values / values.sum(axis=-1, keepdims=True)
            if is_simplex
            else values + rng.normal(0, 0.05, values.shape) ** 2
        )
    coords = {name: list(labels) for name, labels in model.coords.items() if labels}
    dims = {name: list(model.named_vars_to_dims[name]) for name in names}
    return from_dict({"posterior": posterior}, coords=coords, dims=dims)


def test_a_trace_becomes_a_fit_whose_chains_are_matched_and_which_stands_alone(frame, survey, tmp_path):
    model = st.MoU(3, **PAPER)
    trace = trace_around_start(model.to_pymc(survey), ["topic_shares", "word_probabilities"], [[2, 0, 1], [0, 1, 2]])
    fit = st.load(model.from_pymc(survey, trace, by="sex").save(tmp_path / "own", report=False))
    own = trace["posterior"]["topic_shares"].values
    own = np.vstack([own[0][:, [1, 2, 0]], own[1]])
    np.testing.assert_allclose(fit.shares()["share"], own.mean(axis=0))
    np.testing.assert_allclose(fit.shares()[["lower", "upper"]].T, np.quantile(own, [0.025, 0.975], axis=0))
    assert fit.diagnostics["converged"] and fit.plot_top_words(3).axes
    assert "Publish only those" in fit.diagnostics["verdict"]  # chains from one start agree on any mode
    assert fit.answers()["topic"].iloc[1:].tolist() == (frame["true"].iloc[1:] + 1).tolist()
    report = fit.report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert "our own version" in report and "from_pymc(" in report
    with pytest.raises(st.InputError, match="only your draws"):
        fit.loo()

    for wrong, other, message in (
        (model, trace["posterior"].to_dataset(), "no group `posterior`"),
        (st.MoU(3, max_words=5, **PAPER), trace, "`word` has other labels"),
        (st.HierarchicalMoU(3, fixed="sex", **PAPER), trace, "needs `beta`"),
        (st.MoU(3), trace, 'Only method="paper"'),
    ):
        with pytest.raises(st.InputError, match=message):
            wrong.from_pymc(survey, other)


def test_a_hierarchical_trace_keeps_its_effects(frame, survey):
    model = st.HierarchicalMoU(3, fixed="sex", random="town", **PAPER)
    names = ["topic_shares", "word_probabilities", "beta", "gamma", "variance"]
    trace = trace_around_start(pymc_model := model.to_pymc(survey), names, [[0, 1, 2]] * 2)
    term = pymc_model.coords["term"][1]
    trace["posterior"]["beta"].loc[{"term": term, "free_topic": 2}] += 1.5  # the smallest topic, against the largest
    fit = model.from_pymc(survey, trace)
    effects = fit.coefficients().set_index(["term", "topic"])["estimate"]
    np.testing.assert_allclose(effects[term], [0, 1.5], atol=0.01)
    np.testing.assert_allclose(
        effects["Intercept"], np.log((totals(frame)[1:] + 1) / (totals(frame)[0] + 1)), atol=0.02
    )
    assert fit.plot_small_areas("town").axes


def test_the_parameters_file_takes_every_prior(tmp_path):
    (tmp_path / "p.yaml").write_text("topics: 3\nalpha: [5, 1, 1]\nfixed_variance: 4\nrandom_variance_prior: [2, 0.5]")
    study = Study(read_parameters(tmp_path / "p.yaml", {}))
    model = st.HierarchicalMoU(3, random="state", **study.paper)
    assert (model.alpha, model.fixed_variance, model.random_variance_prior) == ((5, 1, 1), 4, (2, 0.5))
    assert st.MoU("auto", **study.paper_for_any_topics).alpha == 1 and study.own_model.fixed_variance is None
