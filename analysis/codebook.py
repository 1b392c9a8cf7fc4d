"""Topics as a small table of labels and keywords, which a researcher can edit and apply to another survey."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Self

import numpy as np
import pandas as pd

from surveytopics.models.anchored.anchors import Keywords
from surveytopics.preprocess import limits
from surveytopics.preprocess.corpus import Lexicon, term_keys
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, find_column, fold, listed, matching_columns
from surveytopics.preprocess.files.formats import read_table
from surveytopics.preprocess.files.spreadsheet import restore_text, write_csv
from surveytopics.preprocess.text.cleaning import Cleaning

OTHER = "other"
UNNAMED = "\0"  # begins the stand-in label of a topic that was found and is still to be named


@dataclass(frozen=True)
class Entry:
    """`keywords` name the topic. `related` words only go with it, and do not count as a mention of it."""

    label: str
    keywords: tuple[str, ...]
    related: tuple[str, ...] = ()


@dataclass(frozen=True)
class Codebook:
    """A complete codebook is applied as it stands. Otherwise further topics and related words are found."""

    entries: tuple[Entry, ...]
    complete: bool = False

    def __post_init__(self) -> None:
        merged: dict[str, Entry] = {}
        for entry in self.entries:
            if not entry.label or not entry.keywords or fold(entry.label) == OTHER:
                raise InputError(
                    f"The codebook's topic {entry.label!r} needs a label besides {OTHER!r}, and at least one keyword."
                )
            known = merged.setdefault(fold(entry.label), Entry(entry.label, ()))
            keywords = tuple(dict.fromkeys(known.keywords + entry.keywords))
            related = tuple(word for word in dict.fromkeys(known.related + entry.related) if word not in keywords)
            merged[fold(entry.label)] = Entry(known.label, keywords, related)
        if not merged:
            raise InputError("The codebook has no topics.")
        limits.refuse_beyond(limits.MAX_TOPICS, len(merged), "topics in the codebook", "Merge some.")
        object.__setattr__(self, "entries", tuple(merged.values()))

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Sequence[str] | str], *, complete: bool = False) -> Self:
        return cls(tuple(Entry(label, _words(words)) for label, words in keywords.items()), complete)

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """Rows with the same label are one topic. A row labelled "other" makes the codebook complete."""
        table = read_table(path)
        names = [find_column(table.columns, name, "codebook column") for name in ("label", "keywords")]
        columns = [
            as_text(table[name]).map(restore_text) for name in [*names, *matching_columns(table.columns, "related")]
        ]
        entries = [Entry(" ".join(label.split()), *map(_words, words)) for label, *words in zip(*columns, strict=True)]
        topics = tuple(entry for entry in entries if fold(entry.label) != OTHER)
        return cls(topics, complete=len(topics) < len(entries))

    def table(self) -> pd.DataFrame:
        entries = [*self.entries, *([Entry(OTHER, ())] if self.complete else [])]
        rows = [(entry.label, ", ".join(entry.keywords), ", ".join(entry.related)) for entry in entries]
        return pd.DataFrame(rows, columns=["label", "keywords", "related"])

    def save(self, path: str | PathLike[str]) -> None:
        write_csv(self.table(), path)

    def rename(self, labels: Mapping[str | int, str]) -> Self:
        """Topics are named by label or by number. Those that end up with one label are merged."""
        new = {self._position(topic): label for topic, label in labels.items()}
        return replace(self, entries=tuple(replace(e, label=new.get(i, e.label)) for i, e in enumerate(self.entries)))

    def merge(self, topics: Iterable[str | int], label: str) -> Self:
        return self.rename(dict.fromkeys(topics, label))

    def split(self, topic: str | int, parts: Mapping[str, Sequence[str] | str]) -> Self:
        """Move keywords into new topics. The old topic keeps the rest, and is dropped if it has no keyword left."""
        position, new = self._position(topic), self.from_keywords(parts).entries
        old, moved = self.entries[position], {word for entry in new for word in entry.keywords}
        rest = Entry(
            old.label, *(tuple(word for word in words if word not in moved) for words in (old.keywords, old.related))
        )
        kept = (rest,) if rest.keywords else ()
        return replace(self, entries=(*self.entries[:position], *kept, *new, *self.entries[position + 1 :]))

    def protected_in(self, cleaning: Cleaning) -> Cleaning:
        """`cleaning`, changed so that it keeps each keyword and reads a keyword of several words as a phrase."""
        words = [word for entry in self.entries for word in entry.keywords + entry.related]
        return replace(
            cleaning,
            keep_words=tuple(dict.fromkeys([*cleaning.keep_words, *(word for word in words if " " not in word)])),
            extra_phrases=tuple(dict.fromkeys([*cleaning.extra_phrases, *(word for word in words if " " in word)])),
        )

    def keywords_in(self, lexicon: Lexicon) -> Keywords:
        """The columns that the keywords stand for. A phrase that no topic names goes with its words' keywords."""
        column_of = {key: column for column, key in enumerate(lexicon.keys)}
        named = {word: column for column, word in enumerate(lexicon.vocabulary)}
        masks = np.zeros((2, len(self.entries), len(column_of)), bool)
        uses = [
            (kind, topic, word)
            for topic, entry in enumerate(self.entries)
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
        anchor_keys: list[set[str]] = [set() for _ in self.entries]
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

    def _position(self, topic: str | int) -> int:
        for position, entry in enumerate(self.entries):
            if topic == position + 1 or (isinstance(topic, str) and fold(topic) == fold(entry.label)):
                return position
        raise InputError(f"The codebook has no topic {topic!r}. It has {listed((e.label for e in self.entries), 50)}.")


def _words(words: Sequence[str] | str) -> tuple[str, ...]:
    listed_words = re.split(r"[,;|\n]", words) if isinstance(words, str) else words
    return tuple(" ".join(word.lower().split()) for word in listed_words if word.strip())
