"""Survey-weighted logistic regression of mentioning one code or net, as R's `svyglm` with a quasibinomial family.

The coefficients solve Σ w x (y - expit(x'β)) = 0. That is linear in y, so with a check sample the corrected codes take
y's place, and the equation is unbiased for the one that a person's codes of every answer would give.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from surveytopics.analysis.estimation.corrected_measures import CorrectedMentions
from surveytopics.analysis.estimation.covariates import as_levels, encode, learn_covariates, split_terms
from surveytopics.analysis.estimation.estimate import FEWEST_ANSWERS, coefficient_table
from surveytopics.analysis.estimation.measures import Base, Mentions, beside
from surveytopics.models.parallel import one_blas_thread
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import cell_text, counted, fold, listed

_MOST_STEPS = 50


@one_blas_thread
def regress(measure: Mentions | CorrectedMentions, on: Sequence[str], reference: Mapping[str, object]) -> pd.DataFrame:
    """`measure` has one share. People who lack a covariate are left out, but stay in the design."""
    base, correction = measure.base, measure.correction if isinstance(measure, CorrectedMentions) else None
    outcomes = (
        measure.values[:, 0].astype(float)
        if isinstance(measure, Mentions)
        else measure.correction.corrected_codes[:, 0]
    )
    terms, x, complete, references = _design(base, on, reference)
    weights = base.sample.weights * complete
    coefficients = _solve(x, outcomes, weights, terms)
    fitted = expit(x @ coefficients)
    # Each answer moves the coefficients by these slopes times its residual.
    slopes = x @ np.linalg.inv((x.T * weights * fitted * (1 - fitted)) @ x / weights.sum())
    estimate = base.sample.mean(slopes * (outcomes - fitted)[:, None], weights)
    if correction is not None:
        by_answer = slopes * (weights / weights.sum())[:, None]
        estimate = replace(estimate, deviations=correction.total_deviations(0, estimate.deviations, by_answer))
    elif base.respondents.design.replicates and base.intervals == "design":
        refits = base.sample.variance.replicated(lambda factors: _solve(x, outcomes, weights * factors, terms))
        estimate = replace(estimate, deviations=refits)
    table = coefficient_table(replace(estimate, shares=coefficients, df=estimate.df + 1 - len(terms)))
    table = beside(measure.keys.iloc[[0] * len(terms)].reset_index(drop=True), table)

    overall = measure.table(measure.overall).iloc[0]
    events = np.minimum((x != 0).T @ outcomes, (x != 0).T @ (1 - outcomes))
    table = table.assign(
        estimator=overall["estimator"], flag=np.where(events < FEWEST_ANSWERS, "few answers", overall["flag"])
    )
    table.insert(0, "term", terms)
    table = measure.described(table)
    sentences = [f"Effects on the log odds of mentioning {overall['label']}."]
    if references:
        sentences.append(f"Levels are compared with {', '.join(references)}.")
    if left_out := int(np.count_nonzero(~complete)):
        sentences.append(f"{counted(left_out, 'answer')} without all the covariates could not be used.")
    table.attrs |= {"note": " ".join([*sentences, table.attrs["note"]]), "left_out": left_out}
    return table


def _design(
    base: Base, on: Sequence[str], reference: Mapping[str, object]
) -> tuple[list[str], np.ndarray, np.ndarray, list[str]]:
    """The terms; their values, which are 0 for an incomplete row; which rows are complete; and the reference levels."""
    terms = split_terms(on, list(base.respondents.covariates))
    columns = {str(column.name): column for column in map(base.covariate, (name for term in terms for name in term))}
    if not columns:
        raise InputError("Name at least one covariate to regress on.")
    complete = pd.DataFrame(columns).notna().all(axis=1).to_numpy()
    covariates = learn_covariates(terms, (), lambda name: base.covariate(name)[complete], base.sample.weights[complete])
    levels = {name: list(as_levels(columns[name][complete]).cat.categories) for name in covariates.levels}
    for given, level in reference.items():
        known = levels.get(name := str(base.covariate(given).name), [])
        if fold(cell_text(level)) not in map(fold, known):
            raise InputError(
                f"The reference {level!r} is no level of a covariate {name!r}. It has {listed(known, 20)}."
            )
        known.sort(key=lambda each: fold(each) != fold(cell_text(level)))
    covariates = replace(covariates, levels=levels, scales=dict.fromkeys(covariates.scales, (0, 1, 0)))
    regressors = encode(covariates, {name: column[complete] for name, column in columns.items()}, 1)
    terms_used, advice = len(regressors.terms), "Use fewer covariates, or combine levels."
    limits.refuse_beyond(limits.MAX_REGRESSOR_VALUES, len(complete) * terms_used, "answers times coefficients", advice)
    if np.linalg.matrix_rank(regressors.fixed / np.maximum(np.abs(regressors.fixed).max(axis=0), 1)) < terms_used:
        raise InputError("Some covariates follow from others, or a combination of levels has nobody. Leave one out.")
    x = np.zeros((len(complete), terms_used))
    x[complete] = regressors.fixed[regressors.cells]
    return list(regressors.terms), x, complete, [f"{name}[{known[0]}]" for name, known in levels.items()]


def _solve(x: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, terms: list[str]) -> np.ndarray:
    """Newton's method, with steps that move no answer's log odds by more than 2."""
    coefficients = np.zeros(len(terms))
    for _ in range(_MOST_STEPS):
        fitted = expit(x @ coefficients)
        information = (x.T * weights * np.maximum(fitted * (1 - fitted), 1e-12)) @ x
        step = np.linalg.lstsq(information, x.T @ (weights * (outcomes - fitted)), rcond=1e-300)[0]
        if (moved := np.abs(x @ step).max()) < 1e-8 and np.abs(x @ coefficients).max() < 25:
            return coefficients
        coefficients += step / max(1, moved / 2)
    unbounded = np.array(terms)[np.abs(coefficients * np.ptp(x, axis=0)) > 15]
    raise InputError(
        f"In some group nobody or everybody has this code, so {listed(unbounded) or 'the regression'} has no finite "
        "estimate. Combine small levels, or leave that covariate out."
    )
