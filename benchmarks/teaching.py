"""The taught coder's micro-F1 on the answers that the person did not code.

    python benchmarks/teaching.py quality FOLDER [--no-embeddings] [--seeds 3]
    python benchmarks/teaching.py found FOLDER [--no-embeddings]
    python benchmarks/teaching.py questions FOLDER [--no-embeddings] [--seeds 5] [--rows 0.8]

FOLDER holds NAME.csv (id, text, weight, codes) and NAME.frame.csv. The file's codes stand in for the person's.
`teaching_peers.py` scores other learners in the same way. A row that the fit takes for a non-answer has no codes.

quality  The frame is given. The answers are chosen in rounds of 100 or of 50, or at once, or drawn at random.
found    25 topics are found, and each takes the name of the code that most of its answers have. Then the person codes
         a few answers: at random, or only ones that the machine got wrong, or only ones with the commonest code. That
         code is not scored in the last case.
questions  For the files with a column `question`. In each random sample of the rows, 300 answers are chosen in six
         rounds, with the question column and without it.
"""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import surveytopics as st
from surveytopics.analysis.pipeline.steps import Framed, Pipeline


@dataclass(frozen=True)
class Case:
    name: str
    table: pd.DataFrame  # by id
    frame: st.Codebook
    question_column: str | None = None

    @property
    def survey(self) -> st.Survey:
        return st.Survey(self.table.reset_index(), "text", "id", "weight", question_column=self.question_column)

    @property
    def truth(self) -> pd.DataFrame:
        return self.table["codes"].str.get_dummies("|").drop(columns="", errors="ignore").astype(bool)

    def sheet(self, ids: pd.Index) -> pd.DataFrame:
        return pd.DataFrame({"id": ids, "code": self.table["codes"][ids].replace("", "other").to_numpy()})

    def given(self, fit: st.Fit) -> pd.DataFrame:
        return fit.codes().set_index("id").reindex(columns=self.truth.columns).fillna(0).astype(bool)

    def f1(self, fit: st.Fit, coded: pd.Index, without: tuple[str, ...] = ()) -> float:
        given, truth = (table.drop(index=coded, columns=list(without)) for table in (self.given(fit), self.truth))
        return 2 * (given & truth).sum().sum() / (given.sum().sum() + truth.sum().sum())


def cases(folder: Path) -> list[Case]:
    found = []
    for frame in sorted(folder.glob("*.frame.csv")):
        name = frame.name.removesuffix(".frame.csv")
        table = pd.read_csv(folder / f"{name}.csv", keep_default_na=False, dtype={"id": str}).set_index("id")
        found.append(Case(name, table, st.Codebook.read(frame)))
    return found


def drawn(ids: pd.Index, size: int, seed: int) -> pd.Index:
    return ids[np.random.default_rng(seed).permutation(len(ids))[:size]]


def quality(case: Case, embeddings: bool | None, seeds: int) -> dict[str, float]:
    model, survey, scores = st.MoU(codebook=case.frame, embeddings=embeddings), case.survey, {}
    for size in (100, 300):
        samples = [drawn(case.table.index, size, seed) for seed in range(seeds)]
        scores[f"random {size}"] = np.mean([case.f1(model.fit(survey, coded=case.sheet(ids)), ids) for ids in samples])
    # Without an encoder, a frame that has no keywords needs a first few codes.
    first = drawn(case.table.index, 10 if embeddings is False else 0, 0)
    start = model.fit(survey, coded=[case.sheet(first)] if len(first) else [])
    scores["frame alone"] = np.nan if len(first) else case.f1(start, first)
    for name, sizes in {"chosen": (100, 200, 300), "chosen in two": (50, 100), "chosen at once": (300,)}.items():
        fit, coded = start, first
        for size in sizes:
            coded = coded.append(pd.Index(fit.teaching_sample(size - len(coded))["id"]))
            fit = model.fit(survey, coded=case.sheet(coded))
            scores[f"{name} {size}"] = case.f1(fit, coded)
    return scores


def found(case: Case, embeddings: bool | None, seeds: int) -> dict[str, float]:
    survey, truth = case.survey, case.truth
    topics = st.MoU(25, embeddings=embeddings).fit(survey)
    has = topics.codes().set_index("id")[topics.codebook.labels].fillna(0).astype(int)
    frame = topics.codebook.rename((has.T @ truth).idxmax(axis=1).to_dict())
    kept = truth[frame.labels]
    case = Case(case.name, case.table.assign(codes=kept.apply(lambda row: "|".join(row.index[row]), axis=1)), frame)
    untaught, commonest = st.MoU(codebook=frame, embeddings=embeddings).fit(survey), kept.sum().idxmax()
    wrong = (case.given(untaught) != case.truth).any(axis=1)
    pipeline, framed = Pipeline.after(untaught._fitted), Framed.of(untaught._fitted)

    def taught(ids: pd.Index) -> st.Fit:
        """`untaught.taught`, without reading the answers each time."""
        return st.Fit(pipeline.teach(framed, [case.sheet(ids)]))

    scores = {"untaught": case.f1(untaught, kept.index[:0])}
    for name, ids in {
        "random": kept.index,
        "wrong": kept.index[wrong],
        "one code": kept.index[kept[commonest]],
    }.items():
        without = (commonest,) if name == "one code" else ()
        for size in (5, 20, 100):
            samples = [drawn(ids, size, seed) for seed in range(seeds)]
            gains = [case.f1(taught(coded), coded, without) - case.f1(untaught, coded, without) for coded in samples]
            scores |= {f"gain, {name} {size}": np.mean(gains), f"least gain, {name} {size}": min(gains)}
    return scores


def questions(case: Case, embeddings: bool | None, seeds: int, rows: float) -> dict[str, float]:
    model, scores = st.MoU(codebook=case.frame, embeddings=embeddings), {}
    for name, column in {"with questions": "question", "without": None}.items():
        for seed in range(seeds):
            sample = case.table.loc[drawn(case.table.index, round(rows * len(case.table)), seed)]
            own = replace(case, table=sample, question_column=column)
            coded = sample.index[: 10 if embeddings is False else 0]
            fit = model.fit(own.survey, coded=[own.sheet(coded)] if len(coded) else [])
            for size in range(50, 301, 50):
                coded = coded.append(pd.Index(fit.teaching_sample(size - len(coded))["id"]))
                fit = model.fit(own.survey, coded=own.sheet(coded))
            scores[f"{name}, sample {seed + 1}"] = own.f1(fit, coded)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=["quality", "found", "questions"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-embeddings", dest="embeddings", action="store_false", default=None)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", type=float, default=0.8, help="the part of the rows in each sample of `questions`")
    options = parser.parse_args()
    study = {"quality": quality, "found": found, "questions": partial(questions, rows=options.rows)}[options.study]
    chosen = [case for case in cases(options.folder) if options.study != "questions" or "question" in case.table]
    table = {case.name: study(case, options.embeddings, options.seeds) for case in chosen}
    print(pd.DataFrame(table).round(3).to_string())


if __name__ == "__main__":
    main()
