"""What a codebook's keywords stand for among the words of a corpus."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.codebook import Codebook
from surveytopics.models.anchored.anchors import Keywords
from surveytopics.preprocess.corpus import Corpus, Lexicon, term_keys
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.text.cleaning import Cleaning


def protected_in(codebook: Codebook, cleaning: Cleaning) -> Cleaning:
    """`cleaning`, changed so that it keeps each keyword and reads a keyword of several words as a phrase."""
    words = [word for entry in codebook.entries for word in entry.keywords + entry.related]
    return replace(
        cleaning,
        keep_words=tuple(dict.fromkeys([*cleaning.keep_words, *(word for word in words if " " not in word)])),
        extra_phrases=tuple(dict.fromkeys([*cleaning.extra_phrases, *(word for word in words if " " in word)])),
    )


def keywords_in(codebook: Codebook, lexicon: Lexicon) -> Keywords:
    """The columns that the keywords stand for. A phrase that no topic names goes with its words' keywords."""
    column_of = {key: column for column, key in enumerate(lexicon.keys)}
    named = {word: column for column, word in enumerate(lexicon.vocabulary)}
    masks = np.zeros((2, len(codebook.entries), len(column_of)), bool)
    uses = [
        (kind, topic, word)
        for topic, entry in enumerate(codebook.entries)
        for kind, words in enumerate((entry.keywords, entry.related))
        for word in words
    ]
    # The vocabulary's own words need no cleaning.
    key_of = {word: lexicon.keys[named[word]] for *_, word in uses if word in named}
    typed = [word for *_, word in uses if word not in named]
    for word, keys in zip(typed, term_keys(typed, lexicon), strict=True):
        if len(keys) > 2:
            raise InputError(
                f"The keyword {word!r} has more than two words, stop words aside. "
                "Shorten it, or separate its words with commas."
            )
        key_of[word] = " ".join(keys)
    anchor_keys: list[set[str]] = [set() for _ in codebook.entries]
    for kind, topic, word in uses:
        key = key_of[word]
        anchor_keys[topic] |= {key} if kind == 0 else set()
        if (column := named.get(word, column_of.get(lexicon.phrases.get(key, key)))) is not None:
            masks[kind, topic, column] = True
    unclaimed = ~masks.any(axis=(0, 1))
    for pair, key in lexicon.phrases.items():
        if key in column_of and unclaimed[column_of[key]]:
            masks[0, :, column_of[key]] |= [bool(keys & set(pair.split())) for keys in anchor_keys]
    return Keywords(masks[0], masks[1] & ~masks[0])


def keyword_mentions(codebook: Codebook, corpus: Corpus) -> np.ndarray:
    """(answers, codes): whether the answer holds one of the code's keywords."""
    anchors = keywords_in(codebook, corpus.lexicon).anchors
    return (corpus.counts @ csr_array(anchors.T)).astype(bool).toarray()
