"""The default method: a sentence encoder reads each clause, and an answer has the themes of its clauses."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import logsumexp

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.coder import Stored
from surveytopics.analysis.coders.labels import word_frequencies
from surveytopics.analysis.coders.prose import Prose, Wording
from surveytopics.analysis.coders.semantic.building import build_frame, named
from surveytopics.analysis.coders.semantic.described import verdict_caution
from surveytopics.analysis.coders.semantic.frames import code_answers
from surveytopics.analysis.coders.topic_model import TopicModel, mixture_sentences, refuse_too_many_topics
from surveytopics.analysis.estimation.evidence import MixtureEvidence, main_topics
from surveytopics.analysis.estimation.hierarchy import regression_weights
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.clause_vectors import SHORTCUT_CLAUSES, PinnedEncoder, Reader, Reading
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.models.logit.regressors import Regressors
from surveytopics.models.mixture.group_shares import solve_shares
from surveytopics.models.mixture.patterns import Patterns, merge_identical
from surveytopics.models.semantic.mixture import distinct_rows, likelihoods
from surveytopics.preprocess.files.columns import counted, listed

if TYPE_CHECKING:
    import pymc as pm

_SENTENCE_BERT = (
    "Reimers, N., and Gurevych, I. (2019). Sentence-BERT: sentence embeddings using Siamese BERT-networks. "
    "Proceedings of EMNLP-IJCNLP, 3982–3992."
)


@dataclass(frozen=True, eq=False)
class ThemeCoder(TopicModel):
    """The frame holds each theme's keywords and vector, which are all that scores an answer."""

    reader: Reader

    name = "themes"
    takes = ("codebook", "embeddings", "fixed", "random")
    quick_to_refit = True
    frame_repeats_fit = True
    wording = Wording(
        mention_note="An answer mentions every topic of which one of its clauses has a keyword or the meaning."
    )

    @classmethod
    def fit(cls, settings: Settings, answers: Answers, seed: int) -> Self:
        reading = _reading_of(answers)
        refuse_too_many_topics(settings, answers)
        wanted = None if settings.topics == "auto" else int(settings.topics)
        frame, reason = build_frame(reading, answers, settings.frame, wanted)
        cautions = _unused_columns(settings.frame), verdict_caution(frame.entries, reading.lexicon.cleaning.language)
        facts = {"converged": True, "verdict": " ".join(filter(None, cautions))}
        if reason:
            facts["number_of_topics"] = reason
        even = cls(frame, np.full(len(frame.entries) + 1, 1 / (len(frame.entries) + 1)), reading.reader, facts=facts)
        evidence = even.score(answers)
        shares = solve_shares(evidence.likelihoods, np.bincount(evidence.of_answer, answers.weights), even.shares)
        # A theme that nobody raised keeps half an answer's share, so that a later answer can have it.
        shares = np.maximum(shares, 0.5 / len(answers))
        return replace(even, shares=shares / shares.sum())

    def ranked(self, shares: np.ndarray) -> Self:
        """Joint codes rank as one, and all but the first go last. Tables and sheets then number the others alike."""
        shares = shares.copy()
        for group in self.frame.joints:
            topics = np.add(group, 1)
            shares[topics] = [shares[topics].sum(), *-np.ones(len(group) - 1)]
        return super().ranked(shares)

    def labelled(self, answers: Answers) -> Self:
        return replace(self, frame=named(self.frame, _reading_of(answers), answers))

    def score(self, answers: Answers) -> MixtureEvidence:
        reading, order = _reading_of(answers.read_by(self.reader)), scoring_order(self.frame)
        entries = tuple(self.frame.entries[position] for position in order)
        if (key := tuple((entry.keywords, entry.vectors) for entry in entries)) != reading.scored.get("key"):
            reading.scored.update(key=key, evidence=code_answers(Codebook(entries), reading))
        log_ratios, mentions, clauses = reading.scored["evidence"]
        evidence = self.evidence(log_ratios[clauses.of_answer], mentions[clauses.of_answer])
        return replace(evidence, clauses=replace(clauses, numbers=clauses.numbers[:, np.argsort(order)]))

    def evidence(self, log_ratios: np.ndarray, mentions: np.ndarray) -> MixtureEvidence:
        """From each answer's, in `scoring_order`."""
        (examples, of_answer), columns = distinct_rows(log_ratios), np.argsort(scoring_order(self.frame))
        chances = likelihoods(log_ratios[examples][:, columns])
        return MixtureEvidence(chances, of_answer, self.shares, mentions=mentions[:, columns])

    def held_out(self, answers: Answers, tested: np.ndarray, seed: int) -> float:
        """Under a mixture of unigrams with each topic's word frequencies among the other answers."""
        counts, weights = answers.corpus.counts, answers.weights
        frequencies = (weights * ~tested) @ counts + 0.5
        trained = answers.take(np.flatnonzero(~tested))
        own = word_frequencies(trained, main_topics(self.score(trained).probabilities()), len(self.shares))
        words = 0.9 * own + 0.1 * frequencies / frequencies.sum()
        return float(weights[tested] @ logsumexp(counts[tested] @ np.log(words).T + np.log(self.shares), axis=1))

    def to_pymc(self, settings: Settings, answers: Answers, regressors: Regressors | None) -> "pm.Model":
        from surveytopics.models.semantic.graph import clause_mixture

        return clause_mixture(*self.ranked(self.shares)._problem(answers, regressors), regressors)

    def sampled(
        self, settings: Settings, answers: Answers, regressors: Regressors | None, seed: int, stages: Stages
    ) -> Self:
        from surveytopics.models.nuts.prevalence import prevalence_start

        coder, rng = self.ranked(self.shares), np.random.default_rng(seed)
        model, spread = coder.to_pymc(settings, answers, regressors), coder.shares * len(answers) / 4 + 1
        starts = [prevalence_start(rng.dirichlet(spread), regressors, rng) for _ in range(settings.sampling.chains)]
        return coder.with_draws_of(model, starts, settings.sampling, seed, stages)

    def _problem(self, answers: Answers, regressors: Regressors | None) -> tuple[Patterns, np.ndarray]:
        """The answers that differ in their evidence or their covariates' cell, and their likelihoods."""
        evidence, weights, cells = self.score(answers), answers.weights, np.zeros(len(answers), int)
        if regressors is not None:
            weights, cells = regression_weights(weights, regressors, paper=False), regressors.cells
        patterns = merge_identical(
            answers.corpus.counts[:, :0], weights, evidence.of_answer * (cells.max() + 1) + cells
        )
        examples = patterns.examples
        return replace(patterns, cells=cells[examples]), evidence.likelihoods[evidence.of_answer[examples]]

    def describe(self, writing: Prose) -> str:
        encoder, number = self.reader.encoder, len(self.frame.entries)
        given = len(writing.settings.frame.entries) if writing.settings.frame else 0
        source = "came from a codebook" if given else "were found by clustering the clauses"
        if 0 < given < number:
            source += f" in {given} cases, and were found by clustering the clauses in the rest"
        # A folder's name is a path on the researcher's machine.
        name = f" {encoder.name}" if encoder.revision or not writing.public else ""
        sentences = [
            f"Answers were split into clauses, which the sentence encoder{name} "
            f"{writing.cite('Reimers and Gurevych, 2019', _SENTENCE_BERT)} turned into vectors."
        ]
        if self.reader.shortcut is not None:
            sentences.append(
                f"The encoder read a sample of {SHORTCUT_CLAUSES:,} clauses, and a ridge regression on words, fitted "
                "to those, gave all the vectors."
            )
        sentences.append(
            f'We fitted a mixture with {counted(number, "topic")} and a class "other", in which each topic is a '
            f"direction among the vectors and a list of keywords. The topics {source}."
        )
        weighting, *fitting = mixture_sentences(writing)
        return " ".join(filter(None, [*sentences, self.number_sentence(), weighting, *fitting]))

    def with_encoder_in(self, folder: str) -> Self:
        return replace(self, reader=replace(self.reader, encoder=self.reader.encoder.copied_to(folder)))

    def stored(self) -> Stored:
        return {"shares": self.shares, "encoder": asdict(self.reader.encoder), "shortcut": self.reader.shortcut}

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        reader = Reader(PinnedEncoder(**stored["encoder"]), stored["shortcut"])
        return cls(shares=stored["shares"], reader=reader, **common)


def scoring_order(frame: Codebook) -> np.ndarray:
    """An order of the themes that no renumbering or renaming changes."""
    return np.argsort([entry.vectors[0] for entry in frame.entries], kind="stable")


def _reading_of(answers: Answers) -> Reading:
    assert answers.reading is not None
    return answers.reading


def _unused_columns(frame: Codebook | None) -> str:
    unused = [e.label for e in frame.entries if e.vectors and (e.description or e.related)] if frame else []
    if not unused:
        return ""
    return (
        f"Vectors and keywords coded {listed(unused)}. To code a topic by its description and related words, "
        "empty its cell `vector`."
    )


def needs_encoder(frame: Codebook) -> bool:
    return any(entry.vectors or not entry.keywords for entry in frame.entries)
