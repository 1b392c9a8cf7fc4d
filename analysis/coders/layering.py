"""Build on a language model's or another tool's codes: the local coder learns from them, and a person on top."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.first_codes import FirstCodes
from surveytopics.analysis.coders.layered import Foundation, LayeredCoder
from surveytopics.analysis.coders.taught import TaughtCoder
from surveytopics.analysis.coders.teacher import Teacher, refuse_too_many_taught
from surveytopics.analysis.codings.human_codes import Coded
from surveytopics.analysis.codings.scoring import Predictions, Scoring
from surveytopics.analysis.estimation.evidence import Scores, main_topics
from surveytopics.analysis.inputs.distinct_texts import BLOCK
from surveytopics.models.learning.learner import is_pointed
from surveytopics.models.learning.on_top import THRESHOLD, OnTop

_MOST_IMITATED = 3_000  # distinct answers; the local coder gains little from more, and takes time as their cube
# `layered` usually needs the very lesson that `completed` has just applied, which is most of a large fit's time.
_last: WeakKeyDictionary[Teacher, tuple[object, TaughtCoder, Scoring]] = WeakKeyDictionary()


def completed(teacher: Teacher, first: FirstCodes) -> FirstCodes:
    """With the local coder's codes for the answers that got none."""
    if first.is_given.all():
        return first
    everything = np.ones(len(first.frame.entries), bool)
    evidence = _learnt(teacher, first.frame, _imitated(teacher, first, everything))[1].evidence
    return first.filled(np.asarray(evidence.mentions), main_topics(evidence.probabilities()))


def layered(
    teacher: Teacher, foundation: Foundation, frame: Codebook, coded: Coded, starts: np.ndarray
) -> tuple[LayeredCoder, list[Scoring]]:
    """`coded` are the person's, and the later text columns begin at `starts`."""
    parts = foundation.codes.parts_of(frame)
    first, is_old = foundation.codes.under(frame, parts), parts.any(axis=0)
    coded = coded.take(np.isin(coded.rows, teacher.answers.rows))
    local_coder, scoring = _learnt(teacher, frame, _overlaid(_imitated(teacher, first, is_old), coded))
    local = scoring.predictions
    del scoring, _last[teacher]
    assert local is not None
    local_main = np.where(local.mentions.any(axis=1), main_topics(local.probabilities) + 1, 0).astype(np.int16)
    local_codes = FirstCodes(frame, local.mentions, local_main, np.zeros(len(first.main), bool))
    added = [entry.id for entry, old in zip(frame.entries, is_old, strict=True) if not old]
    facts = {"converged": True, **foundation.facts, "taught": len(coded.rows), "added_codes": added}
    coder = LayeredCoder(frame, foundation, local_coder, local_codes, facts=facts)
    if not len(coded.rows) and not added:
        return coder, list(map(Scoring, first.scores(starts)))
    # A code that was added since has only the local coder to go by.
    chances = np.where(is_old, _taught_on_top(teacher, first, coded), local.probabilities).astype(np.float32)
    mentions = np.where(is_old, chances >= THRESHOLD, local.mentions)
    is_main = first.main[:, None] == np.arange(1, len(frame.entries) + 1)
    values = np.column_stack([~mentions.any(axis=1), (chances + is_main) * mentions + 1e-4 * chances])
    values = values / values.sum(axis=1, keepdims=True)
    columns = zip(*(np.split(each, starts) for each in (values, chances, mentions)), strict=True)
    return coder, [Scoring(Scores(own, mentions=given), Predictions(chance, given)) for own, chance, given in columns]


def _taught_on_top(teacher: Teacher, first: FirstCodes, coded: Coded) -> np.ndarray:
    """(answers, codes): the chance that the person would give each. None rests on the answer's own codes."""
    ordinary = ~is_pointed(coded.known) & coded.known.any(axis=1)
    if not ordinary.any():
        return first.mentions
    # Answers are alike if they have one text and the same first codes.
    described = np.column_stack(
        [teacher.texts.of_answer[:, None].astype(">u4").view(np.uint8), np.packbits(first.mentions, axis=1)]
    )
    rows = np.ascontiguousarray(described).view(f"V{described.shape[1]}").ravel()
    _, examples, kind_of = np.unique(rows, return_index=True, return_inverse=True)
    texts, given = teacher.texts.of_answer[examples], first.mentions[examples]
    answers = np.searchsorted(teacher.answers.rows, coded.rows[ordinary])
    kinds, of_coded = np.unique(kind_of[answers], return_inverse=True)
    refuse_too_many_taught(len(kinds))
    totals, counts = np.zeros((2, len(kinds), given.shape[1]), np.float32)
    np.add.at(totals, of_coded, coded.mentions[ordinary] & coded.known[ordinary])
    np.add.at(counts, of_coded, coded.known[ordinary])
    means = totals / np.maximum(counts, 1)
    learner, left_out = OnTop.of(teacher.features(texts[kinds]), given[kinds], means, counts > 0)
    blocks = (slice(start, start + BLOCK) for start in range(0, len(texts), BLOCK))
    chances = np.concatenate([learner.probabilities(teacher.features(texts[own]), given[own]) for own in blocks])
    chances[kinds] = np.where(counts > 0, means, left_out)  # a text that was coded follows the person
    chances = chances[kind_of]
    chances[answers] = left_out[of_coded]
    return chances.round(4)


def _imitated(teacher: Teacher, first: FirstCodes, known: np.ndarray) -> Coded:
    """One answer of each text that was given codes, the repeated ones first."""
    order = np.argsort(teacher.answers.ranks)
    order = order[first.is_given[order]]
    texts, places, counts = np.unique(teacher.texts.of_answer[order], return_index=True, return_counts=True)
    chosen = np.sort(order[places[np.lexsort((teacher.texts.keys[texts], counts == 1))[:_MOST_IMITATED]]])
    mentions = first.mentions[chosen]
    return Coded(teacher.answers.rows[chosen], mentions, np.broadcast_to(known, mentions.shape))


def _overlaid(imitated: Coded, coded: Coded) -> Coded:
    others = ~np.isin(imitated.rows, coded.rows)
    arrays = {name: np.concatenate([vars(coded)[name], own[others]]) for name, own in vars(imitated).items()}
    return replace(coded, **arrays)


def _learnt(teacher: Teacher, frame: Codebook, coded: Coded) -> tuple[TaughtCoder, Scoring]:
    """The local coder after this lesson, and what it says of all the answers."""
    key = [(e.label, e.description, e.keywords) for e in frame.entries], [own.tobytes() for own in vars(coded).values()]
    if teacher not in _last or _last[teacher][0] != key:
        lesson = teacher.teach(frame, coded)
        _last[teacher] = key, lesson.coder, teacher.scorings(lesson, np.zeros(0, int))[0]
    _, coder, scoring = _last[teacher]
    return replace(coder, frame=frame), scoring
