"""A column's groups as a public report shows them, with the smallest pooled where that lets it show more."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from surveytopics.analysis.estimation.covariates import MISSING
from surveytopics.analysis.estimation.groups import Grouping, grouping, is_cut
from surveytopics.analysis.estimation.measures import Base
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS, with_cover
from surveytopics.analysis.report.tally import people_by_level

SMALL_GROUPS = "Small groups together"
_MOST_NAMES = 2  # in a pool's heading


@dataclass(frozen=True, eq=False)
class Pooled:
    shown: Grouping  # the page's groups; those that it leaves out have joined the unknown one
    parts: np.ndarray  # each input row's group before pooling, with those too small to name as one
    unknown: int  # the part whose group is unknown, or -1
    members: list[str]  # the pooled groups that may be named
    unnamed: bool  # whether others are too small for that
    name: str  # of the pool, or "" if there is none, or MISSING if it is left out


def pooled(base: Base, column: str, count: Callable[[np.ndarray], tuple[int, np.ndarray]]) -> Pooled:
    """`count` gives the number of respondents among some input rows, and how many of them have each topic."""
    groups = grouping(base, column)
    names = np.array(_level_names(base, groups), object)
    is_unknown = names == MISSING
    answered, people = (
        people_by_level(groups.of_row[rows], base.respondents.persons[rows], len(names))
        for rows in (base.rows, base.respondents.eligible)
    )
    tiny = (np.where(answered, answered, people) < FEWEST_RESPONDENTS) & ~is_unknown
    part_of_level = np.where(tiny, len(names), np.arange(len(names)))
    parts = np.where(groups.of_row < 0, -1, part_of_level[groups.of_row])
    present = np.unique(parts[base.rows])
    sizes, counts = map(np.array, zip(*(count(parts == part) for part in present), strict=True))
    unknown = int(np.flatnonzero(is_unknown)[0]) if is_unknown.any() else -1
    forced = (sizes < FEWEST_RESPONDENTS) | (present == len(names))
    cover = (present == unknown) & ~forced
    chosen, is_shown = max(
        _candidates(sizes, forced, cover), key=lambda each: _cells_shown(sizes, counts, cover, *each)
    )

    in_pool = np.isin(part_of_level, present[chosen])
    nameable = in_pool & ~is_unknown & np.isin(part_of_level, present[~forced])
    members, unnamed = list(names[nameable]), bool((in_pool & ~nameable & ~is_unknown).any())
    name = _pool_name(members, unnamed, (in_pool & is_unknown).any()) if is_shown else MISSING
    labels = np.where(in_pool, name, np.where(tiny, MISSING, names))
    levels = sorted(dict.fromkeys(labels), key=lambda label: (label == MISSING, label == name))
    of_row = np.where(groups.of_row < 0, -1, pd.Index(levels).get_indexer(labels)[groups.of_row])
    shown = Grouping(groups.names, [(level,) for level in levels], of_row, groups.cells)
    return Pooled(shown, parts, unknown, members, unnamed, name if chosen.any() else "")


def _candidates(sizes: np.ndarray, forced: np.ndarray, cover: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
    """Ever larger pools of the smallest groups, and whether each is shown or left out with the unknown `cover`."""
    pool = forced.copy()
    for group in [*(group for group in np.argsort(sizes, kind="stable") if not (forced | cover)[group]), None]:
        is_everyone = (pool | cover).all()
        alone = pool.sum() == 1 and not forced.any()
        if not pool.any() or (sizes[pool].sum() >= FEWEST_RESPONDENTS and not alone and not is_everyone):
            yield pool.copy(), True
        if pool.any() and (cover.any() or is_everyone):
            yield pool.copy(), False
        if group is not None:
            pool[group] = True


def _cells_shown(sizes: np.ndarray, counts: np.ndarray, cover: np.ndarray, pool: np.ndarray, is_shown: bool) -> int:
    """How many figures the column could show, if only the sums of its groups had to be protected."""
    rest = cover | (pool & (not is_shown))
    joined = [members for members in (pool & ~rest, rest) if members.any()]
    table = np.vstack([counts[~pool & ~rest], *(counts[members].sum(axis=0) for members in joined)])
    totals = np.array([*sizes[~pool & ~rest], *(sizes[members].sum() for members in joined)])
    unseen = (np.arange(len(table)) == len(table) - 1) & rest.any()
    shown = 0
    for cells in table.T:
        small = (np.minimum(cells, totals - cells) < FEWEST_RESPONDENTS) & ~unseen
        shown += (~(with_cover(cells, small | unseen, cells) if small.any() else unseen)).sum()
    return shown


def _pool_name(members: list[str], unnamed: bool, unknown: bool) -> str:
    if not 0 < len(members) <= _MOST_NAMES:
        return SMALL_GROUPS
    return " + ".join([*members, *["smaller groups"] * unnamed, *["unknown"] * bool(unknown)])


def _level_names(base: Base, groups: Grouping) -> list[str]:
    """The ends of a measurement's ranges are single respondents' values, and an e-mail address names somebody."""
    names = pd.Series([name for (name,) in groups.levels])
    numbers = pd.Series(np.arange(len(names)) + 1).astype(str)
    if is_cut(base, groups.names[0]):
        return list(names.where(names == MISSING, ("range " + numbers).replace("range 1", "range 1 (lowest)")))
    return list(names.mask(names.str.contains(r"\w@\w"), "group " + numbers))
