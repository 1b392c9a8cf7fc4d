"""What the report says of several people's coding. A public report calls them by number."""

from functools import cached_property

import numpy as np

from surveytopics.analysis.codings.human_codes import Pair
from surveytopics.analysis.human.agreement import agreement
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS, withheld_parts
from surveytopics.analysis.report.tables import Row, Tables
from surveytopics.analysis.report.tally import people_behind
from surveytopics.preprocess.files.columns import counted


class Team:
    def __init__(self, result: Result, mentions: Tables, *, public: bool) -> None:
        self._result, self._mentions, self._public = result, mentions, public
        self._people, self._frame = result.human_codes, result.coding.frame
        self._pairs = {pair.names: pair for pair in self._people.pairs(self._frame)}

    @cached_property
    def pairs(self) -> list[Row]:
        table = agreement(self._result.coding, self._people)
        if table.empty:
            return []
        names = enumerate(dict.fromkeys(table[["first", "second"]].to_numpy().ravel()), 1)
        shown = {name: f"Person {number}" if self._public else name for number, name in names}
        keys, pairs = [key for key in self._mentions.keys if key["kind"] == "code"], []
        for (first, second), own in table.groupby(["first", "second"], sort=False):
            *each, total = own.drop(columns=["first", "second"]).to_dict("records")
            if self._public and total["coded"] < FEWEST_RESPONDENTS:
                continue
            figures = {
                row["topic"]: {"withheld": True} if hidden else row | {"withheld": False}
                for row, hidden in zip(each, self._withheld(self._pairs[first, second]), strict=True)
            }
            rows = [figures[key["topic"]] | key | {"in_net": False} for key in keys]
            pairs.append({"first": shown[first], "second": shown[second], "rows": rows, "total": total})
        return pairs

    def _withheld(self, pair: Pair) -> np.ndarray:
        """The codes that either person gave to few of the respondents whom both coded."""
        withheld = self._mentions.withheld[1 : len(self._frame.entries) + 1]
        if not self._public:
            return withheld
        persons = [self._result.respondents.persons[pair.rows]]
        counts = [people_behind(marks, persons) for marks in (pair.first, pair.second)]
        return withheld | withheld_parts(counts[0]) | withheld_parts(counts[1])

    @cached_property
    def shared(self) -> int:
        """The answers that more than one person coded."""
        return len(np.unique(np.concatenate([pair.rows[pair.known.any(axis=1)] for pair in self._pairs.values()])))

    @cached_property
    def outcome(self) -> str:
        """What became of the disagreements."""
        if self._people.first_stands:
            return "Where they disagreed, the codes of the first sheet count."
        votes = self._people.votes(self._frame)
        disputed = votes.rows[votes.disputed.any(axis=1)]
        settled = len(np.setdiff1d(votes.settled_rows, disputed))
        sentences = [f"They settled their disagreement on {counted(settled, 'answer')}."] if settled else []
        if len(disputed):
            sentences.append(
                f"They {'still ' * bool(settled)}disagree on {counted(len(disputed), 'answer')}, in which each "
                "person's codes count for an equal part."
            )
        return " ".join(sentences)
