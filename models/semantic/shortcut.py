"""For large files: a table from words to vectors that imitates the encoder, learnt from a sample of clauses."""

import numpy as np
from scipy.sparse import csr_array, diags_array

_RIDGE = 0.3
_STEPS = 25


def fit_shortcut(terms: csr_array, vectors: np.ndarray, weights: np.ndarray, word_vectors: np.ndarray) -> np.ndarray:
    """(words, dimensions): rows whose sum over a clause's words points along its vector.

    Ridge regression draws each row towards the word's own vector, which a word outside the sample keeps.
    """
    roots = np.sqrt(weights).astype(np.float32)
    design = diags_array(roots / np.sqrt(np.maximum(terms.sum(axis=1), 1))) @ terms
    scale = (design.power(2).sum(axis=0) + _RIDGE)[:, None]
    # Conjugate gradients with a diagonal preconditioner, for all dimensions at once.
    table = word_vectors.copy()
    residual = design.T @ (roots[:, None] * vectors - design @ table)
    step, size = residual / scale, np.vdot(residual, residual / scale)
    for _ in range(_STEPS):
        if size < 1e-8:
            break
        change = design.T @ (design @ step) + _RIDGE * step
        length = size / np.vdot(step, change)
        table += length * step
        residual -= length * change
        size, last = np.vdot(residual, residual / scale), size
        step = residual / scale + size / last * step
    return table
