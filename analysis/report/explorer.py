"""The answers and the codebook, as the columns that the report's script reads."""

from typing import Any

import numpy as np

from surveytopics.analysis.estimation.groups import level_column
from surveytopics.analysis.report.content import Content
from surveytopics.preprocess.corpus import ANSWERED, NONANSWER
from surveytopics.preprocess.respondents import NO_WORDS

MOST_ANSWERS = 200_000
MOST_CHARACTERS = 40_000_000
# Texts that were left out are shown too, so that the reader can check that they should be.
_LEFT_OUT = {NONANSWER: "left out: non-answer", NO_WORDS: "left out: no words"}


def explorer_data(content: Content) -> dict[str, Any]:
    """`kind` indexes `kinds`: the topics, then the reasons for leaving a text out. `chance` is in thousandths."""
    coding = content.coding
    people = coding.respondents
    kinds = [f"{number} {label}" for number, label in zip(coding.numbers, coding.labels, strict=True)]
    kind = np.full(len(people.ids), -1)
    kind[people.modelled] = coding.main
    for status, name in _LEFT_OUT.items():
        if (chosen := people.status == status).any():
            kind[chosen] = len(kinds)
            kinds.append(name)

    rows = np.flatnonzero(kind >= 0)
    total, characters = len(rows), int(people.main_text.iloc[rows].str.len().sum())
    size = min(total, MOST_ANSWERS, max(total * MOST_CHARACTERS // max(characters, 1), 1))
    rows = rows[np.arange(size) * total // size]
    coded, chance = people.status[rows] == ANSWERED, np.full(size, -1)
    chance[coded] = (coding.probabilities.max(axis=1)[np.searchsorted(people.modelled, rows[coded])] * 1000).round()
    columns = {name: level_column(coding.base, name).cat for name in coding.base.group_columns}
    return {
        "total": total,
        "kinds": kinds,
        "id": people.ids[rows].tolist(),
        "text": people.main_text.iloc[rows].str.strip().tolist(),
        "kind": kind[rows].tolist(),
        "chance": chance.tolist(),
        "groups": [
            {"name": name, "levels": list(column.categories), "level": column.codes.iloc[rows].tolist()}
            for name, column in columns.items()
        ],
        "codebook": coding.frame.table().to_dict("records")[: len(coding.frame.entries)],
    }
