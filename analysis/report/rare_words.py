"""The words that too few respondents typed for a public report to show them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from surveytopics.analysis.coding import Coding
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS
from surveytopics.preprocess.corpus import count_terms
from surveytopics.preprocess.text.contacts import without_contacts
from surveytopics.preprocess.text.tokens import BREAK, Tokens, as_arrow, normalise, split

LONG_ANSWER = 4  # words; different people do type the same shorter answer


class Words:
    """Judges each word as it was typed, because a common word family can go by a form that few people used."""

    def __init__(self, coding: Coding) -> None:
        self._coding, distinct = coding, as_arrow(coding.answers.texts).dictionary_encode()
        self._texts, self._text_of_answer = distinct.dictionary, distinct.indices.to_numpy()
        self._tokens = self._split(self._texts)

    def are_common(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([words <= self._common for words in self._words(texts)], bool)

    def masked(self, label: str) -> str:
        """With an ellipsis for each rare word."""
        pieces = label.split()
        shown = [piece if common else "…" for piece, common in zip(pieces, self.are_common(pieces), strict=True)]
        return " ".join(shown) if re.search(r"[^…+\s]", "".join(shown)) else "(rare words)"

    @cached_property
    def voices(self) -> np.ndarray:
        """A number for each input row. Copies of one long answer share theirs, since one person may have sent all."""
        forms = self._tokens.joined().dictionary_encode().indices.to_numpy()
        is_long = np.diff(self._tokens.starts) >= LONG_ANSWER
        is_long[list(self._contacts)] = True
        voices, copied = np.arange(len(self._coding.respondents.ids)), is_long[self._text_of_answer]
        voices[self._coding.answers.rows[copied]] = len(voices) + forms[self._text_of_answer[copied]]
        return voices

    @cached_property
    def _common(self) -> set[str]:
        """A name does not count in an answer whose e-mail address holds it too."""
        tokens, first = self._tokens, np.unique(self.voices[self._coding.answers.rows], return_index=True)[1]
        counted = np.ones(len(tokens.ids), bool)
        for text, contacts in self._contacts.items():
            own = slice(tokens.starts[text], tokens.starts[text + 1])
            counted[own] = [tokens.words[word].lower() not in contacts for word in tokens.ids[own]]
        tokens = tokens.keep(counted)
        present = count_terms(tokens.ids, tokens.starts, len(tokens.words)).sign()
        users = np.bincount(self._text_of_answer[first], minlength=len(self._texts)) @ present
        return {word for word, count in zip(tokens.words, users, strict=True) if count >= FEWEST_RESPONDENTS}

    @cached_property
    def _contacts(self) -> dict[int, str]:
        """The letters and digits of the contact details in each distinct text that has any."""
        stripped = without_contacts(self._texts)
        found = {}
        for text in pc.indices_nonzero(pc.not_equal(self._texts, stripped)).to_pylist():
            whole, rest = (Counter(re.findall(r"\w+", each[text].as_py().lower())) for each in (self._texts, stripped))
            found[text] = " ".join(whole - rest)
        return found

    def _split(self, texts: Sequence[str]) -> Tokens:
        tokens = split(normalise(as_arrow(texts), self._coding.answers.corpus.lexicon.cleaning))
        return tokens.keep(~tokens.among([BREAK, ""]))

    def _words(self, texts: Sequence[str]) -> list[set[str]]:
        """A text with contact details gets a word that nobody typed."""
        tokens, texts = self._split(texts), as_arrow(texts)
        has_contacts = pc.not_equal(texts, without_contacts(texts)).to_pylist()
        return [
            {BREAK} if private else {tokens.words[word] for word in tokens.ids[start:end]}
            for (start, end), private in zip(pairwise(tokens.starts), has_contacts, strict=True)
        ]
