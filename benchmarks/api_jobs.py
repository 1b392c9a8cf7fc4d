"""One feature through the Python API, for run.py to measure in a process of its own.

    python api_jobs.py JOB FILE SAVED OUT

SAVED is a results folder fitted to FILE. The last line printed is the seconds of the feature without its set-up.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from features import GROUPS, PAPER_SAMPLING, PAPER_TOPICS, QUESTIONS, TOPICS, WAVES, design_columns

import surveytopics as st

if TYPE_CHECKING:
    from surveytopics.analysis.pipeline.steps import Pipeline

type Timed = Callable[[], object]


def read(file: Path) -> "st.Survey":
    return st.read_survey(file, **design_columns(file))


def all_shares(fit: "st.Fit") -> list:
    return [fit.shares(), *(fit.shares(by=name) for name in GROUPS)]


def file_to_shares(model: "st.MoU", file: Path, *_: Path) -> Timed:
    return lambda: all_shares(model.fit(read(file), by=GROUPS))


def cleaning(file: Path, *_: Path) -> Timed:
    return partial(pipeline_for(file).prepare, st.MoU(TOPICS, embeddings=False))


def pipeline_for(file: Path) -> "Pipeline":
    from surveytopics.analysis.pipeline.steps import Pipeline

    return Pipeline.of(st.MoU(TOPICS, embeddings=False), read(file), 0, GROUPS)


def from_matrix(file: Path, *_: Path) -> Timed:
    """The pipeline keeps the cleaned answers."""
    pipeline, model = pipeline_for(file), st.MoU(TOPICS, embeddings=False)
    pipeline.prepare(model)
    return lambda: all_shares(st.Fit(pipeline.run(model)))


def topica_from_matrix(file: Path, *_: Path) -> Timed:
    """topica gets our matrix, already in its own format."""
    import numpy as np
    import pandas as pd
    import topica
    from peers import stm_effects

    _, prepared = cleaning(file)()
    respondents, answers = prepared.respondents, prepared.answers
    counts = answers.corpus.counts
    worded = counts.sum(axis=1) > 0
    tokens = np.repeat(counts.indices, counts.data.astype(int)).astype(str)
    documents = np.split(tokens, counts.sum(axis=1)[worded].cumsum().astype(int)[:-1])
    people = pd.DataFrame({name: respondents.covariate(name).iloc[respondents.modelled] for name in GROUPS})
    people = people.astype("str").fillna("missing").assign(weight=answers.weights, cluster=answers.psus)
    corpus = topica.Corpus.from_documents([words.tolist() for words in documents])
    return partial(stm_effects, corpus, people[worded].reset_index(drop=True))


def saving(_: Path, saved: Path, out: Path) -> Timed:
    return partial(st.load(saved).save, out, report=False)


def sheet(_: Path, saved: Path, __: Path) -> Timed:
    """A check sample of 300. For timing it does not matter that the machine's own codes fill it."""
    fit = st.load(saved)
    drawn = fit.check_sample(300)
    codes = fit.answers().set_index("id")["label"][drawn["id"]].to_numpy()
    return partial(drawn.assign(code=codes).to_csv, saved.with_suffix(".csv"), index=False)


def teaching(file: Path, saved: Path, _: Path) -> Timed:
    model = st.MoU(codebook=saved / "codebook.csv")
    return lambda: all_shares(model.fit(read(file), by=GROUPS, coded=saved.with_suffix(".csv")))


def questions(file: Path, *_: Path) -> Timed:
    survey = partial(st.read_survey, file, **design_columns(file), question_column="question")
    return lambda: st.MoU().fit(survey(), by=GROUPS).mentions(by="question")


def waves(_: Path, saved: Path, __: Path) -> Timed:
    """For timing it does not matter that every wave is the same."""
    return lambda: st.Waves({str(wave): st.load(saved) for wave in range(WAVES)}, panel=False).changes(of="mentions")


def areas(file: Path, saved: Path, _: Path) -> Timed:
    model = st.HierarchicalMoU(codebook=saved / "codebook.csv", random="stratum")
    return lambda: model.fit(read(file)).with_check(saved.with_suffix(".csv")).mentions(by="stratum")


def notebooks(_: Path, __: Path, out: Path) -> Timed:
    from surveytopics.series import runner

    return lambda: runner.run_series(st.Series(out=out, quick=True), runner.notebooks(), print)


def generate(answers: Path, _: Path, out: Path) -> Timed:
    from generated_text import generated_survey

    rows = generated_survey(int(answers.name)).drop(columns="true_theme")
    return partial(rows.assign(question=rows["id"] % QUESTIONS).to_csv, out, index=False)


# Each takes FILE, SAVED and OUT, does its set-up, and returns what is to be timed.
JOBS: dict[str, Callable[[Path, Path, Path], Timed]] = {
    "generate": generate,
    "reading": lambda file, *_: partial(st.read_survey, file, **design_columns(file)),
    "cleaning": cleaning,
    "default": lambda *paths: file_to_shares(st.MoU(), *paths),
    "anchored": lambda *paths: file_to_shares(st.MoU(TOPICS, embeddings=False), *paths),
    "sheet": sheet,
    "sample": lambda _, saved, __: partial(st.load(saved).teaching_sample, 300),
    "teaching": teaching,
    "corrected": lambda _, saved, __: lambda: st.load(saved).with_check(saved.with_suffix(".csv")).mentions(GROUPS[0]),
    "banner": lambda _, saved, out: partial(st.load(saved).tables, out),
    "regression": lambda _, saved, __: partial(st.load(saved).regress, 1, GROUPS[:2]),
    "tone": lambda file, *_: lambda: st.MoU(tone=True).fit(read(file), by=GROUPS).praise_and_complaint(),
    "questions": questions,
    "waves": waves,
    "areas": areas,
    "hierarchical": lambda *paths: file_to_shares(st.HierarchicalMoU(TOPICS, fixed=GROUPS), *paths),
    "lda": lambda *paths: file_to_shares(st.LDA(TOPICS), *paths),
    "paper": lambda *paths: file_to_shares(
        st.MoU(PAPER_TOPICS, method="paper", sampling=st.Sampling(**PAPER_SAMPLING)), *paths
    ),
    "choosing": lambda file, *_: partial(st.MoU().choose_topics, read(file)),
    "intervals": lambda _, saved, __: partial(all_shares, st.load(saved)),
    "prediction": lambda file, saved, _: partial(st.load(saved).predict, read(file)),
    "saving": saving,
    "loading": lambda _, saved, __: partial(st.load, saved),
    "report": lambda _, saved, out: partial(st.load(saved).report, out.with_suffix(".html")),
    "notebooks": notebooks,
    "from-matrix": from_matrix,
    "topica-from-matrix": topica_from_matrix,
}

if __name__ == "__main__":
    timed = JOBS[sys.argv[1]](*map(Path, sys.argv[2:]))
    began = time.perf_counter()
    timed()
    print(f"\n{time.perf_counter() - began}")
