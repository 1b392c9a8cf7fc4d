"""Which cells of a table to withhold, so that none rests on few respondents and subtraction gives none back."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

FEWEST_RESPONDENTS = 5

type Relation = tuple[np.ndarray, np.ndarray]  # cells, and the signs with which they add up to a known figure


def adding_up(parts: np.ndarray, total: int | None = None) -> Relation:
    """Cells whose sum is known, or is itself the cell `total`."""
    if total is None:
        return parts, np.ones(len(parts))
    return np.append(parts, total), np.append(np.ones(len(parts)), -1)


def withheld_parts(counts: np.ndarray, harmless: np.ndarray | None = None) -> np.ndarray:
    """Which parts of a known total to withhold."""
    relations = [adding_up(np.arange(len(counts)))]
    return withheld_cells(counts, relations, counts < FEWEST_RESPONDENTS, harmless)


def withheld_cells(
    counts: np.ndarray, relations: Sequence[Relation], sensitive: np.ndarray, harmless: np.ndarray | None = None
) -> np.ndarray:
    """The `sensitive` cells, and others to cover them. The `harmless` are not shown either, but need no cover."""
    harmless = np.zeros(len(counts), bool) if harmless is None else harmless
    withheld = sensitive | harmless
    while True:
        before = withheld.sum()
        for cells, _ in relations:
            if (withheld[cells] & ~harmless[cells]).any():
                withheld[cells] = _with_cover(counts[cells], withheld[cells])
        if withheld.sum() == before:
            if (cover := _cover_for_a_solvable_cell(counts, relations, withheld, harmless)) is None:
                return withheld
            withheld[cover] = True


def _with_cover(counts: np.ndarray, withheld: np.ndarray) -> np.ndarray:
    """The next smallest cells join in, until two or more are withheld and their sum is safe."""
    for cell in np.argsort(counts, kind="stable"):
        if withheld.sum() > 1 and counts[withheld].sum() >= FEWEST_RESPONDENTS:
            break
        withheld[cell] = True
    return withheld


def _cover_for_a_solvable_cell(
    counts: np.ndarray, relations: Sequence[Relation], withheld: np.ndarray, harmless: np.ndarray
) -> int | None:
    """The smallest shown cell in a combination of relations that holds just one withheld cell."""
    relations = [(cells, signs) for cells, signs in relations if withheld[cells].any()]
    if not relations:
        return None
    cells, signs = map(np.concatenate, zip(*relations, strict=True))
    equations = csr_array(
        (signs, cells, np.cumsum([0, *(len(own) for own, _ in relations)])), (len(relations), len(counts))
    )
    unknown = equations[:, withheld]
    combinations = unknown.T @ np.linalg.pinv((unknown @ unknown.T).toarray(), 1e-9, hermitian=True)
    # As in least squares, the equations fix an unknown exactly if its leverage is 1.
    solvable = (unknown.T * combinations).sum(axis=1) > 1 - 1e-6
    for combination in combinations[solvable & ~harmless[withheld]]:
        if (used := (np.abs(combination @ equations) > 1e-6) & ~withheld).any():
            return int(np.where(used, counts, np.inf).argmin())
    return None
