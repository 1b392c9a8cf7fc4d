"""Finding themes among the clauses of a survey, and learning those that a codebook only describes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from surveytopics.analysis.inputs.clause_vectors import Reading, priority_sample
from surveytopics.models.semantic import search
from surveytopics.models.semantic.mixture import LEAST_SCORE, MENTION_SCORE
from surveytopics.models.semantic.space import Space, in_context, owners, unit
from surveytopics.preprocess.text.languages import word_list
from surveytopics.preprocess.text.negation import NOT

MOST_THEMES = 35
SMALLEST_SHARE = 0.01
FEWEST_PEOPLE = 5
_MOST_SEARCHED = 16_000  # clauses; every pair of them is compared
_MEMBER = 3.0  # standard deviations, as `search.RELATED`
_CENTRAL = 0.45  # of the median cosine with the theme's centre
_MOSTLY = 0.6  # of a word's uses
_LOOSE = 0.46  # the mean cosine with the theme's centre
_FEW_OWN_WORDS = 0.12  # of the theme's clauses
_COMMON = 0.1  # of the people
_DESCRIBED = 2.0  # standard deviations
_SYNONYM = 9.0  # standard deviations
_STRETCH = 0.45
_IMMOVABLE = 10**6
_TYPICAL = 4.5  # standard deviations, of a keyword's cosine with its theme's clauses
_KEYWORD_PRECISION = 0.85
_MOST_KEYWORDS = 12


@dataclass(frozen=True, eq=False)
class SearchedClauses:
    """One row for each clause of each distinct answer. A very large survey gives a sample of its answers."""

    reading: Reading
    ids: np.ndarray
    owners: np.ndarray
    vectors: np.ndarray  # in the context of their answers
    answer_shares: np.ndarray  # by distinct answer, as `answer_people`
    answer_people: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, reading: Reading, survey_weights: np.ndarray) -> Self:
        clauses, sizes = reading.clauses, np.diff(reading.clauses.starts)
        totals = np.bincount(clauses.of_answer, survey_weights, len(sizes)).astype(np.float32)
        answers, totals = priority_sample(totals, sizes, _MOST_SEARCHED)
        ids, starts = clauses.of(answers)
        vectors, owner = in_context(reading.vectors(ids), clauses.lengths[ids], starts), owners(starts)
        # The root keeps a stock answer, or one heavy respondent, from claiming several themes.
        weights = np.sqrt(totals / np.sqrt(sizes[answers]))[owner].astype(np.float32)
        people = np.bincount(clauses.of_answer, minlength=len(sizes))[answers]
        return cls(reading, ids, owner, vectors, totals / totals.sum(), people, weights)

    @property
    def space(self) -> Space:
        return self.reading.reader.encoder.space

    @cached_property
    def terms(self) -> csr_array:
        return self.reading.clauses.terms[self.ids]

    @cached_property
    def people(self) -> np.ndarray:
        return self.answer_people[self.owners]

    @cached_property
    def meaningful(self) -> np.ndarray:
        """Not gibberish or figures. What many people typed is taken to mean something, however the encoder reads it."""
        common = self.terms @ (self.people @ self.terms >= FEWEST_PEOPLE) > 0
        texts = self.reading.clauses.texts.take(self.ids)
        figures = pc.match_substring_regex(texts, r"^(\S*\d\S* ?)+$").to_numpy(zero_copy_only=False)
        figures &= np.bincount(self.ids, self.people)[self.ids] < FEWEST_PEOPLE
        return self.vectors.any(axis=1) & (common | ~(figures | self.reading.are_gibberish(self.ids, self.vectors)))

    def centres(self, members: np.ndarray) -> np.ndarray:
        """For each column of (clauses, themes), the mean direction of its clauses."""
        return unit((members * self.weights[:, None]).T @ self.vectors)

    def reach(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each column of (clauses, themes), the share and the number of the people with a clause in it."""
        has = np.logical_or.reduceat(members, np.flatnonzero(np.diff(self.owners, prepend=-1)))
        return self.answer_shares @ has, self.answer_people @ has


def find_themes(searched: SearchedClauses, free: np.ndarray, wanted: int | None) -> np.ndarray:
    """(clauses, themes): the members of `wanted` themes among the `free` clauses, or of as many as are distinct."""
    rows, space = np.flatnonzero(free & searched.meaningful), searched.space
    if not len(rows) or wanted == 0:
        return np.zeros((len(free), 0), bool)
    vectors, weights = searched.vectors[rows], searched.weights[rows]
    pins, apart = _kept_apart(searched, rows)
    smoothed = _smoothed(searched, rows, np.where(pins == search.FREE, searched.people[rows], _IMMOVABLE))
    clauses = search.Points(smoothed, vectors, searched.terms[rows], weights, pins, apart)
    groups = search.group(clauses, space, wanted or MOST_THEMES, wanted or 1)
    if wanted is None:  # Some duplicates show only once their outlying clauses are set aside.
        core = replace(clauses, weights=weights * np.where(_are_central(clauses, groups, space), 1, 1e-6))
        groups = search.joined(core, groups, space, MOST_THEMES, 1)[groups]
    members = np.zeros((len(free), groups.max() + 1), bool)
    members[rows, groups] = _are_central(clauses, groups, space)
    return members | (_by_their_words(searched.terms, members) & (free & ~members.any(axis=1))[:, None])


def _smoothed(searched: SearchedClauses, rows: np.ndarray, stay: np.ndarray) -> np.ndarray:
    """The slowest step of a search, and the same for every number of topics, so the latest are kept."""
    kept, key = searched.reading.smoothed, tuple(each.tobytes() for each in (searched.ids, searched.owners, rows, stay))
    if (found := dict(kept.copy()).get(key)) is None:
        points = search.components(vectors := searched.vectors[rows])
        found = search.smoothed(points, search.neighbourhood(points, vectors, stay, searched.space))
        if key not in dict(kept.copy()):  # another thread may have been quicker
            kept.append((key, found))
    return found


def _are_central(clauses: search.Points, groups: np.ndarray, space: Space) -> np.ndarray:
    """Related to the rest of their group, and not far less like it than its clauses usually are."""

    def closeness(vectors: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", unit(vectors), unit(search.sums(vectors, clauses.weights, groups))[groups])

    own = closeness(search.centred(clauses.vectors))
    usual = np.array([np.median(own[groups == group]) for group in range(groups.max() + 1)])
    return (closeness(clauses.vectors) > space.cosine(_MEMBER)) & (own >= _CENTRAL * usual[groups])


def _by_their_words(terms: csr_array, members: np.ndarray) -> np.ndarray:
    """(clauses, themes): whether each of a clause's words is used mostly in the theme.

    So the survey's own use explains a word that the encoder does not know.
    """
    uses, sizes = terms.T @ members, np.diff(terms.indptr)[:, None]
    return (terms @ (uses > _MOSTLY * uses.sum(axis=1, keepdims=True)) == sizes) & (sizes > 0)


def _kept_apart(searched: SearchedClauses, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pins for the clauses that are one common word, where the encoder finds two alike that people tell apart.

    They do so by listing both in one answer at least half as often as chance would, or by saying the opposite.
    """
    terms, lexicon = searched.terms[rows], searched.reading.lexicon
    single = np.flatnonzero(np.diff(terms.indptr) == 1)
    word_of = np.full(len(rows), -1)
    word_of[single] = terms.indices[terms.indptr[single]]
    people, everyone = np.bincount(word_of[single], searched.people[rows[single]]), searched.answer_people.sum()
    words = np.flatnonzero(people >= FEWEST_PEOPLE)
    shares, keys = people[words] / everyone, np.array(lexicon.keys, object)[words]
    written = np.zeros((len(searched.answer_people), len(words)), np.float32)
    clause, word = np.nonzero(word_of[:, None] == words)
    written[searched.owners[rows[clause]], word] = 1
    opposite = np.zeros((len(words), len(words)), bool)
    for pair in word_list("opposites", lexicon.cleaning.language):
        one, other = ((keys == key) & (shares >= SMALLEST_SHARE / 2) for key in lexicon.keys_of(pair.split("/")))
        opposite |= np.outer(one, other)
    apart = (np.equal.outer(NOT + keys, keys) | opposite | opposite.T) & (shares >= 2 * SMALLEST_SHARE)[:, None]
    common = np.flatnonzero(shares >= _COMMON)
    together = (written[:, common].T * searched.answer_people) @ written[:, common]
    listed = together >= np.maximum(FEWEST_PEOPLE, everyone * np.outer(shares[common], shares[common]) / 2)
    vectors = searched.reading.word_vectors(words[common])
    apart[np.ix_(common, common)] |= listed & (vectors @ vectors.T > searched.space.cosine(search.RELATED))
    apart = (apart | apart.T) & ~np.eye(len(words), dtype=bool)
    pinned = apart.any(axis=0)
    pins = np.full(len(rows), search.FREE)
    pins[clause] = np.where(pinned, np.cumsum(pinned) - 1, search.FREE)[word]
    return pins, apart[np.ix_(pinned, pinned)]


def are_remarks(searched: SearchedClauses, members: np.ndarray) -> np.ndarray:
    """The themes that open no answer and are mostly stop words, as "and that is bad" is."""
    opens = members[np.diff(searched.owners, prepend=-1) > 0].any(axis=0)
    words, terms = searched.reading.clauses.lengths[searched.ids], np.diff(searched.terms.indptr)
    return ~opens & (words @ members >= 3 * (terms @ members))


def are_vague(searched: SearchedClauses, members: np.ndarray) -> np.ndarray:
    """The themes of which no label would be true: their clauses are little alike, and few hold a word of their own."""
    terms, parts = searched.terms, members * searched.weights[:, None]
    common = searched.people @ terms >= FEWEST_PEOPLE
    own = (terms.T @ parts > _MOSTLY * (searched.weights @ terms)[:, None]) & common[:, None]
    sizes, with_own = parts.sum(axis=0), (parts * (terms @ own > 0)).sum(axis=0)
    lengths = np.linalg.norm(parts.T @ unit(search.centred(searched.vectors)), axis=1)
    return (lengths < _LOOSE * sizes) & (with_own < _FEW_OWN_WORDS * sizes)


def described_members(searched: SearchedClauses, descriptions: np.ndarray) -> np.ndarray:
    """(clauses, codes): each clause goes to the description that it and its neighbours are most like, if to any."""
    vectors, space = unit(searched.vectors), searched.space
    neighbours = search.neighbourhood(search.components(vectors), vectors, searched.people, space)
    likeness = neighbours @ (vectors @ descriptions.T)
    # A code that some answers spell out is not stretched to those that are only half as like it.
    related = likeness > np.maximum(space.cosine(_DESCRIBED), _STRETCH * likeness.max(axis=0))
    return (likeness.argmax(axis=1)[:, None] == np.arange(len(descriptions))) & related & searched.meaningful[:, None]


def words_meaning(searched: SearchedClauses, description: np.ndarray) -> np.ndarray:
    """The survey's words that say much the same as a description, the nearest first."""
    used = np.unique(searched.terms.indices)
    likeness = searched.reading.word_vectors(used) @ description
    nearest = np.argsort(-likeness, kind="stable")[:_MOST_KEYWORDS]
    return used[nearest[likeness[nearest] > searched.space.cosine(_SYNONYM)]]


def coded_as(scores: np.ndarray) -> np.ndarray:
    """(clauses, themes): each clause's best theme, if it has one."""
    return (scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1])) & (scores > LEAST_SCORE)


def find_keywords(searched: SearchedClauses, directions: np.ndarray, taken: np.ndarray) -> list[np.ndarray]:
    """For each theme, the words that mean it alone. `taken` words are no one's.

    Nearly all of a keyword's clauses have the theme, or most of them are that word and no other.
    """
    present = searched.terms
    uses = searched.people @ present
    common = np.flatnonzero((uses >= min(FEWEST_PEOPLE, uses.max(initial=0))) & (uses > 0) & ~taken)
    members = coded_as(searched.vectors @ directions.T)
    coded = members * searched.people[:, None]
    within, bare = (present[:, common].T @ each for each in (coded, coded * (np.diff(present.indptr) == 1)[:, None]))
    words = searched.reading.word_vectors(common)
    alone, centres = words @ directions.T, searched.centres(members)
    typical = words @ centres.T > searched.space.cosine(_TYPICAL)
    mostly_bare = bare >= np.maximum(FEWEST_PEOPLE, uses[common, None] / 2)
    telling = coded_as(alone) & ((within >= _KEYWORD_PRECISION * uses[common, None]) | mostly_bare)
    sure = telling & typical & (alone > MENTION_SCORE)
    keywords = []
    for theme in range(len(directions)):
        found = np.flatnonzero(sure[:, theme])
        keywords.append(common[found[np.argsort(-within[found, theme], kind="stable")[:_MOST_KEYWORDS]]])
    return keywords
