"""Applying a frame's derived codes to a fit's own answers, and learning from the people who corrected them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import inv

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.derived import (
    Correction,
    DerivedCoder,
    Family,
    first_guesses,
    keyword_hits,
    reader_of,
    verdict,
)
from surveytopics.analysis.coders.inheriting import (
    ById,
    Verdict,
    by_id,
    evidence_under,
    inherited,
    mentions_by_id,
    sources_of,
    teaching_of,
)
from surveytopics.analysis.coders.layered import LayeredCoder
from surveytopics.analysis.coders.teacher import Teacher
from surveytopics.analysis.coders.tone.coder import ToneCoder
from surveytopics.analysis.codings.human_codes import Coded, HumanCodes
from surveytopics.analysis.codings.scoring import Predictions, Scoring
from surveytopics.analysis.codings.tones import NO_TONE, TONES, joined
from surveytopics.analysis.estimation.evidence import Evidence
from surveytopics.analysis.inputs.clues import Clues
from surveytopics.analysis.inputs.distinct_texts import Questions
from surveytopics.models.learning.ridge import NOISE

_MOST_LEARNT = 1_500  # texts for each family; the time goes as the cube of their number


def derived(
    teacher: Teacher, frame: Codebook, base: Coder, scorings: Sequence[Scoring], people: HumanCodes
) -> tuple[DerivedCoder, list[Scoring]]:
    """`scorings` are the base's, of each text column."""
    clues, rows, places = teacher.clues, teacher.answers.rows, [entry.id for entry in frame.flat.entries]
    taught, is_whole = teaching_of(frame, people)
    taught, is_whole = _among(taught, rows), is_whole[np.isin(taught.rows, rows)]
    everyone, underlying = _among(people.resolve(frame.flat), rows), [own.evidence for own in scorings]
    has, corrections = mentions_by_id(base.frame, underlying), {}
    standing: list[Verdict] = []
    held_out: list[Verdict] = []
    for family in frame.families:
        columns = [places.index(code.id) for code in family]
        own = Coded(taught.rows, taught.mentions[:, columns], taught.known[:, columns])
        pool = inherited(frame, has, standing, everyone)
        tone_coder, tones = None, None
        if any(code.tones for code in family):
            tone_coder, tones = _tones(teacher, frame, base, family, own, pool)
        correction, stands, held = _learn(family, clues, own, is_whole, pool, tones)
        corrections[family[0].id] = replace(correction, tone_coder=tone_coder)
        standing.append(stands)
        held_out.append(held)
    reader = None if reader_of(base) else teacher.reader
    coder = DerivedCoder(frame, base, reader, Questions.of(teacher.answers), corrections, facts=base.diagnostics)

    has = inherited(frame, has, standing, everyone)
    predicted = []
    if predictions := [own.predictions for own in scorings if own.predictions]:
        chances = np.concatenate([own.probabilities for own in predictions])
        mentions = np.concatenate([own.mentions for own in predictions])
        predicted = [inherited(frame, by_id(base.frame, own), held_out, everyone) for own in (chances, mentions)]
    return coder, list(_by_column(frame, base.frame, underlying, has, predicted))


def _by_column(
    frame: Codebook, below: Codebook, underlying: Sequence[Evidence], has: ById, predicted: Sequence[ById]
) -> Iterator[Scoring]:
    """`has` and `predicted` run through all the text columns. The latter holds chances and mentions, or nothing."""
    ends = np.cumsum([0, *(len(own.probabilities()) for own in underlying)])
    for evidence, span in zip(underlying, map(slice, ends, ends[1:]), strict=True):
        arrays = [np.column_stack([values[entry.id][span] for entry in frame.entries]) for values in predicted]
        under = evidence_under(frame, below, evidence, {id: column[span] for id, column in has.items()})
        yield Scoring(under, Predictions(*arrays) if arrays else None)


def _among(coded: Coded, rows: np.ndarray) -> Coded:
    """Those of the `rows`, numbered by their place among them."""
    kept = coded.take(np.isin(coded.rows, rows))
    return replace(kept, rows=np.searchsorted(rows, kept.rows))


def _tones(
    teacher: Teacher, frame: Codebook, base: Coder, family: Family, coded: Coded, has: ById
) -> tuple[ToneCoder, np.ndarray]:
    """Of the whole's mentions. A language model's stand, and an answer that was put in a part teaches its tone."""
    wholes = [entry for entry in frame.flat.entries if entry.id in family[0].wholes]
    label = wholes[0].read_as or wholes[0].label
    subject = Codebook(tuple(Entry(label, whole.keywords, vectors=whole.vectors) for whole in wholes))
    of_parts = np.array([TONES.index(code.tones[0]) if code.tones else NO_TONE for code in family], np.int8)
    by_person = np.full((len(teacher.answers), 1), NO_TONE, np.int8)
    by_person[coded.rows] = joined(np.where(coded.mentions, of_parts, NO_TONE), np.ones((len(family), 1), bool))
    by_model = models_tones(base, frame.flat)
    if by_model is not None:
        by_model = by_model[:, [frame.flat.entries.index(family[0])]]
    pool = np.any([has[whole.id] for whole in wholes], axis=0)[:, None]
    coder, tones = teacher.tone_teacher.teach(subject, pool, by_person, by_model)
    return coder, tones[:, 0]


def models_tones(base: Coder, frame: Codebook) -> np.ndarray | None:
    """(answers, codes), if a language model gave any. A derived code has those of the codes that it comes from."""
    if not isinstance(base, LayeredCoder) or (first := base.foundation.codes).tones is None:
        return None
    return joined(first.tones, first.parts_of(frame.underlying) @ sources_of(frame, frame.underlying))


def _learn(
    family: Family, clues: Clues, coded: Coded, is_whole: np.ndarray, has: ById, tones: np.ndarray | None
) -> tuple[Correction, Verdict, Verdict]:
    """And its verdicts: those that stand, and those with each answer's own codes left out."""
    of_answer, spoken = clues.texts.of_answer, coded.known.any(axis=1)
    answers, given, known = coded.rows[spoken], coded.mentions[spoken], coded.known[spoken]
    keys, of_coded = np.unique(clues.texts.keys[of_answer[answers]], return_inverse=True)
    texts, targets = _examples(family, clues, answers, given, is_whole[spoken], has)
    # An answer that teaches the whole says only which part it is in, since the base decides who has the whole.
    teaches_whole = is_whole[spoken, None] & bool(family[0].wholes)
    is_placed = np.broadcast_to(teaches_whole & given.any(axis=1, keepdims=True), known.shape)
    known = np.stack([known & ~teaches_whole, is_placed], axis=1)
    given, (totals, counts) = given[:, None] & known, np.zeros((2, len(keys), *known.shape[1:]), np.float32)
    np.add.at(totals, of_coded, given)
    np.add.at(counts, of_coded, known)

    vectors, terms = clues.points(texts)
    inverse = inv(vectors @ vectors.T + (terms @ terms.T).toarray() + 2 * NOISE * np.eye(len(texts)), assume_a="pos")
    residuals = targets - first_guesses(family, clues)[texts]
    weights = (inverse @ residuals).astype(np.float32)
    correction = Correction(vectors.T @ weights, terms.T @ weights, keys, _shares(totals, counts))

    added, said = correction.added(clues), correction.said(clues)[of_answer]
    stands, held, held_said = added[of_answer], added[of_answer], said.copy()
    added[texts] = residuals - weights / inverse.diagonal()[:, None]
    held[answers] = added[of_answer[answers]]
    held_said[answers] = _shares(totals[of_coded] - given, counts[of_coded] - known)
    return correction, verdict(family, clues, stands, said, tones), verdict(family, clues, held, held_said, tones)


def _examples(
    family: Family, clues: Clues, answers: np.ndarray, given: np.ndarray, is_whole: np.ndarray, has: ById
) -> tuple[np.ndarray, np.ndarray]:
    """The texts to learn from, and their codes.

    An added code learns only from answers whose every code was decided, so it holds what its preview showed until
    someone teaches. Parts learn from the answers that were put in one, and then from those that keywords settle.
    """
    chosen = given.any(axis=1) if len(family) > 1 else is_whole & (not family[0].wholes)
    texts, of_text = np.unique(clues.texts.of_answer[answers[chosen]], return_inverse=True)
    targets = np.zeros((len(texts), len(family)), np.float32)
    np.add.at(targets, of_text, given[chosen] / np.bincount(of_text)[of_text, None])
    settled = np.zeros(0, int)
    if len(family) > 1 and all(part.keywords and not part.vectors for part in family):
        hits, pool = keyword_hits(family, clues), np.any([has[id] for id in family[0].wholes], axis=0)
        settled = np.setdiff1d(clues.texts.of_answer[pool], texts)
        settled = settled[hits[settled].sum(axis=1) == 1]
        targets = np.concatenate([targets, hits[settled]])
    is_keywords, texts = np.arange(len(targets)) >= len(texts), np.concatenate([texts, settled])
    kept = np.lexsort((clues.texts.keys[texts], is_keywords))[:_MOST_LEARNT]
    return texts[kept], targets[kept]


def _shares(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.where(counts > 0, totals / np.maximum(counts, 1), np.nan)
