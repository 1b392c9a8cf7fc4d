"""The Bayesian workflow of the paper's model: its modes, cross-validation, and predictive checks."""

from typing import TYPE_CHECKING

import pandas as pd

from surveytopics.analysis.diagnostics import bayesian
from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess.errors import InputError

if TYPE_CHECKING:
    import xarray as xr
    from arviz_stats.utils import ELPDData


class BayesianChecks:
    _result: Result

    def modes(self) -> pd.DataFrame:
        """The highest mode that the search found (1) and its closest rivals, with each topic's share and leading words.

        `gap` is how far a mode's log posterior lies below the first, and `recoded` the share of the answers that it
        gives to other topics. A rival's topic has the `place` of the first mode's topic that it is most like.

        Examples
        --------
        >>> table = st.MoU(4, method="paper", inference="mode").fit(survey).modes()
        """
        if "modes" not in (facts := self._result.coder.facts):
            raise InputError('This fit holds no list of modes. A new fit with method="paper" does.')
        rows = [
            (number, mode["gap"], mode["recoded"], place, share, ", ".join(words))
            for number, mode in enumerate(facts["modes"], 1)
            for place, (share, words) in enumerate(zip(mode["shares"], mode["words"], strict=True), 1)
        ]
        return self._described(pd.DataFrame(rows, columns=["mode", "gap", "recoded", "place", "share", "words"]))

    def log_likelihood(self) -> "xr.DataTree":
        """The draws, with each answer's term of the pseudo-log-likelihood, w_d log p(x_d), in `log_likelihood`.

        `arviz.loo` would score the weighted terms. Use `loo`, which weights the scores.

        Examples
        --------
        >>> paper = st.MoU(2, method="paper", sampling=st.Sampling(chains=2, draws=20)).fit(survey)
        >>> terms = paper.log_likelihood()["log_likelihood"]["answers"]
        """
        return bayesian.log_likelihood(self._result)

    def loo(self) -> "ELPDData":
        """Leave-one-out cross-validation by Pareto-smoothed importance sampling, for `arviz.compare`.

        The score is sum_d w_d log p(x_d | the other answers), with the survey's weights even if the fit ignored them.
        Compare fits of the same survey with the same cleaning.

        Examples
        --------
        >>> paper = st.MoU(2, method="paper", sampling=st.Sampling(chains=2, draws=20)).fit(survey)
        >>> score = paper.loo().elpd
        """
        return bayesian.loo(self._result)

    def predictive_check(self, replications: int = 200, seed: int = 0) -> pd.DataFrame:
        """Shares of the answers with certain words, as `observed` and in answers simulated from the model.

        The `source` of the simulations is the prior or the posterior. `lower` and `upper` hold 95% of them, and `p` is
        the share that reach the observed value. Each respondent keeps their covariates, weight and number of words.

        Parameters
        ----------
        replications, seed
            How many surveys to simulate from each source, at most, and the seed.

        Examples
        --------
        >>> paper = st.MoU(2, method="paper", sampling=st.Sampling(chains=2, draws=20)).fit(survey)
        >>> table = paper.predictive_check(20)
        """
        return self._described(bayesian.predictive_check(self._result, replications, seed))

    def _described(self, table: pd.DataFrame) -> pd.DataFrame:
        coding = self._result.coding
        table.attrs = {"synthetic": coding.respondents.source.synthetic, "caution": coding.caution}
        return table
