"""Have the model draft a code frame from the found themes and a weighted sample of answers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.language_model.exchange import Exchange, Route, digest
from surveytopics.analysis.language_model.items import Item, Items
from surveytopics.analysis.language_model.prompts import drafting_request
from surveytopics.analysis.language_model.replies import frame_in
from surveytopics.preprocess.errors import InputError

_SAMPLES = (600, 150, 40)  # the later ones are for a model whose context is too short for the first
_UNCODED_PART = 6  # one place in six is kept for answers that no theme fits
_LONGEST = 500  # characters of an answer
_KEYWORDS = 6


class Themes(NamedTuple):
    frame: Codebook
    shares: np.ndarray
    is_uncoded: np.ndarray  # for each answer


def draft(
    model: str, topics: int | str, items: Items, chosen: np.ndarray, find_themes: Callable[[], Themes], route: Route
) -> tuple[Codebook, Exchange]:
    """Only `chosen` items are shown, so that --llm-most bounds all that leaves the machine."""
    key = digest([model, topics, sorted(item.key for item in items.take(items.order[: _SAMPLES[0]]))])
    earlier = [each for each in route.earlier if each.about["task"] == "draft"]
    tried = [each for each in earlier if each.about["key"] == key]
    while not any(map(frame_in, tried)):
        if len(tried) >= len(_SAMPLES):
            cause, advice = tried[-1].trouble("the reply was no code frame of that size")
            raise InputError(
                f"The language model {model} could not draft a frame: {cause}. No results were written. {advice}"
            )
        route.refuse_stale([each for each in earlier if each not in tried])
        themes = find_themes()
        sample = _sample(items, chosen, themes.is_uncoded, _SAMPLES[len(tried)])
        request = drafting_request(model, topics, _theme_lines(themes), sample, key)
        route.announce([request], len(sample), "To draft the frame")
        for each in route.ask([request]):
            tried.append(each)
            route.keep(filter(frame_in, [each]))
    frame, exchange = next((frame, each) for each in tried if (frame := frame_in(each)))
    return frame, exchange


def _sample(items: Items, chosen: np.ndarray, is_uncoded: np.ndarray, size: int) -> list[Item]:
    usual, rest = np.split(chosen, [size - size // _UNCODED_PART])
    uncoded_first = rest[np.argsort(~np.isin(rest, items.of_answer[is_uncoded]), kind="stable")]
    sample = items.take(np.r_[usual, uncoded_first][:size])
    return sorted((item._replace(text=item.text[:_LONGEST]) for item in sample), key=lambda item: item.question)


def _theme_lines(themes: Themes) -> list[str]:
    return [
        f"{share:.0%} {', '.join(dict.fromkeys([*entry.label.split(', '), *entry.keywords[:_KEYWORDS]]))}"
        for entry, share in zip(themes.frame.entries, themes.shares, strict=True)
    ]
