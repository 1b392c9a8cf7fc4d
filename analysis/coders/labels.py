"""Short names for topics, and keywords for the methods that have none of their own."""

from dataclasses import replace

import numpy as np

from surveytopics.analysis.answers import evenly_spaced
from surveytopics.analysis.codebook import OTHER, UNNAMED, Codebook, Entry
from surveytopics.analysis.topics import Topics
from surveytopics.preprocess.corpus import Corpus
from surveytopics.preprocess.files.columns import fold

_READ_ANSWERS = 20_000
_CANDIDATES = 30


def name_topics(topics: Topics, corpus: Corpus, weights: np.ndarray, log_offsets: np.ndarray | None) -> Topics:
    """Label the topics that the user has not."""
    probabilities = topics.word_probabilities(corpus.counts, weights)[topics.has_other :]
    vocabulary = np.array(corpus.vocabulary, dtype=object)
    codebook = topics.codebook or _keywords(probabilities, topics.shares[topics.has_other :], vocabulary)
    rows = evenly_spaced(len(weights), _READ_ANSWERS)
    sample = corpus.take(rows)
    coded = topics.probabilities(sample.counts, None if log_offsets is None else log_offsets[rows]).argmax(axis=1)

    taken, entries = {OTHER, *(fold(entry.label) for entry in codebook.entries)}, []
    for position, (entry, chances) in enumerate(zip(codebook.entries, probabilities, strict=True)):
        if entry.label.startswith(UNNAMED):
            if topics.codebook is None:
                # The commonest word says what most of the answers are about, and FREX what sets the topic apart.
                ranked = [chances.argmax(), *np.argsort(-frex(probabilities, position), kind="stable")[:3]]
                label = ", ".join(vocabulary[list(dict.fromkeys(ranked))[:3]])
            else:
                label = _label(chances, sample.take(np.flatnonzero(coded == position + 1)), vocabulary)
            variants = _variants(label, chances, vocabulary, position)
            label = next((each for each in variants if fold(each) not in taken), variants[-1])
            taken.add(fold(label))
            entry = replace(entry, label=label)
        entries.append(entry)
    return replace(topics, codebook=Codebook(tuple(entries), complete=True))


def frex(probabilities: np.ndarray, topic: int) -> np.ndarray:
    """The harmonic mean of a word's frequency and its exclusivity (Bischof and Airoldi, 2012), each as the part of
    the topic's words that it beats. Counting those by probability keeps rare words from the top."""
    chances = probabilities[topic]
    exclusivity = chances / np.maximum(probabilities.sum(axis=0), 1e-300)

    def rank(values: np.ndarray) -> np.ndarray:
        order = np.argsort(values, kind="stable")
        return np.cumsum(chances[order])[np.searchsorted(values[order], values, side="right") - 1] + 1e-300

    return 2 / (1 / rank(chances) + 1 / rank(exclusivity.round(6)))


def _keywords(probabilities: np.ndarray, shares: np.ndarray, vocabulary: np.ndarray) -> Codebook:
    """Each topic's commonest words among those that mostly belong to it."""
    uses = probabilities * np.maximum(shares, 1e-9)[:, None]
    entries = []
    for topic, belongs in enumerate(uses / uses.sum(axis=0)):
        common = np.argsort(-probabilities[topic], kind="stable")[:_CANDIDATES]
        telling = common[belongs[common] >= min(0.6, belongs[common].max())]
        entries.append(Entry(f"{UNNAMED}{topic}", tuple(vocabulary[telling])))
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
