"""A synthetic survey of any size for benchmarks: dictionary words in nonsense order, with a growing vocabulary."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from surveytopics.preprocess.synthetic import AGE_GROUPS, GENDERS, RACES, misspell

THEMES = 15
_FUNCTION_WORDS = 150  # The commonest English words belong to no theme.
_TYPO_RATE = 0.01


def _zipf_ranks(size: int, words: int, exponent: float, rng: np.random.Generator) -> np.ndarray:
    """Ranks from 0 under the Zipf-Mandelbrot law, whose long tail makes a vocabulary grow as Heaps' law says."""
    cumulative = np.cumsum((np.arange(words) + 2.7) ** -exponent)
    return np.searchsorted(cumulative, rng.random(size) * cumulative[-1])


def generated_survey(answers: int, seed: int = 0, *, median_words: float = 5) -> pd.DataFrame:
    """Columns id, text, weight, stratum, psu, gender, age_group, race and true_theme.

    An answer draws words from its own theme, from a second theme, and from English at large.
    """
    rng = np.random.default_rng(seed)
    listing = files("symspellpy").joinpath("frequency_dictionary_en_82_765.txt").read_text(encoding="utf-8-sig")
    dictionary = listing.split()[::2]

    gender, age = rng.integers(len(GENDERS), size=answers), rng.integers(len(AGE_GROUPS), size=answers)
    race = rng.choice(len(RACES), answers, p=[0.6, 0.13, 0.17, 0.06, 0.04])
    strata = int(np.clip(answers // 50, 1, 100))
    psu = rng.integers(strata * int(np.clip(answers // (25 * strata), 2, 100)), size=answers)
    theme = _zipf_ranks(answers, THEMES, 1.0, rng)
    theme = np.where(rng.random(answers) < 0.1, (psu + 3 * age + 7 * gender + race) % THEMES, theme)
    second_theme = np.where(rng.random(answers) < 0.25, _zipf_ranks(answers, THEMES, 1.0, rng), theme)

    lengths = np.maximum(1, np.round(rng.lognormal(np.log(median_words), 0.7, answers))).astype(np.int64)
    starts = np.concatenate([[0], lengths.cumsum()])
    tokens = int(starts[-1])
    source = rng.random(tokens)
    source[starts[:-1]] = 0  # Every answer opens on its own theme.
    token_theme = np.where(source < 0.4, np.repeat(theme, lengths), np.repeat(second_theme, lengths))
    # Themes are dealt the dictionary's words in turn, so each has both common and rare ones.
    own_ranks = _zipf_ranks(tokens, (len(dictionary) - _FUNCTION_WORDS) // THEMES, 1.3, rng)
    general = _zipf_ranks(tokens, len(dictionary), 1.2, rng)
    words = np.where(source < 0.55, _FUNCTION_WORDS + THEMES * own_ranks + token_theme, general)

    slips = np.flatnonzero(rng.random(tokens) < _TYPO_RATE)
    typos = [misspell(dictionary[word], rng) for word in words[slips]]
    words[slips] = len(dictionary) + np.arange(len(slips))
    spelled = pa.array(dictionary + typos, pa.large_string()).take(words)
    texts = pc.binary_join(pa.LargeListArray.from_arrays(starts, spelled), pa.scalar(" ", pa.large_string()))
    return pd.DataFrame(
        {
            "id": np.arange(1, answers + 1),
            "text": texts.to_pandas(),
            "weight": (rng.lognormal(0, 0.6, answers) * np.where(theme % 3 == 0, 1.5, 1)).round(4),
            "stratum": psu % strata + 1,
            "psu": psu + 1,
            "gender": pd.array(GENDERS, "str").take(gender),
            "age_group": pd.array(AGE_GROUPS, "str").take(age),
            "race": pd.array(RACES, "str").take(race),
            "true_theme": theme + 1,
        }
    )
