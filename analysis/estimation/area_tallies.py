"""From the machine's codes, the check and the survey's design to the data of the model that corrects small areas."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from surveytopics.analysis.estimation.corrected import Correction, expansions
from surveytopics.analysis.estimation.covariates import encode
from surveytopics.analysis.estimation.hierarchy import finest_areas, regression_weights
from surveytopics.analysis.estimation.measures import Base
from surveytopics.analysis.estimation.variance import Contributions
from surveytopics.models.logit.tallies import Surveyed, Tallies


@dataclass(frozen=True, eq=False)
class AreaCodes:
    """A column is a code, or a union of codes."""

    base: Base
    machine: np.ndarray  # boolean (answers, columns)
    coded: np.ndarray  # the positions of the answers that the check uses
    person: np.ndarray  # (coded, columns)
    stands_for: np.ndarray  # (coded, columns), 0 where the person had no such choice

    @classmethod
    def of(cls, base: Base, correction: Correction) -> Self:
        weights = base.sample.weights
        coded, stands_for = expansions(correction.draws, len(weights))
        person = np.zeros_like(stands_for)
        for draw in correction.draws:
            for rows, codes in ((draw.left_out, draw.left_out_codes), (draw.drawn, draw.codes)):
                places = np.searchsorted(coded, rows)
                person[places] = np.where(draw.covers, codes, person[places])
        machine = np.column_stack([_as_codes(predictions, weights) for predictions in correction.predictions.T])
        return cls(base, machine, coded, person, stands_for)

    def tallies(self) -> Tallies:
        base, weights, coded = self.base, self.base.sample.weights, self.coded
        assert base.covariates is not None
        regressors = encode(base.covariates, base.model_columns, 2)
        cells, size, areas = regressors.cells, len(regressors.fixed), finest_areas(regressors)
        scaled = regression_weights(weights, regressors, paper=False)
        tallies = np.zeros((2, 3, size, self.machine.shape[1]))
        for column, (machine, person) in enumerate(zip(self.machine.T, self.person.T, strict=True)):
            stages = [(cells, 1.0 * machine, _as_counts(scaled, machine) / self._clustering(machine, areas))]
            for said in (False, True):
                own = weights[coded] * self.stands_for[:, column] * (machine[coded] == said)
                stages.append((cells[coded], person, _as_counts(own, person)))
            for stage, (rows, yes, counts) in enumerate(stages):
                tallies[:, stage, :, column] = [np.bincount(rows, counts * each, size) for each in (yes, 1 - yes)]
        return Tallies(tallies[0], tallies[1], regressors)

    def surveyed(self, cells: np.ndarray, size: int) -> Surveyed:
        """`cells` has each answer's, out of `size`."""
        base, weights = self.base, self.base.sample.weights
        stages = base.respondents.design.stages
        fractions = np.prod([stage.sampling_fractions[stage.strata[base.rows]] for stage in stages], axis=0)
        parts = weights / np.bincount(cells, weights)[cells]
        own = csr_array((parts * fractions, (cells, np.arange(len(cells)))), (size, len(cells)))
        is_open = np.ones_like(self.machine)
        is_open[self.coded] = self.stands_for == 0
        by_machine = [is_open & ~self.machine, is_open & self.machine]
        return Surveyed(
            known=own[:, self.coded] @ (self.person * ~is_open[self.coded]),
            parts=np.array([own @ each for each in by_machine]),
            squares=np.array([own.power(2) @ each for each in by_machine]),
            rest=1 - own.sum(axis=1)[:, None],
            rest_squares=(own @ (parts * (1 - fractions)))[:, None],
        )

    def _clustering(self, values: np.ndarray, areas: np.ndarray) -> float:
        """Its design effect within the areas. Without it, what sets a PSU apart would pass for its area's."""
        sample = self.base.sample
        residuals = values - (np.bincount(areas, sample.weights * values) / np.bincount(areas, sample.weights))[areas]
        by_design = sample.variance.deviations(Contributions.of(sample.weights, residuals[:, None]))
        return max((by_design**2).sum() / max(((sample.weights * residuals) ** 2).sum(), 1e-12), 1)


def _as_counts(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The weights, scaled so that the mean of `values` has the variance of a count's (Rao and Scott, 1992).

    Kish's scale would not do: long answers have more codes, are checked more often, and so weigh less. It counts here
    as one more answer, which decides for a code that no answer has.
    """
    if not weights.any():
        return weights
    squares, usual = (values - np.average(values, weights=weights)) ** 2, weights @ weights / weights.sum()
    return weights * (weights @ squares + usual) / (weights**2 @ squares + usual**2)


def _as_codes(predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Probabilities are cut where the two sides keep most of their variance. Codes of 0 and 1 stay as they are."""
    values, of_answer = np.unique(predictions.round(6), return_inverse=True)
    if len(values) == 1:
        return predictions > 0.5
    masses = np.bincount(of_answer, weights) / weights.sum()
    below, gaps = masses.cumsum()[:-1], (masses * (values - masses @ values)).cumsum()[:-1]
    return of_answer > np.argmax(gaps**2 / (below * (1 - below)))
