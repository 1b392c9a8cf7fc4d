"""The sets of respondents that a reader can reach by adding and subtracting the groups of all columns."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.linalg import null_space
from scipy.sparse import coo_array, csr_array, vstack
from scipy.sparse.csgraph import connected_components

from surveytopics.analysis.estimation.covariates import MISSING
from surveytopics.analysis.report.pooling import Pooled
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS, Relation


class Overlaps:
    """Set 0 is everyone. The others are the page's groups, the groups within pools, and differences between columns.

    Each is a signed row over the profiles, which are the combinations of all columns' groups that occur.
    """

    def __init__(self, columns: Sequence[Pooled], rows: np.ndarray, persons: np.ndarray) -> None:
        table = pd.DataFrame({0: np.zeros(len(rows), int)} | {n: c.parts[rows] for n, c in enumerate(columns, 1)})
        self._rows, self._profile = rows, table.groupby(list(table)).ngroup().to_numpy()
        first = np.unique(self._profile, return_index=True)[1]
        self._people = csr_array((np.ones(len(rows), bool), (self._profile, persons[rows])))
        self._sets: list[csr_array] = []
        self._numbers: dict[bytes, int] = {}
        self.relations: list[Relation] = []
        self.of_groups: list[dict[int, int]] = []  # for each column, the set of each group on the page
        self.known: set[int] = set()  # the sets that are a group with a name, whether or not the page gives it
        self._number(np.ones(len(first)))
        parts = [self._add_column(column, rows[first]) for column in columns]
        for one, other in combinations(parts, 2):
            self._add_differences(one, other)
            self._add_remainders(one, other)
            self._add_remainders(other, one)
        if len(columns) > 2:
            self._add_further_relations()

    def __len__(self) -> int:
        return len(self._sets)

    def members(self, number: int) -> np.ndarray:
        """The input rows that count in a set, with either sign."""
        return self._rows[(self._sets[number].toarray()[0] != 0)[self._profile]]

    def _number(self, signs: np.ndarray) -> int:
        """Equal sets are one, even if two columns have different names for them."""
        row = csr_array(signs[None].astype(np.int8))
        number = self._numbers.setdefault(row.indices.tobytes() + row.data.tobytes(), len(self._sets))
        if number == len(self._sets):
            self._sets.append(row)
        return number

    def _relate(self, added: Sequence[int], subtracted: Sequence[int]) -> None:
        signs = np.zeros(len(self))
        np.add.at(signs, list(added), 1)
        np.add.at(signs, list(subtracted), -1)
        if signs.any():
            self.relations.append((np.flatnonzero(signs), signs[signs != 0]))

    def _add_column(self, column: Pooled, rows: np.ndarray) -> np.ndarray:
        """Gives the set of each profile's group before pooling."""
        parts, levels = column.parts[rows], column.shown.of_row[rows]
        of_part = {part: self._number(parts == part) for part in np.unique(parts)}
        of_level = {int(level): self._number(levels == level) for level in np.unique(levels)}
        self._relate(list(of_level.values()), [0])
        for level, number in of_level.items():
            self._relate([of_part[part] for part in np.unique(parts[levels == level])], [number])
        self.known |= {number for part, number in of_part.items() if part != column.unknown}
        self.of_groups.append({at: number for at, number in of_level.items() if column.shown.levels[at] != (MISSING,)})
        return pd.Series(parts).map(of_part).to_numpy()

    def _add_differences(self, one: np.ndarray, other: np.ndarray) -> None:
        """Groups of one column that hold the same people as groups of the other, but for a few at most."""
        for first, second in _alike(one, other, self._people):
            signs, added, subtracted = first.astype(int) - second, np.unique(one[first]), np.unique(other[second])
            if signs.max() <= 0:
                signs, added, subtracted = -signs, subtracted, added
            self._relate(list(added), [*subtracted, *([self._number(signs)] if signs.any() else [])])

    def _add_remainders(self, outer: np.ndarray, inner: np.ndarray) -> None:
        """What is left of a group without those of the other column that lie wholly within it."""
        is_nested = pd.Series(outer).groupby(inner).transform("nunique").to_numpy() == 1
        for group in np.unique(outer[is_nested]):
            if (left := (outer == group) & ~is_nested).any():
                self._relate([*np.unique(inner[(outer == group) & is_nested]), self._number(left)], [group])

    def _add_further_relations(self) -> None:
        """Those that need three columns or more."""
        sets = vstack(self._sets).astype(float)
        found = np.zeros((len(self.relations), len(self)))
        for row, (cells, signs) in zip(found, self.relations, strict=True):
            row[cells] = signs
        for signs in null_space((sets @ sets.T).toarray() + found.T @ found, 1e-12).T:
            cells = np.flatnonzero(np.abs(signs) > 1e-9)
            self.relations.append((cells, signs[cells]))


def _alike(one: np.ndarray, other: np.ndarray, people: csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of unions, of each column's groups, that differ by too few people. Each is a mask of profiles.

    Groups that share enough people are joined into blocks, and then blocks likewise. `people` is (profiles, persons).
    """
    one, other = (np.unique(sets, return_inverse=True)[1] for sets in (one, other))
    other = other + one.max() + 1
    blocks, before, profiles = other.max() + 1, np.inf, np.arange(len(one))
    while blocks < before:
        pairs, pair = np.unique(one * blocks + other, return_inverse=True)
        shared = csr_array((_people_in(pair, profiles, len(pairs), people), np.divmod(pairs, blocks)), (blocks, blocks))
        before, (blocks, joined) = blocks, connected_components(shared + shared.T >= FEWEST_RESPONDENTS)
        one, other = joined[one].astype(int), joined[other].astype(int)
    apart = profiles[one != other]
    strays = _people_in(np.append(one[apart], other[apart]), np.tile(apart, 2), blocks, people)
    for block in np.flatnonzero(strays < FEWEST_RESPONDENTS):
        yield one == block, other == block
    # Blocks that no stray joins add up exactly, however many strays there are within each.
    wholes, whole = connected_components(coo_array((np.ones(len(one)), (one, other)), (blocks, blocks)))
    if 1 < wholes < blocks:
        for each in range(wholes):
            yield whole[one] == each, whole[other] == each


def _people_in(sets: np.ndarray, profiles: np.ndarray, count: int, people: csr_array) -> np.ndarray:
    """How many different people each of `count` sets holds, given pairs of a set and one of its profiles."""
    return np.diff((csr_array((np.ones(len(sets), bool), (sets, profiles)), (count, people.shape[0])) @ people).indptr)
