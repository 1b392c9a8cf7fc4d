"""The lexicon of a format 1 folder, whose terms are Snowball stems and pairs of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from surveytopics.preprocess.text.families import stems
from surveytopics.preprocess.text.lexicon import Lexicon
from surveytopics.preprocess.text.phrases import Spans, match_phrases
from surveytopics.preprocess.text.tokens import BREAK, Tokens

# The word lists have these, and those of format 1 did not.
_COUNTED = "completely entirely exactly felt fully hardly necessarily non overly particularly"
_COUNTED += " terribly totally aujourd"


@dataclass(frozen=True)
class StemmedLexicon(Lexicon):
    families: Mapping[str, str] = field(default_factory=dict)  # stems that join another stem's family

    @cached_property
    def roots(self) -> list[str]:
        return list(self.keys)

    def keys_of(self, words: Sequence[str]) -> list[str]:
        lowered = [word.lower() for word in words]
        found = stems(lowered, self.cleaning.language) if self.cleaning.families else lowered
        return [self.families.get(stem, stem) for stem in found]

    def counted(self, words: Tokens) -> np.ndarray:
        return super().counted(words) | words.among(set(_COUNTED.split()) - set(self.cleaning.extra_stop_words))

    def terms(self, words: Tokens, keyed: Tokens, counted: np.ndarray) -> Spans:
        """A pair may have one stop word inside it, and of two that overlap the first is taken."""
        places = np.flatnonzero(counted)
        clauses = (np.cumsum(words.among([BREAK])) + words.texts())[places]
        gaps = np.flatnonzero((np.diff(clauses) > 0) | (np.diff(places) > 2)) + 1
        pairs = match_phrases(Tokens(keyed.ids[places], np.r_[0, gaps, len(places)], keyed.words), self.phrases)
        run_starts = np.maximum.accumulate(np.where(np.diff(pairs.begins, prepend=-2) > 1, pairs.begins, 0))
        taken = (pairs.begins - run_starts) % 2 == 0
        ids = keyed.ids[places]
        ids[pairs.begins[taken]] = len(keyed.words) + pairs.ids[taken]
        places, ids = (np.delete(array, pairs.begins[taken] + 1) for array in (places, ids))
        return Spans(places, places + 1, ids, [*keyed.words, *pairs.keys])

    def longer_terms(self) -> Iterator[tuple[str, int]]:
        return ((pair, self.column_of[key]) for pair, key in self.phrases.items() if key in self.column_of)
