"""Survey-weighted logistic regression of mentioning one code or net, as R's `svyglm` with a quasibinomial family.

The coefficients solve Σ w x (y - expit(x'β)) = 0. That is linear in y, so with a check sample the corrected codes take
y's place, and the equation is unbiased for the one that a person's codes of every answer would give.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from surveytopics.analysis.estimation.among_all import AmongAll
from surveytopics.analysis.estimation.by_column import ByColumn
from surveytopics.analysis.estimation.corrected import Correction
from surveytopics.analysis.estimation.corrected_measures import CorrectedMentions
from surveytopics.analysis.estimation.covariates import as_levels, encode, learn_covariates, split_terms
from surveytopics.analysis.estimation.estimate import FEWEST_ANSWERS, coefficient_table
from surveytopics.analysis.estimation.log_odds import UnboundedError, solve, solve_corrected, unseen_errors
from surveytopics.analysis.estimation.measures import Base, Measure, Mentions, beside
from surveytopics.models.parallel import one_blas_thread
from surveytopics.preprocess import limits
from surveytopics.preprocess.covariates import amounts
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import cell_text, counted, fold, listed


@one_blas_thread
def regress(measure: Measure, on: Sequence[str], reference: Mapping[str, object]) -> pd.DataFrame:
    """`measure` has one share of mentions. People who lack a covariate are left out, but stay in the design."""
    measure = measure.across(
        name for term in split_terms(on, list(measure.base.respondents.covariates)) for name in term
    )
    base, (mentioned, correction) = measure.base, _outcomes(measure)
    terms, x, complete, references = _design(base, on, reference)
    weights = base.sample.weights * complete
    try:
        if correction is None:
            outcomes, coefficients, unsure = mentioned, solve(x, mentioned, weights), np.zeros(len(x), bool)
        else:
            outcomes = correction.corrected_codes[:, 0]
            coefficients, unsure = solve_corrected(x, correction, mentioned, weights)
    except UnboundedError as error:
        raise _refusal(_levels_of(error.rows, base, on, complete), mentioned[error.rows]) from None
    fitted = expit(x @ coefficients)
    # Each answer moves the coefficients by these slopes times its residual.
    slopes = x @ np.linalg.inv((x.T * weights * fitted * (1 - fitted)) @ x / weights.sum())
    estimate = base.sample.mean(slopes * (outcomes - fitted)[:, None], weights)
    if correction is not None:
        by_answer = slopes * (weights / weights.sum())[:, None]
        deviations = correction.total_deviations(0, estimate.deviations, by_answer)
        unseen = unseen_errors(x, correction, weights, by_answer)
        estimate = replace(estimate, deviations=np.vstack([deviations, unseen]))
    elif base.respondents.design.replicates and base.intervals == "design":
        refits = base.sample.variance.replicated(lambda factors: solve(x, outcomes, weights * factors))
        estimate = replace(estimate, deviations=refits)
    table = coefficient_table(replace(estimate, shares=coefficients, df=estimate.df + 1 - len(terms)))
    table = beside(measure.keys.iloc[[0] * len(terms)].reset_index(drop=True), table)

    overall = measure.table(measure.overall).iloc[0]
    events = np.minimum((x != 0).T @ outcomes, (x != 0).T @ (1 - outcomes))
    flags = np.where(events < FEWEST_ANSWERS, "few answers", overall["flag"])
    rests_on_unsure = np.abs(np.linalg.lstsq(x, 1.0 * unsure)[0] * np.abs(x).max(axis=0)) > 0.1
    table = table.assign(estimator=overall["estimator"], flag=np.where(rests_on_unsure, "few checks", flags))
    table.insert(0, "term", terms)
    table = measure.described(table)
    doubtful = _levels_of(unsure, base, on, complete) if unsure.any() else None
    left_out = int(np.count_nonzero(~complete))
    note = _note(overall["label"], references, doubtful, left_out)
    table.attrs |= {"note": f"{note} {table.attrs['note']}", "left_out": left_out}
    return table


def _note(label: str, references: Sequence[str], doubtful: Sequence[str] | None, left_out: int) -> str:
    """`doubtful` names the levels in which the check is too small, as far as they can be named."""
    sentences = [f"Effects on the log odds of mentioning {label}."]
    if references:
        sentences.append(f"Levels are compared with {', '.join(references)}.")
    if doubtful is not None:
        levels = listed(doubtful) or "some group"
        sentences.append(f"The check is too small to give log odds in {levels}. Rely on the intervals alone.")
    if left_out:
        sentences.append(f"{counted(left_out, 'answer')} without all the covariates could not be used.")
    return " ".join(sentences)


def _outcomes(measure: Measure) -> tuple[np.ndarray, Correction | None]:
    """Whether each of the base's rows has the code, and any correction of that."""
    match measure:
        case CorrectedMentions():
            return _outcomes(measure.uncorrected)[0], measure.correction
        case AmongAll():
            own, correction = _outcomes(measure.answering)
            mentioned = np.zeros(len(measure.base.rows))
            mentioned[measure.places] = own
            return mentioned, correction and correction.within(measure.base.sample, measure.places)
        case ByColumn():
            columns, corrections = zip(*map(_outcomes, measure.columns), strict=True)
            if any(corrections):
                raise InputError("With a check, text columns cannot be a covariate. Use `tables --by question`.")
            return np.concatenate(columns), None
    assert isinstance(measure, Mentions)
    return measure.values[:, 0].astype(float), None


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


def _levels_of(rows: np.ndarray, base: Base, on: Sequence[str], complete: np.ndarray) -> list[str]:
    """The levels, or else the combinations of levels, that lie wholly among some `rows`."""
    for term in sorted(split_terms(on, list(base.respondents.covariates)), key=len):
        columns = [base.covariate(name)[complete] for name in term]
        if all(amounts(column) is None for column in columns):
            inside = pd.Series(rows)[complete].groupby([as_levels(column) for column in columns]).all()
            if inside.any():
                cells = inside[inside].index.to_frame().itertuples(index=False)
                return [
                    ":".join(f"{c.name}[{level}]" for c, level in zip(columns, cell, strict=True)) for cell in cells
                ]
    return []


def _refusal(levels: list[str], mentioned: np.ndarray) -> InputError:
    who = "Everybody" if mentioned.all() else "Nobody or everybody" if mentioned.any() else "Nobody"
    return InputError(
        f"{who} in {listed(levels) or 'some group'} has this code, so the regression has no finite estimate. "
        "Combine small levels, or leave that covariate out."
    )
