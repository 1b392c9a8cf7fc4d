"""The coder that a person has taught. `teacher.py` makes it."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.coder import CODERS, Coder, Stored
from surveytopics.analysis.coders.prose import NO_CODE_APPLIES, Prose, Wording
from surveytopics.analysis.coders.themes import ThemeCoder
from surveytopics.analysis.codings.scoring import Predictions, Scoring
from surveytopics.analysis.estimation.evidence import Scores, main_topics
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.clause_vectors import SHORTCUT_CLAUSES, PinnedEncoder, Reader
from surveytopics.analysis.inputs.distinct_texts import Questions, Texts
from surveytopics.models.learning import decisions
from surveytopics.models.learning.features import FeatureSpace, Linear
from surveytopics.models.learning.learner import Learner, QuestionPart
from surveytopics.models.learning.start import Guess
from surveytopics.preprocess.files.columns import counted

_MENTION_NOTE = "An answer mentions each code that a person gave it, or else that the taught coder finds in it."
_MENTION_PART = 0.75  # of an untaught coder's opinion of a code; the rest is its chance of being the main topic


@dataclass(frozen=True, eq=False)
class TaughtCoder(Coder):
    reader: Reader | None
    space: FeatureSpace
    learner: Learner
    tilts: np.ndarray
    untaught: Coder | None  # codes by the frame's keywords and vectors, and is where the learner starts
    questions: Questions

    name = "taught"
    finds_topics = False

    @property
    def wording(self) -> Wording:  # type: ignore[override]
        source = self.facts.get("taught_by")
        return Wording(
            coder_note=f"Coded by the local coder, which learnt from {source}." if source else "",
            other_note=NO_CODE_APPLIES,
            mention_note=_MENTION_NOTE,
        )

    def score(self, answers: Answers) -> Scores:
        return self._decided(self._chances(answers))

    def own_scoring(self, held_out: np.ndarray, coded_places: np.ndarray) -> Scoring:
        """Of the answers that it was taught with, from their chances and the places of their texts among the coded."""
        predictions = Predictions(held_out[:, 1:], decisions.mentions(decisions.tilted(held_out, self.tilts)))
        return Scoring(self._decided(rounded_chances(self.learner.with_coded(held_out, coded_places))), predictions)

    def _chances(self, answers: Answers) -> np.ndarray:
        """(answers, 1 + codes): the chance that the person would write "other", and each code."""
        if not len(answers):
            return np.empty((0, len(self.tilts)), np.float32)
        texts = Texts.of(answers, self.reader, self.questions)
        opinions = opinions_of(self.untaught, texts.read(answers), texts.examples)
        blocks = (
            self.learner.probabilities(
                self.space.features(texts.encoded(block)), opinions_under(self.frame, opinions, block)
            )
            for block in texts.blocks()
        )
        return rounded_chances(np.concatenate(list(blocks)))[texts.of_answer]

    def _decided(self, chances: np.ndarray) -> Scores:
        chances = decisions.tilted(chances, self.tilts)
        mentions = decisions.mentions(chances)
        chances[mentions.any(axis=1), 0] = 0
        return Scores(chances / chances.sum(axis=1, keepdims=True), mentions=mentions)

    def describe(self, writing: Prose) -> str:
        features, start = "character n-grams", "the codes' labels and descriptions"
        if self.reader is not None:
            encoder = self.reader.encoder
            name = f" {encoder.name}" if encoder.revision or not writing.public else ""  # not a folder's path
            features += f" and the vectors of the sentence encoder{name}"
            if self.reader.shortcut is not None:
                features += f" (imitated by a regression on words, fitted to {SHORTCUT_CLAUSES:,} clauses)"
        if self.questions.names:
            features += ", with a part shared by all the questions and a part for each"
        if self.untaught is not None:
            start += ", and from the codes that their keywords give"
        return (
            f"A person coded {counted(self.facts['taught'], 'answer')} with a frame of "
            f"{counted(len(self.frame.entries), 'code')}, and those codes stand. The other answers were coded by "
            f"kernel ridge regression on {features}, which started from {start}, and was calibrated on "
            "leave-one-out predictions. An answer's likeliest code is its main topic."
        )

    def with_encoder_in(self, folder: str) -> Self:
        if self.reader is None:
            return self
        reader = replace(self.reader, encoder=self.reader.encoder.copied_to(folder))
        untaught = self.untaught.with_encoder_in(folder) if isinstance(self.untaught, ThemeCoder) else self.untaught
        return replace(self, reader=reader, untaught=untaught)

    def stored(self) -> Stored:
        reader, learner, untaught = self.reader, self.learner, self.untaught
        return {
            "encoder": reader and asdict(reader.encoder),
            "shortcut": None if reader is None or isinstance(untaught, ThemeCoder) else reader.shortcut,
            "centre": self.space.centre,
            "ngrams": self.space.ngrams,
            "rarity": self.space.rarity,
            "unseen_rarity": self.space.unseen_rarity,
            "typical_length": self.space.typical_length,
            "likeness": _stored_linear(learner.start.likeness),
            "smooth": learner.start.smooth,
            "mean_guess": learner.start.mean,
            "start_weights": learner.start_weights,
            "learned": _stored_linear(learner.learned),
            "levels": learner.levels,
            "calibration": learner.coefficients,
            "coded_keys": learner.coded_keys,
            "coded_chances": learner.coded_probabilities,
            "questions": asdict(self.questions),
            "by_question": {
                str(part.question): {"learned": _stored_linear(part.learned), "levels": part.levels}
                for part in learner.by_question
            },
            "tilts": self.tilts,
            "untaught": untaught
            and {
                "coder": untaught.name,
                "entries": [asdict(entry) for entry in untaught.frame.entries],
                "parameters": untaught.stored(),
            },
        }

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        names = ("centre", "ngrams", "rarity", "unseen_rarity", "typical_length")
        learner = Learner(
            Guess(Linear(**stored["likeness"]), stored["smooth"], stored["mean_guess"]),
            stored["start_weights"],
            Linear(**stored["learned"]),
            stored["levels"],
            stored["calibration"],
            stored["coded_keys"],
            stored["coded_chances"],
            tuple(
                QuestionPart(int(question), Linear(**part["learned"]), part["levels"])
                for question, part in stored.get("by_question", {}).items()
            ),
        )
        untaught = stored["untaught"] and _restored_untaught(stored["untaught"])
        reader = stored["encoder"] and Reader(PinnedEncoder(**stored["encoder"]), stored["shortcut"])
        return cls(
            reader=untaught.reader if isinstance(untaught, ThemeCoder) else reader,
            space=FeatureSpace(*(stored[name] for name in names)),
            learner=learner,
            tilts=stored["tilts"],
            untaught=untaught,
            questions=Questions(**stored.get("questions", {})),
            **common,
        )


@dataclass(frozen=True, eq=False)
class Opinions:
    """What an untaught coder says of each distinct text, from 0 to 1."""

    frame: Codebook
    values: np.ndarray  # (texts, 1 + its codes)


def opinions_of(coder: Coder | None, answers: Answers, examples: np.ndarray) -> Opinions | None:
    if coder is None:
        return None
    evidence = coder.score(answers)
    probabilities = evidence.probabilities()[examples]
    given = main_topics(probabilities)[:, None] == np.arange(probabilities.shape[1])
    if evidence.mentions is not None:
        given[:, 1:] |= evidence.mentions[examples]
        given[:, 0] = ~given[:, 1:].any(axis=1)
    return Opinions(coder.frame, (_MENTION_PART * given + (1 - _MENTION_PART) * probabilities).astype(np.float32))


def opinions_under(frame: Codebook, opinions: Opinions | None, texts: np.ndarray) -> np.ndarray | None:
    """The opinions of some texts under a frame that may have been edited since. A new code's are NaN."""
    if opinions is None:
        return None
    values = opinions.values[texts]
    columns = [values[:, 0]]
    for code in frame.entries:
        earlier = enumerate(opinions.frame.entries, 1)
        parts = [place for place, old in earlier if old.id in (code.id, *code.former) and is_pinned_down(old)]
        columns.append(values[:, parts].max(axis=1) if parts else np.full(len(values), np.nan, np.float32))
    return np.column_stack(columns)


def is_pinned_down(code: Entry) -> bool:
    """Whether it has keywords or was found in answers. From a mere description, the learner starts better alone."""
    return bool(code.keywords or (code.vectors and code.origin))


def rounded_chances(chances: np.ndarray) -> np.ndarray:
    """The last bits depend on the other answers in a batch. No chance is 0, so that every answer has a main topic."""
    return chances.round(4).clip(1e-4, None)


def _stored_linear(linear: Linear) -> Stored:
    return {"on_vectors": linear.on_vectors, "ngrams": linear.ngrams, "on_ngrams": linear.on_ngrams}


def _restored_untaught(stored: Stored) -> Coder:
    entries = map(Entry.from_record, stored["entries"])
    return CODERS[stored["coder"]].restored(stored["parameters"], frame=Codebook(tuple(entries), complete=True))
