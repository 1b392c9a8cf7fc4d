"""Labels for the themes that were found."""

from collections import Counter

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.coders.semantic.judging import Judge
from surveytopics.analysis.coders.semantic.searched import FEWEST_PEOPLE, SearchedClauses
from surveytopics.models.semantic.search import RELATED
from surveytopics.preprocess.files.columns import fold
from surveytopics.preprocess.text.languages import stop_words, word_list
from surveytopics.preprocess.text.lexicon import readable
from surveytopics.preprocess.text.negation import NOT

_SAME_MEANING = 11.0  # standard deviations, as `search.RELATED`
_CANDIDATES = 40
_MOST_PARTS = 3
_MOST_WORDS = 4  # in one part
_ENOUGH = 0.6  # of a theme's clauses hold one of its label's parts
_PHRASE_BONUS = 1.4
_USUAL = 0.8
_LEAST_GAIN = 0.07


def label_parts(searched: SearchedClauses, members: np.ndarray, taken: set[str]) -> list[list[str]]:
    """For each theme, up to three words or phrases. None stands in two labels, or is among `taken`.

    A word goes to the theme that uses it most, and counts by how many of the theme's clauses it adds, by the part of
    its uses that are the theme's, and by how near its meaning is to the theme's.
    """
    wordings, roots, present = _wordings(searched)
    mass, taken = np.sqrt(searched.people), set(taken)
    within, users, uses = (present.T @ (members * mass[:, None])).T, searched.people @ present, mass @ present
    centres = searched.centres(members)
    related, same_meaning = searched.space.cosine(RELATED), searched.space.cosine(_SAME_MEANING)
    labels: list[list[str]] = [[] for _ in within]
    for theme in np.argsort(-within.max(axis=1, initial=0), kind="stable"):
        rows, parts = np.flatnonzero(members[:, theme]), labels[theme]
        words = np.argsort(-within[theme], kind="stable")[:_CANDIDATES]
        words = words[(within[theme, words] > 0) & np.array([fold(wordings[w]) not in taken for w in words], bool)]
        words = words[users[words] >= min(FEWEST_PEOPLE, users[words].max(initial=0))]
        vectors = searched.reading.reader.word_vectors([wordings[word] for word in words])
        nearness = np.maximum(vectors @ centres[theme], 0.01)
        is_first = within[:, words].argmax(axis=0) == theme
        merit = np.sqrt(within[theme, words] / uses[words]) * nearness * np.where(is_first, 1, 0.2)
        judge = Judge.of(searched, rows)
        merit *= [(_PHRASE_BONUS if " " in wordings[w] else 1) * (not judge.has_rival(wordings[w])) for w in words]
        has, uncovered = present[rows][:, words].toarray() > 0, mass[rows] / mass[rows].sum()
        while merit.any() and len(parts) < _MOST_PARTS and uncovered.sum() > 1 - _ENOUGH:
            best = int((uncovered @ has * merit).argmax())
            if parts and uncovered @ has[:, best] < _LEAST_GAIN * (1 - uncovered.sum()):
                break
            word = wordings[words[best]]
            phrase = _phrase(searched, rows[has[:, best]], word)
            repeats = fold(phrase) in taken or set(phrase.split()) & set(" ".join(parts).split())
            parts.append(word if repeats or judge.has_rival(phrase) else phrase)
            taken |= {fold(phrase), fold(word)}
            # A part stands for its relatives too, as "racist" does for "racism" and "gun" for "gun violence".
            relatives = np.array([bool(roots[other] & roots[words[best]]) for other in words])
            relatives |= vectors @ vectors[best] > same_meaning
            uncovered, merit = uncovered * ~has[:, relatives].any(axis=1), merit * ~relatives
            # A word that mostly stands beside a part only narrows it, as "red" does "wine", and would misname the rest.
            merit *= (2 * (uncovered @ has) > mass[rows] @ has / mass[rows].sum()) & (nearness > related)
        # A theme of stop words alone, such as "all of them", goes by its commonest clause.
        if not parts and (clause := _commonest_clause(searched, rows)) and fold(clause) not in taken:
            parts.append(clause)
            taken.add(fold(clause))
        if parts:
            labels[theme] = judge.completed(parts)
    return labels


def _wordings(searched: SearchedClauses) -> tuple[list[str], list[set[str]], csr_array]:
    """The clauses' terms and the words within their phrases; each one's roots; and which clauses hold which."""
    lexicon, used = searched.reading.lexicon, np.unique(searched.terms.indices)
    stopped = stop_words(lexicon.cleaning.language) | word_list("filler", lexicon.cleaning.language)
    roots = {lexicon.vocabulary[term]: set(lexicon.roots[term].split()) for term in used}
    pairs = [(term, lexicon.vocabulary[term]) for term in used]
    for term, phrase in list(pairs):
        if " " in phrase and not lexicon.keys[term].startswith(NOT):
            pairs += [(term, word) for word in phrase.split() if word not in stopped]
    wordings, columns = np.unique(np.array([wording for _, wording in pairs], object), return_inverse=True)
    holds = csr_array(
        (np.ones(len(pairs)), ([term for term, _ in pairs], columns)), (searched.terms.shape[1], len(wordings))
    )
    return list(wordings), [{*each.split(), *roots.get(each, ())} for each in wordings], (searched.terms @ holds).sign()


def _phrase(searched: SearchedClauses, rows: np.ndarray, word: str) -> str:
    """The longest run of words around `word` that nearly all its uses share, if it begins and ends with content."""
    vocabulary = searched.reading.lexicon.vocabulary
    terms = [word, *(vocabulary[term] for term in np.unique(searched.terms[rows].indices))]
    content = {edge for term in terms for edge in (term.split()[0], term.split()[-1])}
    runs: Counter[str] = Counter()
    for text, people in zip(
        searched.reading.clauses.texts.take(searched.ids[rows]), searched.people[rows], strict=True
    ):
        tokens = text.as_py().split()
        spans = (tokens[i : i + n] for n in range(2, _MOST_WORDS + 1) for i in range(len(tokens) - n + 1))
        found = {" ".join(span) for span in spans if span[0] in content and span[-1] in content}
        runs.update({run: people for run in found if f" {word} " in f" {run} "})
    least = max(FEWEST_PEOPLE, _USUAL * searched.people[rows].sum())
    longest = max([word, *sorted(run for run, people in runs.items() if people >= least)], key=len)
    return readable(longest, searched.reading.lexicon.cleaning.language)


def _commonest_clause(searched: SearchedClauses, rows: np.ndarray) -> str:
    """Empty if too few people wrote it for it to be shown."""
    people = np.bincount(searched.ids[rows], searched.people[rows], 1)
    words = searched.reading.clauses.texts[int(people.argmax())].as_py().split()
    return " ".join(words[: 2 * _MOST_WORDS]) if people.max() >= FEWEST_PEOPLE else ""
