"""The mixture of unigrams whose topics are anchored by keywords, found in the answers or given in a codebook."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from surveytopics.analysis.answers import Answers
from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coder import CODERS, Coder
from surveytopics.analysis.coders.keywords import keywords_in
from surveytopics.analysis.coders.labels import label_by_keywords, unlabelled
from surveytopics.analysis.coders.topic_model import (
    SMALLEST_SHARE,
    WordMixture,
    mixture_sentences,
    refuse_too_many_topics,
)
from surveytopics.analysis.estimation.evidence import main_topics
from surveytopics.analysis.settings import Settings
from surveytopics.analysis.stages import Stages
from surveytopics.analysis.writing import Writing
from surveytopics.models.anchored import anchors
from surveytopics.models.anchored.anchors import Keywords, Searched
from surveytopics.models.anchored.em import AnchoredFit, fit_anchored
from surveytopics.models.anchored.refinement import refine
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.nuts.sampling import sample
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted, listed

if TYPE_CHECKING:
    import pymc as pm

FEWEST_ANSWERS = 5
_READ_ANSWERS = 20_000  # to label the topics


@dataclass(frozen=True, eq=False)
class AnchoredCoder(WordMixture):
    name = "anchored"
    takes = ("codebook", "embeddings", "fixed", "random")
    inferences = ("mode", "nuts")
    quick_to_refit = True
    frame_repeats_fit = True
    anchors_persist: ClassVar[bool] = True  # whether a candidate's anchors are those of the topic that it becomes

    @classmethod
    def for_settings(cls, settings: Settings) -> type[Coder]:
        if settings.embeddings:
            return CODERS["themes"]
        if settings.frame and (bare := [entry.label for entry in settings.frame.entries if not entry.keywords]):
            raise InputError(
                f"To be coded from words, a topic needs at least one keyword. Give one for {listed(bare)}."
            )
        return cls

    @classmethod
    def fit(cls, settings: Settings, answers: Answers, seed: int) -> Self:
        refuse_too_many_topics(settings, answers)
        codebook, lexicon = settings.frame, answers.corpus.lexicon
        wanted = None if settings.topics == "auto" else int(settings.topics)
        given = keywords_in(codebook, lexicon) if codebook else Keywords.none(len(lexicon.keys))
        if wanted is not None and wanted < len(given.anchors):
            raise InputError(
                f"The codebook has {len(given.anchors)} topics, which is more than the {wanted} asked for."
            )
        if codebook and not given.support.any(axis=0)[answers.patterns.counts.indices].any():
            raise InputError("No answer holds any of the codebook's keywords. Check the codebook and --language.")
        if codebook and codebook.complete and wanted in (None, len(codebook.entries)):
            return cls.from_anchors(answers, answers, None, given, given, codebook)

        searched = anchors.searched_answers(answers.patterns)
        keywords = anchors.find_anchors(searched, lexicon.keys, given, wanted)
        if wanted is not None:
            return cls.from_anchors(answers, answers, searched, keywords, given, codebook)
        # A very large survey sheds its small candidates on a sample, since fits with many topics are the slow ones.
        judged, candidates = answers.thinned(), len(keywords.anchors)
        while True:
            coder = cls.from_anchors(judged, answers, searched, keywords, given, codebook)
            users = searched.repeats @ (searched.counts @ keywords_in(coder.frame, lexicon).support.T > 0)
            large = (coder.shares[1:] >= SMALLEST_SHARE) & (users >= FEWEST_ANSWERS)
            kept = large | (np.arange(len(large)) < max(len(given.anchors), not large.any()))
            if kept.all() and judged is answers:
                rule = f"hold at least 1% of the answers and {FEWEST_ANSWERS} people"
                rule += ", or come from the codebook" if codebook else ""
                reason = f"Of {candidates} candidate topics, {len(kept)} {rule}."
                return replace(coder, facts={**coder.facts, "number_of_topics": reason})
            judged = answers if kept.all() else judged
            keywords = keywords.take(kept if cls.anchors_persist else np.arange(kept.sum()))

    @classmethod
    def from_anchors(
        cls,
        fitted: Answers,
        everyone: Answers,
        searched: Searched | None,
        keywords: Keywords,
        given: Keywords,
        codebook: Codebook | None,
    ) -> Self:
        """Add related words, unless nothing is `searched`, and fit by way of a frame, which so reproduces the fit."""
        if searched is not None:
            keywords = anchors.add_related(searched, keywords, given.support.any(axis=0))
        frame = frame_of(fitted, keywords, given, codebook)
        fit = refine(fitted.patterns, fit_anchored(fitted.patterns, keywords_in(frame, fitted.corpus.lexicon)))
        return cls(frame, fit.shares, fit.words, facts=em_facts(fit))

    def log_offsets(self, answers: Answers, patterns: Patterns) -> np.ndarray | None:
        """(patterns, topics): what else than its words says of an answer's topic."""
        return None

    def labelled(self, answers: Answers) -> Self:
        read = answers.take(answers.sample(_READ_ANSWERS))
        main = main_topics(self.score(read).probabilities())
        return replace(
            self, frame=label_by_keywords(self.frame, self.word_probabilities(answers)[1:], read.corpus, main)
        )

    def to_pymc(self, settings: Settings, answers: Answers, regressors: Regressors | None) -> "pm.Model":
        from surveytopics.models.anchored.graph import anchored_mixture

        return anchored_mixture(*self.ranked(self.shares)._problem(answers, regressors))

    def sampled(
        self, settings: Settings, answers: Answers, regressors: Regressors | None, seed: int, stages: Stages
    ) -> Self:
        """Keywords pin the labels, so the draws need no matching. Answers are coded by the mode, as without NUTS."""
        from surveytopics.models.anchored.graph import anchored_mixture, anchored_starts
        from surveytopics.models.nuts.convergence import diagnose

        coder = self.ranked(self.shares)
        problem = coder._problem(answers, regressors)
        model, starts = anchored_mixture(*problem), anchored_starts(*problem, settings.sampling.chains, seed)
        names = [name for name in ("topic_shares", "fixed_effects", "random_effects", "random_sd") if name in model]
        samples = sample(model, starts, settings.sampling, seed, names=names)
        stages.seconds |= samples.seconds
        shares = np.asarray(samples.draws["posterior"]["topic_shares"])
        by_topic = {topic: [shares[..., [topic]]] for topic in range(shares.shape[-1])}
        return replace(coder, draws=samples.draws, convergence=diagnose(by_topic, samples.divergences))

    def _problem(
        self, answers: Answers, regressors: Regressors | None
    ) -> tuple[Patterns, AnchoredFit, Regressors | None, np.ndarray | None]:
        patterns, mode = self.patterns_in_cells(answers, regressors), AnchoredFit(self.words, self.shares, True)
        return patterns, mode, regressors, self.log_offsets(answers, patterns)

    def describe(self, writing: Writing) -> str:
        number, given = len(self.frame.entries), len(writing.settings.frame.entries) if writing.settings.frame else 0
        source = "came from a codebook" if given else "were found in the answers"
        if 0 < given < number:
            source += f" for {given} of the topics, and were found in the answers for the rest"
        model = (
            f"We fitted a mixture of unigrams {writing.cite('Nigam et al., 2000')} with {counted(number, 'topic')}, "
            'a class "other" and a background distribution of words that all topics share. '
            f"Each topic was anchored by keywords, which {source}."
        )
        if not self.words.background.any():
            model += " That fit was the start for the final one, with no background and every word open to every topic."
        return " ".join(filter(None, [model, self.number_sentence(), *mixture_sentences(writing)]))


def frame_of(answers: Answers, keywords: Keywords, given: Keywords, codebook: Codebook | None) -> Codebook:
    """The codebook's topics with any related words that were found for them, and then the topics that were found."""
    vocabulary = np.array(answers.corpus.vocabulary, dtype=object)
    entries = [replace(entry, vectors=(), automatic=False) for entry in codebook.entries] if codebook else []
    for topic, (anchored, related) in enumerate(zip(keywords.anchors, keywords.related, strict=True)):
        if topic < len(given.anchors):
            added = tuple(vocabulary[related & ~given.related[topic]])
            entries[topic] = replace(entries[topic], related=entries[topic].related + added)
        else:
            entries.append(unlabelled(topic, vocabulary[anchored], vocabulary[related]))
    return Codebook(tuple(entries), complete=True)


def em_facts(fit: AnchoredFit) -> dict[str, object]:
    verdict = "EM converged." if fit.converged else "EM stopped before the shares had settled. Try fewer topics."
    return {"verdict": verdict, "converged": fit.converged}
