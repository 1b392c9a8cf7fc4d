"""The code frame: a small table of codes, which a researcher can edit and apply to another survey."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Self

import pandas as pd

from surveytopics.analysis.codebook.entry import ANY_ANSWER, OTHER, Entry, distinct, renamed, words_in
from surveytopics.analysis.codebook.rows import as_rows, read_rows
from surveytopics.analysis.codebook.tidying import tidied, wholes_first
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import fold, listed
from surveytopics.preprocess.files.spreadsheet import write_csv
from surveytopics.preprocess.files.writing import write_file

__all__ = ["OTHER", "Codebook", "Entry", "renamed"]


@dataclass(frozen=True)
class Codebook:
    """A code frame. A complete one is applied as it stands. Otherwise further topics and related words are found.

    Parameters
    ----------
    entries
        The codes. Those with the same label are merged. `read` and `from_keywords` make them for you.
    complete
        Whether these are all the codes.
    uncounted
        Codes that are applied but stand in no table, such as one that was divided into parts.

    Examples
    --------
    >>> steered = st.MoU(codebook=fit.codebook.merge([1, 2], "Streets")).fit(survey)
    """

    entries: tuple[Entry, ...]
    complete: bool = False
    uncounted: tuple[Entry, ...] = ()

    def __post_init__(self) -> None:
        entries, uncounted = tidied(self.entries, self.uncounted)
        object.__setattr__(self, "entries", entries)
        object.__setattr__(self, "uncounted", uncounted)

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
        return cls(tuple(Entry(label, words_in(words)) for label, words in keywords.items()), complete)._within_limit()

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """Read a codebook's file. A row labelled "other", or having no column of keywords, makes it complete.

        Parameters
        ----------
        path
            A table with `label`, and any of `keywords`, `related`, `net`, `description`, `id`, `vector` and `origin`.
            Derived codes have `within`, and perhaps `tone`, `likeness` and `counted`. Renamed ones have `read_as`.
            Codes that are reported together share a `joint`.

        Examples
        --------
        >>> codebook = st.Codebook.read(fit.save("results", report=False) / "codebook.csv")
        """
        return cls(*read_rows(path))._within_limit()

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

    @property
    def joints(self) -> list[list[int]]:
        """The positions of each group of codes that share a `joint`, with the code that it is named after first."""
        joints: dict[str, list[int]] = {}
        for position, entry in sorted(enumerate(self.entries), key=lambda own: own[1].id != own[1].joint):
            joints.setdefault(entry.joint, []).append(position)
        return [group for name, group in joints.items() if name and len(group) > 1]

    @property
    def is_derived(self) -> bool:
        """Whether any code is applied after the coder, or is not counted."""
        return bool(self.uncounted) or any(entry.within for entry in self.entries)

    @property
    def flat(self) -> Self:
        """With the uncounted codes after the others, as people's sheets may name them."""
        return replace(self, entries=self.entries + self.uncounted, uncounted=()) if self.uncounted else self

    @property
    def underlying(self) -> Self:
        """The codes that the coder applies. Adding, dividing or merging derived codes leaves these as they are."""
        if not self.is_derived:
            return self
        if not (entries := tuple(entry for entry in self.flat.entries if not entry.within)):
            raise InputError("Every code of the codebook has a `within`. The coder needs at least one without.")
        return replace(self, entries=entries, uncounted=())

    @property
    def families(self) -> list[tuple[Entry, ...]]:
        """The derived codes, each after its wholes. The parts that share a whole's answers come together."""
        entries = {entry.id: entry for entry in self.flat.entries}
        families: dict[object, list[Entry]] = {}
        for entry in entries.values():
            if entry.within:
                families.setdefault(frozenset(entry.wholes) or entry.id, []).append(entry)
        order = wholes_first(entries.values())
        return sorted(map(tuple, families.values()), key=lambda family: order.index(family[0].id))

    def table(self) -> pd.DataFrame:
        """The rows of the codebook's file. `id` also holds, after `|`, the names that a code had before.

        Examples
        --------
        >>> table = fit.codebook.table()
        """
        return as_rows(self.entries, self.complete, self.uncounted)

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
            entries[position] = renamed(old, label, [*entries, *self.uncounted])
        return replace(self, entries=tuple(entries))

    def merge(self, topics: Iterable[str | int], label: str, net: str | None = None) -> Self:
        """The codebook with several topics as one.

        Parameters
        ----------
        topics, label
            The topics, named as in `position`, and the label of their union.
        net
            The net of the union. By default it has one only if all the topics were in it.

        Examples
        --------
        >>> merged = fit.codebook.merge(["traffic", "potholes"], "Roads")
        """
        parts = [self.entries[position] for position in sorted(set(map(self.position, topics)))]
        if net is None:
            net = parts[0].net if len({part.net for part in parts}) == 1 else ""
        if any(part.within or any(part.id in e.within for e in self.flat.entries) for part in parts):
            quotes = distinct(quote for part in parts for quote in part.quotes)
            return self.derive([part.label for part in parts], [Entry(label, net=net, quotes=quotes)])
        netted = replace(self, entries=tuple(replace(e, net=net) if e in parts else e for e in self.entries))
        return netted.rename(dict.fromkeys((part.label for part in parts), label))

    def derive(self, topics: Iterable[str | int], codes: Sequence[Entry]) -> Self:
        """The codebook with new codes that take the place of some topics, and share exactly their answers.

        Parameters
        ----------
        topics
            The topics, named as in `position`. They become `uncounted`. With none, each new code holds the answers
            that have the words of one of its keywords.
        codes
            The new codes. An answer goes to the one whose keywords or tones it has, or else that it is most like.

        Examples
        --------
        >>> parts = [st.Entry("Taste", ("taste", "smell")), st.Entry("Pipes", ("pipes", "pressure"))]
        >>> finer = fit.codebook.derive(["water"], parts)
        """
        places = sorted(set(map(self.position, topics)))
        wholes, kept = [self.entries[p] for p in places], [e for p, e in enumerate(self.entries) if p not in places]
        within, place = tuple(whole.id for whole in wholes) or (ANY_ANSWER,), places[0] if places else len(kept)
        new = [replace(code, within=within) for code in codes]
        uncounted = (*self.uncounted, *(replace(whole, net="") for whole in wholes))
        return replace(self, entries=(*kept[:place], *new, *kept[place:]), uncounted=uncounted)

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
        if old.within:
            raise InputError(f"The topic {old.label!r} is derived, so its keywords cannot be moved. Use `derive`.")
        new = [Entry(label, words_in(words), net=old.net, id=old.id) for label, words in parts.items()]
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
