"""Codes that a codebook only describes."""

from collections.abc import Sequence

import numpy as np

from surveytopics.analysis.codebook import Entry
from surveytopics.analysis.coders.semantic.searched import SearchedClauses
from surveytopics.analysis.coders.tone.coder import PLAIN, SIGNS
from surveytopics.models.semantic import search
from surveytopics.models.semantic.space import unit
from surveytopics.models.tone import vectors as tone_vectors
from surveytopics.models.tone import words as tone_words
from surveytopics.preprocess.files.columns import listed

DESCRIBED = 2.0  # standard deviations, as `search.RELATED`
_STRETCH = 0.45
_ON_SIDE = 0.5  # of a clause's tone


def described_members(searched: SearchedClauses, codes: Sequence[Entry], descriptions: np.ndarray) -> np.ndarray:
    """(clauses, codes): each clause goes to the description that it and its neighbours are most like, if to any."""
    vectors, space = unit(searched.vectors), searched.space
    neighbours = search.neighbourhood(search.components(vectors), vectors, searched.people, space)
    likeness = neighbours @ (vectors @ descriptions.T)
    # A code that some answers spell out is not stretched to those that are only half as like it.
    least = np.maximum(space.cosine(DESCRIBED), _STRETCH * likeness.max(axis=0))
    likeness = np.where(_share_verdict(searched, codes), likeness, -1)
    is_best = likeness.argmax(axis=1)[:, None] == np.arange(len(descriptions))
    return is_best & (likeness > least) & searched.meaningful[:, None]


def hold_labels(searched: SearchedClauses, codes: Sequence[Entry]) -> np.ndarray:
    """(clauses, codes): whether the clause holds the code's whole label."""
    texts = searched.reading.clauses.texts.take(searched.ids).to_pylist()
    return np.array([[f" {label} " in f" {text} " for text in texts] for label in map(_as_read, codes)]).T


def _share_verdict(searched: SearchedClauses, codes: Sequence[Entry]) -> np.ndarray | bool:
    """(clauses, codes). Likeness follows the subject, so a label such as "Bad food" also asks for its own tone.

    A label gives a verdict if its words and its vector agree on one, which leaves out "Waste collection".
    """
    labels, encode = list(map(_as_read, codes)), searched.reading.reader.word_vectors
    verdicts = np.array(list(map(_verdict_in_words, labels)))
    if searched.language != tone_words.LANGUAGE or not verdicts.any():
        return True
    direction = tone_vectors.tone_direction(encode)
    verdicts *= verdicts * tone_vectors.along(encode(labels), direction) > PLAIN
    by_words = [tone_words.judged(text)[0] for text in searched.reading.clauses.texts.take(searched.ids).to_pylist()]
    tones = by_words + SIGNS["its vector"] * tone_vectors.along(unit(searched.vectors), direction)
    return (verdicts == 0) | (np.outer(tones, verdicts) > _ON_SIDE)


def verdict_caution(codes: Sequence[Entry], language: str) -> str:
    """For the labels that promise one side of a subject. Joint codes have a caution of their own."""
    described = [code for code in codes if not (code.keywords or code.origin or code.automatic or code.joint)]
    on_subjects = [code for code in described if not tone_words.names_no_subject(_as_read(code))]
    judging = [code.label for code in on_subjects if _verdict_in_words(_as_read(code))]
    if language != tone_words.LANGUAGE or not judging:
        return ""
    return (
        f"There seems to be a verdict in {listed(judging)}. The untaught coder reads subjects far better than "
        "verdicts, so it may count other remarks on the subject. Teach it, or name the subject alone and add --tone."
    )


def _as_read(code: Entry) -> str:
    return (code.read_as or code.label).lower()


def _verdict_in_words(label: str) -> int:
    """1 for plain praise, -1 for a plain complaint, and otherwise 0."""
    return int(np.clip(tone_words.judged(label)[0], -1, 1))
