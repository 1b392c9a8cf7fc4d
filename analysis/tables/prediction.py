"""Apply a fit to new answers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from surveytopics.analysis.coders.embedded import EmbeddedCoder
from surveytopics.analysis.coders.taught import TaughtCoder
from surveytopics.analysis.coders.themes import ThemeCoder
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.tables import listings
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed, matching_columns
from surveytopics.preprocess.respondents import Respondents, respondents_of
from surveytopics.preprocess.survey import Survey


def predict(result: Result, survey: Survey, *, probabilities: bool = False) -> pd.DataFrame:
    """A hierarchical fit uses the new rows' covariates, or the overall shares if the rows have none of them."""
    needed = result.regression.covariates.columns if result.regression else []
    absent = [name for name in needed if not matching_columns(survey.column_names, name)]
    if 0 < len(absent) < len(needed):
        raise InputError(f"The new answers lack {listed(absent)}. Give all of the model's covariates, or none.")
    new = result.applied_to(respondents_of(survey).column(0), None if absent else result.regression).coding
    table = listings.answers(new, probabilities=probabilities)
    table.attrs["unseen_word_rate"] = unseen_word_rate(new.answers)
    return table


def later_wave(result: Result, people: Respondents) -> Result:
    later = result.applied_to(people)
    if not len(later.coding.answers):
        raise InputError("The other survey has no answer that these topics can code.")
    return later


def with_encoder_in(result: Result, folder: str) -> Result:
    """With its coder reading any sentence encoder from a copy."""
    if not Path(folder).expanduser().is_dir():
        raise InputError(f"The encoder {folder!r} is not a folder. Name a copy of the fit's encoder.")
    if isinstance(result.coder, ThemeCoder | TaughtCoder | EmbeddedCoder):
        return replace(result, coder=result.coder.with_encoder_in(folder))
    return result


def unseen_word_rate(answers: Answers) -> float:
    """The weighted share of the words that the fit's vocabulary lacks."""
    corpus, weights = answers.corpus, answers.weights
    words = np.diff(corpus.starts) + (0 if corpus.lexicon.cleaning.oov else corpus.unseen)
    return float(weights @ corpus.unseen / (weights @ words)) if words.any() else 0.0
