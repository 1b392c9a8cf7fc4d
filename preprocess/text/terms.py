"""From words to terms: single words, phrases, and either of them negated."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from surveytopics.preprocess.text.negation import NOT, find_negations
from surveytopics.preprocess.text.phrases import Spans, match_phrases
from surveytopics.preprocess.text.tokens import Tokens


def find_terms(keyed: Tokens, counted: np.ndarray, phrases: Mapping[str, str]) -> tuple[Spans, np.ndarray]:
    """The phrases, and the `counted` words outside them, in order. Also returns which tokens lie in a term."""
    found = match_phrases(keyed, phrases)
    depth = np.zeros(len(counted) + 1, np.int32)
    depth[found.begins] += 1
    depth[found.ends] -= 1
    covered = np.cumsum(depth, dtype=np.int32)[:-1] > 0
    opens = counted & ~covered
    opens[found.begins] = True
    begins = np.flatnonzero(opens)

    number = {key: position for position, key in enumerate(keyed.words)}
    phrase_ids = np.array([number.setdefault(key, len(number)) for key in found.keys], dtype=np.int32)
    ends, ids, is_phrase = begins + 1, keyed.ids[begins], np.searchsorted(begins, found.begins)
    ends[is_phrase], ids[is_phrase] = found.ends, phrase_ids[found.ids]
    return Spans(begins, ends, ids, list(number)), counted | covered


def negate(terms: Spans, words: Tokens, in_term: np.ndarray, language: str) -> Spans:
    """Give each negated term a key of its own, and stretch it to its negator."""
    negators, targets = find_negations(words, in_term, language)
    negated = np.searchsorted(terms.begins, targets, side="right") - 1
    denied, position = np.unique(terms.ids[negated], return_inverse=True)
    begins, ends, ids = terms.begins.copy(), terms.ends.copy(), terms.ids.copy()
    begins[negated], ends[negated] = np.minimum(begins[negated], negators), np.maximum(ends[negated], negators + 1)
    ids[negated] = len(terms.keys) + position
    return Spans(begins, ends, ids, [*terms.keys, *(NOT + terms.keys[term] for term in denied)])


def commonest_wordings(terms: Spans, words: Tokens, repeats: np.ndarray) -> dict[str, str]:
    """How each term was most often written."""
    times, lengths = np.repeat(repeats, np.diff(words.starts))[terms.begins], terms.ends - terms.begins
    single = lengths == 1
    # A word on its own always stands for the same term, so single words are counted without being spelled out.
    term_of = np.zeros(len(words.words), int)
    term_of[words.ids[terms.begins[single]]] = terms.ids[single]
    uses = np.bincount(words.ids[terms.begins[single]], times[single], len(words.words))
    singles = pd.DataFrame({"term": term_of, "wording": words.words, "n": uses})[uses > 0]

    starts = np.concatenate([[0], np.cumsum(lengths[~single])])
    positions = np.arange(starts[-1]) + np.repeat(terms.begins[~single] - starts[:-1], lengths[~single])
    wordings = Tokens(words.ids[positions], starts, words.words).joined().to_pandas()
    longer = pd.DataFrame({"term": terms.ids[~single], "wording": wordings, "n": times[~single]})
    table = pd.concat([singles, longer.groupby(["term", "wording"], as_index=False)["n"].sum()])
    table = table.assign(shortness=[-len(wording) for wording in table["wording"].tolist()])
    table = table.sort_values(["n", "shortness", "wording"])
    return {
        terms.keys[term]: wording
        for term, wording in zip(table["term"].tolist(), table["wording"].tolist(), strict=True)
    }
