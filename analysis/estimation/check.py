"""All that a check says of a coding: the corrected share of any code or union of codes, in any groups."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.estimation.calibration import Calibration
from surveytopics.analysis.estimation.corrected import Correction, Draw, covered
from surveytopics.analysis.estimation.disputes import Disputes
from surveytopics.analysis.estimation.evidence import Sample
from surveytopics.analysis.estimation.reconciling import Family, averaging_to
from surveytopics.models.parallel import one_blas_thread


@dataclass(frozen=True, eq=False)
class Check:
    """People's codes are facts. Only the shares among the answers that nobody has coded are estimated."""

    sample: Sample
    predictions: np.ndarray  # (answers, codes), from a coder that did not learn from the answer itself
    draws: Sequence[Draw]
    mentions: np.ndarray  # boolean (answers, codes): the machine's, with people's in their place
    coded: np.ndarray  # the positions of the answers that people coded
    known: np.ndarray  # boolean (coded, codes): which codes they decided
    family: Family
    disputes: Disputes | None = None

    def correction(self, unions: np.ndarray, flipped: np.ndarray | bool = False) -> Correction:
        """Of the codes in each column of the boolean `unions`, or where it is `flipped` of having none of them."""
        draws = [draw.of_unions(unions) for draw in self.draws]
        is_whole, disputes = covered(draws), self.disputes and self.disputes.of_unions(unions, flipped)

        def counted(codes: np.ndarray, answers: np.ndarray) -> np.ndarray:
            return disputes.averaged(codes ^ flipped, answers) if disputes else codes ^ flipped

        # In a net that has gained a code since, the other codes' errors are still known.
        draws = [
            replace(
                draw,
                codes=counted(draw.codes, draw.drawn),
                left_out_codes=counted(draw.left_out_codes, draw.left_out),
                covers=np.where(is_whole, draw.covers, own.covers @ unions),
            )
            for draw, own in zip(draws, self.draws, strict=True)
        ]
        predictions = np.empty((len(self.predictions), unions.shape[1]))
        for column, union in enumerate(unions.T):
            predictions[:, column] = 1 - (1.0 - self._predictions[:, union]).prod(axis=1)
        np.subtract(1, predictions, out=predictions, where=flipped)
        calibrated = Calibration.of(predictions, draws, self.sample.weights).applied(predictions, self._usual_slope)
        return Correction(self.sample, calibrated, draws, is_whole)

    @cached_property
    def of_family(self) -> Correction:
        return self.correction(self.family.parts)

    @cached_property
    def settled(self) -> np.ndarray:
        """The positions of the answers for which people decided every code that a draw covers."""
        return self.coded[self.known[:, covered(self.draws)].all(axis=1)]

    @one_blas_thread
    def among_unsettled(self, groups: csr_array, unions: np.ndarray, raw: np.ndarray) -> np.ndarray:
        """Each union's share of the answers that are not `settled`, in each of (groups, answers) of weights.

        `raw` are the groups' totals of the unions' corrected codes.
        """
        settled, known = groups[:, self.settled], self.mentions[self.settled]
        rest = groups.multiply(~np.isin(np.arange(groups.shape[1]), self.settled)).tocsr()
        sizes = rest.sum(axis=1)
        if not sizes.any():
            return np.zeros_like(raw)

        def rates(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Of everyone, and of each group."""
            return totals.sum(axis=0, keepdims=True) / sizes.sum(), totals / np.where(sizes, sizes, np.inf)[:, None]

        parts = self.family.parts
        estimates = rates(groups @ self.of_family.corrected_codes - settled @ (known @ parts))
        # A code that a person gave stays, and one that no draw covers is as the machine has it.
        is_fixed = ~(covered(self.draws) @ parts)
        given = rest[:, self.coded] @ ((self.mentions[self.coded] & self.known) @ parts)
        least = [np.where(is_fixed, fixed, low) for fixed, low in zip(estimates, rates(given), strict=True)]
        most = [np.where(is_fixed, fixed, 1) for fixed in estimates]
        everyone = self.family.of_everyone(estimates[0], least[0], most[0])
        of_everyone, of_groups = rates(raw - settled @ (known @ unions))
        of_everyone = of_everyone.clip(*self.family.bounds(everyone, unions))
        if len(sizes) == 1:
            return of_everyone
        parts_of_all = sizes / sizes.sum()
        each = self.family.of_groups(estimates[1], least[1], most[1], parts_of_all, everyone)
        return averaging_to(of_everyone, of_groups, *self.family.bounds(each, unions), parts_of_all)

    @cached_property
    def _predictions(self) -> np.ndarray:
        is_covered = covered(self.draws)
        return self.predictions if is_covered.all() else np.where(is_covered, self.predictions, self.mentions)

    @cached_property
    def _usual_slope(self) -> float:
        draws = self.draws
        if self.disputes:
            draws = [replace(draw, codes=self.disputes.averaged(draw.codes, draw.drawn)) for draw in draws]
        return Calibration.of(self.predictions, draws, self.sample.weights).usual_slope
