"""Pairs of words that mostly occur together, counted as one term."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from surveytopics.preprocess.text.tokens import Tokens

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


def open_compounds(keyed: Tokens, words: Tokens, joinable: np.ndarray, repeats: np.ndarray) -> dict[str, str]:
    """Pairs that other answers write as one word ("play ground"), with that word's key."""
    key_of_word = np.zeros(len(words.words), dtype=int)
    key_of_word[words.ids] = keyed.ids
    number = {word: position for position, word in enumerate(words.words)}
    first = np.flatnonzero(joinable)
    seen = np.sort(words.ids[first].astype(np.int64) * len(number) + words.ids[first + 1])
    compounds = {}
    for word in (word for word, count in words.word_counts(repeats).items() if count >= 2):
        for cut in range(3, len(word) - 2):
            left, right = number.get(word[:cut]), number.get(word[cut:])
            if left is not None and right is not None:
                code = left * len(number) + right
                if seen[np.searchsorted(seen, code) :][:1].tolist() == [code]:
                    a, b, whole = (keyed.words[key_of_word[position]] for position in (left, right, number[word]))
                    compounds[f"{a} {b}"] = whole
    return compounds


def phrase_names(
    keyed: Tokens, first: np.ndarray, spelled: Tokens, places: np.ndarray, pairs: Mapping[tuple[str, str], str]
) -> dict[str, str]:
    """The commonest wording of each phrase, with any stop word inside it."""
    begins, ends = places[first], places[first + 1]
    between = np.where(ends - begins == 2, spelled.ids[begins + 1], -1)
    uses = np.column_stack([keyed.ids[first], keyed.ids[first + 1], spelled.ids[begins], between, spelled.ids[ends]])
    wordings: dict[str, Counter[str]] = defaultdict(Counter)
    for (a, b, *ids), count in zip(*np.unique(uses, axis=0, return_counts=True), strict=True):
        wordings[pairs[keyed.words[a], keyed.words[b]]][" ".join(spelled.words[i] for i in ids if i >= 0)] += count
    return {key: min(counts, key=lambda wording: (-counts[wording], wording)) for key, counts in wordings.items()}


def _pair_codes(tokens: Tokens, first: np.ndarray) -> np.ndarray:
    return tokens.ids[first].astype(np.int64) * len(tokens.words) + tokens.ids[first + 1]
