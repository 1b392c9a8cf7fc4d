"""The survey-weighted mixture of unigrams of Pais, Holan and Parker, with their priors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.coder import Stored
from surveytopics.analysis.coders.labels import label_by_words, telling_words
from surveytopics.analysis.coders.paper_pymc import draws_of, started_model
from surveytopics.analysis.coders.prose import Prose, series
from surveytopics.analysis.coders.topic_model import (
    SMALLEST_SHARE,
    TopicModel,
    WordMixture,
    are_positive,
    mixture_sentences,
    refuse_too_many_topics,
)
from surveytopics.analysis.estimation.evidence import Evidence, MixtureEvidence, RefittedWords, Sample
from surveytopics.analysis.estimation.variance import Variance
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.models.anchored.em import topic_words
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.patterns import Patterns, merge_identical
from surveytopics.models.mixture.sensitivity import Sensitivity, word_sensitivity
from surveytopics.models.mixture.word_model import WordModel
from surveytopics.models.nuts.convergence import LARGE_SD_CHANGE, STEADY, Convergence, returning_advice
from surveytopics.models.predictive import Generative
from surveytopics.models.priors import Priors
from surveytopics.models.vocabulary import MOST_WORDS, RARE, choose_terms, term_counts, term_names
from surveytopics.preprocess import limits
from surveytopics.preprocess.design import Design
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted
from surveytopics.preprocess.text.cleaning import Cleaning

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

    from surveytopics.models.mixture.em import Mode
    from surveytopics.models.mixture.mode_search import Modes

MOST_TOPICS = 30
SHOWN_RIVALS, SHOWN_WORDS = 3, 4
_UNSEARCHED = (
    "Your chains agree, but that does not show that another search would find their topics. Publish only those that "
    "`match_refit` matches to returning topics of a standard fit, and say that posterior intervals are too narrow."
)
_NEAL = "Neal, R. M. (2011). MCMC using Hamiltonian dynamics. In Handbook of Markov Chain Monte Carlo, 113–162. CRC."


@dataclass(frozen=True, eq=False)
class PaperCoder(WordMixture):
    modes: "Modes | None" = field(default=None, kw_only=True)  # for the sampler to start from; not stored
    replicates: np.ndarray | None = field(default=None, kw_only=True)  # (replicates, topics, terms), of a bootstrap

    name = "paper"
    takes = ("fixed", "random")
    options = MappingProxyType(
        dict.fromkeys(("alpha", "eta", "max_words", "fixed_variance", "random_variance_prior", "variance_per_topic"))
    )
    inferences = ("nuts", "mode")
    sampling_libraries = ("arviz_base", "arviz_stats.base")
    cleaning = Cleaning.paper()
    has_other = False
    pools_columns = False  # its pseudo-likelihood has one answer of each respondent
    wording = replace(
        TopicModel.wording,
        other_note="The paper’s model has no such class. It gives every answer to one of the topics, whether or not "
        "any fits.",
    )

    @classmethod
    def refuse_wrong_options(cls, settings: Settings) -> None:
        super().refuse_wrong_options(settings)
        fixed, random = map(settings.options.get, ("fixed_variance", "random_variance_prior"))
        if settings.options.get("variance_per_topic") and not (settings.inference == "nuts" and settings.random):
            raise InputError('variance_per_topic needs inference="nuts" and a random effect.')
        if fixed is not None and not (np.shape(fixed) == () and are_positive(fixed)):
            raise InputError(f"fixed_variance is {fixed!r}, but must be a number above 0.")
        if random is not None and not (np.shape(random) == (2,) and are_positive(random)):
            raise InputError("random_variance_prior must be a shape and a scale above 0, such as (0.1, 0.1).")
        _most_words(settings)

    @classmethod
    def effect_priors(cls, settings: Settings) -> Priors:
        return priors_in(settings)

    @classmethod
    def fit(cls, settings: Settings, answers: Answers, seed: int) -> Self:
        from surveytopics.models.mixture.em import climb

        refuse_too_many_topics(settings, answers)
        terms = choose_terms(answers.corpus.counts, _most_words(settings))
        patterns = merge_identical(term_counts(answers.patterns.counts, terms), answers.patterns.weights)
        modes, path = _search(settings, patterns, seed)
        best, priors = modes.best, priors_in(settings)
        if np.ndim(priors.alpha):  # the search treats all topics alike
            best = climb(patterns, best.shares, best.word_probabilities, alpha=priors.alpha, eta=priors.eta)
            modes = replace(modes, best=best)
        facts: dict[str, Any] = {"log_posterior": best.log_posterior}
        facts["modes"] = _mode_facts(modes, term_names(answers.corpus.vocabulary, terms))
        if path is not None:
            facts["number_of_topics"] = (
                f"{len(best.shares)} is the last number of topics at which every topic has at least 1% of the answers."
            )
        words = _word_model(best.word_probabilities, priors, terms)
        return cls(_frame(words, best.shares, answers), best.shares, words, facts=facts, path=path, modes=modes)

    def sampled(
        self, settings: Settings, answers: Answers, regressors: Regressors | None, seed: int, stages: Stages
    ) -> Self:
        """The topics become the posterior means."""
        from surveytopics.models.hmc.posterior import sample_paper

        assert self.modes is not None
        counts, names = self._terms(answers)
        patterns = merge_identical(counts, answers.weights, None if regressors is None else regressors.cells)
        drawn = sample_paper(patterns, self.modes, regressors, priors_in(settings), settings.sampling, seed, names)
        stages.seconds |= drawn.seconds
        return self._with_posterior(
            answers, drawn.draws, drawn.word_probabilities, drawn.word_bounds, drawn.convergence
        )

    def _with_posterior(
        self, answers: Answers, draws: "xr.DataTree", mean: np.ndarray, ends: np.ndarray, convergence: Convergence
    ) -> Self:
        words, *bounds = (replace(self.words, own=own) for own in (mean, *ends))
        shares = np.asarray(draws["posterior"]["topic_shares"]).mean(axis=(0, 1))
        return replace(
            self,
            frame=_frame(words, shares, answers),
            shares=shares,
            words=words,
            draws=draws,
            word_bounds=np.array([topic_words(bound, answers.corpus.counts, answers.weights) for bound in bounds]),
            convergence=convergence,
        )

    def with_refits(self, answers: Answers, design: Design, seed: int, stages: Stages) -> Self:
        from surveytopics.models.mixture.em import Mode
        from surveytopics.models.mixture.mode_search import Landscape
        from surveytopics.models.mixture.refits import bootstrap_words, returns

        assert self.modes is not None
        with stages("bootstrap"):
            patterns = merge_identical(self._terms(answers)[0], answers.weights)
            landscape = Landscape(patterns, self.words.share_prior, self.words.eta)
            topics, variance = Mode(self.shares, self.words.own, np.nan), Variance(design, answers.rows)
            resample = partial(_resampled, patterns.of_answer, answers.weights, variance)
            replicates = bootstrap_words(landscape, topics, resample, seed)
        searches = self.modes.searches
        facts = {"returns": returns(landscape, topics, searches).tolist(), "searches": len(searches)}
        return replace(self, replicates=replicates, facts={**self.facts, **facts})

    def allowing_for_fit(
        self, evidence: list[Evidence], columns: Sequence[Answers], fitted: Answers, sample: Sample
    ) -> list[Evidence]:
        """By the bootstrap. Posterior intervals, and results that were stored without one, are linearised."""
        if "returns" in self.facts:
            evidence = [replace(own, returns=np.array(self.facts["returns"])) for own in evidence]
        if self.replicates is None or sample.intervals != "design":
            return super().allowing_for_fit(evidence, columns, fitted, sample)
        allowing, terms = list(evidence), self.words.term_of_word
        for place, (own, answers) in enumerate(zip(evidence, columns, strict=True)):
            if isinstance(own, MixtureEvidence):
                counts = partial(_pattern_counts, answers, own, terms)
                allowing[place] = replace(own, refitted=RefittedWords(self.words.own, self.replicates, counts))
        return allowing

    def reordered(self, order: np.ndarray) -> Self:
        coder = super().reordered(order)
        if self.replicates is None:
            return coder
        facts = {**self.facts, "returns": [self.facts["returns"][topic] for topic in order]}
        return replace(coder, replicates=self.replicates[:, order], facts=facts)

    @property
    def diagnostics(self) -> dict[str, Any]:
        facts = super().diagnostics
        if not facts.get("converged", True):
            return facts
        if facts.get("own_trace"):
            return facts | {"verdict": _UNSEARCHED}
        return facts | {"verdict": returning_advice(facts["returns"])} if "returns" in facts else facts

    def stored(self) -> Stored:
        return {**super().stored(), "replicates": self.replicates}

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        return super().restored(stored, replicates=stored.get("replicates"), **common)

    def labelled(self, answers: Answers) -> Self:
        return replace(self, frame=label_by_words(self.frame, self.word_probabilities(answers), answers.corpus))

    def sensitivity(self, patterns: Patterns, log_offsets: np.ndarray | None) -> Sensitivity:
        from surveytopics.models.mixture.em import climb

        if self.draws is None:
            return super().sensitivity(patterns, log_offsets)
        # The linearisation holds at a fixed point of EM, and can be wild even at the nearby posterior mean.
        by_term = replace(patterns, counts=term_counts(patterns.counts, self.words.term_of_word))
        mode = climb(by_term, self.shares, self.words.own, alpha=self.words.share_prior, eta=self.words.eta)
        return word_sensitivity(replace(self.words, own=mode.word_probabilities), patterns, mode.shares, None)

    def to_pymc(self, settings: Settings, answers: Answers, regressors: Regressors | None) -> "pm.Model":
        from surveytopics.models.mixture.em import Mode

        (counts, names), mode = self._terms(answers), Mode(self.shares, self.words.own, np.nan)
        return started_model(counts, answers.weights, names, mode, priors_in(settings), regressors)

    @classmethod
    def of_trace(
        cls, settings: Settings, answers: Answers, regressors: Regressors | None, trace: "xr.DataTree"
    ) -> Self:
        """From a user's draws of their own version of `to_pymc`'s model, which nothing here can fit again."""
        terms = choose_terms(answers.corpus.counts, _most_words(settings))
        draws, phi, convergence = draws_of(trace, term_names(answers.corpus.vocabulary, terms), regressors)
        words, shares = _word_model(phi.mean(axis=(0, 1)), priors_in(settings), terms), np.ones(phi.shape[2])
        coder = cls(_frame(words, shares, answers), shares, words, facts={"own_trace": True})
        return coder._with_posterior(answers, draws, words.own, np.quantile(phi, [0.025, 0.975], (0, 1)), convergence)

    def generative_model(self, settings: Settings, answers: Answers, regressors: Regressors | None) -> Generative:
        if self.facts.get("own_trace"):
            raise InputError("This check needs the model, and this fit has only your draws of it. Use ArviZ on those.")
        if self.draws is None or "words" not in self.draws.children:
            raise InputError('This fit holds no draws of its word probabilities. Fit it again, with inference="nuts".')
        counts, names = self._terms(answers)
        if len(names) == 1:
            raise InputError("The model has only one term, so it predicts every answer exactly.")
        sizes = np.bincount(self.words.term_of_word)
        return Generative(counts, answers.weights, names, sizes, regressors, priors_in(settings), self.draws)

    def describe(self, writing: Prose) -> str:
        if self.facts.get("own_trace"):
            sampling = writing.settings.sampling
            return (
                f"We fitted our own version of the mixture of unigrams for complex surveys "
                f"{writing.cite('Pais et al., 2025')}, with {counted(len(self.shares), 'topic')}, in PyMC "
                f"{writing.cite('Abril-Pla et al., 2023')}. [Describe its priors, its other changes and the sampler.] "
                f"The estimates rest on {counted(sampling.chains, 'chain')} of {sampling.kept_draws:,} draws."
            )
        priors = f"{self.words.eta:g} on the words"
        if self.draws is None or not writing.settings.is_hierarchical:
            priors = (
                f"{series([f'{alpha:g}' for alpha in np.ravel(self.words.share_prior)])} on the shares and {priors}"
            )
        sentences = [
            f"We fitted a mixture of unigrams {writing.cite('Nigam et al., 2000')} with "
            f"{counted(len(self.shares), 'topic')}, in its form for complex surveys "
            f"{writing.cite('Pais et al., 2025')}, with Dirichlet priors of concentration {priors}.",
            _effect_priors(writing.settings),
        ]
        if (terms := self.words.own.shape[1]) < len(self.words.term_of_word):
            sentences.append(f"All words but the {terms - 1:,} commonest were counted as one term.")
        facts, sampler = self.diagnostics, ""
        if facts.get("transitions"):
            sampler = f"Hamiltonian Monte Carlo {writing.cite('Neal, 2011', _NEAL)}"
        weights, fitting, shares = mixture_sentences(writing, sampler)
        sentences += [self.number_sentence(), weights, fitting, *_sampling(facts, writing.settings), shares]
        if self.replicates is not None:
            sentences += _refits(facts, len(self.replicates), writing)
        return " ".join(filter(None, sentences))

    def _terms(self, answers: Answers) -> tuple[csr_array, list[str]]:
        terms = self.words.term_of_word
        return term_counts(answers.corpus.counts, terms), term_names(answers.corpus.vocabulary, terms)


def priors_in(settings: Settings) -> Priors:
    names = "alpha", "eta", "fixed_variance", "variance_per_topic"
    given: dict[str, Any] = {name: settings.options.get(name) for name in names}
    given["random_shape"], given["random_scale"] = settings.options.get("random_variance_prior") or (None, None)
    if np.ndim(given["alpha"]):  # Labels are arbitrary, and the highest mode gives the largest to the largest topic.
        given["alpha"] = tuple(sorted(np.ravel(given["alpha"]).astype(float).tolist(), reverse=True))
    return Priors(**{name: value for name, value in given.items() if value is not None})


def _word_model(word_probabilities: np.ndarray, priors: Priors, terms: np.ndarray) -> WordModel:
    alpha = np.array(priors.alpha) if isinstance(priors.alpha, tuple) else priors.alpha
    return replace(WordModel.plain(word_probabilities, priors.eta, alpha), term_of_word=terms)


def _frame(words: WordModel, shares: np.ndarray, answers: Answers) -> Codebook:
    return telling_words(topic_words(words, answers.corpus.counts, answers.weights), shares, answers.corpus)


def _resampled(patterns: np.ndarray, weights: np.ndarray, variance: Variance, rng: np.random.Generator) -> np.ndarray:
    return np.bincount(patterns, weights * variance.resampled(rng))


def _pattern_counts(answers: Answers, evidence: MixtureEvidence, terms: np.ndarray) -> csr_array:
    examples = np.unique(evidence.of_answer, return_index=True)[1]
    return term_counts(answers.corpus.counts[examples], terms)


def _most_words(settings: Settings) -> int:
    asked = settings.options.get("max_words")
    given = str(MOST_WORDS if asked is None else asked).strip().lower()
    if given == "all":
        return limits.MAX_VOCABULARY
    if not given.isdecimal() or int(given) < 1:
        raise InputError(f"max_words is {asked!r}, but must be a whole number from 1, or 'all'.")
    return int(given)


def _search(settings: Settings, patterns: Patterns, seed: int) -> tuple["Modes", pd.DataFrame | None]:
    """The modes, and if the paper's 1% rule chose the number of topics, what it saw."""
    from surveytopics.models.mixture.mode_search import SEARCHES, search_modes

    priors, smallest = priors_in(settings), {}

    @cache
    def search(topics: int, searches: int = SEARCHES) -> "Modes":
        if settings.inference == "nuts":
            size, advice = topics * patterns.counts.shape[1], "Use fewer topics, or a smaller max_words."
            limits.refuse_beyond(limits.MAX_SAMPLED_PARAMETERS, size, "word probabilities to sample", advice)
        modes = search_modes(patterns, topics, alpha=np.min(priors.alpha), eta=priors.eta, seed=seed, searches=searches)
        smallest[topics] = modes.best.shares.min()
        return modes

    def passes(modes: "Modes") -> bool:
        return bool(modes.best.shares.min() >= SMALLEST_SHARE)

    if settings.topics != "auto":
        return search(int(settings.topics)), None
    # One search is enough to go on. Only all of them can stop the rule, or choose its number.
    topics, most = 1, min(MOST_TOPICS, len(patterns.weights))
    while topics < most and (passes(search(topics + 1, 1)) or passes(search(topics + 1))):
        topics += 1
    while not passes(search(topics)):
        topics -= 1
    path = [(1, 1.0), *((number, smallest[number]) for number in range(2, topics + 2) if number in smallest)]
    return search(topics), pd.DataFrame(path, columns=["topics", "smallest_share"])


def _mode_facts(modes: "Modes", names: list[str]) -> list[dict[str, Any]]:
    """The highest mode that was found and its closest rivals, whose topics are matched to its own."""

    def facts(mode: "Mode", gap: float, recoded: float) -> dict[str, Any]:
        leading = np.argsort(-mode.word_probabilities, axis=1, kind="stable")[:, : SHOWN_WORDS + 1]
        words = [[names[term] for term in row if names[term] != RARE][:SHOWN_WORDS] for row in leading]
        return {"gap": float(gap), "recoded": recoded, "shares": mode.shares.tolist(), "words": words}

    rivals = modes.rivals[:SHOWN_RIVALS]
    return [facts(modes.best, 0.0, 0.0), *(facts(rival.mode, rival.gap, rival.recoded) for rival in rivals)]


def _effect_priors(settings: Settings) -> str:
    if not settings.is_hierarchical:
        return ""
    priors = priors_in(settings)
    fixed = f"Fixed effects had normal priors of variance {priors.fixed_variance:g}"
    if not settings.random:
        return f"{fixed}."
    return (
        f"{fixed}, and the variances of random effects had inverse-gamma priors of shape {priors.random_shape:g} and "
        f"scale {priors.random_scale:g}."
    )


def _refits(facts: dict[str, Any], replicates: int, writing: Prose) -> list[str]:
    steady = sum(part >= STEADY for part in facts["returns"])
    sentences = [
        f"The posterior can have many modes. Of the {counted(len(facts['returns']), 'topic')}, {steady} returned in at "
        f"least {STEADY * facts['searches']:.0f} of {facts['searches']} independent searches by simulated annealing."
    ]
    if writing.settings.intervals == "design":
        sentences.append(
            f"The topics were fitted again in {replicates} bootstrap replicates that followed the design, and the "
            "variance that this gave the main topics' shares was added to their design-based variance."
        )
    return sentences


def _sampling(facts: dict[str, Any], settings: Settings) -> list[str]:
    sentences = []
    if (facts.get("transitions") or 0) > settings.sampling.kept_draws:
        sentences.append(f"These draws were thinned from {facts['transitions']:,} iterations of each chain.")
    if facts.get("cutoff"):
        sentences.append(
            "Because unrestricted chains did not mix, only the highest mode found was sampled: each answer was barred "
            f"from the topics whose probability for it at that mode was under {100 * facts['cutoff']:.2g}%, which "
            f"bound for {facts['binding']:.1%} of the answers in a typical draw."
        )
    if abs(facts.get("loosened_sd_change", 0)) > LARGE_SD_CHANGE:
        sentences.append(
            "Loosening that bound by half changed a share's posterior standard deviation by "
            f"{facts['loosened_sd_change']:+.0%}."
        )
    return sentences
