"""Other ways to learn a person's codes: micro-F1 on the answers that were not coded.

    python benchmarks/teaching_peers.py FOLDER [--peers svm logistic setfit] [--seeds 5]

FOLDER holds NAME.csv (id, text, codes) and NAME.frame.csv; a NAME that ends in _de is German. This needs scikit-learn,
sentence-transformers and setfit, and not surveytopics. Every peer learns from a simple random sample, and has one
threshold, at which its codes per answer match the sample's. Of three penalties, the one that scores best is reported.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SETFIT_SECONDS = 120  # of CPU, for the contrastive training
SVMS = [lambda c=c: LinearSVC(C=c) for c in (0.1, 0.5, 2)]
LOGISTIC = [lambda c=c: LogisticRegression(C=c, max_iter=500) for c in (3, 10, 30)]


def micro_f1(given: np.ndarray, truth: np.ndarray) -> float:
    return float(2 * (given & truth).sum() / (given.sum() + truth.sum()))


def f1_of(classifier: Callable[[], Any], features: Any, truth: np.ndarray, coded: np.ndarray) -> float:
    rest = np.setdiff1d(np.arange(len(truth)), coded)
    scores = np.full(truth[rest].shape, -1e9)
    for code in np.flatnonzero(truth[coded].any(axis=0)):
        scores[:, code] = classifier().fit(features[coded], truth[coded, code]).decision_function(features[rest])
    return micro_f1(scores >= np.quantile(scores, 1 - truth[coded].mean()), truth[rest])


def setfit_vectors(texts: pd.Series, truth: np.ndarray, coded: np.ndarray, encoder: str, seed: int) -> np.ndarray:
    """SetFit's contrastive training at its default batch size and rate, stopped after `SETFIT_SECONDS`."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments
    from transformers import TrainerCallback

    class Stop(TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if time.process_time() - began > SETFIT_SECONDS:
                control.should_training_stop = True
                print(f"SetFit took {state.global_step} steps of 16 pairs")

    model = SetFitModel.from_pretrained(encoder, multi_target_strategy="one-vs-rest")
    data = Dataset.from_dict({"text": texts.iloc[coded].tolist(), "label": truth[coded].astype(int).tolist()})
    with tempfile.TemporaryDirectory() as folder:
        # No warm-up, which would otherwise last longer than the time allowed.
        arguments = TrainingArguments(
            folder, num_iterations=20, warmup_proportion=0, max_length=128, seed=seed, save_strategy="no"
        )
        trainer = Trainer(model, arguments, train_dataset=data, callbacks=[Stop()])
        began = time.process_time()
        trainer.train_embeddings(data["text"], data["label"], args=arguments)
    return model.model_body.encode(texts.tolist(), normalize_embeddings=True)


def score(peer: str, file: Path, size: int, seeds: int) -> float:
    survey = pd.read_csv(file, keep_default_na=False)
    truth = survey["codes"].str.get_dummies("|").drop(columns="", errors="ignore").to_numpy(bool)
    encoder = MULTILINGUAL if file.stem.endswith("_de") else ENGLISH
    samples = [np.random.default_rng(seed).permutation(len(survey))[:size] for seed in range(seeds)]
    if peer == "svm":
        characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
        features = make_union(TfidfVectorizer(sublinear_tf=True), characters).fit_transform(survey["text"])
    elif peer == "logistic":
        from sentence_transformers import SentenceTransformer

        features = SentenceTransformer(encoder).encode(survey["text"].tolist(), normalize_embeddings=True)
    else:
        samples = samples[:1]
        features = setfit_vectors(survey["text"], truth, samples[0], encoder, seed=0)
    classifiers = SVMS if peer == "svm" else LOGISTIC
    return max(float(np.mean([f1_of(one, features, truth, coded) for coded in samples])) for one in classifiers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--peers", nargs="+", choices=["svm", "logistic", "setfit"], default=["svm", "logistic", "setfit"]
    )
    parser.add_argument("--size", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=5, help="SetFit has one")
    options = parser.parse_args()
    for peer in options.peers:
        for frame in sorted(options.folder.glob("*.frame.csv")):
            file = frame.with_name(frame.name.replace(".frame", ""))
            print(f"{peer} {file.stem} F1 {score(peer, file, options.size, options.seeds):.3f}", flush=True)


if __name__ == "__main__":
    main()
