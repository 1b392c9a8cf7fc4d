"""Answers that an encoder finds alike, but that people mean as different things."""

from collections.abc import Sequence

import numpy as np

from surveytopics.analysis.coders.semantic.searched import FEWEST_PEOPLE, SMALLEST_SHARE, SearchedClauses
from surveytopics.models.semantic.search import FREE
from surveytopics.models.semantic.space import unit
from surveytopics.preprocess.text.languages import word_list
from surveytopics.preprocess.text.lexicon import Lexicon
from surveytopics.preprocess.text.negation import NOT

_COMMON = 0.1  # of the people
_SIDE = 0.05  # of a theme's people


def opposites(terms: Sequence[int] | np.ndarray, lexicon: Lexicon, *, prefixes: bool = True) -> np.ndarray:
    """Boolean (terms, terms): whether one denies the other, or the two are listed as opposites.

    With `prefixes`, "unsafe" denies "safe". That is only a guess: "unemployment" and "employment" name one problem.
    """
    position = {lexicon.keys[term]: place for place, term in enumerate(terms)}
    pairs = [lexicon.keys_of(pair.split("/")) for pair in word_list("opposites", lexicon.cleaning.language)]
    pairs += [[key, key[1:]] for key in position if key.startswith(NOT)]
    words = [key for key in position if prefixes and key.isalpha()]
    pairs += [[word, word[cut:]] for word in words for cut in (2, 3) if len(word) >= cut + 4]
    opposite = np.zeros((len(terms), len(terms)), bool)
    for one, other in pairs:
        if one in position and other in position:
            opposite[position[one], position[other]] = True
    return opposite | opposite.T


def kept_apart(searched: SearchedClauses, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A pin for the clauses whose point is one common word, and which pins must not be joined.

    They are opposites, or people list both in one answer at least half as often as chance would.
    """
    terms, lexicon, people = searched.terms[rows], searched.reading.lexicon, searched.people[rows]
    everyone, is_bare = searched.answer_people.sum(), np.diff(terms.indptr) == 1
    words = np.flatnonzero((people * is_bare) @ terms >= FEWEST_PEOPLE)
    holds = terms[:, words].toarray() > 0
    bare = (people * is_bare) @ holds / everyone
    apart = opposites(words, lexicon, prefixes=False) & (bare >= 2 * SMALLEST_SHARE)
    # A denial is the point of any clause that holds it: "the room was not clean" goes with "not clean".
    holds &= is_bare[:, None] | np.array([lexicon.keys[word].startswith(NOT) for word in words.tolist()], bool)
    common = np.flatnonzero(bare >= _COMMON)
    written = np.zeros((len(searched.answer_people), len(common)), np.float32)
    np.maximum.at(written, searched.owners[rows], holds[:, common])
    together = (written.T * searched.answer_people) @ written
    chance = everyone * np.outer(bare[common], bare[common])
    apart[np.ix_(common, common)] |= together >= np.maximum(FEWEST_PEOPLE, chance / 2)
    apart = (apart | apart.T) & ~np.eye(len(words), dtype=bool)
    pinned, pins = apart.any(axis=0), np.full(len(rows), FREE)
    clauses, numbers = np.nonzero(holds[:, pinned])
    pins[clauses] = numbers
    return pins, apart[np.ix_(pinned, pinned)]


def split_by_side(searched: SearchedClauses, members: np.ndarray) -> tuple[np.ndarray, list[list[int]]]:
    """A theme that holds both a word and its opposite becomes two. Also gives each theme the terms of its side."""
    lexicon, themes, keywords = searched.reading.lexicon, [], list[list[int]]()
    for member in members.T:
        people = searched.people * member
        uses, least = people @ searched.terms, max(FEWEST_PEOPLE, _SIDE * people.sum())
        used = np.flatnonzero(uses >= FEWEST_PEOPLE).tolist()
        words = np.array(sorted(used, key=lambda word: len(lexicon.keys[word])), int)
        denials = np.triu(opposites(words, lexicon))  # of a pair, the longer word denies the shorter
        smaller = np.minimum(uses[words], denials @ uses[words])
        if smaller.max(initial=0) < least:
            themes.append(member)
            keywords.append([])
            continue
        sides = [words[[smaller.argmax()]].tolist(), words[denials[smaller.argmax()]].tolist()]
        holds = np.column_stack([searched.terms[:, side].sum(axis=1) > 0 for side in sides]) & member[:, None]
        is_nearer = (unit(searched.subjects) @ searched.centres(holds).T).argmax(axis=1) == 1
        denies = np.where(holds.any(axis=1), holds[:, 1], is_nearer)
        themes += [member & ~denies, member & denies]
        keywords += sides
    return np.array(themes, bool).reshape(len(themes), len(members)).T, keywords
