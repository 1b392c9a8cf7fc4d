"""Short names for topics, and keywords for the methods that have none of their own."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.codebook import OTHER, Codebook, Entry
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.preprocess.corpus import Corpus
from surveytopics.preprocess.files.columns import fold

_CANDIDATES = 30
_LEADING, _MOST_PARTS = 12, 4

type Label = list[list[int]]  # the words of each of its parts, which commas separate


def unlabelled(position: int, keywords: Iterable[str], related: Iterable[str] = ()) -> Entry:
    """A topic that was found. Its stand-in label is one that no user can have typed."""
    return Entry(f"\0{position}", tuple(keywords), tuple(related), automatic=True)


def is_unlabelled(entry: Entry) -> bool:
    return entry.label.startswith("\0")


def label_by_keywords(
    frame: Codebook, probabilities: np.ndarray, corpus: Corpus, main: np.ndarray, weights: np.ndarray
) -> Codebook:
    """`probabilities` are (topics, words), and `main` is each answer's topic, from 1."""

    def label(position: int) -> Label:
        rows = np.flatnonzero(main == position + 1)
        return _true_of_most(_leading(probabilities[position]), corpus.take(rows), weights[rows])

    return _labelled(frame, label, probabilities, corpus)


def label_by_words(frame: Codebook, probabilities: np.ndarray, corpus: Corpus) -> Codebook:
    """The commonest word says what most of the answers are about, and FREX what sets the topic apart."""

    def label(position: int) -> Label:
        leading = np.argsort(-probabilities[position], kind="stable")[:10]  # those that tables and figures show
        ranked = [leading[0], *leading[np.argsort(-frex(probabilities, position)[leading], kind="stable")[:3]]]
        by_root = {corpus.lexicon.roots[word]: word for word in reversed(ranked)}
        return [[word] for word in dict.fromkeys(ranked) if word in by_root.values()][:3]

    return _labelled(frame, label, probabilities, corpus)


def _labelled(frame: Codebook, label: Callable[[int], Label], probabilities: np.ndarray, corpus: Corpus) -> Codebook:
    """Labels with the same words, in any order or form, are alike. A further word tells them apart, or the number."""

    def written(parts: Label) -> str:
        return ", ".join(" ".join(corpus.vocabulary[word] for word in part) for part in parts)

    def meant(parts: Label) -> frozenset[str]:
        return frozenset(root for part in parts for word in part for root in corpus.lexicon.roots[word].split())

    texts, meanings, entries = {OTHER, *map(fold, frame.labels)}, set(), list(frame.entries)
    for position, entry in enumerate(frame.entries):
        if entry.automatic:
            parts = label(position)
            further = [[word] for word in _leading(probabilities[position]) if not meant([[word]]) <= meant(parts)]
            variants = [parts, *([*parts, word] for word in further)]
            free = [each for each in variants if fold(written(each)) not in texts and meant(each) not in meanings]
            text = written(free[0]) if free else f"{written(parts)} ({position + 1})"
            texts.add(fold(text))
            meanings.add(meant(free[0] if free else parts))
            entries[position] = replace(entry, label=text, id="")
    return Codebook(tuple(entries), complete=True)


def word_frequencies(answers: Answers, main: np.ndarray, topics: int) -> np.ndarray:
    """(topics, words): the frequencies of the words in the answers that have each `main` topic."""
    by_topic = csr_array((answers.weights, (main, np.arange(len(main)))), (topics, len(main)))
    counts = (by_topic @ answers.corpus.counts).toarray()
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)


def frex(probabilities: np.ndarray, topic: int) -> np.ndarray:
    """The harmonic mean of a word's frequency and its exclusivity (Bischof and Airoldi, 2012), each as the part of
    the topic's words that it beats. Counting those by probability keeps rare words from the top."""
    chances = probabilities[topic]
    exclusivity = chances / np.maximum(probabilities.sum(axis=0), 1e-300)

    def rank(values: np.ndarray) -> np.ndarray:
        order = np.argsort(values, kind="stable")
        return np.cumsum(chances[order])[np.searchsorted(values[order], values, side="right") - 1] + 1e-300

    return 2 / (1 / rank(chances) + 1 / rank(exclusivity.round(6)))


def telling_words(probabilities: np.ndarray, shares: np.ndarray, corpus: Corpus) -> Codebook:
    """A frame whose keywords are each topic's commonest words among those that mostly belong to it."""
    vocabulary = np.array(corpus.vocabulary, dtype=object)
    uses = probabilities * np.maximum(shares, 1e-9)[:, None]
    entries = []
    for topic, exclusivity in enumerate(uses / uses.sum(axis=0)):
        common = np.argsort(-probabilities[topic], kind="stable")[:_CANDIDATES]
        telling = common[exclusivity[common] >= min(0.6, exclusivity[common].max())]
        entries.append(unlabelled(topic, vocabulary[telling]))
    return Codebook(tuple(entries))


def _leading(chances: np.ndarray) -> np.ndarray:
    return np.argsort(-chances, kind="stable")[: min(_LEADING, max(np.count_nonzero(chances), 1))]


def _true_of_most(leading: np.ndarray, answers: Corpus, weights: np.ndarray) -> Label:
    """Keywords of which most of the answers hold one, with a second also where many do without the first."""
    used, roots = np.unique(answers.terms), answers.lexicon.roots
    # A word is also true of the answers that hold a relative of it, or a phrase with it.
    says = np.array([[f" {roots[word]} " in f" {roots[term]} " for word in leading] for term in used], dtype=bool)
    holds = answers.counts[:, used] @ says.reshape(len(used), len(leading)) > 0
    # The commonest keyword that is true of nearly all, or failing that the one that is true of the largest part.
    parts = (weights @ holds / max(weights.sum(), 1e-300)).round(9)
    chosen = [int(np.where(parts > 0.75, 1, parts).argmax())]
    while len(chosen) < _MOST_PARTS:
        covered = holds[:, chosen].any(axis=1)
        gains = (weights * ~covered) @ holds
        best = int(gains.round(9).argmax())
        too_few = weights @ covered <= weights.sum() / 2 and gains[best] > 0
        many_without = gains[best] >= weights @ covered / 3 and np.count_nonzero(holds[~covered, best]) >= 2
        if not (too_few or (many_without and len(chosen) == 1)):
            break
        chosen.append(best)
    if len(chosen) == 1:
        return [_with_neighbour(leading[chosen[0]], answers, weights)]
    return [[word] for word in leading[chosen]]


def _with_neighbour(word: int, answers: Corpus, weights: np.ndarray) -> list[int]:
    """The word, with any other that stands directly before or after it in most of the answers."""
    terms, answer = answers.terms, np.repeat(np.arange(len(weights)), np.diff(answers.starts))
    firsts = np.flatnonzero(((terms[:-1] == word) ^ (terms[1:] == word)) & (answer[:-1] == answer[1:]))
    uses = np.unique(np.column_stack([terms[firsts], terms[firsts + 1], answer[firsts]]), axis=0)
    pairs, pair_of_use, people = np.unique(uses[:, :2], axis=0, return_inverse=True, return_counts=True)
    for pair in pairs[(np.bincount(pair_of_use, weights[uses[:, 2]]) > weights.sum() / 2) & (people >= 3)]:
        first, second = (set(answers.lexicon.keys[term].split()) for term in pair)
        if not first & second:
            return list(pair)
    return [word]
