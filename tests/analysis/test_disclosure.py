"""A reader tries to get back what a public report withholds, with a solver that shares no code with the screen."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as hs
from scipy.optimize import linprog
from scipy.sparse import csr_array

import surveytopics as st
from surveytopics.analysis.codebook import Codebook, Entry
from surveytopics.analysis.report.content import Content
from surveytopics.analysis.report.page import report_html
from surveytopics.analysis.report.suppression import adding_up, withheld_cells, withheld_parts

CODES = ["Roads", "Holes", "Crime", "Rent"]
FRAME = Codebook(tuple(Entry(code, net="Streets" if code in CODES[:2] else "") for code in CODES), complete=True)


LISTS = [*CODES, *map("|".join, itertools.combinations(sorted(CODES), 2))]


def public_content(people, columns, base="answered"):
    """With a column `person` the file is long."""
    long = {"id": "person", "question_column": "question"} if "person" in people else {}
    survey = st.Survey(people.assign(text="words"), "text", **long)
    return Content(st.MoU(codebook=FRAME, base=base).fit(survey, codes=["code"], by=columns)._result, public=True)


class Reader:
    """Knows which combinations of groups occur, that nobody has three codes, and each published figure's count.

    The unknowns are how many people of each combination gave each list.
    """

    COUNTED = ("main", "mentions")

    def __init__(self, people, columns):
        self.content = public_content(people, columns)
        people = people.fillna("?")
        people["code"] = ["|".join(sorted(codes.split("|"))) for codes in people["code"]]
        lists = pd.DataFrame({"code": LISTS})
        profiles = people[columns].drop_duplicates()
        self.kinds = profiles.merge(lists, how="cross")
        self.truth = people.value_counts([*columns, "code"]).reindex(pd.MultiIndex.from_frame(self.kinds), fill_value=0)
        self.truth, everyone = self.truth.to_numpy(), np.ones(len(self.kinds), bool)
        rows = people.assign(person=people.get("person", people.index))
        self.persons = self.kinds.reset_index().merge(rows, on=[*columns, "code"])[["index", "person"]].to_numpy().T
        self.shown, self.withheld = [everyone], []
        for tables in (self.content.main, self.content.mentions):
            self._read(everyone, tables.of, tables.overall)
        for group in self.content.groups:
            for table in filter(None, (group, self.content.nets_beside(group))):
                for level in table.levels:
                    pool = ~self.kinds[group.column].isin([each["name"] for each in table.levels])
                    pool &= (self.kinds[group.column] != "?") | (not group.leaves_out_unknown)
                    members = (
                        pool if level["name"] == group.pooled.name else self.kinds[group.column] == level["name"]
                    ).to_numpy()
                    assert level["n"] in (None, self.truth[members].sum())
                    assert level["n"] is not None or all(c["withheld"] or c["share"] in (0, 1) for c in level["cells"])
                    (self.withheld if level["n"] is None else self.shown).append(members)
                    self._read(members, table.tables.of, level["cells"])
                cells = {level["name"]: level["cells"] for level in table.levels}
                for pair in table.pairs:  # a difference tells nothing that its two cells do not
                    for row, one, two in zip(pair["rows"], cells[pair["first"]], cells[pair["second"]], strict=True):
                        assert row["withheld"] == (one["withheld"] or two["withheld"]) == ("difference" not in row)
                        assert row["withheld"] or row["difference"] == pytest.approx(one["share"] - two["share"])

    def lists(self):
        return self.kinds["code"]

    def has(self, of, label):
        """An answer with two codes gives half to each as its main topic."""
        codes = self.lists().str
        has = codes.contains({"Streets": "Roads|Holes", "other": "|".join(CODES)}.get(label, label)) ^ (
            label == "other"
        )
        return (has / (1 + codes.count(r"\|")) if of == "main" else has).to_numpy(float)

    def _read(self, members, of, cells):
        for cell in cells:
            counted = members * self.has(of, cell["label"])
            (self.withheld if cell["withheld"] else self.shown).append(counted)
            if not cell["withheld"]:
                count, size = self.truth @ counted, self.truth[members].sum()
                assert of not in self.COUNTED or cell["share"] == pytest.approx(count / size)
                assert count in (0, size) or self.people(counted > 0) >= 5 <= self.people(members & (counted < 1))

    def people(self, kinds):
        kind, person = self.persons
        return len(set(person[kinds[kind] != 0]))

    def can_work_out(self, counted):
        known = csr_array(np.array(self.shown, float))
        return all(
            abs(linprog(sign * counted, A_eq=known, b_eq=known @ self.truth).fun - sign * counted @ self.truth) < 1e-6
            for sign in (1.0, -1.0)
        )

    def small_sets(self, columns):
        """Groups, overlaps of two, and differences of two, that hold one to four people."""
        groups = [(self.kinds[name] == level).to_numpy() for name in columns for level in self.kinds[name].unique()]
        sets = [1 * group for group in groups]
        for one, other in itertools.combinations(groups, 2):
            sets += [1 * (one & other), 1 * one - other]
        return [each for each in np.unique(sets, axis=0) if 0 < self.people(each) < 5]

    def leaks(self, columns):
        asked = list(self.withheld)
        for people in self.small_sets(columns):
            said = (people * self.has("mentions", code) for code in CODES)
            asked += [people, *(each for each in said if np.abs(each) @ self.truth)]
        return sum(map(self.can_work_out, np.unique(np.array(asked, float), axis=0))) if asked else 0


def random_survey(seed):
    """Towns within regions but for a few strays, a column that nearly repeats another, and unknown groups."""
    random = np.random.default_rng(seed)
    size = random.integers(60, 500)
    town = random.choice(6, size, p=random.dirichlet(np.full(6, 1.2)))
    sex = random.choice(["F", "M", "X"], size, p=[0.5, 0.48, 0.02])
    people = pd.DataFrame({"town": "T" + town.astype(str), "region": "R" + (town // 2).astype(str), "sex": sex})
    people["mother"] = np.where(sex == "F", "yes", "no")
    for name in people:
        strays = random.choice(size, random.choice([0, 0, 1, 3, 12]), replace=False)
        people.loc[strays, name] = random.choice([None, people[name][0]])
    first, second = random.choice(CODES, (2, size), p=random.dirichlet(np.full(4, 2)))
    has_second = (random.random(size) < random.choice([0, 0.02, 0.1, 0.5])) & (first != second)
    columns = [["region", "town"], ["sex", "mother"], ["town", "sex", "region"], ["town"]][random.integers(4)]
    return people.assign(code=np.where(has_second, first + "|" + second, first)), columns


@settings(max_examples=10)
@given(hs.integers(0, 10**6))
def test_no_solver_gets_back_a_withheld_figure_or_what_a_few_people_said(seed):
    people, columns = random_survey(seed)
    assert Reader(people, columns).leaks(columns) == 0


def random_codes(random, size):
    first, second = random.choice(CODES, (2, size), p=random.dirichlet(np.full(4, random.choice([0.4, 3]))))
    has_second = (random.random(size) < random.choice([0, 0.02, 0.3])) & (first != second)
    return np.where(
        has_second, np.minimum(first.astype(object), second) + "|" + np.maximum(first.astype(object), second), first
    )


def random_questions(seed, uncoded=0):
    """Two questions, which all answer, or some, or a few, or those with one form but for a few strays."""
    random = np.random.default_rng(seed)
    size = random.integers(40, 250)
    people = pd.DataFrame(
        {"form": random.choice(["A", "B"], size), "sex": random.choice(["F", "M", "X"], size, p=[0.5, 0.45, 0.05])}
    )
    for question, form in (("like", "A"), ("dislike", "B")):
        few = np.isin(np.arange(size), random.choice(size, random.choice([0, 1, 3, 7])))
        own = people["form"] == form
        answers = [~few, random.random(size) < 0.6, own, own ^ few, own ^ few, few | (question == "like")][
            random.integers(6)
        ]
        codes = np.where(random.random(size) < uncoded, "zebra", random_codes(random, size))
        people[question] = np.where(answers, codes, "")
    return people, [["form"], ["sex"], ["form", "sex"]][random.integers(3)]


def as_long(people):
    rows = people.reset_index(names="person").melt(["person", "form", "sex"], var_name="question", value_name="code")
    return rows[rows["code"] != ""].reset_index(drop=True)


class WideReader(Reader):
    """Also knows which questions the people of each combination answer. The unknowns have a list for each question."""

    COUNTED = ("mentions",)  # a mixture splits an answer with two codes unevenly
    QUESTIONS = ("like", "dislike")

    def __init__(self, people, columns):
        frame = Codebook(
            tuple(Entry(each.label, (each.label.lower(),), net=each.net) for each in FRAME.entries), complete=True
        )
        texts = {name: people[name].str.replace("|", ", ") for name in self.QUESTIONS}
        survey = st.Survey(people.assign(**texts), list(self.QUESTIONS))
        fit = st.MoU(codebook=frame, embeddings=False).fit(survey, by=columns)
        self.content = content = Content(fit._result, public=True)
        people = people[people["like"] + people["dislike"] != ""]
        kinds = (
            people[columns]
            .assign(**{f"answers {name}": people[name] != "" for name in self.QUESTIONS})
            .drop_duplicates()
        )
        for name in self.QUESTIONS:
            lists = pd.DataFrame({name: ["", "zebra", *LISTS]})
            kinds = kinds.merge(lists.assign(**{f"answers {name}": lists[name] != ""}))
        self.kinds = kinds
        self.persons = (
            kinds.reset_index()
            .merge(people.reset_index(names="person"), on=[*columns, *self.QUESTIONS])[["index", "person"]]
            .to_numpy()
            .T
        )
        self.truth, everyone = np.bincount(self.persons[0], minlength=len(kinds)), np.ones(len(kinds), bool)
        self.shown, self.withheld, self.question = [everyone], [], None
        self._read(everyone, "mentions", content.mentions.overall)
        questions, *groups = content.groups
        for group in groups:
            for level in group.levels:
                names = [each["name"] for each in group.levels]
                members = (
                    ~kinds[group.column].isin(names)
                    if level["name"] == group.pooled.name
                    else kinds[group.column] == level["name"]
                )
                self._read_level(members.to_numpy(), "mentions", level)
        for table in (questions, content.main_by_question):
            for level in table.levels:
                self.question = level["name"]
                self._read_level(kinds[f"answers {self.question}"].to_numpy(), table.tables.of, level)
        self.question = None
        if content.answers is not None:
            self.shown.append(1 * kinds["answers like"].to_numpy() + kinds["answers dislike"].to_numpy())

    def _read_level(self, members, of, level):
        if members.any():
            assert level["n"] in (None, self.truth[members].sum())
            (self.withheld if level["n"] is None else self.shown).append(members)
            self._read(members, of, level["cells"])

    def lists(self):
        return self.kinds[self.question] if self.question else self.kinds["like"] + "|" + self.kinds["dislike"]

    def leaks(self, columns):
        """Beside the rest: what the few people of a group who answered one question said to it."""
        asked = []
        for question in self.QUESTIONS:
            self.question = question
            for name in columns:
                for level in self.kinds[name].unique():
                    members = ((self.kinds[name] == level) & (self.lists() != "")).to_numpy()
                    if 0 < self.people(members) < 5:
                        asked += [said for code in CODES if self.people(said := members * self.has("mentions", code))]
        self.question = None
        return super().leaks(columns) + sum(map(self.can_work_out, asked))


@pytest.mark.long
@settings(max_examples=10)
@given(hs.integers(0, 10**6))
def test_nor_in_a_long_file_whose_people_give_several_answers(seed):
    people, columns = random_questions(seed)
    assert Reader(as_long(people), ["question", *columns]).leaks(["question", *columns]) == 0


@pytest.mark.long
@settings(max_examples=10)
@given(hs.integers(0, 10**6))
def test_nor_with_several_text_columns(seed):
    people, columns = random_questions(seed, uncoded=seed % 3 * 0.05)
    assert WideReader(people, columns).leaks(columns) == 0


def test_any_column_less_one_question_does_not_give_back_the_other():
    like, dislike = np.repeat(CODES, (20, 15, 30, 12)), np.repeat(CODES, (9, 8, 2, 9))
    people = pd.concat([pd.DataFrame({"like": like}), pd.DataFrame({"dislike": dislike})], ignore_index=True)
    reader = WideReader(people.fillna("").assign(form="A"), ["form"])
    assert reader.withheld and reader.leaks(["form"]) == 0
    reader.question = "like"
    reader.shown.append(reader.has("mentions", "Crime"))
    assert reader.leaks(["form"])


def test_two_people_with_many_answers_are_two_people():
    rows = [(person, f"q{question}", "many", CODES[person % 3]) for person in range(60) for question in range(4)]
    rows += [(person, f"q{question}", "couple", "Rent") for person in (60, 61) for question in range(4)]
    people = pd.DataFrame(rows, columns=["person", "question", "town", "code"])
    content = public_content(people, ["town"])
    assert next(row for row in content.mentions.overall if row["label"] == "Rent")["withheld"]
    assert "couple" not in report_html(content.result, public=True)


def test_shares_of_everyone_asked_are_screened_by_those_who_answered():
    people = people_of(["town"], {("A",): PLENTY, ("B",): (9, 8, 1, 9), ("C",): PLENTY})
    people = pd.concat([pd.DataFrame({"town": ["A", "B"] * 30, "code": ""}), people])
    answering, asked = (public_content(people, ["town"], base).groups[0].cells for base in ("answered", "all"))
    assert any(cell["withheld"] for cell in asked)
    assert [cell["withheld"] for cell in asked] == [cell["withheld"] for cell in answering]


def people_of(columns, counts):
    rows = [
        (*group, code) for group, own in counts.items() for code, n in zip(CODES, own, strict=True) for _ in range(n)
    ]
    return pd.DataFrame(rows, columns=[*columns, "code"])


PLENTY, NESTED = (20, 15, 30, 12), ["region", "town"]


def test_a_region_less_one_town_does_not_give_back_the_other():
    towns = {("West", "A"): PLENTY, ("West", "B"): (9, 8, 1, 9), ("East", "C"): PLENTY, ("East", "D"): (7, 9, 8, 9)}
    reader = Reader(people_of(NESTED, towns), NESTED)
    assert reader.withheld and reader.leaks(NESTED) == 0
    assert not any(cell["withheld"] for cell in reader.content.groups[0].cells)
    # Town A's figure would give the one person away.
    reader.shown.append((reader.kinds["town"] == "A").to_numpy() * reader.has("main", "Crime"))
    assert reader.leaks(NESTED)


@pytest.mark.parametrize("few", [("West", "E"), ("West", None), ("West", "C"), (None, "A")])
def test_nor_one_person_in_a_town_of_their_own_or_of_another_region_or_of_none(few):
    towns = dict.fromkeys(zip(["West"] * 2 + ["East"] * 3, "ABCDF", strict=True), PLENTY)
    assert Reader(people_of(NESTED, towns | {("East", None): PLENTY, few: (0, 0, 1, 0)}), NESTED).leaks(NESTED) == 0


def test_nor_a_sum_that_needs_several_columns():
    # No two columns add up, but the first groups of a and b together are those of c and d.
    columns = ["a", "b", "c", "d"]
    groups = dict.fromkeys(map(tuple, ["ynyn", "ynny", "nyyn", "nyny", "nnnn"]), PLENTY)
    groups |= {tuple("ynyn"): (9, 8, 1, 9), tuple("ynny"): (9, 8, 1, 9)}
    reader = Reader(people_of(columns, groups), columns)
    assert reader.withheld and reader.leaks(columns) == 0


@pytest.mark.parametrize(("unknown", "names"), [(0, ["F", "M + X"]), (6, ["F", "M"])])
def test_a_small_group_does_not_hide_the_gap_between_two_large_ones(unknown, names):
    sexes = {("F",): (60, 50, 40, 30), ("M",): (30, 40, 50, 20), ("X",): (4, 3, 1, 2), (None,): (unknown, 0, 0, 0)}
    reader = Reader(people_of(["sex"], sexes), ["sex"])
    (group,) = reader.content.groups
    assert [level["name"] for level in group.levels] == names and "X" in group.pooling
    assert not reader.withheld and not any(row["withheld"] for row in group.pairs[0]["rows"])
    assert "Streets" in [cell["label"] for cell in reader.content.nets_beside(group).cells]
    page = report_html(reader.content.result, public=True)
    assert "Streets" in page.split('class="tab net-pairs"')[1].split("</table>")[0]


def test_a_small_part_takes_the_next_smallest_with_it():
    assert withheld_parts(np.array([50, 3, 20, 9])).tolist() == [False, True, False, True]
    assert withheld_parts(np.array([50, 1, 2, 9])).tolist() == [False, True, True, True]
    assert withheld_parts(np.array([50, 3, 4, 9])).tolist() == [False, True, True, False]
    assert not withheld_parts(np.array([5, 5, 90])).any()


def test_a_cell_that_links_two_blocks_is_covered():
    # Every row and column has two small cells or more, and still the totals give away the cell at (1, 2).
    counts = np.array([[3, 3, 9, 9], [3, 3, 3, 9], [9, 7, 3, 3], [9, 9, 3, 3]])
    cells, flat = np.arange(counts.size).reshape(counts.shape), counts.ravel()
    withheld = withheld_cells(flat, [*map(adding_up, (*cells, *cells.T))], flat < 5, flat < 0, 1.0 * flat)
    assert np.argwhere(withheld.reshape(counts.shape) & (counts >= 5)).tolist() == [[2, 1]]


@pytest.mark.parametrize(
    "groups",
    [
        {("all",): PLENTY},
        {("most",): PLENTY, ("one",): (1, 0, 0, 0)},
        {("most",): PLENTY, (None,): (1, 0, 0, 0)},
        {(f"pair {number}",): np.roll((1, 1, 0, 0), number) for number in range(12)},
    ],
)
def test_a_column_with_nothing_to_compare_still_gives_a_page(groups):
    reader = Reader(people_of(["group"], groups), ["group"])
    assert reader.leaks(["group"]) == 0 and not any(row["withheld"] for row in reader.content.main.overall)
    assert "By <bdi>group" in (page := report_html(reader.content.result, public=True)) and "pair 1" not in page
