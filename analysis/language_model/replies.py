"""What a reply says. Anything doubtful counts as unanswered, and is asked again."""

from collections import Counter
from typing import Any

from surveytopics.analysis.codebook import OTHER, Codebook, Entry
from surveytopics.analysis.codings.tones import NO_TONE, TONES
from surveytopics.analysis.language_model.exchange import Exchange, one_line
from surveytopics.preprocess.files.columns import fold

_LONGEST_LABEL = 120


def codes_in(exchange: Exchange) -> dict[int, dict[int, int]]:
    """The codes' numbers, the main one first and each with any tone, by the place of the item in the request."""
    content, about = exchange.content(), exchange.about
    if not isinstance(content, dict) or not isinstance(content.get("answers"), list):
        return {}
    rows = [row for row in content["answers"] if isinstance(row, dict) and _number(row.get("id")) is not None]
    places, size = [int(row["id"]) - about["first"] for row in rows], len(about["items"])
    times = Counter(places)
    # A model that skipped an answer, or read one as two, and then counted on, ends on the wrong id.
    if size - 1 not in times or size in times:
        return {}
    found: dict[int, dict[Any, int]] = {}
    for place, row in zip(places, rows, strict=True):
        if 0 <= place < size and times[place] == 1 and isinstance(row.get("codes"), list):
            codes = [_with_tone(code) if about.get("tone") else (_number(code), NO_TONE) for code in row["codes"]]
            if all(number and number <= len(about["frame"]) for number, _ in codes):
                own = found[place] = {}
                for number, tone in codes:  # a code that is praised and faulted in turn is mixed
                    own[number] = own.get(number, tone) | tone
    return found


def _with_tone(code: Any) -> tuple[int | None, int]:
    match code:
        case {"code": number, "tone": str(tone)} if fold(tone) in TONES:
            return _number(number), TONES.index(fold(tone))
    return None, NO_TONE


def frame_in(exchange: Exchange) -> Codebook | None:
    content, entries = exchange.content(), []
    rows = content.get("codes") if isinstance(content, dict) else None
    for row in rows if isinstance(rows, list) else ():
        match row:
            case {"label": str(label), "description": str(description)} if 0 < len(one_line(label)) <= _LONGEST_LABEL:
                net = one_line(row["net"]) if isinstance(row.get("net"), str) else ""
                entries.append(Entry(one_line(label), net=net, description=one_line(description), automatic=True))
            case _:
                return None
    entries = [entry for entry in entries if fold(entry.label) != OTHER]
    return Codebook(tuple(entries), complete=True) if 0 < len(entries) <= exchange.about["most"] else None


def _number(value: Any) -> int | None:
    return int(value) if str(value).isdecimal() and len(str(value)) < 10 else None
