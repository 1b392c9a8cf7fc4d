"""The fit of codes made elsewhere. A row counts if it has a code, whatever its text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from surveytopics.analysis.coders import method_named
from surveytopics.analysis.coders.given import GivenCodes
from surveytopics.analysis.coders.topic_model import refuse_answers_by_topics
from surveytopics.analysis.codings.scoring import Scoring
from surveytopics.analysis.estimation.evidence import EqualParts
from surveytopics.analysis.human.code_columns import code_columns, read_code_columns
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.analysis.inputs.stages import Stages
from surveytopics.analysis.pipeline.preparing import Prepared, cleaning_for
from surveytopics.preprocess.corpus import ANSWERED, build_corpus
from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.columns import counted, listed, name_rows
from surveytopics.preprocess.respondents import UNCODED, Respondents


def count_codes(
    settings: Settings, people: Respondents, names: Sequence[str], stages: Stages
) -> tuple[Prepared, GivenCodes, Scoring]:
    refuse_search(settings, "--codes")
    if len(people.text_columns) > 1:
        raise InputError("Codes made elsewhere belong to one answer. Give --text once.")
    survey = people.survey
    assert survey is not None
    asked, columns = people.asked, code_columns(survey, names)
    read = read_code_columns(survey, columns, settings.frame, people.status == ANSWERED)
    frame, codes, filled = read.frame, read.codes, read.filled.copy()
    refuse_answers_by_topics(int(filled.sum()), len(frame.entries))
    with stages("cleaning"):
        corpus = build_corpus(people.main_text.iloc[asked], cleaning_for(settings))
    # Survey tools write zeros for those who gave no answer. The text shows who did, unless most coded rows lack one.
    has_answer, unticked = corpus.status == ANSWERED, read.unticked[asked]
    if 2 * (has_answer & ~unticked).sum() > (~unticked).sum():
        filled[asked] &= has_answer | ~unticked
    status = people.status.copy()
    status[asked] = np.where(filled[asked], ANSWERED, np.where(corpus.status == ANSWERED, UNCODED, corpus.status))
    people, uncoded = replace(people, status=status), status == UNCODED
    if uncoded.any() and read.unclear_mark:
        raise InputError(
            f"The answers in {name_rows(uncoded)} have no mark in {listed(columns, 3)}. If no code applies to them, "
            f"put the mark after the columns' name, as in --codes '{names[0]}={read.unclear_mark}'. If they are "
            "uncoded, add a column 'other' for the answers that fit no code."
        )
    if uncoded.any():
        people = people.noted(
            f"The shares leave out {counted(int(uncoded.sum()), 'answer')} without a code in {listed(columns, 3)}: "
            f"{name_rows(uncoded)}. Where no code applies, write 'other'."
        )
    codes = codes[people.modelled]
    facts = {
        "code_columns": [name if yes is None else f"{name}={yes}" for name, yes in columns.items()],
        "uncoded": int(uncoded.sum()),
        "several_codes": bool((codes.sum(axis=1) > 1).any()),
    }
    coder = GivenCodes(replace(frame, complete=True), facts={"converged": True, **facts})
    prepared = Prepared.of(settings, people, corpus.take(np.flatnonzero(filled[asked])))
    return prepared, coder, Scoring(EqualParts(mentions=codes))


def refuse_search(settings: Settings, option: str, *, topics_allowed: bool = False) -> None:
    """Settings that steer the search for topics would be ignored."""
    if not method_named(settings.method).has_other or settings.inference != "mode":
        raise InputError(f"{option} takes the place of a topic model. Leave out --method and --inference.")
    if settings.topics != "auto" and not topics_allowed:
        raise InputError(f"With {option}, the codes are the codebook's or the person's. Leave out --topics.")
