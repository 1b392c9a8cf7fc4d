"""Relatives, such as "economy" and "economic", which a model takes as one word and a codebook lists one by one."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from surveytopics.models.anchored.anchors import Keywords, SearchedAnswers
from surveytopics.models.mixture.patterns import Patterns
from surveytopics.models.mixture.word_model import WordModel
from surveytopics.preprocess.corpus import Lexicon


class Relatives:
    """Pools the columns that share a root, unless `keywords` treats them differently."""

    def __init__(self, lexicon: Lexicon, keywords: Keywords) -> None:
        roles = np.packbits(np.vstack([keywords.anchors, keywords.related]).T, axis=1)
        number: dict[tuple[str, bytes], int] = {}
        pools = [number.setdefault(key, len(number)) for key in zip(lexicon.roots, map(bytes, roles), strict=True)]
        self._pool_of = np.array(pools, dtype=np.int32)
        columns = np.arange(len(pools), dtype=np.int32)
        self._pooling = csr_array((np.ones(len(pools)), (columns, self._pool_of)), (len(pools), len(number)))
        self.roots = [root for root, _ in number]

    def answers[T: (SearchedAnswers, Patterns)](self, answers: T) -> T:
        """`answers`, with a column for each pool."""
        return replace(answers, counts=(answers.counts @ self._pooling).sorted_indices())

    def pooled(self, keywords: Keywords) -> Keywords:
        return Keywords(keywords.anchors @ self._pooling > 0, keywords.related @ self._pooling > 0)

    def spread(self, pooled: Keywords) -> Keywords:
        """Each pool's keywords, for all of its columns."""
        return Keywords(pooled.anchors[:, self._pool_of], pooled.related[:, self._pool_of])

    def words(self, pooled: WordModel) -> WordModel:
        """A model of the pools, as one that reads the columns."""
        terms = pooled.term_of_word
        return replace(pooled, term_of_word=np.append(terms[self._pool_of], terms[len(self.roots) :]))
