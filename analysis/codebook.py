"""The code frame: a small table of codes, which a researcher can edit and apply to another survey."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Self

import pandas as pd

from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, find_column, fold, listed, matching_columns
from surveytopics.preprocess.files.formats import read_table
from surveytopics.preprocess.files.spreadsheet import restore_texts, write_csv
from surveytopics.preprocess.files.writing import write_file

OTHER = "other"
COLUMNS = ("label", "keywords", "related", "net", "description", "id", "vector", "origin")


@dataclass(frozen=True)
class Entry:
    """One code. `keywords` name it. `related` words only go with it, and do not count as a mention of it."""

    label: str
    keywords: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    net: str = ""
    description: str = ""
    id: str = ""  # outlasts any rename; a codebook makes one from the first label
    former: tuple[str, ...] = ()  # earlier labels, and the ids of codes that were merged into this one
    vectors: tuple[str, ...] = ()  # its meaning to an encoder, as text; several after a merge
    origin: str = field(default="", compare=False)  # a stamp, if the machine found the code: see `origins`
    automatic: bool = field(default=False, compare=False, repr=False)  # whether the label is the machine's


@dataclass(frozen=True)
class Codebook:
    """A code frame. A complete one is applied as it stands. Otherwise further topics and related words are found.

    Parameters
    ----------
    entries
        The codes. Those with the same label are merged. `read` and `from_keywords` make them for you.
    complete
        Whether these are all the codes.

    Examples
    --------
    >>> steered = st.MoU(codebook=fit.codebook.merge([1, 2], "Streets")).fit(survey)
    """

    entries: tuple[Entry, ...]
    complete: bool = False

    def __post_init__(self) -> None:
        by_label, nets = dict[str, list[Entry]](), dict[str, str]()
        for entry in self.entries:
            if not entry.label or fold(entry.label) == OTHER:
                raise InputError(f"The codebook's topic {entry.label!r} needs a label besides {OTHER!r}.")
            entry = replace(entry, net=nets.setdefault(fold(entry.net).rstrip("."), entry.net))
            by_label.setdefault(fold(entry.label), []).append(entry)
        if not by_label:
            raise InputError("The codebook has no topics.")
        limits.refuse_beyond(limits.MAX_TOPICS, len(by_label), "topics in the codebook", "Merge some.")
        object.__setattr__(self, "entries", _with_ids([_joined(rows) for rows in by_label.values()]))

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Sequence[str] | str], *, complete: bool = False) -> Self:
        """A codebook from each label's keywords.

        Parameters
        ----------
        keywords
            For each label, a list of keywords or one text with commas.
        complete
            Whether these are all the topics.

        Examples
        --------
        >>> pets = st.Codebook.from_keywords({"Pets": ["dogs", "barking dogs"]})
        """
        return cls(tuple(Entry(label, _words(words)) for label, words in keywords.items()), complete)._within_limit()

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """Read a codebook's file. A row labelled "other", or having no column of keywords, makes it complete.

        Parameters
        ----------
        path
            A table with `label`, and any of `keywords`, `related`, `net`, `description`, `id`, `vector` and `origin`.

        Examples
        --------
        >>> codebook = st.Codebook.read(fit.save("results", report=False) / "codebook.csv")
        """
        table = read_table(path, expected=["label"])
        limits.refuse_beyond(limits.MAX_VOCABULARY, len(table), "rows in the codebook", "Is it the right file?")
        given = [name for name in COLUMNS if name == "label" or matching_columns(table.columns, name)]
        used = {name: find_column(table.columns, name, "codebook column") for name in given}
        if unknown := [name for name in table.columns if name not in used.values()]:
            raise InputError(
                f"The codebook has the columns {listed(unknown)}, which would be ignored. Delete them, or rename them "
                f"as one of: {', '.join(COLUMNS)}."
            )
        cells = pd.DataFrame({name: restore_texts(as_text(table[column])) for name, column in used.items()})
        entries = [_entry(*row) for row in cells.reindex(columns=COLUMNS, fill_value="").itertuples(index=False)]
        topics = tuple(entry for entry in entries if fold(entry.label) != OTHER)
        return cls(topics, complete=len(topics) < len(entries) or "keywords" not in given)._within_limit()

    def _within_limit(self) -> Self:
        """For a user's words. Those that a fit finds are bounded by the vocabulary."""
        words = {word for entry in self.entries for word in entry.keywords + entry.related}
        limits.refuse_beyond(
            limits.MAX_VOCABULARY, len(words), "distinct words in the codebook", "Delete the rare ones."
        )
        return self

    @property
    def labels(self) -> list[str]:
        """The codes' labels, in order."""
        return [entry.label for entry in self.entries]

    @property
    def nets(self) -> dict[str, list[int]]:
        """Each net's label, with the positions of its codes."""
        nets: dict[str, list[int]] = {}
        for position, entry in enumerate(self.entries):
            if entry.net:
                nets.setdefault(entry.net, []).append(position)
        return nets

    def table(self) -> pd.DataFrame:
        """The rows of the codebook's file. `id` also holds, after `|`, the names that a code had before.

        Examples
        --------
        >>> table = fit.codebook.table()
        """
        entries = [*self.entries, Entry(OTHER)] if self.complete else self.entries
        rows = [
            (
                e.label,
                ", ".join(e.keywords),
                ", ".join(e.related),
                e.net,
                e.description,
                "|".join((e.id, *e.former)),
                " ".join(e.vectors),
                e.origin,
            )
            for e in entries
        ]
        return pd.DataFrame(rows, columns=list(COLUMNS))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the codebook as CSV.

        Parameters
        ----------
        path
            The file to write. One that exists is replaced only if `save` wrote it, and nobody has changed it.

        Examples
        --------
        >>> fit.codebook.save("codebook.csv")
        """
        write_file(Path(path), partial(write_csv, self.table()), "codebook")

    def rename(self, labels: Mapping[str | int, str]) -> Self:
        """The codebook with other labels. Topics that end up with one label are merged.

        Parameters
        ----------
        labels
            For each topic, named as in `position`, its new label.

        Examples
        --------
        >>> renamed = fit.codebook.rename({"water": "Drinking water"})
        """
        entries = list(self.entries)
        for topic, label in labels.items():
            old = self.entries[position := self.position(topic)]
            # People's codes follow ids and former names, so no two codes may share one.
            taken = {name for entry in entries for name in (entry.id, *entry.former)}
            former = old.former if _as_id(old.label) in taken else (*old.former, _as_id(old.label))
            entries[position] = replace(old, label=label, former=former, automatic=False)
        return replace(self, entries=tuple(entries))

    def merge(self, topics: Iterable[str | int], label: str) -> Self:
        """The codebook with several topics as one.

        Parameters
        ----------
        topics, label
            The topics, named as in `position`, and the label of their union.

        Examples
        --------
        >>> merged = fit.codebook.merge(["traffic", "potholes"], "Roads")
        """
        return self.rename(dict.fromkeys(topics, label))

    def split(self, topic: str | int, parts: Mapping[str, Sequence[str] | str]) -> Self:
        """Move keywords into new topics. The old topic keeps the rest, and is dropped if it has no keyword left.

        Parameters
        ----------
        topic, parts
            The topic, named as in `position`, and each new topic's label and keywords.

        Examples
        --------
        >>> finer = fit.codebook.split("water", {"Pipes": ["pipes"]})
        """
        old = self.entries[position := self.position(topic)]
        new = [Entry(label, _words(words), net=old.net, id=old.id) for label, words in parts.items()]
        moved = {word for entry in new for word in entry.keywords}
        keywords, related = (tuple(w for w in words if w not in moved) for words in (old.keywords, old.related))
        kept = [replace(old, keywords=keywords, related=related)] if keywords else []
        return replace(self, entries=(*self.entries[:position], *kept, *new, *self.entries[position + 1 :]))

    def position(self, topic: str | int) -> int:
        """Where a topic stands among `entries`.

        Parameters
        ----------
        topic
            Its number from 1, its label, its id, an earlier label, or a keyword that only it has.

        Examples
        --------
        >>> fit.codebook.position(1)
        0
        """
        name, numbers = fold(topic), [[str(position + 1)] for position in range(len(self.entries))]
        labels, ids = [[e.label] for e in self.entries], [[e.id] for e in self.entries]
        former, keywords = [e.former for e in self.entries], [e.keywords for e in self.entries]
        for names in (labels, ids, former, numbers, keywords) if isinstance(topic, str) else (numbers,):
            found = [position for position, own in enumerate(names) if name in map(fold, own)]
            if len(found) == 1:
                return found[0]
        known = (f"{number} {label}" for number, label in enumerate(self.labels, 1))
        raise InputError(f"There is no topic {topic!r}. The topics are {listed(known, 50)}.")


def _entry(
    label: str, keywords: str, related: str, net: str, description: str, ids: str, vectors: str, origin: str
) -> Entry:
    id, *former = (name.strip() for name in ids.split("|"))
    label, net = " ".join(label.split()), " ".join(net.split())
    return Entry(
        label,
        _words(keywords),
        _words(related),
        net,
        description.strip(),
        id,
        tuple(former),
        tuple(vectors.split()),
        origin.strip(),
    )


def _joined(rows: Sequence[Entry]) -> Entry:
    """One code from the rows that have its label."""
    keywords = dict.fromkeys(word for row in rows for word in row.keywords)
    id, *former = _distinct([*(row.id for row in rows), *(name for row in rows for name in row.former)]) or ("",)
    return Entry(
        rows[0].label,
        tuple(keywords),
        _distinct(word for row in rows for word in row.related if word not in keywords),
        next((row.net for row in rows if row.net), ""),
        "; ".join(_distinct(row.description for row in rows)),
        id,
        tuple(former),
        _distinct(vector for row in rows for vector in row.vectors),
        next((row.origin for row in rows if row.origin), ""),
        rows[-1].automatic,
    )


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))


def _with_ids(entries: list[Entry]) -> tuple[Entry, ...]:
    """Rows that share an id are the parts of a code that was split. None is the old code, so all get new ids."""
    given = [entry.id for entry in entries]
    taken = {name for entry in entries for name in (entry.id, *entry.former)}
    for position, entry in enumerate(entries):
        if not entry.id or given.count(entry.id) > 1:
            names = (_as_id(entry.label if number == 1 else f"{entry.label} {number}") for number in count(1))
            entries[position] = replace(entry, id=next(name for name in names if name not in taken), former=())
            taken.add(entries[position].id)
    return tuple(entries)


def _as_id(label: str) -> str:
    return fold(label).replace("|", "/")


def _words(words: Sequence[str] | str) -> tuple[str, ...]:
    listed_words = re.split(r"[,;|\n]", words) if isinstance(words, str) else words
    return tuple(" ".join(word.lower().split()) for word in listed_words if word.strip())
