"""From answers to the vectors of their clauses."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.parallel import run_tasks
from surveytopics.models.semantic.shortcut import fit_shortcut
from surveytopics.models.semantic.space import Space, unit
from surveytopics.preprocess.text.clauses import Clauses, split_clauses
from surveytopics.preprocess.text.encoder import Encoder, load_encoder
from surveytopics.preprocess.text.encoder_pin import Pin
from surveytopics.preprocess.text.languages import is_word
from surveytopics.preprocess.text.lexicon import Lexicon, readable
from surveytopics.preprocess.text.vector_cache import cached_vectors

MOST_ENCODED = 30_000  # distinct clauses; a survey with more takes the shortcut
SHORTCUT_CLAUSES = 8_000
_SHORTCUT_WORDS = 6_000  # the commonest are encoded, whether or not those clauses hold them
_KEPT_SEARCHES = 8  # more than the usual folds
_TEXTS_IN_TASK = 500
_FEWEST_SHARED = 50  # fewer are encoded before workers could have started


@dataclass(frozen=True)
class PinnedEncoder:
    """An encoder that refuses to run if its files have changed."""

    name: str
    revision: str | None
    checksum: str
    weights: str | None = None
    files: str | None = None  # their checksum; results that lack it have it as `checksum`

    @classmethod
    def named(cls, model: str) -> Self:
        return cls.of(load_encoder(model))

    @classmethod
    def of(cls, encoder: Encoder) -> Self:
        name = encoder.name if encoder.revision else str(encoder.folder.resolve())
        return cls(name, encoder.revision, encoder.checksum, encoder.weights, encoder.files)

    @property
    def pin(self) -> Pin:
        return Pin(self.name, self.revision, self.weights, self.files or self.checksum, self.checksum)

    def copied_to(self, folder: str) -> Self:
        """Read from a copy, which is checked even if no text needs encoding."""
        copy = replace(self, name=folder)
        copy.pin.find()
        return copy

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """One unit vector for each text. Those that the cache lacks are shared out among the workers."""
        return cached_vectors(texts, self.pin.files, self._encode_on_workers) if len(texts) else self.encode([""])[:0]

    @cached_property
    def space(self) -> Space:
        return Space.of(self.encode)

    def _encode_on_workers(self, texts: list[str]) -> np.ndarray:
        if len(texts) < _FEWEST_SHARED:
            return self._encode_here(texts)
        self._encode_here([""])  # loads the model once, before threads race to
        order = np.argsort([len(text) for text in texts], kind="stable")  # like lengths make full batches
        parts = np.array_split(order[::-1], max(2, -(-len(texts) // _TEXTS_IN_TASK)))
        vectors = run_tasks(partial(PinnedEncoder._encode_here, replace(self)), [[texts[i] for i in p] for p in parts])
        return np.concatenate(vectors)[np.argsort(order[::-1])]

    def _encode_here(self, texts: list[str]) -> np.ndarray:
        return self.pin.find().encode(texts)


@dataclass(frozen=True, eq=False)
class Reader:
    """With a `shortcut`, (words, dimensions), a clause's vector is the direction of the sum of its words' rows."""

    encoder: PinnedEncoder
    shortcut: np.ndarray | None = None
    _words: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False)  # asked for again and again

    def vectors(self, clauses: Clauses, ids: np.ndarray, lexicon: Lexicon) -> np.ndarray:
        terms = clauses.terms[ids]
        used = np.unique(terms.indices)
        if self.shortcut is not None:
            return unit(terms[:, used] @ self.shortcut[used].astype(np.float32))
        texts = [readable(text, lexicon.cleaning.language) for text in clauses.texts.take(ids).to_pylist()]
        words = [lexicon.vocabulary[term] for term in used]
        encoded, encoded_terms = np.split(self.encoder.encode(texts + words), [len(ids)])
        self._words.update(zip(words, encoded_terms.copy(), strict=True))
        return self.encoder.space.clause_vectors(encoded, terms[:, used], encoded_terms)

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        if new := [word for word in words if word not in self._words]:
            self._words.update(zip(new, self.encoder.encode(new), strict=True))
        centre = self.encoder.space.centre
        return unit(np.array([self._words[word] for word in words], np.float32).reshape(-1, len(centre)) - centre)


@dataclass(frozen=True, eq=False)
class Reading:
    """Answers as clauses. `encoded` holds every distinct clause's vector, unless there are too many to keep."""

    reader: Reader
    lexicon: Lexicon
    clauses: Clauses
    encoded: np.ndarray | None
    smoothed: deque = field(default_factory=partial(deque, maxlen=_KEPT_SEARCHES))  # shared with subsets of the answers
    scored: dict = field(default_factory=dict, init=False)  # the last frame's evidence, which a fit asks for twice

    @classmethod
    def by(cls, reader: Reader, clauses: Clauses, lexicon: Lexicon) -> Self:
        count = len(clauses.texts)
        encoded = reader.vectors(clauses, np.arange(count), lexicon) if count <= MOST_ENCODED else None
        return cls(reader, lexicon, clauses, encoded)

    @classmethod
    def to_fit(cls, texts: Sequence[str], lexicon: Lexicon, encoder: PinnedEncoder) -> Self:
        clauses, reader = split_clauses(texts, lexicon), Reader(encoder)
        if len(clauses.texts) > MOST_ENCODED:
            reader = Reader(encoder, _shortcut(reader, clauses, lexicon))
        return cls.by(reader, clauses, lexicon)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, clauses=replace(self.clauses, of_answer=self.clauses.of_answer[rows]))

    def vectors(self, ids: np.ndarray) -> np.ndarray:
        return self.reader.vectors(self.clauses, ids, self.lexicon) if self.encoded is None else self.encoded[ids]

    def word_vectors(self, terms: np.ndarray) -> np.ndarray:
        if self.reader.shortcut is not None:
            return unit(self.reader.shortcut[terms].astype(np.float32))
        return self.reader.word_vectors([self.lexicon.vocabulary[term] for term in terms])

    def are_gibberish(self, ids: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Clauses that the encoder finds like random letters, and that have no word of the language."""
        suspect, language = self.reader.encoder.space.like_gibberish(vectors), self.lexicon.cleaning.language
        texts = self.clauses.texts.take(ids[suspect]).to_pylist()
        suspect[suspect] = [all(_is_letters(word, language) for word in text.split()) for text in texts]
        return suspect


def _is_letters(word: str, language: str) -> bool:
    """Figures, symbols, acronyms and other scripts are taken to mean something."""
    return word.isascii() and word.isalpha() and word.islower() and (len(word) < 3 or not is_word(word, language))


def priority_sample(weights: np.ndarray, costs: np.ndarray, budget: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions whose `costs` fit the budget, and their weights in the sample (Duffield, Lund and Thorup, 2007)."""
    priorities = weights / (1 - np.random.default_rng(0).random(len(weights)))
    order = np.argsort(-priorities, kind="stable")[: np.count_nonzero(weights)]
    count = max(1, int(np.searchsorted(np.cumsum(costs[order]), budget, side="right")))
    chosen = np.sort(order[:count])
    return chosen, np.maximum(weights[chosen], priorities[order[count]] if count < len(order) else 0)


def _shortcut(exact: Reader, clauses: Clauses, lexicon: Lexicon) -> np.ndarray:
    repeats = np.repeat(np.bincount(clauses.of_answer), np.diff(clauses.starts))
    uses = np.bincount(clauses.ids, repeats, len(clauses.texts)) * (np.diff(clauses.terms.indptr) > 0)
    ids, weights = priority_sample(uses, np.ones(len(uses)), SHORTCUT_CLAUSES)
    terms: csr_array = clauses.terms[ids]
    known = np.union1d(terms.indices, np.argsort(-(uses @ clauses.terms), kind="stable")[:_SHORTCUT_WORDS])
    vectors, words = exact.vectors(clauses, ids, lexicon), exact.word_vectors([lexicon.vocabulary[t] for t in known])
    table = np.zeros((terms.shape[1], vectors.shape[1]), np.float16)
    table[known] = fit_shortcut(terms[:, known], vectors, weights / weights.min(), words)
    return table
