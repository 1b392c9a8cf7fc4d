"""Survey-weighted latent Dirichlet allocation, in which each answer mixes topics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from types import MappingProxyType
from typing import Any, Self, cast

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.coders.coder import Stored
from surveytopics.analysis.coders.labels import label_by_words, telling_words
from surveytopics.analysis.coders.prose import Prose
from surveytopics.analysis.coders.topic_model import TopicModel, refuse_too_many_topics
from surveytopics.analysis.estimation.evidence import Evidence, Proportions, Sample
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.keywords import keyword_mentions
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.models import lda
from surveytopics.preprocess.files.columns import counted

_FITTING = {
    "variational": "collapsed variational EM, finished by stochastic EM",
    "gibbs": "collapsed Gibbs sampling",
}


@dataclass(frozen=True, eq=False)
class LdaCoder(TopicModel):
    topics: lda.LdaTopics

    name = "lda"
    takes = ()
    options = MappingProxyType({"alpha": None, "eta": None})
    inferences = tuple(_FITTING)
    wording = replace(
        TopicModel.wording,
        share_of="what they said",
        other_note="These are the answers that cleaning left without words. They are no opinion, and they stay in the "
        "total.",
        share_note="LDA lets an answer mix topics, so a share is the topic’s mean part of an answer, and is no share "
        "of people.",
    )

    @classmethod
    def fit(cls, settings: Settings, answers: Answers, seed: int) -> Self:
        from surveytopics.models.lda_gibbs import fit_lda_gibbs
        from surveytopics.models.lda_selection import sweep_topics
        from surveytopics.models.lda_variational import fit_lda

        refuse_too_many_topics(settings, answers)
        counts, weights, priors = answers.corpus.counts, answers.weights, settings.options
        number, path, facts = settings.topics, None, dict[str, Any]()
        if number == "auto":
            held_out = answers.folds(5, seed) == 0
            path = sweep_topics(counts, weights, ~held_out, held_out, seed=seed, **priors)
            number = path["topics"][path["chosen"]].item()
            reason = f"{number} is the smallest number of topics within 1% of the lowest held-out perplexity."
            if number == path["topics"].max():
                reason += " No more were tried, and more may predict better."
            facts["number_of_topics"] = reason
        fit = fit_lda_gibbs if settings.inference == "gibbs" else fit_lda
        topics = fit(counts, weights, int(number), seed=seed, **priors)
        verdict = f"The fit {'settled' if topics.converged else 'had not settled'} after {topics.sweeps} sweeps."
        if topics.fitted_fraction < 1:
            verdict += (
                f" To save memory the topics were learned from {topics.fitted_fraction:.0%} of the distinct answers."
            )
        shares = weights @ _with_other(lda.share_scores(topics, counts), counts) / weights.sum()
        frame = telling_words(topics.word_probabilities, shares[1:], answers.corpus)
        return cls(frame, shares, topics, facts=facts | {"verdict": verdict, "converged": topics.converged}, path=path)

    def labelled(self, answers: Answers) -> Self:
        return replace(self, frame=label_by_words(self.frame, self.topics.word_probabilities, answers.corpus))

    def score(self, answers: Answers) -> Proportions:
        counts, mentions = answers.corpus.counts, keyword_mentions(self.frame, answers.corpus)
        proportions = cache(lambda: _with_other(lda.document_proportions(self.topics, counts), counts))
        return Proportions(_with_other(lda.share_scores(self.topics, counts), counts), proportions, mentions=mentions)

    def allowing_for_fit(
        self, evidence: list[Evidence], columns: Sequence[Answers], fitted: Answers, sample: Sample
    ) -> list[Evidence]:
        if self.topics.confusions is None:
            return evidence
        return [replace(cast(Proportions, own), fitting_errors=self._share_errors) for own in evidence]

    def _share_errors(self, shares: np.ndarray) -> np.ndarray:
        return np.pad(lda.share_errors(self.topics, shares[1:]), ((0, 0), (1, 0)))

    def word_probabilities(self, answers: Answers) -> np.ndarray:
        return np.pad(self.topics.word_probabilities, ((1, 0), (0, 0)))

    def held_out(self, answers: Answers, tested: np.ndarray, seed: int) -> float:
        counts, weights = answers.corpus.counts[tested], answers.weights[tested]
        return -np.log(lda.perplexity(self.topics, counts, weights, seed=seed)) * (weights @ counts).sum()

    def reordered(self, order: np.ndarray) -> Self:
        old, named = self.topics, order[1:] - 1
        topics = replace(
            old, word_probabilities=old.word_probabilities[named], alpha=old.alpha[named], tokens=old.tokens[named]
        )
        if old.confusions is not None:
            topics = replace(topics, confusions=old.confusions[:, named][:, :, named])
        return replace(super().reordered(order), topics=topics)

    def describe(self, writing: Prose) -> str:
        number = counted(len(self.frame.entries), "topic")
        sentences = [
            f"We fitted latent Dirichlet allocation {writing.cite('Blei et al., 2003')} with {number}.",
            self.number_sentence(),
            "All answers had the same weight."
            if writing.equal_weights
            else "Each answer counted by its survey weight.",
            f"The model was fitted by {_FITTING[writing.settings.inference]} (seed {writing.seed}).",
            'Shares are mean topic proportions within answers, with answers that have no words as "other".',
        ]
        return " ".join(filter(None, sentences))

    def stored(self) -> Stored:
        topics = self.topics
        return {
            "shares": self.shares,
            "word_probabilities": topics.word_probabilities,
            "alpha": topics.alpha,
            "tokens": topics.tokens,
            "eta": topics.eta,
            "sweeps": topics.sweeps,
            "converged": topics.converged,
            "fitted_fraction": topics.fitted_fraction,
            "eta_by_word": topics.eta_by_word,
            "confusions": topics.confusions,
        }

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        names = ("word_probabilities", "alpha", "tokens", "eta", "sweeps", "converged", "fitted_fraction")
        sampled: Stored = {name: stored.get(name) for name in ("eta_by_word", "confusions")}  # not in format 1
        topics = lda.LdaTopics(*(stored[name] for name in names), **sampled)
        return cls(shares=stored["shares"], topics=topics, **common)


def _with_other(values: np.ndarray, counts: csr_array) -> np.ndarray:
    """Put first a column for "other", which takes the answers without words."""
    wordless = np.diff(counts.indptr) == 0
    return np.column_stack([wordless, values * ~wordless[:, None]])
