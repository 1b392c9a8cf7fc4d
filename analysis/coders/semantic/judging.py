"""A label must be true of every group of people who are counted under it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from surveytopics.analysis.coders.semantic.contrasts import opposites
from surveytopics.analysis.coders.semantic.searched import FEWEST_PEOPLE, SearchedClauses
from surveytopics.preprocess.text.lexicon import Lexicon, readable
from surveytopics.preprocess.text.negation import NOT

_GROUP, _OPPOSED_GROUP = 0.08, 0.03  # of a theme's people


@dataclass(frozen=True)
class Group:
    """The people of a theme who wrote the same terms."""

    terms: list[int]
    words: set[str]  # a denied term is one word
    text: str
    share: float  # of the theme's people


@dataclass(frozen=True)
class Judge:
    groups: list[Group]  # the largest first
    lexicon: Lexicon

    @classmethod
    def of(cls, searched: SearchedClauses, rows: np.ndarray) -> Self:
        """A second language's words for the theme need no place in its label."""
        rows, lexicon = rows[~searched.foreign[rows]], searched.reading.lexicon
        rows = rows[np.argsort(-searched.people[rows], kind="stable")]
        terms, people, groups = searched.terms[rows], searched.people[rows], []
        _, firsts, of_row = np.unique(terms @ np.random.default_rng(0).random(terms.shape[1]), True, True)
        sizes = np.bincount(of_row, people)
        for group in np.flatnonzero(sizes >= max(FEWEST_PEOPLE, _OPPOSED_GROUP * people.sum())):
            own, clause = terms[[firsts[group]]].indices.tolist(), searched.ids[rows[firsts[group]]]
            words = {word for term in own for word in _words(lexicon, term)}
            text = readable(searched.reading.clauses.texts[clause].as_py(), searched.language)
            groups.append(Group(own, words, text, sizes[group] / people.sum()))
        return cls(sorted((group for group in groups if group.terms), key=lambda group: -group.share), lexicon)

    def has_rival(self, phrase: str) -> bool:
        """Whether a group wrote a word of it with another word, as "poor value" is to "good value"."""
        words = set(phrase.split())
        rivals = (group for group in self.groups if words & group.words and not _opens_all(words, group.words))
        return sum(group.share for group in rivals if not _opens_all(group.words, words)) >= _GROUP

    def completed(self, parts: list[str]) -> list[str]:
        """With a further part for each group that wrote the opposite of one, or wrote none of their words."""
        parts, vocabulary = list(parts), self.lexicon.vocabulary
        term_of = {wording: term for term, wording in enumerate(vocabulary)} if self.groups else {}
        for group in self.groups:
            words = {
                word
                for part in parts
                for word in (_words(self.lexicon, term_of[part]) if part in term_of else part.split())
            }
            named = [term_of[each] for each in {*words, *parts} if each in term_of and term_of[each] not in group.terms]
            is_opposed = opposites([*group.terms, *named], self.lexicon)[: len(group.terms), len(group.terms) :].any(
                axis=1
            )
            roots = {self.lexicon.roots[term] for term in named}
            is_named = any(_opens_all({word}, words) for word in group.words) or any(
                self.lexicon.roots[term] in roots for term in group.terms
            )
            if is_opposed.any():
                parts.append(vocabulary[group.terms[is_opposed.argmax()]])
            elif group.share >= _GROUP and not is_named:
                is_short = len(group.terms) > 1 and len(group.text.split()) <= 4
                parts.append(group.text if is_short else vocabulary[group.terms[0]])
        return list(dict.fromkeys(parts))


def _words(lexicon: Lexicon, term: int) -> list[str]:
    wording = lexicon.vocabulary[term]
    return [wording] if lexicon.keys[term].startswith(NOT) else wording.split()


def _opens_all(words: set[str], others: set[str]) -> bool:
    """Whether each word begins one of the others, or begins with one, as "leader" and "leadership" do."""
    return all(any(word.startswith(other) or other.startswith(word) for other in others) for word in words)
