"""A fit's tables for reading and checking its topics."""

from functools import partial

import pandas as pd

from surveytopics.analysis.diagnostics import refits
from surveytopics.analysis.diagnostics.stability import stability
from surveytopics.analysis.inputs.spelling_table import spelling
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.tables import listings
from surveytopics.analysis.tables.examples import examples


class Listings:
    _result: Result
    _fitted: Result

    def top_words(self, words: int = 10, by: str = "probability") -> pd.DataFrame:
        """Each topic's leading words. `n` counts the respondents who used the word.

        Parameters
        ----------
        words, by
            How many, and whether by "probability" or by "frex", which favours the words that set a topic apart.

        Examples
        --------
        >>> table = fit.top_words(5, by="frex")
        """
        return listings.top_words(self._result, words, by)

    def answers(self, *, probabilities: bool = False, question: str | None = None) -> pd.DataFrame:
        """Each input row's id, status and main topic.

        Parameters
        ----------
        probabilities
            Whether to add `p_0`, `p_1` and so on, for every topic.
        question
            One of several text columns, by default the first. In a long file, the question whose rows to keep.

        Examples
        --------
        >>> table = fit.answers(probabilities=True)
        """
        return listings.of_question(
            self._result.coding, question, partial(listings.answers, probabilities=probabilities)
        )

    def codes(self, *, nets: bool = False, question: str | None = None) -> pd.DataFrame:
        """Each input row's id, and a 0/1 column for each code that it mentions in any text column.

        Parameters
        ----------
        nets
            Whether each net gets a column too.
        question
            The one text column to read. In a long file, the question whose rows to keep.

        Examples
        --------
        >>> table = fit.codes()
        """
        codes = partial(listings.codes, nets=nets, alone=question is not None)
        return listings.of_question(self._fitted.coding, question, codes)

    def coded_mentions(self) -> pd.DataFrame:
        """A row for each answer and code, with the `clause` that showed it and its `source`: a person, or the coder.

        The clause is the cleaned one that the coder read. Where it read answers whole, the answer stands there.

        Examples
        --------
        >>> table = fit.coded_mentions()
        """
        return listings.mentions(self._result.coding, self._result.coder.underlying.name)

    def leading_topics(self, each: int = 3, *, question: str | None = None) -> pd.DataFrame:
        """Each answer's largest topics by rank. A row that was not modelled appears once, with no topic.

        Parameters
        ----------
        each
            How many topics an answer gets at most.
        question
            As in `answers`.

        Examples
        --------
        >>> table = fit.leading_topics(2)
        """
        return listings.of_question(self._result.coding, question, partial(listings.leading_topics, each=each))

    def examples(self, each: int = 5, *, question: str | None = None) -> pd.DataFrame:
        """Each topic's typical answers, which say most in its usual words, and those that it barely won.

        Parameters
        ----------
        each
            How many of each kind.
        question
            A text column, or a question of a long file. By default they come from all.

        Examples
        --------
        >>> table = fit.examples(3)
        """
        return examples(self._result.coding, each, question)

    def statuses(self, *, question: str | None = None) -> pd.DataFrame:
        """How many rows were coded, and how many were left out for each reason.

        Parameters
        ----------
        question
            As in `answers`.

        Examples
        --------
        >>> table = fit.statuses()
        """
        return listings.statuses(self._result.coding, question)

    def spelling(self) -> pd.DataFrame:
        """Each word that was respelled, its correction, and how often it was typed.

        Examples
        --------
        >>> table = fit.spelling()
        """
        return spelling(self._result.answers.corpus.lexicon)

    def stability(self, resamples: int = 10, seeds: int = 0) -> pd.DataFrame:
        """How often each topic is found again, and how far its answers overlap with those of its best match.

        Parameters
        ----------
        resamples, seeds
            How many refits to make on random halves of the PSUs, and how many on all of them with other seeds. The
            default method draws nothing at random, so every seed gives it the same topics.

        Examples
        --------
        >>> table = fit.stability(resamples=2)
        """
        return stability(self._fitted, resamples, seeds)

    def trace(self) -> pd.DataFrame:
        """Every draw of every topic's share, with the topics matched across chains.

        Examples
        --------
        >>> table = st.MoU(2, method="paper", sampling=st.Sampling(chains=2, draws=20)).fit(survey).trace()
        """
        return refits.trace(self._result.coding)

    def match_refit(self, refit: "Listings") -> pd.DataFrame:
        """Each topic's share beside that of its match in another fit, and the weighted Jaccard index of their answers.

        Parameters
        ----------
        refit
            A fit of the same answers with the same number of topics.

        Examples
        --------
        >>> table = fit.match_refit(st.MoU(8, weighted=False).fit(survey))
        """
        return refits.match_refit(self._result.coding, refit._result.coding)
