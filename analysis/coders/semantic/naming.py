"""Labels for the themes that were found, and nets for those that are close."""

from collections import Counter

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from surveytopics.analysis.coders.semantic.finding import FEWEST_PEOPLE, Searched
from surveytopics.models.semantic import search
from surveytopics.models.semantic.space import unit
from surveytopics.preprocess.files.columns import fold
from surveytopics.preprocess.text.lexicon import readable

_NET = 4.2  # standard deviations, as `search.RELATED`
_CANDIDATES = 40
_MOST_PARTS = 3
_MOST_WORDS = 4  # in one part
_ENOUGH = 0.6  # of a theme's clauses hold one of its label's parts
_LEAST_GAIN = 0.07


def label_parts(searched: Searched, members: np.ndarray, taken: set[str]) -> list[list[str]]:
    """For each theme, up to three words or phrases. None stands in two labels, or is among `taken`.

    A word goes to the theme that uses it most, and counts by how many of the theme's clauses it adds, by the part of
    its uses that are the theme's, and by how near its meaning is to the theme's.
    """
    vocabulary, roots, terms = searched.reading.lexicon.vocabulary, searched.reading.lexicon.roots, searched.terms
    mass = np.sqrt(searched.people)
    within = (terms.T @ (members * mass[:, None])).T
    users, centres, taken = searched.people @ terms, theme_centres(searched, members), set(taken)
    labels: list[list[str]] = [[] for _ in within]
    for theme in np.argsort(-within.max(axis=1, initial=0), kind="stable"):
        rows = np.flatnonzero(members[:, theme])
        words = np.argsort(-within[theme], kind="stable")[:_CANDIDATES]
        words = words[(within[theme, words] > 0) & np.array([fold(vocabulary[w]) not in taken for w in words], bool)]
        words = words[users[words] >= min(FEWEST_PEOPLE, users[words].max(initial=0))]
        exclusive = within[theme, words] / (mass @ terms)[words]
        nearness = np.maximum(searched.reading.word_vectors(words) @ centres[theme], 0.01)
        merit = np.sqrt(exclusive) * nearness * np.where(within[:, words].argmax(axis=0) == theme, 1, 0.2)
        has, uncovered = terms[rows][:, words].toarray() > 0, mass[rows] / mass[rows].sum()
        while merit.any() and len(labels[theme]) < _MOST_PARTS and uncovered.sum() > 1 - _ENOUGH:
            best = int((uncovered @ has * merit).argmax())
            if labels[theme] and uncovered @ has[:, best] < _LEAST_GAIN * (1 - uncovered.sum()):
                break
            part = _phrase(searched, rows[has[:, best]], vocabulary[words[best]])
            repeats = fold(part) in taken or set(part.split()) & set(" ".join(labels[theme]).split())
            labels[theme].append(vocabulary[words[best]] if repeats else part)
            taken |= {fold(part), fold(vocabulary[words[best]])}
            # A part stands for its relatives too, as "homeless" does for "homelessness" and "gun" for "gun violence".
            relatives = np.array([bool(set(roots[word].split()) & set(roots[words[best]].split())) for word in words])
            uncovered, merit = uncovered * ~has[:, relatives].any(axis=1), merit * ~relatives
        # A theme of stop words alone, such as "all of them", goes by its commonest clause.
        if not labels[theme] and (clause := _commonest_clause(searched, rows)) and clause not in taken:
            labels[theme].append(clause)
            taken.add(clause)
    return labels


def theme_centres(searched: Searched, members: np.ndarray) -> np.ndarray:
    return unit((members * searched.weights[:, None]).T @ searched.vectors)


def propose_nets(searched: Searched, members: np.ndarray) -> list[np.ndarray]:
    """Sets of themes, whose clauses differ from the survey's others in the same direction."""
    if members.shape[1] < 2:
        return []
    centres = unit((members * searched.weights[:, None]).T @ search.centred(searched.vectors))
    distances = 1 - centres @ centres.T
    tree = linkage(np.maximum(distances[np.triu_indices(len(centres), 1)], 0), "average")
    net_of = fcluster(tree, 1 - searched.space.cosine(_NET), "distance")
    return [np.flatnonzero(net_of == net) for net in np.flatnonzero(np.bincount(net_of) > 1)]


def _phrase(searched: Searched, rows: np.ndarray, word: str) -> str:
    """The longest run of words around `word` that half of its uses share, if it begins and ends with content."""
    vocabulary = searched.reading.lexicon.vocabulary
    content = {*word.split(), *(vocabulary[term] for term in np.unique(searched.terms[rows].indices))}
    runs: Counter[str] = Counter()
    for text, people in zip(
        searched.reading.clauses.texts.take(searched.ids[rows]), searched.people[rows], strict=True
    ):
        tokens = text.as_py().split()
        spans = (tokens[i : i + n] for n in range(2, _MOST_WORDS + 1) for i in range(len(tokens) - n + 1))
        found = {" ".join(span) for span in spans if span[0] in content and span[-1] in content}
        runs.update({run: people for run in found if f" {word} " in f" {run} "})
    least = max(FEWEST_PEOPLE, searched.people[rows].sum() / 2 + 0.5)
    longest = max([word, *sorted(run for run, people in runs.items() if people >= least)], key=len)
    return readable(longest, searched.reading.lexicon.cleaning.language)


def _commonest_clause(searched: Searched, rows: np.ndarray) -> str:
    """Empty if too few people wrote it for it to be shown."""
    people = np.bincount(searched.ids[rows], searched.people[rows], 1)
    words = searched.reading.clauses.texts[int(people.argmax())].as_py().split()
    return " ".join(words[: 2 * _MOST_WORDS]) if people.max() >= FEWEST_PEOPLE else ""
