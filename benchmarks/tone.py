"""How well tones are read.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/tone.py [STUDY]... [--batches FOLDER] [--model NAME]

The measure is balanced accuracy: the mean of the shares of positive and of negative answers that get their own tone.
A neutral or mixed tone counts as wrong. The word lists were revised on NHS's even ids, so the odd ones stand apart.

nhs        NHS answers with one code that names a subject, against the analysts' sentiment. Taught is the mean of 5
           draws of 100 random answers, on the other answers.
mentions   Each mention in DIR/model_coded, against those model-labelled tones.
candidates Reasons for and against a candidate, with the question hidden.
languages  The synthetic answers of tone_sentences.toml.
coverage   Of the intervals of praise and complaint with 300 checks, in 40 surveys of 3,000 that are drawn from the rows
           of DIR/model_coded with replacement. The model-labelled codes and tones play the person.
llm        600 NHS answers of the first study, through the product's batch files in --batches. While replies are
           missing, it writes the requests there and says so.
"""

import argparse
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import surveytopics as st

NO_SUBJECT = ("Not assigned", "Negative experience & dissatisfaction", "Positive experience & gratitude")
TAUGHT, DRAWS, SURVEYS = 100, 5, 40
type Rows = Iterator[dict]


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["SURVEYTOPICS_TEST_DATA"]) / name, keep_default_na=False)


def survey_of(rows: pd.DataFrame) -> st.Survey:
    return st.Survey(rows, "text", "id", question_column="question" if "question" in rows else None)


def balanced_accuracy(found: pd.Series, truth: pd.Series) -> float:
    return float(np.mean([(found[truth == tone] == tone).mean() for tone in ("positive", "negative")]))


def main_tones(fit: st.Fit) -> pd.Series:
    """Of each row's main topic. A row without a code has none."""
    tones, topics = fit.tones().iloc[:, -len(fit.codebook.entries) :], fit.answers()["topic"].fillna(0).to_numpy(int)
    return pd.Series(tones.to_numpy(object)[np.arange(len(tones)), topics - 1]).where(topics > 0)


def on_subjects(rows: pd.DataFrame) -> pd.Series:
    has_one = ~rows["codes"].str.contains("|", regex=False) & ~rows["codes"].isin(["", *NO_SUBJECT])
    return has_one & rows["sentiment"].isin(["positive", "negative"])


def nhs(_: argparse.Namespace) -> Rows:
    rows = read("multicoded/nhs_feedback.csv")
    survey, frame = survey_of(rows), frame_of_nhs()

    def scored(fit: st.Fit, without: pd.Index = rows.index[:0]) -> pd.Series:
        found, kept = main_tones(fit), on_subjects(rows) & ~rows.index.isin(without)
        parts = {"all": kept, "odd ids": kept & (rows["id"] % 2 == 1)}
        figures = {
            name: balanced_accuracy(found[own].dropna(), rows["sentiment"][own & found.notna()])
            for name, own in parts.items()
        }
        return pd.Series(figures | {"with a code": found[kept].notna().mean()})

    yield {"coder": "analysts' codes", **scored(st.MoU(tone=True).fit(survey, codes="codes"))}
    yield {"coder": "the same, words alone", **scored(st.MoU(tone=True, embeddings=False).fit(survey, codes="codes"))}
    unasked = survey_of(rows.drop(columns="question"))
    yield {"coder": "the same, question hidden", **scored(st.MoU(tone=True).fit(unasked, codes="codes"))}
    yield {"coder": "themes", **scored(st.MoU(tone=True).fit(survey))}
    for name, model, codes in (
        ("analysts' codes", st.MoU(tone=True), "codes"),
        ("the frame", st.MoU(codebook=frame, tone=True), ()),
    ):
        draws = (rows[rows["codes"] != ""].sample(TAUGHT, random_state=seed) for seed in range(DRAWS))
        sheets = (own[["id", "question"]].assign(code=own["codes"], tone=own["sentiment"]) for own in draws)
        figures = [scored(model.fit(survey, codes=codes, coded=sheet), sheet.index) for sheet in sheets]
        yield {"coder": f"{name}, taught {TAUGHT}", **pd.DataFrame(figures).mean()}


def frame_of_nhs() -> st.Codebook:
    return st.Codebook.read(Path(os.environ["SURVEYTOPICS_TEST_DATA"]) / "multicoded/nhs_feedback.frame.csv")


def model_labelled() -> pd.DataFrame:
    labelled = read("model_coded/nhs_feedback.csv").rename(columns={"codes": "code", "tones": "tone"})
    return read("multicoded/nhs_feedback.csv").merge(labelled.query("code != ''"), on="id")


def each_mention(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(code=rows["code"].str.split("|"), tone=rows["tone"].str.split("|")).explode(["code", "tone"])


def mentions(_: argparse.Namespace) -> Rows:
    rows = model_labelled()
    for taught in (0, TAUGHT):
        sheet = rows.sample(taught, random_state=0)[["id", "question", "code", "tone"]]
        fit = st.MoU(tone=True).fit(survey_of(rows), codes="code", coded=[sheet] if taught else [])
        found = fit.coded_mentions().astype({"id": int}).rename(columns={"label": "code", "tone": "found"})
        pairs = each_mention(rows.drop(sheet.index)).merge(found, on=["id", "code"])
        has_both = pairs.groupby("id")[["tone", "found"]].agg(lambda own: {"positive", "negative"} <= set(own))
        both = pairs["id"].map(has_both["tone"])
        yield {
            "taught": taught,
            "mentions": len(pairs),
            "all": balanced_accuracy(pairs["found"], pairs["tone"]),
            "in answers with both tones": balanced_accuracy(pairs["found"][both], pairs["tone"][both]),
            "of which": both.sum(),
            "answers with both": has_both["tone"].sum(),
            "that got both": has_both.all(axis=1).sum(),
            "others that did": (has_both["found"] & ~has_both["tone"]).sum(),
            "neutral found": (pairs["found"][pairs["tone"] == "neutral"] == "neutral").mean(),
        }


def candidates(_: argparse.Namespace) -> Rows:
    rows = read("multicoded/anes2008_candidates.csv")
    truth = rows["question"].str.startswith("for").map({True: "positive", False: "negative"})
    found = main_tones(st.MoU(tone=True).fit(survey_of(rows.drop(columns="question")), codes="codes")).dropna()
    yield {"all": balanced_accuracy(found, truth[found.index]), "neutral": (found == "neutral").mean()}


def languages(_: argparse.Namespace) -> Rows:
    for language, own in tomllib.loads(Path(__file__).with_name("tone_sentences.toml").read_text("utf-8")).items():
        tones = pd.Series(["positive"] * len(own["praise"]) + ["negative"] * len(own["complaint"]))
        codes = ["all"] * len(tones) + ["|".join(own["subjects"])] * len(own["both"])
        rows = pd.DataFrame({"text": [*own["praise"], *own["complaint"], *own["both"]], "codes": codes})
        model = st.MoU(tone=True, language=language)
        found = model.fit(st.Survey(rows, "text"), codes="codes").tones()
        bare = pd.DataFrame({"text": own["subjects"][0], "codes": "all", "question": own["questions"]})
        asked = model.fit(st.Survey(bare, "text", question_column="question"), codes="codes").tones()["all"]
        both = (found[own["subjects"]][len(tones) :].astype(str) == ["positive", "negative"]).all(axis=1)
        yield {
            "language": language,
            "one tone": balanced_accuracy(found["all"][: len(tones)], tones),
            "both tones": f"{both.sum()} of {len(both)}",
            "a bare subject, when asked what is good, what to improve, and anything": ", ".join(asked),
        }


def coverage(_: argparse.Namespace) -> Rows:
    population, tables = model_labelled().query("codes != ''"), []
    model = st.MoU(codebook=frame_of_nhs(), tone=True, embeddings=False)
    population = population[model.fit(survey_of(population), codes="codes").answers()["topic"].notna().to_numpy()]
    pairs = each_mention(population)
    sides = {"praise": ["positive", "mixed"], "complaint": ["negative", "mixed"]}
    truth = pd.concat({side: pairs["code"][pairs["tone"].isin(own)].value_counts() for side, own in sides.items()})
    truth = (truth / len(population)).rename("truth").rename_axis(["side", "label"]).reset_index()
    for seed in range(SURVEYS):
        rows = population.sample(3_000, replace=True, random_state=seed).assign(id=range(3_000)).reset_index(drop=True)
        fit = model.fit(survey_of(rows.drop(columns=["code", "tone"])), codes="codes")
        sheet = fit.check_sample(300, seed)
        checked = fit.with_check(sheet.assign(**rows.loc[sheet["id"].astype(int), ["code", "tone"]].to_dict("list")))
        for name, own in (("unchecked", fit), ("checked", checked)):
            table = own.praise_and_complaint().query("kind == 'code'").merge(truth.query("truth >= 0.01"))
            tables.append(table.assign(fit=name))
    for name, table in pd.concat(tables).groupby("fit"):
        errors = 100 * (table["share"] - table["truth"])
        covered = table["truth"].between(table["lower"], table["upper"]).mean()
        yield {
            "fit": name,
            "shares of 1% or more": len(table) // SURVEYS,
            "coverage": covered,
            "RMSE in points": errors.pow(2).mean() ** 0.5,
        }


def llm(options: argparse.Namespace) -> Rows:
    rows = read("multicoded/nhs_feedback.csv")
    rows = rows[on_subjects(rows)].sample(600, random_state=0).reset_index(drop=True)
    try:
        asked = st.LanguageModel(options.model, batch=options.batches)
        found = main_tones(st.MoU(codebook=frame_of_nhs(), tone=True).fit(survey_of(rows), llm=asked))
    except st.AwaitingReplies as waiting:
        print(waiting)
        return
    with_code = found.dropna()
    yield {
        "all": balanced_accuracy(found, rows["sentiment"]),
        "with a code": len(with_code) / len(found),
        "among those": balanced_accuracy(with_code, rows["sentiment"][with_code.index]),
    }


def main() -> None:
    studies = {study.__name__: study for study in (nhs, mentions, candidates, languages, coverage, llm)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", choices=list(studies), metavar="STUDY")
    parser.add_argument("--batches", type=Path)
    parser.add_argument("--model", default="model")
    options = parser.parse_args()
    if not os.environ.get("SURVEYTOPICS_TEST_DATA"):
        parser.error("SURVEYTOPICS_TEST_DATA must name the folder of real surveys")
    if "llm" in options.studies and not options.batches:
        parser.error("the study llm needs --batches")
    for name in options.studies or list(studies)[:-1]:
        if len(table := pd.DataFrame(studies[name](options))):
            print(f"\n{name}\n{table.round(3).to_string(index=False)}")


if __name__ == "__main__":
    main()
