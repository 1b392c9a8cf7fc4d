"""The figures that a public report withholds. All groups, questions, main topics, mentions and nets are one table."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.report.layout import ANY, OVERALL, Block, Layout
from surveytopics.analysis.report.overlaps import Overlaps
from surveytopics.analysis.report.pooling import pooled
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS, Relation, adding_up, withheld_cells
from surveytopics.preprocess.questions import QUESTION

# Times the cost of withholding a group's figure for a code. A net is what remains when its codes are too small.
_NET_COST, _LAST_RESORT = 5, 100


class Screen:
    """The table has a row for each set of `Overlaps`, and the columns of `Layout`.

    A group's figures for one text column are off the page. They are in the table, since a group may be all who
    answered that column.
    """

    def __init__(self, coding: Coding, voices: np.ndarray) -> None:
        self._layout = layout = Layout(coding, voices)
        self._headline = OVERALL[coding.headline]
        self._by_group = [
            self._headline,
            *[OVERALL["mentions"]] * (coding.headline == "main" and bool(coding.frame.nets)),
        ]
        self._linked = self._by_group + [("mentions", place) for place in (*layout.questions, ANY) if layout.questions]
        answering = coding.counted_mentions.base
        base = answering if coding.headline == "mentions" else coding.base
        self.columns = {name: pooled(base, name, self._headline_counts) for name in coding.base.group_columns}
        self._sets = Overlaps(list(self.columns.values()), answering.rows, coding.respondents.persons)
        rows = [layout.count(self._sets.members(number)) for number in range(len(self._sets))]
        self._counts, self._people, self._others = np.stack(rows, axis=1)
        on_page = {0, *(number for groups in self._sets.of_groups for number in groups.values())}
        self._off_page = ~np.isin(np.arange(len(self._sets)), list(on_page))

    def overall(self, of: str) -> np.ndarray:
        """Whether each topic's figure for everyone is withheld."""
        return self._withheld[0, self._layout.topics[OVERALL[of]]]

    def groups(self, of: str, column: str) -> tuple[np.ndarray, np.ndarray]:
        """For each group of the pooled column, whether its size is withheld, and (groups, topics) likewise."""
        if column == QUESTION and self._layout.questions:
            each = np.array([self._layout.topics[of, place] for place in self._layout.questions])
            return self._unsized[0, :ANY], self._withheld[0][each]
        levels, topics = len(self.columns[column].shown.levels), self._layout.topics[OVERALL[of]]
        unsized, withheld = np.zeros(levels, bool), np.zeros((levels, len(topics)), bool)
        for level, number in self._sets.of_groups[list(self.columns).index(column)].items():
            unsized[level] = self._unsized[number, self._base_of(OVERALL[of])]
            withheld[level] = self._withheld[number, topics]
        return unsized, withheld

    @property
    def hides_answers(self) -> bool:
        """Whether the number of answers to some text column is withheld, which their total would give back."""
        return bool(self._unsized[0].any())

    def _headline_counts(self, members: np.ndarray) -> tuple[int, np.ndarray]:
        people = self._layout.count(np.flatnonzero(members))[1]
        return people[self._layout.size[self._headline]], people[self._layout.topics[self._headline]]

    def _base_of(self, block: Block) -> int:
        """Its column in the tables of sizes, which have one for each of several text columns, and one for any."""
        return block[1] if self._layout.questions else ANY

    @cached_property
    def _is_tiny(self) -> np.ndarray:
        is_tiny = np.zeros((len(self._sets), len(self._layout.questions) + 1), bool)
        for block in self._linked:
            people = self._people[:, self._layout.size[block]]
            is_tiny[:, self._base_of(block)] |= (people > 0) & (people < FEWEST_RESPONDENTS)
        is_tiny[0, ANY] = False
        return is_tiny

    @cached_property
    def _unsized(self) -> np.ndarray:
        """Sizes that would give away that of a few people. Their sets show nothing, since an interval tells a size."""
        unseen = np.ones_like(self._is_tiny)
        unseen[:, [self._base_of(block) for block in self._by_group]] = self._off_page[:, None]
        unseen[0] = False
        if not self._is_tiny.any():
            return unseen
        columns = [self._layout.size["mentions", place] for place in (*self._layout.questions, ANY)]
        sizes, cells = self._counts[:, columns], np.arange(unseen.size).reshape(unseen.shape)
        costs = np.where(sizes > 0, np.sqrt(1 + sizes), np.inf)
        costs[0] *= _LAST_RESORT
        costs[0, [ANY, self._base_of(self._headline)]] = np.inf
        relations = [*self._across_sets(cells), *_sizes_across_questions(sizes, cells)]
        if not relations:
            return unseen | self._is_tiny
        hidden = unseen & (sizes > 0)
        hidden[:, ANY] = unseen[:, ANY] & ~self._is_tiny[:, ANY]
        people = self._people[:, columns].ravel()
        found = withheld_cells(
            sizes.ravel(), relations, self._is_tiny.ravel(), hidden.ravel(), costs.ravel(), (), people
        )
        return found.reshape(unseen.shape) | unseen

    def _across_sets(self, cells: np.ndarray) -> Iterator[Relation]:
        return ((own[sets], signs) for own in cells.T for sets, signs in self._sets.relations)

    @cached_property
    def _withheld(self) -> np.ndarray:
        layout, counts, people = self._layout, self._counts, self._people
        is_size = layout.size_of_column == np.arange(counts.shape[1])
        bases = np.concatenate([[self._base_of(block)] * (len(own) + 1) for block, own in layout.topics.items()])
        unsized, is_empty = self._unsized[:, bases], counts[:, layout.size_of_column] == 0
        fewer = np.minimum(people, self._others)
        varies = layout.varying(fewer[0])
        small = (fewer < FEWEST_RESPONDENTS) & varies
        is_question = bases != ANY
        # A reader may know that nobody in a group answered some question.
        is_given = is_empty & is_question
        costs = np.sqrt(1 + counts) * np.where(varies, 1, _LAST_RESORT)
        costs[0, ~is_question] *= _LAST_RESORT
        costs[:, np.concatenate([topics[layout.codes :] for topics in layout.topics.values()])] *= _NET_COST
        costs[is_size | is_given] = np.inf
        everyone = withheld_cells(
            counts[0],
            list(layout.sums(counts[0])),
            (small[0] | (unsized[0] & varies)) & ~is_given[0],
            unsized[0] & is_size,
            costs[0],
            list(layout.limits(counts[0])),
            people[0],
        )
        if len(counts) == 1:
            return everyone[None]

        by_group, linked = layout.columns_of(self._by_group), layout.columns_of(self._linked)
        unseen = self._off_page[:, None] | ~by_group | (unsized & is_size)
        # A reader may also know how many of a group answered each question, such as all of them.
        is_sized = ~self._unsized[:, [ANY]] & ~unsized[0] & is_size & linked & ~by_group
        unseen &= ~is_sized & ~is_given
        is_known = np.isin(np.arange(len(counts)), list(self._sets.known))
        # Off the page, a cell needs cover if it tells what a few people of some group said, or all of a tiny set.
        told = self._is_tiny[:, bases] | (is_known[:, None] & (counts > 0))
        sensitive = np.where(unseen, small & told, small | everyone | (unsized & varies)) & linked & ~is_given
        sensitive[0], unseen[0] = everyone & ~is_size, everyone & is_size

        cells = np.arange(counts.size).reshape(counts.shape)
        relations, limits = list(self._across_sets(cells[:, linked])), list[Relation]()
        for row, own in enumerate(cells):
            for found, each in ((relations, layout.sums(counts[row])), (limits, layout.limits(counts[row]))):
                found += [(own[columns], signs) for columns, signs in each if row == 0 or linked[columns].all()]
        withheld = withheld_cells(
            counts.ravel(), relations, sensitive.ravel(), unseen.ravel(), costs.ravel(), limits, people.ravel()
        )
        return withheld.reshape(counts.shape)


def _sizes_across_questions(sizes: np.ndarray, cells: np.ndarray) -> Iterator[Relation]:
    """A set's size is that of each question which all of it answered, or their sum if it answered one each."""
    for (*own, total), (*parts, whole) in zip(sizes, cells, strict=True):
        if total in own:
            yield from (
                adding_up(np.array([part]), whole) for part, size in zip(parts, own, strict=True) if size == total
            )
        elif own and sum(own) - total < FEWEST_RESPONDENTS:
            yield adding_up(np.array(parts), whole)
