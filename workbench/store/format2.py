"""Migrate the state of a format 2 folder to format 3. It kept what its coder needed to score the first text column."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from surveytopics.analysis.coders.coder import Coder, Stored
from surveytopics.analysis.coders.embedded import EmbeddedCoder
from surveytopics.analysis.coders.given import GivenCodes
from surveytopics.analysis.coders.taught import TaughtCoder
from surveytopics.analysis.coders.themes import ThemeCoder
from surveytopics.analysis.codings.scoring import Scoring
from surveytopics.analysis.estimation.evidence import EqualParts
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.store.scorings import stored_flags, stored_scoring
from surveytopics.store.state import restored_result

_OPTIONS = ("variance_per_topic", "alpha", "eta", "fixed_variance", "random_variance_prior", "max_words")


def migrated(old: Stored, codes: Path | None) -> Stored:
    """`codes` is the folder's codes.csv, if it is as it was written."""
    settings, features, (first, *further) = dict(old["settings"]), old["features"], old["respondents"]["texts"].items()
    options = {name: value for name in _OPTIONS if (value := settings.pop(name, None))}
    offsets = {"fitted_offsets": features["log_offsets"]} if "log_offsets" in features else {}
    state = {
        "renamed": (),
        "people_codes": {"sheets": [], "notes": []},
        **old,
        "settings": settings | {"options": options},
        "respondents": old["respondents"] | {"texts": dict([first])},
        "parameters": old["parameters"] | offsets,
        "scorings": {},
        "unscored": None,
    }
    result = restored_result(state, None, {})
    scoring = _scoring(result.coder, result.answers, features)
    state["scorings"] = {"0": stored_scoring(scoring)}
    if further:
        state["unscored"] = {"texts": dict(further), "rows": None, "mentions": None}
    if further and codes is not None:
        coding = replace(result, scorings=[scoring]).coding
        table = pd.read_csv(codes, usecols=range(1, len(coding.frame.entries) + 1), dtype=np.float32).to_numpy()
        rows, mentions = np.flatnonzero(~np.isnan(table[:, 0])), table == 1
        mentions[coding.answers.rows] &= ~coding.mentions
        state["unscored"] |= {"rows": rows, "mentions": stored_flags(mentions[rows])}
    return state


def _scoring(coder: Coder, answers: Answers, features: Stored) -> Scoring:
    """No coder that needs an encoder is asked."""
    match coder:
        case ThemeCoder():
            return Scoring(coder.evidence(features["log_ratios"], features["mentions"]))
        case TaughtCoder():
            return coder.own_scoring(features["held_out"], features["coded_places"])
        case GivenCodes():
            return Scoring(EqualParts(mentions=features["codes"]))
        case EmbeddedCoder():
            return Scoring(coder.evidence(answers, *coder.fitted_patterns(answers)))
    return Scoring(coder.score(answers))
