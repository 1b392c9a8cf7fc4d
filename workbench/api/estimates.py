"""A fit's tables of population estimates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from surveytopics.analysis.estimation import shares
from surveytopics.analysis.estimation.banner import make_banner
from surveytopics.analysis.estimation.groups import Columns, Description
from surveytopics.analysis.estimation.measures import Sums
from surveytopics.analysis.estimation.small_areas import corrected_model, small_areas
from surveytopics.analysis.pipeline.result import Result
from surveytopics.api.waves import Waves
from surveytopics.preprocess.survey import Survey

if TYPE_CHECKING:
    import pymc as pm


class Estimates:
    _result: Result
    _fitted: Result

    def shares(
        self, by: Columns | None = None, *, of: str = "main", sums: Sums | None = None, estimator: str = "auto"
    ) -> pd.DataFrame:
        """Each topic's share of the people who answered, with its standard error and 95% interval.

        Parameters
        ----------
        by
            A column, or several to cross, whose groups each get their shares.
        of
            "main" for each answer's main topic, whose shares sum to 1, or "mentions" for all of its codes.
            With tones, "praise" and "complaint" count the mentions on that side.
        sums
            For each new label, the topics to take together. A sum of mentions counts each answer once.
        estimator
            "direct" uses each group's own answers, and "model" the hierarchical model. With "auto" the model gives
            the main topics' shares by its own covariates, and corrected shares by its random effects.

        Examples
        --------
        >>> table = fit.shares(by="party", sums={"roads": ["traffic", "potholes"]})
        """
        return shares.shares(self._result.coding.measure(of, sums), by, estimator)

    def mentions(self, by: Columns | None = None, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """The share who mention each topic at all. These can add up to more than 1.

        Parameters
        ----------
        by
            As in `shares`.
        columns
            The text columns to read, by default all. Shares are of the people with an answer in any of them.

        Examples
        --------
        >>> table = fit.mentions(by="party", columns=["text"])
        """
        return shares.shares(self._result.coding.measure("mentions", columns=columns), by)

    def group_shares(
        self, group: Description, *, of: str = "main", sums: Sums | None = None, estimator: str = "auto"
    ) -> pd.DataFrame:
        """The shares in one group.

        Parameters
        ----------
        group
            A value, or a list of values, for each of some columns.
        of, sums, estimator
            As in `shares`.

        Examples
        --------
        >>> table = fit.group_shares({"gender": "Woman", "state": ["CA", "TX"]})
        """
        return shares.group_shares(self._result.coding.measure(of, sums), group, estimator)

    def compare(
        self,
        first: Description,
        second: Description,
        *,
        of: str = "main",
        sums: Sums | None = None,
        estimator: str = "auto",
        adjust: str | None = None,
    ) -> pd.DataFrame:
        """The first group's shares less the second's, with intervals and p-values.

        Parameters
        ----------
        first, second
            Groups, as in `group_shares`.
        of, sums, estimator
            As in `shares`.
        adjust
            "holm" or "bonferroni" adjusts the p-values for their number, and either widens the intervals by Bonferroni.

        Examples
        --------
        >>> table = fit.compare({"party": "Democrat"}, {"party": "Republican"})
        """
        return shares.compare(self._result.coding.measure(of, sums), first, second, estimator, adjust)

    def pairwise(
        self,
        by: Columns,
        *,
        of: str = "main",
        sums: Sums | None = None,
        estimator: str = "auto",
        adjust: str | None = None,
    ) -> pd.DataFrame:
        """The differences between every pair of a column's groups.

        Parameters
        ----------
        by, of, sums, estimator
            As in `shares`.
        adjust
            As in `compare`.

        Examples
        --------
        >>> table = fit.pairwise("age_group", adjust="holm")
        """
        return shares.pairwise(self._result.coding.measure(of, sums), by, estimator, adjust)

    def test(self, by: Columns, *, of: str = "main", sums: Sums | None = None) -> pd.DataFrame:
        """Whether groups differ at all, by Rao-Scott tests: a first row for all topics together, then one for each.

        Parameters
        ----------
        by, of, sums
            As in `shares`. People whose group is unknown, and very small groups, are left out.

        Examples
        --------
        >>> table = fit.test("age_group")
        """
        return shares.homogeneity_test(self._result.coding.measure(of, sums), by)

    def weight_effects(self, *, of: str = "main") -> pd.DataFrame:
        """Weighted less unweighted shares, with the topics held fixed.

        Parameters
        ----------
        of
            As in `shares`.

        Examples
        --------
        >>> table = fit.weight_effects()
        """
        return shares.weight_effects(self._result.coding.measure(of))

    def small_areas(
        self,
        area: str,
        population: pd.DataFrame | None = None,
        *,
        count: str = "count",
        of: str = "main",
        sums: Sums | None = None,
    ) -> pd.DataFrame:
        """The hierarchical model's shares for each level of a random effect. A check corrects them.

        Parameters
        ----------
        area
            A random effect of the model.
        population, count
            A table with a row for each combination of the model's covariates, and the column of their sizes. Without
            it, each area's mix of people is that of its sample.
        of, sums
            As in `shares`.

        Examples
        --------
        >>> table = st.HierarchicalMoU(8, random="state").fit(survey).small_areas("state")
        """
        return small_areas(self._result.coding.measure(of, sums), area, population, count)

    def small_areas_to_pymc(self, area: str, *, sums: Sums | None = None) -> "pm.Model":
        """The PyMC model whose posterior `small_areas` approximates if there is a check. `shares` has the mentions.

        Parameters
        ----------
        area
            A random effect of the model.
        sums
            As in `shares`, to model these in place of the codes.

        Examples
        --------
        >>> areas = st.HierarchicalMoU(8, random="state").fit(survey)
        >>> pymc_model = areas.with_check(areas.check_sample(100).assign(code="1")).small_areas_to_pymc("state")
        """
        return corrected_model(self._result.coding.measure("mentions", sums), area)

    def compare_waves(
        self,
        later: "Survey | Estimates",
        *,
        of: str = "main",
        sums: Sums | None = None,
        adjust: str | None = None,
        panel: bool | None = None,
        allow: Sequence[str] | str = (),
    ) -> pd.DataFrame:
        """How the shares changed in a later survey, under this fit's frame. `Waves` takes more than two.

        Parameters
        ----------
        later
            The later survey, or a fit of it. A fit with this frame keeps its own shares.
        of, sums
            As in `shares`.
        adjust
            As in `compare`.
        panel, allow
            As in `Waves`.

        Examples
        --------
        >>> table = fit.compare_waves(st.demo_survey(seed=2, respondents=500))
        """
        waves = Waves({"earlier": self, "later": later}, panel=panel, allow=allow)
        return waves.changes(of=of, sums=sums, adjust=adjust)

    def banner(self, by: Columns | None = None, *, of: str = "mentions", adjust: str | None = None) -> pd.DataFrame:
        """A crosstab with bases, nets and codes in rows. `above` has the letters of the groups with a lower share.

        Parameters
        ----------
        by
            The columns whose groups stand side by side. By default those that the fit named. "region*sex" nests
            sex in region, and its letters compare the sexes within each region.
        of
            As in `shares`.
        adjust
            "holm" or "bonferroni" adjusts the letters for all pairs and rows under one heading.

        Examples
        --------
        >>> shares = fit.banner(["party", "gender"]).xs("share", axis=1, level="statistic")
        """
        return make_banner(self._result.coding.measure(of), by, adjust).table()
