"""Short names for topics, and keywords for the methods that have none of their own."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from surveytopics.analysis.codebook import OTHER, Codebook, Entry
from surveytopics.preprocess.corpus import Corpus
from surveytopics.preprocess.files.columns import fold

_CANDIDATES = 30


def unlabelled(position: int, keywords: Iterable[str], related: Iterable[str] = ()) -> Entry:
    """A topic that was found. Its stand-in label is one that no user can have typed."""
    return Entry(f"\0{position}", tuple(keywords), tuple(related), automatic=True)


def label_by_keywords(frame: Codebook, probabilities: np.ndarray, corpus: Corpus, main: np.ndarray) -> Codebook:
    """`probabilities` are (topics, words), and `main` is each answer's topic, from 1."""
    vocabulary = np.array(corpus.vocabulary, dtype=object)

    def label(position: int) -> str:
        return _label(probabilities[position], corpus.take(np.flatnonzero(main == position + 1)), vocabulary)

    return _labelled(frame, label, probabilities, vocabulary)


def label_by_words(frame: Codebook, probabilities: np.ndarray, corpus: Corpus) -> Codebook:
    """The commonest word says what most of the answers are about, and FREX what sets the topic apart."""
    vocabulary = np.array(corpus.vocabulary, dtype=object)

    def label(position: int) -> str:
        ranked = [probabilities[position].argmax(), *np.argsort(-frex(probabilities, position), kind="stable")[:3]]
        return ", ".join(vocabulary[list(dict.fromkeys(ranked))[:3]])

    return _labelled(frame, label, probabilities, vocabulary)


def _labelled(
    frame: Codebook, label: Callable[[int], str], probabilities: np.ndarray, vocabulary: np.ndarray
) -> Codebook:
    taken, entries = {OTHER, *map(fold, frame.labels)}, list(frame.entries)
    for position, entry in enumerate(frame.entries):
        if entry.automatic:
            variants = _variants(label(position), probabilities[position], vocabulary, position)
            chosen = next((each for each in variants if fold(each) not in taken), variants[-1])
            taken.add(fold(chosen))
            entries[position] = replace(entry, label=chosen, id="")
    return Codebook(tuple(entries), complete=True)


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
    for topic, belongs in enumerate(uses / uses.sum(axis=0)):
        common = np.argsort(-probabilities[topic], kind="stable")[:_CANDIDATES]
        telling = common[belongs[common] >= min(0.6, belongs[common].max())]
        entries.append(unlabelled(topic, vocabulary[telling]))
    return Codebook(tuple(entries))


def _label(chances: np.ndarray, answers: Corpus, vocabulary: np.ndarray) -> str:
    """The leading word, and a second if many of the topic's answers do without the first."""
    leading = _leading(chances)
    has = answers.counts[:, leading].toarray() > 0
    first = _with_neighbour(leading[0], answers, chances > 0)
    label = " ".join(vocabulary[first])
    without = (has & ~has[:, :1]).sum(axis=0) * ~np.isin(leading, first)
    if without.max() >= max(2, has[:, 0].sum() / 3):
        second = _with_neighbour(leading[without.argmax()], answers, chances > 0)
        label += ", " + " ".join(vocabulary[[term for term in second if term not in first]])
    return label


def _variants(label: str, chances: np.ndarray, vocabulary: np.ndarray, position: int) -> list[str]:
    """Two topics can share their leading word. The next word then tells them apart, or failing that the number."""
    further = [word for word in vocabulary[_leading(chances)] if word not in label]
    return [label, *(f"{label}, {word}" for word in further), f"{label} ({position + 1})"]


def _leading(chances: np.ndarray) -> np.ndarray:
    return np.argsort(-chances, kind="stable")[: min(5, max(np.count_nonzero(chances), 1))]


def _with_neighbour(term: int, answers: Corpus, own: np.ndarray) -> list[int]:
    """The term, with any `own` word that stands directly before or after it in a third of its uses."""
    terms, begins = answers.terms, np.zeros(len(answers.terms) + 1, bool)
    begins[answers.starts] = True
    uses = np.flatnonzero(terms == term)
    before, after = terms[uses[~begins[uses]] - 1], terms[uses[~begins[uses + 1]] + 1]
    for neighbours, side in ((before, 0), (after, 1)):
        counts = np.bincount(neighbours[(neighbours != term) & own[neighbours]], minlength=1)
        if counts.max() >= max(3, len(uses) / 3):
            return [int(counts.argmax()), term][:: 1 - 2 * side]
    return [term]
