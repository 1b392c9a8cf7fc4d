"""The steps in which a language model drafts the frame and codes the answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from surveytopics.analysis.codebook import Codebook
from surveytopics.analysis.coders.first_codes import FirstCodes
from surveytopics.analysis.codings.tones import NO_TONE
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.language_model.batch import BatchFolder
from surveytopics.analysis.language_model.coding import Interview
from surveytopics.analysis.language_model.drafting import Themes, draft
from surveytopics.analysis.language_model.exchange import Route, tell
from surveytopics.analysis.language_model.frames import parts_of
from surveytopics.analysis.language_model.items import Items, unworded
from surveytopics.analysis.language_model.options import LanguageModel
from surveytopics.analysis.language_model.prompts import FEWEST_DRAFTED
from surveytopics.analysis.language_model.server import Server
from surveytopics.analysis.pipeline.origins import drafted, is_drafted
from surveytopics.analysis.pipeline.preparing import Prepared
from surveytopics.analysis.pipeline.result import Result
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted, listed

# Distinct answers. With one for each code, the local coder that they teach can be no better than an untaught one.
_FEWEST_SENT, _FEWEST_PER_CODE = 20, 2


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
    if bare := unworded(prepared.answers, prepared.respondents):
        tell(
            f"The language model is told only {listed(bare)} for what was asked. It codes better with the wording: "
            "put that in the file as the column's label or header, or in the question column."
        )
    if frame is None:
        _refuse_too_few(llm.most, len(items), settings.topics if isinstance(settings.topics, int) else FEWEST_DRAFTED)
        frame, exchange = draft(llm.name, settings.topics, items, chosen, cache(lambda: _themes(find())), route)
        drafts.append(exchange)
    frame = drafted(frame) if drafts else replace(frame, complete=True)
    _refuse_too_few(llm.most, len(items), len(frame.entries))
    with stages("language model"):
        interview = Interview.under(frame, llm.name, route, stages.progress, tone=settings.tone)
        given = interview.codes_of(sent := items.take(chosen))
    mentions, main = np.zeros((len(items), len(interview.frame.entries) + 1), bool), np.full(len(items), -1, np.int16)
    tones = np.full(mentions.shape, NO_TONE, np.int8)
    for place, item, numbers in zip(chosen, sent, given, strict=True):
        if numbers is not None:
            mentions[place, numbers], main[place] = True, numbers[0] if numbers else 0
            tones[place, numbers] = interview.tones[item.key]
    rare = np.array(interview.frame.labels)[mentions[:, 1:].sum(axis=0) < _FEWEST_PER_CODE].tolist()
    if rare and len(chosen) < len(items):
        tell(
            f"The language model gave {listed(rare)} to at most one of the {len(chosen):,} answers sent, so the local "
            "coder will hardly find them in the rest. A larger --llm-most may help."
        )
    main = main[items.of_answer]
    codes = FirstCodes(interview.frame, mentions[items.of_answer, 1:], main.clip(0), main >= 0)
    codes = replace(codes, tones=tones[items.of_answer, 1:]) if settings.tone else codes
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


def _refuse_too_few(most: int, distinct: int, codes: int) -> None:
    if most < (fewest := min(max(_FEWEST_PER_CODE * codes, _FEWEST_SENT), distinct)):
        raise InputError(
            f"With --llm-most {most}, the language model codes too few of the {distinct:,} distinct answers to teach "
            f"the local coder the rest. For {counted(codes, 'code')} give at least {fewest:,}, and better many more."
        )


def _route(llm: LanguageModel) -> Route:
    if llm.batch:
        return BatchFolder(Path(llm.batch))
    return Server(str(llm.url), llm.name, Path(llm.results) if llm.results else None)


def _themes(found: Result) -> Themes:
    mentions = np.concatenate([coding.mentions for coding in found.codings])
    return Themes(found.coder.frame, np.average(mentions, axis=0, weights=found.answers.weights), ~mentions.any(axis=1))
