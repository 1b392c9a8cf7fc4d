"""The coder whose codes are a language model's or another tool's, perhaps with a person's teaching on top."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from surveytopics.analysis.coders.coder import Coder, Stored
from surveytopics.analysis.coders.first_codes import FirstCodes
from surveytopics.analysis.coders.prose import NO_CODE_APPLIES, Prose, Wording
from surveytopics.analysis.coders.taught import TaughtCoder
from surveytopics.analysis.codings.division import Division
from surveytopics.analysis.estimation.evidence import Scores
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.preprocess.files.columns import counted


@dataclass(frozen=True, eq=False)
class Foundation:
    """What cannot be made again without asking, and so outlasts every edit of the frame."""

    codes: FirstCodes
    facts: Mapping[str, Any]
    transcript: str = ""  # the requests and the replies, as JSON lines


@dataclass(frozen=True, eq=False)
class LayeredCoder(Coder):
    """`layering.py` makes it. It sends nothing: new answers go to the `local` coder, which has learnt from these."""

    foundation: Foundation
    local: TaughtCoder
    local_codes: FirstCodes  # of the fit's own answers, each as if it were new

    name = "layered"
    finds_topics = False

    @property
    def division(self) -> Division | None:
        if not (model := self.facts.get("language_model")):
            return None
        answers, is_taught = self.foundation.codes.is_given, bool(self.facts["taught"])
        added = np.array([entry.id in self.facts["added_codes"] for entry in self.frame.entries])
        return Division(f"language model {model}", answers, not answers.all(), ~added, added | is_taught)

    @property
    def wording(self) -> Wording:  # type: ignore[override]
        model, facts = self.facts.get("language_model"), self.facts
        note = f"Coded by the language model {model}" if model else "Coded elsewhere"
        if model and facts["by_language_model"] < facts["answers"]:
            part = min(max(facts["by_language_model"] / facts["answers"], 0.01), 0.99)
            note += f" ({part:.0%} of the answers) and by the local coder that it taught"
        if facts["taught"]:
            note += ", with a person's codes taught on top"
        if facts["added_codes"]:
            note += f". The local coder applied {counted(len(facts['added_codes']), 'code')} added since"
        return Wording(
            coded_by=division.of_union() if (division := self.division) else "machine",
            coder_note=f"{note}.",
            other_note=NO_CODE_APPLIES,
            mention_note="An answer mentions each code that it was given.",
        )

    @property
    def for_new_answers(self) -> TaughtCoder:
        model = self.facts.get("language_model")
        source = f"the codes of the language model {model}" if model else "codes made elsewhere"
        return replace(self.local, frame=self.frame, facts={**self.local.facts, "taught_by": source})

    def score(self, answers: Answers) -> Scores:
        return self.for_new_answers.score(answers)

    def describe(self, writing: Prose) -> str:
        facts, sentences = self.facts, ["The codes were made outside this program."]
        if model := facts.get("language_model"):
            frame = "a frame that it had drafted from a sample of them" if facts["drafted"] else "a given code frame"
            sentences = [
                f"The language model {model} coded the answers with {frame}. It saw a distinct answer at most once, "
                "with its question and without contact details. An answer's first code is its main topic."
            ]
            if (part := facts["by_language_model"] / facts["answers"]) < 1:
                sentences.append(
                    f"It coded {min(part, 0.999):.1%} of the answers. The rest were coded by kernel ridge regression "
                    "on the text, trained on its codes."
                )
        elif facts["uncoded"]:
            sentences.append("Answers without a code were left out.")
        if facts["taught"]:
            sentences.append(
                f"A person coded {counted(facts['taught'], 'answer')}, and those codes stand. The other answers' codes "
                "were revised by kernel ridge regression of the person's codes on the text and the first codes, "
                "calibrated on leave-one-out predictions."
            )
        if facts["added_codes"]:
            added = counted(len(facts["added_codes"]), "code")
            sentences.append(f"A regression on the text alone applied {added} that the researcher added afterwards.")
        return " ".join(sentences)

    def with_encoder_in(self, folder: str) -> Self:
        return replace(self, local=self.local.with_encoder_in(folder))

    def stored(self) -> Stored:
        return {
            "first_codes": self.foundation.codes.stored(),
            "first_facts": self.foundation.facts,
            "transcript": np.frombuffer(self.foundation.transcript.encode(), np.uint8),
            "local": self.local.stored(),
            "local_facts": self.local.facts,
            "local_codes": self.local_codes.stored(),
        }

    @classmethod
    def restored(cls, stored: Stored, **common: Any) -> Self:
        first, transcript = FirstCodes.restored(stored["first_codes"]), stored["transcript"].tobytes().decode()
        return cls(
            foundation=Foundation(first, stored["first_facts"], transcript),
            local=TaughtCoder.restored(stored["local"], frame=common["frame"], facts=stored["local_facts"]),
            local_codes=FirstCodes.restored(stored["local_codes"]),
            **common,
        )
