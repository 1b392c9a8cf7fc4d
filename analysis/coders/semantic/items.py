"""Questions that ask for names, numbers or single words.

An encoder finds rivals as alike as synonyms: 16 is as near to 18 as "eighteen" is. So here spelling decides which
answers are the same, and each item is a topic with its spellings as keywords.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from rapidfuzz.distance import OSA, LCSseq

from surveytopics.analysis.coders.semantic.keywords import KEYWORD_PRECISION
from surveytopics.analysis.coders.semantic.searched import FEWEST_PEOPLE, SearchedClauses
from surveytopics.preprocess.text.languages import is_name, is_proper_noun, is_word
from surveytopics.preprocess.text.lexicon import readable

_MOST_WORDS = 4
_DOUBLED = re.compile(r"(\D)\1")
_NAMES, _LISTED = 0.15, 0.75  # of the clauses that people wrote
_SHORT_FORM = 11.0  # standard deviations, as `search.RELATED`


@dataclass(eq=False)
class Wording:
    """The short clauses that have the same terms."""

    terms: tuple[int, ...]
    words: frozenset[str]  # of the terms' keys
    text: str  # the commonest of the clauses
    rows: list[int]
    people: float
    has_name: bool


@dataclass(eq=False)
class Item:
    wordings: list[Wording]  # the commonest first
    short_forms: list[str] = field(default_factory=list)
    keywords: list[int] = field(default_factory=list)

    @property
    def label(self) -> str:
        """A short form is only a good guess, so the label shows it."""
        return ", ".join([self.wordings[0].text, *self.short_forms])

    @property
    def rows(self) -> list[int]:
        return [row for wording in self.wordings for row in wording.rows]


def short_wordings(searched: SearchedClauses) -> list[Wording]:
    """The commonest first."""
    lexicon, clauses, terms = searched.reading.lexicon, searched.reading.clauses, searched.terms
    language, rows_of = lexicon.cleaning.language, defaultdict(list)
    short = np.flatnonzero((clauses.lengths[searched.ids] <= _MOST_WORDS) & (np.diff(terms.indptr) > 0))
    indices, starts, people = terms.indices.tolist(), terms.indptr.tolist(), searched.people.tolist()
    for row in short[np.argsort(-searched.people[short], kind="stable")].tolist():
        rows_of[tuple(indices[starts[row] : starts[row + 1]])].append(row)
    firsts = np.array([rows[0] for rows in rows_of.values()], int)
    wordings, texts = [], clauses.texts.take(searched.ids[firsts]).to_pylist()
    for (own, rows), typed in zip(rows_of.items(), texts, strict=True):
        words = frozenset(word for term in own for word in lexicon.keys[term].split())
        text = lexicon.vocabulary[own[0]] if len(words) == 1 else readable(typed, language)
        written = (word for term in own for word in lexicon.vocabulary[term].split())
        has_name = not searched.foreign[rows[0]] and any(is_name(word, language) for word in written)
        if has_name:  # doubled letters are the commonest slip in a name
            words = frozenset(_DOUBLED.sub(r"\1", word) for word in words)
        wordings.append(Wording(own, words, text, rows, sum(people[row] for row in rows), has_name))
    return sorted(wordings, key=lambda wording: (-wording.people, wording.text))


def find_items(searched: SearchedClauses, free: np.ndarray) -> tuple[list[Item], bool]:
    """The items of the `free` clauses, the largest first, and whether they are names. Most questions have none."""
    wordings, are_names = _listed(short_wordings(searched), searched)
    if not are_names:  # so that "dark blue" is a form of "blue"
        wordings.sort(key=lambda each: len(each.words) > 1 or each.people < FEWEST_PEOPLE)
    items: list[Item] = []
    for wording in wordings:
        if free[wording.rows[0]] and searched.meaningful[wording.rows[0]] | (wording.people >= FEWEST_PEOPLE):
            _place(wording, items, searched, are_names=are_names)
    for item in items:
        item.keywords = _keywords(item, searched)
    return sorted(items, key=lambda item: -searched.people[item.rows].sum()), are_names


def _listed(wordings: list[Wording], searched: SearchedClauses) -> tuple[list[Wording], bool]:
    """Those that answer a question which asks for items, and whether any question asks for names."""
    people, counts = searched.people_by_question[searched.owners], [len(each.rows) for each in wordings]
    rows = np.array([row for each in wordings for row in each.rows], int)
    given = np.zeros((len(wordings), people.shape[1]))
    np.add.at(given, np.repeat(np.arange(len(wordings)), counts), people[rows])
    has_name = np.array([each.has_name for each in wordings], bool)[:, None]
    lengths = np.array([len(each.words) for each in wordings], int)[:, None]

    def reach(chosen: np.ndarray, share: float) -> np.ndarray:
        return (given * chosen).sum(axis=0) >= np.maximum(share * people.sum(axis=0), FEWEST_PEOPLE)

    asks_names = reach(has_name, _NAMES)
    # Where nearly all answers are that short, "red bull" is a name too.
    is_list = reach(has_name | (lengths <= 1 + asks_names), _LISTED)
    return list(compress(wordings, (given * (is_list | (has_name & asks_names))).any(axis=1))), bool(asks_names.any())


def _place(wording: Wording, items: list[Item], searched: SearchedClauses, *, are_names: bool) -> None:
    """Into the item that it is a form of, or into one of its own. A form of two items is a list, or is ambiguous."""
    language = searched.reading.lexicon.cleaning.language
    common = [item for item in items if item.wordings[0].people >= FEWEST_PEOPLE]
    same = [
        item for item in common if any(_is_form_of(wording, each) for each in item.wordings if _is_core(each, item))
    ]
    same = same or [item for item in common if _is_slip(wording, item.wordings[0], language, are_names=are_names)]
    if not same and are_names and wording.people >= FEWEST_PEOPLE:
        same = [item for item in common if _is_short_form(wording.text, item.wordings[0].text, searched)][:1]
        for item in same:
            item.short_forms.append(wording.text)
    if len(same) == 1:
        same[0].wordings.append(wording)
    elif not same:
        items.append(Item([wording]))


def _is_core(wording: Wording, item: Item) -> bool:
    """Neither a part of the item's name, which other names may share, nor that name with further words."""
    head = item.wordings[0]
    return wording is head or not (wording.words < head.words or wording.words > head.words)


def _is_form_of(one: Wording, other: Wording) -> bool:
    """As "Curie" is of "Marie Curie", or "18 years" of "18"."""
    return _figures(one.text) == _figures(other.text) and (one.words <= other.words or one.words >= other.words)


def _is_slip(wording: Wording, of: Wording, language: str, *, are_names: bool) -> bool:
    """Among names, an ordinary word may be a slip too."""
    one, other = (re.sub(r"\W", "", each.text) for each in (wording, of))
    if one == other:
        return _figures(wording.text) == _figures(of.text)
    if min(len(one), len(other)) < 4 or one[0] != other[0] or _figures(one) != _figures(other):
        return False
    own = set(wording.text.split()) - set(of.text.split())
    is_meant = is_proper_noun if are_names else is_word
    return OSA.distance(one, other) <= 1 + (len(other) >= 10) and not all(is_meant(word, language) for word in own)


def _is_short_form(one: str, other: str, searched: SearchedClauses) -> bool:
    """Close in meaning, and the one's consonants stand in the other, as with "vw" and "volkswagen"."""
    short, long = sorted((one, other), key=len)
    few, many = (text[0] + re.sub("[aeiou ]", "", text[1:]).replace("c", "k") for text in (short, long))
    if _figures(one + other) or few[0] != many[0] or LCSseq.similarity(few, many) < len(few) or few == many:
        return False
    first, second = searched.reading.reader.word_vectors([one, other])
    return bool(first @ second > searched.space.cosine(_SHORT_FORM))


def _figures(text: str) -> list[str]:
    return re.findall(r"\d+", text)


def _keywords(item: Item, searched: SearchedClauses) -> list[int]:
    """The terms that are a whole wording of the item, and those of its name that are hardly used without the rest."""
    keywords = [wording.terms[0] for wording in item.wordings if len(wording.terms) == 1]
    for name in (each for each in item.wordings if len(each.terms) > 1 and _is_core(each, item)):
        has = searched.terms[:, list(name.terms)].toarray() > 0
        is_own = has.all(axis=1)
        is_own[item.rows] = True
        keywords += compress(
            name.terms, (searched.people * is_own) @ has >= KEYWORD_PRECISION * (searched.people @ has)
        )
    return list(dict.fromkeys(keywords))
