"""The figures that a public report withholds. All columns' groups, main topics, mentions and nets are one table."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.report.overlaps import Overlaps
from surveytopics.analysis.report.pooling import pooled
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS, Relation, adding_up, withheld_cells

# Times the cost of withholding a group's figure for a code. A net is what remains when its codes are too small.
_NET_COST, _LAST_RESORT = 5, 100


class Screen:
    """The table has a row for each set of `Overlaps`, and for each measure a column for each topic and for the size.

    Topics go by their numbers: 0 for no code, then the codes, and for mentions the nets.
    """

    def __init__(self, coding: Coding, voices: np.ndarray) -> None:
        self._coding, self._voices, self._codes = coding, voices, len(coding.frame.entries) + 1
        self._nets = [np.add(codes, 1) for codes in coding.frame.nets.values()]
        main, mentions = np.split(np.arange(2 * self._codes + len(self._nets) + 2), [self._codes + 1])
        self._topics = {"main": main[:-1], "mentions": mentions[:-1]}
        self._size = np.repeat([main[-1], mentions[-1]], [len(main), len(mentions)])  # the column of each one's size
        self._by_group = [coding.headline, *["mentions"] * (coding.headline == "main" and bool(self._nets))]
        base = coding.measure(coding.headline).base
        self.columns = {name: pooled(base, name, self._headline_counts) for name in coding.base.group_columns}
        self._sets = Overlaps(list(self.columns.values()), coding.measure("mentions").base.rows)
        self._counts = np.array([self._count(self._sets.members(number)) for number in range(len(self._sets))])
        on_page = {0, *(number for groups in self._sets.of_groups for number in groups.values())}
        self._off_page = ~np.isin(np.arange(len(self._sets)), list(on_page))

    def overall(self, of: str) -> np.ndarray:
        """Whether each topic's figure for everyone is withheld."""
        return self._withheld[0, self._topics[of]]

    def groups(self, of: str, column: str) -> tuple[np.ndarray, np.ndarray]:
        """For each group of the pooled column, whether its size is withheld, and (groups, topics) likewise."""
        levels = len(self.columns[column].shown.levels)
        unsized, withheld = np.zeros(levels, bool), np.zeros((levels, len(self._topics[of])), bool)
        for level, number in self._sets.of_groups[list(self.columns).index(column)].items():
            unsized[level], withheld[level] = self._unsized[number], self._withheld[number, self._topics[of]]
        return unsized, withheld

    def _headline_counts(self, members: np.ndarray) -> tuple[int, np.ndarray]:
        counts, topics = self._count(np.flatnonzero(members)), self._topics[self._coding.headline]
        return counts[self._size[topics[0]]], counts[topics]

    def _count(self, members: np.ndarray) -> np.ndarray:
        """A row of the table, for these input rows."""
        coding, (main, mentions) = self._coding, (self._once(of, members) for of in self._topics)
        topics = np.bincount(coding.numbers[coding.main[main]], minlength=self._codes)
        values = coding.counted_mentions.values[mentions]
        return np.array([*topics, len(main), (~values.any(axis=1)).sum(), *values.sum(axis=0), len(mentions)])

    def _once(self, of: str, members: np.ndarray) -> np.ndarray:
        """The members' places among those who answered, with copies of one answer counted once."""
        rows = self._coding.measure(of).base.rows
        places = np.flatnonzero(np.isin(rows, members, kind="table"))
        return places[np.unique(self._voices[rows[places]], return_index=True)[1]]

    @cached_property
    def _is_tiny(self) -> np.ndarray:
        sizes = self._counts[:, [self._size[self._topics[of][0]] for of in self._by_group]]
        return ((sizes > 0) & (sizes < FEWEST_RESPONDENTS)).any(axis=1) & (np.arange(len(sizes)) > 0)

    @cached_property
    def _unsized(self) -> np.ndarray:
        """Sets whose size would give away that of a few people. They show nothing, since an interval tells a size."""
        if not self._is_tiny.any():
            return self._off_page
        sizes = self._counts[:, -1]
        costs = np.append(np.inf, np.sqrt(1 + sizes[1:]))
        return withheld_cells(sizes, self._sets.relations, self._is_tiny, self._off_page & ~self._is_tiny, costs)

    @cached_property
    def _withheld(self) -> np.ndarray:
        counts, is_size = self._counts, self._size == np.arange(len(self._size))
        fewer = np.minimum(counts, counts[:, self._size] - counts)
        varies = fewer[0] > 0  # A topic that nobody raised, or everybody, tells of nobody.
        # A main topic's share can hold part of an answer that only mentions it.
        varies[self._topics["main"]] |= varies[self._topics["mentions"][: self._codes]]
        small = (fewer < FEWEST_RESPONDENTS) & varies
        costs = np.sqrt(1 + counts) * np.where(varies, 1, _LAST_RESORT)
        costs[0] *= _LAST_RESORT
        costs[:, self._topics["mentions"][self._codes :]] *= _NET_COST
        costs[:, is_size] = np.inf
        everyone = withheld_cells(
            counts[0], list(self._sums(0)), small[0], np.zeros_like(varies), costs[0], list(self._limits(0))
        )
        if len(counts) == 1:
            return everyone[None]

        by_group = np.isin(self._size, [self._size[self._topics[of][0]] for of in self._by_group])
        unseen = self._off_page[:, None] | ~by_group | (self._unsized[:, None] & is_size)
        is_known = np.isin(np.arange(len(counts)), list(self._sets.known))
        # Off the page, a cell needs cover if it tells what a few people of some group said, or all of a tiny set.
        told = self._is_tiny[:, None] | (is_known[:, None] & (counts > 0))
        sensitive = np.where(unseen, small & told, small | everyone | (self._unsized[:, None] & varies)) & by_group
        sensitive[0], unseen[0] = everyone, False

        cells = np.arange(counts.size).reshape(counts.shape)
        relations = [(own[sets], signs) for own in cells.T[by_group] for sets, signs in self._sets.relations]
        limits: list[Relation] = []
        for row, own in enumerate(cells):
            for found, each in ((relations, self._sums(row)), (limits, self._limits(row))):
                found += [(own[columns], signs) for columns, signs in each if row == 0 or by_group[columns].all()]
        withheld = withheld_cells(counts.ravel(), relations, sensitive.ravel(), unseen.ravel(), costs.ravel(), limits)
        return withheld.reshape(counts.shape)

    def _sums(self, row: int) -> Iterator[Relation]:
        """A row's sums. One that only a few answers with several codes keep from being exact is taken as exact."""
        main, mentions = self._topics.values()
        codes, nets, size = mentions[: self._codes], mentions[self._codes :], self._size[-1]
        sums = [(main, self._size[0]), (codes, size), *((codes[own], net) for own, net in self._nets_with(nets))]
        sums += [(main[[topic]], codes[topic]) for topic in range(self._codes)]
        sums += [(main[own], net) for own, net in self._nets_with(nets)]
        if self._nets:
            sums.append((np.append(np.delete(codes, np.concatenate(self._nets)), nets), size))
        for parts, total in sums:
            if abs(self._counts[row, parts].sum() - self._counts[row, total]) < FEWEST_RESPONDENTS:
                yield adding_up(parts, total)

    def _limits(self, row: int) -> Iterator[Relation]:
        """No code exceeds its net, and no topic the answers with any code. Only a limit that is reached matters."""
        mentions, counts = self._topics["mentions"], self._counts[row]
        limits = [([mentions[code]], net) for own, net in self._nets_with(mentions[self._codes :]) for code in own]
        limits += [([mentions[0], topic], self._size[-1]) for topic in mentions[1:]]
        for parts, total in limits:
            if counts[total] - counts[parts].sum() <= len(parts):
                yield adding_up(np.array(parts), total)

    def _nets_with(self, columns: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
        return zip(self._nets, columns, strict=True)
