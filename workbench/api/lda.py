"""The questions that only an LDA fit can answer."""

import pandas as pd

from surveytopics.analysis.coders.lda import LdaCoder
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.tables.listings import beside_ids
from surveytopics.analysis.tables.prediction import later_wave
from surveytopics.models import lda
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.respondents import respondents_of
from surveytopics.preprocess.survey import Survey


class LdaTables:
    _result: Result

    def alpha(self) -> pd.DataFrame:
        """Each LDA topic's Dirichlet parameter. The smaller their sum, the fewer topics an answer mixes.

        Examples
        --------
        >>> table = st.LDA(4).fit(survey).alpha()
        """
        return self._result.coding.topics[1:].assign(alpha=self._lda("alpha").alpha).reset_index(drop=True)

    def log_likelihoods(self) -> pd.DataFrame:
        """Each input row's words and their log-likelihood under LDA. A low `per_word` marks an odd answer.

        Examples
        --------
        >>> table = st.LDA(4).fit(survey).log_likelihoods()
        """
        counts = self._result.coding.answers.corpus.counts
        values = lda.document_log_likelihoods(self._lda("log_likelihoods"), counts)
        table = pd.DataFrame({"words": counts.sum(axis=1), "log_likelihood": values})
        return beside_ids(
            self._result.coding, table.assign(per_word=values / table["words"]).astype({"words": "Int64"})
        )

    def perplexity(self, survey: Survey, seed: int = 0) -> float:
        """LDA's weighted perplexity of other answers; lower is better. Words new to the fit are left out.

        Parameters
        ----------
        survey, seed
            The answers, and the seed for the half of each one's words from which the other half is predicted.

        Examples
        --------
        >>> perplexity = st.LDA(4).fit(survey).perplexity(st.demo_survey(seed=2, respondents=500))
        """
        topics = self._lda("perplexity")
        if not isinstance(survey, Survey):
            raise InputError("Perplexity is measured on a Survey. Make one with Survey(frame, text=...).")
        other = later_wave(self._result, respondents_of(survey)).answers
        return lda.perplexity(topics, other.corpus.counts, other.weights, seed=seed)

    def _lda(self, asked: str) -> lda.LdaTopics:
        coder = self._result.coder
        if not isinstance(coder, LdaCoder):
            raise InputError(f"Only an LDA fit has `{asked}`, and this fit's method is {coder.name!r}.")
        return coder.topics
