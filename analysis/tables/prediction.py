"""Apply a fit to new answers."""

import numpy as np
import pandas as pd

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.tables import listings
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed, matching_columns
from surveytopics.preprocess.respondents import Respondents, respondents_of
from surveytopics.preprocess.survey import Survey


def predict(coding: Coding, survey: Survey, *, probabilities: bool = False) -> pd.DataFrame:
    """A hierarchical fit uses the new rows' covariates, or the overall shares if the rows have none of them."""
    needed = coding.regression.covariates.columns if coding.regression else []
    absent = [name for name in needed if not matching_columns(survey.column_names, name)]
    if 0 < len(absent) < len(needed):
        raise InputError(f"The new answers lack {listed(absent)}. Give all of the model's covariates, or none.")
    new = coding.applied_to(respondents_of(survey), None if absent else coding.regression)
    table = listings.answers(new, probabilities=probabilities)
    table.attrs["unseen_word_rate"] = unseen_word_rate(new)
    return table


def later_wave(coding: Coding, people: Respondents) -> Coding:
    later = coding.applied_to(people)
    if not len(later.answers):
        raise InputError("The other survey has no answer that these topics can code.")
    return later


def unseen_word_rate(coding: Coding) -> float:
    """The weighted share of the words that the fit's vocabulary lacks."""
    corpus, weights = coding.answers.corpus, coding.answers.weights
    words = np.diff(corpus.starts) + (0 if corpus.lexicon.cleaning.oov else corpus.unseen)
    return float(weights @ corpus.unseen / (weights @ words)) if words.any() else 0.0
