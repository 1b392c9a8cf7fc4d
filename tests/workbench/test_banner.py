"""The banner table, as a DataFrame and in Excel."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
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
