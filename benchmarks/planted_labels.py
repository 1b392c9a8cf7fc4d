"""Whether labels are true, on synthetic surveys in which each answer's subject is known.

    python benchmarks/planted_labels.py [--seeds N] [--words]

Each kind of survey is drawn with 150 and with 600 people. In the larger, one in five gives two answers in a list.

untrue  The share of people who are counted under a label that names another subject or side, and none of their own.
missed  The share of people who lack the code that best matches their subject, or wrongly have it, or have a code whose
        label names no subject. A code that joins the two sides of one subject under a neutral label is right.
"""

import argparse
import re

import numpy as np
import pandas as pd

import surveytopics as st

RAMBLE = (
    "well we have been here a good while now",
    "my sister said just the other day",
    "i am not sure where to start with this",
    "it has come up again at work",
    "when we first came it all seemed different",
)
TOWN = {
    "litter|rubbish|bins|trash": "litter|rubbish on the pavements|overflowing bins|too much litter|the bins are full",
    "nois|loud": "noise|noisy neighbours|loud music at night|too much noise",
    "doctor|gp|appointment": "seeing a doctor|no doctor's appointments|we need more doctors|waiting for a doctor",
    "flood": "flooding|the river floods|flood defences|floods every winter",
}
# For each kind: each subject as a pattern that finds it in a label, and what its people write. A pattern that ends in
# "+x" or "-x" is one side of the subject x.
KINDS = {
    "people": {
        "messi": "Messi|Lionel Messi|messi",
        "ronaldo": "Ronaldo|cristiano ronaldo|Renaldo",
        "serena": "Serena Williams",
        "venus": "Venus Williams",
        "federer": "Roger Federer|federer",
        "nadal": "nadal|Rafael Nadal",
    },
    "cars": {
        "toyota": "Toyota|toyota|toyta",
        "honda": "Honda|honda",
        "ford": "Ford|ford",
        "volkswagen|vw": "Volkswagen|VW|volkswagon",
        "bmw": "BMW|bmw",
        "mercedes": "Mercedes|mercedez|Mercedes Benz",
    },
    "countries": {
        "sweden": "Sweden",
        "norway": "Norway|norway",
        "iran": "Iran",
        "iraq": "Iraq",
        "austria": "Austria",
        "australia": "Australia|australia",
    },
    "names among subjects": {
        "putin": "Putin|Vladimir Putin",
        "merkel": "Merkel",
        "macron": "Macron|Emmanuel Macron",
        **dict(list(TOWN.items())[:3]),
    },
    "colours": {"red": "red|Red", "blue": "blue|dark blue", "green": "green", "purple": "purple", "pink": "pink"},
    "parties": {"democrat": "Democrats|the democrats", "republican": "Republicans|republican", "green": "Greens"},
    "numbers": {r"\b30\b": "30|thirty|30 minutes", r"\b45\b": "45|forty-five|45 minutes", r"\b60\b": "60|about 60"},
    "amounts": {"1.?000": "$1,000|1000", "2.?000": "$2,000|2000", r"\b500": "$500|500"},
    "stop words": {"more": "More", "now": "Now", "sky": "Sky|sky", "b&q": "B&Q|B & Q", "netflix": "Netflix"},
    "denials": {
        "(?<!not )clean+room": "clean rooms|the room was clean|very clean",
        "not clean-room": "the room was not clean|not clean",
        "(?<!not )(?<!un)reliable+reliable": "reliable|very reliable",
        "not reliable|unreliable-reliable": "unreliable|not reliable",
        "breakfast": "breakfast|the breakfast",
    },
    "opposites": {
        "more|increase+spending": "more defence spending|increase defence spending",
        "less|cut-spending": "less defence spending|cut defence spending",
        "fast|quick+delivery": "fast delivery|quick delivery|fast delivery",
        "slow-delivery": "slow delivery",
        "high+prices": "high prices|prices are high",
        "low-prices": "low prices",
    },
    "paraphrases": TOWN,
    "two languages": {
        "water|eau": "water|dirty water|clean water|no drinking water|l'eau potable|l'eau est sale",
        "school|école": "schools|better schools|schools are crowded|more teachers in schools|les écoles sont pleines",
        "traffic|embout|circul": "traffic|traffic jams|too much traffic|heavy traffic|les embouteillages",
    },
    "remarks": {
        "rent": "rent|the rent and that is not good|honestly, rent",
        "buses": "buses|buses and that is not good|more buses",
        "parking": "parking|parking, and it has been for a while",
    },
    "long answers": TOWN,
}


def planted(kind: str, people: int, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
    """The texts, and a boolean (people, subjects)."""
    wordings = [texts.split("|") for texts in KINDS[kind].values()]
    chances, texts = rng.dirichlet([6] * len(wordings)), []
    truth = np.zeros((people, len(wordings)), bool)
    for row in truth:
        subjects = rng.choice(len(wordings), 1 + (people > 300 and rng.random() < 0.2), replace=False, p=chances)
        row[subjects], text = True, ", ".join(rng.choice(wordings[subject]) for subject in subjects)
        is_long = kind == "long answers" and rng.random() < 0.1
        texts.append(" ".join([*rng.choice(RAMBLE, 20 * is_long), text]))
    return texts, truth


def errors(kind: str, people: int, seed: int, *, embeddings: bool) -> dict:
    texts, truth = planted(kind, people, np.random.default_rng([seed, people]))
    try:
        fit = st.MoU(embeddings=embeddings).fit(st.Survey(pd.DataFrame({"text": texts}), "text", synthetic=True))
    except st.InputError:
        return {"kind": kind, "untrue": 0, "missed": 1, "labels": "(refused)"}
    labels, codes = fit.codebook.labels, fit.codes()[fit.codebook.labels].fillna(0).to_numpy(bool)
    patterns, subjects = zip(*(re.fullmatch(r"(.*?)(?:[+-](\w+))?", key).groups() for key in KINDS[kind]), strict=True)
    names = np.array([[bool(re.search(pattern, label)) for pattern in patterns] for label in labels])
    untrue = (codes & names.any(axis=1) & ~(truth @ names.T)).any(axis=1)
    missed, is_used = np.zeros(people, bool), names.any(axis=1)
    for place, subject in enumerate(subjects):
        both = truth[:, [subject is not None and other == subject for other in subjects]].any(axis=1)
        wrong = [code != own for code in codes.T for own in (truth[:, place], both | truth[:, place])]
        best = int(np.argmin([each.sum() for each in wrong]))
        missed, is_used[best // 2] = missed | wrong[best], True
    missed |= codes[:, ~is_used].any(axis=1)
    return {"kind": kind, "untrue": untrue.mean(), "missed": missed.mean(), "labels": "; ".join(labels)}


def study(seeds: int, *, embeddings: bool = True) -> pd.DataFrame:
    runs = ((kind, people, seed) for kind in KINDS for people in (150, 600) for seed in range(seeds))
    table = pd.DataFrame(errors(*run, embeddings=embeddings) for run in runs)
    return table.groupby("kind", sort=False).agg({"untrue": "mean", "missed": "mean", "labels": "last"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--words", action="store_true", help="fit from words alone")
    options = parser.parse_args()
    table = study(options.seeds, embeddings=not options.words)
    table.loc["mean"] = [table["untrue"].mean(), table["missed"].mean(), ""]
    for kind, untrue, missed, labels in table.itertuples():
        print(f"{kind:22}untrue {untrue:6.1%}   missed {missed:6.1%}   {labels}")


if __name__ == "__main__":
    main()
