"""How well the default finds themes in real surveys, beside BERTopic and k-means on the same encoder.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/theme_quality.py [agreement] [frames] [defaults]

BERTopic runs if SURVEYTOPICS_BERTOPIC_PYTHON names a Python that has it. A method that draws at random has seed 0.

agreement  DIR/multicoded at 25 topics: each topic, "other" too, stands for the human code that most of its answers
           have, and f1 is the micro-averaged F1 of the codes so translated. DIR/coded at 15 topics: ami is the adjusted
           mutual information of the main topics. Both are unweighted, and count every row. "shortcut" is the default
           as it reads a large file, but from a sample of only a third of the clauses.
frames     The F1 from the coders' labels and descriptions alone, with no translation.
defaults   With default settings: the weighted share of answers without a code, and how many of the topics above 2% are
           found again (Jaccard index 0.5) after dropping a random 5% of the rows, in 40 tries.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import peers
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score

import surveytopics as st
from surveytopics.analysis.diagnostics.stability import SAME_TOPIC
from surveytopics.analysis.inputs import clause_vectors
from surveytopics.models.mixture.matching import overlaps
from surveytopics.preprocess.text.encoder import default_encoder

type Codes = tuple[np.ndarray, np.ndarray]  # each row's main topic (0 for other, -1 if left out), and its 0/1 codes

SURVEYS = {
    "ANES 2024": ("anes2024_problem.csv", "text", "weight"),
    "2016 dislikes, Democrat": ("anes2016_candidates.csv", "V161072", "V160101"),
    "2016 dislikes, Republican": ("anes2016_candidates.csv", "V161078", "V160101"),
    "NHS feedback": ("multicoded/nhs_feedback.csv", "text", "weight"),
    "Finland": ("finland_world_problems.csv", "text", "weight"),
}


def fitted(model: st.MoU, rows: pd.DataFrame) -> st.Fit:
    return model.fit(st.Survey(rows[["text", "weight"]], "text", weight="weight"))


def codes_of(fit: st.Fit, rows: int) -> Codes:
    coding = fit.coding
    main, mentions = np.full(rows, -1), np.zeros((rows, len(coding.numbers)), bool)
    main[coding.answers.rows] = coding.main
    mentions[coding.answers.rows] = np.column_stack([~coding.mentions.any(axis=1), coding.mentions])
    return main, mentions


def ours(rows: pd.DataFrame, topics: int, *, embeddings: bool) -> Codes:
    return codes_of(fitted(st.MoU(topics, embeddings=embeddings), rows), len(rows))


def shortcut(rows: pd.DataFrame, topics: int) -> Codes:
    clauses = len(fitted(st.MoU(1), rows).coding.answers.reading.clauses.texts)
    with patch.multiple(clause_vectors, MOST_ENCODED=0, SHORTCUT_CLAUSES=clauses // 3):
        return ours(rows, topics, embeddings=True)


def whole_answers(rows: pd.DataFrame) -> np.ndarray:
    language = fitted(st.MoU(1, embeddings=False), rows).coding.answers.corpus.lexicon.cleaning.language
    return clause_vectors.PinnedEncoder.named(default_encoder(language)).encode(rows["text"].tolist())


def k_means(rows: pd.DataFrame, topics: int) -> Codes:
    main = KMeans(topics, n_init=3, random_state=0).fit_predict(whole_answers(rows)) + 1
    return main, main[:, None] == np.unique(main)


def bertopic(python: str, surveys: list[tuple[pd.DataFrame, int]]) -> list[Codes]:
    """All in one process, since it is slow to start."""
    with tempfile.TemporaryDirectory() as folder:
        for number, (rows, topics) in enumerate(surveys):
            texts = rows["text"].to_numpy(str)
            np.savez(Path(folder, f"{number}.npz"), texts=texts, vectors=whole_answers(rows), topics=topics)
        subprocess.run([python, peers.__file__, "bertopic_topics", folder], check=True)
        mains = [np.load(Path(folder, f"{number}.npy")) for number in range(len(surveys))]
    return [(main, main[:, None] == np.unique(main)) for main in mains]


def f1(found: np.ndarray, human: np.ndarray) -> float:
    return 2 * (found & human).sum() / (found.sum() + human.sum())


def translated_f1(mentions: np.ndarray, human: np.ndarray) -> float:
    code_of_topic = (mentions.T.astype(int) @ human).argmax(axis=1)
    return f1(mentions @ np.eye(human.shape[1], dtype=bool)[code_of_topic], human)


def coded_files(data: Path, folder: str) -> Iterator[tuple[Path, pd.DataFrame]]:
    for file in sorted((data / folder).glob("*.csv")):
        if not file.name.endswith(".frame.csv"):
            yield file, pd.read_csv(file, keep_default_na=False)


def agreement(data: Path) -> Iterator[dict]:
    methods: dict[str, Callable[[pd.DataFrame, int], Codes]] = {
        "default": partial(ours, embeddings=True),
        "shortcut": shortcut,
        "words": partial(ours, embeddings=False),
        "k-means": k_means,
    }
    files = dict([*coded_files(data, "multicoded"), *coded_files(data, "coded")])
    surveys = [(rows, 25 if "codes" in rows else 15) for rows in files.values()]

    def scores(name: str, codings: list[Codes]) -> dict:
        row: dict = {"method": name}
        for (file, rows), (main, mentions) in zip(files.items(), codings, strict=True):
            if "codes" in rows:
                row[f"f1 {file.stem}"] = translated_f1(mentions, rows["codes"].str.get_dummies("|").to_numpy(bool))
            else:
                row[f"ami {file.stem}"] = adjusted_mutual_info_score(rows["code"], main)
        print(*(f"{value:.3f}" if key != "method" else value for key, value in row.items()), flush=True)
        return row

    for name, method in methods.items():
        yield scores(name, [method(*survey) for survey in surveys])
    if python := os.environ.get("SURVEYTOPICS_BERTOPIC_PYTHON"):
        yield scores("BERTopic", bertopic(python, surveys))


def frames(data: Path) -> Iterator[dict]:
    for file, rows in coded_files(data, "multicoded"):
        fit = fitted(st.MoU(codebook=file.with_suffix(".frame.csv")), rows)
        found = fit.codes()[list(fit.codebook.labels)].fillna(0)  # joint codes have a column each here
        human = rows["codes"].str.get_dummies("|").reindex(columns=found.columns, fill_value=0)
        yield {"file": file.stem, "f1": f1(found.to_numpy(bool), human.to_numpy(bool))}


def defaults(data: Path) -> Iterator[dict]:
    for name, (file, text, weight) in SURVEYS.items():
        rows = pd.read_csv(data / file).rename(columns={text: "text", weight: "weight"})
        fit, found = fitted(st.MoU(), rows), []
        coding, large = fit.coding, fit.shares().eval("topic > 0 and share > 0.02").to_numpy()
        for seed in range(40):
            kept = np.random.default_rng(seed).random(len(rows)) >= 0.05
            again = np.full(len(rows), -1)
            again[kept] = codes_of(fitted(st.MoU(), rows[kept]), kept.sum())[0]
            both = again[coding.answers.rows] >= 0
            overlap = overlaps(
                coding.main[both], again[coding.answers.rows][both], coding.answers.weights[both], len(large)
            )
            found += list(overlap[large, 1:].max(axis=1) >= SAME_TOPIC)
        no_code = np.average(~coding.mentions.any(axis=1), weights=coding.answers.weights)
        yield {
            "survey": name,
            "topics": len(large) - 1,
            "no_code": no_code,
            "large": large.sum(),
            "found_again": np.mean(found),
        }
        if name == "Finland":
            wrote = np.average(coding.answers.texts.str.contains("köyh", case=False), weights=coding.answers.weights)
            share = fit.mentions().set_index("label")["share"][fit.codebook.labels[fit.codebook.position("köyhyys")]]
            print(f"Poverty in Finland: {share:.1%} mention it, and {wrote:.1%} wrote the word.")


def main() -> None:
    studies = {study.__name__: study for study in (agreement, frames, defaults)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", choices=list(studies))
    chosen = parser.parse_args().studies or list(studies)
    if not (data := os.environ.get("SURVEYTOPICS_TEST_DATA")):
        parser.error("SURVEYTOPICS_TEST_DATA must name the folder of real surveys")
    for name in chosen:
        print(name, pd.DataFrame(studies[name](Path(data))).round(3).to_string(index=False), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
