"""Numbers, codes and headers as survey tools and spreadsheets save them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from surveytopics.preprocess.errors import InputError
from surveytopics.preprocess.files.inspection import inspect_file
from surveytopics.preprocess.survey import Survey, read_survey

ANSWERS = [
    f"{what} {where}" for what in ("rent", "potholes", "crime", "buses") for where in ("here", "in town", "", "now")
]


def save(tmp_path, *lines):
    (tmp_path / "survey.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return tmp_path / "survey.csv"


@pytest.mark.parametrize("delimiter", ";,\t")
def test_a_point_may_mark_thousands(tmp_path, delimiter):
    path = save(tmp_path, *(delimiter.join(row) for row in [("q", "w"), ("rent", "1.500"), ("crime", "500")]))
    assert read_survey(path, "q", weight="w", decimal=",").design.weights.tolist() == [1500, 500]
    assert read_survey(path, "q", weight="w", decimal=".").design.weights.tolist() == [1.5, 500]
    with pytest.raises(InputError, match=r"point of '1\.500' may mark decimals or thousands"):
        read_survey(path, "q", weight="w")


@pytest.mark.parametrize(
    ("cells", "weights"),
    [(["1.500", "0.750"], [1.5, 0.75]), (["1.500", "1.200.000"], [1500, 1_200_000]), (["1.500", "2,5"], [1500, 2.5])],
)
@pytest.mark.parametrize("decimal", [None, ","])
def test_the_column_settles_the_mark_where_it_can(tmp_path, cells, weights, decimal):
    path = save(tmp_path, "q;w", *(f"rent;{cell}" for cell in cells))
    assert read_survey(path, "q", weight="w", decimal=decimal).design.weights.tolist() == weights


def test_a_workbooks_numbers_have_no_mark(tmp_path):
    pd.DataFrame({"q": "rent", "w": [1.125, 20, 2.375]}).to_excel(tmp_path / "survey.xlsx", index=False)
    survey = read_survey(tmp_path / "survey.xlsx", "q", weight="w", decimal=",")
    assert survey.design.weights.tolist() == [1.125, 20, 2.375]


@pytest.mark.parametrize(
    ("weights", "named"),
    [
        ([1] * 8 + [99, 99], "is 99 in rows 9, 10"),
        ([0.4, 1.3, 2.2, 999.99], "is 999.99 in row 4"),
        ([5100.5, 12000.2, 9999, 9999, 9999, 7000.1], "is 9999 in rows 3, 4, 5"),
        ([97, 98, 99, 100, 101], None),
        ([99, 99], None),
    ],
)
def test_weights_that_look_like_missing_codes_are_named(weights, named):
    notes = Survey(pd.DataFrame({"q": "rent", "w": weights}), "q", weight="w").notes
    assert [named in note for note in notes] == ([True] if named else [])


@pytest.mark.parametrize("condition", ["where", "asked"])
def test_rows_left_out_need_no_weight_or_design(condition):
    data = pd.DataFrame({"q": "rent", "w": ["", "-9", "n/a", "2", "1", "3"], "wave": [0, 0, 0, 0, 1, 1]})
    data = data.assign(psu=[None, 1, 3, None, 1, 2], N=[None, None, 9, None, 9, 9])
    survey = Survey(data, "q", weight="w", psu="psu", fpc="N", **{condition: {"wave": 1}})
    assert survey.exclusions.tolist() == [{"where": "outside_domain", "asked": "not_asked"}[condition]] * 4 + ["", ""]
    assert survey.design.weights.tolist() == [0, 0, 0, 2, 1, 3]
    assert survey.design.sampling_fractions.tolist() == [3 / 9]
    with pytest.raises(InputError, match="missing in rows 1, 3"):
        Survey(data, "q", weight="w", **{condition: {"wave": 0}})


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "1,2", "2,3", "3", "2,1"], ["1", "1,2", "2,3", "3", "1,2"]),
        (["1,2", "1,3", "2,3", "-9"], ["1,2", "1,3", "2,3", np.nan]),
        (["1,10", "10", "1,2,10", "2"], ["1,10", "10", "1,2,10", "2"]),
        (["1", "1,5", "4,5", "5"], [1, 1.5, 4.5, 5]),
        (["1,65", "1,72", "2"], [1.65, 1.72, 2]),
        (["1,2", "2,2", "0,4"], [1.2, 2.2, 0.4]),
    ],
)
def test_lists_of_choices_are_not_decimals(cells, expected):
    found = Survey(pd.DataFrame({"q": "rent", "x": cells}), "q").covariate("x")
    assert found.astype(object).equals(pd.Series(expected, dtype=object))


def test_a_date_out_of_range_stops_nothing(tmp_path):
    data = pd.DataFrame({"q": ["rent", "crime"], "started": [1.39e10, 1.7e12]})
    pyreadstat.write_sav(data, tmp_path / "survey.sav", variable_format={"started": "DATETIME20"})
    pyreadstat.write_dta(data, tmp_path / "survey.dta", variable_format={"started": "%td"})
    dates = {"day": pa.array([1, 10**8], pa.date32()), "time": pa.array([1, 10**15], pa.timestamp("ms"))}
    parquet.write_table(pa.table({"q": data["q"], **dates}), tmp_path / "survey.parquet")
    for suffix in ("sav", "dta", "parquet"):
        assert read_survey(tmp_path / f"survey.{suffix}", "q").texts["q"].tolist() == ["rent", "crime"]


@pytest.mark.parametrize(
    ("cells", "labels", "expected"),
    [
        (["rent", "98", "99", "1"], {"98": "Don't know", "99": "Keine Angabe", "1": "Tax"}, ["rent", "", "", "Tax"]),
        (["rent", "DK", "-1"], {"DK": "Don't know", "-1": "Filter"}, ["rent", "", ""]),
        ([1, 97, 98, -9], {1: "Refuse tips", 97: "Tax", 98: "Refused", -9: "Filter"}, ["Refuse tips", "Tax", "", ""]),
    ],
)
def test_labelled_missing_codes_are_not_answers(tmp_path, cells, labels, expected):
    pyreadstat.write_sav(pd.DataFrame({"q": cells}), tmp_path / "survey.sav", variable_value_labels={"q": labels})
    survey = read_survey(tmp_path / "survey.sav", "q")
    assert survey.texts["q"].tolist() == expected
    assert "count as no answer (2 rows)" in survey.notes[0]


QUESTION = "What is the biggest problem?"
EXPORTS = {
    "qualtrics": (
        "StartDate,RecipientEmail,ResponseId,Q1,Q2,Q2_3_TEXT",
        f"Start Date,Recipient Email,Response ID,{QUESTION},Gender,Other - Text",
        ",".join(f'"{{""ImportId"":""{code}""}}"' for code in ("date", "email", "id", "QID1_TEXT", "QID2", "2_TEXT")),
        "2024-01-01 10:00:{row},p{row}@example.org,R_{row},{answer},{sex},",
    ),
    "two rows": ("ResponseId,Q1,Q2", f"Response ID,{QUESTION},Gender", "R_{row},{answer},{sex}"),
    "no id": ("Q1,Q2", f"{QUESTION},What is your gender?", "{answer},{sex}"),
    "one number": ("id,Q1", f"Respondent,{QUESTION}", "{row},{answer}"),
    "surveymonkey": (
        f"Respondent ID,Start Date,First Name,{QUESTION},Gender,",
        ",,,Open-Ended Response,Response,Other (please specify)",
        "{row},01/02/2024 10:00:{row} AM,Ann {row}a,{answer},{sex},",
    ),
    "numbered": (f"id,Q1 - {QUESTION},Q2", "{row},{answer},{sex}"),
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_the_wording_is_a_label_and_no_respondent(tmp_path, tool):
    *header, line = EXPORTS[tool]
    rows = [line.format(row=row, answer=ANSWERS[row % 16], sex="fm"[row % 2]) for row in range(48)]
    path = save(tmp_path, *header, *rows)
    column = inspect_file(path).columns.iloc[0]
    survey = read_survey(path, column["column"])
    assert column["role"] == "text"
    assert survey.texts[column["column"]].tolist() == ANSWERS * 3
    assert survey.labels[column["column"]] == QUESTION


def test_a_respondent_who_asks_a_question_stays(tmp_path):
    rows = [f"{answer},{answer},f" for answer in ANSWERS]
    assert len(read_survey(save(tmp_path, "Q1,Q2,Q3", "why is rent high?,who fixes roads?,m", *rows), "Q1")) == 17


def test_variable_labels_are_kept_through_a_join(tmp_path):
    data = pd.DataFrame({"id": [1, 2], "q": ["rent", "crime"], "sex": [1, 2]})
    pyreadstat.write_sav(data[["id", "q"]], tmp_path / "a.sav", column_labels={"q": QUESTION})
    pyreadstat.write_dta(data[["id", "sex"]], tmp_path / "b.dta", column_labels={"sex": "Gender"})
    assert read_survey(tmp_path / "a.sav", "q", "id", join=tmp_path / "b.dta").labels == {
        "q": QUESTION,
        "sex": "Gender",
    }
