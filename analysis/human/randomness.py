"""Whether a sample that came without chances can be a simple random one."""

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.inputs.answers import distinct_form

# Of each of the seven comparisons, so at most 1.4 in 10,000 random samples are refused.
_LEVEL = 2e-5
_CUTS = np.arange(1, 10) / 10


def why_not_random(coding: Coding, pool: np.ndarray, drawn: np.ndarray, *, by_topic: bool = False) -> str:
    """What chance cannot explain, or "". `drawn` marks the sample within the `pool` of positions among the answers."""
    if drawn.all() or not drawn.any():
        return ""
    texts, rows, main = coding.answers.texts.iloc[pool], coding.answers.rows[pool], coding.machine_main[pool]
    strata = pd.factorize(main)[0] if by_topic else np.zeros(len(pool), int)
    forms = pd.factorize(distinct_form(texts))[0]
    if len(np.unique(forms[drawn])) == drawn.sum():
        chances = [_chance_of_no_repeat(forms[strata == own], drawn[strata == own].sum()) for own in np.unique(strata)]
        if np.prod(chances) < _LEVEL:
            return "no text occurs twice in it, as in a sheet for teaching, though the survey repeats many"

    ids = pd.Series(coding.respondents.ids[rows], dtype="str")
    ordered = {
        "its weights are unlike the survey's": coding.respondents.design.weights[rows],
        "its answers are longer or shorter than the survey's": texts.str.len().to_numpy(),
        "its ids come from a part of the list": ids.str.pad(int(ids.str.len().max())).rank().to_numpy(),
        "its texts come from a part of the alphabet": texts.str[:3].str.lower().rank().to_numpy(),
    }
    groups = {
        f"its share of each {name!r} is unlike the survey's": pd.factorize(column.iloc[rows], use_na_sentinel=False)[0]
        for name, column in coding.respondents.covariates.items()
        if isinstance(column.dtype, pd.CategoricalDtype)
    }
    for cause, values in ordered.items():
        tenths = np.searchsorted(np.unique(np.quantile(values, _CUTS, method="lower")), values)
        if _surprise(tenths, drawn, strata, ordered=True) < _LEVEL:
            return cause
    if _surprise(main, drawn, strata) < _LEVEL:
        return "the machine's codes for it are unlike those for the survey"
    return next(
        (cause for cause, levels in groups.items() if _surprise(levels, drawn, strata) * len(groups) < _LEVEL), ""
    )


def _surprise(levels: np.ndarray, drawn: np.ndarray, strata: np.ndarray, *, ordered: bool = False) -> float:
    """The p-value of the level with the least likely count, with Bonferroni's correction.

    If the levels are `ordered`, all those up to each one are counted together too.
    """
    from scipy import signal, stats  # These take long to import, and few commands need them.

    shape = strata.max() + 1, levels.max() + 1
    cells = np.ravel_multi_index((strata, levels), shape)
    held, found = (np.bincount(own, minlength=np.prod(shape)).reshape(shape) for own in (cells, cells[drawn]))
    sizes, taken = held.sum(axis=1), found.sum(axis=1)
    if ordered:
        held, found = (np.hstack([counts, counts.cumsum(axis=1)[:, 1:-2]]) for counts in (held, found))
    counts = found.sum(axis=0)
    if len(sizes) == 1:
        law = stats.hypergeom(sizes[0], held[0], taken[0])
        return 2 * len(counts) * float(np.minimum(law.cdf(counts), law.sf(counts - 1)).min())
    chances = np.ones((1, len(counts)))  # of each total over the strata so far, for each level
    for size, own, number in zip(sizes, held, taken, strict=True):
        chances = signal.fftconvolve(chances, stats.hypergeom.pmf(np.c_[: number + 1], size, own, number), axes=0)
    totals = np.c_[: len(chances)]
    tails = np.minimum(chances.sum(axis=0, where=totals <= counts), chances.sum(axis=0, where=totals >= counts))
    return 2 * len(counts) * float(tails.min())


def _chance_of_no_repeat(forms: np.ndarray, size: int) -> float:
    """As if each answer were drawn on its own at the sample's rate, given that `size` were drawn."""
    from scipy import signal, stats

    copies, texts = np.unique(np.unique(forms, return_counts=True)[1], return_counts=True)
    if size == len(forms):
        return 1.0
    rate = size / len(forms)
    odds = copies * rate / (1 - rate)  # of a text's being drawn once, against never
    at_most_once = np.exp(texts @ (copies * np.log1p(-rate) + np.log1p(odds)))
    totals = np.ones(1)
    for count, chance in zip(texts, odds / (1 + odds), strict=True):
        totals = signal.convolve(totals, stats.binom.pmf(np.arange(size + 1), count, chance))[: size + 1]
    return float(at_most_once * totals[size] / stats.binom.pmf(size, len(forms), rate))


def is_bunched(mentions: np.ndarray) -> bool:
    """Whether rows with the same codes stand together, as they do after sorting."""
    kinds = pd.factorize(np.array([row.tobytes() for row in np.packbits(mentions, axis=1)], object))[0]
    alike = np.sum((np.bincount(kinds) / len(kinds)) ** 2)
    return bool(bdtrc(np.sum(np.diff(kinds) == 0) - 1, len(kinds) - 1, alike) < _LEVEL)


def agrees_beyond_chance(person: np.ndarray, machine: np.ndarray) -> bool:
    """Whether they share more codes than they do in any of 1,000 random pairings of their rows."""
    rng = np.random.default_rng(0)
    shuffled = (rng.permutation(person) for _ in range(1000))
    shared = np.sum(person & machine)
    return all(np.sum(other & machine) < shared for other in shuffled)
