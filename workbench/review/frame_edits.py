"""Edits of the frame. Each gives a label for the history, and its step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from surveytopics.analysis.codebook import OTHER, Codebook, Entry
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted, fold
from surveytopics.preprocess.limits import MAX_TOPICS, refuse_beyond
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


def reword(frame: Codebook, id: str, wording: Wording) -> Edit:
    old = entry_of(frame, id)
    others = [entry for entry in frame.entries if entry is not old]
    new, label = _worded(old, wording, others), f"Edited “{old.label}”"
    if new.label != old.label:
        # Sheets that use the old label still find the code, unless another code has had that name.
        taken = {name for entry in frame.entries for name in (entry.id, *entry.former)}
        names = Codebook((old,)).rename({old.label: new.label}).entries[0].former
        new = replace(new, former=(*old.former, *(name for name in names if name not in taken)), automatic=False)
        label = f"Renamed “{old.label}” as “{new.label}”"
    return _edit(label, [new if entry is old else entry for entry in frame.entries])


def add(frame: Codebook, wording: Wording) -> Edit:
    """The new code comes last."""
    new = _worded(Entry(""), wording, frame.entries)
    return _edit(f"Added “{new.label}”", [*frame.entries, new])


def merge(frame: Codebook, ids: Sequence[str], label: str) -> Edit:
    parts = [entry_of(frame, id) for id in dict.fromkeys(ids)]
    if len(parts) < 2:
        raise InputError("Choose at least two codes to merge.")
    label = _label(label, [entry for entry in frame.entries if entry not in parts])
    kept_nets = {entry.net for entry in frame.entries if entry not in parts}  # a net of one code would repeat it
    entries = (
        replace(e, label=label, net=e.net if e.net in kept_nets else "", automatic=False) if e in parts else e
        for e in frame.entries
    )
    merged = Codebook(tuple(entries), complete=True)
    step = frame_step(merged, merged={merged.entries[merged.labels.index(label)].id: [part.id for part in parts]})
    return f"Merged {len(parts)} codes as “{label}”", merged, step


def split(frame: Codebook, id: str, wordings: Sequence[Wording]) -> Edit:
    """Every part is a new code, which is learnt from its own wording."""
    old, parts = entry_of(frame, id), list[Entry]()
    if len(wordings) < 2:
        raise InputError("Name at least two parts.")
    refuse_beyond(MAX_TOPICS, len(frame.entries) - 1 + len(wordings), "codes", "Name fewer parts.")
    place = frame.entries.index(old)
    before, after = frame.entries[:place], frame.entries[place + 1 :]
    for wording in wordings:
        parts.append(_worded(Entry("", net=old.net, id=old.id), wording, [*before, *after, *parts]))
    finer = Codebook((*before, *parts, *after), complete=True)
    step = frame_step(finer, split=dict.fromkeys(sorted(ids_of(finer) - ids_of(frame)), old.id))
    return f"Split “{old.label}”", finer, step


def drop(frame: Codebook, ids: Sequence[str]) -> Edit:
    dropped = [entry_of(frame, id) for id in dict.fromkeys(ids)]
    if len(dropped) == len(frame.entries):
        raise InputError("The frame needs at least one code. Add another before you drop this.")
    return _edit(f"Dropped {_named(dropped)}", [entry for entry in frame.entries if entry not in dropped])


def group(frame: Codebook, ids: Sequence[str], net: str) -> Edit:
    """An empty `net` takes the codes out of theirs."""
    chosen, net = [entry_of(frame, id) for id in dict.fromkeys(ids)], _tidied(net, "a net", MOST_NAME_CHARACTERS)
    label = f"Put {_named(chosen)} in the net “{net}”" if net else f"Ungrouped {_named(chosen)}"
    return _edit(label, [replace(entry, net=net) if entry in chosen else entry for entry in frame.entries])


def entry_of(frame: Codebook, id: str) -> Entry:
    for entry in frame.entries:
        if entry.id == id:
            return entry
    raise InputError("That code is no longer in the frame.")


def _edit(label: str, entries: Sequence[Entry]) -> Edit:
    frame = Codebook(tuple(entries), complete=True)
    return label, frame, frame_step(frame)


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
