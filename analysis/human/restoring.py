"""The chances of a check whose sheet may have lost them. A draw can be made again, which proves what they were."""

from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.human.chances import check_chances, draw_with, generator_of, risks_of
from surveytopics.preprocess.errors import InputError

_USUAL_SEEDS = (*range(101), 123, 1234, 12345)
_MOST_SHUFFLED = 20_000_000  # answers over all the seeds that are tried
NO_COINCIDENCE = 1e-8


def pool_of(coding: Coding, left_out: np.ndarray) -> np.ndarray:
    """The positions of the answers that can be drawn, in an order that is not the file's."""
    pool = np.argsort(coding.base.sample.variance.row_ranks)
    return pool[~np.isin(coding.answers.rows[pool], left_out)]


def risks_in(coding: Coding, pool: np.ndarray) -> Iterator[np.ndarray]:
    """Those of this coder first, and then those of an untaught one if they differ."""
    lengths = coding.answers.texts.iloc[pool].str.len().to_numpy()
    if coding.predictions is not None:
        yield risks_of(lengths, coding.predictions.probabilities[pool])
    yield risks_of(lengths)


def restored_chances(
    coding: Coding, rows: np.ndarray, given: np.ndarray, left_out: np.ndarray, name: str
) -> np.ndarray | None:
    """The chances of the input `rows`, if `sample` provably drew them. The `given` ones may be NaN or in any order."""
    pool, size = pool_of(coding, left_out), len(rows)
    place_of = np.full(len(coding.respondents.ids), -1)
    place_of[coding.answers.rows[pool]] = np.arange(len(pool))
    if ((places := place_of[rows]) < 0).any():
        return None
    weights = coding.answers.weights[pool]
    seeds = _USUAL_SEEDS[: max(_MOST_SHUFFLED // len(pool), 1)]
    # Rows may have been deleted from a sheet of a round size.
    larger = {(size // step + more) * step for step in (10, 50, 100) for more in (1, 2, 3)} | {300}
    for risks in risks_in(coding, pool):
        for asked in (size, *sorted(asked for asked in larger if size < asked < len(pool))):
            chances = check_chances(weights, risks, asked)
            if asked == size and np.allclose(np.sort(chances[places]), np.sort(given), rtol=1e-4, atol=0):
                return chances[places]
            for seed in seeds if asked == size else (0,):
                shared = np.isin(places, draw_with(chances, generator_of(seed, asked, len(left_out)))).sum()
                if shared < 0.9 * size or bdtrc(shared - 1, size, chances[places].mean()) > NO_COINCIDENCE:
                    continue
                if shared == asked:
                    return chances[places]
                raise InputError(
                    f"{name} has {shared:,} of the {asked:,} answers of a check that `sample` drew. Code all of them "
                    "and no others: leaving out the hard ones would bias the shares."
                )
    return None
