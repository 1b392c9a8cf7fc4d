"""A question that was asked in several surveys."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from surveytopics.analysis import figures
from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.estimation.measures import Sums
from surveytopics.analysis.waves.comparison import Comparison
from surveytopics.analysis.waves.emerging import emerged_themes
from surveytopics.preprocess.files.columns import as_list
from surveytopics.preprocess.respondents import respondents_of
from surveytopics.preprocess.survey import Survey

if TYPE_CHECKING:
    from surveytopics.analysis.figures.style import Page
    from surveytopics.api.estimates import Estimates
from surveytopics.preprocess.limits import refuse_too_many_waves

type Wave = Estimates | Survey


class Waves:
    """Several waves of a survey under the first wave's frame and coder.

    Parameters
    ----------
    waves
        The waves in their order, by name or as a list. The first is a fit, and the others are fits or surveys.
    panel
        Whether equal ids are the same people. By default only if their covariates, PSUs or answers agree.
    allow
        The differences between the fits that are meant: weights, where, questions, base, language or nonanswers.

    Examples
    --------
    >>> waves = st.Waves({"spring": fit, "autumn": st.demo_survey(seed=2, respondents=500)})
    >>> table = waves.changes(of="mentions")
    """

    def __init__(
        self, waves: Mapping[str, Wave] | Sequence[Wave], *, panel: bool | None = None, allow: Sequence[str] | str = ()
    ) -> None:
        refuse_too_many_waves(len(waves))
        named = waves.items() if isinstance(waves, Mapping) else enumerate(waves, 1)
        held = {str(name): respondents_of(wave) if isinstance(wave, Survey) else wave._fitted for name, wave in named}
        self._comparison = Comparison(held, panel, as_list(allow))

    def shares(self, *, of: str = "main", sums: Sums | None = None, question: str | None = None) -> pd.DataFrame:
        """Each wave's shares with their intervals. `of` and `sums` are as in `Fit.shares`.

        With several questions, `question` chooses one, by the first wave's name for it.
        """
        return self._comparison.shares(of, sums, question)

    def plot_shares(
        self, *, of: str = "main", sums: Sums | None = None, question: str | None = None, top: int | None = None
    ) -> "Page":
        """The trend: a matplotlib Figure of `shares`, with "other" and the `top` largest topics, by default all."""
        return figures.draw_trend(self.shares(of=of, sums=sums, question=question), top)

    def changes(
        self,
        *,
        of: str = "main",
        sums: Sums | None = None,
        question: str | None = None,
        since: str = "first",
        adjust: str | None = None,
    ) -> pd.DataFrame:
        """Each later wave's change `since` the "first" or the "previous" wave. `adjust` is as in `Fit.compare`."""
        return self._comparison.changes(of, sums, question, adjust, since)

    def emerged(self) -> pd.DataFrame:
        """The themes that have emerged in "other", with their shares there in the first wave and in a later one."""
        return self._emerged[0].copy()

    def new_codebook(self) -> Codebook:
        """The first wave's frame with the themes that have emerged, to pass to a fit of the first wave."""
        return self._emerged[1]

    @cached_property
    def _emerged(self) -> tuple[pd.DataFrame, Codebook]:
        return emerged_themes(dict(zip(self._comparison.names, self._comparison.by_one_coder, strict=True)))
