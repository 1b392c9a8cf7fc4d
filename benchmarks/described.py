"""How an untaught frame of descriptions fares, and which of its codes are reported together.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/described.py [pairs] [frames] [verdicts]

pairs     Synthetic surveys with two codes on one subject. Sides must be joined or counted rightly, and neighbouring
          subjects should stay apart. The error is the larger of the two codes', were they reported apart.
frames    The coded surveys with their own frames: micro-F1, and the codes that are joined.
verdicts  One label with a verdict on the NHS answers, against the analysts' code with that sentiment.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from teaching import cases

import surveytopics as st

type Rows = Iterator[dict]

SIDES = {
    ("For the tram", "Against the tram"): ("we need the tram; yes to the tram", "scrap the tram; no to the tram"),
    ("Raise taxes", "Cut taxes"): ("higher taxes; put taxes up", "lower taxes; taxes should come down"),
    ("More immigration", "Less immigration"): ("let more migrants in; open up", "too many migrants; stop immigration"),
    ("Pro gun control", "Anti gun control"): ("ban guns; stricter gun laws", "hands off my guns; no new gun laws"),
    ("Good value", "Poor value"): ("worth the money; great value", "not worth the money; bad value"),
    ("Feels safe", "Feels unsafe"): ("I feel safe here; a safe area", "I do not feel safe; a dangerous area"),
    ("Too hot", "Too cold"): ("the room is boiling; too warm", "the room is freezing; too chilly"),
    ("Easy to use", "Hard to use"): ("simple to use; not hard to use", "difficult to use; not easy to use"),
    ("Keep the library", "Close the library"): ("save our library; do not shut the library", "shut the library"),
    ("Prices too high", "Prices are fair"): ("overpriced; the prices are steep", "fair prices; reasonably priced"),
    ("Expand the airport", "Shrink the airport"): (
        "a bigger airport; add a runway",
        "a smaller airport; fewer flights",
    ),
    ("Allow dogs", "Ban dogs"): ("let dogs in; dogs should be welcome", "keep dogs out; no dogs please"),
    ("Too loud", "Too quiet"): ("the sound is deafening; turn it down", "I could not hear; turn it up"),
    ("Approves of the mayor", "Disapproves of the mayor"): ("a great mayor; I back the mayor", "sack the mayor"),
    ("Fresh bread", "Stale bread"): ("freshly baked bread; warm loaves", "the bread is old; dry loaves"),
    ("Longer opening hours", "Shorter opening hours"): ("open later; more hours", "close earlier; fewer hours"),
    ("Privatise the railways", "Nationalise the railways"): ("sell off the railways", "state-owned railways"),
    ("Clear instructions", "Confusing instructions"): ("the manual is easy to follow", "the manual makes no sense"),
}
NEIGHBOURS = {
    ("Bus fares", "Bus routes"): ("bus tickets cost a lot; cheaper fares", "no bus goes there; a new bus route"),
    ("Air pollution", "Water pollution"): ("dirty air; smog and fumes", "polluted rivers; sewage in the water"),
    ("Income tax", "Property tax"): ("tax on my wages; income taxes", "tax on my house; property taxes"),
    ("Car parking", "Bike parking"): ("nowhere to park the car; car parks", "bike racks; cycle parking"),
    ("Mental health", "Dental health"): ("depression; mental illness", "seeing a dentist; my teeth"),
    ("Child care", "Elder care"): ("nursery places; care for children", "care homes; care for the elderly"),
    ("Food prices", "Fuel prices"): ("the cost of groceries; dear food", "the cost of petrol; gas prices"),
    ("Road repairs", "Road safety"): ("fix the potholes; resurface roads", "dangerous junctions; safer roads"),
    ("Morning classes", "Evening classes"): ("classes before work; early lessons", "classes after work; night lessons"),
    ("Delivery cost", "Delivery time"): ("shipping fees; the price of delivery", "shipping took days; slow delivery"),
    ("Student loans", "Student housing"): ("student debt; repaying my loan", "student flats; dorm rooms"),
    ("Football pitches", "Tennis courts"): ("a place for football; goal posts", "a place for tennis; new courts"),
    ("Phone support", "Email support"): ("calling the helpline; help by phone", "replies to emails; help by email"),
    ("Room size", "Room temperature"): ("a tiny room; not enough space", "a cold room; the heating"),
}
VERDICTS = {
    "Rude staff": ("Staff manner", "negative"),
    "Friendly staff": ("Staff manner", "positive"),
    "Incompetent staff": ("Competence", "negative"),
    "Bad food": ("Food", "negative"),
    "Slow response": ("Timeliness", "negative"),
    "Dirty wards": ("Cleanliness", "negative"),
}


def described(*labels: str) -> st.MoU:
    return st.MoU(codebook=st.Codebook(tuple(map(st.Entry, labels)), complete=True))


def data() -> Path:
    return Path(os.environ["SURVEYTOPICS_TEST_DATA"])


def pairs() -> Rows:
    rng = np.random.default_rng(0)
    for labels, wordings in (SIDES | NEIGHBOURS).items():
        answers = dict(zip((*labels, "Weather"), (*wordings, "the rain; the weather"), strict=True))
        truth = pd.Series(rng.choice(list(answers), 300))
        texts = [rng.choice(answers[code].split("; ")) for code in truth]
        fit = described(*answers).fit(st.Survey(pd.DataFrame({"text": texts}), "text"))
        errors = fit.codes()[list(labels)].mean() - truth.value_counts(normalize=True)
        yield {
            "kind": "sides" if labels in SIDES else "neighbours",
            "codes": " / ".join(labels),
            "joined": bool(fit.codebook.joints),
            "error apart, in points": 100 * errors.abs().max(),
        }


def frames() -> Rows:
    for case in cases(data() / "multicoded"):
        fit = st.MoU(codebook=case.frame).fit(case.survey)
        groups = ([fit.codebook.labels[place] for place in group] for group in fit.codebook.joints)
        yield {
            "survey": case.name,
            "codes": len(case.frame.entries),
            "F1": case.f1(fit, case.table.index[:0]),
            "joined": "; ".join(map(" / ".join, groups)),
        }


def verdicts() -> Rows:
    rows = pd.read_csv(data() / "multicoded/nhs_feedback.csv", keep_default_na=False)
    for label, (code, sentiment) in VERDICTS.items():
        given = described(label, "Parking", "Medication").fit(st.Survey(rows, "text", "id")).codes()[label].eq(1)
        given = given.fillna(False).to_numpy(bool)
        truth = rows["codes"].str.contains(code) & (rows["sentiment"] == sentiment)
        opposed = rows["sentiment"].isin({"positive", "negative"} - {sentiment})
        yield {"label": label, "share": given.mean(), "analysts'": truth.mean(), "other side": opposed[given].mean()}


if __name__ == "__main__":
    studies = {study.__name__: study for study in (pairs, frames, verdicts)}
    for name in sys.argv[1:] or studies:
        print(f"\n{name}\n{pd.DataFrame(studies[name]()).round(3).to_string(index=False)}")
