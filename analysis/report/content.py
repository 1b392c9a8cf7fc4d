"""All that the report's templates show. A public report's content never holds what is withheld."""

from functools import cached_property

import numpy as np

from surveytopics.analysis.codings.coding import Coding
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
from surveytopics.analysis.report.tally import people_behind
from surveytopics.analysis.report.team import Team
from surveytopics.analysis.report.tones import Tones
from surveytopics.analysis.tables import listings
from surveytopics.analysis.tables.examples import examples
from surveytopics.preprocess.corpus import ANSWERED
from surveytopics.preprocess.questions import QUESTION

MOST_SPELLINGS = 200


class Content:
    def __init__(self, result: Result, *, public: bool = False) -> None:
        self.result, self.coding, self.public = result, result.coding, public
        self.source = result.respondents.source
        self.disclosure = Disclosure(result) if public else None
        self.questions = listings.question_names(self.coding)
        self.is_wide = len(self.coding.questions) > 1

    @property
    def title(self) -> str:
        several = max(len(self.questions), len(self.coding.text_columns))
        untitled = (
            f"Topics in the answers to {several} questions" if several > 1 else "Topics in the open-ended answers"
        )
        return self.source.question or untitled

    @cached_property
    def respondents(self) -> int:
        """Those with a coded answer."""
        return len(np.unique(self.result.respondents.persons[self.result.answers.rows]))

    @property
    def answers(self) -> int | None:
        """To all the questions, unless that number is withheld."""
        return None if self.disclosure and self.disclosure.screen.hides_answers else len(self.result.answers)

    @property
    def is_paired(self) -> bool:
        """Whether anybody is known to have answered several questions."""
        return self.respondents < len(self.result.answers)

    @cached_property
    def main(self) -> Tables:
        return Tables(self.coding, "main", self.disclosure)

    @cached_property
    def mentions(self) -> Tables:
        return Tables(self.coding, "mentions", self.disclosure)

    @cached_property
    def tones(self) -> Tones | None:
        return Tones(self.coding, self.mentions) if self.coding.has_tones else None

    @property
    def headline(self) -> Tables:
        return self.mentions if self.coding.headline == "mentions" else self.main

    @cached_property
    def groups(self) -> list[Comparison]:
        """The question comes first."""
        columns = sorted(
            self.coding.table_columns, key=lambda name: name != QUESTION or not self.headline.has_questions
        )
        return [Comparison(self.headline, name) for name in columns]

    @property
    def by_question(self) -> Comparison | None:
        return self.groups[0] if self.headline.has_questions else None

    @cached_property
    def main_by_question(self) -> Comparison | None:
        """Several text columns have no main topics together."""
        return Comparison(self.main, QUESTION) if self.is_wide and self.headline is not self.main else None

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

    @property
    def certainty(self) -> float:
        """The mean score of the answers' main topics."""
        return np.concatenate([own.probabilities.max(axis=1) for own in self.coding.questions]).mean()

    def words(self) -> dict[int, list[str]]:
        table = listings.top_words(self.result)
        if self.disclosure:
            table = table[self.disclosure.words.are_common_in_topics(table)]
        return {topic: list(words) for topic, words in table.groupby("topic")["word"]}

    def examples(self) -> list[Row]:
        return [] if self.public else examples(self.coding, each=3).to_dict("records")

    def counted(self) -> list[Row]:
        """Each main topic's share beside the weighted count of the answers that are coded to it."""
        main, weights, topics = self.coding.main, self.coding.answers.weights, len(self.coding.numbers)
        answering = 1 if self.main.base.answered is None else self.main.base.answer_rate()
        counts = {
            "counted": np.bincount(main, weights, topics) / weights.sum() * answering,
            "coded": np.bincount(main, None, topics),
        }
        return self.main.rows(shares.shares(self.main.measure).assign(**counts).to_dict("records"))

    def accuracy(self) -> Row | None:
        """Of the machine, against the codes that people gave."""
        coding = self.coding
        coded = [own for own in coding.questions if own.human_codes and len(own.placed_codes.coded.rows)]
        if not coded or self.mentions.base.coded_by == "people":
            return None
        *each, total = accuracy(coding).to_dict("records")
        withheld = self.mentions.withheld[1 : len(each) + 1]
        if self.public:
            withheld = withheld | withheld_parts(self._people_given_each_code(coded, [row["mentions"] for row in each]))
        figures = {
            row["topic"]: {"withheld": True} if hidden else row | {"withheld": False}
            for row, hidden in zip(each, withheld, strict=True)
        }
        rows = [figures[key["topic"]] | key | {"in_net": False} for key in self.mentions.keys if key["kind"] == "code"]
        return {"rows": rows, "total": total}

    def _people_given_each_code(self, coded: list[Coding], times: list[int]) -> np.ndarray:
        """The `times` that a person gave each code and net, or the respondents who got it if they are few."""
        given = [(own.placed_codes.coded, own.respondents.persons[own.answers.rows]) for own in coded]
        marks = np.vstack([codes.mentions for codes, _ in given]) @ self.coding.codes_and_nets[1]
        persons = np.concatenate([persons[codes.rows] for codes, persons in given])
        return np.minimum(times, people_behind(marks, [persons]))

    @cached_property
    def team(self) -> Team | None:
        """If two people coded some of the same answers."""
        team = Team(self.result, self.mentions, public=self.public)
        return team if team.pairs else None

    def weight_effects(self) -> Row | None:
        weights = self.headline.base.survey_weights
        if not np.ptp(weights):
            return None
        rows = self.headline.rows(self.headline.figures(shares.weight_effects))
        shown = [row for row in rows if row["kind"] == "code" and not row["withheld"]]
        largest = max(shown, key=lambda row: abs(row["difference"]), default=None)
        return {"rows": rows, "largest": largest, "answers": len(weights), "kish_size": kish_size(weights)}

    def statuses(self, question: str | None = None) -> list[Row]:
        """The coded rows come first. A public report has no weighted shares, which would give small counts away."""
        table = listings.statuses(self.coding, question)
        if not self.public:
            return table.to_dict("records")
        people = (self.coding if question is None else self.coding.column(question)).respondents
        counts = people_behind(people.status[:, None] == table["status"].to_numpy(), [people.persons])
        withheld = counts < FEWEST_RESPONDENTS
        # The answer rate gives the total of those who are eligible and have no coded answer.
        unanswered = table["status"].isin(set(people.status[people.eligible]) - {ANSWERED}).to_numpy()
        withheld[unanswered] = withheld_parts(counts[unanswered])
        rows = zip(table["reason"], table["n"], withheld, strict=True)
        return [{"reason": reason, "n": None if hidden else n} for reason, n, hidden in rows]

    def statuses_by_question(self) -> Row | None:
        """A public report names a long file's questions only as it does any groups, so it gives their total."""
        if self.by_question is None or (self.public and not self.is_wide):
            return None
        unsized = {level["name"] for level in self.by_question.levels if level["n"] is None}
        counts = {
            name: None if name in unsized else {row["reason"]: row["n"] for row in self.statuses(name)}
            for name in self.questions
        }
        found = {reason for own in counts.values() for reason in own or ()}
        return {"reasons": [reason for reason in listings.REASONS.values() if reason in found], "counts": counts}

    def spelling(self) -> Row:
        table = spelling(self.result.answers.corpus.lexicon).query("word != correction and n > 0")
        shown = table.head(MOST_SPELLINGS)
        if self.disclosure and len(shown):
            shown = shown[self.disclosure.words.are_common((shown["word"] + " " + shown["correction"]).tolist())]
        return {"changed": len(table), "rows": shown.to_dict("records")}
