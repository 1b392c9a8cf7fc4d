"""A coder that starts from the frame and learns from a person's codes. Column 0 of every array is "other"."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from surveytopics.models.learning.calibration import USUAL, calibrated, fit_calibration, predictors
from surveytopics.models.learning.features import NO_QUESTION, Features, Linear, Points
from surveytopics.models.learning.ridge import INTERCEPT, OWN_INTERCEPT, OWN_PART, Ridge
from surveytopics.models.learning.start import Guess

# The priors of the starts' weights: of the frame alone, and of the frame beside an untaught coder, which is trusted.
_START_MEANS = ((1.0,), (0.0, 1.0))
_START_PRECISIONS = ((10.0,), (1.0, 10.0))
BALLAST = 400
_TWIN_PRIOR = 0.25  # against the codes that people gave to identical answers, the model counts for this many


@dataclass(frozen=True, eq=False)
class QuestionPart:
    """What the answers to one question add to the scores of that question alone."""

    question: int
    learned: Linear
    levels: np.ndarray

    @classmethod
    def of(cls, question: int, coded: Points, weights: np.ndarray) -> Self:
        own = np.flatnonzero(coded.questions == question)
        return cls(
            question, coded.take(own).combined(OWN_PART * weights[own]), OWN_INTERCEPT * weights[own].sum(axis=0)
        )


@dataclass(frozen=True, eq=False)
class Learner:
    """A score is `start_weights` times the starts, plus `learned` of the text, `levels`, and its question's part."""

    start: Guess
    start_weights: np.ndarray  # of the frame, and of an untaught coder if there is one
    learned: Linear
    levels: np.ndarray
    coefficients: np.ndarray  # of the calibration
    coded_keys: np.ndarray  # the texts that were coded, sorted
    coded_probabilities: np.ndarray
    by_question: tuple[QuestionPart, ...]

    def probabilities(self, features: Features, untaught: np.ndarray | None = None) -> np.ndarray:
        """(answers, 1 + codes): the chance that the person would give each code. A row need not sum to 1."""
        return self.from_starts(features, starts_of(features, self.start, untaught))

    def from_starts(self, features: Features, starts: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """The `probabilities`, for a caller that keeps the starts from lesson to lesson."""
        probabilities = calibrated(predictors(features, *self._scores(features, starts)), self.coefficients)
        return self.with_coded(probabilities, self.coded_places(features.keys))

    def coded_places(self, keys: np.ndarray) -> np.ndarray:
        """Each text's place among those that were coded, or -1."""
        return np.where(np.isin(keys, self.coded_keys), np.searchsorted(self.coded_keys, keys), -1).astype(np.int32)

    def with_coded(self, probabilities: np.ndarray, places: np.ndarray) -> np.ndarray:
        """A text that was coded follows the person, within its question."""
        probabilities = probabilities.copy()
        probabilities[places >= 0] = self.coded_probabilities[places[places >= 0]]
        return probabilities

    def _scores(self, features: Features, starts: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        answers, clauses = (
            np.tensordot(self.start_weights, guesses, 1) + self._learned(points) + self.levels
            for points, guesses in zip((features.answers, features.clauses), starts, strict=True)
        )
        return answers, clauses

    def _learned(self, points: Points) -> np.ndarray:
        scores = points.apply(self.learned)
        for part in self.by_question:
            own = np.flatnonzero(points.questions == part.question)
            scores[own] += points.take(own).apply(part.learned) + part.levels
        return scores


def learn(
    features: Features,
    start: Guess,
    answers: np.ndarray,
    codes: np.ndarray,
    untaught: np.ndarray | None = None,
    ballast: np.ndarray | None = None,
) -> tuple[Learner, np.ndarray]:
    """The learner, and each coded respondent's probabilities with their own codes left out.

    Parameters
    ----------
    features, start
        Of the answers and of the frame, from one `Space`.
    answers
        For each coded respondent, the position of their answer in `features`. Several may share one.
    codes
        (respondents, codes) of 0 and 1, and NaN where the person did not have the code to choose from.
    untaught
        (answers, 1 + codes) in 0 to 1: what another coder says, which holds wherever the person's codes say nothing.
        It is NaN for a code that that coder does not have.
    ballast
        The positions in `features` of a random sample of answers that nobody coded, if any row `is_pointed`. Sixty
        answers that all got one code would otherwise teach that every answer has it. The start holds for these.
    """
    used = answers if ballast is None else np.r_[answers, ballast]
    keys, of_used = np.unique(features.keys[used], return_inverse=True)
    examples, of_respondent = np.full(len(keys), len(features)), of_used[: len(answers)]
    np.minimum.at(examples, of_used, used)
    coded, untaught = features.take(examples), None if untaught is None else untaught[examples]
    given = _with_other(codes)
    totals, counts = np.zeros((2, len(keys), given.shape[1]), np.float32)
    np.add.at(totals, of_respondent, np.nan_to_num(given))
    np.add.at(counts, of_respondent, ~np.isnan(given))
    means, known = totals / np.maximum(counts, 1), counts > 0

    is_coded = np.isin(np.arange(len(keys)), of_respondent)
    ordinary = known if ballast is None else known & ~is_pointed(known[:, 1:])[:, None]

    ridge, starts = Ridge.of(coded, ordinary), starts_of(coded, start, untaught)
    start_weights = _start_weights(ridge, starts[0], means)
    if ballast is not None:
        ridge = Ridge.of(coded, known | (~is_coded[:, None] & _need_ballast(known, ordinary)))
    weights = ridge.solve((means - np.tensordot(start_weights, starts[0], 1)) * known)
    learned, levels = coded.answers.combined(weights), INTERCEPT * weights.sum(axis=0)
    questions = np.setdiff1d(coded.answers.questions, NO_QUESTION).tolist()
    by_question = tuple(QuestionPart.of(question, coded.answers, weights) for question in questions)
    learner = Learner(start, start_weights, learned, levels, USUAL, keys, means, by_question)

    (scores, clause_scores), (own, own_in_clauses) = learner._scores(coded, starts), ridge.own_effects(weights)
    left_out = predictors(coded, scores - own, clause_scores - own_in_clauses)
    coefficients = fit_calibration(left_out, means, ordinary)
    totals += _TWIN_PRIOR * calibrated(left_out, coefficients)
    counts += _TWIN_PRIOR
    held_out = (totals[of_respondent] - np.nan_to_num(given)) / (counts[of_respondent] - ~np.isnan(given))
    learner = replace(learner, coded_keys=keys[is_coded], coded_probabilities=(totals / counts)[is_coded])
    return replace(learner, coefficients=coefficients), held_out.clip(0, 1)


def is_pointed(known: np.ndarray) -> np.ndarray:
    """The rows that decide only a few codes, as when one code is given to the results of a search."""
    return known.any(axis=1) & (2 * known.sum(axis=1) < known.shape[1])


def _need_ballast(known: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """The codes of pointed rows, until ordinary rows can do the ballast's work."""
    return (known & ~ordinary).any(axis=0) & (ordinary.sum(axis=0) < BALLAST)


def _with_other(codes: np.ndarray) -> np.ndarray:
    """An answer that was "other" may belong to a code that was added since, so that is unknown too."""
    other = np.where((codes == 1).any(axis=1), 0, 1 - codes.sum(axis=1))
    return np.column_stack([other, codes]).astype(np.float32)


def starts_of(features: Features, start: Guess, untaught: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Guesses that owe nothing to the person, as (starts, answers, 1 + codes) and (starts, clauses, 1 + codes)."""
    answers, clauses = start.guesses(features)
    if untaught is None:
        return answers[None], clauses[None]
    untaught = np.where(np.isnan(untaught), answers, untaught).astype(np.float32)
    return np.stack([answers, untaught]), np.stack([clauses, features.by_clause(untaught)])


def _start_weights(ridge: Ridge, starts: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Generalised least squares, shrunk towards the prior."""
    solved = np.stack([ridge.solve(start) for start in starts])
    prior, precision = _START_MEANS[len(starts) - 1], np.diag(_START_PRECISIONS[len(starts) - 1])
    information = np.einsum("sac,tac->st", solved, starts) + precision
    evidence = np.einsum("sac,ac->s", solved, codes) + precision @ prior
    return np.linalg.solve(information, evidence).clip(0).astype(np.float32)
