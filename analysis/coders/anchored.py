"""The mixture of unigrams whose topics are anchored by keywords, found in the answers or given in a codebook."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.coder import Stored
from surveytopics.analysis.coders.labels import label_by_keywords, unlabelled
from surveytopics.analysis.coders.prose import Prose
from surveytopics.analysis.coders.relatives import Relatives
from surveytopics.analysis.coders.topic_model import (
    SMALLEST_SHARE,
    WordMixture,
    mixture_sentences,
    refuse_too_many_topics,
)
from surveytopics.analysis.estimation.evidence import main_topics
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.keywords import keywords_in
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.models.anchored.anchors import Keywords, find_anchors, searched_answers
from surveytopics.models.anchored.em import AnchoredFit, fit_anchored
from surveytopics.models.anchored.related import add_related
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.group_shares import responsibilities
from surveytopics.models.mixture.patterns import Patterns, merge_identical
from surveytopics.models.mixture.word_model import Leeway, likelihoods
from surveytopics.preprocess.corpus import count_terms
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted, listed

if TYPE_CHECKING:
    import pymc as pm

FEWEST_ANSWERS = 5
_BETWEEN_ITEMS = "[,;/]"
_LISTING = 0.1  # of the answers are lists, where the question asks for items
_READ_ANSWERS = 20_000  # to label the topics


@dataclass(frozen=True, eq=False)
class AnchoredMixture(WordMixture):
    def labelled(self, answers: Answers) -> Self:
        read = answers.take(answers.sample(_READ_ANSWERS))
        main = main_topics(self.score(read).probabilities())
        probabilities = self.word_probabilities(answers)[1:]
        return replace(self, frame=label_by_keywords(self.frame, probabilities, read.corpus, main, read.weights))

    def stored(self) -> Stored:
        leeway = self.words.leeway
        return {**super().stored(), "leeway": None if leeway is None else [leeway.related, leeway.neutral]}

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        coder, leeway = super().restored(stored, **common), stored.get("leeway")
        return coder if leeway is None else replace(coder, words=replace(coder.words, leeway=Leeway(*leeway)))

    def describe(self, writing: Prose) -> str:
        number, given = len(self.frame.entries), len(writing.settings.frame.entries) if writing.settings.frame else 0
        source = "came from a codebook" if given else "were found in the answers"
        if 0 < given < number:
            source += f" for {given} of the topics, and were found in the answers for the rest"
        model = (
            f"We fitted a mixture of unigrams {writing.cite('Nigam et al., 2000')} with {counted(number, 'topic')}, "
            'a class "other" and a background distribution of words that all topics share. '
            f"Each topic was anchored by keywords, which {source}."
        )
        if self.words.leeway is not None:
            model += (
                " An answer could have a topic only if it held one of that topic's keywords or related words, or held "
                "nothing but rare words and words that accompany all topics."
            )
        if not self.words.background.any():
            # Only a result of format 1 can be such a fit.
            model += " That fit was the start for the final one, with no background and every word open to every topic."
        return " ".join(filter(None, [model, self.number_sentence(), *mixture_sentences(writing)]))


@dataclass(frozen=True, eq=False)
class AnchoredCoder(AnchoredMixture):
    name = "anchored"
    takes = ("codebook", "embeddings", "fixed", "random")
    quick_to_refit = True
    frame_repeats_fit = True

    @classmethod
    def fit(cls, settings: Settings, answers: Answers, seed: int) -> Self:
        refuse_bare_topics(settings.frame)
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
            return cls._fitted(answers, frame_of(answers, given, given, codebook))

        relatives = Relatives(lexicon, given)
        searched, fixed = relatives.answers(searched_answers(_lists_apart(answers))), relatives.pooled(given)

        def frame_with(anchors: Keywords) -> Codebook:
            keywords = add_related(searched, relatives.roots, anchors, fixed.support.any(axis=0))
            return frame_of(answers, relatives.spread(keywords), given, codebook)

        anchors = find_anchors(searched, relatives.roots, fixed, wanted)
        if wanted is not None:
            return cls._fitted(answers, frame_with(anchors))
        # A very large survey sheds its small candidates on a sample, since fits with many topics are the slow ones.
        judged, candidates = answers.thinned(), len(anchors.anchors)
        while True:
            coder = cls._fitted(judged, frame_with(anchors))
            large = coder._large_topics(judged)
            kept = large | (np.arange(len(large)) < max(len(given.anchors), not large.any()))
            if kept.all() and judged is answers:
                reason = _reason(candidates, large, len(given.anchors))
                return replace(coder, facts={**coder.facts, "number_of_topics": reason})
            judged = answers if kept.all() else judged
            anchors = anchors.take(kept)

    @classmethod
    def _fitted(cls, answers: Answers, frame: Codebook) -> Self:
        """The fit depends on the frame alone, which therefore reproduces it."""
        keywords = keywords_in(frame, answers.corpus.lexicon)
        relatives = Relatives(answers.corpus.lexicon, keywords)
        fit = fit_anchored(relatives.answers(answers.patterns), relatives.pooled(keywords))
        verdict = "EM converged." if fit.converged else "EM stopped before the shares had settled. Try fewer topics."
        return cls(
            frame, fit.shares, relatives.words(fit.words), facts={"verdict": verdict, "converged": fit.converged}
        )

    def _large_topics(self, answers: Answers) -> np.ndarray:
        """For each topic but "other", whether it has the least share and is the main topic of enough people."""
        patterns = answers.patterns
        main = main_topics(responsibilities(likelihoods(self.words, patterns.counts), self.shares))
        people = np.bincount(main, patterns.repeats, len(self.shares))
        return ((self.shares >= SMALLEST_SHARE) & (people >= FEWEST_ANSWERS))[1:]

    def to_pymc(self, settings: Settings, answers: Answers, regressors: Regressors | None) -> "pm.Model":
        from surveytopics.models.anchored.graph import anchored_mixture

        return anchored_mixture(*self.ranked(self.shares)._problem(answers, regressors))

    def sampled(
        self, settings: Settings, answers: Answers, regressors: Regressors | None, seed: int, stages: Stages
    ) -> Self:
        """Keywords pin the labels, so the draws need no matching. Answers are coded by the mode, as without NUTS."""
        from surveytopics.models.anchored.graph import anchored_mixture, anchored_starts

        coder = self.ranked(self.shares)
        problem = coder._problem(answers, regressors)
        model, starts = anchored_mixture(*problem), anchored_starts(*problem, settings.sampling.chains, seed)
        return coder.with_draws_of(model, starts, settings.sampling, seed, stages)

    def _problem(
        self, answers: Answers, regressors: Regressors | None
    ) -> tuple[Patterns, AnchoredFit, Regressors | None]:
        patterns, mode = self.patterns_in_cells(answers, regressors), AnchoredFit(self.words, self.shares, True)
        return patterns, mode, regressors


def _lists_apart(answers: Answers) -> Patterns:
    """Each item of a list such as "tea, milk" as an answer of its own, or the items would pass for one topic."""
    corpus, sizes = answers.corpus, np.diff(answers.corpus.starts)
    is_list = (sizes > 1) & (answers.texts.str.count(_BETWEEN_ITEMS).to_numpy() == sizes - 1)
    if is_list.sum() < _LISTING * len(sizes):
        return answers.patterns
    starts = np.union1d(corpus.starts, np.flatnonzero(np.repeat(is_list, sizes)))
    weights = answers.weights[np.searchsorted(corpus.starts, starts[:-1], side="right") - 1]
    return merge_identical(count_terms(corpus.terms, starts, len(corpus.vocabulary)), weights)


def refuse_bare_topics(frame: Codebook | None) -> None:
    if frame and (bare := [entry.label for entry in frame.entries if not entry.keywords]):
        raise InputError(
            f"To be coded from words, a topic needs at least one keyword. Give one for {listed(bare)}, "
            "or teach the coder with --coded."
        )


def _reason(candidates: int, large: np.ndarray, given: int) -> str:
    """Why there are `len(large)` topics, of which the first `given` come from a codebook."""
    rule, found = f"at least 1% of the answers and {FEWEST_ANSWERS} people", int(large[given:].sum())
    if given:
        return f"{counted(given, 'topic')} came from the codebook, and {found} more with {rule} from the answers."
    if not found:
        return f"No candidate topic holds {rule}. The first was kept only so that there is one."
    return f"Of {counted(candidates, 'candidate topic')}, {found} {'holds' if found == 1 else 'hold'} {rule}."


def frame_of(answers: Answers, keywords: Keywords, given: Keywords, codebook: Codebook | None) -> Codebook:
    """The codebook's topics with any related words that were found for them, and then the topics that were found."""
    vocabulary = np.array(answers.corpus.vocabulary, dtype=object)
    entries = [replace(entry, vectors=(), automatic=False) for entry in codebook.entries] if codebook else []
    for topic, (anchored, related) in enumerate(zip(keywords.anchors, keywords.related, strict=True)):
        if topic < len(given.anchors):
            added = tuple(vocabulary[(anchored | related) & ~given.support[topic]])
            entries[topic] = replace(entries[topic], related=entries[topic].related + added)
        else:
            entries.append(unlabelled(topic, vocabulary[anchored], vocabulary[related]))
    return Codebook(tuple(entries), complete=True)
