"""Who coded what, where a language model and the local coder may have shared the work."""

from dataclasses import dataclass

import numpy as np

LOCAL_CODER = "local coder"


@dataclass(frozen=True, eq=False)
class Division:
    model: str  # as `coded_by` names it
    answers: np.ndarray  # boolean: those that the model coded, of the whole fit or of one text column
    is_partial: bool  # whether the local coder stood in for it, in any text column
    by_model: np.ndarray  # for each code, whether the model's codes are behind it
    by_local: np.ndarray  # for each code, whether the local coder applied or revised it in the model's answers too

    def of_union(self, codes: np.ndarray | slice = slice(None)) -> str:
        """Who coded the share of these codes together."""
        return self._named(self.by_model[codes].any(), self.by_local[codes].any() or self.is_partial)

    def of_topics(self, parts: np.ndarray) -> dict[str, str]:
        """By their numbers, from a boolean (codes, codes and nets). Only those that differ from the whole frame."""
        named = {str(number): self.of_union(codes) for number, codes in enumerate(parts.T, 1)}
        return {number: name for number, name in named.items() if name != self.of_union()}

    def of_answers(self) -> np.ndarray:
        names = np.array([LOCAL_CODER, self._named(self.by_model.any(), self.by_local.any())], object)
        return names[self.answers.astype(int)]

    def _named(self, by_model: bool | np.bool_, by_local: bool | np.bool_) -> str:
        if not by_model:
            return LOCAL_CODER
        return f"{self.model} and the {LOCAL_CODER}" if by_local else self.model
