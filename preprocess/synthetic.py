"""The synthetic demo survey: an informative stratified two-stage sample of a made-up population with known shares."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from surveytopics.preprocess.errors import InputError

GENDERS = ["Man", "Woman"]
AGE_GROUPS = ["18-34", "35-50", "51-64", "65+"]
RACES = ["White", "Black", "Hispanic", "Asian", "Other"]
PARTIES = ["Democrat", "Independent", "Republican"]

_PSU_SIZE = 120
_PSUS_PER_MILLION = 5
_FEWEST_PSUS = 16
_SAMPLED_PSU_FRACTION = 1 / 8
_MOST_RESPONDENTS = 6_000  # Beyond this the most oversampled people would need a chance above 1.


@dataclass(frozen=True, eq=False)
class SyntheticSurvey:
    """A sample and the truth about its population. Shares are of the people who answer, by the first problem named."""

    frame: pd.DataFrame
    true_shares: pd.DataFrame  # theme, share
    true_shares_by_state: pd.DataFrame  # state, theme, share
    true_shares_by_party: pd.DataFrame  # party, theme, share
    population_table: pd.DataFrame  # state, gender, age_group, race, count; of everyone, answering or not


def synthetic_survey(seed: int = 0, respondents: int = 3000) -> SyntheticSurvey:
    """Draw a sample of the synthetic population, which is the same for every seed and whose shares are known.

    Parameters
    ----------
    seed
        Chooses the sample.
    respondents
        Its size, up to 6,000.

    Examples
    --------
    >>> synthetic = st.synthetic_survey(seed=1, respondents=500)
    >>> len(synthetic.frame), list(synthetic.true_shares.columns)
    (500, ['theme', 'share'])
    """
    if not 1 <= respondents <= _MOST_RESPONDENTS:
        raise InputError(f"The synthetic survey has 1 to {_MOST_RESPONDENTS:,} respondents, not {respondents:,}.")
    rng = np.random.default_rng(seed)
    people = _population()
    sample = _draw_sample(people, respondents, rng)
    covariates = sample[["gender", "age_group", "race", "party", "state"]].astype("str")
    for column, missing in {"gender": 0.005, "age_group": 0.015, "race": 0.01, "party": 0.02}.items():
        covariates[column] = covariates[column].mask(rng.random(respondents) < missing)
    themes = sample["theme"].astype("str")
    texts = [_write_answers(theme, rng) for theme in themes]
    frame = pd.DataFrame(
        {
            "id": np.arange(1, respondents + 1),
            "text": [first for first, _ in texts],
            "mention2": [second for _, second in texts],
            "weight": sample["weight"].round(4),
            "stratum": sample["state"].cat.codes.astype(int) + 1,
            "psu": sample["psu"] + 1,
            **covariates,
            "true_theme": themes,
        }
    )
    cells = ["state", "gender", "age_group", "race"]
    table = people.groupby(cells).size().reset_index(name="count").astype(dict.fromkeys(cells, "str"))
    return SyntheticSurvey(frame, _shares(people), _shares(people, "state"), _shares(people, "party"), table)


@cache
def _source() -> dict[str, Any]:
    return tomllib.loads(files("surveytopics.data").joinpath("demo_survey.toml").read_text(encoding="utf-8"))


def _choose(odds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column for each row, with chances in proportion to the row's odds."""
    cumulative = odds.cumsum(axis=1)
    return (cumulative < rng.random((len(odds), 1)) * cumulative[:, -1:]).sum(axis=1)


@cache
def _population() -> pd.DataFrame:
    """One row per person, in PSUs of equal size within states. `theme` is missing for those who would not answer."""
    rng = np.random.default_rng(0)
    source = _source()
    regions = list(source["states"])
    codes, millions, region_of_state = zip(
        *sorted((code, size, r) for r, name in enumerate(regions) for code, size in source["states"][name].items()),
        strict=True,
    )
    psus_in_state = np.maximum(_FEWEST_PSUS, np.round(np.array(millions) * _PSUS_PER_MILLION)).astype(int)
    state_of_psu = np.repeat(np.arange(len(codes)), psus_in_state)
    psu = np.repeat(np.arange(len(state_of_psu)), _PSU_SIZE)
    state = state_of_psu[psu]
    region = np.array(region_of_state)[state]
    rural = (rng.random(len(state_of_psu)) < 0.3)[psu].astype(int)
    gender = rng.choice(2, len(psu), p=[0.49, 0.51])
    age = rng.choice(4, len(psu), p=[0.29, 0.27, 0.22, 0.22])
    race = _choose(np.array([source["races"][name] for name in regions])[region], rng)
    lean = (
        rng.normal(0, 0.25, len(codes))[state] + 0.5 * rural - 0.2 * gender + np.array([0.1, -1, -0.4, -0.4, 0])[race]
    )
    party = _choose(np.exp(np.outer(lean, [-1, 0, 1])), rng)

    themes = source["themes"].values()
    log_odds = np.log([theme["prevalence"] for theme in themes]) + rng.normal(0, 0.25, (len(codes), len(themes)))[state]
    log_odds += rng.normal(0, 0.3, (len(state_of_psu), len(themes)))[psu]
    traits = (regions, region), (["urban", "rural"], rural), (GENDERS, gender), (AGE_GROUPS, age), (RACES, race)
    for levels, level in (*traits, (PARTIES, party)):
        log_odds += np.array([[theme["effects"].get(name, 0.0) for theme in themes] for name in levels])[level]
    first_named = _choose(np.exp(log_odds), rng)
    answers = rng.random(len(psu)) > np.array([0.11, 0.08, 0.06, 0.06])[age]
    reach = np.array([theme["reach"] for theme in themes])[first_named] * np.array([1, 1.6, 1.2, 1.2, 1.2])[race]
    return pd.DataFrame(
        {
            "psu": psu,
            "reach": reach,
            "state": pd.Categorical.from_codes(state, list(codes)),
            "gender": pd.Categorical.from_codes(gender, GENDERS),
            "age_group": pd.Categorical.from_codes(age, AGE_GROUPS),
            "race": pd.Categorical.from_codes(race, RACES),
            "party": pd.Categorical.from_codes(party, PARTIES),
            "theme": pd.Categorical.from_codes(np.where(answers, first_named, -1), list(source["themes"])),
        }
    )


def _draw_sample(people: pd.DataFrame, respondents: int, rng: np.random.Generator) -> pd.DataFrame:
    """A simple random sample of each state's PSUs, then a systematic sample of their people in proportion to reach."""
    state_of_psu = people["state"].cat.codes.to_numpy()[::_PSU_SIZE]
    psu_chance = np.zeros(len(state_of_psu))
    for state in np.unique(state_of_psu):
        psus = np.flatnonzero(state_of_psu == state)
        drawn = rng.choice(psus, round(len(psus) * _SAMPLED_PSU_FRACTION), replace=False)
        psu_chance[drawn] = len(drawn) / len(psus)
    listed = people[psu_chance[people["psu"]] > 0]
    listed = listed.iloc[np.lexsort((rng.random(len(listed)), listed["psu"]))]
    chance = (listed["reach"] * respondents / listed["reach"].sum()).to_numpy()
    rows = np.searchsorted(chance.cumsum(), rng.random() + np.arange(respondents))
    sample = listed.iloc[rows].reset_index(drop=True)
    return sample.assign(weight=1 / (psu_chance[sample["psu"]] * chance[rows]))


def _shares(people: pd.DataFrame, *by: str) -> pd.DataFrame:
    counts = people.groupby([*by, "theme"], observed=False).size()
    shares = counts / (counts.groupby(list(by)).transform("sum") if by else counts.sum())
    return shares.reset_index(name="share").astype(dict.fromkeys([*by, "theme"], "str"))


def _pick(options: list[str], rng: np.random.Generator) -> str:
    return options[int(rng.random() * len(options))]


def _phrase(theme: str, rng: np.random.Generator) -> str:
    """Zipf's law within a theme; off-theme answers have no favourite."""
    phrases = _source()["themes"][theme]["phrases"]
    return _pick(phrases, rng) if theme == "other" else phrases[int((len(phrases) + 1) ** rng.random()) - 1]


def _write_answers(theme: str | float, rng: np.random.Generator) -> tuple[str, str]:
    """A person's answer and second mention."""
    source = _source()
    if not isinstance(theme, str):
        return _pick(source["nonanswers"], rng), ""
    second = _phrase(_pick([name for name in source["themes"] if name != theme], rng), rng)
    form = rng.random()
    if form < 0.12:
        text = _pick(source["themes"][theme]["sentences"], rng)
    elif form < 0.26:
        text = _pick(source["frames"], rng).format(_phrase(theme, rng))
    elif form < 0.30 and theme != "other":
        return _type(_pick(source["pairs"], rng).format(_phrase(theme, rng), second), rng), ""
    else:
        text = _phrase(theme, rng)
    return _type(text, rng), _type(second, rng) if rng.random() < 0.35 else ""


def _type(text: str, rng: np.random.Generator) -> str:
    """The text as a hurried person would type it."""
    slip, case, stop = rng.random(3)
    if slip < 0.06:
        longest = max(text.split(), key=len)
        text = text.replace(longest, misspell(longest, rng), 1)
    if case < 0.04:
        text = text.upper()
    elif case < 0.5:
        text = text[0].upper() + text[1:]
    return text + ("." if stop < 0.12 else "!!" if stop < 0.14 else "")


def misspell(word: str, rng: np.random.Generator) -> str:
    """Drop, double or swap a letter after the first. Words under five letters stay as they are."""
    if len(word) < 5:
        return word
    at = int(rng.integers(1, len(word) - 1))
    return word[:at] + _pick([word[at + 1], word[at] * 2 + word[at + 1], word[at + 1] + word[at]], rng) + word[at + 2 :]
