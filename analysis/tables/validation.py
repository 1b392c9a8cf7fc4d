"""Check the coding against a person's: draw a sample to code, and read it back for agreement and corrected shares."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.estimation.corrected import Correction, Draw, expansions
from surveytopics.analysis.estimation.estimate import share_table
from surveytopics.analysis.estimation.measures import Measure, beside
from surveytopics.analysis.human.accuracy import accuracy, agreement_rates, checks_needed
from surveytopics.analysis.human.columns import SheetSource
from surveytopics.analysis.human.sheets import read_sheets
from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed

_LEAST_PER_TOPIC = 5


@dataclass(frozen=True, eq=False)
class Validation:
    """Everything is weighted up to the population of answers.

    If a person gave an answer several codes, the table is of mentions, and they agree with any one as its main topic.
    """

    coded: int
    agreement: float
    kappa: float  # Cohen's
    table: pd.DataFrame  # per topic: precision, recall, F1, the model's share and the corrected one
    confusion: pd.DataFrame  # shares, with the model's topics in rows and the person's in columns
    notes: tuple[str, ...] = ()


def validation_sample(coding: Coding, size: int = 300, seed: int = 0) -> pd.DataFrame:
    """Stratified by topic, in proportion to the root of its size. The model's topic is left out, so coding is blind."""
    limits.require_count("The seed", seed, 0)
    strata, rng = coding.machine_main, np.random.default_rng(seed)
    sizes = np.bincount(strata)
    if size < (least := int(np.minimum(sizes, _LEAST_PER_TOPIC).sum())):
        raise InputError(f"A sample of {size} is too small for these topics. Ask for at least {least}.")
    order = rng.permutation(np.argsort(coding.base.sample.variance.row_ranks))
    place = pd.Series(strata[order]).groupby(strata[order]).cumcount().to_numpy()
    priority = np.where(place < _LEAST_PER_TOPIC, -1, place / np.sqrt(sizes[strata[order]]))
    rows = coding.respondents.modelled[rng.permutation(order[np.argsort(priority, kind="stable")[:size]])]
    people = coding.respondents
    question = {} if people.questions is None else {"question": people.questions.iloc[rows].to_numpy(object)}
    return pd.DataFrame(
        {"id": people.ids[rows], **question, "text": people.main_text.iloc[rows].to_numpy(), "code": ""}
    )


def validate(result: Result, coded: SheetSource, width: float | None = None) -> Validation:
    """A sheet with chances joins the fit's own checks. One without must be a random sample within each topic."""
    earlier, frame = result.human_codes, result.coder.frame
    people, tone = result.respondents, result.run.settings.tone
    human_codes = read_sheets([], [coded], people, frame, earlier, lambda _: result.codings, by_topic=True, tone=tone)
    notes = tuple(note for note in human_codes.notes if note not in earlier.notes)
    machine = replace(result, human_codes=HumanCodes()).coding
    if not np.isnan(np.asarray(human_codes.sheets[-1].chances, float)).all():
        return replace(_with_chances(replace(result, human_codes=human_codes).coding, machine, width), notes=notes)
    if width is not None:
        raise InputError("Only a check with chances can be topped up. Draw one with `sample`.")
    alone = replace(human_codes, sheets=human_codes.sheets[-1:])
    if np.isin(alone.sheets[0].rows, earlier.teaching(frame).rows).mean() > 0.9:
        raise InputError("These answers taught the coder, so they are no random sample. Draw a check with `sample`.")
    if alone.sheets[0].rows[0] >= result.respondents.input_rows:
        raise InputError("A sheet without chances must be of the first text column. Draw a check with `sample`.")
    return replace(_stratified(replace(result, human_codes=alone).coding, machine.machine_topics), notes=notes)


def _with_chances(coding: Coding, machine: Coding, width: float | None) -> Validation:
    """Agreement on the main topic is that of the first text column."""
    draws = coding.placed_codes.draws
    if not draws:
        raise InputError("The check was drawn before any of these codes existed. Draw a new one with `sample`.")
    rows, stands_for = expansions([replace(draw, covers=np.ones(1, bool)) for draw in draws], len(coding.answers))
    confusion, assigned = np.zeros((len(coding.labels), len(coding.labels))), coding.machine_main[rows]
    agrees = _persons_topics(coding, rows)
    shared = agrees * (coding.answers.weights[rows, None] * stands_for)
    np.add.at(confusion, assigned, shared)
    by_model = np.bincount(assigned, coding.answers.weights[rows] * stands_for[:, 0], len(confusion))
    confusion, by_model = confusion / by_model.sum(), by_model / by_model.sum()
    checked = coding.placed_codes.checked

    measure = coding.measure()
    if coding.placed_codes.has_single_codes:
        drawn = coding.machine_main[np.concatenate([draw.drawn for draw in draws])]
        rates = _rates(confusion, by_model).assign(coded=np.bincount(drawn, minlength=len(confusion)))
        model_shares = machine.measure().overall.shares
    else:
        columns = coding.checked_columns
        measure, rates = coding.measure("mentions", columns=columns), accuracy(coding).iloc[:-1]
        rates = rates.assign(coded=rates["mentions"])
        model_shares = machine.measure("mentions", columns=columns).overall.shares
    figures = rates[["coded", "precision", "recall", "f1"]].assign(model_share=model_shares)
    table = measure.described(beside(measure.keys, pd.concat([figures, share_table(measure.overall)], axis=1)))
    if width is not None:
        table["more_checks"] = checks_needed(measure, width)["more_checks"]
    return _validation(coding, checked, table, confusion, by_model)


def _stratified(coding: Coding, machine: Measure) -> Validation:
    """Corrected shares are each topic's share, spread over the codes as its coded answers are."""
    coded, labels, sample = coding.placed_codes.coded, coding.labels, coding.base.sample
    rows, weights, assigned = coded.rows, sample.weights, coding.machine_main
    sizes, checked = (np.bincount(values, minlength=len(labels)) for values in (assigned, assigned[rows]))
    if (short := checked < np.minimum(sizes, 2)).any():
        raise InputError(
            f"Code at least two answers of every topic. Too few are coded for {listed(np.array(labels)[short])}. "
            "If this is a simple random sample, give it to `fit` with --checked."
        )
    if (coded.mentions.sum(axis=1) > 1).any():
        raise InputError(
            "A sheet without chances is taken to be stratified by topic, with one code for each answer. "
            "If this is a simple random sample, give it to `fit` with --checked."
        )

    outcomes, rates = _persons_topics(coding, rows), np.zeros((len(labels), len(labels)))
    np.add.at(rates, assigned[rows], outcomes * weights[rows, None])
    checked_weight = np.maximum(np.bincount(assigned[rows], weights[rows], len(labels)), 1e-300)
    topic_weight = np.bincount(assigned, weights, len(labels))
    rates /= checked_weight[:, None]
    # Within a topic the residuals sum to zero, so they add their variance and leave the mean alone. Each topic's mean
    # costs a degree of freedom, which the smaller chances make up for.
    chances = checked_weight / np.maximum(topic_weight, 1e-300) * np.sqrt((checked - 1).clip(1) / checked.clip(1))
    chances = np.where(checked < sizes, chances, 1)[assigned[rows]]
    draw = Draw(rows, chances, outcomes, rows[:0], outcomes[:0], np.ones(len(labels), bool))
    corrected = replace(Correction(sample, rates[assigned], [draw], draw.covers).estimate(weights), people=len(rows))

    by_model = topic_weight / weights.sum()
    confusion = rates * by_model[:, None]
    columns = _rates(confusion, by_model).assign(model_share=machine.overall.shares)
    columns.insert(0, "coded", checked)
    table = machine.described(pd.concat([coding.topics, columns, share_table(corrected)], axis=1))
    return _validation(coding, len(rows), table, confusion, by_model)


def _persons_topics(coding: Coding, rows: np.ndarray) -> np.ndarray:
    """(rows, topics). A row is empty if the person wrote "other" and the method has no such topic."""
    named = coding.mentions[rows].any(axis=1, keepdims=True) | coding.has_other
    machine, main = coding.machine_main[rows], coding.main[rows]
    among_theirs = coding.mentions[rows, machine - coding.has_other] & (machine >= coding.has_other)
    return np.eye(len(coding.labels))[np.where(among_theirs, machine, main)] * named


def _rates(confusion: np.ndarray, by_model: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(agreement_rates(np.diag(confusion), by_model, confusion.sum(axis=0)))


def _validation(
    coding: Coding, coded: int, table: pd.DataFrame, confusion: np.ndarray, by_model: np.ndarray
) -> Validation:
    table.attrs["coded"] = coded
    agreed, by_chance = np.trace(confusion), by_model @ confusion.sum(axis=0)
    with np.errstate(invalid="ignore"):
        kappa = (agreed - by_chance) / (1 - by_chance)
    return Validation(coded, float(agreed), float(kappa), table, pd.DataFrame(confusion, coding.labels, coding.labels))
