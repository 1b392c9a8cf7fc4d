"""The words that a public report may not show: those that few respondents typed, and private people's names."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy.sparse import csr_array

from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.report.names import Names, may_be_names, private_names
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS
from surveytopics.preprocess.corpus import count_terms
from surveytopics.preprocess.text.contacts import without_contacts
from surveytopics.preprocess.text.tokens import BREAK, Tokens, as_arrow, normalise, split

LONG_ANSWER = 4  # words; different people do type the same shorter answer


class Words:
    """Judges each word as it was typed, because a common word family can go by a form that few people used."""

    def __init__(self, result: Result) -> None:
        self._result, distinct = result, as_arrow(result.answers.texts).dictionary_encode()
        self._texts, self._text_of_answer = distinct.dictionary, distinct.indices.to_numpy()
        self._tokens = self._split(self._texts)

    def are_common(self, texts: Sequence[str]) -> np.ndarray:
        return np.array([words <= self._common for words in self._words(texts)], bool)

    def are_common_in_topics(self, table: pd.DataFrame) -> np.ndarray:
        """Whether each row's `word` is common, and enough respondents whose main topic is its `topic` used it."""
        corpus, once = self._result.answers.corpus, self._once
        topics = np.concatenate([coding.numbers[coding.main] for coding in self._result.codings])[once]
        users = {topic: self._people_using(corpus.counts, once[topics == topic]) for topic in table["topic"].unique()}
        column = {word: place for place, word in enumerate(corpus.vocabulary)}
        own = [users[topic][column[word]] for topic, word in zip(table["topic"], table["word"], strict=True)]
        return self.are_common(table["word"].tolist()) & (np.array(own) >= FEWEST_RESPONDENTS)

    def without_titled_names(self, text: str) -> str:
        return re.sub(r"\w+", lambda word: "…" if word[0].lower() in self.names.titled else word[0], text)

    def without_rare_names(self, text: str) -> str:
        """For a language model's wording, whose other words need be no respondent's."""
        words = list(dict.fromkeys(re.findall(r"[^\W\d_]{2,}", text.lower())))
        rare = [word for word, common in zip(words, self.are_common(words), strict=True) if not common]
        are_names = may_be_names(rare, self._texts, self._result.answers.corpus.lexicon.cleaning.language)
        hidden = {word for word, is_name in zip(rare, are_names, strict=True) if is_name} | self.names.private
        return re.sub(r"[^\W\d_]+", lambda word: "…" if word[0].lower() in hidden else word[0], text)

    def masked(self, label: str) -> str:
        """With an ellipsis for each rare word."""
        pieces = label.split()
        shown = [piece if common else "…" for piece, common in zip(pieces, self.are_common(pieces), strict=True)]
        return " ".join(shown) if re.search(r"[^…+\s]", "".join(shown)) else "(rare words)"

    @cached_property
    def voices(self) -> np.ndarray:
        """A number for each answer's row. Copies of a long answer share one, since one person may have sent all."""
        forms = self._tokens.joined().dictionary_encode().indices.to_numpy()
        is_long = np.diff(self._tokens.starts) >= LONG_ANSWER
        is_long[list(self._contacts)] = True
        voices, copied = np.arange(len(self._result.respondents.ids)), is_long[self._text_of_answer]
        voices[self._result.answers.rows[copied]] = len(voices) + forms[self._text_of_answer[copied]]
        return voices

    @cached_property
    def names(self) -> Names:
        return private_names(self._texts, self._tokens, self._repeats, self._users, self._result.answers.corpus.lexicon)

    @cached_property
    def _once(self) -> np.ndarray:
        """One answer for each voice."""
        return np.unique(self.voices[self._result.answers.rows], return_index=True)[1]

    @cached_property
    def _repeats(self) -> np.ndarray:
        return np.bincount(self._text_of_answer[self._once], minlength=len(self._texts))

    @cached_property
    def _common(self) -> set[str]:
        typed = zip(self._tokens.words, self._users, strict=True)
        return {word for word, count in typed if count >= FEWEST_RESPONDENTS and word.lower() not in self.names.private}

    @cached_property
    def _users(self) -> np.ndarray:
        """Of each word. A name does not count in an answer whose e-mail address holds it too."""
        tokens = self._tokens
        counted = np.ones(len(tokens.ids), bool)
        for text, contacts in self._contacts.items():
            own = slice(tokens.starts[text], tokens.starts[text + 1])
            counted[own] = [tokens.words[word].lower() not in contacts for word in tokens.ids[own]]
        tokens = tokens.keep(counted)
        counts = count_terms(tokens.ids, tokens.starts, len(tokens.words))
        return self._people_using(counts[self._text_of_answer], self._once)

    def _people_using(self, counts: csr_array, answers: np.ndarray) -> np.ndarray:
        """For each word of (answers, words), how many different people used it in these answers."""
        persons = self._result.respondents.persons[self._result.answers.rows[answers]]
        shape = persons.max(initial=0) + 1, counts.shape[0]
        used = csr_array((np.ones(len(answers)), (persons, answers)), shape) @ counts
        return np.bincount(used.indices, minlength=counts.shape[1])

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
        tokens = split(normalise(as_arrow(texts), self._result.answers.corpus.lexicon.cleaning))
        return tokens.keep(~tokens.among([BREAK, ""]))

    def _words(self, texts: Sequence[str]) -> list[set[str]]:
        """A text with contact details gets a word that nobody typed."""
        tokens, texts = self._split(texts), as_arrow(texts)
        has_contacts = pc.not_equal(texts, without_contacts(texts)).to_pylist()
        return [
            {BREAK} if private else {tokens.words[word] for word in tokens.ids[start:end]}
            for (start, end), private in zip(pairwise(tokens.starts), has_contacts, strict=True)
        ]
