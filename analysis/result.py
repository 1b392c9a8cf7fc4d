"""A fitted survey: the same kind of result for every method."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from surveytopics.analysis.answers import Answers
from surveytopics.analysis.estimation.estimate import Estimate, from_draws
from surveytopics.analysis.estimation.evidence import MixtureEvidence, Sample, ScoreEvidence
from surveytopics.analysis.estimation.hierarchy import ModelEstimator, Regression
from surveytopics.analysis.estimation.variance import Variance
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.topics import Topics, with_other
from surveytopics.models import lda
from surveytopics.models.mixture.patterns import Patterns, merge_identical
from surveytopics.models.mixture.sensitivity import Sensitivity, word_sensitivity
from surveytopics.models.mixture.word_model import WordModel, likelihoods
from surveytopics.preprocess.corpus import Corpus
from surveytopics.preprocess.respondents import Respondents

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class Result:
    """The fields are what is stored. The properties follow from them."""

    settings: Settings
    seed: int
    respondents: Respondents
    corpus: Corpus  # of the modelled answers
    topics: Topics
    log_offsets: np.ndarray | None = None  # (answers, topics), from embeddings
    regression: Regression | None = None
    draws: "xr.DataTree | None" = None
    word_bounds: np.ndarray | None = None  # (2, topics, words), the posterior's central 95%
    words_fixed: bool = False  # if so, the topics were fitted to other data
    by: tuple[str, ...] = ()  # the columns whose groups the saved tables and the report show
    command: str = ""  # the command line that made the fit, if one did
    diagnostics: Mapping[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)  # those that take fits to make
    seconds: dict[str, float] = field(default_factory=dict)
    prepared: Answers | None = field(default=None, repr=False)  # not stored; spares merging and encoding them again

    @cached_property
    def weights(self) -> np.ndarray:
        return self.respondents.weights(self.settings.weighted)

    @cached_property
    def patterns(self) -> Patterns:
        offsets = self.log_offsets
        if offsets is None and self.prepared is not None:
            return self.prepared.patterns
        cells = None if offsets is None else np.unique(offsets, axis=0, return_inverse=True)[1]
        return merge_identical(self.corpus.counts, self.weights, cells)

    @cached_property
    def sample(self) -> Sample:
        return Sample(
            self.weights, Variance(self.respondents.design, self.respondents.modelled), self.settings.intervals
        )

    @cached_property
    def evidence(self) -> MixtureEvidence | ScoreEvidence:
        words, shares = self.topics.words, self.topics.shares
        if not isinstance(words, WordModel):
            return ScoreEvidence(
                self.sample, with_other(lda.share_scores(words, self.corpus.counts), self.corpus.counts)
            )
        patterns = self.patterns
        offsets = None if self.log_offsets is None else self.log_offsets[patterns.examples]
        sensitivity = None if self.words_fixed else partial(self._sensitivity, words, offsets)
        return MixtureEvidence(
            self.sample, likelihoods(words, patterns.counts, offsets), patterns.of_answer, shares, sensitivity
        )

    def _sensitivity(self, words: WordModel, log_offsets: np.ndarray | None) -> Sensitivity:
        shares = self.topics.shares
        if self.settings.method == "paper" and self.draws is not None:
            from surveytopics.models.mixture.em import climb

            # The linearisation holds at a fixed point of EM, and can be wild even at the nearby posterior mean.
            mode = climb(self.patterns, shares, words.own, alpha=words.share_prior, eta=words.eta)
            words, shares = replace(words, own=mode.word_probabilities), mode.shares
        return word_sensitivity(words, self.patterns, shares, log_offsets)

    @cached_property
    def model_estimator(self) -> ModelEstimator:
        assert self.regression is not None and isinstance(self.evidence, MixtureEvidence)
        columns = {name: self.covariate(name) for name in self.regression.coding.columns}
        return ModelEstimator(self.regression, self.evidence, columns, self.draws)

    @property
    def reports_draws(self) -> bool:
        """Whether the overall shares are posterior means."""
        return self.draws is not None and self.settings.intervals == "posterior"

    @cached_property
    def overall(self) -> Estimate:
        if self.draws is not None and self.reports_draws:
            shares = self.draws.children["posterior"].dataset["topic_shares"].values
            return from_draws(shares.reshape(-1, shares.shape[-1]), self.weights)
        return self.evidence.shares(self.weights)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(answers, topics)."""
        shares = None if self.regression is None else self.model_estimator.answer_shares()
        return self.topics.probabilities(self.corpus.counts, self.log_offsets, shares)

    @cached_property
    def word_probabilities(self) -> np.ndarray:
        return self.topics.word_probabilities(self.corpus.counts, self.weights)

    @cached_property
    def remembered(self) -> dict[tuple[str, ...], Any]:
        """Costly estimates that the saved tables, the figures and the report all need."""
        return {}

    @property
    def group_columns(self) -> list[str]:
        """`by`, and then the model's covariates."""
        return list(dict.fromkeys([*self.by, *(self.regression.coding.columns if self.regression else ())]))

    def covariate(self, name: str) -> pd.Series:
        """A column's values for the modelled answers."""
        return self.respondents.covariate(name).iloc[self.respondents.modelled].reset_index(drop=True)
