"""The survey-weighted mixture of unigrams of Pais, Holan and Parker, with their priors."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self, TypedDict

import numpy as np
import pandas as pd

from surveytopics.analysis.answers import Answers
from surveytopics.analysis.coder import Coder
from surveytopics.analysis.coders.labels import label_by_words, telling_words
from surveytopics.analysis.coders.topic_model import (
    SMALLEST_SHARE,
    WordMixture,
    mixture_sentences,
    refuse_too_many_topics,
)
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.stages import Stages
from surveytopics.analysis.writing import Writing
from surveytopics.models.logit.priors import Prior
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.em import climb
from surveytopics.models.mixture.mode_search import Modes, search_modes
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.mixture.sensitivity import Sensitivity, word_sensitivity
from surveytopics.models.mixture.word_model import WordModel
from surveytopics.models.nuts.convergence import close_rivals, rival_warning
from surveytopics.models.nuts.paper import sample_paper
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted
from surveytopics.preprocess.text.cleaning import Cleaning

if TYPE_CHECKING:
    import pymc as pm

MOST_TOPICS = 30


@dataclass(frozen=True, eq=False)
class PaperCoder(WordMixture):
    modes: Modes | None = field(default=None, kw_only=True)  # for the sampler to start from; not stored

    name = "paper"
    takes = ("fixed", "random", "variance_per_topic", "alpha", "eta")
    inferences = ("nuts", "mode")
    cleaning = Cleaning.paper()
    has_other = False
    paper_priors = True
    other_note = (
        "The paper’s model has no such class. It gives every answer to one of the topics, whether or not any fits."
    )

    @classmethod
    def for_settings(cls, settings: Settings) -> type[Coder]:
        if settings.variance_per_topic and not (settings.inference == "nuts" and settings.random):
            raise InputError("variance_per_topic needs NUTS and a random effect.")
        return cls

    @classmethod
    def fit(cls, settings: Settings, answers: Answers, seed: int) -> Self:
        refuse_too_many_topics(settings, answers)
        priors, automatic = _concentrations(settings), settings.topics == "auto"
        most, searches = min(MOST_TOPICS, len(answers.patterns.weights)), []
        for topics in range(1, most + 1) if automatic else [int(settings.topics)]:
            if settings.inference == "nuts":
                advice = "Use fewer topics, drop rare words, or choose the anchored method."
                size = topics * len(answers.corpus.vocabulary)
                limits.refuse_beyond(limits.MAX_SAMPLED_PARAMETERS, size, "word probabilities to sample", advice)
            searches.append(search_modes(answers.patterns, topics, seed=seed, **priors))
            if searches[-1].best.shares.min() < SMALLEST_SHARE:
                break
        smallest = [modes.best.shares.min() for modes in searches]
        modes = searches[-2] if automatic and smallest[-1] < SMALLEST_SHARE else searches[-1]
        best, path = modes.best, None
        verdict = [
            "This is the best mode that EM found; no draws were taken.",
            *rival_warning(*close_rivals(modes.rivals)),
        ]
        facts = {"verdict": " ".join(verdict), "log_posterior": best.log_posterior}
        if automatic:
            path = pd.DataFrame({"topics": np.arange(len(smallest)) + 1, "smallest_share": smallest})
            facts["number_of_topics"] = (
                f"{len(best.shares)} is the last number of topics at which every topic has at least 1% of the answers."
            )
        frame = telling_words(best.word_probabilities, best.shares, answers.corpus)
        return cls(
            frame, best.shares, WordModel.plain(best.word_probabilities, **priors), facts=facts, path=path, modes=modes
        )

    def sampled(
        self, settings: Settings, answers: Answers, regressors: Regressors | None, seed: int, stages: Stages
    ) -> Self:
        """The topics become the posterior means."""
        assert self.modes is not None
        patterns, priors = self.patterns_in_cells(answers, regressors), _concentrations(settings)
        drawn = sample_paper(
            patterns, self.modes, regressors, **priors, seed=seed, settings=settings.sampling, prior=_prior(settings)
        )
        stages.seconds |= drawn.seconds
        shares = np.asarray(drawn.draws["posterior"]["topic_shares"]).mean(axis=(0, 1))
        return replace(
            self,
            frame=telling_words(drawn.word_probabilities, shares, answers.corpus),
            shares=shares,
            words=WordModel.plain(drawn.word_probabilities, **priors),
            draws=drawn.draws,
            word_bounds=np.array([drawn.word_lower, drawn.word_upper]),
            convergence=drawn.convergence,
        )

    def labelled(self, answers: Answers) -> Self:
        return replace(self, frame=label_by_words(self.frame, self.word_probabilities(answers), answers.corpus))

    def sensitivity(self, patterns: Patterns, log_offsets: np.ndarray | None) -> Sensitivity:
        if self.draws is None:
            return super().sensitivity(patterns, log_offsets)
        # The linearisation holds at a fixed point of EM, and can be wild even at the nearby posterior mean.
        mode = climb(patterns, self.shares, self.words.own, alpha=self.words.share_prior, eta=self.words.eta)
        return word_sensitivity(replace(self.words, own=mode.word_probabilities), patterns, mode.shares, None)

    def to_pymc(self, settings: Settings, answers: Answers, regressors: Regressors | None) -> "pm.Model":
        from surveytopics.models.mou import mixture_of_unigrams

        patterns, vocabulary = self.patterns_in_cells(answers, regressors), list(answers.corpus.vocabulary)
        priors = _concentrations(settings)
        return mixture_of_unigrams(
            patterns, len(self.shares), regressors, **priors, prior=_prior(settings), vocabulary=vocabulary
        )

    def describe(self, writing: Writing) -> str:
        priors = f"{self.words.eta:g} on the words"
        if self.draws is None or not writing.settings.is_hierarchical:
            priors = f"{self.words.share_prior:g} on the shares and {priors}"
        model = (
            f"We fitted a mixture of unigrams {writing.cite('Nigam et al., 2000')} with "
            f"{counted(len(self.shares), 'topic')}, in its form for complex surveys "
            f"{writing.cite('Pais et al., 2025')}, with Dirichlet priors of concentration {priors}."
        )
        return " ".join(filter(None, [model, self.number_sentence(), *mixture_sentences(writing)]))


class _Concentrations(TypedDict):
    alpha: float
    eta: float


def _concentrations(settings: Settings) -> _Concentrations:
    return {"alpha": settings.alpha or 1.0, "eta": settings.eta or 1.0}


def _prior(settings: Settings) -> Prior:
    return "paper_per_topic" if settings.variance_per_topic else "paper"
