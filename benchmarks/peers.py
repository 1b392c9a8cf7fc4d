"""The peers' versions of our jobs, with their default models. BERTopic's run in its own environment.

topica drops the words that only one answer has, as R's stm does, which makes it both faster and better.

python peers.py JOB FILE OUT
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

TOPICS = 15
GROUPS = ["gender", "age_group", "race"]
FORMULA = "~ " + " + ".join(GROUPS)
SIMULATIONS = 25  # The default of R's stm::estimateEffect.


def read_answers(file: Path) -> pd.DataFrame:
    frame = pd.read_csv(file).dropna(subset="text").fillna(dict.fromkeys(GROUPS, "missing"))
    design = [name for name in ("stratum", "psu") if name in frame] or ["id"]
    return frame.assign(cluster=frame.groupby(design).ngroup())


def stm_effects(corpus: object, people: pd.DataFrame) -> object:
    import topica

    model = topica.STM(TOPICS)
    model.fit(corpus, formula=FORMULA, data=people, progress=False)
    design = {"weights": people["weight"].to_numpy(), "cluster": people["cluster"].to_numpy()}
    return topica.estimate_effect(model, data=people, formula=FORMULA, nsims=SIMULATIONS, **design)


def topica_shares(file: Path, out: Path) -> None:
    import topica

    corpus = topica.from_dataframe(read_answers(file), text_col="text", stopwords="english", min_doc_freq=2)
    stm_effects(corpus, corpus.metadata).to_frame().to_csv(out)


def bertopic_shares(file: Path, out: Path) -> None:
    """BERTopic has no intervals, so its topics get a weighted count and a standard error between clusters."""
    from bertopic import BERTopic

    people = read_answers(file).assign(everyone="all")
    topics, _ = BERTopic(nr_topics=TOPICS + 1).fit_transform(people["text"].tolist())  # its count includes outliers
    weighted = pd.get_dummies(np.array(topics)).set_axis(people.index).mul(people["weight"], axis=0)
    tables = {}
    for name in ["everyone", *GROUPS]:
        for level, members in weighted.groupby(people[name]):
            totals = members.groupby(people["cluster"]).sum()
            size = totals.sum(axis=1)
            share = totals.sum() / size.sum()
            se = np.sqrt(((totals - np.outer(size, share)) ** 2).sum()) / size.sum()
            tables[name, level] = pd.DataFrame({"share": share, "lower": share - 1.96 * se, "upper": share + 1.96 * se})
    pd.concat(tables).to_csv(out)


def bertopic_warm_up(*_: Path) -> None:
    """Download the encoder and fill the import caches, which the timed run should not pay for."""
    import bertopic  # noqa: F401
    from sentence_transformers import SentenceTransformer

    SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")


def bertopic_topics(folder: Path) -> None:
    """Each .npz has the arrays texts, vectors and topics. Its .npy gets each text's topic, with 0 for outliers."""
    from bertopic import BERTopic

    for file in folder.glob("*.npz"):
        given = np.load(file)
        model = BERTopic(nr_topics=int(given["topics"]) + 1, language="multilingual")  # "english" would drop umlauts
        model.umap_model.set_params(random_state=0)
        topics = model.fit_transform(given["texts"].tolist(), given["vectors"])[0]
        np.save(file.with_suffix(".npy"), np.array(topics) + 1)


if __name__ == "__main__":
    jobs = (topica_shares, bertopic_shares, bertopic_warm_up, bertopic_topics)
    {job.__name__: job for job in jobs}[sys.argv[1]](*map(Path, sys.argv[2:]))
