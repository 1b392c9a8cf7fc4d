"""What the methods that find topics share: ranking and labelling them, and for a mixture its evidence and draws."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from surveytopics.analysis.coders.coder import Coder, Stored
from surveytopics.analysis.coders.prose import Prose, Wording
from surveytopics.analysis.estimation.evidence import Evidence, FittedWords, MixtureEvidence, Sample
from surveytopics.analysis.estimation.hierarchy import regression_weights
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.keywords import keyword_mentions
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.models.anchored.em import topic_words
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.group_shares import solve_shares
from surveytopics.models.mixture.patterns import Patterns, merge_identical
from surveytopics.models.mixture.sensitivity import Sensitivity, word_sensitivity
from surveytopics.models.mixture.word_model import WordModel, likelihoods, log_likelihood
from surveytopics.models.nuts.sampling import Draw, Sampling, sample
from surveytopics.models.priors import Priors
from surveytopics.preprocess import limits
from surveytopics.preprocess.design import Design
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from surveytopics.models.nuts.convergence import Convergence

SMALLEST_SHARE = 0.01


def refuse_too_many_topics(settings: Settings, answers: Answers) -> None:
    if isinstance(settings.topics, int):
        distinct = np.count_nonzero(np.diff(answers.patterns.counts.indptr))
        if settings.topics > distinct and settings.codebook is None:
            raise InputError(
                f"{settings.topics} topics are more than the {distinct:,} distinct answers that cleaning leaves. "
                "Ask for fewer topics."
            )
        refuse_answers_by_topics(len(answers), settings.topics)
    elif settings.frame is not None:
        refuse_answers_by_topics(len(answers), len(settings.frame.entries))


def are_positive(values: Any) -> bool:
    numbers = np.asarray(values)
    return numbers.dtype.kind in "iuf" and bool(((numbers > 0) & (numbers < np.inf)).all())


def refuse_answers_by_topics(answers: int, topics: int) -> None:
    advice = "Use fewer topics, or a sample of the answers."
    limits.refuse_beyond(limits.MAX_ANSWER_TOPICS, answers * topics, "answers times topics", advice)


@dataclass(frozen=True, eq=False)
class TopicModel(Coder):
    """A coder that searches for its topics, and may sample them. `fit` searches, and the pipeline does the rest."""

    shares: np.ndarray  # (topics,), in the fitted answers
    path: pd.DataFrame | None = field(default=None, kw_only=True)  # what was seen on the way to the number of topics
    draws: "xr.DataTree | None" = field(default=None, kw_only=True)
    word_bounds: np.ndarray | None = field(default=None, kw_only=True)  # (2, topics, words), the central 95%
    convergence: "Convergence | None" = field(default=None, kw_only=True)  # of the draws, until the fit is saved

    inferences: ClassVar[tuple[str, ...]] = ("mode", "nuts")  # the first is the default
    pools_columns: ClassVar[bool] = True  # if not, the first text column alone gives the words and the topics
    quick_to_refit: ClassVar[bool] = False  # if so, stability is measured unasked
    frame_repeats_fit: ClassVar[bool] = False  # whether a fit with its own frame as the codebook gives it again
    sampling_libraries: ClassVar[tuple[str, ...]] = ("nutpie", "pymc")  # imported first, to be timed apart
    wording = Wording(mention_note="An answer mentions its main topic, and every topic of which it has a keyword.")

    @classmethod
    def refuse_wrong_options(cls, settings: Settings) -> None:
        alpha, eta = map(settings.options.get, ("alpha", "eta"))
        if eta is not None and np.size(eta) > 1:
            raise InputError("eta must be one number. The paper's model takes one for each word through `to_pymc`.")
        if not all(are_positive(value) for value in (alpha, eta) if value is not None):
            raise InputError("alpha and eta must be above 0.")
        if alpha is not None and np.ndim(alpha) and np.shape(alpha) != (settings.topics,):
            raise InputError(
                f"alpha has {np.size(alpha)} numbers, and topics is {settings.topics!r}. Give one number, or as many "
                "as the topics that you ask for."
            )

    @classmethod
    def effect_priors(cls, settings: Settings) -> Priors | None:
        """For the effects of covariates. None stands for the usual ones."""
        return None

    def with_draws(
        self, settings: Settings, answers: Answers, regressors: Regressors | None, seed: int, stages: Stages
    ) -> Self:
        with stages("import"):
            for library in self.sampling_libraries:
                import_module(library)
        stages.progress("sampling", 0, 1)
        sampling = replace(settings.sampling, progress=partial(stages.progress, "sampling"))
        return self.sampled(replace(settings, sampling=sampling), answers, regressors, seed, stages)

    def with_refits(self, answers: Answers, design: Design, seed: int, stages: Stages) -> Self:
        """With whatever further fits its variances need. They are stored, so that no table has to fit anything."""
        return self

    def named(self, settings: Settings, answers: Answers) -> Self:
        """With the topics ranked and labelled, which a check of stability does without."""
        return self.ranked(self.reported_shares(settings, answers)).labelled(answers)

    def allowing_for_fit(
        self, evidence: list[Evidence], columns: Sequence[Answers], fitted: Answers, sample: Sample
    ) -> list[Evidence]:
        """The evidence of each text column, with variances that allow for the topics having come from `fitted`."""
        return evidence

    def word_probabilities(self, answers: Answers) -> np.ndarray | None:
        """(topics, words), if the model has any of its own."""
        return None

    @abstractmethod
    def held_out(self, answers: Answers, tested: np.ndarray, seed: int) -> float:
        """The weighted log chance of the words of the `tested` answers, which the fit did not see."""

    def to_pymc(self, settings: Settings, answers: Answers, regressors: Regressors | None) -> "pm.Model":
        raise InputError(f"The method {self.name!r} is fitted without PyMC.")

    def sampled(
        self, settings: Settings, answers: Answers, regressors: Regressors | None, seed: int, stages: Stages
    ) -> Self:
        """With draws from around this mode. Only a method that lists "nuts" among its `inferences` needs it."""
        raise NotImplementedError

    def with_draws_of(
        self, model: "pm.Model", starts: Sequence[Draw], sampling: Sampling, seed: int, stages: Stages
    ) -> Self:
        """By NUTS, for a model whose topics cannot swap labels."""
        from surveytopics.models.nuts.convergence import diagnose

        names = [name for name in ("topic_shares", "fixed_effects", "random_effects", "random_sd") if name in model]
        samples = sample(model, starts, sampling, seed, names=names)
        stages.seconds |= samples.seconds
        shares = np.asarray(samples.draws["posterior"]["topic_shares"])
        by_topic = {topic: [shares[..., [topic]]] for topic in range(shares.shape[-1])}
        return replace(self, draws=samples.draws, convergence=diagnose(by_topic, samples.divergences))

    @abstractmethod
    def labelled(self, answers: Answers) -> Self:
        """With a label for each entry of the frame that is marked `automatic`."""

    def reported_shares(self, settings: Settings, answers: Answers) -> np.ndarray:
        """The overall shares as the tables will give them, without the cost of their variance."""
        return self.shares

    def ranked(self, shares: np.ndarray) -> Self:
        first = int(self.has_other)
        return self.reordered(np.r_[:first, first + np.argsort(-shares[first:].round(9), kind="stable")])

    def reordered(self, order: np.ndarray) -> Self:
        """With its topics renumbered. `order` lists their positions, and leaves "other" first."""
        first, draws = int(self.has_other), self.draws
        if draws is not None:
            draws = draws.map_over_datasets(partial(_with_topics_in, order))
        return replace(
            self,
            frame=replace(self.frame, entries=tuple(self.frame.entries[topic - first] for topic in order[first:])),
            shares=self.shares[order],
            draws=draws,
            word_bounds=None if self.word_bounds is None else self.word_bounds[:, order],
            convergence=self.convergence and self.convergence.renumbered(order + 1 - first),
        )

    @property
    def diagnostics(self) -> dict[str, Any]:
        if self.convergence is None:
            return super().diagnostics
        verdict = {"converged": self.convergence.converged, "verdict": self.convergence.verdict}
        return super().diagnostics | asdict(self.convergence) | verdict

    def number_sentence(self) -> str:
        return "The number of topics was chosen from the data." if "number_of_topics" in self.facts else ""


@dataclass(frozen=True, eq=False)
class WordMixture(TopicModel):
    """A mixture of unigrams, in which each answer has one topic."""

    words: WordModel

    def score(self, answers: Answers) -> MixtureEvidence:
        return self.evidence(answers, answers.patterns, None)

    def evidence(self, answers: Answers, patterns: Patterns, log_offsets: np.ndarray | None) -> MixtureEvidence:
        chances = likelihoods(self.words, patterns.counts, log_offsets)
        mentions = keyword_mentions(self.frame, answers.corpus)
        return MixtureEvidence(chances, patterns.of_answer, self.shares, mentions=mentions)

    def allowing_for_fit(
        self, evidence: list[Evidence], columns: Sequence[Answers], fitted: Answers, sample: Sample
    ) -> list[Evidence]:
        patterns, log_offsets = self.fitted_patterns(fitted)
        words = FittedWords(partial(self.sensitivity, patterns, log_offsets), patterns.of_answer, sample)
        allowing, first = list(evidence), 0
        for place, own in enumerate(evidence):
            if isinstance(own, MixtureEvidence) and first < len(fitted):
                allowing[place], first = replace(own, fitted=words, first_fitted=first), first + len(own.of_answer)
        return allowing

    def fitted_patterns(self, fitted: Answers) -> tuple[Patterns, np.ndarray | None]:
        """And what else than its words adds to each one's log-likelihoods."""
        return fitted.patterns, None

    def sensitivity(self, patterns: Patterns, log_offsets: np.ndarray | None) -> Sensitivity:
        return word_sensitivity(self.words, patterns, self.shares, log_offsets)

    def reported_shares(self, settings: Settings, answers: Answers) -> np.ndarray:
        if self.draws is not None and settings.intervals == "posterior":
            return self.shares
        evidence = self.score(answers)
        return solve_shares(evidence.likelihoods, np.bincount(evidence.of_answer, answers.weights), self.shares)

    def word_probabilities(self, answers: Answers) -> np.ndarray:
        """An anchored topic's are those of its own words, without the background."""
        return topic_words(self.words, answers.corpus.counts, answers.weights)

    def held_out(self, answers: Answers, tested: np.ndarray, seed: int) -> float:
        counts, weights = answers.corpus.counts, answers.weights
        frequencies = (weights * ~tested) @ counts + 0.5
        return log_likelihood(self.words, counts[tested], weights[tested], self.shares, frequencies)

    def reordered(self, order: np.ndarray) -> Self:
        prior = self.words.share_prior
        prior = prior[order] if isinstance(prior, np.ndarray) else prior
        return replace(
            super().reordered(order), words=replace(self.words, own=self.words.own[order], share_prior=prior)
        )

    def patterns_in_cells(self, answers: Answers, regressors: Regressors | None) -> Patterns:
        """Distinct answers within the covariates' cells, as the PyMC models take them."""
        if regressors is None:
            return replace(answers.patterns, cells=np.zeros_like(answers.patterns.cells))
        weights = regression_weights(answers.weights, regressors, paper=False)
        pairs = answers.patterns.of_answer * len(regressors.fixed) + regressors.cells
        patterns = merge_identical(answers.corpus.counts, weights, pairs)
        return replace(patterns, cells=regressors.cells[patterns.examples])

    def stored(self) -> Stored:
        words = self.words
        return {
            "shares": self.shares,
            "own": words.own,
            "background": words.background,
            "background_rates": words.background_rates,
            "term_of_word": words.term_of_word,
            "estimated_rates": words.estimated_rates,
            "eta": words.eta,
            "share_prior": words.share_prior,
        }

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        words = WordModel(
            own=stored["own"],
            background=stored["background"],
            background_rates=stored["background_rates"],
            term_of_word=stored["term_of_word"],
            estimated_rates=stored["estimated_rates"],
            eta=stored["eta"],
            share_prior=stored["share_prior"],
            has_other=cls.has_other,
        )
        return cls(shares=stored["shares"], words=words, **common)


def _with_topics_in(order: np.ndarray, group: "xr.Dataset") -> "xr.Dataset":
    if "topic" not in group.dims:
        return group
    return group.isel(topic=order).assign_coords(topic=group["topic"].values)


def mixture_sentences(writing: Prose, sampler: str = "") -> list[str]:
    """How a mixture was weighted and fitted, and what its shares are. `sampler` names any other than PyMC's NUTS."""
    settings, sampling = writing.settings, writing.settings.sampling
    weights = "All answers had the same weight."
    if not writing.equal_weights:
        weights = (
            "Each answer's likelihood was raised to the power of its survey weight, with the weights scaled to sum to "
            f"the number of answers {writing.cite('Pais et al., 2025')}."
        )
    fitting, shares = "The model was fitted at a posterior mode by the EM algorithm", "the mixture's estimated"
    if settings.inference == "nuts":
        sampler = sampler or (
            f"the No-U-Turn Sampler {writing.cite('Hoffman and Gelman, 2014')} on a PyMC model "
            f"{writing.cite('Abril-Pla et al., 2023')}"
        )
        fitting = (
            f"From a mode found by the EM algorithm, the posterior was sampled by {sampler}, in "
            f"{counted(sampling.chains, 'chain')} of {sampling.kept_draws:,} draws after {sampling.tune:,} of warm-up"
        )
        if settings.intervals == "posterior":
            shares = "posterior means of the mixture's"
    return [weights, f"{fitting} (seed {writing.seed}).", f"Shares are {shares} proportions."]
