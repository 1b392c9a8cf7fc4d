"""What holds for every frame: one code for each label, an id for each code, and no code within itself."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import count

from surveytopics.analysis.codebook.entry import ANY_ANSWER, OTHER, Entry, as_id, distinct
from surveytopics.preprocess import limits
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import fold, listed


def tidied(entries: Sequence[Entry], uncounted: Sequence[Entry]) -> tuple[tuple[Entry, ...], tuple[Entry, ...]]:
    """The counted codes and the uncounted ones. Nets that differ only in case or a full stop are one."""
    by_label: dict[str, list[Entry]] = {}
    nets: dict[str, str] = {}
    for entry in entries:
        if not entry.label or fold(entry.label) == OTHER:
            raise InputError(f"The codebook's topic {entry.label!r} needs a label besides {OTHER!r}.")
        net = nets.setdefault(fold(entry.net).rstrip("."), entry.net)
        by_label.setdefault(fold(entry.label), []).append(replace(entry, net=net))
    if not by_label:
        raise InputError("The codebook has no topics.")
    limits.refuse_beyond(limits.MAX_TOPICS, len(by_label), "topics in the codebook", "Merge some.")
    counted = [_joined(rows) for rows in by_label.values()]
    every = _with_wholes(_with_ids([*counted, *_named_apart(uncounted, set(by_label))]))
    return every[: len(counted)], every[len(counted) :]


def wholes_first(entries: Iterable[Entry]) -> list[str]:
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
    id, *former = distinct([*(row.id for row in rows), *(name for row in rows for name in row.former)]) or ("",)
    return Entry(
        rows[0].label,
        tuple(keywords),
        distinct(word for row in rows for word in row.related if word not in keywords),
        next((row.net for row in rows if row.net), ""),
        "; ".join(distinct(row.description for row in rows)),
        id,
        tuple(former),
        distinct(vector for row in rows for vector in row.vectors),
        next((row.origin for row in rows if row.origin), ""),
        rows[-1].automatic,
        rows[0].read_as if len(rows) == 1 else "",
        tones=rows[0].tones,
        likeness=rows[0].likeness,
        quotes=distinct(quote for row in rows for quote in row.quotes),
        joint=next((row.joint for row in rows if row.joint), ""),
    )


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


def _with_ids(entries: list[Entry]) -> tuple[Entry, ...]:
    """Rows that share an id are the parts of a code that was split. None is the old code, so all get new ids."""
    given = [entry.id for entry in entries]
    taken = {name for entry in entries for name in (entry.id, *entry.former)} | {ANY_ANSWER}
    for position, entry in enumerate(entries):
        if not entry.id or given.count(entry.id) > 1:
            names = (as_id(entry.label if number == 1 else f"{entry.label} {number}") for number in count(1))
            entries[position] = replace(entry, id=next(name for name in names if name not in taken), former=())
            taken.add(entries[position].id)
    return tuple(entries)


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
    entries = tuple(replace(entry, within=distinct(ids[fold(name)] for name in entry.within)) for entry in entries)
    wholes_first(entries)
    return entries
