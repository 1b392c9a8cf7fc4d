"""How good the coding is, and what more checks would buy."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.estimation.among_all import AmongAll
from surveytopics.analysis.estimation.corrected import draw_weights, expansions
from surveytopics.analysis.estimation.corrected_measures import CorrectedMentions
from surveytopics.analysis.estimation.estimate import Estimate, share_table
from surveytopics.analysis.estimation.groups import Columns, grouping, level_estimates
from surveytopics.analysis.estimation.measures import Measure
from surveytopics.analysis.estimation.shares import shares
from surveytopics.preprocess.errors import InputError

ALL_CODES = "all codes"


def accuracy(coding: Coding) -> pd.DataFrame:
    """Over all the questions. With a check, the rates are of its random sample alone, weighted.

    Without one they describe the coded answers.
    """
    codings = [column for column in coding.questions if len(column.placed_codes.coded.rows)]
    if not codings:
        raise InputError("No person has coded any of these answers. Draw some with `sample`.")
    checked, keys = [column for column in codings if column.placed_codes.draws], coding.codes_and_nets[0]
    weights, machine, person = map(np.vstack, zip(*map(_compared, checked or codings), strict=True))
    is_used, is_code = weights > 0, (keys["kind"] == "code").to_numpy()

    def totals(sizes: np.ndarray) -> list[np.ndarray]:
        return [with_total((sizes * marks).sum(axis=0), is_code) for marks in (machine * person, machine, person)]

    both, by_machine, by_person = np.rint(totals(is_used)).astype(int)
    return with_last_row(keys).assign(
        coded=np.append(is_used.sum(axis=0), is_used[:, is_code].any(axis=1).sum()),
        mentions=by_person,
        by_machine=by_machine,
        by_both=both,
        **agreement_rates(*totals(weights)),
        basis="random check" if checked else "coded answers",
    )


def _compared(coding: Coding) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each is (coded answers, codes and nets): the weight that counts, the machine's codes, and the person's."""
    placed, parts = coding.placed_codes, coding.codes_and_nets[1]
    coded = placed.coded
    stands_for = 1.0 * ~(~coded.known @ parts)
    if placed.draws:
        draws, stands_for = [draw.of_unions(parts) for draw in placed.draws], np.zeros_like(stands_for)
        for draw, part in zip(draws, draw_weights(draws, len(coding.answers)), strict=True):
            stands_for[np.searchsorted(coded.rows, draw.drawn)] += part / draw.chances[:, None]
    if coding.weighted:
        stands_for *= coding.respondents.design.weights[coding.answers.rows[coded.rows], None]
    person = coded.mentions @ parts
    if placed.disputes:
        person = placed.disputes.of_unions(parts).averaged(person, coded.rows)
    return stands_for, placed.machine[coded.rows] @ parts, person


def agreement_rates(both: np.ndarray, by_machine: np.ndarray, by_person: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1, from how often each gave a code. A rate of nothing is NaN."""
    with np.errstate(invalid="ignore"):
        return {"precision": both / by_machine, "recall": both / by_person, "f1": 2 * both / (by_machine + by_person)}


def checks_needed(measure: Measure, width: float, by: Columns | None = None) -> pd.DataFrame:
    """`more_checks` are drawn from everyone. It is empty where coding every answer would not do."""
    if not 0 < width < 1:
        raise InputError(f"The width is {width!r}, but must lie between 0 and 1: 0.04 is ±2 points.")
    answering = measure.answering if isinstance(measure, AmongAll) else measure
    if not isinstance(answering, CorrectedMentions):
        raise InputError("These shares are not corrected by a check, so nothing says what more checks would buy.")
    counted = answering.uncorrected if answering is measure else AmongAll.of(answering.uncorrected)
    corrected, uncorrected = (
        [each.overall] if by is None else level_estimates(each, grouping(measure.base, by), "direct", to_compare=False)
        for each in (measure, counted)
    )
    table, draws = shares(measure, by, "direct"), answering.correction.draws
    checked = np.sum([len(draw.drawn) * draw.covers for draw in draws], axis=0)
    remaining = len(answering.base.rows) - len(expansions(draws, len(answering.base.rows))[0])
    pairs = zip(corrected, uncorrected, strict=True)
    more, narrowest = np.hstack([_more_checks(*pair, checked, remaining, width) for pair in pairs])
    more = np.ceil(more * max(answering.base.checked / checked.max(), 1))  # a respondent may have several answers
    keys = table[[name for name in ("variable", "level", "topic", "label", "share") if name in table]]
    found = {"width": table["upper"] - table["lower"], "narrowest": narrowest, "more_checks": pd.array(more, "Int64")}
    return keys.assign(**found)


def _more_checks(
    estimate: Estimate, uncorrected: Estimate, checked: np.ndarray, remaining: int, width: float
) -> np.ndarray:
    """With n checked of N, the variance due to coding is in proportion to 1 / n - 1 / N.

    What remains with all N is the survey's own, at the effective size that the machine's codes show.
    """
    if not estimate.people:
        return np.full((2, len(checked)), np.nan)
    share = estimate.shares.clip(0, 1)
    remainder = share * (1 - share) / share_table(uncorrected)["n_eff"].to_numpy()
    errors, variance = estimate.errors, (estimate.deviations**2).sum(axis=0)
    assert errors is not None

    def width_with(more: np.ndarray) -> np.ndarray:
        ratio = checked / np.maximum(checked + more, 1) * (1 - more / max(remaining, 1))
        se = np.sqrt(ratio * variance + (1 - ratio) * remainder)
        table = share_table(replace(estimate, deviations=se[None], errors=errors.scaled(ratio)))
        return (table["upper"] - table["lower"]).to_numpy()

    too_few, enough = np.full(len(checked), -1), np.full(len(checked), remaining)
    narrowest = width_with(enough)
    while (unsettled := enough - too_few > 1).any():
        middle = np.maximum((too_few + enough) // 2, 0)
        suffices = width_with(middle) <= width
        too_few, enough = np.where(unsettled & ~suffices, middle, too_few), np.where(suffices, middle, enough)
    return np.array([np.where(errors.corrected & (narrowest <= width), enough, np.nan), narrowest])


def with_last_row(keys: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"topic": pd.array([*keys["topic"], None], "Int64"), "label": [*keys["label"], ALL_CODES]})


def with_total(values: np.ndarray, counted: np.ndarray) -> np.ndarray:
    return np.append(values, values[counted].sum())
