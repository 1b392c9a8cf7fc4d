"""Cleaning drops "yes", numbers and stop words. Where they are what the question asks for, it must not."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.languages import word_list
from surveytopics.preprocess.text.lexicon import Lexicon
from surveytopics.preprocess.text.tokens import BREAK, Tokens, find_missing_codes

_YES_SHARE = 0.05
_NUMBER_SHARE = 1 / 3
_ONE_NUMBER = r"^\D{0,20}\d+([.,]\d+)*([^\d.)]\D{0,20}|\W*)$"  # but not the "1." that opens a list
_ITEM_SHARE, _FEWEST_PEOPLE = 0.02, 5


def with_yes_and_no(cleaning: Cleaning, texts: pa.Array, repeats: np.ndarray) -> Cleaning:
    """If many answer "yes", then "yes" and "no" are answers of their own."""
    for pair in word_list("yes_no", cleaning.language) if cleaning.nothing else ():
        yes, no = pair.split("/")
        if repeats[_matching(texts, rf"(?i)^\s*{yes}\s*($|[.,!])")].sum() > _YES_SHARE * repeats.sum():
            return with_keywords(cleaning, [yes, no, *word_list("nothing_word", cleaning.language)])
    return cleaning


def with_numbers(cleaning: Cleaning, texts: pa.Array, repeats: np.ndarray) -> Cleaning:
    """If many answer with a number, then numbers are words."""
    numbers = np.flatnonzero(_matching(texts, _ONE_NUMBER) & cleaning.nothing)
    is_missing = find_missing_codes(texts.take(numbers))
    answered = repeats[pc.utf8_length(texts).to_numpy() > 0].sum() - repeats[numbers[is_missing]].sum()
    if repeats[numbers[~is_missing]].sum() > max(_NUMBER_SHARE * answered, _FEWEST_PEOPLE):
        return replace(cleaning, remove_numbers=False, parse_numbers=True)
    return cleaning


def with_listed_words(lexicon: Lexicon, typed: Tokens, repeats: np.ndarray) -> Lexicon:
    """A dropped word that mostly stands alone, as a whole answer or in a list, is a name such as "Next"."""
    sizes, count = np.diff(typed.starts), len(typed.words)
    is_break, is_first = typed.among([BREAK, ""]), np.zeros(len(typed.ids) + 1, bool)
    is_first[typed.starts] = True
    is_alone = (is_first[:-1] | np.roll(is_break, 1)) & (is_first[1:] | np.roll(is_break, -1)) & ~is_break
    alone = np.bincount(typed.ids[is_alone], np.repeat(repeats, sizes)[is_alone], count)
    least = np.maximum(typed.frequencies(repeats) / 2, max(_FEWEST_PEOPLE, _ITEM_SHARE * repeats[sizes > 0].sum()))
    whole = np.unique(typed.ids[typed.starts[:-1][sizes == 1]])
    # A form of the user's keyword counts already, and would be its rival as a keyword of its own.
    whole = np.setdiff1d(whole, typed.ids[lexicon.counted(typed)])
    words = [typed.words[word] for word in whole[alone[whole] >= least[whole]]]
    cleaning = lexicon.cleaning
    dropped = [word for word in words if word not in cleaning.extra_stop_words]
    return replace(lexicon, cleaning=with_keywords(cleaning, dropped)) if dropped and cleaning.nothing else lexicon


def with_keywords(cleaning: Cleaning, words: list[str]) -> Cleaning:
    return replace(cleaning, keywords=tuple(dict.fromkeys([*cleaning.keywords, *words])))


def _matching(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)
