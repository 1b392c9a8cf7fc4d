"""Tables that describe a corpus before a topic model is fitted, and its words afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array
from scipy.special import entr

from surveytopics.preprocess.errors import InputError


@dataclass(frozen=True, eq=False)
class Zipf:
    """Word frequencies by rank, and the line through their logarithms."""

    table: pd.DataFrame  # rank, word, count, fitted
    slope: float
    intercept: float


@dataclass(frozen=True, eq=False)
class Lsa:
    """A latent semantic analysis. Components are numbered from 1."""

    spectrum: pd.DataFrame  # component, singular_value
    word_loadings: pd.DataFrame  # word, count, component_1, ...
    document_loadings: pd.DataFrame  # length, component_1, ...; a row for each row of the counts


def document_frequencies(counts: csr_array, vocabulary: Sequence[str]) -> pd.DataFrame:
    """Each word's count, and the number and share of documents that have it, commonest first.

    As in pruning, the share is of the documents that have any words.
    """
    documents = (counts > 0).sum(axis=0)
    share = documents / max(np.count_nonzero(counts.sum(axis=1)), 1)
    table = pd.DataFrame({"word": vocabulary, "count": counts.sum(axis=0), "documents": documents, "share": share})
    return table.query("count > 0").sort_values("documents", ascending=False, kind="stable", ignore_index=True)


def zipf(counts: csr_array, vocabulary: Sequence[str], *, fitted_ranks: int = 250) -> Zipf:
    """Regress log count on log rank over the commonest words. Natural language has a slope near -1."""
    table = pd.DataFrame({"word": vocabulary, "count": counts.sum(axis=0)}).query("count > 0")
    table = table.sort_values("count", ascending=False, kind="stable", ignore_index=True)
    if min(len(table), fitted_ranks) < 2:
        raise InputError("A Zipf slope needs at least two distinct words.")
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    head = table.head(fitted_ranks)
    slope, intercept = np.polyfit(np.log(head["rank"]), np.log(head["count"]), 1)
    return Zipf(table.assign(fitted=np.exp(intercept) * table["rank"] ** slope), float(slope), float(intercept))


def word_entropy(word_probabilities: np.ndarray, vocabulary: Sequence[str], *, threshold: float = 0.25) -> pd.DataFrame:
    """Each word's entropy across equally likely topics in bits, its leading topic (from 1), and whether it is `mixed`.

    A word with an entropy under `threshold` all but names its topic. A word that no topic uses has no entropy.
    """
    with np.errstate(invalid="ignore"):
        entropy = entr(word_probabilities / word_probabilities.sum(axis=0)).sum(axis=0) / np.log(2)
    topic = word_probabilities.argmax(axis=0) + 1
    return pd.DataFrame({"word": vocabulary, "entropy": entropy, "topic": topic, "mixed": ~(entropy < threshold)})


def lsa(counts: csr_array, vocabulary: Sequence[str], *, components: int = 30) -> Lsa:
    """The singular values and vectors of the counts, each divided by the roots of its row's and its column's totals.

    The first component is always the trivial one, the roots of those totals with a singular value of 1. K distinct
    topics show as a drop after K values. A further value of 1 marks documents that share no word with the rest.
    """
    from scipy.sparse.linalg import aslinearoperator, svds

    lengths, frequencies = counts.sum(axis=1), counts.sum(axis=0)
    most = min(int(np.count_nonzero(totals)) for totals in (lengths, frequencies))
    if min(most, components) < 2:
        raise InputError("LSA needs at least two components, two documents with words and two distinct words.")
    row_scale, column_scale = (diags_array(np.where(n > 0, n, 1.0) ** -0.5) for n in (lengths, frequencies))
    scaled = row_scale @ counts @ column_scale

    # Doubling the trivial component keeps it first when other singular values are also 1, and a spare row and column
    # let svds return every component of a small matrix.
    scaled.resize(len(lengths) + 1, len(frequencies) + 1)
    first_left, first_right = (
        aslinearoperator(np.sqrt(np.append(n, 0) / n.sum())[:, None]) for n in (lengths, frequencies)
    )
    doubled = aslinearoperator(scaled) + first_left @ first_right.T
    left, values, right = svds(doubled, min(components, most), rng=np.random.default_rng(0))
    order = np.argsort(-values)
    left, values, right = left[:-1, order], values[order], right.T[:-1, order]
    values[0] -= 1
    numbers = np.arange(1, right.shape[1] + 1)
    signs = np.sign(right[np.abs(right).argmax(axis=0), numbers - 1])
    names = [f"component_{number}" for number in numbers]
    return Lsa(
        pd.DataFrame({"component": numbers, "singular_value": values}),
        pd.DataFrame({"word": vocabulary, "count": frequencies}).join(pd.DataFrame(right * signs, columns=names)),
        pd.DataFrame({"length": lengths}).join(pd.DataFrame(left * signs, columns=names)),
    )
