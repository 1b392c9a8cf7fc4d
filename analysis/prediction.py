"""Apply fitted topics to new answers, and compare two waves of a survey under one set of topics."""

from dataclasses import replace

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.shares import Sums, answer_rate, differences
from surveytopics.analysis.reading import coded_table
from surveytopics.analysis.result import Result
from surveytopics.preprocess.corpus import ANSWERED, Corpus, read_corpus
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import listed, matching_columns
from surveytopics.preprocess.respondents import NO_WORDS, Respondents, respondents_of
from surveytopics.preprocess.survey import Survey


def code_texts(result: Result, texts: pd.Series) -> tuple[np.ndarray, Corpus, np.ndarray]:
    """Each text's status, and for those that are coded, their words and their topic probabilities."""
    status, corpus, offsets = _read(result, texts)
    return status, corpus, result.topics.probabilities(corpus.counts, offsets)


def predict(result: Result, survey: Survey, *, probabilities: bool = False) -> pd.DataFrame:
    """A hierarchical fit uses the new rows' covariates, or the overall shares if the rows have none of them."""
    people = respondents_of(survey)
    people, corpus, offsets = _reread(result, people)
    shares = None
    if result.regression is not None and len(people.modelled):
        needed = result.regression.coding.columns
        absent = [name for name in needed if not matching_columns(survey.column_names, name)]
        if not absent:
            shares = result.regression.shares({name: survey.covariate(name).iloc[people.modelled] for name in needed})
        elif len(absent) < len(needed):
            raise InputError(f"The new answers lack {listed(absent)}. Give all of the model's covariates, or none.")
    chances = result.topics.probabilities(corpus.counts, offsets, shares)
    table = coded_table(people.ids, people.status, result.topics, chances, every_topic=probabilities)
    table.attrs["unseen_word_rate"] = _unseen_rate(corpus, people.design.weights[people.modelled])
    return table


def recode(result: Result, people: Respondents) -> Result:
    """Other respondents under this result's topics and word distributions, which stay as they are."""
    people, corpus, offsets = _reread(result, people)
    if not len(people.modelled):
        raise InputError("The other survey has no answer that these topics can code.")
    return Result(result.settings, result.seed, people, corpus, result.topics, offsets, words_fixed=True)


def compare_waves(
    result: Result, later: Respondents, *, sums: Sums | None = None, adjust: str | None = None
) -> pd.DataFrame:
    """The later wave's shares less this one's, as independent samples coded by this wave's word distributions."""
    second, first = recode(result, later), replace(result, words_fixed=True, draws=None)
    table = differences(
        result, [("later wave", second.overall, "this wave", first.overall)], sums, adjust, independent=True
    )
    return table.assign(
        unseen_word_rate=_unseen_rate(second.corpus, second.weights), later_answer_rate=answer_rate(second)
    )


def _reread(result: Result, people: Respondents) -> tuple[Respondents, Corpus, np.ndarray | None]:
    rows, status = people.asked, people.status.copy()
    status[rows], corpus, offsets = _read(result, people.main_text.iloc[rows])
    return replace(people, status=status), corpus, offsets


def _read(result: Result, texts: pd.Series) -> tuple[np.ndarray, Corpus, np.ndarray | None]:
    corpus, meaning = read_corpus(texts, result.corpus.lexicon), result.topics.meaning
    status = np.where(corpus.wordless & (not result.topics.has_other), NO_WORDS, corpus.status)
    coded = np.flatnonzero(status == ANSWERED)
    corpus = corpus.take(coded)
    if meaning is None or not len(coded):
        return status, corpus, None
    return status, corpus, meaning.log_offsets(meaning.vectors(texts.iloc[coded], corpus), corpus)


def _unseen_rate(corpus: Corpus, weights: np.ndarray) -> float:
    """The weighted share of the words that the fit's vocabulary lacks."""
    words = np.diff(corpus.starts) + corpus.unseen * (not corpus.lexicon.cleaning.oov)
    return float(weights @ corpus.unseen / (weights @ words)) if words.any() else 0.0
