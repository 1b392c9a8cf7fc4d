"""The columns of the table that a public report screens, and the sums and limits that hold within each of its rows."""

from collections.abc import Iterator

import numpy as np

from surveytopics.analysis.codings.coding import Coding
from surveytopics.analysis.estimation.measures import unions
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS, Relation, adding_up
from surveytopics.analysis.report.tally import Tally

ANY = -1  # in place of a text column

type Block = tuple[str, int]  # a measure, and the place of its text column

OVERALL: dict[str, Block] = {"main": ("main", 0), "mentions": ("mentions", ANY)}


class Layout:
    """Each block has a column for each topic, and one for the size.

    Topics go by their numbers: 0 for no code, then the codes, and for mentions the nets.
    """

    def __init__(self, coding: Coding, voices: np.ndarray) -> None:
        self.codes, self._nets = len(coding.frame.entries) + 1, [np.add(own, 1) for own in coding.frame.nets.values()]
        # The places of the text columns, if the page shows them one by one.
        self.questions = range(len(coding.questions) if len(coding.questions) > 1 else 0)
        self._tallies = dict(self._tallies_of(coding, np.split(voices, len(coding.questions))))
        widths = [tally.marks.shape[1] + 1 for tally in self._tallies.values()]
        columns = dict(zip(self._tallies, np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1]), strict=True))
        self.topics = {block: own[:-1] for block, own in columns.items()}
        self.size = {block: int(own[-1]) for block, own in columns.items()}
        self.size_of_column = np.repeat(list(self.size.values()), widths)

    def _tallies_of(self, coding: Coding, voices: list[np.ndarray]) -> Iterator[tuple[Block, Tally]]:
        def with_no_code(values: np.ndarray) -> np.ndarray:
            return np.column_stack([~values.any(axis=1), values])

        persons, counted = coding.respondents.persons, coding.counted_mentions
        for place, (column, own) in enumerate(zip(coding.questions, voices, strict=True)):
            main = column.numbers[column.main, None] == np.arange(self.codes)
            yield ("main", place), Tally(column.answers.rows, main, [persons, own])
            if self.questions:
                mentions = with_no_code(unions(column.mentions, coding.codes_and_nets[1]))
                yield ("mentions", place), Tally(column.answers.rows, mentions, [own])
        speakers = [] if self.questions else [persons, *voices]
        yield ("mentions", ANY), Tally(counted.base.rows, with_no_code(counted.values), speakers)

    def count(self, members: np.ndarray) -> np.ndarray:
        """A row of the table for these input rows, in the three ways of `Tally.of`."""
        found = {block: tally.of(members) for block, tally in self._tallies.items()}
        if self.questions:  # copies of one answer are few people in any column too
            pooled, each = found["mentions", ANY], sum(found["mentions", place][1] for place in self.questions)
            pooled[1] = np.minimum(pooled[1], each)
        return np.hstack(list(found.values()))

    def columns_of(self, blocks: list[Block]) -> np.ndarray:
        return np.isin(self.size_of_column, [self.size[block] for block in blocks])

    def varying(self, fewer: np.ndarray) -> np.ndarray:
        """A topic that nobody raised, or everybody, tells of nobody. `fewer` is the smaller of these for everyone."""
        varies, anywhere = fewer > 0, fewer[self.topics["mentions", ANY]] > 0
        # A main topic's share can hold part of an answer that only mentions it.
        for topics in self.topics.values():
            varies[topics] |= anywhere[: len(topics)]
        return varies

    def sums(self, counts: np.ndarray) -> Iterator[Relation]:
        """A row's sums. One that only a few answers with several codes keep from being exact is taken as exact."""
        sums = [each for block in self.topics for each in self._sums_within(block)]
        if self.questions:
            parts = np.column_stack([self.topics["mentions", place] for place in self.questions])
            # Those with no code in any column are the columns' sum only if each person answered one.
            answers = sum(counts[self.size["mentions", place]] for place in self.questions)
            first = int(answers - counts[self.size["mentions", ANY]] >= FEWEST_RESPONDENTS)
            sums += zip(parts[first:], self.topics["mentions", ANY][first:], strict=True)
        for own, total in sums:
            if abs(counts[own].sum() - counts[total]) < FEWEST_RESPONDENTS:
                yield adding_up(own, total)

    def _sums_within(self, block: Block) -> Iterator[tuple[np.ndarray, int]]:
        (of, place), size = block, self.size[block]
        codes = self.topics[block][: self.codes]
        mentions = self.topics["mentions", place if self.questions else ANY]
        yield codes, size
        yield from ((codes[own], net) for own, net in self._nets_in(mentions))
        if of == "main":
            yield from ((codes[[topic]], mentions[topic]) for topic in range(self.codes))
        elif self._nets:
            yield np.delete(mentions, np.concatenate(self._nets)), size

    def limits(self, counts: np.ndarray) -> Iterator[Relation]:
        """No code exceeds its net, no topic the answers with any code, and no column's mentions those in any.

        Only a limit that is reached matters.
        """
        limits, anywhere = [], self.topics["mentions", ANY]
        for place in (*self.questions, ANY):
            mentions = self.topics["mentions", place]
            limits += [([mentions[code]], net) for own, net in self._nets_in(mentions) for code in own]
            limits += [([mentions[0], topic], self.size["mentions", place]) for topic in mentions[1:]]
            if place != ANY:
                limits += [([own], total) for own, total in zip(mentions[1:], anywhere[1:], strict=True)]
        for parts, total in limits:
            if counts[total] - counts[parts].sum() <= len(parts):
                yield adding_up(np.array(parts), total)

    def _nets_in(self, mentions: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
        return zip(self._nets, mentions[self.codes :], strict=True)
