"""All that the report's templates show. A public report's content never holds what is withheld."""

from functools import cached_property

import numpy as np

from surveytopics.analysis.estimation import shares
from surveytopics.analysis.estimation.variance import kish_size
from surveytopics.analysis.human.accuracy import accuracy
from surveytopics.analysis.inputs.spelling_table import spelling
from surveytopics.analysis.pipeline.origins import has_automatic_label
from surveytopics.analysis.pipeline.result import Result
from surveytopics.analysis.report.comparisons import Comparison
from surveytopics.analysis.report.disclosure import Disclosure
from surveytopics.analysis.report.suppression import FEWEST_RESPONDENTS, withheld_parts
from surveytopics.analysis.report.tables import Row, Tables
from surveytopics.analysis.tables import listings
from surveytopics.preprocess.corpus import ANSWERED

MOST_SPELLINGS = 200


class Content:
    def __init__(self, result: Result, *, public: bool = False) -> None:
        self.result, self.coding, self.public = result, result.coding, public
        self.source = result.respondents.source
        self.disclosure = Disclosure(self.coding) if public else None

    @cached_property
    def main(self) -> Tables:
        return Tables(self.coding, "main", self.disclosure)

    @cached_property
    def mentions(self) -> Tables:
        return Tables(self.coding, "mentions", self.disclosure)

    @property
    def headline(self) -> Tables:
        return self.mentions if self.coding.headline == "mentions" else self.main

    @cached_property
    def groups(self) -> list[Comparison]:
        return [Comparison(self.headline, name) for name in self.coding.base.group_columns]

    def nets_beside(self, group: Comparison) -> Comparison | None:
        """Main topics have no nets. For many small areas, a model for each code would take too long."""
        if (
            self.coding.headline == "mentions"
            or not self.coding.frame.nets
            or (group.from_model and not group.fits_across)
        ):
            return None
        return Comparison(self.mentions, group.column)

    @cached_property
    def found_again(self) -> dict[int, float]:
        table = self.result.run.stability
        return {} if table is None else dict(table.query("topic > 0")[["topic", "found_again"]].itertuples(index=False))

    @property
    def automatic_labels(self) -> int:
        return sum(map(has_automatic_label, self.coding.frame.entries))

    def words(self) -> dict[int, list[str]]:
        table = listings.top_words(self.result)
        if self.disclosure:
            table = table[self.disclosure.words.are_common_in_topics(table)]
        return {topic: list(words) for topic, words in table.groupby("topic")["word"]}

    def examples(self) -> list[Row]:
        return [] if self.public else listings.examples(self.coding, each=3).to_dict("records")

    def counted(self) -> list[Row]:
        """Each main topic's share beside the weighted count of the answers that are coded to it."""
        main, weights, topics = self.coding.main, self.coding.answers.weights, len(self.coding.numbers)
        counts = {
            "counted": np.bincount(main, weights, topics) / weights.sum(),
            "coded": np.bincount(main, None, topics),
        }
        return self.main.rows(shares.shares(self.main.measure).assign(**counts).to_dict("records"))

    def accuracy(self) -> Row | None:
        """Of the machine, against the codes that people gave."""
        coding = self.coding
        if not coding.human_codes or coding.is_coded_by_people or not len(coding.placed_codes.coded.rows):
            return None
        *each, total = accuracy(coding).to_dict("records")
        withheld = self.mentions.withheld[1 : len(each) + 1]
        if self.public:
            withheld = withheld | withheld_parts(np.array([row["mentions"] for row in each]))
        figures = {
            row["topic"]: {"withheld": True} if hidden else row | {"withheld": False}
            for row, hidden in zip(each, withheld, strict=True)
        }
        rows = [figures[key["topic"]] | key | {"in_net": False} for key in self.mentions.keys if key["kind"] == "code"]
        return {"rows": rows, "total": total}

    def weight_effects(self) -> Row | None:
        weights = self.headline.base.survey_weights
        if not np.ptp(weights):
            return None
        rows = self.headline.rows(self.headline.figures(shares.weight_effects))
        shown = [row for row in rows if row["kind"] == "code" and not row["withheld"]]
        largest = max(shown, key=lambda row: abs(row["difference"]), default=None)
        return {"rows": rows, "largest": largest, "answers": len(weights), "kish_size": kish_size(weights)}

    def statuses(self) -> list[Row]:
        """The coded rows come first. A public report has no weighted shares, which would give small counts away."""
        table = listings.statuses(self.coding.respondents)
        if not self.public:
            return table.to_dict("records")
        people, withheld = self.coding.respondents, table["n"].to_numpy() < FEWEST_RESPONDENTS
        # The answer rate gives the total of those who are eligible and have no coded answer.
        unanswered = table["status"].isin(set(people.status[people.eligible]) - {ANSWERED}).to_numpy()
        withheld[unanswered] = withheld_parts(table["n"].to_numpy()[unanswered])
        rows = zip(table["reason"], table["n"], withheld, strict=True)
        return [{"reason": reason, "n": None if hidden else n} for reason, n, hidden in rows]

    def spelling(self) -> Row:
        table = spelling(self.coding.answers.corpus.lexicon).query("word != correction and n > 0")
        shown = table.head(MOST_SPELLINGS)
        if self.disclosure and len(shown):
            shown = shown[self.disclosure.words.are_common((shown["word"] + " " + shown["correction"]).tolist())]
        return {"changed": len(table), "rows": shown.to_dict("records")}
