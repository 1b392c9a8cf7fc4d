"""The number of LDA topics, by held-out perplexity."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from surveytopics.models.lda import content_order, document_log_likelihoods, perplexity
from surveytopics.models.lda.documents import usable_documents
from surveytopics.models.lda_variational import fit_lda
from surveytopics.models.mixture.patterns import merge_identical, scale_weights
from surveytopics.models.parallel import run_tasks
from surveytopics.preprocess.errors import InputError

CANDIDATES = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 25, 30)
_NEARLY_AS_GOOD = 1.01
_MOST_ENTRIES = 500_000  # Non-zero counts in each half; candidates are fitted side by side, so each must stay small.


def sweep_topics(
    counts: csr_array,
    weights: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    candidates: Sequence[int] = CANDIDATES,
    *,
    alpha: float | None = None,
    eta: float | None = None,
    seed: int,
) -> pd.DataFrame:
    """Fit each number of topics to the rows in the mask `train` and score it on those in `test`.

    The table has topics, perplexity (held out), log_likelihood (of the training rows), alpha (its mean) and `chosen`,
    which marks the fewest topics within 1% of the lowest perplexity. A large corpus is sampled, and candidates beyond
    the number of distinct training documents are left out.
    """
    rng, order = np.random.default_rng(seed), content_order(counts, weights)
    counts, weights, train, test = counts[order], weights[order], train[order], test[order]
    entries = np.diff(counts.indptr)

    def thinned(mask: np.ndarray) -> np.ndarray:
        return mask & (rng.random(len(mask)) * entries[mask].sum() < _MOST_ENTRIES)

    train, test = thinned(train), thinned(test)
    training, held_out = usable_documents(counts[train], weights[train]), counts[test]
    scaled = scale_weights(training.weights)
    distinct = len(merge_identical(training.counts, scaled).weights)
    feasible = sorted({topics for topics in candidates if topics <= distinct})
    if not feasible:
        raise InputError(f"{distinct:,} distinct answers are too few to choose the number of topics. Give the number.")

    def score(topics: int) -> dict[str, float]:
        fit = fit_lda(training.counts, scaled, topics, alpha=alpha, eta=eta, seed=seed, thorough=False)
        return {
            "topics": topics,
            "perplexity": perplexity(fit, held_out, weights[test], seed=seed),
            "log_likelihood": np.sum(scaled * document_log_likelihoods(fit, training.counts)),
            "alpha": fit.alpha.mean(),
        }

    table = pd.DataFrame(run_tasks(score, feasible))
    good_enough = table["perplexity"] <= _NEARLY_AS_GOOD * table["perplexity"].min()
    return table.assign(chosen=table.index == good_enough.idxmax())
