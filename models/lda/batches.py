"""What a sweep goes through: words in batches, whose updates need not wait for each other, and their counts."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.lda import rows
from surveytopics.models.lda.kernels import kernel

MOST_IN_BATCH = 32
_FEWEST_BATCHES = 1000


class Batches(NamedTuple):
    """Items, each a word in a document. No two in a batch have the same document or the same word.

    Updating a batch at once is therefore the same as updating its items in turn, but for the topics' totals. Those are
    out of date by at most a batch, which is at most a thousandth of the items.
    """

    starts: np.ndarray  # (batches + 1,)
    documents: np.ndarray
    words: np.ndarray
    counts: np.ndarray
    weights: np.ndarray


class Counts(NamedTuple):
    """The tokens in each topic, as `rows`. All but a document's own are weighted."""

    by_document: np.ndarray
    by_word: np.ndarray
    totals: np.ndarray  # one row

    @classmethod
    def zeros(cls, shape: tuple[int, int], topics: int) -> Self:
        documents, words = shape
        return cls(rows.zeros(documents, topics), rows.zeros(words, topics), rows.zeros(1, topics))


def in_batches(counts: csr_array, weights: np.ndarray) -> Batches:
    """An item for each stored entry of `counts`."""
    most = min(max(counts.nnz // _FEWEST_BATCHES, 1), MOST_IN_BATCH)
    layout = counts.indptr.astype(np.int64), counts.indices.astype(np.uint32), counts.data.astype(np.float32)
    return Batches(*_schedule(*layout, weights, counts.shape[1], most))


@kernel
def _schedule(
    starts: np.ndarray, words: np.ndarray, counts: np.ndarray, weights: np.ndarray, vocabulary: int, most: int
) -> tuple[np.ndarray, ...]:
    """Put each item in the first batch that has room, after the last ones that have its document and its word."""
    size = len(words)
    batch_of, sizes = np.empty(size, np.uint32), np.zeros(size + 1, np.uint32)
    after_word = np.zeros(vocabulary, np.uint32)
    with_room = np.arange(size + 1).astype(np.uint32)  # Leads from a full batch to a later one.
    for d in range(len(weights)):
        batch = np.uint32(0)
        for i in range(starts[d], starts[d + 1]):
            batch = max(batch, after_word[words[i]])
            while with_room[batch] != batch:
                with_room[batch] = with_room[with_room[batch]]
                batch = with_room[batch]
            batch_of[i], after_word[words[i]] = batch, batch + 1
            sizes[batch] += 1
            with_room[batch] += sizes[batch] == most
            batch = after_word[words[i]]

    ends = np.cumsum(sizes[: after_word.max() + 1]).astype(np.uint32)
    documents, new_words = np.empty(size, np.uint32), np.empty_like(words)
    new_counts, new_weights = np.empty_like(counts), np.empty_like(counts)
    for d in range(len(weights)):
        for i in range(starts[d], starts[d + 1]):
            ends[batch_of[i]] -= 1  # Batches fill from the back, so each end becomes a start.
            at = ends[batch_of[i]]
            documents[at], new_words[at], new_counts[at], new_weights[at] = d, words[i], counts[i], weights[d]
    return ends, documents, new_words, new_counts, new_weights
