"""Check the coding against a person's: draw a sample to code, and read it back for agreement and corrected shares."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from surveytopics.analysis.coding import Coding
from surveytopics.analysis.estimation.estimate import share_table
from surveytopics.analysis.estimation.variance import kish_size
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_ids, as_text, find_column, fold, listed, match_ids, name_rows
from surveytopics.preprocess.files.spreadsheet import restore_text

_LEAST_PER_TOPIC = 5


@dataclass(frozen=True, eq=False)
class Validation:
    """Everything is weighted up to the population of answers."""

    coded: int
    agreement: float
    kappa: float  # Cohen's
    table: pd.DataFrame  # per topic: precision, recall, the model's share, and the corrected share with its interval
    confusion: pd.DataFrame  # shares, with the model's topics in rows and the person's in columns


def validation_sample(coding: Coding, size: int = 300, seed: int = 0) -> pd.DataFrame:
    """Stratified by topic, in proportion to the root of its size. The model's topic is left out, so coding is blind."""
    strata, rng = coding.main, np.random.default_rng(seed)
    sizes = np.bincount(strata)
    if size < (least := int(np.minimum(sizes, _LEAST_PER_TOPIC).sum())):
        raise InputError(f"A sample of {size} is too small for these topics. Ask for at least {least}.")
    order = rng.permutation(len(strata))
    place = pd.Series(strata[order]).groupby(strata[order]).cumcount().to_numpy()
    priority = np.where(place < _LEAST_PER_TOPIC, -1, place / np.sqrt(sizes[strata[order]]))
    rows = coding.respondents.modelled[rng.permutation(order[np.argsort(priority, kind="stable")[:size]])]
    return pd.DataFrame(
        {"id": coding.respondents.ids[rows], "text": coding.respondents.main_text.iloc[rows].to_numpy(), "code": ""}
    )


def validate(coding: Coding, coded: pd.DataFrame) -> Validation:
    """`coded` has `id` and `code`, a topic's number or label. It must be a random sample within each topic.

    Corrected shares are the two-phase estimate: each topic's share, spread over the codes as its coded answers are.
    """
    rows, codes = _read_codes(coding, coded)
    labels, weights = coding.labels, coding.answers.weights
    assigned = coding.main
    sizes, checked = (np.bincount(values, minlength=len(labels)) for values in (assigned, assigned[rows]))
    if (short := checked < np.minimum(sizes, 2)).any():
        raise InputError(
            f"Code at least two answers of every topic. Too few are coded for {listed(np.array(labels)[short])}."
        )

    outcomes = np.eye(len(labels))[codes]
    rates = np.zeros((len(labels), len(labels)))
    np.add.at(rates, assigned[rows], outcomes * weights[rows, None])
    checked_weight, topic_weight = rates.sum(axis=1), np.bincount(assigned, weights, len(labels))
    rates /= np.maximum(checked_weight, 1e-300)[:, None]
    # Within a topic the residuals sum to zero, so they add their variance and leave the mean alone.
    expansion = topic_weight / np.maximum(checked_weight, 1e-300) * np.sqrt(checked / np.maximum(checked - 1, 1))
    values = rates[assigned]
    values[rows] += (outcomes - rates[assigned[rows]]) * np.where(checked < sizes, expansion, 1)[assigned[rows], None]
    corrected = replace(coding.base.sample.mean(values, weights), people=len(rows))
    corrected = replace(corrected, kish_size=kish_size(weights[rows] * expansion[assigned[rows]]))

    confusion = rates * (topic_weight / weights.sum())[:, None]
    by_model, by_person, agreed = confusion.sum(axis=1), confusion.sum(axis=0), np.diag(confusion)
    chance = by_model @ by_person
    with np.errstate(invalid="ignore"):
        columns = {"coded": checked, "precision": agreed / by_model, "recall": agreed / by_person}
        kappa = (agreed.sum() - chance) / (1 - chance)
    table = pd.concat(
        [pd.DataFrame(columns | {"model_share": coding.measure().overall.shares}), share_table(corrected)], axis=1
    )
    table = coding.base.described(pd.concat([coding.topics, table], axis=1))
    return Validation(len(rows), float(agreed.sum()), float(kappa), table, pd.DataFrame(confusion, labels, labels))


def _read_codes(coding: Coding, coded: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the coded answers among the modelled ones, and of their codes among the topics."""
    ids, codes = (coded[find_column(coded.columns, name)].reset_index(drop=True) for name in ("id", "code"))
    ids, codes = as_ids(ids).map(restore_text), as_text(codes).map(restore_text).map(fold)
    rows = match_ids(ids, pd.Series(coding.respondents.ids[coding.respondents.modelled], dtype="str"))
    if (rows < 0).any():
        raise InputError(
            f"The ids {listed(ids[rows < 0])} ({name_rows(rows < 0)}) are not among this fit's coded answers."
        )
    known = {fold(name): place for names in (coding.labels, coding.numbers) for place, name in enumerate(names)}
    known = {f"{number}.0": place for place, number in enumerate(coding.numbers)} | known
    if (unknown := ~codes.isin(list(known)).to_numpy()).any():
        raise InputError(
            f"The code is blank or no topic's number or label in {name_rows(unknown)}. Code every sampled answer: "
            f"leaving out the hard ones would flatter the model. The labels are {listed(coding.labels, 50)}."
        )
    return rows, codes.map(known).to_numpy(int)
