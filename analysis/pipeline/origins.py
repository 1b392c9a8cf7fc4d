"""Which of a codebook's topics the machine found in these very answers, and which of its names are still its own.

A codebook may be edited in a spreadsheet and given to another fit. Each topic that was found therefore carries a stamp
of digests, which an edit leaves out of step with the part that it changed.
"""

import hashlib
import re
from dataclasses import replace
from typing import Literal, NamedTuple

from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.preprocess.respondents import Respondents


class _Origin(NamedTuple):
    topic: str  # of the answers, the method, and the topic's words and vectors
    label: str
    net: str
    number: str  # of topics, or 0 if that was not chosen from the data

    @classmethod
    def of(cls, entry: Entry) -> "_Origin":
        found = re.match(r"found-(\w+)-(\w+)-(\w+)-(\d+)", entry.origin)
        return cls(*found.groups()) if found else cls("", "", "", "")

    def __str__(self) -> str:
        return "-".join(["found", *self])


def stamped(coder: Coder, settings: Settings, people: Respondents) -> Coder:
    """With a stamp on each topic that this fit found."""
    search, entries = _search(coder, people), coder.frame.entries
    number = str(len(entries) if settings.topics == "auto" else 0)

    def stamp(entry: Entry) -> Entry:
        return replace(
            entry, origin=str(_Origin(_topic(entry, search), _digest(entry.label), _digest(entry.net), number))
        )

    frame = replace(coder.frame, entries=tuple(stamp(entry) if entry.automatic else entry for entry in entries))
    earlier, facts = search_settings(coder, settings, people), coder.facts
    if earlier is not settings and earlier.topics == "auto":
        facts = {
            "number_of_topics": "The fit that wrote the codebook chose the number of topics from the data.",
            **facts,
        }
    return replace(coder, frame=frame, facts=facts)


def drafted(frame: Codebook) -> Codebook:
    """With a stamp on each code that a language model wrote."""
    stamps = (str(_Origin("drafted", _digest(entry.label), _digest(entry.net), "0")) for entry in frame.entries)
    return replace(frame, entries=tuple(replace(e, origin=s) for e, s in zip(frame.entries, stamps, strict=True)))


def is_drafted(entry: Entry) -> bool:
    return _Origin.of(entry).topic == "drafted"


def has_automatic_label(entry: Entry) -> bool:
    return entry.automatic or _Origin.of(entry).label == _digest(entry.label)


def has_automatic_net(entry: Entry) -> bool:
    return _Origin.of(entry).net == _digest(entry.net)


def search_settings(coder: Coder, settings: Settings, people: Respondents) -> Settings:
    """The settings that found the topics. They are the fit's own, unless its codebook came from these answers."""
    if settings.frame is None:
        return settings
    search, entries, number = _search(coder, people), settings.frame.entries, len(coder.frame.entries)
    found = [entry for entry in entries if _Origin.of(entry).topic == _topic(entry, search)]
    if not found:
        return settings
    others = {entry.id for entry in entries if entry not in found}
    given = tuple(entry for entry in coder.frame.entries if entry.id in others)
    topics = settings.topics
    if topics == "auto" and settings.frame.complete and any(_Origin.of(e).number != str(number) for e in found):
        topics = number
    # Without its codebook, a fit from words would be left to the default method.
    return replace(settings, method=coder.name, codebook=Codebook(given) if given else None, topics=topics)


def topics_sought(coder: Coder, people: Respondents) -> int | Literal["auto"] | None:
    """How many topics were asked of the search that found any of the coder's in these answers."""
    search, entries = _search(coder, people), coder.frame.entries
    numbers = {origin.number for entry in entries if (origin := _Origin.of(entry)).topic == _topic(entry, search)}
    if not numbers:
        return None
    return len(entries) if numbers == {"0"} else "auto"


def _search(coder: Coder, people: Respondents) -> tuple:
    """The method, and a fingerprint of the texts that is quick and ignores their order."""
    lengths = people.main_text.str.len().to_numpy(int)
    return coder.name, len(lengths), int(lengths.sum()), int(lengths @ lengths)


def _topic(entry: Entry, search: tuple) -> str:
    words = [sorted(word.lower() for word in each) for each in (entry.keywords, entry.related)]
    return _digest(repr((search, words, entry.vectors)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6]
