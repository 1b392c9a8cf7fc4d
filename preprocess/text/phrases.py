"""Phrases: runs of words that count as one term. Each is known by its words' keys, joined by spaces."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from surveytopics.preprocess.text.imports import lean_nltk
from surveytopics.preprocess.text.languages import word_list
from surveytopics.preprocess.text.negation import find_negations
from surveytopics.preprocess.text.tokens import BREAK, Tokens

_LEAST_COUNT = 5
_LEAST_DICE = 0.6  # twice the uses of a pair, over the uses of its two words
_TELLING_SHARE = 0.2  # of a word's or a pair's uses, for its denial or its other spelling to matter


@dataclass(frozen=True, eq=False)
class Spans:
    """Tokens `begins[i]` up to `ends[i]` stand for the term `keys[ids[i]]`."""

    begins: np.ndarray
    ends: np.ndarray
    ids: np.ndarray
    keys: list[str]


def match_phrases(keyed: Tokens, phrases: Mapping[str, str]) -> Spans:
    """Every use of a phrase that lies within no longer one. Phrases may overlap, so none hides another."""
    number, size = {word: position for position, word in enumerate(keyed.words)}, len(keyed.words)
    # A trie, which all positions walk at once. An edge is `node * size + word`, and node 0 is the root.
    edges: dict[int, int] = {}
    terms: dict[int, str] = {}
    for phrase, term in phrases.items():
        if all(word in number for word in phrase.split()):
            node = 0
            for word in phrase.split():
                node = edges.setdefault(node * size + number[word], len(edges) + 1)
            terms[node] = term
    codes = np.array([*sorted(edges), np.iinfo(np.int64).max])
    children = np.array([*(edges[code] for code in sorted(edges)), 0])
    keys = sorted(set(terms.values()))
    term_of_node = np.full(len(edges) + 1, -1)
    term_of_node[list(terms)] = np.searchsorted(np.array(keys, object), np.array(list(terms.values()), object))

    begins = np.flatnonzero(np.isin(np.arange(size), codes)[keyed.ids])
    limits = keyed.starts[np.searchsorted(keyed.starts, begins, side="right")]
    ends, ids = np.zeros(len(begins), np.int64), np.zeros(len(begins), np.int64)
    walking, nodes, length = np.arange(len(begins)), np.zeros(len(begins), np.int64), 0
    while len(walking):
        wanted = nodes * size + keyed.ids[begins[walking] + length]
        edge = np.searchsorted(codes, wanted)
        walking, nodes, length = walking[codes[edge] == wanted], children[edge[codes[edge] == wanted]], length + 1
        complete = term_of_node[nodes] >= 0
        ends[walking[complete]], ids[walking[complete]] = (
            begins[walking[complete]] + length,
            term_of_node[nodes[complete]],
        )
        room = begins[walking] + length < limits[walking]
        walking, nodes = walking[room], nodes[room]
    outermost = np.diff(np.maximum.accumulate(ends), prepend=0) > 0
    return Spans(begins[outermost], ends[outermost], ids[outermost], keys)


class PhraseFinder:
    """Learns phrases from a corpus. `words` and `keyed` run in step, and `counted` marks the content words."""

    def __init__(self, words: Tokens, keyed: Tokens, counted: np.ndarray, repeats: np.ndarray, language: str) -> None:
        self._words, self._keyed, self._counted, self._language = words, keyed, counted, language
        self._repeats = np.repeat(repeats, np.diff(words.starts))
        self._uses = np.bincount(keyed.ids, self._repeats * counted, len(keyed.words))
        self._follows = np.ones(len(words.ids) + 1, bool)  # another token of the same text
        self._follows[words.starts] = False
        self._adjacent = np.flatnonzero(counted[:-1] & counted[1:] & self._follows[1:-1])

    def collocations(self) -> list[str]:
        """Two content words that mostly occur together, perhaps around one stop word ("cost of living")."""
        parting = {BREAK, *word_list("negators", self._language), *word_list("absence", self._language)}
        bridges = ~self._counted & ~self._words.among(parting) & self._follows[:-1] & self._follows[1:]
        bridged = np.flatnonzero(self._counted[:-2] & bridges[1:-1] & self._counted[2:])
        wordings = self._count(self._adjacent, 2, _LEAST_COUNT) | self._count(bridged, 3, _LEAST_COUNT)
        if not wordings:
            return []
        nltk = lean_nltk()
        pairs: Counter[tuple[int, int]] = Counter()
        for ids, count in wordings.items():
            pairs[ids[0], ids[-1]] += count
        finder = nltk.BigramCollocationFinder(
            nltk.FreqDist({word: self._uses[word] for pair in pairs for word in pair}), nltk.FreqDist(pairs)
        )
        finder.apply_ngram_filter(lambda a, b: a == b)
        bound = {pair for pair, dice in finder.score_ngrams(nltk.BigramAssocMeasures.dice) if dice >= _LEAST_DICE}
        found = [self._key(ids) for ids in wordings if (ids[0], ids[-1]) in bound]
        return [*found, *self._chains(found)]

    def _chains(self, phrases: list[str]) -> list[str]:
        """Three words that are often said as two overlapping pairs ("black lives matter")."""
        spans = match_phrases(self._keyed, {phrase: phrase for phrase in phrases})
        begins = spans.begins[:-1][spans.ends[1:] - spans.begins[:-1] == 3]
        return list(map(self._key, self._count(begins, 3, _LEAST_COUNT)))

    def denials(self) -> list[str]:
        """What is often said to be absent ("no experience"), and pairs that "not a" denies as one."""
        absent = self._words.among(word_list("absence", self._language))
        counts = self._count(np.flatnonzero(absent[:-1] & self._counted[1:] & self._follows[1:-1]), 2, _LEAST_COUNT)
        found = [pair for pair, count in counts.items() if count >= _TELLING_SHARE * self._uses[pair[1]]]

        negators, targets = find_negations(self._words, self._counted, self._language)
        targets = targets[(targets > negators) & self._words.among(word_list("articles", self._language))[targets - 1]]
        targets = targets[np.isin(targets, self._adjacent, kind="table")]
        denied, ids = self._count(targets, 2), self._keyed.ids
        alike = self._adjacent[np.isin(ids[self._adjacent], ids[targets], kind="table")]
        pairs = self._count(alike[np.isin(ids[alike + 1], ids[targets + 1], kind="table")], 2)
        found += [pair for pair, count in denied.items() if count >= _TELLING_SHARE * pairs[pair]]
        return list(map(self._key, found))

    def compounds(self) -> dict[str, str]:
        """Words that some write as two ("play ground"). Both spellings get one key, the open one if it is common."""
        words = self._words
        number = {word: position for position, word in enumerate(words.words)}
        key_of = np.zeros(len(number), int)
        key_of[words.ids] = self._keyed.ids
        uses = np.bincount(words.ids, self._repeats * self._counted, len(number))
        cuts = [
            (number[word[:cut]], number[word[cut:]], number[word])
            for word in (words.words[position] for position in np.flatnonzero(uses >= 2))
            for cut in range(3, len(word) - 2)
            if word[:cut] in number and word[cut:] in number
        ]
        codes = words.ids[self._adjacent].astype(np.int64) * len(number) + words.ids[self._adjacent + 1]
        halves = pd.Series(codes).isin([left * len(number) + right for left, right, _ in cuts]).to_numpy()
        seen, opened = set(codes[halves].tolist()), self._count(self._adjacent[halves], 2)
        spellings = {
            (key_of[left], key_of[right]): key_of[whole]
            for left, right, whole in cuts
            if left * len(number) + right in seen
        }
        phrases: dict[str, str] = {}
        for pair, whole in sorted(spellings.items(), key=lambda item: (-opened[item[0]], item)):
            closed = self._keyed.words[whole]
            common = opened[pair] >= _TELLING_SHARE * (opened[pair] + self._uses[whole])
            phrases[self._key(pair)] = phrases.setdefault(closed, self._key(pair) if common else closed)
        return {phrase: key for phrase, key in phrases.items() if " " in phrase + key}

    def _count(self, begins: np.ndarray, length: int, least: int = 1) -> dict[tuple[int, ...], int]:
        """How often each run of `length` keys begins at one of `begins`."""
        shape = (max(len(self._keyed.words), 1),) * length
        codes = np.ravel_multi_index(tuple(self._keyed.ids[begins + step] for step in range(length)), shape)
        run_of, runs = pd.factorize(codes)
        counts = np.bincount(run_of, self._repeats[begins], len(runs)).astype(int)
        ids = np.column_stack(np.unravel_index(runs[counts >= least], shape))
        return dict(zip(map(tuple, ids.tolist()), counts[counts >= least].tolist(), strict=True))

    def _key(self, ids: tuple[int, ...]) -> str:
        return " ".join(self._keyed.words[word] for word in ids)
