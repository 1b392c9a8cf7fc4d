"""The answers, as the columns that the report's script reads."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.groups import level_column
from surveytopics.analysis.report.content import Content
from surveytopics.preprocess.corpus import ANSWERED, NONANSWER
from surveytopics.preprocess.respondents import NO_WORDS, Respondents

MOST_ANSWERS = 200_000
MOST_CHARACTERS = 40_000_000
# Texts that were left out are shown too, so that the reader can check that they should be.
_LEFT_OUT = {NONANSWER: "left out: non-answer", NO_WORDS: "left out: no words"}


def explorer_data(content: Content) -> dict[str, Any]:
    """`set` indexes `sets`, which list an answer's codes, the main one first. `chance` is in thousandths.

    Codes go by their numbers, and the reasons for leaving a text out come after the nets.
    """
    coding, people, columns = content.coding, content.result.respondents, content.result.codings
    listed = np.isin(people.status, [ANSWERED, *_LEFT_OUT])
    rows = _sample(people, np.flatnonzero(listed))
    rows = rows[np.argsort(rows % people.input_rows, kind="stable")]  # a respondent's answers stand together
    coded = people.status[rows] == ANSWERED
    answers = np.searchsorted(people.modelled, rows[coded])
    labels = {key["topic"]: key["label"] for key in content.mentions.keys}
    nets = enumerate(coding.frame.nets.values(), len(coding.frame.entries) + 1)
    parts = {net: [code + 1 for code in codes] for net, codes in nets}
    filters = [key | {"codes": parts.get(key["topic"], [key["topic"]])} for key in content.mentions.keys]

    main = np.concatenate([column.main for column in columns])[answers]
    mentions = np.vstack([column.mentions for column in columns])[answers]
    chances = np.concatenate([column.probabilities.max(axis=1) for column in columns])[answers]
    sets, set_of_row = _sets_of_codes(coding.numbers[main], mentions)
    codes, chance = np.zeros(len(rows), int), np.full(len(rows), -1)
    codes[coded], chance[coded] = set_of_row, (chances * 1000).round()
    for status, label in _LEFT_OUT.items():
        if (chosen := people.status[rows] == status).any():
            labels[number := max(labels) + 1], codes[chosen] = label, len(sets)
            sets.append([number])
            filters.append({"topic": number, "label": label, "kind": "left out", "in_net": False, "codes": [number]})
    base = replace(coding.base, respondents=people)
    groups = {group.column: level_column(base, group.column).cat for group in content.groups}
    return {
        "total": int(listed.sum()),
        "labels": labels,
        "filters": [{name: key[name] for name in ("topic", "label", "kind", "in_net", "codes")} for key in filters],
        "sets": sets,
        "id": people.ids[rows].tolist(),
        "text": people.main_text.iloc[rows].str.strip().tolist(),
        "set": codes.tolist(),
        "chance": chance.tolist(),
        "groups": [
            {
                "name": content.source.label(name),
                "levels": list(column.categories),
                "level": column.codes.iloc[rows].tolist(),
            }
            for name, column in groups.items()
        ],
    }


def _sample(people: Respondents, rows: np.ndarray) -> np.ndarray:
    """As many of the rows as a page can hold, drawn at random in a way that their order in the file cannot change."""
    order = np.argsort(people.design.ranks_of(rows))
    drawn = rows[order[np.random.default_rng(0).permutation(len(rows))[:MOST_ANSWERS]]]
    characters = people.main_text.iloc[drawn].str.len().to_numpy().cumsum()
    return np.sort(drawn[: max(np.count_nonzero(characters <= MOST_CHARACTERS), 1)])


def _sets_of_codes(main: np.ndarray, mentions: np.ndarray) -> tuple[list[list[int]], np.ndarray]:
    """The distinct lists of codes, and each answer's. An answer that mentions none has [0]."""
    table = pd.DataFrame(np.column_stack([main, np.packbits(mentions, axis=1)]))
    set_of_answer = table.groupby(list(table)).ngroup().to_numpy()
    sets = []
    for answer in np.unique(set_of_answer, return_index=True)[1]:
        codes = (np.flatnonzero(mentions[answer]) + 1).tolist()
        sets.append(sorted(codes, key=lambda code: code != main[answer]) or [0])
    return sets, set_of_answer
