"""Agreement with the ANES coding project's human coders at 15 topics, for our default method and its peers.

    SURVEYTOPICS_TEST_DATA=DIR python benchmarks/coded_quality.py

DIR/coded/*.csv have the columns text, weight and code. BERTopic runs if SURVEYTOPICS_BERTOPIC_PYTHON names a Python
that has it. Every row counts, and the rows that a method leaves out form one cluster.
The peers' models have their default settings, but k-means gets ten starts. Those that count words drop scikit-learn's
stop words and the words of a single answer, which helps them.

ami          adjusted mutual information with the codes, unweighted; the mean of seeds 0, 1 and 2
other        the weighted share of rows in "other", among outliers, or left out
seed_ari     the mean adjusted Rand index between two seeds
Each code belongs to the topic that holds the most of its answers. Against its codes, each topic has a weighted
precision and recall, and a share error: its estimated share less theirs. The summary weights topics by their size.
A topic that lumps many codes together is not marked down by these, but only by the AMI.
"""

import argparse
import os
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from peers import SEEDS, TOPICS
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import surveytopics as st

LEFT_OUT = -1
TARGETS = {"words": 0.62, "embeddings": 0.68}


@dataclass(frozen=True, eq=False)
class Coding:
    topics: np.ndarray  # of each row; 0 is "other"
    shares: pd.Series | None = None  # of all rows, where the method estimates them instead of counting


def ours(rows: pd.DataFrame, *, embeddings: bool) -> Iterator[Coding]:
    survey = st.Survey(rows[["text", "weight"]], "text", weight="weight")
    for seed in SEEDS:
        fit = st.MoU(TOPICS, embeddings=embeddings).fit(survey, seed)
        topics = fit.answers()["topic"].fillna(LEFT_OUT).to_numpy(int)
        modelled = np.average(topics != LEFT_OUT, weights=rows["weight"])
        yield Coding(topics, fit.shares().set_index("topic")["share"] * modelled)


def topica_model(name: str, rows: pd.DataFrame) -> Iterator[Coding]:
    import topica

    cleaning = {"stopwords": ENGLISH_STOP_WORDS, "min_doc_freq": 2}
    corpus = topica.from_dataframe(rows.assign(row=np.arange(len(rows))), text_col="text", **cleaning)
    for seed in SEEDS:
        model, topics = getattr(topica, name)(TOPICS, seed=seed), np.full(len(rows), LEFT_OUT)
        model.fit(corpus, progress=False)
        topics[corpus.metadata["row"]] = np.argmax(model.doc_topic, axis=1) + 1
        yield Coding(topics)


def nmf(rows: pd.DataFrame) -> Iterator[Coding]:
    from sklearn.decomposition import NMF

    matrix = TfidfVectorizer(stop_words="english", min_df=2).fit_transform(rows["text"])
    for seed in SEEDS:
        loadings = NMF(TOPICS, random_state=seed).fit_transform(matrix)
        yield Coding(np.where(loadings.any(axis=1), loadings.argmax(axis=1) + 1, LEFT_OUT))


def k_means(rows: pd.DataFrame) -> Iterator[Coding]:
    from sklearn.cluster import KMeans

    from surveytopics.preprocess.text.encoder import ENGLISH_ENCODER, encode

    vectors = encode(rows["text"].tolist(), ENGLISH_ENCODER)
    for seed in SEEDS:
        yield Coding(KMeans(TOPICS, n_init=10, random_state=seed).fit_predict(vectors) + 1)


METHODS: dict[str, Callable[[pd.DataFrame], Iterator[Coding]]] = {
    "words": partial(ours, embeddings=False),
    "embeddings": partial(ours, embeddings=True),
    "nmf": nmf,
    "minilm-kmeans": k_means,
    "topica-gsdmm": partial(topica_model, "GSDMM"),
    "topica-lda": partial(topica_model, "LDA"),
    "topica-ctm": partial(topica_model, "CTM"),
}


def bertopic(python: str, coded: pd.DataFrame) -> Callable[[pd.DataFrame], Iterator[Coding]]:
    """Code all the questions in one process, since it is slow to start."""
    with tempfile.TemporaryDirectory() as folder:
        texts, out = Path(folder, "texts.csv"), Path(folder, "topics.csv")
        coded[["question", "text"]].to_csv(texts, index=False)
        subprocess.run([python, peers.__file__, "bertopic_codings", texts, out], check=True)
        topics = pd.read_csv(out)
    return lambda rows: (Coding(column.to_numpy()) for _, column in topics.loc[rows.index].items())


def against_codes(rows: pd.DataFrame, coding: Coding) -> pd.DataFrame:
    """A row for each topic but "other": its codes, size, precision, recall and share error."""
    weights = rows["weight"] / rows["weight"].sum()
    joint = pd.crosstab(coding.topics, rows["code"], weights, aggfunc="sum").fillna(0)
    holder = pd.crosstab(coding.topics, rows["code"]).idxmax()
    holds = pd.DataFrame(joint.index.to_numpy()[:, None] == holder.to_numpy(), joint.index, joint.columns)
    size, right, true_share = joint.sum(axis=1), (joint * holds).sum(axis=1), (holds * joint.sum()).sum(axis=1)
    table = pd.DataFrame(
        {
            "codes": holds.apply(lambda held: " ".join(map(str, held.index[held])), axis=1),
            "size": size,
            "precision": right / size,
            "recall": right / true_share,
            "share_error": (size if coding.shares is None else coding.shares.reindex(size.index)) - true_share,
        }
    )
    return table[table.index > 0].rename_axis("topic").reset_index()


def score(rows: pd.DataFrame, codings: list[Coding]) -> tuple[dict[str, float], pd.DataFrame]:
    topics = pd.concat([against_codes(rows, one).assign(seed=seed) for seed, one in zip(SEEDS, codings, strict=True)])
    recalled = topics.dropna(subset="recall")
    return {
        "ami": np.mean([adjusted_mutual_info_score(rows["code"], one.topics) for one in codings]),
        "other": np.mean([np.average(one.topics <= 0, weights=rows["weight"]) for one in codings]),
        "seed_ari": np.mean([adjusted_rand_score(a.topics, b.topics) for a, b in combinations(codings, 2)]),
        "precision": np.average(topics["precision"], weights=topics["size"]),
        "recall": np.average(recalled["recall"], weights=recalled["size"]),
        "mean_share_error": topics["share_error"].abs().mean(),
        "worst_share_error": topics["share_error"].abs().max(),
    }, topics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--methods", nargs="+", choices=[*METHODS, "bertopic"], default=[*METHODS, "bertopic"])
    parser.add_argument("--out", type=Path, default=Path("benchmarks/results"), help="the folder for the tables")
    options = parser.parse_args()
    data, python = os.environ.get("SURVEYTOPICS_TEST_DATA"), os.environ.get("SURVEYTOPICS_BERTOPIC_PYTHON")
    if not (files := sorted(Path(data).glob("coded/*.csv")) if data else []):
        parser.error("SURVEYTOPICS_TEST_DATA must name a folder with coded/*.csv")
    frames = [pd.read_csv(file, keep_default_na=False).assign(question=file.stem) for file in files]
    coded, scores, topics = pd.concat(frames, ignore_index=True), [], []
    warnings.filterwarnings("ignore", "GSDMM used")  # It may, since the number of topics is given.
    options.out.mkdir(parents=True, exist_ok=True)

    for name in options.methods:
        if name == "bertopic" and not python:
            print("bertopic: not run, since SURVEYTOPICS_BERTOPIC_PYTHON is not set")
            continue
        method = METHODS.get(name) or bertopic(python, coded)
        for question, rows in coded.groupby("question"):
            summary, table = score(rows, list(method(rows)))
            print(name, question, *(f"{key} {value:.3f}" for key, value in summary.items()), sep="  ", flush=True)
            scores.append({"method": name, "question": question, **summary})
            topics.append(table.assign(method=name, question=question))
            pd.DataFrame(scores).to_csv(options.out / "coded_quality.csv", index=False)
            pd.concat(topics).to_csv(options.out / "coded_topics.csv", index=False)

    if scores:
        by_method = pd.DataFrame(scores).drop(columns="question").groupby("method", sort=False)
        means = by_method.mean().assign(
            worst_share_error=by_method["worst_share_error"].max(), ami_target=pd.Series(TARGETS)
        )
        print("\nOver the questions", means.round(3).to_string(na_rep=""), sep="\n")
        print(f"Each topic's precision, recall and share error are in {options.out / 'coded_topics.csv'}")


if __name__ == "__main__":
    main()
