"""The questions that can be put to an LDA fit, beside those that any fit answers."""

import numpy as np
import pandas as pd

from surveytopics.analysis.prediction import recode
from surveytopics.analysis.result import Result
from surveytopics.models import lda
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import respondents_of
from surveytopics.preprocess.survey import Survey


class LdaTables(Result):
    def alpha(self) -> pd.DataFrame:
        """Each topic's Dirichlet parameter. The smaller their sum, the fewer topics an answer mixes."""
        alpha = self._lda("alpha").alpha
        return pd.DataFrame({"topic": self.topics.numbers[1:], "label": self.topics.labels[1:], "alpha": alpha})

    def leading_topics(self, each: int = 3) -> pd.DataFrame:
        """id, status, rank, topic, label and proportion. An answer without words has only "other".

        A row that was not modelled appears once, with no topic.
        """
        self._lda("leading_topics")
        if not isinstance(each, int) or each < 1:
            raise InputError(f"The number of leading topics is {each!r}, but must be a whole number from 1.")
        order = np.argsort(-self.probabilities.round(9), axis=1, kind="stable")[:, :each]
        proportions = np.take_along_axis(self.probabilities, order, axis=1)
        answer, rank = np.nonzero(proportions)
        leading = order[answer, rank]
        columns = {
            "rank": pd.array(rank + 1, "Int64"),
            "topic": pd.array(self.topics.numbers[leading], "Int64"),
            "label": pd.Categorical.from_codes(leading, self.topics.labels),
            "proportion": proportions[answer, rank],
        }
        return self._beside_ids(pd.DataFrame(columns, self.respondents.modelled[answer]))

    def log_likelihoods(self) -> pd.DataFrame:
        """id, status, words, log_likelihood and per_word, for each input row. A low `per_word` marks an odd answer."""
        counts = self.corpus.counts
        values = lda.document_log_likelihoods(self._lda("log_likelihoods"), counts)
        table = pd.DataFrame({"words": counts.sum(axis=1), "log_likelihood": values}, self.respondents.modelled)
        return self._beside_ids(table.assign(per_word=values / table["words"]).astype({"words": "Int64"}))

    def perplexity(self, survey: Survey, seed: int = 0) -> float:
        """The weighted perplexity of another survey's answers; lower is better. Words new to the fit are left out.

        A random half of each answer's words gives its proportions, which predict the other half.
        """
        topics = self._lda("perplexity")
        if not isinstance(survey, Survey):
            raise InputError("Perplexity is measured on a Survey. Make one with Survey(frame, text=...).")
        other = recode(self, respondents_of(survey))
        return lda.perplexity(topics, other.corpus.counts, other.weights, seed=seed)

    def _lda(self, asked: str) -> lda.LdaTopics:
        if not isinstance(self.topics.words, lda.LdaTopics):
            raise InputError(f"Only an LDA fit has `{asked}`, and this fit's method is {self.settings.method!r}.")
        return self.topics.words

    def _beside_ids(self, table: pd.DataFrame) -> pd.DataFrame:
        rows = pd.DataFrame({"id": self.respondents.ids, "status": self.respondents.status})
        return rows.join(table).reset_index(drop=True)
