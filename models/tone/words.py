"""What English words say of a clause's tone, and of the tone that a question asks for."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

LANGUAGE = "en"
_VALUES = {"praise": 1.0, "idioms": 1.5, "mild_praise": 0.5, "mild_complaint": -0.5, "complaint": -1.0}
_REACH = 5  # the words after a denial that it reverses
_MOST = 2.0


@cache
def tone_file(name: str) -> dict[str, Any]:
    return tomllib.loads((files("surveytopics.data") / "tone" / f"{name}.toml").read_text(encoding="utf-8"))


class _Phrases:
    """Some of the lists in `words.toml`."""

    def __init__(self, *kinds: str) -> None:
        self._kinds = {entry.replace("_", " "): kind for kind in kinds for entry in tone_file("words")[kind].split()}
        self._longest: dict[str, int] = {}
        for first, *rest in map(str.split, self._kinds):
            self._longest[first] = max(self._longest.get(first, 1), 1 + len(rest))
        self._kind = lru_cache(100_000)(self._look_up)

    def _look_up(self, phrase: str) -> str:
        forms = (phrase, *(f"{phrase[:end]}*" for end in range(len(phrase), 2, -1)))
        return next((self._kinds[form] for form in forms if form in self._kinds), "")

    def found_in(self, words: Sequence[str]) -> Iterator[tuple[int, str]]:
        """The place and the kind of each."""
        place = 0
        while place < len(words):
            for length in range(self._longest.get(words[place], 1), 0, -1):
                if kind := self._kind(" ".join(words[place : place + length])):
                    yield place, kind
                    break
            place += length


_phrases = cache(_Phrases)


def judged(clause: str) -> tuple[float, bool]:
    """A cleaned clause's tone, from -2 to 2, and whether it says that there is nothing to name.

    >>> judged("not very helpful"), judged("no problems"), judged("nothing to add")
    ((-1.0, False), (1.0, False), (0.0, True))
    """
    words = clause.replace("-", " ").split()
    found = list(_phrases(*_VALUES, "wishes", "nothing", "denials", "subjects").found_in(words))
    kinds = {kind for _, kind in found}
    if "denials" in kinds and not any(_listed(kind).isdisjoint(words) for kind in ("modals", "betterments")):
        return 1.0, True
    if "nothing" in kinds or " ".join(words) in _replies() or _is_bare_nothing(words, found):
        return float(not kinds.isdisjoint(("idioms", "praise"))), True
    is_wish = "wishes" in kinds or _is_request(words)
    total, denial, open_denials = 0.0, -_REACH - 1, set()
    for place, kind in found:
        if kind == "denials":
            open_denials.add(denial := place)
        elif kind == "subjects":
            denial = -_REACH - 1
        elif value := _VALUES.get(kind):
            if kind != "idioms" and place - denial <= _REACH:
                open_denials.discard(denial)
                value = -1.0 if value > 0 else 1.0
            total += min(value, 0) if is_wish and kind != "idioms" else value
    return max(-_MOST, min(total - is_wish - 0.5 * bool(open_denials), _MOST)), False


def _is_bare_nothing(words: Sequence[str], found: Sequence[tuple[int, str]]) -> bool:
    """As in "nothing excellent service", and unlike "nothing was explained", "they did nothing" or "nothing wrong"."""
    for place in (place for place, kind in found if kind == "denials" and words[place] in ("nothing", "none")):
        before, after = words[place - 1 : place], words[place + 1 : place + 2]
        is_judged = any(
            other == place + 1 and (_VALUES.get(kind, 0) < 0 or other == len(words) - 1) for other, kind in found
        )
        return (
            not is_judged and _listed("before_denial").isdisjoint(before) and _listed("after_denial").isdisjoint(after)
        )
    return False


@cache
def _replies() -> frozenset[str]:
    return frozenset(reply.replace("_", " ") for reply in _listed("replies"))


def _is_request(words: Sequence[str]) -> bool:
    if len(words) > 1 and words[0] in _listed("requests"):
        return "than" not in words
    return not _listed("degrees").isdisjoint(words) and (_listed("comparisons") | _listed("denials")).isdisjoint(words)


@cache
def _listed(kind: str) -> frozenset[str]:
    return frozenset(tone_file("words")[kind].split())


def names_no_subject(label: str) -> bool:
    """Whether all its words are those of a general verdict. "Great service" is one, though "service" is a subject.

    >>> names_no_subject("Positive experience & thanks"), names_no_subject("friendly, helpful")
    (True, False)
    """
    found = re.findall(r"\w+", label.lower())
    return bool(found) and _listed("general").issuperset(found) and found not in (["service"], ["job"])


def asked_for(question: str) -> int | None:
    """1 if a question asks for praise, -1 for complaints, 0 for either, and None if its words do not say.

    >>> asked_for("What did you like?"), asked_for("What didn't you like?"), asked_for("likes_and_dislikes")
    (1, -1, 0)
    """
    words = re.findall("[a-z]+", re.sub("n['’]t", " not", question.lower()))
    found = list(_phrases("asks_for_praise", "asks_for_complaint", "asks_for_either").found_in(words))
    against = [place for place, word in enumerate(words) if word in ("not", "least", "less")]
    leans = set()
    for place, kind in found:
        is_denied = any(-2 <= place - denial <= 3 for denial in against)
        leans.add({"asks_for_praise": -1 if is_denied else 1, "asks_for_complaint": -1}.get(kind, 0))
    if leans == {0} or {1, -1} <= leans:
        return 0
    return sum(leans) if leans else None
