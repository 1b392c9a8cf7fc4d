"""The banner table, as a DataFrame and in Excel."""

from itertools import combinations

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import surveytopics as st
from surveytopics.cli import app


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    rng = np.random.default_rng(0)
    town = rng.choice(["=east", "west", "islet", None], 900, p=[0.45, 0.45, 0.02, 0.08])
    has = rng.random((900, 3)) < np.column_stack([np.where(town == "west", 0.6, 0.2), np.full((900, 2), 0.3)])
    text = [", ".join(np.array(["rent", "food", "crime"])[row]) or "weather" for row in has]
    survey = st.Survey(pd.DataFrame({"text": text, "town": town, "w": rng.uniform(1, 3, 900)}), "text", weight="w")
    (path := tmp_path_factory.mktemp("frame") / "frame.csv").write_text(
        "label,keywords,net\nCrime,crime,\nFood,food,Costs\n'=Rent,rent,Costs\nother,,\n"
    )
    return st.MoU(codebook=path).fit(survey, by="town")


def test_it_has_the_tables_shares_and_a_letter_for_each_clear_difference(fit):
    table, mentions = fit.banner(), fit.mentions("town").set_index(["level", "label"])
    assert table.index[3:].tolist() == ["Net: Costs", "=Rent", "Food", "Crime", "No code"]
    east, west, islet = (table["town"][level] for level in ("=east (A)", "west (B)", "islet"))
    np.testing.assert_allclose(west["share"][3:7], mentions["share"]["west"][["Costs", "=Rent", "Food", "Crime"]])
    assert west["above"][3:].tolist() == ["A", "A", "", "", ""] and east["above"][3:].tolist() == ["", "", "", "", "B"]
    assert not islet["above"].any() and islet["flag"].iloc[3] == "few people"

    uncoded, weights = ~fit.codes().iloc[:, 1:].any(axis=1), fit.coding.respondents.design.weights
    total = table["Total", "Total", "share"]
    assert total["No code"] == pytest.approx(np.average(uncoded, weights=weights))
    assert total[:2].tolist() == pytest.approx([900, weights.sum()])
    assert fit.banner(of="main")["Total", "Total", "share"][3:].sum() == pytest.approx(1)


def test_the_workbook_has_numbers_as_numbers_and_text_as_text(fit, tmp_path):
    arguments = ["tables", str(fit.save(tmp_path / "results", report=False)), "--by", "town", "--out"]
    assert CliRunner().invoke(app, [*arguments, str(tmp_path / "banner.xlsx")]).exit_code == 0
    book = openpyxl.load_workbook(tmp_path / "banner.xlsx")
    assert book.sheetnames == ["Shares", "Intervals", "Notes"]
    assert not any(cell.data_type == "f" for sheet in book for row in sheet.iter_rows() for cell in row)
    shares, bounds = ({row[0].value: row for row in book[name].iter_rows()}["=Rent"] for name in book.sheetnames[:2])
    overall = fit.mentions().set_index("label").loc["=Rent"]
    assert shares[1].number_format == "0.0%" and "A" in [cell.value for cell in shares]
    assert [shares[1].value, bounds[1].value, bounds[2].value] == pytest.approx(
        overall[["share", "lower", "upper"]].tolist()
    )
    assert "islet*" in [cell.value for cell in book["Shares"][5]]


@pytest.fixture(scope="module")
def crossed():
    rng = np.random.default_rng(3)
    people = pd.DataFrame({"side": rng.choice(["for", "against"], 3000), "age": rng.choice(list("xyz"), 3000)})
    chance = 0.2 + 0.06 * people["age"].map({"x": 0, "y": 1, "z": 2}) + 0.2 * (people["side"] == "for")
    people["code"] = np.where(rng.random(3000) < chance, "Rent", rng.choice(["Food", "Crime", "other"], 3000))
    people["w"], people["a*b"] = rng.uniform(1, 3, 3000), people["side"]
    people.loc[0, ["code", "w"]] = "Rare", 0.5
    return people, st.MoU().fit(st.Survey(people.assign(text="an answer"), "text", weight="w"), codes=["code"])


def letters_by_hand(people, side, adjust):
    """(code, higher age, lower age) for each significant linearised t-test."""
    tests, size = [], len(people)
    for code in people["code"].unique():
        means, scores, counts = {}, {}, {}
        for age in "xyz":
            weights = people["w"] * ((people["side"] == side) & (people["age"] == age))
            means[age], counts[age] = np.average(people["code"] == code, weights=weights), (weights > 0).sum()
            scores[age] = weights * ((people["code"] == code) - means[age]) / weights.sum()
        for pair in combinations("xyz", 2):
            low, high = sorted(pair, key=means.get)
            se = max(np.sqrt(size * (scores[high] - scores[low]).var()), 1e-12)
            p = 2 * stats.t.sf((means[high] - means[low]) / se, min(counts[low], counts[high]) - 1)
            tests.append((p, code, high, low))
    found = set()
    for rank, (p, *test) in enumerate(sorted(tests)):
        if p * {None: 1, "bonferroni": len(tests), "holm": len(tests) - rank}[adjust] >= 0.05:
            break
        found.add(tuple(test))
    return found


@pytest.mark.parametrize("adjust", [None, "holm", "bonferroni"])
def test_nested_letters_are_those_of_t_tests_within_the_outer_group(crossed, adjust):
    people, fit = crossed
    above = fit.banner("side * age", adjust=adjust)["side × age"].xs("above", axis=1, level="statistic")
    group_of = {name[-2]: name[:-4].split(", ") for name in above}
    found = {"for": set(), "against": set()}
    for (code, name), letters in above.rename({"No code": "other"}).stack().items():
        side, age = group_of[name[-2]]
        assert all(group_of[letter][0] == side for letter in letters.split())
        found[side] |= {(code, age, group_of[letter][1]) for letter in letters.split()}
    assert found == {side: letters_by_hand(people, side, adjust) for side in found} and any(found.values())
    assert letters_by_hand(people, "for", None) != letters_by_hand(people, "for", "holm")


def test_a_nested_workbook_says_what_it_compares_and_shows_a_tiny_share(crossed, tmp_path):
    folder = crossed[1].save(tmp_path / "results", report=False)
    arguments = ["tables", str(folder), "--by", "side*age", "--adjust", "Holm", "--out", str(tmp_path / "b.xlsx")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    book = openpyxl.load_workbook(tmp_path / "b.xlsx")
    outer, inner = ([cell.value for cell in book["Shares"][row] if cell.value] for row in (4, 5))
    assert outer == ["side: against\nby age", "side: for\nby age"] and inner == ["Total", *"xyzxyz"]
    notes = dict(book["Notes"].values)["Letters and marks"]
    assert "age are compared within each side" in notes and "Holm" in notes
    rare = next(row[1] for row in book["Shares"].iter_rows() if row[0].value == "Rare")
    assert rare.number_format == '"<0.1%"' and 0 < rare.value < 0.0005


def test_a_star_may_be_part_of_a_name_and_bad_requests_are_refused(crossed):
    fit = crossed[1]
    assert "a*b" in fit.banner("a*b")
    for by, adjust, message in (("age*", None, "different"), ("age*AGE", None, "different"), ("age", "x", "holm")):
        with pytest.raises(st.InputError, match=message):
            fit.banner(by, adjust=adjust)
