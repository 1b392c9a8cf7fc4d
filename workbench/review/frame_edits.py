"""Edits of the frame. Each gives a label for the history, and its step."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from surveytopics.analysis.codebook import OTHER, Codebook, Entry, renamed
from surveytopics.analysis.pipeline.origins import has_automatic_net, is_drafted
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted, fold
from surveytopics.preprocess.limits import MAX_TOPICS, refuse_beyond
from surveytopics.review.replies import Tone
from surveytopics.review.work import Step, frame_step, ids_of

type Edit = tuple[str, Codebook, Step]

MOST_NAME_CHARACTERS = 1_000
MOST_TEXT_CHARACTERS = 10_000
_UNWRITABLE = re.compile(r"[\x00\ud800-\udfff]")  # such as half an emoji, which no file or reply can hold


@dataclass(frozen=True)
class Wording:
    """What a person types of a code. None leaves a part as it is."""

    label: str | None = None
    description: str | None = None
    keywords: str | None = None
    net: str | None = None


@dataclass(frozen=True)
class Part(Wording):
    vector: str = ""  # of a part that the page proposed
    tones: tuple[Tone, ...] = ()


def reword(frame: Codebook, id: str, wording: Wording) -> Edit:
    """Also of a whole that was split."""
    old = entry_of(frame.flat, id)
    others = [entry for entry in (frame if old in frame.entries else frame.flat).entries if entry != old]
    new, label = _worded(old, wording, others), f"Edited “{old.label}”"
    if new.label != old.label:
        new = renamed(replace(new, label=old.label), new.label, frame.flat.entries)
        label = f"Renamed “{old.label}” as “{new.label}”"
    return _edit(label, _with(frame, {id: new}))


def new_entry(frame: Codebook, wording: Wording) -> Entry:
    return _worded(Entry(""), wording, frame.entries)


def add(frame: Codebook, new: Entry) -> Edit:
    """The new code comes last."""
    return _edit(f"Added “{new.label}”", frame.derive([], [new]))


def merge(frame: Codebook, ids: Sequence[str], label: str, net: str | None = None) -> Edit:
    parts = [entry_of(frame, id) for id in dict.fromkeys(ids)]
    if len(parts) < 2:
        raise InputError("Choose at least two codes to merge.")
    others = [entry for entry in frame.entries if entry not in parts]
    if net is None:
        shared = {part.net for part in parts}
        # A net of this code alone would repeat it.
        net = parts[0].net if len(shared) == 1 and shared <= {entry.net for entry in others} else ""
    label, net = _label(label, others), net and _tidied(net, "a net", MOST_NAME_CHARACTERS)
    # As a derived code it is exactly the union. One row with all their keywords would compete differently.
    quotes = tuple(dict.fromkeys(quote for part in parts for quote in part.quotes))
    merged = frame.derive([part.label for part in parts], [Entry(label, net=net, quotes=quotes)])
    step = frame_step(merged, merged={merged.entries[merged.labels.index(label)].id: [part.id for part in parts]})
    return f"Merged {len(parts)} codes as “{label}”", merged, step


def split(frame: Codebook, id: str, asked: Sequence[Part]) -> Edit:
    """The parts stand where the whole stood, and in its net."""
    old, parts = entry_of(frame, id), list[Entry]()
    if len(asked) < 2:
        raise InputError("Name at least two parts.")
    refuse_beyond(MAX_TOPICS, len(frame.flat.entries) + len(asked), "codes", "Name fewer parts.")
    for part in asked:
        new = Entry("", net=old.net, vectors=tuple(part.vector.split()), tones=part.tones, quotes=old.quotes)
        parts.append(_worded(new, part, [*(entry for entry in frame.entries if entry != old), *parts]))
    finer = frame.derive([old.label], parts)
    step = frame_step(finer, split=dict.fromkeys(sorted(ids_of(finer) - ids_of(frame)), old.id))
    return f"Split “{old.label}”", finer, step


def drop(frame: Codebook, ids: Sequence[str], *, are_given: bool = False) -> Edit:
    """A dropped part stays on uncounted, or the other parts would take its answers.

    So do codes that `are_given` by a language model or another tool, and the last that the coder has.
    """
    dropped = [entry_of(frame, id) for id in dict.fromkeys(ids)]
    if not (kept := tuple(entry for entry in frame.entries if entry not in dropped)):
        raise InputError("The frame needs at least one code. Add another before you drop this.")
    needed = {entry.id for entry in kept}
    for family in reversed(frame.families):
        if any(code.id in needed for code in family):
            needed |= {name for code in family for name in (code.id, *code.wholes)}
    if are_given or not needed & ids_of(frame.underlying):
        needed |= ids_of(frame.underlying)
    # A proposed net is named after its codes, so it would go on naming one that it has lost.
    broken = {entry.net for entry in dropped if has_automatic_net(entry) and not is_drafted(entry)}
    kept = tuple(replace(entry, net="") if entry.net in broken else entry for entry in kept)
    uncounted = tuple(replace(entry, net="") for entry in (*frame.uncounted, *dropped) if entry.id in needed)
    return _edit(f"Dropped {_named(dropped)}", replace(frame, entries=kept, uncounted=uncounted))


def quote(frame: Codebook, id: str, fingerprint: str, *, shown: bool) -> Edit:
    old = entry_of(frame, id)
    quotes = (*(own for own in old.quotes if own != fingerprint), *[fingerprint] * shown)
    label = f"{'Chose' if shown else 'Removed'} a quote for “{old.label}”"
    return _edit(label, _with(frame, {id: replace(old, quotes=quotes)}))


def group(frame: Codebook, ids: Sequence[str], net: str) -> Edit:
    """An empty `net` takes the codes out of theirs."""
    chosen, net = [entry_of(frame, id) for id in dict.fromkeys(ids)], _tidied(net, "a net", MOST_NAME_CHARACTERS)
    label = f"Put {_named(chosen)} in the net “{net}”" if net else f"Ungrouped {_named(chosen)}"
    return _edit(label, _with(frame, {entry.id: replace(entry, net=net) for entry in chosen}))


def entry_of(frame: Codebook, id: str) -> Entry:
    for entry in frame.entries:
        if entry.id == id:
            return entry
    raise InputError("That code is no longer in the frame.")


def _edit(label: str, frame: Codebook) -> Edit:
    return label, frame, frame_step(frame)


def _with(frame: Codebook, changed: Mapping[str, Entry]) -> Codebook:
    entries, uncounted = (tuple(changed.get(e.id, e) for e in own) for own in (frame.entries, frame.uncounted))
    return replace(frame, entries=entries, uncounted=uncounted)


def _worded(entry: Entry, wording: Wording, others: Sequence[Entry]) -> Entry:
    if wording.label is not None or not entry.label:
        entry = replace(entry, label=_label(wording.label or "", others))
    if wording.description is not None:
        entry = replace(entry, description=_tidied(wording.description, "a description", MOST_TEXT_CHARACTERS))
    if wording.net is not None:
        entry = replace(entry, net=_tidied(wording.net, "a net", MOST_NAME_CHARACTERS))
    if wording.keywords is not None:
        _require_text(wording.keywords, "a code's keywords", MOST_TEXT_CHARACTERS)
        keywords = Codebook.from_keywords({entry.label: wording.keywords}).entries[0].keywords
        entry = replace(entry, keywords=keywords, related=tuple(w for w in entry.related if w not in keywords))
    return entry


def _label(typed: str, others: Sequence[Entry]) -> str:
    label = _tidied(typed, "a name", MOST_NAME_CHARACTERS)
    if not label:
        raise InputError("Give the code a name.")
    if fold(label) == OTHER:
        raise InputError("“other” stands for the answers without a code. Choose another name.")
    if "|" in label:
        raise InputError("A name cannot hold “|”, which separates an answer's codes in the files.")
    if any(fold(label) == fold(other.label) for other in others):
        raise InputError(f"There is already a code called “{label}”. Choose another name, or merge the two.")
    return label


def _tidied(typed: str, what: str, most: int) -> str:
    """As `Codebook.read` would, so that the frame's file gives the same frame."""
    _require_text(typed, what, most)
    return " ".join(typed.split())


def _require_text(typed: str, what: str, most: int) -> None:
    refuse_beyond(most, len(typed), f"characters in {what}", "Shorten it.")
    if _UNWRITABLE.search(typed):
        raise InputError(f"There is a broken or invisible character in {what}. Type it again.")


def _named(entries: Sequence[Entry]) -> str:
    return f"“{entries[0].label}”" if len(entries) == 1 else counted(len(entries), "code")
