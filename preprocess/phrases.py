"""Pairs of words that mostly occur together, counted as one term."""

import numpy as np

from surveytopics.preprocess.tokens import Tokens

_LEAST_COUNT = 5
_LEAST_SHARE = 0.5  # of the occurrences of each of the two words


def find_phrases(tokens: Tokens, joinable: np.ndarray, repeats: np.ndarray) -> list[tuple[str, str]]:
    """Frequent pairs. `joinable[i]` says whether token i and the next may form one."""
    first = np.flatnonzero(joinable)
    pairs, pair_of = np.unique(_pair_codes(tokens, first), return_inverse=True)
    counts = np.bincount(pair_of, repeats[tokens.texts()[first]], len(pairs))
    left, right = np.divmod(pairs, len(tokens.words))
    frequencies = tokens.frequencies(repeats)
    bound = (counts >= _LEAST_COUNT) & (counts >= _LEAST_SHARE * np.maximum(frequencies[left], frequencies[right]))
    return [(tokens.words[a], tokens.words[b]) for a, b in zip(left[bound], right[bound], strict=True) if a != b]


def join_phrases(
    tokens: Tokens, joinable: np.ndarray, phrases: dict[tuple[str, str], str]
) -> tuple[Tokens, np.ndarray]:
    """Replace each pair by its term, from the left. Also returns which of the old tokens begin a pair."""
    number = {word: position for position, word in enumerate(tokens.words)}
    size = len(number)
    present = {number[a] * size + number[b]: term for (a, b), term in phrases.items() if a in number and b in number}
    codes = np.array(sorted(present), dtype=np.int64)
    terms = np.array([number.setdefault(present[code], len(number)) for code in codes.tolist()], dtype=np.int32)

    first = np.flatnonzero(joinable)
    first = first[np.isin(_pair_codes(tokens, first), codes)]
    # In a run of overlapping pairs every second one is taken.
    run_start = np.maximum.accumulate(np.where(np.diff(first, prepend=-2) > 1, first, 0))
    first = first[(first - run_start) % 2 == 0]

    ids = tokens.ids.copy()
    ids[first] = terms[np.searchsorted(codes, _pair_codes(tokens, first))]
    kept = np.ones(len(ids), dtype=bool)
    kept[first + 1] = False
    return Tokens(ids, tokens.starts, list(number)).keep(kept), first


def _pair_codes(tokens: Tokens, first: np.ndarray) -> np.ndarray:
    return tokens.ids[first].astype(np.int64) * len(tokens.words) + tokens.ids[first + 1]
