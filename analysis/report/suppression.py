"""Which cells of a table to withhold, so that none rests on few respondents and subtraction gives none back.

A cell is safe if another table, in which it differs by one respondent, has the same published cells. Linear programs
find such tables, and the cells that they change are withheld too.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack

FEWEST_RESPONDENTS = 5
_ROUNDING = 1e-6

type Relation = tuple[np.ndarray, np.ndarray]  # cells, and the signs with which they add up to a known figure


def adding_up(parts: np.ndarray, total: int | None = None) -> Relation:
    """Cells whose sum is known, or is itself the cell `total`."""
    if total is None:
        return parts, np.ones(len(parts))
    return np.append(parts, total), np.append(np.ones(len(parts)), -1)


def withheld_parts(counts: np.ndarray) -> np.ndarray:
    """Which parts of a known total to withhold."""
    small = counts < FEWEST_RESPONDENTS
    return with_cover(counts, small, counts) if small.any() else small


def with_cover(counts: np.ndarray, withheld: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The cheapest parts of a sum join in, until two or more are withheld and they rest on enough respondents."""
    withheld = withheld.copy()
    for cell in np.argsort(costs, kind="stable"):
        if np.isinf(costs[cell]) or (withheld.sum() > 1 and counts[withheld].sum() >= FEWEST_RESPONDENTS):
            break
        withheld[cell] = True
    return withheld


def withheld_cells(
    counts: np.ndarray,
    relations: Sequence[Relation],
    sensitive: np.ndarray,
    unseen: np.ndarray,
    costs: np.ndarray,
    limits: Sequence[Relation] = (),
    people: np.ndarray | None = None,
) -> np.ndarray:
    """The `sensitive` cells, others to cover them, and the `unseen` ones, which the page has no place for.

    An unseen cell needs cover only if it is sensitive. A cell of infinite cost gives none. Each of the `limits` is a
    signed sum that a reader knows to be at most 0. `people` stand behind the counts, if some are counted twice.
    """
    people = counts if people is None else people
    withheld, safe, before = sensitive | unseen, np.zeros(len(counts), bool), -1
    changes = _Changes(counts, relations, limits)
    while before < (before := withheld.sum()):
        needs_cover = sensitive | (withheld & ~unseen)
        safe |= changes.within(withheld, needs_cover & ~safe)
        for cell in np.flatnonzero(needs_cover).tolist():
            if not safe[cell]:
                # Withheld cells cost next to nothing, so that a change takes in no more of them than it needs.
                change = changes.cheapest(np.where(withheld, 1e-3, costs), cell)
                withheld |= change > _ROUNDING
                safe |= change > 1 - _ROUNDING
        for cells, _ in relations:
            if (withheld[cells] & ~unseen[cells]).any():
                withheld[cells] = with_cover(people[cells], withheld[cells], costs[cells])
    return withheld


class _Changes:
    """Changes of at most one respondent in each cell that keep every sum and limit, and leave no count negative."""

    def __init__(self, counts: np.ndarray, relations: Sequence[Relation], limits: Sequence[Relation]) -> None:
        sums = [*relations, *limits]
        cells, signs = map(np.concatenate, zip(*sums, strict=True))
        starts = np.cumsum([0, *(len(own) for own, _ in sums)])
        self._sums = csc_array(csr_array((signs, cells, starts), (len(sums), len(counts))))
        is_limit = np.arange(len(sums)) >= len(relations)
        self._least = np.where(is_limit, -np.inf, 0)
        self._most = np.where(is_limit, np.maximum(-(self._sums @ counts), 0), 0)
        self._fall = np.minimum(counts, 1.0)

    def within(self, free: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Cells that a change of the `free` cells alone moves by one. A few random pulls find most of the `wanted`."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        kept, random = LinearConstraint(self._sums[:, free], self._least, self._most), np.random.default_rng(0)
        moved, before = np.zeros(len(free), bool), np.inf
        while 0 < (left := (wanted & ~moved).sum()) < before:
            pull = random.normal(size=len(free)) * (wanted & ~moved)
            pull = np.where(self._fall, pull, -np.abs(pull))
            change = milp(pull[free], constraints=kept, bounds=Bounds(-self._fall[free], 1)).x
            moved[free] |= np.abs(change) > 1 - _ROUNDING
            before = left
        return moved

    def cheapest(self, costs: np.ndarray, cell: int) -> np.ndarray:
        """The size of the cheapest change that raises or lowers `cell` by one. It is 0 if no cover would allow any."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        free, size = np.tile(np.isfinite(costs), 2), len(costs)
        kept = LinearConstraint(hstack([self._sums, -self._sums]), self._least, self._most)
        found = []
        for moved, opposite in [(cell, cell + size), (cell + size, cell)][: 1 + int(self._fall[cell])]:
            least, most = np.zeros(2 * size), np.append(np.ones(size), self._fall) * free
            least[moved], most[opposite] = 1, 0
            best = milp(np.where(free, np.tile(costs, 2), 0), constraints=kept, bounds=Bounds(least, most))
            if best.success:
                found.append((best.fun, np.abs(best.x[:size] - best.x[size:])))
        return min(found, key=lambda each: each[0], default=(0, np.zeros(size)))[1]
