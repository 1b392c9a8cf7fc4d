"""Texts as their words, and words as their runs of characters, which survive misspelling and inflection."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

NGRAMS = 2**20


def words_and_ngrams(texts: Sequence[str] | pd.Series) -> tuple[csr_array, csr_array]:
    """Which words each text holds, (texts, words), and which 2- to 4-grams each word holds, (words, NGRAMS).

    An n-gram's column is its hash, so it is the same for any texts. An emoji is a word.
    """
    from sklearn.feature_extraction.text import HashingVectorizer

    spaced = pc.utf8_lower(pc.utf8_normalize(pa.chunked_array([texts], pa.large_string()).combine_chunks(), "NFKC"))
    spaced = pc.replace_substring_regex(spaced, r"(\p{So})|[^\pL\pM\pN ]", r" \1 ")
    lists = pc.utf8_split_whitespace(spaced)
    tokens, rows = pc.list_flatten(lists), pc.list_parent_indices(lists).to_numpy()
    is_word = pc.not_equal(tokens, "").to_numpy(zero_copy_only=False)
    columns, vocabulary = pd.factorize(pd.Series(tokens.filter(is_word), dtype="str"), sort=True)
    words = csr_array((np.ones(len(columns), np.float32), (rows[is_word], columns)), (len(texts), len(vocabulary)))
    hasher = HashingVectorizer(
        analyzer="char_wb", ngram_range=(2, 4), n_features=NGRAMS, binary=True, norm=None, dtype=np.float32
    )
    return words.sign(), csr_array(hasher.transform([*vocabulary, ""]))[:-1]  # it refuses an empty list
