"""The synthetic survey, ready to fit."""

import pandas as pd

from surveytopics.api.fit import Fit
from surveytopics.preprocess.survey import Survey
from surveytopics.preprocess.synthetic import synthetic_survey


def demo_survey(seed: int = 0, respondents: int = 3000) -> Survey:
    """A synthetic survey with weights, strata, PSUs and two text columns. `synthetic_survey` has its true shares.

    Parameters
    ----------
    seed, respondents
        Which sample of the one synthetic population, and how large.

    Examples
    --------
    >>> small = st.demo_survey(seed=2, respondents=500)
    """
    return Survey(
        synthetic_survey(seed, respondents).frame.drop(columns="true_theme"),
        text=["text", "mention2"],
        id="id",
        weight="weight",
        strata="stratum",
        psu="psu",
        population="the adults of a synthetic population",
        synthetic=True,
    )


def beside_truth(fit: Fit, seed: int = 0) -> pd.DataFrame:
    """For each true theme, the estimated share of the topics that mostly hold it, with and without the weights."""
    synthetic = synthetic_survey(seed, len(fit.coding.respondents.ids))
    themes = pd.crosstab(fit.answers()["topic"], synthetic.frame["true_theme"]).idxmax(axis=1)
    effects = fit.weight_effects().rename(columns={"share_1": "weighted", "share_2": "unweighted"})
    estimates = effects.groupby(effects["topic"].map(themes))[["weighted", "unweighted"]].sum()
    return synthetic.true_shares.rename(columns={"share": "true share"}).join(estimates, on="theme")
