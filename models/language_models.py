"""Multinomial language models: one distribution over words for each author."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from scipy.special import gammaln, softmax

from surveytopics.preprocess.errors import InputError

type Counts = csr_array | ArrayLike


@dataclass(frozen=True, eq=False)
class AuthorModels:
    """Each author's estimated word probabilities."""

    authors: tuple[str, ...]
    word_probabilities: np.ndarray  # (authors, words), mu


def _as_rows(counts: Counts) -> csr_array:
    rows = csr_array(counts if issparse(counts) else np.atleast_2d(counts), dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()  # A stored zero times the logarithm of zero would be NaN.
    if not (np.isfinite(rows.data) & (rows.data > 0)).all():
        raise InputError("Counts of words cannot be negative or missing.")
    return rows


def log_probabilities(counts: Counts, word_probabilities: ArrayLike) -> np.ndarray:
    """(documents, models): the multinomial log-probability of each row of counts under each row of probabilities."""
    rows, mu = _as_rows(counts), np.atleast_2d(word_probabilities)
    if mu.shape[1] != rows.shape[1] or (mu < 0).any() or not np.allclose(mu.sum(axis=1), 1):
        raise InputError(f"Each model needs a probability for each of the {rows.shape[1]:,} words, summing to 1.")
    log_factorials = csr_array((gammaln(rows.data + 1), rows.indices, rows.indptr), shape=rows.shape)
    log_orderings = gammaln(rows.sum(axis=1) + 1) - log_factorials.sum(axis=1)
    with np.errstate(divide="ignore"):
        return log_orderings[:, None] + rows @ np.log(mu).T


def document_probability(counts: Counts, word_probabilities: ArrayLike) -> float:
    """The probability of one document's counts under one model. A long document needs `log_probabilities`."""
    return float(np.exp(log_probabilities(counts, word_probabilities).item()))


def fit_authors(counts: Counts, authors: Sequence[str], *, smoothing: float = 0.0) -> AuthorModels:
    """Pool each author's documents and add `smoothing` to every count: 0 is maximum likelihood, 1 is Laplace's rule."""
    rows = _as_rows(counts)
    codes, names = pd.factorize(pd.Series(authors))
    if len(codes) != rows.shape[0] or (codes < 0).any():
        raise InputError(f"Each of the {rows.shape[0]:,} documents needs an author. Leave the disputed ones out.")
    if not 0 <= smoothing < np.inf:
        raise InputError(f"Smoothing must be 0 or more, not {smoothing}.")
    wrote = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    pooled = (wrote @ rows).toarray() + smoothing
    totals = pooled.sum(axis=1, keepdims=True)
    if (silent := names[totals[:, 0] == 0]).size:
        raise InputError(f"There are no words by {', '.join(map(str, silent))}. Leave them out, or use smoothing.")
    return AuthorModels(tuple(map(str, names)), pooled / totals)


def attribute(models: AuthorModels, counts: Counts) -> pd.DataFrame:
    """A row for each disputed document (from 1) and author: log_probability, probability, posterior and most_likely.

    The posterior takes all authors as equally likely beforehand. It is missing where every author is ruled out, which
    smoothing prevents.
    """
    logs = log_probabilities(counts, models.word_probabilities)
    with np.errstate(invalid="ignore"):
        posterior = softmax(logs, axis=1)
    columns = {
        "log_probability": logs,
        "probability": np.exp(logs),
        "posterior": posterior,
        "most_likely": posterior == posterior.max(axis=1, keepdims=True),
    }
    index = pd.MultiIndex.from_product([range(1, len(logs) + 1), models.authors], names=["document", "author"])
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()
