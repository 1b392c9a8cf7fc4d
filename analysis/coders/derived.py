"""The coder of a frame with derived codes, which are applied after another coder and change none of its codes.

The parts of a whole divide its answers. A code that is alone within its wholes takes their answers, or within any
answer those that have its keywords or its likeness. `deriving.py` makes the coder.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.coder import CODERS, Coder, Stored
from surveytopics.analysis.coders.inheriting import Verdict, evidence_under, inherited, mentions_by_id, sources_of
from surveytopics.analysis.coders.prose import Prose, Wording, series
from surveytopics.analysis.coders.semantic.frames import from_text
from surveytopics.analysis.coders.taught import TaughtCoder
from surveytopics.analysis.coders.themes import ThemeCoder
from surveytopics.analysis.coders.tone.coder import ToneCoder
from surveytopics.analysis.codings.division import Division
from surveytopics.analysis.codings.tones import MIXED, TONES
from surveytopics.analysis.estimation.evidence import Evidence
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.clause_vectors import PinnedEncoder, Reader
from surveytopics.analysis.inputs.clues import Clues
from surveytopics.analysis.inputs.distinct_texts import Questions, Texts
from surveytopics.models.learning.calibration import SHARPNESS
from surveytopics.models.learning.decisions import THRESHOLD
from surveytopics.models.semantic.space import unit
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted

type Family = Sequence[Entry]


@dataclass(frozen=True, eq=False)
class Correction:
    """What people's codes add to the first guesses of one family. The weights have a column for each of its codes."""

    on_vectors: np.ndarray
    on_terms: np.ndarray
    coded_keys: np.ndarray  # the texts that were coded, sorted
    coded_shares: np.ndarray  # (texts, 2, codes), of the people who gave the code outright and as a part, or NaN
    tone_coder: ToneCoder | None = None  # of the whole's mentions, if its parts go by tone

    def stored(self) -> Stored:
        return vars(self) | {"tone_coder": self.tone_coder and self.tone_coder.stored()}

    @classmethod
    def restored(cls, stored: Stored) -> Self:
        return cls(**{**stored, "tone_coder": stored["tone_coder"] and ToneCoder.restored(stored["tone_coder"])})

    def with_encoder_in(self, folder: str) -> Self:
        return replace(self, tone_coder=self.tone_coder and self.tone_coder.with_encoder_in(folder))

    def added(self, clues: Clues) -> np.ndarray:
        """For each text."""
        if not self.on_terms.any() and not self.on_vectors.any():
            return np.zeros((len(clues.texts), self.on_terms.shape[1]), np.float32)
        return clues.apply(self.on_vectors, self.on_terms).round(4)

    def said(self, clues: Clues) -> np.ndarray:
        """For each text. One that was coded follows the person."""
        keys = clues.texts.keys
        said, coded = (
            np.full((len(keys), *self.coded_shares.shape[1:]), np.nan, np.float32),
            np.isin(keys, self.coded_keys),
        )
        said[coded] = self.coded_shares[np.searchsorted(self.coded_keys, keys[coded])]
        return said


@dataclass(frozen=True, eq=False)
class DerivedCoder(Coder):
    base: Coder  # of the frame's underlying codes
    own_reader: Reader | None  # if the base has none
    questions: Questions
    corrections: dict[str, Correction]  # by the id of each family's first code

    name = "derived"
    finds_topics = False

    @property
    def underlying(self) -> Coder:
        return self.base

    @property
    def reader(self) -> Reader | None:
        return self.own_reader or reader_of(self.base)

    @property
    def division(self) -> Division | None:
        if (division := self.base.division) is None:
            return None
        sources, local = sources_of(self.frame, self.base.frame), set[str]()
        for family in self.frame.families:
            first = family[0]
            if len(family) > 1 or first.keywords or first.likeness is not None or not first.wholes:
                local |= {code.id for code in family}
            local |= {code.id for code in family if local.intersection(code.wholes)}
        by_local = division.by_local @ sources | [entry.id in local for entry in self.frame.entries]
        return replace(division, by_model=division.by_model @ sources, by_local=by_local)

    @property
    def wording(self) -> Wording:  # type: ignore[override]
        wording, division = self.base.wording, self.division
        if division is None:
            return wording
        note = " The local coder applied the codes that were added or split since."
        is_shared = any(len(family) > 1 or not family[0].wholes for family in self.frame.families)
        return replace(wording, coded_by=division.of_union(), coder_note=wording.coder_note + note * is_shared)

    @property
    def for_new_answers(self) -> Self:
        base = self.base.for_new_answers
        return self if base is self.base else replace(self, base=base, facts=base.facts)

    def score(self, answers: Answers) -> Evidence:
        answers = answers.read_by(self.reader) if self.reader else answers  # once, for the base too
        return self.over(self.base.score(answers), answers)

    def over(self, evidence: Evidence, answers: Answers) -> Evidence:
        """From what the base says of the answers."""
        clues, verdicts = Clues(Texts.of(answers, self.reader, self.questions)), []
        for family in self.frame.families:
            correction, texts = self.corrections[family[0].id], clues.texts.of_answer
            tones = correction.tone_coder.tones(answers)[:, 0] if correction.tone_coder else None
            added, said = correction.added(clues)[texts], correction.said(clues)[texts]
            verdicts.append(verdict(family, clues, added, said, tones))
        has = inherited(self.frame, mentions_by_id(self.base.frame, [evidence]), verdicts)
        return evidence_under(self.frame, self.base.frame, evidence, has)

    def describe(self, writing: Prose) -> str:
        settings, families = writing.settings, self.frame.families
        below = replace(writing, settings=replace(settings, codebook=settings.frame and settings.frame.underlying))
        counts = {
            "divided {} into parts by keywords, meaning or tone": sum(len(own) > 1 for own in families),
            "formed {} as a union": sum(len(own) == 1 and len(own[0].wholes) > 1 for own in families),
            "added {} defined by words or by likeness of meaning": sum(not own[0].wholes for own in families),
        }
        done = [edit.format(counted(count, "code")) for edit, count in counts.items() if count]
        taught = " Answers that a person assigned stand, and taught a ridge regression that revised the others."
        edits = f" The researcher then {series(done)}, which changed no other code." if done else ""
        is_taught = any(len(correction.coded_keys) for correction in self.corrections.values())
        return self.base.describe(below) + edits + taught * is_taught

    def with_encoder_in(self, folder: str) -> Self:
        coder = replace(self, corrections={id: own.with_encoder_in(folder) for id, own in self.corrections.items()})
        if reader := self.own_reader:
            return replace(coder, own_reader=replace(reader, encoder=reader.encoder.copied_to(folder)))
        return replace(coder, base=self.base.with_encoder_in(folder)) if self.reader else coder  # type: ignore[attr-defined]

    def stored(self) -> Stored:
        base, reader = self.base, self.reader
        return {
            "coder": base.name,
            "entries": [asdict(entry) for entry in base.frame.entries],
            "parameters": base.stored(),
            "encoder": reader and asdict(reader.encoder),
            "shortcut": self.own_reader and self.own_reader.shortcut,
            "questions": asdict(self.questions),
            "corrections": {id: correction.stored() for id, correction in self.corrections.items()},
        }

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        frame = Codebook(tuple(map(Entry.from_record, stored["entries"])), complete=True)
        base = CODERS[stored["coder"]].restored(stored["parameters"], frame=frame, facts=common["facts"])
        has_own = stored["encoder"] and not reader_of(base)
        return cls(
            base=base,
            own_reader=Reader(PinnedEncoder(**stored["encoder"]), stored["shortcut"]) if has_own else None,
            questions=Questions(**stored["questions"]),
            corrections={id: Correction.restored(own) for id, own in stored["corrections"].items()},
            **common,
        )


def reader_of(coder: Coder | None) -> Reader | None:
    coder = coder and coder.for_new_answers
    return coder.reader if isinstance(coder, ThemeCoder | TaughtCoder | DerivedCoder) else None


def verdict(family: Family, clues: Clues, added: np.ndarray, said: np.ndarray, tones: np.ndarray | None) -> Verdict:
    """From a `Correction`'s arrays for each answer."""
    outright, as_part = said[:, 0], said[:, 1]
    persons = as_part == as_part.max(axis=1, keepdims=True)
    return Verdict(np.where(np.isnan(as_part), _picks(family, clues, added, tones), persons), outright)


def _picks(family: Family, clues: Clues, added: np.ndarray, tones: np.ndarray | None) -> np.ndarray:
    """Boolean (answers, codes): those that an answer gets if it has one of the family's wholes."""
    guesses, by_tone = first_guesses(family, clues)[clues.texts.of_answer], np.zeros(added.shape, bool)
    if tones is not None:
        by_tone = np.column_stack([np.isin(tones, list(map(TONES.index, code.tones))) for code in family])
    if len(family) == 1:
        return np.where(guesses > 0, added > -0.5, added > THRESHOLD) & (by_tone | (tones is None))
    allowed, toneless = np.ones(added.shape, bool), np.array([not code.tones for code in family])
    for wanted in (by_tone, by_tone | toneless, keyword_hits(family, clues)[clues.texts.of_answer]):
        allowed = _narrowed(allowed, wanted)
    best = np.where(allowed, guesses + added, -np.inf).argmax(axis=1)[:, None] == np.arange(len(family))
    return best if tones is None else best | (by_tone & allowed & (tones == MIXED)[:, None])


def first_guesses(family: Family, clues: Clues) -> np.ndarray:
    """(texts, codes) from 0 to 1, by the frame alone."""
    if len(family) == 1:
        return _meets_rule(family[0], clues)[:, None].astype(np.float32)
    # A part that has only keywords takes just those answers, if there is another to take the rest.
    takes_rest = np.array([bool(part.vectors) or not part.keywords for part in family])
    eligible = np.tile(takes_rest | (not takes_rest.any()), (len(clues.texts), 1))
    if takes_rest.any():
        hits = keyword_hits(family, clues)
        eligible[hits.any(axis=1)] = hits[hits.any(axis=1)]
    likeness = np.zeros(eligible.shape, np.float32)
    if clues.texts.reading is not None and not any(part.tones for part in family):
        likeness = np.column_stack([clues.likeness(direction_of(part, clues)) for part in family])
    return softmax(np.where(eligible, SHARPNESS * likeness, -np.inf), axis=1)


def keyword_hits(family: Family, clues: Clues) -> np.ndarray:
    """Boolean (texts, parts). Words far apart in a long answer say little of the clause that showed the whole."""
    return np.column_stack([clues.having_in_a_clause(code.keywords) for code in family])


def direction_of(code: Entry, clues: Clues) -> np.ndarray:
    """Its vector, or else the meaning of its first label and its description."""
    if clues.texts.reading is None:
        raise InputError(f"The topic {code.label!r} has a likeness, which needs the sentence encoder.")
    reader = clues.texts.reading.reader
    if code.vectors:
        return unit(from_text(code, reader.encoder, clues.dimensions)[0].sum(axis=0, keepdims=True))[0]
    return reader.word_vectors([". ".join(filter(None, [code.read_as or code.label, code.description])).lower()])[0]


def _meets_rule(code: Entry, clues: Clues) -> np.ndarray:
    if code.likeness is None and not code.keywords:
        return np.full(len(clues.texts), bool(code.wholes))
    meets = clues.words.having(code.keywords)
    if code.likeness is not None:
        meets |= clues.likeness(direction_of(code, clues)) >= np.float32(code.likeness)
    return meets


def _narrowed(allowed: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Unless that would leave an answer no part."""
    return np.where((allowed & wanted).any(axis=1, keepdims=True), allowed & wanted, allowed)
