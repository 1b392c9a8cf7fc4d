"""A file that people coded, as a population from which informative, clustered samples are drawn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

import surveytopics as st
from surveytopics.analysis.estimation.measures import Base
from surveytopics.preprocess.respondents import respondents_of

STRATA, PSUS_PER_STRATUM, ANSWERS = 25, 3, 1500  # in a sample, which is on average no larger than the file
GROUP_SIZES = [0.5, 0.35, 0.15]
MISSED = np.array([0.1, 0.4, 0.1])  # of each group's mentions, by the outside coder
INVENTED = np.array([0.1, 0.1, 0.3])  # for each true mention


@dataclass(frozen=True, eq=False)
class Population:
    codes: np.ndarray  # boolean (answers, codes)
    lengths: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    psus: np.ndarray  # each stratum has the same number, in turn
    rates: np.ndarray  # of being sampled within a PSU
    outside_codes: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame, labels: list[str]) -> "Population":
        """Groups, PSUs and sampling rates all depend on the codes."""
        rng, size = np.random.default_rng(0), len(table)
        codes = np.array([[label in cell.split("|") for label in labels] for cell in table["codes"]])

        def ranks(noise: float) -> np.ndarray:
            score = codes @ rng.normal(size=len(labels))
            return np.argsort(np.argsort(score / score.std() + noise * rng.normal(size=size))) / size

        groups = np.searchsorted(np.cumsum(GROUP_SIZES), ranks(2))
        per_stratum = max(size // (STRATA * 30), 2)
        psus = rng.permutation(STRATA * per_stratum)[(ranks(1) * STRATA * per_stratum).astype(int)]
        rates = np.where(codes[:, np.argsort(-codes.sum(axis=0))[::3]].any(axis=1), 2.5, 1)
        wrong_rates = np.where(codes, MISSED[groups, None], INVENTED[groups, None] * codes.mean(axis=0))
        outside_codes = codes ^ (rng.random(codes.shape) < wrong_rates)
        lengths = table["text"].str.len().to_numpy()
        return cls(codes, lengths, table["weight"].to_numpy(float), groups, psus, rates, outside_codes)

    def shares(self, group: int | None = None) -> np.ndarray:
        weights = self.weights if group is None else self.weights * (self.groups == group)
        return weights @ self.codes / weights.sum()

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, Base]:
        """PSUs within strata and answers within PSUs, both with replacement."""
        per_stratum = (self.psus.max() + 1) // STRATA
        strata = np.repeat(np.arange(STRATA), PSUS_PER_STRATUM)
        chosen = strata * per_stratum + rng.integers(per_stratum, size=len(strata))
        expected = self.rates / self.rates.sum() * min(ANSWERS, len(self.rates)) * per_stratum / PSUS_PER_STRATUM
        members = [np.flatnonzero(self.psus == psu) for psu in chosen]
        members = [np.repeat(rows, rng.poisson(expected[rows])) for rows in members]
        rows, psus = np.concatenate(members), np.repeat(np.arange(len(chosen)), [len(rows) for rows in members])
        weights = self.weights[rows] / expected[rows]
        return rows, self._base(rows, weights, strata=strata[psus], psu=psus)

    def census(self) -> tuple[np.ndarray, Base]:
        rows = np.arange(len(self.codes))
        return rows, self._base(rows, self.weights, fpc=len(rows))

    def _base(self, rows: np.ndarray, weights: np.ndarray, **design: np.ndarray | int) -> Base:
        table = pd.DataFrame(
            {"text": "x", "weight": weights, "group": np.array(list("abc"))[self.groups[rows]]} | design
        )
        survey = st.Survey(table, "text", weight="weight", **{name: name for name in design})
        return Base(respondents_of(survey, ["group"]), np.arange(len(rows)), True, "design", (), None, "")
