"""A synthetic population with known topics, and stratified, clustered, informative samples of its raw answers."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import softmax

from surveytopics import Survey

STRATA, PSUS, PEOPLE = 40, 100, 60  # PSUs per stratum, and people per PSU
SAMPLED_PSUS, RESPONDENTS = 3, 1650
ANSWER_RATE = 0.9
SHARES = np.array([0.33, 0.25, 0.19, 0.13, 0.08, 0.02])
GROUPS = {"A": 0.45, "B": 0.516, "C": 0.034}  # C gives a domain of about 50 answers
GROUP_EFFECTS = np.array([[0.5, -0.5, 0.3, -0.4, 0, 0], [-0.5, 0.4, -0.3, 0.3, 0, 0], [0, -0.5, -0.5, 0.6, 0.6, 0]])
PSU_SD = 0.3
SAMPLING_RATES = np.array([0.6, 2.5, 1, 1, 1.5, 1])  # by topic: this is what makes the sample informative
# A word is the topic's own, one that it shares with a neighbouring topic, or filler that all topics use.
OWN_WORDS, SHARED_WORDS, FILLER_WORDS = 20, 4, 12
OWN, SHARED, FILLER = 0.7, 0.15, 0.15
EXTRA_WORDS = 1.2  # an answer has 1 + Poisson(EXTRA_WORDS) words
TYPO_RATE = 0.02


@dataclass(frozen=True, eq=False)
class Drawn:
    survey: Survey
    topics: np.ndarray  # each respondent's true topic
    weights: np.ndarray


@cache
def population(area_sd: float = 0.0) -> pd.DataFrame:
    """One row per person. Areas are strata, and with `area_sd` they differ in their topics."""
    rng = np.random.default_rng(1)
    psu = np.repeat(np.arange(STRATA * PSUS), PEOPLE)
    stratum = psu // PSUS
    # The groups' sizes differ between strata, so that demographics explain part of the differences between areas.
    mix = softmax(np.log(list(GROUPS.values())) + rng.normal(0, 0.4, (STRATA, len(GROUPS))), axis=1)
    group = _choose(mix[stratum], rng)
    effects = GROUP_EFFECTS[group] + rng.normal(0, PSU_SD, (STRATA * PSUS, len(SHARES)))[psu]
    effects += area_sd * rng.normal(size=(STRATA, len(SHARES)))[stratum]
    topic = _choose(softmax(np.log(SHARES) + effects, axis=1), rng)
    people = {"stratum": stratum, "psu": psu, "group": np.array(list(GROUPS))[group], "topic": topic}
    return pd.DataFrame(people | {"answers": rng.random(len(psu)) < ANSWER_RATE})


def true_shares(people: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """Among those who answer: a column for each topic, and a row for each level of `by` or one for everyone."""
    answering = people[people["answers"]]
    return pd.crosstab(np.zeros(len(answering)) if by is None else answering[by], answering["topic"], normalize="index")


def draw_sample(
    people: pd.DataFrame, seed: int, psus: np.ndarray | int = SAMPLED_PSUS, per_psu: float | None = None
) -> Drawn:
    """PSUs at random within strata, then Poisson sampling at a rate that depends on the topic."""
    rng, psus = np.random.default_rng(seed), np.broadcast_to(psus, STRATA)
    chosen = np.concatenate(
        [stratum * PSUS + rng.choice(PSUS, psus[stratum], replace=False) for stratum in range(STRATA)]
    )
    listed = people.iloc[(chosen[:, None] * PEOPLE + np.arange(PEOPLE)).ravel()]
    per_psu = per_psu or RESPONDENTS / len(chosen)
    chances = SAMPLING_RATES[listed["topic"]] / (SAMPLING_RATES @ SHARES) * per_psu / PEOPLE
    sample = listed.assign(weight=PSUS / psus[listed["stratum"]] / chances)[rng.random(len(listed)) < chances]
    texts = np.where(
        sample["answers"], write_answers(sample["topic"].to_numpy(), rng), rng.choice(["", "don't know"], len(sample))
    )
    frame = sample[["stratum", "psu", "group", "weight"]].assign(text=texts, area=sample["stratum"])
    survey = Survey(frame, "text", weight="weight", strata="stratum", psu="psu", synthetic=True)
    return Drawn(survey, sample["topic"].to_numpy(), sample["weight"].to_numpy())


def write_answers(topics: np.ndarray, rng: np.random.Generator) -> list[str]:
    """Made-up words, with capitals, stop words and typos."""
    vocabulary, probabilities = _language()
    lengths = 1 + rng.poisson(EXTRA_WORDS, len(topics))
    words = vocabulary[_choose(probabilities[np.repeat(topics, lengths)], rng)]
    for position in np.flatnonzero(rng.random(len(words)) < TYPO_RATE):
        word, cut = words[position], rng.integers(2, 6)
        words[position] = word[:cut] + word[cut + 1 :]
    openings, joins = (
        rng.choice(["", "", "The ", "too much "], len(topics)),
        rng.choice([" ", " and ", ", "], len(topics)),
    )
    answers = np.split(words, np.cumsum(lengths)[:-1])
    return [opening + join.join(answer) for opening, join, answer in zip(openings, joins, answers, strict=True)]


@cache
def _language() -> tuple[np.ndarray, np.ndarray]:
    rng, topics = np.random.default_rng(2), len(SHARES)
    zipf = 1 / np.arange(1, OWN_WORDS + 1)
    own = np.kron(np.eye(topics), zipf / zipf.sum())
    shared = np.kron(np.eye(topics) + np.roll(np.eye(topics), 1, axis=1), np.full(SHARED_WORDS, 0.5 / SHARED_WORDS))
    probabilities = np.hstack([OWN * own, SHARED * shared, np.full((topics, FILLER_WORDS), FILLER / FILLER_WORDS)])
    letters = [rng.choice(list("aiou" if place % 2 else "bdfgkmpvz"), probabilities.shape[1]) for place in range(7)]
    return np.array(["".join(word) for word in zip(*letters, strict=True)], dtype=object), probabilities


def _choose(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (probabilities.cumsum(axis=1)[:, :-1] < rng.random((len(probabilities), 1))).sum(axis=1)
