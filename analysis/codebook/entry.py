"""One code of a frame."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from surveytopics.preprocess.files.columns import fold

OTHER = "other"
ANY_ANSWER = "*"  # as a code's `within`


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
    joint
        A name shared by described codes that the coder cannot tell apart. Tables give their joint share until a
        person teaches them. A fit sets it when it learns their vectors.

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
    joint: str = ""

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """From `asdict` by way of JSON."""
        tuples = {name: tuple(value) for name, value in record.items() if isinstance(value, list)}
        fields: dict[str, Any] = {**record, **tuples}
        return cls(**fields)

    @property
    def wholes(self) -> tuple[str, ...]:
        return tuple(id for id in self.within if id != ANY_ANSWER)


def renamed(entry: Entry, label: str, frame: Sequence[Entry]) -> Entry:
    # People's codes follow ids and former names, so no two codes may share one.
    taken = {name for other in frame for name in (other.id, *other.former)}
    former = entry.former if as_id(entry.label) in taken else (*entry.former, as_id(entry.label))
    first = entry.read_as or entry.label
    return replace(entry, label=label, former=former, automatic=False, read_as="" if first == label else first)


def as_id(label: str) -> str:
    return fold(label).replace("|", "/")


def words_in(words: Sequence[str] | str) -> tuple[str, ...]:
    listed_words = re.split(r"[,;|\n]", words) if isinstance(words, str) else words
    return tuple(" ".join(word.lower().split()) for word in listed_words if word.strip())


def distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))
