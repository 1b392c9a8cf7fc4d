"""Negation: "not very safe" is a term of its own, and no use of "safe"."""

from collections.abc import Sequence

import numpy as np

from surveytopics.preprocess.text.languages import word_list
from surveytopics.preprocess.text.tokens import Tokens

NOT = "¬"  # begins the key of a negated term
_MOST_BETWEEN = 4
_NEGATOR_LAST = ("ja", "tr")


def find_negations(words: Tokens, in_term: np.ndarray, language: str) -> tuple[np.ndarray, np.ndarray]:
    """The position of each negator that bears on a term, and of that term's nearest token."""
    step = -1 if language in _NEGATOR_LAST else 1
    negators = np.flatnonzero(words.among(word_list("negators", language)) & ~in_term)
    text = np.searchsorted(words.starts, negators, side="right") - 1
    first, last = words.starts[text], words.starts[text + 1] - 1
    passed = words.among(word_list("within_negation", language) | word_list("articles", language)) & ~in_term
    targets = np.clip(negators + step, first, last)
    for _ in range(_MOST_BETWEEN):
        targets = np.clip(targets + step * passed[targets], first, last)
    return negators[in_term[targets]], targets[in_term[targets]]


def without_negator(words: Sequence[str], language: str) -> Sequence[str]:
    """What a keyword such as "not very safe" denies. Any other keyword is returned as it is."""
    step = -1 if language in _NEGATOR_LAST else 1
    first, *rest = words[::step]
    passed = word_list("within_negation", language) | word_list("articles", language)
    for position, word in enumerate(rest[: _MOST_BETWEEN + 1]):
        if word not in passed:
            return rest[position:][::step] if first in word_list("negators", language) else words
    return words
