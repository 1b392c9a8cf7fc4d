"""What a codebook's keywords stand for among the terms of a corpus."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.codebook import Codebook
from surveytopics.models.anchored.anchors import Keywords
from surveytopics.preprocess.corpus import OOV, Corpus, Lexicon
from surveytopics.preprocess.text.adapting import with_keywords
from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.languages import UNSPACED, word_list
from surveytopics.preprocess.text.negation import NOT


def protected_in(codebook: Codebook, cleaning: Cleaning) -> Cleaning:
    """`cleaning`, changed so that it reads each keyword and related word as one term, and never drops it."""
    return with_keywords(cleaning, [word for word in _all_words(codebook) if word != OOV])


def keywords_in(codebook: Codebook, lexicon: Lexicon) -> Keywords:
    """The columns that the keywords stand for. A phrase that no topic names goes with the keywords inside it."""
    key_of, column_of = _keys(codebook, lexicon), lexicon.column_of
    anchors, related = np.zeros((2, len(codebook.entries), len(lexicon.keys)), bool)
    topics_of: dict[str, list[int]] = {}
    for topic, entry in enumerate(codebook.entries):
        for mask, words in ((anchors, entry.keywords), (related, entry.related)):
            mask[topic, [column_of[key_of[word]] for word in words if key_of[word] in column_of]] = True
        for word in entry.keywords:
            topics_of.setdefault(key_of[word], []).append(topic)
    named, keys = (anchors | related).any(axis=0), {_spelling(key, lexicon.cleaning): key for key in topics_of}
    for phrase, column in lexicon.longer_terms():
        if not named[column]:
            for key in _keys_within(phrase, keys, lexicon.cleaning):
                anchors[topics_of[key], column] = True
    return Keywords(anchors, related & ~anchors)


def keyword_mentions(codebook: Codebook, corpus: Corpus) -> np.ndarray:
    """(answers, codes): whether the answer holds one of the code's keywords."""
    anchors = keywords_in(codebook, corpus.lexicon).anchors
    return (corpus.counts @ csr_array(anchors.T)).astype(bool).toarray()


def absent_keywords(codebook: Codebook, corpus: Corpus) -> list[str]:
    """The keywords that no answer holds, either alone or within a phrase."""
    lexicon, used = corpus.lexicon, np.bincount(corpus.terms, minlength=len(corpus.vocabulary)) > 0
    key_of = _keys(codebook, lexicon)
    keywords = dict.fromkeys(word for entry in codebook.entries for word in entry.keywords)
    unused = {key_of[word] for word in keywords} - {lexicon.keys[column] for column in np.flatnonzero(used).tolist()}
    keys = {_spelling(key, lexicon.cleaning): key for key in unused}
    for phrase, column in lexicon.longer_terms():
        if unused and used[column]:
            unused -= _keys_within(phrase, keys, lexicon.cleaning)
    return [word for word in keywords if key_of[word] in unused]


def _all_words(codebook: Codebook) -> Iterable[str]:
    return dict.fromkeys(word for entry in codebook.underlying.entries for word in entry.keywords + entry.related)


def _keys(codebook: Codebook, lexicon: Lexicon) -> dict[str, str]:
    """Each word's key, which is empty if it does not make exactly one term."""
    shown = dict(zip(lexicon.vocabulary, lexicon.keys, strict=True))
    typed = [word for word in _all_words(codebook) if word not in shown]
    found = zip(typed, lexicon.term_keys(typed), strict=True)
    return shown | {word: keys[0] if len(keys) == 1 else "" for word, keys in found}


def _keys_within(phrase: str, keys: Mapping[str, str], cleaning: Cleaning) -> set[str]:
    """The keys that are part of `phrase` but of no longer key in it, and that are negated exactly if it is.

    `keys` gives each key by its spelling.
    """
    sign, negators = NOT if phrase.startswith(NOT) else "", word_list("negators", cleaning.language)
    parts = phrase.removeprefix(NOT).split()
    if cleaning.language in UNSPACED:
        # A segmenter's word can hold a keyword, as the Chinese for "very crowded" does.
        parts = re.findall(r"[!-~]+|\S", phrase.removeprefix(NOT))
    found, reached = set(), 0
    for begin in range(len(parts)):
        denied = cleaning.negates and begin > 0 and parts[begin - 1] in negators
        for end in range(len(parts), max(begin, reached), -1):
            if key := keys.get(_spelling((NOT if denied else sign) + " ".join(parts[begin:end]), cleaning)):
                found.add(key)
                reached = end
                break
    return found


def _spelling(key: str, cleaning: Cleaning) -> str:
    return key.replace(" ", "") if cleaning.language in UNSPACED else key
