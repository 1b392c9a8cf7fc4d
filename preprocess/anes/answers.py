"""Completing "Which of those is the most important?" from the problems that a respondent had just mentioned."""

import re
from collections.abc import Sequence

import numpy as np

from surveytopics.preprocess.text.cleaning import Cleaning
from surveytopics.preprocess.text.tokens import as_arrow, find_nonanswers, normalise

OWN, ONLY_MENTION, NAMED_MENTION = "own answer", "only mention", "named mention"

# Replies to "Can you think of any other problems?" that name none.
_NO_MORE = (
    "dontknow, refusal, no, nope, none, nothing, nothing else, no more, no others, not really, not now, "
    "not right now, not currently, not at this time, not at the moment, at this time, at the moment, right now, "
    "thats it, thats all, cant think of one, i cant think of one"
)
_POSITIONS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "last": -1, "latter": -1, "former": 0}
_NOUN = r"(?:one|issue|problem|thing|answer|response|mention|comment|statement|topic)"
_SAID = r"(?:(?:that |which )?i(?:'ve| have)? )?(?:just |already )?(?:mentioned|said|listed|stated|gave|wrote|named)"
_OPENING = r"\W*(?:(?:i think|i guess|i would say|i'd say|probably|it's|it is|see) )?"
# A pointer must end its clause: "the second amendment" and "first and foremost" point to nothing.
_BY_POSITION = re.compile(
    rf"{_OPENING}(?:the |my )?(?P<position>{'|'.join(_POSITIONS)})"
    rf"(?: {_NOUN}(?: {_SAID})?(?= ?(?:[-–,.;:!/(]|$))| {_SAID}|(?= ?[.;:!/]*$)|(?<=\w)(?=\. ))",
    re.IGNORECASE,
)
_AS_BEFORE = re.compile(
    rf"{_OPENING}(?:(?:the )?same(?: {_NOUN})?(?: as (?:above|before))?"
    rf"|(?:the |my |as )?(?:above|previous)(?: {_NOUN})?"
    rf"|(?:as |what |the (?:only )?one )?{_SAID}(?: it| above| before)?)\W*",
    re.IGNORECASE,
)


def names_something(texts: Sequence[str]) -> np.ndarray:
    """Whether each text is more than a blank, a missing code or a way of saying no."""
    cleaning, array = Cleaning(extra_nonanswers=tuple(_NO_MORE.split(", "))), as_arrow(texts)
    filled = np.array([bool(text.strip()) for text in texts])
    return filled & ~find_nonanswers(array, normalise(array, cleaning), cleaning)


def complete_answers(answers: Sequence[str], mentions: Sequence[Sequence[str]]) -> tuple[list[str], list[str]]:
    """Each respondent's text and its source, which is "" where there is no answer.

    Someone who mentioned one problem was not asked to choose, so that problem is their answer. A reply such as "the
    first one" becomes the mention that it names. Someone who mentioned several and chose none has no answer.
    """
    named = np.column_stack([names_something(column) for column in mentions])
    texts, sources = [], []
    for row, (answer, answered) in enumerate(zip(answers, names_something(answers), strict=True)):
        said = {position: mentions[position][row].strip() for position in np.flatnonzero(named[row]).tolist()}
        reply = " ".join(answer.replace("’", "'").split())
        text, source = answer, OWN if answered else ""
        if len(said) == 1 and (not answered or _AS_BEFORE.fullmatch(reply)):
            text, source = said[min(said)], NAMED_MENTION if answered else ONLY_MENTION
        elif said and (pointer := _BY_POSITION.match(reply)):
            position = _POSITIONS[pointer["position"].lower()]
            if mention := said.get(max(said) if position < 0 else position):
                rest = reply[pointer.end() :].strip(" -–,.;:!/")
                text, source = f"{mention}. {rest}" if rest else mention, NAMED_MENTION
        texts.append(text)
        sources.append(source)
    return texts, sources
