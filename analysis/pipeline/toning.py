"""The step that gives every mention a tone, after any coder."""

from dataclasses import replace

import numpy as np

from surveytopics.analysis.coders.deriving import models_tones
from surveytopics.analysis.coders.tone.teaching import ToneTeacher
from surveytopics.analysis.codings.human_codes import HumanCodes
from surveytopics.analysis.codings.placed_tones import persons_tones
from surveytopics.analysis.codings.tones import TONES
from surveytopics.analysis.pipeline.result import Result


def toned(result: Result, teacher: ToneTeacher) -> Result:
    """Nothing is learnt from a sheet that only checks."""
    frame, people = result.coder.frame, result.human_codes
    mentions = np.concatenate([own.mentions for own in replace(result, human_codes=HumanCodes()).codings])
    sheets = [sheet for sheet in (*people.settlements, *people.by_precedence) if sheet.teaches]
    below = result.coder.underlying
    by_person, by_model = persons_tones(sheets, frame, result.answers.rows), models_tones(below, frame)
    coder, tones = teacher.teach(frame, mentions, by_person, by_model)
    for own, part in zip(tones.T, frame.entries, strict=True):
        if numbers := list(map(TONES.index, part.tones)):  # A part by tone has no other.
            own[~np.isin(own, numbers)] = numbers[0]
    if by_model is not None:
        are_all = (by_model[mentions] >= 0).all()
        by = f"language model {below.facts['language_model']}{'' if are_all else ' and the local coder'}"
        coder = replace(coder, facts={**coder.facts, "toned_by": by})
    return replace(result, tone_coder=coder, tones=tones)
