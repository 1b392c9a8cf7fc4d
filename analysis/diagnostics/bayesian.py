"""Leave-one-out cross-validation and predictive checks of a sampled model."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import logsumexp

from surveytopics.analysis.coders.paper import PaperCoder
from surveytopics.analysis.estimation.covariates import encode
from surveytopics.analysis.pipeline.result import Result
from surveytopics.models.mixture.patterns import merge_identical, scale_weights
from surveytopics.models.predictive import Generative, replicate
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

if TYPE_CHECKING:
    import xarray as xr
    from arviz_stats.utils import ELPDData

MOST_TERMS = 50_000_000  # draws times answers, in a pointwise log-likelihood
FEWEST_DRAWS = 200
MOST_REPLICATED = 20_000  # answers
SHOWN_WORDS, SHOWN_ALONE, SHOWN_PAIRS = 6, 3, 4


def log_likelihood(result: Result) -> "xr.DataTree":
    import xarray as xr

    model, people = _generative(result), result.coding.respondents
    advice = "Compare the models on a sample of the survey."
    limits.refuse_beyond(MOST_TERMS // FEWEST_DRAWS, len(model.weights), "answers to cross-validate", advice)
    posterior = model.posterior(MOST_TERMS // len(model.weights))
    values = np.array([model.log_likelihood(*parameters) for parameters in model.parameters(posterior)])
    coords = {"chain": posterior["chain"], "draw": posterior["draw"], "id": people.ids[people.modelled]}
    weighted = (values * model.weights).reshape(posterior.sizes["chain"], posterior.sizes["draw"], -1)
    groups = {
        "posterior": posterior.drop_dims("word"),
        "log_likelihood": xr.Dataset({"answers": (tuple(coords), weighted)}, coords),
        "constant_data": xr.Dataset({"weights": ("id", model.weights)}, {"id": coords["id"]}),
    }
    return xr.DataTree.from_dict(groups)


def loo(result: Result) -> "ELPDData":
    """Leaving an answer out removes its weighted term, so that term gives the importance ratios.

    An answer's score is its plain log chance. The scores are summed with the survey's weights, even if the fit did not
    use them, so that all fits of a survey are judged on the same population.
    """
    import arviz_stats

    tree, people = log_likelihood(result), result.coding.respondents
    weights, weighted = scale_weights(people.design.weights[people.modelled]), tree["log_likelihood"].dataset["answers"]
    found, plain = arviz_stats.loo(tree, pointwise=True), weighted.values / result.fitted_answers.weights
    scores = weights * logsumexp(found.log_weights.transpose(*weighted.dims).values + plain, axis=(0, 1))
    within_sample = weights * (logsumexp(plain, axis=(0, 1)) - np.log(found.n_samples))
    return replace(
        found,
        elpd=float(scores.sum()),
        se=float(np.sqrt(len(scores) * scores.var())),
        p=float((within_sample - scores).sum()),
        elpd_i=found.elpd_i.copy(data=scores),
    )


def predictive_check(result: Result, replications: int, seed: int) -> pd.DataFrame:
    if replications < 20:
        raise InputError(f"A predictive check needs at least 20 replications, not {replications}.")
    limits.refuse_beyond(limits.MAX_REPETITIONS, replications, "replications", "Ask for fewer.")
    model, rng = _generative(result), np.random.default_rng(seed)
    # In an order of their content, so that the file's order of rows does not matter.
    rows = np.lexsort((model.weights, merge_identical(model.counts, model.weights, model.cells).of_answer))
    rows = rows[:: -(-len(rows) // MOST_REPLICATED)]
    counts, cells, lengths = model.counts[rows], model.cells[rows], model.counts[rows].sum(axis=1).astype(int)
    names, measure = _statistics(model, counts, model.weights[rows])
    sources = {
        "prior": (model.from_prior(rng) for _ in range(replications)),
        "posterior": model.parameters(model.posterior(replications)),
    }
    observed, tables = measure(counts), []
    for source, draws in sources.items():
        values = np.array([measure(replicate(theta[cells], phi, lengths, rng)) for theta, phi in draws])
        lower, median, upper = np.quantile(values, [0.025, 0.5, 0.975], axis=0)
        columns = {"source": source, "statistic": names, "observed": observed, "median": median}
        tables.append(
            pd.DataFrame(columns | {"lower": lower, "upper": upper, "p": (values >= observed - 1e-12).mean(axis=0)})
        )
    return pd.concat(tables, ignore_index=True)


def _generative(result: Result) -> Generative:
    if not isinstance(result.coder, PaperCoder):
        raise InputError(f'This check needs method="paper", and the method of this fit is {result.coder.name!r}.')
    regressors, people = None, result.coding.respondents
    if result.regression is not None:
        covariates = result.regression.covariates
        columns = {name: people.covariate(name).iloc[people.modelled] for name in covariates.columns}
        regressors = encode(covariates, columns, result.regression.coefficients.shape[1])
    return result.coder.generative_model(result.run.settings, result.fitted_answers, regressors)


def _statistics(
    model: Generative, counts: csr_array, weights: np.ndarray
) -> tuple[list[str], Callable[[csr_array], np.ndarray]]:
    """Weighted shares of the answers. The model is fitted to single words, so the other kinds are the harder test."""
    is_word = np.flatnonzero(model.term_sizes == 1)
    common = is_word[np.argsort(-(weights @ counts.sign())[is_word], kind="stable")[: 3 * SHOWN_WORDS]]
    used = counts[:, common].toarray() > 0
    first, second = np.triu_indices(len(common), 1)
    pairs = np.argsort(-((used.T * weights) @ used)[first, second], kind="stable")[:SHOWN_PAIRS]
    first, second, words = first[pairs], second[pairs], [f"“{model.terms[term]}”" for term in common]
    is_single = counts.sum(axis=1) == 1

    def measure(answers: csr_array) -> np.ndarray:
        used = answers[:, common].toarray() > 0
        repeats = (answers[:, is_word] > 1).sum(axis=1) > 0
        kinds = used[:, :SHOWN_WORDS], used[:, :SHOWN_ALONE] & is_single[:, None], used[:, first] & used[:, second]
        return weights @ np.column_stack([*kinds, repeats]) / weights.sum()

    names = [f"Uses {word}" for word in words[:SHOWN_WORDS]] + [f"Says only {word}" for word in words[:SHOWN_ALONE]]
    names += [f"Uses {words[one]} and {words[two]}" for one, two in zip(first, second, strict=True)]
    return [*names, "Repeats a word"], measure
