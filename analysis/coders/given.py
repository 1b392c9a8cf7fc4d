"""Codes made elsewhere, by people or by any model. They are counted as they stand."""

from dataclasses import dataclass

from surveytopics.analysis.coders.coder import Coder
from surveytopics.analysis.coders.prose import NO_CODE_APPLIES, Prose, Wording
from surveytopics.analysis.estimation.evidence import Evidence
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.preprocess.errors import InputError

_EQUAL_PARTS = "For the shares of main topics, an answer with several codes counts equally towards each."


@dataclass(frozen=True, eq=False)
class GivenCodes(Coder):
    """The codes themselves are the result's scoring. This only says where they came from."""

    name = "given"
    finds_topics = False
    wording = Wording(
        coded_by="elsewhere",
        share_of="those whose answer was coded",
        other_note=NO_CODE_APPLIES,
        mention_note="An answer mentions each code that it was given.",
    )

    def score(self, answers: Answers) -> Evidence:
        raise InputError(
            "These codes were made elsewhere, so this fit cannot code other answers. To teach a coder with them, "
            "save the columns `id` and `code` as a file, and fit with --coded."
        )

    def describe(self, writing: Prose) -> str:
        sentences = ["The codes were made outside this program, and were counted as given."]
        if self.facts["uncoded"]:
            count = "" if writing.public else f" ({self.facts['uncoded']:,})"  # a small one would be withheld
            sentences.append(f"Answers without a code{count} were left out.")
        if self.facts["several_codes"]:
            sentences.append(_EQUAL_PARTS)
        return " ".join(sentences)
