"""Tables of tones: each mention's, the shares who praise and who complain, and answers that show each side."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.codings.tones import MIXED, NO_TONE, SIDES, TONES, joined
from surveytopics.analysis.estimation.groups import Columns
from surveytopics.analysis.estimation.shares import shares
from surveytopics.analysis.inputs.answers import Answers, distinct_form, quote_print
from surveytopics.analysis.tables import listings
from surveytopics.models.semantic.space import unit
from surveytopics.models.tone import words
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError

_EXAMINED_ANSWERS = 20_000
_QUOTE_LENGTH = 70  # in characters: long enough to say something, and quick to read
_ANSWERS_FOR_HINT, _PART_FOR_HINT = 300, 0.1


def praise_and_complaint(coding: Coding, by: Columns | None = None) -> pd.DataFrame:
    """The table of mentions for each side, one below the other."""
    tables = [shares(coding.measure(side), by, "direct" if by else "auto") for side in SIDES]
    table = pd.concat(tables, ignore_index=True)
    table.insert(table.columns.get_loc("label") + 1, "side", np.repeat(list(SIDES), len(tables[0])))
    table.attrs = tables[0].attrs | {"measure": "praise and complaint"}
    return table


def tones(coding: Coding, *, nets: bool = False, alone: bool = False) -> pd.DataFrame:
    """Shaped like `codes`. Praise in one text column and a complaint in another are mixed."""
    table, values = (
        listings.codes(coding, nets=nets, alone=alone),
        tones_by_row([coding] if alone else coding.questions),
    )
    values = joined(values, coding.codes_and_nets[1]) if nets else values
    for place, column_of_tones in enumerate(values.T, table.shape[1] - values.shape[1]):
        table.isetitem(place, pd.Categorical.from_codes(column_of_tones, list(TONES)))
    return table


def tones_by_row(columns: Sequence[Coding]) -> np.ndarray:
    """(input rows, codes), in any of these text columns."""
    values = np.full((len(columns[0].respondents.ids), len(columns[0].frame.entries)), NO_TONE, np.int8)
    for column in columns:
        own, earlier = column.tones, values[column.answers.rows]
        values[column.answers.rows] = np.where(own == NO_TONE, earlier, earlier.clip(0) | own)
    return values


def of_answers(coding: Coding) -> pd.DataFrame:
    """For each input row, the `tone` of its main topic, and `tone_1` and so on for each code that it mentions."""
    values, main = tones_by_row([coding]), np.full(len(coding.respondents.ids), NO_TONE, np.int8)
    code = coding.numbers[coding.main] - 1
    main[coding.answers.rows] = np.where(code >= 0, values[coding.answers.rows, code], NO_TONE)
    columns = {"tone": main} | {f"tone_{number}": own for number, own in enumerate(values.T, 1)}
    return pd.DataFrame({name: pd.Categorical.from_codes(own, list(TONES)) for name, own in columns.items()})


def tone_accuracy(coding: Coding) -> pd.DataFrame:
    """For each tone that a person gave, how many of those mentions got each tone from the machine."""
    counts = np.zeros((len(TONES), len(TONES)), int)
    for column in coding.questions:
        placed = column.placed_tones
        given = column.mentions & (placed.by_person != NO_TONE)
        np.add.at(counts, (placed.by_person[given], placed.machine.values[given]), 1)
    if not counts.any():
        raise InputError("No person has given a tone. Fill in the column `tone` of a sheet from `sample`.")
    table = pd.DataFrame(counts, columns=list(TONES)).assign(mentions=counts.sum(axis=1))
    table.insert(0, "person", TONES)
    table["agree"] = counts.diagonal() / table["mentions"].where(table["mentions"] > 0)
    table.attrs["note"] = (
        f"The machine's tone matched the person's in {counts.trace() / counts.sum():.0%} of {counts.sum():,} mentions, "
        "none of which it had learnt from."
    )
    return table


def has_persons_tones(coding: Coding) -> bool:
    sheets = (sheet for column in coding.questions for sheet in column.human_codes.sheets)
    return coding.has_tones and any(sheet.tones is not None for sheet in sheets)


def quotes(coding: Coding, each: int = 3) -> pd.DataFrame:
    """Answers that plainly take each side of each code: in typical words, with no other tone and few other codes.

    Those that a person chose for a code come first.
    """
    limits.require_count("The number of quotes", each, 1)
    table = pd.concat([_candidates(own, _EXAMINED_ANSWERS // len(coding.questions)) for own in coding.questions])
    table = table.sort_values(["topic", "side", "choice", "doubt"], ascending=[True, False, True, True], kind="stable")
    table = table.drop_duplicates(["topic", "side", "form"]).groupby(["topic", "side"]).head(each)
    return table.drop(columns=["form", "choice", "doubt"]).reset_index(drop=True)


def _candidates(coding: Coding, most: int) -> pd.DataFrame:
    chosen, sample, people = _chosen(coding), coding.answers.sample(most), coding.respondents
    sample = np.append(sample, np.setdiff1d([answer for answer, _ in chosen], sample).astype(int))
    values, texts = coding.tones[sample], coding.answers.texts.iloc[sample].str.strip().reset_index(drop=True)
    is_mixed, said = np.bitwise_or.reduce(values.clip(0), axis=1) == MIXED, _by_words(texts, coding.answers)
    misfit = np.abs(np.log(texts.str.len().clip(1).to_numpy() / _QUOTE_LENGTH)) / 2
    doubt, tables = 3 * is_mixed + (values != NO_TONE).sum(axis=1) + misfit, []
    terms = coding.answers.corpus.counts[sample].sign()
    for (side, tone), sign in zip(SIDES.items(), (1, -1), strict=True):
        answer, code = np.nonzero((values == tone) & (texts != "").to_numpy()[:, None])
        rows, typical = coding.answers.rows[sample[answer]], _typical(terms, values == tone)[answer, code]
        table = {"topic": code + 1, "label": np.array(coding.frame.labels, object)[code], "side": side}
        table |= {"id": people.ids[rows], "question": listings.question_of_rows(people)[rows]}
        table |= {"text": texts.array[answer], "form": distinct_form(texts).array[answer]}
        table["choice"] = [chosen.get(pair, np.inf) for pair in zip(sample[answer], code, strict=True)]
        tables.append(pd.DataFrame(table | {"doubt": doubt[answer] - (sign * said[answer]).clip(-2, 1) - 4 * typical}))
    return pd.concat(tables)


def _chosen(coding: Coding) -> dict[tuple[int, int], int]:
    """For the positions of an answer and a code, its place among the quotes that were chosen for that code."""
    places: dict[tuple[int, int], int] = {}
    for code, entry in enumerate(coding.frame.entries):
        if entry.quotes:
            answers = np.flatnonzero(coding.mentions[:, code])
            prints = distinct_form(coding.answers.texts.iloc[answers]).map(quote_print)
            found = zip(answers, pd.Index(entry.quotes).get_indexer(prints), strict=True)
            places |= {(int(answer), code): place for answer, place in found if place >= 0}
    return places


def _typical(terms: csr_array, members: np.ndarray) -> np.ndarray:
    """(answers, codes): the cosine of an answer's words with those of the code's other members."""
    totals = terms.T @ members.astype(np.float32)
    totals[totals < 2] = 0
    return terms @ unit(np.sqrt(totals).T).T / np.sqrt(np.diff(terms.indptr).clip(1))[:, None]


def are_general(coding: Coding) -> list[bool]:
    """For each code, whether its label gives a verdict and names no subject, as "excellent, thanks" does."""
    return [words.names_no_subject(label) for label in coding.frame.labels]


def are_opinions(coding: Coding) -> bool:
    """Whether many answers plainly praise, and many plainly complain. A few hundred are enough to tell."""
    columns = [own.answers for own in coding.questions]
    most = _ANSWERS_FOR_HINT // len(columns) + 1
    said = np.concatenate([_by_words(own.texts.iloc[own.sample(most)], own) for own in columns])
    return bool(len(said) and min((said >= 1).mean(), (said <= -1).mean()) >= _PART_FOR_HINT)


def _by_words(texts: pd.Series, answers: Answers) -> np.ndarray:
    """A rough tone of whole answers, which needs no encoder."""
    if answers.corpus.lexicon.cleaning.language != words.LANGUAGE:
        return np.zeros(len(texts))
    clauses = (re.split(r"[^\w\s]+|\bbut\b", re.sub("n['’]t", " not", text[:500].lower())) for text in texts)
    return np.array([sum(words.judged(clause)[0] for clause in own) for own in clauses], float)
