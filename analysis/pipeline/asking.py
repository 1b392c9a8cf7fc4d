"""The steps in which a language model drafts the frame and codes the answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.first_codes import FirstCodes
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.language_model.batch import BatchFolder
from surveytopics.analysis.language_model.coding import Interview
from surveytopics.analysis.language_model.drafting import Themes, draft
from surveytopics.analysis.language_model.exchange import Route
from surveytopics.analysis.language_model.frames import parts_of
from surveytopics.analysis.language_model.items import Items
from surveytopics.analysis.language_model.options import LanguageModel
from surveytopics.analysis.language_model.server import Server
from surveytopics.analysis.pipeline.origins import drafted, is_drafted
from surveytopics.analysis.pipeline.preparing import Prepared
from surveytopics.analysis.pipeline.result import Result


@dataclass(frozen=True, eq=False)
class Asked:
    frame: Codebook
    codes: FirstCodes  # under the frame that the model saw
    parts: np.ndarray  # which of those codes make up each of `frame`
    facts: dict[str, Any]
    transcript: str


def ask(
    llm: LanguageModel, settings: Settings, prepared: Prepared, find: Callable[[], Result], stages: Stages
) -> Asked:
    """`find` gives the themes of the same answers, if a frame has to be drafted."""
    route, items, frame, drafts = _route(llm), Items.of(prepared.answers, prepared.respondents), settings.frame, []
    chosen = items.chosen(llm.most)
    if frame is None:
        frame, exchange = draft(llm.name, settings.topics, items, chosen, cache(lambda: _themes(find())), route)
        drafts.append(exchange)
    frame = drafted(frame) if drafts else replace(frame, complete=True)
    with stages("language model"):
        interview = Interview.under(frame, llm.name, route, stages.progress)
        given = interview.codes_of(items.take(chosen))
    mentions, main = np.zeros((len(items), len(interview.frame.entries) + 1), bool), np.full(len(items), -1, np.int16)
    for place, numbers in zip(chosen, given, strict=True):
        if numbers is not None:
            mentions[place, numbers], main[place] = True, numbers[0] if numbers else 0
    main = main[items.of_answer]
    codes = FirstCodes(interview.frame, mentions[items.of_answer, 1:], main.clip(0), main >= 0)
    facts = {
        "language_model": Path(llm.name).name if Path(llm.name).is_absolute() else llm.name,  # reports show it
        "drafted": any(map(is_drafted, frame.entries)),
        "sent": len(chosen),
        "answers": len(main),
        "by_language_model": int(codes.is_given.sum()),
        "unanswered": given.count(None),
    }
    parts = parts_of(frame, interview.frame)
    assert parts is not None
    return Asked(frame, codes, parts, facts, "".join(each.line() for each in (*drafts, *interview.exchanges)))


def _route(llm: LanguageModel) -> Route:
    if llm.batch:
        return BatchFolder(Path(llm.batch))
    return Server(str(llm.url), llm.name, Path(llm.results) if llm.results else None)


def _themes(found: Result) -> Themes:
    mentions = np.concatenate([coding.mentions for coding in found.codings])
    return Themes(found.coder.frame, np.average(mentions, axis=0, weights=found.answers.weights), ~mentions.any(axis=1))
