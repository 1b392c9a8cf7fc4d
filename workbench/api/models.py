"""The models that users describe, and then fit to a survey."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import TYPE_CHECKING

import pandas as pd

from surveytopics.analysis.coders import method_for, searched
from surveytopics.analysis.coders.topic_model import TopicModel
from surveytopics.analysis.diagnostics.topic_number import TopicChoice, choose_topics
from surveytopics.analysis.human.columns import SheetSource
from surveytopics.analysis.inputs.stages import Progress, Stages
from surveytopics.analysis.language_model.options import LanguageModel
from surveytopics.analysis.pipeline.result import fitted_part
from surveytopics.analysis.pipeline.steps import Pipeline
from surveytopics.api.fit import Fit
from surveytopics.api.keywords import Model, settings_of
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.survey import Survey

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr


@dataclass(frozen=True)
class MoU(Model):
    """The survey-weighted mixture of unigrams, in which each answer has one main topic.

    Parameters
    ----------
    topics
        The number of topics, not counting "other", or "auto".
    method
        "themes", "anchored" (from words alone), "paper" (the published model and its priors), "lda", or the name of
        your own `Coder`.
    weighted
        False ignores the survey's weights, as the paper's comparison does.
    base
        Whom shares are of: those who "answered", or "all" who were asked.
    intervals
        "design" follows the sample design. "posterior" ignores it, as the paper does.
    inference
        "mode" or "nuts" for a mixture, and "variational" or "gibbs" for LDA. By default the paper's model is sampled,
        and the others are not.
    language, cleaning
        The answers' language, and a `Cleaning`. The paper's model has the paper's lighter cleaning.
    codebook
        Some or all of the topics: a `Codebook` or its file.
    embeddings
        By default a sentence encoder is used if it can be fetched. True insists on it, False codes from words alone,
        and a text is another encoder's Hugging Face name or folder.
    tone
        Gives each mention a tone, for the tables of `praise_and_complaint`.
    fixed, random
        Covariates of the hierarchical model. "a:b" is an interaction, and "a*b" adds its main effects too.
    variance_per_topic
        Under the paper's priors, gives each topic its own variance of a random effect.
    alpha, eta
        The Dirichlet concentrations of shares and of words, for "paper" (1 and 0.35) and "lda". `alpha` may have a
        number for each topic, of which the largest goes to the largest topic.
    fixed_variance, random_variance_prior
        For "paper": the variance of the fixed effects' normal prior (1000), and the shape and scale of the
        inverse-gamma prior on a random effect's variance (0.1, 0.1).
    max_words
        For "paper": how many of the commonest words have probabilities of their own (500), or "all".
    sampling
        A `Sampling`, for `inference="nuts"`.
    options
        For a method of your own, the settings that its `Coder` names.

    Examples
    --------
    >>> fit = st.MoU(topics=8).fit(survey, seed=1)
    """

    def fit(
        self,
        survey: Survey,
        seed: int = 0,
        *,
        by: str | Sequence[str] = (),
        coded: SheetSource | Sequence[SheetSource] = (),
        codes: str | Sequence[str] = (),
        llm: LanguageModel | None = None,
        progress: Progress | None = None,
    ) -> Fit:
        """Find the topics, and code every answer.

        Parameters
        ----------
        survey, seed
            The same survey and seed give the same fit.
        by
            The columns whose groups the saved tables and the report show. Any other can be asked for later.
        coded
            A person's codes of some answers, from which the coder learns: tables or files with `id` and `code`.
            Without a codebook, the codes are those that they use.
        codes
            The survey's column of codes made elsewhere, or its 0/1 columns. They are counted as they stand, unless
            `coded` teaches on top of them.
        llm
            A `LanguageModel` that codes the answers. Without a codebook it drafts the frame too.
        progress
            A function that is told the stage, the steps done and the steps in all.

        Examples
        --------
        >>> fit = st.MoU(topics=8).fit(survey, seed=1, by="party")
        """
        sheets = [coded] if isinstance(coded, str | PathLike | pd.DataFrame) else coded
        groups, columns = ([names] if isinstance(names, str) else names for names in (by, codes))
        pipeline = Pipeline.of(settings := settings_of(self), survey, seed, groups, Stages(progress))
        return Fit(pipeline.run(settings, sheets, codes=columns, llm=llm))

    def to_pymc(self, survey: Survey, seed: int = 0) -> "pm.Model":
        """The PyMC model of a survey, to inspect, extend or sample. Its topics and their number are found first.

        The paper's model starts at those topics. Its counts, weights and Dirichlet priors are `pm.Data`, and its
        coordinate `answer` has the respondents' ids.

        Parameters
        ----------
        survey, seed
            As in `fit`.

        Examples
        --------
        >>> pymc_model = st.MoU(3, method="paper").to_pymc(survey)
        """
        settings, prepared = Pipeline.of(self, survey, seed).prepare(settings_of(self))
        coder = searched(settings, fitted_part(method_for(settings), prepared.answers, prepared.respondents), seed)
        if not isinstance(coder, TopicModel):
            raise InputError(f"The method {coder.name!r} is fitted without PyMC.")
        answers = prepared.first_column
        model = coder.to_pymc(settings, answers, prepared.regressors(coder))
        if "answer" in model.coords:
            model.set_dim("answer", len(answers), prepared.respondents.ids[answers.rows].tolist())
        return model

    def from_pymc(self, survey: Survey, trace: "xr.DataTree", *, by: str | Sequence[str] = ()) -> Fit:
        """A fit from your own draws of the paper's model, however you changed it. Its intervals are posterior ones.

        Parameters
        ----------
        survey, by
            As in `fit`. The survey and this model are those that `to_pymc` was given.
        trace
            What `pm.sample` returned. It needs `topic_shares` and `word_probabilities`, and with covariates `beta`,
            `gamma` and `variance`. Topics are matched across its chains, and numbered by falling share.

        Examples
        --------
        >>> import pymc as pm
        >>> model = st.MoU(3, method="paper")
        >>> trace = pm.sample(model=model.to_pymc(survey))  # doctest: +SKIP
        >>> own = model.from_pymc(survey, trace)  # doctest: +SKIP
        """
        pipeline = Pipeline.of(settings := settings_of(self), survey, 0, [by] if isinstance(by, str) else by)
        return Fit(pipeline.adopt(settings, trace))

    def choose_topics(
        self, survey: Survey, candidates: Sequence[int] | None = None, *, folds: int = 5, seed: int = 0
    ) -> TopicChoice:
        """The recommended number of `topics` with its `reason`, and a `table` of measures that it can `plot`.

        Parameters
        ----------
        survey, seed
            As in `fit`.
        candidates
            The numbers of topics to measure. By default ten, up to somewhat beyond the recommended one.
        folds
            For the held-out likelihood and for stability. A PSU stays within one fold.

        Examples
        --------
        >>> choice = st.MoU().choose_topics(survey, [4, 8], folds=2)
        """
        settings, prepared = Pipeline.of(self, survey, seed).prepare(settings_of(self))
        answers = fitted_part(method_for(settings), prepared.answers, prepared.respondents)
        choice = choose_topics(settings, answers, candidates, folds, seed)
        choice.table.attrs = {"synthetic": survey.synthetic, "note": choice.reason}
        return choice


@dataclass(frozen=True)
class HierarchicalMoU(MoU):
    """The mixture of unigrams whose topic shares are a multinomial logit of covariates.

    Parameters
    ----------
    fixed, random
        The columns with fixed and with random effects. The other parameters are those of `MoU`.

    Examples
    --------
    >>> areas = st.HierarchicalMoU(8, fixed=["gender"], random=["state"]).fit(survey)
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.is_hierarchical:
            raise InputError("A hierarchical model needs at least one fixed or random effect.")


@dataclass(frozen=True)
class LDA(MoU):
    """Survey-weighted latent Dirichlet allocation, in which each answer mixes topics.

    Parameters
    ----------
    alpha, eta
        By default alpha is estimated for each topic, and eta for each word. The other parameters are as for `MoU`.

    Examples
    --------
    >>> lda = st.LDA(topics=4).fit(survey)
    """

    _: KW_ONLY
    method: str = "lda"
