"""Finding topics among the clauses of a survey: items where it asks for a list, and themes among the rest."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from surveytopics.analysis.coders.semantic.contrasts import kept_apart, split_by_side
from surveytopics.analysis.coders.semantic.items import Item, find_items
from surveytopics.analysis.coders.semantic.searched import FEWEST_PEOPLE, SMALLEST_SHARE, SearchedClauses
from surveytopics.models.semantic import search
from surveytopics.models.semantic.mixture import MENTION_SCORE, fit_directions
from surveytopics.models.semantic.space import Space, unit
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted

MOST_THEMES = 35
_MEMBER = 3.0  # standard deviations, as `search.RELATED`
_CENTRAL = 0.45  # of the median cosine with the theme's centre
_MOSTLY = 0.6  # of a word's uses
_LOOSE = 0.46  # the mean cosine with the theme's centre
_FEW_OWN_WORDS = 0.12  # of the theme's clauses
_IMMOVABLE = 10**6


@dataclass(frozen=True, eq=False)
class Found:
    members: np.ndarray  # (clauses, topics)
    keywords: list[list[int]]  # the terms that define an item or a side
    labels: list[str]  # only items have one yet
    are_names: bool  # whether the items are
    reason: str  # for the number of topics, if that was chosen


def find_topics(searched: SearchedClauses, free: np.ndarray, wanted: int | None, *, given: int) -> Found:
    """Up to `wanted` topics among the `free` clauses, or as many as are clear and large."""
    listed, are_names = find_items(searched, free) if wanted != 0 else ([], False)
    members = _members_of(listed, searched)
    items = list(compress(listed, searched.are_large(members) & ~_are_remarks(searched, members)))
    if not are_names and wanted is not None and wanted < len(items):
        listed, items = [], []  # so few topics need the words to be grouped
    rare_names = [item for item in listed if are_names and item.wordings[0].has_name]
    free = free & ~_members_of([*items, *rare_names], searched).any(axis=1)
    free &= searched.terms[:, [term for item in items for term in item.keywords]].sum(axis=1) == 0
    themes, reason = _themes(searched, free, wanted and max(wanted - len(items), 0)), ""
    if wanted is None:
        themes, sides = split_by_side(searched, themes)
        kept, reason = _large_themes(searched, themes, given=given, items=len(items))
        themes, sides = themes[:, kept], [sides[theme] for theme in kept]
    else:
        items, sides = listed[: wanted - themes.shape[1]], [[]] * themes.shape[1]
    members, labels = np.column_stack([themes, _members_of(items, searched)]), [item.label for item in items]
    return Found(members, [*sides, *(item.keywords for item in items)], [""] * len(sides) + labels, are_names, reason)


def _members_of(items: list[Item], searched: SearchedClauses) -> np.ndarray:
    members = np.zeros((len(searched.ids), len(items)), bool)
    for position, item in enumerate(items):
        members[item.rows, position] = True
    return members


def _large_themes(searched: SearchedClauses, found: np.ndarray, *, given: int, items: int) -> tuple[np.ndarray, str]:
    """Their positions. Sizes are judged by the clauses that a theme's direction would take."""
    directions = fit_directions(searched.vectors, searched.weights, found, searched.space)
    taken = found & (searched.vectors @ directions.T > MENTION_SCORE)
    large = searched.are_large(taken) & ~_are_vague(searched, found) & ~_are_remarks(searched, found)
    rule = f"clear, and raised by at least {SMALLEST_SHARE:.0%} of the answers and {FEWEST_PEOPLE} people"
    if large.any() or given or items:
        source = ", besides the codebook's" if given else ""
        candidates = counted(len(large) + items, "candidate topic")
        return np.flatnonzero(large), f"Of {candidates}{source}, {large.sum() + items} were {rule}."
    if not len(large):
        raise InputError("No answer has a meaning that the encoder can read. Check --text, or try --no-embeddings.")
    shares, people = searched.reach(taken)
    largest = int(shares.argmax())
    return np.array([largest]), f"No topic is {rule}. The largest, with {counted(people[largest], 'answer')}, is shown."


def _themes(searched: SearchedClauses, free: np.ndarray, wanted: int | None) -> np.ndarray:
    """(clauses, themes): the members of `wanted` themes among the `free` clauses, or of as many as are distinct."""
    usable = free & searched.meaningful
    members = _grouped(searched, usable & ~searched.foreign, wanted)
    if searched.foreign.any():
        # A language is no topic, so its clauses join the nearest theme. Only those related to none form their own.
        likeness = unit(searched.vectors) @ searched.centres(members).T
        is_best = likeness >= likeness.max(axis=1, initial=searched.space.cosine(search.RELATED), keepdims=True)
        members |= is_best & (usable & searched.foreign)[:, None]
        left = usable & searched.foreign & ~members.any(axis=1)
        members = np.column_stack([members, _grouped(searched, left, wanted and wanted - members.shape[1])])
    return members


def _grouped(searched: SearchedClauses, free: np.ndarray, wanted: int | None) -> np.ndarray:
    rows, space = np.flatnonzero(free), searched.space
    if not len(rows) or wanted == 0:
        return np.zeros((len(free), 0), bool)
    vectors, weights = searched.subjects[rows], searched.weights[rows]
    pins, apart = kept_apart(searched, rows)
    smoothed = _smoothed(searched, rows, np.where(pins == search.FREE, searched.people[rows], _IMMOVABLE))
    clauses = search.Points(smoothed, vectors, searched.terms[rows], weights, pins, apart)
    groups = search.group(clauses, space, wanted or MOST_THEMES, wanted or 1)
    members = np.zeros((len(free), groups.max() + 1), bool)
    members[rows, groups] = _are_central(clauses, groups, space)
    return members


def _smoothed(searched: SearchedClauses, rows: np.ndarray, stay: np.ndarray) -> np.ndarray:
    """The slowest step of a search, and the same for every number of topics, so the latest are kept."""
    kept, key = searched.reading.smoothed, tuple(each.tobytes() for each in (searched.ids, searched.owners, rows, stay))
    if (found := dict(kept.copy()).get(key)) is None:
        points = search.components(vectors := searched.subjects[rows])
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


def _are_vague(searched: SearchedClauses, members: np.ndarray) -> np.ndarray:
    """The themes of which no label would be true: their clauses are little alike, and few hold a word of their own."""
    terms, parts = searched.terms, members * searched.weights[:, None]
    common = searched.people @ terms >= FEWEST_PEOPLE
    own = (terms.T @ parts > _MOSTLY * (searched.weights @ terms)[:, None]) & common[:, None]
    sizes, with_own = parts.sum(axis=0), (parts * (terms @ own > 0)).sum(axis=0)
    lengths = np.linalg.norm(parts.T @ unit(search.centred(searched.vectors)), axis=1)
    return (lengths < _LOOSE * sizes) & (with_own < _FEW_OWN_WORDS * sizes)


def _are_remarks(searched: SearchedClauses, members: np.ndarray) -> np.ndarray:
    """The themes that open no answer and are mostly stop words, as "and that is bad" is."""
    opens = members[np.diff(searched.owners, prepend=-1) > 0].any(axis=0)
    words, terms = searched.reading.clauses.lengths[searched.ids], np.diff(searched.terms.indptr)
    return ~opens & (words @ members >= 3 * (terms @ members))
