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


def public_content(people, columns):
    survey = st.Survey(people.assign(text="words"), "text")
    return Content(st.MoU(codebook=FRAME).fit(survey, codes=["code"], by=columns)._result, public=True)


class Reader:
    """Knows which combinations of groups occur, that nobody has three codes, and each published figure's count.

    The unknowns are how many people of each combination gave each list.
    """

    def __init__(self, people, columns):
        self.content = public_content(people, columns)
        people = people.fillna("?")
        people["code"] = ["|".join(sorted(codes.split("|"))) for codes in people["code"]]
        lists = pd.DataFrame({"code": [*CODES, *map("|".join, itertools.combinations(sorted(CODES), 2))]})
        profiles = people[columns].drop_duplicates()
        self.kinds = profiles.merge(lists, how="cross")
        self.truth = people.value_counts([*columns, "code"]).reindex(pd.MultiIndex.from_frame(self.kinds), fill_value=0)
        self.truth, everyone = self.truth.to_numpy(), np.ones(len(self.kinds), bool)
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

    def has(self, of, label):
        """An answer with two codes gives half to each as its main topic."""
        codes = self.kinds["code"].str
        has = codes.contains({"Streets": "Roads|Holes"}.get(label, label))
        return (has / (1 + codes.count(r"\|")) if of == "main" else has).to_numpy(float)

    def _read(self, members, of, cells):
        for cell in cells:
            counted = members * self.has(of, cell["label"])
            (self.withheld if cell["withheld"] else self.shown).append(counted)
            if not cell["withheld"]:
                count, size = self.truth @ counted, self.truth[members].sum()
                assert cell["share"] == pytest.approx(count / size)
                assert count in (0, size) or self.truth @ (counted > 0) >= 5 <= self.truth @ (members & (counted < 1))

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
        return [each for each in np.unique(sets, axis=0) if 0 < np.abs(each) @ self.truth < 5]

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
