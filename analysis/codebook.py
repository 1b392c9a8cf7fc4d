"""The code frame: a small table of codes, which a researcher can edit and apply to another survey."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, Self

import pandas as pd

from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import as_text, find_column, fold, listed, matching_columns
from surveytopics.preprocess.files.formats import read_table
from surveytopics.preprocess.files.spreadsheet import restore_texts, write_csv
from surveytopics.preprocess.files.writing import write_file

OTHER = "other"
COLUMNS = ("label", "keywords", "related", "net", "description", "id", "vector", "origin")
FURTHER_COLUMNS = ("read_as", "within", "tone", "likeness", "counted", "quotes")  # written only if a code uses them
ANY_ANSWER = "*"  # as a code's `within`
TONES = ("positive", "negative", "mixed", "neutral")


@dataclass(frozen=True)
class Entry:
    """One code of a `Codebook`.

    Parameters
    ----------
    label, net, description
        Its name, the net that it is in, and what belongs in it.
    keywords, related
        Words that name it, and words that only go with it and do not count as a mention of it.
    id, former
        A name that outlasts any rename, made from the first label, and its earlier labels and merged codes' ids.
    vectors
        Its meaning to an encoder, as text. There are several after a merge.
    origin, automatic
        A stamp if the machine found the code, and whether the label is the machine's.
    read_as
        Its label before any rename. Coders go on reading that one, so a rename changes no number.
    within
        The ids of the codes whose answers it takes or shares, or "*" for any answer. `Codebook.derive` sets it. Such
        a code is derived: it is applied after the coder, and changes no other code.
    tones
        The tones of the mentions that a part takes.
    likeness
        An added code also holds the answers that have a clause with at least this cosine to its meaning.
    quotes
        Fingerprints of the answers that the report quotes, as the review page writes them.

    Examples
    --------
    >>> added = fit.codebook.derive([], [st.Entry("Dogs", keywords=("dog", "barking"))])
    """

    label: str
    keywords: tuple[str, ...] = ()
    related: tuple[str, ...] = ()
    net: str = ""
    description: str = ""
    id: str = ""
    former: tuple[str, ...] = ()
    vectors: tuple[str, ...] = ()
    origin: str = field(default="", compare=False)
    automatic: bool = field(default=False, compare=False, repr=False)
    read_as: str = ""
    within: tuple[str, ...] = ()
    tones: tuple[str, ...] = ()
    likeness: float | None = None
    quotes: tuple[str, ...] = ()

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """From `asdict` by way of JSON."""
        tuples = {name: tuple(value) for name, value in record.items() if isinstance(value, list)}
        fields: dict[str, Any] = {**record, **tuples}
        return cls(**fields)

    @property
    def wholes(self) -> tuple[str, ...]:
        return tuple(id for id in self.within if id != ANY_ANSWER)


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
        by_label, nets = dict[str, list[Entry]](), dict[str, str]()
        for entry in self.entries:
            if not entry.label or fold(entry.label) == OTHER:
                raise InputError(f"The codebook's topic {entry.label!r} needs a label besides {OTHER!r}.")
            entry = replace(entry, net=nets.setdefault(fold(entry.net).rstrip("."), entry.net))
            by_label.setdefault(fold(entry.label), []).append(entry)
        if not by_label:
            raise InputError("The codebook has no topics.")
        limits.refuse_beyond(limits.MAX_TOPICS, len(by_label), "topics in the codebook", "Merge some.")
        counted = [_joined(rows) for rows in by_label.values()]
        entries = _with_wholes(_with_ids([*counted, *_named_apart(self.uncounted, set(by_label))]))
        object.__setattr__(self, "entries", entries[: len(counted)])
        object.__setattr__(self, "uncounted", entries[len(counted) :])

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
            Derived codes have `within`, and perhaps `tone`, `likeness` and `counted`. Renamed ones have `read_as`.

        Examples
        --------
        >>> codebook = st.Codebook.read(fit.save("results", report=False) / "codebook.csv")
        """
        table = read_table(path, expected=["label"])
        limits.refuse_beyond(limits.MAX_VOCABULARY, len(table), "rows in the codebook", "Is it the right file?")
        known = [*COLUMNS, *FURTHER_COLUMNS]
        given = [name for name in known if name == "label" or matching_columns(table.columns, name)]
        used = {name: find_column(table.columns, name, "codebook column") for name in given}
        if unknown := [name for name in table.columns if name not in used.values()]:
            raise InputError(
                f"The codebook has the columns {listed(unknown)}, which would be ignored. Delete them, or rename them "
                f"as one of: {', '.join(known)}."
            )
        cells = pd.DataFrame({name: restore_texts(as_text(table[column])) for name, column in used.items()})
        rows = cells.reindex(columns=known, fill_value="").to_dict("records")
        topics = [row for row in rows if fold(row["label"]) != OTHER]
        counted, uncounted = (tuple(_entry(row) for row in topics if _is_counted(row) == own) for own in (True, False))
        return cls(counted, len(topics) < len(rows) or "keywords" not in given, uncounted)._within_limit()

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
        order = _wholes_first(entries.values())
        return sorted(map(tuple, families.values()), key=lambda family: order.index(family[0].id))

    def table(self) -> pd.DataFrame:
        """The rows of the codebook's file. `id` also holds, after `|`, the names that a code had before.

        Examples
        --------
        >>> table = fit.codebook.table()
        """
        entries = [*self.entries, *self.uncounted, *[Entry(OTHER)] * self.complete]
        table = pd.DataFrame([_row(entry, entry not in self.uncounted) for entry in entries])
        return table[[*COLUMNS, *(name for name in FURTHER_COLUMNS if (table[name] != "").any())]]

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
            quotes = _distinct(quote for part in parts for quote in part.quotes)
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


def _entry(row: Mapping[Any, str]) -> Entry:
    id, *former = (name.strip() for name in row["id"].split("|"))
    label = " ".join(row["label"].split())
    if unknown := set(tones := _words(row["tone"])) - set(TONES):
        raise InputError(f"The tone of {label!r} is {listed(sorted(unknown))}, but must be among: {', '.join(TONES)}.")
    return Entry(
        label,
        _words(row["keywords"]),
        _words(row["related"]),
        " ".join(row["net"].split()),
        row["description"].strip(),
        id,
        tuple(former),
        tuple(row["vector"].split()),
        row["origin"].strip(),
        read_as=" ".join(row["read_as"].split()),
        within=_distinct(name.strip() for name in row["within"].split("|")),
        tones=tones,
        likeness=_likeness(row["likeness"].strip(), label),
        quotes=tuple(row["quotes"].split()),
    )


def _row(entry: Entry, is_counted: bool) -> dict[str, str]:
    return {
        "label": entry.label,
        "keywords": ", ".join(entry.keywords),
        "related": ", ".join(entry.related),
        "net": entry.net,
        "description": entry.description,
        "id": "|".join((entry.id, *entry.former)),
        "vector": " ".join(entry.vectors),
        "origin": entry.origin,
        "read_as": entry.read_as,
        "within": "|".join(entry.within),
        "tone": ", ".join(entry.tones),
        "likeness": "" if entry.likeness is None else str(entry.likeness),
        "counted": "" if is_counted else "no",
        "quotes": " ".join(entry.quotes),
    }


def _is_counted(row: Mapping[Any, str]) -> bool:
    if (cell := fold(row["counted"])) not in ("", "yes", "no"):
        raise InputError(f"The cell `counted` of {row['label']!r} is {row['counted']!r}, but must be yes, no or empty.")
    return cell != "no"


def _likeness(cell: str, label: str) -> float | None:
    if cell and not re.fullmatch(r"-?0?[.,]\d+|-?0|-?1([.,]0+)?", cell):
        raise InputError(f"The likeness of {label!r} is {cell!r}, but must be a number from -1 to 1, or empty.")
    return float(cell.replace(",", ".")) if cell else None


def renamed(entry: Entry, label: str, frame: Sequence[Entry]) -> Entry:
    # People's codes follow ids and former names, so no two codes may share one.
    taken = {name for other in frame for name in (other.id, *other.former)}
    former = entry.former if _as_id(entry.label) in taken else (*entry.former, _as_id(entry.label))
    first = entry.read_as or entry.label
    return replace(entry, label=label, former=former, automatic=False, read_as="" if first == label else first)


def _named_apart(uncounted: Sequence[Entry], taken: set[str]) -> list[Entry]:
    """A part may take the label of its whole, but sheets must tell the two apart."""
    apart = []
    for entry in uncounted:
        labels = (entry.label + " (whole)" * times for times in count())
        if (label := next(label for label in labels if fold(label) not in taken)) != entry.label:
            entry = replace(entry, label=label, read_as=entry.read_as or entry.label)
        taken = taken | {fold(label)}
        apart.append(entry)
    return apart


def _with_wholes(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
    """`within` may be typed with labels, and is kept as ids."""
    if not any(entry.within or entry.tones or entry.likeness is not None for entry in entries):
        return entries
    ids = {fold(name): e.id for e in entries for name in e.former} | {fold(e.label): e.id for e in entries}
    ids |= {fold(e.id): e.id for e in entries} | {ANY_ANSWER: ANY_ANSWER}
    for entry in entries:
        if unknown := [name for name in entry.within if fold(name) not in ids]:
            raise InputError(f"The topic {entry.label!r} is within {listed(unknown)}, which the codebook lacks.")
        if (entry.tones and not entry.wholes) or (entry.likeness is not None and not entry.within):
            raise InputError(f"The topic {entry.label!r} has a tone or a likeness, so it needs a `within`.")
    entries = tuple(replace(entry, within=_distinct(ids[fold(name)] for name in entry.within)) for entry in entries)
    _wholes_first(entries)
    return entries


def _wholes_first(entries: Iterable[Entry]) -> list[str]:
    try:
        return list(TopologicalSorter({entry.id: entry.wholes for entry in entries}).static_order())
    except CycleError as error:
        raise InputError(f"The topic {error.args[1][0]!r} is within itself. Correct the column `within`.") from None


def _joined(rows: Sequence[Entry]) -> Entry:
    """One code from the rows that have its label."""
    if any(row.within for row in rows):
        if len(rows) > 1:
            raise InputError(f"A derived code shares the label {rows[0].label!r}. Rename it, or use `merge`.")
        return rows[0]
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
        rows[0].read_as if len(rows) == 1 else "",
        tones=rows[0].tones,
        likeness=rows[0].likeness,
        quotes=_distinct(quote for row in rows for quote in row.quotes),
    )


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))


def _with_ids(entries: list[Entry]) -> tuple[Entry, ...]:
    """Rows that share an id are the parts of a code that was split. None is the old code, so all get new ids."""
    given = [entry.id for entry in entries]
    taken = {name for entry in entries for name in (entry.id, *entry.former)} | {ANY_ANSWER}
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
