"""A fit's tables of praise and complaint. They need `MoU(tone=True)`."""

from functools import partial

import pandas as pd

from surveytopics.analysis.estimation.groups import Columns
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.tables import listings, tones


class Tones:
    _result: Result
    _fitted: Result

    def praise_and_complaint(self, by: Columns | None = None) -> pd.DataFrame:
        """The shares who praise each code and net, and who complain of it. A mixed mention is on both sides.

        One side alone is a measure like mentions: `compare`, `test`, `banner` and others take `of="complaint"`.

        Parameters
        ----------
        by
            As in `shares`.

        Examples
        --------
        >>> table = st.MoU(8, tone=True, embeddings=False).fit(survey).praise_and_complaint(by="party")
        """
        return tones.praise_and_complaint(self._result.coding, by)

    def tones(self, *, nets: bool = False, question: str | None = None) -> pd.DataFrame:
        """The table of `codes`, with "positive", "negative", "mixed" or "neutral" for each mention.

        Parameters
        ----------
        nets, question
            As in `codes`.

        Examples
        --------
        >>> table = st.MoU(8, tone=True, embeddings=False).fit(survey).tones()
        """
        listing = partial(tones.tones, nets=nets, alone=question is not None)
        return listings.of_question(self._fitted.coding, question, listing)

    def quotes(self, each: int = 3) -> pd.DataFrame:
        """Answers that plainly praise each code, and that plainly complain of it.

        Parameters
        ----------
        each
            How many for each code and side.

        Examples
        --------
        >>> table = st.MoU(8, tone=True, embeddings=False).fit(survey).quotes(2)
        """
        return tones.quotes(self._result.coding, each)

    def tone_accuracy(self) -> pd.DataFrame:
        """For each tone that a person gave, the machine's tones of those mentions, without having learnt from them.

        Examples
        --------
        >>> toned = st.MoU(8, tone=True, embeddings=False).fit(survey)
        >>> table = toned.with_check(toned.check_sample(50).assign(code="1", tone="negative")).tone_accuracy()
        """
        return tones.tone_accuracy(self._result.coding)
