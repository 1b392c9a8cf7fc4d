"""A fit's regression tables."""

from collections.abc import Mapping, Sequence

import pandas as pd

from surveytopics.analysis.estimation import effects
from surveytopics.analysis.estimation.logistic import regress
from surveytopics.analysis.estimation.measures import Sums
from surveytopics.analysis.pipeline.result import Result


class Regressions:
    _result: Result

    def regress(
        self,
        topic: int | str | Sequence[int | str],
        on: str | Sequence[str],
        *,
        reference: Mapping[str, object] | None = None,
    ) -> pd.DataFrame:
        """Survey-weighted logistic regression of mentioning a code or net. A check sample corrects it.

        Parameters
        ----------
        topic
            A code or a net, by its label or its number in `mentions`, or a list of codes to count as one.
        on
            The covariates. "a:b" is an interaction, and "a*b" adds its main effects too. Slopes are per unit.
        reference
            For any column, the level that the others are compared with. By default it is the first.

        Examples
        --------
        >>> table = fit.regress("traffic", ["gender", "party"], reference={"party": "Independent"})
        """
        coding = self._result.coding
        label, codes = coding.codes_of(topic)
        measure = coding.measure("mentions", {label: codes})
        return regress(measure, [on] if isinstance(on, str) else on, reference or {})

    def coefficients(self, reference: int | str = 1) -> pd.DataFrame:
        """The hierarchical model's fixed effects on the log odds of each main topic, with their intervals.

        Parameters
        ----------
        reference
            The topic that the odds are against.

        Examples
        --------
        >>> table = st.HierarchicalMoU(8, fixed=["gender", "party"]).fit(survey).coefficients()
        """
        coding = self._result.coding
        return effects.coefficients(coding.machine_topics, coding.position(reference))

    def marginal_effects(self, *, of: str = "main", sums: Sums | None = None) -> pd.DataFrame:
        """Average marginal effects: how far each fixed effect of the hierarchical model moves the shares.

        Parameters
        ----------
        of, sums
            As in `shares`.

        Examples
        --------
        >>> table = st.HierarchicalMoU(8, fixed=["gender", "party"]).fit(survey).marginal_effects()
        """
        return effects.marginal_effects(self._result.coding.measure(of, sums))
