"""Codes made elsewhere, by people or by any model. They are counted as they stand."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from surveytopics.analysis.coders.coder import NO_CODE_APPLIES, Coder, Stored
from surveytopics.analysis.coders.prose import Writing
from surveytopics.analysis.estimation.estimate import Estimate
from surveytopics.analysis.estimation.evidence import Evidence, MixtureEvidence, Sample
from surveytopics.analysis.inputs.answers import Answers
from surveytopics.analysis.inputs.settings import Settings
from surveytopics.preprocess.errors import InputError

_EQUAL_PARTS = "For the shares of main topics, an answer with several codes counts equally towards each."


@dataclass(frozen=True, eq=False)
class EqualParts(Evidence):
    """The codes of an answer come in no order, so none of them is more its main topic than another."""

    score_name = "part"

    def probabilities(self, prior: np.ndarray | None = None) -> np.ndarray:
        return self._topics / self._topics.sum(axis=1, keepdims=True)

    def shares(self, sample: Sample, weights: np.ndarray) -> Estimate:
        return sample.mean(self._parts, weights)

    def as_mixture(self) -> MixtureEvidence:
        """The main topic is known to be one of the answer's codes."""
        patterns, of_answer = np.unique(self._topics, axis=0, return_inverse=True)
        sizes = self._parts.sum(axis=0) + 0.5
        return MixtureEvidence(patterns.astype(float), of_answer, sizes / sizes.sum())

    @cached_property
    def _topics(self) -> np.ndarray:
        assert self.mentions is not None
        return np.column_stack([~self.mentions.any(axis=1), self.mentions])

    @cached_property
    def _parts(self) -> np.ndarray:
        return self.probabilities()


@dataclass(frozen=True, eq=False)
class GivenCodes(Coder):
    """It knows the codes of the fit's own answers, which carry them as a feature, and of no others."""

    name = "given"
    finds_topics = False
    coded_by = "elsewhere"
    share_of = "those whose answer has a code"
    other_note = NO_CODE_APPLIES
    mention_note = "An answer mentions each code that it was given."

    @classmethod
    def for_settings(cls, settings: Settings) -> type[Coder]:
        raise InputError("To count codes made elsewhere, name their column with --codes, and name no method.")

    @classmethod
    def fit(cls, settings: Settings, answers: Answers, seed: int) -> Self:
        raise InputError("Codes made elsewhere are counted, and nothing is fitted.")

    def score(self, answers: Answers) -> EqualParts:
        return EqualParts(mentions=self.kept_features(answers)["codes"])

    def kept_features(self, answers: Answers) -> Stored:
        if "codes" not in answers.features:
            raise InputError(
                "These codes were made elsewhere, so this fit cannot code other answers. To teach a coder with them, "
                "save the columns `id` and `code` as a file, and fit with --coded."
            )
        return {"codes": answers.features["codes"]}

    def describe(self, writing: Writing) -> str:
        sentences = ["The codes were made outside this program, and were counted as given."]
        if self.facts["uncoded"]:
            count = "" if writing.public else f" ({self.facts['uncoded']:,})"  # a small one would be withheld
            sentences.append(f"Answers without a code{count} were left out.")
        if self.facts["several_codes"]:
            sentences.append(_EQUAL_PARTS)
        return " ".join(sentences)
